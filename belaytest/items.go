package belaytest

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// This file finds the loops of a clean run, and checks that one item does not hold up the others.

const orderMatters = " (if their order matters, see Search.Independent)"

func (tr *Trial) checkOthersGoOn(hit *call) {
	s := tr.search
	const heldUp = "one item that keeps failing holds up the others: %q was never tried"
	if s.Independent == "" {
		others := tr.callsThat(func(c *call) bool { return c.step == hit.step && c.kind() == hit.kind() && !c.disturbed })
		if like := s.likeItems(s.clean.callAt(hit.point)); len(like) > 0 && len(others) == 0 {
			tr.fail(heldUp+orderMatters, like[0].what)
		}
		return
	}
	for at := range s.clean.counts {
		if at.step == hit.step && strings.HasPrefix(hit.what, s.Independent) && strings.HasPrefix(at.what, s.Independent) && locked(tr, func() bool { return tr.counts[at] == 0 }) {
			tr.fail(heldUp, at.what)
		}
	}
}

// checkOthersDoNotWait judges a loop that makes one thing for each of several dependencies, and names it after that.
func (tr *Trial) checkOthersDoNotWait(missing created) {
	s := tr.search
	if s.Independent != "" {
		return
	}
	isFor := func(c *call, o created) bool { return tr.word(o).MatchString(c.about()) }
	for _, c := range s.clean.calls {
		if c.step != tr.step || !isFor(c, missing) {
			continue
		}
		for _, other := range s.likeItems(c) {
			hasItsOwn := slices.ContainsFunc(tr.createdSoFar(), func(o created) bool { return o.resource == missing.resource && isFor(other, o) && !isFor(c, o) })
			if hasItsOwn && !isFor(other, missing) && len(tr.callsThat(func(made *call) bool { return made.step == c.step && made.what == other.what })) == 0 {
				tr.fail("one item that waits for %s holds up the others: %q was never tried"+orderMatters, tr.nameOf(missing), other.what)
			}
		}
	}
}

// about is all that is known of the item that a call is for.
func (c *call) about() string { return c.what + " " + c.item + " " + c.made }

// inLoop reports whether a call is one of several to the same path, each about another item.
func (s *search) inLoop(c *call) bool {
	clean := s.clean.callAt(c.point)
	return slices.ContainsFunc(s.likeItems(clean), func(other *call) bool { return other.what == clean.what })
}

var ordinal = regexp.MustCompile(`[A-Za-z]*[-_]?\d+`)

// likeItems returns the writes that a loop in the clean run makes for the other items, beside c.
// Replicas, which differ only in a number that the scenario does not give, are no items: what ails one ails all.
func (s *search) likeItems(c *call) (like []*call) {
	if !c.writes || c.verb == "delete" || c.code >= http.StatusBadRequest || s.clean.steps[c.step].deletes {
		return nil
	}
	for _, other := range s.clean.calls {
		if other.step != c.step || other.pass != c.pass || other.nth == 0 || other.kind() != c.kind() {
			continue
		}
		a, b := c.about(), other.about()
		repeatable := c.item == s.twin.callAt(c.point).item || c.what != other.what
		if a != b && repeatable && (ordinal.ReplaceAllString(a, "") != ordinal.ReplaceAllString(b, "") || s.givesNumber(a, b)) {
			like = append(like, other)
		}
	}
	return like
}

// givesNumber reports whether the scenario's objects hold a numbered word that is in a and not in b.
func (s *search) givesNumber(a, b string) bool {
	given, _ := json.Marshal(slices.Collect(maps.Values(s.clean.originals))) // they have been sent as JSON
	return slices.ContainsFunc(ordinal.FindAllString(a, -1), func(word string) bool {
		return len(word) > 1 && !strings.Contains(b, word) && strings.Contains(string(given), word)
	})
}
