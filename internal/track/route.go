package track

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// feedForRead returns the feed that serves reads of a kind in a namespace, and
// why it cannot if it cannot.
func (c *Cluster) feedForRead(ctx context.Context, k kind, namespace string) (*feed, error) {
	f := c.feed(feedKey{kind: k})
	if k.bulky() && !f.wanted.Load() {
		return c.slimFeed(ctx, k, namespace)
	}
	err := f.open(ctx)
	// A manager's client reads Unstructured live by default. That is no request to be left unwatched.
	if errors.Is(err, errCachingOff) && k.form == untyped || err == nil && f.namespaced && !f.scope.covers(namespace) {
		return c.slimFeed(ctx, k, namespace)
	}
	return f, err
}

var errByNamespace = errors.New("the list needs a feed for each of the manager's namespaces")

func (c *Cluster) feedForList(ctx context.Context, q query) (*feed, error) {
	scope := c.scopeOf(q.kind)
	// The author's list relies on a selector or an index that only the manager's cache has.
	if q.kind.bulky() && scope.covers(q.opts.Namespace) && (scope.filtered || usesIndex(q.opts.FieldSelector)) {
		f := c.feed(feedKey{kind: q.kind})
		return f, f.open(ctx)
	}
	if q.opts.Namespace == "" && scope.namespaces != nil && (q.kind.bulky() || q.kind.form == untyped) {
		if namespaced, _ := apiutil.IsGVKNamespaced(q.kind.gvk, c.cluster.GetRESTMapper()); namespaced {
			return nil, errByNamespace
		}
	}
	return c.feedForRead(ctx, q.kind, q.opts.Namespace)
}

// usesIndex reports whether a selector on a bulky kind names a field that the server does not know.
func usesIndex(selector fields.Selector) bool {
	return selector != nil && slices.ContainsFunc(selector.Requirements(), func(r fields.Requirement) bool {
		return r.Field != "metadata.name" && r.Field != "metadata.namespace" && r.Field != "type"
	})
}

// feedForWrite starts no more than a watch of metadata: nobody has asked to read the kind.
func (c *Cluster) feedForWrite(ctx context.Context, k kind, namespace string) (*feed, error) {
	if f := c.feed(feedKey{kind: k}); f.ready.Load() && !f.scope.filtered && f.scope.covers(namespace) {
		return f, nil
	}
	return c.slimFeed(ctx, k, namespace)
}

// slimFeed watches the whole cluster where the manager does and RBAC allows it, or else one namespace.
func (c *Cluster) slimFeed(ctx context.Context, k kind, namespace string) (*feed, error) {
	wide := c.feed(feedKey{kind: k.metadata(), slim: true})
	if namespace == "" || wide.ready.Load() {
		return wide, wide.open(ctx)
	}
	if c.scopeOf(k).namespaces == nil {
		if err := wide.open(ctx); !apierrors.IsForbidden(err) {
			return wide, err
		}
	}
	f := c.feed(feedKey{kind: k.metadata(), slim: true, namespace: namespace})
	return f, f.open(ctx)
}

// scopeOf is the scope that the manager's cache gives a namespaced kind.
func (c *Cluster) scopeOf(k kind) scope {
	return c.feed(feedKey{kind: k.metadata(), slim: true}).managerScope
}

// Namespaces returns those that the manager is confined to for a namespaced kind, or else one empty name.
func (c *Cluster) Namespaces(obj client.Object) []string {
	if k, err := c.kindOf(obj); err == nil && c.scopeOf(k).namespaces != nil {
		return c.scopeOf(k).namespaces
	}
	return []string{""}
}
