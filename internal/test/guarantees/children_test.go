package guarantees_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/children"
	"github.com/belay-k8s/belay/internal/loop"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/test/apicall"
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func (r *rig) deployment(edits ...func(*appsv1.Deployment)) *appsv1.Deployment {
	pods := map[string]string{"app": "web"}
	d := &appsv1.Deployment{ObjectMeta: r.meta("web"), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: pods},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pods}, Spec: corev1.PodSpec{
			Volumes: []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
			Containers: []corev1.Container{{
				Name: "web", Image: "web:1", Ports: []corev1.ContainerPort{{ContainerPort: 80}},
				Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("1000m")}},
			}},
		}},
	}}
	for _, edit := range edits {
		edit(d)
	}
	return d
}

// declaring returns a function that declares what objs returns for the widget's spec.
func declaring(objs func(spec map[string]string) []client.Object, opts ...children.Option) belay.Func[*Widget] {
	return func(ctx context.Context, c belay.Client, w *Widget) error {
		return errors.Join(belay.InParallel(ctx, 4, objs(w.Spec), func(obj client.Object) error { return children.Declare(ctx, c, obj, opts...) })...)
	}
}

func always(objs ...client.Object) func(map[string]string) []client.Object {
	return func(spec map[string]string) (copies []client.Object) {
		for _, obj := range objs {
			if spec["drop"] == "" {
				copies = append(copies, status.Clone(obj))
			}
		}
		return copies
	}
}

// now returns a function that reads an object as it is, or returns the error.
func now[T client.Object](r *rig, obj T) func() (T, error) {
	return func() (T, error) {
		fresh := loop.NewObject[T]()
		return fresh, r.api.Get(r.ctx, client.ObjectKeyFromObject(obj), fresh)
	}
}

func read[T client.Object](r *rig, obj T) T {
	r.t.Helper()
	fresh, err := now(r, obj)()
	r.Expect(err).NotTo(HaveOccurred())
	return fresh
}

func (r *rig) edit(w *Widget, key, value string) {
	r.t.Helper()
	r.patch(w, `{"spec":{%q:%q}}`, key, value)
}

func TestG13AChildThatIsAsDeclaredCostsNoRequestAndNoPass(t *testing.T) {
	t.Parallel()
	eachCache(t, func(r *rig) {
		service := &corev1.Service{ObjectMeta: r.meta("web"), Spec: corev1.ServiceSpec{ClusterIP: "None", Ports: []corev1.ServicePort{
			{Name: "a", Port: 53}, {Name: "b", Port: 53, Protocol: "UDP"},
		}}}
		reconcile := declaring(func(map[string]string) []client.Object {
			return []client.Object{
				r.deployment(), service.DeepCopy(), &corev1.Secret{ObjectMeta: named("s"), StringData: map[string]string{"k": "v"}},
				children.FromConfig(corev1ac.ServiceAccount("a", "").WithAutomountServiceAccountToken(false)),
			}
		})
		stop := r.reconcile(reconcile)
		w := r.widget("w")
		r.awaitReady(w)
		r.awaitPasses(1)
		r.Expect(r.tap.Writes()).To(HaveLen(5))
		r.Expect(metav1.IsControlledBy(read(r, r.deployment()), w)).To(BeTrue())

		passes := 1
		pass := func() []string {
			r.touch(w)
			passes++
			r.awaitPasses(passes)
			r.Expect(r.tap.Writes()).To(BeEmpty())
			defer r.tap.Reset()
			return r.tap.Calls()
		}
		r.tap.Reset()
		r.Eventually(pass).ShouldNot(ContainElement(HavePrefix("get ")), "a child is read live only until its watch has shown the write")

		r.touch(service)
		r.Expect(r.api.Status().Patch(r.ctx, r.deployment(), mergePatch(`{"status":{"replicas":1}}`))).To(Succeed())
		r.awaitPasses(passes)
		r.Expect(pass()).NotTo(ContainElement(Not(HavePrefix("watch"))))

		stop()
		r.reconcile(reconcile)
		r.awaitPasses(passes + 1)
		r.Expect(r.tap.Writes()).To(BeEmpty())
		r.Expect(r.tap.Calls("get ", r.ns)).To(ConsistOf(HavePrefix("get secrets")))
	})
}

func TestG13DriftAndDeletionAreRepaired(t *testing.T) {
	t.Parallel()
	for _, stripped := range []bool{false, true} {
		t.Run(fmt.Sprint("cache strips managed fields=", stripped), func(t *testing.T) {
			r := newRig(t)
			if stripped {
				r.options.Cache.DefaultTransform = cache.TransformStripManagedFields()
			}
			d, secret := r.deployment(), &corev1.Secret{ObjectMeta: r.meta("s"), StringData: map[string]string{"k": "v"}}
			config := &corev1.ConfigMap{ObjectMeta: r.meta("c")}
			r.reconcile(declaring(func(map[string]string) []client.Object {
				return append(always(d, secret)(nil), &unstructured.Unstructured{Object: map[string]any{
					"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "c"}, "data": map[string]string{"k": "v"},
				}})
			}))
			r.awaitReady(r.widget("w"))
			want := read(r, d).Spec
			for _, drift := range []string{
				`[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"other"}]`,
				`[{"op":"remove","path":"/spec/template/spec/containers/0/ports/0"}]`,
				`[{"op":"remove","path":"/spec/template/spec/containers/0/resources"}]`,
				`[{"op":"replace","path":"/spec/template/spec/volumes","value":[]}]`,
				`[{"op":"remove","path":"/metadata/labels"}]`,
			} {
				r.Expect(r.api.Patch(r.ctx, d.DeepCopy(), client.RawPatch("application/json-patch+json", []byte(drift)))).To(Succeed())
				r.Eventually(now(r, d)).Should(And(HaveField("Spec", want), HaveField("Labels", HaveLen(1))), drift)
			}
			r.patch(secret, `{"stringData":{"k":"drift","theirs":"x"}}`)
			r.Eventually(now(r, secret)).Should(HaveField("Data", map[string][]byte{"k": []byte("v"), "theirs": []byte("x")}))
			r.delete(config)
			r.Eventually(now(r, config)).Should(HaveField("Data", HaveKeyWithValue("k", "v")))
		})
	}
}

func TestG13FieldsThatOthersOwnAreLeftAlone(t *testing.T) {
	r := newRig(t)
	d := r.deployment(func(d *appsv1.Deployment) { d.Spec.Replicas = ptr.To[int32](2) })
	hook := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: named(r.ns), Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "no.rules.test", AdmissionReviewVersions: []string{"v1"}, SideEffects: ptr.To(admissionv1.SideEffectClassNone),
		ClientConfig: admissionv1.WebhookClientConfig{URL: ptr.To("https://127.0.0.1:1"), CABundle: []byte("placeholder")},
	}}}
	r.reconcile(declaring(func(spec map[string]string) []client.Object {
		objs := always(d, hook)(nil)
		for _, obj := range objs {
			if obj.SetLabels(spec); spec["size"] != "" {
				objs[0].(*appsv1.Deployment).Spec.Replicas = ptr.To[int32](3)
			}
		}
		return objs
	}))
	w := r.widget("w")
	r.awaitReady(w)
	scale := func(manager string, replicas int32) {
		body := &autoscalingv1.Scale{ObjectMeta: d.ObjectMeta, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
		r.Expect(r.api.SubResource("scale").Update(r.ctx, d.DeepCopy(), client.WithSubResourceBody(body), client.FieldOwner(manager))).To(Succeed())
	}
	scale("kubectl", 5)
	r.Eventually(now(r, d)).Should(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2))))

	scale("autoscaler", 7)
	injected := read(r, hook)
	injected.Webhooks[0].ClientConfig.CABundle = []byte("injected")
	r.Expect(r.api.Update(r.ctx, injected, client.FieldOwner("injector"))).To(Succeed())
	r.edit(w, "new", "label")
	r.Eventually(now(r, d)).Should(And(HaveField("Labels", HaveKey("new")), HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(7)))))
	r.Eventually(now(r, hook)).Should(And(HaveField("Labels", HaveKey("new")), HaveField("Webhooks", injected.Webhooks)))
	r.awaitReady(w)
	r.tap.Reset()
	r.annotate(w, belay.AnnotationRetry, "1")
	r.Consistently(r.tap.Writes).Should(BeEmpty())

	scale("autoscaler", 0)
	r.edit(w, "new", "again")
	r.Eventually(now(r, d)).Should(And(HaveField("Labels", HaveKeyWithValue("new", "again")), HaveField("Spec.Replicas", HaveValue(BeZero()))))
	r.edit(w, "size", "3")
	r.Eventually(now(r, d)).Should(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(3))), "a new count applies")
}

func TestG13AChildThatIsCreatedOnlyIsKeptWhenItsAuthorSaysSo(t *testing.T) {
	r := newRig(t)
	secret := &corev1.Secret{ObjectMeta: r.meta("s")}
	r.reconcile(declaring(func(spec map[string]string) []client.Object {
		s := secret.DeepCopy()
		s.Annotations = map[string]string{children.AnnotationPrune: spec["prune"]}
		return []client.Object{s}
	}, children.CreateOnly()))
	w := r.widget("w")
	for _, step := range []struct {
		prune, annotation string
		owners            int
	}{{"false", "false", 0}, {"true", "true", 1}, {"", "", 1}} {
		r.edit(w, "prune", step.prune)
		r.awaitReady(w)
		r.Expect(read(r, secret).OwnerReferences).To(HaveLen(step.owners))
		r.Expect(read(r, secret).Annotations[children.AnnotationPrune]).To(Equal(step.annotation))
	}
}

func TestG13PruningSeesPastTheCachesSelectorAndSparesACopy(t *testing.T) {
	r := newRig(t)
	r.options.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.ServiceAccount{}: {Label: labels.SelectorFromSet(labels.Set{"no": "such"})}}
	account := &corev1.ServiceAccount{ObjectMeta: r.meta("a")}
	r.reconcile(declaring(always(account)))
	w := r.widget("w")
	r.awaitReady(w)
	backup := &corev1.ServiceAccount{ObjectMeta: r.meta("backup")}
	backup.Labels, backup.Annotations = read(r, account).Labels, read(r, account).Annotations
	r.create(backup)
	r.edit(w, "drop", "yes")
	r.awaitReady(w)
	r.Expect(r.tap.Calls("delete")).To(ConsistOf(HaveSuffix("/a")))
}

func TestHOTRolloutsAreNoFight(t *testing.T) {
	r := newRig(t)
	secret, d := r.secret("s"), r.deployment(func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "s"}}
	})
	r.reconcile(declaring(always(d), children.RollOnChange()))
	w := r.widget("w")
	r.awaitReady(w)
	for i := range 12 {
		// As the controller of Deployments does.
		r.Expect(r.api.Status().Patch(r.ctx, d.DeepCopy(), mergePatch(`{"metadata":{"annotations":{"revision":"%d"}}}`, i), client.FieldOwner(fmt.Sprint("controller", i%2)))).To(Succeed())
		before := read(r, d).Generation
		r.patch(secret, `{"stringData":{"k":"%d"}}`, i)
		r.Eventually(now(r, d)).Should(HaveField("Generation", BeNumerically(">", before)))
	}
	r.Consistently(func() *metav1.Condition { return r.condition(w, belay.ConditionStalled) }).Should(BeNil())
}

func TestG2AnObjectOutsideTheCachesSelectorIsNotOverwritten(t *testing.T) {
	r := newRig(t)
	r.options.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.ServiceAccount{}: {Label: labels.SelectorFromSet(labels.Set{"ours": "yes"})}}
	theirs := r.account("a")
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		account := &corev1.ServiceAccount{ObjectMeta: r.meta("a")}
		_, err := controllerutil.CreateOrUpdate(ctx, c, account, func() error {
			account.Labels = map[string]string{"ours": "yes"}
			return nil
		})
		return err
	})
	r.await(r.widget("w"), belaytest.Stalled, "OutsideCache")
	r.Expect(read(r, theirs).Labels).NotTo(HaveKey("ours"))
}

func TestG13ARealConflictIsReportedByFieldAndManager(t *testing.T) {
	r := newRig(t)
	config := &corev1.ConfigMap{ObjectMeta: r.meta("c"), Data: map[string]string{"a": "ours", "b": "ours"}}
	r.reconcile(declaring(always(config)))
	w := r.widget("w")
	r.awaitReady(w)
	rival := func(data map[string]string) {
		r.Expect(r.api.Apply(r.ctx, corev1ac.ConfigMap("c", r.ns).WithData(data), client.FieldOwner("rival"), client.ForceOwnership)).To(Succeed())
	}
	rival(map[string]string{"a": "theirs"})
	r.Expect(r.await(w, belaytest.Stalled, "FieldConflict")).To(ContainSubstring("data.a is set by rival"))
	rival(map[string]string{"c": "theirs"})
	r.awaitReady(w)
	r.patch(config, `{"data":{"b":"drift"}}`)
	r.Eventually(now(r, config)).Should(HaveField("Data", map[string]string{"a": "ours", "b": "ours", "c": "theirs"}))
}

func TestG13ZeroValuesClaimNoField(t *testing.T) {
	r := newRig(t)
	service := &corev1.Service{ObjectMeta: r.meta("web"), Spec: corev1.ServiceSpec{ClusterIP: "None", Ports: []corev1.ServicePort{{Port: 80}}}}
	d := r.deployment(func(d *appsv1.Deployment) { d.Spec.Replicas = ptr.To[int32](0) })
	r.reconcile(declaring(always(service, d)))
	r.awaitReady(r.widget("w"))
	claims, err := yaml.Marshal([]any{read(r, service).ManagedFields, read(r, d).ManagedFields})
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(string(claims)).To(And(ContainSubstring("f:replicas"), ContainSubstring("f:emptyDir"), Not(MatchRegexp("f:(targetPort|strategy|status|creationTimestamp)"))))
}

func TestG13WhatIsNoLongerDeclaredIsPruned(t *testing.T) {
	r := newRig(t)
	account, config := &corev1.ServiceAccount{ObjectMeta: r.meta("a")}, &corev1.ConfigMap{ObjectMeta: r.meta("c")}
	claim := func(name string, annotations map[string]string) *corev1.PersistentVolumeClaim {
		c := &corev1.PersistentVolumeClaim{ObjectMeta: r.meta(name), Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1Gi")}},
		}}
		c.Annotations = annotations
		return c
	}
	data, scratch := claim("data", nil), claim("scratch", map[string]string{children.AnnotationPrune: "true"})
	stop := r.reconcile(declaring(always(account, config, data, scratch)))
	w := r.widget("w")
	r.awaitReady(w)
	r.Expect(read(r, data).OwnerReferences).To(BeEmpty(), "it outlives its owner")
	stop()

	// The new release has never heard of those kinds.
	release := returning(belay.Wait("Later", "not yet"))
	r.reconcile(release.run)
	for _, unfinished := range []error{errors.New("boom"), belay.Stall("Bad", "no"), belay.Wait("Later", "not yet")} {
		release.set(unfinished)
		r.editSpec(w)
		summary := belay.SummaryOf(unfinished)
		r.await(w, summary.State, summary.Reason)
	}
	r.Expect(r.tap.Calls("delete")).To(BeEmpty())
	release.set(nil)
	r.editSpec(w)
	r.awaitReady(w)
	r.awaitGone(account)
	r.awaitGone(config)
	r.Expect(r.tap.Calls("delete persistentvolumeclaims")).To(ConsistOf(HaveSuffix("/scratch")))
	r.Eventually(r.events).Should(ContainElements(
		ContainSubstring("deleted configmaps/%s/c: it is no longer declared", r.ns), ContainSubstring("deleted serviceaccounts/")))
	r.Expect(r.logLines("Deleted a child")).To(HaveLen(3))
	r.Expect(r.get(w).Status.Conditions).To(HaveLen(1))
}

func TestG13AKindIsNotForgottenOnTheWordOfACache(t *testing.T) {
	r := newRig(t)
	a, b := &corev1.ServiceAccount{ObjectMeta: r.meta("a")}, &corev1.ServiceAccount{ObjectMeta: r.meta("b")}
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		// This opens the feed in which Belay looks for a kind that is no longer declared.
		accounts := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "ServiceAccountList"}}
		wanted := map[string][]client.Object{"": {a, b}, "a": {a}}[w.Spec["only"]]
		return errors.Join(c.List(ctx, accounts, client.InNamespace(r.ns)), declaring(always(wanted...))(ctx, c, w))
	})
	w := r.widget("w")
	r.awaitReady(w)
	backup := read(r, b)
	r.edit(w, "only", "a")
	r.awaitGone(b)
	r.awaitReady(w)

	defer r.tap.Hold("serviceaccounts")()
	backup.ResourceVersion, backup.UID = "", ""
	r.Expect(r.api.Create(r.ctx, backup)).To(Succeed())
	r.edit(w, "only", "none")
	r.awaitGone(b)
}

func TestG13AChildWhosePassNeverEndedIsPrunedToo(t *testing.T) {
	r := newRig(t)
	extra := &corev1.ServiceAccount{ObjectMeta: r.meta("extra")}
	reconcile := func(ctx context.Context, c belay.Client, w *Widget) error {
		err := children.Declare(ctx, c, &corev1.ConfigMap{ObjectMeta: named("c")})
		if err == nil && w.Spec["extra"] == "yes" {
			err = children.Declare(ctx, c, extra.DeepCopy())
			r.tap.Intercept(func(apicall.Call, func() (*http.Response, error)) (*http.Response, error) {
				return nil, errors.New("crashed")
			})
		}
		return err
	}
	stop := r.reconcile(reconcile)
	w := r.widget("w")
	r.awaitReady(w)
	r.edit(w, "extra", "yes")
	r.Eventually(now(r, extra)).ShouldNot(BeNil())
	r.awaitPasses(2)
	stop()
	r.edit(w, "extra", "no")
	r.tap.Intercept(nil)
	r.reconcile(reconcile)
	r.awaitGone(extra)
}

func TestG13ChildrenElsewhereGoWithTheirOwner(t *testing.T) {
	r := newRig(t)
	far, role := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: cp.Namespace(t), Name: "far"}}, &rbacv1.ClusterRole{ObjectMeta: named(r.ns)}
	w := r.widget("w")
	r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		if call.Verb == "patch" && call.Resource != "widgets" {
			r.Expect(r.get(w).Finalizers).To(HaveLen(1), "the finalizer comes first")
		}
		return send()
	})
	reconcile := func(ctx context.Context, c belay.Client, w *Widget) error {
		w.Status.ID = "kept"
		return errors.Join(declaring(always(far, role))(ctx, c, w), c.Checkpoint(ctx))
	}
	stop := r.reconcile(reconcile)
	r.awaitReady(w)
	r.awaitPasses(1)
	r.Expect(r.get(w).Status.ID).To(Equal("kept"))
	r.Expect(read(r, far).OwnerReferences).To(BeEmpty())
	stop()
	r.delete(w)
	r.reconcile(reconcile)
	r.awaitGone(w)
	r.awaitGone(far)
	r.awaitGone(role)
}

func TestG13AChildOfAStepIsNotPruned(t *testing.T) {
	r := newRig(t)
	config := &corev1.ConfigMap{ObjectMeta: r.meta("c")}
	r.start(func(b *builder) { b.Steps(belay.Step("Seeding", declaring(always(config)))) })
	w := r.widget("w")
	r.awaitReady(w)
	r.editSpec(w)
	r.awaitReady(w)
	r.Expect(r.tap.Calls("delete")).To(BeEmpty())
}

func TestG13SomeoneElsesObjectIsNeverTaken(t *testing.T) {
	r := newRig(t)
	theirs := &corev1.ServiceAccount{ObjectMeta: r.meta("a")}
	var race sync.Once
	r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		if call.Verb == "patch" && call.Resource == "serviceaccounts" {
			race.Do(func() { r.create(theirs) }) // after we have found it missing
		}
		return send()
	})
	r.reconcile(declaring(always(theirs.DeepCopy())))
	w := r.widget("w")
	message := r.await(w, belaytest.Stalled, "OwnedByOther")
	r.Expect(read(r, &corev1.ServiceAccount{ObjectMeta: r.meta("a")}).Labels).To(BeEmpty())

	key, value, _ := strings.Cut(regexp.MustCompile(`belay.dev/owner=\w+`).FindString(message), "=")
	r.patch(theirs, `{"metadata":{"labels":{%q:%q}}}`, key, value)
	r.awaitReady(w)
	r.Expect(r.await(r.widget("second"), belaytest.Stalled, "OwnedByOther")).To(ContainSubstring("is controlled by Widget w"))
}

func TestG13TakingOverRestartsNoPodAndADroppedFieldGoes(t *testing.T) {
	t.Parallel()
	debug := func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "s"}}}}
		d.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "DEBUG", Value: "1"}}
	}
	kubectl := func(flags ...string) func(*rig, *Widget, *appsv1.Deployment) {
		return func(r *rig, _ *Widget, d *appsv1.Deployment) {
			d.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
			manifest, err := yaml.Marshal(d)
			kubeconfig := filepath.Join(r.t.TempDir(), "kubeconfig")
			r.Expect(errors.Join(err, os.WriteFile(kubeconfig, cp.Kubeconfig(), 0o600))).To(Succeed())
			cmd := exec.CommandContext(r.ctx, cp.Kubectl(), append(flags, "--validate=false", "--cache-dir", r.t.TempDir(), "--kubeconfig", kubeconfig, "-f-")...)
			cmd.Stdin = strings.NewReader(string(manifest))
			r.Expect(cmd.CombinedOutput()).To(ContainSubstring("deployment.apps/web"))
		}
	}
	for name, maker := range map[string]func(*rig, *Widget, *appsv1.Deployment){
		"plain controller": func(r *rig, w *Widget, d *appsv1.Deployment) {
			r.Expect(controllerutil.SetControllerReference(w, d, scheme)).To(Succeed())
			r.create(d)
		},
		"kubectl apply":               kubectl("apply"),
		"kubectl apply --server-side": kubectl("apply", "--server-side"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.secret("s")
			w := r.widget("w")
			maker(r, w, r.deployment(debug, func(d *appsv1.Deployment) { d.Spec.Replicas = ptr.To[int32](5) }))
			before := read(r, r.deployment())
			opts := []children.Option{children.RollOnChange()}
			if strings.HasPrefix(name, "kubectl") {
				opts = append(opts, children.Adopt())
			}
			r.reconcile(declaring(func(spec map[string]string) []client.Object {
				if spec == nil {
					return []client.Object{r.deployment(debug)}
				}
				return []client.Object{r.deployment()}
			}, opts...))
			r.awaitReady(w)
			r.Expect(read(r, before)).To(And(HaveField("UID", before.UID), HaveField("Spec", before.Spec), HaveField("OwnerReferences", HaveLen(1))))
			r.editSpec(w)
			r.awaitReady(w)
			r.Expect(read(r, before).Spec.Template.Spec.Containers[0].Env).To(BeEmpty())
		})
	}
}

func TestG13CreateOnlyNeverOverwritesAndRollOnChangeFollowsIt(t *testing.T) {
	r := newRig(t)
	secret := &corev1.Secret{ObjectMeta: r.meta("s")}
	d := r.deployment(func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Volumes = []corev1.Volume{
			{Name: "s", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "s"}}},
			{Name: "c", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "c"}, Optional: ptr.To(true)}}},
		}
	})
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		password := &corev1.Secret{ObjectMeta: named("s"), StringData: map[string]string{"k": rand.Text()}}
		err := children.Declare(ctx, c, password, children.CreateOnly())
		w.Status.ID = string(password.Data["k"])
		return errors.Join(err, children.Declare(ctx, c, d.DeepCopy(), children.RollOnChange()))
	})
	w := r.widget("w")
	r.awaitReady(w)
	first, template := r.get(w).Status.ID, read(r, d).Spec.Template
	r.touch(secret)
	r.editSpec(w)
	r.awaitReady(w)
	r.Expect(r.get(w).Status.ID).To(And(Equal(first), BeEquivalentTo(read(r, secret).Data["k"])))
	r.Expect(read(r, d).Spec.Template).To(Equal(template))

	for _, change := range []func(){
		func() { r.patch(secret, `{"stringData":{"k":"rotated"}}`) },
		func() { r.create(&corev1.ConfigMap{ObjectMeta: r.meta("c"), Data: map[string]string{"a": "b"}}) },
	} {
		change()
		r.Eventually(now(r, d)).ShouldNot(HaveField("Spec.Template", template))
		template = read(r, d).Spec.Template
	}
	r.Expect(read(r, secret).Data["k"]).To(BeEquivalentTo("rotated"))
}

func TestG13AChangeToAnImmutableField(t *testing.T) {
	t.Parallel()
	for _, replace := range []bool{false, true} {
		t.Run(fmt.Sprint("replace=", replace), func(t *testing.T) {
			r := newRig(t)
			var opts []children.Option
			if replace {
				opts = append(opts, children.Replace())
			}
			r.reconcile(declaring(func(spec map[string]string) []client.Object {
				return []client.Object{r.deployment(func(d *appsv1.Deployment) { d.Spec.Selector.MatchLabels["tier"] = spec["tier"] })}
			}, opts...))
			w := r.widget("w")
			r.awaitReady(w)
			before := read(r, r.deployment())
			r.edit(w, "tier", "not valid")
			r.await(w, belaytest.Stalled, "ObjectRejected")
			r.Expect(read(r, before).UID).To(Equal(before.UID), "what could not be made anew is not deleted")

			if r.edit(w, "tier", "front"); replace {
				r.awaitReady(w)
			} else {
				r.Expect(r.await(w, belaytest.Stalled, "ImmutableField")).To(HavePrefix("spec.selector of deployments.apps/%s/web cannot be changed", r.ns))
			}
			r.Expect(read(r, before).UID != before.UID).To(Equal(replace))
		})
	}
}

func TestG12ARefusedSecretIsNotQuoted(t *testing.T) {
	r := newRig(t)
	r.reconcile(declaring(always(&corev1.Secret{ObjectMeta: named("s"), Type: corev1.SecretTypeDockerConfigJson, StringData: map[string]string{".dockerconfigjson": "hunter2"}})))
	r.Expect(r.await(r.widget("w"), belaytest.Stalled, "ObjectRejected")).To(And(ContainSubstring("withheld"), Not(ContainSubstring("'h'"))))
}

func TestG13AChildThatARestoreBringsBackIsPrunedAgain(t *testing.T) {
	r := newRig(t)
	kept, dropped := &corev1.ServiceAccount{ObjectMeta: r.meta("kept")}, &corev1.ServiceAccount{ObjectMeta: r.meta("dropped")}
	r.reconcile(declaring(func(spec map[string]string) []client.Object { return append(always(dropped)(spec), kept.DeepCopy()) }))
	w := r.widget("w")
	r.awaitReady(w)
	saved := read(r, dropped)
	r.edit(w, "drop", "yes")
	r.awaitGone(dropped)
	r.awaitReady(w)
	saved.ResourceVersion = ""
	r.create(saved)
	r.awaitGone(dropped)
}
