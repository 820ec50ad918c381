// Command belay-vet finds faults of failure handling in Kubernetes controllers.
//
//	belay-vet [flags] ./...
//	go vet -vettool=$(which belay-vet) ./...
//
// "belay-vet help" lists the rules.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/belay-k8s/belay/lint"
)

const usage = `belay-vet finds faults of failure handling in Kubernetes controllers.

Usage:
  belay-vet [flags] PACKAGES     check them, for example ./...
  belay-vet help [RULE]          list the rules, or describe one

Flags:
  -RULE          run only the rules named so
  -RULE=false    leave a rule out
  -optional      also run the rules that are off by default
  -fix           apply suggested fixes; with -diff, only print them
  -json          print findings as JSON
  -version       print the version
  and the build flags of go vet, such as -tags

Silence a finding with a comment: //belay:ignore RULE reason
`

func main() {
	args := os.Args[1:]
	switch {
	case len(args) == 0:
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	case args[0] == "-h" || args[0] == "-help" || args[0] == "--help":
		fmt.Print(usage)
	case args[0] == "-version" || args[0] == "--version":
		fmt.Println("belay-vet", version())
	case args[0] == "help" || args[0] == "-flags" || args[0] == "-V=full" || strings.HasSuffix(args[len(args)-1], ".cfg"):
		unitchecker.Main(rules()...) // go vet is calling
	default:
		os.Exit(vet(args))
	}
}

// rules returns every rule. The optional ones report only under -optional or their own flag.
func rules() []*analysis.Analyzer {
	optional := flag.Bool("optional", false, "also run the rules that are off by default")
	rules := lint.Default()
	for _, rule := range lint.Optional() {
		gated := *rule
		gated.Doc += " (off by default)"
		gated.Run = func(pass *analysis.Pass) (any, error) {
			wanted := *optional
			flag.Visit(func(given *flag.Flag) { wanted = wanted || given.Name == rule.Name })
			if !wanted {
				pass.Report = func(analysis.Diagnostic) {}
			}
			return rule.Run(pass)
		}
		rules = append(rules, &gated)
	}
	return rules
}

// vet has go vet drive this program, for its cache: a dependency is summarized once, not on every run.
func vet(args []string) (exitCode int) {
	self, err := os.Executable()
	if err == nil {
		//nolint:gosec // the user's own arguments, passed on with no shell
		cmd := exec.CommandContext(context.Background(), "go", append([]string{"vet", "-vettool=" + self}, args...)...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		err = cmd.Run()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "belay-vet: running go vet:", err)
		return 2
	}
	return 0
}
