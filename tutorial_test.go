package belay_test

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/belaytest"
)

var tutorial = flag.Bool("tutorial", false, "follow docs/tutorial.md, which downloads and builds kubebuilder")

// TestTutorial follows the page from top to bottom. The words after a block's opening fence say what to do with it:
//
//	sh             run it; it must succeed
//	sh fails       run it; it must fail
//	sh background  leave it running
//	go file=PATH   write it to that file
//	text output    the last command must have printed each line, in which … stands for anything
func TestTutorial(t *testing.T) {
	if !*tutorial {
		t.Skip("run make check-tutorial")
	}
	g := NewWithT(t)
	page, err := os.ReadFile("docs/tutorial.md")
	g.Expect(err).NotTo(HaveOccurred())
	project, shell := newReader(t)

	var printed []byte
	for _, block := range regexp.MustCompile("(?s)```(.*?)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		kind, text := block[1], block[2]
		switch path, isFile := strings.CutPrefix(kind, "go file="); {
		case isFile:
			g.Expect(os.WriteFile(filepath.Join(project, path), []byte(text), 0o600)).To(Succeed())
		case kind == "sh", kind == "sh fails":
			printed, err = shell(text).CombinedOutput()
			t.Logf("%s\n%s", text, printed)
			g.Expect(err != nil).To(Equal(kind == "sh fails"), "the commands ended with: %v", err)
		case kind == "sh background":
			cmd := shell("exec " + text)
			g.Expect(cmd.Start()).To(Succeed())
			t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context has killed it
		case kind == "text output":
			for line := range strings.Lines(text) {
				g.Expect(words(string(printed))).To(MatchRegexp(strings.ReplaceAll(regexp.QuoteMeta(words(line)), "…", ".*")))
			}
		default:
			t.Fatalf("the tutorial has a block of the unknown kind %q", kind)
		}
	}
}

// newReader returns what the tutorial's reader starts with: an empty directory, and a shell in it whose kubectl reaches a cluster.
func newReader(t *testing.T) (project string, shell func(script string) *exec.Cmd) {
	g := NewWithT(t)
	cp, err := belaytest.Start(context.WithoutCancel(t.Context()), belaytest.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cp.Stop()).To(Succeed()) })
	ctrl.SetLogger(logr.Discard())
	cp.Manager(t, ctrl.Options{}, belaytest.Workloads)

	clone, err := os.Getwd()
	g.Expect(err).NotTo(HaveOccurred())
	project, bin := t.TempDir(), t.TempDir()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	g.Expect(os.WriteFile(kubeconfig, cp.Kubeconfig(), 0o600)).To(Succeed())
	path := strings.Join([]string{bin, filepath.Dir(cp.Kubectl()), os.Getenv("PATH")}, string(filepath.ListSeparator))

	return project, func(script string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
		cmd.Dir, cmd.Env = project, append(os.Environ(), "BELAY="+clone, "GOBIN="+bin, "PATH="+path, "KUBECONFIG="+kubeconfig, "MAKEFLAGS=")
		return cmd
	}
}
