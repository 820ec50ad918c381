package ipam

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"go4.org/netipx"
	admissionv1 "k8s.io/api/admission/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/belay-k8s/belay"
)

// serveValidation refuses an invalid pool, and an edit that strands an address in use. It is a courtesy:
// without it, an invalid pool stalls, and a stranded address stays with its claim. check returns what a valid pool covers.
func serveValidation[P client.Object](mgr ctrl.Manager, kind *poolKind, blankPool func() P, check func(P) (*netipx.IPSet, error)) {
	admit := func(ctx context.Context, req admission.Request) admission.Response {
		pool, old := blankPool(), blankPool()
		if err := json.Unmarshal(req.Object.Raw, pool); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		edited := req.Operation == admissionv1.Update && json.Unmarshal(req.OldObject.Raw, old) == nil
		if edited && old.GetGeneration() == pool.GetGeneration() {
			return admission.Allowed("") // an invalid pool must still be able to lose its finalizer
		}
		covers, err := check(pool)
		if err != nil {
			return admission.Denied(err.Error())
		}
		if !edited {
			return admission.Allowed("")
		}
		covered, err := check(old)
		if err != nil {
			return admission.Allowed("")
		}

		var dropped netipx.IPSetBuilder
		dropped.AddSet(covered)
		dropped.RemoveSet(covers)
		leftOut, _ := dropped.IPSet() // it fails only for an invalid range
		if len(leftOut.Ranges()) == 0 {
			return admission.Allowed("")
		}

		within := belay.Namespaces(mgr, &ipamv1.IPAddress{})
		if pool.GetNamespace() != "" {
			within = []string{pool.GetNamespace()}
		}
		switch held, err := findHeld(ctx, mgr.GetAPIReader(), within, kind.id(pool), leftOut); {
		case err != nil:
			return admission.Allowed("").WithWarnings("could not tell whether this edit leaves out an address in use: " + err.Error())
		case held != nil:
			return admission.Denied(fmt.Sprintf("this edit leaves out %s, which the claim %s/%s holds; delete that first", held.Spec.Address, held.Namespace, held.Spec.ClaimRef.Name))
		}
		return admission.Allowed("")
	}
	mgr.GetWebhookServer().Register("/validate/"+strings.ToLower(kind.name), &admission.Webhook{Handler: admission.HandlerFunc(admit)})
}

// findHeld returns one of a pool's IPAddresses that is in the set and has its claim, or nil. Claims alone count:
// clusterctl move leaves a global pool's IPAddresses behind.
func findHeld(ctx context.Context, c client.Reader, namespaces []string, pool poolID, set *netipx.IPSet) (*ipamv1.IPAddress, error) {
	for _, namespace := range namespaces {
		var addresses ipamv1.IPAddressList
		if err := c.List(ctx, &addresses, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
		for _, address := range addresses.Items {
			if poolOfAddress(&address) != pool || !set.OverlapsPrefix(extentOf(&address)) {
				continue
			}
			claim := &ipamv1.IPAddressClaim{}
			err := c.Get(ctx, client.ObjectKey{Namespace: address.Namespace, Name: address.Spec.ClaimRef.Name}, claim)
			if client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			if err == nil && belongs(&address, claim) {
				return &address, nil
			}
		}
	}
	return nil, nil
}
