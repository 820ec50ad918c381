package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

// asCommand makes the test binary act as belay-vet, also when go vet calls it back.
const asCommand = "BELAY_VET_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// run runs a command in dir, a copy of the test module.
func run(t *testing.T, dir, command string, args ...string) (output string, exitCode int) {
	t.Helper()
	var out bytes.Buffer
	cmd := exec.CommandContext(t.Context(), command, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &out
	cmd.Env = append(os.Environ(), asCommand+"=1", "GOPROXY=off", "GOWORK=off", "GORACE=atexit_sleep_ms=0")
	NewWithT(t).Expect(cmd.Run()).To(Or(Succeed(), BeAssignableToTypeOf(&exec.ExitError{})))
	return out.String(), cmd.ProcessState.ExitCode()
}

func TestCommand(t *testing.T) {
	g := NewWithT(t)
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	dir := t.TempDir()
	g.Expect(os.CopyFS(dir, os.DirFS("testdata"))).To(Succeed())

	const (
		byDefault = "controller.go:14:3: RequeueAfter is ignored" // needs a fact from another package
		optional  = "(swallowedwrite)"
	)
	for _, tc := range []struct {
		name, command string
		args          []string
		exitCode      int
		has, lacks    string
	}{
		{"alone", self, []string{"./..."}, 1, byDefault, optional},
		{"as a vettool", "go", []string{"vet", "-vettool=" + self, "./..."}, 1, byDefault, optional},
		{"all optional rules", self, []string{"-optional", "./..."}, 1, optional, "panic"},
		{"one optional rule", self, []string{"-swallowedwrite", "./..."}, 1, optional, byDefault},
		{"a rule left out", self, []string{"-requeueerror=false", "./..."}, 0, "", byDefault},
		{"no such package", self, []string{"./missing"}, 1, "missing", "panic"},
		{"no arguments", self, nil, 2, "Usage", "panic"},
		{"help", self, []string{"help"}, 0, "requeueerror", "belayssa"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := NewWithT(t)
			output, exitCode := run(t, dir, tc.command, tc.args...)
			g.Expect(output).To(And(ContainSubstring(tc.has), Not(ContainSubstring(tc.lacks))))
			g.Expect(exitCode).To(Equal(tc.exitCode), output)
		})
	}

	run(t, dir, self, "-fix", "./...")
	fixed, err := os.ReadFile(filepath.Join(dir, "controller.go"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(string(fixed)).NotTo(ContainSubstring("Requeue: true"))
}
