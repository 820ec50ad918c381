package belaytest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// lagTime is how long, on the run's clock, a cache lags, two leaders overlap, or another controller's mark stays.
const lagTime = 2 * time.Second

func clusterRules() []rule {
	return []rule{{
		fault: FaultWatchLag, story: "a write does not reach the cache for a while, and the controller runs again meanwhile",
		applies: anyWrite, judge: (*Trial).checkNotTooMany,
		strike: func(tr *Trial, _ context.Context, c *call, send sender) (*http.Response, error) {
			tr.lastFor(lagTime, tr.tap.Hold(c.resource.Resource)) // for an outside call, that is all of them
			tr.Clock.At(tr.Clock.Now().Add(lagTime/2), func() { tr.process.Load().resync() })
			return send()
		},
	}, {
		fault: FaultWatchDrop, story: "every watch is cut",
		applies: anyWrite,
		strike: func(tr *Trial, _ context.Context, _ *call, send sender) (*http.Response, error) {
			tr.tap.Drop()
			return send()
		},
	}, {
		fault: FaultDelete, story: "the object is deleted in the middle of a pass",
		applies: anyWork,
		strike: func(tr *Trial, _ context.Context, _ *call, send sender) (*http.Response, error) {
			tr.deleteNow(tr.reconciledObjects())
			return send()
		},
	}, {
		fault: FaultDeleteNamespace, story: "the namespace is deleted, and what the object needs goes first",
		applies: func(s *search, c *call) bool {
			return anyWork(s, c) && slices.ContainsFunc(s.clean.created, func(o created) bool { return o.key.Namespace != "" })
		},
		strike: (*Trial).deleteNamespace,
	}, {
		fault: FaultDeleteRace, story: "a DELETE that found no finalizer removes the object just after it got one",
		applies: func(s *search, c *call) bool { return c.firstFinalizer && s.reconciled[c.resource] },
		strike:  (*Trial).raceFinalizer,
	}, {
		fault: FaultForeignFinalizer, story: "another controller adds a finalizer between a read and a write",
		applies: func(s *search, c *call) bool {
			return c.edits() && c.subresource == "" && s.isScenarios(c) && !s.clean.steps[c.step].deletes
		},
		strike: (*Trial).interpose, resyncs: true,
	}, {
		fault: FaultForeignStatus, story: "another controller adds a condition between a read and a write",
		applies: func(s *search, c *call) bool { return c.subresource == "status" && c.hasConditions && s.isScenarios(c) },
		strike:  (*Trial).interpose, resyncs: true,
	}, {
		fault: FaultTwoLeaders, story: "the leader freezes just before a write, another does the work, and the first goes on",
		applies: anyWrite, strike: (*Trial).freeze, resyncs: true,
	}, {
		fault: FaultRestore, story: "at the end of the step the store goes back to just before a write",
		applies: func(_ *search, c *call) bool { return c.writes && !c.outside },
		strike: func(tr *Trial, _ context.Context, _ *call, send sender) (*http.Response, error) {
			tr.backUp()
			return send()
		},
		then: (*Trial).restore, resyncs: true, regenerates: true,
	}}
}

func (s *search) isScenarios(c *call) bool { return slices.Contains(s.clean.created, c.object) }

func (tr *Trial) deleteNow(doomed []created) {
	tr.interrupt()
	for _, o := range doomed {
		tr.check("deleting", tr.remove(tr.ctx, o))
	}
}

// deleteNamespace plays the namespace controller, since the real one takes 5 s.
func (tr *Trial) deleteNamespace(_ context.Context, _ *call, send sender) (*http.Response, error) {
	tr.deleteNow([]created{{namespaces, client.ObjectKey{Name: tr.Namespace}}})
	objects, err := tr.list(tr.ctx, tr.resources())
	tr.check("listing", err)
	// What the reconciled objects need goes first, which is the worst that can happen.
	for _, reconciled := range []bool{false, true} {
		tr.deleteNow(slices.DeleteFunc(slices.Collect(maps.Keys(objects)), func(o created) bool {
			return o.key.Namespace == "" || tr.search.reconciled[o.resource] != reconciled
		}))
	}
	return send()
}

// raceFinalizer does in etcd what the API server does once it has seen no finalizer: it deletes whatever is there.
func (tr *Trial) raceFinalizer(ctx context.Context, c *call, send sender) (*http.Response, error) {
	resp, err := send()
	if err != nil || resp.StatusCode != http.StatusOK {
		return resp, err
	}
	tr.interrupt()
	tr.awaitEvent(ctx, c.resource.Resource)
	tr.expectEvent(c.resource.Resource)
	tr.check("deleting in etcd", tr.search.store.remove(tr.ctx, c.object))
	// The controller gets its best chance: its cache knows before it goes on.
	tr.awaitEvent(ctx, c.resource.Resource)
	return resp, nil
}

func (tr *Trial) backUp() {
	revision, err := tr.search.store.revision(tr.ctx)
	tr.check("reading etcd", err)
	tr.change(func() { tr.backup = max(tr.backup, revision) })
}

func (tr *Trial) restore() {
	tr.rest(0) // a real store does not go back one object at a time, under a pass
	tr.remark("the store goes back")
	release := tr.tap.Hold("")
	defer release()
	tr.Must(tr.search.store.rewind(tr.ctx, tr.Namespace, locked(tr, func() int64 { return tr.backup })))
	release()
	tr.rest(0)
	tr.comeToClean()
}

// freeze holds the call until the scenario's goroutine has let a second leader work.
func (tr *Trial) freeze(ctx context.Context, _ *call, send sender) (*http.Response, error) {
	thawed := make(chan struct{})
	tr.change(func() { tr.thaw, tr.inFlight = sync.OnceFunc(func() { close(thawed) }), tr.inFlight-1 })
	select {
	case <-thawed:
	case <-ctx.Done():
	case <-tr.ending:
	}
	tr.change(func() { tr.inFlight++ })
	return send()
}

// tendLeaders starts the second leader, and stops the first once it has gone on and has nothing left to do.
func (tr *Trial) tendLeaders() {
	var thaw func()
	if tr.change(func() { thaw, tr.thaw = tr.thaw, nil }); thaw != nil {
		first := tr.process.Load()
		tr.Cleanup(first.stop)
		tr.remark("a second leader starts")
		tr.launch()
		tr.lastFor(lagTime, func() {
			tr.remark("the first leader goes on")
			tr.deposed = first
			thaw()
		})
	}
	if tr.deposed != nil && tr.deposed.idle() {
		tr.deposed.stop()
		tr.deposed = nil
	}
}

// A mark is what another controller puts on an object.
type mark struct {
	name, subresource string
	has               func(*unstructured.Unstructured) bool
	set               func(obj *unstructured.Unstructured, on bool)
}

const foreignName = "test.belay.dev/Foreign"

var foreignFinalizer = &mark{
	name: "finalizer",
	has:  func(obj *unstructured.Unstructured) bool { return controllerutil.ContainsFinalizer(obj, foreignName) },
	set: func(obj *unstructured.Unstructured, on bool) {
		if controllerutil.RemoveFinalizer(obj, foreignName); on {
			controllerutil.AddFinalizer(obj, foreignName)
		}
	},
}

var foreignCondition = &mark{
	name: "condition", subresource: "status",
	has: func(obj *unstructured.Unstructured) bool { return slices.ContainsFunc(conditionsOf(obj), isForeign) },
	set: func(obj *unstructured.Unstructured, on bool) {
		conditions := slices.DeleteFunc(conditionsOf(obj), isForeign)
		if on {
			conditions = append(conditions, map[string]any{
				"type": foreignName, "status": "True", "reason": "Foreign", "message": injected, "lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
			})
		}
		_ = unstructured.SetNestedSlice(obj.Object, conditions, "status", "conditions") // a status is a map
	},
}

func conditionsOf(obj *unstructured.Unstructured) []any {
	conditions, _, _ := unstructured.NestedSlice(obj.Object, "status", "conditions")
	return conditions
}

func isForeign(condition any) bool {
	fields, _ := condition.(map[string]any)
	return fields["type"] == foreignName
}

// interpose puts a mark on the object of a write that is on its way, and takes it off a little later.
func (tr *Trial) interpose(_ context.Context, c *call, send sender) (*http.Response, error) {
	m := foreignFinalizer
	if c.subresource == foreignCondition.subresource {
		m = foreignCondition
	}
	set := func(on bool) (*unstructured.Unstructured, error) {
		return tr.edit(c.object, m.subresource, func(obj *unstructured.Unstructured) { m.set(obj, on) })
	}
	if obj, err := set(true); err != nil || !m.has(obj) { // the object is going, or its schema has no room for the mark
		return send()
	}
	tr.change(func() { tr.mark, c.marked = m, true })
	tr.lastFor(lagTime, func() {
		tr.change(func() { tr.mark = nil })
		_, err := set(false)
		tr.check("removing the other controller's "+m.name, client.IgnoreNotFound(err))
	})
	return send()
}

// checkMark looks at the reply to a write that was made while the mark was on. It may hold an object or a conflict.
func (tr *Trial) checkMark(c *call, obj *unstructured.Unstructured) {
	var err error
	tr.change(func() {
		m := tr.mark
		if m == nil || !c.marked || c.object != tr.hit.object || c.subresource != m.subresource || c.pass != tr.hit.pass {
			return
		}
		if obj != nil && !m.has(obj) {
			err = fmt.Errorf("%q dropped another controller's %s; lock the write to the version that was read", c.what, m.name)
		}
		const futile = 4 // as many tries as client-go's shortest retry makes
		if c.code == http.StatusConflict && c.pass != nil {
			if c.pass.staleWrites++; c.pass.staleWrites >= futile {
				err = errors.New("after a conflict the controller sends the same stale object again and again; read it anew in each try")
			}
		}
	})
	if err != nil {
		tr.fail("%v", err)
	}
}

// edit changes an object as someone else would.
func (tr *Trial) edit(o created, subresource string, change func(*unstructured.Unstructured)) (obj *unstructured.Unstructured, err error) {
	objects, part := tr.search.admin.Resource(o.resource).Namespace(o.key.Namespace), slices.DeleteFunc([]string{subresource}, func(s string) bool { return s == "" })
	err = untilNoConflict(func() error {
		if obj, err = objects.Get(tr.ctx, o.key.Name, metav1.GetOptions{}); err != nil {
			return err
		}
		change(obj)
		tr.expectEvent(o.resource.Resource)
		obj, err = objects.Update(tr.ctx, obj, metav1.UpdateOptions{}, part...)
		return err
	})
	return obj, err
}
