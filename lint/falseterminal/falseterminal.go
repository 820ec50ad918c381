// Package falseterminal finds an error from the API server that is made terminal unexamined.
//
// A timeout, a conflict or a throttled request would pass, but a terminal error is never retried.
package falseterminal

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
	Name:      "falseterminal",
	Doc:       "report TerminalError around an error of a Kubernetes client call that no test has classified",
	FactTypes: []analysis.Fact{new(relays)},
}, run)

// relays marks a function that can return any error of an API request.
type relays struct{ APIError bool }

func (*relays) AFact() {}

type checker struct{ helpers *program.Summaries[relays] }

func run(pass *program.Pass) {
	c := &checker{}
	c.helpers = program.Summarize(pass, c.summarize)
	c.helpers.Export()
	for _, fn := range pass.Funcs {
		for call := range flow.All[*ssa.Call](fn) {
			if !flow.Calls(call, kube.Reconcile, "TerminalError") {
				continue
			}
			if source := c.unclassified(call.Call.Args[0], call); source != nil {
				pass.Flag(call.Pos(), fmt.Sprintf("the error from line %d may be a passing failure of the API server, and a terminal error is never retried; "+
					"make it terminal only under a test such as apierrors.IsInvalid", pass.Line(source.Pos())))
			}
		}
	}
}

// unclassified returns an API request whose error, of whatever kind, v can carry to use, or nil.
func (c *checker) unclassified(v ssa.Value, use ssa.Instruction) *ssa.Call {
	for _, err := range flow.Carried(v) {
		call := flow.CallOf(err)
		if call == nil || call.Parent() != use.Parent() {
			continue
		}
		if _, isRequest := kube.RequestOf(call); !isRequest && !c.helpers.At(call).APIError {
			continue
		}
		search := flow.Search{Goal: flow.Only(use), Avoid: func(cond flow.Cond) bool { return cond.SaysNil(err) || cond.Singles(err) }}
		if search.After(call) != nil {
			return call
		}
	}
	return nil
}

func (c *checker) summarize(fn *ssa.Function) relays {
	for ret := range flow.All[*ssa.Return](fn) {
		if err := flow.Returned(ret); err != nil && c.unclassified(err, ret) != nil {
			return relays{true}
		}
	}
	return relays{}
}
