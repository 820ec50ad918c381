package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
)

func TestDemoFailsWithoutAWorkingOperator(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	goCommand, err := exec.LookPath("go")
	g.Expect(err).NotTo(HaveOccurred())
	notAnOperator := filepath.Join(t.TempDir(), "webapp") // the first scene's
	g.Expect(os.Symlink(goCommand, notAnOperator)).To(Succeed())
	g.Expect(run(t.Context(), options{operator: notAnOperator, config: "../../../config"}, io.Discard)).To(
		MatchError(And(ContainSubstring("the operator ended"), ContainSubstring("webapp said"))))
}

func TestDemoPlaysAndStaysUntilInterrupted(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	operator := filepath.Join(t.TempDir(), "belay-operator")
	build := []string{"build", "-o", filepath.Dir(operator)}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build = append(build, "-race") // the build cache is warm for that
	}
	out, err := exec.CommandContext(t.Context(), "go", append(build, "../../cmd/belay-operator", "github.com/belay-k8s/belay/cmd/kubectl-belay", "github.com/belay-k8s/belay/examples/webapp")...).CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s", out)

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r, w := io.Pipe()
	go func() {
		w.CloseWithError(run(ctx, options{operator: operator, config: "../../../config", keep: true}, w))
	}()

	var kubeconfig string
	export := regexp.MustCompile(`export KUBECONFIG="(.+)"`)
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		t.Log(lines.Text())
		if m := export.FindStringSubmatch(lines.Text()); m != nil {
			kubeconfig = m[1]
			g.Expect(kubeconfig).To(BeARegularFile())
			interrupt()
		}
	}
	g.Expect(lines.Err()).NotTo(HaveOccurred())
	g.Expect(kubeconfig).NotTo(BeEmpty())
	g.Expect(kubeconfig).NotTo(BeAnExistingFile())
}
