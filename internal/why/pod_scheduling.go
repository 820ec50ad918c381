package why

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var (
	insufficient = pattern(`Insufficient ([\w./-]*\w)`)
	afterFilters = pattern(`[., ]*(no new claims to deallocate, )?preemption: .*|\. not found$`)
)

func (p podCase) unscheduled(ctx context.Context) {
	said := afterFilters().ReplaceAllString(p.trouble.Message, "")
	p.Since = p.obj.Condition("PodScheduled", "False").Time("lastTransitionTime")
	p.say("it cannot be scheduled: %s", cmp.Or(said, p.trouble.Reason))
	if gates := p.pod.Spec.SchedulingGates; len(gates) > 0 {
		p.say("the scheduling gate %s holds it", gates[0].Name)
		p.advise("ask the controller that owns the gate, such as a job queue, why it has not removed it")
		return
	}
	if p.followClaims(ctx) {
		return
	}
	has := func(text string) bool { return strings.Contains(said, text) }
	switch short := insufficient().FindAllStringSubmatch(said, -1); {
	case len(short) > 0:
		p.tooLarge(ctx, short)
	case has("volume node affinity") || has("PersistentVolume's node affinity"):
		p.advise("its volume can be reached only from certain nodes: bring up or make room on one of those")
	case has("didn't find available persistent volumes"):
		p.advise("create a PersistentVolume that fits its claim, on a node that the pod may use")
		for _, claim := range p.explainAll(ctx, claimsOf(p.obj)) {
			if claim.idle {
				p.advise("create a PersistentVolume for the claim %s, %s, on a node that the pod may use", claim.name.Key.Name, needsOf(claim.obj))
			}
		}
	case has("node affinity/selector"):
		p.noSuchNode(ctx)
	case has("anti-affinity") || has("pod affinity") || has("topology spread"):
		p.advise("add a node that meets its affinity or spread rules, or relax them in %s", p.author)
	case has("free ports"):
		p.advise("add a node, or take the hostPort out of %s", p.author)
	case has("were unschedulable"):
		p.advise("uncordon a node, or add one: kubectl get nodes")
	case has("taint"):
		p.advise("remove the taint from a node, or add a toleration to %s", p.author)
	default:
		p.advise("add a node that can take it, or change what %s asks of one", p.author)
	}
	if said := p.warned(ctx, p.obj, "FailedScaleUp"); said != "" {
		p.note("the autoscaler says: %s", said)
	}
}

// tooLarge compares the pod's requests with the largest node.
func (p podCase) tooLarge(ctx context.Context, short [][]string) {
	p.advise("add a node, free some %s, or lower the request in %s", short[0][1], p.author)
	all, _ := p.all(ctx, nodes, "")
	for _, match := range short {
		name := corev1.ResourceName(match[1])
		want, most := requestOf(&p.pod.Spec, name), largest(all, name)
		if len(all) > 0 && most.IsZero() && strings.Contains(match[1], "/") {
			p.say("it cannot be scheduled: it requests %s of %s, and no node offers any", &want, name)
			p.advise("add a node that has the device; if one has, check that its device plugin is running")
			return
		} else if len(all) > 0 && want.Cmp(most) > 0 {
			p.say("it cannot be scheduled: it requests %s of %s, and the largest node has %s", &want, name, &most)
			p.advise("lower the request in %s, or add a node that large", p.author)
			return
		}
		p.note("it requests %s of %s", &want, name)
	}
}

func (p podCase) noSuchNode(ctx context.Context) {
	p.advise("label a node as it asks, or correct the nodeSelector or affinity in %s", p.author)
	all, known := p.all(ctx, nodes, "")
	for _, key := range slices.Sorted(maps.Keys(p.pod.Spec.NodeSelector)) {
		want := map[string]string{key: p.pod.Spec.NodeSelector[key]}
		if known && !slices.ContainsFunc(all, func(node *object) bool { return hasLabels(node.Part("metadata.labels"), want) }) {
			p.say("it cannot be scheduled: no node has the label %s=%s", key, want[key])
			return
		}
	}
}
