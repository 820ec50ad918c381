package belaytest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/test/apicall"
)

// A Trial is one run of a scenario. Start, Create, Edit, Delete and Do are its
// steps: each returns once the controller has settled, or ends the run.
type Trial struct {
	// Namespace is the run's own, and the only one that its controller watches.
	// Start the names of cluster-scoped objects with it.
	Namespace string
	// Client is an administrator's, and meets no faults.
	Client client.Client
	// Clock runs the controller's requeues and Belay's timers. It races ahead whenever the controller is idle.
	Clock *Clock
	// Options are the manager's. Change them before Start.
	Options ctrl.Options

	search *search
	plan   *plan           // nil in a clean run
	ctx    context.Context //nolint:containedctx // As a test has one.
	// tap is on the controller's requests, and own on the scenario's.
	tap, own *apicall.Tap

	// These belong to the scenario's goroutine.
	setup      func(ctrl.Manager) error
	process    *process
	players    []*process
	cleanups   []func()
	invariants []func() error
	ledgers    []func() []string
	states     []state

	mu      sync.Mutex
	created []created
	record
}

// created is an object that the scenario made.
type created struct {
	resource schema.GroupVersionResource
	key      client.ObjectKey
}

// labelTrial marks the cluster-scoped objects of a run, so that other runs' controllers do not see them.
const labelTrial = "test.belay.dev/trial"

// stopTrial is the panic that leaves a scenario early.
type stopTrial struct{}

func (s *search) try(ctx context.Context, p *plan) *Trial {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tr := &Trial{search: s, plan: p, ctx: ctx, Clock: NewClock().Freeze()}
	tr.init()
	tr.tap = &apicall.Tap{Delivered: tr.delivered}
	tr.tap.Intercept(tr.toKubernetes)
	defer tr.finish()

	tr.until(func() {
		tr.prepare()
		s.scenario(tr)
	})
	if !tr.failed() {
		tr.until(tr.tearDown)
	}
	return tr
}

// until runs f to its end, or to where the trial stops it.
func (tr *Trial) until(f func()) {
	defer func() {
		if r := recover(); r != nil && r != (stopTrial{}) {
			panic(r)
		}
	}()
	f()
}

func (tr *Trial) prepare() {
	s := tr.search
	tr.own = &apicall.Tap{}
	tr.own.Intercept(tr.byScenario)
	var err error
	tr.Client, err = client.New(tr.own.Wrap(s.cp.Config), client.Options{Scheme: s.Scheme, Mapper: s.mapper})
	tr.Must(err)
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "trial-"}}
	core, err := corev1client.NewForConfig(s.cp.Config)
	tr.Must(err)
	ns, err = core.Namespaces().Create(tr.ctx, ns, metav1.CreateOptions{})
	tr.Must(err)
	tr.Namespace = ns.Name
	tr.Options = tr.defaultOptions()
}

// Context ends with the run.
func (tr *Trial) Context() context.Context { return tr.ctx }

// Cleanup calls f when the run is over, to stop a simulator for instance.
func (tr *Trial) Cleanup(f func()) { tr.cleanups = append(tr.cleanups, f) }

// Must fails the run if err is not nil. Call it from the scenario's goroutine.
func (tr *Trial) Must(err error) {
	if err == nil {
		return
	}
	if !tr.cutShort() { // or else the scenario has tripped over a deletion that was the fault
		tr.fail("%v", err)
	}
	panic(stopTrial{})
}

// Ledger gives the run a way to list what exists in an outside service. The list
// counts as part of the state, and must end as it began. Call it before Start.
func (tr *Trial) Ledger(list func() []string) { tr.ledgers = append(tr.ledgers, list) }

// Invariant adds a check that must hold whenever the controller is idle, during a fault too.
func (tr *Trial) Invariant(check func() error) { tr.invariants = append(tr.invariants, check) }

// Start runs the controller. After a crash, setup is called again with a new manager.
func (tr *Trial) Start(setup func(ctrl.Manager) error) {
	tr.setup = setup
	tr.states = append(tr.states, tr.snapshot())
	tr.launch()
	tr.settle()
}

// Do is a step of any kind, such as a change in an outside service.
func (tr *Trial) Do(what string, f func() error) {
	if tr.process == nil { // before Start it only sets the scene
		tr.Must(f())
		return
	}
	tr.beginStep(what)
	tr.Must(f())
	tr.settle()
}

// Create is a step that creates objects. A namespaced one with no namespace goes in the run's.
func (tr *Trial) Create(objs ...client.Object) {
	tr.Do("create "+tr.names(objs), func() error {
		for _, obj := range objs {
			resource, namespaced := tr.resourceOf(obj)
			if !namespaced {
				obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{labelTrial: tr.Namespace}))
			} else if obj.GetNamespace() == "" {
				obj.SetNamespace(tr.Namespace)
			}
			tr.mu.Lock()
			tr.created = append(tr.created, created{resource, client.ObjectKeyFromObject(obj)})
			tr.mu.Unlock()
			if err := tr.Client.Create(tr.ctx, obj); err != nil {
				return err
			}
		}
		return nil
	})
}

// Edit is a step that reads obj afresh, calls change, and stores it.
func (tr *Trial) Edit(obj client.Object, change func()) {
	tr.Do("edit "+tr.names([]client.Object{obj}), func() error {
		return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			if err := tr.Client.Get(tr.ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
				return err
			}
			change()
			return tr.Client.Update(tr.ctx, obj)
		})
	})
}

// Delete is a step that deletes objects. What the scenario leaves is deleted at its end, the last created first.
func (tr *Trial) Delete(objs ...client.Object) {
	tr.Do("delete "+tr.names(objs), func() error {
		for _, obj := range objs {
			if err := tr.Client.Delete(tr.ctx, obj); err != nil {
				return err
			}
		}
		return nil
	})
}

func (tr *Trial) resourceOf(obj client.Object) (resource schema.GroupVersionResource, namespaced bool) {
	gvk, err := tr.Client.GroupVersionKindFor(obj)
	tr.Must(err)
	mapping, err := tr.search.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	tr.Must(err)
	return mapping.Resource, mapping.Scope.Name() == meta.RESTScopeNameNamespace
}

func (tr *Trial) names(objs []client.Object) string {
	var names []string
	for _, obj := range objs {
		resource, _ := tr.resourceOf(obj)
		names = append(names, resource.Resource+"/"+obj.GetName())
	}
	return strings.Join(names, ", ")
}

func (tr *Trial) createdSoFar() []created {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.Clone(tr.created)
}

// remove deletes an object at once: no kubelet would end a pod's grace period.
func (tr *Trial) remove(ctx context.Context, o created) error {
	err := tr.search.admin.Resource(o.resource).Namespace(o.key.Namespace).Delete(ctx, o.key.Name, metav1.DeleteOptions{
		GracePeriodSeconds: ptr.To(int64(0)), PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
	})
	return client.IgnoreNotFound(err)
}

// tearDown deletes the reconciled objects and then, once those are gone, what they may have needed.
func (tr *Trial) tearDown() {
	if tr.process == nil {
		tr.Must(errors.New("the scenario never called Start"))
	}
	tr.beginTearDown()
	all := tr.createdSoFar()
	slices.Reverse(all)
	for _, reconciled := range []bool{true, false} {
		tr.beginStep("delete what is left")
		for _, o := range all {
			if cmp.Or(tr.search.clean, tr).reconciles(o.resource) == reconciled {
				tr.expectEvent(o.resource.Resource)
				tr.Must(tr.remove(tr.ctx, o))
			}
		}
		if reconciled && tr.wasCutShort() {
			tr.awaitDeletion()
		} else {
			tr.settle()
		}
	}
	if tr.plan == nil {
		tr.checkCleanEnd()
	}
}

// deleteNow is the fault that deletes. It plays the namespace controller, since the real one takes 5 s.
func (tr *Trial) deleteNow(namespace bool) {
	doomed := slices.DeleteFunc(tr.createdSoFar(), func(o created) bool { return !tr.search.clean.reconciles(o.resource) })
	tr.mu.Lock()
	tr.interrupted = true
	tr.mu.Unlock()
	var err error
	if namespace {
		err = tr.remove(tr.ctx, created{corev1.SchemeGroupVersion.WithResource("namespaces"), client.ObjectKey{Name: tr.Namespace}})
		objects, listErr := tr.list(tr.ctx)
		doomed, err = nil, errors.Join(err, listErr)
		for o := range objects {
			if o.key.Namespace != "" {
				doomed = append(doomed, o)
			}
		}
		// What the reconciled objects need goes first, which is the worst that can happen.
		slices.SortFunc(doomed, func(a, b created) int {
			return strings.Compare(fmt.Sprint(tr.search.clean.reconciles(a.resource)), fmt.Sprint(tr.search.clean.reconciles(b.resource)))
		})
	}
	for _, o := range doomed {
		err = errors.Join(err, tr.remove(tr.ctx, o))
	}
	if err != nil {
		tr.fail("deleting: %v", err)
	}
}

// finish stops the controller, and removes what other runs could see. The namespace is left to go with the control plane.
func (tr *Trial) finish() {
	if tr.process != nil {
		tr.process.stop()
	}
	for _, f := range slices.Backward(tr.cleanups) {
		f()
	}
	if !tr.usesClusterScope() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(tr.ctx), time.Minute)
	defer cancel()
	objects, _ := tr.list(ctx) // the verdict stands whatever happens here
	for o := range objects {
		if o.key.Namespace == "" {
			_, _ = tr.search.admin.Resource(o.resource).Patch(ctx, o.key.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			_ = tr.remove(ctx, o)
		}
	}
}
