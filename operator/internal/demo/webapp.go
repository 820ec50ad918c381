package main

import (
	"context"
	"fmt"
	"path/filepath"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	webappv1 "github.com/belay-k8s/belay/examples/webapp/api/v1"
)

func init() {
	scenes = append(scenes, scene{
		order:  5,
		title:  "Run a web app from one object, with a migration before each rollout",
		real:   "examples/webapp",
		played: "the kubelet, and the controllers of Jobs and Deployments",
		play:   playWebApp,
	})
}

func (o options) webappConfig(elem ...string) string {
	return filepath.Join(append([]string{o.config, "..", "examples", "webapp", "config"}, elem...)...)
}

func playWebApp(ctx context.Context, s *stage) {
	const ns, name, migration, web = "shop", "webapp/shop", "job/shop-migrate", "deployment/shop"
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: ns, Name: name} }
	app, deployment := &webappv1.WebApp{ObjectMeta: named("shop"), Spec: webappv1.WebAppSpec{Image: "shop:1"}}, &appsv1.Deployment{ObjectMeta: named("shop")}
	migrate := func() {
		s.setStatus(ctx, &batchv1.Job{ObjectMeta: named("shop-migrate")}, `{"startTime":%[1]q,"completionTime":%[1]q,
			"conditions":[{"type":"SuccessCriteriaMet","status":"True"},{"type":"Complete","status":"True"}]}`, "2026-01-01T00:00:00Z")
	}
	runPods := func(available int) {
		s.do(func() error { return s.client.Get(ctx, client.ObjectKeyFromObject(deployment), deployment) })
		s.setStatus(ctx, deployment, `{"observedGeneration":%d,"replicas":1,"updatedReplicas":1,"readyReplicas":%d,"availableReplicas":%[2]d}`, deployment.Generation, available)
	}
	s.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}})
	follow(ctx, s, "webapp", ns, &webappv1.WebAppList{}, func(a *webappv1.WebApp) (string, string) { return describeConditions(a.Status.Conditions) })
	follow(ctx, s, "job", ns, &batchv1.JobList{}, func(j *batchv1.Job) (string, string) { return j.Spec.Template.Spec.Containers[0].Image, "" })
	follow(ctx, s, "deployment", ns, &appsv1.DeploymentList{}, func(d *appsv1.Deployment) (string, string) {
		return fmt.Sprintf("%s, rollout %d", d.Spec.Template.Spec.Containers[0].Image, d.Generation), ""
	})

	s.act("The operator starts, and a WebApp is made. Its migration runs first.")
	s.start(ctx, filepath.Join(filepath.Dir(s.opts.operator), "webapp"), "webapp", s.opts.webappConfig("rbac", "role.yaml"))
	s.create(ctx, app)
	s.expect(ctx, migration, "shop:1")
	s.expect(ctx, name, "Waiting")

	s.act("The migration succeeds, and the pods start.")
	migrate()
	s.expect(ctx, web, "shop:1")
	runPods(1)
	s.expect(ctx, name, "Ready")

	s.act("The image changes. The old pods serve until its migration has run.")
	s.patch(ctx, app, `{"spec":{"image":"shop:2"}}`)
	s.expect(ctx, migration, "shop:2")
	migrate()
	s.expect(ctx, web, "shop:2")

	s.act("The new pod runs out of memory.")
	runPods(0)
	pod := &corev1.Pod{ObjectMeta: named("shop-7d9"), Spec: deployment.Spec.Template.Spec}
	pod.Labels = deployment.Spec.Template.Labels
	s.create(ctx, pod)
	s.setStatus(ctx, pod, `{"containerStatuses":[{"name":"web","image":"","imageID":"","ready":false,"restartCount":1,"state":{"terminated":{"exitCode":137,"reason":"OOMKilled"}}}]}`)
	s.expectDetail(ctx, name, "OOMKilled")

	s.act("Another pod takes its place, and stays up.")
	s.do(func() error { return s.client.Delete(ctx, pod) })
	runPods(1)
	s.expect(ctx, name, "Ready")

	s.act("Someone rotates the generated password, so the pods roll.")
	s.patch(ctx, &corev1.Secret{ObjectMeta: named("shop")}, `{"stringData":{"PASSWORD":"rotated"}}`)
	s.expect(ctx, web, "shop:2, rollout 3")
	s.expect(ctx, name, "Waiting")
	runPods(1)
	s.expect(ctx, name, "Ready")
}
