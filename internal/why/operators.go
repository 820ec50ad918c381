package why

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay/internal/status"
)

// An operator has what the general rules cannot know of one project's objects. Every field but the group may be left out.
type operator struct {
	// group also stands for the groups below it. Without a kind, the entry is for all their kinds.
	group, kind string
	// phases are the paths of phases that are not where phases usually are.
	phases []string
	// refine corrects what the general rules have made of the status.
	refine func(*Finding)
	// parts returns what the object manages without owning it.
	parts func(*Explainer, context.Context, *Finding) []status.Ref
	// remote reports whether the objects that it names are in another cluster.
	remote func(*object) bool
	// secret has the paths of the name of the Secret that it makes. The first that is set counts.
	secret []string
	// remedies are pairs of a part of a message, and what to do about it.
	remedies [][2]string
	// retry is the annotation that has its controller try again, as the shell is to be given it.
	retry string
}

// operators is searched in order, and the first entry that fits is used.
var operators = []operator{
	{
		group: "toolkit.fluxcd.io", retry: `reconcile.fluxcd.io/requestedAt="$(date +%s)"`,
		remote:   func(obj *object) bool { return obj.At("spec.kubeConfig") != nil },
		parts:    (*Explainer).partsOfRelease,
		remedies: [][2]string{{"path not found", "correct spec.path, or push that folder"}, {"build failed", "correct the manifests in the source"}},
	},
	{
		group: "argoproj.io", kind: "Application", phases: []string{"status.sync.status"}, refine: refineApplication, parts: (*Explainer).partsOfApplication,
		retry: "argocd.argoproj.io/refresh=hard",
		remote: func(obj *object) bool {
			return obj.Text("spec.destination.name") != "in-cluster" && !strings.HasPrefix(obj.Text("spec.destination.server"), "https://kubernetes.default.svc")
		},
	},
	{group: "cert-manager.io", kind: "Certificate", secret: []string{"spec.secretName"}},
	{group: "cert-manager.io", remedies: [][2]string{
		{"HTTP-01 challenge propagation", "make the domain's /.well-known/acme-challenge/ reach the solver on port 80: check its DNS record, and the solver's ingress class"},
		{"DNS-01 challenge propagation", "check that the TXT record is in the domain's public zone, and that cert-manager's resolvers can see it"},
	}},
	{group: "cluster.x-k8s.io", remedies: [][2]string{
		{"secrets for spec.files", "create the Secrets that spec.files names, each with its key"},
		{"Node with spec.providerID", "the machine has not joined the cluster: read its cloud-init and kubelet logs"},
	}},
	{group: "external-secrets.io", kind: "ExternalSecret", secret: []string{"spec.target.name", "metadata.name"}},
	{group: "bitnami.com", kind: "SealedSecret", secret: []string{"metadata.name"}},
	// Crossplane's kinds are in any group, and keep to the general rules.
}

func operatorOf(r resource) operator {
	for _, o := range operators {
		if (r.Group == o.group || strings.HasSuffix(r.Group, "."+o.group)) && (o.kind == "" || o.kind == r.kind) {
			return o
		}
	}
	return operator{}
}

func (o operator) groupKind() schema.GroupKind { return schema.GroupKind{Group: o.group, Kind: o.kind} }

func (o operator) secretOf(obj *object) (name string) {
	for _, path := range o.secret {
		name = cmp.Or(name, obj.Text(path))
	}
	return name
}

// refs names an object, if there is a name and its kind can be in trouble.
func (e *Explainer) refs(kind schema.GroupKind, namespace, name string) []status.Ref {
	if r, served := e.byKind(kind); served && name != "" && !r.inert() {
		return []status.Ref{r.ref(namespace, name)}
	}
	return nil
}

// partsOfRelease returns a HelmRelease's chart, and the workloads that Helm waits for. Flux labels those with the release's name.
func (e *Explainer) partsOfRelease(ctx context.Context, f *Finding) []status.Ref {
	if f.obj.resource.kind != "HelmRelease" {
		return nil
	}
	namespace, name, _ := strings.Cut(f.obj.Text("status.helmChart"), "/")
	names := e.refs(schema.GroupKind{Group: "source.toolkit.fluxcd.io", Kind: "HelmChart"}, namespace, name)
	mark := map[string]string{"helm.toolkit.fluxcd.io/name": f.name.Key.Name, "helm.toolkit.fluxcd.io/namespace": f.obj.namespace()}
	for _, resource := range workloads {
		made, _ := e.matching(ctx, resource, cmp.Or(f.obj.Text("spec.targetNamespace"), f.obj.namespace()), mark)
		names = append(names, namesOf(made)...)
	}
	return names
}

func refineApplication(f *Finding) {
	healthy, synced := f.obj.Text("status.health.status") == "Healthy", f.obj.Text("status.sync.status") == "Synced"
	// The last operation's result stays until the next, and holds the error that the condition sums up.
	for _, result := range f.obj.Items("status.operationState.syncResult.resources") {
		if !synced && (result["status"] == "SyncFailed" || result["hookPhase"] == "Failed") {
			f.fault("the sync of %s/%s/%s failed: %s", result.Text("kind"), result.Text("namespace"), result.Text("name"), result.Text("message"))
			return
		}
	}
	switch {
	case len(f.obj.Items("status.conditions")) > 0 && f.State == NotReady && f.obj.Text("status.health.status") == "Degraded":
		f.say("it is Degraded; %s", f.Message)
	case healthy && synced && f.State == NotReady && f.Reason == f.obj.Text("status.operationState.phase") && f.Reason != "":
		f.note("its last sync failed: %s", f.Message)
		f.State, f.Message, f.Reason, f.ended = Ready, "", "", false
	case healthy && synced && f.Unsure: // it has been told to pass over the resources that say otherwise
		f.note("%s", f.Message)
		f.State, f.Message, f.Unsure = Ready, "", false
	case healthy && f.Reason == "OutOfSync":
		f.say("it is healthy, but differs from its source")
		f.advise("look at the difference in Argo CD, and sync it")
		f.idle = f.obj.At("spec.syncPolicy.automated") == nil
	}
	if f.troubled() {
		f.Since = cmp.Or(f.Since, f.obj.Time("status.health.lastTransitionTime"))
	}
}

// partsOfApplication leaves out the resources that Argo CD calls healthy. From version 3 it does not store their health.
func (e *Explainer) partsOfApplication(_ context.Context, f *Finding) (names []status.Ref) {
	for _, r := range f.obj.Items("status.resources") {
		if !slices.Contains([]string{"Healthy", "Missing"}, r.Text("health.status")) && f.obj.Text("status.health.status") != "Healthy" {
			names = append(names, e.refs(schema.GroupKind{Group: r.Text("group"), Kind: r.Text("kind")}, r.Text("namespace"), r.Text("name"))...)
		}
	}
	return names
}
