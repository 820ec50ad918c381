package testbed

import (
	"cmp"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"
)

// Sizes runs a benchmark at its usual size, a tenth of that and ten times that. Each is named by its number.
func Sizes(b *testing.B, usual int, run func(b *testing.B, n int)) {
	for _, n := range []int{usual / 10, usual, usual * 10} {
		b.Run(strconv.Itoa(n), func(b *testing.B) { run(b, n) })
	}
}

// Median returns the middle value, or the greater of two.
func Median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// Repeat calls f with 0 to n-1, as many at a time as a controller has workers, and returns the first error.
func Repeat(n int, f func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range n {
		group.Go(func() error { return f(i) })
	}
	return group.Wait()
}
