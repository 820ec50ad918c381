package main

import (
	"bytes"
	"io"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/belay-k8s/belay/internal/test/testbed"
)

func readyStatus(is, message string) string {
	return `{"observedGeneration":1,"conditions":[{"type":"Ready","status":"` + is + `","reason":"Said","message":"` + message + `","lastTransitionTime":"2026-01-01T00:00:00Z"}]}`
}

// watch starts why --watch, and returns its progress and its exit code.
func (r *rig) watch(out io.Writer, args ...string) (*gbytes.Buffer, <-chan int) {
	progress, code := gbytes.NewBuffer(), make(chan int, 1)
	go func() {
		code <- run(r.t.Context(), append([]string{"why", "--watch", "--kubeconfig", r.kubeconfig, "-n", r.ns}, args...), out, progress)
	}()
	return progress, code
}

func TestWatchFollowsAnObjectUntilItIsReadyOrDeleted(t *testing.T) {
	r := newRig(t)
	var out bytes.Buffer
	progress, code := r.watch(&out, "widget/w")
	r.Eventually(progress).Should(gbytes.Say("/w is not found\n"))
	w := testbed.Create(r, &Widget{ObjectMeta: r.meta("w")})
	r.SetStatus(w, readyStatus("False", "1 of 2 are up"))
	r.Eventually(progress).Should(gbytes.Say("/w: 1 of 2 are up\n"))
	r.Expect(code).NotTo(Receive())
	r.SetStatus(w, readyStatus("True", ""))
	r.Eventually(code).Should(Receive(BeZero()))
	r.Expect(out.String()).To(HaveSuffix("/w  ready\n"))

	progress, code = r.watch(io.Discard, "widget/w", "--until=deleted")
	r.Eventually(progress).Should(gbytes.Say("/w is ready\n"))
	r.Delete(w)
	r.Eventually(code).Should(Receive(BeZero()))
}

func TestWatchEndsWithTheCauseAndACodeForAScript(t *testing.T) {
	r := newRig(t)
	r.stalled("failed", "too large")
	r.SetStatus(testbed.Create(r, &Widget{ObjectMeta: r.meta("slow")}), readyStatus("False", "1 of 2 are up"))
	r.SetStatus(testbed.Create(r, &Widget{ObjectMeta: r.meta("silent")}), `{"observedGeneration":1}`)
	r.Expect(r.belay("why", "-w", "widget/failed")).To(And(ContainSubstring("cause:    widgets.test.belay.dev/prod/failed: too large\n"), HaveSuffix("exit 3")))
	r.Expect(r.belay("why", "-w", "widget/failed", "--timeout=1ms")).To(HaveSuffix("exit 3"))
	r.Expect(r.belay("why", "-w", "widget/slow", "--timeout=1ms")).To(And(ContainSubstring("cause:    widgets.test.belay.dev/prod/slow: 1 of 2"), HaveSuffix("exit 2")))
	r.Expect(r.belay("why", "-w", "widget/silent", "--timeout=1ms")).To(And(ContainSubstring("cannot tell"), HaveSuffix("exit 2")))
	r.Expect(r.belay("why", "-w", "widget/slow", "--as=nobody")).To(HaveSuffix("exit 1"))
}
