package belaytest

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/status"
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
	// ending is closed before the controller is stopped for the last time.
	ending chan struct{}
	// tap is on the controller's requests.
	tap *apicall.Tap
	// process is the controller, and working says that its workers have started.
	process atomic.Pointer[process]
	working atomic.Bool

	// These belong to the scenario's goroutine.
	setup func(ctrl.Manager) error
	// deposed is a leader that goes on although another has taken over.
	deposed    *process
	players    []*process
	cleanups   []func()
	invariants []func() error
	ledgers    []func() []string
	horizon    time.Duration
	// objects are as they were last read, and garbage are those whose owners have gone.
	objects map[created]*unstructured.Unstructured
	garbage []created
	// withheld says that the fault has kept the scenario from creating an object.
	withheld bool
	// A clean run has the state before Start and after each step, and remarks for the search's notes.
	states  []state
	remarks []string

	// books is the ledger as a clean run last saw it, and strayChange one for which there was no call.
	books struct {
		sync.Mutex
		last  []string
		calls atomic.Int64
	}
	strayChange string
	reading     sync.Mutex // a scenario's ledger need not be safe for concurrent use

	mu sync.Mutex
	// over says that the run has shown all that it can.
	over bool
	record
}

// created is an object that the scenario made.
type created struct {
	resource schema.GroupVersionResource
	key      client.ObjectKey
}

// stopTrial is the panic that leaves a scenario early.
type stopTrial struct{}

func (s *search) try(ctx context.Context, p *plan) *Trial {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tr := &Trial{search: s, plan: p, ctx: ctx, ending: make(chan struct{}), Clock: NewClock().Freeze(), horizon: horizon, record: newRecord()}
	tr.careful = p == nil
	tr.tap = &apicall.Tap{Delivered: tr.delivered}
	tr.tap.Intercept(tr.byController)
	defer tr.finish()

	tr.until(func() {
		tr.prepare()
		s.scenario(tr)
	})
	if !locked(tr, func() bool { return tr.finding != "" || tr.over }) {
		tr.until(tr.tearDown)
	}
	return tr
}

// until runs f to its end, or to where the trial stops it. Any other panic, such as a failed assertion of Ginkgo's, fails the run.
func (tr *Trial) until(f func()) {
	defer func() {
		r := recover()
		if _, stopped := r.(stopTrial); r != nil && !stopped {
			tr.fail("the scenario panics: %v\n%s", r, debug.Stack())
		}
	}()
	f()
}

// end leaves the scenario, with nothing more to check.
func (tr *Trial) end() {
	tr.change(func() { tr.over = true })
	panic(stopTrial{})
}

// skipToTearDown leaves the scenario. What it has created must still be deletable.
func (tr *Trial) skipToTearDown() {
	tr.interrupt()
	panic(stopTrial{})
}

func (tr *Trial) prepare() {
	s := tr.search
	var err error
	tr.Client, err = client.New(tapped(s.cp.Config, tr.byScenario), client.Options{Scheme: s.Scheme, Mapper: s.mapper})
	tr.Must(err)
	ns := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
	ns.SetGenerateName(trialPrefix)
	ns, err = s.admin.Resource(namespaces).Create(tr.ctx, ns, metav1.CreateOptions{})
	tr.Must(err)
	tr.Namespace = ns.GetName()
	tr.Options = tr.defaultOptions()
}

var namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")

func tapped(config *rest.Config, hook apicall.Hook) *rest.Config {
	tap := &apicall.Tap{}
	tap.Intercept(hook)
	return tap.Wrap(config)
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
	if tr.withheld && !tr.struck() { // the scenario needs the object itself
		tr.end()
	}
	if !tr.cutShort() { // or else the scenario has tripped over a deletion that was the fault
		tr.fail("%v", err)
	}
	panic(stopTrial{})
}

// Ledger gives the run a way to list what exists in an outside service. The list
// counts as part of the state, and must end as it began. Call it before Start.
func (tr *Trial) Ledger(list func() []string) { tr.ledgers = append(tr.ledgers, list) }

func (tr *Trial) ledger() (entries []string) {
	tr.reading.Lock()
	defer tr.reading.Unlock()
	for _, list := range tr.ledgers {
		entries = append(entries, list()...)
	}
	return entries
}

// Invariant adds a check that must hold whenever the controller is idle, during a fault too.
func (tr *Trial) Invariant(check func() error) { tr.invariants = append(tr.invariants, check) }

// Start runs the controller. After a crash, setup is called again with a new manager.
func (tr *Trial) Start(setup func(ctrl.Manager) error) {
	tr.setup = setup
	if tr.plan == nil {
		tr.states = append(tr.states, tr.snapshot(true))
	}
	tr.catchUp()
	tr.launch()
	tr.settle()
}

// catchUp keeps the clock from being behind the times that the API server has put on objects.
func (tr *Trial) catchUp() { tr.Clock.Advance(max(0, time.Since(tr.Clock.Now()))) }

// Do is a step of any kind, such as a change in an outside service.
func (tr *Trial) Do(what string, f func() error) { tr.do(step{what: what}, f) }

func (tr *Trial) do(s step, f func() error) {
	if tr.process.Load() == nil { // before Start it only sets the scene
		tr.Must(f())
		return
	}
	tr.catchUp()
	tr.beginStep(s)
	for _, o := range tr.garbage { // it may be in the way of what the step makes
		tr.Must(tr.remove(tr.ctx, o))
	}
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
			if obj.GetName() == "" && obj.GetGenerateName() != "" { // the run must know it before the controller does
				obj.SetName(obj.GetGenerateName() + rand.String(5))
			}
			o := created{resource, client.ObjectKeyFromObject(obj)}
			tr.change(func() { tr.created, tr.originals[o] = append(tr.created, o), status.Clone(obj) })
			if tr.withholds(o) {
				tr.withheld = true
				continue
			}
			if err := tr.Client.Create(tr.ctx, obj); err != nil {
				return err
			}
			tr.change(func() { tr.uids[obj.GetUID()] = true })
		}
		return nil
	})
}

// Edit is a step that reads obj afresh, calls change, and stores it.
func (tr *Trial) Edit(obj client.Object, change func()) {
	tr.Do("edit "+tr.names([]client.Object{obj}), func() error {
		return untilNoConflict(func() error {
			if err := tr.Client.Get(tr.ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
				return err
			}
			change()
			return tr.Client.Update(tr.ctx, obj)
		})
	})
}

// untilNoConflict tries for longer than client-go does, since a busy machine loses many races.
func untilNoConflict(f func() error) error {
	return retry.RetryOnConflict(wait.Backoff{Steps: 20, Duration: tick, Factor: 1.3, Jitter: 1}, f)
}

// Delete is a step that deletes objects. What the scenario leaves is deleted at its end, the last created first.
func (tr *Trial) Delete(objs ...client.Object) {
	tr.do(step{"delete " + tr.names(objs), true}, func() error {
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

// remove deletes an object at once: no kubelet would end a pod's grace period.
func (tr *Trial) remove(ctx context.Context, o created) error {
	defer tr.touch(o.resource.Resource)
	err := tr.search.admin.Resource(o.resource).Namespace(o.key.Namespace).Delete(ctx, o.key.Name, metav1.DeleteOptions{
		GracePeriodSeconds: ptr.To(int64(0)), PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
	})
	return client.IgnoreNotFound(err)
}

// tearDown deletes the reconciled objects and then, once those are gone, what they may have needed.
func (tr *Trial) tearDown() {
	if tr.process.Load() == nil {
		tr.Must(errors.New("the scenario never called Start"))
	}
	tr.change(func() { tr.tearingDown = true })
	all, own := tr.createdSoFar(), tr.search.reconciled
	if tr.plan == nil {
		own = tr.reconciledResources()
	}
	slices.Reverse(all)
	for _, reconciled := range []bool{true, false} {
		tr.beginStep(step{"delete what is left", true})
		for _, o := range all {
			if own[o.resource] == reconciled {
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

// finish stops the controller, and removes what other runs could see or would lack, such as a Service's address.
// The namespace is left to go with the control plane.
func (tr *Trial) finish() {
	tr.change(func() { tr.over = true })
	close(tr.ending)
	if p := tr.process.Load(); p != nil {
		p.stop()
	}
	for _, f := range slices.Backward(tr.cleanups) {
		f()
	}
	private := func(r schema.GroupVersionResource) bool { return r.Resource != "services" && tr.isNamespaced(r) }
	ctx, cancel := context.WithTimeout(context.WithoutCancel(tr.ctx), time.Minute)
	defer cancel()
	objects, _ := tr.list(ctx, slices.DeleteFunc(tr.resources(), private)) // the verdict stands whatever happens here
	for o, obj := range objects {
		if len(obj.GetFinalizers()) > 0 {
			_, _ = tr.search.admin.Resource(o.resource).Namespace(o.key.Namespace).
				Patch(ctx, o.key.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
		_ = tr.remove(ctx, o)
	}
}
