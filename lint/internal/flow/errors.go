package flow

import (
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

const (
	pkgErrors = "github.com/pkg/errors"
	// APIErrors is the package of IsNotFound and its kin, all of which are false for nil.
	APIErrors = "k8s.io/apimachinery/pkg/api/errors"
	// Belay is the library's own package.
	Belay = "github.com/belay-k8s/belay"
)

// IsError reports whether t is the error interface.
func IsError(t types.Type) bool { return types.Identical(t, types.Universe.Lookup("error").Type()) }

// ErrorIndex returns the position of the last error among the results of sig, or -1.
func ErrorIndex(sig *types.Signature) int {
	for i := sig.Results().Len() - 1; i >= 0; i-- {
		if IsError(sig.Results().At(i).Type()) {
			return i
		}
	}
	return -1
}

// ErrorOf returns the error of a call, or nil if it has none or that is thrown away.
func ErrorOf(call *ssa.Call) ssa.Value { return Result(call, ErrorIndex(call.Call.Signature())) }

// Returned returns the error that instr returns, before deferred calls have
// changed it, or nil if instr is not a return with an error.
func Returned(instr ssa.Instruction) ssa.Value {
	if ret, ok := instr.(*ssa.Return); ok {
		if i := ErrorIndex(ret.Parent().Signature); i >= 0 {
			return Resolve(ret.Results[i])
		}
	}
	return nil
}

// Succeeds reports whether instr is a return that may not be a failure.
func Succeeds(instr ssa.Instruction) bool {
	err := Returned(instr)
	return IsReturn(instr) && (err == nil || !NonNil(err, Guards(instr.Block())))
}

// KnownNil reports whether the guards have found v to be nil.
func KnownNil(v ssa.Value, guards []Cond) bool {
	return slices.ContainsFunc(guards, func(c Cond) bool { return c.SaysNil(v) })
}

// SaysNil reports whether c found v to be nil.
func (c Cond) SaysNil(v ssa.Value) bool {
	tested, isNil := c.NilTest()
	return isNil && tested == Resolve(v)
}

// NonNil reports whether the error v is certain not to be nil under the guards.
func NonNil(v ssa.Value, guards []Cond) bool { return nonNil(v, guards, map[ssa.Value]bool{}) }

func nonNil(v ssa.Value, guards []Cond, open map[ssa.Value]bool) bool {
	v = Resolve(v)
	if slices.ContainsFunc(guards, func(c Cond) bool { return c.saysNonNil(v) }) {
		return true
	}
	if open[v] || len(open) > maxDepth {
		return false
	}
	open[v] = true
	defer delete(open, v)

	switch v := v.(type) {
	case *ssa.MakeInterface:
		return true
	case *ssa.UnOp:
		global, ok := v.X.(*ssa.Global)
		return ok && strings.HasPrefix(strings.ToLower(global.Name()), "err") // a sentinel, by Go's convention
	case *ssa.Phi:
		for i, edge := range v.Edges {
			if !nonNil(edge, EdgeGuards(v.Block(), i), open) {
				return false
			}
		}
		return true
	case *ssa.Call:
		if Calls(v, "fmt", "Errorf") || Calls(v, "errors", "New") || Calls(v, pkgErrors, "New", "Errorf") || Calls(v, Belay, "Stall", "Retry") {
			return true
		}
		if Wraps(v) {
			return slices.ContainsFunc(Spread(v), func(arg ssa.Value) bool { return IsError(arg.Type()) && nonNil(arg, guards, open) })
		}
		if fn := FuncOf(v.Call.Value); fn != nil && fn.Blocks != nil {
			for ret := range All[*ssa.Return](fn) {
				if err := Returned(ret); err == nil || !nonNil(err, Guards(ret.Block()), open) {
					return false
				}
			}
			return true
		}
	}
	return false
}

// EdgeGuards returns the tests passed on entering block from its predecessor with that index.
func EdgeGuards(block *ssa.BasicBlock, pred int) []Cond {
	return append(Edge(block.Preds[pred], block), Guards(block.Preds[pred])...)
}

func (c Cond) saysNonNil(v ssa.Value) bool {
	if tested, isNil := c.NilTest(); tested != nil {
		if call, ok := tested.(*ssa.Call); ok && strings.HasPrefix(Name(call), "Ignore") && len(call.Call.Args) == 1 && Resolve(call.Call.Args[0]) == v {
			return !isNil
		}
		return tested == v && !isNil
	}
	call, ok := c.Value.(*ssa.Call)
	return ok && c.True && ((Calls(call, APIErrors) || Calls(call, "errors", "Is", "As")) && Resolve(call.Call.Args[0]) == v || NotFoundTest(call) == v)
}

var notFoundName = regexp.MustCompile(`(?i)^(is|err)\w*(notfound|not_?exists?|404|nosuch\w+)(err|error|exception)?$`)

// NotFoundTest returns the error of which call asks whether it says "not found", or nil. It knows the tests of
// Kubernetes and of any other service by their names: IsNotFound(err), isBucketNotFound(err), errors.Is(err, ErrNotFound).
func NotFoundTest(call *ssa.Call) ssa.Value {
	name, args, results := Name(call), call.Call.Args, call.Call.Signature().Results()
	if Calls(call, "errors", "Is") || Calls(call, pkgErrors, "Is") {
		if sentinel, ok := Loaded(args[1]).(*ssa.Global); ok {
			name, args = sentinel.Name(), args[:1]
		}
	}
	if len(args) == 0 || !IsError(args[len(args)-1].Type()) || results.Len() != 1 || !types.Identical(results.At(0).Type(), types.Typ[types.Bool]) || !notFoundName.MatchString(name) {
		return nil
	}
	return Resolve(args[len(args)-1])
}

// Wraps reports whether call is to a well-known function whose result carries the errors it is given.
func Wraps(call ssa.CallInstruction) bool {
	return Calls(call, "fmt", "Errorf") ||
		Calls(call, "errors", "Join") ||
		Calls(call, Belay, "Stall", "Retry", "RetryAfter", "Wait") ||
		Calls(call, pkgErrors, "Errorf", "Wrap", "Wrapf", "WithMessage", "WithMessagef", "WithStack") ||
		Calls(call, "go.uber.org/multierr", "Append", "Combine") ||
		Calls(call, "github.com/hashicorp/go-multierror", "Append") ||
		Calls(call, "k8s.io/apimachinery/pkg/util/errors", "NewAggregate") ||
		Calls(call, "sigs.k8s.io/controller-runtime/pkg/reconcile", "TerminalError")
}

// Carried returns the errors that v is, or wraps, or quotes.
func Carried(v ssa.Value) []ssa.Value {
	opaque := func(v ssa.Value) bool {
		switch v := v.(type) {
		case *ssa.Extract:
			return true
		case *ssa.Call:
			_, builtin := v.Call.Value.(*ssa.Builtin)
			return !builtin && !Wraps(v) && !Calls(v, "fmt") && Name(v) != "Error" && !strings.HasPrefix(Name(v), "Ignore")
		}
		return false
	}
	var errs []ssa.Value
	for source := range Sources(v, opaque) {
		if IsError(source.Type()) {
			errs = append(errs, source)
		}
	}
	return errs
}

// Carries reports whether v is, wraps or quotes err.
func Carries(v, err ssa.Value) bool { return v != nil && slices.Contains(Carried(v), Resolve(err)) }

// Classifies reports whether c asks what kind of error err is, and not only whether there is one.
func (c Cond) Classifies(err ssa.Value) bool {
	if tested, _ := c.NilTest(); tested != nil && Carries(tested, err) {
		return false
	}
	return DependsOn(c.Value, err)
}

// Singles reports whether c has picked out some kind of err. That is all of
// Classifies but for a failed IsNotFound and the like, which leaves every other kind.
func (c Cond) Singles(err ssa.Value) bool {
	if call, ok := c.Value.(*ssa.Call); ok && !c.True && (Calls(call, APIErrors) || NotFoundTest(call) != nil) {
		return false
	}
	return c.Classifies(err)
}

// Excuses reports whether c has found that err is no ordinary failure: it is nil, or of some special kind.
func (c Cond) Excuses(err ssa.Value) bool {
	tested, isNil := c.NilTest()
	return isNil && Carries(tested, err) || c.Singles(err)
}

// Logs reports whether call only tells people: a logger or an event recorder.
func Logs(call ssa.CallInstruction) bool {
	fn := Callee(call)
	if fn == nil || fn.Signature().Results().Len() > 0 {
		return false
	}
	return slices.ContainsFunc([]string{"Error", "Warn", "Info", "Debug", "Print", "Event", "Log"},
		func(prefix string) bool { return strings.HasPrefix(fn.Name(), prefix) })
}

// Despite returns a goal that is reached when call fails with an ordinary error
// and nothing is done about that but logging, or nil. A branch within the handling
// of the failure counts as a decision, such as a deadline or a policy.
func Despite(call *ssa.Call, goal func(ssa.Instruction) bool) ssa.Instruction {
	if ErrorIndex(call.Call.Signature()) < 0 {
		return nil
	}
	err := ErrorOf(call)
	if err == nil || len(Users(err)) == 0 {
		return Search{Goal: goal}.After(call)
	}
	return Search{
		Goal:  goal,
		Stop:  func(instr ssa.Instruction) bool { return instr == call || handles(instr, err) },
		Avoid: func(c Cond) bool { return c.Excuses(err) || c.affirms(call) },
	}.After(call)
}

// affirms reports whether c has found a boolean result of call to be true. By Go's convention, that comes with no error.
func (c Cond) affirms(call *ssa.Call) bool {
	result, ok := c.Value.(*ssa.Extract)
	return ok && c.True && result.Tuple == call
}

func handles(instr ssa.Instruction, err ssa.Value) bool {
	failed := func() bool {
		return slices.ContainsFunc(Guards(instr.Block()), func(c Cond) bool {
			tested, isNil := c.NilTest()
			return !isNil && Carries(tested, err)
		})
	}
	switch instr := instr.(type) {
	case *ssa.If:
		return failed() && !DependsOn(instr.Cond, err)
	case *ssa.Jump:
		// A flag or a list of errors that is set on this path only.
		_, merges := instr.Block().Succs[0].Instrs[0].(*ssa.Phi)
		return merges && failed() && setsVariable(instr.Block())
	case *ssa.Store:
		if _, inField := instr.Addr.(*ssa.FieldAddr); inField && Resolve(instr.Val) == err {
			return true // it is kept for someone else to look at
		}
		root, ok := RefOf(instr.Addr).Root.(*ssa.Alloc)
		return failed() && (!ok || root.Comment != "varargs") && !IsNil(instr.Val)
	case *ssa.Call:
		if Logs(instr) || Wraps(instr) || Calls(instr, "fmt") || Calls(instr, APIErrors) || NotFoundTest(instr) != nil || Name(instr) == "Error" || strings.HasPrefix(Name(instr), "Ignore") {
			return false
		}
		return slices.ContainsFunc(Spread(instr), func(arg ssa.Value) bool { return Carries(arg, err) })
	case *ssa.Return:
		return Carries(Returned(instr), err)
	}
	return false
}

func setsVariable(block *ssa.BasicBlock) bool {
	next := block.Succs[0]
	for _, instr := range next.Instrs {
		if phi, ok := instr.(*ssa.Phi); ok && phi.Comment != "rangeindex" {
			mine := phi.Edges[slices.Index(next.Preds, block)]
			if _, constant := mine.(*ssa.Const); constant || defines(block, mine) {
				return true
			}
		}
	}
	return false
}

func defines(block *ssa.BasicBlock, v ssa.Value) bool {
	instr, ok := v.(ssa.Instruction)
	return ok && instr.Block() == block
}

// ErrorVariable returns the variable in memory that holds fn's error result, or nil.
func ErrorVariable(fn *ssa.Function) ssa.Value {
	if i := ErrorIndex(fn.Signature); i >= 0 {
		for alloc := range All[*ssa.Alloc](fn) {
			if result := fn.Signature.Results().At(i); result.Name() != "" && alloc.Pos() == result.Pos() {
				return alloc
			}
		}
	}
	return nil
}

// DeferredErrorStores returns the assignments that deferred closures, or deferred
// functions of this package that are given its address, make to fn's named error result.
func DeferredErrorStores(fn *ssa.Function) []*ssa.Store {
	variable := ErrorVariable(fn)
	if variable == nil {
		return nil
	}
	var stores []*ssa.Store
	for call := range All[*ssa.Defer](fn) {
		if closure, ok := Origin(call.Call.Value).(*ssa.MakeClosure); ok {
			if inner := Captured(closure, variable); inner != nil {
				stores = append(stores, storesTo(inner)...)
			}
		}
		if callee, i := call.Call.StaticCallee(), slices.Index(call.Call.Args, variable); callee != nil && i >= 0 && i < len(callee.Params) {
			stores = append(stores, storesTo(callee.Params[i])...)
		}
	}
	return stores
}
