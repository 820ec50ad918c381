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
// One run of that function over one object is called a pass. What it returns decides what happens next:
//
//	nil           done: the object is Ready
//	any error     retried with backoff (see also [Retry] and [RetryAfter])
//	[Wait]        rests until something that it read changes
//	[Stall]       rests in the same way, and says that a person is needed
//
// These errors keep their meaning through %w and [errors.Join]. If a wait or an error outlasts its deadline, 10
// minutes by default, the object gets the condition Stalled. It still recovers by itself.
//
// Belay watches whatever the function reads or writes through its [Client], including lists and objects that do not
// exist yet. It stores the finalizer before the function first runs. Afterwards it saves the object's status, with
// the conditions Ready, Reconciling and Stalled as kstatus reads them.
//
// Cleanup is a list of steps (see [Step]) that run in order and resume after a restart. A step that fails holds up
// the deletion until it succeeds, unless you give it [Stage.GiveUpAfter].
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
