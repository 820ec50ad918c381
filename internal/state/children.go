package state

import (
	"maps"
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

// rebase applies to c the changes between base, which c was made from, and stored. Another leader or a restored
// backup may have made them. A place that they added must be kept, or its children would never be pruned.
func (c Children) rebase(base, stored Children) Children {
	for _, place := range stored.Places {
		if !slices.Contains(base.Places, place) && !slices.Contains(c.Places, place) {
			c.Places = slices.Sorted(slices.Values(append(slices.Clip(c.Places), place)))
		}
	}
	c.Jobs = maps.Clone(c.Jobs)
	for job, version := range base.Jobs {
		if c.Jobs[job] == version && stored.Jobs[job] != version {
			if c.Jobs[job] = stored.Jobs[job]; c.Jobs[job] == "" {
				delete(c.Jobs, job)
			}
		}
	}
	return c
}

// Children returns the children in the stored record, and those in the record that the next Save will write.
func (s State) Children() (stored, record Children) { return s.stored.Children, s.record.Children }

// WithChildren returns an object's conditions with no change but to the children in our record.
func (s State) WithChildren(conditions []metav1.Condition, children Children) []metav1.Condition {
	ours := s.plan.recordIn(conditions, s.at.Now)
	ours.Owner, ours.Children, s.at.Stored = s.plan.Owner, children, conditions
	p := sheet{&s, slices.Clone(conditions)}
	p.setProgress(s.plan.replace(ReadRecords(conditions), ours), &verdict{})
	return p.sorted()
}
