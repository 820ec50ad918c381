package guarantees_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/belay-k8s/belay"
)

func TestObserveTellsOfAnObjectThatWasReplacedDuringABrokenWatch(t *testing.T) {
	var told []string
	h := belay.Observe(
		func(w *Widget) { told = append(told, "seen "+string(w.UID)) },
		func(w *Widget) { told = append(told, "gone "+string(w.UID)) },
	)
	a, b := &Widget{ObjectMeta: metav1.ObjectMeta{UID: "a"}}, &Widget{ObjectMeta: metav1.ObjectMeta{UID: "b"}}
	h.Create(t.Context(), event.CreateEvent{Object: a}, nil)
	h.Update(t.Context(), event.UpdateEvent{ObjectOld: a, ObjectNew: a}, nil)
	h.Update(t.Context(), event.UpdateEvent{ObjectOld: a, ObjectNew: b}, nil)
	h.Delete(t.Context(), event.DeleteEvent{Object: b}, nil)
	NewWithT(t).Expect(told).To(HaveExactElements("seen a", "seen a", "gone a", "seen b", "gone b"))
}
