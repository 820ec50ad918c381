package state

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/belay-k8s/belay/internal/status"
)

// The message of Progress is a list of fields, of which a reader skips those that it does not know. Each "by" starts a record:
//
//	by example.com/db; state Retrying RemovingDNS; cleanup; finished Dropping; step RemovingDNS since T; deadline T; giveup T; sets Ready
//	by example.com/db; state Waiting NotFound; waiting for KEY since T; deadline T; generation 3; sets LoginReady Ready
//	by example.com/app; for 1.2; finished Migrating; children apps/v1/Deployment batch/v1/Job; ran migrate for 1.2
//
// Format 1 had one record, with no "by". It had only "cleanup", "step", "waiting", "deadline", "generation", and "finished" with just the last step.
const fieldSeparator = "; "

const maxField = 320 // room for any reference

// storable returns text in a form that survives as a field.
func storable(text string) string {
	return status.Cut(strings.Join(strings.Fields(strings.ReplaceAll(strings.ToValidUTF8(text, "?"), ";", ",")), " "), maxField)
}

// Word returns text in a form that survives as a field, and that no other text has.
func Word(text string) string {
	if word := url.PathEscape(text); len(word) <= 2*sha256.Size {
		return word
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func (r Record) String() string {
	if r.text != "" {
		return r.text
	}
	var fields []string
	add := func(when bool, words ...string) {
		if when {
			fields = append(fields, strings.Join(words, " "))
		}
	}
	stamp := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	add(true, "by", r.Owner)
	add(r.State != "", "state", string(r.State), r.Reason)
	add(r.Cleanup, "cleanup")
	add(r.Key != "", "for", r.Key)
	add(len(r.Finished) > 0, "finished", strings.Join(r.Finished, " "))
	add(r.Step != "", "step", r.Step, "since", stamp(r.StepSince))
	for _, w := range r.Waits {
		add(true, "waiting for", w.Key, "since", stamp(w.Since))
	}
	add(!r.Deadline.IsZero(), "deadline", stamp(r.Deadline))
	add(!r.GiveUpAt.IsZero(), "giveup", stamp(r.GiveUpAt))
	// A condition type of the author's own may have no observedGeneration.
	add(len(r.Waits) > 0, "generation", strconv.FormatInt(r.Generation, 10))
	add(!r.PausedSince.IsZero(), "paused", stamp(r.PausedSince))
	add(len(r.Sets) > 0, "sets", strings.Join(r.Sets, " "))
	add(len(r.Children.Places) > 0, "children", strings.Join(r.Children.Places, " "))
	for _, job := range slices.Sorted(maps.Keys(r.Children.Jobs)) {
		add(true, "ran", job, "for", r.Children.Jobs[job])
	}
	add(r.Cause != "", "cause", r.Cause)
	return strings.Join(fields, fieldSeparator)
}

// ReadRecords parses the Progress condition. A field that is damaged counts as absent.
func ReadRecords(conditions []metav1.Condition) []Record {
	c := meta.FindStatusCondition(conditions, status.Progress)
	if c == nil {
		return nil
	}
	var records []Record
	for field := range strings.SplitSeq(c.Message, fieldSeparator) {
		name, value, _ := strings.Cut(field, " ")
		if name == "by" || records == nil {
			records = append(records, Record{})
		}
		r := &records[len(records)-1]
		if r.text != "" {
			r.text += fieldSeparator
		}
		r.text += field
		r.read(name, value)
	}
	return records
}

func (r *Record) read(name, value string) {
	switch name {
	case "by":
		r.Owner = value
	case "state":
		state, reason, _ := strings.Cut(value, " ")
		r.State, r.Reason = status.State(state), reason
	case "cleanup":
		r.Cleanup = true
	case "finished":
		r.Finished = strings.Fields(value)
	case "step":
		if step, since, ok := cutSince(value); ok {
			r.Step, r.StepSince = step, since
		}
	case "waiting":
		if key, since, ok := cutSince(strings.TrimPrefix(value, "for ")); ok {
			r.Waits = append(r.Waits, Wait{key, since})
		}
	case "deadline":
		r.Deadline, _ = time.Parse(time.RFC3339, value)
	case "giveup":
		r.GiveUpAt, _ = time.Parse(time.RFC3339, value)
	case "generation":
		r.Generation, _ = strconv.ParseInt(value, 10, 64)
	case "paused":
		r.PausedSince, _ = time.Parse(time.RFC3339, value)
	case "sets":
		r.Sets = strings.Fields(value)
	case "for":
		r.Key = value
	case "children":
		r.Children.Places = strings.Fields(value)
	case "ran":
		if job, version, ok := strings.Cut(value, " for "); ok {
			r.Children.Jobs = labels.Merge(r.Children.Jobs, labels.Set{job: version})
		}
	case "cause":
		r.Cause = value
	}
}

func cutSince(text string) (what string, since time.Time, ok bool) {
	const word = " since "
	i := strings.LastIndex(text, word)
	if i < 0 {
		return "", time.Time{}, false
	}
	since, err := time.Parse(time.RFC3339, text[i+len(word):])
	return text[:i], since, err == nil
}
