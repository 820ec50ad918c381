// Package loststatus finds status that is set, erased by an Update, and then saved.
//
// Update and Patch ignore status, and overwrite the object with the server's reply.
// The status write that follows sends the old status back.
package loststatus

import (
	"fmt"
	"go/token"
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
	Name:      "loststatus",
	Doc:       "report status changes that an Update or Patch of the object erases before they are saved",
	Requires:  []*analysis.Analyzer{effect.Analyzer},
	FactTypes: []analysis.Fact{new(summary)},
}, run)

// A summary says what a helper does to the status of its callers' objects.
type summary struct {
	// Sets holds the memory that it assigns to and leaves unsaved.
	Sets []flow.Slot
	// Erases holds the objects whose status it overwrites before saving any.
	Erases []erasure
}

type erasure struct {
	Object flow.Slot
	// ThenSaves is set if the helper goes on to write status.
	ThenSaves bool
	// pos is the Update itself, known only within its package.
	pos token.Pos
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
	for _, fn := range c.Funcs {
		for set := range flow.All[ssa.Instruction](fn) {
			for _, field := range c.sets(set) {
				if obj, ok := field.Owner("Status"); ok {
					c.check(set, obj, field)
				}
			}
		}
	}
}

func (c *checker) check(set ssa.Instruction, obj, field flow.Ref) {
	if store, ok := set.(*ssa.Store); ok && field == obj.Plus(".Status") && c.followsUpdate(store, obj) {
		return // a restore, not a change
	}
	setsAgain := func(instr ssa.Instruction) bool {
		return slices.ContainsFunc(c.effects.Of(instr, effect.Assign|effect.Get), func(ref flow.Ref) bool { return ref.Contains(field) })
	}
	c.erasures(obj, func(s flow.Search) { s.After(set) }, func(update ssa.Instruction, e erasure) {
		if e.ThenSaves || (flow.Search{Goal: c.effects.On(obj, effect.SaveStatus), Stop: setsAgain, Avoid: failed(update)}).After(update) != nil {
			c.Flag(e.pos, fmt.Sprintf("this write overwrites the object with the server's copy, which erases the change to %s made at %s before it is saved; "+
				"set status after this call, or write a DeepCopy", strings.TrimPrefix(field.Path, obj.Path+"."), c.Where(set.Pos())))
		}
	})
}

func (c *checker) followsUpdate(store *ssa.Store, obj flow.Ref) bool {
	return slices.ContainsFunc(flow.Last(store, c.effects.On(obj, effect.Refill)), func(update ssa.Instruction) bool { return update != nil })
}

// erasures calls found for each erasure of obj that a search meets while its status is unsaved.
func (c *checker) erasures(obj flow.Ref, start func(flow.Search), found func(ssa.Instruction, erasure)) {
	start(flow.Search{
		Goal: func(ssa.Instruction) bool { return false },
		Stop: func(instr ssa.Instruction) bool {
			if e, ok := c.erases(instr, obj); ok {
				found(instr, e)
			}
			value, _ := instr.(ssa.Value)
			return value == obj.Root || c.effects.On(obj, effect.SaveStatus|effect.Get|effect.Create)(instr)
		},
	})
}

func (c *checker) erases(instr ssa.Instruction, obj flow.Ref) (erasure, bool) {
	call, ok := instr.(*ssa.Call)
	if !ok || !c.effects.On(obj, effect.Refill)(call) {
		return erasure{}, false
	}
	if _, direct := kube.RequestOf(call); direct {
		return erasure{pos: call.Pos()}, true
	}
	for _, e := range c.helpers.At(call).Erases {
		if e.Object.At(call) == obj {
			if c.Body(call) == nil {
				e.pos = call.Pos()
			}
			return e, true
		}
	}
	return erasure{}, false
}

// failed matches the branch on which update has failed, and so has left the object alone. It also matches
// any branch on a helper's other results, which tend to say whether it wrote and the pass should end.
func failed(update ssa.Instruction) func(flow.Cond) bool {
	err := flow.ErrorOf(update.(*ssa.Call))
	otherResult := func(v ssa.Value) bool {
		extract, ok := v.(*ssa.Extract)
		return ok && v != err && extract.Tuple == update.(*ssa.Call)
	}
	return func(cond flow.Cond) bool {
		return err != nil && flow.NonNil(err, []flow.Cond{cond}) || flow.AnySource(cond.Value, otherResult)
	}
}

// sets returns the memory that instr changes and does not save.
func (c *checker) sets(instr ssa.Instruction) []flow.Ref {
	if flow.RunsDefers(instr) {
		return nil
	}
	call, ok := instr.(*ssa.Call)
	if !ok || !c.effects.Any(effect.Request)(call) {
		return c.effects.Of(instr, effect.Assign)
	}
	var refs []flow.Ref
	for _, slot := range c.helpers.At(call).Sets {
		refs = append(refs, slot.At(call))
	}
	return refs
}

func (c *checker) summarize(fn *ssa.Function) (s summary) {
	var objects []flow.Ref
	for instr := range flow.All[ssa.Instruction](fn) {
		for _, field := range c.sets(instr) {
			slot, visible := field.Slot(fn)
			obj, isStatus := field.Owner("Status")
			if visible && isStatus && field != obj.Plus(".Status") && !slices.Contains(s.Sets, slot) &&
				(flow.Search{Goal: flow.Succeeds, Stop: c.effects.On(obj, effect.SaveStatus|effect.Refill)}).After(instr) != nil &&
				(flow.Search{Goal: c.effects.On(obj, effect.SaveStatus)}).After(instr) == nil {
				s.Sets = append(s.Sets, slot)
			}
		}
		for _, obj := range c.effects.Of(instr, effect.Refill) {
			if !slices.Contains(objects, obj) {
				objects = append(objects, obj)
			}
		}
	}
	for _, obj := range objects {
		slot, visible := obj.Slot(fn)
		if !visible {
			continue
		}
		restores := func(instr ssa.Instruction) bool {
			return slices.ContainsFunc(c.effects.Of(instr, effect.Assign), func(ref flow.Ref) bool { return ref.Contains(obj.Plus(".Status")) })
		}
		c.erasures(obj, func(search flow.Search) { search.From(fn.Blocks[0]) }, func(update ssa.Instruction, e erasure) {
			reaches := func(goal func(ssa.Instruction) bool) bool {
				return flow.Search{Goal: goal, Stop: restores, Avoid: failed(update)}.After(update) != nil
			}
			e.Object, e.ThenSaves = slot, e.ThenSaves || reaches(c.effects.On(obj, effect.SaveStatus))
			if e.ThenSaves {
				s.Erases = slices.Insert(s.Erases, 0, e)
			} else if reaches(flow.Succeeds) {
				s.Erases = append(s.Erases, e)
			}
		})
	}
	return s
}
