package state

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A pass reads its object from the cache just before a restore. Its write must not cover up what the restore brought back.
func TestAConflictTakesInTheStoredChildren(t *testing.T) {
	at := func(children Children) Moment {
		m := Moment{Now: time.Unix(1_800_000_000, 0), Object: Object{Marks: Marks{Generation: 1}, Changed: func() bool { return true }}}
		m.Stored = State{plan: &plainPlan, at: m}.WithChildren([]metav1.Condition{}, children)
		m.Drafted = m.Stored
		return m
	}
	read := Children{Places: []string{"batch/v1/Job", "v1/Service"}, Jobs: map[string]string{"migrate": "2", "seed": "1", "warm": "1"}}
	made := Children{Places: []string{"batch/v1/Job", "v1/Secret"}, Jobs: map[string]string{"migrate": "2", "seed": "1", "warm": "3"}}
	restored := Children{Places: []string{"batch/v1/Job", "policy/v1/PodDisruptionBudget", "v1/Service"}, Jobs: map[string]string{"migrate": "1"}}

	s, _, _ := Next(New(&plainPlan, Memory{}), at(read), Woken{})
	s, e, _ := Next(s, at(read), Begun{})
	for _, runs := e.(Run); runs; _, runs = e.(Run) {
		s, e, _ = Next(s, at(read), Ran{Children: made})
	}
	_, e, _ = Next(s, at(restored), Written{Err: apierrors.NewConflict(schema.GroupResource{}, "", nil)})
	NewWithT(t).Expect(Lead(ReadRecords(e.(Save).Conditions)).Children).To(Equal(Children{
		Places: []string{"batch/v1/Job", "policy/v1/PodDisruptionBudget", "v1/Secret"}, Jobs: map[string]string{"migrate": "1", "warm": "3"},
	}))
}
