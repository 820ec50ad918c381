package belaytest_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/belaytest"
)

func TestWorkloadsEndAsKstatusExpects(t *testing.T) {
	t.Parallel()
	g, ns := NewWithT(t), cp.Namespace(t)
	cp.Manager(t, ctrl.Options{Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{ns: {}}}}, belaytest.WorkloadsFailingWith("bad"))
	c, err := client.New(cp.Config, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())

	for image, want := range map[string][]kstatus.Status{
		"good": {kstatus.CurrentStatus, kstatus.CurrentStatus, kstatus.CurrentStatus, kstatus.CurrentStatus},
		"bad":  {kstatus.FailedStatus, kstatus.InProgressStatus, kstatus.InProgressStatus, kstatus.FailedStatus},
	} {
		name, selector := metav1.ObjectMeta{Namespace: ns, Name: image}, &metav1.LabelSelector{MatchLabels: map[string]string{"app": image}}
		pods := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}}}
		once := pods
		once.Spec.RestartPolicy = corev1.RestartPolicyNever
		for i, obj := range []client.Object{
			&appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{Selector: selector, Template: pods}},
			&appsv1.StatefulSet{ObjectMeta: name, Spec: appsv1.StatefulSetSpec{Selector: selector, Template: pods}},
			&appsv1.DaemonSet{ObjectMeta: name, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: pods}},
			&batchv1.Job{ObjectMeta: name, Spec: batchv1.JobSpec{Template: once}},
		} {
			g.Expect(c.Create(t.Context(), obj)).To(Succeed())
			created := obj.GetResourceVersion()
			g.Eventually(func() (string, error) {
				err := c.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)
				return obj.GetResourceVersion(), err
			}, time.Minute).ShouldNot(Equal(created))
			fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
			g.Expect(err).NotTo(HaveOccurred())
			kind, err := c.GroupVersionKindFor(obj)
			g.Expect(err).NotTo(HaveOccurred())
			u := &unstructured.Unstructured{Object: fields}
			u.SetGroupVersionKind(kind)
			g.Expect(kstatus.Compute(u)).To(HaveField("Status", want[i]), "%s with the image %s", kind.Kind, image)

			if image == "good" && kind.Kind != "Job" {
				belaytest.LosePods(u)
				g.Expect(c.Status().Update(t.Context(), u, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))).To(Succeed())
				g.Expect(kstatus.Compute(u)).To(HaveField("Status", kstatus.InProgressStatus), "%s that has lost its pods", kind.Kind)
			}
		}
	}
}
