package addon

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/children"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// health returns nil only if every object works. A Service does not wait for a load balancer, which many clusters lack.
func (p *pass) health(ctx context.Context, plan *plan) error {
	var errs []error
	for _, m := range plan.members {
		if m.entry.Ignored || m.isJob() || kindOf(m.want.Unstructured).String() == "Service" {
			continue
		}
		switch err := children.AwaitReady(ctx, p.as, m.want.Unstructured); {
		case err == nil:
		case belay.SummaryOf(err).Reason == children.ReasonUnknown && !p.tellsReadiness(ctx, m):
		case belay.IsWait(err): // one clock for the whole package
			errs = append(errs, p.portHeld(ctx, plan, m), belay.Wait(belay.SummaryOf(err).Reason, "%w", err))
		default:
			errs = append(errs, p.portHeld(ctx, plan, m), err)
		}
	}
	return some(errs)
}

// tellsReadiness reports whether a kind's CRD prints such a condition. A kind that does not is configuration, and works by being there.
func (p *pass) tellsReadiness(ctx context.Context, m *member) bool {
	gvk := m.want.GroupVersionKind()
	mapping, err := p.c.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return true
	}
	crd := blank(kindCRD.WithVersion("v1"), "", mapping.Resource.GroupResource().String())
	if err := p.c.Get(ctx, client.ObjectKeyFromObject(crd), crd); err != nil {
		return gvk.GroupKind() == kindAPIService || client.IgnoreNotFound(err) != nil
	}
	return slices.ContainsFunc(mapsAt(crd, "spec", "versions"), func(version map[string]any) bool {
		columns := strings.NewReplacer(`'`, `"`, " ", "").Replace(fmt.Sprint(version["additionalPrinterColumns"]))
		return version["name"] == gvk.Version && (strings.Contains(columns, `type=="Ready"`) || strings.Contains(columns, `type=="Available"`))
	})
}

// portHeld explains a workload that can never start, since it waits for a port of one that is pruned only afterwards.
func (p *pass) portHeld(ctx context.Context, plan *plan, m *member) error {
	wanted := hostPorts(m.want.Unstructured)
	if len(wanted) == 0 {
		return nil
	}
	for _, entry := range p.stale(plan) {
		old, _ := lookUp(ctx, p.as, entry) // without it the wait stays as it is
		if old == nil {
			continue
		}
		if i := slices.IndexFunc(hostPorts(old), func(port string) bool { return slices.Contains(wanted, port) }); i >= 0 {
			return belay.Stall(v1alpha1.ReasonPortHeld, "%s needs the host port %s, which %s of the earlier version holds: delete that to let the upgrade end",
				belay.Ref(p.c, m.want.Unstructured), hostPorts(old)[i], belay.Ref(p.c, old))
		}
	}
	return nil
}

func hostPorts(workload *unstructured.Unstructured) (ports []string) {
	field := "hostPort"
	if shared, _, _ := unstructured.NestedBool(workload.Object, "spec", "template", "spec", "hostNetwork"); shared {
		field = "containerPort"
	}
	for _, container := range mapsAt(workload, "spec", "template", "spec", "containers") {
		for _, port := range mapsAt(&unstructured.Unstructured{Object: container}, "ports") {
			if protocol, _ := port["protocol"].(string); port[field] != nil {
				ports = append(ports, strings.TrimSuffix(fmt.Sprintf("%v/%s", port[field], strings.TrimPrefix(protocol, "TCP")), "/"))
			}
		}
	}
	return ports
}
