package track

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"go.opentelemetry.io/otel/trace"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Absent is a version that no object has. A server-side apply that is locked to it can only create.
const Absent = "1"

// change describes a write to the ledger.
type change struct {
	verb    string
	options Options
	// lock is the version that the write requires: absent for a create, empty for none.
	lock   string
	effect effect
	// dryRun writes store nothing, though their replies look as if they had.
	dryRun bool
	// subresource says that the write is to a part of the object, such as its status.
	subresource bool
	// result returns the object after the write, if the write does not fill in its argument.
	result func() client.Object
}

type effect uint8

const (
	stores  effect = iota // the reply is the object
	deletes               // it is gone or terminating afterwards
	touches               // the reply is something else, such as a Scale
)

// Create implements client.Writer.
func (c *Client) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	ch := change{verb: "create", options: OptionsIn(opts), lock: absent, dryRun: new(client.CreateOptions).ApplyOptions(opts).DryRun != nil}
	return c.write(ctx, obj, ch, func(ctx context.Context) error { return c.Client.Create(ctx, obj, opts...) })
}

// Update implements client.Writer.
func (c *Client) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	ch := change{verb: "update", options: OptionsIn(opts), lock: obj.GetResourceVersion(), dryRun: new(client.UpdateOptions).ApplyOptions(opts).DryRun != nil}
	return c.write(ctx, obj, ch, func(ctx context.Context) error { return c.Client.Update(ctx, obj, opts...) })
}

// Patch implements client.Writer.
func (c *Client) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	patch, lock, err := lockOf(patch, obj)
	if err != nil {
		return err
	}
	ch := change{verb: "patch", options: OptionsIn(opts), lock: lock, dryRun: new(client.PatchOptions).ApplyOptions(opts).DryRun != nil}
	return c.write(ctx, obj, ch, func(ctx context.Context) error { return c.Client.Patch(ctx, obj, patch, opts...) })
}

// Apply implements client.Writer.
func (c *Client) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
	ch := change{verb: "apply", options: OptionsIn(opts), dryRun: new(client.ApplyOptions).ApplyOptions(opts).DryRun != nil}
	return c.apply(ctx, config, ch, func(ctx context.Context, config runtime.ApplyConfiguration) error {
		return c.Client.Apply(ctx, config, opts...)
	})
}

// Delete implements client.Writer.
func (c *Client) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	ch := change{verb: "delete", options: OptionsIn(opts), effect: deletes, dryRun: new(client.DeleteOptions).ApplyOptions(opts).DryRun != nil}
	return c.write(ctx, obj, ch, func(ctx context.Context) error { return c.Client.Delete(ctx, obj, opts...) })
}

// DeleteAllOf implements client.Writer.
func (c *Client) DeleteAllOf(ctx context.Context, obj client.Object, opts ...client.DeleteAllOfOption) error {
	r, err := c.route(ctx, obj, Options{})
	if err != nil {
		return err
	}
	// The reply does not say what went. Without the right to list, no cache can show it either.
	o, doomed := new(client.DeleteAllOfOptions).ApplyOptions(opts), c.cluster.newList(r.metadata())
	if o.DryRun == nil {
		if err := c.cluster.apiReader().List(ctx, doomed, &o.ListOptions); err != nil && !Denied(err) {
			return err
		}
	}
	var writes []*write
	for _, item := range itemsOf(doomed) {
		writes = append(writes, r.prepare(ctx, asObject(item), change{effect: deletes}))
	}
	err = c.cluster.call(ctx, "deletecollection", obj, client.ObjectKey{Namespace: o.Namespace}, func(ctx context.Context) error {
		return c.Client.DeleteAllOf(ctx, obj, opts...)
	})
	for i, item := range itemsOf(doomed) {
		writes[i].record(asObject(item), err)
	}
	return err
}

// lockOf returns the version that a patch requires, and the patch computed once. A merge patch
// replaces the whole list of finalizers, so one that has any is locked to the version that it was made from.
func lockOf(patch client.Patch, obj client.Object) (client.Patch, string, error) {
	data, err := patch.Data(obj)
	if err != nil {
		return nil, "", err
	}
	var body struct {
		Metadata struct {
			ResourceVersion string          `json:"resourceVersion"`
			Finalizers      json.RawMessage `json:"finalizers"`
		} `json:"metadata"`
	}
	_ = json.Unmarshal(data, &body) // any other form of patch counts as unlocked
	lock := body.Metadata.ResourceVersion
	if patch.Type() == types.MergePatchType && body.Metadata.Finalizers != nil && lock == "" && obj.GetResourceVersion() != "" {
		lock = obj.GetResourceVersion()
		data, err = jsonpatch.MergeMergePatches(data, fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q}}`, lock))
	}
	if lock == Absent {
		lock = absent
	}
	return client.RawPatch(patch.Type(), data), lock, err
}

func (c *Client) apply(ctx context.Context, config runtime.ApplyConfiguration, ch change, do func(context.Context, runtime.ApplyConfiguration) error) error {
	target := func() client.Object {
		if wrapper, ok := config.(runtime.Unstructured); ok {
			return &unstructured.Unstructured{Object: wrapper.UnstructuredContent()}
		}
		obj := &metav1.PartialObjectMetadata{}
		_ = convert(config, obj) // an object left empty is refused for having no kind
		return obj
	}
	obj := target()
	ch.lock, ch.result = obj.GetResourceVersion(), target
	return c.write(ctx, obj, ch, func(ctx context.Context) error {
		return applyWithReply(config, func(config runtime.ApplyConfiguration) error { return do(ctx, config) })
	})
}

func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}

func (c *Client) write(ctx context.Context, obj client.Object, ch change, send func(context.Context) error) error {
	r, err := c.route(ctx, obj, ch.options)
	if err != nil {
		return err
	}
	if err := r.vetWrite(ctx, r.key(client.ObjectKeyFromObject(obj)), ch.effect == deletes); err != nil {
		return err
	}
	do := func() error { return c.cluster.call(ctx, ch.verb, obj, client.ObjectKeyFromObject(obj), send) }
	// Nobody waits on an Event, and its expiry would wake the object that wrote it.
	if ch.dryRun || r.gvk.Kind == "Event" && (r.gvk.Group == "" || r.gvk.Group == "events.k8s.io") {
		return do()
	}
	w, id := r.prepare(ctx, obj, ch), r.id(r.key(client.ObjectKeyFromObject(obj)))
	if sign(w.author, id, unknown); w.author.IsSampled() {
		defer authors.Remove(stamp{id.hash(), unknown})
	}
	if err = do(); ch.result != nil && err == nil {
		obj = ch.result()
	}
	w.record(obj, err)
	return err
}

// write is one that is under way.
type write struct {
	route
	change
	interest *interest
	// before is the object as a feed had it, if any did, and overwritten says that someone else had made it so.
	before      client.Object
	overwritten bool
	author      trace.SpanContext
}

// prepare registers an interest in an object that is about to be written, if its kind can be watched.
func (r *route) prepare(ctx context.Context, obj client.Object, ch change) *write {
	w, key := &write{route: *r, change: ch}, r.key(client.ObjectKeyFromObject(obj))
	if !w.Untracked {
		w.openForWrite(ctx, key.Namespace)
	}
	switch {
	case w.store == nil:
	case key.Name == "":
		w.watch(slot{key.Namespace, prefixTerm(obj.GetGenerateName())}, &filter{generated: true})
	default:
		w.interest = w.watchObject(key)
	}
	for _, s := range r.id(key).stores() {
		w.before = cmp.Or(w.before, s.peek(key))
	}
	w.overwritten, w.author = r.watcher.overwritten(r.id(key)), trace.SpanContextFromContext(ctx)
	return w
}

// record enters a write, and how it ended, in the ledger and among the claims.
func (w *write) record(obj client.Object, err error) {
	key, version := w.key(client.ObjectKeyFromObject(obj)), obj.GetResourceVersion()
	id := w.id(key)
	switch {
	case refused(err):
	case err != nil && key.Name == "":
		id.key.Name = prefixTerm(obj.GetGenerateName())
		w.watcher.learn(id, unknown, w.since, func(n *entry) { n.prefix = obj.GetGenerateName() })
	case w.effect == deletes && client.IgnoreNotFound(err) == nil:
		w.learn(key, going, cmp.Or(w.before, obj), nil)
		w.watcher.claim(id, true, "")
		sign(w.author, id, going+string(cmp.Or(w.before, obj).GetUID()))
	case err != nil || w.effect == touches:
		w.watcher.learn(id, unknown, w.since, nil)
	case version != "":
		w.recordStored(key, obj)
	}
}

func (w *write) recordStored(key client.ObjectKey, obj client.Object) {
	version := obj.GetResourceVersion()
	if w.store != nil && w.interest == nil { // the server has named it
		w.interest = w.watch(slot{key.Namespace, key.Name}, nil)
	}
	w.interest.saw(version)
	// Reads of these kinds come from this feed, and need not fetch what we have just been told.
	if w.store != nil && w.feed.slim && (w.form == untyped || w.form == typed && w.bulky()) {
		w.interest.keep(w.form, asObject(obj.DeepCopyObject()))
	}
	var contested string
	if version != w.lock && version != versionIn(w.before) { // or nothing was stored
		w.learn(key, version, obj, &echo{w.lock, version})
		sign(w.author, w.id(key), version)
		if w.overwritten && !w.subresource && (w.lock != "" || changed(w.before, obj)) {
			contested = w.ref(key)
		}
	} else if w.watcher.knows(w.id(key)) {
		w.learn(key, version, obj, nil)
	}
	if !w.subresource {
		w.watcher.claim(w.id(key), false, contested)
	}
}

// refused reports whether an error proves that the write changed nothing, and gives no sign that the cache is
// behind.
func refused(err error) bool {
	var status *apierrors.StatusError
	if !errors.As(err, &status) {
		return meta.IsNoMatchError(err)
	}
	code := status.Status().Code
	return code >= http.StatusBadRequest && code < http.StatusInternalServerError &&
		code != http.StatusConflict && code != http.StatusNotFound
}
