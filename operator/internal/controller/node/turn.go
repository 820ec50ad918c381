package node

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/children"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// This file takes one Node through its turn in a rollout.

// A Node's mark is an annotation. It says that, for one version, the Node has been given its hook or is done.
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
			return readiness(before) != readiness(after) || before.Status.NodeInfo.BootID != after.Status.NodeInfo.BootID ||
				before.Spec.Unschedulable != after.Spec.Unschedulable || !maps.Equal(before.Annotations, after.Annotations)
		}))
		next := v1alpha1.PhaseUncordoning
		switch {
		case turn.Phase == v1alpha1.PhaseUncordoning:
			if err = r.giveBack(ctx, turn); err == nil {
				r.Status.Active = slices.DeleteFunc(r.Status.Active, func(t v1alpha1.RolloutTurn) bool { return t.Node == name })
				return nil
			}
		case slices.Contains(r.Spec.SkipNodes, name), apierrors.IsNotFound(err) && turn.Phase == v1alpha1.PhaseDraining: // as when an autoscaler removes it
			err = nil
		case apierrors.IsNotFound(err):
			err = belay.Stall("NodeLost", "it has gone during its maintenance: the rollout goes on when it registers again, or when you add it to spec.skipNodes")
		case err != nil:
		case turn.Phase == v1alpha1.PhaseDraining:
			next, err = v1alpha1.PhaseMaintaining, r.drain(ctx, turn, node)
		case turn.Phase == v1alpha1.PhaseMaintaining:
			if next, err = v1alpha1.PhaseReturning, r.maintain(ctx, turn, node); belay.IsWait(err) {
				err = cmp.Or(r.stillCordoned(ctx, node), err)
			}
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
	var namespace string
	if job != nil {
		namespace = job.Namespace
	}
	if turn.JobNamespace != namespace || turn.Hook != r.Spec.Maintenance.Hook {
		if err := r.clear(ctx, turn); err != nil { // an earlier version's
			return err
		}
		if err := r.try(ctx, job); err != nil {
			return fmt.Errorf("trying its Job: %w", err)
		}
		turn.JobNamespace, turn.Hook = namespace, r.Spec.Maintenance.Hook
	}
	policy := r.Spec.Drain
	ret := &retirement{ObjectMeta: r.child("", turn.Node), Spec: v1alpha1.NodeRetirementSpec{
		NodeName: turn.Node, DrainTimeout: r.Spec.Timeout, DrainRules: policy.DrainRules, EvictBarePods: policy.EvictBarePods,
		DeleteEmptyDirData: policy.DeleteEmptyDirData, DisplacedPods: cmp.Or(policy.DisplacedPods, v1alpha1.DisplacedReady),
	}}
	if err := r.set.Apply(ctx, r.c, ret); err != nil {
		return err
	}
	turn.NodeUID, turn.BootID = node.UID, node.Status.NodeInfo.BootID
	// Most drains are over in a moment, and repeating each of their messages would double the writes.
	if early := turn.Since.Add(quietDrain).Sub(r.c.Now()); early > 0 {
		ended := func(ret *retirement) bool {
			return finished(*ret) || meta.IsStatusConditionTrue(ret.Status.Conditions, belay.ConditionStalled)
		}
		if err := r.c.Get(ctx, client.ObjectKeyFromObject(ret), ret, belay.WakeIf(func(_, after *retirement) bool { return ended(after) })); err != nil || !ended(ret) {
			r.c.RecheckAfter(early)
			return cmp.Or(err, error(belay.Wait("Draining", "waiting for %s", belay.Ref(r.c, ret))))
		}
	}
	return children.AwaitReady(ctx, r.c, ret)
}

// quietDrain is how long a rollout waits before it repeats the messages of a Node's retirement.
const quietDrain = 10 * time.Second

// try finds out whether the server would take a Job.
func (r round) try(ctx context.Context, job *batchv1.Job) error {
	if job == nil {
		return nil
	}
	change, err := r.set.Plan(ctx, r.c, job)
	if err == nil {
		_, err = change.DryRun(ctx)
	}
	return err
}

func (r round) stillCordoned(ctx context.Context, node *corev1.Node) (err error) {
	if !node.Spec.Unschedulable { // the cache may be behind
		if err = r.c.Get(ctx, client.ObjectKeyFromObject(node), node, belay.Live()); err == nil && !node.Spec.Unschedulable {
			return belay.Stall("NodeUncordoned", "it was uncordoned during its maintenance: cordon it again, or add it to spec.skipNodes")
		}
	}
	return err
}

func rebooted(turn *v1alpha1.RolloutTurn, node *corev1.Node) bool {
	return node.Status.NodeInfo.BootID != turn.BootID
}

func (r round) maintain(ctx context.Context, turn *v1alpha1.RolloutTurn, node *corev1.Node) error {
	if node.UID != turn.NodeUID { // its maintenance has installed it anew
		return nil
	} else if turn.Hook == "" {
		return r.runJob(ctx, turn, node)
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

// rebootGrace is how long a Node that is shutting down may still look Ready.
const rebootGrace = 2 * time.Minute

func (r round) runJob(ctx context.Context, turn *v1alpha1.RolloutTurn, node *corev1.Node) error {
	job, err := r.job(turn.Node)
	switch {
	case err != nil, r.Spec.Maintenance.Reboot && rebooted(turn, node) && !turn.NoReboot:
		return err
	case job == nil || job.Namespace != turn.JobNamespace:
		return belay.Stall("InvalidSpec", "the maintenance has changed from a Job in %s in the middle of its turn: undo that, or set a new version", turn.JobNamespace)
	}
	err = r.set.RunJob(ctx, r.c, job, r.Spec.Version, &turn.Ran)
	switch {
	case belay.IsWait(err) && turn.JobFailed != nil: // it is tried again
		turn.JobFailed, turn.NoReboot, turn.BootID = nil, false, node.Status.NodeInfo.BootID
	case !belay.IsStall(err) || !r.Spec.Maintenance.Reboot || turn.NoReboot:
	case readiness(node) != corev1.ConditionTrue:
		return belay.Wait("Rebooting", "waiting for it to boot: %w", err) // the shutdown has ended the Job's pod
	default:
		turn.JobFailed = cmp.Or(turn.JobFailed, new(metav1.NewTime(r.c.Now())))
		left := turn.JobFailed.Add(rebootGrace).Sub(r.c.Now())
		if turn.NoReboot = left <= 0; !turn.NoReboot {
			r.c.RecheckAfter(left)
		}
	}
	return err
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

// giveBack ends with the retirement, which uncordons the Node.
func (r round) giveBack(ctx context.Context, turn *v1alpha1.RolloutTurn) error {
	if err := r.clear(ctx, turn); err != nil {
		return err
	}
	return r.remove(ctx, &retirement{ObjectMeta: r.child("", turn.Node)})
}

// clear removes a turn's hook or Job.
func (r round) clear(ctx context.Context, turn *v1alpha1.RolloutTurn) error {
	node := &corev1.Node{}
	err := r.c.Get(ctx, client.ObjectKey{Name: turn.Node}, node, belay.Untracked())
	if err == nil && strings.HasPrefix(node.Annotations[r.markKey()], markHooked) {
		err = belay.Edit(ctx, r.c, node, func() {
			delete(node.Annotations, r.markKey())
			delete(node.Annotations, turn.Hook)
		})
	}
	if err = client.IgnoreNotFound(err); err == nil && turn.JobNamespace != "" {
		err = r.remove(ctx, &batchv1.Job{ObjectMeta: r.child(turn.JobNamespace, turn.Node)})
	}
	return err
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
