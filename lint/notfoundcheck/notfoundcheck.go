// Package notfoundcheck finds ways to get a test for NotFound wrong.
//
// !IsNotFound(err) is also true for nil, so alone it treats success as a failure. And after
// a Delete, returning on IsNotFound keeps the one harmless error and drops all the others.
// Asked after every error has left, IsNotFound is never true.
package notfoundcheck

import (
	"go/ast"
	"go/constant"
	"regexp"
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
	Name:     "notfoundcheck",
	Doc:      "report a test for NotFound that takes success for failure, can never hold, or is inverted after a Delete",
	Requires: []*analysis.Analyzer{effect.Analyzer},
}, run)

func run(pass *program.Pass) {
	for _, fn := range pass.Funcs {
		for branch := range flow.All[*ssa.If](fn) {
			test, ok := branch.Cond.(*ssa.Call)
			if !ok || flow.NotFoundTest(test) == nil {
				continue
			}
			err := flow.NotFoundTest(test)
			if flow.KnownNil(err, flow.Guards(test.Block())) {
				pass.Flag(test.Pos(), "the error is always nil here, so IsNotFound is never true and a missing object is not handled as intended; "+
					"ask IsNotFound before, or within, the test for err != nil")
			} else if source := flow.CallOf(err); source != nil {
				c := check{pass, test, source, err, branch.Block().Succs[0], branch.Block().Succs[1]}
				c.matchesNil()
				c.inverted()
			}
		}
	}
}

// A check is one branch on IsNotFound(err).
type check struct {
	*program.Pass
	test, source    *ssa.Call
	err             ssa.Value
	notFound, other *ssa.BasicBlock
}

var deletingName = regexp.MustCompile(`^(?i:delete|remove|destroy|drop|release|terminate|revoke|deregister|detach)([A-Z]|$)`)

// deletes goes by the name for a call to another service.
func (c check) deletes() bool {
	effects := effect.In(c.Pass)
	if !effects.Any(effect.Request)(c.source) {
		return deletingName.MatchString(flow.Name(c.source))
	}
	return effects.Any(effect.Delete)(c.source) && !effects.Any(effect.Create|effect.Write|effect.Get)(c.source)
}

// exit returns the error that block returns at once, if that carries err.
func (c check) exit(block *ssa.BasicBlock) ssa.Value {
	if returned := flow.Returned(block.Instrs[len(block.Instrs)-1]); len(block.Preds) == 1 && flow.Carries(returned, c.err) {
		return returned
	}
	return nil
}

func (c check) matchesNil() {
	returned := c.exit(c.other)
	if returned == nil || (flow.Search{Goal: flow.Only(c.test), Avoid: c.excludesNil}).After(c.source) == nil {
		return
	}
	// "Create it unless it exists" and "it must be gone" have the same shape, so look for a sign that success was not meant to leave here.
	expectsSuccess := flow.Search{Goal: c.usesSuccess, Stop: flow.Only(c.source)}.From(c.notFound) != nil
	req, isRequest := kube.RequestOf(c.source)
	blamesNil := returned != c.err && flow.NonNil(returned, nil) && (wrapsWithW(returned) || isRequest && !req.Reads()) ||
		slices.ContainsFunc(c.other.Instrs, c.logsAsError)
	if expectsSuccess || blamesNil {
		c.Flag(c.test.Pos(), "!IsNotFound is also true when the error is nil, so a call that succeeds takes this error exit and skips the rest; "+
			"test for err != nil first", c.fixNil()...)
	}
}

func (c check) excludesNil(cond flow.Cond) bool {
	if tested, _ := cond.NilTest(); tested != nil {
		return flow.Carries(tested, c.err) && !cond.SaysNil(tested)
	}
	return flow.NonNil(c.err, []flow.Cond{cond})
}

// usesSuccess matches a test for err == nil that can no longer hold.
func (c check) usesSuccess(instr ssa.Instruction) bool {
	branch, ok := instr.(*ssa.If)
	return ok && c.notFound.Dominates(branch.Block()) && flow.Cond{Value: branch.Cond, True: true}.SaysNil(c.err)
}

func (c check) logsAsError(instr ssa.Instruction) bool {
	call, ok := instr.(*ssa.Call)
	return ok && flow.Logs(call) && strings.HasPrefix(flow.Name(call), "Error") &&
		slices.ContainsFunc(flow.Spread(call), func(arg ssa.Value) bool { return flow.Carries(arg, c.err) })
}

func wrapsWithW(err ssa.Value) bool {
	call := flow.CallOf(err)
	if call == nil || !flow.Calls(call, "fmt", "Errorf") {
		return false
	}
	format, ok := call.Call.Args[0].(*ssa.Const)
	return ok && strings.Contains(constant.StringVal(format.Value), "%w")
}

// fixNil puts the missing test before a condition that is just !IsNotFound(err).
func (c check) fixNil() []analysis.SuggestedFix {
	stmt, ok := program.Syntax[*ast.IfStmt](c.Pass, c.test.Pos())
	if !ok {
		return nil
	}
	if not, ok := stmt.Cond.(*ast.UnaryExpr); ok {
		if call, ok := not.X.(*ast.CallExpr); ok && call.Lparen == c.test.Pos() {
			if err, ok := call.Args[0].(*ast.Ident); ok {
				return program.Fix("Test for nil first", program.Replace(not.Pos(), not.Pos(), err.Name+" != nil && "))
			}
		}
	}
	return nil
}

func (c check) inverted() {
	if !c.deletes() || c.exit(c.notFound) == nil {
		return
	}
	handlesOthers := flow.Search{Stop: flow.Only(c.source), Goal: func(instr ssa.Instruction) bool {
		return slices.ContainsFunc(instr.Operands(nil), func(operand *ssa.Value) bool { return *operand != nil && flow.Resolve(*operand) == c.err })
	}}.From(c.other) != nil
	if handlesOthers {
		return
	}
	c.Flag(c.test.Pos(), "this returns the error when the object is already gone and ignores every real failure to delete it; "+
		"test !IsNotFound, or return client.IgnoreNotFound(err)")
}
