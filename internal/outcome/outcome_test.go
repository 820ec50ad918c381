package outcome_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/internal/outcome"
)

// tree draws an error of any shape, with the kinds of its leaves in order.
func tree(t *rapid.T, depth int) ([]outcome.Kind, error) {
	name := rapid.StringMatching(`[A-Z][a-z]{6}`).Draw(t, "name")
	switch rapid.IntRange(0, 3+min(depth, 1)*4).Draw(t, "shape") {
	case 0:
		return []outcome.Kind{outcome.Retry}, errors.New(name)
	case 1:
		return []outcome.Kind{outcome.Wait}, outcome.New(outcome.Wait, name, "%s", name)
	case 2:
		return []outcome.Kind{outcome.Stall}, reconcile.TerminalError(errors.New(name))
	case 3:
		_, inner := tree(t, 0)
		return []outcome.Kind{outcome.Stall}, outcome.New(outcome.Stall, name, "%s: %w", name, inner)
	case 4:
		kinds, inner := tree(t, depth-1)
		return kinds, fmt.Errorf("%s: %w", name, inner)
	}
	left, a := tree(t, depth-1)
	right, b := tree(t, depth-1)
	return slices.Concat(left, right), rapid.SampledFrom([]error{
		errors.Join(a, nil, b), fmt.Errorf("%w and %w", a, b), utilerrors.NewAggregate([]error{a, b}),
	}).Draw(t, "join")
}

func TestG1EveryPartSurvivesWrappingAndJoining(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, err := tree(t, 4)
		o := outcome.Of(err)
		var got []outcome.Kind
		for _, part := range o.Parts {
			got = append(got, part.Kind)
		}
		g := NewWithT(t)
		g.Expect(got).To(Equal(want))
		g.Expect(o.Worst().Kind).To(Equal(slices.Max(want)))
		g.Expect(o.Has(outcome.Retry)).To(Equal(slices.Contains(want, outcome.Retry)))
	})
}

func TestKubernetesErrorsAreRecognised(t *testing.T) {
	g := NewWithT(t)
	of := func(err error) outcome.Part { return outcome.Of(fmt.Errorf("wrapped: %w", err)).Worst() }
	g.Expect(of(apierrors.NewConflict(schema.GroupResource{}, "x", errors.New("y"))).Conflict).To(BeTrue())
	g.Expect(of(apierrors.NewForbidden(schema.GroupResource{}, "x", errors.New("y"))).Reason).To(Equal("Forbidden"))
	g.Expect(of(apierrors.NewTooManyRequests("x", 7))).To(And(HaveField("Hold", 7*time.Second), HaveField("Reason", "Throttled")))
	g.Expect(outcome.Of(nil).Done()).To(BeTrue())
}
