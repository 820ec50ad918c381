package addon_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// until does something, and returns how long it is before a watch shows an object that is done.
func until[T client.Object](w *world, list client.ObjectList, name, namespace string, do func(), done func(T) bool) time.Duration {
	only := &client.ListOptions{Namespace: namespace, FieldSelector: fields.OneTermEqualSelector("metadata.name", name)}
	w.Expect(w.API.List(w.ctx, list, only)).To(Succeed())
	only.Raw = &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}
	events, err := w.API.Watch(w.ctx, list, only)
	w.Expect(err).NotTo(HaveOccurred())
	defer events.Stop()
	defer time.AfterFunc(time.Minute, events.Stop).Stop()
	start := time.Now()
	do()
	for event := range events.ResultChan() {
		if obj, ok := event.Object.(T); ok && event.Type != watch.Deleted && done(obj) {
			return time.Since(start)
		}
	}
	w.t.Fatal("the watch ended first")
	return 0
}

// BenchmarkInstall installs ConfigMaps in a new namespace with kubectl and with an Addon in turn, and
// then edits one of the Addon's. It reports medians.
func BenchmarkInstall(b *testing.B) { testbed.Sizes(b, 200, timeInstall) }

func timeInstall(b *testing.B, n int) {
	w := newWorldWith(b, role, wideRole)
	docs, dir := configMaps(n), b.TempDir()
	w.publish("1.0.0", docs...)
	manifest, kubeconfig := filepath.Join(dir, "manifest.yaml"), filepath.Join(dir, "kubeconfig")
	w.Expect(os.WriteFile(manifest, []byte(strings.Join(docs, "\n---\n")), 0o600)).To(Succeed())
	w.Expect(os.WriteFile(kubeconfig, cp.Kubeconfig(), 0o600)).To(Succeed())

	var mu sync.Mutex
	var first, last time.Time
	w.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		start := time.Now()
		resp, err := send()
		if strings.HasPrefix(call.String(), "patch configmaps") {
			mu.Lock()
			defer mu.Unlock()
			if last = time.Now(); first.IsZero() || start.Before(first) {
				first = start
			}
		}
		return resp, err
	})

	var kubectls, applies, installs, repairs []time.Duration
	for b.Loop() {
		kubectl := exec.CommandContext(w.ctx, cp.Kubectl(), "apply", "--server-side", "-f", manifest,
			"--namespace", cp.Namespace(b), "--kubeconfig", kubeconfig, "--cache-dir", dir)
		start := time.Now()
		out, err := kubectl.CombinedOutput()
		kubectls = append(kubectls, time.Since(start))
		w.Expect(err).NotTo(HaveOccurred(), "%s", out)

		ns := cp.Namespace(b)
		a := w.newAddon(fmt.Sprint(len(installs)), "targetNamespace: "+ns)
		installs = append(installs, until(w, &v1alpha1.AddonList{}, a.Name, "",
			func() { w.Expect(w.API.Create(w.ctx, a)).To(Succeed()) },
			func(a *v1alpha1.Addon) bool {
				return meta.IsStatusConditionTrue(a.Status.Conditions, belay.ConditionReady)
			}))
		mu.Lock()
		applies = append(applies, last.Sub(first))
		mu.Unlock()
		w.settle()

		cm := w.object(configMap("c0", ""))
		cm.SetNamespace(ns)
		repairs = append(repairs, until(w, &corev1.ConfigMapList{}, cm.GetName(), ns,
			func() { w.patch(cm, "data: {key: drifted}") },
			func(cm *corev1.ConfigMap) bool { return cm.Data["key"] == "1" }))
		w.settle()
		mu.Lock()
		first = time.Time{}
		mu.Unlock()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(testbed.Median(kubectls).Seconds(), "kubectl-s")
	b.ReportMetric(testbed.Median(applies).Seconds(), "apply-s")
	b.ReportMetric(testbed.Median(installs).Seconds(), "install-s")
	b.ReportMetric(testbed.Median(repairs).Seconds(), "repair-s")
	b.ReportMetric(testbed.Median(kubectls).Seconds()/testbed.Median(applies).Seconds(), "kubectl/apply")
	b.ReportMetric(testbed.Median(kubectls).Seconds()/testbed.Median(installs).Seconds(), "kubectl/install")
}

// BenchmarkHelm has the real helm, from PATH, and an Addon take turns to install a chart of
// ConfigMaps in a new namespace, and then to change one of them through a value. It reports medians.
func BenchmarkHelm(b *testing.B) {
	if _, err := exec.LookPath("helm"); err != nil {
		b.Skip("helm is not on PATH")
	}
	for _, n := range []int{20, 500} {
		b.Run(fmt.Sprint(n), func(b *testing.B) { timeChart(b, n) })
	}
}

func timeChart(b *testing.B, n int) {
	w, dir := newWorldWith(b, role, wideRole), b.TempDir()
	w.publishChart("1.0.0", map[string]string{"templates/all.yaml": strings.Join(append(configMaps(n-1), configMap("one", "{{ .Values.one }}")), "\n---\n")})
	kubeconfig := filepath.Join(dir, "kubeconfig")
	w.Expect(os.WriteFile(kubeconfig, cp.Kubeconfig(), 0o600)).To(Succeed())
	times := map[string][]time.Duration{}
	for b.Loop() {
		theirs := cp.Namespace(b)
		a := w.newAddon(fmt.Sprint(len(times["install"])), "{targetNamespace: "+cp.Namespace(b)+", source: {helm: {repository: $URL, chart: app, values: {one: install}}}}")
		for generation, step := range []string{"install", "upgrade"} {
			helm := exec.CommandContext(w.ctx, "helm", "upgrade", "--install", "app", "app", "--repo", w.url, "--set", "one="+step, "--namespace", theirs, "--kubeconfig", kubeconfig)
			helm.Env = append(os.Environ(), "HOME="+dir)
			start := time.Now()
			out, err := helm.CombinedOutput()
			times["helm-"+step] = append(times["helm-"+step], time.Since(start))
			w.Expect(err).NotTo(HaveOccurred(), "%s", out)

			w.settle()
			times[step] = append(times[step], until(w, &v1alpha1.AddonList{}, a.Name, "", func() {
				if generation == 0 {
					testbed.Create(w, a)
				} else {
					w.patch(a, "spec: {source: {helm: {values: {one: upgrade}}}}")
				}
			}, func(a *v1alpha1.Addon) bool {
				return a.Status.ObservedGeneration > int64(generation) && meta.IsStatusConditionTrue(a.Status.Conditions, belay.ConditionReady)
			}))
			b.ReportMetric(float64(len(w.tap.Calls("patch configmaps"))), step+"-writes")
			w.settle()
		}
	}
	b.ReportMetric(0, "ns/op")
	for _, step := range []string{"install", "upgrade"} {
		ours, theirs := testbed.Median(times[step]).Seconds(), testbed.Median(times["helm-"+step]).Seconds()
		b.ReportMetric(ours, step+"-s")
		b.ReportMetric(theirs/ours, "helm/"+step)
	}
}
