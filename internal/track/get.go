package track

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/outcome"
)

// Client is a client.Client that tells a Watcher what it reads and writes.
type Client struct {
	client.Client
	cluster *Cluster
	watcher *Watcher
	// confirmAbsence makes a read that finds nothing ask the API server.
	confirmAbsence bool
}

// Client returns a client of c for w's passes.
func (c *Cluster) Client(w *Watcher, confirmAbsence bool) *Client {
	return &Client{Client: c.cluster.GetClient(), cluster: c, watcher: w, confirmAbsence: confirmAbsence}
}

// In returns the same client for another cluster.
func (c *Client) In(other *Cluster) *Client { return other.Client(c.watcher, c.confirmAbsence) }

func (c *Client) live() client.Reader { return c.cluster.cluster.GetAPIReader() }

// Get implements client.Reader.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	k, err := c.cluster.kindOf(obj)
	if err != nil {
		return err
	}
	o := OptionsIn(opts)
	if o.Untracked && (o.Live || k.bulky()) {
		return c.getLive(ctx, k, key, obj, opts)
	}
	f, blocked := c.cluster.feedForRead(ctx, k, key.Namespace)
	if blocked != nil {
		return c.getUnwatched(ctx, f, blocked, k, key, obj, opts)
	}

	key = f.key(key)
	var i *interest
	if !o.Untracked {
		var only *filter
		if o.WakeIf != nil && !f.slim {
			only = &filter{wakeIf: o.WakeIf}
		}
		i, _ = c.watcher.register(&f.interests, slot{key.Namespace, key.Name}, only)
	}
	cached := f.peek(ctx, key)
	switch {
	case cached == nil && f.scope.filtered && !o.Untracked:
		// The object is outside the filter, or may be when it comes, and no event would say so.
		err = c.getPolled(ctx, k, key, obj, opts)
	case o.Live || f.readLive || !c.believes(f, key, cached) || cached == nil && (c.confirmAbsence || f.scope.filtered):
		err = c.getLive(ctx, k, key, obj, opts)
	case cached == nil:
		err = f.notFound(key)
	case f.slim:
		err = c.getBody(ctx, f, k, i, cached, obj)
	default:
		copyInto(obj, cached, k)
	}
	if apierrors.IsForbidden(err) && !o.Untracked {
		// The kind can be watched but not fetched, and no event says when that is granted.
		err = c.getPolled(ctx, k, key, obj, opts)
	}
	i.saw(versionOf(obj, err))
	return err
}

// Load reads the reconciled object itself, which its subscription watches
// already. Whatever the cache leaves out is not ours, so a miss is final.
func (c *Client) Load(ctx context.Context, s *Subscription, key client.ObjectKey, obj client.Object) error {
	for _, f := range s.feeds {
		if f.namespace != "" && f.namespace != key.Namespace {
			continue
		}
		if err := f.open(ctx); err != nil {
			return err
		}
		switch cached := f.peek(ctx, key); {
		case cached == nil:
		case f.readLive || !c.believes(f, key, cached):
			return c.getLive(ctx, s.kind, key, obj, nil)
		default:
			CopyInto(obj, cached)
			obj.GetObjectKind().SetGroupVersionKind(s.kind.gvk)
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{Group: s.kind.gvk.Group, Resource: s.kind.gvk.Kind}, key.Name)
}

// believes reports whether the cache shows the watcher's own writes to an object.
func (c *Client) believes(f *feed, key client.ObjectKey, cached client.Object) bool {
	x, wrote := c.watcher.expected(c.cluster.id(f.kind, key))
	return !wrote || x.metBy(cached)
}

func (c *Client) getLive(ctx context.Context, k kind, key client.ObjectKey, obj client.Object, opts []client.GetOption) error {
	err := c.live().Get(ctx, key, obj, opts...)
	if err == nil {
		obj.GetObjectKind().SetGroupVersionKind(k.gvk) // as a cache does
	}
	// The answer settles what became of an earlier write.
	id := c.cluster.id(k, key)
	if _, wrote := c.watcher.expected(id); wrote && err == nil {
		c.watcher.expect(id, expectation{atLeast, obj.GetResourceVersion()}, nil)
	} else if wrote && apierrors.IsNotFound(err) {
		c.watcher.expect(id, expectation{state: gone}, nil)
	}
	return err
}

func (c *Client) getUnwatched(ctx context.Context, f *feed, blocked error, k kind, key client.ObjectKey, obj client.Object, opts []client.GetOption) error {
	if OptionsIn(opts).Untracked {
		return c.getLive(ctx, k, key, obj, opts)
	}
	c.pollFeed(f, blocked)
	if meta.IsNoMatchError(blocked) {
		// The feed's poll covers a missing kind, for all its objects at once.
		if err := c.getLive(ctx, k, key, obj, opts); !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			return awaitAccess(err)
		} else if apierrors.IsNotFound(err) && !meta.IsNoMatchError(f.reopen(ctx)) {
			return c.Get(ctx, key, obj, opts...) // the CRD has come since the last poll
		}
		return awaitAccess(blocked)
	}
	return c.getPolled(ctx, k, key, obj, opts)
}

func (c *Client) getPolled(ctx context.Context, k kind, key client.ObjectKey, obj client.Object, opts []client.GetOption) error {
	cluster := c.cluster
	i := c.poll(fmt.Sprint("get ", k.gvk, " ", key), pollBackoff, func(ctx context.Context) string {
		current := cluster.newObject(k.metadata())
		return versionOf(current, cluster.cluster.GetAPIReader().Get(ctx, key, current))
	})
	err := c.getLive(ctx, k, key, obj, opts)
	i.saw(cmp.Or(versionOf(obj, err), denied))
	return awaitAccess(err)
}

// awaitAccess turns a missing permission or CRD into a wait: a poll will notice when it comes.
func awaitAccess(err error) error {
	if !Denied(err) {
		return err
	}
	return outcome.New(outcome.Wait, outcome.Of(err).Worst().Reason, "%w", err)
}

// getBody fetches the object that a slim feed knows by its metadata, once for each version.
func (c *Client) getBody(ctx context.Context, f *feed, k kind, i *interest, known, obj client.Object) error {
	key := client.ObjectKeyFromObject(known)
	if body := f.body(known, obj); body != nil {
		copyInto(obj, body, k)
		return nil
	}
	fetched, err, _ := f.fetches.Do(fmt.Sprint(k.form, " ", key, " ", known.GetResourceVersion()), func() (any, error) {
		if body := f.body(known, obj); body != nil {
			return body, nil
		}
		body := c.cluster.newObject(k)
		if err := c.live().Get(ctx, key, body); err != nil {
			return nil, err
		}
		i.keep(body)
		return body, nil
	})
	if err == nil {
		copyInto(obj, asObject(fetched), k)
	}
	return err
}

// body returns the kept object, if it is of like's type and no older than known.
func (f *feed) body(known, like client.Object) client.Object {
	f.interests.mu.Lock()
	defer f.interests.mu.Unlock()
	b := f.interests.buckets[slot{known.GetNamespace(), known.GetName()}.id()]
	if b == nil || b.body == nil || reflect.TypeOf(b.body) != reflect.TypeOf(like) || b.body.GetUID() != known.GetUID() ||
		Newer(known.GetResourceVersion(), b.body.GetResourceVersion()) {
		return nil
	}
	return b.body
}

// keep holds on to body, which nobody may change, for as long as anyone is interested in it.
func (i *interest) keep(body client.Object) {
	if i == nil {
		return
	}
	b := i.bucket
	b.index.mu.Lock()
	defer b.index.mu.Unlock()
	if b.body == nil || !Newer(b.body.GetResourceVersion(), body.GetResourceVersion()) {
		b.body = body
	}
}

// peek returns the cache's own copy of an object, or nil.
func (f *feed) peek(ctx context.Context, key client.ObjectKey) client.Object {
	if f.store != nil {
		obj, _, _ := f.store.GetByKey(toolscache.NamespacedNameAsObjectName(key).String()) // a store in memory cannot fail
		return asObject(obj)
	}
	obj := f.cluster.newObject(f.kind)
	if f.cluster.cluster.GetCache().Get(ctx, key, obj, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	return obj
}

func (f *feed) notFound(key client.ObjectKey) error {
	return apierrors.NewNotFound(f.resource, key.Name)
}

func copyInto(dst, src client.Object, k kind) {
	CopyInto(dst, src)
	dst.GetObjectKind().SetGroupVersionKind(k.gvk)
}

// CopyInto makes dst a deep copy of src, which is of its type or is only metadata.
func CopyInto(dst, src client.Object) {
	from, to := reflect.ValueOf(src.DeepCopyObject()).Elem(), reflect.ValueOf(dst).Elem()
	if from.Type() != to.Type() {
		from, to = from.FieldByName("ObjectMeta"), to.FieldByName("ObjectMeta")
	}
	to.Set(from)
}
