package node

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// Why a pod is still on the Node.
const (
	podEvictionFailed       = "EvictionFailed"
	podBare                 = "NoController"
	podEmptyDir             = "EmptyDirData"
	podNowhere              = "NoOtherNode"
	podOverlappingBudgets   = "OverlappingBudgets"
	podBudget               = "DisruptionBudget"
	podReturned             = "Returned"
	podNamespaceTerminating = "NamespaceTerminating"
	podRunning              = "WaitingForCompletion"
	podChanged              = "Changed"
	podTerminating          = "Terminating"
)

var urgency = []string{
	podEvictionFailed, podBare, podEmptyDir, podNowhere, podOverlappingBudgets, podBudget, podReturned, podNamespaceTerminating, podRunning, podChanged, podTerminating,
}

const (
	// unreachableGrace is all the time that a pod gets when no kubelet will answer for it.
	unreachableGrace = time.Second
	// returnPause keeps a pod that returns after each eviction from making a hot loop.
	returnPause = time.Minute
)

// A blocker is a pod that the drain waits for.
type blocker struct {
	pod           *corev1.Pod
	reason, cause string
	budgets       []string
	// again is when to look again, for a change that no event will tell of.
	again time.Duration
	// err is set if the eviction failed.
	err error
}

type rule struct {
	v1alpha1.DrainRule
	pods, namespaces labels.Selector
}

func compileRules(specs []v1alpha1.DrainRule) ([]rule, error) {
	var rules []rule
	for i, spec := range specs {
		pods, badPods := metav1.LabelSelectorAsSelector(cmp.Or(spec.PodSelector, &metav1.LabelSelector{}))
		namespaces, badNamespaces := metav1.LabelSelectorAsSelector(cmp.Or(spec.NamespaceSelector, &metav1.LabelSelector{}))
		if err := errors.Join(badPods, badNamespaces); err != nil {
			return nil, belay.Stall("InvalidSpec", "drainRules[%d]: %w", i, err)
		}
		rules = append(rules, rule{spec, pods, namespaces})
	}
	return rules, nil
}

// A survey is all that the choice of pods depends on.
type survey struct {
	spec        *v1alpha1.NodeRetirementSpec
	rules       []rule
	now, began  time.Time
	unreachable bool
	pods        []*corev1.Pod
	// daemonSets has those of the pods' DaemonSets that exist.
	daemonSets map[client.ObjectKey]bool
	namespaces map[string]labels.Set
	// placeless has the pods that no other Node could take.
	placeless map[*corev1.Pod]bool
}

// A plan is what to do now. Pods of later orders are only counted.
type plan struct {
	evict     []*corev1.Pod
	blockers  []blocker
	remaining int
}

func (s *survey) plan() plan {
	var p plan
	lowest := int32(math.MaxInt32)
	for _, pod := range s.pods {
		behavior, order := s.behavior(pod)
		if behavior == v1alpha1.BehaviorSkip {
			continue
		}
		if p.remaining++; order > lowest {
			continue
		} else if order < lowest {
			lowest, p.evict, p.blockers = order, nil, nil
		}
		if b, blocked := s.obstacle(pod, behavior); blocked {
			p.blockers = append(p.blockers, b)
		} else {
			p.evict = append(p.evict, pod)
		}
	}
	return p
}

// ruleFor returns the first rule that matches a pod, or an empty one.
func (s *survey) ruleFor(pod *corev1.Pod) v1alpha1.DrainRule {
	for _, r := range s.rules {
		if r.pods.Matches(labels.Set(pod.Labels)) && r.namespaces.Matches(s.namespaces[pod.Namespace]) {
			return r.DrainRule
		}
	}
	return v1alpha1.DrainRule{}
}

// careFor says how far the replacement of a pod must come.
func (s *survey) careFor(pod *corev1.Pod) v1alpha1.DisplacedPods {
	if owner := metav1.GetControllerOfNoCopy(pod); owner == nil || owner.Kind == "DaemonSet" || hasFinished(pod) {
		return v1alpha1.DisplacedIgnore // it will have none
	}
	return cmp.Or(s.ruleFor(pod).DisplacedPods, s.spec.DisplacedPods, v1alpha1.DisplacedScheduled)
}

// behavior applies Cluster API's rules, of which the first that matches wins.
func (s *survey) behavior(pod *corev1.Pod) (behavior v1alpha1.DrainBehavior, order int32) {
	daemonSet, isDaemon := daemonSetOf(pod)
	label := pod.Labels[v1alpha1.DrainLabel]
	rule := s.ruleFor(pod)
	switch {
	case s.unreachable && pod.DeletionTimestamp != nil && s.untilAbandoned(pod) <= 0,
		isDaemon && !hasFinished(pod) && s.daemonSets[daemonSet],
		metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey),
		strings.EqualFold(label, "skip"):
		behavior = v1alpha1.BehaviorSkip
	case strings.EqualFold(label, "wait-completed"):
		behavior = v1alpha1.BehaviorWaitCompleted
	case !isDaemon && actsAsDaemon(pod) && !hasFinished(pod):
		behavior = v1alpha1.BehaviorSkip
	case rule.Behavior != "":
		behavior, order = rule.Behavior, rule.Order
	default:
		behavior = v1alpha1.BehaviorDrain
	}
	if behavior == v1alpha1.BehaviorWaitCompleted && hasFinished(pod) {
		behavior = v1alpha1.BehaviorSkip
	}
	return behavior, order
}

// obstacle says why a pod whose turn it is must not be evicted now.
func (s *survey) obstacle(pod *corev1.Pod, behavior v1alpha1.DrainBehavior) (b blocker, blocked bool) {
	b.pod = pod
	emptyDir := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
	pause := pod.CreationTimestamp.Add(returnPause).Sub(s.now)
	switch {
	case pod.DeletionTimestamp != nil:
		if b = terminating(pod); s.unreachable {
			b.again = s.untilAbandoned(pod)
		}
	case behavior == v1alpha1.BehaviorWaitCompleted:
		b.reason, b.cause = podRunning, "is left to finish"
	case hasFinished(pod):
	case metav1.GetControllerOf(pod) == nil && !s.spec.EvictBarePods:
		b.reason, b.cause = podBare, "has no controller to make it again: delete it, or set evictBarePods"
	case emptyDir >= 0 && !s.spec.DeleteEmptyDirData && !s.ruleFor(pod).DeleteEmptyDirData:
		b.reason, b.cause = podEmptyDir, fmt.Sprintf("would lose the data in its emptyDir %q: delete it, or set deleteEmptyDirData", pod.Spec.Volumes[emptyDir].Name)
	case s.placeless[pod]:
		b.reason, b.cause = podNowhere, "fits no other Node, by its selector, affinity, tolerations or volumes: add one, or set displacedPods to Ignore"
	case pod.CreationTimestamp.After(s.began) && toleratesCordon(pod) && pause > 0:
		b.reason, b.again = podReturned, pause
		b.cause = "came during the drain, as it tolerates the cordon, and is evicted once it is a minute old: narrow its tolerations, or skip it with a drain rule"
	}
	return b, b.reason != ""
}

func terminating(pod *corev1.Pod) blocker {
	b := blocker{pod: pod, reason: podTerminating, cause: "is terminating"}
	if len(pod.Finalizers) > 0 {
		b.cause += ", with the finalizers " + strings.Join(pod.Finalizers, ", ")
	}
	return b
}

// untilAbandoned is how much longer a terminating pod of an unreachable Node is waited for.
func (s *survey) untilAbandoned(pod *corev1.Pod) time.Duration {
	return pod.DeletionTimestamp.Add(unreachableGrace).Sub(s.now)
}

func daemonSetOf(pod *corev1.Pod) (client.ObjectKey, bool) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() != (schema.GroupKind{Group: appsv1.GroupName, Kind: "DaemonSet"}) {
		return client.ObjectKey{}, false
	}
	return client.ObjectKey{Namespace: pod.Namespace, Name: owner.Name}, true
}

// actsAsDaemon knows the pods of other projects' DaemonSets: tied to their Node by its name, and made again despite a cordon.
func actsAsDaemon(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || strings.HasPrefix(owner.APIVersion, "apps/") || strings.HasPrefix(owner.APIVersion, "batch/") || !toleratesCordon(pod) {
		return false
	}
	required := cmp.Or(cmp.Or(pod.Spec.Affinity, &corev1.Affinity{}).NodeAffinity, &corev1.NodeAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution
	return strings.HasSuffix(owner.Kind, "DaemonSet") || required != nil && slices.ContainsFunc(required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return len(term.MatchFields) == 1 && term.MatchFields[0].Operator == corev1.NodeSelectorOpIn && slices.Equal(term.MatchFields[0].Values, []string{pod.Spec.NodeName})
	})
}

func hasFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func toleratesCordon(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == corev1.TaintNodeUnschedulable) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}
