package multus

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// A Match is a request and the entry of the answer that belongs to it.
type Match struct {
	Request Request
	// Attachment is nil if the answer has none for the request.
	Attachment *Attachment
	// Lack says what Attachment should have and does not, such as "an address".
	Lack string
}

// OK reports whether the request is met.
func (m Match) OK() bool { return m.Attachment != nil && m.Lack == "" }

// Found returns the request with the interface that it was given.
func (m Match) Found() Request {
	if m.Attachment != nil && validInterface(m.Attachment.Interface) {
		m.Request.Interface = m.Attachment.Interface
	}
	return m.Request
}

// MatchAll gives each request an attachment of its own, and returns them in the requests' order.
func MatchAll(requests []Request, attachments []Attachment, needsIP func(Request) bool) []Match {
	matches := make([]Match, len(requests))
	queue := make([]*Match, len(requests))
	for i, r := range requests {
		matches[i].Request, queue[i] = r, &matches[i]
	}
	slices.SortStableFunc(queue, func(a, b *Match) int { return cmp.Compare(b.Request.pickiness(), a.Request.pickiness()) })

	used := make([]bool, len(attachments))
	take := func(m *Match, settle bool) {
		for i := range attachments {
			a := &attachments[i]
			if used[i] || a.Default || !m.Request.names(a) {
				continue
			}
			if lack := m.Request.lack(a, needsIP(m.Request)); lack == "" || settle {
				used[i], m.Attachment, m.Lack = true, a, lack
				return
			}
		}
	}
	// One attachment can yield several entries, so an entry that meets the request comes before one that is
	// merely next. An interface's name is its owner's either way.
	for _, m := range queue {
		take(m, m.Request.Interface != "")
	}
	for _, m := range queue {
		if m.Attachment == nil {
			take(m, true)
		}
	}
	return matches
}

// Unlisted returns the matches that have no attachment, although the pod's own requests ask for them.
func Unlisted(matches []Match, requests []Request) (unlisted []*Match) {
	spare := map[types.NamespacedName]int{}
	for _, r := range requests {
		spare[r.Network]++
	}
	for _, m := range matches {
		if m.Attachment != nil {
			spare[m.Request.Network]--
		}
	}
	for i, m := range matches {
		asked := slices.ContainsFunc(requests, func(r Request) bool { return r.String() == m.Request.String() })
		if m.Attachment == nil && asked && spare[m.Request.Network] > 0 {
			spare[m.Request.Network]--
			unlisted = append(unlisted, &matches[i])
		}
	}
	return unlisted
}

// Refine returns wanted with the interface, addresses and MAC that the pod's own requests add to each.
func Refine(wanted, requests []Request) []Request {
	offers := make([]Attachment, len(requests))
	for i, r := range requests {
		offers[i] = Attachment{Network: r.Network, Interface: r.Interface, IPs: r.IPs, MAC: r.MAC}
	}
	refined := slices.Clone(wanted)
	for i, m := range MatchAll(wanted, offers, func(Request) bool { return false }) {
		if a := m.Attachment; a != nil {
			refined[i] = Request{Network: a.Network, Interface: a.Interface, IPs: a.IPs, MAC: a.MAC}
		}
	}
	return refined
}

// pickiness orders requests so that one that would take any entry does not take another's only one.
func (r Request) pickiness() int {
	switch {
	case r.Interface != "":
		return 2
	case len(r.IPs) > 0 || len(r.MAC) > 0:
		return 1
	}
	return 0
}

func (r Request) names(a *Attachment) bool {
	return a.Network == r.Network && (r.Interface == "" || a.Interface == r.Interface)
}

func (r Request) lack(a *Attachment, needsIP bool) string {
	for _, ip := range r.IPs {
		if !slices.Contains(a.IPs, ip) {
			return fmt.Sprintf("the requested address %s", ip)
		}
	}
	if len(r.MAC) > 0 && !bytes.Equal(r.MAC, a.MAC) {
		return fmt.Sprintf("the requested MAC address %s", r.MAC)
	}
	if needsIP && len(a.IPs) == 0 {
		return "an address"
	}
	return ""
}
