package track

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Client is a client.Client that tells a Watcher what it reads and writes.
type Client struct {
	client.Client
	cluster *Cluster
	watcher *Watcher
	// inStep makes a read that finds nothing ask the API server, and keeps a Get to the cache's selectors.
	inStep bool
}

// Client returns a client of c for w's passes, or for their steps.
func (c *Cluster) Client(w *Watcher, inStep bool) *Client {
	return &Client{Client: c.cluster.GetClient(), cluster: c, watcher: w, inStep: inStep}
}

// In returns the same client for another cluster.
func (c *Client) In(other *Cluster) *Client { return other.Client(c.watcher, c.inStep) }

// RESTMapper implements client.Client.
func (c *Client) RESTMapper() meta.RESTMapper { return c.cluster.mapper }

// route is how one call is served, and how its object hears of a change.
type route struct {
	resource
	Options
	cluster *Cluster
	watcher *Watcher
	inStep  bool
	// since is how many events the pass had received when the call began.
	since int

	// feed is the one that should report changes, if any, and state is its state when the call began.
	feed  *feed
	state *state
	// store is set if the feed can be trusted. If not, reads are live and polled.
	store *store
}

func (c *Client) route(ctx context.Context, obj runtime.Object, o Options) (*route, error) {
	k, err := c.cluster.kindOf(obj)
	if err != nil {
		return nil, err
	}
	r := &route{Options: o, cluster: c.cluster, watcher: c.watcher, inStep: c.inStep}
	c.watcher.during(func(pass *running) { r.since = len(pass.held) })
	r.resource, err = c.cluster.resolve(ctx, k)
	return r, err
}

// routeRead is route for a read, which waits for a kind that the cluster lacks.
func (c *Client) routeRead(ctx context.Context, obj runtime.Object, o Options) (*route, error) {
	r, err := c.route(ctx, obj, o)
	if meta.IsNoMatchError(err) && !o.Untracked {
		// One poll covers all the kind's objects. A feed must wait, since the manager's options may rule it out.
		cluster, gvk := c.cluster, r.gvk
		r.poll(fmt.Sprint("kind ", gvk), func(ctx context.Context) string {
			_, err := cluster.mapper.mapping(ctx, gvk)
			if err == nil {
				return "served"
			}
			return versionOf(nil, err)
		}).saw(denied)
		r.watcher.noteUnwatched(err)
		return nil, awaitAccess(err)
	}
	return r, err
}

// visible returns what the manager's client would show. The author may ask for more.
func (r *route) visible() scope {
	if r.Live || !r.cached {
		return wholeCluster
	}
	return r.scope
}

// server returns the reader for what a feed cannot answer.
func (r *route) server() client.Reader {
	if r.wrapped && !r.cached {
		return tracedReader{r.cluster.cluster.GetClient(), r.cluster}
	}
	return r.cluster.apiReader()
}

// skipsWrapper reports whether a live read would bypass the author's wrapper although the author did not ask for
// one.
func (r *route) skipsWrapper() bool { return r.wrapped && r.cached && !r.Live }

// alwaysLive reports whether reads go to the server, so that the feed is used only for wake-ups.
func (r *route) alwaysLive() bool {
	return r.Live || r.disabled || r.feed.slim && r.wrapped || !r.feed.slim && !r.cached
}

// openForRead chooses the feed for a read in one namespace, or in all. whole says that the read needs a selector or
// an index, which only the manager's informer has.
func (r *route) openForRead(ctx context.Context, namespace string, whole bool) error {
	_, asked := r.cluster.asked(r.kind)
	slim := !r.scope.covers(namespace) || // the manager's informer cannot have it
		!r.cached && (!asked || r.scope.filtered()) || // an Unstructured is read live, which is no request to be left unwatched
		r.bulky() && !asked && !whole && !r.wrapped // a wrapper reads nothing but the manager's cache
	switch {
	case r.Untracked && (r.Live || !r.cached || slim):
	case r.disabled:
		r.borrow(namespace)
	case slim:
		r.openSlim(ctx, namespace)
	case asked || !r.strict || r.hasInformer(ctx):
		if r.open(ctx, feedKey{kind: r.kind}); apierrors.IsForbidden(r.state.err) && namespace != "" && !whole && !r.Untracked {
			r.trySlim(ctx, namespace) // a Role may allow that namespace
		}
	}
	if r.feed != nil && meta.IsNoMatchError(r.state.err) { // the mapper says that it may have come since
		r.use(r.feed, r.feed.reopen(ctx))
	}
	switch {
	case r.feed == nil || r.store != nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("starting to watch %s: %w", r.gvk.GroupKind(), ctx.Err())
	case r.Untracked || apierrors.IsMethodNotSupported(r.state.err):
		return nil
	}
	return r.awaitFeed()
}

// openForWrite starts no more than a watch of metadata: nobody has asked to read the kind.
func (r *route) openForWrite(ctx context.Context, namespace string) {
	if r.borrow(namespace); r.feed == nil && !r.disabled {
		r.openSlim(ctx, namespace)
	}
	// A writer need not be allowed to watch. So a missing permission is reported only if the watch used to work.
	if r.feed != nil && r.store == nil && (r.state.store != nil || !Denied(r.state.err) && !apierrors.IsMethodNotSupported(r.state.err)) {
		_ = r.awaitFeed() // the write has its own error
	}
}

// borrow uses the manager's informer if that runs anyway, and shows all of the namespace.
func (r *route) borrow(namespace string) {
	if f := r.cluster.existing(feedKey{kind: r.kind}); f != nil && !r.scope.filtered() && r.scope.covers(namespace) {
		if s := f.state.Load(); s.err == nil {
			r.use(f, s)
		}
	}
}

// openSlim watches the whole cluster where the manager does and RBAC allows it, or else one namespace.
func (r *route) openSlim(ctx context.Context, namespace string) {
	key := feedKey{kind: r.metadata(), slim: true}
	if wide := r.cluster.existing(key); namespace == "" || !r.scope.confined() || wide != nil && wide.trusted() != nil {
		if r.open(ctx, key); namespace == "" || !apierrors.IsForbidden(r.state.err) {
			return
		}
	}
	wide := *r // if it has lost its permission, it is given up only for a feed that works
	key.namespace, key.stray = namespace, !slices.Contains(r.scope.namespaces(), namespace)
	if r.open(ctx, key); r.store == nil && wide.feed != nil && wide.state.store != nil {
		*r = wide
	}
}

// trySlim moves the route to a slim feed, if there is one that works.
func (r *route) trySlim(ctx context.Context, namespace string) {
	other := *r
	if other.openSlim(ctx, namespace); other.store != nil {
		*r = other
	}
}

func (r *route) open(ctx context.Context, key feedKey) {
	r.feed, r.state, r.store = nil, nil, nil
	if f := r.cluster.feed(key); f != nil {
		r.use(f, f.open(ctx))
		if errors.Is(r.state.err, errEnded) && r.cluster.ctx.Err() == nil { // it was idle until just now
			r.open(ctx, key)
		}
	}
}

func (r *route) use(f *feed, s *state) {
	if r.feed, r.state = f, s; s.err == nil {
		r.store = s.store
	}
}

// hasInformer asks a cache that starts no informer for a read whether it has one.
func (r *route) hasInformer(ctx context.Context) bool {
	key := client.ObjectKey{Namespace: r.scope[0].Namespace, Name: "probe"}
	return r.cluster.existing(feedKey{kind: r.kind}) != nil ||
		!errors.As(r.cluster.cluster.GetCache().Get(ctx, key, r.cluster.newObject(r.kind)), new(*cache.ErrResourceNotCached))
}

// awaitFeed has the object woken when a failed feed starts. It returns a wait if there is nothing to read until then.
func (r *route) awaitFeed() error {
	err := r.state.err
	r.watch(slot{term: stateTerm}, nil)
	r.feed.retryIfNeeded()
	r.watcher.noteUnwatched(err)
	if meta.IsNoMatchError(err) {
		return awaitAccess(err)
	}
	return nil
}

// watch registers an interest with the feed. It must come before the read.
func (r *route) watch(s slot, only *filter) *interest {
	if r.Untracked {
		return nil
	}
	i, _ := r.watcher.register(&r.feed.interests, s, only)
	if i != nil && r.state.differs(r.feed.state.Load()) { // too late for the wake-up that told of that
		r.watcher.wake(Dependency)
	}
	return i
}

// watchObject is watch for one object. WakeIf is ignored on a slim feed, which has only metadata to give it.
func (r *route) watchObject(key client.ObjectKey) *interest {
	var only *filter
	if r.WakeIf != nil && !r.feed.slim {
		only = &filter{wakeIf: r.WakeIf}
	}
	return r.watch(slot{key.Namespace, key.Name}, only)
}

func (r *route) id(key client.ObjectKey) objectID { return r.cluster.id(r.kind, key) }
