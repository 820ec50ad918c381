package track

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Subscription is a controller's standing watch on a kind.
type Subscription struct {
	kind  kind
	feeds []*feed
}

// Subscribe prepares a watch on obj's kind. If metadata will do, a bulky kind gets slim feeds, unless the manager's
// cache has a selector for it. The namespaces, if any are given, confine those feeds in place of the manager's.
func (c *Cluster) Subscribe(obj client.Object, metadataWillDo bool, namespaces ...string) (*Subscription, error) {
	k, err := c.kindOf(obj)
	if err != nil {
		return nil, err
	}
	s := &Subscription{kind: k}
	if metadataWillDo && k.bulky() && !c.policy(k, true).scope.filtered() {
		if len(namespaces) == 0 {
			namespaces = c.Namespaces(obj)
		}
		for _, namespace := range namespaces {
			s.feeds = append(s.feeds, c.feed(feedKey{kind: k.metadata(), slim: true, namespace: namespace}))
		}
	} else {
		s.feeds = []*feed{c.feed(feedKey{kind: k})}
		c.mu.Lock()
		c.subscribed[k] = true
		c.mu.Unlock()
	}
	for _, f := range s.feeds {
		f.subscribed.Store(true)
	}
	return s, nil
}

// Start calls handle for every object and every later change, and returns after the
// first attempt to watch. It tells report the result of that, of each later attempt,
// and of the failure of a watch that had started.
//
// Each subscription has its own goroutines, so one whose handle blocks holds up no other.
func (s *Subscription) Start(ctx context.Context, handle func(*Event), report func(error)) {
	var mu sync.Mutex
	results := slices.Repeat([]error{errStarting}, len(s.feeds))
	reported, done := context.WithCancel(ctx)
	defer done()
	for i, f := range s.feeds {
		l := &listener{feed: f, handle: handle, known: map[client.ObjectKey]client.Object{}, missing: map[client.ObjectKey]client.Object{}}
		go l.follow(ctx, func(err error) {
			mu.Lock()
			defer mu.Unlock()
			if results[i] = err; !slices.Contains(results, errStarting) {
				report(cmp.Or(results...))
				done()
			}
		})
	}
	<-reported.Done()
}

// listener is a subscription's place on one feed. To its handler, an informer
// that replaces another looks like a relist.
type listener struct {
	feed   *feed
	handle func(*Event)

	mu    sync.Mutex
	store *store
	// known has the objects that the handler has heard of from this store. missing has those that it heard of only
	// from an earlier one.
	known, missing map[client.ObjectKey]client.Object
}

func (l *listener) follow(ctx context.Context, report func(error)) {
	detach := func() {}
	defer func() { detach() }()
	l.feed.launch()
	for ctx.Err() == nil {
		s := l.feed.state.Load()
		err := s.err
		if err == nil && !s.store.sameInformers(l.store) {
			detach()
			detach, err = l.attach(ctx, s.store)
		}
		if ctx.Err() == nil && !errors.Is(err, errStarting) && !errors.Is(err, errEnded) {
			report(err)
		}
		select {
		case <-s.over:
		case <-ctx.Done():
		}
	}
}

// attach returns once the handler has been given all that a store holds, and told of all that it lacks.
func (l *listener) attach(ctx context.Context, s *store) (detach func(), _ error) {
	l.mu.Lock()
	maps.Copy(l.missing, l.known)
	clear(l.known)
	l.store = s
	l.mu.Unlock()
	handler, err := s.informer.AddEventHandler(events(l.feed, func(e *Event) { l.tell(s, e) }))
	if err != nil {
		return func() {}, err
	}
	detach = func() { _ = s.informer.RemoveEventHandler(handler) } // fails only for another informer's handler
	if until(ctx, 2*time.Millisecond, func() bool { return handler.HasSynced() || s.stopped() }); !handler.HasSynced() {
		return detach, s.errStopped()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, obj := range l.missing {
		delete(l.missing, key)
		l.handle(&Event{After: obj, Gone: true, StateUnknown: true, feed: l.feed})
	}
	return detach, nil
}

func (l *listener) tell(from *store, e *Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if from != l.store {
		return
	}
	key := client.ObjectKeyFromObject(e.After)
	if before := l.missing[key]; before != nil {
		delete(l.missing, key)
		e.Before, e.Initial = before, false
	}
	if l.known[key] = e.After; e.Gone {
		delete(l.known, key)
	}
	l.handle(e)
}

// feedFor returns the feed that would have an object, or nil.
func (s *Subscription) feedFor(key client.ObjectKey) *feed {
	if i := slices.IndexFunc(s.feeds, func(f *feed) bool { return f.namespace == "" || f.namespace == key.Namespace }); i >= 0 {
		return s.feeds[i]
	}
	return nil
}

// Peek returns the watch's own copy of an object, or nil, and whether the watch is up to date.
func (s *Subscription) Peek(key client.ObjectKey) (_ client.Object, trusted bool) {
	f := s.feedFor(key)
	if f == nil {
		return nil, true
	}
	store := f.trusted()
	if store == nil {
		return nil, false
	}
	return store.peek(store.key(key)), true
}

// Lacks reports whether the watch is up to date, and has no such object.
func (s *Subscription) Lacks(key client.ObjectKey) bool {
	obj, trusted := s.Peek(key)
	return trusted && obj == nil
}

// Kind returns the kind that is watched.
func (s *Subscription) Kind() schema.GroupKind { return s.kind.gvk.GroupKind() }
