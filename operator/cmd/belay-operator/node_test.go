package main

import (
	"io"
	"testing"

	. "github.com/onsi/gomega"
)

func TestBadNodeFlagsAreNamed(t *testing.T) {
	g := NewWithT(t)
	for arg, want := range map[string]string{
		"--max-concurrent-drains=0":                         "at least 1",
		"--max-concurrent-drains=many":                      "at least 1",
		"--infrastructure-kinds=A.b.io,metal3.io/BareMetal": `"metal3.io/BareMetal" is not of the form Kind.group`,
	} {
		_, err := parseFlags([]string{"--controllers=node", arg}, io.Discard)
		g.Expect(err).To(MatchError(ContainSubstring(want)), arg)
	}
}
