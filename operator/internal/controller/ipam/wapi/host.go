package wapi

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// A Host is a host record, as it was read. One with no Ref is yet to be created.
type Host struct {
	Ref         string `json:"_ref"`
	Name        string `json:"name"`
	NetworkView string `json:"network_view"`
	DNS         bool   `json:"configure_for_dns"`
	DNSView     string `json:"view"`
	Comment     string `json:"comment"`

	IPv4 []hostAddress `json:"ipv4addrs"`
	IPv6 []hostAddress `json:"ipv6addrs"`
}

// hostAddress has the fields that the grid sent, so that writing a list back loses nobody's MAC address.
type hostAddress map[string]json.RawMessage

func (a hostAddress) addr() (addr netip.Addr) {
	if json.Unmarshal(a["ipv4addr"], &addr) != nil && json.Unmarshal(a["ipv6addr"], &addr) != nil {
		return netip.Addr{}
	}
	return addr
}

// writable are the fields of an address that may be sent back. The grid refuses the others, and new versions add some, such as uuid.
var writable = strings.Fields(`_ref configure_for_dhcp match_client reserved_interface use_for_ea_inheritance
	options use_options logic_filter_rules use_logic_filter_rules
	ipv4addr mac bootfile use_bootfile bootserver use_bootserver nextserver use_nextserver deny_bootp use_deny_bootp
	ignore_client_requested_options use_ignore_client_requested_options enable_pxe_lease_time pxe_lease_time use_pxe_lease_time
	ipv6addr duid address_type ipv6prefix ipv6prefix_bits domain_name use_domain_name domain_name_servers use_domain_name_servers
	preferred_lifetime use_preferred_lifetime valid_lifetime use_valid_lifetime`)

// IsBound reports whether an address of the record has a MAC address or a DUID.
func (h Host) IsBound(addr netip.Addr) bool {
	return slices.ContainsFunc(slices.Concat(h.IPv4, h.IPv6), func(a hostAddress) bool {
		return a.addr() == addr && slices.ContainsFunc([]string{"mac", "duid"}, func(field string) bool {
			var id string
			return json.Unmarshal(a[field], &id) == nil && strings.Trim(id, "0:") != ""
		})
	})
}

// Addresses returns the record's addresses of both families.
func (h Host) Addresses() (all []netip.Addr) {
	for _, a := range slices.Concat(h.IPv4, h.IPv6) {
		all = append(all, a.addr())
	}
	return all
}

// hostBody is what may be written. A nil list is left out, and an empty one sent.
type hostBody struct {
	Name        string        `json:"name,omitempty"`
	NetworkView string        `json:"network_view,omitempty"`
	DNS         *bool         `json:"configure_for_dns,omitempty"`
	DNSView     string        `json:"view,omitempty"`
	Comment     string        `json:"comment"`
	IPv4        []hostAddress `json:"ipv4addrs,omitzero"`
	IPv6        []hostAddress `json:"ipv6addrs,omitzero"`
}

func (h Host) body(without netip.Addr) *hostBody {
	rest := func(list []hostAddress) []hostAddress {
		kept := []hostAddress{}
		for _, a := range list {
			if a.addr() != without {
				maps.DeleteFunc(a, func(field string, _ json.RawMessage) bool { return !slices.Contains(writable, field) })
				kept = append(kept, a)
			}
		}
		return kept
	}
	return &hostBody{Comment: h.Comment, IPv4: rest(h.IPv4), IPv6: rest(h.IPv6)}
}

// add appends an address to the list of another's family.
func (b *hostBody) add(like netip.Addr, address json.RawMessage) {
	if like.Is4() {
		b.IPv4 = append(b.IPv4, hostAddress{"ipv4addr": address})
	} else {
		b.IPv6 = append(b.IPv6, hostAddress{"ipv6addr": address})
	}
}

const hostFields = "name,network_view,configure_for_dns,view,comment,ipv4addrs,ipv6addrs"

// FindHosts returns the records of a name. Without DNS there may be several.
func (c *Client) FindHosts(ctx context.Context, networkView, name string) ([]Host, error) {
	hosts, err := call[[]Host](ctx, c, http.MethodGet, "record:host", url.Values{"name": {name}, "network_view": {networkView}, "_return_fields": {hostFields}}, nil)
	if IsNotFound(err) {
		return nil, nil // the view is gone, and its records with it
	}
	return hosts, err
}

// AddAddress stores h, with its comment and the next free address of a network, in one request. If exclude is
// valid, the grid is asked to pass over it.
func (c *Client) AddAddress(ctx context.Context, h Host, network netip.Prefix, exclude netip.Addr) (Host, error) {
	next, err := nextAvailable(h.NetworkView, network, exclude)
	if err != nil {
		return Host{}, err
	}
	body := h.body(netip.Addr{})
	body.add(network.Addr(), next)
	method, target := http.MethodPut, h.Ref
	if h.Ref == "" {
		method, target = http.MethodPost, "record:host"
		body.Name, body.NetworkView, body.DNS, body.DNSView = h.Name, h.NetworkView, &h.DNS, h.DNSView
	}
	reply, err := call[struct{ Result Host }](ctx, c, method, target, url.Values{"_return_fields": {hostFields}, "_return_as_object": {"1"}}, body)
	return reply.Result, err
}

func nextAvailable(view string, network netip.Prefix, exclude netip.Addr) (json.RawMessage, error) {
	if !exclude.IsValid() {
		return json.Marshal(fmt.Sprintf("func:nextavailableip:%s,%s", network, view))
	}
	return json.Marshal(map[string]any{
		"_object_function": "next_available_ip", "_result_field": "ips", "_parameters": map[string][]netip.Addr{"exclude": {exclude}},
		"_object": networkType(network), "_object_parameters": map[string]string{"network": network.String(), "network_view": view},
	})
}

// SetComment stores h's comment.
func (c *Client) SetComment(ctx context.Context, h Host) error {
	_, err := call[string](ctx, c, http.MethodPut, h.Ref, nil, &hostBody{Comment: h.Comment})
	return err
}

// ReplaceAddress stores h, with its comment and with one address in place of another.
func (c *Client) ReplaceAddress(ctx context.Context, h Host, old, addr netip.Addr) error {
	body := h.body(old)
	body.add(addr, fmt.Appendf(nil, "%q", addr))
	_, err := call[string](ctx, c, http.MethodPut, h.Ref, nil, body)
	return err
}

// RemoveAddress stores h, with its comment and without addr, or deletes it if that was its last address.
func (c *Client) RemoveAddress(ctx context.Context, h Host, addr netip.Addr) error {
	method, body := http.MethodPut, h.body(addr)
	if len(body.IPv4)+len(body.IPv6) == 0 {
		method, body = http.MethodDelete, nil
	}
	_, err := call[string](ctx, c, method, h.Ref, nil, body)
	return err
}
