package state

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

// This file is a small world around Next: one object, its server, its author and the people who edit it.
// At each point one thing happens by default, and every other thing that could is a fault.

const (
	finalizer = "test/ours"
	window    = 10 * time.Second
	hold      = 20 * time.Minute
)

var testPlan = Plan{
	Owner: finalizer, Reconcile: true, Steps: []Step{{Name: "Migrating"}}, Cleanup: []Step{{Name: "Detaching"}, {Name: "Dropping"}},
	Deadline: time.Minute, Timeout: time.Minute, Conditions: status.Types,
}

// work is a set of the author's functions: Reconcile, and then the steps of testPlan.
type work uint8

var workNames = []string{"Reconcile", "Migrating", "Detaching", "Dropping"}

func workNamed(names ...string) (w work) {
	for _, name := range names {
		w |= 1 << slices.Index(workNames, name)
	}
	return w
}

func nameOf(e Run) string {
	if e.Step < 0 {
		return "Reconcile"
	}
	return testPlan.sequence(e.Cleanup)[e.Step].Name
}

// stored is an object. Each function that succeeds leaves a note in its status.
type stored struct {
	Marks
	finalizers []string
	conditions []metav1.Condition
	notes      work
}

func (o stored) record() Record { return Lead(ReadRecords(o.conditions)) }

type transition func(State, Moment, Result) (State, Effect, []Notice)

// world is a value: a copy goes its own way.
type world struct {
	next    transition
	now     time.Time
	server  stored
	gone    bool
	story   *event
	turns   int
	broken  string
	history history

	// These are the controller's, and a crash loses them.
	state   State
	effect  Effect
	read    stored
	unsaved work

	// A fault that lasts makes every function return failure until then.
	failure error
	until   time.Time
}

type event struct {
	text   string
	before *event
}

func (e *event) String() string {
	var texts []string
	for ; e != nil; e = e.before {
		texts = append(texts, e.text)
	}
	slices.Reverse(texts)
	return strings.Join(texts, ", ")
}

// A move is one thing that can happen next.
type move struct {
	name string
	do   func(*world)
}

func newWorld(next transition, others ...string) world {
	w := world{next: next, now: time.Unix(1_800_000_000, 400_000_000), server: stored{Marks: Marks{Generation: 1}, finalizers: others}}
	w.wake(Woken{})
	return w
}

// answer gives Next a result, and answers at once whatever leaves no choice.
func (w *world) answer(r Result) {
	at := Moment{Now: w.now, Jitter: 0.5, Object: Object{
		Marks: w.read.Marks, Finalizers: w.read.finalizers, Stored: w.read.conditions, Drafted: w.read.conditions,
		Changed: func() bool { return w.unsaved != 0 },
	}}
	var notices []Notice
	w.state, w.effect, notices = w.next(w.state, at, r)
	w.check(notices)
	switch e := w.effect.(type) {
	case Begin:
		w.answer(Begun{HasCleanup: true})
	case Inspect:
		r := Inspected{Applies: true}
		if e.Cleanup && e.Step == 0 {
			r.GiveUpAfter = window
		}
		w.answer(r)
	case Save:
		if e.Discard {
			w.unsaved = 0
		}
		if w.unsaved == 0 && slices.Equal(e.Conditions, w.read.conditions) {
			w.answer(Written{})
		}
	}
}

func (w *world) wake(why Woken) {
	if w.gone = w.server.Deleting && !slices.Contains(w.server.finalizers, finalizer); w.gone {
		return
	}
	w.turns++
	w.read, w.state = w.server, New(&testPlan, w.state.Memory)
	w.answer(why)
}

func (w *world) crash() {
	w.state, w.unsaved = State{}, 0
	w.history.crashed()
	w.wake(Woken{})
}

var (
	errBoom     = errors.New("boom")
	errConflict = apierrors.NewConflict(schema.GroupResource{}, "w", errBoom)
	errInvalid  = apierrors.NewInvalid(schema.GroupKind{}, "w", nil)
	errWait     = outcome.New(outcome.Wait, "NotYet", "not yet")
	errStall    = outcome.New(outcome.Stall, "Bad", "bad")
	errHold     = &outcome.Part{Kind: outcome.Retry, Reason: "Throttled", Err: errBoom, Hold: hold}
	errRefused  = &outcome.Part{Kind: outcome.Retry, Reason: "Unavailable", Err: errBoom, Refused: true}
)

// edits are what people do, at any time.
var edits = []move{
	{"edit", func(w *world) { w.server.Generation++ }},
	{"pause", func(w *world) { w.server.Paused = true }},
	{"abandon", func(w *world) { w.server.Abandon = "Dropping" }},
	{"delete", (*world).delete},
}

func (w *world) delete() {
	if !w.server.Deleting {
		w.server.Deleting, w.server.Generation = true, w.server.Generation+1
	}
}

// moves returns what can happen next. The first is no fault.
func (w *world) moves() []move {
	switch w.effect.(type) {
	case Run:
		return runMoves
	case Rest:
		return restMoves
	}
	return writeMoves
}

var runMoves, writeMoves, restMoves []move

func init() {
	returning := func(name string, err error, lasting time.Duration) move {
		return move{name, func(w *world) {
			w.failure, w.until = err, w.now.Add(lasting)
			w.ran(err)
		}}
	}
	const long = 70 * time.Second // past the deadline
	runMoves = []move{
		{"run", func(w *world) {
			if !w.now.Before(w.until) {
				w.failure = nil
			}
			w.ran(w.failure)
		}},
		returning("error", errBoom, 0), returning("wait", errWait, 0), returning("stall", errStall, 0),
		returning("conflict", errConflict, 0), returning("Retry-After", errHold, 0),
		returning("lasting error", errBoom, long), returning("lasting wait", errWait, long), returning("lasting refusal", errRefused, long),
		{"crash in the function", (*world).crash},
	}

	writeMoves = []move{
		{"write", func(w *world) {
			w.apply()
			w.read, w.unsaved = w.server, w.unsaved&^w.server.notes
			w.answer(Written{})
		}},
		{"failed write", func(w *world) { w.history.writeFailed = true; w.answer(Written{Err: errBoom}) }},
		{"lost reply", func(w *world) { w.history.writeFailed = true; w.apply(); w.answer(Written{Err: errBoom}) }},
		{"refused write", func(w *world) { w.history.refused(); w.answer(Written{Err: errInvalid}) }},
		{"crash before the write", (*world).crash},
		{"crash after the write", func(w *world) { w.apply(); w.crash() }},
	}
	for _, edit := range append([]move{{"touch", func(*world) {}}}, edits...) {
		writeMoves = append(writeMoves, move{"conflict with " + edit.name, func(w *world) {
			edit.do(w)
			w.read = w.server
			w.answer(Written{Err: errConflict})
		}})
	}

	restMoves = []move{
		{"go on", (*world).goOn},
		{"restart", (*world).crash},
		{"resync", func(w *world) { w.wake(Woken{Resync: true, Self: true}) }},
		{"dependency", func(w *world) { w.history.mayRun = time.Time{}; w.wake(Woken{Dependency: true}) }},
		{"an hour down", func(w *world) { w.now = w.now.Add(time.Hour); w.crash() }},
	}
	for _, edit := range edits {
		restMoves = append(restMoves, move{edit.name, func(w *world) { edit.do(w); w.wake(Woken{Self: true}) }})
	}
}

func (w *world) ran(err error) {
	e, _ := w.effect.(Run)
	if w.history.ran(w, nameOf(e), err); err == nil {
		w.unsaved |= workNamed(nameOf(e)) &^ w.read.notes
	}
	w.answer(Ran{Err: err, MayGiveUp: true})
}

// apply carries out the write that is asked for.
func (w *world) apply() {
	switch e := w.effect.(type) {
	case Save:
		w.server.conditions, w.server.notes = e.Conditions, w.server.notes|w.unsaved
		w.checkStored()
	case SetFinalizer:
		w.server.finalizers = slices.DeleteFunc(slices.Clone(w.server.finalizers), func(name string) bool { return name == finalizer })
		if e.Present {
			w.server.finalizers = append(w.server.finalizers, finalizer)
		}
	default:
		panic(fmt.Sprintf("%T is no write", e))
	}
}

// goOn moves the object on towards the end of its life, with no help that it should not need.
func (w *world) goOn() {
	rest, _ := w.effect.(Rest)
	switch {
	case w.server.Marks != w.state.Seen: // the event of a change that a conflict has shown
	case !rest.Until.IsZero():
		w.now = rest.Until
	case w.server.Paused:
		w.now, w.server.Paused = w.now.Add(time.Hour), false
		w.history.paused(time.Hour)
	default:
		w.delete()
	}
	w.wake(Woken{})
}

// explore plays every life with up to so many faults. It stops at the first that breaks an invariant, and returns it.
func (w world) explore(faults int, lives *int) *world {
	for !w.gone && w.broken == "" {
		moves := w.moves()
		for _, m := range moves[1:] {
			if faults == 0 {
				break
			}
			other := w
			other.play(m)
			if bad := other.explore(faults-1, lives); bad != nil {
				return bad
			}
		}
		w.play(moves[0])
	}
	if *lives++; w.broken != "" {
		return &w
	}
	return nil
}

func (w *world) play(m move) {
	w.story = &event{m.name, w.story}
	m.do(w)
}
