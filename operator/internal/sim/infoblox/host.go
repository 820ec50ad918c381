package infoblox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"go4.org/netipx"
)

type host struct {
	id            int
	name, comment string
	dns           bool
	addresses     []address
}

type address struct {
	ip  netip.Addr
	mac string
}

func (h *host) opaque() string { return fmt.Sprint("aG9zdA", h.id) }

func (h *host) view() string {
	if h.dns {
		return View
	}
	return " "
}

func (h *host) ref() string {
	return "record:host/" + h.opaque() + ":" + h.name + "/" + url.PathEscape(h.view())
}

// render returns the fields that a query asks for.
func (g *Grid) render(h *host, query url.Values) fields {
	all := fields{"name": h.name, "view": h.view(), "network_view": View, "configure_for_dns": h.dns, "comment": h.comment}
	if h.dns {
		all["zone"] = Zone
	}
	for _, a := range h.addresses {
		family := map[bool]string{true: "ipv4addr", false: "ipv6addr"}[a.ip.Is4()]
		entry := fields{"_ref": fmt.Sprintf("record:host_%s/YWRkcg:%s/%s", family, a.ip, h.name), family: a.ip, "host": h.name, "configure_for_dhcp": false}
		if a.mac != "" {
			entry["mac"] = a.mac
		}
		if g.opts.UUIDs {
			entry["uuid"] = fmt.Sprintf("%x", a.ip.As16())
		}
		list, _ := all[family+"s"].([]fields)
		all[family+"s"] = append(list, entry)
	}
	asked := cmp.Or(strings.Join(query["_return_fields"], ","), "name,view,ipv4addrs,ipv6addrs") + "," + strings.Join(query["_return_fields+"], ",")
	maps.DeleteFunc(all, func(name string, _ any) bool { return !slices.Contains(strings.Split(asked, ","), name) })
	all["_ref"] = h.ref()
	return all
}

func (g *Grid) answerHost(req *http.Request, opaque string) (any, *refusal) {
	query := req.URL.Query()
	i := slices.IndexFunc(g.hosts, func(h *host) bool { return h.opaque() == opaque })
	var h host
	switch {
	case opaque == "" && req.Method == http.MethodGet:
		if view := query.Get("network_view"); view != "" && view != View {
			return nil, notFound("View %s not found", view)
		}
		found := []fields{}
		for _, h := range g.hosts {
			if h.name == query.Get("name") {
				found = append(found, g.render(h, query))
			}
		}
		return found, nil
	case opaque == "" && req.Method == http.MethodPost:
		h = host{id: g.lastID + 1, dns: true}
	case i < 0:
		return nil, notFound("Reference record:host/%s not found", opaque)
	case req.Method == http.MethodGet:
		return g.render(g.hosts[i], query), nil
	case req.Method == http.MethodDelete:
		ref := g.hosts[i].ref()
		g.hosts = slices.Delete(g.hosts, i, i+1)
		return ref, nil
	default:
		h = *g.hosts[i]
	}

	if refused := g.write(&h, req); refused != nil {
		return nil, refused
	}
	if i < 0 {
		g.lastID++
		g.hosts = append(g.hosts, &h)
	} else {
		g.hosts[i] = &h
	}
	if query.Has("_return_fields") || query.Has("_return_fields+") {
		return g.render(&h, query), nil
	}
	return h.ref(), nil
}

// write applies the body of a POST or a PUT.
func (g *Grid) write(h *host, req *http.Request) *refusal {
	var body map[string]json.RawMessage
	if err := json.NewDecoder(req.Body).Decode(&body); err != nil {
		return badRequest("JSON Decoding: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(body)) {
		var err error
		switch value := body[name]; {
		case string(value) == "null":
			return badRequest("Invalid value for %s: null", name)
		case name == "zone":
			return badRequest("Field is not writable: zone")
		case name == "network_view" && req.Method == http.MethodPut:
			return badRequest("Field is not allowed for update: network_view")
		case name == "network_view", name == "view":
			if view := strings.Trim(string(value), `"`); view != View {
				return notFound("View %s not found", view)
			}
		case name == "name":
			err = json.Unmarshal(value, &h.name)
		case name == "comment":
			err = json.Unmarshal(value, &h.comment)
		case name == "configure_for_dns":
			err = json.Unmarshal(value, &h.dns)
		case name == "ipv4addrs", name == "ipv6addrs":
			if refused := g.writeAddresses(h, strings.TrimSuffix(name, "s"), value); refused != nil {
				return refused
			}
		case !slices.Contains([]string{"_ref", "aliases", "extattrs", "disable", "ttl", "use_ttl"}, name):
			return badRequest("Unknown argument/field: '%s'", name)
		}
		if err != nil {
			return badRequest("Invalid value for %s: %v", name, err)
		}
	}
	namesake := func(other *host) bool {
		return other.id != h.id && other.name == h.name && (g.opts.UniqueNames || other.dns && h.dns)
	}
	switch {
	case len(h.addresses) == 0:
		return badData("A host record needs at least one address.")
	case h.dns && !inZone(h.name):
		return conflict("The action is not allowed. A parent was not found.")
	case slices.ContainsFunc(g.hosts, namesake):
		return conflict("The record '%s' already exists.", h.name)
	}
	return nil
}

// writeAddresses replaces the list of one family.
func (g *Grid) writeAddresses(h *host, family string, value json.RawMessage) *refusal {
	var list []map[string]json.RawMessage
	if err := json.Unmarshal(value, &list); err != nil {
		return badRequest("Invalid value for %ss: %v", family, err)
	}
	h.addresses = slices.DeleteFunc(slices.Clone(h.addresses), func(a address) bool { return a.ip.Is4() == (family == "ipv4addr") })
	for _, entry := range list {
		for _, readOnly := range []string{"host", "uuid"} {
			if _, ok := entry[readOnly]; ok {
				return badRequest("Field is not writable: %s", readOnly)
			}
		}
		ip, refused := g.resolve(h, entry[family])
		if refused != nil {
			return refused
		}
		h.addresses = append(h.addresses, address{ip, strings.Trim(string(entry["mac"]), `"`)})
	}
	return nil
}

// resolve reads an address, or next-available in either of its forms.
func (g *Grid) resolve(h *host, value json.RawMessage) (netip.Addr, *refusal) {
	var call struct {
		Of struct {
			Network string `json:"network"`
		} `json:"_object_parameters"`
		With struct {
			Exclude []netip.Addr `json:"exclude"`
		} `json:"_parameters"`
	}
	var ip netip.Addr
	if json.Unmarshal(value, &ip) == nil && ip.IsValid() {
		return ip, nil
	}
	if arguments, inline := strings.CutPrefix(strings.Trim(string(value), `"`), "func:nextavailableip:"); inline {
		call.Of.Network, _, _ = strings.Cut(arguments, ",")
	} else if err := json.Unmarshal(value, &call); err != nil {
		return ip, badRequest("Invalid value for an address: %s", value)
	}
	if !slices.Contains(g.opts.Networks, call.Of.Network) {
		return ip, badData("No network/range found for specified parameters")
	}

	taken := map[netip.Addr]bool{}
	for _, other := range append(slices.Clip(g.hosts), h) {
		for _, a := range other.addresses {
			taken[a.ip] = true
		}
	}
	network := netip.MustParsePrefix(call.Of.Network)
	for ip = network.Addr().Next(); network.Contains(ip) && ip != netipx.PrefixLastIP(network); ip = ip.Next() {
		if !taken[ip] && !slices.Contains(call.With.Exclude, ip) {
			return ip, nil
		}
	}
	const full = "Cannot find 1 available IP address(es) in this network."
	if g.opts.FullIsConflict {
		return ip, conflict(full)
	}
	return ip, badData(full)
}
