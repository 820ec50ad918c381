package belay

import (
	"cmp"
	"context"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/belay-k8s/belay/internal/lease"
)

// defaultRenewDeadline is controller-runtime's.
const defaultRenewDeadline = 10 * time.Second

// NewFencedManager is ctrl.NewManager for a leader that stops acting once its
// Lease may have run out. A plain manager that was frozen past its Lease works
// on beside the new leader for RenewDeadline.
//
// When four fifths of LeaseDuration have passed since the last successful renewal
// was sent, or another holder is seen, these fail until a renewal succeeds:
//
//   - writes through the manager's clients, and any made from its GetConfig;
//   - writes to a [Cluster], and calls through a budget, if their context comes
//     from the manager, as that of every reconciler and runnable does. Budgeted
//     calls that are under way are cancelled.
//
// Reads, events, dry runs and access reviews go on. A request that was already
// sent may still arrive late. Until a replica first leads, and without
// LeaderElection, nothing is stopped.
func NewFencedManager(config *rest.Config, options manager.Options) (manager.Manager, error) {
	if config == nil || !options.LeaderElection {
		return manager.New(config, options)
	}
	fence := &lease.Fence{}
	lock := &lease.Lock{Interface: options.LeaderElectionResourceLockInterface, Fence: fence}
	options.LeaderElectionResourceLockInterface = lock
	options.Client.HTTPClient = fence.Client(options.Client.HTTPClient)
	addToBase(&options, func(ctx context.Context) context.Context { return lease.Into(ctx, fence) })

	mgr, err := manager.New(fence.Config(config), options)
	if err != nil || lock.Interface != nil {
		return mgr, err
	}
	// The usual lock needs the manager's event recorder, and must not be fenced itself.
	lock.Interface, err = leaderelection.NewResourceLock(rest.CopyConfig(cmp.Or(options.LeaderElectionConfig, config)), mgr, leaderelection.Options{
		LeaderElection:             true,
		LeaderElectionResourceLock: options.LeaderElectionResourceLock,
		LeaderElectionNamespace:    options.LeaderElectionNamespace,
		LeaderElectionID:           options.LeaderElectionID,
		RenewDeadline:              ptr.Deref(options.RenewDeadline, defaultRenewDeadline),
		LeaderLabels:               options.LeaderElectionLabels,
	})
	if err != nil {
		return nil, err
	}
	return mgr, nil
}

// addToBase puts a value in the context of everything that a manager runs.
func addToBase(options *manager.Options, add func(context.Context) context.Context) {
	base := options.BaseContext
	if base == nil {
		base = context.Background
	}
	options.BaseContext = func() context.Context { return add(base()) }
}
