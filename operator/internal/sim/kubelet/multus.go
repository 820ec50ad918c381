package kubelet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"

	nadv1 "github.com/k8snetworkplumbingwg/network-attachment-definition-client/pkg/apis/k8s.cni.cncf.io/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/belay-k8s/belay/operator/internal/multus"
)

// Values in a network's config that the played node lacks.
const (
	AbsentLink   = "absent0"
	AbsentPlugin = "absent"
)

const (
	clusterNetwork = "cluster"
	clusterRange   = "10.244.0.0/16"
)

// attach returns Multus's answer, or the error of the first attachment that fails.
func (p *player) attach(ctx context.Context, pod *corev1.Pod, podIP netip.Addr) (string, error) {
	requests, err := multus.ParseRequests(pod.Annotations[multus.NetworksAnnotation], pod.Namespace)
	if err != nil {
		return "", fmt.Errorf("parsePodNetworkAnnotation: %w", err)
	}
	answer := []nadv1.NetworkStatus{{Name: clusterNetwork, Interface: "eth0", IPs: []string{podIP.String()}, Default: true}}
	for i, r := range requests {
		if p.NamespaceIsolation && r.Network.Namespace != pod.Namespace && r.Network.Namespace != metav1.NamespaceDefault {
			return "", fmt.Errorf("namespace isolation enabled, annotation violates permission, pod is in namespace %s but refers to target namespace %s",
				pod.Namespace, r.Network.Namespace)
		}
		var nad nadv1.NetworkAttachmentDefinition
		if err := p.client.Get(ctx, r.Network, &nad); err != nil {
			return "", fmt.Errorf("cannot find a network-attachment-definition (%s) in namespace (%s): %w", r.Network.Name, r.Network.Namespace, err)
		}
		config, err := multus.ParseConfig(nad.Spec.Config, nad.Name)
		if err != nil {
			return "", fmt.Errorf("error loading the delegate's config: %w", err)
		}
		ips, err := p.runPlugin(pod, r, nad.Spec.Config)
		if err != nil {
			return "", fmt.Errorf("error adding container to network %q: %w", config.Name, err)
		}
		if unreported(nad.Spec.Config) {
			continue
		}
		entry := nadv1.NetworkStatus{Name: r.Network.String(), Interface: cmp.Or(r.Interface, fmt.Sprint("net", i+1)), Mac: r.MAC.String()}
		for _, ip := range ips {
			entry.IPs = append(entry.IPs, ip.String())
		}
		answer = append(answer, entry)
	}
	text, err := json.Marshal(answer)
	return string(text), err
}

// unreported is whether Multus leaves a network out of its answer, as it does if the plugin's result has no interfaces.
func unreported(config string) bool {
	var c struct{ CNIVersion string }
	return json.Unmarshal([]byte(config), &c) == nil && c.CNIVersion < "0.3.0"
}

// runPlugin understands a single plugin with an optional ipam.range. Any other config yields no address.
func (p *player) runPlugin(pod *corev1.Pod, r multus.Request, config string) ([]netip.Addr, error) {
	var plugin struct {
		Type, Master string
		IPAM         struct{ Range string }
	}
	if err := json.Unmarshal([]byte(cmp.Or(config, "{}")), &plugin); err != nil {
		return nil, err
	}
	switch {
	case plugin.Type == AbsentPlugin:
		return nil, fmt.Errorf("failed to find plugin %q in path [/opt/cni/bin]", plugin.Type)
	case plugin.Master == AbsentLink:
		return nil, errors.New("Link not found") //nolint:staticcheck // The real text.
	case len(r.IPs) > 0 || plugin.IPAM.Range == "":
		return r.IPs, nil
	}
	ip, err := p.addresses.allocate(pod, r.Network.String(), plugin.IPAM.Range)
	return []netip.Addr{ip}, err
}

type lease struct {
	network string
	addr    netip.Addr
}

// addresses needs no lock: the player has one worker.
type addresses map[lease]types.UID

func (a addresses) allocate(pod *corev1.Pod, network, cidr string) (netip.Addr, error) {
	prefix, err := netip.ParsePrefix(cidr)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("invalid CIDR %s: %w", cidr, err)
	}
	// The first and last addresses of a range are not handed out.
	for addr := prefix.Masked().Addr().Next(); prefix.Contains(addr.Next()); addr = addr.Next() {
		if _, taken := a[lease{network, addr}]; !taken {
			a[lease{network, addr}] = pod.UID
			return addr, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("error at storage engine: Could not allocate IP in range: %s", prefix)
}

func (a addresses) release(pod *corev1.Pod) {
	maps.DeleteFunc(a, func(_ lease, holder types.UID) bool { return holder == pod.UID })
}
