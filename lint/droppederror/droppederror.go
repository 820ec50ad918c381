// Package droppederror finds an error that is assigned to a variable and never looked at.
//
// The function goes on to return nil over it, or another call's error, so the failure is not retried.
package droppederror

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/program"
)

// Analyzer is the rule.
var Analyzer = program.Rule(&analysis.Analyzer{
	Name: "droppederror",
	Doc:  "report an error that is assigned, never read, and then replaced by nil or by another call's error",
}, run)

func run(pass *program.Pass) {
	for _, fn := range pass.Funcs {
		if flow.ErrorIndex(fn.Signature) < 0 {
			continue
		}
		for call := range flow.All[*ssa.Call](fn) {
			err := flow.ErrorOf(call)
			if err == nil || isRead(err, map[ssa.Value]bool{}) || judgedByValue(call) || (flow.Search{Goal: flow.Succeeds}).After(call) == nil {
				continue
			}
			if id := assignee(pass, call); id != nil {
				pass.Flag(id.Pos(), fmt.Sprintf("%s is never read after this call, so the function can report success when it has failed; "+
					"test it or return it", id.Name))
			}
		}
	}
}

// judgedByValue reports whether the very next thing is to compare another result with a constant, as a way to tell failure.
func judgedByValue(call *ssa.Call) bool {
	branch, ok := call.Block().Instrs[len(call.Block().Instrs)-1].(*ssa.If)
	if !ok || flow.Last(branch, func(instr ssa.Instruction) bool { _, ok := instr.(*ssa.Call); return ok })[0] != call {
		return false
	}
	test, ok := branch.Cond.(*ssa.BinOp)
	if !ok || test.Op != token.EQL {
		return false
	}
	_, constant := test.Y.(*ssa.Const)
	return constant && flow.DependsOn(test.X, call)
}

// assignee returns the variable that call's error is assigned to, or nil if it is blanked on purpose.
func assignee(pass *program.Pass, call *ssa.Call) *ast.Ident {
	stmt, ok := program.Syntax[*ast.AssignStmt](pass, call.Pos())
	if !ok || len(stmt.Rhs) != 1 {
		return nil
	}
	if expr, ok := stmt.Rhs[0].(*ast.CallExpr); !ok || expr.Lparen != call.Pos() {
		return nil
	}
	if id, ok := stmt.Lhs[flow.ErrorIndex(call.Call.Signature())].(*ast.Ident); ok && id.Name != "_" {
		return id
	}
	return nil
}

func isRead(v ssa.Value, seen map[ssa.Value]bool) bool {
	if seen[v] {
		return false
	}
	seen[v] = true
	return slices.ContainsFunc(flow.Users(v), func(user ssa.Instruction) bool {
		switch user := user.(type) {
		case *ssa.Phi:
			return isRead(user, seen)
		case *ssa.Store:
			return isLoaded(user)
		}
		return true
	})
}

// isLoaded reports whether anything can see the stored value before it is overwritten.
// A return overwrites a named result before deferred calls read it.
func isLoaded(store *ssa.Store) bool {
	variable, local := store.Addr.(*ssa.Alloc)
	if !local {
		return true
	}
	deferred := false
	for _, user := range flow.Users(variable) {
		switch user := user.(type) {
		case *ssa.UnOp:
		case *ssa.Store:
			if user.Addr != variable {
				return true
			}
		case *ssa.Defer:
			deferred = true
		case *ssa.MakeClosure:
			for _, use := range flow.Users(user) {
				_, isDefer := use.(*ssa.Defer)
				deferred = deferred || isDefer
				if !isDefer && (flow.Reaches(store, use) || !runsAtOnce(use)) {
					return true
				}
			}
		default:
			return true
		}
	}
	return flow.Search{
		Stop: func(instr ssa.Instruction) bool {
			other, ok := instr.(*ssa.Store)
			return ok && other.Addr == variable
		},
		Goal: func(instr ssa.Instruction) bool {
			load, ok := instr.(*ssa.UnOp)
			return deferred && flow.RunsDefers(instr) || ok && load.X == variable
		},
	}.After(store) != nil
}

// runsAtOnce reports whether a closure is used in a call that waits for an error, and so is done with it on return.
func runsAtOnce(use ssa.Instruction) bool {
	call, ok := use.(*ssa.Call)
	return ok && flow.ErrorIndex(call.Call.Signature()) >= 0
}
