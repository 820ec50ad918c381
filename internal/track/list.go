package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// query is one List.
type query struct {
	kind   kind
	opts   client.ListOptions
	filter *filter
}

// List implements client.Reader.
func (c *Client) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	k, err := c.cluster.kindOf(list)
	if err != nil {
		return err
	}
	o := OptionsIn(opts)
	q := query{kind: k}
	q.opts.ApplyOptions(opts)
	if o.Untracked && o.Live {
		q.filter = c.cluster.feed(feedKey{kind: k}).filterFor(&q.opts, nil)
		return c.cluster.listLive(ctx, q, list)
	}

	f, blocked := c.cluster.feedForList(ctx, q)
	if errors.Is(blocked, errByNamespace) {
		return c.listEach(ctx, k, list, opts)
	}
	q.filter = f.filterFor(&q.opts, o.WakeIf)
	if blocked != nil {
		return c.listUnwatched(ctx, f, blocked, q, list, o)
	}
	q.opts.Namespace = f.key(client.ObjectKey{Namespace: q.opts.Namespace}).Namespace
	if !o.Untracked {
		c.watchList(f, q)
	}

	if o.Live || f.readLive || f.slim && (o.Untracked || len(q.filter.fields) > 0 || q.opts.Limit > 0) {
		return c.cluster.listLive(ctx, q, list)
	}
	stale, err := c.staleWrites(ctx, f, q)
	if err != nil {
		return err
	}
	if f.slim {
		err = c.listBodies(ctx, f, q, list)
	} else {
		err = c.cluster.cluster.GetCache().List(ctx, list, &q.opts)
	}
	if err == nil {
		err = c.overlayWrites(ctx, f, q, list, stale)
	}
	if err == nil && c.confirmAbsence && meta.LenList(list) == 0 {
		return c.cluster.listLive(ctx, q, list)
	}
	return err
}

func (c *Client) watchList(f *feed, q query) {
	if f.slim {
		q.filter.wakeIf = nil
	}
	for _, term := range f.interests.termsFor(q.opts.Namespace, q.filter) {
		c.watcher.register(&f.interests, slot{q.opts.Namespace, term}, q.filter)
	}
}

// listEach lists the manager's namespaces one by one.
func (c *Client) listEach(ctx context.Context, k kind, list client.ObjectList, opts []client.ListOption) error {
	var all []runtime.Object
	for _, namespace := range c.cluster.scopeOf(k).namespaces {
		part := c.cluster.newList(k)
		if err := c.List(ctx, part, append(slices.Clip(opts), client.InNamespace(namespace))...); err != nil {
			return err
		}
		all = append(all, itemsOf(part)...)
	}
	return meta.SetList(list, all)
}

func (c *Client) listUnwatched(ctx context.Context, f *feed, blocked error, q query, list client.ObjectList, o Options) error {
	cluster := c.cluster
	if o.Untracked {
		return cluster.listLive(ctx, q, list)
	}
	c.pollFeed(f, blocked)
	if meta.IsNoMatchError(blocked) {
		if err := cluster.listLive(ctx, q, list); !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			return awaitAccess(err)
		}
		return awaitAccess(blocked)
	}
	name := fmt.Sprintf("list %v %q %v %v %d %q", q.kind, q.opts.Namespace, q.opts.LabelSelector, q.opts.FieldSelector, q.opts.Limit, q.opts.Continue)
	i := c.poll(name, pollBackoff, func(ctx context.Context) string {
		current := cluster.newList(q.kind)
		return versionOf(current, cluster.listLive(ctx, q, current))
	})
	err := cluster.listLive(ctx, q, list)
	i.saw(cmp.Or(versionOf(list, err), denied))
	return awaitAccess(err)
}

func (c *Cluster) listLive(ctx context.Context, q query, list client.ObjectList) error {
	err := c.cluster.GetAPIReader().List(ctx, list, &q.opts)
	if !apierrors.IsBadRequest(err) || len(q.filter.fields) == 0 || !q.filter.exact() {
		return err
	}
	// The field is an index of the cache, which the server does not know.
	q.opts.FieldSelector, q.opts.Limit = nil, 0
	if err := c.cluster.GetAPIReader().List(ctx, list, &q.opts); err != nil {
		return err
	}
	return meta.SetList(list, slices.DeleteFunc(itemsOf(list), func(item runtime.Object) bool {
		return !q.filter.matches(asObject(item))
	}))
}

// listBodies serves a list of a slim feed from kept objects, or with one request if any has changed.
func (c *Client) listBodies(ctx context.Context, f *feed, q query, list client.ObjectList) error {
	hold := func(obj client.Object) *interest {
		i, _ := c.watcher.register(&f.interests, slot{obj.GetNamespace(), obj.GetName()}, nil)
		return i
	}
	var known []client.Object
	err := toolscache.ListAllByNamespace(f.store, q.opts.Namespace, q.filter.labels, func(obj any) {
		known = append(known, asObject(obj))
	})
	if err != nil {
		return err
	}
	like := c.cluster.newObject(q.kind)
	items := make([]runtime.Object, 0, len(known))
	for _, obj := range known {
		body := f.body(obj, like)
		if body == nil {
			break
		}
		hold(obj)
		items = append(items, body.DeepCopyObject())
	}
	if len(items) == len(known) {
		return meta.SetList(list, items)
	}
	if err := c.cluster.listLive(ctx, q, list); err != nil {
		return err
	}
	for _, item := range itemsOf(list) {
		hold(asObject(item)).keep(asObject(item.DeepCopyObject()))
	}
	return nil
}

// overlayWrites corrects a cached list for the watcher's own writes that the cache does not show yet.
func (c *Client) overlayWrites(ctx context.Context, f *feed, q query, list client.ObjectList, stale []client.ObjectKey) error {
	if len(stale) == 0 {
		return nil
	}
	if !q.filter.exact() {
		return apierrors.NewConflict(f.resource, stale[0].Name, errors.New("the cache does not show our own write yet"))
	}
	items := slices.DeleteFunc(itemsOf(list), func(item runtime.Object) bool {
		return slices.Contains(stale, client.ObjectKeyFromObject(asObject(item)))
	})
	for _, key := range stale {
		obj := c.cluster.newObject(q.kind)
		if err := c.getLive(ctx, q.kind, key, obj, nil); client.IgnoreNotFound(err) != nil {
			return err
		} else if err == nil && q.filter.matches(obj) {
			items = append(items, obj)
		}
	}
	return meta.SetList(list, items)
}

// staleWrites returns the objects in a list's reach whose writes the cache does
// not show. It must come before the list: afterwards the cache may have moved on.
func (c *Client) staleWrites(ctx context.Context, f *feed, q query) ([]client.ObjectKey, error) {
	in := c.cluster.id(q.kind, client.ObjectKey{Namespace: q.opts.Namespace})
	for key, own := range c.watcher.written(in) {
		if own.prefix != "" {
			if err := c.findGenerated(ctx, q.kind, key, own.prefix); err != nil {
				return nil, err
			}
		}
	}
	var stale []client.ObjectKey
	for key, own := range c.watcher.written(in) {
		if !own.metBy(f.peek(ctx, key)) {
			stale = append(stale, key)
		}
	}
	return stale, nil
}

// findGenerated learns what a create made whose reply, and so whose name, was lost.
func (c *Client) findGenerated(ctx context.Context, k kind, placeholder client.ObjectKey, prefix string) error {
	all := c.cluster.newList(k.metadata())
	if err := c.live().List(ctx, all, client.InNamespace(placeholder.Namespace)); err != nil {
		return err
	}
	for _, item := range itemsOf(all) {
		if obj := asObject(item); obj.GetGenerateName() == prefix {
			c.watcher.expect(c.cluster.id(k, client.ObjectKeyFromObject(obj)), expectation{atLeast, obj.GetResourceVersion()}, nil)
		}
	}
	c.watcher.forget(c.cluster.id(k, placeholder))
	return nil
}

func itemsOf(list client.ObjectList) []runtime.Object {
	items, _ := meta.ExtractList(list) // fails only for what has no Items, which no read would have filled
	return items
}
