package belaytest

import (
	"context"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// FindLeaks is Main's check.
var FindLeaks = findLeaks

// LosePods is what the fault workload-down does.
var LosePods = losePods

// Env stands for the environment that a suite has started.
func (cp *ControlPlane) Env() *envtest.Environment { return cp.env }

// IsFull reports whether the flag -explore.full is set.
func IsFull() bool { return flagFull }

// NextSeed adds one to the flag -explore.seed.
func NextSeed() { flagSeed++ }

// FirstFinding makes those runs of the default sample that have one fault, until one fails. It returns that run's report, and the search's notes.
func (cp *ControlPlane) FirstFinding(ctx context.Context, options Search, fault Fault, scenario func(*Trial)) (report string, notes []string) {
	s, err := cp.newSearch(ctx, options, scenario)
	if err != nil {
		return err.Error(), nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var once sync.Once
	s.Parallel = 2
	s.each(slices.DeleteFunc(sample(s.full(), 0, flagSeed), func(p plan) bool { return p.then == "" && p.fault != fault || p.then != "" && fault != FaultPair }), func(p plan) {
		if ctx.Err() != nil {
			return
		}
		if tr := s.try(ctx, &p); tr.failed() {
			once.Do(func() {
				report = tr.report()
				cancel()
			})
		}
	})
	return report, s.notes()
}

// Prepare makes the clean runs. The function that it returns makes all the others, and reports those that fail.
func (cp *ControlPlane) Prepare(ctx context.Context, options Search, scenario func(*Trial)) (run func() (runs int, reports []string), err error) {
	s, err := cp.newSearch(ctx, options, scenario)
	return func() (int, []string) {
		summary := tally{firstOf: map[string]string{}}
		s.each(s.full(), func(p plan) { summary.add(s.try(ctx, &p)) })
		return summary.runs, summary.reports
	}, err
}
