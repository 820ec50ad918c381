// Package staleretry finds a conflict retry that sends the same object every time.
//
// The object's resourceVersion is what conflicted, so each further try fails in the same way.
package staleretry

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
	Name:     "staleretry",
	Doc:      "report a RetryOnConflict closure that updates an object without reading it again",
	Requires: []*analysis.Analyzer{effect.Analyzer},
}, run)

func run(pass *program.Pass) {
	effects := effect.In(pass)
	for _, fn := range pass.Funcs {
		for retry := range flow.All[*ssa.Call](fn) {
			if !retriesConflicts(retry) {
				continue
			}
			for _, body := range effects.Callbacks(retry) {
				check(pass, effects, body)
			}
		}
	}
}

func retriesConflicts(call *ssa.Call) bool {
	if flow.Calls(call, kube.Retry, "OnError") {
		retriable := flow.FuncOf(call.Call.Args[1])
		return retriable != nil && retriable.Object() != nil && flow.Declared(retriable.Object(), flow.APIErrors, "IsConflict")
	}
	return flow.Calls(call, kube.Retry, "RetryOnConflict")
}

func check(pass *program.Pass, effects *effect.Index, body *ssa.Function) {
	for update := range flow.All[*ssa.Call](body) {
		for _, obj := range effects.Of(update, effect.Update|effect.UpdateStatus) {
			if obj.Root == nil {
				continue
			}
			names := []flow.Ref{obj}
			if copied := flow.CopyOf(obj.Root); copied != nil && copied.Parent() == body {
				names = append(names, flow.RefOf(flow.Args(copied)[0]))
			}
			refreshes := func(instr ssa.Instruction) bool {
				return slices.ContainsFunc(names, func(name flow.Ref) bool { return mayRefresh(effects, instr, name) })
			}
			if !flow.Inside(names[len(names)-1].Root, body) && (flow.Search{Goal: refreshes}).From(body.Blocks[0]) == nil {
				pass.Flag(update.Pos(), "every retry sends the same resourceVersion, so a conflict repeats until the tries run out; "+
					"Get the object inside the closure and change it there")
			}
		}
	}
}

func mayRefresh(effects *effect.Index, instr ssa.Instruction, obj flow.Ref) bool {
	if slices.ContainsFunc(effects.Of(instr, effect.Get|effect.Patch|effect.PatchStatus|effect.Assign), func(ref flow.Ref) bool {
		return ref.Contains(obj.Plus(".ResourceVersion"))
	}) {
		return true
	}
	call, ok := instr.(*ssa.Call)
	if !ok {
		return false
	}
	// What cannot be seen into is trusted.
	_, isRequest := kube.RequestOf(call)
	if isRequest || flow.Logs(call) || call.Call.StaticCallee() != nil {
		return false
	}
	if _, builtin := call.Call.Value.(*ssa.Builtin); builtin {
		return false
	}
	return !call.Call.IsInvoke() || slices.ContainsFunc(call.Call.Args, func(arg ssa.Value) bool { return flow.RefOf(arg).Contains(obj) })
}
