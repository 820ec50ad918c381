package loop

import (
	"context"
	"sync"
	"time"

	"github.com/belay-k8s/belay/internal/clock"
)

// linger is how long a value that nobody holds is kept for the next object.
const linger = time.Minute

// Memo is documented in package belay.
type Memo[From comparable, V any] struct {
	build func(context.Context, From) (V, error)

	mu      sync.Mutex
	entries map[memoKey[From]]*entry[From, V]
}

// A memoKey includes the controller's context. A Memo may outlive its manager, and must not give the next manager a
// value that has been closed.
type memoKey[From comparable] struct {
	life <-chan struct{}
	from From
}

type entry[From comparable, V any] struct {
	memo  *Memo[From, V]
	key   memoKey[From]
	clock clock.Clock
	end   context.CancelFunc

	// value and err are set when built is closed.
	built chan struct{}
	value V
	err   error

	holders    int
	stopLinger func()
}

// NewMemo returns an empty one.
func NewMemo[From comparable, V any](build func(context.Context, From) (V, error)) *Memo[From, V] {
	return &Memo[From, V]{build: build, entries: map[memoKey[From]]*entry[From, V]{}}
}

// Get returns the value for an input, and has the pass's object hold it.
func (m *Memo[From, V]) Get(ctx context.Context, c *Client, from From) (none V, _ error) {
	e := m.acquire(c.frame.Life, from)
	select {
	case <-e.built:
	case <-ctx.Done():
		e.release(false)
		return none, ctx.Err()
	}
	if e.err != nil {
		e.release(false)
		return none, e.err
	}
	c.frame.mu.Lock()
	defer c.frame.mu.Unlock()
	c.frame.holds = append(c.frame.holds, e)
	return e.value, nil
}

func (m *Memo[From, V]) acquire(life context.Context, from From) *entry[From, V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := memoKey[From]{life.Done(), from}
	e := m.entries[key]
	if e == nil {
		life, end := context.WithCancel(life) //nolint:gosec // dropIf calls it.
		e = &entry[From, V]{memo: m, key: key, clock: clock.From(life), end: end, built: make(chan struct{}), stopLinger: func() {}}
		m.entries[key] = e
		context.AfterFunc(life, func() { e.dropIf(func() bool { return true }) })
		go func() {
			defer close(e.built)
			e.err = Recovering(life, func() (err error) {
				e.value, err = m.build(life, from)
				return err
			})
			e.dropIf(func() bool { return e.err != nil })
		}()
	}
	e.holders++
	e.stopLinger()
	return e
}

func (e *entry[From, V]) dropIf(unwanted func() bool) {
	e.memo.mu.Lock()
	defer e.memo.mu.Unlock()
	if e.memo.entries[e.key] == e && unwanted() {
		delete(e.memo.entries, e.key)
		e.stopLinger()
		e.end()
	}
}

func (e *entry[From, V]) source() any { return e.memo }

func (e *entry[From, V]) release(lingering bool) {
	e.dropIf(func() bool {
		if e.holders--; e.holders == 0 && lingering {
			e.stopLinger = e.clock.At(e.clock.Now().Add(linger), func() { e.dropIf(func() bool { return e.holders == 0 }) })
		}
		return e.holders == 0 && !lingering
	})
}
