package belay

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/belay-k8s/belay/internal/loop"
)

// InParallel calls f for every item, up to limit at a time and whatever becomes of
// the others, and returns their errors in order. A panic is that item's error: in a
// goroutine of your own it would end the process.
func InParallel[T any](ctx context.Context, limit int, items []T, f func(T) error) []error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(max(limit, 1))
	for i, item := range items {
		group.Go(func() error {
			errs[i] = loop.Recovering(ctx, func() error { return f(item) })
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return errs
}
