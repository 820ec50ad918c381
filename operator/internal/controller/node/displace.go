package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// This file looks after the workloads whose pods a drain evicts.

const (
	// ownerField selects pods by the UID of their controller.
	ownerField   = "controller"
	maxDisplaced = 500
	// ownerRecheck is how often a workload that lacks pods is read, since it may have been scaled down.
	ownerRecheck = 10 * time.Second
)

func ownerOf(obj client.Object) []string {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return []string{string(owner.UID)}
	}
	return nil
}

// couldTake reports whether a pod could ever run on a Node. Whether there is room shows only once the pod is evicted.
func couldTake(node *corev1.Node, pod *corev1.Pod, volumes []*corev1.PersistentVolume) bool {
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node) // one that is invalid matches nothing
	_, tainted := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, func(t *corev1.Taint) bool {
		// These three taints lag behind the fields that available reads.
		return t.Effect != corev1.TaintEffectPreferNoSchedule && !slices.Contains([]string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable}, t.Key)
	}, true)
	return available(node) && matches && !tainted &&
		!slices.ContainsFunc(volumes, func(pv *corev1.PersistentVolume) bool { return volume.CheckNodeAffinity(pv, node.Labels) != nil })
}

// placeless returns those of the pods that no other Node could take. On an unreachable Node they are down already.
func (s site) placeless(ctx context.Context, found *survey, from *corev1.Node, pods []*corev1.Pod) (map[*corev1.Pod]bool, error) {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return found.careFor(pod) == v1alpha1.DisplacedIgnore })
	if len(pods) == 0 || found.unreachable {
		return nil, nil
	}
	var nodes corev1.NodeList
	if err := s.List(ctx, &nodes, client.UnsafeDisableDeepCopy, belay.WakeIf(func(before, after *corev1.Node) bool {
		return available(before) != available(after) || !labels.Equals(before.Labels, after.Labels) || !equality.Semantic.DeepEqual(before.Spec.Taints, after.Spec.Taints)
	})); err != nil {
		return nil, fmt.Errorf("listing Nodes: %w", err)
	}
	placeless := map[*corev1.Pod]bool{}
	for _, pod := range pods {
		volumes, err := s.volumesOf(ctx, pod)
		if err != nil {
			return nil, err
		}
		placeless[pod] = !slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return node.UID != from.UID && couldTake(&node, pod, volumes) })
	}
	return placeless, nil
}

// volumesOf leaves out ephemeral volumes, which are made anew with the pod.
func (s site) volumesOf(ctx context.Context, pod *corev1.Pod) (volumes []*corev1.PersistentVolume, _ error) {
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		claim, pv := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
		err := s.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: v.PersistentVolumeClaim.ClaimName}, claim, belay.Live(), belay.Untracked())
		if err == nil && claim.Spec.VolumeName != "" {
			err = s.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, pv, belay.Live(), belay.Untracked())
		}
		if volumes = append(volumes, pv); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return volumes, nil
}

// A census counts a workload's pods that are not ending.
type census struct {
	scheduled, ready int32
	// unscheduled is one that has no Node, if there is any.
	unscheduled *corev1.Pod
}

func (s site) census(ctx context.Context, namespace string, owner types.UID) (c census, _ error) {
	var pods corev1.PodList
	err := s.List(ctx, &pods, client.InNamespace(namespace), client.MatchingFields{ownerField: string(owner)}, belay.WakeIf(func(before, after *corev1.Pod) bool {
		return before.Spec.NodeName != after.Spec.NodeName || podChangedForDrain(before, after) || whyUnscheduled(before) != whyUnscheduled(after)
	}))
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return comparePods(&a, &b) })
	for i := range pods.Items {
		switch pod := &pods.Items[i]; {
		case pod.DeletionTimestamp != nil || hasFinished(pod):
		case pod.Spec.NodeName == "":
			c.unscheduled = pod
		case isReady(pod):
			c.scheduled, c.ready = c.scheduled+1, c.ready+1
		default:
			c.scheduled++
		}
	}
	return c, err
}

func whyUnscheduled(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return c.Message
		}
	}
	return ""
}

// noteDisplaced stores what each workload has, before the first of its pods is evicted.
func (s site) noteDisplaced(ctx context.Context, ret *retirement, found *survey, pods []*corev1.Pod) error {
	noted := len(ret.Status.Displaced)
	for _, pod := range pods {
		care, owner := found.careFor(pod), metav1.GetControllerOfNoCopy(pod)
		if care == v1alpha1.DisplacedIgnore || len(ret.Status.Displaced) == maxDisplaced ||
			slices.ContainsFunc(ret.Status.Displaced, func(w v1alpha1.DisplacedWorkload) bool { return w.UID == owner.UID }) {
			continue
		}
		now, err := s.census(ctx, pod.Namespace, owner.UID)
		if err != nil {
			return err
		} else if care != v1alpha1.DisplacedReady {
			now.ready = 0
		}
		ret.Status.Displaced = append(ret.Status.Displaced, v1alpha1.DisplacedWorkload{
			APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name, UID: owner.UID, Scheduled: now.scheduled, Ready: now.ready,
		})
	}
	if len(ret.Status.Displaced) == noted {
		return nil
	}
	return s.Checkpoint(ctx)
}

// awaitDisplaced returns nil once each workload has as many pods as before, or as it now wants.
func (s site) awaitDisplaced(ctx context.Context, ret *retirement) error {
	if ret.Spec.DisplacedPods == v1alpha1.DisplacedIgnore && !slices.ContainsFunc(ret.Spec.DrainRules, func(r v1alpha1.DrainRule) bool { return r.DisplacedPods != "" }) {
		return nil // a person has changed their mind
	}
	var lacking []string
	var errs []error
	for _, w := range ret.Status.Displaced {
		text, err := s.lacks(ctx, w)
		if errs = append(errs, err); text != "" {
			lacking = append(lacking, text)
		}
	}
	if err := errors.Join(errs...); err != nil || len(lacking) == 0 {
		return err
	}
	return belay.Wait(stageDrain, "%s is empty, but %s", nodeRef(ret), belay.Few(lacking, maxNamed, "; ")).PollEvery(ownerRecheck)
}

// lacks says what a workload is still missing.
func (s site) lacks(ctx context.Context, w v1alpha1.DisplacedWorkload) (string, error) {
	now, err := s.census(ctx, w.Namespace, w.UID)
	if err != nil || now.scheduled >= w.Scheduled && now.ready >= w.Ready {
		return "", err
	}
	wanted, err := s.wanted(ctx, w, now)
	switch name := fmt.Sprintf("%s %s/%s", w.Kind, w.Namespace, w.Name); {
	case err != nil || now.scheduled >= min(w.Scheduled, wanted) && now.ready >= min(w.Ready, wanted):
		return "", err
	case now.unscheduled != nil && whyUnscheduled(now.unscheduled) != "":
		return fmt.Sprintf("%s of %s is not scheduled: %.*s", belay.Ref(s, now.unscheduled), name, maxCause, whyUnscheduled(now.unscheduled)), nil
	default: // no count and no pod's name, which would cost a write for each pod
		return "the pods of " + name + " are not all back yet", nil
	}
}

// wanted is how many pods a workload asks for. Only a ReplicaSet or a StatefulSet is read. For any other kind, the
// pods that it has made must tell.
func (s site) wanted(ctx context.Context, w v1alpha1.DisplacedWorkload, now census) (int32, error) {
	if !strings.HasPrefix(w.APIVersion, "apps/") {
		if now.unscheduled != nil {
			return now.scheduled + 1, nil
		}
		return now.scheduled, nil
	}
	owner := &unstructured.Unstructured{Object: map[string]any{"apiVersion": w.APIVersion, "kind": w.Kind}}
	err := s.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: w.Name}, owner, belay.Live(), belay.Untracked())
	if apierrors.IsNotFound(err) || err == nil && (owner.GetUID() != w.UID || owner.GetDeletionTimestamp() != nil) {
		return 0, nil
	}
	replicas, _, _ := unstructured.NestedInt64(owner.Object, "spec", "replicas")
	return int32(replicas), err //nolint:gosec // It is an int32 in the API.
}
