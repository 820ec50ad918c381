package oke

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
)

// terminationTaint keeps pods off a node that is being deleted, even if the autoscaler restarts and lifts its own.
const terminationTaint = "ignore-taint.cluster-autoscaler.kubernetes.io/oke-impending-node-termination"

// scaler makes one of the autoscaler's changes, while it holds the pool's turn.
type scaler struct {
	*controller
	pool *pool
	spec v1alpha1.OKENodePoolSpec
}

func (s scaler) increase(ctx context.Context, delta int32) error {
	var wanted int32
	err := s.resize(ctx, func(v *view) (change, error) {
		base := s.pool.baseline(v)
		if delta > s.spec.MaxSize-base {
			return change{}, status.Errorf(codes.FailedPrecondition, "%d nodes more than %d would be above maxSize %d", delta, base, s.spec.MaxSize)
		}
		wanted = base + delta
		return change{from: v.target, to: max(wanted, v.target), again: v.writtenOff() > 0}, nil
	})
	if err == nil {
		s.pool.revive(wanted)
	}
	return err
}

// decrease cancels capacity that was asked for and never came.
func (s scaler) decrease(ctx context.Context, delta int32) error {
	var ids []string
	for _, n := range s.pool.view.Load().members {
		if n.placeholder() && n.state != pb.State_DELETING && !n.writtenOff && len(ids) < -int(delta) {
			ids = append(ids, n.id)
		}
	}
	if len(ids) == 0 {
		return status.Error(codes.FailedPrecondition, "every node of the pool has an instance, and a smaller size would destroy one")
	}
	s.dropPlaceholders(ctx, ids)
	return nil
}

// deleteNodes stops at the first node that it cannot delete.
func (s scaler) deleteNodes(ctx context.Context, nodes []*pb.Node) error {
	var placeholders []string
	var machines []*pb.Node
	for _, n := range nodes {
		id := instanceID(n)
		home := n.GetAnnotations()[poolAnnotation]
		if p := s.pools.ofInstance(id); p != nil {
			home = p.id
		}
		switch {
		case id == "" || foreign(n) || home != "" && home != s.pool.id:
			return status.Errorf(codes.InvalidArgument, "node %q (%s) is not in this pool", n.GetName(), id)
		case node{id: id}.placeholder():
			placeholders = append(placeholders, id)
		default:
			machines = append(machines, n)
		}
	}
	s.dropPlaceholders(ctx, placeholders)
	for i, n := range machines {
		if err := s.deleteMachine(ctx, n); err != nil {
			return fmt.Errorf("deleted %d of %d nodes, and then %s: %w", i, len(machines), cmp.Or(n.GetName(), instanceID(n)), err)
		}
		if err := s.taint(ctx, n); err != nil {
			log.FromContext(ctx).Error(err, "Cannot taint a node that is being deleted", "node", n.GetName())
		}
	}
	return nil
}

// dropPlaceholders rids the autoscaler of nodes that have no instance. They run nothing, so minSize does not hold them.
// OKE has no call for that but a smaller size. Where that is unsafe, or fails, they are written off: while the autoscaler
// counts them it expects them to come, and asks no other pool.
func (s scaler) dropPlaceholders(ctx context.Context, ids []string) {
	if len(ids) == 0 {
		return
	}
	if err := s.resize(ctx, func(v *view) (change, error) {
		c, floor := change{from: v.target, to: v.target}, v.floor()
		for _, n := range v.members {
			if c.to > floor && n.state != pb.State_DELETING && (n.writtenOff || slices.Contains(ids, n.id)) {
				c.to, c.nodes = c.to-1, append(c.nodes, n.id)
			}
		}
		return c, nil
	}); err != nil {
		log.FromContext(ctx).Error(err, "Cannot lower the size, so the nodes without an instance are written off")
	}
	s.pool.writeOff(ids)
}

// resize sets the size that plan works out from a fresh read. Once a reply has been lost, the size is never
// worked out again, since the read might hold the change already.
func (s scaler) resize(ctx context.Context, plan func(*view) (change, error)) error {
	var sent *change
	err := s.attempt(ctx, func(v *view) (again bool, err error) {
		var c change
		switch {
		case sent == nil:
			if c, err = plan(v); err != nil || c.to == c.from && !c.again {
				return false, err
			}
		case v.target == sent.to:
			return false, nil
		case v.target == sent.from && sent.to < v.floor():
			return false, status.Errorf(codes.Aborted, "the reply to a resize from %d to %d was lost, and that size could now cost a machine", sent.from, sent.to)
		case v.target == sent.from: // it was not applied, or does not show yet: the same size again is harmless
			c = *sent
		default:
			return false, status.Errorf(codes.Aborted, "the reply to a resize from %d to %d was lost, and someone else has since set the size to %d", sent.from, sent.to, v.target)
		}
		request, err := s.cloud.setSize(ctx, s.pool.id, v.etag, c.from, c.to)
		if err == nil {
			s.pool.accept(c, request)
		} else if mayHaveApplied(err) {
			sent = &c
			s.pool.setDoubt(new(c))
		}
		return transient(err), err
	})
	if err == nil {
		s.pool.setDoubt(nil)
	}
	return err
}

func (s scaler) deleteMachine(ctx context.Context, n *pb.Node) error {
	id := instanceID(n)
	var sent *change
	var denial error
	return s.attempt(ctx, func(v *view) (again bool, err error) {
		if !v.staying(id) {
			if sent != nil && v.target == sent.from { // the smaller size does not show yet
				s.pool.accept(*sent, "")
			}
			return false, nil
		}
		if denial != nil {
			return false, fmt.Errorf("the node is still in the pool: %w", denial)
		}
		c := change{from: v.target, to: v.target - 1, nodes: []string{id}}
		if v.wanted() <= s.spec.MinSize {
			if n.GetAnnotations()[fakeNodeAnnotation] == "" {
				return false, status.Errorf(codes.FailedPrecondition, "the pool is at its minSize of %d", s.spec.MinSize)
			}
			c.to = c.from // a machine that never joined is replaced
		}
		request, err := s.cloud.deleteNode(ctx, s.pool.id, v.etag, id, c.to < c.from)
		switch {
		case err == nil:
			s.pool.accept(c, request)
		case mayHaveApplied(err):
			sent = &c
		case !lostRace(err) && (hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusConflict)):
			denial = err // gone or forbidden, going or stuck: only a read can tell
			return true, err
		}
		return transient(err), err
	})
}

// transient reports whether a change is worth another try before the autoscaler's time is up.
func transient(err error) bool { return lostRace(err) || mayHaveApplied(err) || belay.IsWait(err) }

// attempt calls try with a fresh view for as long as try asks for that, and time and tries are left.
func (s scaler) attempt(ctx context.Context, try func(*view) (again bool, err error)) error {
	var cause error
	for pause := (wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 6}); ; {
		v, err := s.freshView(ctx)
		again := err != nil && (v == nil || v.offered) && transient(err)
		if err == nil {
			again, err = try(v)
		}
		if err != nil && cause != nil && ctx.Err() != nil {
			return fmt.Errorf("%w; before that: %w", err, cause)
		}
		if cause = err; !again || pause.Steps == 0 {
			return err
		}
		select {
		case <-time.After(pause.Step()):
		case <-ctx.Done():
			return err
		}
	}
}

func (s scaler) freshView(ctx context.Context) (*view, error) {
	v, err := s.read(ctx, s.pool)
	if err != nil || v.target == v.size {
		return v, err
	}
	// Our last change does not show. If it has ended, then it failed or was undone, and is nothing to build on.
	s.follow(ctx, s.pool)
	if ids, _ := s.pool.work(); len(ids) > 0 {
		return v, nil
	}
	return s.read(ctx, s.pool)
}

func (s scaler) taint(ctx context.Context, n *pb.Node) error {
	if n.GetName() == "" || n.GetAnnotations()[fakeNodeAnnotation] != "" {
		return nil
	}
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var live corev1.Node
		if err := s.nodeReader.Get(ctx, client.ObjectKey{Name: n.GetName()}, &live); err != nil {
			return err
		}
		return belay.Edit(ctx, s.nodeWriter, &live, func() {
			if bareID(live.Spec.ProviderID) == instanceID(n) { // OKE names nodes by address, so the name may have passed to another machine
				addTaint(&live, corev1.Taint{Key: terminationTaint, Effect: corev1.TaintEffectNoSchedule})
			}
		})
	}))
}
