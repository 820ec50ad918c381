package why

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A stuckCase is a question about some objects, with a part of the cause and of the advice that must be given.
type stuckCase struct{ about, cause, next, objects string }

// check also expects stuck to list the object under the same cause.
func check(t *testing.T, shared string, cases []stuckCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.about, func(t *testing.T) {
			g, f := NewWithT(t), newFixture(t, readyNode+shared+c.objects)
			f.down = []schema.GroupVersion{{Group: "custom.metrics.k8s.io", Version: "v1beta1"}}
			text := f.why(t, c.about, 0)
			g.Expect(strings.Split(text, "\n")[:3]).To(HaveExactElements(
				And(HavePrefix("cause:"), ContainSubstring(c.cause)), HavePrefix("holds up:"), And(HavePrefix("next:"), ContainSubstring(c.next))), text)
			g.Expect(strings.Contains(text, "a guess")).To(Equal(strings.Contains(c.cause, "probably")), text)
			a := f.answer(t, c.about)
			survey, text := f.stuck(t)
			g.Expect(survey.Groups).To(ContainElement(Satisfy(func(group Group) bool {
				listed, _ := ContainElement(HaveField("Object", a.Object)).Match(group.Objects)
				return listed && group.Cause.causeKey() == a.RootCause.causeKey()
			})), text)
		})
	}
}

var noImageState = waiting("ImagePullBackOff", `Back-off pulling image "app": ErrImagePull: rpc error: code = NotFound desc = failed to pull and unpack image "app": app: not found`)

// everyday has no events, as if they had expired. make e2e has the same cases on a real kubelet.
var everyday = refusedDeployment("quota", plainPod, `pods "quota-x-a" is forbidden: exceeded quota: q, requested: pods=1, used: pods=0, limited: pods=0`) +
	"ResourceQuota/q {status: {hard: {pods: '0'}, used: {pods: '0'}}}" +
	refusedDeployment("nosa", plainPod+", serviceAccountName: missing", `pods "nosa-x-" is forbidden: error looking up service account w/missing: serviceaccount "missing" not found`) +
	deployment("pull", plainPod, noImageState) +
	deployment("oom", "containers: [{name: c, resources: {limits: {memory: 16Mi}}}]", crashing("reason: OOMKilled, exitCode: 137")) +
	deployment("probe", "containers: [{name: c, readinessProbe: {httpGet: {path: /healthz, port: 8080}}}]", "phase: Running, containerStatuses: [{name: c, state: {running: {}}}]") +
	deployment("web", plainPod, runs) + service("typo", "wbe") + service("probe", "probe") +
	pod("big", "big", "containers: [{name: c, resources: {requests: {cpu: '500'}}}]", unschedulable("0/1 nodes are available: 1 Insufficient cpu. preemption: 0/1 nodes are available")) +
	pod("envcm", "envcm", "containers: [{name: c, envFrom: [{configMapRef: {name: app-env}}]}]", waiting("CreateContainerConfigError", `configmap "app-env" not found`)) +
	pod("volcm", "volcm", plainPod+", volumes: [{name: v, configMap: {name: app-config}}, {name: o, secret: {secretName: extra, optional: true}}]", creating) +
	pod("needs-pvc", "needs-pvc", mounting("pending"), unschedulable("0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.")) +
	pod("user", "user", mounting("used"), runs) +
	pod("migrate-a < Job/migrate", "m", plainPod, "phase: Failed, containerStatuses: [{name: c, state: {terminated: {exitCode: 3}}}]") +
	pod("db-0 < StatefulSet/db", "db", plainPod, runs) + pod("db-1 < StatefulSet/db", "db", "containers: [{name: c, image: 'db:2'}]", noImageState) + `
	ConfigMap/app-confg {}
	StorageClass/standard {}
	PersistentVolumeClaim/pending {spec: {storageClassName: fast}, status: {phase: Pending}}
	PersistentVolumeClaim/used {metadata: {` + deleted + `, finalizers: [kubernetes.io/pvc-protection]}, status: {phase: Bound}}
	Job/migrate {spec: {` + workloadSpec("m", 1, plainPod) + `}, status: {` + conditions(condition("Failed", "True", "BackoffLimitExceeded", "at its backoff limit")) + `}}
	StatefulSet/db {spec: {` + workloadSpec("db", 2, plainPod) + `}, status: {observedGeneration: 1, replicas: 2, updatedReplicas: 1, availableReplicas: 1}}
	HorizontalPodAutoscaler/hpa {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gone}},
			status: {` + conditions(condition("AbleToScale", "False", "FailedGetScale", `deployments/scale.apps "gone" not found`)) + "}}\n"

func TestKubernetesOwnKinds(t *testing.T) {
	check(t, everyday, []stuckCase{
		{about: "Deployment/quota", cause: "resourcequotas/w/q: it has no room left (requested: pods=1", next: "kubectl edit -n w resourcequotas/q"},
		{about: "Deployment/nosa", cause: "serviceaccounts/w/missing does not exist", next: "correct its name in deployments.apps/w/nosa"},
		{about: "Deployment/pull", cause: "and 2 more: cannot pull the image app: app: not found", next: "name or tag in Deployment pull"},
		{about: "Deployment/oom", cause: "OOMKilled at its memory limit of 16Mi", next: "raise the memory limit in Deployment oom"},
		{about: "Deployment/probe", cause: "readiness probe (GET /healthz on port 8080)", next: "kubectl logs -n w probe-x-a -c c"},
		{about: "Pod/big", cause: "requests 500 of cpu, and the largest node has 2", next: "lower the request"},
		{about: "Pod/envcm", cause: "configmaps/w/app-env does not exist", next: "create it"},
		{about: "Pod/volcm", cause: "configmaps/w/app-config does not exist", next: "there is one named app-confg"},
		{about: "Pod/needs-pvc", cause: "storageclasses.storage.k8s.io/fast does not exist", next: "there are: standard"},
		{about: "PersistentVolumeClaim/pending", cause: "storageclasses.storage.k8s.io/fast does not exist", next: "create it"},
		{about: "PersistentVolumeClaim/used", cause: "pods/w/user: it still uses the claim", next: "kubectl delete -n w pods/user"},
		{about: "Job/migrate", cause: "exit code 3", next: "kubectl logs -n w migrate-a"},
		{about: "StatefulSet/db", cause: "pods/w/db-1: cannot pull the image db:2", next: "in StatefulSet db"},
		{about: "Service/typo", cause: "selector app=wbe; deployments.apps/w/web has app=web", next: "correct the selector"},
		{about: "Service/probe", cause: "readiness probe", next: "check the probe"},
		{about: "HorizontalPodAutoscaler/hpa", cause: "deployments.apps/w/gone does not exist", next: "correct its name in horizontalpodautoscalers"},
	})
}

func TestOtherOperators(t *testing.T) {
	const (
		source = "sourceRef: {kind: GitRepository, name: fleet}"
		issuer = "spec: {secretName: web-tls, issuerRef: {name: le, kind: Issuer}}"
		files  = "* DataSecretAvailable: Failed to read content from secrets for spec.files"
	)
	// Flux advances status.observedGeneration only on success.
	flux := func(reason, message string) string {
		return "status: {observedGeneration: -1, " + strings.Replace(notReady(reason, message), "{", "{observedGeneration: 1, ", 1) + "}"
	}
	check(t, deployment("pull", plainPod, noImageState)+`
	GitRepository/fleet {spec: {secretRef: {name: git-auth}}, `+flux("AuthenticationFailed", `failed to get secret 'w/git-auth': secrets "git-auth" not found`)+`}
	Kustomization/infra {spec: {`+source+`}, `+flux("ArtifactFailed", "Source artifact not found, retrying in 30s")+`}
	Kustomization/apps {spec: {`+source+`, dependsOn: [{name: infra}]}, `+flux("DependencyNotReady", "dependency 'w/infra' is not ready")+`}
	Kustomization/health {spec: {`+source+`}, `+flux("HealthCheckFailed", "health check failed after 5m0.01s: timeout waiting for: [Deployment/w/pull status: 'InProgress']")+`}
	Kustomization/broken {spec: {`+source+`}, `+flux("BuildFailed", "kustomize build failed: line 3: bad indentation")+`}
	Kustomization/remote {spec: {kubeConfig: {}}, `+flux("HealthCheckFailed", "timeout waiting for: [Deployment/w/pull status: 'InProgress']")+`}
	Certificate/web {`+issuer+`, status: {`+notReady("DoesNotExist", "Issuing certificate as Secret does not exist")+`}}
	CertificateRequest/web-0 < Certificate/web {status: {`+notReady("Failed", "order is invalid: 400")+`}}
	CertificateRequest/web-1 < Certificate/web {`+issuer+`, status: {`+notReady("Pending", `Waiting on certificate issuance from order w/web-1-123: "pending"`)+`}}
	Order/web-1-123 < CertificateRequest/web-1 {`+issuer+`, status: {state: pending}}
	Challenge/web-1-123-456 < Order/web-1-123 {`+issuer+`,
			status: {state: pending, reason: "Waiting for HTTP-01 challenge propagation: wrong status code '404', expected '200'"}}
	Postgres/pg {spec: {resourceRef: {apiVersion: db.example.org/v1, kind: XPostgres, name: pg-x7k}, writeConnectionSecretToRef: {name: pg}},
			status: {`+notReady("Waiting", "Claim is waiting for composite resource to become Ready")+`}}
	XPostgres/pg-x7k {spec: {resourceRefs: [{apiVersion: nop.crossplane.io/v1, kind: NopResource, name: pg-x7k-rds}]}, status: {`+notReady("Creating", "Unready resources: rds")+`}}
	NopResource/pg-x7k-rds < XPostgres/pg-x7k {status: {`+conditions(condition("Ready", "False", "Creating", ""),
		condition("Synced", "False", "ReconcileError", "create failed: InvalidParameterCombination: Cannot find version 12.3 for postgres"))+`}}
	NopResource/unsynced {status: {`+conditions(condition("Ready", "True", "Available", ""), condition("Synced", "False", "ReconcileError", "observe failed: ExpiredToken"))+`}}
	Machine/md {spec: {bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: md}},
			infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: VSphereMachine, name: md}},
			status: {phase: Pending, `+notReady("NotReady", "* BootstrapConfigReady:\n  "+files+"\n* NodeHealthy: Waiting for VSphereMachine to report spec.providerID")+`}}
	KubeadmConfig/md < Machine/md {status: {`+notReady("NotReady", files)+`}}
	Application/shop {spec: {destination: {name: in-cluster}}, status: {health: {status: Degraded}, sync: {status: OutOfSync}, operationState: {phase: Failed},
			conditions: [{type: SyncError, message: "Failed sync attempt to abc: one or more objects failed to apply (retried 5 times)."}],
			resources: [{group: apps, kind: Deployment, namespace: w, name: pull, health: {status: Degraded}}]}}
	`, []stuckCase{
		{about: "GitRepository/fleet", cause: "secrets/w/git-auth does not exist", next: "create it"},
		{about: "Kustomization/infra", cause: "secrets/w/git-auth does not exist", next: "gitrepositories.source.toolkit.fluxcd.io/w/fleet"},
		{about: "Kustomization/apps", cause: "secrets/w/git-auth does not exist", next: "create it"},
		{about: "Kustomization/health", cause: "cannot pull the image", next: "Deployment pull"},
		{about: "Kustomization/broken", cause: "bad indentation", next: "reconcile.fluxcd.io/requestedAt"},
		{about: "Kustomization/remote", cause: "w/remote: timeout waiting", next: "fix what"},
		{about: "Certificate/web", cause: "web-1-123-456: Waiting for HTTP-01 challenge propagation: wrong status code '404'", next: "reach the solver"},
		{about: "Postgres/pg", cause: "Cannot find version 12.3", next: "correct the value"},
		{about: "NopResource/unsynced", cause: "ExpiredToken", next: "credentials"},
		{about: "Machine/md", cause: "kubeadmconfigs.bootstrap.cluster.x-k8s.io/w/md: DataSecretAvailable", next: "create the Secrets"},
		{about: "Application/shop", cause: "cannot pull the image", next: "Deployment pull"},
	})
}

// Each of these rebuilds the situation in a public report.
func TestReportedCases(t *testing.T) {
	const lostNode = "\nNode/n2 {status: {conditions: [{type: Ready, status: Unknown, message: Kubelet stopped posting node status.}]}}\n"
	noMetrics := func(name, message string) string {
		return deployment("web", plainPod, runs) + "HorizontalPodAutoscaler/" + name + " {spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}, status: {" +
			conditions(condition("AbleToScale", "True", "", ""), condition("ScalingActive", "False", "FailedGetResourceMetric", message)) + "}}"
	}
	hook := "\nMutatingWebhookConfiguration/inject {webhooks: [{name: pods.example.com, failurePolicy: Fail, clientConfig: {service: {namespace: w, name: hook, port: 80}}}]}\n"
	hookFails := `Internal error occurred: failed calling webhook "pods.example.com": Post "https://hook.w.svc:80/mutate": `
	check(t, "", []stuckCase{
		// kubernetes/kubernetes#67250: the template has been put right, and the broken pod stays.
		{"StatefulSet/db", "earlier spec of its StatefulSet", "kubectl delete -n w pods/db-0", pod("db-0 < StatefulSet/db", "db", plainPod, noImageState) +
			"StatefulSet/db {spec: {" + workloadSpec("db", 1, plainPod) + ", updateStrategy: {type: RollingUpdate}}, status: {observedGeneration: 1, replicas: 1, updateRevision: good}}"},
		// hetznercloud/csi-driver#337: the old pod cannot end on a lost node, and keeps the volume.
		{"Pod/new", "nodes/n2: Kubelet stopped posting", "if it is gone for good", lostNode + pod("new", "db", mounting("data"), creating) + `
	PersistentVolumeClaim/data {spec: {accessModes: [ReadWriteOnce]}, status: {phase: Bound}}
	Pod/old {metadata: {` + deleted + `}, spec: {nodeName: n2, ` + mounting("data") + `}, status: {phase: Running}}`},
		// gopaddle-io/configurator#74: a webhook with no ready pod refuses a Job's pods.
		{"Job/backup", "hook-x-a and 2 more: container c ended with exit code 1", "kubectl logs", hook + service("hook", "hook") + deployment("hook", plainPod, crashing("exitCode: 1")) +
			"Job/backup {spec: {" + workloadSpec("backup", 1, plainPod) + "}}" + warned("Job/backup", "FailedCreate", "Error creating: "+hookFails+`no endpoints available for service "hook"`)},
		// kubernetes-sigs/kubebuilder#3052: a webhook on pods is scaled to zero and back, and refuses its own.
		{"Deployment/hook", "refuses the very pods that would serve it", "set failurePolicy to Ignore", hook + service("hook", "hook") +
			refusedDeployment("hook", plainPod, hookFails+`no endpoints available for service "hook"`)},
		// kserve/kserve#580: the webhook's Service does not exist.
		{"Deployment/app", "its Service w/hook does not exist", "kubectl delete mutatingwebhookconfigurations", hook + refusedDeployment("app", plainPod, hookFails+`service "hook" not found`)},
		// Azure/aks-engine#3446: a container has no request to measure its use against.
		{"HorizontalPodAutoscaler/request", "missing request for cpu", "every container of deployments.apps/w/web a request for cpu", noMetrics("request", "missing request for cpu")},
		// NatLabRockies/openstudio-server-helm#4: nothing serves the metrics API.
		{"HorizontalPodAutoscaler/api", "pods.metrics.k8s.io", "install metrics-server", noMetrics("api", "the server could not find the requested resource (get pods.metrics.k8s.io)")},
		// crossplane-contrib/provider-upjet-gcp#667: a slip in the name of a ProviderConfig.
		{"RecordSet/www", "providerconfigs.gcp.upbound.io/tools does not exist", "there is one named toosl", `ProviderConfig/toosl {}
	RecordSet/www {spec: {providerConfigRef: {name: tools}}, status: {` + conditions(condition("Synced", "False", "ReconcileError", `connect failed: ProviderConfig.gcp.upbound.io "tools" not found`)) + "}}"},
		// aws-ia/terraform-aws-eks-blueprints#1833: the store is invalid, so there is no Secret. The pod is our addition.
		{"Pod/app", "probably clustersecretstores.external-secrets.io/aws: unable to create client", "read the log of the controller",
			pod("app", "app", "containers: [{name: c, envFrom: [{secretRef: {name: db}}]}]", waiting("CreateContainerConfigError", `secret "db" not found`)) + `
	ExternalSecret/db {spec: {secretStoreRef: {kind: ClusterSecretStore, name: aws}}, status: {` + notReady("SecretSyncedError", "could not get secret data from provider") + `}}
	ClusterSecretStore/aws {status: {` + notReady("InvalidProviderConfig", "unable to create client") + "}}"},
		// kgateway-dev/kgateway#11551: a route says only that a backend is "not found".
		{"HTTPRoute/shop", "probably httproutes.gateway.networking.k8s.io/w/cart does not exist", "create it", `
	HTTPRoute/shop {spec: {rules: [{backendRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: cart}]}]},
			status: {parents: [{` + conditions(condition("Accepted", "True", "Accepted", ""), condition("ResolvedRefs", "False", "BackendNotFound", "not found")) + "}]}}"},
		// fluxcd/helm-controller#151 waits for its HelmChart, and fluxcd/website#847 shows a chart's version that does not exist.
		{"HelmRelease/db", "no chart version found", "reconcile.fluxcd.io/requestedAt", `
	HelmRelease/db {status: {helmChart: w/w-db, ` + notReady("ArtifactFailed", "HelmChart 'w/w-db' is not ready") + `}}
	HelmChart/w-db {status: {` + notReady("ChartPullFailed", "no chart version found for db-9.0.0") + "}}"},
	})
}

func TestMoreOfTheSameKind(t *testing.T) {
	ingress := func(name, port, more string) string {
		return deployment("web", plainPod, runs) + service("web", "web") + "Ingress/" + name + " {spec: {defaultBackend: {service: {name: web, port: {number: " + port + "}}}" + more + "}}\n"
	}
	check(t, "", []stuckCase{
		{"Ingress/port", "services/w/web: it has no port 8080", "correct it in ingresses", ingress("port", "8080", "")},
		{"Ingress/class", "ingressclasses.networking.k8s.io/ngnix does not exist", "one named nginx", ingress("class", "80", ", ingressClassName: ngnix") + "IngressClass/nginx {}"},
		{"Ingress/tls", "issuers.cert-manager.io/w/le does not exist", "create it", ingress("tls", "80", ", tls: [{secretName: tls}]") + `
	Certificate/web {spec: {secretName: tls}, status: {` + notReady("DoesNotExist", "Issuing certificate as Secret does not exist") + `}}
	CertificateRequest/web-1 < Certificate/web {spec: {issuerRef: {name: le}}, status: {` + notReady("Pending", `Referenced "Issuer" not found`) + "}}"},
		{"Service/named", "none of its pods has a port named http", "targetPort", deployment("web", plainPod, runs) + "Service/named {spec: {selector: {app: web}, ports: [{targetPort: http}]}}"},
		{"Pod/key", "secrets/w/db: it has no key password", "add the key", "Secret/db {}" + pod("key", "a", plainPod, waiting("CreateContainerConfigError", "couldn't find key password in Secret w/db"))},
		{"Pod/private", "secrets/w/login does not exist", "create it", pod("private", "a", plainPod+", imagePullSecrets: [{name: login}]", waiting("ErrImagePull", "401 Unauthorized"))},
		{"Pod/gpu", "no node has the label gpu=yes", "label a node", pod("gpu", "a", plainPod+", nodeSelector: {gpu: 'yes'}", unschedulable("1 node(s) didn't match Pod's node affinity/selector."))},
		{"Pod/liveness", "keeps stopping container c (6 restarts): Liveness probe failed: 500", "correct the probe",
			pod("liveness", "a", "containers: [{name: c, livenessProbe: {}}]", crashing("exitCode: 137")) + warned("Pod/liveness", "Unhealthy", "Liveness probe failed: 500")},
		{"Pod/eventless", "exit code 143: SIGTERM", "failed liveness or startup probe", pod("eventless", "a", "containers: [{name: c, livenessProbe: {}}]", crashing("exitCode: 143"))},
		{"Pod/flaps", "exit code 1", "--previous", pod("flaps", "a", plainPod, runs+", containerStatuses: [{name: c, ready: true, restartCount: 9, state: {running: {startedAt: '"+aMinuteAgo+
			"'}}, lastState: {terminated: {exitCode: 1, startedAt: '2026-01-01T11:50:00Z', finishedAt: '2026-01-01T11:52:00Z'}}}]")},
		{"Pod/cni", "no IP addresses available", "widen its range", pod("cni", "a", plainPod+", volumes: [{name: unused, secret: {secretName: none}}]", creating) +
			warned("Pod/cni", "FailedCreatePodSandBox", "Failed to create pod sandbox: no IP addresses available")},
		{"StatefulSet/full", "probably resourcequotas/w/q: it is used up (pods: 2 of 2)", "raise it", "ResourceQuota/q {status: {hard: {pods: '2'}, used: {pods: '2'}}}\n" +
			"StatefulSet/full {spec: {" + workloadSpec("full", 1, plainPod) + "}, status: {observedGeneration: 1}}"},
		{"Deployment/root", "violates PodSecurity", "securityContext", refusedDeployment("root", plainPod, `pods "root-x-a" is forbidden: violates PodSecurity "restricted:latest"`)},
		{"PersistentVolumeClaim/ebs", "provisioner ebs.csi.aws.com has not made", "installed", "StorageClass/gp {provisioner: ebs.csi.aws.com}\nPersistentVolumeClaim/ebs {spec: {storageClassName: gp}}"},
		{"PersistentVolumeClaim/again", "reserved for another claim", "remove spec.claimRef", "PersistentVolume/pv {spec: {claimRef: {uid: old}}}\nPersistentVolumeClaim/again {spec: {volumeName: pv}}"},
		{"CronJob/nightly", "exit code 2", "kubectl logs", "CronJob/nightly {}\nJob/run < CronJob/nightly {status: {" + conditions(condition("Failed", "True", "BackoffLimitExceeded", "")) + "}}" +
			pod("run-a < Job/run", "a", plainPod, "phase: Failed, containerStatuses: [{name: c, state: {terminated: {exitCode: 2}}}]")},
		{"HorizontalPodAutoscaler/custom", "its Service w/adapter does not exist", "kubectl delete apiservices", `
	APIService/v1beta1.custom.metrics.k8s.io {spec: {service: {namespace: w, name: adapter}}, status: {` + conditions(condition("Available", "False", "ServiceNotFound", "")) + `}}
	HorizontalPodAutoscaler/custom {status: {` + conditions(condition("ScalingActive", "False", "FailedGetPodsMetric", "unable to handle the request (get pods.custom.metrics.k8s.io *)")) + "}}"},
		{"Namespace/old", "its Service w/adapter does not exist", "kubectl delete apiservices", "Namespace/old {metadata: {" + deleted + `}}
	APIService/v1.example.com {spec: {service: {namespace: w, name: adapter}}, status: {` + conditions(condition("Available", "False", "ServiceNotFound", "")) + "}}"},
		{"Widget/silent", "cannot pull the image", "Deployment blog", "Widget/silent {}" + deployment("blog < Widget/silent", plainPod, noImageState)},
		{"Widget/role", `w/role: pq: role "app" does not exist`, "fix what", "Widget/role {status: {" + notReady("Failed", `pq: role "app" does not exist`) + "}}"},
		{"Kustomization/invalid", "w/invalid: Deployment/w/web dry-run failed", "undo the change", deployment("web", plainPod, noImageState) +
			"Kustomization/invalid {status: {" + notReady("ReconciliationFailed", "Deployment/w/web dry-run failed (Invalid): spec.selector: field is immutable") + "}}"},
		{"Kustomization/nowhere", "namespaces/shop does not exist", "create it",
			"Kustomization/nowhere {status: {" + notReady("ReconciliationFailed", `ConfigMap/shop/env not found: namespaces "shop" not found`) + "}}"},
		{"Widget/knows", "the range is exhausted", "fix what", pod("db", "db", plainPod, creating) + "Widget/knows {status: {" + notReady("Exhausted", "pods/w/db has no address: the range is exhausted") + "}}"},
		{"Widget/held", "is held by the finalizer example.com/theirs", "controller of each finalizer", "Widget/held {metadata: {" + deleted + ", finalizers: [example.com/theirs]}}"},
		{"Application/hook", "the sync of Service/w/web failed: spec.clusterIP: field is immutable", "undo the change", `
	Application/hook {spec: {destination: {name: in-cluster}}, status: {health: {status: Healthy}, sync: {status: OutOfSync}, operationState: {phase: Failed,
			syncResult: {resources: [{kind: Service, namespace: w, name: web, status: SyncFailed, message: "spec.clusterIP: field is immutable"}]}}}}`},
	})
}

// In each of these, the first thing that the status shows is not the thing to mend.
func TestMisleadingSymptoms(t *testing.T) {
	const (
		hooked = "containers: [{name: c, lifecycle: {postStart: {}}}]"
		issuer = "spec: {issuerRef: {name: le}}"
		claim  = "spec: {storageClassName: manual, accessModes: [ReadWriteMany], resources: {requests: {storage: 5Gi}}}, status: {phase: Pending}"
	)
	volume := func(size, mode, phase string) string {
		return "\nPersistentVolume/pv {spec: {storageClassName: manual, capacity: {storage: " + size + "}, accessModes: [" + mode + "]}, status: {phase: " + phase + "}}"
	}
	check(t, "", []stuckCase{
		{"Pod/ends", "it ends, but is meant to keep running", "stays in the foreground",
			pod("ends", "a", plainPod+", restartPolicy: Always", "phase: Running, containerStatuses: [{name: c, state: {terminated: {exitCode: 0}}}]")},
		{"Pod/hook", "its postStart hook fails", "correct the container's postStart hook", pod("hook", "a", hooked, crashing("exitCode: 0")) + warned("Pod/hook", "FailedPostStartHook", "failed")},
		{"Pod/hook-now", "cannot start: Exec", "postStart hook", pod("hook-now", "a", hooked, waiting("PostStartHookError", "Exec lifecycle hook failed: exec failed"))},
		{"Pod/hook-expired", "exit code 137", "postStart hook", pod("hook-expired", "a", hooked, crashing("exitCode: 137"))},
		{"Pod/sidecar", "container c has finished, but the pod cannot end while container proxy runs", "restartPolicy Always", pod("sidecar", "a", plainPod+", restartPolicy: Never",
			"phase: Running, containerStatuses: [{name: c, state: {terminated: {finishedAt: '"+anHourAgo+"'}}}, {name: proxy, ready: true, state: {running: {}}}]")},
		{"Pod/item", "secrets/w/tls: it has no key ca.crt", "add the key ca.crt", "Secret/tls {}" + pod("item", "a", plainPod+", volumes: [{name: v, secret: {secretName: tls}}]", creating) +
			warned("Pod/item", "FailedMount", `MountVolume.SetUp failed for volume "v" : references non-existent secret key: ca.crt`)},
		{"Pod/path", "/data is not a directory", "create that path on the node n1", pod("path", "a", plainPod, creating) + warned("Pod/path", "FailedMount", "hostPath type check failed: /data is not a directory")},
		{"Pod/gpu", "no node offers any", "device plugin", pod("gpu", "a", "containers: [{name: c, resources: {requests: {example.com/gpu: '1'}}}]", unschedulable("1 Insufficient example.com/gpu."))},
		{"Pod/local", "didn't find available persistent volumes", "for the claim data, of at least 5Gi, with the class manual", "StorageClass/manual {volumeBindingMode: WaitForFirstConsumer}\n" +
			"PersistentVolumeClaim/data {" + claim + "}" + pod("local", "a", mounting("data"), unschedulable("1 node(s) didn't find available persistent volumes to bind."))},
		{"PersistentVolumeClaim/large", "pv has only 1Gi", "at least 5Gi", "PersistentVolumeClaim/large {" + claim + "}" + volume("1Gi", "ReadWriteMany", "Available")},
		{"PersistentVolumeClaim/shared", "pv has only the access modes", "create a PersistentVolume", "PersistentVolumeClaim/shared {" + claim + "}" + volume("5Gi", "ReadWriteOnce", "Available")},
		{"PersistentVolumeClaim/again", "pv is still reserved", "create a PersistentVolume", "PersistentVolumeClaim/again {" + claim + "}" + volume("5Gi", "ReadWriteMany", "Released")},
		{"CronJob/nightly", "cannot pull", "in CronJob nightly", "CronJob/nightly {}\nJob/run < CronJob/nightly {spec: {" + workloadSpec("run", 1, plainPod) + "}}" + pod("run-a < Job/run", "run", plainPod, noImageState)},
		{"Certificate/kind", "issuers.cert-manager.io/w/le does not exist", "in certificates.cert-manager.io/w/kind (there is a ClusterIssuer of that name", `ClusterIssuer/le {}
	Certificate/kind {` + issuer + `, status: {` + notReady("DoesNotExist", "Issuing certificate as Secret does not exist") + `}}
	CertificateRequest/kind-1 < Certificate/kind {` + issuer + `, status: {` + notReady("Pending", `Referenced "Issuer" not found: issuer.cert-manager.io "le" not found`) + "}}"},
		{"Widget/store", "probably secrets/w/token does not exist", "create it",
			"Widget/store {spec: {auth: {tokenSecretRef: {name: token, key: t}}}, status: {" + notReady("InvalidProviderConfig", "unable to create client") + "}}"},
		{"HelmRelease/web", "cannot pull the image", "Deployment web",
			strings.Replace(deployment("web", plainPod, noImageState), "{spec:", "{metadata: {labels: {helm.toolkit.fluxcd.io/name: web, helm.toolkit.fluxcd.io/namespace: w}}, spec:", 1) +
				deployment("other", plainPod, crashing("exitCode: 1")) +
				"HelmRelease/web {status: {" + notReady("InstallFailed", "Helm install failed for release w/web with chart web@1.0.0: context deadline exceeded") + "}}"},
	})
}
