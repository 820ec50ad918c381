package lease

import (
	"context"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Lock is a leader election's lock, which tells a Fence what it learns.
type Lock struct {
	resourcelock.Interface
	Fence *Fence
}

// Get notices another holder, which is the only sign of a pause that stopped both clocks.
func (l *Lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != l.Identity() {
		l.Fence.lapse()
	}
	return record, raw, err
}

// Create takes a Lease that did not exist.
func (l *Lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

// Update takes, renews or gives up the Lease.
func (l *Lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *Lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	if record.HolderIdentity != l.Identity() {
		l.Fence.lapse()
		return send(ctx, record)
	}
	err := send(ctx, record)
	if err == nil {
		l.Fence.extend(safeUntil(record))
	}
	return err
}

// safeUntil counts from RenewTime, which is from before the renewal was sent, however late the reply. A standby
// counts from when it saw the record change, and compares whole seconds, so it may have begun at the start of
// that second. The last fifth of the Lease is left for requests that are under way.
func safeUntil(record resourcelock.LeaderElectionRecord) time.Time {
	sent := record.RenewTime.Time
	return sent.Add(time.Duration(record.LeaseDurationSeconds)*time.Second/5*4 - time.Duration(sent.Nanosecond()))
}
