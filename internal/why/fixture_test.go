package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/belay-k8s/belay/internal/health"
	"github.com/belay-k8s/belay/internal/status"
)

// Objects were made an hour before now, and conditions changed then, unless they say otherwise.
const (
	anHourAgo  = "2026-01-01T11:00:00Z"
	aMinuteAgo = "2026-01-01T11:59:00Z"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// kinds are those that the fixture serves. A star marks one that is cluster-scoped.
var kinds = strings.Fields(`*Namespace *Node Pod Service Secret ConfigMap ServiceAccount ResourceQuota PersistentVolumeClaim *PersistentVolume Event
	Deployment.apps ReplicaSet.apps StatefulSet.apps DaemonSet.apps Job.batch CronJob.batch HorizontalPodAutoscaler.autoscaling PodDisruptionBudget.policy
	Role.rbac.authorization.k8s.io EndpointSlice.discovery.k8s.io Ingress.networking.k8s.io *IngressClass.networking.k8s.io *StorageClass.storage.k8s.io
	*PriorityClass.scheduling.k8s.io *APIService.apiregistration.k8s.io *MutatingWebhookConfiguration.admissionregistration.k8s.io
	GitRepository.source.toolkit.fluxcd.io HelmRepository.source.toolkit.fluxcd.io HelmChart.source.toolkit.fluxcd.io Kustomization.kustomize.toolkit.fluxcd.io
	HelmRelease.helm.toolkit.fluxcd.io Application.argoproj.io Certificate.cert-manager.io CertificateRequest.cert-manager.io Issuer.cert-manager.io *ClusterIssuer.cert-manager.io
	Order.acme.cert-manager.io Challenge.acme.cert-manager.io Postgres.db.example.org *XPostgres.db.example.org *NopResource.nop.crossplane.io
	*RecordSet.dns.gcp.upbound.io *ProviderConfig.gcp.upbound.io Machine.cluster.x-k8s.io KubeadmConfig.bootstrap.cluster.x-k8s.io
	ExternalSecret.external-secrets.io *ClusterSecretStore.external-secrets.io HTTPRoute.gateway.networking.k8s.io Widget.example.com`)

// A fixture is a source with objects in memory. All that have a namespace are in "w".
type fixture struct {
	objects   []*object
	down      []schema.GroupVersion
	forbidden []string
}

func served() (resources []resource) {
	for _, kind := range kinds {
		name, clusterScoped := strings.CutPrefix(kind, "*")
		gvk := schema.ParseGroupKind(name).WithVersion("v1")
		plural, _ := meta.UnsafeGuessKindToResource(gvk)
		resources = append(resources, resource{plural, gvk.Kind, !clusterScoped, gvk.Kind != "Event"})
	}
	return resources
}

// nameOf reads "Kind/name".
func nameOf(text string) (resource, status.Ref) {
	kind, name, _ := strings.Cut(text, "/")
	all := served()
	r := all[slices.IndexFunc(all, func(r resource) bool { return r.kind == kind })]
	return r, r.ref("w", name)
}

// newFixture reads objects of the form "Kind/name [< Owner/name] {content}", each of which starts a line.
func newFixture(t testing.TB, text string) *fixture {
	t.Helper()
	f := &fixture{}
	for entry := range strings.SplitSeq(strings.ReplaceAll("Namespace/w {}\n"+text, "\n\t\t\t", " "), "\n") {
		head, body, ok := strings.Cut(entry, "{")
		if !ok {
			continue
		}
		var content map[string]any
		NewWithT(t).Expect(yaml.Unmarshal([]byte("{"+body), &content)).To(Succeed(), entry)
		words := strings.Fields(head)
		r, name := nameOf(words[0])
		if content["metadata"] == nil {
			content["metadata"] = map[string]any{}
		}
		m := health.Content(content).Part("metadata")
		m["name"], m["namespace"], m["uid"] = name.Key.Name, name.Key.Namespace, words[0]
		m["creationTimestamp"], m["generation"] = cmp.Or(m.Text("creationTimestamp"), anHourAgo), m.Number("generation", 1)
		if len(words) == 3 {
			owner, name := nameOf(words[2])
			m["ownerReferences"] = []any{map[string]any{"apiVersion": owner.GroupVersion().String(), "kind": owner.kind, "name": name.Key.Name, "uid": words[2], "controller": true}}
		}
		for _, c := range health.Content(content).Items("status.conditions") {
			c["lastTransitionTime"] = cmp.Or(c.Text("lastTransitionTime"), anHourAgo)
		}
		f.objects = append(f.objects, fromContent(r, content))
	}
	return f
}

func (f *fixture) discover() ([]resource, []schema.GroupVersion, error) { return served(), f.down, nil }

func (f *fixture) refuse(what string) error {
	if slices.Contains(f.forbidden, what) {
		return apierrors.NewForbidden(groupResource{Resource: what}, "", errors.New("no"))
	}
	return nil
}

func (f *fixture) get(ctx context.Context, r resource, key types.NamespacedName) (*object, error) {
	all, _, err := f.list(ctx, r, key.Namespace, true, metav1.ListOptions{})
	if i := slices.IndexFunc(all, func(obj *object) bool { return obj.name.Key == key }); i >= 0 {
		return all[i], nil
	}
	return nil, cmp.Or[error](err, apierrors.NewNotFound(r.GroupResource(), key.Name))
}

func (f *fixture) list(_ context.Context, r resource, namespace string, whole bool, options metav1.ListOptions) (page []*object, _ string, _ error) {
	selector, err := labels.Parse(options.LabelSelector)
	if err := cmp.Or(err, f.refuse(r.Resource)); err != nil {
		return nil, "", err
	}
	for _, obj := range f.objects {
		if obj.resource == r && (namespace == "" || obj.namespace() == namespace) && selector.Matches(labelsOf(obj)) {
			if !whole || r.metadataOnly() {
				obj = fromMetadata(r, as[metav1.ObjectMeta](obj.Part("metadata")))
			}
			page = append(page, obj)
		}
	}
	return page, "", nil
}

func (f *fixture) log(context.Context, types.NamespacedName, *corev1.PodLogOptions) ([]byte, error) {
	return []byte("applying 0042\n\x1b[31mcolumn exists\n"), f.refuse("logs")
}

func (f *fixture) explainer(t testing.TB) *Explainer {
	t.Helper()
	e, err := newExplainer(f, now)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	e.LogLines = 5
	return e
}

func (f *fixture) answer(t testing.TB, about string) Answer {
	t.Helper()
	_, name := nameOf(about)
	a, err := f.explainer(t).Why(t.Context(), name)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return a
}

func (f *fixture) why(t testing.TB, about string, width int) string {
	t.Helper()
	var out strings.Builder
	Printer{Out: &out, Now: now, Width: width}.Answer(f.answer(t, about))
	return out.String()
}

func (f *fixture) stuck(t testing.TB) (Survey, string) {
	t.Helper()
	s, err := f.explainer(t).Stuck(t.Context(), "", Patience{5 * time.Minute, 5 * time.Minute})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var out strings.Builder
	Printer{Out: &out, Now: now}.Survey(s)
	return s, out.String()
}

// What follows writes objects for a fixture.

func condition(conditionType, is, reason, message string) string {
	return fmt.Sprintf("{type: %s, status: %q, reason: %q, message: %q}", conditionType, is, reason, message)
}

func conditions(all ...string) string { return "conditions: [" + strings.Join(all, ", ") + "]" }

func notReady(reason, message string) string {
	return conditions(condition("Ready", "False", reason, message))
}

func warned(about, reason, message string) string {
	return fmt.Sprintf("\nEvent/%s {involvedObject: {uid: %s}, type: Warning, reason: %s, message: %q, lastTimestamp: %q}\n", strings.ToLower(reason), about, reason, message, aMinuteAgo)
}

const (
	plainPod  = "containers: [{name: c, image: app}]"
	runs      = "phase: Running, conditions: [{type: Ready, status: 'True'}]"
	creating  = "phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: ContainerCreating}}}]"
	readyNode = "\nNode/n1 {status: {allocatable: {cpu: '2'}, conditions: [{type: Ready, status: 'True'}]}}\nServiceAccount/default {}\n"
	deleted   = "deletionTimestamp: '" + anHourAgo + "'"
)

func waiting(reason, message string) string {
	return fmt.Sprintf("phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: %s, message: %q}}}]", reason, message)
}

func crashing(exit string) string {
	return "phase: Running, containerStatuses: [{name: c, restartCount: 6, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {" + exit + "}}}]"
}

func unschedulable(message string) string {
	return "phase: Pending, " + conditions(condition("PodScheduled", "False", "Unschedulable", message))
}

func pod(head, app, spec, state string) string {
	if !strings.Contains(state, "PodScheduled") && !strings.Contains(spec, "nodeName") {
		spec += ", nodeName: n1"
	}
	return fmt.Sprintf("\nPod/%s {metadata: {labels: {app: %s, pod-template-hash: x}}, spec: {%s}, status: {%s}}\n", head, app, spec, state)
}

func workloadSpec(app string, replicas int, podSpec string) string {
	return fmt.Sprintf("replicas: %d, selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}}, spec: {%s}}", replicas, app, podSpec)
}

func deploymentWith(head, podSpec, state string) string {
	name := strings.Fields(head)[0]
	return fmt.Sprintf("\nDeployment/%s {spec: {%s}, status: {observedGeneration: 1, %s}}\n", head, workloadSpec(name, 3, podSpec), state) +
		fmt.Sprintf("ReplicaSet/%[1]s-x < Deployment/%[1]s {metadata: {labels: {app: %[1]s}}, spec: {%s}, status: {observedGeneration: 1, %s}}\n", name, workloadSpec(name, 3, podSpec), state)
}

// deployment has three pods with one status.
func deployment(head, podSpec, podState string) string {
	name, state := strings.Fields(head)[0], "replicas: 3, updatedReplicas: 3"
	if podState == runs {
		state += ", availableReplicas: 3"
	}
	text := deploymentWith(head, podSpec, state)
	for _, n := range "abc" {
		text += pod(fmt.Sprintf("%[1]s-x-%[2]c < ReplicaSet/%[1]s-x", name, n), name, podSpec, podState)
	}
	return text
}

func refusedDeployment(name, podSpec, message string) string {
	return deploymentWith(name, podSpec, conditions(condition("ReplicaFailure", "True", "FailedCreate", message)))
}

func service(name, app string) string {
	return fmt.Sprintf("\nService/%s {spec: {selector: {app: %s}, ports: [{port: 80, targetPort: 80}]}}\n", name, app)
}

func mounting(claim string) string {
	return plainPod + ", volumes: [{name: d, persistentVolumeClaim: {claimName: " + claim + "}}]"
}
