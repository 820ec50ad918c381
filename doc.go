// Package belay is failure handling for Kubernetes operators.
//
// A controller is a function that returns only an error:
//
//	func (r *Databases) Setup(mgr ctrl.Manager) error {
//		return belay.For[*v1.Database](mgr, "example.com/database").
//			Reconcile(r.provision).
//			Cleanup(belay.Step("DroppingDatabase", r.drop)).
//			Complete()
//	}
//
// What the function returns decides what happens next:
//
//	nil           done: the object is Ready
//	any error     retried with backoff (see also [Retry] and [RetryAfter])
//	[Wait]        rests until something that it read changes
//	[Stall]       rests likewise, and says that a person is needed
//
// They keep their meaning through %w and [errors.Join]. A wait or an error that
// outlasts its deadline makes the object Stalled, and it still recovers by itself.
//
// Whatever the function reads or writes through its [Client] is watched for it,
// absent objects and lists included. Belay stores the finalizer before the
// function first runs, and afterwards saves the object's status together with
// the conditions Ready, Reconciling and Stalled, as kstatus reads them.
//
// Cleanup is a list of [Step]s that run in order and resume after a restart.
// Each holds until it succeeds, unless [Stage.GiveUpAfter] bounds it.
//
// # Permissions
//
// A controller needs get, list, watch and patch on its kind, patch on that
// kind's status, and create and patch on events.k8s.io events. Give it get, list
// and watch on what it reads; with get alone, Belay polls.
//
// Package belaytest runs one function against a fake client, or a whole
// controller on a real API server.
package belay
