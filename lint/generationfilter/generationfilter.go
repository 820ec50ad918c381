// Package generationfilter finds a generation filter on a kind that has no generation.
//
// The API server never raises metadata.generation on a Secret, a ConfigMap or a Service,
// so the filter drops every update of one.
package generationfilter

import (
	"fmt"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/kube"
	"github.com/belay-k8s/belay/lint/internal/program"
)

// Analyzer is the rule.
var Analyzer = program.Rule(&analysis.Analyzer{
	Name:      "generationfilter",
	Doc:       "report GenerationChangedPredicate on a watch of Secrets, ConfigMaps or Services",
	FactTypes: []analysis.Fact{new(filter)},
}, run)

// A filter says which updates a predicate lets through. The zero value may let a change of data through.
type filter struct {
	// MetadataOnly is set if only changes of generation, labels or annotations pass.
	MetadataOnly bool
	// Generation is set if GenerationChangedPredicate has a part in that.
	Generation bool
}

func (*filter) AFact() {}

type checker struct {
	*program.Pass
	helpers *program.Summaries[filter]
}

func run(pass *program.Pass) {
	c := &checker{Pass: pass}
	c.helpers = program.Summarize(pass, c.summarize)
	c.helpers.Export()
	for _, fn := range c.Funcs {
		for _, watch := range kube.Watches(fn) {
			if flow.IsType(watch.Kind, "k8s.io/api/core/v1", "Secret", "ConfigMap", "Service") && c.all(watch.Filters).Generation {
				c.Flag(watch.Call.Pos(), fmt.Sprintf("a %s's generation never changes, so GenerationChangedPredicate drops every edit of one and the controller is not woken; "+
					"put the predicate on the For watch alone, with builder.WithPredicates", types.Unalias(watch.Kind).(*types.Named).Obj().Name()))
			}
		}
	}
}

func (c *checker) of(v ssa.Value) filter {
	v = c.Constant(v)
	switch {
	case flow.IsType(v.Type(), kube.Predicate, "GenerationChangedPredicate", "TypedGenerationChangedPredicate"):
		return filter{MetadataOnly: true, Generation: true}
	case flow.IsType(v.Type(), kube.Predicate, "LabelChangedPredicate", "TypedLabelChangedPredicate", "AnnotationChangedPredicate", "TypedAnnotationChangedPredicate"):
		return filter{MetadataOnly: true}
	}
	call, ok := v.(*ssa.Call)
	switch {
	case !ok:
		return filter{}
	case flow.Calls(call, kube.Predicate, "And"), flow.Calls(call, kube.Builder, "WithPredicates"):
		return c.all(flow.Spread(call))
	case flow.Calls(call, kube.Predicate, "Or"):
		return c.either(flow.Spread(call))
	}
	return c.helpers.At(call)
}

// all combines predicates that must all pass.
func (c *checker) all(predicates []ssa.Value) (sum filter) {
	for _, predicate := range predicates {
		f := c.of(predicate)
		sum = filter{sum.MetadataOnly || f.MetadataOnly, sum.Generation || f.Generation}
	}
	return sum
}

// either combines predicates of which one must pass.
func (c *checker) either(predicates []ssa.Value) filter {
	if slices.ContainsFunc(predicates, func(v ssa.Value) bool { return !c.of(v).MetadataOnly }) {
		return filter{}
	}
	return c.all(predicates)
}

func (c *checker) summarize(fn *ssa.Function) filter {
	if results := fn.Signature.Results(); results.Len() != 1 || !flow.IsType(results.At(0).Type(), kube.Predicate) && !flow.IsType(results.At(0).Type(), kube.Builder) {
		return filter{}
	}
	var returned []ssa.Value
	for ret := range flow.All[*ssa.Return](fn) {
		returned = append(returned, ret.Results[0])
	}
	return c.either(returned)
}
