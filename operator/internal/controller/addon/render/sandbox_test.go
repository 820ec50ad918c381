package render

import (
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/operator/internal/controller/addon/sandbox"
)

const echoLimit = 3 * time.Second

// Variables are set before init serves the jobs, so this delays the start of a child.
var echo = func() sandbox.Job[string, string] {
	if os.Getenv("BELAY_TEST_SLOW_START") != "" {
		time.Sleep(echoLimit)
	}
	return sandbox.Define("echoing", echoLimit, func(text string) (string, error) { return text, nil })
}()

// No other test here runs a job, so this one starts a child.
func TestAChildsSlowStartDoesNotCountAgainstItsJob(t *testing.T) {
	t.Setenv("BELAY_TEST_SLOW_START", "1")
	NewWithT(t).Expect(echo.Run(t.Context(), "hello")).To(Equal("hello"))
}
