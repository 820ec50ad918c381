package main

import (
	"context"
	"crypto/rand"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/children"
	v1 "github.com/belay-k8s/belay/examples/webapp/api/v1"
)

// +kubebuilder:rbac:groups=example.com,resources=webapps,verbs=get;list;watch
// +kubebuilder:rbac:groups=example.com,resources=webapps/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=configmaps;secrets;services,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods;events,verbs=list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

func setup(mgr ctrl.Manager) error {
	return belay.For[*v1.WebApp](mgr, "example.com/webapp").
		Reconcile(reconcile).
		Summarize(func(app *v1.WebApp, s belay.Summary) { app.Status.Phase = string(s.State) }).
		Complete()
}

func reconcile(ctx context.Context, c belay.Client, app *v1.WebApp) error {
	name, pods := metav1.ObjectMeta{Name: app.Name}, map[string]string{"example.com/webapp": app.Name}
	password := &corev1.Secret{ObjectMeta: name, StringData: map[string]string{"PASSWORD": rand.Text()}}
	if err := errors.Join(
		children.Declare(ctx, c, password, children.CreateOnly()),
		children.Declare(ctx, c, &corev1.ConfigMap{ObjectMeta: name, Data: app.Spec.Config}),
		children.Declare(ctx, c, &corev1.Service{ObjectMeta: name, Spec: corev1.ServiceSpec{Selector: pods, Ports: []corev1.ServicePort{{Port: 8080}}}}),
	); err != nil {
		return err
	}
	if app.Spec.MinAvailable > 0 { // or else it is pruned
		if err := children.Declare(ctx, c, &policyv1.PodDisruptionBudget{ObjectMeta: name, Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: pods}, MinAvailable: ptr.To(intstr.FromInt32(app.Spec.MinAvailable)),
		}}); err != nil {
			return err
		}
	}

	if err := children.RunJob(ctx, c, migration(app), app.Spec.Image); err != nil {
		return err // waits for the Job, and the old pods go on serving
	}
	web := &appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{
		Replicas: app.Spec.Replicas,
		Selector: &metav1.LabelSelector{MatchLabels: pods},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pods}, Spec: podSpec(app)},
	}}
	if err := children.Declare(ctx, c, web, children.RollOnChange()); err != nil {
		return err
	}
	return children.AwaitReady(ctx, c, web)
}

func migration(app *v1.WebApp) *batchv1.Job {
	spec := podSpec(app, "migrate")
	spec.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: app.Name + "-migrate"}, Spec: batchv1.JobSpec{
		Template: corev1.PodTemplateSpec{Spec: spec}, TTLSecondsAfterFinished: ptr.To[int32](3600),
	}}
}

func podSpec(app *v1.WebApp, args ...string) corev1.PodSpec {
	own := corev1.LocalObjectReference{Name: app.Name}
	return corev1.PodSpec{Containers: []corev1.Container{{
		Name: "web", Image: app.Spec.Image, Args: args,
		EnvFrom: []corev1.EnvFromSource{
			{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: own}},
			{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: own}},
		},
	}}}
}
