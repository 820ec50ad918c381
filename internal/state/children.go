package state

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Children is what a record keeps for package child.
type Children struct {
	// Places are the kinds and namespaces in which the object has any.
	Places []string
	// Jobs holds, by name, the version for which each has last succeeded.
	Jobs map[string]string
}

// Children returns them as the object has them, and as they are to become.
func (s State) Children() (stored, record Children) { return s.stored.Children, s.record.Children }

// WithChildren returns an object's conditions with no change but to the children in our record.
func (s State) WithChildren(conditions []metav1.Condition, children Children) []metav1.Condition {
	ours := s.plan.recordIn(conditions, s.at.Now)
	ours.Owner, ours.Children, s.at.Stored = s.plan.Owner, children, conditions
	p := sheet{&s, slices.Clone(conditions)}
	p.setProgress(s.plan.replace(ReadRecords(conditions), ours), &verdict{})
	return p.sorted()
}
