package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
)

// A rollback is a life that acts on both sides of a restore. It has begun when it is called, before the snapshot.
// It returns what it does after the snapshot, which the restore will undo, and what it checks after the restore.
type rollback func(context.Context, *life) (undone, afterwards func())

// restore takes etcd back by some seconds of the controllers' work. The ordinary lives are held meanwhile, so nothing
// that they did or saw is undone, and all their checks still apply: the controllers must do that work again.
func (s *soak) restore(ctx context.Context) error {
	const backlog, lostWork = 2 * time.Second, 3 * time.Second
	s.restores++
	s.births.Lock()
	defer s.births.Unlock()
	l := &life{soak: s, client: s.unheld, name: fmt.Sprint("restore", s.restores)}
	var undone, afterwards []func()
	var leaders []*deploy.Replica
	for _, w := range s.workloads {
		if w.rollback != nil {
			u, a := w.rollback(ctx, l)
			undone, afterwards = append(undone, u), append(afterwards, a)
		}
		leader, _, err := w.replicas.pair(ctx)
		if err != nil {
			return err
		}
		leaders = append(leaders, leader)
	}
	signalLeaders := func(signal syscall.Signal) {
		var err error
		for _, leader := range leaders {
			err = errors.Join(err, leader.Signal(signal))
		}
		l.must("signalling the leaders", func() error { return err })
	}

	s.say("The leaders stand still for a moment, so that etcd's snapshot has work left in it.")
	signalLeaders(syscall.SIGSTOP)
	pause(ctx, backlog)
	s.held.Lock()
	release := sync.OnceFunc(s.held.Unlock)
	defer release()
	snapshot, err := s.cluster.Snapshot(ctx)
	if signalLeaders(syscall.SIGCONT); err != nil {
		return err
	}
	for _, f := range undone {
		f()
	}
	pause(ctx, lostWork)

	s.say("etcd is restored from that snapshot.")
	s.outage.Lock()
	l.must("restoring etcd", func() error { return snapshot.Restore(ctx, s.etcdutl) })
	s.outage.Unlock()
	release()
	s.say("It is back.")
	for _, f := range afterwards {
		f()
	}
	return l.err
}

// A holder lets requests through while it is not locked. Locking it waits for those that are under way.
type holder struct {
	*sync.RWMutex
	next http.RoundTripper
}

func (h holder) RoundTrip(req *http.Request) (*http.Response, error) {
	h.RLock()
	defer h.RUnlock()
	return h.next.RoundTrip(req)
}
