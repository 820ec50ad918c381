package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"
)

func api(t *testing.T, path, source string) map[string]*types.Package {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p\n"+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := new(types.Config).Check(path, files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return map[string]*types.Package{"p": pkg}
}

func TestABreakFailsUntilTheChangelogNamesIt(t *testing.T) {
	const source = "type B[T any] struct{}\nfunc (*B[T]) Only() {}\nfunc F() {}\n"
	for _, c := range []struct{ path, source, name string }{
		{"a/p", source + "func New() {}", ""},
		{"a/p", strings.Replace(source, "F()", "F(int)", 1), "p.F"},
		{"a/p", strings.Replace(source, "Only", "Just", 1), "p.B.Only"},
		{"b/p", source, "a/p"},
	} {
		found := breaks(api(t, "a/p", source), api(t, c.path, c.source))
		if err := unlisted(found, "`p.Other`"); (err == nil) != (c.name == "") {
			t.Errorf("%+v, not listed: %v", c, err)
		}
		if err := unlisted(found, "`"+c.name+"` is gone"); err != nil {
			t.Errorf("%+v, listed: %v", c, err)
		}
	}
}
