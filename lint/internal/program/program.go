// Package program gives every rule the same view of a package: its SSA, who calls
// whom, summaries of functions across packages, and one way to report.
package program

import (
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
	"github.com/belay-k8s/belay/lint/internal/kube"
)

// Analyzer builds a Package. It stands in for buildssa, which would build SSA for
// every dependency, the standard library and Kubernetes included.
var Analyzer = &analysis.Analyzer{
	Name:       "belayssa",
	Doc:        "build SSA for packages that may be part of a controller",
	Run:        build,
	ResultType: reflect.TypeFor[*Package](),
}

// A Package is the code under analysis. It is empty for a package that cannot matter.
type Package struct {
	// Funcs holds the functions and closures, but for tests and generated code.
	Funcs []*ssa.Function

	pkg      *ssa.Package
	callers  map[*ssa.Function][]ssa.CallInstruction
	methods  map[*types.Func][]*ssa.Function // from the package's interfaces to their implementations in it
	globals  map[*ssa.Global][]*ssa.Store
	silences []silence
}

func build(pass *analysis.Pass) (any, error) {
	p := &Package{}
	if !matters(pass) {
		return p, nil
	}
	prog := ssa.NewProgram(pass.Fset, 0)
	for _, imported := range pass.Pkg.Imports() {
		prog.CreatePackage(imported, nil, nil, true)
	}
	files := make([]*ast.File, len(pass.Files))
	for i, file := range pass.Files {
		files[i] = file
		if skipped(pass.Fset, file) {
			files[i] = withoutBodies(file)
		}
	}
	p.pkg = prog.CreatePackage(pass.Pkg, files, pass.TypesInfo, false)
	p.pkg.Build()

	for _, file := range files {
		p.silences = append(p.silences, silencesIn(pass.Fset, file)...)
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok && decl.Body != nil {
				p.add(prog.FuncValue(pass.TypesInfo.Defs[decl.Name].(*types.Func)))
			}
		}
	}
	init := p.pkg.Func("init")
	for _, fn := range init.AnonFuncs {
		if !strings.HasSuffix(pass.Fset.File(fn.Pos()).Name(), "_test.go") {
			p.add(fn)
		}
	}
	p.findImplementations()
	p.index(append(slices.Clone(p.Funcs), init))
	return p, nil
}

// matters reports whether the package uses Kubernetes' libraries, or is the user's own and so may hold helpers.
func matters(pass *analysis.Pass) bool {
	if kube.IsLibrary(pass.Pkg) {
		return false
	}
	own := pass.Module != nil && pass.Module.Version == "" && strings.Contains(pass.Module.Path, ".")
	return own || slices.ContainsFunc(pass.Pkg.Imports(), kube.IsLibrary)
}

func skipped(fset *token.FileSet, file *ast.File) bool {
	return ast.IsGenerated(file) || strings.HasSuffix(fset.File(file.Pos()).Name(), "_test.go")
}

func withoutBodies(file *ast.File) *ast.File {
	bare := *file
	bare.Decls = slices.Clone(file.Decls)
	for i, decl := range bare.Decls {
		if decl, ok := decl.(*ast.FuncDecl); ok {
			header := *decl
			header.Body = nil
			bare.Decls[i] = &header
		}
	}
	return &bare
}

func (p *Package) add(fn *ssa.Function) {
	if fn == nil || fn.Blocks == nil {
		return
	}
	p.Funcs = append(p.Funcs, fn)
	for _, closure := range fn.AnonFuncs {
		p.add(closure)
	}
}

func (p *Package) findImplementations() {
	p.methods = map[*types.Func][]*ssa.Function{}
	byName := map[string][]*ssa.Function{}
	for _, fn := range p.Funcs {
		if fn.Signature.Recv() != nil && fn.TypeParams().Len() == 0 {
			byName[fn.Name()] = append(byName[fn.Name()], fn)
		}
	}
	scope := p.pkg.Pkg.Scope()
	for _, name := range scope.Names() {
		named, ok := scope.Lookup(name).Type().(*types.Named)
		if !ok || !types.IsInterface(named) || named.TypeParams().Len() > 0 || named.Obj().Pkg() != p.pkg.Pkg {
			continue
		}
		iface := named.Underlying().(*types.Interface)
		for method := range iface.ExplicitMethods() {
			found := slices.DeleteFunc(slices.Clone(byName[method.Name()]), func(fn *ssa.Function) bool {
				return !types.Implements(types.NewPointer(flow.Deref(fn.Signature.Recv().Type())), iface)
			})
			if method.Pkg() == p.pkg.Pkg {
				p.methods[method] = slices.DeleteFunc(found, func(fn *ssa.Function) bool { return delegates(fn, method) })
			}
		}
	}
}

// delegates reports whether fn only stands in front of another implementation of method.
func delegates(fn *ssa.Function, method *types.Func) bool {
	for call := range flow.All[*ssa.Call](fn) {
		if flow.Callee(call) == method {
			return true
		}
	}
	return false
}

// Implementations returns the methods of this package that a call through one of its interfaces may run.
func (p *Package) Implementations(call ssa.CallInstruction) []*ssa.Function {
	return p.methods[flow.Callee(call)]
}

func (p *Package) index(funcs []*ssa.Function) {
	p.callers = map[*ssa.Function][]ssa.CallInstruction{}
	p.globals = map[*ssa.Global][]*ssa.Store{}
	for _, fn := range funcs {
		for instr := range flow.All[ssa.Instruction](fn) {
			switch instr := instr.(type) {
			case ssa.CallInstruction:
				if callee := p.Body(instr); callee != nil {
					p.callers[callee] = append(p.callers[callee], instr)
				}
			case *ssa.Store:
				if global, ok := flow.RefOf(instr.Addr).Root.(*ssa.Global); ok {
					p.globals[global] = append(p.globals[global], instr)
				}
			}
		}
	}
}

// Body returns the function of this package that call runs, or nil. An interface with
// one implementation beside it is taken to be there for the sake of mocks.
func (p *Package) Body(call ssa.CallInstruction) *ssa.Function {
	if methods := p.Implementations(call); len(methods) == 1 {
		return methods[0]
	}
	if call.Common().IsInvoke() {
		return nil
	}
	if fn := flow.FuncOf(call.Common().Value); fn != nil && fn.Blocks != nil {
		return fn
	}
	return nil
}

// Callers returns the calls of fn in this package.
func (p *Package) Callers(fn *ssa.Function) []ssa.CallInstruction { return p.callers[fn] }

// Globals returns the package's variables.
func (p *Package) Globals() []*ssa.Global {
	var globals []*ssa.Global
	for global := range p.globals {
		if global.Pkg == p.pkg && global.Object() != nil {
			globals = append(globals, global)
		}
	}
	return globals
}

// Initial returns the value that a variable of this package, or the field of it
// with that name, is declared with. It is nil if the variable is ever assigned to.
func (p *Package) Initial(global *ssa.Global, field string) ssa.Value {
	var value ssa.Value
	for _, store := range p.globals[global] {
		switch path := flow.RefOf(store.Addr).Path; {
		case store.Parent() != p.pkg.Func("init"):
			return nil
		case strings.TrimPrefix(path, ".") == field:
			value = store.Val
		case path == "" && flow.Loaded(store.Val) != nil:
			value = flow.Field(flow.Loaded(store.Val), field)
		}
	}
	return value
}

// Constant resolves v, and sees through a package variable that is never assigned to.
func (p *Package) Constant(v ssa.Value) ssa.Value {
	v = flow.Origin(v)
	if global, ok := flow.Loaded(v).(*ssa.Global); ok {
		if initial := p.Initial(global, ""); initial != nil {
			return flow.Origin(initial)
		}
	}
	return v
}
