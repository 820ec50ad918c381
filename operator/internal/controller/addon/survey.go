package addon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/children"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// A plan is a release, held against the cluster.
type plan struct {
	*release
	members, hooks []*member
	// later are the objects whose kind is not served yet, and unserved the wait for that.
	later    []manifest
	unserved error
}

// A member is an object of the package, as it should be and as it is.
type member struct {
	want manifest
	// live is nil for one that does not exist.
	live  *unstructured.Unstructured
	entry v1alpha1.InventoryEntry
	// change is not set for one that is ignored.
	change children.Change
}

// survey reads the package's objects from the cache, and refuses them all if one is someone else's.
func (p *pass) survey(ctx context.Context, r *release) (*plan, error) {
	pending, err := pendingKinds(ctx, p.c, r.objects)
	if err != nil {
		return nil, err
	}
	plan, seen, namespaced := &plan{release: r}, map[id]string{}, map[schema.GroupVersionKind]bool{}
	for _, m := range r.objects {
		gvk := m.GroupVersionKind()
		if isHook(m) && !runsAtAll(m) {
			continue
		}
		if _, ok := namespaced[gvk]; !ok && pending[gvk] == nil {
			if namespaced[gvk], err = p.c.IsObjectNamespaced(m.Unstructured); meta.IsNoMatchError(err) {
				pending[gvk], err = awaitKind(ctx, p.c, m), p.misnamed(m)
			}
			if err != nil {
				return nil, err
			}
		}
		if pending[gvk] != nil {
			plan.later = append(plan.later, m)
			continue
		}
		want := manifest{withOwnMetadata(m.Unstructured), m.from, m.chart}
		if want.SetNamespace(""); namespaced[gvk] {
			want.SetNamespace(cmp.Or(m.GetNamespace(), p.targetNamespace()))
		}
		if isHook(m) {
			want = asJob(want)
		}
		next := &member{want: want, entry: v1alpha1.InventoryEntry{APIVersion: want.GetAPIVersion(), Kind: want.GetKind(), Namespace: want.GetNamespace(), Name: want.GetName(), Hook: isHook(m)}}
		if next.entry.Hook { // one name may serve for a hook before and a hook after
			plan.hooks = append(plan.hooks, next)
			continue
		}
		if first, twice := seen[idOf(next.entry)]; twice {
			return nil, belay.Stall(v1alpha1.ReasonInvalidManifest, "%s: %s is also at %s", m.from, belay.Ref(p.c, want.Unstructured), first)
		}
		seen[idOf(next.entry)], plan.members = m.from, append(plan.members, next)
	}
	plan.unserved = some(slices.SortedFunc(maps.Values(pending), func(a, b error) int { return strings.Compare(a.Error(), b.Error()) }))
	return plan, some(belay.InParallel(ctx, parallelism, plan.members, func(m *member) error { return p.inspect(ctx, m) }))
}

// inspect decides whether an object is ours to apply, to leave alone, or neither.
func (p *pass) inspect(ctx context.Context, m *member) (err error) {
	if m.live, err = lookUp(ctx, p.as, m.entry); err != nil {
		return err
	}
	if m.live != nil {
		owner := m.live.GetLabels()[v1alpha1.AddonLabel]
		if m.entry.Ignored = ignored(m.live) || kindOf(m.live) == kindNamespace && owner != p.addon.Name && (owner != "" || !p.addon.Spec.Adopt); m.entry.Ignored {
			return nil
		}
		p.leaveIgnoredFields(m)
	}
	m.change, err = p.set.Plan(ctx, p.as, withOwnMetadata(m.want.Unstructured), p.options()...)
	if belay.SummaryOf(err).Reason == v1alpha1.ReasonOwnedByOther {
		return fmt.Errorf("%w; spec.adopt takes over all that has no owner, and the annotation %s leaves one be", err, v1alpha1.AddonIgnoreAnnotation)
	}
	return err
}

func (p *pass) options(more ...children.Option) []children.Option {
	if p.addon.Spec.Adopt {
		return append(more, children.Adopt())
	}
	return more
}

func ignored(obj *unstructured.Unstructured) bool {
	_, ok := obj.GetAnnotations()[v1alpha1.AddonIgnoreAnnotation]
	return ok
}

// leaveIgnoredFields declares the ignored fields with their live values, since an apply removes a field that it omits.
func (p *pass) leaveIgnoredFields(m *member) {
	for _, rule := range p.addon.Spec.Ignore {
		if rule.Kind == m.entry.Kind && cmp.Or(rule.Name, m.entry.Name) == m.entry.Name {
			m.want.Unstructured = m.want.DeepCopy()
			for _, pointer := range rule.Paths {
				copyAt(m.want.Object, m.live.Object, strings.Split(pointer, "/")[1:])
			}
		}
	}
}

// pendingKinds returns a wait for each kind that the package both defines and uses, until its CRD serves it.
func pendingKinds(ctx context.Context, c belay.Client, objects []manifest) (map[schema.GroupVersionKind]error, error) {
	definitions := map[schema.GroupKind]string{}
	for _, m := range objects {
		if kindOf(m.Unstructured) == kindCRD {
			definitions[definedBy(m.Unstructured)] = m.GetName()
		}
	}
	pending, asked := map[schema.GroupVersionKind]error{}, map[schema.GroupVersionKind]bool{}
	for _, m := range objects {
		gvk := m.GroupVersionKind()
		if name, ours := definitions[gvk.GroupKind()]; ours && !asked[gvk] {
			asked[gvk] = true
			crd := blank(kindCRD.WithVersion("v1"), "", name)
			if err := c.Get(ctx, client.ObjectKeyFromObject(crd), crd); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			if !serves(crd, gvk) {
				pending[gvk] = belay.Wait(v1alpha1.ReasonObjectNotReady, "waiting for %s to serve %s", belay.Ref(c, crd), gvk.Version)
			}
		}
	}
	return pending, nil
}

// awaitKind returns the wait for a kind that the cluster lacks. Reading the kind has its arrival wake the Addon.
func awaitKind(ctx context.Context, c belay.Client, m manifest) error {
	obj := blank(m.GroupVersionKind(), m.GetNamespace(), m.GetName())
	if err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj); meta.IsNoMatchError(err) {
		return fmt.Errorf("%s: %w", m.from, err)
	}
	return belay.Wait(v1alpha1.ReasonObjectNotReady, "waiting for the new kind %s to be listed", m.GetKind()).Poll()
}

// misnamed returns a stall if the cluster serves a missing kind under another version or spelling or, for a built-in
// kind, in another group.
func (p *pass) misnamed(m manifest) error {
	gvk := m.GroupVersionKind()
	lists, _ := p.discovery.ServerPreferredResources() // what cannot be listed gives no hint
	for _, list := range lists {
		served, _ := schema.ParseGroupVersion(list.GroupVersion)
		builtIn := clientgoscheme.Scheme.IsGroupRegistered
		for _, resource := range list.APIResources {
			if strings.EqualFold(resource.Kind, gvk.Kind) && served.WithKind(resource.Kind) != gvk && (served.Group == gvk.Group || builtIn(gvk.Group) && builtIn(served.Group)) {
				return belay.Stall(v1alpha1.ReasonInvalidManifest, "%s: the cluster does not serve %s in %s, but it has the kind %s in %s",
					m.from, gvk.Kind, gvk.GroupVersion(), resource.Kind, served)
			}
		}
	}
	return nil
}
