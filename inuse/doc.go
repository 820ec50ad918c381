// Package inuse keeps an object from being deleted while others use it.
//
//	pools, err := inuse.Protect[*v1.Pool](mgr, "example.com/pool-in-use", inuse.Options{},
//		inuse.By("example.com/claim", func(claim *v1.Claim) []client.ObjectKey {
//			return []client.ObjectKey{{Namespace: claim.Namespace, Name: claim.Spec.Pool}}
//		}))
//
// The pools are the targets, and the claims are their users. That one declaration puts a finalizer on each pool,
// which holds it while any claim names it. It can also serve a webhook that refuses the DELETE early, with a clear
// message. The claims' controller, on Belay or not, reads its pool through [Guard.Use].
//
// Kubernetes has no transaction across objects, so the race between a new user
// and a deletion is closed from both ends. A release marks the target, lists its
// users uncached, and only then removes the finalizer. A first use goes ahead
// only after an uncached read, begun after the user existed, has found the
// target protected and unmarked. One of the two must see the other.
//
// # Permissions
//
// The operator needs get, list, watch and patch on the target's kind, patch on
// its status unless [Options.OnlyWhileInUse] is set, list and watch on the
// users' kinds, create and patch on events.k8s.io events, and for the webhook
// get on namespaces.
package inuse
