package status_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"

	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/test/testrig"
)

func TestSIZEMessagesFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))+rapid.String().Draw(t, "text"), rapid.IntRange(1, 200).Draw(t, "times"))
		message := status.Message(text, status.MaxEventNote)
		if len(message) > status.MaxEventNote || !utf8.ValidString(message) || strings.ContainsAny(message, "\r\n") {
			t.Fatalf("%q", message)
		}
	})
}

// edit changes the fields of a widget's status that belong to one writer.
func edit(t *rapid.T, w *testrig.Widget, field *string, types ...string) *testrig.Widget {
	*field = rapid.SampledFrom([]string{*field, "", "x", "y"}).Draw(t, "field")
	for _, name := range types {
		switch reason := rapid.SampledFrom([]string{"keep", "remove", "A", "B"}).Draw(t, name); reason {
		case "keep":
		case "remove":
			meta.RemoveStatusCondition(&w.Status.Conditions, name)
		default:
			meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: name, Reason: reason, LastTransitionTime: metav1.Unix(1, 0)})
		}
	}
	return w
}

func TestSTATUSARebasedPatchKeepsBothWritersChanges(t *testing.T) {
	access := status.NewAccess[*testrig.Widget](nil, nil)
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		base := &testrig.Widget{Status: testrig.WidgetStatus{ObservedGeneration: 1<<53 + 1}}
		edit(t, base, &base.Status.ID, "Ours1", "Theirs1", "Ours2", "Theirs2")
		ours, theirs := base.DeepCopy(), base.DeepCopy()
		edit(t, ours, &ours.Status.ID, "Ours1", "Ours2")
		edit(t, theirs, &theirs.Status.Theirs, "Theirs1", "Theirs2")

		merged := theirs.DeepCopy()
		g.Expect(access.Rebase(base, ours, merged)).To(Succeed())
		patch, err := access.Patch(theirs, merged, rapid.Bool().Draw(t, "whole"))
		g.Expect(err).NotTo(HaveOccurred())
		stored, err := json.Marshal(theirs)
		if g.Expect(err).NotTo(HaveOccurred()); patch != nil {
			stored, err = jsonpatch.MergePatch(stored, patch)
			g.Expect(err).NotTo(HaveOccurred())
		}
		var got testrig.Widget
		g.Expect(json.Unmarshal(stored, &got)).To(Succeed())

		g.Expect(got.Status).To(And(HaveField("ID", ours.Status.ID), HaveField("Theirs", theirs.Status.Theirs), HaveField("ObservedGeneration", base.Status.ObservedGeneration)))
		for name, writer := range map[string]*testrig.Widget{"Ours1": ours, "Ours2": ours, "Theirs1": theirs, "Theirs2": theirs} {
			g.Expect(meta.FindStatusCondition(got.Status.Conditions, name)).To(BeComparableTo(meta.FindStatusCondition(writer.Status.Conditions, name)))
		}
	})
}

type (
	Common struct {
		Conditions         namedConditions `json:"conditions"`
		ObservedGeneration *int64          `json:"observedGeneration"`
	}
	namedConditions []metav1.Condition
	unusual         struct {
		corev1.ConfigMap `json:",inline"`
		State            *struct {
			Common `json:",inline"`
		} `json:"status"`
	}
)

func TestFieldsAreFoundBehindPointersAndEmbedding(t *testing.T) {
	g, access, obj := NewWithT(t), status.NewAccess[*unusual](nil, nil), &unusual{}
	g.Expect(access.Conditions(obj)).To(BeEmpty())
	access.SetConditions(obj, []metav1.Condition{{Type: "Ready"}})
	access.SetObservedGeneration(obj, 3)
	g.Expect(obj.State.Common).To(Equal(Common{namedConditions{{Type: "Ready"}}, ptr.To(int64(3))}))
}
