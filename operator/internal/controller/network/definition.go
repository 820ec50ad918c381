package network

import (
	"fmt"
	"time"

	nadv1 "github.com/k8snetworkplumbingwg/network-attachment-definition-client/pkg/apis/k8s.cni.cncf.io/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/multus"
)

const definitionResource = "network-attachment-definitions.k8s.cni.cncf.io"

// A definition is what is known of one NetworkAttachmentDefinition.
type definition struct {
	multus.Config
	resource corev1.ResourceName
	// changed is when its config was last written.
	changed time.Time

	// reason and cause say why no pod can be attached to it, and are empty if one can.
	reason, cause string
}

type definitions map[types.NamespacedName]definition

func definitionOf(nad *nadv1.NetworkAttachmentDefinition) definition {
	d := definition{
		resource: corev1.ResourceName(nad.Annotations[multus.ResourceNameAnnotation]),
		changed:  nad.CreationTimestamp.Time,
	}
	for _, entry := range nad.ManagedFields {
		if owns(entry, `"f:config"`) {
			d.changed = latest(d.changed, entry.Time.Time)
		}
	}
	var err error
	if d.Config, err = multus.ParseConfig(nad.Spec.Config, nad.Name); err != nil {
		d.reason = v1alpha1.ReasonInvalidNetworkConfig
		d.cause = fmt.Sprintf("%s/%s/%s has an invalid spec.config: %v", definitionResource, nad.Namespace, nad.Name, err)
	}
	return d
}

func absentDefinition(key types.NamespacedName) definition {
	return definition{
		reason: v1alpha1.ReasonNetworkNotFound,
		cause:  fmt.Sprintf("waiting for %s/%s: not found", definitionResource, key),
	}
}

func withoutMultus(key types.NamespacedName) definition {
	return definition{
		reason: v1alpha1.ReasonMultusNotInstalled,
		cause:  fmt.Sprintf("network %s needs Multus, but the CRD %s is not installed", key, definitionResource),
	}
}

// worst returns the problem of a request whose network cannot be used, or nil.
func (defs definitions) worst(requests []multus.Request) (worst *problem) {
	for _, r := range requests {
		d := defs[r.Network]
		final := d.reason == v1alpha1.ReasonInvalidNetworkConfig
		if d.reason != "" && (worst == nil || final && !worst.final) {
			worst = &problem{request: r, reason: d.reason, cause: d.cause, final: final}
		}
	}
	return worst
}
