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

// patches describes a helper that sends an unlocked merge patch.
type patches struct {
	// Given is set if it patches the parameter Object against the parameter Base.
	Given        bool
	Object, Base flow.Slot
	// Runs holds the function parameters that it calls between taking its own copy and patching.
	Runs []flow.Slot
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
			if obj, base, mergeFrom := c.unlocked(call); base.Root != nil && c.edited(call, obj, base) || c.editedByCallback(call) {
				c.Flag(call.Pos(), "this merge patch replaces the whole list of finalizers from a copy that may be stale, so it can drop or bring back another controller's; "+
					"make it with client.MergeFromWithOptions(base, client.MergeFromWithOptimisticLock{})", c.fix(mergeFrom)...)
			}
		}
	}
}

// unlocked returns the two objects that call sends the difference of, with no lock.
func (c *checker) unlocked(call *ssa.Call) (obj, base flow.Ref, mergeFrom *ssa.Call) {
	if helper := c.helpers.At(call); helper.Given {
		return helper.Object.At(call), helper.Base.At(call), nil
	}
	objects := c.effects.Of(call, effect.Patch)
	if len(objects) != 1 {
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
			return objects[0], base, made
		}
	}
	return flow.Ref{}, flow.Ref{}, nil
}

// edited reports whether obj's finalizers change after it parted from base and before patch.
func (c *checker) edited(patch *ssa.Call, obj, base flow.Ref) bool {
	if obj.Root == nil || obj == base {
		return false
	}
	writes := c.effects.On(obj, effect.Write)
	isEdit := func(instr ssa.Instruction) bool { return c.effects.On(obj, edits)(instr) && !writes(instr) }
	for instr := range flow.All[ssa.Instruction](patch.Parent()) {
		if isEdit(instr) && c.sends(instr, patch, obj, base) {
			return true
		}
	}
	// A deferred patch sends what the enclosing function has changed and not written itself.
	unwritten := flow.Search{Goal: flow.RunsDefers, Stop: func(instr ssa.Instruction) bool { return writes(instr) && !flow.RunsDefers(instr) }}
	return slices.ContainsFunc(c.Callers(patch.Parent()), func(site ssa.CallInstruction) bool {
		_, deferred := site.(*ssa.Defer)
		return deferred && flow.Search{Goal: func(edit ssa.Instruction) bool { return isEdit(edit) && unwritten.After(edit) != nil }}.After(site) != nil
	})
}

// sends reports whether what edit does to obj is still a difference from base at patch.
func (c *checker) sends(edit, patch ssa.Instruction, obj, base flow.Ref) bool {
	return flow.Search{Goal: flow.Only(patch), Stop: func(instr ssa.Instruction) bool {
		copies := func(side flow.Ref) bool { return side.Root != nil && flow.CopyOf(side.Root) == instr }
		return instr != patch && (copies(obj) || copies(base) || c.effects.On(obj, effect.Write|effect.Get)(instr))
	}}.After(edit) != nil
}

func (c *checker) editedByCallback(call *ssa.Call) bool {
	return slices.ContainsFunc(c.helpers.At(call).Runs, func(slot flow.Slot) bool {
		ref := slot.At(call)
		if ref.Root == nil {
			return false
		}
		callback := flow.FuncOf(ref.Root)
		return callback != nil && callback.Blocks != nil && flow.Search{Goal: c.effects.Any(edits)}.From(callback.Blocks[0]) != nil
	})
}

func (c *checker) summarize(fn *ssa.Function) (summary patches) {
	for patch := range flow.All[*ssa.Call](fn) {
		obj, base, _ := c.unlocked(patch)
		if base.Root == nil {
			continue
		}
		objSlot, objVisible := obj.Slot(fn)
		if baseSlot, baseVisible := base.Slot(fn); objVisible && baseVisible {
			summary.Given, summary.Object, summary.Base = true, objSlot, baseSlot
		}
		for call := range flow.All[*ssa.Call](fn) {
			for _, callback := range c.effects.Of(call, effect.Invoke) {
				if slot, visible := callback.Slot(fn); visible && slot.Path == "" && c.sends(call, patch, obj, base) {
					summary.Runs = append(summary.Runs, slot)
				}
			}
		}
	}
	return summary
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
