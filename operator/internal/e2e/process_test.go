package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// patience bounds every wait. It is far above what any takes, so that a loaded machine passes.
const patience = 8 * time.Minute

func command(argv ...string) *exec.Cmd {
	return exec.CommandContext(context.Background(), argv[0], argv[1:]...)
}

// output returns what cmd prints, also when it fails.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// runAll runs commands in order, up to the first that fails.
func runAll(commands ...[]string) error {
	for _, argv := range commands {
		if _, err := output(command(argv...)); err != nil {
			return err
		}
	}
	return nil
}

// start leaves cmd running, with its output in the log of that name.
func start(name string, cmd *exec.Cmd) error {
	log, err := os.Create(work("logs", name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	return cmd.Start()
}

func logOf(name string) string {
	text, _ := os.ReadFile(work("logs", name+".log"))
	return string(text)
}

func await(what string, try func() error) error {
	for end := time.Now().Add(patience); ; time.Sleep(500 * time.Millisecond) {
		err := try()
		if err == nil {
			return nil
		}
		if time.Now().After(end) {
			return fmt.Errorf("gave up waiting for %s (the logs are in %s): %w", what, work("logs"), err)
		}
	}
}

func awaitCommand(what string, argv ...string) error {
	return await(what, func() error { return runAll(argv) })
}

// write makes a file and the folders above it.
func write(path, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o600))
}
