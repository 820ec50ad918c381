package oke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/oracle/oci-go-sdk/v65/containerengine"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
)

const (
	// followInterval is how often a pool is read while a change is under way: once in each of the autoscaler's loops.
	followInterval = 10 * time.Second
	maxNodeErrors  = 10
)

func (r *controller) refresh(ctx context.Context, c belay.Client, obj *v1alpha1.OKENodePool) error {
	obj.Status.Offered = false
	if err := soleOwner(ctx, c, obj); err != nil {
		return err
	}
	if err := r.cloud.login(ctx, c.Now()); err != nil {
		return err
	}
	p := r.claim(ctx, c, obj)
	if obj.Spec.RefreshInterval != nil { // the API server defaults it
		c.RecheckAfter(obj.Spec.RefreshInterval.Duration)
	}

	if v := p.view.Load(); v != nil && v.offered { // a dead pool costs no more than its own probes
		if next, underWay := r.follow(ctx, p); underWay {
			c.RecheckAfter(next)
		}
	}
	p.expire(c.Now())
	v, err := r.read(ctx, p)
	r.record(ctx, &obj.Status, p, v)
	if err != nil {
		return err
	}
	return errors.Join(health(v, obj.Status), r.updateTemplate(ctx, c.Now(), p, v, obj.Spec.Template))
}

const poolIDField = "spec.nodePoolID"

func poolID(obj client.Object) []string { return []string{obj.(*v1alpha1.OKENodePool).Spec.NodePoolID} }

func leaves(_, after *v1alpha1.OKENodePool) bool { return after.DeletionTimestamp != nil }

// soleOwner stalls all but the oldest of the objects that name one pool.
func soleOwner(ctx context.Context, c belay.Client, obj *v1alpha1.OKENodePool) error {
	// The owner does not watch this list, or its own creation could cost a second call to OKE. If another object
	// takes its place, registry.claim wakes it.
	first, err := oldest(ctx, c, obj, belay.Untracked())
	if err == nil && first.Name != obj.Name {
		first, err = oldest(ctx, c, obj, belay.WakeIf(leaves))
	}
	if err != nil || first.Name == obj.Name {
		return err
	}
	return belay.Stall(v1alpha1.ReasonDuplicateNodePool, "%s already offers node pool %s: delete one of the two", belay.Ref(c, &first), obj.Spec.NodePoolID)
}

func oldest(ctx context.Context, c belay.Client, obj *v1alpha1.OKENodePool, watch client.ListOption) (v1alpha1.OKENodePool, error) {
	var rivals v1alpha1.OKENodePoolList
	err := c.List(ctx, &rivals, client.MatchingFields{poolIDField: obj.Spec.NodePoolID}, watch)
	staying := slices.DeleteFunc(rivals.Items, func(rival v1alpha1.OKENodePool) bool { return rival.DeletionTimestamp != nil })
	return slices.MinFunc(append(staying, *obj), func(a, b v1alpha1.OKENodePool) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}), err
}

// claim returns the object's pool, with the cool-down that was saved on the object.
func (r *controller) claim(ctx context.Context, c belay.Client, obj *v1alpha1.OKENodePool) *pool {
	r.pools.sweep(c.Now())
	p := r.pools.claim(obj, c.Waker())
	saved := budget.CoolDown{Failures: obj.Status.Failures, Cause: obj.Status.LastError, Reason: obj.Status.LastErrorReason}
	if next := obj.Status.NextAttempt; next != nil {
		saved.Until = next.Time
	}
	r.cloud.budget.Restore(ctx, engineEndpoint, p.id, saved)
	return p
}

// read returns the newest view of a pool. After a transient failure that is the last good one, or nil.
func (r *controller) read(ctx context.Context, p *pool) (*view, error) {
	ticket := p.beginRead()
	found, err := r.cloud.getPool(ctx, p.id)
	if err == nil && ticket.settled && found.listed() < found.size {
		found.history = r.cloud.getHistory(ctx, p.id, found.raw.CompartmentId)
	}
	if found != nil || hasStatus(err, http.StatusNotFound) {
		p.observe(ticket, found)
		r.pools.index(p)
	}
	return p.view.Load(), err
}

// follow asks after a pool's work requests in order. If one is still under way, it says when to ask again.
func (r *controller) follow(ctx context.Context, p *pool) (next time.Duration, underWay bool) {
	ids, _ := p.work()
	for _, id := range ids {
		news, err := r.cloud.getWorkRequest(ctx, p.id, id)
		if err != nil && !news.ended {
			// That is no word of its end, and no reason to stop reading the pool.
			log.FromContext(ctx).V(1).Info("Cannot follow a work request", "workRequest", id, "cause", err)
			return followInterval, belay.IsWait(err)
		}
		if obj := r.pools.object(p); p.advance(id, news) && news.failure != "" && obj != nil {
			r.events.Eventf(obj.OKENodePool, nil, corev1.EventTypeWarning, v1alpha1.ReasonWorkRequestFailed, "Scale", "%.250s", news.failure)
		}
		if !news.ended {
			return max(followInterval, news.retryAfter), true
		}
	}
	return 0, false
}

func (r *controller) record(ctx context.Context, status *v1alpha1.OKENodePoolStatus, p *pool, v *view) {
	cool := r.cloud.budget.CoolDown(engineEndpoint, p.id)
	status.Failures, status.LastError, status.LastErrorReason, status.NextAttempt = cool.Failures, cool.Cause, cool.Reason, nil
	if !cool.Until.IsZero() {
		status.NextAttempt = &metav1.Time{Time: cool.Until}
	}
	status.WorkRequests, status.WorkRequestError = p.work()
	if v == nil {
		return
	}
	before := status.Nodes
	status.Offered, status.LifecycleState, status.TargetSize = v.offered, string(v.raw.LifecycleState), new(v.target)
	status.Nodes, status.NodeErrors = &v1alpha1.OKENodeCounts{}, nil
	var inactive []string
	for _, n := range v.members {
		if n.writtenOff {
			status.Nodes.WrittenOff++
		}
		switch {
		case n.failure != nil:
			if status.Nodes.Failed++; len(status.NodeErrors) < maxNodeErrors {
				status.NodeErrors = append(status.NodeErrors, fmt.Sprintf("%s: %s: %s", cmp.Or(n.name, n.id), n.failure.Code, n.failure.Message))
			}
		case n.inactive && n.state == pb.State_RUNNING:
			inactive = append(inactive, n.id)
		case n.state == pb.State_RUNNING:
			status.Nodes.Running++
		case n.state == pb.State_CREATING:
			status.Nodes.Creating++
		default:
			status.Nodes.Deleting++
		}
	}
	if status.Nodes.Inactive = len(inactive); len(inactive) > 0 && (before == nil || before.Inactive != len(inactive)) {
		log.FromContext(ctx).Info("Some nodes are failing or inactive", "instances", inactive)
	}
}

// health says what is wrong with a pool that could be read. These are waits, so the pool is still read on time.
func health(v *view, status v1alpha1.OKENodePoolStatus) error {
	switch {
	case v.raw.LifecycleState == containerengine.NodePoolLifecycleStateCreating:
		return belay.Wait(v1alpha1.ReasonNodePoolCreating, "%s", v.describe())
	case status.Nodes.WrittenOff > 0:
		cause := "OKE gave no reason"
		if len(status.NodeErrors) > 0 {
			cause = status.NodeErrors[0]
		}
		return belay.Wait(v1alpha1.ReasonNodesFailing, "%d of the pool's nodes got no instance (%s). The autoscaler no longer counts them; to stop OKE trying, set the pool's size to %d",
			status.Nodes.WrittenOff, cause, v.wanted())
	case status.Nodes.Failed > 0:
		return belay.Wait(v1alpha1.ReasonNodesFailing, "%d of the pool's nodes failed: %s", status.Nodes.Failed, status.NodeErrors[0])
	case v.history.unread != nil:
		return belay.Wait(v1alpha1.ReasonNodesMissing, "OKE lists %d of the pool's %d nodes, and its work requests cannot be read: %v", v.listed(), v.size, v.history.unread)
	case v.idle:
		return belay.Wait(v1alpha1.ReasonNodesMissing, "OKE lists %d of the pool's %d nodes, and has no work request under way", v.listed(), v.size)
	case v.raw.LifecycleState == containerengine.NodePoolLifecycleStateNeedsAttention:
		return belay.Wait(v1alpha1.ReasonNodePoolNeedsAttention, "%s", v.describe())
	}
	return nil
}

func (r *controller) updateTemplate(ctx context.Context, now time.Time, p *pool, v *view, overrides v1alpha1.OKENodeTemplate) error {
	s, known := ownShape(v.raw, overrides)
	var err error
	if !known {
		s, err = r.shapes.find(ctx, now, r.cloud, text(v.raw.CompartmentId), s.Name)
	}
	if err == nil {
		var template *corev1.Node
		template, err = templateNode(v.reading, s, overrides)
		p.template.Store(template)
	} else if old := p.template.Load(); old != nil && old.Labels[corev1.LabelInstanceTypeStable] != text(v.raw.NodeShape) {
		p.template.Store(nil)
	}
	if err == nil {
		return nil
	}
	wait := belay.Wait(v1alpha1.ReasonTemplateIncomplete, "scaling from zero needs a template node (see spec.template): %v", err)
	if belay.IsWait(err) { // only a turn at the budget
		return wait.Poll()
	}
	return wait
}
