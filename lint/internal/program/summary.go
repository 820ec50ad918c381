package program

import (
	"go/types"
	"reflect"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
)

// Summaries holds what a rule has learnt about each function. Those of this package
// are computed on demand, and those of others arrive as facts. The zero T means that
// nothing is known, which is also what a recursive call sees.
type Summaries[T any] struct {
	pkg      *Package
	compute  func(*ssa.Function) T
	known    map[*ssa.Function]T
	imported func(types.Object) T
	export   func(types.Object, T)
}

// Summarize returns the summaries that compute makes. *T must be among the analyzer's FactTypes.
func Summarize[T any, Fact interface {
	*T
	analysis.Fact
}](pass *Pass, compute func(*ssa.Function) T) *Summaries[T] {
	return &Summaries[T]{
		pkg:     pass.Package,
		compute: compute,
		known:   map[*ssa.Function]T{},
		imported: func(obj types.Object) (summary T) {
			pass.ImportObjectFact(obj, Fact(&summary))
			return summary
		},
		export: func(obj types.Object, summary T) { pass.ExportObjectFact(obj, Fact(&summary)) },
	}
}

// Of returns the summary of a function of this package.
func (s *Summaries[T]) Of(fn *ssa.Function) T {
	summary, ok := s.known[fn]
	if !ok {
		s.known[fn] = summary
		summary = s.compute(fn)
		s.known[fn] = summary
	}
	return summary
}

// At returns the summary of the function that call runs.
func (s *Summaries[T]) At(call ssa.CallInstruction) (summary T) {
	if fn := s.pkg.Body(call); fn != nil {
		return s.Of(fn)
	}
	if callee := flow.Callee(call); callee != nil && callee.Pkg() != nil {
		return s.imported(callee)
	}
	return summary
}

// Export hands the summaries of exported functions on to importing packages.
func (s *Summaries[T]) Export() {
	export := func(obj types.Object, fn *ssa.Function) {
		if summary := s.Of(fn); obj != nil && obj.Exported() && !reflect.ValueOf(summary).IsZero() {
			s.export(obj, summary)
		}
	}
	for _, fn := range s.pkg.Funcs {
		export(fn.Object(), fn)
	}
	for method, funcs := range s.pkg.methods {
		if len(funcs) == 1 {
			export(method, funcs[0])
		}
	}
}
