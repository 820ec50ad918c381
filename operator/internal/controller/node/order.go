package node

import (
	"cmp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // the image has no zone files

	corev1 "k8s.io/api/core/v1"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// This file decides whose turn is next in a rollout, and when, in pure functions.

// A roster is a rollout's Nodes.
type roster struct {
	// due have yet to be maintained, and active have begun.
	due, active []*corev1.Node
	// out has the names of all that are cordoned, not Ready or being retired, and of the active ones.
	out map[string]bool
}

// byGroup puts the control plane first, as an upgrade needs it, and then one zone after another.
func byGroup(a, b *corev1.Node) int {
	rank := map[bool]int{true: -1}
	return cmp.Or(cmp.Compare(rank[isControlPlane(a)], rank[isControlPlane(b)]), cmp.Compare(a.Labels[corev1.LabelTopologyZone], b.Labels[corev1.LabelTopologyZone]))
}

// next returns the Nodes whose turn may begin now.
func (f roster) next(maxUnavailable int) (chosen []*corev1.Node) {
	if len(f.due) == 0 {
		return nil
	}
	due := slices.SortedFunc(slices.Values(f.due), func(a, b *corev1.Node) int { return cmp.Or(byGroup(a, b), strings.Compare(a.Name, b.Name)) })
	group, room := slices.Concat(f.active, due)[0], maxUnavailable-len(f.out)
	if isControlPlane(group) {
		room = min(room, 1-len(f.active))
	}
	for _, node := range due {
		if len(chosen) < room && byGroup(node, group) == 0 && !f.out[node.Name] {
			chosen = append(chosen, node)
		}
	}
	return chosen
}

// opening returns now if a window is open, or there is none, and else the time at which the next one opens.
func opening(windows []v1alpha1.Window, now time.Time) (next time.Time) {
	if len(windows) == 0 {
		return now
	}
	for _, w := range windows {
		for days := -1; days <= 7; days++ {
			at := func(days int, clock string) time.Time {
				t, _ := time.Parse("15:04", clock) // the API server has checked it
				return time.Date(now.Year(), now.Month(), now.Day()+days, t.Hour(), t.Minute(), 0, 0, now.Location())
			}
			start, end := at(days, w.Start), at(days, w.End)
			if w.End <= w.Start {
				end = at(days+1, w.End)
			}
			switch {
			case len(w.Days) > 0 && !slices.Contains(w.Days, v1alpha1.Weekday(start.Format("Mon"))), !end.After(now):
			case !start.After(now):
				return now
			case next.IsZero() || start.Before(next):
				next = start
			}
		}
	}
	return next
}
