// Package state is every rule about clocks, steps, backoff, giving up and
// conditions, as one pure transition: [Next].
//
// A caller makes a [State] from what it remembers of an object, and gives Next a
// [Woken]. Next answers with an [Effect], the caller carries that out, and gives
// Next the [Result], until the effect is [Rest]:
//
//	Woken → Begin → SetFinalizer → Run (Reconcile) → Inspect → Save → Run (a step) → Save → Rest
//	                                                    ↑________________|
//
// A failed write and a conflict are results like any other. A crash is the loss of
// the [Memory]: whatever must outlive one is in the [Record], on the object.
//
// # Words
//
//   - The author is whoever wrote the controller that uses Belay.
//   - A turn lasts from when an object leaves the queue until it rests. A turn that is not put off by the backoff has one pass.
//   - An attempt is a pass's run of the author's code, and its outcome is the error that came of it.
//   - An echo is the watch event that the object's own write causes.
package state
