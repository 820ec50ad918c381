package oke_test

import (
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/sim/okeapi"
)

func TestARotatedKeyIsUsedWithoutARestart(t *testing.T) {
	w := newWorld(t)
	obj, id := w.offer("a", 1)
	config, err := os.ReadFile(w.opts.ConfigFile)
	w.Expect(err).NotTo(HaveOccurred())

	w.Expect(os.WriteFile(w.opts.ConfigFile, config[:20], 0o600)).To(Succeed())
	w.run(2 * time.Minute)
	w.Expect(w.reads(id)).To(BeNumerically(">", 1), "the last good key outlasts a half-written file")
	w.await(obj, ready)

	w.oke.Revoke(okeapi.Fingerprint)
	inTime(w, w.status(obj)).Should(HaveField("Conditions", ContainElement(HaveField("Reason", v1alpha1.ReasonOCINotAuthenticated))))
	w.Expect(os.WriteFile(w.opts.ConfigFile, []byte(strings.Replace(string(config), okeapi.Fingerprint, "33:44:55", 1)), 0o600)).To(Succeed())
	inTime(w, w.status(obj)).Should(HaveField("Conditions", ContainElement(HaveField("Reason", ready))))
}
