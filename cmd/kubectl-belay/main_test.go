package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/internal/test/testrig"
	"github.com/belay-k8s/belay/internal/why"
	"github.com/belay-k8s/belay/inuse"
)

type Widget = testrig.Widget

var cp *belaytest.ControlPlane

func TestMain(m *testing.M) {
	belaytest.Main(m, &cp, belaytest.Options{CRDs: []*apiextensionsv1.CustomResourceDefinition{testrig.CRD(testrig.GroupVersion.Group)}})
}

type rig struct {
	*testbed.Bed
	t              testing.TB
	ns, kubeconfig string
}

func newRig(t testing.TB) *rig {
	t.Helper()
	config := *cp.Config
	config.UserAgent = "their-operator" // and so its field manager
	bed := testbed.New(t, &config, client.Options{Scheme: testrig.Scheme()})
	r := &rig{Bed: bed, t: t, ns: cp.Namespace(t), kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	r.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	r.Expect(os.WriteFile(r.kubeconfig, cp.Kubeconfig(), 0o600)).To(Succeed())
	return r
}

var ages = regexp.MustCompile(`\b(for|in) (\d+[smh])+|(\d+[smh])+ ago`)

// belay runs the plugin, and returns what it printed with the namespace and all durations masked.
func (r *rig) belay(args ...string) string {
	var out bytes.Buffer
	args = append([]string{args[0], "--kubeconfig", r.kubeconfig, "-n", r.ns}, args[1:]...)
	if args[0] == "__complete" {
		args = append([]string{args[0], args[5]}, append(args[1:5:5], args[6:]...)...)
	}
	if code := run(r.t.Context(), args, &out, &out); code != 0 {
		fmt.Fprint(&out, "exit ", code)
	}
	return ages.ReplaceAllString(strings.ReplaceAll(out.String(), r.ns, "prod"), "$1 T")
}

func (r *rig) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.ns, Name: name}
}

func stalledStatus(message string) string {
	text, _ := json.Marshal(message)
	condition := `{"type":%q,"status":%q,"reason":"Broken","message":%s,"lastTransitionTime":"` + time.Now().UTC().Format(time.RFC3339) + `"}`
	return fmt.Sprintf(`{"observedGeneration":1,"conditions":[`+condition+","+condition+"]}", "Ready", "False", text, "Stalled", "True", text)
}

// stalled makes an object of some other operator's.
func (r *rig) stalled(name, message string) *Widget {
	w := testbed.Create(r, &Widget{ObjectMeta: r.meta(name)})
	r.SetStatus(w, stalledStatus(message))
	return w
}

func TestFromANamespaceDownToTheRootCause(t *testing.T) {
	r := newRig(t)
	const name = "test.belay.dev/claim"
	cp.Manager(t, ctrl.Options{Scheme: r.API.Scheme(), Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{r.ns: {}}}}, func(mgr ctrl.Manager) error {
		_, err := inuse.Protect[*Widget](mgr, "test.belay.dev/in-use", inuse.Options{}, inuse.By(name, func(w *Widget) []client.ObjectKey {
			return []client.ObjectKey{{Namespace: w.Namespace, Name: w.Spec["pool"]}}
		}))
		return errors.Join(err, belay.For[*Widget](mgr, name).Only(func(w *Widget) bool { return w.Spec["pool"] != "" }).
			Cleanup(belay.Step("Releasing", func(ctx context.Context, c belay.Client, w *Widget) error {
				return c.Need(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "grid-login"}, &corev1.Secret{})
			}).GiveUpAfter(9*time.Minute)).Complete())
	})
	pool, claim := testbed.Create(r, &Widget{ObjectMeta: r.meta("pool"), Spec: map[string]string{"size": "1"}}), testbed.Create(r, &Widget{ObjectMeta: r.meta("claim"), Spec: map[string]string{"pool": "pool"}})
	for n, w := range []*Widget{pool, claim} {
		r.Eventually(func() ([]string, error) {
			err := r.API.Get(t.Context(), client.ObjectKeyFromObject(w), w)
			return w.Finalizers, err
		}).Should(HaveLen(1 + n))
	}
	r.Eventually(func() string { return r.belay("why", "widget", "claim") }).Should(Equal("widgets.test.belay.dev/prod/claim  ready\n"))
	r.Expect(r.belay("why", "widget", "pool")).To(ContainSubstring("no controller has seen it"))
	for _, obj := range []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.ns}}, pool, claim} {
		r.Expect(r.API.Delete(t.Context(), obj)).To(Succeed())
	}

	manager := filepath.Base(os.Args[0])
	r.Eventually(func() string { return r.belay("why", "ns/"+r.ns) }).Should(Equal(`cause:    secrets/prod/grid-login does not exist
holds up: namespaces/prod, widgets.test.belay.dev/prod/pool, widgets.test.belay.dev/prod/claim
next:     create it, or correct its name in widgets.test.belay.dev/prod/claim

namespaces/prod  terminating for T
└─ widgets.test.belay.dev/prod/pool  terminating for T
   │  in use by 1 object: widgets.test.belay.dev/prod/claim
   │  finalizer test.belay.dev/in-use, set by ` + manager + `
   └─ widgets.test.belay.dev/prod/claim  terminating for T, in step Releasing, waiting for T, may give up in T, deadline in T
      │  waiting for secrets/prod/grid-login: not found
      │  finalizer test.belay.dev/claim, set by ` + manager + `
      └─ secrets/prod/grid-login  not found
`))
	r.Expect(r.belay("stuck")).To(Equal("Nothing is stuck.\n"))
	r.Expect(r.belay("stuck", "--terminating-for=0s")).To(HavePrefix("cause:    secrets/prod/grid-login does not exist\nholds up: namespaces/prod, widgets.test.belay.dev/prod/claim, widgets.test.belay.dev/prod/pool\n"))

	r.Expect(r.belay("pause", "widgets/claim")).To(Equal("widgets.test.belay.dev/prod/claim paused (if its controller is built on Belay)\n"))
	r.Eventually(func() string { return r.belay("why", "widgets/claim") }).Should(ContainSubstring("next:     kubectl belay resume -n prod widgets.test.belay.dev/claim"))
	r.belay("resume", "widgets.test.belay.dev/"+r.ns+"/claim")
	r.belay("retry", "Widget.v1.test.belay.dev", "claim")
	r.Expect(r.API.Get(t.Context(), client.ObjectKeyFromObject(claim), claim)).To(Succeed())
	r.Expect(claim.Annotations).To(And(HaveLen(1), HaveKey(belay.AnnotationRetry)))
}

func TestAdviceKnowsBelayWithoutAStepOrADeadline(t *testing.T) {
	r := newRig(t)
	outcomes := map[string]error{"stalled": belay.Stall("TooLarge", "too large"), "waiting": belay.Wait("Approval", "not approved").NoDeadline()}
	cp.Manager(t, ctrl.Options{Scheme: r.API.Scheme(), Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{r.ns: {}}}}, func(mgr ctrl.Manager) error {
		return belay.For[*Widget](mgr, "test.belay.dev/advice").
			Reconcile(func(_ context.Context, _ belay.Client, w *Widget) error { return outcomes[w.Name] }).Complete()
	})
	for name, advice := range map[string]string{"stalled": "kubectl belay retry -n prod widgets.test.belay.dev/stalled", "waiting": "will not come"} {
		w := testbed.Create(r, &Widget{ObjectMeta: r.meta(name)})
		bystander := &corev1.Pod{ObjectMeta: r.meta(name), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "none"}}}}
		r.Expect(ctrl.SetControllerReference(w, bystander, r.API.Scheme())).To(Succeed())
		testbed.Create(r, bystander)
		r.Eventually(func() string { return r.belay("why", "widget", name) }).Should(And(ContainSubstring(advice+"\n"), Not(ContainSubstring("pods/"))))
	}
}

func TestAnyOperatorsObjects(t *testing.T) {
	r := newRig(t)
	web := r.stalled("web", "its pod is not ready")
	pod := &corev1.Pod{ObjectMeta: r.meta("web-0"), Spec: corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{Name: "c", Image: "none"}}}}
	r.Expect(ctrl.SetControllerReference(web, pod, r.API.Scheme())).To(Succeed())
	testbed.Create(r, pod)
	testbed.Create(r, &corev1.Event{
		ObjectMeta: r.meta("e"), InvolvedObject: corev1.ObjectReference{Namespace: r.ns, UID: pod.UID}, LastTimestamp: metav1.Now(),
		Type: corev1.EventTypeWarning, Reason: "FailedMount", Message: "no such export",
	})
	r.Expect(r.belay("why", "widget/web")).To(HavePrefix("cause:    pods/prod/web-0: its volume cannot be mounted: no such export\nholds up: widgets.test.belay.dev/prod/web\n"))

	edited := r.stalled("edited", "old news")
	r.Expect(r.API.Patch(t.Context(), edited, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"a":"b"}}`)))).To(Succeed())
	r.Expect(r.belay("why", "widget/edited")).To(ContainSubstring("has not seen generation 2; the status is of generation 1"))

	held := &corev1.Secret{ObjectMeta: r.meta("held"), StringData: map[string]string{"k": "hunter2"}}
	held.Finalizers, held.Annotations = []string{"example.com/theirs"}, map[string]string{corev1.LastAppliedConfigAnnotation: "hunter2"}
	r.Expect(r.API.Delete(t.Context(), testbed.Create(r, held))).To(Succeed())
	r.Expect(r.belay("why", "secret/held", "-o", "json")).To(And(ContainSubstring("finalizer example.com/theirs, set by their-operator"), Not(ContainSubstring("hunter2"))))
}

func TestPodsSayWhatIsWrong(t *testing.T) {
	r := newRig(t)
	pod := func(name, status string) *corev1.Pod {
		p := testbed.Create(r, &corev1.Pod{ObjectMeta: r.meta(name), Spec: corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{
			Name: "c", Image: "none", EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}}}},
		}}}})
		r.SetStatus(p, status)
		return p
	}
	pod("evicted", `{"phase":"Failed","reason":"Evicted","message":"low on memory"}`)
	r.Expect(r.belay("why", "pod/evicted")).To(HavePrefix("cause:    pods/prod/evicted: Evicted: low on memory\n"))

	waiting := pod("waiting", `{"containerStatuses":[{"name":"c","state":{"waiting":{"reason":"CreateContainerConfigError","message":"secret \"db\" not found"}}}]}`)
	r.Expect(r.belay("why", "pod/waiting")).To(And(
		ContainSubstring("container c cannot start"), HavePrefix("cause:    secrets/prod/db does not exist\n")))

	r.Expect(r.API.Delete(t.Context(), waiting, client.GracePeriodSeconds(3600))).To(Succeed())
	r.Expect(r.belay("why", "pod/waiting")).To(ContainSubstring("next:     wait: its grace period ends in T"))
}

func TestStuckClaimsNoMoreThanItKnows(t *testing.T) {
	r := newRig(t)
	held := &corev1.ConfigMap{ObjectMeta: r.meta("held")}
	held.Finalizers = []string{"example.com/theirs"}
	r.Expect(r.API.Delete(t.Context(), testbed.Create(r, held))).To(Succeed())
	r.Expect(r.belay("stuck", "--terminating-for=0s")).To(ContainSubstring("finalizer example.com/theirs, set by their-operator"))
	r.Expect(r.belay("stuck", "--as=nobody")).To(HavePrefix("Nothing is stuck among what could be read.\n"))
	r.Expect(r.belay("stuck", "-n", "mistyped")).To(Equal("error: namespaces \"mistyped\" not found\nexit 1"))
}

func TestCyclesEndAndTextStaysText(t *testing.T) {
	r := newRig(t)
	r.stalled("a", "needs widgets.test.belay.dev/"+r.ns+"/b and/or \x1b]0;title\a\r\u202e\u009b")
	r.stalled("b", "needs widgets.test.belay.dev/"+r.ns+"/a")
	r.Expect(r.belay("why", "widget/a")).To(Equal(`cause:    widgets.test.belay.dev/prod/b: needs widgets.test.belay.dev/prod/a
holds up: widgets.test.belay.dev/prod/a
next:     these objects wait for each other: remove one of the dependencies

widgets.test.belay.dev/prod/a  stalled for T
│  needs widgets.test.belay.dev/prod/b and/or \x1b]0;title\a\r\u202e\u009b
└─ widgets.test.belay.dev/prod/b  stalled for T
   └─ widgets.test.belay.dev/prod/a  stalled (see above)
`))
	r.stalled("c", "401 from the cloud")
	r.stalled("d", "401 from the cloud")
	var survey why.Survey
	r.Expect(json.Unmarshal([]byte(r.belay("stuck", "-o", "json")), &survey)).To(Succeed())
	r.Expect(survey.Groups).To(HaveExactElements(
		And(HaveField("Cause.Object", HaveSuffix("/a")), HaveField("Objects", HaveLen(2))),
		And(HaveField("Cause.Message", "401 from the cloud"), HaveField("Objects", HaveLen(2)))))
}

func TestWhatMayNotBeReadIsSaid(t *testing.T) {
	r := newRig(t)
	r.stalled("w", "check secrets/"+r.ns+"/login")
	testbed.Create(r, &rbacv1.Role{ObjectMeta: r.meta("r"), Rules: []rbacv1.PolicyRule{{APIGroups: []string{"test.belay.dev"}, Resources: []string{"widgets"}, Verbs: []string{"get", "list"}}}})
	testbed.Create(r, &rbacv1.RoleBinding{ObjectMeta: r.meta("r"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "r"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "guest"}}})
	r.Eventually(func() string { return r.belay("why", "--as=guest", "widget/w") }).Should(And(
		ContainSubstring("└─ secrets/prod/login  unreadable"), MatchRegexp(`note: could not read .*: you may not list them\n$`)))
	r.Expect(r.belay("stuck", "--as=guest")).To(MatchRegexp(`^cause:    widgets.test.belay.dev/prod/w: (?s:.*)note: could not read .* and \d+ more: you may not list them\n$`))
}

func TestMistakesAndCompletion(t *testing.T) {
	r := newRig(t)
	r.stalled("web", "x")
	for args, want := range map[string]string{
		"why":                         "error: name an object, as in deployment/web\nexit 1",
		"why widgets":                 `error: "widgets" names no object`,
		"why gadget/x":                `error: the server doesn't have a resource type "gadget"`,
		"why widget/absent":           `error: widgets.test.belay.dev "absent" not found`,
		"why widget/web -o yaml":      `error: unknown output format "yaml"`,
		"why widget/web --timeout=1s": "error: --until and --timeout need --watch",
		"why widget/web -w --until=x": `error: unknown --until "x"`,
		"retry widget/absent":         `error: widgets.test.belay.dev "absent" not found`,
		"__complete why widg":         "widgets.test.belay.dev/\n:6",
		"__complete why widget/w":     "widget/web\n:4",
		"__complete pause widget w":   "web\n:4",
	} {
		r.Expect(r.belay(strings.Fields(args)...)).To(HavePrefix(want), args)
	}
}
