package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/internal/test/testrig"
)

// bench is a control plane, and what a watch has seen of its widgets.
type bench struct {
	ctx        context.Context //nolint:containedctx // The whole run's.
	client     client.Client
	server     kubernetes.Interface
	kubeconfig string
	workload   string

	mu sync.Mutex
	// seen holds when each widget came to its Ready condition's present status, by that status.
	seen map[metav1.ConditionStatus]map[string]time.Time
	left int
	// readyFor counts the widgets that have been Ready for each generation.
	readyFor map[int64]int
	ready    map[string]int64
}

// withCluster gives f a new control plane, so that no turn inherits another's garbage.
func withCluster(ctx context.Context, s style, f func(*bench)) {
	cp := value(belaytest.Start(ctx, belaytest.Options{
		CRDs: []*apiextensionsv1.CustomResourceDefinition{testrig.CRD(testrig.GroupVersion.Group)}, AdmissionPolicies: s.policy,
	}))
	dir := value(os.MkdirTemp("", "belay-bench"))
	defer func() { must(errors.Join(cp.Stop(), os.RemoveAll(dir))) }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	scheme := newScheme()
	b := &bench{
		ctx: ctx, client: value(client.New(cp.Config, client.Options{Scheme: scheme})), server: value(kubernetes.NewForConfig(cp.Config)),
		kubeconfig: filepath.Join(dir, "kubeconfig"),
		readyFor:   map[int64]int{}, ready: map[string]int64{},
		seen: map[metav1.ConditionStatus]map[string]time.Time{metav1.ConditionTrue: {}, metav1.ConditionFalse: {}},
	}
	must(os.WriteFile(b.kubeconfig, cp.Kubeconfig(), 0o600))
	if s.policy {
		must(testbed.InstallPolicy(ctx, b.client, value(belay.FinalizerPolicy("v1beta1", ctrl.Options{Scheme: scheme}, s.setup)), widget("sample", nil)))
	}

	watch := value(cache.New(cp.Config, cache.Options{Scheme: scheme}))
	value(value(watch.GetInformer(ctx, &Widget{})).AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { b.observe(obj, 1) },
		UpdateFunc: func(_, obj any) { b.observe(obj, 0) },
		DeleteFunc: func(obj any) { b.observe(obj, -1) },
	}))
	go func() { must(watch.Start(ctx)) }()
	watch.WaitForCacheSync(ctx)
	b.quiet()
	f(b)
}

func (b *bench) observe(obj any, added int) {
	if gone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
		obj = gone.Obj
	}
	w := obj.(*Widget)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.left += added
	if c := meta.FindStatusCondition(w.Status.Conditions, "Ready"); c != nil && c.Status == metav1.ConditionTrue && c.ObservedGeneration > b.ready[w.Name] {
		b.ready[w.Name] = c.ObservedGeneration
		b.readyFor[c.ObservedGeneration]++
	}
	for status, seen := range b.seen {
		if added < 0 || !meta.IsStatusConditionPresentAndEqual(w.Status.Conditions, "Ready", status) {
			delete(seen, w.Name)
		} else if seen[w.Name].IsZero() {
			seen[w.Name] = time.Now()
		}
	}
}

func (b *bench) await(condition func() bool) {
	must(wait.PollUntilContextTimeout(b.ctx, 2*time.Millisecond, 20*time.Minute, true, func(context.Context) (bool, error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		return condition(), nil
	}))
}

func (b *bench) awaitAll(status metav1.ConditionStatus, n int) {
	b.await(func() bool { return len(b.seen[status]) >= n })
}

func (b *bench) count(status metav1.ConditionStatus) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.seen[status])
}

// readyAt waits for a widget, and returns when the watch showed it Ready.
func (b *bench) readyAt(name string) (at time.Time) {
	b.await(func() bool {
		at = b.seen[metav1.ConditionTrue][name]
		return !at.IsZero()
	})
	return at
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}
}

func widget(name string, spec map[string]string) *Widget {
	return &Widget{testrig.Widget{ObjectMeta: named(name), Spec: spec}}
}

func (b *bench) create(n int, obj func(int) client.Object) {
	must(testbed.Repeat(n, func(i int) error { return b.client.Create(b.ctx, obj(i)) }))
}

// deleteWidgets goes one by one, since the server gives a whole collection only a minute.
func (b *bench) deleteWidgets(n int) {
	must(testbed.Repeat(n, func(i int) error { return b.client.Delete(b.ctx, widget(fmt.Sprint("w", i), nil)) }))
	b.await(func() bool { return b.left == 0 })
}
