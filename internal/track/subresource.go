package track

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Status implements client.StatusClient.
func (c *Client) Status() client.SubResourceWriter { return c.SubResource("status") }

// SubResource implements client.SubResourceClientConstructor.
func (c *Client) SubResource(name string) client.SubResourceClient {
	return subResource{c.Client.SubResource(name), c, name}
}

type subResource struct {
	inner  client.SubResourceClient
	client *Client
	name   string
}

func (s subResource) Get(ctx context.Context, obj, sub client.Object, opts ...client.SubResourceGetOption) error {
	r, err := s.client.route(ctx, obj, Options{})
	if err != nil {
		return err
	}
	r.prepare(ctx, obj, change{}) // the object is watched as for a write, without caching its kind
	return r.cluster.call(ctx, s.verb("get"), obj, client.ObjectKeyFromObject(obj), func(ctx context.Context) error { return s.inner.Get(ctx, obj, sub, opts...) })
}

func (s subResource) Create(ctx context.Context, obj, sub client.Object, opts ...client.SubResourceCreateOption) error {
	ch := change{verb: s.verb("create"), effect: touches}
	if s.name == "eviction" {
		ch.effect = deletes
	}
	return s.client.write(ctx, obj, ch, func(ctx context.Context) error { return s.inner.Create(ctx, obj, sub, opts...) })
}

func (s subResource) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	o := new(client.SubResourceUpdateOptions).ApplyOptions(opts)
	ch := s.change("update", OptionsIn(opts), obj.GetResourceVersion(), o.SubResourceBody != nil, o.DryRun)
	return s.client.write(ctx, obj, ch, func(ctx context.Context) error { return s.inner.Update(ctx, obj, opts...) })
}

func (s subResource) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	o := new(client.SubResourcePatchOptions).ApplyOptions(opts)
	var lock string
	if o.SubResourceBody == nil {
		var err error
		if patch, lock, err = lockOf(patch, obj); err != nil {
			return err
		}
	}
	ch := s.change("patch", OptionsIn(opts), lock, o.SubResourceBody != nil, o.DryRun)
	return s.client.write(ctx, obj, ch, func(ctx context.Context) error { return s.inner.Patch(ctx, obj, patch, opts...) })
}

func (s subResource) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
	o := new(client.SubResourceApplyOptions).ApplyOpts(opts)
	ch := s.change("apply", OptionsIn(opts), "", o.SubResourceBody != nil, o.DryRun)
	return s.client.apply(ctx, config, ch, func(ctx context.Context, config runtime.ApplyConfiguration) error {
		return s.inner.Apply(ctx, config, opts...)
	})
}

func (s subResource) verb(verb string) string { return verb + " " + s.name + " of" }

func (s subResource) change(verb string, o Options, lock string, ownBody bool, dryRun []string) change {
	ch := change{verb: s.verb(verb), options: o, lock: lock, dryRun: dryRun != nil, subresource: true}
	if ownBody {
		ch.effect = touches
	}
	return ch
}
