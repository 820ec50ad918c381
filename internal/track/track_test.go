package track

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// scopeOf looks inside controller-runtime, so this is the test that notices an upgrade that it cannot follow.
func TestScopeOfEveryShapeOfCache(t *testing.T) {
	some := labels.SelectorFromSet(labels.Set{"a": "b"})
	pods := func(o cache.ByObject) map[client.Object]cache.ByObject {
		return map[client.Object]cache.ByObject{&corev1.Pod{}: o}
	}
	for name, c := range map[string]struct {
		options   cache.Options
		pod, node scope
	}{
		"default":     {},
		"everything":  {options: cache.Options{DefaultLabelSelector: labels.Everything(), DefaultFieldSelector: fields.Everything()}},
		"label":       {cache.Options{DefaultLabelSelector: some}, scope{filtered: true}, scope{filtered: true}},
		"namespaces":  {cache.Options{DefaultNamespaces: map[string]cache.Config{"b": {}, "a": {}}}, scope{namespaces: []string{"a", "b"}}, scope{}},
		"one of them": {cache.Options{DefaultNamespaces: map[string]cache.Config{"a": {LabelSelector: some}, "": {}}}, scope{filtered: true}, scope{}},
		"by object":   {cache.Options{ByObject: pods(cache.ByObject{Field: fields.OneTermEqualSelector("spec.nodeName", "n")})}, scope{filtered: true}, scope{}},
		"both":        {cache.Options{ByObject: pods(cache.ByObject{Namespaces: map[string]cache.Config{"a": {}}})}, scope{namespaces: []string{"a"}}, scope{}},
	} {
		g := NewWithT(t)
		c.options.Mapper = testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)
		built, err := cache.New(&rest.Config{}, c.options) // never started
		g.Expect(err).NotTo(HaveOccurred())
		pod := corev1.SchemeGroupVersion.WithKind("Pod")
		g.Expect(scopeOf(built, pod, true)).To(Equal(c.pod), name)
		g.Expect(scopeOf(built, corev1.SchemeGroupVersion.WithKind("Node"), false)).To(Equal(c.node), name)
		g.Expect(scopeOf(struct{ cache.Cache }{built}, pod, true)).To(Equal(scope{filtered: true}), "a cache of an unknown shape")
	}
}

func TestG2AnEventMeetsOnlyTheInterestsThatItWakes(t *testing.T) {
	g, f := NewWithT(t), &feed{}
	var watchers []*Watcher
	for n := range 10_000 {
		w := NewWatcher(func(Cause) {})
		w.Begin()
		w.register(&f.interests, slot{"ns", fmt.Sprint("object", n)}, nil)
		selector := labels.SelectorFromSet(labels.Set{"app": "db", "instance": fmt.Sprint(n)})
		(&Client{watcher: w}).watchList(f, query{opts: client.ListOptions{Namespace: "ns"}, filter: &filter{labels: selector}})
		w.End()
		watchers = append(watchers, w)
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "object7", Labels: map[string]string{"app": "db", "instance": "8"}}}
	g.Expect(len(f.interests.candidates(&Event{After: pod}))).To(BeNumerically("~", 3, 1))

	for _, w := range watchers {
		w.Close()
	}
	g.Expect(f.interests.buckets).To(BeEmpty())
}
