package inuse

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// listLife is how long an uncached list is kept for the releases that are still in the queue.
	listLife = 30 * time.Second
	// maxMarks bounds the memory of a standby, which sees marks and releases nothing. Forgetting one costs a list.
	maxMarks = 20_000
)

// usage has the users of each target.
type usage map[client.ObjectKey][]user

// A census shares uncached lists of all users among releases. One list is under way at a
// time, and it serves every target that was known to be marked when it began.
type census struct {
	list func(context.Context) (usage, error)
	// turn is held while a list is under way.
	turn chan struct{}

	mu sync.Mutex
	// marks has, for each mark, how many lists had begun when it was first seen.
	marks *lru.Cache
	// begun counts the lists, and number is that of the last one that succeeded.
	begun, number uint64
	last          usage
	// afterList are woken when the list that is under way ends. It is nil while there is none.
	afterList map[client.ObjectKey]func()
}

func newCensus(list func(context.Context) (usage, error)) *census {
	return &census{list: list, turn: make(chan struct{}, 1), marks: lru.New(maxMarks)}
}

// markOf tells one mark from another. A label can be taken off and put back, so it is known by its version.
func markOf(target client.Object) incarnation {
	mark := incarnation{uid: target.GetUID()}
	if target.GetDeletionTimestamp() == nil {
		mark.version = target.GetResourceVersion()
	}
	return mark
}

// see notes a marked target, and returns how many lists had begun when it was first seen so, and how many have by now.
func (c *census) see(target client.Object) (then, now uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	noted, _ := c.marks.Get(markOf(target))
	then, known := noted.(uint64)
	if !known {
		then = c.begun
		c.marks.Add(markOf(target), then)
	}
	return then, c.begun
}

// busy reports whether a marked target needs a list while another is under way. If so, wake is called when that ends.
func (c *census) busy(target client.Object, wake func()) bool {
	then, _ := c.see(target)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.afterList == nil || c.number > then {
		return false
	}
	c.afterList[client.ObjectKeyFromObject(target)] = wake
	return true
}

// usersOf returns the users of a marked target, from a list that began after the mark.
func (c *census) usersOf(ctx context.Context, target client.Object) (all []user, err error) {
	key := client.ObjectKeyFromObject(target)
	then, now := c.see(target)
	// An earlier list is good for finding no users. Those that it did find may have gone since.
	answered := func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		if all = c.last[key]; c.last == nil || c.number <= then || len(all) > 0 && c.number <= now {
			return false
		}
		if len(all) == 0 {
			c.marks.Remove(markOf(target))
		}
		return true
	}
	if answered() {
		return all, nil
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for !answered() {
		if err := c.take(ctx); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// take makes the next list. The caller has the turn.
func (c *census) take(ctx context.Context) error {
	c.mu.Lock()
	c.begun++
	number := c.begun
	c.afterList = map[client.ObjectKey]func(){}
	c.mu.Unlock()
	found, err := c.list(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, wake := range c.afterList {
		wake()
	}
	if c.afterList = nil; err != nil {
		return err
	}
	c.last, c.number = found, number
	time.AfterFunc(listLife, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.number == number {
			c.last = nil
		}
	})
	return nil
}
