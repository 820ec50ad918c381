// Command kubectl-belay is the kubectl plugin that says why an object is stuck. See docs/kubectl.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/belay-k8s/belay/internal/why"
)

func main() {
	args := os.Args[1:]
	// kubectl completes a plugin's arguments by running a program of this name.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	debug.SetGCPercent(400)        // a run is short, and keeps nearly all that it reads
	klog.SetLogger(logr.Discard()) // client-go logs what we report in our own words
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	code := run(ctx, args, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, out, errOut io.Writer) int {
	cmd := newCommand(out, errOut)
	cmd.SetArgs(args)
	if err := cmd.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(errOut, "error:", why.Printable(strings.Join(strings.Fields(err.Error()), " ")))
		exit := exitError{code: 1}
		errors.As(err, &exit)
		return exit.code
	}
	return 0
}
