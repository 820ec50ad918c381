// Package swallowedwrite finds a failed write to the API that ends in a successful reconcile.
//
// Nothing changed on the server, so no event follows, and nothing asks for a retry.
package swallowedwrite

import (
	"fmt"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/kube"
	"github.com/belay-k8s/belay/lint/internal/program"
)

// Analyzer is the rule.
var Analyzer = program.Rule(&analysis.Analyzer{
	Name: "swallowedwrite",
	Doc:  "report a write whose error is only logged or blanked, on a path that returns an empty Result and nil",
}, run)

func run(pass *program.Pass) {
	for _, fn := range pass.Funcs {
		index := kube.ResultIndex(fn.Signature)
		if index < 0 {
			continue
		}
		done := func(instr ssa.Instruction) bool {
			ret, ok := instr.(*ssa.Return)
			return ok && flow.IsNil(flow.Returned(ret)) && flow.IsNil(flow.Resolve(ret.Results[index]))
		}
		for call := range flow.All[*ssa.Call](fn) {
			if req, ok := kube.RequestOf(call); ok && !req.Reads() {
				if ret := flow.Despite(call, done); ret != nil {
					pass.Flag(call.Pos(), fmt.Sprintf("when this %s fails, line %d still returns an empty Result and nil, so the write is not retried; "+
						"return the error", req.Verb, pass.Line(ret.Pos())))
				}
			}
		}
	}
}
