package why

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/inuse"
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

	Since            time.Time `json:"since,omitzero"`
	TerminatingSince time.Time `json:"terminatingSince,omitzero"`
	Deadline         time.Time `json:"deadline,omitzero"`
	NextAttempt      time.Time `json:"nextAttempt,omitzero"`

	// Guess says that nothing on the object above names this one as its cause.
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
	// byBelay says that Belay's annotations will have an effect.
	byBelay bool
	// held says that the object has a finalizer.
	held bool
}

func conditionsOf(obj *object) []metav1.Condition {
	raw, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", "conditions")
	items, _ := raw.([]any)
	var conditions []metav1.Condition
	for _, item := range items {
		var c metav1.Condition
		if fields, ok := item.(map[string]any); ok && runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &c) == nil {
			conditions = append(conditions, c)
		}
	}
	return conditions
}

// assess reads what an object says of itself.
func assess(name status.Ref, obj *object, now time.Time) *Finding {
	f := &Finding{Object: name.String(), name: name, held: len(obj.GetFinalizers()) > 0}
	conditions := conditionsOf(obj)
	if at := obj.GetDeletionTimestamp(); at != nil {
		// A pod's timestamp is the end of its grace period.
		f.TerminatingSince = at.Add(-time.Duration(ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0)) * time.Second)
	}
	f.assessState(obj, conditions)
	if f.State == Waiting || f.State == Retrying || f.State == Overdue || f.State == Stalled {
		f.readClocks(conditions, now)
	}
	for _, c := range conditions {
		if c.Type == status.Abandoned && c.Status == metav1.ConditionTrue || c.Type == status.Watching && c.Status == metav1.ConditionFalse {
			f.note("%s: %s", strings.ToLower(c.Type), c.Message)
		}
	}
	return f
}

func (f *Finding) note(format string, args ...any) {
	f.Notes = append(f.Notes, Printable(fmt.Sprintf(format, args...)))
}

func (f *Finding) set(state State, c *metav1.Condition) {
	if f.State = state; c != nil {
		f.Reason, f.Message, f.Since = Printable(c.Reason), Printable(c.Message), c.LastTransitionTime.Time
	}
}

func (f *Finding) assessState(obj *object, conditions []metav1.Condition) {
	find := func(conditionType string, s metav1.ConditionStatus) *metav1.Condition {
		if c := meta.FindStatusCondition(conditions, conditionType); c != nil && c.Status == s {
			return c
		}
		return nil
	}
	observed, tracks, _ := unstructured.NestedInt64(obj.Object, "status", "observedGeneration")
	paused, released := find(status.Paused, metav1.ConditionTrue), find(inuse.ConditionReleased, metav1.ConditionFalse)
	state, unready := State(status.StateOf(conditions)), find(status.Ready, metav1.ConditionFalse)
	terminating := !f.TerminatingSince.IsZero()
	switch {
	case paused != nil:
		f.set(Paused, paused)
	case terminating && released != nil:
		f.set(Terminating, released)
	case tracks && observed < obj.GetGeneration() && !terminating:
		f.State, f.Message = Unobserved, fmt.Sprintf("its controller has not seen generation %d; the status is of generation %d", obj.GetGeneration(), observed)
		if observed <= 0 {
			f.Message, f.Since = "no controller has seen it", obj.GetCreationTimestamp().Time
		}
	case state != "" && state != Ready:
		f.set(state, cmp.Or(unready, find(status.Stalled, metav1.ConditionTrue), find(status.Reconciling, metav1.ConditionTrue)))
		if stalled := find(status.Stalled, metav1.ConditionTrue); stalled != nil {
			f.Since = stalled.LastTransitionTime.Time
		}
	case terminating:
		f.set(Terminating, cmp.Or(find("Deleting", metav1.ConditionTrue), unready))
	default:
		f.assessByKstatus(obj, conditions, cmp.Or(unready, find(status.Ready, metav1.ConditionUnknown), find("Available", metav1.ConditionFalse)))
		if f.name.Resource == pods {
			f.assessPod(obj)
		}
	}
}

func (f *Finding) assessByKstatus(obj *object, conditions []metav1.Condition, unready *metav1.Condition) {
	result, err := kstatus.Compute(obj)
	switch {
	case err != nil:
		f.State, f.Message = Unreadable, Printable("its status is malformed: "+err.Error())
		return
	case result.Status == kstatus.FailedStatus:
		f.set(Stalled, unready)
	case result.Status != kstatus.CurrentStatus, unready != nil && obj.GetKind() != "Pod": // a pod that has finished is not Ready
		f.set(NotReady, cmp.Or(unready, firstFalse(conditions)))
	case len(conditions) == 0:
		f.State = Exists
		return
	default:
		f.State = Ready
		return
	}
	if said := Printable(result.Message); result.Status != kstatus.CurrentStatus && !strings.Contains(f.Message, said) {
		f.Message = strings.TrimSuffix(said+"; "+f.Message, "; ")
	}
}

func firstFalse(conditions []metav1.Condition) *metav1.Condition {
	if i := slices.IndexFunc(conditions, func(c metav1.Condition) bool { return c.Status == metav1.ConditionFalse && c.Message != "" }); i >= 0 {
		return &conditions[i]
	}
	return nil
}

func (f *Finding) readClocks(conditions []metav1.Condition, now time.Time) {
	record := state.Lead(state.ReadRecords(conditions))
	progress := meta.FindStatusCondition(conditions, status.Progress)
	f.Step, f.Deadline = Printable(record.Step), record.Deadline
	f.byBelay = progress != nil && (record.Owner != "" || record.Step != "" || len(record.Finished) > 0 || progress.Reason == status.Reconciling || progress.Reason == status.Stalled)
	if f.byBelay && f.State != Stalled {
		f.Since = progress.LastTransitionTime.Time
	}
	f.Message, f.NextAttempt = status.CutNextTry(f.Message)
	if f.State != Overdue && f.State != Stalled && !f.Deadline.IsZero() && now.Sub(f.Deadline) > time.Minute {
		f.State = Overdue
		f.note("guess: its controller is not running, or it would have marked it Stalled at the deadline")
	}
}

// advise says what to do about a root cause.
func (f *Finding) advise() {
	target := f.name.Resource.String() + "/" + f.name.Key.Name
	if f.name.Key.Namespace != "" {
		target = "-n " + f.name.Key.Namespace + " " + target
	}
	switch {
	case f.State == NotFound:
		f.Advice = "create it, or mend what refers to it"
	case f.State == Unreadable:
		f.Advice = "ask someone who may read it to run: kubectl belay why " + target
	case f.State == Paused && strings.Contains(f.Message, status.AnnotationPaused):
		f.Advice = "kubectl belay resume " + target
	case f.State == Paused:
		f.Advice = "end the pause"
	case f.State == Unobserved:
		f.Advice = "check that its controller is running, and read its log"
	case f.Step != "":
		f.Advice = fmt.Sprintf("mend that; or, if what the step would do may be left undone: kubectl annotate %s %s=%s", target, status.AnnotationAbandon, f.Step)
	case f.State == Terminating && f.Reason == inuse.ReasonInUse:
		f.Advice = "delete the objects that use it, or point them elsewhere"
	case f.State == Terminating && !f.held && f.name.Resource == pods:
		f.Advice = "no finalizer holds it: check that its node is up, since the kubelet must end it"
	case f.State == Terminating && !f.held && f.name.Resource == namespaces:
		f.Advice = "if this lasts, check that kube-controller-manager is running, and read its log"
	case f.State == Terminating:
		f.Advice = "check that the controller of each finalizer is running, and read its log; removing a finalizer by hand skips its cleanup"
	case f.byBelay && f.State == Stalled:
		f.Advice = "mend that; editing it, or what it reads, runs it again, and after a fix anywhere else: kubectl belay retry " + target
	case f.byBelay && f.State != Waiting:
		f.Advice = "mend that; it recovers by itself, or at once with: kubectl belay retry " + target
	case f.State == Waiting:
		f.Advice = "nothing yet, unless what it waits for will not come"
	default:
		f.Advice = "mend that; for more: kubectl describe " + target
	}
	f.Advice = Printable(f.Advice)
}

// Printable escapes whatever a terminal might take for a command, or not show.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) || r == utf8.RuneError }) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
