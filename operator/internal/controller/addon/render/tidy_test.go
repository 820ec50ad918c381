package render

import (
	"testing"

	. "github.com/onsi/gomega"
)

// The API server would create it with that deletionTimestamp, and it would be neither healthy nor ever gone.
func TestAnObjectSavedWhileTerminatingIsAppliedAsALiveOne(t *testing.T) {
	g := NewWithT(t)
	objects, err := parse("f", []byte(`{apiVersion: v1, kind: X, metadata: {name: x, deletionTimestamp: "2020-01-01T00:00:00Z", deletionGracePeriodSeconds: 0, ownerReferences: [{uid: elsewhere}]}}`))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(tidy(objects[0])).To(Succeed())
	g.Expect(objects[0].Object["metadata"]).To(Equal(map[string]any{"name": "x"}))
}
