package node

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/fleet"
)

var now = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// traits are what can be true of a pod.
var traits = map[string]func(*corev1.Pod){
	"bare":      func(p *corev1.Pod) { p.OwnerReferences = nil },
	"daemon":    ownedBy("apps/v1", "agent"),
	"orphan":    ownedBy("apps/v1", "gone"),
	"lookalike": ownedBy("example.com/v1", "agent"),
	"mirror":    func(p *corev1.Pod) { p.Annotations[corev1.MirrorPodAnnotationKey] = "" },
	"finished":  func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded },
	"skip":      func(p *corev1.Pod) { p.Labels[v1alpha1.DrainLabel] = "SKIP" },
	"wait":      func(p *corev1.Pod) { p.Labels[v1alpha1.DrainLabel] = "Wait-Completed" },
	"early":     func(p *corev1.Pod) { p.Labels["app"] = "early" },
	"late":      func(p *corev1.Pod) { p.Labels["app"] = "late" },
	"dying":     func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: now} },
	"overdue":   func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: now.Add(-2 * time.Second)} },
	"new":       func(p *corev1.Pod) { p.CreationTimestamp.Time = now.Add(-time.Second) },
	"recent":    func(p *corev1.Pod) { p.CreationTimestamp.Time = now.Add(-2 * time.Minute) },
	"tolerant":  func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} },
	"emptyDir": func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	},
}

func ownedBy(apiVersion, daemonSet string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: "DaemonSet", Name: daemonSet, Controller: new(true)}}
	}
}

func surveyOf(g Gomega, unreachable bool, pods ...[]string) *survey {
	app := func(name string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
	}
	rules, err := compileRules([]v1alpha1.DrainRule{
		{PodSelector: app("early"), Behavior: v1alpha1.BehaviorDrain, Order: -1},
		{PodSelector: app("early"), Behavior: v1alpha1.BehaviorSkip},
		{PodSelector: app("late"), Behavior: v1alpha1.BehaviorDrain, Order: 1},
	})
	g.Expect(err).NotTo(HaveOccurred())
	s := &survey{
		spec: &v1alpha1.NodeRetirementSpec{}, rules: rules, now: now, began: now.Add(-time.Hour), unreachable: unreachable,
		daemonSets: map[client.ObjectKey]bool{{Namespace: "ns", Name: "agent"}: true},
	}
	for i, names := range pods {
		pod := fleet.Pod("ns", fmt.Sprint(i), "web", "node")
		for _, name := range names {
			traits[name](pod)
		}
		s.pods = append(s.pods, pod)
	}
	return s
}

func fates(p plan) (all []string) {
	for _, pod := range p.evict {
		all = append(all, pod.Name+" evict")
	}
	for _, b := range p.blockers {
		all = append(all, b.pod.Name+" "+b.reason)
	}
	return all
}

func TestEachPodsFate(t *testing.T) {
	g := NewWithT(t)
	for _, c := range []struct {
		traits      []string
		unreachable bool
		want        string // empty for skipped
	}{
		{nil, false, "evict"},
		{[]string{"daemon"}, false, ""},
		{[]string{"daemon", "wait"}, false, ""},
		{[]string{"daemon", "finished"}, false, "evict"},
		{[]string{"orphan"}, false, "evict"},
		{[]string{"lookalike"}, false, "evict"},
		{[]string{"lookalike", "tolerant"}, false, ""},
		{[]string{"mirror", "bare"}, false, ""},
		{[]string{"skip", "early"}, false, ""},
		{[]string{"early"}, false, "evict"},
		{[]string{"wait", "early"}, false, podRunning},
		{[]string{"wait", "finished"}, false, ""},
		{[]string{"bare"}, false, podBare},
		{[]string{"emptyDir"}, false, podEmptyDir},
		{[]string{"bare", "emptyDir", "finished"}, false, "evict"},
		{[]string{"bare", "dying"}, false, podTerminating},
		{[]string{"overdue"}, false, podTerminating},
		{[]string{"dying"}, true, podTerminating},
		{[]string{"overdue"}, true, ""},
		{[]string{"new"}, false, "evict"},
		{[]string{"tolerant"}, false, "evict"},
		{[]string{"new", "tolerant"}, false, podReturned},
		{[]string{"recent", "tolerant"}, false, "evict"},
	} {
		var want []string
		if c.want != "" {
			want = []string{"0 " + c.want}
		}
		g.Expect(fates(surveyOf(g, c.unreachable, c.traits).plan())).To(Equal(want), "%+v", c)
	}
}

func TestAPlanKeepsOrderLosesNothingAndSurvivesTrimming(t *testing.T) {
	var names []string
	for name := range traits {
		names = append(names, name)
	}
	slices.Sort(names)
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		s := surveyOf(g, rapid.Bool().Draw(t, "unreachable"), rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(names), 0, 3), 0, 6).Draw(t, "pods")...)
		p := s.plan()
		g.Expect(len(fates(p)) > 0).To(Equal(p.remaining > 0), "whatever holds the drain is named")
		for _, pod := range p.evict {
			g.Expect(hasFinished(pod) || len(pod.OwnerReferences) > 0 && len(pod.Spec.Volumes) == 0).To(BeTrue())
			_, order := s.behavior(pod)
			for _, other := range s.pods {
				behavior, otherOrder := s.behavior(other)
				g.Expect(behavior == v1alpha1.BehaviorSkip || otherOrder >= order).To(BeTrue())
			}
		}
		for _, pod := range s.pods {
			g.Expect(trimPod(pod)).To(BeIdenticalTo(pod))
		}
		g.Expect(fates(s.plan())).To(Equal(fates(p)))
	})
}

func TestEachAnswerToAnEviction(t *testing.T) {
	g := NewWithT(t)
	pods, cause := corev1.Resource("pods"), errors.New("no")
	because := func(err *apierrors.StatusError, kind metav1.CauseType) error {
		err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: kind}}
		return err
	}
	for _, c := range []struct {
		err  error
		want string
	}{
		{nil, podTerminating},
		{apierrors.NewNotFound(pods, "p"), podTerminating},
		{apierrors.NewConflict(pods, "p", cause), podChanged},
		{because(apierrors.NewTooManyRequests("", 0), policyv1.DisruptionBudgetCause), podBudget},
		{because(apierrors.NewTooManyRequests("", 10), policyv1.DisruptionBudgetCause), podBudget},
		{apierrors.NewTooManyRequests("", 1), podEvictionFailed},
		{because(apierrors.NewForbidden(pods, "p", cause), corev1.NamespaceTerminatingCause), podNamespaceTerminating},
		{apierrors.NewForbidden(policyv1.Resource("poddisruptionbudget"), "db", cause), podBudget},
		{apierrors.NewForbidden(pods, "p", cause), podEvictionFailed},
		{apierrors.NewTimeoutError("conflicts", 10), podEvictionFailed},
		{cause, podEvictionFailed},
	} {
		b := interpret(&corev1.Pod{}, nil, c.err)
		g.Expect(b.reason).To(Equal(c.want), "%v", c.err)
		g.Expect(b.err != nil).To(Equal(c.want == podEvictionFailed), "only a failure backs off: %v", c.err)
	}
}
