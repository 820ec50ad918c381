package testbed

import (
	"strconv"
	"testing"
)

// Sizes runs a benchmark at its usual size, a tenth of that and ten times that. Each is named by its number.
func Sizes(b *testing.B, usual int, run func(b *testing.B, n int)) {
	for _, n := range []int{usual / 10, usual, usual * 10} {
		b.Run(strconv.Itoa(n), func(b *testing.B) { run(b, n) })
	}
}
