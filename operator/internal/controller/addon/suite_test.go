package addon_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon"
)

var (
	cp     *belaytest.ControlPlane
	scheme = runtime.NewScheme()
)

const (
	role       = "../../../../config/rbac/addon/role.yaml"
	wideRole   = "../../../../config/rbac/addon-wide/role.yaml"
	crdPath    = "../../../../config/crd/belay.dev_addons.yaml"
	worldLabel = "test.belay.dev/world"
)

func TestMain(m *testing.M) {
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), addon.AddToScheme(scheme)); err != nil {
		panic(err)
	}
	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: []string{crdPath}})
}

// A site is a channel repository on loopback, with ETags.
type site struct {
	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	requests []string
}

func (s *site) handle(path string, h http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handlers == nil {
		s.handlers = map[string]http.HandlerFunc{}
	}
	s.handlers[path] = h
}

func (s *site) put(path, text string) {
	s.handle(path, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(text))))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
	})
}

// publish makes the documents the stable version of the package app.
func (s *site) publish(version string, docs ...string) {
	s.put("/packages/app/"+version+"/manifest.yaml", strings.Join(docs, "\n---\n"))
	s.put("/stable", "manifests:\n- version: "+version)
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	h, note := s.handlers[r.URL.Path], r.URL.Path
	if r.Header.Get("If-None-Match") != "" {
		note += " if changed"
	}
	s.requests = append(s.requests, note)
	s.mu.Unlock()
	if h == nil {
		h = http.NotFound
	}
	h(w, r)
}

func (s *site) seen() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// A world is a namespace, a site, and a controller that serves only the world's Addons.
type world struct {
	*testbed.Bed
	*site
	cp     *belaytest.ControlPlane
	t      testing.TB
	ctx    context.Context
	config *rest.Config
	ns     string
	url    string
	clock  *belaytest.Clock
	tap    apicall.Tap
	opts   addon.Options
	stop   func()

	logMu sync.Mutex
	log   []string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return newWorldWith(t, role, wideRole)
}

func newWorldWith(t testing.TB, roles ...string) *world { return newWorldIn(t, cp, roles...) }

func newWorldIn(t testing.TB, cp *belaytest.ControlPlane, roles ...string) *world {
	w := &world{cp: cp, Bed: testbed.New(t, cp.Config, client.Options{Scheme: scheme}), site: &site{}, t: t, ctx: t.Context(), ns: cp.Namespace(t), clock: belaytest.NewClock()}
	w.config = cp.UserWith(t, w.ns, roles...)
	server := httptest.NewServer(w.site)
	t.Cleanup(server.Close)
	w.url, w.opts = server.URL, addon.Options{Root: t.TempDir(), Timeout: 5 * time.Minute}
	w.start()
	return w
}

func (w *world) start() {
	w.stop = w.cp.ManagerAs(w.t, w.tap.Wrap(w.config), ctrl.Options{
		Scheme:      scheme,
		BaseContext: w.clock.Context,
		Logger: funcr.New(func(_, line string) {
			w.logMu.Lock()
			defer w.logMu.Unlock()
			w.log = append(w.log, line)
		}, funcr.Options{}),
		Cache: cache.Options{
			DefaultNamespaces: map[string]cache.Config{w.ns: {}},
			ByObject:          map[client.Object]cache.ByObject{&v1alpha1.Addon{}: {Label: labels.SelectorFromSet(labels.Set{worldLabel: w.ns})}},
		},
	}, func(mgr ctrl.Manager) error { return addon.Setup(mgr, w.opts) })
}

func (w *world) logged(word string) []string {
	w.logMu.Lock()
	defer w.logMu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.log), func(line string) bool { return !strings.Contains(line, word) })
}

func (w *world) errorLog() []string { return w.logged(`"error"=`) }

// expand fills in $NS and $URL.
func (w *world) expand(text string) []byte {
	return []byte(strings.NewReplacer("$NS", w.ns, "$URL", w.url).Replace(text))
}

// newAddon returns an Addon of the site's package, with spec, in YAML, on top.
func (w *world) newAddon(name, spec string) *v1alpha1.Addon {
	a := &v1alpha1.Addon{
		ObjectMeta: metav1.ObjectMeta{Name: w.ns + "-" + name, Labels: map[string]string{worldLabel: w.ns}},
		Spec:       v1alpha1.AddonSpec{TargetNamespace: w.ns},
	}
	w.Expect(yaml.UnmarshalStrict(w.expand(spec), &a.Spec)).To(Succeed())
	if a.Spec.Source == (v1alpha1.AddonSource{}) {
		a.Spec.Source.URL = v1alpha1.HTTPURL(w.url)
	}
	if s := a.Spec.Source; a.Spec.Package == "" && (s.URL != "" || s.ConfigMap != nil || s.Path != "") {
		a.Spec.Package = "app"
	}
	return a
}

func (w *world) addon(name, spec string) *v1alpha1.Addon {
	w.t.Helper()
	return testbed.Create(w, w.newAddon(name, spec))
}

func (w *world) object(text string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	w.Expect(yaml.Unmarshal(w.expand(text), obj)).To(Succeed())
	obj.SetNamespace(w.ns)
	return obj
}

func (w *world) create(text string) *unstructured.Unstructured {
	w.t.Helper()
	return testbed.Create(w, w.object(text))
}

// find returns a function that looks for the object that text describes.
func (w *world) find(text string) func() error {
	return func() error {
		obj := w.object(text)
		return w.API.Get(w.ctx, client.ObjectKeyFromObject(obj), obj)
	}
}

func (w *world) mergePatch(text string) client.Patch {
	data, err := yaml.YAMLToJSON(w.expand(text))
	w.Expect(err).NotTo(HaveOccurred())
	return client.RawPatch(types.MergePatchType, data)
}

func (w *world) patch(obj client.Object, text string) {
	w.t.Helper()
	w.Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error { return w.API.Patch(w.ctx, obj, w.mergePatch(text)) })).To(Succeed())
}

func (w *world) expect(a *v1alpha1.Addon) belaytest.Expectation[*v1alpha1.Addon] {
	return belaytest.Expect(w.t, w.API, a)
}

// says waits for the Addon's message to have all the words.
func (w *world) says(a *v1alpha1.Addon, words ...string) {
	w.t.Helper()
	for _, word := range words {
		w.Eventually(func() string {
			if ready := meta.FindStatusCondition(testbed.Read(w, a).Status.Conditions, belay.ConditionReady); ready != nil {
				return ready.Reason + ": " + ready.Message
			}
			return ""
		}).Should(ContainSubstring(string(w.expand(word))))
	}
}

// ticking returns f, run with the clock moved on a minute each time.
func ticking[T any](w *world, f func() T) func() T {
	return func() T {
		w.clock.Advance(time.Minute)
		return f()
	}
}

// settle waits until the controller has stopped making requests, and forgets them.
func (w *world) settle() {
	w.Eventually(func() []string {
		defer w.tap.Reset()
		return w.tap.Calls()
	}).WithPolling(300 * time.Millisecond).MustPassRepeatedly(2).Should(BeEmpty())
}

func configMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {key: %q}", name, value)
}

func configMaps(n int) (docs []string) {
	for i := range n {
		docs = append(docs, configMap(fmt.Sprint("c", i), "1"))
	}
	return docs
}

// value returns a function that reads the value in a [configMap], or "absent".
func (w *world) value(name string) func() string {
	return func() string {
		var cm corev1.ConfigMap
		if err := w.API.Get(w.ctx, client.ObjectKey{Namespace: w.ns, Name: name}, &cm); err != nil {
			w.Expect(client.IgnoreNotFound(err)).To(Succeed())
			return "absent"
		}
		return cm.Data["key"]
	}
}

func (w *world) crd() string {
	return string(w.expand(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com},
  spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [
    {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`))
}

func (w *world) widget() string {
	return string(w.expand("{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 1}}"))
}
