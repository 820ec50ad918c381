package addon_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// The health check reads an object live if the watch has yet to show its write. Here the watch shows none, which is the worst case.
func TestAnInstallWritesEachObjectOnceAndFetchesNoneFirst(t *testing.T) {
	const n = 20
	w := newWorld(t)
	lag := sync.OnceFunc(func() { w.tap.Hold("configmaps") })
	w.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		if call.Verb == "patch" && call.Resource == "configmaps" {
			lag()
		}
		return send()
	})
	w.publish("1.0.0", configMaps(n)...)
	w.expect(w.addon("a", "")).ToBeReady()
	calls := w.tap.Calls("configmaps " + w.ns + "/")
	w.Expect(calls).To(HaveLen(2 * n))
	w.Expect(calls[:n]).To(HaveEach(HavePrefix("patch ")))
	w.Expect(calls[n:]).To(HaveEach(HavePrefix("get ")))
}

func TestAnUnchangedPassMakesNoRequest(t *testing.T) {
	w := newWorld(t)
	w.publish("1.0.0", configMaps(200)...)
	w.put("/ok", "")
	a := w.addon("a", `preflight: [{name: v, kubernetesVersion: ">=1"}, {name: h, http: {url: $URL/ok}}]`)
	w.expect(a).ToBeReady()
	w.Expect(w.tap.Calls("patch configmaps")).To(HaveLen(200))
	w.settle()

	// The site's log shows that a pass ran.
	w.clock.Advance(10 * time.Minute)
	w.Eventually(w.seen).Should(ContainElements("/stable if changed", "/packages/app/1.0.0/manifest.yaml if changed"))
	w.Consistently(func() []string { return w.tap.Calls() }).Should(ConsistOf(ContainSubstring("version")))

	// Someone else's field costs a look at that object, and is no drift.
	w.tap.Reset()
	fetches := len(w.seen())
	w.patch(w.object(configMap("c7", "")), "data: {theirs: x}")
	w.Eventually(func() []string { return w.tap.Calls() }).Should(HaveLen(1))
	w.Consistently(func() []string { return w.tap.Calls() }).Should(Equal([]string{"get configmaps " + w.ns + "/c7"}))
	w.Expect(w.seen()).To(HaveLen(fetches))

	w.stop()
	w.tap.Reset()
	w.start()
	w.Eventually(func() []string { return w.tap.Calls("get configmaps") }).Should(HaveLen(200))
	w.Consistently(w.tap.Writes).Should(BeEmpty(), func() string { return fmt.Sprintf("%+v", testbed.Read(w, a).Status.Conditions) })
}

func TestDriftIsRepairedOnItsEvent(t *testing.T) {
	w := newWorld(t)
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: right}}"
	w.publish("1.0.0", configMap("a", "1"), secret)
	w.expect(w.addon("a", "")).ToBeReady()
	cm := w.object(configMap("a", ""))
	for _, drift := range []string{"data: {key: x}", "data: null", "{metadata: {labels: null}, data: {key: x}}", "{metadata: {managedFields: [{}]}, data: {key: x}}"} {
		w.patch(cm, drift)
		w.Eventually(w.value("a")).Should(Equal("1"), drift)
	}
	w.Delete(cm)
	w.Eventually(w.value("a")).Should(Equal("1"))

	w.patch(w.object(secret), "stringData: {key: wrong}")
	w.Eventually(func() (string, error) {
		var s corev1.Secret
		err := w.API.Get(w.ctx, client.ObjectKey{Namespace: w.ns, Name: "s"}, &s)
		return string(s.Data["key"]), err
	}).Should(Equal("right"))
}

func TestACRDAndItsResourcesInstallTogetherInOrder(t *testing.T) {
	w := newWorld(t)
	w.publish("1.0.0", w.widget(), configMap("a", "1"), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: sa}}", w.crd())
	a := w.addon("a", "deletionPolicy: Delete")
	w.expect(a).ToBeReady()
	var order []string
	for _, call := range w.tap.Writes() {
		order = append(order, strings.Fields(call)[1])
	}
	w.Expect(slices.Compact(order)[:5]).To(Equal([]string{"addons", "addons/status", "customresourcedefinitions", "serviceaccounts", "configmaps"}))
	w.Expect(w.find(w.widget())()).To(Succeed())

	w.patch(w.object(w.widget()), "metadata: {finalizers: [example.com/hold]}")
	w.Delete(a)
	w.expect(a).ToWaitFor("example.com/hold")
	w.Expect(w.value("a")()).To(Equal("1"), "what an operator needs must outlast its resources")
	w.patch(w.object(w.widget()), "metadata: {finalizers: null}")
	w.expect(a).ToBeGone()
	w.Expect(w.value("a")()).To(Equal("absent"))
	w.Expect(w.find(w.crd())()).To(Succeed())
	w.Expect(w.errorLog()).To(BeEmpty())
}

func TestTheInventoryIsStoredBeforeAnApply(t *testing.T) {
	w := newWorld(t)
	w.publish("1.0.0", configMap("a", "1"))
	stored := make(chan []v1alpha1.InventoryEntry, 1)
	w.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		var a v1alpha1.Addon
		if strings.HasPrefix(call.String(), "patch configmaps") && w.API.Get(w.ctx, client.ObjectKey{Name: w.ns + "-a"}, &a) == nil {
			stored <- a.Status.Inventory
		}
		return send()
	})
	w.addon("a", "")
	w.Eventually(stored).Should(Receive(ConsistOf(HaveField("Name", "a"))))
}

func TestPruneFollowsFullSuccessAndSpares(t *testing.T) {
	w := newWorld(t)
	const (
		claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
		web   = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}`
	)
	namespace := "{apiVersion: v1, kind: Namespace, metadata: {name: " + w.ns + "-own}}"
	w.publish("1.0.0", configMap("old", "1"), configMap("ignored", "1"), configMap("taken", "1"), claim, namespace, w.crd())
	a := w.addon("a", "prune: true")
	w.expect(a).ToWaitFor("persistentvolumeclaims/")
	w.patch(w.object(configMap("ignored", "")), "{metadata: {annotations: {addons.k8s.io/ignore: ''}}, data: {key: mine}}")

	w.publish("2.0.0", web)
	w.Eventually(ticking(w, w.find(web))).Should(Succeed())
	w.says(a, "deployments.apps/$NS/web")
	w.patch(w.object(configMap("taken", "")), "metadata: {labels: null}")
	w.Expect(w.API.Status().Patch(w.ctx, w.object(web), w.mergePatch(
		`status: {observedGeneration: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`))).To(Succeed())
	w.expect(a).ToBeStalled(v1alpha1.ReasonObjectFailed)
	w.Expect(w.value("old")()).To(Equal("1"))
	w.Expect(a.Status.Version).To(BeEmpty())

	w.Expect(w.API.Status().Patch(w.ctx, w.object(web), w.mergePatch(`status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1,
  conditions: [{type: Progressing, status: "True", reason: NewReplicaSetAvailable}, {type: Available, status: "True"}]}`))).To(Succeed())
	w.expect(a).ToBeReady()
	w.Expect(a.Status.Version).To(Equal("2.0.0"))
	w.Expect(a.Status.Inventory).To(ConsistOf(HaveField("Name", "web")))
	w.Expect(w.tap.Calls("delete ")).To(Equal([]string{"delete configmaps " + w.ns + "/old"}))
	w.Expect(w.value("ignored")()).To(Equal("mine"))
}

func TestByDefaultNothingIsDeleted(t *testing.T) {
	w := newWorld(t)
	w.publish("1.0.0", configMap("old", "1"))
	a := w.addon("a", "version: 1.0.0")
	w.expect(a).ToBeReady()
	w.publish("2.0.0", configMap("new", "1"))
	w.patch(a, "spec: {version: null}")
	w.expect(a).ToBeReady()
	w.Expect(a.Status.Inventory).To(HaveLen(2))
	w.Expect(a.Finalizers).To(BeEmpty())
	w.Delete(a)
	w.expect(a).ToBeGone()
	w.Expect(w.tap.Calls("delete ")).To(BeEmpty())
	w.expect(w.addon("a", "")).ToBeReady() // it takes its orphans back
}

func TestARemovedCRDBlocksNoDeletion(t *testing.T) {
	w := newWorld(t)
	w.publish("1.0.0", w.widget())
	a := w.addon("a", "deletionPolicy: Delete")
	w.expect(a).ToWaitFor("install its CRD")
	crd := w.create(w.crd())
	w.Eventually(ticking(w, w.find(w.widget()))).Should(Succeed())
	w.stop()
	w.Delete(crd)
	w.Eventually(w.find(w.crd())).Should(Satisfy(apierrors.IsNotFound))
	w.Delete(a)
	w.start()
	w.expect(a).ToBeGone()
}

func TestSomeoneElsesObjectIsRefused(t *testing.T) {
	w := newWorld(t)
	theirs := w.create(configMap("b", "theirs"))
	w.publish("1.0.0", configMap("a", "1"), configMap("b", "1"), "{apiVersion: v1, kind: Namespace, metadata: {name: "+w.ns+"}}")
	a := w.addon("a", "")
	w.says(a, "OwnedByOther", "configmaps/$NS/b exists")
	w.Expect([]string{w.value("a")(), w.value("b")()}).To(Equal([]string{"absent", "theirs"}))
	w.patch(theirs, "metadata: {labels: {belay.dev/addon: $NS-a}}")
	w.expect(a).ToBeReady()
	w.Expect(w.value("b")()).To(Equal("1"))
	w.Expect(w.tap.Calls("patch namespaces")).To(BeEmpty())
	w.says(w.addon("b", ""), "OwnedByOther", "belongs to another owner (belay.dev/addon=$NS-a)")
}

func TestAChannelCannotDowngradeButAPinCan(t *testing.T) {
	w := newWorld(t)
	w.publish("1.10", configMap("a", "new"))
	a := w.addon("a", "")
	w.expect(a).ToBeReady()
	w.publish("1.9", configMap("a", "old"))
	w.clock.Advance(10 * time.Minute)
	w.expect(a).ToBeStalled(v1alpha1.ReasonDowngrade)
	w.Expect(w.value("a")()).To(Equal("new"))
	w.patch(a, `spec: {version: "1.9"}`)
	w.expect(a).ToBeReady()
	w.Expect(w.value("a")()).To(Equal("old"))
}

func TestABadPackageIsRefusedWithItsCause(t *testing.T) {
	w := newWorld(t)
	for i, tc := range []struct{ manifest, spec, reason, says string }{
		{"# nothing\n---\n", "", "EmptyManifest", "has no objects"},
		{configMap("a", "1") + "\n---\nkind: x\n\ty: hush", "", "InvalidManifest", "manifest.yaml:7"},
		{configMap("a", "1") + "\n---\n" + configMap("a", "2"), "", "InvalidManifest", "is also at"},
		{configMap("a", "1"), "patches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: x}}]", "InvalidPatch", "matches nothing"},
		{configMap("a", "1"), "patches: [{}]", "InvalidPatch", "spec.patches[0] is empty"},
		{configMap("a", "1"), "patches: [{kind: List, items: []}]", "InvalidPatch", "spec.patches[0] is empty"},
		{"{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {key: hush!}}", "", "InvalidManifest", `"key" of Secret s is not base64`},
		{configMap("a", "1") + "\nbinaryData: {b: '!'}", "", "ObjectRejected", "base64"},
		{"{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {cpu: much}}}", "", "ObjectRejected", "quantities"},
		{"{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 1, targetPort: 1.5}]}}", "", "ObjectRejected", "1.5"},
		{configMap("a", "1") + "\nnope: 1", "", "ObjectRejected", "nope"},
		{"{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {key: [hush]}}", "", "ObjectRejected", "withheld"},
		{"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {addons.k8s.io/min-operator-version: 2.0.0}}}", "", "VersionMismatch", "2.0.0"},
		{"", "source: {path: ../up}", "InvalidSource", "stay within"},
	} {
		w.put(fmt.Sprintf("/packages/app/%d/manifest.yaml", i), tc.manifest)
		a := w.addon(fmt.Sprint(i), fmt.Sprintf("{version: '%d', %s}", i, tc.spec))
		w.expect(a).ToBeStalled(tc.reason)
		w.says(a, tc.says)
		w.Expect(fmt.Sprint(a.Status)).NotTo(ContainSubstring("hush"))
	}
	w.put("/huge", strings.Repeat("#", 1<<20+1))
	w.says(w.addon("huge", "channel: huge"), "TooLarge", "1 MiB")
	w.Expect(w.value("a")()).To(Equal("absent"))
}

func TestAMissingNamespaceIsAwaited(t *testing.T) {
	w := newWorld(t)
	w.publish("1.0.0", configMap("a", "1"))
	a := w.addon("a", "targetNamespace: $NS-later")
	w.expect(a).ToWaitFor("namespaces/" + w.ns + "-later")
	w.create("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-later}}")
	w.expect(a).ToBeReady()
}

func TestTheGeneratedRoleChecksButCannotApply(t *testing.T) {
	t.Parallel()
	w := newWorldWith(t, role)
	w.create(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: repo}, data: {stable: 'manifests: [{version: 1}]', packages_app_1_a.yaml: %q}}", configMap("a", "1")))
	a := w.addon("a", `{source: {configMap: {namespace: $NS, name: repo}},
  preflight: [{name: v, kubernetesVersion: ">=1"}, {name: api, api: {apiVersion: belay.dev/v1alpha1, kind: Addon}}]}`)
	w.says(a, "Forbidden", `cannot patch resource "configmaps"`)
	w.Expect(cp.Grant(w.ctx, w.ns, wideRole)).To(Succeed())
	w.expect(a).ToBeReady()

	w.patch(w.object(configMap("repo", "")), fmt.Sprintf("data: {packages_app_1_a.yaml: %q}", configMap("a", "2")))
	w.Eventually(w.value("a")).Should(Equal("2"))
}

func TestAPathSourceStaysInItsRoot(t *testing.T) {
	w := newWorld(t)
	for name, text := range map[string]string{
		"stable":                            "manifests: [{name: app, version: 1}, {name: kit, version: 1}]",
		"packages/app/1/a.yaml":             configMap("a", "1"),
		"packages/app/1/b":                  configMap("b", "1"),
		"packages/app/1/.DS_Store":          "\x00",
		"packages/app/1/sub/c.yaml":         configMap("c", "1"),
		"packages/kit/1/sub/d.yaml":         configMap("d", "1"),
		"packages/kit/1/kustomization.yaml": "{resources: [sub/d.yaml], namePrefix: kit-}",
	} {
		w.write("repo/"+name, text)
	}
	w.expect(w.addon("app", "{source: {path: repo}, patches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {key: patched}}]}")).ToBeReady()
	w.expect(w.addon("kit", "{source: {path: repo}, package: kit}")).ToBeReady()
	w.Expect([]string{w.value("a")(), w.value("b")(), w.value("c")(), w.value("kit-d")()}).To(Equal([]string{"1", "patched", "absent", "1"}))

	outside := t.TempDir()
	w.Expect(os.WriteFile(filepath.Join(outside, "stable"), []byte("manifests: [{version: 1}]"), 0o600)).To(Succeed())
	w.Expect(os.Symlink(outside, filepath.Join(w.opts.Root, "link"))).To(Succeed())
	w.says(w.addon("link", "source: {path: link}"), "escapes")
	w.expect(w.addon("later", "source: {path: later}")).ToWaitFor("later/stable")
}

func TestASourceThatHangsDelaysNoOtherAddon(t *testing.T) {
	w := newWorld(t)
	w.handle("/hangs/stable", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	for i := range 20 {
		w.addon(fmt.Sprint("hung", i), "source: {url: $URL/hangs}")
	}
	w.Eventually(w.seen).Should(HaveLen(4))
	w.publish("1.0.0", configMap("a", "1"))
	w.expect(w.addon("a", "")).ToBeReady() // on the same host, long before the others' time limit
	w.Expect(w.seen()).To(HaveLen(4 + 2))
}

func TestASourcesTokenFollowsNoRedirectToAnotherServer(t *testing.T) {
	w := newWorld(t)
	tokens := make(chan string, 2)
	mirror := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		tokens <- r.Header.Get("Authorization")
		fmt.Fprint(rw, configMap("a", "1"))
	}))
	t.Cleanup(mirror.Close)
	w.handle("/packages/app/1/manifest.yaml", func(rw http.ResponseWriter, r *http.Request) {
		tokens <- r.Header.Get("Authorization")
		http.Redirect(rw, r, mirror.URL, http.StatusFound)
	})
	w.create("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {token: t}}")
	w.expect(w.addon("a", "{version: '1', source: {url: $URL, secretRef: {namespace: $NS, name: login}}}")).ToBeReady()
	w.Expect([]string{<-tokens, <-tokens}).To(Equal([]string{"Bearer t", ""}))
}
