package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/belay-k8s/belay/internal/why"
)

// pending is an Addon's status.pending. The plugin does not import the operator's module.
type pending struct {
	Package string `json:"package"`
	Version string `json:"version"`
	ID      string `json:"id"`
	Changes []struct {
		Action string   `json:"action"`
		Object string   `json:"object"`
		Fields []string `json:"fields,omitempty"`
	} `json:"changes"`
	More int64 `json:"more,omitempty"`
}

// pendingOf returns nil for an Addon that has no release waiting.
func pendingOf(cmd *cobra.Command, flags clientcmd.ClientConfig, args []string) (*session, target, *pending, error) {
	s, targets, err := connectTo(flags, args)
	if err != nil {
		return nil, target{}, nil, err
	} else if len(targets) > 1 || targets[0].Resource.String() != "addons.belay.dev" {
		return nil, target{}, nil, errors.New("name one Addon, as in addon/ingress")
	}
	t := targets[0]
	api, err := dynamic.NewForConfig(s.config)
	if err != nil {
		return nil, t, nil, err
	}
	obj, err := api.Resource(t.resource).Get(cmd.Context(), t.Key.Name, metav1.GetOptions{})
	if err != nil {
		return nil, t, nil, err
	}
	var addon struct {
		Status struct {
			ObservedGeneration int64    `json:"observedGeneration"`
			Pending            *pending `json:"pending"`
		} `json:"status"`
	}
	if err = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &addon); err == nil && addon.Status.ObservedGeneration != obj.GetGeneration() {
		err = errors.New("the operator has not yet seen this Addon's spec: try again in a moment")
	}
	return s, t, addon.Status.Pending, err
}

func diffCommand(flags clientcmd.ClientConfig) *cobra.Command {
	var o output
	cmd := &cobra.Command{
		Use:               "diff addon/NAME",
		Short:             "Show what an Addon's pending release would create, change and delete",
		ValidArgsFunction: completeObjects(flags),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, _, release, err := pendingOf(cmd, flags, args)
			if err != nil {
				return err
			}
			return write(o, cmd.OutOrStdout(), release, func(p why.Printer, release *pending) { release.print(p.Out) })
		},
	}
	o.addTo(cmd)
	return cmd
}

func (r *pending) print(out io.Writer) {
	line := func(format string, args ...any) { fmt.Fprintln(out, why.Printable(fmt.Sprintf(format, args...))) }
	if r == nil {
		line("No release is pending. With spec.approveUpgrades, each upgrade waits here until you approve it.")
		return
	}
	line("%s %s (release %s) would:", r.Package, r.Version, r.ID)
	for _, change := range r.Changes {
		line("  %-6s %s", change.Action, change.Object)
		for _, field := range change.Fields {
			line("           %s", field)
		}
	}
	if r.More > 0 {
		line("  and create or change %d more", r.More)
	}
}

func approveCommand(flags clientcmd.ClientConfig) *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:               "approve addon/NAME",
		Short:             "Let an Addon apply its pending release",
		ValidArgsFunction: completeObjects(flags),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, t, release, err := pendingOf(cmd, flags, args)
			switch {
			case err != nil:
				return err
			case release == nil:
				return errors.New("no release is pending")
			case id != "" && id != release.ID:
				return fmt.Errorf("the pending release is now %s: see kubectl belay diff", release.ID)
			}
			if err = s.annotate(cmd.Context(), t, "belay.dev/approve", &release.ID); err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), why.Printable(fmt.Sprintf("%s: approved %s %s (release %s)", t, release.Package, release.Version, release.ID)))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&id, "release", "", "Approve only if this is the release that is pending, as diff printed it.")
	return cmd
}
