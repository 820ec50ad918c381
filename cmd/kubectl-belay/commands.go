package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"

	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/why"
)

func newCommand(out, errOut io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-belay",
		Short:         "Find out why a Kubernetes object is stuck",
		Version:       version(),
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl belay"},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(out)
	root.SetErr(errOut)
	flags := connectionFlags(root)
	_ = root.RegisterFlagCompletionFunc("namespace", completeNamespaces(flags)) // the flag has just been added
	root.AddCommand(
		whyCommand(flags), stuckCommand(flags), diffCommand(flags), approveCommand(flags),
		annotateCommand(flags, "retry", "Run objects at once, past their backoff", "will be retried", status.AnnotationRetry,
			func() *string { return ptr.To(time.Now().UTC().Format(time.RFC3339Nano)) }),
		annotateCommand(flags, "pause", "Halt objects, their cleanup included", "paused", status.AnnotationPaused, func() *string { return ptr.To("true") }),
		annotateCommand(flags, "resume", "End a pause", "resumed", status.AnnotationPaused, func() *string { return nil }),
	)
	return root
}

// output is the flag -o.
type output struct{ format string }

func (o *output) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.format, "output", "o", "", "Output format: json, or by default text.")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveNoFileComp)) // as above
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if o.format != "" && o.format != "json" {
			return fmt.Errorf("unknown output format %q: use json, or leave -o out", o.format)
		}
		return nil
	}
}

func write[T any](o output, out io.Writer, result T, asText func(why.Printer, T)) error {
	if o.format == "" {
		asText(why.Printer{Out: out, Now: time.Now(), Colour: showsColour(out), Width: widthOf(out)}, result)
		return nil
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

func showsColour(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" && os.Getenv("NO_COLOR") == ""
}

// widthOf returns the width to wrap to: COLUMNS, or the terminal's, or 0 for a pipe.
func widthOf(out io.Writer) int {
	file, ok := out.(*os.File)
	if !ok {
		return 0
	}
	if width, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil {
		return width
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return max(width, 0)
}

func whyCommand(flags clientcmd.ClientConfig) *cobra.Command {
	var o output
	var logLines int64
	var watching bool
	var until string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:               "why (TYPE/NAME | TYPE NAME)",
		Short:             "Follow an object down to the root cause of its trouble",
		Example:           "  kubectl belay why namespace/prod\n  kubectl belay why -n prod deploy/web -o json\n  kubectl belay why -n prod deploy/web --watch --timeout=5m",
		ValidArgsFunction: completeObjects(flags),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case until != "ready" && until != "deleted":
				return fmt.Errorf("unknown --until %q: use ready or deleted", until)
			case !watching && (cmd.Flags().Changed("until") || cmd.Flags().Changed("timeout")):
				return errors.New("--until and --timeout need --watch")
			case timeout < 0 || logLines < 0:
				return errors.New("--timeout and --log-lines cannot be negative")
			}
			s, targets, err := connectTo(flags, args)
			if err != nil {
				return err
			} else if len(targets) > 1 {
				return errors.New("name one object; kubectl belay stuck lists many")
			}
			look := func(ctx context.Context) (why.Answer, error) {
				defer s.discovery.Invalidate() // a deploy may install kinds while it is watched
				explainer, err := why.New(s.config, s.discovery, time.Now())
				if err != nil {
					return why.Answer{}, err
				}
				if o.format == "" { // a log may hold secrets, and JSON is stored and passed on
					explainer.LogLines = logLines
				}
				return explainer.Why(ctx, targets[0].Ref)
			}
			if watching {
				look = watcher{s, targets[0], until == "deleted", timeout, cmd.ErrOrStderr(), look}.run
			}
			answer, err := look(cmd.Context())
			if answer.Finding == nil || cmd.Context().Err() != nil {
				return err
			}
			return errors.Join(write(o, cmd.OutOrStdout(), answer, why.Printer.Answer), err)
		},
	}
	o.addTo(cmd)
	cmd.Flags().Int64Var(&logLines, "log-lines", 5, "How many lines of a failing container's log to show; 0 reads no log.")
	cmd.Flags().BoolVarP(&watching, "watch", "w", false, "Follow the object until it is ready. Exits with 0 then, with 2 at the timeout, and with 3 if it has failed.")
	cmd.Flags().StringVar(&until, "until", "ready", "What --watch waits for: ready or deleted.")
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "How long --watch waits; 0 is for ever.")
	return cmd
}

func stuckCommand(flags clientcmd.ClientConfig) *cobra.Command {
	var o output
	var everywhere bool
	var patience why.Patience
	cmd := &cobra.Command{
		Use:   "stuck",
		Short: "List all that has been in trouble for a while, by root cause",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := connect(flags)
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("terminating-for") {
				patience.Deletion = patience.Trouble
			}
			if everywhere {
				s.namespace = metav1.NamespaceAll
			}
			explainer, err := why.New(s.config, s.discovery, time.Now())
			if err != nil {
				return err
			}
			survey, err := explainer.Stuck(cmd.Context(), s.namespace, patience)
			if err != nil {
				return err
			}
			return write(o, cmd.OutOrStdout(), survey, why.Printer.Survey)
		},
	}
	o.addTo(cmd)
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "Look in every namespace, and at cluster-scoped objects.")
	cmd.Flags().DurationVar(&patience.Trouble, "for", 5*time.Minute, "How long an object must have been in trouble to count. One that has failed counts at once.")
	cmd.Flags().DurationVar(&patience.Deletion, "terminating-for", 5*time.Minute, "How long an object must have been terminating to count; by default as --for.")
	return cmd
}

// annotateCommand sets an annotation or, for a nil value, removes it.
func annotateCommand(flags clientcmd.ClientConfig, name, short, done, annotation string, value func() *string) *cobra.Command {
	return &cobra.Command{
		Use:               name + " (TYPE/NAME ... | TYPE NAME ...)",
		Short:             short,
		Long:              fmt.Sprintf("%s, through the annotation %s. Only controllers built on Belay obey it.", short, annotation),
		ValidArgsFunction: completeObjects(flags),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, targets, err := connectTo(flags, args)
			if err != nil {
				return err
			}
			for _, t := range targets {
				failure := s.annotate(cmd.Context(), t, annotation, value())
				if err = errors.Join(err, failure); failure == nil {
					fmt.Fprintln(cmd.OutOrStdout(), why.Printable(t.String()), done, "(if its controller is built on Belay)")
				}
			}
			return err
		},
	}
}
