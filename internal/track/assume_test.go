package track

import (
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// These tests notice an upgrade of controller-runtime that assume.go cannot follow. No cache in them is started.

var (
	staticMapper = testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)
	pods         = kind{gvk: corev1.SchemeGroupVersion.WithKind("Pod")}
	nodes        = kind{gvk: corev1.SchemeGroupVersion.WithKind("Node")}
)

func newCache(g *WithT, options cache.Options) cache.Cache {
	options.Mapper = staticMapper
	built, err := cache.New(&rest.Config{}, options)
	g.Expect(err).NotTo(HaveOccurred())
	return built
}

func newClient(g *WithT, options client.Options) client.Client {
	options.Mapper = staticMapper
	built, err := client.New(&rest.Config{}, options)
	g.Expect(err).NotTo(HaveOccurred())
	return built
}

// words gives each part as its namespace and selectors.
func (s scope) words() (all []string) {
	for _, p := range s {
		opts := p.narrow(client.ListOptions{}).AsListOptions()
		all = append(all, p.Namespace+"/"+opts.LabelSelector+"/"+opts.FieldSelector)
	}
	return all
}

func TestAssumeTheScopeOfEveryShapeOfCache(t *testing.T) {
	some := labels.SelectorFromSet(labels.Set{"a": "b"})
	byPod := func(o cache.ByObject) cache.Options {
		return cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: o}}
	}
	for name, c := range map[string]struct {
		options cache.Options
		pod     []string
		node    string
	}{
		"default":     {cache.Options{}, []string{"//"}, "//"},
		"everything":  {cache.Options{DefaultLabelSelector: labels.Everything(), DefaultFieldSelector: fields.Everything()}, []string{"//"}, "//"},
		"label":       {cache.Options{DefaultLabelSelector: some}, []string{"/a=b/"}, "/a=b/"},
		"namespaces":  {cache.Options{DefaultNamespaces: map[string]cache.Config{"b": {}, "a": {}}}, []string{"a//", "b//"}, "//"},
		"one of them": {cache.Options{DefaultNamespaces: map[string]cache.Config{"a": {LabelSelector: some}, "": {}}}, []string{"//metadata.namespace!=a", "a/a=b/"}, "//"},
		"by object":   {byPod(cache.ByObject{Field: fields.OneTermEqualSelector("spec.nodeName", "n")}), []string{"//spec.nodeName=n"}, "//"},
		"both":        {byPod(cache.ByObject{Namespaces: map[string]cache.Config{"a": {}}}), []string{"a//"}, "//"},
	} {
		g := NewWithT(t)
		built := newCache(g, c.options)
		cl := newClient(g, client.Options{Cache: &client.CacheOptions{Reader: built}})
		plain, wrapped := policyOf(cl, built, pods, true), policyOf(cl, struct{ cache.Cache }{built}, pods, true)
		g.Expect(plain.scope.words()).To(Equal(c.pod), name)
		g.Expect(policyOf(cl, built, nodes, false).scope.words()).To(ConsistOf(c.node), name)
		g.Expect(plain.wrapped || plain.scope[0].Unknown).To(BeFalse(), name)
		g.Expect(wrapped).To(Equal(policy{cached: true, wrapped: true, scope: plain.scope}), name)
		g.Expect(policyOf(cl, struct{ cache.Cache }{}, pods, true).scope).To(Equal(scope{{Unknown: true}}), "a cache of an unknown shape")
	}
}

func TestAssumeHowEveryShapeOfClientReads(t *testing.T) {
	g := NewWithT(t)
	built := newCache(g, cache.Options{})
	with := func(o client.CacheOptions) client.Options {
		o.Reader = built
		return client.Options{Cache: &o}
	}
	decorated := with(client.CacheOptions{})
	decorated.DryRun, decorated.FieldOwner, decorated.FieldValidation = ptr.To(true), "me", "Strict"
	if option := reflect.ValueOf(decorated.Cache).Elem().FieldByName("EnableReadYourWritesConsistency"); option.IsValid() {
		option.Set(reflect.ValueOf(ptr.To(true)))
	}
	disabled := newClient(g, with(client.CacheOptions{DisableFor: []client.Object{&corev1.Pod{}}}))
	for name, c := range map[string]struct {
		client         client.Client
		typed, untyped policy
	}{
		"default":      {newClient(g, with(client.CacheOptions{})), policy{cached: true}, policy{}},
		"every option": {newClient(g, decorated), policy{cached: true}, policy{}},
		"unstructured": {newClient(g, with(client.CacheOptions{Unstructured: true})), policy{cached: true}, policy{cached: true}},
		"no cache":     {newClient(g, client.Options{}), policy{disabled: true}, policy{disabled: true}},
		"DisableFor":   {disabled, policy{disabled: true}, policy{disabled: true}},
		"wrapped":      {struct{ client.Client }{client.NewNamespacedClient(disabled, "a")}, policy{disabled: true, wrapped: true}, policy{disabled: true, wrapped: true}},
		"unknown":      {fake.NewFakeClient(), policy{cached: true, wrapped: true}, policy{wrapped: true}},
	} {
		for k, want := range map[kind]policy{pods: c.typed, {pods.gvk, untyped}: c.untyped} {
			got := policyOf(c.client, built, k, true)
			got.scope = nil
			g.Expect(got).To(Equal(want), name)
		}
	}
	g.Expect(policyOf(disabled, newCache(g, cache.Options{ReaderFailOnMissingInformer: true}), pods, true).strict).To(BeTrue())
}

func TestAssumeTheInformersAndIndexesOfACache(t *testing.T) {
	name := func(obj client.Object) []string { return []string{"of/" + obj.GetName()} }
	for _, namespaces := range []map[string]cache.Config{nil, {"a": {}, "b": {}}} {
		g := NewWithT(t)
		built := newCache(g, cache.Options{DefaultNamespaces: namespaces})
		for _, obj := range []client.Object{&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "a"}}, &corev1.Node{}} {
			obj.SetName("x")
			g.Expect(built.IndexField(t.Context(), obj, "name", name)).To(Succeed())
			g.Expect(built.IndexField(t.Context(), obj, "name", name)).To(MatchError(isIndexConflict, "a conflict"))
			informer, err := built.GetInformer(t.Context(), obj)
			g.Expect(err).NotTo(HaveOccurred())
			s := store{shared: sharedInformers(struct{ cache.Informer }{informer}, obj.GetNamespace() != "")}
			if obj.GetNamespace() != "" && namespaces != nil {
				g.Expect(s.shared).To(And(HaveLen(2), HaveKey("a"), HaveKey("b")))
			} else {
				s.shared = sharedInformers(informer, obj.GetNamespace() != "")
				g.Expect(s.shared).To(And(HaveLen(1), HaveKey("")))
			}
			g.Expect(indexOf(s.in("a"), "name")(obj)).To(HaveEach("of/x"))
			g.Expect(indexOf(s.in("a"), "other")).To(BeNil())
		}
	}
}

func TestAssumeApplyCanBeMadeToReply(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a","namespace":"b","resourceVersion":"7"}}`)
	}))
	defer server.Close()
	g := NewWithT(t)
	c, err := client.New(&rest.Config{Host: server.URL}, client.Options{Mapper: staticMapper})
	g.Expect(err).NotTo(HaveOccurred())
	config := corev1ac.ConfigMap("a", "b")
	g.Expect(applyWithReply(config, func(config runtime.ApplyConfiguration) error { return c.Apply(t.Context(), config) })).To(Succeed())
	g.Expect(config.ResourceVersion).To(HaveValue(Equal("7")))
}

func TestAssumeAFunctionIsKnownWithWhatItCaptures(t *testing.T) {
	var funcs []client.IndexerFunc
	for _, key := range []string{"a", "b"} {
		funcs = append(funcs, func(obj client.Object) []string { return []string{obj.GetLabels()[key]} })
	}
	g := NewWithT(t)
	g.Expect(sameFunc(funcs[0], funcs[0])).To(BeTrue())
	g.Expect(sameFunc(funcs[0], funcs[1])).To(BeFalse())
}
