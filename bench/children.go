package main

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/test/testbed"
)

// children are what every style makes of a widget. It is Ready once they are stored, since no pod runs here.
func (w *Widget) children() []client.Object {
	pods := map[string]string{"app": w.Name}
	return []client.Object{
		&corev1.ConfigMap{ObjectMeta: named(w.Name), Data: map[string]string{"colour": "green"}},
		&corev1.Secret{ObjectMeta: named(w.Name), Data: map[string][]byte{"token": []byte(w.UID)}},
		&corev1.Service{ObjectMeta: named(w.Name), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: pods, Ports: []corev1.ServicePort{{Port: 80}}}},
		&appsv1.Deployment{ObjectMeta: named(w.Name), Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: pods},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pods}, Spec: corev1.PodSpec{
				Containers: []corev1.Container{{Name: "web", Image: w.Spec["image"]}},
			}},
		}},
	}
}

func (b *bench) editWidgets(n int, format string, args ...any) {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
	must(testbed.Repeat(n, func(i int) error { return b.client.Patch(b.ctx, widget(fmt.Sprint("w", i), nil), patch) }))
}

// install takes a backlog to Ready, has each widget reconciled once more, and restarts the controller.
func install(b *bench, s style, n int, record func(string, float64)) {
	b.widgets(n, map[string]string{"image": "web:0"})
	before := b.quiet()
	began := time.Now()
	p := b.start(s)
	b.awaitAll(metav1.ConditionTrue, n)
	record("seconds until all have their children", time.Since(began).Seconds())
	record("the API server's CPU seconds for that", b.served().cpuSeconds-before.cpuSeconds)

	costs := func(what string, used usage, before served) {
		now, after := p.quiet(), b.served()
		record("writes an object for "+what, (now.Writes-used.Writes)/float64(n))
		record("reads of a Secret or ConfigMap for "+what, (after.bulkyReads-before.bulkyReads)/float64(n))
		record("other single reads for "+what, (after.childReads-before.childReads)/float64(n))
		p.stop()
	}
	used, before := p.quiet(), b.served()
	b.editWidgets(n, `{"metadata":{"annotations":{"resync":"1"}}}`)
	costs("a resync", used, before)
	before = b.served()
	p = b.startOver(s, n)
	costs("a restart", usage{}, before)
}

// startOver returns a new process once it has passed over n widgets.
func (b *bench) startOver(s style, n int) *process {
	p := b.start(s)
	for p.usage().Passes < float64(n) {
		time.Sleep(20 * time.Millisecond)
	}
	return p
}

// rollouts installs the widgets, changes their image ten times, and restarts the controller.
func rollouts(b *bench, s style, n int, record func(string, float64)) {
	b.widgets(n, map[string]string{"image": "web:0"})
	p := b.start(s)
	for version := range int64(11) {
		if version > 0 {
			b.editWidgets(n, `{"spec":{"image":"web:%d"}}`, version)
		}
		b.await(func() bool { return b.readyFor[version+1] >= n })
	}
	first := p.quiet()
	p.stop()
	p = b.startOver(s, n)
	defer p.stop()
	second := p.quiet()
	record("requests an object for an install, ten rollouts and a restart", (first.Requests+second.Requests)/float64(n))
	record("CPU seconds for those", (first.CPU + second.CPU).Seconds())
}
