package program

import (
	"fmt"
	"go/ast"
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/astutil"
)

// A Pass is one rule's run over one package.
type Pass struct {
	*analysis.Pass
	*Package

	reported map[token.Pos]bool
}

// NewPass joins an analysis pass to the result of Analyzer, which it must require.
func NewPass(pass *analysis.Pass) *Pass {
	return &Pass{pass, pass.ResultOf[Analyzer].(*Package), map[token.Pos]bool{}}
}

// Rule completes an analyzer, given its name, doc, facts and further requirements.
func Rule(a *analysis.Analyzer, run func(*Pass)) *analysis.Analyzer {
	a.URL = "https://github.com/belay-k8s/belay/blob/main/docs/vet.md#" + a.Name
	a.Requires = append(a.Requires, Analyzer)
	a.Run = func(pass *analysis.Pass) (any, error) {
		if p := NewPass(pass); p.pkg != nil {
			run(p)
		}
		return nil, nil
	}
	return a
}

// Flag reports a finding, once a position, unless a comment silences it.
func (p *Pass) Flag(pos token.Pos, message string, fixes ...analysis.SuggestedFix) {
	if !pos.IsValid() || p.reported[pos] || p.Silenced(pos) {
		return
	}
	p.reported[pos] = true
	if slices.ContainsFunc(p.silences, func(s silence) bool { return s.covers(p.Analyzer.Name, pos) }) {
		message += "; " + directive + " needs a reason after the rule's name"
	}
	p.Report(analysis.Diagnostic{Pos: pos, Message: fmt.Sprintf("%s (%s)", message, p.Analyzer.Name), SuggestedFixes: fixes})
}

// Silenced reports whether a comment with a reason turns this rule off at pos.
func (p *Pass) Silenced(pos token.Pos) bool {
	return slices.ContainsFunc(p.silences, func(s silence) bool { return s.hasReason && s.covers(p.Analyzer.Name, pos) })
}

// Line returns the line of pos, for a message that points to a second place in the same function.
func (p *Pass) Line(pos token.Pos) int { return p.Fset.Position(pos).Line }

// Where returns pos as directory/file:line, for a message that points to another function.
func (p *Pass) Where(pos token.Pos) string {
	at := p.Fset.Position(pos)
	dir, file := filepath.Split(at.Filename)
	return fmt.Sprintf("%s/%s:%d", filepath.Base(dir), file, at.Line)
}

// Syntax returns the innermost node of type T around pos.
func Syntax[T ast.Node](p *Pass, pos token.Pos) (node T, ok bool) {
	for _, file := range p.Files {
		if file.FileStart <= pos && pos < file.FileEnd {
			path, _ := astutil.PathEnclosingInterval(file, pos, pos+1)
			for _, n := range path {
				if node, ok = n.(T); ok {
					return node, true
				}
			}
		}
	}
	return node, false
}

// Fix returns a suggested fix made of the edits.
func Fix(message string, edits ...analysis.TextEdit) []analysis.SuggestedFix {
	return []analysis.SuggestedFix{{Message: message, TextEdits: edits}}
}

// Replace returns an edit that puts text in the place of [from, to).
func Replace(from, to token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: from, End: to, NewText: []byte(text)}
}

const directive = "//belay:ignore"

// A silence is a comment of the form "//belay:ignore rule[,rule] reason".
type silence struct {
	rules     []string
	hasReason bool
	from, to  token.Pos
}

func (s silence) covers(rule string, pos token.Pos) bool {
	return s.from <= pos && pos <= s.to && slices.Contains(s.rules, rule)
}

func silencesIn(fset *token.FileSet, file *ast.File) []silence {
	var silences []silence
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if words := strings.Fields(comment.Text); len(words) > 1 && words[0] == directive {
				from, to := extent(fset.File(file.Pos()), file, group)
				silences = append(silences, silence{strings.Split(words[1], ","), len(words) > 2 && words[2] != "//", from, to})
			}
		}
	}
	return silences
}

// extent returns what a comment speaks for: the function that it documents, the line that it ends, or else the next line.
func extent(lines *token.File, file *ast.File, group *ast.CommentGroup) (from, to token.Pos) {
	lineOf := func(pos token.Pos) int { return lines.PositionFor(pos, false).Line }
	line := lineOf(group.End()) + 1
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Doc == group {
				return node.Pos(), node.End()
			}
		case ast.Stmt, ast.Expr:
			if node.Pos() < group.Pos() && (lineOf(node.Pos()) == lineOf(group.Pos()) || lineOf(node.End()) == lineOf(group.Pos())) {
				line = lineOf(group.Pos())
			}
		}
	}
	if line >= lines.LineCount() {
		return lines.LineStart(lines.LineCount()), file.FileEnd
	}
	return lines.LineStart(line), lines.LineStart(line+1) - 1
}
