package loop

import "time"

const (
	// laneWidth is enough to keep a near API server busy, and few enough that a new object's requests do not queue there.
	laneWidth = 2
	// lanePatience bounds the wait, so that a slow server or a write that hangs holds up nobody.
	lanePatience = 100 * time.Millisecond
)

// A lane limits how many status writes that report a failure are under way at once. When everything fails together,
// the workers then wait here and not in the API server, where they would slow every other request.
type lane chan struct{}

func (l lane) enter() (leave func()) {
	select {
	case l <- struct{}{}:
		return func() { <-l }
	case <-time.After(lanePatience):
		return func() {}
	}
}
