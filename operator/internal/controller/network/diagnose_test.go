package network

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	shared "github.com/belay-k8s/belay/operator/internal/controller"
	"github.com/belay-k8s/belay/operator/internal/multus"
	"github.com/belay-k8s/belay/operator/internal/sim/kubelet"
)

const (
	attached = `[{"name":"ns/a","interface":"net1","ips":["10.0.0.1"]},{"name":"cluster","default":true,"ips":["10.1.0.1"]}]`
	bare     = `[{"name":"ns/a","interface":"net1"}]`
	omitted  = `[{"name":"cluster","default":true,"ips":["10.1.0.1"]}]`
)

var networkA = types.NamespacedName{Namespace: "ns", Name: "a"}

func second(n int) metav1.Time { return metav1.Unix(1_000_000+int64(n), 0) }

// A scene is a pod made at second 0 that asks for network a, which has ipam.
type scene struct {
	pod *corev1.Pod
	def definition
}

type step func(*scene)

func newScene(steps ...step) *scene {
	s := &scene{pod: kubelet.Pod("ns", "p", "a"), def: definition{Config: multus.Config{Name: "a", IPAM: true, Reports: true}}}
	s.pod.CreationTimestamp = second(0)
	for _, step := range steps {
		step(s)
	}
	return s
}

func (s *scene) diagnose(pod *corev1.Pod, now int) ([]multus.Match, *problem) {
	in, p := intentOf(pod, nil, "kube-system")
	if p != nil {
		return nil, p
	}
	return diagnose(pod, in, definitions{networkA: s.def}, policy{requireIP: v1alpha1.RequireIPAuto, timeout: 300 * time.Second}, second(now).Time)
}

func marked(kind corev1.PodConditionType, status corev1.ConditionStatus, at int) step {
	return func(s *scene) {
		s.pod.Status.Conditions = append(s.pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: status, LastTransitionTime: second(at)})
	}
}

func scheduled(at int) step {
	return func(s *scene) {
		s.pod.Spec.NodeName = "n"
		marked(corev1.PodScheduled, corev1.ConditionTrue, at)(s)
	}
}

func sandboxUp(at int) step {
	return marked(corev1.PodReadyToStartContainers, corev1.ConditionTrue, at)
}
func sandboxDown(at int) step {
	return marked(corev1.PodReadyToStartContainers, corev1.ConditionFalse, at)
}

func carrying(key, value string) step { return func(s *scene) { s.pod.Annotations[key] = value } }

func answered(at int, answer string) step {
	return func(s *scene) {
		s.pod.Annotations[multus.StatusAnnotation] = answer
		s.pod.ManagedFields = append(s.pod.ManagedFields, metav1.ManagedFieldsEntry{
			Subresource: "status", Time: new(second(at)),
			FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:` + multus.StatusAnnotation + `":{}}}}`),
		})
	}
}

// asked is a write by the manager of the pod's request, which has the other fields too.
func asked(at int, others string) step {
	return func(s *scene) {
		s.pod.ManagedFields = append(s.pod.ManagedFields, metav1.ManagedFieldsEntry{
			Time:     new(second(at)),
			FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:` + multus.NetworksAnnotation + `":{}}}` + others + `}`),
		})
	}
}

const maker = `,"f:spec":{"f:containers":{"k:{\"name\":\"main\"}":{}}}`

func silent(s *scene) { s.def.Reports = false }

func podIP(ip string) step { return func(s *scene) { s.pod.Status.PodIPs = []corev1.PodIP{{IP: ip}} } }

func initRunning(at int) step {
	return func(s *scene) {
		s.pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: second(at)}}}}
	}
}

func needsDevice(s *scene) { s.def.resource = "example.com/vf" }

func hasDevice(s *scene) {
	s.pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"example.com/vf": resource.MustParse("1"), "cpu": resource.MustParse("1")}
}

func TestDiagnose(t *testing.T) {
	deleted := func(s *scene) { s.def = absentDefinition(networkA) }
	for name, tc := range map[string]struct {
		steps []step
		now   int
		want  string
	}{
		"unscheduled":                  {nil, 9999, "WaitingForScheduling"},
		"time runs from scheduling":    {[]step{scheduled(100)}, 101, "WaitingForInterfaces until 401"},
		"born on a node":               {[]step{func(s *scene) { s.pod.Spec.NodeName = "n" }}, 1, "WaitingForInterfaces until 301"},
		"answered, pulling an image":   {[]step{scheduled(1), sandboxDown(2), answered(2, attached)}, 9999, "attached"},
		"old annotation":               {[]step{scheduled(1), sandboxUp(2), carrying(multus.OldStatusAnnotation, attached)}, 9, "attached"},
		"old annotation outranked":     {[]step{scheduled(1), answered(2, `[]`), carrying(multus.OldStatusAnnotation, attached)}, 9, "InterfaceMissing, final"},
		"copied answer":                {[]step{scheduled(1), carrying(multus.StatusAnnotation, attached)}, 9, "WaitingForInterfaces until 302"},
		"copied, then bypassed":        {[]step{scheduled(1), carrying(multus.StatusAnnotation, attached), sandboxUp(2), podIP("10.1.0.2")}, 9, "InterfaceMissing, final"},
		"sandbox lost":                 {[]step{scheduled(1), answered(2, attached), sandboxDown(1000)}, 1001, "WaitingForInterfaces until 1301"},
		"new sandbox bypassed":         {[]step{scheduled(1), answered(2, attached), sandboxUp(1000), podIP("10.1.0.2")}, 1005, "InterfaceMissing, final"},
		"kubelet behind the answer":    {[]step{scheduled(1), sandboxUp(2), podIP("10.1.0.2"), answered(1000, attached)}, 1001, "WaitingForInterfaces until 1005"},
		"within the grace":             {[]step{scheduled(1), sandboxUp(10)}, 14, "WaitingForInterfaces until 302"},
		"past the grace":               {[]step{scheduled(1), sandboxUp(10)}, 15, "InterfaceMissing, final"},
		"a container started":          {[]step{scheduled(1), sandboxDown(2), initRunning(10)}, 15, "InterfaceMissing, final"},
		"no address":                   {[]step{scheduled(1), answered(2, bare)}, 9, "AddressMissing, final"},
		"ipam added afterwards":        {[]step{scheduled(1), answered(2, bare), func(s *scene) { s.def.changed = second(3).Time }}, 9, "attached"},
		"network deleted afterwards":   {[]step{scheduled(1), answered(2, attached), deleted}, 9, "attached"},
		"network missing":              {[]step{scheduled(1), deleted}, 9, "NetworkNotFound until 302"},
		"ran without Multus":           {[]step{scheduled(1), sandboxUp(2), func(s *scene) { s.def = withoutMultus(networkA) }}, 9, "MultusNotInstalled, final"},
		"garbled answer":               {[]step{scheduled(1), answered(2, `{`)}, 2, "InvalidAnnotation, final"},
		"two default networks":         {[]step{carrying(multus.DefaultNetworkAnnotation, "a,b")}, 0, "InvalidAnnotation, final"},
		"device not requested":         {[]step{scheduled(1), needsDevice}, 2, "ResourceNotRequested until 302"},
		"empty default network":        {[]step{carrying(multus.DefaultNetworkAnnotation, "")}, 0, "InvalidAnnotation, final"},
		"device from a claim":          {[]step{scheduled(1), needsDevice, func(s *scene) { s.pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "vf"}} }}, 2, "WaitingForInterfaces until 302"},
		"left out by its plugin":       {[]step{silent, asked(0, maker), scheduled(1), answered(2, omitted)}, 2, "attached"},
		"all are left out":             {[]step{silent, asked(0, maker), scheduled(1), answered(2, `[]`)}, 9, "attached"},
		"left out, asked by a webhook": {[]step{silent, scheduled(1), answered(2, omitted)}, 9, "attached"},
		"left out, deleted afterwards": {[]step{asked(0, maker), scheduled(1), answered(2, omitted), deleted}, 9, "attached"},
		"left out, pod relabelled":     {[]step{silent, scheduled(1), answered(2, omitted), asked(5, maker)}, 9, "attached"},
		"left out, asked for late":     {[]step{silent, scheduled(1), answered(2, omitted), asked(5, "")}, 9, "InterfaceMissing, final"},
		"absent, asked for late":       {[]step{scheduled(1), answered(2, omitted), asked(5, maker), deleted}, 9, "InterfaceMissing, final"},
		"left out, yet it reports":     {[]step{scheduled(1), answered(2, omitted), asked(5, maker)}, 9, "InterfaceMissing, final"},
		"left out of a stale answer":   {[]step{silent, scheduled(1), answered(2, omitted), sandboxUp(3), podIP("10.1.0.2")}, 9, "InterfaceMissing, final"},
		"left out of a copied answer":  {[]step{silent, scheduled(1), carrying(multus.StatusAnnotation, omitted), sandboxUp(2)}, 9, "InterfaceMissing, final"},
		"device requested":             {[]step{scheduled(1), needsDevice, hasDevice}, 2, "WaitingForInterfaces until 302"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(tc.steps...)
			got := "attached"
			if _, p := s.diagnose(s.pod, tc.now); p != nil {
				got = p.reason
				if p.final {
					got += ", final"
				} else if !p.deadline.IsZero() {
					got += fmt.Sprint(" until ", p.deadline.Unix()-second(0).Unix())
				}
			}
			NewWithT(t).Expect(got).To(Equal(tc.want))
		})
	}
}

func drawScene(t *rapid.T) *scene {
	at := rapid.IntRange(0, 20)
	var steps []step
	for _, step := range []step{
		scheduled(at.Draw(t, "scheduled")), sandboxUp(at.Draw(t, "up")), sandboxDown(at.Draw(t, "down")), initRunning(at.Draw(t, "running")),
		answered(at.Draw(t, "answered"), rapid.SampledFrom([]string{attached, bare, `[]`}).Draw(t, "answer")),
		carrying(multus.OldStatusAnnotation, attached), carrying("example.com/large", "…"),
		podIP(rapid.SampledFrom([]string{"10.1.0.1", "10.1.0.2"}).Draw(t, "ip")), needsDevice, hasDevice,
		silent, asked(at.Draw(t, "asked"), rapid.SampledFrom([]string{"", maker}).Draw(t, "asker")),
	} {
		if rapid.Bool().Draw(t, "happens") {
			steps = append(steps, step)
		}
	}
	return newScene(steps...)
}

func TestTheCacheKeepsWhatADiagnosisNeedsAndLittleElse(t *testing.T) {
	trim := shared.TrimPods(KeepPodFields)
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		s, now := drawScene(t), rapid.IntRange(0, 30).Draw(t, "now")
		trimmed, err := trim(s.pod.DeepCopy())
		g.Expect(err).NotTo(HaveOccurred())
		kept := trimmed.(*corev1.Pod)

		wantMet, wantProblem := s.diagnose(s.pod, now)
		met, p := s.diagnose(kept, now)
		g.Expect(met).To(Equal(wantMet))
		g.Expect(p).To(Equal(wantProblem))
		g.Expect(networksChanged(s.pod, kept)).To(Equal(len(s.pod.Annotations) != len(kept.Annotations)))
		g.Expect(kept.Annotations).NotTo(HaveKey("example.com/large"))
		g.Expect(kept.Spec.Containers).NotTo(ContainElement(HaveField("Image", Not(BeEmpty()))))
		g.Expect(trim(kept.DeepCopy())).To(Equal(kept), "an informer may transform an object twice")
	})
}

func TestExplainUsesTheLastSandboxEvent(t *testing.T) {
	event := func(at int, reason, message string) corev1.Event {
		return corev1.Event{Reason: reason, Message: message, LastTimestamp: second(at)}
	}
	link := event(1, multus.EventSandboxFailed, "Link not found")
	series := event(0, multus.EventSandboxFailed, `error adding container to network "cluster": no IP addresses available`)
	series.Series = &corev1.EventSeries{LastObservedTime: metav1.MicroTime(second(9))}

	for name, tc := range map[string]struct {
		events                 []corev1.Event
		reason, network, cause string
	}{
		"AddedInterface proves nothing": {[]corev1.Event{link, event(2, "AddedInterface", "Add net1")}, "HostLinkNotFound", "a", "Link not found"},
		"the cluster network's fault":   {[]corev1.Event{series, link}, "AddressPoolExhausted", "", "no IP addresses"},
		"a network that has come since": {[]corev1.Event{event(2, multus.EventNoNetworkFound, "was absent"), link}, "WaitingForInterfaces", "a", "was absent"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(scheduled(0))
			in, _ := intentOf(s.pod, nil, "kube-system")
			_, p := s.diagnose(s.pod, 10)
			p.explain(tc.events, in, definitions{networkA: s.def})
			g := NewWithT(t)
			g.Expect([]string{p.reason, p.request.Network.Name}).To(Equal([]string{tc.reason, tc.network}))
			g.Expect(p.cause).To(ContainSubstring(tc.cause))
		})
	}
}

func TestAddressesAreCapped(t *testing.T) {
	var f finding
	for n := range maxNetworks + 1 {
		a := &multus.Attachment{}
		for ip := netip.MustParseAddr("10.0.0.0"); len(a.IPs) <= maxAddresses; ip = ip.Next() {
			a.IPs = append(a.IPs, ip)
		}
		f.met = append(f.met, multus.Match{Request: multus.Request{Network: types.NamespacedName{Name: fmt.Sprint(n)}}, Attachment: a})
	}
	NewWithT(t).Expect(addresses([]finding{f})).To(And(HaveLen(maxNetworks), HaveEach(HaveLen(maxAddresses))))
}
