package inuse

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
)

// Keep holds an object that a controller's cleanup will need, such as a credential, until that cleanup has ended:
//
//	Protect(inuse.Keep[*corev1.Secret]("example.com/login-in-use", loginKey))
//
// The object that key names carries the finalizer name for as long as any of the controller's objects needs it. If a
// pass reads it before the finalizer is on, or while it is being deleted, the read returns a wait. If key returns an
// empty name, nothing is kept.
func Keep[T, U client.Object](name string, key func(U) client.ObjectKey) belay.Protection[U] {
	return func(controller belay.Description[U]) (func(context.Context, belay.Client, U, client.Object) error, error) {
		needs := func(user U) []client.ObjectKey {
			if key := key(user); key.Name != "" && controller.CleansUp(user) {
				return []client.ObjectKey{key}
			}
			return nil
		}
		guard, err := Protect[T](controller.Manager, name, Options{OnlyWhileInUse: true},
			By(controller.Finalizer, needs).FormerFinalizers(controller.FormerFinalizers...))
		return func(ctx context.Context, _ belay.Client, user U, read client.Object) error {
			if target, ok := read.(T); ok && slices.Contains(needs(user), client.ObjectKeyFromObject(read)) {
				return guard.admitUse(ctx, user, target)
			}
			return nil
		}, err
	}
}
