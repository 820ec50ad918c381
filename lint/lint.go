// Package lint lists the analyzers of belay-vet, which find faults of failure
// handling in any code that is written on controller-runtime or client-go.
// Each rule is a package of its own; docs/vet.md has an example of each.
package lint

import (
	"golang.org/x/tools/go/analysis"

	"github.com/belay-k8s/belay/lint/blockingwait"
	"github.com/belay-k8s/belay/lint/deferoverwrite"
	"github.com/belay-k8s/belay/lint/droppederror"
	"github.com/belay-k8s/belay/lint/falseready"
	"github.com/belay-k8s/belay/lint/falseterminal"
	"github.com/belay-k8s/belay/lint/finalizerpatch"
	"github.com/belay-k8s/belay/lint/generationfilter"
	"github.com/belay-k8s/belay/lint/ignoredcleanup"
	"github.com/belay-k8s/belay/lint/latefinalizer"
	"github.com/belay-k8s/belay/lint/loststatus"
	"github.com/belay-k8s/belay/lint/notfoundcheck"
	"github.com/belay-k8s/belay/lint/requeueerror"
	"github.com/belay-k8s/belay/lint/staleretry"
	"github.com/belay-k8s/belay/lint/statustimestamp"
	"github.com/belay-k8s/belay/lint/stepcreates"
	"github.com/belay-k8s/belay/lint/swallowedwrite"
	"github.com/belay-k8s/belay/lint/wrongerror"
)

// Default returns the rules that run unless they are turned off.
func Default() []*analysis.Analyzer {
	return []*analysis.Analyzer{
		blockingwait.Analyzer,
		deferoverwrite.Analyzer,
		droppederror.Analyzer,
		falseready.Analyzer,
		falseterminal.Analyzer,
		finalizerpatch.Analyzer,
		generationfilter.Analyzer,
		ignoredcleanup.Analyzer,
		loststatus.Analyzer,
		notfoundcheck.Analyzer,
		requeueerror.Analyzer,
		staleretry.Analyzer,
		statustimestamp.Analyzer,
		stepcreates.Analyzer,
		wrongerror.Analyzer,
	}
}

// Optional returns the rules that run only when asked for, because they have not
// been shown to be right nine times in ten.
func Optional() []*analysis.Analyzer {
	return []*analysis.Analyzer{
		latefinalizer.Analyzer,
		swallowedwrite.Analyzer,
	}
}
