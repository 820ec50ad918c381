package belay

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/belay-k8s/belay/internal/loop"
)

// InParallel calls f for every item, at most limit at a time, and returns one error for each item, in their order. A
// failure does not stop the other items. A panic becomes that item's error, where in a goroutine of your own it
// would end the process.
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
