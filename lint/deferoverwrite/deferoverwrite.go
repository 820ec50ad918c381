// Package deferoverwrite finds a deferred call whose error replaces the function's own.
//
// When the deferred call succeeds, its nil erases the failure, and the object is not retried.
package deferoverwrite

import (
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/program"
)

// Analyzer is the rule.
var Analyzer = program.Rule(&analysis.Analyzer{
	Name:      "deferoverwrite",
	Doc:       "report a deferred assignment that can replace the function's error with nil",
	FactTypes: []analysis.Fact{new(discards)},
}, run)

// discards marks a function that takes an error and never returns it.
type discards struct{ Error bool }

func (*discards) AFact() {}

type checker struct {
	*program.Pass
	helpers *program.Summaries[discards]
}

func run(pass *program.Pass) {
	c := &checker{Pass: pass}
	c.helpers = program.Summarize(pass, c.summarize)
	c.helpers.Export()
	for _, fn := range pass.Funcs {
		for _, store := range flow.DeferredErrorStores(fn) {
			call := flow.CallOf(store.Val)
			if call == nil || guarded(store) || restored(store) || !canFailBefore(fn, store) {
				continue
			}
			if isOld(call, store) && !c.discards(call) {
				continue // a join or a translator
			}
			pass.Flag(store.Pos(), "this deferred assignment replaces the function's error, so a failure turns into nil and is never retried "+
				"when the deferred call succeeds; keep both with errors.Join")
		}
	}
}

// isOld reports whether v is computed from the variable that store overwrites.
func isOld(v ssa.Value, store *ssa.Store) bool {
	return flow.AnySource(v, func(source ssa.Value) bool { return flow.Loaded(source) == store.Addr })
}

// guarded reports whether store runs only after a look at the old error or at a panic, or stores a certain error.
func guarded(store *ssa.Store) bool {
	guards := flow.Guards(store.Block())
	if flow.NonNil(store.Val, guards) {
		return true
	}
	looks := func(c flow.Cond) bool {
		if tested, isNil := c.NilTest(); flow.Loaded(tested) == store.Addr {
			return isNil
		}
		return isOld(c.Value, store) || flow.DependsOn(c.Value, store.Val) || flow.AnySource(c.Value, isRecover)
	}
	if slices.ContainsFunc(guards, looks) {
		return true
	}
	// With ||, no one test is on every path.
	passed := func(c flow.Cond) bool { return c.True && looks(c) }
	return flow.Search{Goal: flow.Only(store), Avoid: passed}.From(store.Parent().Blocks[0]) == nil
}

func isRecover(v ssa.Value) bool {
	call, ok := v.(*ssa.Call)
	return ok && call.Call.Value.Name() == "recover"
}

// restored reports whether the old error was put aside, and is assigned back later.
func restored(store *ssa.Store) bool {
	return flow.Search{Goal: func(instr ssa.Instruction) bool {
		later, ok := instr.(*ssa.Store)
		return ok && later.Addr == store.Addr && slices.ContainsFunc(flow.Carried(later.Val), func(err ssa.Value) bool {
			return flow.Loaded(err) == store.Addr && flow.Dominates(err.(*ssa.UnOp), store)
		})
	}}.After(store) != nil
}

// canFailBefore reports whether fn has an error of its own to lose.
func canFailBefore(fn *ssa.Function, store *ssa.Store) bool {
	for call := range flow.All[*ssa.Defer](fn) {
		if call.Call.StaticCallee() == store.Parent() || flow.FuncOf(call.Call.Value) == store.Parent() {
			return flow.Search{Goal: func(instr ssa.Instruction) bool {
				err := flow.Returned(instr)
				return err != nil && !flow.IsNil(err) && !flow.KnownNil(err, flow.Guards(instr.Block()))
			}}.After(call) != nil
		}
	}
	return false
}

// discards reports whether the error that call returns is its own, whatever error it is given.
// A method that cannot be seen is taken for that if it has a context, as a status reporter does.
func (c *checker) discards(call *ssa.Call) bool {
	return c.helpers.At(call).Error || call.Call.IsInvoke() && c.Body(call) == nil && flow.TakesContext(call)
}

func (c *checker) summarize(fn *ssa.Function) discards {
	i := slices.IndexFunc(fn.Params, func(p *ssa.Parameter) bool { return flow.IsError(p.Type()) })
	if i < 0 || flow.ErrorIndex(fn.Signature) < 0 {
		return discards{}
	}
	for ret := range flow.All[*ssa.Return](fn) {
		err, guards := flow.Returned(ret), flow.Guards(ret.Block())
		translates := flow.NonNil(err, guards) && slices.ContainsFunc(guards, func(cond flow.Cond) bool { return flow.DependsOn(cond.Value, fn.Params[i]) })
		call := flow.CallOf(err)
		if translates || flow.DependsOn(err, fn.Params[i]) && (call == nil || !c.discards(call)) {
			return discards{}
		}
	}
	return discards{true}
}
