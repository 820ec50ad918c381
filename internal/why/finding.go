package why

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/belay-k8s/belay/internal/status"
)

// State is how an object stands.
type State string

// The states. The first six are those of an object that Belay reconciles.
const (
	Ready    = State(status.StateReady)
	Waiting  = State(status.StateWaiting)
	Retrying = State(status.StateRetrying)
	Overdue  = State(status.StateOverdue)
	Stalled  = State(status.StateStalled)
	Paused   = State(status.StatePaused)

	// Exists is an object that has no conditions to tell more.
	Exists      State = "Exists"
	NotReady    State = "NotReady"
	Unobserved  State = "Unobserved"
	Terminating State = "Terminating"
	NotFound    State = "NotFound"
	Unreadable  State = "Unreadable"
)

func (s State) well() bool { return s == Ready || s == Exists }

// A Finding is one object's part in the answer. Its JSON is the output of -o json.
type Finding struct {
	Object  string `json:"object"`
	State   State  `json:"state"`
	Step    string `json:"step,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Unsure says that the object exists, and that nothing shows whether it works.
	Unsure bool `json:"unsure,omitempty"`

	Since            time.Time `json:"since,omitzero"`
	TerminatingSince time.Time `json:"terminatingSince,omitzero"`
	Deadline         time.Time `json:"deadline,omitzero"`
	GiveUpAt         time.Time `json:"giveUpAt,omitzero"`
	NextAttempt      time.Time `json:"nextAttempt,omitzero"`

	// Guess says that nothing on the object above shows that this one is its cause.
	Guess bool `json:"guess,omitempty"`
	// Repeated says that the object is explained elsewhere in the tree.
	Repeated bool     `json:"repeated,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	// Advice is what to do next. Only a root cause has it.
	Advice string `json:"advice,omitempty"`

	Causes []*Finding `json:"causes,omitempty"`
	// Omitted counts further causes that are not shown.
	Omitted int `json:"omitted,omitempty"`

	name status.Ref
	// obj is nil if the object could not be read.
	obj *object
	// links lead to the causes. Findings are shared, so links may form a cycle; Causes is the tree that is made of them.
	links []link
	// remedy becomes the advice if this is a root cause.
	remedy string
	// likeness is the same for objects that fail for one reason, such as the pods of a workload.
	likeness string
	// blamed says that the object is in another's way, even if it is well in itself.
	blamed bool
	// idle says that the object is not ready because someone wants it so, or because it is at work.
	idle bool
	// mute says that nothing was found to explain the trouble.
	mute bool
	// spare says that the object is in trouble only if something uses it.
	spare bool
	// ended says that the object is the record of a failed attempt, which a later one may have made good.
	ended bool
	// byBelay says that Belay's annotations will have an effect.
	byBelay bool
	// failingSince is set where Since starts again with each crash.
	failingSince time.Time
	// logOf says which log tells more, and log has its last lines. They are for the terminal alone.
	logOf *corev1.PodLogOptions
	log   []string
}

type link struct {
	to    *Finding
	guess bool
}

func newFinding(name status.Ref, state State) *Finding {
	return &Finding{Object: Printable(name.String()), name: name, State: state}
}

// troubled reports whether the object can be the cause of another's trouble.
func (f *Finding) troubled() bool { return f.blamed || !f.State.well() && f.State != Unreadable }

// kind is the key of the object's rule, or empty if it could not be read.
func (f *Finding) kind() string {
	if f.obj == nil {
		return ""
	}
	return f.obj.resource.groupKind().String()
}

func (f *Finding) terminating() bool { return !f.TerminatingSince.IsZero() }

// explained reports whether a cause has been found.
func (f *Finding) explained() bool {
	return slices.ContainsFunc(f.links, func(l link) bool { return l.to.troubled() })
}

func (f *Finding) link(to *Finding, guess bool) {
	if to.name != f.name && !slices.ContainsFunc(f.links, func(l link) bool { return l.to.name == to.name }) {
		f.links = append(f.links, link{to, guess})
	}
}

func (f *Finding) say(format string, args ...any) { f.Message = oneLine(fmt.Sprintf(format, args...)) }

// fault says what is wrong with an object whose own status does not.
func (f *Finding) fault(format string, args ...any) {
	if f.State.well() {
		f.State = NotReady
	}
	f.say(format, args...)
}

// unsure says why there is no verdict.
func (f *Finding) unsure(format string, args ...any) {
	f.State, f.Unsure = Exists, true
	f.say(format, args...)
}

func (f *Finding) advise(format string, args ...any) {
	f.remedy = oneLine(fmt.Sprintf(format, args...))
}

func (f *Finding) note(format string, args ...any) {
	if text := oneLine(fmt.Sprintf(format, args...)); !slices.Contains(f.Notes, text) {
		f.Notes = append(slices.Clip(f.Notes), text) // copies of a finding share the array
	}
}

// blame links f to an object that is in its way, and returns that cause. What it says holds only for f.
func (f *Finding) blame(obj *object, format string, args ...any) *Finding {
	cause := newFinding(obj.name, Exists)
	cause.obj, cause.blamed = obj, true
	cause.say(format, args...)
	f.link(cause, false)
	return cause
}

// alone returns a copy with no causes.
func (f *Finding) alone() *Finding {
	alone := *f
	alone.Causes, alone.Omitted = nil, 0
	return &alone
}
