package state

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/belay-k8s/belay/internal/status"
)

// Memory is what is remembered of an object between turns. There is one for
// each object, so whatever only an unfinished one needs is behind a pointer.
type Memory struct {
	pace
	// Seen are the marks that the last pass read. Known is false until a pass has run.
	Seen  Marks
	Known bool
	// warned says that a Warning event has been sent, so the object's recovery needs an event too.
	warned bool
	// hushed says that the object is failing, but not yet for long enough to deserve an event. A restart forgets
	// this, and assumes that the event was sent.
	hushed bool
	// forced lets the next pass call through a budget's cool-down. A new spec, a deletion or a person's retry sets
	// it.
	forced bool
	// rewound says that the stored record has once lost steps under a pass. If that happens again, the cause is a
	// writer that overwrites the conditions, and starting over would never end.
	rewound bool

	trouble *trouble
	contest *contest
	// kept is progress that is not stored on the object, because a write failed or the kind has no Progress
	// condition.
	kept *progress
}

// trouble is remembered only while an object is not done.
type trouble struct {
	// cause is the last failure that was no mere timeout.
	cause string
	// tried names the step, once it has had an attempt that no budget refused.
	tried string
	// held is the last attempt's result. While a Retry-After forbids another attempt, a deadline is judged against
	// this one.
	held *attempt
}

func (m *Memory) changeTrouble() *trouble {
	var t trouble
	if m.trouble != nil {
		t = *m.trouble
	}
	m.trouble = &t
	return &t
}

// load reads the record from the object, and adds the progress that an earlier turn could not store.
func (s *State) load() {
	stored := s.plan.recordIn(s.at.Stored, s.at.Now)
	if s.progress = (progress{record: stored, stored: stored, inherited: stored.Children}); s.kept != nil {
		s.progress = *s.kept
		if !s.plan.writes(status.Progress) {
			s.stored = s.record
		}
		s.reload()
	}
	s.warned = s.warned || s.record.State.Troubled() && !s.hushed
	if s.trouble == nil && s.record.State != "" {
		s.trouble = &trouble{cause: s.storedCause()}
	}
}

// reload takes in the object's newer record, in which another leader may have finished steps.
//
// It reports whether the record has lost steps that the pass took as finished, as after a restore of etcd. What
// those steps did may be lost with them, so the pass's own steps then count for nothing.
func (s *State) reload() (rewound bool) {
	if !s.plan.writes(status.Progress) {
		return false
	}
	before := s.stored
	s.stored = s.plan.recordIn(s.at.Stored, s.at.Now)
	s.warned = s.warned || s.stored.State.Troubled() && !s.hushed
	children := s.record.Children.rebase(s.inherited, s.stored.Children)
	if rewound = !s.rewound && s.record.sameSequence(before) && len(before.finishedBeyond(s.stored)) > 0; rewound {
		s.rewound, s.record, s.step, s.abandoned, s.facts = true, s.stored, nil, nil, nil
	} else if s.record.sameSequence(s.stored) {
		s.record.Finished = slices.Concat(s.record.Finished, s.stored.finishedBeyond(s.record))
	}
	s.record.Children = children
	return rewound
}

// storedCause returns the last real failure from before a restart.
func (s *State) storedCause() string {
	ready, r := meta.FindStatusCondition(s.at.Stored, status.Ready), s.record
	if ready == nil || ready.Reason != r.Reason || r.Reason == reasonTimeout || r.State == status.StateWaiting && r.Reason == r.Step {
		return r.Cause
	}
	return status.Cut(ready.Message, status.MaxEventNote)
}

func (s *State) lastJudgedAnotherSpec() bool {
	ready := meta.FindStatusCondition(s.at.Stored, status.Ready)
	return ready != nil && s.plan.writes(status.Ready) && ready.ObservedGeneration != 0 && ready.ObservedGeneration != s.Seen.Generation
}

// keep remembers what the next turn cannot read from the object.
func (s *State) keep(saved bool) {
	if s.kept = nil; !saved || !s.plan.writes(status.Progress) && !s.record.empty() {
		kept := s.progress
		s.kept = &kept
	}
	switch {
	case s.outcome.Done():
		s.trouble = nil
	case s.Hold.IsZero():
		s.changeTrouble().held = nil
	default:
		held := s.attempt
		s.changeTrouble().held = &held
	}
}
