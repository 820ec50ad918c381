package lint_test

import (
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/belay-k8s/belay/lint"
)

func rules() []*analysis.Analyzer { return slices.Concat(lint.Default(), lint.Optional()) }

// TestRules checks each rule against the testdata beside it, on the stub libraries in ./testdata.
// One run serves all of them, because loading the standard library takes longer than the rest.
func TestRules(t *testing.T) {
	g := NewWithT(t)
	gopath := t.TempDir()
	g.Expect(os.CopyFS(gopath, os.DirFS("testdata"))).To(Succeed())

	var names []string
	all := &analysis.Analyzer{Name: "all", Doc: "run each rule on the package that is named after it"}
	for _, rule := range rules() {
		g.Expect(os.CopyFS(filepath.Join(gopath, "src", rule.Name), os.DirFS(filepath.Join(rule.Name, "testdata")))).To(Succeed())
		names = append(names, rule.Name)
		all.Requires = append(all.Requires, rule.Requires...)
		all.FactTypes = append(all.FactTypes, rule.FactTypes...)
	}
	all.Run = func(pass *analysis.Pass) (any, error) {
		for _, rule := range rules() {
			own := *pass
			own.Analyzer = rule
			if pass.Pkg.Path() != rule.Name {
				own.Report = func(analysis.Diagnostic) {}
			}
			if slices.Contains(names, pass.Pkg.Path()) {
				own.ExportObjectFact = func(types.Object, analysis.Fact) {} // facts are tested by what they find
			}
			if _, err := rule.Run(&own); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}
	analysistest.RunWithSuggestedFixes(t, gopath, all, names...)
}

func TestEveryRuleIsInTheManual(t *testing.T) {
	g := NewWithT(t)
	manual, err := os.ReadFile("../docs/vet.md")
	g.Expect(err).NotTo(HaveOccurred())
	for _, rule := range rules() {
		g.Expect(string(manual)).To(ContainSubstring("\n### " + rule.Name + "\n"))
	}
}
