package guarantees_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	admission "k8s.io/api/admissionregistration/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/test/testbed"
)

func TestG7APolicyGivesTheFinalizerToJustThoseThatAPassWould(t *testing.T) {
	r := newRig(t)
	r.ownKind() // a new policy makes the server refuse its kind for a moment
	selector, err := labels.Parse("tier in (a,b),!ignored")
	r.Expect(err).NotTo(HaveOccurred())
	r.options.Cache = cache.Options{
		DefaultNamespaces: map[string]cache.Config{r.ns: {}}, DefaultLabelSelector: selector,
		ByObject: map[client.Object]cache.ByObject{&Widget{}: {Field: fields.OneTermNotEqualSelector("metadata.name", "hidden")}},
	}
	drop := returning(nil)
	setup := func(mgr ctrl.Manager) error {
		return belay.For[*Widget](mgr, r.name).Reconcile(succeed).Cleanup(belay.Step("Dropping", drop.run)).
			OnlyWhere("spec.class", `o"urs`, "").OnlyWhere("metadata.labels.example.com/team", "x").CleanupWhere("spec.policy", "Delete").Complete()
	}
	widget := func(name string, edit func(*Widget)) *Widget {
		w := &Widget{ObjectMeta: r.meta(name), Spec: map[string]string{"class": `o"urs`, "policy": "Delete"}}
		w.Labels = map[string]string{"tier": "a", "example.com/team": "x"}
		edit(w)
		return w
	}
	ours := widget("ours", func(*Widget) {})
	manifest, err := belay.FinalizerPolicy("v1beta1", r.options, setup)
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(testbed.InstallPolicy(r.ctx, r.api, manifest, ours)).To(Succeed())

	for name, edit := range map[string]func(*Widget){
		"theirs":     func(w *Widget) { w.Spec["class"] = "theirs" },
		"other-team": func(w *Widget) { delete(w.Labels, "example.com/team") },
		"kept":       func(w *Widget) { w.Spec["policy"] = "Orphan" },
		"no-spec":    func(w *Widget) { w.Spec = nil },
		"no-labels":  func(w *Widget) { w.Labels = nil },
		"other-tier": func(w *Widget) { w.Labels["tier"] = "c" },
		"ignored":    func(w *Widget) { w.Labels["ignored"] = "" },
		"hidden":     func(*Widget) {},
		"elsewhere":  func(w *Widget) { w.Namespace = "default" },
		"paused":     func(w *Widget) { w.Annotations = map[string]string{belay.AnnotationPaused: "true"} },
	} {
		w := widget(name, edit)
		r.Expect(r.api.Create(r.ctx, w, client.DryRunAll)).To(Succeed())
		r.Expect(w.Finalizers).To(BeEmpty(), name)
	}
	for i, before := range [][]string{{"test.belay.dev/other"}, {"test.belay.dev/other", r.name}} {
		w := widget(fmt.Sprint("held", i), func(w *Widget) { w.Finalizers, w.Spec["class"] = before, "" })
		r.Expect(r.api.Create(r.ctx, w, client.DryRunAll)).To(Succeed())
		r.Expect(w.Finalizers).To(HaveExactElements("test.belay.dev/other", r.name))
	}

	theirs, kept := widget("theirs", func(w *Widget) { w.Spec["class"] = "theirs" }), widget("kept", func(w *Widget) { w.Spec["policy"] = "Orphan" })
	r.create(theirs, kept, ours)
	r.manager(setup)
	r.awaitReady(ours)
	r.awaitReady(kept)
	r.delete(ours)
	r.awaitGone(ours)
	r.Expect(drop.calls.Load()).To(BeEquivalentTo(1))
	r.Expect(r.tap.Writes()).To(ConsistOf(HavePrefix("patch widgets/status"), HavePrefix("patch widgets/status"), HavePrefix("patch widgets ")))
}

func TestG7APolicyCoversAClusterScopedKindOfAManagerThatKeepsToNamespaces(t *testing.T) {
	r := newRig(t)
	r.options.Cache = cache.Options{DefaultNamespaces: map[string]cache.Config{r.ns: {}}, ByObject: map[client.Object]cache.ByObject{
		&corev1.Node{}:      {Label: labels.SelectorFromSet(labels.Set{"of": r.ns})},
		&corev1.Namespace{}: {Label: labels.SelectorFromSet(labels.Set{"of": r.ns})},
	}}
	manifest, err := belay.FinalizerPolicy("v1beta1", r.options, func(mgr ctrl.Manager) error {
		return errors.Join(cleansUp[*corev1.Node](mgr, r.name+"-node"), cleansUp[*corev1.Namespace](mgr, r.name+"-namespace"))
	})
	r.Expect(err).NotTo(HaveOccurred())
	ours, theirs := metav1.ObjectMeta{Name: r.ns + "-a", Labels: map[string]string{"of": r.ns}}, metav1.ObjectMeta{Name: r.ns + "-b"}
	r.Expect(testbed.InstallPolicy(r.ctx, r.api, manifest, &corev1.Node{ObjectMeta: ours}, &corev1.Namespace{ObjectMeta: ours})).To(Succeed())
	for _, obj := range []client.Object{&corev1.Node{ObjectMeta: theirs}, &corev1.Namespace{ObjectMeta: theirs}} {
		r.Expect(r.api.Create(r.ctx, obj, client.DryRunAll)).To(Succeed())
		r.Expect(obj.GetFinalizers()).To(BeEmpty())
	}
	for _, kind := range []string{"node", "namespace"} { // or the server would ask them of every other test's objects
		r.delete(&admission.MutatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: "test.belay.dev." + r.ns + "-" + kind}})
	}
}

func cleansUp[T client.Object](mgr ctrl.Manager, name string) error {
	return belay.For[T](mgr, name).OnlyConditions().Cleanup(belay.Step("Dropping", func(context.Context, belay.Client, T) error { return nil })).Complete()
}

func TestG7ACacheWithUnknownSelectorsGetsNoPolicy(t *testing.T) {
	options := ctrl.Options{Scheme: scheme, NewCache: func(*rest.Config, cache.Options) (cache.Cache, error) { return &struct{ cache.Cache }{}, nil }}
	_, err := belay.FinalizerPolicy("v1", options, func(mgr ctrl.Manager) error { return cleansUp[*Widget](mgr, "test.belay.dev/a") })
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("its cache")))
}

func TestG7AControllerThatOnlyGoCanAskGetsNoPolicy(t *testing.T) {
	g := NewWithT(t)
	always := func(*Widget) bool { return true }
	for want, describe := range map[string]func(*builder){
		"use OnlyWhere":               func(b *builder) { b.Only(always) },
		"use CleanupWhere":            func(b *builder) { b.CleanupIf(always) },
		"predicates may hide":         func(b *builder) { b.WithPredicates(predicate.GenerationChangedPredicate{}) },
		`no string at "sepc.size"`:    func(b *builder) { b.OnlyWhere("sepc.size", "1") },
		`no string at "status.count"`: func(b *builder) { b.CleanupWhere("status.count", "1") },
		"at least one value":          func(b *builder) { b.OnlyWhere("status.id") },
	} {
		_, err := belay.FinalizerPolicy("v1", ctrl.Options{Scheme: scheme}, func(mgr ctrl.Manager) error {
			b := belay.For[*Widget](mgr, "test.belay.dev/a").Cleanup(belay.Step("Dropping", succeed))
			describe(b)
			return b.Complete()
		})
		g.Expect(err).To(MatchError(ContainSubstring(want)))
	}
}
