// Package programs installs the control plane that tests run.
package programs

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// KubernetesVersion is the release that is installed from conda-forge.
const KubernetesVersion = kubernetesSeries + ".3"

const (
	kubernetesSeries = "1.34"
	etcdModule       = "go.etcd.io/etcd/server/v3"
	etcdVersion      = "v3.6.17"
	setupEnvtest     = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3"
)

// Find returns the directory that holds etcd, kube-apiserver and kubectl, installing them if need be.
func Find(ctx context.Context) (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		return filepath.Abs(dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "belaytest")
	if err := os.MkdirAll(cache, 0o750); err != nil {
		return "", err
	}

	// go test starts several packages at once: one installs, and the others wait for it.
	lock := flock.New(filepath.Join(cache, "lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", fmt.Errorf("locking %s: %w", lock.Path(), err)
	}

	if _, err := exec.LookPath("micromamba"); err == nil {
		return installFromConda(ctx, filepath.Join(cache, "kubernetes-"+KubernetesVersion+"-etcd-"+etcdVersion))
	}
	return installFromEnvtest(ctx, cache)
}

func installFromEnvtest(ctx context.Context, cache string) (string, error) {
	tool := filepath.Join(cache, "setup-envtest")
	if _, err := exec.LookPath(tool); err != nil { // go run would need the network every time
		fmt.Fprintf(os.Stderr, "belaytest: installing Kubernetes %s in %s (once)\n", kubernetesSeries, cache)
		if _, err := Run(ctx, cache, "go", "install", setupEnvtest); err != nil {
			return "", err
		}
	}
	return Run(ctx, cache, tool, "use", kubernetesSeries+".x", "--bin-dir", cache, "--print", "path")
}

func installFromConda(ctx context.Context, prefix string) (string, error) {
	bin := filepath.Join(prefix, "bin")
	done := filepath.Join(prefix, "installed")
	if _, err := os.Stat(done); err == nil {
		return bin, nil
	}
	fmt.Fprintf(os.Stderr, "belaytest: installing Kubernetes %s and etcd %s in %s (once)\n", KubernetesVersion, etcdVersion, prefix)
	if err := os.RemoveAll(prefix); err != nil { // an interrupted install
		return "", err
	}
	module, err := os.MkdirTemp("", "belaytest-etcd-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(module)

	for _, command := range [][]string{
		{
			"micromamba", "create", "--yes", "--quiet", "--no-deps", "--prefix", prefix, "--override-channels", "-c", "conda-forge",
			"kubernetes-server=" + KubernetesVersion, "kubernetes-client=" + KubernetesVersion,
		},
		// conda-forge's etcd is too old for streaming lists, and etcd's replace directives rule out go install.
		{"go", "mod", "init", "build"},
		{"go", "get", etcdModule + "@" + etcdVersion},
		{"go", "build", "-o", filepath.Join(bin, "etcd"), etcdModule},
	} {
		if _, err := Run(ctx, module, command[0], command[1:]...); err != nil {
			return "", err
		}
	}
	return bin, os.WriteFile(done, nil, 0o600)
}

// Run runs a command in dir, where go install then puts its program, and returns what it prints.
// The caller's Go workspace and flags are meant for their own module.
func Run(ctx context.Context, dir, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOWORK=off", "GOFLAGS=-buildvcs=false", "GOBIN="+dir)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
