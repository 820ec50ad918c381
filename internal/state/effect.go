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

// Woken starts everything: the object has come out of the queue, for these reasons or for an alarm.
type Woken struct {
	// Room is a budget's word that a refused call may now go ahead.
	Room       bool
	Dependency bool
	// Self is a change to the object that its [Marks] do not show, such as another writer's to its status.
	Self bool
	// Echo may be nothing but the object's own write.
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

// Ran is what the author's function came to.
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

// Overran says that the function of a [Run] is still running, well past its limit. Give it to
// a copy of the state, which then only reports that: the real one still awaits its [Ran].
type Overran struct{}

// Save stores the author's status with these conditions, unless that changes nothing. It is answered by [Written].
type Save struct {
	Conditions []metav1.Condition
	// Observed, unless it is zero, goes in status.observedGeneration.
	Observed int64
	// State, Reason and Message say how the object stands, unless they are empty: then it stands as before.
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
	// State and Reason say how the object stands, unless they are empty: then it stands as before.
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

// A Notice is news for a person, to become an event and a log line.
type Notice struct {
	// State is the one that the object has come to. It is empty for a step that was given up.
	State                 status.State
	Reason, Step, Message string
	Err                   error
}

// Moment is the world as it is when a [Result] comes.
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

	// UnwatchedReads and UnwatchedKinds say why some of what the pass read, and of the controller's standing watches, cannot wake it.
	UnwatchedReads, UnwatchedKinds []error
	// Haunted says that the cleanup of an earlier object of its name has not ended.
	Haunted bool
}

// Marks are what of an object restarts its backoff when it changes.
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
