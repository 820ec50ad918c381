// Package blockingwait finds sleeping and polling on the reconcile path.
//
// A controller has one worker by default. While it waits for one object, no other is reconciled.
package blockingwait

import (
	"go/token"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/effect"
	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/kube"
	"github.com/belay-k8s/belay/lint/internal/program"
)

// Analyzer is the rule.
var Analyzer = program.Rule(&analysis.Analyzer{
	Name:      "blockingwait",
	Doc:       "report time.Sleep, wait.Poll and wait.ExponentialBackoff on the reconcile path",
	Requires:  []*analysis.Analyzer{effect.Analyzer},
	FactTypes: []analysis.Fact{new(waits)},
}, run)

// limit is the longest wait that passes.
const limit = 2 * time.Second

// waits lists the waits that a function can reach. Only callers in the same module are told:
// a library's waits mostly depend on options, and its users can neither mend nor silence them.
type waits struct {
	Module string
	Sites  []string
}

// maxSites keeps a message short.
const maxSites = 4

func (*waits) AFact() {}

type checker struct {
	*program.Pass
	effects *effect.Index
	helpers *program.Summaries[waits]
	visited map[*ssa.Function]bool
	told    map[string]bool
}

func run(pass *program.Pass) {
	c := &checker{Pass: pass, effects: effect.In(pass), visited: map[*ssa.Function]bool{}, told: map[string]bool{}}
	c.helpers = program.Summarize(pass, c.summarize)
	c.helpers.Export()
	for _, fn := range c.Funcs {
		if reconciles(fn) {
			c.visit(fn)
		}
	}
}

// reconciles takes a returned Result or a belay.Client for proof, which also finds the steps that a reconciler calls through a table.
func reconciles(fn *ssa.Function) bool { return kube.ResultIndex(fn.Signature) >= 0 || kube.IsPass(fn) }

func (c *checker) visit(fn *ssa.Function) {
	if c.visited[fn] {
		return
	}
	c.visited[fn] = true
	const advice = ", and other objects queue behind it; check once and return RequeueAfter or a wait, or watch what is awaited"
	for call := range flow.All[*ssa.Call](fn) {
		if name := c.wait(call); name != "" {
			c.Flag(call.Pos(), name+" holds a reconcile worker"+advice)
		} else if sites := c.sites(call); len(sites) > 0 && c.Body(call) == nil && c.isNews(call, sites) {
			c.Flag(call.Pos(), "this call holds a reconcile worker in "+strings.Join(sites, ", ")+advice)
		}
		for _, callee := range c.callees(call) {
			c.visit(callee)
		}
	}
}

func (c *checker) callees(call *ssa.Call) []*ssa.Function {
	funcs := append(c.effects.Callbacks(call), c.Implementations(call)...)
	if body := c.Body(call); body != nil {
		funcs = append(funcs, body)
	}
	return funcs
}

func (c *checker) sites(call *ssa.Call) []string {
	if w := c.helpers.At(call); w.Module == c.module() {
		return w.Sites
	}
	return nil
}

func (c *checker) module() string {
	if c.Module == nil {
		return ""
	}
	return c.Module.Path
}

// isNews keeps one wait deep in a helper from being reported at each of its callers.
// A helper that is handed what to wait for is a new wait each time.
func (c *checker) isNews(call *ssa.Call, sites []string) bool {
	news := slices.ContainsFunc(call.Call.Args, func(arg ssa.Value) bool { return flow.FuncOf(arg) != nil })
	for _, site := range sites {
		news = news || !c.told[site]
		c.told[site] = c.told[site] || !c.Silenced(call.Pos())
	}
	return news
}

func (c *checker) summarize(fn *ssa.Function) waits {
	if reconciles(fn) {
		return waits{} // reported where it is
	}
	var sites []string
	for call := range flow.All[*ssa.Call](fn) {
		if c.Silenced(call.Pos()) {
			continue
		}
		if name := c.wait(call); name != "" {
			sites = append(sites, name+" at "+c.Where(call.Pos()))
		}
		sites = append(sites, c.sites(call)...)
		for _, callback := range c.effects.Callbacks(call) {
			sites = append(sites, c.helpers.Of(callback).Sites...)
		}
	}
	if len(sites) == 0 {
		return waits{}
	}
	slices.Sort(sites)
	sites = slices.Compact(sites)
	return waits{c.module(), sites[:min(len(sites), maxSites)]}
}

// wait returns the name of the function that call waits in, unless that is known to be brief.
func (c *checker) wait(call *ssa.Call) string {
	name := flow.Name(call)
	longest := math.Inf(1)
	switch {
	case flow.Calls(call, "time", "Sleep"), flow.Calls(call, "time", "After") && slices.ContainsFunc(flow.Users(call), sleeps):
		longest = c.duration(call.Call.Args[0]) * c.repeats(call)
	case flow.Calls(call, kube.Wait) && strings.HasPrefix(name, "Poll"):
		durations := slices.DeleteFunc(flow.Args(call), func(arg ssa.Value) bool { return !flow.IsType(arg.Type(), "time", "Duration") })
		if len(durations) == 2 {
			longest = c.duration(durations[1])
		}
	case flow.Calls(call, kube.Wait) && strings.HasPrefix(name, "ExponentialBackoff"):
		longest = c.total(call.Call.Args[len(call.Call.Args)-2])
	default:
		return ""
	}
	if longest <= float64(limit) {
		return ""
	}
	return flow.Callee(call).Pkg().Name() + "." + name
}

// repeats returns how often call can run: once, or as often as a loop counts up to a constant.
func (c *checker) repeats(call *ssa.Call) float64 {
	if !flow.Reaches(call, call) {
		return 1
	}
	for branch := range flow.All[*ssa.If](call.Parent()) {
		test, ok := branch.Cond.(*ssa.BinOp)
		if !ok || test.Op != token.LSS && test.Op != token.LEQ || !flow.Reaches(call, branch) {
			continue
		}
		counts := flow.AnySource(test.X, func(v ssa.Value) bool { _, ok := v.(*ssa.Phi); return ok })
		ends := flow.Search{Goal: flow.Only(call)}.From(branch.Block().Succs[1]) == nil
		if bound, ok := flow.Number(c.Constant(test.Y)); ok && counts && ends {
			return bound
		}
	}
	return math.Inf(1)
}

// sleeps reports whether a use of a timer waits for nothing else, unless for the end of a context.
func sleeps(use ssa.Instruction) bool {
	choice, ok := use.(*ssa.Select)
	if !ok {
		unary, ok := use.(*ssa.UnOp)
		return ok && unary.Op == token.ARROW
	}
	return choice.Blocking && !slices.ContainsFunc(choice.States, func(state *ssa.SelectState) bool {
		from := flow.CallOf(state.Chan)
		return from == nil || !flow.Calls(from, "time", "After") && !flow.Calls(from, "context", "Done")
	})
}

func (c *checker) duration(v ssa.Value) float64 {
	if n, ok := flow.Number(c.Constant(v)); ok {
		return n
	}
	return math.Inf(1)
}

// total adds up the sleeps of a wait.Backoff.
func (c *checker) total(backoff ssa.Value) float64 {
	addr := flow.Loaded(flow.Origin(backoff))
	field := func(name string) float64 {
		var v ssa.Value
		if global, ok := addr.(*ssa.Global); ok {
			v = c.Initial(global, name)
		} else if addr != nil {
			v = flow.Field(addr, name)
		}
		if v == nil {
			return 0
		}
		return c.duration(v)
	}
	if global, ok := addr.(*ssa.Global); ok && flow.Declared(global.Object(), kube.Retry) {
		return 0 // DefaultRetry and DefaultBackoff take well under a second
	}
	first, pauses, factor := field("Duration"), field("Steps")-1, field("Factor")
	switch {
	case first == 0:
		return math.Inf(1) // not known
	case factor <= 1:
		return first * pauses
	}
	return first * (math.Pow(factor, pauses) - 1) / (factor - 1)
}
