package multus

import (
	"fmt"
	"net"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// An Attachment is an entry of Multus's answer: one interface in the pod's sandbox.
type Attachment struct {
	Network   types.NamespacedName
	Interface string
	IPs       []netip.Addr
	MAC       net.HardwareAddr
	// Default marks the cluster network, whose name is its CNI config's.
	Default bool
}

// ParseStatus reads a StatusAnnotation of a pod in the given namespace.
func ParseStatus(annotation, namespace string) ([]Attachment, error) {
	if annotation == "" {
		return nil, nil
	}
	var entries []struct {
		Name      string   `json:"name"`
		Interface string   `json:"interface"`
		IPs       []string `json:"ips"`
		MAC       string   `json:"mac"`
		Default   bool     `json:"default"`
	}
	if err := unmarshalArray(annotation, &entries); err != nil {
		return nil, err
	}
	var attachments []Attachment
	for i, e := range entries {
		ns, name, qualified := strings.Cut(e.Name, "/")
		if !qualified {
			ns, name = namespace, e.Name
		}
		ips, err := parseAddresses(e.IPs)
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		mac, _ := net.ParseMAC(e.MAC) // Plugins report what they like here. It matters only if one was requested.
		attachments = append(attachments, Attachment{
			Network:   types.NamespacedName{Namespace: ns, Name: name},
			Interface: e.Interface,
			IPs:       ips,
			MAC:       mac,
			Default:   e.Default,
		})
	}
	return attachments, nil
}
