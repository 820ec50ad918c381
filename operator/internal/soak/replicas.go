package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
)

// replicas are one controller's two processes, and what became of their forerunners.
type replicas struct {
	running [2]atomic.Pointer[deploy.Replica]
	// signalled has those that the soak ended on purpose.
	signalled sync.Map
	// handingOver holds back a leader's replacement, which could otherwise get the Lease before the standby does.
	handingOver sync.Mutex
	// takeOvers are timed by signal.
	takeOvers map[syscall.Signal][]time.Duration
	// ended counts the lines of [tallied] in the logs of those that have ended.
	ended [len(tallied)]atomic.Int64
}

// What a replica logs when a DELETE has got past its finalizer, when an address gives way, and when a record was made in vain.
const racedCleanup, gaveWay, madeInVain = "deleted before its finalizer took effect", "another will be chosen", "never published"

var tallied = [...]string{racedCleanup, gaveWay, madeInVain}

// logged returns how often the replicas have logged one of those.
func (rs *replicas) logged(text string) int64 {
	n := rs.ended[slices.Index(tallied[:], text)].Load()
	for slot := range rs.running {
		if r := rs.running[slot].Load(); r != nil {
			n += int64(strings.Count(r.Log(), text))
		}
	}
	return n
}

// keepReplicas plays a Deployment's controller: a replica that ends is replaced.
func (s *soak) keepReplicas(ctx context.Context, w *workload) {
	w.replicas.takeOvers = map[syscall.Signal][]time.Duration{}
	for slot := range w.replicas.running {
		s.tasks.Go(func() (err error) {
			for n := 0; err == nil && ctx.Err() == nil; n++ {
				err = s.runReplica(ctx, w, slot, fmt.Sprintf("%s-%c%d", w.controller, 'a'+slot, n))
			}
			return err
		})
	}
}

func (s *soak) runReplica(ctx context.Context, w *workload, slot int, name string) (err error) {
	var r *deploy.Replica
	w.replicas.handingOver.Lock()
	s.outage.RLock()
	err = retry(ctx, func() (err error) {
		r, err = s.cluster.Run(ctx, s.operator, w.controller, append([]string{"--zap-time-encoding=rfc3339nano"}, w.flags[slot]...)...)
		return err
	})
	if w.replicas.handingOver.Unlock(); err == nil {
		_ = r.Await(ctx, deploy.Warming) // until then, an outage would end it. If it ends anyway, that is judged below
	}
	s.outage.RUnlock()
	if err != nil {
		return err
	}
	w.replicas.running[slot].Store(r)
	defer func() {
		w.replicas.running[slot].Store(nil)
		for i, text := range tallied {
			w.replicas.ended[i].Add(int64(strings.Count(r.Log(), text)))
		}
		err = errors.Join(err, os.WriteFile(filepath.Join(s.logs, name+".log"), []byte(r.Log()), 0o600), r.Close())
	}()
	select {
	case <-ctx.Done():
		return nil
	case <-r.Ended:
	}
	switch signal, _ := w.replicas.signalled.LoadAndDelete(r); {
	case strings.Contains(r.Log(), "Observed a panic"):
		return fmt.Errorf("%s panicked", name)
	case signal == syscall.SIGKILL, signal == syscall.SIGTERM && r.Err == nil:
	case strings.Contains(r.Log(), "leader election lost"):
		if signal != syscall.SIGSTOP {
			s.say("%s could not renew its Lease, and ended.", name)
		}
	default:
		return errors.Join(fmt.Errorf("%s ended by itself, or badly", name), r.Err)
	}
	return nil
}

// pair waits until there is one leader and one warm standby.
func (rs *replicas) pair(ctx context.Context) (leader, standby *deploy.Replica, err error) {
	err = retry(ctx, func() error {
		leader, standby = nil, nil
		for slot := range rs.running {
			r := rs.running[slot].Load()
			if _, ending := rs.signalled.Load(r); r == nil || ending {
				continue
			}
			if log := r.Log(); strings.Contains(log, deploy.Working) {
				leader = r
			} else if strings.Contains(log, deploy.Warming) {
				standby = r
			}
		}
		if leader == nil || standby == nil {
			return errors.New("a controller lacks a leader, or a standby")
		}
		return nil
	})
	return leader, standby, err
}

func (rs *replicas) endLeader(ctx context.Context, signal syscall.Signal) error {
	if _, _, err := rs.pair(ctx); err != nil {
		return err
	}
	pause(ctx, upTo(2*time.Second)) // to meet the standby anywhere between two of its looks at the Lease
	leader, standby, err := rs.pair(ctx)
	if err != nil {
		return err
	}
	rs.handingOver.Lock()
	defer rs.handingOver.Unlock()
	rs.signalled.Store(leader, signal)
	took, err := leader.HandOver(ctx, signal, standby)
	rs.takeOvers[signal] = append(rs.takeOvers[signal], took)
	if err != nil || signal != syscall.SIGSTOP {
		return err
	}
	pause(ctx, 2*time.Second) // for the new leader to change what the old one remembers
	return leader.Signal(syscall.SIGCONT)
}

// disturb stops each leader cleanly, kills them all, freezes them all, restarts the API server and restores etcd.
func (s *soak) disturb(ctx context.Context) error {
	const calm = 5 * time.Second // for work to be under way again
	pause(ctx, calm)
	s.say("Each leader in turn gets SIGTERM.")
	for _, w := range s.workloads {
		if err := w.replicas.endLeader(ctx, syscall.SIGTERM); err != nil {
			return fmt.Errorf("%s: %w", w.controller, err)
		}
	}

	s.say("Every leader gets SIGKILL.")
	if err := s.endLeaders(ctx, syscall.SIGKILL); err != nil {
		return err
	}
	s.say("Every leader gets SIGSTOP and, once its standby is at work, SIGCONT.")
	if err := s.endLeaders(ctx, syscall.SIGSTOP); err != nil {
		return err
	}

	pause(ctx, 3*calm) // by then the thawed have given up
	s.say("The API server restarts.")
	s.restarts++
	s.outage.Lock()
	err := s.cluster.RestartAPIServer()
	s.outage.Unlock()
	if err != nil {
		return err
	}
	s.say("It is back.")
	pause(ctx, 3*calm) // by then a leader that has missed its renewals has given up
	if err := s.restore(ctx); err != nil {
		return err
	}
	pause(ctx, 3*calm)
	return ctx.Err()
}

func (s *soak) endLeaders(ctx context.Context, signal syscall.Signal) error {
	var all errgroup.Group
	for _, w := range s.workloads {
		all.Go(func() error { return w.replicas.endLeader(ctx, signal) })
	}
	return all.Wait()
}
