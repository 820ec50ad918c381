package addon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const fieldManager = "belay-addon"

// A member is an object of the package, as it should be and as it is.
type member struct {
	want manifest
	// live is nil for one that does not exist.
	live  *unstructured.Unstructured
	entry v1alpha1.InventoryEntry
}

// survey reads the package's objects from the cache, and refuses them all if one is someone else's. Those
// whose kind is not served yet are left for a later pass, and unserved is the wait for that.
func (p *pass) survey(ctx context.Context, objects []manifest) (members []*member, unserved, err error) {
	pending, err := pendingKinds(ctx, p.c, objects)
	if err != nil {
		return nil, nil, err
	}
	known := entriesByID(p.addon.Status.Inventory)
	seen := map[id]place{}
	namespaced := map[schema.GroupVersionKind]bool{}
	for _, m := range objects {
		gvk := m.GroupVersionKind()
		if _, ok := namespaced[gvk]; !ok && pending[gvk] == nil {
			if namespaced[gvk], err = p.c.IsObjectNamespaced(m.Unstructured); meta.IsNoMatchError(err) {
				pending[gvk] = awaitKind(ctx, p.c, m)
			} else if err != nil {
				return nil, nil, err
			}
		}
		if pending[gvk] != nil {
			continue
		}
		want := manifest{m.DeepCopy(), m.from}
		if want.SetNamespace(""); namespaced[gvk] {
			want.SetNamespace(cmp.Or(m.GetNamespace(), p.targetNamespace()))
		}
		want.SetLabels(labels.Merge(want.GetLabels(), labels.Set{v1alpha1.AddonLabel: p.addon.Name}))
		entry := v1alpha1.InventoryEntry{APIVersion: want.GetAPIVersion(), Kind: gvk.Kind, Namespace: want.GetNamespace(), Name: want.GetName()}
		if first, twice := seen[idOf(entry)]; twice {
			return nil, nil, belay.Stall(v1alpha1.ReasonInvalidManifest, "%s: %s is also at %s", m.from, belay.Ref(p.c, want.Unstructured), first)
		}
		seen[idOf(entry)], entry.Digest = m.from, known[idOf(entry)].Digest
		members = append(members, &member{want: want, entry: entry})
	}
	waits := slices.SortedFunc(maps.Values(pending), func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return members, some(waits), some(belay.InParallel(ctx, parallelism, members, func(m *member) (err error) {
		if m.live, err = lookUp(ctx, p.c, m.entry); m.live == nil {
			return err
		}
		return p.claim(m)
	}))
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

// awaitKind returns the wait for a kind that the cluster lacks, which reading it arranges.
func awaitKind(ctx context.Context, c belay.Client, m manifest) error {
	obj := blank(m.GroupVersionKind(), m.GetNamespace(), m.GetName())
	if err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj); meta.IsNoMatchError(err) {
		return fmt.Errorf("%s: %w", m.from, err)
	}
	return belay.Wait(v1alpha1.ReasonObjectNotReady, "waiting for the new kind %s to be listed", m.GetKind()).Poll()
}

// claim decides whether an object that exists is ours to apply, to leave alone, or neither.
func (p *pass) claim(m *member) error {
	mark, controller := m.live.GetLabels()[v1alpha1.AddonLabel], metav1.GetControllerOf(m.live)
	var owner string
	switch {
	case ignored(m.live):
		m.entry.Ignored = true
		return nil
	case mark == p.addon.Name, mark == "" && controller == nil && strings.HasPrefix(m.entry.Digest, m.incarnation()): // a lost mark is drift
		return nil
	case kindOf(m.live) == kindNamespace: // packages share them
		m.entry.Ignored = true
		return nil
	case mark != "":
		owner = "belongs to addons.belay.dev/" + mark
	case controller != nil:
		owner = fmt.Sprintf("is controlled by %s %s", controller.Kind, controller.Name)
	default:
		owner = "exists, and this Addon did not make it"
	}
	return belay.Stall(v1alpha1.ReasonOwnedByOther, "%s %s: label it %s=%s to hand it over, or annotate it %s to leave it be",
		belay.Ref(p.c, m.live), owner, v1alpha1.AddonLabel, p.addon.Name, v1alpha1.AddonIgnoreAnnotation)
}

func ignored(obj *unstructured.Unstructured) bool {
	_, ok := obj.GetAnnotations()[v1alpha1.AddonIgnoreAnnotation]
	return ok
}

// stageOf orders kinds so that each finds what it needs. Deletion goes the other way, so that
// custom resources go while their operator still runs.
func stageOf(kind schema.GroupKind) int {
	const rbac, admission = ".rbac.authorization.k8s.io", ".admissionregistration.k8s.io"
	switch kind.String() {
	case kindCRD.String(), "Namespace":
		return 0
	case "ServiceAccount", "ClusterRole" + rbac, "Role" + rbac, "PriorityClass.scheduling.k8s.io", "LimitRange", "ResourceQuota":
		return 1
	case "ClusterRoleBinding" + rbac, "RoleBinding" + rbac:
		return 2
	case "ConfigMap", "Secret":
		return 3
	case "HorizontalPodAutoscaler.autoscaling":
		return 5
	case "Service":
		return 6
	case "MutatingWebhookConfiguration" + admission, "ValidatingWebhookConfiguration" + admission:
		return 8
	}
	if clientgoscheme.Scheme.IsGroupRegistered(kind.Group) {
		return 4
	}
	return 7
}

// inStages groups members by stage, in order.
func inStages(members []*member) (stages [][]*member) {
	byStage := map[int][]*member{}
	for _, m := range members {
		stage := stageOf(idOf(m.entry).kind)
		byStage[stage] = append(byStage[stage], m)
	}
	for _, stage := range slices.Sorted(maps.Keys(byStage)) {
		stages = append(stages, byStage[stage])
	}
	return stages
}

// apply applies what is missing or has drifted. A failure lets its own stage finish, and holds back the later ones.
func (p *pass) apply(ctx context.Context, members []*member) error {
	defer p.enter(members)
	for _, stage := range inStages(members) {
		if err := some(belay.InParallel(ctx, parallelism, stage, func(m *member) error { return p.applyOne(ctx, m) })); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) applyOne(ctx context.Context, m *member) error {
	if m.entry.Ignored || m.live != nil && (m.live.GetDeletionTimestamp() != nil || m.entry.Digest == m.digest()) {
		return nil
	}
	opts := []client.ApplyOption{client.FieldOwner(fieldManager)}
	if m.live != nil { // if the cache has missed someone else's new object, a conflict should say so
		opts = append(opts, client.ForceOwnership)
	}
	obj := m.want.DeepCopy()
	if err := p.c.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), opts...); err != nil {
		return p.applyError(ctx, m.want, err)
	}
	m.live = obj
	m.entry.Digest = m.digest()
	return nil
}

// digest changes when the manifest does, and when the object drifts: whoever changes or removes a
// field takes it out of our managed fields. The UID is a salt, so that a Secret cannot be guessed from it.
func (m *member) digest() string {
	var ours any
	for _, entry := range mapsAt(m.live, "metadata", "managedFields") {
		if entry["manager"] == fieldManager && entry["operation"] == string(metav1.ManagedFieldsOperationApply) {
			ours = entry["fieldsV1"]
		}
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{m.live.GetUID(), m.want.Object, ours}) // all of it came from JSON
	return fmt.Sprintf("%s%.8x", m.incarnation(), hash.Sum(nil))
}

// incarnation begins a digest, and tells the object that we applied from a later one of its name.
func (m *member) incarnation() string { return fmt.Sprintf("%.8s-", m.live.GetUID()) }

func (p *pass) applyError(ctx context.Context, m manifest, err error) error {
	what := fmt.Sprintf("applying %s from %s", belay.Ref(p.c, m.Unstructured), m.from)
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return fmt.Errorf("%s: %w", what, err)
	}
	details := cmp.Or(refusal.ErrStatus.Details, &metav1.StatusDetails{})
	if apierrors.IsNotFound(err) && details.Kind == "namespaces" {
		namespace := blank(kindNamespace.WithVersion("v1"), "", m.GetNamespace())
		return cmp.Or(p.c.Need(ctx, client.ObjectKeyFromObject(namespace), namespace), fmt.Errorf("%s: %w", what, err))
	}
	// The server calls a field that does not fit the schema, or a value that it cannot decode, an internal error.
	rejected := apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(refusal.Error(), "failed to create typed patch object") || strings.Contains(refusal.Error(), "unable to convert unstructured object")
	if kindOf(m.Unstructured) == kindSecret && !strings.Contains(refusal.Error(), "cannot patch resource") {
		// The server and its webhooks quote values.
		quiet := *refusal
		quiet.ErrStatus.Message = fmt.Sprintf("the API server answered %d (its text is withheld for a Secret)", refusal.ErrStatus.Code)
		for _, cause := range details.Causes {
			quiet.ErrStatus.Message += fmt.Sprintf("; %s %s", cause.Field, cause.Type)
		}
		err = &quiet
	}
	if rejected {
		return belay.Stall(v1alpha1.ReasonObjectRejected, "%s: %w", what, err)
	}
	return fmt.Errorf("%s: %w", what, err)
}

// health returns nil only if every object is known to be healthy.
func health(c belay.Client, members []*member) error {
	var errs []error
	for _, m := range members {
		if m.entry.Ignored {
			continue
		}
		switch result, err := status.Compute(m.live); {
		case err != nil:
			errs = append(errs, belay.Wait(v1alpha1.ReasonObjectNotReady, "waiting for %s: its health is unknown: %w", belay.Ref(c, m.live), err))
		case result.Status == status.FailedStatus:
			errs = append(errs, belay.Stall(v1alpha1.ReasonObjectFailed, "%s has failed: %s", belay.Ref(c, m.live), result.Message))
		case result.Status != status.CurrentStatus:
			errs = append(errs, belay.Wait(v1alpha1.ReasonObjectNotReady, "waiting for %s: %s", belay.Ref(c, m.live), cmp.Or(result.Message, string(result.Status))))
		}
	}
	return some(errs)
}
