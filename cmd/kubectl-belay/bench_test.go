package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/test/testbed"
)

// BenchmarkPlugin times the built program, from its start to its exit, among applications of ten objects each in one namespace.
// One in five lacks a Secret.
func BenchmarkPlugin(b *testing.B) { testbed.Sizes(b, 1000, timePlugin) }

func timePlugin(b *testing.B, objects int) {
	r := newRig(b)
	program := filepath.Join(b.TempDir(), "kubectl-belay")
	r.Expect(exec.CommandContext(b.Context(), "go", "build", "-o", program, ".").Run()).To(Succeed())
	r.Expect(testbed.Repeat(objects/10, func(n int) error {
		r.application(fmt.Sprint("app", n), n%5 == 0)
		return nil
	})).To(Succeed())
	testbed.Create(r, &corev1.Service{ObjectMeta: r.meta("typo"), Spec: corev1.ServiceSpec{ClusterIP: "None", Selector: map[string]string{"app": "pap1"}}})
	r.SetStatus(testbed.Create(r, &Widget{ObjectMeta: r.meta("alone")}), readyStatus("False", "not yet"))
	for _, run := range [][2]string{
		{"why deploy/app0", "app0 does not exist"},
		{"why widget/app0", "app0 does not exist"}, // which has to search the namespace for what it owns
		{"why widget/alone", "says no more"},       // which searches it all, and finds nothing
		{"why service/typo", "has app=app1"},
		{"stuck -A --for=0s", "app0 does not exist"},
	} {
		b.Run(strings.ReplaceAll(run[0], "/", "-"), func(b *testing.B) {
			for b.Loop() {
				out, err := exec.CommandContext(b.Context(), program, append(strings.Fields(run[0]), "--kubeconfig", r.kubeconfig, "-n", r.ns)...).CombinedOutput()
				NewWithT(b).Expect(string(out), err).To(ContainSubstring(run[1]))
			}
		})
	}
}

// application makes a Widget that owns a Service, a ConfigMap and a Deployment with five pods.
func (r *rig) application(name string, broken bool) {
	const replicas = 5
	labels := map[string]string{"app": name}
	meta := metav1.ObjectMeta{Namespace: r.ns, Name: name, Labels: labels}
	create := func(owner, obj client.Object, status string) client.Object {
		r.Expect(ctrl.SetControllerReference(owner, obj, r.API.Scheme())).To(Succeed())
		if testbed.Create(r, obj); status != "" {
			r.SetStatus(obj, status)
		}
		return obj
	}
	ready, available, state := "True", replicas, `{"running":{}}`
	if broken {
		ready, available, state = "False", 0, `{"waiting":{"reason":"CreateContainerConfigError"}}`
	}
	counts := fmt.Sprintf(`{"observedGeneration":1,"replicas":%d,"updatedReplicas":%[1]d,"readyReplicas":%d,"availableReplicas":%[2]d}`, replicas, available)
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{
		Name: "c", Image: "app", EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}},
	}}}}
	selector := &metav1.LabelSelector{MatchLabels: labels}

	widget := testbed.Create(r, &Widget{ObjectMeta: meta})
	r.SetStatus(widget, readyStatus(ready, "waiting for its pods"))
	create(widget, &corev1.ConfigMap{ObjectMeta: meta}, "")
	create(widget, &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{ClusterIP: "None", Selector: labels}}, "")
	deployment := create(widget, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: ptr.To[int32](replicas), Selector: selector, Template: template}}, counts)
	set := create(deployment, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: ptr.To[int32](replicas), Selector: selector, Template: template}}, counts)
	for n := range replicas {
		meta.Name = fmt.Sprint(name, "-", n)
		create(set, &corev1.Pod{ObjectMeta: meta, Spec: *template.Spec.DeepCopy()},
			fmt.Sprintf(`{"phase":"Running","conditions":[{"type":"Ready","status":%q}],"containerStatuses":[{"name":"c","state":%s}]}`, ready, state))
	}
}
