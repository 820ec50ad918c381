package health_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/belay-k8s/belay/internal/health"
)

func TestInfer(t *testing.T) {
	const ready = "{type: Ready, status: 'True', lastTransitionTime: '2026-01-02T00:00:00Z'}"
	for _, tc := range []struct {
		status string
		state  health.State
		says   string
	}{
		{"", health.Unknown, "no status"},
		{"phase: Purple", health.Unknown, "status.phase is Purple"},
		{"phase: Running, startedAt: x", health.Unknown, "Running"},
		{"conditions: [{type: Initialized, status: 'True'}]", health.Unknown, "Initialized is True"},
		{"status: Installed", health.Ready, ""},
		{"phase: Cluster in healthy state", health.Ready, ""},
		{"phase: Failed, message: no disk", health.Failed, "no disk"},
		{"state: pending, reason: no route", health.Pending, "no route"},
		{"health: {status: Degraded}", health.Pending, "Degraded"},
		{"readyToUse: false, error: {message: no snapshot}", health.Pending, "no snapshot"},
		{"conditions: [{type: Succeeded, status: 'False', message: step 2}]", health.Failed, "step 2"},
		{"conditions: [{type: SyncError, message: refused}]", health.Pending, "refused"},
		{"conditions: [{type: NoErrors, status: 'True'}, {type: Degraded, status: 'False'}, " + ready + "]", health.Ready, ""},
		{"conditions: [{type: Issuing, status: 'False', reason: Failed, message: not renewed}, " + ready + "]", health.Pending, "not renewed"},
		{"conditions: [{type: Failed, status: 'True', lastTransitionTime: '2026-01-01T00:00:00Z'}, " + ready + "]", health.Ready, ""},
		{"conditions: [{type: Ready, status: 'False', reason: Creating}, {type: DiskReady, status: 'False', message: no zone}]", health.Pending, "no zone"},
		{"updatedReplicas: 1, conditions: [{type: Available, status: 'True'}]", health.Pending, "1 of 2"},
		{"conditions: [{type: Complete, status: 'True', reason: JobFailed}]", health.Pending, "JobFailed"},
		{"observedGeneration: 1, conditions: [{type: Ready, status: 'True', observedGeneration: 2}]", health.Ready, ""},
		{"parents: [{conditions: [{type: ResolvedRefs, status: 'True', observedGeneration: 1}]}]", health.Pending, "not seen"},
		{"phase: Provisioning, conditions: [" + ready + "]", health.Unknown, "status.phase is Provisioning"},
		{"parts: [{phase: failure}], conditions: [" + ready + "]", health.Unknown, "status.parts.phase is failure"},
		{"parts: [{phase: pending}], conditions: [" + ready + "]", health.Unknown, "status.parts.phase is pending"},
		{"phase: Succeeded, nodes: {first: {phase: Failed}}", health.Ready, ""},
		{"phase: Running, phaseTransitionTimestamps: [{phase: Pending}], lastBackup: {state: Failed}", health.Ready, ""},
		{"conditions: [{type: PlaneUpdating, status: 'True'}, " + ready + "]", health.Unknown, "PlaneUpdating is True"},
		{"conditions: [{type: Progressing, status: 'True', message: waiting for a pod}, " + ready + "]", health.Unknown, "waiting for a pod"},
		{"conditions: [{type: Progressing, status: 'True', reason: NewReplicaSetAvailable, message: has progressed}, " + ready + "]", health.Ready, ""},
		{"readyReplicas: 0, conditions: [" + ready + "]", health.Unknown, "0 of 2"},
		{"observedGeneration: '1', phase: Healthy", health.Unknown, "of generation 1"},
		{"state: Completed, pass: false", health.Unknown, "status.pass is false"},
		{"conditions: [{type: Synced, status: 'True', reason: ReconcileSuccess}]", health.Unknown, "Synced is True"},
		{"currentStatus: valid, conditions: [{type: Valid, status: 'True', observedGeneration: 1}]", health.Pending, "not seen"},
		{"observedGeneration: -1, conditions: [{type: Stalled, status: 'True', observedGeneration: 2, message: bad URL}]", health.Failed, "bad URL"},
	} {
		g := NewWithT(t)
		var content map[string]any
		g.Expect(yaml.Unmarshal([]byte("{metadata: {generation: 2}, spec: {replicas: 2}, status: {"+tc.status+"}}"), &content)).To(Succeed())
		g.Expect(health.Infer(content)).To(And(HaveField("State", tc.state), HaveField("Message", ContainSubstring(tc.says))), tc.status)
	}
}
