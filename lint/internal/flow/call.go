package flow

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// Callee returns the function or method that call names, or nil for a function value.
func Callee(call ssa.CallInstruction) *types.Func {
	if method := call.Common().Method; method != nil {
		return method.Origin()
	}
	if global, ok := Loaded(call.Common().Value).(*ssa.Global); ok && global.Object() != nil && Declared(global.Object(), runtime) {
		return aliased(global.Object())
	}
	if fn := call.Common().StaticCallee(); fn != nil {
		if obj, ok := fn.Object().(*types.Func); ok {
			return obj.Origin()
		}
	}
	return nil
}

const runtime = "sigs.k8s.io/controller-runtime"

// aliased returns the function that a variable of controller-runtime's root package stands for, such as ctrl.CreateOrUpdate.
func aliased(variable types.Object) *types.Func {
	const controllerUtil = runtime + "/pkg/controller/controllerutil"
	sig, ok := variable.Type().(*types.Signature)
	if !ok || !strings.HasPrefix(variable.Name(), "CreateOr") {
		return nil
	}
	return types.NewFunc(variable.Pos(), types.NewPackage(controllerUtil, "controllerutil"), variable.Name(), sig)
}

// Name returns the callee's bare name, or "".
func Name(call ssa.CallInstruction) string {
	if fn := Callee(call); fn != nil {
		return fn.Name()
	}
	return ""
}

// Calls reports whether call is to a function or method of the package with one
// of the names, or with any name if none is given.
func Calls(call ssa.CallInstruction, pkg string, names ...string) bool {
	fn := Callee(call)
	return fn != nil && Declared(fn, pkg, names...)
}

// Declared reports whether obj belongs to the package and has one of the names, if any are given.
func Declared(obj types.Object, pkg string, names ...string) bool {
	return obj.Pkg() != nil && ImportPath(obj.Pkg()) == pkg && (len(names) == 0 || slices.Contains(names, obj.Name()))
}

// ImportPath returns the path that pkg is imported by. Outside modules, a vendored package's own path is longer.
func ImportPath(pkg *types.Package) string {
	if _, path, vendored := strings.Cut(pkg.Path(), "/vendor/"); vendored {
		return path
	}
	return pkg.Path()
}

// IsType reports whether t, or what it points to, is one of the package's named types.
func IsType(t types.Type, pkg string, names ...string) bool {
	named, ok := types.Unalias(Deref(t)).(*types.Named)
	return ok && Declared(named.Obj(), pkg, names...)
}

// Args returns the arguments of call, the receiver first.
func Args(call ssa.CallInstruction) []ssa.Value {
	common := call.Common()
	if common.IsInvoke() {
		return append([]ssa.Value{common.Value}, common.Args...)
	}
	return slices.Clone(common.Args)
}

// Spread returns the arguments of call, with those of a variadic parameter listed one by one.
func Spread(call ssa.CallInstruction) []ssa.Value {
	args := Args(call)
	if !call.Common().Signature().Variadic() {
		return args
	}
	last := len(args) - 1
	return append(args[:last], elements(args[last])...)
}

func elements(v ssa.Value) []ssa.Value {
	if IsNil(v) {
		return nil
	}
	if slice, ok := Resolve(v).(*ssa.Slice); ok {
		return Parts(slice.X)
	}
	return []ssa.Value{v}
}

// TakesContext reports whether call is given a context, the mark of work that reaches outside the process.
func TakesContext(call ssa.CallInstruction) bool {
	return slices.ContainsFunc(call.Common().Args, func(arg ssa.Value) bool { return IsType(arg.Type(), "context", "Context") })
}

// CallOf returns the call that v is a result of, or nil.
func CallOf(v ssa.Value) *ssa.Call {
	v = Origin(v)
	if extract, ok := v.(*ssa.Extract); ok {
		v = extract.Tuple
	}
	call, _ := v.(*ssa.Call)
	return call
}

// CopyOf returns the call that made v if that is a deep copy, or nil.
func CopyOf(v ssa.Value) *ssa.Call {
	if call := CallOf(v); call != nil && strings.HasPrefix(Name(call), "DeepCopy") && len(Args(call)) == 1 {
		return call
	}
	return nil
}

// Result returns the value of the call's result with that index, or nil if it is thrown away.
func Result(call *ssa.Call, index int) ssa.Value {
	if call.Call.Signature().Results().Len() == 1 && index == 0 {
		return call
	}
	for _, user := range Users(call) {
		if extract, ok := user.(*ssa.Extract); ok && extract.Index == index {
			return extract
		}
	}
	return nil
}

// FuncOf returns the function, closure or bound method that v is, or nil.
func FuncOf(v ssa.Value) *ssa.Function {
	v = Origin(v)
	if closure, ok := v.(*ssa.MakeClosure); ok {
		v = closure.Fn
	}
	fn, ok := v.(*ssa.Function)
	if !ok {
		return nil
	}
	if obj, ok := fn.Object().(*types.Func); ok {
		return fn.Prog.FuncValue(obj.Origin()) // the declaration, not a wrapper or an instance
	}
	return fn
}

// Inside reports whether v is computed in fn or in one of its closures.
func Inside(v ssa.Value, fn *ssa.Function) bool {
	for parent := v.Parent(); parent != nil; parent = parent.Parent() {
		if parent == fn {
			return true
		}
	}
	return false
}
