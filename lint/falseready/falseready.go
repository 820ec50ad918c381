// Package falseready finds a failure that a Belay pass or step does not return.
//
// There nil is a claim: the object is Ready, or the step is done for good. Nothing is retried.
package falseready

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/kube"
	"github.com/belay-k8s/belay/lint/internal/program"
)

// Analyzer is the rule.
var Analyzer = program.Rule(&analysis.Analyzer{
	Name: "falseready",
	Doc:  "report a Belay pass or step that returns nil after an error was only logged or blanked, or that makes an outcome and drops it",
}, run)

func run(pass *program.Pass) {
	for _, fn := range pass.Funcs {
		for call := range flow.All[*ssa.Call](fn) {
			if flow.Calls(call, kube.Belay) && isOutcome(call) && len(flow.Users(call)) == 0 {
				pass.Flag(call.Pos(), "this makes an outcome and drops it, so the pass goes on; return it")
			} else if kube.IsPass(fn) && works(call) {
				// Returning another call's error is no better, since that may be nil.
				succeeds := func(instr ssa.Instruction) bool { return flow.Succeeds(instr) && !handles(call, flow.Returned(instr)) }
				if ret := flow.Despite(call, succeeds); ret != nil {
					pass.Flag(call.Pos(), fmt.Sprintf("when this fails, line %d can still return nil, so the object counts as Ready or the step as done, "+
						"and nothing is retried; return the error, or join it to the others", pass.Line(ret.Pos())))
				}
			}
		}
	}
}

// handles reports whether call is made only for some kind of an earlier error, which is then taken for a failure.
func handles(call *ssa.Call, earlier ssa.Value) bool {
	return slices.ContainsFunc(flow.Guards(call.Block()), func(c flow.Cond) bool { return c.Singles(earlier) })
}

func isOutcome(call *ssa.Call) bool {
	return flow.Calls(call, kube.Belay, "Stall", "Retry", "RetryAfter") || flow.IsType(call.Type(), kube.Belay, "Waiting")
}

// works reports whether call reaches outside the process, or does nothing but succeed or fail.
func works(call *ssa.Call) bool {
	if kube.Asks(call) || flow.TakesContext(call) {
		return true
	}
	fn := flow.Callee(call)
	if fn == nil || fn.Pkg() == nil || fn.Signature().Recv() == nil || fn.Signature().Results().Len() != 1 || flow.Calls(call, kube.Belay) {
		return false
	}
	standard := !strings.Contains(fn.Pkg().Path(), ".") && fn.Pkg() != call.Parent().Pkg.Pkg
	return !standard && !kube.IsLibrary(fn.Pkg()) && fn.Name() != "Close"
}
