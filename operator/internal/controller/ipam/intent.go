package ipam

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
)

const (
	// annotationIntent is stored on a claim before anything is made in a grid, and copied to its IPAddress.
	// A claim's status has no room for it, and would not survive clusterctl move.
	annotationIntent = "belay.dev/infoblox-record"
	indexHostname    = "belay.dev/hostname"
	maxOwnerHops     = 5
)

// An intent is all that it takes to find a claim's record again, even without the pool.
type intent struct {
	Instance    string `json:"instance"`
	NetworkView string `json:"networkView"`
	// DNSView is empty for a record without DNS.
	DNSView  string `json:"dnsView,omitempty"`
	Hostname string `json:"hostname"`
	// Nonce tells the claim from its namesakes in other clusters that use the grid.
	Nonce string `json:"nonce"`
	// Adopted says that someone else made the record, so it has no mark, and only the IPAddress says which address is the claim's.
	Adopted bool `json:"adopted,omitempty"`
}

// grid names the part of a grid in which no address comes twice.
func (in intent) grid() string {
	if in.Instance == "" {
		return ""
	}
	return in.Instance + "/" + in.NetworkView
}

// intentOf returns the zero intent if none is stored.
func intentOf(obj client.Object) (in intent, err error) {
	if text, ok := obj.GetAnnotations()[annotationIntent]; ok {
		if err := json.Unmarshal([]byte(text), &in); err != nil || in.Instance == "" || in.Hostname == "" {
			return intent{}, belay.Stall(reasonAllocationFailed, "the annotation %s has been damaged: restore it, or remove it and the host record by hand", annotationIntent)
		}
	}
	return in, nil
}

func (in intent) String() string {
	text, _ := json.Marshal(in) // strings cannot fail
	return string(text)
}

// owner is the claim's mark in the grid. The claim's name goes into it, so a copy of the annotation gives no
// power over the original's record.
func (in intent) owner(claim client.Object) string {
	sum := sha256.Sum256([]byte(claim.GetNamespace() + "/" + claim.GetName() + "/" + in.Nonce))
	return hex.EncodeToString(sum[:8])
}

func indexByHostname(claim client.Object) []string {
	if in, _ := intentOf(claim); in.Hostname != "" {
		return []string{in.Hostname}
	}
	return nil
}

// siblings returns the marks of the claims in a namespace that want the same record.
func siblings(ctx context.Context, c belay.Client, namespace string, in intent) (owners []string, err error) {
	var list ipamv1.IPAddressClaimList
	wake := belay.WakeIf(func(before, after *ipamv1.IPAddressClaim) bool {
		return before.Annotations[annotationIntent] != after.Annotations[annotationIntent]
	})
	if err := c.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{indexHostname: in.Hostname}, wake); err != nil {
		return nil, fmt.Errorf("kubernetes: listing IPAddressClaims: %w", err)
	}
	for i := range list.Items {
		other, _ := intentOf(&list.Items[i]) // the index has only whole ones
		owners = append(owners, other.owner(&list.Items[i]))
	}
	return owners, nil
}

// hostname returns the name of a claim's record.
func hostname(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim, zone string) (name string, err error) {
	switch name = strings.ToLower(strings.TrimSuffix(claim.Annotations[annotationHostname], ".")); {
	case name != "":
	case zone == "":
		name = claim.Name
	default:
		if name, err = machineName(ctx, c, claim); err != nil {
			return "", err
		}
	}
	if zone != "" && !strings.HasSuffix("."+name, "."+zone) { // the Infoblox provider writes the annotation back with the zone
		name += "." + zone
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", belay.Stall(reasonAllocationFailed, "%q is not a host name: set the annotation %s", name, annotationHostname)
	}
	return name, nil
}

// machineName follows a claim's owners, such as a VSphereVM and its VSphereMachine, up to a Machine.
func machineName(ctx context.Context, c belay.Client, claim *ipamv1.IPAddressClaim) (string, error) {
	owners := claim.OwnerReferences
	seen := map[string]bool{}
	var unreadable error
	for hop := 1; len(owners) > 0; hop++ {
		for _, ref := range owners {
			if schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() == clusterv1.GroupVersion.WithKind("Machine").GroupKind() {
				return ref.Name, nil
			}
		}
		var above []metav1.OwnerReference
		for _, ref := range owners {
			if hop == maxOwnerHops || seen[string(ref.UID)] {
				continue
			}
			seen[string(ref.UID)] = true
			owner := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
			if _, err := find(ctx, c, client.ObjectKey{Namespace: claim.Namespace, Name: ref.Name}, owner, belay.Live(), belay.Untracked()); err != nil {
				unreadable = err
			}
			above = append(above, owner.OwnerReferences...)
		}
		owners = above
	}
	if unreadable != nil {
		return "", unreadable
	}
	return "", belay.Wait(reasonAllocationFailed, "no Machine owns the claim, so it has no name for DNS: set the annotation %s", annotationHostname).Poll()
}
