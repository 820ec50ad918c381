// Package wrongerror finds code that mixes up two errors.
//
// It tests one and returns another that is nil, or assigns one and tests another. Either
// way the failure is lost.
package wrongerror

import (
	"fmt"
	"go/ast"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/program"
)

// Analyzer is the rule.
var Analyzer = program.Rule(&analysis.Analyzer{
	Name: "wrongerror",
	Doc:  "report a failure that is lost because another error, known to be nil, is returned or tested in its place",
}, run)

func run(pass *program.Pass) {
	for _, fn := range pass.Funcs {
		for ret := range flow.All[*ssa.Return](fn) {
			checkReturn(pass, ret)
		}
		for branch := range flow.All[*ssa.If](fn) {
			checkTest(pass, branch)
		}
	}
}

func checkReturn(pass *program.Pass, ret *ssa.Return) {
	returned, guards := flow.Returned(ret), flow.Guards(ret.Block())
	if returned == nil || len(guards) == 0 {
		return
	}
	failure := handled(guards)
	if failure == nil || flow.DependsOn(returned, failure) {
		return
	}
	stmt, ok := program.Syntax[*ast.ReturnStmt](pass, ret.Pos())
	if !ok {
		return
	}
	isNil := func(err ssa.Value) bool { return flow.KnownNil(err, guards) }
	switch {
	case isNil(returned), flow.IsNil(returned) && returnsVariable(pass, stmt, flow.ErrorIndex(ret.Parent().Signature)):
		if !reportedElsewhere(ret, failure) {
			pass.Flag(ret.Pos(), "this handles one error but returns another that is nil here, so the failure counts as success and is not retried; "+
				"return the error that was tested")
		}
	case dealtWith(returned, ret):
		pass.Flag(ret.Pos(), "this handles one error but returns another, which is nil or was found harmless, so the failure is lost; "+
			"return the error that was tested")
	case slices.ContainsFunc(flow.Carried(returned), func(err ssa.Value) bool { return isNil(err) && quotedDirectly(returned, err) }):
		pass.Flag(ret.Pos(), "this handles one error but wraps another that is nil here, so the cause is lost; wrap the error that was tested")
	}
}

// handled returns the error whose failure the nearest guards select, unless they pick out a kind that is expected.
func handled(guards []flow.Cond) ssa.Value {
	for i, guard := range guards {
		if tested, isNil := guard.NilTest(); tested != nil && !isNil && flow.IsError(tested.Type()) {
			other := func(c flow.Cond) bool { return c.Singles(tested) || !c.Classifies(tested) }
			if _, param := tested.(*ssa.Parameter); param || slices.ContainsFunc(guards[:i], other) {
				return nil
			}
			return tested
		}
	}
	return nil
}

// dealtWith reports whether err can only be nil at ret, or of a kind that an earlier test let pass.
func dealtWith(err ssa.Value, ret *ssa.Return) bool {
	call := flow.CallOf(err)
	return call != nil && call.Parent() == ret.Parent() && !flow.NonNil(err, flow.Guards(ret.Block())) &&
		flow.Search{Goal: flow.Only(ret), Avoid: func(c flow.Cond) bool { return c.SaysNil(err) || c.True && c.Singles(err) }}.After(call) == nil
}

// quotedDirectly excludes a nil that is only one of the values that a variable may have.
func quotedDirectly(wrapper, err ssa.Value) bool {
	call := flow.CallOf(wrapper)
	return call != nil && slices.ContainsFunc(flow.Spread(call), func(arg ssa.Value) bool { return flow.Origin(arg) == err })
}

// returnsVariable tells a variable that happens to be nil from a nil that is meant.
func returnsVariable(pass *program.Pass, stmt *ast.ReturnStmt, index int) bool {
	if len(stmt.Results) <= index {
		return len(stmt.Results) == 0
	}
	id, ok := stmt.Results[index].(*ast.Ident)
	return ok && !pass.TypesInfo.Types[id].IsNil()
}

// reportedElsewhere reports whether another result, such as a requeue, carries the failure.
func reportedElsewhere(ret *ssa.Return, failure ssa.Value) bool {
	return slices.ContainsFunc(ret.Results, func(v ssa.Value) bool { return slices.Contains(flow.Carried(v), failure) })
}

func checkTest(pass *program.Pass, branch *ssa.If) {
	block := branch.Block()
	tested, isNil := flow.Cond{Value: branch.Cond, True: true}.NilTest()
	if tested == nil || isNil || !flow.IsError(tested.Type()) || !flow.IsNil(tested) && !flow.KnownNil(tested, flow.Guards(block)) {
		return
	}
	call, ok := flow.Last(branch, func(instr ssa.Instruction) bool { _, ok := instr.(*ssa.Call); return ok })[0].(*ssa.Call)
	if !ok || call.Block() != block || flow.ErrorIndex(call.Call.Signature()) < 0 || flow.Calls(call, "fmt") || flow.Calls(call, "strings") || flow.Calls(call, "bytes") {
		return
	}
	if err := flow.ErrorOf(call); err != nil {
		for _, user := range flow.Users(err) {
			if !block.Succs[0].Dominates(user.Block()) {
				return
			}
		}
	} else if _, forgotten := program.Syntax[*ast.ExprStmt](pass, call.Pos()); !forgotten {
		return
	}
	pass.Flag(branch.Cond.Pos(), fmt.Sprintf("this tests an error that is always nil here, so a failure of the call on line %d goes unnoticed; "+
		"test that call's error", pass.Line(call.Pos())))
}
