package addon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/children"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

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
		if m.want.Unstructured != nil && m.want.Object["type"] == storeType {
			stage = 1
		}
		byStage[stage] = append(byStage[stage], m)
	}
	for _, stage := range slices.Sorted(maps.Keys(byStage)) {
		stages = append(stages, byStage[stage])
	}
	return stages
}

// apply applies what is missing or has drifted, between a chart's hooks. A failure lets its own stage finish, and holds
// back the later ones. Jobs and the hooks that come last hold back nothing: unfinished is the wait for them.
func (p *pass) apply(ctx context.Context, plan *plan) (unfinished, _ error) {
	first := slices.DeleteFunc(slices.Clone(plan.members), func(m *member) bool {
		return stageOf(idOf(m.entry).kind) > 0 && m.want.Object["type"] != storeType // hooks may need these
	})
	rest := slices.DeleteFunc(slices.Clone(plan.members), func(m *member) bool { return slices.Contains(first, m) })
	before, after := p.hookSteps(plan, "pre"), p.hookSteps(plan, "post")

	_, err := p.applyInStages(ctx, first)
	if err == nil {
		err = p.runHooks(ctx, 0, before)
	}
	if err == nil {
		unfinished, err = p.applyInStages(ctx, rest)
	}
	if err == nil && plan.unserved == nil {
		unfinished = errors.Join(unfinished, p.runHooks(ctx, len(before), after))
	}
	return unfinished, err
}

func (p *pass) applyInStages(ctx context.Context, members []*member) (unfinished, _ error) {
	var jobs []error
	for _, stage := range inStages(members) {
		if err := some(belay.InParallel(ctx, parallelism, stage, func(m *member) error { return from(m, p.applyOne(ctx, m)) })); err != nil {
			return nil, err
		}
		for _, m := range stage {
			if m.isJob() {
				jobs = append(jobs, p.runJob(ctx, m, m.content()))
			}
		}
	}
	return some(jobs), nil
}

// from adds the place of an object to an error that is its manifest's fault.
func from(m *member, err error) error {
	if belay.IsStall(err) {
		return fmt.Errorf("%w (from %s)", err, m.want.from)
	}
	return err
}

func (m *member) isJob() bool { return !m.entry.Ignored && kindOf(m.want.Unstructured) == kindJob }

// content is the version of a Job, which runs once for each.
func (m *member) content() string { return shortDigest(m.want.Object["spec"]) }

func (p *pass) runJob(ctx context.Context, m *member, version string) error {
	return p.set.RunJob(ctx, p.as, withOwnMetadata(m.want.Unstructured), version, &p.entryOf(m).Ran, p.options()...)
}

func (p *pass) applyOne(ctx context.Context, m *member) error {
	switch {
	case m.isJob():
		return nil
	case !m.entry.Ignored:
		return m.change.Apply(ctx)
	case ignored(m.live) || m.live.GetLabels()[v1alpha1.AddonLabel] == "":
		return nil
	}
	// The Namespace is another Addon's. We add only our labels and annotations, as a field manager of our own.
	marks := blank(m.live.GroupVersionKind(), "", m.live.GetName())
	annotations := m.want.GetAnnotations()
	delete(annotations, children.AnnotationPrune)
	marks.SetLabels(m.want.GetLabels())
	marks.SetAnnotations(annotations)
	has := func(live, want labels.Set) bool { return maps.Equal(labels.Merge(live, want), live) }
	if has(m.live.GetLabels(), marks.GetLabels()) && has(m.live.GetAnnotations(), annotations) {
		return nil
	}
	return p.as.Apply(ctx, client.ApplyConfigurationFromUnstructured(marks), client.FieldOwner(fieldManager+"/"+p.addon.Name))
}
