// Package finalizerpatch finds finalizers that are changed by a merge patch with no lock.
//
// A merge patch replaces a list whole. Sent from a stale copy, it drops a finalizer that
// another controller has just added, or brings back one that it has removed.
package finalizerpatch

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/effect"
	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/kube"
	"github.com/belay-k8s/belay/lint/internal/program"
)

// Analyzer is the rule.
var Analyzer = program.Rule(&analysis.Analyzer{
	Name:      "finalizerpatch",
	Doc:       "report a change of finalizers that is sent as a merge patch with no optimistic lock",
	Requires:  []*analysis.Analyzer{effect.Analyzer},
	FactTypes: []analysis.Fact{new(patches)},
}, run)

// patches describes a helper that sends an unlocked merge patch of Object, against the parameter Base.
type patches struct {
	Unlocked     bool
	Object, Base flow.Slot
}

func (*patches) AFact() {}

const edits = effect.AddFinalizer | effect.RemoveFinalizer

type checker struct {
	*program.Pass
	effects *effect.Index
	helpers *program.Summaries[patches]
}

func run(pass *program.Pass) {
	c := &checker{Pass: pass, effects: effect.In(pass)}
	c.helpers = program.Summarize(pass, c.summarize)
	c.helpers.Export()
	for _, fn := range c.Funcs {
		for call := range flow.All[*ssa.Call](fn) {
			if obj, base, mergeFrom := c.unlocked(call); base.Root != nil && c.edited(call, obj, base) {
				c.Flag(call.Pos(), "this merge patch replaces the whole list of finalizers from a copy that may be stale, so it can drop or bring back another controller's; "+
					"make it with client.MergeFromWithOptions(base, client.MergeFromWithOptimisticLock{})", c.fix(mergeFrom)...)
			}
		}
	}
}

// unlocked returns the two objects that call sends the difference of, with no lock.
func (c *checker) unlocked(call *ssa.Call) (obj, base flow.Ref, mergeFrom *ssa.Call) {
	req, ok := kube.RequestOf(call)
	if !ok {
		if helper := c.helpers.At(call); helper.Unlocked {
			return helper.Object.At(call), helper.Base.At(call), nil
		}
		return obj, base, nil
	}
	if req.Verb != "Patch" || req.Status || req.Object == nil {
		return obj, base, nil
	}
	for _, arg := range call.Call.Args {
		made := flow.CallOf(arg)
		if made == nil || !flow.Calls(made, kube.Client, "MergeFrom", "MergeFromWithOptions") || len(flow.Spread(made)) > 1 {
			continue
		}
		base = flow.RefOf(made.Call.Args[0])
		// With its version cleared, the base makes the patch carry the object's.
		if (flow.Search{Goal: c.effects.On(base.Plus(".ResourceVersion"), effect.Assign)}).From(call.Parent().Blocks[0]) == nil {
			return flow.RefOf(req.Object), base, made
		}
	}
	return flow.Ref{}, flow.Ref{}, nil
}

// edited reports whether obj's finalizers change after it parted from base and before patch.
func (c *checker) edited(patch *ssa.Call, obj, base flow.Ref) bool {
	fn := patch.Parent()
	var copies []ssa.Instruction
	for _, side := range []flow.Ref{obj, base} {
		if side.Root != nil && side.Path == "" {
			if call := flow.CopyOf(side.Root); call != nil && call.Parent() == fn {
				copies = append(copies, call)
			}
		}
	}
	isEdit := c.effects.On(obj, edits)
	search := flow.Search{Goal: func(edit ssa.Instruction) bool {
		return isEdit(edit) && !c.effects.On(obj, effect.Write)(edit) && flow.Search{Goal: flow.Only(patch), Stop: func(instr ssa.Instruction) bool {
			return instr != patch && (slices.Contains(copies, instr) || c.effects.On(obj, effect.Write|effect.Get)(instr))
		}}.After(edit) != nil
	}}
	if obj != base && search.From(fn.Blocks[0]) != nil {
		return true
	}
	// A deferred patch sends what the enclosing function has changed.
	return slices.ContainsFunc(c.Callers(fn), func(site ssa.CallInstruction) bool {
		_, deferred := site.(*ssa.Defer)
		return deferred && flow.Search{Goal: func(edit ssa.Instruction) bool {
			return isEdit(edit) && !c.effects.On(obj, effect.Write)(edit) && flow.Search{
				Goal: func(instr ssa.Instruction) bool { _, ends := instr.(*ssa.RunDefers); return ends },
				Stop: func(instr ssa.Instruction) bool {
					_, isCall := instr.(*ssa.Call)
					return isCall && c.effects.On(obj, effect.Write)(instr)
				},
			}.After(edit) != nil
		}}.After(site) != nil
	})
}

func (c *checker) summarize(fn *ssa.Function) patches {
	for call := range flow.All[*ssa.Call](fn) {
		obj, base, _ := c.unlocked(call)
		objSlot, objVisible := obj.Slot(fn)
		if baseSlot, baseVisible := base.Slot(fn); objVisible && baseVisible {
			return patches{true, objSlot, baseSlot}
		}
	}
	return patches{}
}

func (c *checker) fix(mergeFrom *ssa.Call) []analysis.SuggestedFix {
	const lock = "MergeFromWithOptimisticLock"
	// A patch that is used twice would conflict with its own first use.
	if mergeFrom == nil || flow.Name(mergeFrom) != "MergeFrom" || flow.Callee(mergeFrom).Pkg().Scope().Lookup(lock) == nil ||
		len(flow.Users(mergeFrom)) != 1 {
		return nil
	}
	expr, ok := program.Syntax[*ast.CallExpr](c.Pass, mergeFrom.Pos())
	if !ok {
		return nil
	}
	name, ok := expr.Fun.(*ast.SelectorExpr)
	if !ok {
		return nil
	}
	end := expr.Args[0].End()
	return program.Fix("Lock the patch to the version that was read",
		program.Replace(name.Sel.Pos(), name.Sel.End(), "MergeFromWithOptions"),
		program.Replace(end, end, fmt.Sprintf(", %s.%s{}", types.ExprString(name.X), lock)))
}
