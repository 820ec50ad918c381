// Package stepcreates finds a Belay step that creates an object, and can be stuck on that for good.
//
// A namespace that is being deleted refuses new objects, so a cleanup step never ends, and neither does the namespace.
// And any step may run twice, when its Create then fails with AlreadyExists, or makes a second object.
package stepcreates

import (
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/effect"
	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/kube"
	"github.com/belay-k8s/belay/lint/internal/program"
)

// Analyzer is the rule.
var Analyzer = program.Rule(&analysis.Analyzer{
	Name:      "stepcreates",
	Doc:       "report a Belay cleanup step that creates an object in the namespace that may be going, and a step whose Create cannot be repeated",
	Requires:  []*analysis.Analyzer{effect.Analyzer},
	FactTypes: []analysis.Fact{new(summary)},
}, run)

// A summary says what a function, or anything that it calls, does.
type summary struct {
	// Creates is set if it creates an object, and Beside if it gives one the namespace of another.
	Creates, Beside bool
	// Prepared is set if it asks whether a refusal is due to a terminating namespace.
	Prepared bool
}

func (*summary) AFact() {}

type checker struct {
	*program.Pass
	effects *effect.Index
	helpers *program.Summaries[summary]
}

func run(pass *program.Pass) {
	c := &checker{Pass: pass, effects: effect.In(pass)}
	c.helpers = program.Summarize(pass, c.summarize)
	c.helpers.Export()
	for _, fn := range pass.Funcs {
		for call := range flow.All[*ssa.Call](fn) {
			if flow.Calls(call, kube.Belay, "Step") {
				c.checkRepeats(flow.FuncOf(call.Call.Args[1]), map[*ssa.Function]bool{})
			} else if flow.Calls(call, kube.Belay, "Cleanup") {
				for _, stage := range flow.Spread(call)[1:] {
					c.checkCleanup(stage)
				}
			}
		}
	}
}

func (c *checker) checkCleanup(stage ssa.Value) {
	call := flow.CallOf(stage)
	switch {
	case call == nil || !flow.Calls(call, kube.Belay) || strings.HasPrefix(flow.Name(call), "GiveUpAfter"):
	case flow.Name(call) != "Step":
		c.checkCleanup(call.Call.Args[0])
	default:
		if run := flow.FuncOf(call.Call.Args[1]); run != nil && run.Blocks != nil {
			if s := c.helpers.Of(run); s.Creates && s.Beside && !s.Prepared {
				c.Flag(call.Pos(), "this cleanup step creates an object in its object's namespace, which refuses that once it is being deleted, so neither would ever go; "+
					"create it in another namespace, test for corev1.NamespaceTerminatingCause, or add GiveUpAfter")
			}
		}
	}
}

// checkRepeats looks at the creates in fn, and in its helpers, that no read comes before.
func (c *checker) checkRepeats(fn *ssa.Function, seen map[*ssa.Function]bool) {
	if fn == nil || fn.Blocks == nil || seen[fn] {
		return
	}
	seen[fn] = true
	for call := range flow.All[*ssa.Call](fn) {
		req, isRequest := kube.RequestOf(call)
		looks := func(instr ssa.Instruction) bool {
			other, ok := instr.(*ssa.Call)
			return ok && other != call && c.effects.Any(effect.Get|effect.Delete)(other)
		}
		if !c.effects.Any(effect.Create)(call) || (flow.Search{Goal: flow.Only(call), Stop: looks}).From(fn.Blocks[0]) == nil || tolerated(call) {
			continue
		}
		if !isRequest {
			c.checkRepeats(c.Body(call), seen)
		} else if req.Object != nil && !strings.HasSuffix(flow.Deref(flow.Unconvert(req.Object).Type()).String(), "Review") {
			c.Flag(call.Pos(), "a step runs again after a crash or a failed write of status, and this Create then fails for good or makes a second object; "+
				"give the object a fixed name and return client.IgnoreAlreadyExists(err)")
		}
	}
}

// tolerated reports whether anything looks at what kind of error the call returns.
func tolerated(call *ssa.Call) bool {
	err := flow.ErrorOf(call)
	for other := range flow.All[*ssa.Call](call.Parent()) {
		if err != nil && other != call && !flow.Wraps(other) && !flow.Logs(other) && slices.ContainsFunc(other.Call.Args, func(arg ssa.Value) bool { return flow.Carries(arg, err) }) {
			return true
		}
	}
	return err == nil
}

func (c *checker) summarize(fn *ssa.Function) (s summary) {
	for instr := range flow.All[ssa.Instruction](fn) {
		switch instr := instr.(type) {
		case *ssa.Store:
			field, ok := instr.Addr.(*ssa.FieldAddr)
			s.Beside = s.Beside || ok && flow.Declared(flow.FieldOf(field), kube.MetaV1, "Namespace") && isObjectsNamespace(instr.Val)
		case *ssa.Call:
			inner := []summary{c.helpers.At(instr)}
			if flow.Calls(instr, kube.Children) { // what it does with other refusals is no way out
				inner = nil
			}
			for _, callback := range c.effects.Callbacks(instr) {
				inner = append(inner, c.helpers.Of(callback))
			}
			inner = append(inner, summary{
				Creates:  c.effects.Any(effect.Create)(instr) || kube.Declares(instr),
				Beside:   kube.Declares(instr) || flow.Name(instr) == "SetNamespace" && slices.ContainsFunc(instr.Call.Args, isObjectsNamespace),
				Prepared: flow.Calls(instr, flow.APIErrors, "HasStatusCause", "StatusCause", "IsForbidden"),
			})
			for _, i := range inner {
				s = summary{s.Creates || i.Creates, s.Beside || i.Beside, s.Prepared || i.Prepared}
			}
		}
	}
	return s
}

func isObjectsNamespace(v ssa.Value) bool {
	if call := flow.CallOf(v); call != nil {
		return flow.Name(call) == "GetNamespace"
	}
	field, ok := flow.Loaded(flow.Origin(v)).(*ssa.FieldAddr)
	return ok && flow.Declared(flow.FieldOf(field), kube.MetaV1, "Namespace")
}
