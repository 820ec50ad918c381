// Package statustimestamp finds status that gets the current time on every pass.
//
// Each write then differs from the last, and its watch event starts the next pass. Timestamps
// have whole seconds, so the loop hides while a pass is quick and shows under load.
package statustimestamp

import (
	goconstant "go/constant"
	"go/token"
	"go/types"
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
	Name:      "statustimestamp",
	Doc:       "report the current time written to status unconditionally, in a controller that its own status writes wake",
	Requires:  []*analysis.Analyzer{effect.Analyzer},
	FactTypes: []analysis.Fact{new(summary)},
}, run)

// A summary says where a function lets the time go without having looked at what is there.
type summary struct {
	// ReturnsNow is set if its result holds the current time.
	ReturnsNow bool
	Stores     []store
}

// A store puts into To the current time or, unless From is negative, that parameter.
type store struct {
	To   flow.Slot
	From int
	// pos is where the time is read, known only within its package.
	pos token.Pos
}

func (*summary) AFact() {}

// A stamp is a store as one function sees it.
type stamp struct {
	to flow.Ref
	store
}

type checker struct {
	*program.Pass
	effects   *effect.Index
	helpers   *program.Summaries[summary]
	unguarded []types.Type // kinds whose every update wakes their controller
	visited   map[*ssa.Function]bool
}

func run(pass *program.Pass) {
	c := &checker{Pass: pass, effects: effect.In(pass), visited: map[*ssa.Function]bool{}}
	c.helpers = program.Summarize(pass, c.summarize)
	c.helpers.Export()
	for _, fn := range c.Funcs {
		for _, watch := range kube.Watches(fn) {
			if wakesItself(watch) {
				c.unguarded = append(c.unguarded, watch.Kind)
			}
		}
	}
	for _, fn := range c.Funcs {
		if kube.IsReconcile(fn) && len(c.unguarded) > 0 {
			c.visit(fn)
		}
	}
}

func wakesItself(watch kube.Watch) bool {
	return len(watch.Filters) == 0 && (flow.Name(watch.Call) == "For" || flow.Name(watch.Call) == "Watch")
}

// visit checks fn, and what it calls whatever the status says.
func (c *checker) visit(fn *ssa.Function) {
	if c.visited[fn] {
		return
	}
	c.visited[fn] = true
	for instr := range flow.All[ssa.Instruction](fn) {
		for _, s := range c.stamps(instr) {
			obj, isStatus := s.to.Owner("Status")
			if s.From >= 0 || !isStatus || !slices.ContainsFunc(c.unguarded, func(kind types.Type) bool { return obj.Type() != nil && types.Identical(kind, obj.Type()) }) {
				continue
			}
			saves := func(save ssa.Instruction) bool {
				return c.effects.On(obj, effect.SaveStatus)(save) && c.savesNewTime(save, map[*ssa.Function]bool{})
			}
			if saves(instr) || (flow.Search{Goal: saves}).After(instr) != nil {
				c.Flag(s.pos, "this time goes into status on every pass, so each status write is a change that wakes the controller again; "+
					"set it only when something else changed, as meta.SetStatusCondition does")
			}
		}
		if call, ok := instr.(ssa.CallInstruction); ok && !c.once(instr) {
			for _, callee := range append(c.effects.Callbacks(instr), c.Body(call)) {
				if callee != nil {
					c.visit(callee)
				}
			}
		}
	}
}

// savesNewTime reports whether a status write goes ahead when only a time has changed. DeepEqual
// sees the time, but a comparison of the author's own is presumed to be there to overlook it.
func (c *checker) savesNewTime(save ssa.Instruction, seen map[*ssa.Function]bool) bool {
	if slices.ContainsFunc(flow.Guards(save.Block()), ownComparison) {
		return false
	}
	var bodies []*ssa.Function
	if call, ok := save.(*ssa.Call); ok {
		bodies = append(c.effects.Callbacks(call), c.Body(call))
	} else {
		for call := range flow.All[*ssa.Defer](save.Parent()) {
			bodies = append(bodies, c.Body(call))
		}
	}
	visible := false
	for _, body := range bodies {
		if body == nil || seen[body] {
			continue
		}
		seen[body] = true
		for inner := range flow.All[ssa.Instruction](body) {
			if c.effects.Any(effect.SaveStatus)(inner) {
				if c.savesNewTime(inner, seen) {
					return true
				}
				visible = true
			}
		}
	}
	return !visible
}

func ownComparison(c flow.Cond) bool {
	call := flow.CallOf(c.Value)
	return call != nil && flow.Name(call) != "DeepEqual" && readsStatus(c)
}

// stamps returns what instr stores of the time, or of parameters, with no regard to the old value.
func (c *checker) stamps(instr ssa.Instruction) []stamp {
	var stamps []stamp
	add := func(to flow.Ref, v ssa.Value) {
		if _, visible := to.Slot(instr.Parent()); !visible && !inStatus(to) {
			return
		}
		for _, s := range c.origins(v) {
			stamps = append(stamps, stamp{to, s})
		}
	}
	switch instr := instr.(type) {
	case *ssa.Store:
		if _, variable := instr.Addr.(*ssa.Alloc); !variable {
			add(flow.RefOf(instr.Addr), instr.Val)
		}
	case *ssa.Call:
		for _, s := range c.helpers.At(instr).Stores {
			if args := flow.Args(instr); s.From >= 0 && s.From < len(args) {
				add(s.To.At(instr), args[s.From])
			} else if s.From < 0 {
				if c.Body(instr) == nil {
					s.pos = instr.Pos()
				}
				stamps = append(stamps, stamp{s.To.At(instr), s})
			}
		}
	}
	return slices.DeleteFunc(stamps, func(s stamp) bool { return c.once(instr) || c.compared(instr, s.to) })
}

// origins returns the clock readings and parameters that v holds.
func (c *checker) origins(v ssa.Value) []store {
	if !holdsTime(v.Type(), 0) {
		return nil
	}
	var found []store
	for source := range flow.Sources(v, isOpaque) {
		switch source := source.(type) {
		case *ssa.Parameter:
			if holdsTime(source.Type(), 0) && !kube.IsObject(source.Type()) {
				found = append(found, store{From: slices.Index(source.Parent().Params, source)})
			}
		case *ssa.Call:
			if flow.Calls(source, "time", "Now") || flow.Calls(source, kube.MetaV1, "Now", "NowMicro") || c.helpers.At(source).ReturnsNow {
				found = append(found, store{From: -1, pos: source.Pos()})
			}
		}
	}
	return found
}

// isOpaque is false for what passes a time on: copies, literals, append and conversions of time.
func isOpaque(v ssa.Value) bool {
	switch v := v.(type) {
	case *ssa.Call:
		_, builtin := v.Call.Value.(*ssa.Builtin)
		return !builtin && !flow.Calls(v, "time") && !flow.Calls(v, kube.MetaV1) && !flow.Calls(v, "k8s.io/utils/ptr") || flow.Name(v) == "Truncate"
	case *ssa.FieldAddr, *ssa.Field, *ssa.BinOp:
		return true
	case *ssa.Alloc:
		return kube.IsObject(v.Type())
	}
	return false
}

func holdsTime(t types.Type, depth int) bool {
	const maxDepth = 4
	if flow.IsType(t, "time", "Time") {
		return true
	}
	switch t := flow.Deref(t).Underlying().(type) {
	case *types.Basic:
		return depth == 0 && t.Kind() == types.String
	case interface{ Elem() types.Type }: // slice, array or map
		return depth < maxDepth && holdsTime(t.Elem(), depth+1)
	case *types.Struct:
		return depth < maxDepth && slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return holdsTime(f.Type(), depth+1) })
	}
	return false
}

// once reports whether instr runs only in some state of the object, which the pass may be about to leave.
func (c *checker) once(instr ssa.Instruction) bool {
	return slices.ContainsFunc(flow.Guards(instr.Block()), func(cond flow.Cond) bool { return readsStatus(cond) && c.mayLeave(cond, instr) })
}

// mayLeave reports whether the pass that runs instr may make cond false for the next. It is sure that it
// does not only if cond compares a field with a constant, and nothing on the way gives it a value that would.
func (c *checker) mayLeave(cond flow.Cond, instr ssa.Instruction) bool {
	tested, constant, equal := cond.Value, ssa.NewConst(goconstant.MakeBool(true), types.Typ[types.Bool]), cond.True
	ordered := false // as in count > 3, which any new value may change
	if op, ok := tested.(*ssa.BinOp); ok {
		if constant, ok = op.Y.(*ssa.Const); !ok {
			return true
		}
		tested, equal, ordered = op.X, cond.True == (op.Op == token.EQL), op.Op != token.EQL && op.Op != token.NEQ
	}
	fn, ref := instr.Parent(), flow.RefOf(tested)
	saves := flow.Search{Goal: c.effects.Any(effect.SaveStatus)}.From(fn.Blocks[0]) != nil
	if _, isField := flow.Loaded(tested).(*ssa.FieldAddr); !isField || !saves || strings.Contains(ref.Path, ".Conditions") { // a caller may set it yet
		return true
	}
	for other := range flow.All[ssa.Instruction](fn) {
		assigns := slices.ContainsFunc(c.effects.Of(other, effect.Assign), func(to flow.Ref) bool { return overlap(to, ref) })
		if !assigns || other != instr && !flow.Reaches(other, instr) && !flow.Reaches(instr, other) {
			continue
		}
		store, ok := other.(*ssa.Store)
		if !ok || ordered {
			return true
		}
		if value, known := store.Val.(*ssa.Const); !known || (value.String() == constant.String()) != equal {
			return true
		}
	}
	return false
}

// overlap reports whether two places in a status are in the same field of it, in whichever copies of the object.
func overlap(a, b flow.Ref) bool {
	field := func(ref flow.Ref) string {
		_, rest, _ := strings.Cut(ref.Path+".", ".Status.")
		name, _, _ := strings.Cut(rest, ".")
		return name
	}
	whole := func(ref flow.Ref) bool { // and not a condition's field of that name
		return field(ref) == "" && (ref.Type() == nil || !flow.IsType(ref.Type(), kube.MetaV1, "ConditionStatus"))
	}
	return inStatus(a) && inStatus(b) && (field(a) == field(b) || whole(a) || whole(b))
}

func readsStatus(c flow.Cond) bool {
	return !testsError(c) && reads(c.Value, inStatus)
}

func testsError(c flow.Cond) bool {
	tested, _ := c.NilTest()
	return tested != nil && flow.IsError(tested.Type())
}

// compared reports whether a test of the old value comes before instr: of that field in any copy of the object, or
// else of the parameter that a helper stores into. A test of another field counts if it can spare or replace the time.
func (c *checker) compared(instr ssa.Instruction, to flow.Ref) bool {
	old := flow.Ref{Root: to.Root}.Contains
	if inStatus(to) {
		if _, isCall := instr.(*ssa.Call); isCall {
			return false // the helper's summary has the answer
		}
		old = func(ref flow.Ref) bool { return overlap(ref, to) }
	}
	keepsOld := false
	for load := range flow.All[*ssa.UnOp](instr.Parent()) {
		keepsOld = keepsOld || flow.IsType(load.Type(), kube.MetaV1, "Time", "MicroTime") && old(flow.RefOf(load))
	}
	for branch := range flow.All[*ssa.If](instr.Parent()) {
		cond := flow.Cond{Value: branch.Cond}
		if testsError(cond) || !flow.Reaches(branch, instr) {
			continue
		}
		if reads(branch.Cond, old) || keepsOld && readsStatus(cond) {
			return true
		}
		for i, next := range branch.Block().Succs { // the last of several tests that are joined by ||
			if cond.True = i == 1; inStatus(to) && readsStatus(cond) && (flow.Search{Goal: flow.Only(instr)}).From(next) == nil && c.mayLeave(cond, instr) {
				return true
			}
		}
	}
	return false
}

func inStatus(ref flow.Ref) bool {
	_, ok := ref.Owner("Status")
	return ok
}

// reads reports whether a test looks at matching memory, other than to find a condition by its type.
func reads(test ssa.Value, match func(flow.Ref) bool) bool {
	searches := func(v ssa.Value) bool {
		if call, ok := v.(*ssa.Call); ok {
			return call.Call.Value.Name() == "len"
		}
		return strings.HasSuffix(flow.RefOf(v).Path, ".Type")
	}
	for source := range flow.Sources(test, searches) {
		if searches(source) || onlyLeadsOn(source) {
			continue
		}
		if match(flow.RefOf(source)) {
			return true
		}
		// A predicate that is handed the whole object may look at its status.
		if call, ok := source.(*ssa.Call); ok && !flow.Calls(call, kube.ControllerUtil) && !flow.Calls(call, kube.MetaV1) && flow.ErrorIndex(call.Call.Signature()) < 0 {
			if slices.ContainsFunc(flow.Args(call), func(arg ssa.Value) bool { return kube.IsObject(arg.Type()) && match(flow.RefOf(arg).Plus(".Status")) }) {
				return true
			}
		}
	}
	return false
}

// onlyLeadsOn reports whether v is only the way to a field, as &obj.Status is in obj.Status.Phase.
func onlyLeadsOn(v ssa.Value) bool {
	_, isField := v.(*ssa.FieldAddr)
	return isField && !slices.ContainsFunc(flow.Users(v), func(user ssa.Instruction) bool { _, ok := user.(*ssa.FieldAddr); return !ok })
}

func (c *checker) summarize(fn *ssa.Function) (sum summary) {
	for instr := range flow.All[ssa.Instruction](fn) {
		for _, s := range c.stamps(instr) {
			var visible bool
			if s.To, visible = s.to.Slot(fn); visible && !slices.Contains(sum.Stores, s.store) {
				sum.Stores = append(sum.Stores, s.store)
			}
		}
	}
	for ret := range flow.All[*ssa.Return](fn) {
		if len(ret.Results) != 1 {
			break
		}
		// One that is given a time, such as the old conditions', may keep that.
		origins := c.origins(ret.Results[0])
		sum.ReturnsNow = slices.ContainsFunc(origins, func(s store) bool { return s.From < 0 }) &&
			!slices.ContainsFunc(fn.Params, func(p *ssa.Parameter) bool { return holdsTime(p.Type(), 1) && len(fn.Blocks) > 1 })
		if !sum.ReturnsNow {
			break
		}
	}
	return sum
}
