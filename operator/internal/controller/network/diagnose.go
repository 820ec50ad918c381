package network

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/multus"
)

// grace is how long after sandbox setup an answer may still turn up. Multus and the kubelet write separately.
const grace = 5 * time.Second

// A policy is what is expected of a pod.
type policy struct {
	// networks is empty to expect what the pod asks for.
	networks  []multus.Request
	requireIP v1alpha1.RequireIP
	timeout   time.Duration
}

// A problem is why a pod is not on its networks.
type problem struct {
	// request is the attachment concerned, and zero if none can be singled out.
	request       multus.Request
	reason, cause string
	// final is a problem that waiting will not mend.
	final bool
	// deadline is when the wait is overdue, and zero while the pod is not scheduled.
	deadline time.Time
	// graceEnds, if set, is when the diagnosis changes although nothing else does.
	graceEnds time.Time
	// settingUp is whether the pod's sandbox events may know more.
	settingUp bool
}

// An intent is the networks that matter to one pod.
type intent struct {
	// requested is every network that Multus will look up, the default one included.
	requested []multus.Request
	// wanted is the attachments to look for.
	wanted []multus.Request
}

func (in intent) all() []multus.Request { return slices.Concat(in.wanted, in.requested) }

func intentOf(pod *corev1.Pod, networks []multus.Request, multusNamespace string) (intent, *problem) {
	requests, err := multus.ParseRequests(pod.Annotations[multus.NetworksAnnotation], pod.Namespace)
	if err != nil {
		return intent{}, invalidAnnotation(multus.NetworksAnnotation, err)
	}
	primary, err := multus.ParseDefaultNetwork(pod.Annotations[multus.DefaultNetworkAnnotation], multusNamespace)
	if text, set := pod.Annotations[multus.DefaultNetworkAnnotation]; set && text == "" {
		err = errors.New("it is empty, which fails the sandbox")
	}
	if err != nil {
		return intent{}, invalidAnnotation(multus.DefaultNetworkAnnotation, err)
	}
	in := intent{requested: slices.Concat(requests, primary), wanted: requests}
	if len(networks) > 0 {
		in.wanted = multus.Refine(networks, requests)
	}
	return in, nil
}

func invalidAnnotation(key string, err error) *problem {
	return &problem{reason: v1alpha1.ReasonInvalidAnnotation, cause: fmt.Sprintf("annotation %s is invalid: %v", key, err), final: true}
}

// diagnose returns the attachments that the pod is known to have, and its problem if it has one.
func diagnose(pod *corev1.Pod, in intent, defs definitions, pol policy, now time.Time) ([]multus.Match, *problem) {
	if len(in.wanted) == 0 {
		return nil, nil
	}
	t := timelineOf(pod)
	var deadline time.Time
	if started := t.setupStarted(); !started.IsZero() {
		deadline = started.Add(time.Second + pol.timeout) // stored times are rounded down, and a pod gets its full time
	}
	ended := t.setupEnded()
	if ended.IsZero() {
		// Any answer that is there was copied with the manifest, or is for an earlier sandbox.
		p := beforeSetup(pod, in, defs)
		p.deadline = deadline
		return nil, p
	}

	met, p := afterSetup(pod, t, in, defs, pol.requireIP)
	if p == nil || p.final {
		return met, p
	}
	if graceEnds := ended.Add(grace); now.Before(graceEnds) {
		p = waitingForInterfaces(p.request)
		p.graceEnds, p.deadline = graceEnds, latest(deadline, graceEnds)
		return met, p
	}
	p.final = true
	if d := defs[p.request.Network]; d.reason == v1alpha1.ReasonMultusNotInstalled {
		p.reason, p.cause = d.reason, d.cause
	}
	return met, p
}

func beforeSetup(pod *corev1.Pod, in intent, defs definitions) *problem {
	if p := defs.worst(in.all()); p != nil {
		return p
	}
	if pod.Spec.NodeName == "" {
		return &problem{reason: v1alpha1.ReasonWaitingForScheduling, cause: "not scheduled yet, which is no fault of its networks"}
	}
	p := waitingForInterfaces(multus.Request{})
	if len(in.wanted) == 1 {
		p = waitingForInterfaces(in.wanted[0])
	}
	devices := deviceResources(pod)
	for _, r := range in.requested {
		if resource := defs[r.Network].resource; resource != "" && len(pod.Spec.ResourceClaims) == 0 { // a claim may bring the device
			if _, ok := devices[resource]; !ok {
				p.request, p.reason = r, v1alpha1.ReasonResourceNotRequested
				p.cause = fmt.Sprintf("network %s needs the resource %.253s, which no container requests", r.Network, resource)
				break
			}
		}
	}
	p.settingUp = true
	return p
}

func waitingForInterfaces(r multus.Request) *problem {
	return &problem{request: r, reason: v1alpha1.ReasonWaitingForInterfaces, cause: "not yet attached" + to(r)}
}

func afterSetup(pod *corev1.Pod, t timeline, in intent, defs definitions, requireIP v1alpha1.RequireIP) (met []multus.Match, p *problem) {
	attachments, err := multus.ParseStatus(answerOf(pod), pod.Namespace)
	if err != nil {
		return nil, invalidAnnotation(multus.StatusAnnotation, err)
	}
	// Multus read each config at setup. One written since says nothing about this pod.
	atSetup := func(r multus.Request) (config multus.Config, known bool) {
		if d := defs[r.Network]; d.reason == "" && !d.changed.After(t.setupEnded()) {
			return d.Config, true
		}
		return multus.Config{}, false
	}
	needsIP := func(r multus.Request) bool {
		config, _ := atSetup(r)
		return requireIP == v1alpha1.RequireIPAlways || requireIP == v1alpha1.RequireIPAuto && config.IPAM
	}
	answered := !t.answered.IsZero()
	why := "Multus attaches networks only when a sandbox is created, so recreate the pod"
	switch {
	case stale(pod, attachments):
		attachments, answered, why = nil, false, "Multus's answer is for an earlier sandbox, so this one bypassed Multus; recreate the pod"
	case pod.Spec.HostNetwork:
		why = "it uses the host's network"
	case len(attachments) == 0 && !answered:
		why = "Multus left no answer, so it was bypassed (recreate the pod) or has no kubeconfig"
	}
	matches := multus.MatchAll(in.wanted, attachments, needsIP)
	// Multus answers only once every attachment has succeeded. So a network that it leaves out is attached all
	// the same, provided that its plugin may report no interface and that the pod had asked for it by then.
	for _, m := range multus.Unlisted(matches, in.requested) {
		config, known := atSetup(m.Request)
		if !answered || config.Reports || t.askedLate() && (!t.askedByMaker || !known) {
			continue
		}
		m.Attachment = &multus.Attachment{Network: m.Request.Network, Interface: m.Request.Interface}
		if needsIP(m.Request) && known && !config.IPAM && len(m.Request.IPs) == 0 {
			m.Lack = "an address that Multus knows of"
		}
	}
	for _, m := range matches {
		switch r := m.Request; {
		case m.OK():
			met = append(met, m)
		case p != nil:
		case m.Attachment != nil:
			r = m.Found()
			p = &problem{request: r, reason: v1alpha1.ReasonAddressMissing, cause: fmt.Sprintf("attached to %s without %s", r, m.Lack)}
		default:
			if !slices.ContainsFunc(in.requested, func(asked multus.Request) bool { return asked.String() == r.String() }) {
				why = fmt.Sprintf("its annotation %s does not ask for that", multus.NetworksAnnotation)
			}
			p = &problem{request: r, reason: v1alpha1.ReasonInterfaceMissing, cause: fmt.Sprintf("started with no interface on %s: %s", r, why)}
		}
	}
	return met, p
}

// stale reports whether the answer gives the pod other addresses on the cluster network than its kubelet does.
func stale(pod *corev1.Pod, attachments []multus.Attachment) bool {
	checkable := false
	for _, a := range attachments {
		for _, podIP := range pod.Status.PodIPs {
			if addr, err := netip.ParseAddr(podIP.IP); err == nil && slices.Contains(a.IPs, addr) {
				return false
			}
			checkable = checkable || a.Default && len(a.IPs) > 0
		}
	}
	return checkable
}

// explain adds what the last of a pod's sandbox events says.
func (p *problem) explain(events []corev1.Event, in intent, defs definitions) {
	events = slices.DeleteFunc(slices.Clone(events), func(e corev1.Event) bool { return !carriesCause(&e) })
	if len(events) == 0 {
		return
	}
	last := slices.MaxFunc(events, func(a, b corev1.Event) int {
		return cmp.Or(lastSeen(&a).Compare(lastSeen(&b)), cmp.Compare(a.Name, b.Name))
	})
	failure := multus.Classify(last.Message)
	// Every definition exists by now, so an event that says otherwise is history: the kubelet will try again.
	history := failure.Reason == v1alpha1.ReasonNetworkNotFound || last.Reason == multus.EventNoNetworkFound
	if p.reason == v1alpha1.ReasonWaitingForInterfaces && !history {
		if failure.Network != "" {
			p.request = multus.Request{}
			if i := slices.IndexFunc(in.requested, func(r multus.Request) bool { return defs[r.Network].Name == failure.Network }); i >= 0 {
				p.request = in.requested[i]
			}
		}
		p.reason, p.cause = failure.Reason, fmt.Sprintf("not attached%s: %s", to(p.request), failure.Summary)
	}
	p.cause += fmt.Sprintf(" (last sandbox error: %s)", failure.Text)
}

func carriesCause(e *corev1.Event) bool {
	return e.Reason == multus.EventSandboxFailed || e.Reason == multus.EventNoNetworkFound
}

// lastSeen reads whichever of its times the event's reporter filled in.
func lastSeen(e *corev1.Event) time.Time {
	seen := latest(e.LastTimestamp.Time, e.EventTime.Time)
	if e.Series != nil {
		return latest(seen, e.Series.LastObservedTime.Time)
	}
	return seen
}

func to(r multus.Request) string {
	if r.Network.Name == "" {
		return " to its networks"
	}
	return " to " + r.String()
}
