package state

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A leader that was frozen in a step must not store that step's status over the status of the leader that has finished it.
func TestALeaderThatWasOvertakenDropsItsStatus(t *testing.T) {
	at := func(stored []metav1.Condition) Moment {
		return Moment{Now: time.Unix(1_800_000_000, 0), Object: Object{
			Marks: Marks{Generation: 1}, Finalizers: []string{finalizer}, Stored: stored, Drafted: stored, Changed: func() bool { return true },
		}}
	}
	pass := func(stepReturns error) (State, Save) {
		s, _, _ := Next(New(&testPlan, Memory{}), at(nil), Woken{})
		var e Effect
		for _, r := range []Result{Begun{HasCleanup: true}, Ran{}, Inspected{Applies: true}, Ran{Err: stepReturns}} {
			s, e, _ = Next(s, at(nil), r)
		}
		return s, e.(Save)
	}
	_, finished := pass(nil)
	_, waiting := pass(errWait)

	for _, ours := range []error{nil, errWait, errBoom} {
		g := NewWithT(t)
		s, _ := pass(ours)
		_, e, _ := Next(s, at(waiting.Conditions), Written{Err: errConflict})
		g.Expect(e).To(HaveField("Discard", false), "the other leader is no further on")

		s, e, _ = Next(s, at(finished.Conditions), Written{Err: errConflict})
		g.Expect(e).To(Equal(Save{Conditions: finished.Conditions, Discard: true}))
		s, e, _ = Next(s, at(finished.Conditions), Written{})
		g.Expect(e).To(Equal(Rest{Until: at(nil).Now}))
		g.Expect(s.kept).To(BeNil())
	}

	s, _ := pass(errWait)
	s, _, _ = Next(s, at(nil), Written{Err: errBoom})
	later := at(finished.Conditions)
	later.Now = later.Now.Add(time.Minute)
	_, e, _ := Next(New(&testPlan, s.Memory), later, Woken{})
	NewWithT(t).Expect(e).To(Equal(Save{Conditions: finished.Conditions, Discard: true}), "nor may it store what a failed write has left")
}
