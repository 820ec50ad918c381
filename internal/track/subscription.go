package track

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/clock"
)

// Subscription is a controller's standing watch on a kind.
type Subscription struct {
	cluster *Cluster
	kind    kind
	feeds   []*feed
}

// Subscribe prepares a watch on obj's kind. If metadata will do, a kind that is
// bulky is watched as that.
func (c *Cluster) Subscribe(obj client.Object, metadataWillDo bool) (*Subscription, error) {
	k, err := c.kindOf(obj)
	if err != nil {
		return nil, err
	}
	s := &Subscription{cluster: c, kind: k}
	if !metadataWillDo || !k.bulky() {
		s.feeds = []*feed{c.feed(feedKey{kind: k})}
		s.feeds[0].wanted.Store(true)
		return s, nil
	}
	for _, namespace := range c.Namespaces(obj) {
		s.feeds = append(s.feeds, c.feed(feedKey{kind: k.metadata(), slim: true, namespace: namespace}))
	}
	return s, nil
}

var reprobe = clock.Backoff{Min: 500 * time.Millisecond, Max: 10 * time.Second}

// Start calls handle for every object and every later change, and returns after
// the first attempt to watch. Until one succeeds it tries again in the
// background, and it tells report the result of each.
func (s *Subscription) Start(ctx context.Context, handle func(*Event), report func(error)) {
	for _, f := range s.feeds {
		f.subscribe(ctx, handle)
	}
	var try func(n int)
	try = func(n int) {
		var err error
		for _, f := range s.feeds {
			err = cmp.Or(err, f.reopen(ctx))
		}
		if ctx.Err() != nil {
			return
		}
		report(err)
		if err != nil {
			s.cluster.clock.At(s.cluster.clock.Now().Add(reprobe.Delay(n, clock.Jitter())), func() { try(n + 1) })
		}
	}
	try(0)
}

func (f *feed) subscribe(ctx context.Context, handle func(*Event)) {
	f.mu.Lock()
	var all []func(*Event)
	if old := f.subscribers.Load(); old != nil {
		all = slices.Clone(*old)
	}
	all = append(all, handle)
	f.subscribers.Store(&all)
	informer := f.informer
	f.mu.Unlock()
	if informer == nil {
		return
	}
	// The feed has delivered objects already. A new handler is first given them all.
	replay, err := informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{AddFunc: func(obj any, initial bool) {
		if initial {
			e := &Event{After: asObject(obj), Initial: true, feed: f}
			handle(e)
			e.deliver()
		}
	}})
	if err != nil {
		return // the informer has stopped
	}
	_ = synced(ctx, replay) // the caller sees that ctx has ended
	utilruntime.HandleError(informer.RemoveEventHandler(replay))
}

// Lacks reports whether the watch is up to date, and has no such object.
func (s *Subscription) Lacks(key client.ObjectKey) bool {
	return !slices.ContainsFunc(s.feeds, func(f *feed) bool { return !f.ready.Load() || f.peek(s.cluster.ctx, f.key(key)) != nil })
}

// Kind returns the kind that is watched.
func (s *Subscription) Kind() schema.GroupKind { return s.kind.gvk.GroupKind() }
