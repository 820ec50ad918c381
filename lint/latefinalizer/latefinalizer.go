// Package latefinalizer finds a finalizer that is stored only after the work that it protects.
//
// If the object is deleted, or the process dies, in between, what was made is never cleaned up.
package latefinalizer

import (
	"fmt"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/effect"
	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/kube"
	"github.com/belay-k8s/belay/lint/internal/program"
)

// Analyzer is the rule.
var Analyzer = program.Rule(&analysis.Analyzer{
	Name:     "latefinalizer",
	Doc:      "report a finalizer that is added in memory and not stored before something is created",
	Requires: []*analysis.Analyzer{effect.Analyzer},
}, run)

func run(pass *program.Pass) {
	effects := effect.In(pass)
	for _, fn := range pass.Funcs {
		if kube.ResultIndex(fn.Signature) < 0 {
			continue
		}
		for add := range flow.All[ssa.Instruction](fn) {
			for _, obj := range effects.Of(add, effect.AddFinalizer) {
				if obj.Root == nil || isLiteral(effects, obj) || effects.Any(effect.Request)(add) {
					continue
				}
				if work := firstWork(effects, add, obj); work != nil {
					pass.Flag(add.Pos(), fmt.Sprintf("this finalizer is not stored before line %d creates something, which leaks if the object is deleted meanwhile; "+
						"update the object, or return, first", pass.Line(work.Pos())))
				}
			}
		}
	}
}

// isLiteral reports whether obj is being put together here, and so is not on the server yet.
func isLiteral(effects *effect.Index, obj flow.Ref) bool {
	alloc, ok := obj.Root.(*ssa.Alloc)
	return ok && flow.Search{Goal: effects.On(obj, effect.Get)}.After(alloc) == nil
}

// firstWork returns a call that creates something while the finalizer is only in memory, or nil.
func firstWork(effects *effect.Index, add ssa.Instruction, obj flow.Ref) ssa.Instruction {
	creates := effects.Any(effect.Create)
	return flow.Search{
		Avoid: func(c flow.Cond) bool { return !c.True && flow.CallOf(c.Value) == add }, // it was there already
		Stop: func(instr ssa.Instruction) bool {
			// A helper's write of an object that it alone knows may be a patch of this one.
			return effects.On(obj, effect.Write|effect.Create)(instr) || effects.On(flow.Ref{}, effect.Write)(instr) && !creates(instr)
		},
		Goal: func(instr ssa.Instruction) bool {
			_, isCall := instr.(*ssa.Call)
			return isCall && creates(instr)
		},
	}.After(add)
}
