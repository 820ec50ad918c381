package track

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// change describes a write to the ledger.
type change struct {
	options Options
	// lock is the version that the write requires: absent for a create, empty for none.
	lock   string
	effect effect
	// dryRun writes store nothing, though their replies look as if they had.
	dryRun bool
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
	ch := change{options: OptionsIn(opts), lock: absent, dryRun: new(client.CreateOptions).ApplyOptions(opts).DryRun != nil}
	return c.write(ctx, obj, ch, func() error { return c.Client.Create(ctx, obj, opts...) })
}

// Update implements client.Writer.
func (c *Client) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	ch := change{options: OptionsIn(opts), lock: obj.GetResourceVersion(), dryRun: new(client.UpdateOptions).ApplyOptions(opts).DryRun != nil}
	return c.write(ctx, obj, ch, func() error { return c.Client.Update(ctx, obj, opts...) })
}

// Patch implements client.Writer.
func (c *Client) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	patch, lock, err := lockOf(patch, obj)
	if err != nil {
		return err
	}
	ch := change{options: OptionsIn(opts), lock: lock, dryRun: new(client.PatchOptions).ApplyOptions(opts).DryRun != nil}
	return c.write(ctx, obj, ch, func() error { return c.Client.Patch(ctx, obj, patch, opts...) })
}

// Apply implements client.Writer.
func (c *Client) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
	ch := change{options: OptionsIn(opts), dryRun: new(client.ApplyOptions).ApplyOptions(opts).DryRun != nil}
	return c.apply(ctx, config, ch, func() error { return c.Client.Apply(ctx, config, opts...) })
}

// Delete implements client.Writer.
func (c *Client) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	return c.write(ctx, obj, change{options: OptionsIn(opts), effect: deletes}, func() error { return c.Client.Delete(ctx, obj, opts...) })
}

// DeleteAllOf implements client.Writer.
func (c *Client) DeleteAllOf(ctx context.Context, obj client.Object, opts ...client.DeleteAllOfOption) error {
	k, err := c.cluster.kindOf(obj)
	if err != nil {
		return err
	}
	// The reply does not say what went. Without the right to list, no cache can show it either.
	doomed := c.cluster.newList(k.metadata())
	if err := c.live().List(ctx, doomed, &new(client.DeleteAllOfOptions).ApplyOptions(opts).ListOptions); err != nil && !Denied(err) {
		return err
	}
	for _, item := range itemsOf(doomed) {
		c.watchWrite(ctx, k, asObject(item))
	}
	err = c.Client.DeleteAllOf(ctx, obj, opts...)
	for _, item := range itemsOf(doomed) {
		c.record(k, asObject(item), change{effect: deletes}, err)
	}
	return err
}

// lockOf returns the version that a patch requires, and the patch computed once.
func lockOf(patch client.Patch, obj client.Object) (client.Patch, string, error) {
	data, err := patch.Data(obj)
	if err != nil {
		return nil, "", err
	}
	var body struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
	}
	_ = json.Unmarshal(data, &body) // any other form of patch counts as unlocked
	return client.RawPatch(patch.Type(), data), body.Metadata.ResourceVersion, nil
}

func (c *Client) apply(ctx context.Context, config runtime.ApplyConfiguration, ch change, do func() error) error {
	target := func() client.Object {
		if wrapper, ok := config.(runtime.Unstructured); ok {
			return &unstructured.Unstructured{Object: wrapper.UnstructuredContent()}
		}
		obj := &metav1.PartialObjectMetadata{}
		if data, err := json.Marshal(config); err == nil {
			_ = json.Unmarshal(data, obj) // an object left empty is refused for having no kind
		}
		return obj
	}
	obj := target()
	ch.lock, ch.result = obj.GetResourceVersion(), target
	return c.write(ctx, obj, ch, do)
}

func (c *Client) write(ctx context.Context, obj client.Object, ch change, do func() error) error {
	k, err := c.cluster.kindOf(obj)
	if err != nil {
		return err
	}
	// Nobody waits on an Event, and its expiry would wake the object that wrote it.
	if ch.dryRun || k.gvk.Kind == "Event" && (k.gvk.Group == "" || k.gvk.Group == "events.k8s.io") {
		return do()
	}
	var f *feed
	var i *interest
	if !ch.options.Untracked {
		f, i = c.watchWrite(ctx, k, obj)
	}
	generated := obj.GetName() == ""
	err = do()
	if ch.result != nil && err == nil {
		obj = ch.result()
	}
	if f != nil && generated && err == nil {
		_, i = c.watchWrite(ctx, k, obj)
	}
	c.record(k, obj, ch, err)
	if err == nil && ch.effect == stores {
		i.saw(obj.GetResourceVersion())
		// Reads of these kinds come from this feed, and need not fetch what we have just been told.
		if f != nil && f.slim && (k.form == untyped || k.form == typed && k.bulky()) {
			i.keep(asObject(obj.DeepCopyObject()))
		}
	}
	return err
}

// watchWrite registers an interest in an object that is about to be written, if its kind can be watched.
func (c *Client) watchWrite(ctx context.Context, k kind, obj client.Object) (*feed, *interest) {
	f, err := c.cluster.feedForWrite(ctx, k, obj.GetNamespace())
	if err != nil {
		return nil, nil
	}
	key := f.key(client.ObjectKeyFromObject(obj))
	if key.Name == "" {
		c.watcher.register(&f.interests, slot{key.Namespace, prefixTerm(obj.GetGenerateName())}, &filter{generated: true})
		return f, nil
	}
	i, _ := c.watcher.register(&f.interests, slot{key.Namespace, key.Name}, nil)
	return f, i
}

// record enters a write, and how it ended, in the ledger.
func (c *Client) record(k kind, obj client.Object, ch change, err error) {
	id := c.cluster.id(k, client.ObjectKeyFromObject(obj))
	version := obj.GetResourceVersion()
	switch {
	case refused(err):
	case err != nil && id.key.Name == "":
		id.key.Name = prefixTerm(obj.GetGenerateName())
		c.watcher.expect(id, expectation{}, func(w *write) { w.prefix = obj.GetGenerateName() })
	case ch.effect == deletes && client.IgnoreNotFound(err) == nil:
		c.watcher.expect(id, expectation{state: going}, nil)
	case err != nil || ch.effect == touches:
		c.watcher.expect(id, expectation{}, nil)
	case version != "" && version != ch.lock: // or nothing was stored
		c.watcher.expect(id, expectation{atLeast, version}, func(w *write) {
			if e := (echo{ch.lock, version}); !slices.Contains(w.echoes, e) {
				w.echoes = append(w.echoes, e)
			}
		})
	}
}

// refused reports whether a write surely changed nothing, and says nothing about the cache.
func refused(err error) bool {
	var status *apierrors.StatusError
	if !errors.As(err, &status) {
		return meta.IsNoMatchError(err)
	}
	code := status.Status().Code
	return code >= http.StatusBadRequest && code < http.StatusInternalServerError &&
		code != http.StatusConflict && code != http.StatusNotFound
}
