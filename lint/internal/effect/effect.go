// Package effect works out what an instruction may do to API objects, looking
// through helpers in this package and in others.
package effect

import (
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/kube"
	"github.com/belay-k8s/belay/lint/internal/program"
)

// A Kind is a set of things that can be done to an object.
type Kind uint16

// The kinds of effect.
const (
	Get             Kind = 1 << iota // read from the API into it
	Create                           // create it
	Update                           // update it, locked to its version
	Patch                            // patch it
	UpdateStatus                     // update its status subresource
	PatchStatus                      // patch its status subresource
	Delete                           // delete it
	Refill                           // overwrite it with the reply to an Update or Patch
	Assign                           // store into it
	AddFinalizer                     // add to its finalizers in memory
	RemoveFinalizer                  // remove from or replace its finalizers in memory
	Invoke                           // call it, and wait: it is a function

	Write      = Update | Patch
	SaveStatus = UpdateStatus | PatchStatus
	Request    = Get | Create | Write | SaveStatus | Delete
)

// An Effect is something done to the memory that Ref names. Ref is zero for an object that only a helper knows.
type Effect struct {
	Kind Kind
	Ref  flow.Ref
}

type summary struct{ Effects []summarized }

type summarized struct {
	Kind Kind
	Slot flow.Slot
}

func (*summary) AFact() {}

// Analyzer computes an Index.
var Analyzer = &analysis.Analyzer{
	Name:       "belayeffects",
	Doc:        "summarize what functions do to API objects",
	Requires:   []*analysis.Analyzer{program.Analyzer},
	FactTypes:  []analysis.Fact{new(summary)},
	ResultType: reflect.TypeFor[*Index](),
	Run: func(pass *analysis.Pass) (any, error) {
		p := program.NewPass(pass)
		x := &Index{effects: map[ssa.Instruction][]Effect{}}
		x.summaries = program.Summarize(p, x.summarize)
		x.summaries.Export()
		return x, nil
	},
}

// An Index holds the effects of every instruction of a package. Rules only read it, so they may run at once.
type Index struct {
	summaries *program.Summaries[summary]
	effects   map[ssa.Instruction][]Effect
}

// In returns the Index of a rule that requires Analyzer.
func In(pass *program.Pass) *Index { return pass.ResultOf[Analyzer].(*Index) }

// Of returns what instr may do, of the given kinds. A defer does its work where the function ends.
func (x *Index) Of(instr ssa.Instruction, kinds Kind) []flow.Ref {
	var refs []flow.Ref
	for _, e := range x.effects[instr] {
		if e.Kind&kinds != 0 {
			refs = append(refs, e.Ref)
		}
	}
	return refs
}

// Any matches instructions that have one of the kinds of effect, on any object.
func (x *Index) Any(kinds Kind) func(ssa.Instruction) bool {
	return func(instr ssa.Instruction) bool { return len(x.Of(instr, kinds)) > 0 }
}

// On matches instructions that have one of the kinds of effect on obj.
func (x *Index) On(obj flow.Ref, kinds Kind) func(ssa.Instruction) bool {
	return func(instr ssa.Instruction) bool { return slices.Contains(x.Of(instr, kinds), obj) }
}

// Callbacks returns the functions of this package that call is handed and runs before it returns.
func (x *Index) Callbacks(call ssa.Instruction) []*ssa.Function {
	var funcs []*ssa.Function
	for _, ref := range x.Of(call, Invoke) {
		if ref.Root == nil || ref.Path != "" {
			continue
		}
		if fn := flow.FuncOf(ref.Root); fn != nil && fn.Blocks != nil {
			funcs = append(funcs, fn)
		}
	}
	return funcs
}

func (x *Index) summarize(fn *ssa.Function) summary {
	var deferred []Effect
	for instr := range flow.All[ssa.Instruction](fn) {
		switch instr := instr.(type) {
		case *ssa.Store:
			x.effects[instr] = stored(instr)
		case *ssa.MapUpdate:
			x.effects[instr] = []Effect{{Assign, flow.RefOf(instr.Map)}}
		case *ssa.Call:
			x.record(instr)
		case *ssa.Defer:
			x.record(instr)
			deferred = append(deferred, x.effects[instr]...)
			delete(x.effects, instr)
		}
	}
	for end := range flow.All[*ssa.RunDefers](fn) {
		x.effects[end] = deferred
	}

	var s summary
	seen := map[summarized]bool{}
	for instr := range flow.All[ssa.Instruction](fn) {
		for _, e := range x.effects[instr] {
			slot, visible := e.Ref.Slot(fn)
			entry := summarized{e.Kind, slot}
			if (visible || e.Kind&(Request|AddFinalizer|RemoveFinalizer) != 0) && !seen[entry] {
				seen[entry] = true
				s.Effects = append(s.Effects, entry)
			}
		}
	}
	return s
}

func stored(store *ssa.Store) []Effect {
	ref := flow.RefOf(store.Addr)
	if _, variable := flow.Variable(store.Addr).(*ssa.Alloc); variable && ref.Root != flow.Variable(store.Addr) {
		return nil // only gives an object a second name
	}
	effects := []Effect{{Assign, ref}}
	if field, ok := store.Addr.(*ssa.FieldAddr); ok && flow.Declared(flow.FieldOf(field), kube.MetaV1, "Finalizers") {
		obj, _ := ref.Owner("Finalizers")
		effects = append(effects, Effect{finalizerEdit(store.Val), obj})
	}
	return effects
}

// finalizerEdit tells append(list, name) and a literal list from all other new lists.
func finalizerEdit(list ssa.Value) Kind {
	switch list := flow.Origin(list).(type) {
	case *ssa.Slice:
		if len(flow.Parts(list.X)) > 0 {
			return AddFinalizer
		}
	case *ssa.Call:
		if builtin, ok := list.Call.Value.(*ssa.Builtin); ok && builtin.Name() == "append" {
			if _, cut := list.Call.Args[0].(*ssa.Slice); !cut {
				return AddFinalizer
			}
		}
	}
	return RemoveFinalizer
}

func (x *Index) record(call ssa.CallInstruction) {
	effects, known := library(call)
	if !known {
		for _, e := range x.summaries.At(call).Effects {
			effects = append(effects, Effect{e.Kind, e.Slot.At(call)})
		}
		if !call.Common().IsInvoke() && flow.Callee(call) == nil {
			effects = append(effects, Effect{Invoke, flow.RefOf(call.Common().Value)})
		}
	}
	x.effects[call] = effects
	for _, fn := range x.Callbacks(call) {
		x.summaries.Of(fn)
		for inner := range flow.All[ssa.Instruction](fn) {
			for _, e := range x.effects[inner] {
				if e.Ref.Root != nil && flow.Inside(e.Ref.Root, fn) {
					e.Ref = flow.Ref{}
				}
				if !slices.Contains(effects, e) {
					effects = append(effects, e)
				}
			}
		}
	}
	x.effects[call] = effects
}

// library returns the effects of the functions that are not analysed.
func library(call ssa.CallInstruction) (effects []Effect, known bool) {
	args, name := flow.Args(call), flow.Name(call)
	on := func(kind Kind, arg int, path string) []Effect {
		return []Effect{{kind, flow.RefOf(args[arg]).Plus(path)}}
	}
	if req, ok := kube.RequestOf(call); ok {
		return requested(req), true
	}
	switch {
	case flow.Calls(call, kube.ControllerUtil, "AddFinalizer", "AddFinalizerWithError"):
		return on(AddFinalizer, 0, ""), true
	case flow.Calls(call, kube.ControllerUtil, "RemoveFinalizer", "RemoveFinalizerWithError"):
		return on(RemoveFinalizer, 0, ""), true
	case name == "SetFinalizers" && len(args) == 2:
		return on(finalizerEdit(args[1]), 0, ""), true
	case name == "SetResourceVersion" && len(args) == 2:
		return on(Assign, 0, ".ResourceVersion"), true
	case name == "DeepCopyInto" && len(args) == 2:
		return on(Assign, 1, ""), true
	case flow.Calls(call, kube.Meta, "SetStatusCondition", "RemoveStatusCondition"):
		return on(Assign, 0, ""), true
	case flow.Calls(call, kube.ControllerUtil, "CreateOrUpdate", "CreateOrPatch"):
		return slices.Concat(on(Get|Create|Update, 2, ""), on(Invoke, 3, "")), true
	case flow.Calls(call, kube.Retry), flow.Calls(call, kube.Wait) && (strings.HasPrefix(name, "Poll") || strings.HasPrefix(name, "Exponential")):
		for i, arg := range args {
			if _, ok := arg.Type().Underlying().(*types.Signature); ok {
				effects = append(effects, on(Invoke, i, "")...)
			}
		}
		return effects, true
	}
	return nil, false
}

func requested(req kube.Request) []Effect {
	var e Effect
	if req.Object != nil {
		e.Ref = flow.RefOf(req.Object)
	}
	switch {
	case req.Reads():
		e.Kind = Get
	case req.Status && req.Verb == "Update":
		e.Kind = UpdateStatus
	case req.Status:
		e.Kind = PatchStatus
	case req.Verb == "Create":
		e.Kind = Create
	case req.Verb == "Update":
		e.Kind = Update
	case strings.HasPrefix(req.Verb, "Delete"):
		e.Kind = Delete
	default:
		e.Kind = Patch
	}
	if req.Refills && e.Kind&Write != 0 {
		e.Kind |= Refill
	}
	return []Effect{e}
}
