// Package few keeps a message short when it has many things to name.
package few

import (
	"fmt"
	"strings"
)

// Join joins the first n texts, and counts the rest, as in "a, b and 3 more".
func Join(texts []string, n int, separator string) string {
	n = min(n, len(texts))
	return strings.Join(texts[:n], separator) + More(len(texts)-n)
}

// More is what follows a list from which n things were left out, if any were.
func More(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}
