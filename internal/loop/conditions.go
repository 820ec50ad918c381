package loop

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

// onObject reports whether a condition of this type is stored on the object. If
// not, one that the object has is somebody else's, and ours is kept in memory.
func (p *pass[T]) onObject(conditionType string) bool {
	return p.writes(conditionType) || !slices.Contains(status.Types, conditionType)
}

// view returns the conditions of obj as Belay sees them.
func (p *pass[T]) view(obj T) []metav1.Condition {
	ours := slices.DeleteFunc(p.access.Conditions(obj), func(c metav1.Condition) bool { return !p.onObject(c.Type) })
	return append(ours, p.o.unstored...)
}

func (p *pass[T]) readStored() { p.stored = p.view(p.base) }

// split undoes view. Conditions keep their places on the object.
func (p *pass[T]) split(view []metav1.Condition) (onObject, inMemory []metav1.Condition) {
	onObject = slices.DeleteFunc(p.access.Conditions(p.obj), func(c metav1.Condition) bool { return p.onObject(c.Type) })
	for _, c := range view {
		if p.onObject(c.Type) {
			onObject = append(onObject, c)
		} else {
			inMemory = append(inMemory, c)
		}
	}
	// A list that is only in another order is no reason to write.
	stored := p.access.Conditions(p.base)
	place := func(c metav1.Condition) uint {
		return uint(slices.IndexFunc(stored, func(s metav1.Condition) bool { return s.Type == c.Type })) // new ones go last.
	}
	slices.SortStableFunc(onObject, func(a, b metav1.Condition) int { return cmp.Compare(place(a), place(b)) })
	return onObject, inMemory
}

func (p *pass[T]) condition(conditionType string, s metav1.ConditionStatus, reason, message string) metav1.Condition {
	c := metav1.Condition{
		Type: conditionType, Status: s, Reason: reason,
		Message: status.Message(message, status.MaxMessage), ObservedGeneration: p.o.fingerprint.generation,
	}
	status.Stamp(&c, p.stored, p.clock.Now())
	return c
}

// withConditions returns the object's conditions with some set, and others removed unless set.
func (p *pass[T]) withConditions(set []metav1.Condition, unset ...string) []metav1.Condition {
	conditions := slices.DeleteFunc(p.view(p.obj), func(c metav1.Condition) bool {
		return slices.Contains(unset, c.Type) && meta.FindStatusCondition(set, c.Type) == nil
	})
	for i, c := range conditions {
		if ours := meta.FindStatusCondition(set, c.Type); ours != nil {
			conditions[i] = *ours
		} else if !slices.Contains(p.stored, c) {
			// One that the author set by hand must not churn or overflow either.
			status.Stamp(&conditions[i], p.stored, p.clock.Now())
			conditions[i].Message = status.Cut(c.Message, status.MaxMessage)
		}
	}
	for _, c := range set {
		if meta.FindStatusCondition(conditions, c.Type) == nil {
			conditions = append(conditions, c)
		}
	}
	return conditions
}

// outdatedReports returns the parts that still say False although a pass has succeeded without them.
func (p *pass[T]) outdatedReports(reports []metav1.Condition, result outcome.Outcome) []string {
	for _, c := range reports {
		p.reported.LoadOrStore(c.Type, struct{}{})
	}
	var outdated []string
	for _, c := range p.stored {
		if _, isReport := p.reported.Load(c.Type); isReport && result.Done() && c.Status == metav1.ConditionFalse {
			outdated = append(outdated, c.Type)
		}
	}
	return outdated
}

// abandonedCondition adds the steps just given up to those that were before.
func (p *pass[T]) abandonedCondition() []metav1.Condition {
	if len(p.abandoned) == 0 {
		return nil
	}
	var lines []string
	if old := meta.FindStatusCondition(p.stored, status.Abandoned); old != nil {
		lines = append(lines, old.Message)
	}
	for _, a := range p.abandoned {
		lines = append(lines, a.message)
	}
	last := p.abandoned[len(p.abandoned)-1]
	return []metav1.Condition{p.condition(status.Abandoned, metav1.ConditionTrue, last.step, strings.Join(lines, "\n"))}
}
