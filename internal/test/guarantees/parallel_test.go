package guarantees_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/belay-k8s/belay"
)

func TestG11APanicInParallelIsThatItemsError(t *testing.T) {
	errs := belay.InParallel(t.Context(), 2, []func() error{
		func() error { panic("boom") },
		func() error { return nil },
		func() error { return errors.New("down") },
	}, func(f func() error) error { return f() })
	NewWithT(t).Expect(errs).To(HaveExactElements(MatchError("panic: boom"), BeNil(), MatchError("down")))
}
