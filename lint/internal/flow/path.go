package flow

import (
	"go/token"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A Cond is a test and the way that it went.
type Cond struct {
	Value ssa.Value
	True  bool
}

// Edge returns what is learnt by going from a block to its successor.
func Edge(from, to *ssa.BasicBlock) []Cond {
	branch, ok := from.Instrs[len(from.Instrs)-1].(*ssa.If)
	if !ok || from.Succs[0] == from.Succs[1] {
		return nil
	}
	return implied(Cond{branch.Cond, from.Succs[0] == to})
}

// implied takes apart negations, and the phis that && and || leave in a value.
func implied(c Cond) []Cond {
	c.Value = Resolve(c.Value)
	switch v := c.Value.(type) {
	case *ssa.UnOp:
		if v.Op == token.NOT {
			return implied(Cond{v.X, !c.True})
		}
	case *ssa.Phi:
		possible := func(edge ssa.Value) bool { return !Is(edge, !c.True) }
		i := slices.IndexFunc(v.Edges, possible)
		if (v.Comment == "&&" || v.Comment == "||") && i >= 0 && !slices.ContainsFunc(v.Edges[i+1:], possible) {
			return append(implied(Cond{v.Edges[i], c.True}), Guards(v.Block().Preds[i])...)
		}
	}
	return []Cond{c}
}

// Guards returns the tests that every path to block has passed, the nearest first.
func Guards(block *ssa.BasicBlock) []Cond {
	var guards []Cond
	for ; block != nil; block = block.Idom() {
		if len(block.Preds) == 1 {
			guards = append(guards, Edge(block.Preds[0], block)...)
		}
	}
	return guards
}

// NilTest returns the value that c compares with nil, or nil, and whether it was nil.
func (c Cond) NilTest() (v ssa.Value, isNil bool) {
	op, ok := c.Value.(*ssa.BinOp)
	if !ok || op.Op != token.EQL && op.Op != token.NEQ {
		return nil, false
	}
	isNil = (op.Op == token.EQL) == c.True
	switch {
	case IsNil(op.Y):
		return Resolve(op.X), isNil
	case IsNil(op.X):
		return Resolve(op.Y), isNil
	}
	return nil, false
}

// Dominates reports whether every path to b has run a.
func Dominates(a, b ssa.Instruction) bool {
	if a.Block() == b.Block() {
		return index(a) < index(b)
	}
	return a.Block().Dominates(b.Block())
}

func index(instr ssa.Instruction) int { return slices.Index(instr.Block().Instrs, instr) }

// Last returns, over all paths to at, the last instruction that matches. Nil stands for a path with none.
func Last(at ssa.Instruction, match func(ssa.Instruction) bool) []ssa.Instruction {
	var found []ssa.Instruction
	add := func(instr ssa.Instruction) {
		if !slices.Contains(found, instr) {
			found = append(found, instr)
		}
	}
	seen := map[*ssa.BasicBlock]bool{}
	var visit func(*ssa.BasicBlock, []ssa.Instruction)
	visit = func(block *ssa.BasicBlock, instrs []ssa.Instruction) {
		for _, instr := range slices.Backward(instrs) {
			if match(instr) {
				add(instr)
				return
			}
		}
		if len(block.Preds) == 0 {
			add(nil)
		}
		for _, pred := range block.Preds {
			if !seen[pred] {
				seen[pred] = true
				visit(pred, pred.Instrs)
			}
		}
	}
	visit(at.Block(), at.Block().Instrs[:index(at)])
	return found
}

// A Search looks forwards along the paths of a function.
type Search struct {
	// Goal is what to find.
	Goal func(ssa.Instruction) bool
	// Stop, if set, ends a path at an instruction. It is asked before Goal.
	Stop func(ssa.Instruction) bool
	// Avoid, if set, ends a path that would need the condition.
	Avoid func(Cond) bool
}

// After returns a goal that can run after start, or nil.
func (s Search) After(start ssa.Instruction) ssa.Instruction {
	return s.run(start.Block(), index(start)+1, map[*ssa.BasicBlock]bool{})
}

// From returns a goal in or after block, or nil.
func (s Search) From(block *ssa.BasicBlock) ssa.Instruction {
	return s.run(block, 0, map[*ssa.BasicBlock]bool{})
}

func (s Search) run(block *ssa.BasicBlock, first int, seen map[*ssa.BasicBlock]bool) ssa.Instruction {
	for _, instr := range block.Instrs[first:] {
		if s.Stop != nil && s.Stop(instr) || exits(instr) {
			return nil
		}
		if s.Goal(instr) {
			return instr
		}
	}
	for _, next := range block.Succs {
		if seen[next] || s.Avoid != nil && slices.ContainsFunc(Edge(block, next), s.Avoid) {
			continue
		}
		seen[next] = true
		if found := s.run(next, 0, seen); found != nil {
			return found
		}
	}
	return nil
}

func exits(instr ssa.Instruction) bool {
	call, ok := instr.(*ssa.Call)
	return ok && Calls(call, "os", "Exit")
}

// Only matches one instruction.
func Only(instr ssa.Instruction) func(ssa.Instruction) bool {
	return func(other ssa.Instruction) bool { return other == instr }
}

// Reaches reports whether to can run after from.
func Reaches(from, to ssa.Instruction) bool { return Search{Goal: Only(to)}.After(from) != nil }

// IsReturn reports whether instr leaves the function.
func IsReturn(instr ssa.Instruction) bool {
	_, ok := instr.(*ssa.Return)
	return ok
}

// RunsDefers reports whether instr is where a function's deferred calls run.
func RunsDefers(instr ssa.Instruction) bool {
	_, ok := instr.(*ssa.RunDefers)
	return ok
}
