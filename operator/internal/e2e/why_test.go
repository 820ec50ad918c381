package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// podSpec has one container, with more fields for it and for the pod.
func podSpec(container, pod string) string {
	if !strings.Contains(container, "image:") {
		container = "image: $IMAGE, " + container
	}
	return fmt.Sprintf("{terminationGracePeriodSeconds: 1, containers: [{name: c, %s}], %s}", container, pod)
}

func stuckObject(version, kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: %s}\n", version, kind, name, spec)
}

func stuckPod(name, container, pod string) string {
	return stuckObject("v1", "Pod", name, podSpec(container, pod))
}

func stuckWorkload(kind, name, container, pod string) string {
	return stuckObject("apps/v1", kind, name, fmt.Sprintf("{selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: %s}}", name, podSpec(container, pod)))
}

// expectCauses waits until why gives each object a cause that matches, and stuck lists them all.
func (tr *trial) expectCauses(causes map[string]string) {
	tr.t.Helper()
	for ref, cause := range causes {
		tr.Eventually(tr.why(ref)).Should(MatchRegexp(`^cause: .*`+cause+`.*\nholds up: .+\nnext: `), ref)
	}
	for ref, cause := range causes {
		tr.Eventually(tr.stuck).Should(MatchRegexp(`(?m)^cause: .*`+cause), ref)
	}
}

func (tr *trial) plugin(args ...string) *exec.Cmd {
	return command(append([]string{released("kubectl-belay"), "--namespace=" + tr.namespace}, args...)...)
}

func (tr *trial) stuck() (string, error) { return output(tr.plugin("stuck", "--for=0s")) }

func TestWhyReadsARealKubeletAndScheduler(t *testing.T) {
	tr := begin(t)
	tr.apply(stuckWorkload("Deployment", "pull", "image: localhost/absent:1", "") +
		stuckWorkload("Deployment", "oom", `command: [sh, -c, 'x=a; while :; do x=$x$x; done'], resources: {limits: {memory: 16Mi}}`, "") +
		stuckWorkload("Deployment", "probe", "readinessProbe: {httpGet: {path: /healthz, port: 8080}}", "") +
		stuckWorkload("Deployment", "nosa", "", "serviceAccountName: missing") +
		stuckObject("v1", "Service", "probe", "{selector: {app: probe}, ports: [{port: 80}]}") +
		stuckObject("v1", "Service", "typo", "{selector: {app: porbe}, ports: [{port: 80}]}") +
		stuckObject("autoscaling/v2", "HorizontalPodAutoscaler", "hpa", "{maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gone}}") +
		stuckObject("v1", "PersistentVolumeClaim", "pending", "{storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}") +
		stuckObject("batch/v1", "Job", "migrate", "{backoffLimit: 0, template: {spec: "+podSpec(`command: [sh, -c, 'printf "\033[31mcolumn exists\n"; exit 3']`, "restartPolicy: Never")+"}}") +
		stuckPod("needs-pvc", "", "volumes: [{name: d, persistentVolumeClaim: {claimName: pending}}]") +
		stuckPod("big", "resources: {requests: {cpu: '500'}}", "") +
		stuckPod("envcm", "envFrom: [{configMapRef: {name: app-env}}]", "") +
		stuckPod("volcm", "volumeMounts: [{name: v, mountPath: /v}]", "volumes: [{name: v, configMap: {name: app-config}}]") +
		stuckPod("key", "env: [{name: A, valueFrom: {configMapKeyRef: {name: kube-root-ca.crt, key: other}}}]", "") +
		stuckPod("command", "command: [absent]", "") +
		stuckPod("liveness", "livenessProbe: {tcpSocket: {port: 1}, periodSeconds: 2, failureThreshold: 1}", ""))
	tr.expectCauses(map[string]string{
		"deploy/pull":   "cannot pull the image localhost/absent:1",
		"deploy/oom":    "OOMKilled at its memory limit of 16Mi",
		"deploy/probe":  `readiness probe \(GET /healthz on port 8080\): .*connection refused`,
		"deploy/nosa":   "serviceaccounts/.*/missing does not exist",
		"service/probe": "readiness probe",
		"service/typo":  "app=porbe; .* has app=probe",
		"hpa/hpa":       "deployments.apps/.*/gone does not exist",
		"pvc/pending":   "storageclasses.storage.k8s.io/fast does not exist",
		"job/migrate":   "exit code 3",
		"pod/needs-pvc": "storageclasses.storage.k8s.io/fast does not exist",
		"pod/big":       "requests 500 of cpu, and the largest node has",
		"pod/envcm":     "configmaps/.*/app-env does not exist",
		"pod/volcm":     "configmaps/.*/app-config does not exist",
		"pod/key":       "it has no key other",
		"pod/command":   "executable file not found",
		"pod/liveness":  "Liveness probe failed",
	})

	tr.Eventually(tr.why("job/migrate")).Should(ContainSubstring(`log: \x1b[31mcolumn exists`))
	tr.kubectl("create", "role", "no-logs", "--verb=get,list", "--resource=jobs,pods,events")
	tr.kubectl("create", "rolebinding", "no-logs", "--role=no-logs", "--user=guest")
	tr.Eventually(tr.why("job/migrate", "--as=guest")).Should(And(ContainSubstring("exit code 3"), Not(ContainSubstring("column")), MatchRegexp("could not read .*logs")))
	tr.Expect(tr.plugin("why", "--watch", "job/migrate").Run()).To(MatchError("exit status 3"))
}

func TestWhyFollowsAStatefulSetThroughABadRolloutAndBack(t *testing.T) {
	tr := begin(t)
	watch := func() { tr.must(tr.plugin("why", "--watch", "--timeout="+patience.String(), "statefulset/db")) }
	tr.apply(stuckWorkload("StatefulSet", "db", "", "") + stuckObject("v1", "Service", "db", "{selector: {app: db}, ports: [{port: 80}]}"))
	watch()
	tr.Expect(tr.stuck()).To(HavePrefix("Nothing is stuck"))

	tr.kubectl("set", "image", "statefulset/db", "c=localhost/absent:2")
	tr.expectCauses(map[string]string{"statefulset/db": "db-0: cannot pull the image localhost/absent:2"})
	tr.kubectl("set", "image", "statefulset/db", "c="+image)
	tr.Eventually(tr.why("statefulset/db")).Should(ContainSubstring("kubectl delete -n " + tr.namespace + " pods/db-0"))
	tr.kubectl("delete", "pods/db-0")
	watch()
}

func TestWhyFindsWhatHoldsAClaimAndWhatRefusesPods(t *testing.T) {
	tr := begin(t)
	const storage = "storageClassName: $NAMESPACE, accessModes: [ReadWriteOnce], "
	tr.apply(stuckObject("v1", "PersistentVolume", "$NAMESPACE", "{"+storage+"capacity: {storage: 1Gi}, hostPath: {path: /tmp}}") +
		stuckObject("v1", "PersistentVolumeClaim", "used", "{"+storage+"resources: {requests: {storage: 1Gi}}}") +
		stuckPod("user", "", "volumes: [{name: d, persistentVolumeClaim: {claimName: used}}]"))
	tr.awaitReady("pod/user")
	tr.kubectl("delete", "pvc/used", "--wait=false")
	tr.apply(stuckObject("v1", "ResourceQuota", "q", "{hard: {pods: '1'}}"))
	tr.Eventually(tr.get("resourcequota/q", "{.status.used.pods}")).Should(Equal("1"))
	tr.apply(stuckWorkload("Deployment", "quota", "", ""))
	tr.expectCauses(map[string]string{"pvc/used": "user: it still uses the claim used", "deploy/quota": "resourcequotas/.*/q: it has no room left"})
}

func TestWhyFollowsARefusedPodToTheWebhooksOwnPod(t *testing.T) {
	if *kubeContext != "" {
		t.Skip("the API server dials the webhook's Service, so this needs nodes of our own, which have no route out")
	}
	tr := begin(t)
	tr.apply(stuckWorkload("Deployment", "hook", "image: localhost/absent:3", "") + stuckObject("v1", "Service", "hook", "{selector: {app: hook}, ports: [{port: 443}]}") + `---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NAMESPACE}
webhooks:
- name: $NAMESPACE.example.com
  clientConfig: {service: {namespace: $NAMESPACE, name: hook}}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NAMESPACE}}
  objectSelector: {matchLabels: {app: checked}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 1`)
	tr.Eventually(func() error {
		_, err := output(command("kubectl", "run", "trial", "--namespace="+tr.namespace, "--image="+image, "--labels=app=checked", "--dry-run=server"))
		return err
	}).Should(MatchError(ContainSubstring("failed calling webhook")))
	tr.apply(stuckWorkload("Deployment", "checked", "", ""))
	tr.Eventually(tr.why("deploy/checked")).Should(And(MatchRegexp("^cause: .*cannot pull the image localhost/absent:3"), ContainSubstring(".example.com is down")))
}
