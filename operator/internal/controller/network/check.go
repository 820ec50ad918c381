package network

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/multus"
)

// checkInterval bounds the rate at which a check is written during a rollout.
const checkInterval = 500 * time.Millisecond

// Limits that keep a status far below the size of object that the API server stores.
const (
	maxProblems   = 20
	maxCauseBytes = 2048
	maxNetworks   = 64
	maxAddresses  = 256
)

func (r *controller) check(ctx context.Context, c belay.Client, check *v1alpha1.NetworkCheck) error {
	status := &check.Status
	*status = v1alpha1.NetworkCheckStatus{ObservedGeneration: status.ObservedGeneration, Conditions: status.Conditions}
	selector, err := metav1.LabelSelectorAsSelector(&check.Spec.PodSelector)
	if err != nil {
		return belay.Stall(v1alpha1.ReasonInvalidSpec, "spec.podSelector: %w", err)
	}
	networks, err := multus.ParseShort(check.Spec.Networks, check.Namespace)
	if err != nil {
		return belay.Stall(v1alpha1.ReasonInvalidSpec, "spec.networks: %w", err)
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(check.Namespace), client.MatchingLabelsSelector{Selector: selector},
		belay.WakeIf(networksChanged), client.UnsafeDisableDeepCopy); err != nil { // the pods are only read
		return err
	}

	// The API server has filled in the defaults.
	in := r.inspection(c, policy{networks: networks, requireIP: check.Spec.RequireIP, timeout: check.Spec.Timeout.Duration})
	var findings []finding
	for i := range pods.Items {
		if live(&pods.Items[i]) {
			findings = append(findings, in.pod(ctx, &pods.Items[i]))
		}
	}
	if len(findings) == 0 {
		// With nothing to check, Ready would be a claim about nothing, and a mistyped selector would pass.
		in.define(ctx, networks)
		p := cmp.Or(in.definitions.worst(networks), &problem{
			reason: v1alpha1.ReasonWaitingForPods,
			cause:  fmt.Sprintf("no pending or running pod matches the selector %q", selector),
		})
		return in.outcome(p, p.cause)
	}

	slices.SortFunc(findings, func(a, b finding) int { return cmp.Compare(a.pod.Name, b.pod.Name) })
	markDuplicates(findings)
	status.Pods, status.NetworkAttachments = len(findings), addresses(findings)
	troubled := slices.DeleteFunc(findings, func(f finding) bool { return f.problem == nil })
	status.AttachedPods, status.ProblemPods = status.Pods-len(troubled), len(troubled)
	if len(troubled) == 0 {
		return in.unread
	}

	slices.SortStableFunc(troubled, func(a, b finding) int { return byUrgency(a.problem, b.problem) })
	for _, f := range troubled[:min(len(troubled), maxProblems)] {
		in.explain(ctx, f)
		status.Problems = append(status.Problems, f.report())
	}
	worst := troubled[0]
	message := fmt.Sprintf("%s: %s", belay.Ref(c, worst.pod), worst.problem.cause)
	if len(troubled) > 1 {
		message += fmt.Sprintf("; %d of %d pods have a problem, see status.problems", status.ProblemPods, status.Pods)
	}
	return in.outcome(worst.problem, message)
}

func (f finding) report() v1alpha1.NetworkProblem {
	p := f.problem
	report := v1alpha1.NetworkProblem{Pod: f.pod.Name, Interface: p.request.Interface, Reason: p.reason, Cause: clip(p.cause, maxCauseBytes)}
	if p.request.Network.Name != "" {
		report.Network = p.request.Network.String()
	}
	return report
}

// byUrgency puts first the problem that makes the check Stalled soonest.
func byUrgency(a, b *problem) int {
	rank := func(p *problem) int {
		switch {
		case p.final:
			return 0
		case !p.deadline.IsZero():
			return 1
		case p.reason != v1alpha1.ReasonWaitingForScheduling:
			return 2
		}
		return 3
	}
	if a.final && b.final {
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), a.deadline.Compare(b.deadline))
}

// markDuplicates gives a problem to each pod that shares an address on a network with another.
func markDuplicates(findings []finding) {
	type address struct {
		network client.ObjectKey
		ip      netip.Addr
	}
	type holder struct {
		*finding
		match multus.Match
	}
	mark := func(h, other holder, ip netip.Addr) {
		if h.problem == nil {
			h.problem = &problem{
				request: h.match.Found(), reason: v1alpha1.ReasonDuplicateAddress, final: true,
				cause: fmt.Sprintf("pod %s also has %s on %s; host-local ipam is unique only within a node", other.pod.Name, ip, h.match.Request.Network),
			}
		}
	}
	holders := map[address]holder{}
	for i := range findings {
		for _, m := range findings[i].met {
			for _, ip := range m.Attachment.IPs {
				key, h := address{m.Request.Network, ip}, holder{&findings[i], m}
				if first, taken := holders[key]; !taken {
					holders[key] = h
				} else if first.finding != h.finding {
					mark(first, h, ip)
					mark(h, first, ip)
				}
			}
		}
	}
}

func addresses(findings []finding) map[string][]string {
	all := map[string][]netip.Addr{}
	for _, f := range findings {
		for _, m := range f.met {
			network := m.Request.Network.String()
			all[network] = append(all[network], m.Attachment.IPs...)
		}
	}
	if len(all) == 0 {
		return nil
	}
	capped := map[string][]string{}
	for _, network := range slices.Sorted(maps.Keys(all))[:min(len(all), maxNetworks)] {
		ips := all[network]
		slices.SortFunc(ips, netip.Addr.Compare)
		capped[network] = []string{} // a network without addresses is listed too, and null would remove it
		for _, ip := range ips[:min(len(ips), maxAddresses)] {
			capped[network] = append(capped[network], ip.String())
		}
	}
	return capped
}
