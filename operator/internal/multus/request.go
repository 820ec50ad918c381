package multus

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

// MaxRequests is the most attachments that one pod may ask for. Multus has no limit; ours bounds what one
// annotation can make a controller read.
const MaxRequests = 256

const maxInterfaceBytes = 15

// A Request is one attachment that a pod asks for.
type Request struct {
	Network types.NamespacedName
	// Interface is empty if Multus is to choose, and its choice cannot be predicted.
	Interface string
	IPs       []netip.Addr
	MAC       net.HardwareAddr
}

// String returns the short form.
func (r Request) String() string {
	if r.Interface == "" {
		return r.Network.String()
	}
	return r.Network.String() + "@" + r.Interface
}

// ParseRequests reads a NetworksAnnotation of a pod in the given namespace. It fails wherever Multus is sure to.
func ParseRequests(annotation, namespace string) ([]Request, error) {
	switch {
	case annotation == "":
		return nil, nil
	case strings.ContainsAny(annotation, `[{"`):
		return parseJSON(annotation, namespace)
	default:
		return ParseShort(strings.SplitN(annotation, ",", MaxRequests+1), namespace)
	}
}

// ParseDefaultNetwork reads a DefaultNetworkAnnotation, whose names are relative to Multus's own namespace.
// It returns at most one request.
func ParseDefaultNetwork(annotation, multusNamespace string) ([]Request, error) {
	requests, err := ParseRequests(annotation, multusNamespace)
	if len(requests) > 1 {
		return nil, fmt.Errorf("%d networks are named, and only one can be the default", len(requests))
	}
	return requests, err
}

// ParseShort reads items of the form [namespace/]name[@interface].
func ParseShort(items []string, namespace string) ([]Request, error) {
	return parseEach(items, func(item string) (Request, error) {
		if strings.Count(item, "/") > 1 || strings.Count(item, "@") > 1 {
			return Request{}, fmt.Errorf("%.80q is not of the form [namespace/]name[@interface]", item)
		}
		ns, rest, qualified := strings.Cut(item, "/")
		if !qualified {
			ns, rest = "", item
		}
		name, iface, _ := strings.Cut(rest, "@")
		name = strings.TrimSpace(name)
		if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
			return Request{}, fmt.Errorf("name %.80q is not a DNS label (a name with dots needs the JSON form)", name)
		}
		return Request{
			Network:   types.NamespacedName{Namespace: cmp.Or(strings.TrimSpace(ns), namespace), Name: name},
			Interface: strings.TrimSpace(iface),
		}, nil
	})
}

// element is an entry of the JSON form. The fields that we do not use are here because Multus refuses
// a value of the wrong type.
type element struct {
	Name             string   `json:"name"`
	Namespace        string   `json:"namespace"`
	Interface        string   `json:"interface"`
	InterfaceRequest string   `json:"interfaceRequest"`
	IPs              []string `json:"ips"`
	MAC              string   `json:"mac"`
	InfinibandGUID   string   `json:"infiniband-guid"`
	DefaultRoute     []net.IP `json:"default-route"`

	PortMappings []struct {
		HostPort, ContainerPort int
		Protocol, HostIP        string
	} `json:"portMappings"`
	Bandwidth struct{ IngressRate, IngressBurst, EgressRate, EgressBurst int64 } `json:"bandwidth"`
	CNIArgs   map[string]json.RawMessage                                         `json:"cni-args"`
	DeviceID  string                                                             `json:"deviceID"`
}

func parseJSON(annotation, namespace string) ([]Request, error) {
	var elements []element
	if err := unmarshalArray(annotation, &elements); err != nil {
		return nil, err
	}
	routed := map[bool]bool{} // by whether the gateway is IPv4
	return parseEach(elements, func(e element) (r Request, err error) {
		r.Network = types.NamespacedName{Namespace: cmp.Or(e.Namespace, namespace), Name: e.Name}
		r.Interface = cmp.Or(e.Interface, e.InterfaceRequest)
		if r.IPs, err = parseAddresses(e.IPs); err != nil {
			return r, err
		}
		if r.MAC, err = parseMAC("mac", e.MAC); err != nil {
			return r, err
		}
		for _, gateway := range e.DefaultRoute {
			v4 := gateway.To4() != nil
			if routed[v4] {
				return r, fmt.Errorf("default-route %s is the pod's second of its address family", gateway)
			}
			routed[v4] = true
		}
		_, err = parseMAC("infiniband-guid", e.InfinibandGUID)
		return r, err
	})
}

// parseEach applies the rules that the two forms share.
func parseEach[T any](items []T, parse func(T) (Request, error)) ([]Request, error) {
	if len(items) > MaxRequests {
		return nil, fmt.Errorf("more than %d attachments are asked for", MaxRequests)
	}
	var requests []Request
	interfaces := map[string]bool{}
	for i, item := range items {
		r, err := parse(item)
		if err == nil {
			err = r.validate(interfaces)
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		interfaces[r.Interface] = true
		requests = append(requests, r)
	}
	return requests, nil
}

func (r Request) validate(taken map[string]bool) error {
	switch {
	case r.Network.Name == "":
		return errors.New("it names no network")
	case len(validation.IsDNS1123Subdomain(r.Network.Name)) > 0:
		return fmt.Errorf("%.80q cannot be the name of a NetworkAttachmentDefinition", r.Network.Name)
	case len(validation.IsDNS1123Label(r.Network.Namespace)) > 0:
		return fmt.Errorf("%.80q cannot be the name of a namespace", r.Network.Namespace)
	case !validInterface(r.Interface):
		return fmt.Errorf("interface %.80q must be at most %d bytes, with no space or /", r.Interface, maxInterfaceBytes)
	case r.Interface != "" && taken[r.Interface]:
		return fmt.Errorf("interface %q is asked for twice", r.Interface)
	}
	return nil
}

func validInterface(name string) bool {
	return len(name) <= maxInterfaceBytes && !strings.ContainsFunc(name, func(r rune) bool { return r == '/' || unicode.IsSpace(r) })
}

// parseAddresses takes addresses with or without a prefix length, and drops it.
func parseAddresses(texts []string) ([]netip.Addr, error) {
	var addrs []netip.Addr
	for _, text := range texts {
		addr, err := netip.ParseAddr(text)
		if prefix, prefixErr := netip.ParsePrefix(text); prefixErr == nil {
			addr, err = prefix.Addr(), nil
		}
		if err != nil || addr.Zone() != "" {
			return nil, fmt.Errorf("%.80q is not an IP address", text)
		}
		addrs = append(addrs, addr.Unmap())
	}
	return addrs, nil
}

func parseMAC(key, text string) (net.HardwareAddr, error) {
	mac, err := net.ParseMAC(text)
	if err != nil && text != "" {
		return nil, fmt.Errorf("%s %.80q is not a hardware address", key, text)
	}
	return mac, nil
}

func unmarshalArray[T any](text string, into *[]T) error {
	if !strings.HasPrefix(strings.TrimSpace(text), "[") {
		return errors.New("JSON must be an array here")
	}
	return unmarshal(text, into)
}

// unmarshal words its errors for the author of the JSON, who does not know our Go types.
func unmarshal[T any](text string, into *T) error {
	err := json.Unmarshal([]byte(text), into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "the value"), wrong.Value)
	}
	if err != nil {
		return fmt.Errorf("not valid JSON: %.120s", err.Error()) // it may quote the input
	}
	return nil
}
