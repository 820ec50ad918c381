// Package flow answers questions about values and paths in one SSA function.
// It knows nothing about Kubernetes.
package flow

import (
	"go/constant"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// All yields the instructions of fn that have type T.
func All[T ssa.Instruction](fn *ssa.Function) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, block := range fn.Blocks {
			if block == fn.Recover {
				continue
			}
			for _, instr := range block.Instrs {
				if t, ok := instr.(T); ok && !yield(t) {
					return
				}
			}
		}
	}
}

// Users returns the instructions that have v as an operand.
func Users(v ssa.Value) []ssa.Instruction {
	if users := v.Referrers(); users != nil {
		return *users
	}
	return nil
}

// Loaded returns the address that v was loaded from, or nil.
func Loaded(v ssa.Value) ssa.Value {
	if load, ok := v.(*ssa.UnOp); ok && load.Op == token.MUL {
		return load.X
	}
	return nil
}

// IsNil reports whether v is the constant nil, or the zero value of a struct.
func IsNil(v ssa.Value) bool {
	c, ok := v.(*ssa.Const)
	return ok && c.Value == nil
}

// Number returns the value of a numeric constant.
func Number(v ssa.Value) (float64, bool) {
	c, ok := v.(*ssa.Const)
	if !ok || c.Value == nil || constant.ToFloat(c.Value).Kind() != constant.Float {
		return 0, false
	}
	return c.Float64(), true
}

// Is reports whether v is the given boolean constant.
func Is(v ssa.Value, want bool) bool {
	c, ok := v.(*ssa.Const)
	return ok && c.Value != nil && c.Value.Kind() == constant.Bool && constant.BoolVal(c.Value) == want
}

// Resolve sees through variables that live in memory, as captured ones and the
// results of a function with a defer do. It returns the value last stored or,
// where that depends on the path, the first load that must equal v. So two uses
// of one value resolve alike.
func Resolve(v ssa.Value) ssa.Value {
	addr := Loaded(v)
	switch addr.(type) {
	case *ssa.Alloc, *ssa.FreeVar:
	default:
		return v
	}
	load := v.(*ssa.UnOp)
	writes := Writes(load)
	if len(writes) == 1 {
		switch w := writes[0].(type) {
		case *ssa.Store:
			if w.Addr == addr && Dominates(w, load) {
				return Resolve(w.Val)
			}
		case *ssa.Alloc:
			return ssa.NewConst(nil, v.Type())
		}
	}
	for _, user := range Users(addr) {
		if first, ok := user.(*ssa.UnOp); ok && first != load && Dominates(first, load) && !writtenBetween(first, load) {
			return Resolve(first)
		}
	}
	return v
}

func writtenBetween(first, load *ssa.UnOp) bool {
	return slices.ContainsFunc(Last(load, func(i ssa.Instruction) bool { return i == first || writes(i, load.X) }),
		func(i ssa.Instruction) bool { return i != first })
}

// Writes returns the instructions that may have been the last to write what load
// reads, or a field of it: stores, calls that were handed the variable, the
// variable's own declaration, or nil for a value from before the function began.
func Writes(load *ssa.UnOp) []ssa.Instruction {
	return Last(load, func(i ssa.Instruction) bool { return writes(i, load.X) })
}

func writes(instr ssa.Instruction, addr ssa.Value) bool {
	switch instr := instr.(type) {
	case *ssa.Alloc:
		return instr == addr
	case *ssa.Store:
		field, ok := instr.Addr.(*ssa.FieldAddr)
		return instr.Addr == addr || ok && field.X == addr
	case *ssa.Call:
		return slices.ContainsFunc(append(Args(instr), instr.Call.Value), func(arg ssa.Value) bool {
			arg = Unconvert(arg)
			if closure, ok := arg.(*ssa.MakeClosure); ok {
				return assigns(closure, addr)
			}
			return arg == addr
		}) || !inert(instr) && writtenFromAfar(addr, instr)
	case *ssa.UnOp:
		return instr.Op == token.ARROW && writtenFromAfar(addr, instr)
	case *ssa.Select:
		return writtenFromAfar(addr, instr)
	}
	return false
}

func assigns(closure *ssa.MakeClosure, addr ssa.Value) bool {
	inner := Captured(closure, addr)
	return inner != nil && len(storesTo(inner)) > 0
}

// inert calls run none of the caller's closures, and wait for none.
func inert(call *ssa.Call) bool {
	_, builtin := call.Call.Value.(*ssa.Builtin)
	return builtin || Logs(call) || Wraps(call) || Calls(call, "fmt") || Calls(call, "errors") || Calls(call, APIErrors) || Name(call) == "Error"
}

// writtenFromAfar reports whether, by the time of at, something else has the means to write the variable: a closure
// that is kept, handed on or run as a goroutine, or a pointer that is kept. Any call or wait may then see it change.
func writtenFromAfar(addr ssa.Value, at ssa.Instruction) bool {
	if free, ok := addr.(*ssa.FreeVar); ok {
		call, isCall := at.(*ssa.Call)
		return isCall && Callee(call) == nil && slices.ContainsFunc(storesTo(Variable(free)), func(store *ssa.Store) bool {
			return store.Parent() != free.Parent() && store.Parent() != Variable(free).Parent()
		})
	}
	return slices.ContainsFunc(Users(addr), func(user ssa.Instruction) bool {
		switch user := user.(type) {
		case *ssa.MakeClosure:
			return assigns(user, addr) && outlives(user) && Reaches(user, at)
		case *ssa.Store:
			return user.Val == addr && Reaches(user, at)
		case *ssa.Go:
			return Reaches(user, at)
		}
		return false
	})
}

// outlives reports whether a closure may run after the statement that uses it. One that is given to a call which returns an error is taken not to.
func outlives(closure ssa.Value) bool {
	return slices.ContainsFunc(Users(closure), func(user ssa.Instruction) bool {
		switch user := user.(type) {
		case *ssa.Defer:
			return false
		case *ssa.Call:
			return user.Call.Value != closure && ErrorIndex(user.Call.Signature()) < 0
		case *ssa.ChangeType:
			return outlives(user)
		}
		return true
	})
}

// Captured returns the closure's own name for the variable at addr, or nil.
func Captured(closure *ssa.MakeClosure, addr ssa.Value) *ssa.FreeVar {
	if i := slices.Index(closure.Bindings, addr); i >= 0 {
		return closure.Fn.(*ssa.Function).FreeVars[i]
	}
	return nil
}

// Variable returns the variable that addr stands for, outside any closures.
func Variable(addr ssa.Value) ssa.Value {
	free, ok := addr.(*ssa.FreeVar)
	if !ok {
		return addr
	}
	for _, user := range Users(free.Parent()) {
		if closure, ok := user.(*ssa.MakeClosure); ok {
			return Variable(closure.Bindings[slices.Index(free.Parent().FreeVars, free)])
		}
	}
	return addr
}

// storesTo returns every assignment to the variable, those in closures included.
func storesTo(addr ssa.Value) []*ssa.Store {
	var stores []*ssa.Store
	for _, user := range Users(addr) {
		switch user := user.(type) {
		case *ssa.Store:
			if user.Addr == addr {
				stores = append(stores, user)
			}
		case *ssa.MakeClosure:
			stores = append(stores, storesTo(Captured(user, addr))...)
		}
	}
	return stores
}

// Unconvert strips conversions and type assertions.
func Unconvert(v ssa.Value) ssa.Value {
	for {
		switch x := v.(type) {
		case *ssa.MakeInterface:
			v = x.X
		case *ssa.ChangeInterface:
			v = x.X
		case *ssa.ChangeType:
			v = x.X
		case *ssa.Convert:
			v = x.X
		case *ssa.TypeAssert:
			v = x.X
		case *ssa.Extract:
			assert, ok := x.Tuple.(*ssa.TypeAssert)
			if !ok || x.Index != 0 {
				return v
			}
			v = assert.X
		default:
			return v
		}
	}
}

// Origin strips conversions and variables, also ones captured from an outer
// function, to reach the expression that made v.
func Origin(v ssa.Value) ssa.Value {
	for range maxDepth {
		next := Resolve(Unconvert(v))
		if free, ok := Loaded(next).(*ssa.FreeVar); ok {
			if stores := storesTo(Variable(free)); len(stores) == 1 {
				next = stores[0].Val
			}
		}
		if next == v {
			break
		}
		v = next
	}
	return v
}

// maxDepth ends the chase through variables that are assigned from each other.
const maxDepth = 32

// Parts returns what was stored in a local variable or literal, or in any field or element of it.
func Parts(addr ssa.Value) []ssa.Value {
	var parts []ssa.Value
	for _, user := range Users(addr) {
		switch user := user.(type) {
		case *ssa.Store:
			if user.Addr == addr {
				parts = append(parts, user.Val)
			}
		case *ssa.FieldAddr:
			parts = append(parts, Parts(user)...)
		case *ssa.IndexAddr:
			parts = append(parts, Parts(user)...)
		}
	}
	return parts
}

// Field returns the value that a struct literal at addr gives the named field, or nil.
func Field(addr ssa.Value, name string) ssa.Value {
	for _, user := range Users(addr) {
		if field, ok := user.(*ssa.FieldAddr); ok && FieldOf(field).Name() == name {
			if parts := Parts(field); len(parts) == 1 {
				return parts[0]
			}
		}
	}
	return nil
}

// FieldOf returns the field that addr selects.
func FieldOf(addr *ssa.FieldAddr) *types.Var { return field(addr.X.Type(), addr.Field) }

func field(t types.Type, index int) *types.Var {
	if s, ok := Deref(t).Underlying().(*types.Struct); ok {
		return s.Field(index)
	}
	return types.NewField(token.NoPos, nil, "?", t, false) // a type parameter
}

// Deref returns what t points to, or t if it is no pointer.
func Deref(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// Sources yields v and every value in its function that it is computed from.
// It does not look behind a value for which opaque, if given, is true.
func Sources(v ssa.Value, opaque func(ssa.Value) bool) iter.Seq[ssa.Value] {
	return func(yield func(ssa.Value) bool) {
		seen := map[ssa.Value]bool{}
		for todo := []ssa.Value{v}; len(todo) > 0; todo = todo[1:] {
			v := todo[0]
			if v == nil || seen[v] {
				continue
			}
			seen[v] = true
			if !yield(v) {
				return
			}
			if opaque == nil || !opaque(v) {
				todo = append(todo, inputs(v)...)
			}
		}
	}
}

func inputs(v ssa.Value) []ssa.Value {
	switch Loaded(v).(type) {
	case *ssa.Alloc, *ssa.FreeVar:
		values := []ssa.Value{Resolve(v)}
		for _, write := range Writes(v.(*ssa.UnOp)) {
			if store, ok := write.(*ssa.Store); ok && store.Addr == Loaded(v) {
				values = append(values, store.Val)
			} else if ok {
				return append(values, Parts(Loaded(v))...) // one field was written last, and the others before
			}
		}
		return values
	}
	var values []ssa.Value
	switch v := v.(type) {
	case *ssa.Alloc:
		return Parts(v)
	case ssa.Instruction:
		for _, operand := range v.Operands(nil) {
			values = append(values, *operand)
		}
	}
	return values
}

// DependsOn reports whether v is source or is computed from it.
func DependsOn(v, source ssa.Value) bool {
	source = Resolve(source)
	return AnySource(v, func(s ssa.Value) bool { return s == source })
}

// AnySource reports whether v, or a value that it is computed from, matches.
func AnySource(v ssa.Value, match func(ssa.Value) bool) bool {
	for source := range Sources(v, nil) {
		if match(source) {
			return true
		}
	}
	return false
}
