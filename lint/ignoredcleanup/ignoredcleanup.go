// Package ignoredcleanup finds a finalizer that is removed although cleanup failed.
//
// The object then goes away, and with it the only record of what was left behind.
package ignoredcleanup

import (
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
	Name:      "ignoredcleanup",
	Doc:       "report a finalizer that is removed after a cleanup error was discarded or only logged",
	Requires:  []*analysis.Analyzer{effect.Analyzer},
	FactTypes: []analysis.Fact{new(hides)},
}, run)

// hides marks a function that can return normally when a Delete has failed.
type hides struct{ FailedDelete bool }

func (*hides) AFact() {}

type checker struct {
	effects *effect.Index
	helpers *program.Summaries[hides]
}

func run(pass *program.Pass) {
	c := &checker{effects: effect.In(pass)}
	c.helpers = program.Summarize(pass, c.summarize)
	c.helpers.Export()
	releases := func(instr ssa.Instruction) bool {
		known := slices.ContainsFunc(c.effects.Of(instr, effect.RemoveFinalizer), func(obj flow.Ref) bool { return obj.Root != nil })
		return known && !c.effects.Any(effect.AddFinalizer|effect.Create|effect.Delete)(instr)
	}
	for _, fn := range pass.Funcs {
		if (flow.Search{Goal: releases}).From(fn.Blocks[0]) == nil {
			continue
		}
		for call := range flow.All[*ssa.Call](fn) {
			var release ssa.Instruction
			switch {
			case c.helpers.At(call).FailedDelete:
				release = flow.Search{Goal: releases}.After(call)
			case c.cleans(call):
				release = flow.Despite(call, releases)
			}
			if release != nil && release != call {
				pass.Flag(call.Pos(), "the finalizer is removed even when this cleanup fails, so what it should have deleted is left behind; "+
					"return the error and keep the finalizer, or give up only after a deadline")
			}
		}
	}
}

// cleans reports whether call deletes API objects, or works outside the cluster and only says whether it failed.
func (c *checker) cleans(call *ssa.Call) bool {
	if call.Call.Signature().Results().Len() != 1 {
		return false // the other results may tell of the failure
	}
	if c.effects.Any(effect.Delete)(call) {
		return true
	}
	_, isRequest := kube.RequestOf(call)
	return !isRequest && flow.TakesContext(call) && !c.effects.Any(effect.Write|effect.SaveStatus|effect.Create)(call)
}

func (c *checker) summarize(fn *ssa.Function) hides {
	silent := func(instr ssa.Instruction) bool {
		ret, ok := instr.(*ssa.Return)
		return ok && (len(ret.Results) == 0 || len(ret.Results) == 1 && flow.IsNil(flow.Returned(ret)))
	}
	for call := range flow.All[*ssa.Call](fn) {
		if c.effects.Any(effect.Delete)(call) && (flow.Despite(call, silent) != nil || c.helpers.At(call).FailedDelete && flow.Search{Goal: silent}.After(call) != nil) {
			return hides{true}
		}
	}
	return hides{}
}
