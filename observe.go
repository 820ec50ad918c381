package belay

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Observe returns a handler for [Builder.Watches] that calls seen when an object is created or changed, and gone
// when it is deleted. It runs no pass. Use it to keep state in memory in line with a kind, such as to close a
// connection when its object goes, with no finalizer. If an object is replaced by another with the same name, gone
// is called before seen.
//
// Either function may be nil. They get the cache's own copy, which they must not
// change, and they must not block.
func Observe[T client.Object](seen, gone func(T)) handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	tell := func(f func(T), obj client.Object) {
		if f != nil {
			f(obj.(T)) //nolint:forcetypeassert // A watch on another kind is a mistake that must show at once.
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ queue) { tell(seen, e.Object) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ queue) {
			if e.ObjectOld.GetUID() != e.ObjectNew.GetUID() { // after a broken watch
				tell(gone, e.ObjectOld)
			}
			tell(seen, e.ObjectNew)
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ queue) { tell(gone, e.Object) },
	}
}
