package state

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
)

// Several controllers may share an object. Each one's record lists the conditions that it wants to set, and the
// first record that lists a condition decides its value. So no controller undoes another's write, and Ready is True
// only when none is blocked. Whoever decides Ready decides Reconciling and Stalled too.

// sheet is the conditions of one Save, while they are worked out.
type sheet struct {
	*State
	all []metav1.Condition
}

// conditions returns the whole list that the object is to have. It notes in the verdict's record which of them we set.
func (s *State) conditions(v *verdict) []metav1.Condition {
	p := sheet{s, slices.Clone(s.at.Drafted)}
	if s.write.bare {
		p.all = slices.Clone(s.at.Stored)
	}
	for i, c := range p.all {
		// The author set this condition by hand. It too needs a stable timestamp and a bounded message.
		if !slices.Contains(s.at.Stored, c) {
			status.Stamp(&p.all[i], s.at.Stored, s.at.Now)
			p.all[i].Message = status.Cut(c.Message, status.MaxMessage)
		}
	}
	if !v.quiet {
		p.fill(v)
	}
	return p.sorted()
}

// sorted puts the conditions in their stored order, so that a different order alone causes no write.
func (p *sheet) sorted() []metav1.Condition {
	place := func(c metav1.Condition) uint {
		return uint(slices.IndexFunc(p.at.Stored, func(old metav1.Condition) bool { return old.Type == c.Type })) // new ones go last
	}
	slices.SortStableFunc(p.all, func(a, b metav1.Condition) int { return cmp.Compare(place(a), place(b)) })
	return p.all
}

func (p *sheet) fill(v *verdict) {
	why := p.write.purpose
	ours := &v.record
	ours.Owner = p.plan.Owner
	unwatched := p.unwatched()
	if why != pausing {
		ours.claim(status.Ready, ours.State != "" && why != parting && p.plan.writes(status.Ready))
	}
	ours.claim(status.Paused, why == pausing && p.plan.writes(status.Paused))
	if why != pausing && why != repeating {
		ours.claim(status.Watching, unwatched != nil && p.plan.writes(status.Watching))
	}
	reports := p.checked(ours)

	records := slices.DeleteFunc(p.plan.replace(ReadRecords(p.at.Stored), *ours), func(r Record) bool {
		return r.Owner != ours.Owner && r.Owner != "" && p.asksToAbandon(r.Owner)
	})
	// other returns the name of the controller that decides a condition, or "" if we do or nobody does.
	other := func(conditionType string) string {
		if i := slices.IndexFunc(records, func(r Record) bool { return slices.Contains(r.Sets, conditionType) }); i >= 0 && records[i].Owner != ours.Owner {
			return records[i].Owner
		}
		return ""
	}

	switch speaker := other(status.Ready); {
	case !v.speaks:
	case speaker == "":
		p.setState(v.state, v.reason, v.text)
	case p.spoke():
		p.setState(status.StateWaiting, "OtherController", status.OtherController(speaker))
	default:
		v.speaks = false
	}
	p.setProgress(records, v)
	for _, c := range reports {
		p.set(c.Type, c.Status, c.Reason, c.Message)
	}
	p.setAbandoned()
	switch {
	case other(status.Paused) != "":
	case why == pausing:
		p.set(status.Paused, metav1.ConditionTrue, status.Paused, p.pausedBy)
	default:
		p.unset(status.Paused)
	}
	switch {
	case other(status.Watching) != "", why == pausing, why == repeating:
	case unwatched != nil:
		p.set(status.Watching, metav1.ConditionFalse, outcome.Of(unwatched).Worst().Reason, unwatched.Error())
	default:
		p.unset(status.Watching)
	}
}

// spoke reports whether the stored Ready is ours.
func (p *sheet) spoke() bool {
	for _, r := range ReadRecords(p.at.Stored) {
		if slices.Contains(r.Sets, status.Ready) {
			return p.plan.Owns(r.Owner)
		}
	}
	return true
}

func (p *sheet) setState(state status.State, reason, text string) {
	if state == status.StateReady {
		p.set(status.Ready, metav1.ConditionTrue, reason, "")
	} else {
		p.set(status.Ready, metav1.ConditionFalse, reason, text)
	}
	if state == status.StateWaiting || state == status.StateRetrying {
		p.set(status.Reconciling, metav1.ConditionTrue, string(state), text)
	} else {
		p.unset(status.Reconciling)
	}
	if state == status.StateStalled || state == status.StateOverdue {
		p.set(status.Stalled, metav1.ConditionTrue, reason, text)
	} else {
		p.unset(status.Stalled)
	}
}

func (p *sheet) setProgress(records []Record, v *verdict) {
	if len(records) == 0 {
		p.unset(status.Progress)
		return
	}
	texts := make([]string, len(records))
	for i, r := range records {
		texts[i] = r.String()
	}
	lead := Lead(records)
	s, reason := lead.heading()
	c := p.set(status.Progress, s, reason, strings.Join(texts, fieldSeparator))
	if since := cmp.Or(v.since, lead.StepSince); c != nil && lead.Owner == p.plan.Owner && v.state != status.StatePaused && !since.IsZero() && !since.Equal(c.LastTransitionTime.Time) {
		c.LastTransitionTime = metav1.NewTime(since)
	}
}

// setAbandoned adds the steps just given up to those that were before.
func (p *sheet) setAbandoned() {
	var text string
	if old := meta.FindStatusCondition(p.at.Stored, status.Abandoned); old != nil {
		text = old.Message
	}
	for _, n := range p.abandoned {
		// A write whose reply was lost may have stored it.
		if line := status.Message(n.Message, status.MaxMessage); !strings.HasSuffix(text, line) {
			text += "\n" + line
			p.set(status.Abandoned, metav1.ConditionTrue, n.Step, text)
		}
	}
}

// checked returns the reported conditions to set. A condition that an earlier pass reported and this one did not is
// removed if this pass succeeded. Otherwise it becomes Unknown.
func (p *sheet) checked(ours *Record) []metav1.Condition {
	reports, why := merged(p.facts, p.reports), p.write.purpose
	for _, c := range reports {
		ours.claim(c.Type, meta.FindStatusCondition(p.facts, c.Type) == nil)
	}
	for _, name := range ours.Sets {
		switch {
		case slices.Contains(status.Types, name), meta.FindStatusCondition(reports, name) != nil, why != settling && why != parting:
		case p.outcome.Done():
			ours.claim(name, false)
			p.unset(name)
		case meta.FindStatusCondition(p.all, name) != nil:
			reports = append(reports, metav1.Condition{Type: name, Status: metav1.ConditionUnknown, Reason: "NotChecked", Message: status.NotChecked})
		}
	}
	return slices.DeleteFunc(reports, func(c metav1.Condition) bool { return c.Status == "" })
}

// unwatched returns why some of the pass's dependencies cannot be watched. A missing CRD counts only if the pass
// failed for it, since a pass may just be checking whether an optional kind exists.
func (p *sheet) unwatched() error {
	needsKind := slices.ContainsFunc(p.outcome.Parts, func(part outcome.Part) bool { return meta.IsNoMatchError(part.Err) })
	all := slices.DeleteFunc(slices.Clone(p.at.UnwatchedReads), func(err error) bool { return meta.IsNoMatchError(err) && !needsKind })
	all = append(all, p.at.UnwatchedKinds...)
	slices.SortFunc(all, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(slices.CompactFunc(all, func(a, b error) bool { return a.Error() == b.Error() })...)
}

// set returns the condition, or nil if that type does not go on the object.
func (p *sheet) set(conditionType string, s metav1.ConditionStatus, reason, text string) *metav1.Condition {
	if !p.plan.writes(conditionType) {
		return nil
	}
	c := metav1.Condition{Type: conditionType, Status: s, Reason: reason, Message: status.Message(text, status.MaxMessage), ObservedGeneration: p.Seen.Generation}
	status.Stamp(&c, p.at.Stored, p.at.Now)
	p.unset(conditionType)
	p.all = append(p.all, c)
	return &p.all[len(p.all)-1]
}

func (p *sheet) unset(conditionType string) {
	if p.plan.writes(conditionType) {
		p.all = slices.DeleteFunc(p.all, func(c metav1.Condition) bool { return c.Type == conditionType })
	}
}

// merged returns a new list, in which the later conditions replace the earlier ones of their types.
func merged(earlier, later []metav1.Condition) []metav1.Condition {
	kept := slices.DeleteFunc(slices.Clone(earlier), func(c metav1.Condition) bool { return meta.FindStatusCondition(later, c.Type) != nil })
	return append(kept, later...)
}
