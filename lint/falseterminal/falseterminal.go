// Package falseterminal finds an error from the API server that is made terminal unexamined.
//
// A timeout, a conflict or a throttled request would pass, but a terminal error is never retried.
package falseterminal

import (
	"fmt"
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
	Name:      "falseterminal",
	Doc:       "report TerminalError or belay.Stall around an error of a Kubernetes client call that no test has classified",
	Requires:  []*analysis.Analyzer{effect.Analyzer},
	FactTypes: []analysis.Fact{new(summary)},
}, run)

type summary struct {
	// Relays is set if the function can return any error of an API request.
	Relays bool
	// Ends has the parameters that it makes terminal unexamined, the receiver first.
	Ends []int
}

func (*summary) AFact() {}

type checker struct {
	effects *effect.Index
	helpers *program.Summaries[summary]
}

func run(pass *program.Pass) {
	c := &checker{effects: effect.In(pass)}
	c.helpers = program.Summarize(pass, c.summarize)
	c.helpers.Export()
	for _, fn := range pass.Funcs {
		for call := range flow.All[*ssa.Call](fn) {
			for _, arg := range slices.Concat(c.ended(call), answered(call)) {
				if source := c.unclassified(arg, call); source != nil {
					pass.Flag(call.Pos(), fmt.Sprintf("the error from line %d may be a passing failure of the API server, and a terminal error or a stall is not retried; "+
						"stop only under a test such as apierrors.IsInvalid", pass.Line(source.Pos())))
					break
				}
			}
		}
	}
}

func stops(call *ssa.Call) bool {
	return flow.Calls(call, kube.Reconcile, "TerminalError") || flow.Calls(call, kube.Belay, "Stall")
}

// answered returns the error whose mere presence leads to a stop, which may put it in words of its own.
func answered(call *ssa.Call) []ssa.Value {
	if guards := flow.Guards(call.Block()); stops(call) && len(guards) > 0 {
		if err, isNil := guards[0].NilTest(); err != nil && !isNil && flow.IsError(err.Type()) {
			return []ssa.Value{err}
		}
	}
	return nil
}

// ended returns the arguments that call makes terminal.
func (c *checker) ended(call *ssa.Call) (args []ssa.Value) {
	if stops(call) {
		return flow.Spread(call)
	}
	for _, i := range c.helpers.At(call).Ends {
		if all := flow.Args(call); i < len(all) {
			args = append(args, all[i])
		}
	}
	return args
}

func (c *checker) relays(call *ssa.Call) bool {
	return kube.Asks(call) || c.helpers.At(call).Relays ||
		slices.ContainsFunc(c.effects.Callbacks(call), func(fn *ssa.Function) bool { return c.helpers.Of(fn).Relays })
}

func unexamined(err ssa.Value, use ssa.Instruction) flow.Search {
	return flow.Search{Goal: flow.Only(use), Avoid: func(cond flow.Cond) bool { return cond.SaysNil(err) || cond.Singles(err) }}
}

// unclassified returns an API request whose error, of whatever kind, v can carry to use, or nil.
func (c *checker) unclassified(v ssa.Value, use ssa.Instruction) *ssa.Call {
	for _, err := range flow.Carried(v) {
		if call := flow.CallOf(err); call != nil && call.Parent() == use.Parent() && c.relays(call) && unexamined(err, use).After(call) != nil {
			return call
		}
	}
	return nil
}

func (c *checker) summarize(fn *ssa.Function) (s summary) {
	for ret := range flow.All[*ssa.Return](fn) {
		if err := flow.Returned(ret); err != nil && c.unclassified(err, ret) != nil {
			s.Relays = true
		}
	}
	for call := range flow.All[*ssa.Call](fn) {
		for i, param := range fn.Params {
			// A helper that decides by anything at all, such as a flag, has left the judgement to its caller.
			decides := slices.ContainsFunc(flow.Guards(call.Block()), func(cond flow.Cond) bool { tested, _ := cond.NilTest(); return tested == nil })
			if flow.IsError(param.Type()) && !decides && !slices.Contains(s.Ends, i) && unexamined(param, call).From(fn.Blocks[0]) != nil &&
				slices.ContainsFunc(c.ended(call), func(arg ssa.Value) bool { return flow.Carries(arg, param) }) {
				s.Ends = append(s.Ends, i)
			}
		}
	}
	return s
}
