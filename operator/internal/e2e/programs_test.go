package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/belay-k8s/belay/internal/test/programs"
)

// findPrograms puts on PATH all that the run needs. What it downloads goes in the user's cache, and is not installed.
func findPrograms() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	controlPlane, err := programs.Find(context.Background())
	if err != nil {
		return err
	}
	debian := filepath.Join(cache, "belaytest", "node-debian")
	conda := filepath.Join(cache, "belaytest", "node-"+programs.KubernetesVersion)
	path := []string{controlPlane, conda + "/bin"}
	for _, dir := range []string{"bin", "usr/bin", "usr/sbin"} {
		path = append(path, filepath.Join(debian, dir))
	}
	// Some CNI plugins are named like ordinary programs, so they come last.
	path = append(path, os.Getenv("PATH"), debian+"/usr/lib/cni", "/opt/cni/bin", "/usr/lib/cni")
	if err := os.Setenv("PATH", strings.Join(path, ":")); err != nil {
		return err
	}

	needed := []string{"kubectl", "busybox", "shasum", "tar", "gzip"}
	err = fill(debian, "apt-get", unpackDebian)
	if *kubeContext == "" {
		needed = append(needed, "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "containerd", "ctr", "runc", "host-local", "nsenter")
		err = errors.Join(err, fill(conda, "micromamba", func(dir string) error {
			return runAll([]string{
				"micromamba", "create", "--yes", "--quiet", "--no-deps", "--prefix", dir, "--override-channels", "-c", "conda-forge",
				"kubernetes-node=" + programs.KubernetesVersion,
			})
		}))
	}
	for _, program := range needed {
		if _, missing := exec.LookPath(program); missing != nil {
			err = errors.Join(err, fmt.Errorf("%s is not on PATH, and was not installed with apt-get or micromamba", program))
		}
	}
	return err
}

// fill has install make dir, unless it has done so before or the machine lacks its tool.
func fill(dir, tool string, install func(dir string) error) error {
	done := filepath.Join(dir, "installed")
	_, undone := os.Stat(done)
	if _, lacking := exec.LookPath(tool); undone == nil || lacking != nil {
		return nil //nolint:nilerr // The programs may be on PATH.
	}
	fmt.Printf("e2e: downloading programs with %s into %s (once)\n", tool, dir)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := install(dir); err != nil {
		return err
	}
	return write(done, "")
}

func unpackDebian(dir string) error {
	state := filepath.Join(dir, "apt")
	if err := os.MkdirAll(state+"/lists/partial", 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(state)
	for _, args := range [][]string{{"update"}, {"download", "containerd", "runc", "containernetworking-plugins", "busybox-static"}} {
		cmd := command(append([]string{"apt-get", "-qq", "-o", "Dir::State::Lists=" + state + "/lists", "-o", "Dir::Cache=" + state, "-o", "APT::Sandbox::User=root"}, args...)...)
		cmd.Dir = state
		if _, err := output(cmd); err != nil {
			return err
		}
	}
	packages, err := filepath.Glob(state + "/*.deb")
	for _, deb := range packages {
		err = errors.Join(err, runAll([]string{"dpkg-deb", "--extract", deb, dir}))
	}
	return err
}
