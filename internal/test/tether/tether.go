// Package tether ties child processes to this one, so that none outlives a panic, a test timeout or kill -9.
//
// envtest starts its programs itself and takes only a path and an output for each. So the tie is a shell
// script at that path, and a pipe in place of the output: the script waits for the pipe to close, which the
// kernel does when this process ends in any way, and then kills the program.
package tether

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// The script finds the real program beside itself, so no path is ever quoted into shell text.
const script = `#!/bin/sh
if [ "$1" != --help ]; then
	exec 3<&1 >>"$0.log" 2>&1
	(trap '' INT TERM HUP; read -r _ <&3; kill -KILL $$; rm -rf "${0%/*}") &
fi
exec "$0.real" "$@"
`

// A Tether holds a group of programs and their scratch directory.
type Tether struct {
	// Dir is removed when the programs end.
	Dir string
	// Stdout must be the standard output of each wrapped program.
	Stdout *os.File

	held *os.File
}

// New returns a Tether, which the caller must Close.
func New() (*Tether, error) {
	dir, err := os.MkdirTemp("", "belay-")
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return &Tether{Dir: dir, Stdout: r, held: w}, nil
}

// Wrap returns the path to run in place of program, an absolute path. Windows gets the program untied.
func (t *Tether) Wrap(program string) (string, error) {
	found, err := exec.LookPath(program)
	if err != nil || runtime.GOOS == "windows" {
		return found, err
	}
	path := t.path(program)
	if err := os.Symlink(found, path+".real"); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(script), 0o700) //nolint:gosec // A script must be executable.
}

// A Process is a program that [Tether.Start] ran.
type Process struct {
	// Ended is closed when the program has ended, for whatever reason.
	Ended <-chan struct{}

	process *os.Process
}

// Start runs program.
func (t *Tether) Start(program string, args ...string) (*Process, error) {
	path, err := t.Wrap(program)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, args...) //nolint:noctx // It runs until it is killed.
	cmd.Stdout = t.Stdout
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // Its log says more than its exit code.
	}()
	return &Process{Ended: ended, process: cmd.Process}, nil
}

// Kill ends the program, if it still runs, and waits for that.
func (p *Process) Kill() {
	_ = p.process.Kill()
	<-p.Ended
}

// Explain adds the last lines of each program's output to err.
func (t *Tether) Explain(err error, programs ...string) error {
	const keep = 10
	for _, program := range programs {
		if out, readErr := os.ReadFile(t.path(program) + ".log"); readErr == nil {
			lines := strings.Split(strings.TrimSpace(string(out)), "\n")
			err = fmt.Errorf("%w\n%s said:\n\t%s", err, filepath.Base(program), strings.Join(lines[max(0, len(lines)-keep):], "\n\t"))
		}
	}
	return err
}

// Close removes Dir and kills whatever still runs.
func (t *Tether) Close() error {
	return errors.Join(os.RemoveAll(t.Dir), t.held.Close(), t.Stdout.Close())
}

func (t *Tether) path(program string) string { return filepath.Join(t.Dir, filepath.Base(program)) }
