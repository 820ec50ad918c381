package addon_test

import (
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

func job(name, image, more string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, %s}, spec: {ttlSecondsAfterFinished: 0,
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: %q}]}}}}`, name, more, image)
}

func workload(kind, name, spec, pod string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {%s selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {%[4]s}}}}`, kind, name, spec, pod)
}

const oneContainer = "containers: [{name: c, image: i}]"

// finish waits for a Job with that image, and has it succeed.
func (w *world) finish(name, image string) *batchv1.Job {
	w.t.Helper()
	j := &batchv1.Job{}
	w.Eventually(func() (string, error) {
		if err := w.API.Get(w.ctx, client.ObjectKey{Namespace: w.ns, Name: name}, j); err != nil || len(j.Status.Conditions) > 0 {
			return "", err
		}
		return j.Spec.Template.Spec.Containers[0].Image, nil
	}).Should(Equal(image))
	w.SetStatus(j, `{"startTime":"2026-01-01T00:00:00Z","completionTime":"2026-01-01T00:00:00Z",
		"conditions":[{"type":"SuccessCriteriaMet","status":"True"},{"type":"Complete","status":"True"}]}`)
	return j
}

// upgrade publishes a version, and has the Addon look.
func (w *world) upgrade(a *v1alpha1.Addon, version string, docs ...string) {
	w.publish(version, docs...)
	w.patch(a, fmt.Sprintf("spec: {version: %q}", version))
}

func (w *world) deployment(name string) func() (appsv1.DeploymentSpec, error) {
	return func() (appsv1.DeploymentSpec, error) {
		var d appsv1.Deployment
		err := w.API.Get(w.ctx, client.ObjectKey{Namespace: w.ns, Name: name}, &d)
		return d.Spec, err
	}
}

func TestAJobRunsOnceForEachContent(t *testing.T) {
	w := newWorld(t)
	w.publish("1", job("init", "one", ""))
	a := w.addon("a", "")
	first := w.finish("init", "one")
	w.expect(a).ToBeReady()
	w.Expect(testbed.Read(w, first).Spec.TTLSecondsAfterFinished).To(HaveValue(BeZero()))
	w.upgrade(a, "2", job("init", "two", ""), configMap("a", "2"))
	w.finish("init", "two")
	w.expect(a).ToBeReady()

	w.stop()
	w.Expect(w.API.Delete(w.ctx, first, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed()) // as its TTL would
	w.start()
	w.upgrade(a, "3", job("init", "two", ""), configMap("a", "3"))
	w.expect(a).ToBeReady()
	w.Expect(w.find(job("init", "", ""))()).To(Satisfy(apierrors.IsNotFound))
}

func TestAnUpgradeIsTriedAsAWholeBeforeItsFirstWrite(t *testing.T) {
	w := newWorld(t)
	binding := func(role string) string {
		return "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, roleRef: {kind: ClusterRole, name: " + role + "}}"
	}
	account := "{apiVersion: v1, kind: ServiceAccount, metadata: {name: new}}"
	w.publish("1", binding("view"))
	a := w.addon("a", "")
	w.expect(a).ToBeReady()
	for version, tc := range map[string][2]string{
		"2": {binding("edit"), "ImmutableField: roleRef of rolebindings"},
		"3": {configMap("a", "1") + "\nnope: 1", "ObjectRejected"},
		"4": {strings.Replace(binding("view"), "/v1", "/v1beta1", 1), "it has the kind RoleBinding in rbac.authorization.k8s.io/v1"},
		"5": {"{apiVersion: v1, kind: CONFIGMAP, metadata: {name: a}}", "it has the kind ConfigMap in v1"},
	} {
		w.upgrade(a, version, account, tc[0])
		w.says(a, tc[1])
		w.Expect(w.find(account)()).To(Satisfy(apierrors.IsNotFound))
	}
}

func TestWhatKubectlMadeIsTakenOverAndUpgraded(t *testing.T) {
	w := newWorld(t)
	old := workload("Deployment", "web", "", "hostNetwork: true, containers: [{name: c, image: i, env: [{name: A, value: b}]}, {name: sidecar, image: i}]")
	w.Expect(w.API.Create(w.ctx, w.object(old), client.FieldOwner("kubectl-client-side-apply"))).To(Succeed())
	w.publish("1", old, workload("Deployment", "ours", "", oneContainer))
	a := w.addon("a", "")
	w.says(a, "OwnedByOther", "spec.adopt")
	w.patch(a, "spec: {adopt: true}")
	w.expect(a).ToWaitFor("deployments.apps/")

	const recreate = "strategy: {type: Recreate},"
	w.upgrade(a, "2", workload("Deployment", "web", recreate, oneContainer), workload("Deployment", "ours", recreate, oneContainer))
	for _, name := range []string{"web", "ours"} {
		w.Eventually(w.deployment(name)).Should(And(HaveField("Strategy", appsv1.DeploymentStrategy{Type: "Recreate"}),
			HaveField("Template.Spec.HostNetwork", false), HaveField("Template.Spec.Containers", ConsistOf(HaveField("Env", BeEmpty())))))
	}
}

func TestPruningFindsAResourceAtANewVersionAndSparesVolumes(t *testing.T) {
	w := newWorld(t)
	volume := "{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /x}}}"
	w.publish("1", w.crd(), w.widget(), string(w.expand(volume)))
	a := w.addon("a", "prune: true")
	w.Eventually(ticking(w, w.find(w.widget()))).Should(Succeed())
	w.expect(a).ToBeReady()
	const schema = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	w.upgrade(a, "2", strings.Replace(w.crd(), "{name: v1, served: true, storage: true,", "{name: v1, served: false, storage: false, "+schema+"}, {name: v2, served: true, storage: true,", 1))
	w.Eventually(func() []string { return w.tap.Calls("delete ") }).Should(ConsistOf("delete widgets " + w.ns + "/w"))
	w.expect(a).ToBeReady()
	w.Expect(a.Status.Inventory).To(HaveLen(1))
	w.Expect(w.logged("Deleted a child")).To(ConsistOf(ContainSubstring("app 2 does not have it")))
}

func TestARenamedDaemonSetSaysWhoHoldsItsPort(t *testing.T) {
	w := newWorld(t)
	const pod = "containers: [{name: c, image: i, ports: [{containerPort: 80, hostPort: 9100}]}]"
	w.publish("1", workload("DaemonSet", "old", "", pod))
	a := w.addon("a", "prune: true")
	w.expect(a).ToWaitFor("daemonsets.apps/")
	w.upgrade(a, "2", workload("DaemonSet", "new", "", pod))
	w.says(a, "PortHeld", "host port 9100, which daemonsets.apps/$NS/old of the earlier version holds: delete that")
}

func TestDeletingTheCRDUninstallsNothing(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	own, err := belaytest.Start(t.Context(), belaytest.Options{CRDPaths: []string{crdPath}})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(own.Stop()).To(Succeed()) })
	w := newWorldIn(t, own, role, wideRole)
	w.publish("1", configMap("a", "1"))
	a := w.addon("a", "deletionPolicy: Delete")
	w.expect(a).ToBeReady()
	crd := "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: addons.belay.dev}}"
	w.Delete(w.object(crd))
	w.Eventually(w.find(crd)).Should(Satisfy(apierrors.IsNotFound))
	w.Expect(w.value("a")()).To(Equal("1"))
}

func TestTwoAddonsShareANamespace(t *testing.T) {
	w := newWorld(t)
	namespace := func(metadata string) string {
		return "{apiVersion: v1, kind: Namespace, metadata: {name: " + w.ns + "-both, " + metadata + "}}"
	}
	w.publish("1", namespace(`labels: {first: x}, annotations: {belay.dev/prune: "true"}`))
	w.publish("2", namespace("labels: {second: x}"))
	first := w.addon("first", "{version: '1', deletionPolicy: Delete}")
	w.expect(first).ToBeReady()
	w.expect(w.addon("second", "version: '2'")).ToBeReady()
	w.Delete(first)
	w.expect(first).ToBeGone()
	live := w.object(namespace(""))
	w.Expect(w.API.Get(w.ctx, client.ObjectKeyFromObject(live), live)).To(Succeed())
	w.Expect(live.GetDeletionTimestamp()).To(BeNil())
	w.Expect(live.GetLabels()).To(And(HaveKey("first"), HaveKey("second")))
}

func TestContentThatShrinksUnderOneVersionLosesNothing(t *testing.T) {
	w := newWorld(t)
	const path = "/packages/app/1/manifest.yaml"
	whole := strings.Join(configMaps(3), "\n---\n") + "\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: last}\ndata:\n  key: complete"
	w.put(path, whole)
	a := w.addon("a", "{version: '1', prune: true}")
	w.expect(a).ToBeReady()
	for _, cut := range []string{whole[:len(whole)-3], configMap("c0", "1")} {
		w.handle(path, func(rw http.ResponseWriter, _ *http.Request) {
			rw.Header().Set("Transfer-Encoding", "identity") // so no length is sent
			fmt.Fprint(rw, cut)
		})
		w.Eventually(ticking(w, func() int64 {
			if pending := testbed.Read(w, a).Status.Pending; pending != nil {
				return pending.Size
			}
			return 0
		})).Should(BeEquivalentTo(len(cut)))
		w.says(a, "ContentChanged")
		w.Expect([]string{w.value("c2")(), w.value("last")()}).To(Equal([]string{"1", "complete"}))
	}
	w.patch(a, fmt.Sprintf("metadata: {annotations: {belay.dev/approve: %q}}", testbed.Read(w, a).Status.Pending.ID))
	w.Eventually(w.value("last")).Should(Equal("absent"))
}

func TestAnUpgradeWaitsForApprovalAndShowsItsChanges(t *testing.T) {
	w := newWorld(t)
	secret := func(value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: " + value + "}}"
	}
	w.publish("1", configMap("kept", "1"), configMap("old", "1"), secret("hush"))
	a := w.addon("a", "{approveUpgrades: true, prune: true}")
	w.expect(a).ToBeReady()
	w.upgrade(a, "2", configMap("kept", "2"), configMap("new", "1"), secret("shush"))
	w.says(a, "AwaitingApproval")
	pending := testbed.Read(w, a).Status.Pending
	w.Expect(pending.Changes).To(Equal([]v1alpha1.ObjectChange{
		{Action: "delete", Object: "configmaps/" + w.ns + "/old"},
		{Action: "change", Object: "configmaps/" + w.ns + "/kept", Fields: []string{`data.key: "1" -> "2"`}},
		{Action: "create", Object: "configmaps/" + w.ns + "/new"},
		{Action: "change", Object: "secrets/" + w.ns + "/s", Fields: []string{"data.key"}},
	}))
	w.Expect([]string{w.value("kept")(), w.value("new")()}).To(Equal([]string{"1", "absent"}))
	w.patch(a, fmt.Sprintf("metadata: {annotations: {belay.dev/approve: %q}}", pending.ID))
	w.expect(a).ToBeReady()
	w.Expect(a.Status.Pending).To(BeNil())
	w.upgrade(a, "3", configMap("kept", "3"))
	w.says(a, "AwaitingApproval")
}

func TestIgnoredPathsAreSetOnce(t *testing.T) {
	w := newWorld(t)
	both := func(value string) string {
		return strings.Replace(configMap("a", value), "{name: a}", "{name: a, labels: {a/b: '"+value+"'}}", 1)
	}
	w.publish("1", both("1"))
	a := w.addon("a", "ignore: [{kind: ConfigMap, paths: [/metadata/labels/a~1b]}]")
	w.expect(a).ToBeReady()
	live := w.object(configMap("a", ""))
	w.patch(live, "{data: {key: drift}, metadata: {labels: {a/b: mine}}}")
	w.Eventually(w.value("a")).Should(Equal("1"))
	w.upgrade(a, "2", both("2"))
	w.expect(a).ToBeReady()
	w.Expect(w.API.Get(w.ctx, client.ObjectKeyFromObject(live), live)).To(Succeed())
	w.Expect([]string{w.value("a")(), live.GetLabels()["a/b"]}).To(Equal([]string{"2", "mine"}))
}

func TestAServiceAccountLimitsWhatIsAppliedAndRead(t *testing.T) {
	w := newWorld(t)
	w.publish("1", configMap("a", "1"))
	a := w.addon("a", "serviceAccountName: tenant")
	w.says(a, "configmaps")
	w.create("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [''], resources: [configmaps], verbs: [get, list, watch, create, patch]}]}")
	w.create("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: tenant}]}")
	w.Eventually(ticking(w, w.value("a"))).Should(Equal("1"))
	w.upgrade(a, "2", configMap("a", "2"), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: more}}")
	w.says(a, "Forbidden", "serviceaccounts")
	w.Expect(w.value("a")()).To(Equal("1"))
	w.patch(a, "spec: {source: {secretRef: {namespace: kube-system, name: any}}}")
	w.says(a, "must be in the account's namespace")
}

var everyBomb = flag.Bool("every-bomb", false, "also try the inputs that take long, or much memory, to refuse")

func TestAnInputThatWouldEndTheOperatorStallsItsOwnAddon(t *testing.T) {
	w := newWorld(t)
	const cm = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\n"
	patched := func(patch string) map[string]string {
		return map[string]string{"cm.yaml": cm + "a: {b: c}", "patch.yaml": patch, "kustomization.yaml": "{resources: [cm.yaml], patches: [{path: patch.yaml, target: {kind: ConfigMap}}]}"}
	}
	inputs, stalled := map[string]map[string]string{"loop": patched(cm + "data: &a {b: *a}")}, []string{"cel"}
	if *everyBomb {
		laughs, copies, layers := cm+"a0: &a0 [x]\n", "", map[string]string{"kustomization.yaml": "resources: [l0]", "l20/kustomization.yaml": "resources: [cm.yaml]", "l20/cm.yaml": cm}
		for i := range 32 {
			if copies += fmt.Sprintf("- {op: copy, from: /a, path: /a/k%d}\n", i); i < 10 {
				laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
			}
			for _, side := range []string{"a", "b"} {
				if i < 20 {
					layers[fmt.Sprintf("l%d/kustomization.yaml", i)] = fmt.Sprintf("resources: [../a%d, ../b%[1]d]", i)
					layers[fmt.Sprintf("%s%d/kustomization.yaml", side, i)] = fmt.Sprintf("{namePrefix: %s, resources: [../l%d]}", side, i+1)
				}
			}
		}
		inputs["laughs"], inputs["copies"], inputs["layers"] = patched(laughs), patched(copies), layers
		inputs["aliases"] = map[string]string{"a.yaml": cm + "a: &a " + strings.Repeat("x", 200_000) + "\nb: [" + strings.Repeat("*a,", 20_000) + "]"}
		inputs["numbers"] = map[string]string{"a.yaml": cm + "a: [" + strings.Repeat("1,", 15_000_000) + "]"}
		w.addon("slow", fmt.Sprintf(`preflight: [{name: c, cel: {expression: "[[1,1]].all(a, %s a == a%s)"}}]`, strings.Repeat("[a+a].all(a, ", 28), strings.Repeat(")", 28)))
		stalled = append(stalled, "slow")
	}
	for name, files := range inputs {
		stalled = append(stalled, name)
		for file, text := range files {
			w.write(name+"/packages/app/1/"+file, text)
		}
		w.addon(name, "{version: '1', source: {path: "+name+"}}")
	}
	w.addon("cel", fmt.Sprintf(`preflight: [{name: c, cel: {expression: "['%s'].all(a, [a.replace('a',a)].all(b, b.replace('a',b).size() > 0))"}}]`, strings.Repeat("a", 300)))
	w.publish("1", configMap("a", "1"))
	w.expect(w.addon("a", "")).ToBeReady()
	for _, name := range stalled {
		w.Eventually(func() []metav1.Condition {
			return testbed.Read(w, w.newAddon(name, "")).Status.Conditions
		}).WithTimeout(2*time.Minute).Should(ContainElement(And(HaveField("Type", "Stalled"), HaveField("Message", ContainSubstring("the limit")))), name)
	}
}
