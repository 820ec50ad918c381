package belaytest

import (
	"context"
	"sync"
)

// FindLeaks is Main's check.
var FindLeaks = findLeaks

// FirstFinding runs the full search until a run fails, and returns its report with the search's notes.
func (cp *ControlPlane) FirstFinding(ctx context.Context, options Search, scenario func(*Trial)) (report string, notes []string) {
	s, err := cp.newSearch(ctx, options, scenario)
	if err != nil {
		return err.Error(), nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var once sync.Once
	s.each(s.plans(), func(p plan) {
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
		var mu sync.Mutex
		var reports []string
		s.each(s.plans(), func(p plan) {
			if tr := s.try(ctx, &p); tr.failed() {
				mu.Lock()
				defer mu.Unlock()
				reports = append(reports, p.name()+": "+tr.report())
			}
		})
		return len(s.plans()), reports
	}, err
}
