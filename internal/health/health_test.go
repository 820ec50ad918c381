package health_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay/internal/health"
)

func TestOf(t *testing.T) {
	scheme.Scheme.AddKnownTypeWithName(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Thing"}, &unstructured.Unstructured{}) // as authors do
	const (
		seen   = "metadata: {generation: 2}, status: {observedGeneration: 2, "
		custom = "apiVersion: example.com/v1, kind: Thing, "
	)
	for _, tc := range []struct {
		object string
		state  health.State
		says   string
	}{
		{"apiVersion: v1, kind: ConfigMap", health.Ready, ""},
		{"apiVersion: v1, kind: ConfigMap, metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", health.Pending, "being deleted"},
		{"apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, status: {observedGeneration: 1, updatedReplicas: 1, availableReplicas: 1}", health.Pending, "not seen"},
		{"apiVersion: apps/v1, kind: Deployment, " + seen + "replicas: 2, updatedReplicas: 1, availableReplicas: 1}", health.Pending, "1 old pods"},
		{"apiVersion: apps/v1, kind: Deployment, spec: {replicas: 0}, " + seen + "}", health.Ready, ""},
		{"apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, " + seen + "replicas: 3, updatedReplicas: 1, availableReplicas: 3}", health.Ready, ""},
		{"apiVersion: apps/v1, kind: DaemonSet, " + seen + "desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1}", health.Pending, "1 of 2 pods are available"},
		{"apiVersion: batch/v1, kind: Job, status: {active: 1, startTime: '2026-01-01T00:00:00Z'}", health.Pending, "not finished"},
		{"apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}", health.Failed, "DeadlineExceeded"},
		{"apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Lost}", health.Failed, "volume is gone"},
		{"apiVersion: v1, kind: Service, spec: {type: LoadBalancer}", health.Pending, "no address"},
		{"apiVersion: v1, kind: Service, spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}", health.Ready, ""},
		{"apiVersion: v1, kind: Node, status: {conditions: [{type: Ready, status: Unknown, message: no heartbeat}]}", health.Pending, "no heartbeat"},
		{"apiVersion: apiregistration.k8s.io/v1, kind: APIService, status: {conditions: [{type: Available, status: 'False', message: no endpoints}]}", health.Pending, "no endpoints"},
		{custom, health.Unknown, "unknown"},
		{custom + "status: {conditions: [{type: Ready, status: 'True'}]}", health.Ready, ""},
		{custom + "metadata: {generation: 2}, status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", health.Pending, "not seen"},
		{custom + "status: {conditions: [{type: Ready, status: 'True'}, {type: Synced, status: 'False', message: denied}]}", health.Pending, "denied"},
		{custom + seen + "conditions: [{type: Stalled, status: 'True', message: bad spec}]}", health.Failed, "bad spec"},
		// Flux moves status.observedGeneration only on success.
		{custom + "metadata: {generation: 2}, status: {observedGeneration: -1, conditions: [{type: Ready, status: 'False', observedGeneration: 2, message: no path}]}", health.Pending, "no path"},
	} {
		g, obj := NewWithT(t), &unstructured.Unstructured{}
		g.Expect(yaml.Unmarshal([]byte("{"+tc.object+"}"), obj)).To(Succeed())
		g.Expect(health.Of(obj.Object, obj.GroupVersionKind().GroupKind())).To(And(HaveField("State", tc.state), HaveField("Message", ContainSubstring(tc.says))), tc.object)
	}
}

func TestOfPod(t *testing.T) {
	for status, want := range map[string]string{
		"containerStatuses: [{name: a, state: {waiting: {reason: ContainerCreating}}}]":                                        "",
		"containerStatuses: [{name: a, ready: true, lastState: {terminated: {exitCode: 1}}}]":                                  "",
		"containerStatuses: [{name: a, state: {waiting: {reason: ErrImagePull, message: no such tag}}}]":                       "ErrImagePull: no such tag in container a",
		"initContainerStatuses: [{name: a, state: {terminated: {exitCode: 3, message: hunter2}}}]":                             "exit code 3 in container a",
		"containerStatuses: [{name: a, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 0}}}]": "exit code 0 in container a",
		"conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: no room}]":                         "Unschedulable: no room",
		"{phase: Failed, reason: Evicted, message: low on memory}":                                                             "Evicted: low on memory",
	} {
		g, pod := NewWithT(t), &corev1.Pod{}
		g.Expect(yaml.UnmarshalStrict([]byte(status), &pod.Status)).To(Succeed())
		g.Expect(health.OfPod(pod)).To(Equal(want), status)
	}
}
