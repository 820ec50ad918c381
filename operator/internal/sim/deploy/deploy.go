// Package deploy applies the shipped manifests to a control plane, and plays the kubelet for their Deployments: a
// replica is a process on loopback with its Deployment's arguments and its ServiceAccount's token. No container runs.
package deploy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/tether"
)

const (
	// Namespace is where the manifests put the operator.
	Namespace = "belay-system"
	// CredentialsNamespace is where they have ipam read its credentials.
	CredentialsNamespace = "belay-ipam"
)

// A Cluster is a control plane of its own.
type Cluster struct {
	*belaytest.ControlPlane
	// KubeconfigFile is an administrator's.
	KubeconfigFile string

	files *tether.Tether
}

// Start runs a Cluster, with nothing of Belay's in it, until it is stopped.
func Start(ctx context.Context, opts belaytest.Options) (*Cluster, error) {
	files, err := tether.New()
	if err != nil {
		return nil, err
	}
	cp, err := belaytest.Start(ctx, opts)
	if err != nil {
		return nil, errors.Join(err, files.Close())
	}
	c := &Cluster{cp, filepath.Join(files.Dir, "kubeconfig"), files}
	if err := os.WriteFile(c.KubeconfigFile, cp.Kubeconfig(), 0o600); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// Stop ends the control plane.
func (c *Cluster) Stop() error { return errors.Join(c.ControlPlane.Stop(), c.files.Close()) }

// Kubectl runs kubectl as an administrator, and returns what it prints.
func (c *Cluster) Kubectl(ctx context.Context, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, c.ControlPlane.Kubectl(), //nolint:gosec // Our own arguments.
		append([]string{"--kubeconfig", c.KubeconfigFile, "--cache-dir", c.files.Dir}, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// Token returns a token of a ServiceAccount in [Namespace].
func (c *Cluster) Token(ctx context.Context, serviceAccount string) (string, error) {
	return c.Kubectl(ctx, "", "-n", Namespace, "create", "token", "--duration=720h", serviceAccount)
}

// Uncomment copies the directory config, uncomments the lines of default/ that start with prefix, as a user would, and
// returns the copy of default/.
func (c *Cluster) Uncomment(config, prefix string) (string, error) {
	dir, err := os.MkdirTemp(c.files.Dir, "config")
	if err != nil {
		return "", err
	}
	if err := os.CopyFS(dir, os.DirFS(config)); err != nil {
		return "", err
	}
	file := filepath.Join(dir, "default", "kustomization.yaml")
	text, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	text = bytes.ReplaceAll(text, []byte("# - "+prefix), []byte("- "+prefix))
	return filepath.Dir(file), os.WriteFile(file, text, 0o600) //nolint:gosec // In our own directory.
}

// InstallAll applies every component in the directory config. The webhook and the autoscaler's port are left out: they
// need certificates.
func (c *Cluster) InstallAll(ctx context.Context, config string) error {
	dir, err := c.Uncomment(config, "../components")
	if err == nil {
		_, err = c.Kubectl(ctx, "", "apply", "--warnings-as-errors", "-k", dir)
	}
	return err
}
