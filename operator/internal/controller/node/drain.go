package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

func excludesDrain(ret *retirement) bool {
	return metav1.HasAnnotation(ret.ObjectMeta, v1alpha1.ExcludeDrainAnnotation)
}

func (r *controller) drain(ctx context.Context, c belay.Client, ret *retirement) error {
	going, err := r.infrastructureGoing(ctx, c, ret)
	if err != nil {
		return err
	}
	if going || excludesDrain(ret) {
		endDrain(ret, v1alpha1.DrainSkipped)
		return nil
	}
	if err := beginDrain(ctx, c, ret); err != nil { // a person may have had the queue abandoned
		return err
	}
	if err := r.clusters.visit(drainNode)(ctx, c, ret); err != nil {
		return err
	}
	if ret.Status.Drain == v1alpha1.DrainDone {
		c.Event(corev1.EventTypeNormal, eventDrained, "drained %s", nodeRef(ret))
	}
	return nil
}

func endDrain(ret *retirement, state v1alpha1.DrainState) {
	ret.Status.Drain, ret.Status.RemainingPods, ret.Status.BlockingPods, ret.Status.Displaced = state, 0, nil, nil
}

func drainNode(ctx context.Context, s site, ret *retirement) error {
	node, err := s.node(ctx, ret)
	if err != nil {
		return err
	}
	if node == nil {
		endDrain(ret, v1alpha1.DrainSkipped)
		return nil
	}
	if err := cordon(ctx, s, ret, node); err != nil {
		return err
	}
	found, err := s.survey(ctx, ret, node)
	if err != nil {
		return err
	}
	p := found.plan()
	if p.remaining == 0 && len(found.pods) > 0 {
		// The cache may lack a pod that came just before the cordon. Belay confirms an empty list itself.
		if found, err = s.survey(ctx, ret, node, belay.Live()); err != nil {
			return err
		}
		p = found.plan()
	}
	if p.remaining == 0 {
		ret.Status.RemainingPods, ret.Status.BlockingPods = 0, nil
		if err := s.awaitDisplaced(ctx, ret); err != nil {
			return err
		}
		endDrain(ret, v1alpha1.DrainDone)
		return nil
	}
	if found.placeless, err = s.placeless(ctx, found, node, p.evict); err != nil {
		return err
	}
	p = found.plan()
	if err := s.noteDisplaced(ctx, ret, found, p.evict); err != nil {
		return err
	}
	answers, err := s.evictAll(ctx, p.evict, found.unreachable)
	if err != nil {
		return err
	}
	s.explainTermination(ctx, p.blockers)
	return report(s, ret, p.remaining, append(p.blockers, answers...))
}

// killRecheck is how often the kubelet's events are read for a pod that has outlived its grace.
const killRecheck = 30 * time.Second

// explainTermination adds what the kubelet says of the first few pods that it cannot end.
func (s site) explainTermination(ctx context.Context, blockers []blocker) {
	asked := 0
	for i, b := range blockers {
		if b.reason != podTerminating || b.again != 0 {
			continue
		}
		if blockers[i].again = max(b.pod.DeletionTimestamp.Sub(s.Now()), killRecheck); b.pod.DeletionTimestamp.After(s.Now()) || asked == maxNamed {
			continue
		}
		asked++
		var events corev1.EventList
		_ = s.List(ctx, &events, client.InNamespace(b.pod.Namespace), belay.Live(), belay.Untracked(), // without them it is only less exact
			client.MatchingFields{"involvedObject.uid": string(b.pod.UID), "reason": "FailedKillPod"})
		if len(events.Items) > 0 {
			last := slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
			blockers[i].cause += ": FailedKillPod: " + last.Message
		}
	}
}

// survey reads the Node's pods, and what else it takes to judge them.
func (s site) survey(ctx context.Context, ret *retirement, node *corev1.Node, opts ...client.ListOption) (*survey, error) {
	rules, err := compileRules(ret.Spec.DrainRules)
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	if err := s.List(ctx, &pods, append(opts, client.MatchingFields{nodeField: node.Name}, belay.WakeIf(podChangedForDrain))...); err != nil {
		return nil, fmt.Errorf("listing the pods of %s: %w", nodeRef(ret), err)
	}
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return comparePods(&a, &b) })
	found := &survey{
		spec: &ret.Spec, rules: rules, now: s.Now(), began: cmp.Or(ret.Status.DrainStartTime, &metav1.Time{}).Time, unreachable: unreachable(node),
		daemonSets: map[client.ObjectKey]bool{}, namespaces: map[string]labels.Set{},
	}
	byNamespace := slices.ContainsFunc(rules, func(r rule) bool { return !r.namespaces.Empty() })
	for i := range pods.Items {
		pod := &pods.Items[i]
		found.pods = append(found.pods, pod)
		if key, ok := daemonSetOf(pod); ok {
			daemonSet := &metav1.PartialObjectMetadata{}
			daemonSet.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DaemonSet"))
			err := s.Get(ctx, key, daemonSet, belay.WakeIf(func(_, _ client.Object) bool { return false }))
			if client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			found.daemonSets[key] = err == nil
		}
		if byNamespace {
			var namespace corev1.Namespace
			if err := s.Get(ctx, client.ObjectKey{Name: pod.Namespace}, &namespace); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			found.namespaces[pod.Namespace] = namespace.Labels
		}
	}
	return found, nil
}

func podChangedForDrain(before, after *corev1.Pod) bool {
	return before.UID != after.UID || before.Status.Phase != after.Status.Phase || isReady(before) != isReady(after) ||
		!before.DeletionTimestamp.Equal(after.DeletionTimestamp) || !slices.Equal(before.Finalizers, after.Finalizers) ||
		!labels.Equals(before.Labels, after.Labels) || !equality.Semantic.DeepEqual(before.OwnerReferences, after.OwnerReferences)
}

func comparePods(a, b *corev1.Pod) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// maxCause keeps a webhook's long answer, repeated for every pod, from making the status too large to store.
const maxCause = 1000

// report puts the blockers in the status, and returns the outcome that they make.
func report(s site, ret *retirement, remaining int, blockers []blocker) error {
	slices.SortFunc(blockers, func(a, b blocker) int {
		return cmp.Or(cmp.Compare(slices.Index(urgency, a.reason), slices.Index(urgency, b.reason)), comparePods(a.pod, b.pod))
	})
	ret.Status.RemainingPods, ret.Status.BlockingPods = remaining, nil
	var texts []string
	var again, hold time.Duration
	needsPerson := true
	for i, b := range blockers {
		cause := fmt.Sprintf("%.*s", maxCause, b.cause)
		if i < maxListed {
			ret.Status.BlockingPods = append(ret.Status.BlockingPods, v1alpha1.BlockingPod{
				Pod: client.ObjectKeyFromObject(b.pod).String(), Reason: b.reason, DisruptionBudgets: b.budgets, Cause: cause,
			})
		}
		text := belay.Ref(s, b.pod)
		if len(b.budgets) > 0 {
			prefix := "poddisruptionbudgets.policy/" + b.pod.Namespace + "/"
			text += " (" + prefix + strings.Join(b.budgets, ", "+prefix) + ")"
		}
		texts = append(texts, text+" "+cause)
		if b.again > 0 && (again == 0 || b.again < again) {
			again = b.again
		}
		if seconds, ok := apierrors.SuggestsClientDelay(b.err); ok {
			hold = max(hold, time.Duration(seconds)*time.Second)
		}
		needsPerson = needsPerson && (b.reason == podBare || b.reason == podEmptyDir || b.reason == podNowhere)
	}

	message := fmt.Sprintf("%s still has %d to go: %s", nodeRef(ret), remaining, belay.Few(texts, maxNamed, "; "))
	switch {
	case blockers[0].err != nil:
		return belay.RetryAfter(hold, belay.Retry(eventDrainFailed, "%s", message))
	case needsPerson:
		return belay.Stall("PodsWouldBeLost", "%s", message)
	case again > 0:
		return belay.Wait(stageDrain, "%s", message).PollEvery(again)
	}
	return belay.Wait(stageDrain, "%s", message)
}
