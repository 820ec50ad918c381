package golangci_test

import (
	"testing"

	"github.com/golangci/plugin-module-register/register"
	. "github.com/onsi/gomega"
	"golang.org/x/tools/go/analysis"

	"github.com/belay-k8s/belay/lint"
	_ "github.com/belay-k8s/belay/lint/golangci"
	"github.com/belay-k8s/belay/lint/latefinalizer"
	"github.com/belay-k8s/belay/lint/requeueerror"
)

func load(settings map[string][]string) ([]*analysis.Analyzer, error) {
	newPlugin, err := register.GetPlugin("belayvet")
	if err != nil {
		return nil, err
	}
	plugin, err := newPlugin(settings)
	if err != nil {
		return nil, err
	}
	return plugin.BuildAnalyzers()
}

func TestSettingsChooseRules(t *testing.T) {
	g := NewWithT(t)
	g.Expect(load(nil)).To(Equal(lint.Default()))
	g.Expect(load(map[string][]string{"enable": {"latefinalizer"}, "disable": {"requeueerror"}})).To(And(
		ContainElement(BeIdenticalTo(latefinalizer.Analyzer)),
		Not(ContainElement(BeIdenticalTo(requeueerror.Analyzer))),
	))
}

func TestMistakesInSettingsAreNamed(t *testing.T) {
	g := NewWithT(t)
	g.Expect(load(map[string][]string{"disable": {"requeue"}})).Error().To(MatchError(ContainSubstring(`no rule "requeue"`)))
	g.Expect(load(map[string][]string{"skip": nil})).Error().To(MatchError(ContainSubstring("skip")))
}
