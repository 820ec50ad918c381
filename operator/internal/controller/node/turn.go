package node

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/children"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// This file takes one Node through its turn in a rollout.

// A Node's mark says that it has got its hook, or is done, for a version.
const markHooked, markDone = "hooked", "done"

func (r round) markKey() string          { return v1alpha1.RolloutAnnotationPrefix + r.Name }
func (r round) mark(state string) string { return state + " " + r.Spec.Version }

func (r round) turnOf(node string) *v1alpha1.RolloutTurn {
	if i := slices.IndexFunc(r.Status.Active, func(t v1alpha1.RolloutTurn) bool { return t.Node == node }); i >= 0 {
		return &r.Status.Active[i]
	}
	return nil
}

func (r round) overdue(node string) bool {
	return !r.c.Now().Before(r.turnOf(node).Since.Add(r.timeout()))
}

// child is the metadata of a Node's retirement, and of its Job.
func (r round) child(namespace, node string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: fmt.Sprintf("%s-%.5x", r.Name, sha256.Sum256([]byte(node))),
		OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeRollout", Name: r.Name, UID: r.UID, Controller: new(true)}},
	}
}

// advance takes a Node as far as it can go, and returns nil once its turn has ended.
func (r round) advance(ctx context.Context, name string) error {
	for {
		turn, node := r.turnOf(name), &corev1.Node{}
		err := r.c.Get(ctx, client.ObjectKey{Name: name}, node, belay.WakeIf(func(before, after *corev1.Node) bool {
			return readiness(before) != readiness(after) || before.Status.NodeInfo.BootID != after.Status.NodeInfo.BootID || len(before.Annotations) != len(after.Annotations)
		}))
		next := v1alpha1.PhaseUncordoning
		switch {
		case turn.Phase == v1alpha1.PhaseUncordoning:
			if err = r.giveBack(ctx, turn); err == nil {
				r.Status.Active = slices.DeleteFunc(r.Status.Active, func(t v1alpha1.RolloutTurn) bool { return t.Node == name })
				return nil
			}
		case apierrors.IsNotFound(err): // it was removed, as by an autoscaler, or its maintenance replaces it
			err = nil
		case err != nil:
		case turn.Phase == v1alpha1.PhaseDraining:
			next, err = v1alpha1.PhaseMaintaining, r.drain(ctx, turn, node)
		case turn.Phase == v1alpha1.PhaseMaintaining:
			next, err = v1alpha1.PhaseReturning, r.maintain(ctx, turn, node)
		default:
			err = r.awaitReturn(ctx, turn, node)
		}
		if belay.IsWait(err) {
			return belay.Wait(string(turn.Phase), "nodes/%s: %w", name, err).For(name + " " + string(turn.Phase)).Since(turn.Since.Time).Deadline(r.timeout())
		} else if err != nil {
			return fmt.Errorf("stopped at nodes/%s: %w", name, err)
		}
		if turn.Phase, turn.Since = next, metav1.NewTime(r.c.Now()); next != v1alpha1.PhaseReturning { // what follows cannot be undone
			if err := r.c.Checkpoint(ctx); err != nil {
				return err
			}
		}
	}
}

func (r round) drain(ctx context.Context, turn *v1alpha1.RolloutTurn, node *corev1.Node) error {
	job, err := r.job(turn.Node)
	if err != nil { // before anything is drained for it
		return err
	}
	if job != nil {
		if err := r.c.Get(ctx, client.ObjectKeyFromObject(job), &batchv1.Job{}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("the operator needs rights on Jobs in %s: %w", job.Namespace, err)
		}
		turn.JobNamespace = job.Namespace
	}
	ret := &retirement{ObjectMeta: r.child("", turn.Node), Spec: v1alpha1.NodeRetirementSpec{NodeName: turn.Node, DrainPolicy: r.Spec.Drain, DrainTimeout: r.Spec.Timeout}}
	ret.Spec.DisplacedPods = cmp.Or(ret.Spec.DisplacedPods, v1alpha1.DisplacedReady)
	if err := r.set.Apply(ctx, r.c, ret); err != nil {
		return err
	}
	turn.BootID, turn.Hook = node.Status.NodeInfo.BootID, r.Spec.Maintenance.Hook
	return children.AwaitReady(ctx, r.c, ret)
}

func rebooted(turn *v1alpha1.RolloutTurn, node *corev1.Node) bool {
	return node.Status.NodeInfo.BootID != turn.BootID
}

func (r round) maintain(ctx context.Context, turn *v1alpha1.RolloutTurn, node *corev1.Node) error {
	if turn.Hook == "" {
		job, err := r.job(turn.Node)
		switch {
		case err != nil, r.Spec.Maintenance.Reboot && rebooted(turn, node):
			return err
		case job == nil || job.Namespace != turn.JobNamespace:
			return belay.Stall("InvalidSpec", "the maintenance has changed from a Job in %s in the middle of its turn: undo that, or set a new version", turn.JobNamespace)
		}
		err = r.set.RunJob(ctx, r.c, job, r.Spec.Version, &turn.Ran)
		if belay.IsStall(err) && r.Spec.Maintenance.Reboot && readiness(node) != corev1.ConditionTrue {
			return belay.Wait("Rebooting", "waiting for it to boot: %w", err) // the shutdown has ended the Job's pod
		}
		return err
	}
	// The hook and the mark are written together, so no crash can have it put on twice.
	if node.Annotations[r.markKey()] != r.mark(markHooked) {
		if err := belay.Edit(ctx, r.c, node, func() {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, r.markKey(), r.mark(markHooked))
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, turn.Hook, r.Spec.Version)
		}); err != nil {
			return err
		}
	}
	if metav1.HasAnnotation(node.ObjectMeta, turn.Hook) {
		return belay.Wait("Hooked", "waiting for its annotation %s to be removed", turn.Hook)
	}
	return nil
}

// job returns the one for a Node, or nil if the maintenance is a hook.
func (r round) job(node string) (*batchv1.Job, error) {
	if r.Spec.Maintenance.Job == nil {
		return nil, nil
	}
	job := &batchv1.Job{}
	if err := yaml.UnmarshalStrict(r.Spec.Maintenance.Job.Raw, job); err != nil {
		return nil, belay.Stall("InvalidSpec", "maintenance.job: %w", err)
	}
	pod := &job.Spec.Template.Spec
	if job.Namespace == "" || len(pod.Containers) == 0 {
		return nil, belay.Stall("InvalidSpec", "maintenance.job needs metadata.namespace and spec.template.spec.containers")
	}
	own := r.child(job.Namespace, node)
	job.Name, job.OwnerReferences = own.Name, own.OwnerReferences
	job.Spec.BackoffLimit = cmp.Or(job.Spec.BackoffLimit, new(int32(0))) // maintenance that is repeated may reboot for ever
	pod.NodeName, pod.RestartPolicy = node, cmp.Or(pod.RestartPolicy, corev1.RestartPolicyNever)
	pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists})
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			containers[i].Env = append(containers[i].Env, corev1.EnvVar{Name: "BELAY_NODE", Value: node}, corev1.EnvVar{Name: "BELAY_VERSION", Value: r.Spec.Version})
		}
	}
	return job, nil
}

func (r round) awaitReturn(ctx context.Context, turn *v1alpha1.RolloutTurn, node *corev1.Node) error {
	switch {
	case r.Spec.Maintenance.Reboot && !rebooted(turn, node):
		return belay.Wait("Rebooting", "waiting for a new boot ID")
	case readiness(node) != corev1.ConditionTrue:
		return belay.Wait("NodeNotReady", "waiting for it to be Ready")
	}
	return belay.Edit(ctx, r.c, node, func() { metav1.SetMetaDataAnnotation(&node.ObjectMeta, r.markKey(), r.mark(markDone)) })
}

// giveBack removes the hook and the Job, and then the retirement, which uncordons the Node.
func (r round) giveBack(ctx context.Context, turn *v1alpha1.RolloutTurn) error {
	node := &corev1.Node{}
	err := r.c.Get(ctx, client.ObjectKey{Name: turn.Node}, node, belay.Untracked())
	if err == nil && node.Annotations[r.markKey()] == r.mark(markHooked) {
		err = belay.Edit(ctx, r.c, node, func() {
			delete(node.Annotations, r.markKey())
			delete(node.Annotations, turn.Hook)
		})
	}
	if err = client.IgnoreNotFound(err); err == nil && turn.JobNamespace != "" {
		err = r.remove(ctx, &batchv1.Job{ObjectMeta: r.child(turn.JobNamespace, turn.Node)})
	}
	if err != nil {
		return err
	}
	return r.remove(ctx, &retirement{ObjectMeta: r.child("", turn.Node)})
}

// remove returns nil once a child is gone.
func (r round) remove(ctx context.Context, obj client.Object) error {
	key := client.ObjectKeyFromObject(obj)
	err := r.c.Get(ctx, key, obj)
	if err == nil && !r.set.Removes(obj) {
		return nil
	} else if err == nil {
		if err = r.set.Delete(ctx, r.c, obj, "its Node's turn has ended"); err == nil {
			err = r.c.Get(ctx, key, obj)
		}
	}
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return awaitGone(r.c, string(v1alpha1.PhaseUncordoning), obj)
}
