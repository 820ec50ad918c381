// Package requeueerror finds a requeue that is returned together with an error.
//
// controller-runtime ignores the Result when the error is not nil and retries on
// its own backoff, from 5 ms up to 16 minutes, so the delay never applies.
package requeueerror

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/kube"
	"github.com/belay-k8s/belay/lint/internal/program"
)

// Analyzer is the rule.
var Analyzer = program.Rule(&analysis.Analyzer{
	Name:      "requeueerror",
	Doc:       "report a Result that asks for a requeue, returned with an error that discards it",
	FactTypes: []analysis.Fact{new(requeue)},
}, run)

// requeue names the field that a variable, or every Result that a function returns, has set.
type requeue struct{ Field string }

func (*requeue) AFact() {}

var fields = []string{"RequeueAfter", "Requeue"}

type checker struct {
	*program.Pass
	helpers *program.Summaries[requeue]
}

func run(pass *program.Pass) {
	c := &checker{Pass: pass}
	c.helpers = program.Summarize(pass, c.summarize)
	c.helpers.Export()
	for _, global := range c.Globals() {
		if field := c.globalField(global); field != "" {
			c.ExportObjectFact(global.Object(), &requeue{field})
		}
	}
	for _, fn := range c.Funcs {
		index := kube.ResultIndex(fn.Signature)
		if index < 0 || flow.ErrorIndex(fn.Signature) < 0 || c.consumed(fn, map[*ssa.Function]bool{}) {
			continue
		}
		for ret := range flow.All[*ssa.Return](fn) {
			switch c.paired(ret.Results[index], flow.Returned(ret), flow.Guards(ret.Block())) {
			case "RequeueAfter":
				c.Flag(ret.Pos(), "RequeueAfter is ignored when the error is not nil, so the retry follows the rate limiter and not this delay; "+
					"return the error with an empty Result, or log it and return the delay with nil", c.fix(ret)...)
			case "Requeue":
				c.Flag(ret.Pos(), "Requeue is ignored when the error is not nil, and controller-runtime logs a warning about it; "+
					"the error is retried anyway, so return it with an empty Result", c.fix(ret)...)
			}
		}
	}
}

// paired returns the field that result has set on a path where err is certain.
func (c *checker) paired(result, err ssa.Value, guards []flow.Cond) string {
	if c.fails(err, guards) && !c.isSignal(err) {
		return c.field(result)
	}
	results, ok := flow.Resolve(result).(*ssa.Phi)
	errs, both := err.(*ssa.Phi)
	if ok && both && results.Block() == errs.Block() && !flow.KnownNil(err, guards) {
		for i, edge := range results.Edges {
			if field := c.field(edge); field != "" && c.fails(errs.Edges[i], flow.EdgeGuards(errs.Block(), i)) {
				return field
			}
		}
	}
	return ""
}

// isSignal reports whether err is a sentinel that steers its callers: one of them looks for it, or they are all in other packages.
func (c *checker) isSignal(err ssa.Value) bool {
	return slices.ContainsFunc(flow.Carried(err), func(carried ssa.Value) bool {
		sentinel, ok := flow.Loaded(carried).(*ssa.Global)
		if !ok {
			return false
		}
		if fn := carried.Parent(); !kube.IsReconcile(fn) && len(c.Callers(fn)) == 0 {
			return true
		}
		isSentinel := func(v ssa.Value) bool { return flow.Loaded(flow.Unconvert(v)) == sentinel }
		for _, fn := range c.Funcs {
			for instr := range flow.All[ssa.Instruction](fn) {
				switch test := instr.(type) {
				case *ssa.BinOp:
					if isSentinel(test.X) || isSentinel(test.Y) {
						return true
					}
				case *ssa.Call:
					if flow.Name(test) == "Is" && slices.ContainsFunc(test.Call.Args, isSentinel) {
						return true
					}
				}
			}
		}
		return false
	})
}

// fails also accepts a parameter for which some caller passes a certain error.
func (c *checker) fails(err ssa.Value, guards []flow.Cond) bool {
	if param, ok := err.(*ssa.Parameter); ok && len(guards) == 0 {
		index := slices.Index(param.Parent().Params, param)
		return slices.ContainsFunc(c.Callers(param.Parent()), func(call ssa.CallInstruction) bool {
			args := flow.Args(call)
			return len(args) == len(param.Parent().Params) && flow.NonNil(args[index], flow.Guards(call.Block()))
		})
	}
	return flow.NonNil(err, guards)
}

// field returns the requeue field that the Result v is certain to have set, or "".
func (c *checker) field(v ssa.Value) string {
	v = flow.Origin(v)
	if call := flow.CallOf(v); call != nil {
		return c.helpers.At(call).Field
	}
	if literal, ok := v.(*ssa.Alloc); ok { // &Result{...}
		return first(func(name string) bool { return isSet(flow.Field(literal, name)) })
	}
	switch addr := flow.Loaded(v).(type) {
	case *ssa.Global:
		return c.globalField(addr)
	case *ssa.Alloc, *ssa.FreeVar:
		return first(func(name string) bool { return c.stored(v.(*ssa.UnOp), name) })
	}
	return ""
}

// first returns the first of the requeue fields that is set, or "".
func first(set func(name string) bool) string {
	if i := slices.IndexFunc(fields, set); i >= 0 {
		return fields[i]
	}
	return ""
}

// stored reports whether every path to load has last set the named field.
func (c *checker) stored(load *ssa.UnOp, name string) bool {
	last := flow.Last(load, func(instr ssa.Instruction) bool {
		store, ok := instr.(*ssa.Store)
		if !ok {
			return false
		}
		field, ok := store.Addr.(*ssa.FieldAddr)
		return ok && field.X == load.X && flow.FieldOf(field).Name() == name || store.Addr == load.X && flow.Loaded(store.Val) != load.X
	})
	return !slices.ContainsFunc(last, func(instr ssa.Instruction) bool {
		store, ok := instr.(*ssa.Store)
		switch {
		case !ok:
			return true
		case store.Addr == load.X:
			return !flow.Dominates(store, load) || c.field(store.Val) != name
		}
		return !isSet(store.Val)
	})
}

// isSet takes a computed delay for a delay, but not a computed flag for true, nor another Result's field for either.
func isSet(v ssa.Value) bool {
	if v == nil {
		return false
	}
	if n, ok := flow.Number(v); ok {
		return n > 0
	}
	if !flow.IsType(v.Type(), "time", "Duration") {
		return flow.Is(v, true)
	}
	_, copied := flow.RefOf(v).Owner("RequeueAfter")
	return !copied
}

func (c *checker) globalField(global *ssa.Global) string {
	var fact requeue
	if !flow.IsType(global.Type(), kube.Reconcile, "Result") || c.ImportObjectFact(global.Object(), &fact) {
		return fact.Field
	}
	return first(func(name string) bool { return isSet(c.Initial(global, name)) })
}

func (c *checker) summarize(fn *ssa.Function) (summary requeue) {
	if kube.ResultIndex(fn.Signature) != 0 || fn.Signature.Results().Len() != 1 {
		return requeue{}
	}
	for ret := range flow.All[*ssa.Return](fn) {
		if summary.Field = c.field(ret.Results[0]); summary.Field == "" {
			break
		}
	}
	return summary
}

// consumed reports whether a defer or a caller may take fn's error away and keep its Result.
func (c *checker) consumed(fn *ssa.Function, seen map[*ssa.Function]bool) bool {
	if seen[fn] {
		return false
	}
	seen[fn] = true
	for _, store := range flow.DeferredErrorStores(fn) {
		if flow.IsNil(store.Val) {
			return true
		}
	}
	return slices.ContainsFunc(c.Callers(fn), func(site ssa.CallInstruction) bool {
		call, ok := site.(*ssa.Call)
		if !ok {
			return false
		}
		result, err := flow.Result(call, kube.ResultIndex(fn.Signature)), flow.ErrorOf(call)
		if result == nil {
			return false
		}
		return err == nil || c.keepsResult(call, result, err) || c.consumed(call.Parent(), seen)
	})
}

// keepsResult reports whether, when call fails, its Result can be returned with no error or handed to a wrapper.
func (c *checker) keepsResult(call *ssa.Call, result, err ssa.Value) bool {
	return flow.Search{
		Stop:  flow.Only(call),
		Avoid: func(cond flow.Cond) bool { return cond.Excuses(err) },
		Goal: func(instr ssa.Instruction) bool {
			switch instr := instr.(type) {
			case *ssa.Return:
				returned := flow.Returned(instr)
				return (returned == nil || flow.IsNil(returned)) && slices.ContainsFunc(instr.Results, func(v ssa.Value) bool { return flow.DependsOn(v, result) })
			case *ssa.Call:
				passes := func(v ssa.Value) bool {
					return slices.ContainsFunc(instr.Call.Args, func(arg ssa.Value) bool { return flow.Resolve(arg) == v })
				}
				return passes(result) && passes(err)
			}
			return false
		},
	}.After(call) != nil
}

// fix empties a literal that goes straight to controller-runtime, which changes no behaviour.
func (c *checker) fix(ret *ssa.Return) []analysis.SuggestedFix {
	fn := ret.Parent()
	stmt, ok := program.Syntax[*ast.ReturnStmt](c.Pass, ret.Pos())
	if !ok || len(stmt.Results) != 2 || !kube.IsReconcile(fn) || len(c.Callers(fn)) > 0 || fn.Recover != nil && fn.Signature.Results().At(0).Name() != "" {
		return nil
	}
	literal, ok := stmt.Results[0].(*ast.CompositeLit)
	if !ok {
		return nil
	}
	for _, element := range literal.Elts {
		pair, ok := element.(*ast.KeyValueExpr)
		if !ok || !slices.Contains(fields, types.ExprString(pair.Key)) || c.TypesInfo.Types[pair.Value].Value == nil {
			return nil
		}
	}
	return program.Fix("Return an empty Result", program.Replace(literal.Lbrace+1, literal.Rbrace, ""))
}
