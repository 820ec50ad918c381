package few_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay/internal/few"
)

func TestJoin(t *testing.T) {
	for texts, want := range map[string]string{"": "", "a": "a", "a b": "a, b", "a b c": "a, b and 1 more"} {
		NewWithT(t).Expect(few.Join(strings.Fields(texts), 2, ", ")).To(Equal(want))
	}
}
