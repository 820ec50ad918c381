package state

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

// An Effect is what the caller of [Next] does next. Each names the [Result] that answers it.
type Effect interface{ effect() }

// A Result is what happened.
type Result interface{ result() }

// Woken is the first result of a turn: the object has come out of the queue. If no field is set, a timer woke it.
type Woken struct {
	// Room says that a budget now has room for a call that it refused.
	Room       bool
	Dependency bool
	// Self is a change to the object that its [Marks] do not show, such as another writer's to its status.
	Self bool
	// Echo is an event that looks like the object's own write, but may hide someone else's.
	Echo   bool
	Resync bool
}

// Unread takes the place of [Woken] if the object could not be read.
type Unread struct{}

// Begin starts a pass. It is answered by [Begun].
type Begin struct {
	// AskPause says to call the author's PauseIf, within Limit.
	AskPause bool
	Limit    time.Duration
}

// Begun has the author's answers about the object as a whole.
type Begun struct {
	PausedBy   string
	HasCleanup bool
	// Key is what the forward sequence is to run for.
	Key string
	Err error
}

// SetFinalizer adds our finalizer under its present name, or removes it. It is answered by [Written].
type SetFinalizer struct{ Present bool }

// Inspect asks the author about a step, by its place in a sequence. It is answered by [Inspected].
type Inspect struct {
	Cleanup bool
	Step    int
}

// Inspected says whether a step applies to the object, and how long it has. Zero means no limit of its own.
type Inspected struct {
	Applies               bool
	GiveUpAfter, Deadline time.Duration
	Err                   error
}

// What a [Run] calls besides steps.
const (
	Reconcile = -1 - iota
	// Prune deletes the children that the pass has not declared.
	Prune
)

// Run calls a step by its place in a sequence, or [Reconcile] or [Prune]. It is answered by [Ran].
type Run struct {
	Cleanup bool
	Step    int
	Limit   time.Duration
	// Forced gives its budgeted calls a try, even during their cool-down.
	Forced bool
}

// Ran is the result of the author's function.
type Ran struct {
	Err      error
	TimedOut bool
	// MayGiveUp is the answer of the step's GiveUpIf.
	MayGiveUp bool
	// Reports are the conditions given to Report. One with no status says to leave it as it is.
	Reports   []metav1.Condition
	RecheckAt time.Time
	// Contested names what the pass wrote again because someone else had overwritten it.
	Contested []string
	Children  Children
}

// Overran says that the function of a [Run] is still running, well past its limit. Give it to a copy of the state,
// which answers with a Save that reports the hang. The real state still awaits its [Ran].
type Overran struct{}

// Save stores the author's status with these conditions, unless that changes nothing. It is answered by [Written].
type Save struct {
	Conditions []metav1.Condition
	// Observed, unless it is zero, goes in status.observedGeneration.
	Observed int64
	// State, Reason and Message describe the object. They are empty if its state has not changed.
	State           status.State
	Reason, Message string
	// Discard says to drop the author's changes first.
	Discard bool
}

// Written is the server's answer to a write. After a conflict, the [Object] must be the server's newer one.
type Written struct{ Err error }

// Rest ends the turn. Keep the state's Memory, and any status that is not saved, for the next.
type Rest struct {
	// Until is when to come back even if nothing happens; zero means never.
	Until time.Time
	// Deferred says that no pass ran, so the reasons in [Woken] must be offered again.
	Deferred bool
	// State and Reason describe the object. They are empty if its state has not changed.
	State  status.State
	Reason string
	// Released says that cleanup has ended, and our finalizer is off.
	Released bool
	// Outcome is the pass's, and Failed says that a real attempt failed in it.
	Outcome outcome.Outcome
	Failed  bool
}

func (Begin) effect()        {}
func (SetFinalizer) effect() {}
func (Inspect) effect()      {}
func (Run) effect()          {}
func (Save) effect()         {}
func (Rest) effect()         {}

func (Woken) result()     {}
func (Unread) result()    {}
func (Begun) result()     {}
func (Inspected) result() {}
func (Ran) result()       {}
func (Overran) result()   {}
func (Written) result()   {}

// A Notice is something to tell people. The caller turns it into an event and a log line.
type Notice struct {
	// State is the one that the object has come to. It is empty for a step that was given up.
	State                 status.State
	Reason, Step, Message string
	Err                   error
}

// Moment is the time and the object as they are when a [Result] arrives.
type Moment struct {
	Now time.Time
	// Jitter is a random number in [0, 1).
	Jitter float64
	// Stopping says that the process is shutting down, which is no failure of the object's.
	Stopping bool
	Object
}

// Object is what the rules need to know of an object.
type Object struct {
	Marks
	Finalizers []string
	// Stored are its conditions as the server last showed them, and Drafted as the author's code has left them.
	Stored, Drafted []metav1.Condition
	// Changed reports whether the author's code has changed any other field of its status.
	Changed func() bool

	// UnwatchedReads says why some of what the pass read cannot be watched. UnwatchedKinds says the same of the
	// controller's own watches, such as those from Owns.
	UnwatchedReads, UnwatchedKinds []error
	// Haunted says that the cleanup of an earlier object of its name has not ended.
	Haunted bool
}

// Marks are the parts of an object whose change runs it at once, and resets its backoff.
type Marks struct {
	Generation       int64
	Retry, Abandon   string
	Paused, Deleting bool
}

// MarksOf returns an object's marks.
func MarksOf(obj metav1.Object) Marks {
	annotations := obj.GetAnnotations()
	return Marks{
		Generation: obj.GetGeneration(),
		Retry:      annotations[status.AnnotationRetry],
		Abandon:    annotations[status.AnnotationAbandon],
		Paused:     annotations[status.AnnotationPaused] == "true",
		Deleting:   obj.GetDeletionTimestamp() != nil,
	}
}
