package infoblox

import "net/netip"

// A Record is a host record in a form that can be kept in a file. Its comment has the owners' marks.
type Record struct {
	Name      string       `json:"name"`
	Comment   string       `json:"comment"`
	DNS       bool         `json:"dns"`
	Addresses []netip.Addr `json:"addresses"`
}

// Load adds host records as they are, with no check.
func (g *Grid) Load(records ...Record) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range records {
		g.lastID++
		h := &host{id: g.lastID, name: r.Name, comment: r.Comment, dns: r.DNS}
		for _, ip := range r.Addresses {
			h.addresses = append(h.addresses, address{ip: ip})
		}
		g.hosts = append(g.hosts, h)
	}
}
