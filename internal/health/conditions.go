package health

import (
	"cmp"
	"slices"
)

// Condition returns the one of a type if it has the status, unless it is of an earlier spec.
func (o Content) Condition(conditionType, status string) Content {
	for _, c := range o.Items("status.conditions") {
		if c["type"] == conditionType && c["status"] == status && !o.outdates(c.Number("observedGeneration", 0)) {
			return c
		}
	}
	return nil
}

func (o Content) outdates(observed int64) bool {
	return observed != 0 && observed < o.Number("metadata.generation", 0)
}

// report returns what a condition says.
func (o Content) report(state State) Report {
	return Report{
		State: state, Message: cmp.Or(o.Text("message"), o.Text("reason"), o.Text("type")+" is "+o.Text("status")), Explains: true,
		Reason: o.Text("reason"), Since: o.Time("lastTransitionTime"),
	}
}

// conventions are the conditions by which an object is not ready, the most telling first.
// An error in syncing is the reason that Ready gives only as "Creating".
var conventions = [][2]string{{"Synced", "False"}, {"Ready", "False"}, {"Degraded", "True"}, {"Available", "False"}, {"Ready", "Unknown"}, {"Reconciling", "True"}}

// byConditions reads the conventions that most operators keep.
func byConditions(o Content) Report {
	// Some controllers advance status.observedGeneration only on success, so a condition's own generation comes first.
	behind := o.outdates(o.Number("status.observedGeneration", 0))
	if c := o.Condition("Stalled", "True"); c != nil && (!behind || c.Number("observedGeneration", 0) > 0) {
		return c.report(Failed)
	}
	var bad []Content
	for _, convention := range conventions {
		if c := o.Condition(convention[0], convention[1]); c != nil {
			bad = append(bad, c)
		}
	}
	switch {
	case len(bad) > 0:
		return mostTelling(bad).report(Pending)
	case behind:
		return pending(unseen)
	case o.Condition("Ready", "True") != nil, o.Condition("Available", "True") != nil:
		return ready
	case slices.ContainsFunc(o.Items("status.conditions"), func(c Content) bool { return c["type"] == "Ready" || c["type"] == "Available" }):
		return pending(unseen)
	}
	return Report{Message: "its health is unknown: it has no condition Ready or Available", Explains: true}
}

// mostTelling returns the first condition that has a message, or else the first.
func mostTelling(conditions []Content) Content {
	return conditions[max(0, slices.IndexFunc(conditions, func(c Content) bool { return c.Text("message") != "" }))]
}
