package sandbox

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"time"
)

const (
	// lanes is how many jobs start at a time. One that outlasts laneTime goes on, but makes room for the next.
	lanes    = 2
	laneTime = 3 * time.Second
)

var (
	taken = make(chan struct{}, lanes)
	// idle children are kept, since to start one takes longer than most jobs.
	idle = make(chan *worker, lanes)
)

type worker struct {
	cmd *exec.Cmd
	in  *gob.Encoder
	out *gob.Decoder
}

// acquire returns a child for one job. Tell release whether the child is still sound. If it is not, release ends it,
// and reports whether it had already ended by itself.
func acquire(ctx context.Context) (w *worker, release func(sound bool) (crashed bool), err error) {
	select {
	case taken <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	select {
	case w = <-idle:
	default:
		if w, err = start(ctx); err != nil {
			<-taken
			return nil, nil, err
		}
	}
	overtaken := time.AfterFunc(laneTime, func() { <-taken })
	return w, func(sound bool) bool {
		if overtaken.Stop() {
			defer func() { <-taken }()
		}
		if sound {
			select {
			case idle <- w:
				return false
			default:
			}
		}
		w.kill()
		_ = w.cmd.Wait() // its state says the same
		return w.cmd.ProcessState.Exited()
	}, nil
}

// start returns a child that is ready. Starting may take long on a busy machine, and must not use up a job's time.
func start(ctx context.Context) (*worker, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program)
	// Threads and C's arenas count against the limit on address space.
	cmd.Env = append(os.Environ(), childVariable+"=1", "GOMAXPROCS=2", "MALLOC_ARENA_MAX=1")
	in, errIn := cmd.StdinPipe()
	out, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w := &worker{cmd, gob.NewEncoder(in), gob.NewDecoder(out)}
	spare := context.AfterFunc(ctx, w.kill)
	if err := w.out.Decode(new(string)); !spare() || err != nil {
		w.kill()
		_ = cmd.Wait() // it was killed
		return nil, cmp.Or(ctx.Err(), err)
	}
	return w, nil
}

func (w *worker) kill() { _ = w.cmd.Process.Kill() } // it may have ended
