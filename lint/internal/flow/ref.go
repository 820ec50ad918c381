package flow

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// A Ref names a piece of memory as source code would: v.instance.Status is the
// root v with the path ".instance.Status". Pointers, conversions, indexes and
// embedded metadata leave no trace in it, so equal Refs mean the same object.
type Ref struct {
	Root ssa.Value
	Path string
}

// RefOf returns the name of what v is or points to.
func RefOf(v ssa.Value) Ref {
	var path string
	selects := func(f *types.Var) {
		if !f.Embedded() || f.Name() != "ObjectMeta" {
			path = "." + f.Name() + path
		}
	}
	for range maxDepth {
		v = Variable(Unconvert(v))
		switch x := v.(type) {
		case *ssa.FieldAddr:
			selects(FieldOf(x))
			v = x.X
		case *ssa.Field:
			selects(field(x.X.Type(), x.Field))
			v = x.X
		case *ssa.IndexAddr:
			v = x.X
		case *ssa.Slice:
			v = x.X
		case *ssa.Alloc:
			stores := storesTo(x)
			if len(stores) != 1 || !aliases(stores[0].Val) {
				return Ref{v, path}
			}
			v = stores[0].Val
		default:
			if Loaded(v) == nil {
				return Ref{v, path}
			}
			v = Loaded(v)
		}
	}
	return Ref{v, path}
}

// aliases reports whether a variable that holds v shares memory with it. A struct
// is a copy, but a receiver that is passed by value still points to the same objects.
func aliases(v ssa.Value) bool {
	if _, isStruct := v.Type().Underlying().(*types.Struct); isStruct {
		fn := v.Parent()
		return fn != nil && fn.Signature.Recv() != nil && v == fn.Params[0]
	}
	return !IsNil(v)
}

// Plus returns the Ref of a part of r.
func (r Ref) Plus(path string) Ref { return Ref{r.Root, r.Path + path} }

// Contains reports whether other is r or a part of it.
func (r Ref) Contains(other Ref) bool {
	return r.Root == other.Root && strings.HasPrefix(other.Path+".", r.Path+".")
}

// Owner returns what r is in the named field of: obj, for obj.Status.Phase and "Status".
func (r Ref) Owner(name string) (Ref, bool) {
	before, _, ok := strings.Cut(r.Path+".", "."+name+".")
	return Ref{r.Root, before}, ok
}

// Type returns the type of what r names, without pointers, or nil if it is unknown.
func (r Ref) Type() types.Type {
	t := r.Root.Type()
	for _, name := range strings.Split(r.Path, ".")[1:] {
		s, ok := element(t).Underlying().(*types.Struct)
		if !ok {
			return nil
		}
		fields := slices.Collect(s.Fields())
		i := slices.IndexFunc(fields, func(f *types.Var) bool { return f.Name() == name })
		if i < 0 {
			return nil
		}
		t = fields[i].Type()
	}
	return element(t)
}

func element(t types.Type) types.Type { return Deref(Deref(t)) }

// A Slot is a Ref as a function's callers see it.
type Slot struct {
	// Param is the index of the root among the parameters, the receiver first, or -1.
	Param int
	Path  string
}

// Slot returns r as the callers of fn see it. It fails if r is not reached from a parameter.
func (r Ref) Slot(fn *ssa.Function) (Slot, bool) {
	const maxFields = 5 // keeps the summaries of recursive types finite
	i := slices.IndexFunc(fn.Params, func(p *ssa.Parameter) bool { return p == r.Root })
	if i < 0 || strings.Count(r.Path, ".") > maxFields {
		return Slot{Param: -1}, false
	}
	return Slot{i, r.Path}, true
}

// At returns what s stands for at a call, or the zero Ref.
func (s Slot) At(call ssa.CallInstruction) Ref {
	args := Args(call)
	if closure, ok := Origin(call.Common().Value).(*ssa.MakeClosure); ok && closure.Fn.(*ssa.Function).Object() != nil {
		args = slices.Concat(closure.Bindings, args) // a method value
	}
	if s.Param < 0 || s.Param >= len(args) {
		return Ref{}
	}
	return RefOf(args[s.Param]).Plus(s.Path)
}
