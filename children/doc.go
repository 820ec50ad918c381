// Package children turns one object into others, with no plumbing. What a pass declares is what exists:
//
//	func reconcile(ctx context.Context, c belay.Client, app *v1.WebApp) error {
//		web := deployment(app)
//		if err := errors.Join(children.Declare(ctx, c, service(app)), children.Declare(ctx, c, web)); err != nil {
//			return err
//		}
//		return children.AwaitReady(ctx, c, web)
//	}
//
// [Declare] applies a child, owned by the pass's object, and sends nothing if it is as declared already.
// Drift and deletion are repaired on their event. When a pass succeeds, the children that it did not
// declare are deleted. [AwaitReady] waits for children, and names the real cause if they are in trouble.
//
// # Permissions
//
// The controller needs get, list, watch, create, patch and delete on its children's kinds. With list and
// watch on pods, and list on events, a wait can say what is wrong with a workload's pods.
package children
