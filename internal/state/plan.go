package state

import (
	"slices"
	"time"

	"github.com/belay-k8s/belay/internal/status"
)

// DefaultDeadline is how long a wait, an error or a step may last before it is overdue.
const DefaultDeadline = 10 * time.Minute

// Plan is what a controller's description says about all its objects.
type Plan struct {
	// Owner is the controller's finalizer, which also names its records. Former are the names that it has had.
	Owner  string
	Former []string

	Reconcile      bool
	Steps, Cleanup []Step

	// Deadline is how long an object may be blocked, and Timeout how long one call of the author's code may take.
	// Coalesce, unless it is zero, spaces out the passes that dependencies cause.
	Deadline, Timeout, Coalesce time.Duration
	// Conditions lists which of Belay's own conditions are written to the object.
	Conditions []string
}

// Step is one step of a [Plan].
type Step struct {
	Name, GiveUpReason string
	GiveUpInOutage     bool
}

func (p *Plan) writes(conditionType string) bool {
	return slices.Contains(p.Conditions, conditionType) || !slices.Contains(status.Types, conditionType)
}

// Owns reports whether a finalizer, or a record's owner, has the controller's name or a former one.
func (p *Plan) Owns(name string) bool { return name == p.Owner || slices.Contains(p.Former, name) }

func (p *Plan) sequence(cleanup bool) []Step {
	if cleanup {
		return p.Cleanup
	}
	return p.Steps
}

func indexOf(steps []Step, name string) int {
	return slices.IndexFunc(steps, func(s Step) bool { return s.Name == name })
}
