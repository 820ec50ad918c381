// Package why follows a stuck object to its root cause, for `kubectl belay`.
//
// An object is first assessed by what it says of itself. A rule then links it to the objects that hold it up: one rule for each of
// Kubernetes' own kinds, and one for all others. The root causes are where the links end.
package why

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/belay-k8s/belay/internal/status"
)

// Limits on one answer: the length of a chain, and the causes that are followed from one object.
const maxDepth, maxFollowed = 16, 50

// A rule finds out what is wrong with an object of one kind, and links it to its causes. It is also run on one that seems well.
type rule func(*Explainer, context.Context, *Finding)

// rules has Kubernetes' own kinds. It is filled in init, since the rules lead back to it.
var rules map[string]rule

func init() {
	rules = map[string]rule{
		"Pod":                                 (*Explainer).pod,
		"Node":                                (*Explainer).node,
		"Deployment.apps":                     (*Explainer).deployment,
		"ReplicaSet.apps":                     (*Explainer).workload,
		"StatefulSet.apps":                    (*Explainer).workload,
		"DaemonSet.apps":                      (*Explainer).workload,
		"Job.batch":                           (*Explainer).job,
		"CronJob.batch":                       (*Explainer).cronJob,
		"HorizontalPodAutoscaler.autoscaling": (*Explainer).autoscaler,
		"PodDisruptionBudget.policy":          (*Explainer).disruptionBudget,
		"ResourceQuota":                       (*Explainer).quota,
		"PersistentVolumeClaim":               (*Explainer).claim,
		"PersistentVolume":                    (*Explainer).volume,
		"VolumeAttachment.storage.k8s.io":     (*Explainer).attachment,
		"Service":                             (*Explainer).service,
		"Ingress.networking.k8s.io":           (*Explainer).ingress,
		"APIService.apiregistration.k8s.io":   (*Explainer).apiService,
		"CustomResourceDefinition.apiextensions.k8s.io":               func(*Explainer, context.Context, *Finding) {}, // its conditions say all
		"ValidatingWebhookConfiguration.admissionregistration.k8s.io": (*Explainer).webhooks,
		"MutatingWebhookConfiguration.admissionregistration.k8s.io":   (*Explainer).webhooks,
	}
}

// An Explainer answers one question about one cluster at one moment.
type Explainer struct {
	*cluster
	// LogLines is how many lines of a crashed container's log Why reads.
	LogLines int64

	now time.Time
	// everywhere says that the question is about all namespaces.
	everywhere bool
	depth      int
	findings   map[status.Ref]*Finding
	warnings   map[types.UID][]warning
}

// New returns an Explainer for the cluster that config and served describe.
func New(config *rest.Config, served discovery.DiscoveryInterface, now time.Time) (*Explainer, error) {
	from, err := newServer(config, served)
	if err != nil {
		return nil, err
	}
	return newExplainer(from, now)
}

func newExplainer(from source, now time.Time) (*Explainer, error) {
	c, err := newCluster(from)
	return &Explainer{cluster: c, now: now, findings: map[status.Ref]*Finding{}, warnings: map[types.UID][]warning{}}, err
}

// explain returns an object's finding, linked to its causes.
func (e *Explainer) explain(ctx context.Context, name status.Ref) *Finding {
	if f := e.findings[name]; f != nil {
		return f
	}
	obj, err := e.get(ctx, name)
	f := newFinding(name, NotFound)
	if err == nil {
		f = assess(obj, e.now)
	} else if !apierrors.IsNotFound(err) {
		f.State, f.Message = Unreadable, oneLine(err.Error())
	}
	if e.depth >= maxDepth {
		f.advise("the chain goes on: kubectl belay why %s", target(name))
		return f
	}
	e.findings[name] = f
	e.depth++
	defer func() { e.depth-- }()

	switch {
	case f.State == NotFound:
		e.missing(ctx, f)
	case err != nil, f.State == Paused:
	case f.terminating():
		e.deletion(ctx, f)
	case f.State == Unobserved:
	case rules[f.kind()] != nil:
		rules[f.kind()](e, ctx, f)
	case f.troubled():
		e.anyOperators(ctx, f)
	case f.Unsure && (obj.resource.namespaced || e.depth == 1):
		e.byDependants(ctx, f)
	}
	f.preferOwnError()
	slices.SortStableFunc(f.links, func(a, b link) int { return rank(a) - rank(b) })
	return f
}

// preferOwnError drops the causes that explain nothing, if the object itself does.
func (f *Finding) preferOwnError() {
	if len(f.links) == 0 || rules[f.kind()] != nil || f.terminating() || vague(f.Message) || waits().MatchString(f.Message) {
		return
	}
	f.links = slices.DeleteFunc(f.links, func(l link) bool { return l.to.mute })
}

// rank puts first the cause that is most worth a look.
func rank(l link) int {
	switch f := l.to; {
	case f.State == Unreadable:
		return 4
	case !f.troubled():
		return 5
	case l.guess, f.mute:
		return 3
	case f.ended:
		return 2
	case f.idle:
		return 1
	}
	return 0
}

// explainAll returns the findings of the objects, reading them in parallel.
func (e *Explainer) explainAll(ctx context.Context, names []status.Ref) []*Finding {
	e.fetch(ctx, names)
	all := make([]*Finding, len(names))
	for i, name := range names {
		all[i] = e.explain(ctx, name)
	}
	return all
}

// follow links f to those of the objects that are in trouble, and reports whether there are any.
func (e *Explainer) follow(ctx context.Context, f *Finding, names ...status.Ref) (found bool) {
	for batch := range slices.Chunk(names, maxFollowed) {
		if len(f.links) >= maxFollowed {
			f.Omitted += len(slices.DeleteFunc(slices.Clone(batch), func(name status.Ref) bool {
				known := e.objects[name].obj
				return known != nil && !known.partial() && assess(known, e.now).State.well()
			}))
			continue
		}
		for _, cause := range e.explainAll(ctx, batch) {
			if cause.troubled() && cause != f {
				f.link(cause, false)
				found = true
			}
		}
	}
	return found
}

// followAll links f to the objects, whatever their state.
func (e *Explainer) followAll(ctx context.Context, f *Finding, names []status.Ref) {
	f.Omitted += max(len(names)-maxFollowed, 0)
	for _, cause := range e.explainAll(ctx, names[:min(len(names), maxFollowed)]) {
		f.link(cause, false)
	}
}
