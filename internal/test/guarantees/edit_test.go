package guarantees_test

import (
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
)

func TestEditWritesOnlyAChangeToTheCurrentVersion(t *testing.T) {
	r := newRig(t)
	c, err := client.New(r.tap.Wrap(r.config), client.Options{Scheme: scheme})
	r.Expect(err).NotTo(HaveOccurred())
	w := r.widget("w")
	old := w.DeepCopy()
	size := func(w *Widget, size string) error {
		return belay.Edit(r.ctx, c, w, func() { w.Spec = map[string]string{"size": size} })
	}
	r.Expect(size(w, "1")).To(Succeed())
	r.Expect(size(w, "1")).To(Succeed())
	r.Expect(r.tap.Writes()).To(HaveLen(1))
	r.Expect(size(old, "2")).To(MatchError(apierrors.IsConflict, "IsConflict"))
	r.Expect(r.get(w).Spec).To(HaveKeyWithValue("size", "1"))
}
