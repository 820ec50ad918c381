package status_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/internal/status"
)

func TestFew(t *testing.T) {
	for texts, want := range map[string]string{"": "", "a": "a", "a b": "a, b", "a b c": "a, b and 1 more"} {
		NewWithT(t).Expect(status.Few(strings.Fields(texts), 2, ", ")).To(Equal(want))
	}
}
