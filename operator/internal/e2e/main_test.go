package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// make e2e sets these, and runs the tests from the checkout's root.
var (
	wanted      = flag.Bool("e2e", false, "run the end-to-end tests")
	ifPossible  = flag.Bool("if-possible", false, "succeed, and say why, on a machine that cannot run them")
	kubeContext = flag.String("context", "", "a kubeconfig context to install into, in place of nodes of our own")
	load        = flag.String("load", "", "the command that puts an image archive on that cluster's nodes (default kind's, for a context named kind-NAME)")
	multus      = flag.String("multus", "", "the path of multus, or of multus-daemon with multus-shim beside it")
	autoscaler  = flag.String("cluster-autoscaler", "", "the path of Cluster Autoscaler")
)

// The test program runs itself in new namespaces. This variable tells it what it is there.
const (
	roleVariable = "BELAY_E2E_ROLE"
	roleProbe    = "probe"
	roleCluster  = "cluster"
	roleNode     = "node"
)

const (
	version       = "e2e"
	operatorImage = "localhost/belay-operator"
)

// checkout is the repository's root.
var checkout string

// work returns a path among the run's files, which are kept until the next run.
func work(path ...string) string {
	return filepath.Join(checkout, "bin", "e2e", filepath.Join(path...))
}

// released returns the path of one of the release's programs.
func released(program string) string { return work("belay-"+version+"-linux-"+runtime.GOARCH, program) }

// unsuitable marks what this machine lacks, as opposed to a failure of ours.
type unsuitable struct{ error }

func TestMain(m *testing.M) {
	if flag.Parse(); !*wanted {
		fmt.Println("the end-to-end tests are skipped: run make e2e")
		return
	}
	err := run(m)
	if _, lacking := errors.AsType[unsuitable](err); lacking && *ifPossible {
		fmt.Println("make e2e is skipped:", err)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "make e2e:", err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if checkout, err = os.Getwd(); err != nil {
		return err
	}
	switch os.Getenv(roleVariable) {
	case roleProbe:
		return probe()
	case roleNode:
		return holdNode()
	case roleCluster:
		if err := startCluster(); err != nil { // nothing of ours runs yet
			return unsuitable{fmt.Errorf("this machine cannot run nodes: %w", err)}
		}
		for _, n := range nodes {
			if err := runAll(n.load(operatorArchive())); err != nil {
				return err
			}
		}
		return installAndTest(m)
	}

	if err := checkOptions(); err != nil {
		return err
	}
	if err := checkMachine(); err != nil {
		return unsuitable{err}
	}
	if err := findPrograms(); err != nil {
		return unsuitable{err}
	}
	if err := build(); err != nil {
		return err
	}
	if *kubeContext == "" {
		return isolated(roleCluster, os.Stdout)
	}
	if err := useContext(); err != nil {
		return err
	}
	return installAndTest(m)
}

func checkOptions() error {
	for name, path := range map[string]string{"MULTUS": *multus, "CLUSTER_AUTOSCALER": *autoscaler} {
		if path == "" {
			continue
		}
		if *kubeContext != "" {
			return fmt.Errorf("%s needs nodes of our own: leave out CONTEXT", name)
		}
		if _, err := exec.LookPath(absolute(path)); err != nil {
			return fmt.Errorf("%s must be the path of a program: %w", name, err)
		}
	}
	if kind, ok := strings.CutPrefix(*kubeContext, "kind-"); ok && *load == "" {
		*load = "kind load image-archive --name " + kind
	}
	if *kubeContext != "" && strings.TrimSpace(*load) == "" {
		return fmt.Errorf("CONTEXT=%s needs LOAD, a command that takes an image archive and puts it on the nodes", *kubeContext)
	}
	return nil
}

func absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(checkout, path)
}

func checkMachine() error {
	if runtime.GOOS != "linux" {
		return errors.New("it needs Linux")
	}
	if err := checkLinker(); err != nil {
		return fmt.Errorf("QUICK=1 needs a C compiler with a static libc: %w", err)
	}
	if *kubeContext != "" {
		return nil
	}
	if os.Geteuid() != 0 {
		return errors.New("it needs root to run nodes of its own, or else a CONTEXT such as kind's")
	}
	var said strings.Builder
	if err := isolated(roleProbe, &said); err != nil {
		return fmt.Errorf("this machine cannot run nodes, so it needs a CONTEXT such as kind's: %w %s", err, said.String())
	}
	return nil
}

// checkLinker tries the kind of link that make dist does with QUICK=1.
func checkLinker() error {
	if os.Getenv("QUICK") == "" {
		return nil
	}
	compiler, err := output(command("go", "env", "CC"))
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "belay-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	cmd := command(append(strings.Fields(compiler), "-static", "-pthread", "-o", filepath.Join(dir, "empty"), "-x", "c", "-")...)
	cmd.Stdin = strings.NewReader("int main(void) { return 0; }\n")
	_, err = output(cmd)
	return err
}

func installAndTest(m *testing.M) error {
	if err := install(); err != nil {
		return fmt.Errorf("installing the release: %w\n%s", err, describe("belay-system"))
	}
	if m.Run() != 0 {
		return fmt.Errorf("some cases failed; the programs' logs are in %s", work("logs"))
	}
	return nil
}
