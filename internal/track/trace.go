package track

import (
	"context"
	"path"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/tracing"
)

// authors holds, by stamp, the spans that made this process's latest writes.
var authors = lru.New(1 << 14)

// A stamp is one version of an object. That of a write which has no reply yet is unknown.
type stamp struct {
	id      uint64
	version string
}

// sign notes that a span has made a version.
func sign(author trace.SpanContext, id objectID, version string) {
	if author.IsSampled() {
		authors.Add(stamp{id.hash(), version}, author)
	}
}

// WokenBy notes the event for which an object is about to be woken, if any.
func (w *Watcher) WokenBy(e *Event) {
	if tracing.Used() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.noteWaker(e)
	}
}

func (w *Watcher) noteWaker(e *Event) {
	if w.waker == nil && tracing.Used() {
		w.waker = e
	}
}

// Waker returns the object whose change woke the running pass and, if it is known, the span that made that change.
func (w *Watcher) Waker() (ref string, author trace.SpanContext) {
	var e *Event
	if w.during(func(r *running) { e = r.waker }); e == nil {
		return "", author
	}
	// An event may overtake the reply to its write, which is stamped as unknown until then. That stamp is looked up
	// first, so that a reply which comes meanwhile cannot make us miss both. The last one found is the most exact.
	id, versions := e.id(), []string{unknown}
	if e.Gone || e.Before != nil && e.Before.GetDeletionTimestamp() == nil && e.After.GetDeletionTimestamp() != nil {
		versions = append(versions, going+string(e.After.GetUID()))
	}
	for _, version := range append(versions, e.After.GetResourceVersion()) {
		if found, ok := authors.Get(stamp{id.hash(), version}); ok {
			author, _ = found.(trace.SpanContext)
		}
	}
	return path.Join(id.kind.String(), id.key.Namespace, id.key.Name), author
}

// call makes one request, in a span if the pass has one.
func (c *Cluster) call(ctx context.Context, verb string, obj runtime.Object, key client.ObjectKey, do func(context.Context) error) error {
	return tracing.Inside(ctx, trace.SpanKindClient, func() (string, []attribute.KeyValue) {
		k, _ := c.kindOf(obj) // the call will fail for an unknown one
		return verb + " " + k.gvk.Kind, []attribute.KeyValue{attribute.String("k8s.namespace.name", key.Namespace), attribute.String("belay.name", key.Name)}
	}, do)
}

// tracedReader is a reader of the API server whose requests are spans.
type tracedReader struct {
	reader  client.Reader
	cluster *Cluster
}

func (c *Cluster) apiReader() client.Reader { return tracedReader{c.cluster.GetAPIReader(), c} }

func (r tracedReader) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return r.cluster.call(ctx, "get", obj, key, func(ctx context.Context) error { return r.reader.Get(ctx, key, obj, opts...) })
}

func (r tracedReader) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	key := client.ObjectKey{Namespace: new(client.ListOptions).ApplyOptions(opts).Namespace}
	return r.cluster.call(ctx, "list", list, key, func(ctx context.Context) error { return r.reader.List(ctx, list, opts...) })
}
