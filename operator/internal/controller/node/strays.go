package node

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// removeStrays deletes the Jobs and retirements of turns that have ended. A deposed leader or a restore of etcd can
// bring one back, and it would keep its Node cordoned, or maintain one that is in service.
func (r round) removeStrays(ctx context.Context) error {
	strays, err := r.made(ctx)
	if strays = r.withoutTurn(strays, r.Status.Active); err != nil || len(strays) == 0 {
		return err
	}
	// A turn is stored before anything is made for it, but our cache may not show it yet.
	stored := &rollout{}
	if err := r.c.Get(ctx, client.ObjectKeyFromObject(r.rollout), stored, belay.Live(), belay.Untracked()); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, obj := range r.withoutTurn(strays, stored.Status.Active) {
		if err := r.remove(ctx, obj); err != nil {
			return fmt.Errorf("removing what an ended turn has left: %w", err)
		}
	}
	return nil
}

func (r round) withoutTurn(made []client.Object, turns []v1alpha1.RolloutTurn) []client.Object {
	names := map[string]bool{}
	for _, turn := range turns {
		names[r.child("", turn.Node).Name] = true
	}
	return slices.DeleteFunc(made, func(obj client.Object) bool { return names[obj.GetName()] })
}

// made returns the rollout's Jobs and then its retirements, which is the order in which they must go.
func (r round) made(ctx context.Context) ([]client.Object, error) {
	ours := client.MatchingLabels{r.set.Label: r.set.Value}
	var jobs batchv1.JobList
	if job, _ := r.job(""); job != nil { // a turn reports a template that is invalid
		opts := []client.ListOption{ours, client.InNamespace(job.Namespace), belay.WakeIf(func(_, _ *batchv1.Job) bool { return false })}
		if len(r.Status.Active) == 0 { // the right to Jobs need only be there during a turn, so watch nothing
			opts = append(opts, belay.Live(), belay.Untracked())
		}
		if err := r.c.List(ctx, &jobs, opts...); err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	var retirements v1alpha1.NodeRetirementList
	err := r.c.List(ctx, &retirements, ours, belay.WakeIf(func(_, _ *retirement) bool { return false }))

	var made []client.Object
	for i := range jobs.Items {
		made = append(made, &jobs.Items[i])
	}
	for i := range retirements.Items {
		made = append(made, &retirements.Items[i])
	}
	return slices.DeleteFunc(made, func(obj client.Object) bool { return !metav1.IsControlledBy(obj, r) || !r.set.Removes(obj) }), err
}
