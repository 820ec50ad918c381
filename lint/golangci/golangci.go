// Package golangci registers belay-vet as the golangci-lint module plugin "belayvet".
package golangci

import (
	"fmt"
	"slices"
	"strings"

	"github.com/golangci/plugin-module-register/register"
	"golang.org/x/tools/go/analysis"

	"github.com/belay-k8s/belay/lint"
)

func init() { register.Plugin("belayvet", newPlugin) }

// plugin holds the settings in .golangci.yml.
type plugin struct {
	// Enable names rules to run besides the default ones.
	Enable []string `json:"enable"`
	// Disable names rules to leave out.
	Disable []string `json:"disable"`
}

func newPlugin(settings any) (register.LinterPlugin, error) {
	return register.DecodeSettings[plugin](settings)
}

func (plugin) GetLoadMode() string { return register.LoadModeTypesInfo }

func (p plugin) BuildAnalyzers() ([]*analysis.Analyzer, error) {
	var names []string
	var chosen []*analysis.Analyzer
	for _, rule := range slices.Concat(lint.Default(), lint.Optional()) {
		names = append(names, rule.Name)
		if (slices.Contains(lint.Default(), rule) || slices.Contains(p.Enable, rule.Name)) && !slices.Contains(p.Disable, rule.Name) {
			chosen = append(chosen, rule)
		}
	}
	for _, name := range slices.Concat(p.Enable, p.Disable) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("belayvet has no rule %q; the rules are %s", name, strings.Join(names, ", "))
		}
	}
	return chosen, nil
}
