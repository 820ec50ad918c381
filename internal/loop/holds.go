package loop

import "slices"

// A hold keeps one value of a Memo alive. Each is released once.
type hold interface {
	source() any
	release(lingering bool)
}

// holds are the values that a pass got from Memos. The spent ones were only for a step that has now finished.
type holds struct{ lasting, spent []hold }

// exchange returns what an object holds after a pass, and releases the rest. If the pass ended early, the object
// keeps its values from the Memos that the pass did not reach.
func exchange(before []hold, pass holds, complete bool) []hold {
	got := slices.Concat(pass.lasting, pass.spent)
	for _, h := range before {
		asked := slices.ContainsFunc(got, func(other hold) bool { return other.source() == h.source() })
		if asked || complete {
			h.release(!asked) // one that is still wanted has a new hold
		} else {
			pass.lasting = append(pass.lasting, h)
		}
	}
	for _, h := range pass.spent {
		h.release(true)
	}
	return pass.lasting
}

// hold makes the object hold the values that a pass got, in place of its earlier ones.
func (o *object) hold(pass holds, complete bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.holds = exchange(o.holds, pass, complete); o.closed {
		o.holds = exchange(o.holds, holds{}, true)
	}
}
