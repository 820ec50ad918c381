package track

import (
	"context"
	"fmt"
	"hash/fnv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/clock"
)

// What cannot be watched is polled here rather than by running passes: objects
// that share a dependency share its poll, and rest until it really changes.

const (
	maxPollsInFlight = 8
	pollTimeout      = 30 * time.Second
	denied           = "denied"
)

var pollBackoff = clock.Backoff{Min: time.Second, Max: 30 * time.Second}

// poll registers an interest in the version that fetch returns; empty means that it could not tell.
func (r *route) poll(name string, fetch func(context.Context) string) *interest {
	if r.Untracked {
		return nil
	}
	i, first := r.watcher.register(&r.cluster.polls, slot{term: name}, nil)
	if first {
		r.cluster.schedulePoll(i.bucket, fetch, 0)
	}
	return i
}

func (c *Cluster) schedulePoll(b *bucket, fetch func(context.Context) string, unchanged int) {
	c.polls.mu.Lock()
	defer c.polls.mu.Unlock()
	if b.size == 0 || c.ctx.Err() != nil {
		return
	}
	c.polls.stops[b] = c.clock.At(c.clock.Now().Add(pollBackoff.Delay(unchanged, clock.Jitter())), func() {
		if c.pollOnce(b, fetch) {
			unchanged = -1
		}
		c.schedulePoll(b, fetch, unchanged+1)
	})
}

func (c *Cluster) pollOnce(b *bucket, fetch func(context.Context) string) (changed bool) {
	select {
	case c.polling <- struct{}{}:
	case <-c.ctx.Done():
		return false
	}
	ctx, cancel := context.WithTimeout(c.ctx, pollTimeout)
	version := fetch(ctx)
	cancel()
	<-c.polling
	if version == "" {
		return false
	}
	c.polls.mu.Lock()
	interests := b.appendTo(nil)
	c.polls.mu.Unlock()
	for _, i := range interests {
		i.watcher.mu.Lock()
		// A read that is still under way has no version yet, and the next poll will judge it.
		differs := i.seen != "" && i.seen != version && !i.idle && (i.watcher.running == nil || i.pass == i.watcher.pass)
		if differs {
			i.seen = version
		}
		i.watcher.mu.Unlock()
		if differs {
			changed = true
			i.watcher.wake(Dependency)
		}
	}
	return changed
}

// versionOf returns what to compare of a read of an object or a list.
func versionOf(result runtime.Object, err error) string {
	switch {
	case apierrors.IsNotFound(err):
		return absent
	case Denied(err):
		return denied
	case err != nil:
		return ""
	}
	if obj, ok := result.(client.Object); ok {
		return obj.GetResourceVersion()
	}
	var sum uint64
	_ = meta.EachListItem(result, func(item runtime.Object) error { // fails only for what is no list
		h := fnv.New64a()
		obj := asObject(item)
		_, _ = h.Write([]byte(string(obj.GetUID()) + obj.GetResourceVersion()))
		sum += h.Sum64()
		return nil
	})
	return fmt.Sprint("list ", sum)
}
