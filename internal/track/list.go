package track

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// query is one List.
type query struct {
	client.ListOptions
	filter *filter
}

// List implements client.Reader.
func (c *Client) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	r, err := c.routeRead(ctx, list, OptionsIn(opts))
	if err != nil {
		return err
	}
	var q query
	q.ApplyOptions(opts)
	q.Namespace = r.key(client.ObjectKey{Namespace: q.Namespace}).Namespace
	if r.Input && r.visible().in(q.Namespace).filtered() {
		return c.List(ctx, list, append(slices.Clip(opts), Options{Live: true, Untracked: true})...)
	}
	whole := r.scope.filtered() || usesIndex(q.FieldSelector)
	if q.Namespace == "" && r.scope.confined() && !r.disabled && (!r.Live || !r.Untracked) && (r.bulky() && !whole || !r.cached) {
		return c.listEach(ctx, r, list, opts)
	}
	if err := r.openForRead(ctx, q.Namespace, whole); err != nil {
		return err
	}
	q.filter = r.filterFor(&q.ListOptions)
	if r.store == nil {
		return r.listPolled(ctx, q, list)
	}

	r.watchList(q)
	if r.alwaysLive() || r.feed.slim && (len(q.filter.fields) > 0 || q.Limit > 0 || r.visible().filtered()) {
		return r.listLive(ctx, q, list)
	}
	read := func() error { return r.listCached(q, list, func() error { return c.Client.List(ctx, list, opts...) }) }
	if r.feed.slim {
		read = func() error { return r.listBodies(ctx, q, list) }
	}
	if r.Lagging {
		return read()
	}
	// This must come before the read: afterwards the cache may have moved on.
	behind, err := r.behind(ctx, q.Namespace)
	if err == nil {
		err = r.listAhead(ctx, q, list, behind, read)
	}
	if err == nil && r.inStep && meta.LenList(list) == 0 {
		return r.confirmEmpty(ctx, q, list, read)
	}
	return err
}

// usesIndex reports whether a selector on a bulky kind names a field that the server does not know.
func usesIndex(selector fields.Selector) bool {
	return selector != nil && slices.ContainsFunc(selector.Requirements(), func(r fields.Requirement) bool {
		return r.Field != "metadata.name" && r.Field != "metadata.namespace" && r.Field != "type"
	})
}

func (r *route) watchList(q query) {
	if r.feed.slim {
		q.filter.wakeIf = nil
	}
	for _, term := range r.feed.interests.termsFor(q.Namespace, q.filter) {
		r.watch(slot{q.Namespace, term}, q.filter)
	}
}

// listEach lists the manager's namespaces one by one, since each has a slim feed of its own.
func (c *Client) listEach(ctx context.Context, r *route, list client.ObjectList, opts []client.ListOption) error {
	var all []runtime.Object
	for _, namespace := range r.scope.namespaces() {
		some := c.cluster.newList(r.kind)
		if err := c.List(ctx, some, append(slices.Clip(opts), client.InNamespace(namespace))...); err != nil {
			return err
		}
		all = append(all, itemsOf(some)...)
	}
	return meta.SetList(list, all)
}

func (r *route) listPolled(ctx context.Context, q query, list client.ObjectList) error {
	name := fmt.Sprintf("list %v %t %q %v %v %d %q", r.kind, r.Live, q.Namespace, q.LabelSelector, q.FieldSelector, q.Limit, q.Continue)
	shared := route{resource: r.resource, Options: Options{Live: r.Live}, cluster: r.cluster} // holds on to no watcher
	i := r.poll(name, func(ctx context.Context) string {
		current := shared.cluster.newList(shared.kind)
		return versionOf(current, shared.listVisible(ctx, q, current))
	})
	err := r.listLive(ctx, q, list)
	if i.saw(cmp.Or(versionOf(list, err), denied)); r.Untracked {
		return err
	}
	return awaitAccess(err)
}

// listLive is listVisible for a list that the pass gets to see.
func (r *route) listLive(ctx context.Context, q query, list client.ObjectList) error {
	if err := r.listVisible(ctx, q, list); err != nil {
		return err
	}
	for _, item := range itemsOf(list) {
		key := client.ObjectKeyFromObject(asObject(item))
		r.note(key, asObject(item))
		r.showed(key, false)
	}
	return nil
}

// listVisible asks the server for what the manager's client would list if its cache were up to date.
func (r *route) listVisible(ctx context.Context, q query, list client.ObjectList) error {
	parts := r.visible().in(q.Namespace)
	if len(parts) == 1 {
		return r.listPart(ctx, parts[0], q, list)
	}
	var all []runtime.Object
	for _, p := range parts {
		some := r.cluster.newList(r.kind)
		if err := r.listPart(ctx, p, q, some); err != nil {
			return err
		}
		all = append(all, itemsOf(some)...)
	}
	if q.Limit > 0 {
		all = all[:min(int64(len(all)), q.Limit)]
	}
	return meta.SetList(list, all)
}

func (r *route) listPart(ctx context.Context, p Part, q query, list client.ObjectList) error {
	err := r.server().List(ctx, list, p.narrow(q.ListOptions))
	if !apierrors.IsBadRequest(err) || len(q.filter.fields) == 0 || !q.filter.exact() {
		return r.listError(err)
	}
	// The field is an index of the cache, which the server does not know.
	q.FieldSelector, q.Limit = nil, 0
	if err := r.server().List(ctx, list, p.narrow(q.ListOptions)); err != nil {
		return r.listError(err)
	}
	return meta.SetList(list, slices.DeleteFunc(itemsOf(list), func(item runtime.Object) bool {
		return !q.filter.matches(asObject(item))
	}))
}

// confirmEmpty asks the server about a list that the cache found empty.
func (r *route) confirmEmpty(ctx context.Context, q query, list client.ObjectList, read func() error) error {
	if !r.skipsWrapper() {
		return r.listLive(ctx, q, list)
	}
	if r.scope[0].Unknown { // the server's list would hold what the cache never will
		return nil
	}
	current := r.cluster.newList(r.kind)
	if err := r.listVisible(ctx, q, current); err != nil {
		return err
	}
	var behind []client.ObjectKey
	for _, item := range itemsOf(current) {
		if key := client.ObjectKeyFromObject(asObject(item)); versionIn(r.store.peek(key)) != versionIn(asObject(item)) {
			behind = append(behind, key)
		}
	}
	return r.listAhead(ctx, q, list, behind, read)
}

// listAhead reads a list, and corrects it for the objects that the cache is behind on.
func (r *route) listAhead(ctx context.Context, q query, list client.ObjectList, behind []client.ObjectKey, read func() error) error {
	if r.skipsWrapper() {
		for _, key := range behind {
			if err := r.awaitCache(ctx, key); err != nil {
				return err
			}
		}
		return read()
	}
	if err := read(); err != nil || len(behind) == 0 {
		return err
	}
	if !q.filter.exact() {
		return r.errLagging(behind[0])
	}
	items := slices.DeleteFunc(itemsOf(list), func(item runtime.Object) bool {
		return slices.Contains(behind, client.ObjectKeyFromObject(asObject(item)))
	})
	for _, key := range behind {
		if obj, err := r.getSelected(ctx, key); err != nil {
			return err
		} else if obj != nil && q.filter.matches(obj) {
			items = append(items, obj)
		}
	}
	return meta.SetList(list, items)
}

// behind returns the objects in a list's reach of which the watcher knows more than the cache shows.
func (r *route) behind(ctx context.Context, namespace string) (keys []client.ObjectKey, _ error) {
	in := r.id(client.ObjectKey{Namespace: namespace})
	for key, prefix := range r.watcher.entriesIn(in) {
		if prefix != "" {
			if err := r.findGenerated(ctx, key, prefix); err != nil {
				return nil, err
			}
		}
	}
	for key := range r.watcher.entriesIn(in) {
		if _, believed := r.watcher.consult(r.store, key); !believed && r.store.scope.covers(key.Namespace) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// findGenerated learns what a create made whose reply, and so whose name, was lost.
func (r *route) findGenerated(ctx context.Context, placeholder client.ObjectKey, prefix string) error {
	all := r.cluster.newList(r.metadata())
	if err := r.cluster.apiReader().List(ctx, all, client.InNamespace(placeholder.Namespace)); err != nil {
		return err
	}
	for _, item := range itemsOf(all) {
		if obj := asObject(item); obj.GetGenerateName() == prefix {
			r.note(client.ObjectKeyFromObject(obj), obj)
		}
	}
	r.watcher.forget(r.id(placeholder))
	return nil
}
