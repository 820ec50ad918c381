package state

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/status"
)

// A pass reads its object just before a restore. However it learns of the restore, it must not say that a step has
// finished which the restore has undone.
func TestStepsThatARestoreUndidRunAgain(t *testing.T) {
	start := time.Unix(1_800_000_000, 0)
	at := func(r Record) Moment {
		r.Owner = finalizer
		var stored []metav1.Condition
		if !r.empty() {
			stored = []metav1.Condition{{Type: status.Progress, Message: r.String()}}
		}
		return Moment{Now: start, Object: Object{
			Marks: Marks{Generation: 1, Deleting: r.Cleanup}, Finalizers: []string{finalizer}, Stored: stored, Drafted: stored, Changed: func() bool { return true },
		}}
	}
	play := func(s State, at Moment, results ...Result) (_ State, e Effect) {
		for _, r := range results {
			s, e, _ = Next(s, at, r)
		}
		return s, e
	}
	begun := func(at Moment, key string, more ...Result) State {
		s, _ := play(New(&testPlan, Memory{}), at, append([]Result{Woken{}, Begun{HasCleanup: true, Key: key}}, more...)...)
		return s
	}
	migrated, conflict := at(Record{Key: "2", Finished: []string{"Migrating"}}), Written{Err: errConflict}

	for name, restored := range map[string]Moment{
		"to before the first write": at(Record{}),
		"into the step":             at(Record{Key: "2", Step: "Migrating", StepSince: start}),
		"to the last key":           at(Record{Key: "1", Finished: []string{"Migrating"}}),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			runsAgain := func(s State) {
				later := restored
				later.Now = start.Add(time.Minute)
				_, e := play(New(&testPlan, s.Memory), later, Woken{}, Begun{HasCleanup: true, Key: "2"}, Ran{})
				g.ExpectWithOffset(1, e).To(Equal(Inspect{}))
			}
			yields := func(s State, results ...Result) {
				s, e := play(s, restored, results...)
				g.ExpectWithOffset(1, e).To(Equal(Save{Conditions: restored.Stored}), "the author's status may be the only record of a side effect")
				failed, _ := play(s, restored, Written{Err: errBoom})
				runsAgain(failed)
				s, e = play(s, restored, Written{})
				g.ExpectWithOffset(1, e).To(Equal(Rest{Until: start}))
				runsAgain(s)
			}
			if restored.Stored != nil {
				yields(begun(migrated, "2"), Ran{})
			}
			yields(begun(migrated, "2", Ran{}), conflict)
			yields(begun(migrated, "2", Ran{}), conflict, conflict)
			runsAgain(begun(migrated, "2", Ran{}, Written{Err: errBoom}))

			_, e := play(begun(migrated, "2"), restored, Overran{})
			g.Expect(Lead(ReadRecords(e.(Save).Conditions)).finishedBeyond(Lead(ReadRecords(restored.Stored)))).To(BeEmpty())
		})
	}

	t.Run("but not when the status was only overwritten", func(t *testing.T) {
		g, wiped := NewWithT(t), at(Record{})
		finished := func(_ State, e Effect) []string { return Lead(ReadRecords(e.(Save).Conditions)).Finished }
		g.Expect(finished(play(begun(migrated, "2"), wiped, Ran{}))).To(ConsistOf("Migrating"), "by the function itself")

		s, _ := play(begun(migrated, "2", Ran{}), wiped, conflict, Written{})
		s, _ = play(New(&testPlan, s.Memory), migrated, Woken{Dependency: true}, Begun{HasCleanup: true, Key: "2"}, Ran{})
		g.Expect(finished(play(s, wiped, conflict))).To(ConsistOf("Migrating"), "again and again")
	})

	t.Run("into cleanup", func(t *testing.T) {
		restored := at(Record{Cleanup: true, Step: "Detaching", StepSince: start})
		s := begun(at(Record{Cleanup: true, Finished: []string{"Detaching"}}), "", Inspected{Applies: true}, Ran{})
		NewWithT(t).Expect(s.write.purpose).To(Equal(releasing))
		_, e := play(s, restored, conflict)
		NewWithT(t).Expect(e).To(Equal(Save{Conditions: restored.Stored}), "the finalizer stays")
	})
}
