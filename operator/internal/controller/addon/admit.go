package addon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/children"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const maxChanges = 500

// admit returns nil if a release may be applied. An upgrade is first tried as a whole, and may need approval.
func (p *pass) admit(ctx context.Context, plan *plan) error {
	status := &p.addon.Status
	due := slices.Concat(hooksOf(plan, "pre"), hooksOf(plan, "post"), slices.DeleteFunc(slices.Clone(plan.members), func(m *member) bool { return !p.isDue(m) }))
	upgrade := status.Attempted.Package != "" || slices.ContainsFunc(due, func(m *member) bool { return m.live != nil })
	hold := p.holdFor(plan, len(due)+len(plan.later)+len(p.stale(plan)) > 0)
	if p.begun(plan.release) || !upgrade || hold == nil && len(due) < 2 { // one write is its own trial
		status.Pending = nil
		return nil
	}
	if status.Pending == nil {
		p.memory.rehearsed = answer[struct{}]{}
	}
	_, err := p.memory.rehearsed.get(p, plan.ID, func() (none struct{}, _ error) { return none, p.rehearse(ctx, plan, due) })
	if err = cmp.Or(err, hold); err == nil {
		status.Pending = nil
	}
	return err
}

func (p *pass) isDue(m *member) bool {
	if m.isJob() {
		entry := p.entryOf(m)
		return entry == nil || entry.Ran != m.content()
	}
	return !m.entry.Ignored && m.change.Needed()
}

// holdFor returns the wait for approval, if the release needs that and does not have it.
func (p *pass) holdFor(plan *plan, changes bool) error {
	last := p.addon.Status.Attempted
	if !changes || last.Package == "" || p.addon.Annotations[v1alpha1.AddonApproveAnnotation] == plan.ID {
		return nil
	}
	how := fmt.Sprintf("see it with kubectl belay diff addon/%s, and allow it with kubectl belay approve addon/%[1]s", p.addon.Name)
	// A file that was cut short looks just like this. A ConfigMap is written in one piece, but may have been made from such a file.
	if plan.Size > 0 && last.Package == plan.Package && last.Version == plan.Version && last.Digest != plan.Digest &&
		(plan.Size < last.Size && p.addon.Spec.Source.ConfigMap == nil || p.drops(plan)) {
		return belay.Wait(v1alpha1.ReasonContentChanged, "%s has lost content under an unchanged version, and may be incomplete: mend the source, or %s", plan, how).For(plan.ID)
	}
	if p.addon.Spec.ApproveUpgrades {
		return belay.Wait(v1alpha1.ReasonAwaitingApproval, "%s waits for approval: %s", plan, how).For(plan.ID).NoDeadline()
	}
	return nil
}

func (r *release) String() string { return strings.TrimSpace(r.Package + " " + r.Version) }

// drops reports whether the release would prune anything.
func (p *pass) drops(plan *plan) bool { return p.addon.Spec.Prune && len(p.stale(plan)) > 0 }

// rehearse has the server try each change, and puts what it found in status. It returns the refusals that would stop the upgrade half-way.
func (p *pass) rehearse(ctx context.Context, plan *plan, due []*member) error {
	redefined := map[schema.GroupKind]bool{}
	for _, m := range due {
		if kindOf(m.want.Unstructured) == kindCRD {
			redefined[definedBy(m.want.Unstructured)] = true
		}
	}
	var changes []v1alpha1.ObjectChange
	for _, entry := range p.stale(plan) {
		live, err := p.lookUpOld(ctx, entry)
		if err != nil {
			return err
		} else if live == nil {
			continue
		}
		action := "keep"
		if p.addon.Spec.Prune && p.removes(live) {
			action = "delete"
		}
		changes = append(changes, v1alpha1.ObjectChange{Action: action, Object: belay.Ref(p.c, live)})
	}
	described := make([]v1alpha1.ObjectChange, len(due))
	places := make([]int, len(due))
	for i := range places {
		places[i] = i
	}
	refusals := belay.InParallel(ctx, parallelism, places, func(i int) (err error) {
		described[i], err = p.try(ctx, plan, due[i])
		// Any other failure may be for want of something that comes earlier in this very upgrade.
		certain := belay.IsStall(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ")
		if !certain || redefined[kindOf(due[i].want.Unstructured)] {
			return nil
		}
		return from(due[i], err)
	})
	if err := ctx.Err(); err != nil { // some changes were not tried
		return cmp.Or(some(refusals), err)
	}
	for i, change := range described {
		if change.Action != "run" || due[i].isJob() { // a hook's other objects would only crowd it
			changes = append(changes, change)
		}
	}
	for _, m := range plan.later {
		changes = append(changes, v1alpha1.ObjectChange{Action: "create", Object: m.GetKind() + " " + m.GetName()})
	}
	listed := min(len(changes), maxChanges)
	p.addon.Status.Pending = &v1alpha1.PendingRelease{AddonRelease: plan.AddonRelease, Changes: changes[:listed], More: int64(len(changes) - listed)}
	return some(refusals)
}

func (p *pass) try(ctx context.Context, plan *plan, m *member) (described v1alpha1.ObjectChange, err error) {
	described = v1alpha1.ObjectChange{Action: "create", Object: belay.Ref(p.c, m.want.Unstructured)}
	change := m.change
	if m.entry.Hook {
		if change, err = p.set.Plan(ctx, p.as, withOwnMetadata(m.want.Unstructured), p.options(children.Replace())...); err != nil {
			return described, err
		}
	}
	result, err := change.DryRun(ctx)
	switch after, _ := result.(*unstructured.Unstructured); {
	case m.entry.Hook || m.isJob():
		described.Action = "run"
	case m.live != nil:
		if described.Action = "change"; after != nil {
			secret := kindOf(after) == kindSecret
			described.Fields = differences(nil, "", m.live.Object, after.Object, func(path string) bool {
				return !secret && (!plan.confidential || strings.HasSuffix(path, ".image") || strings.HasSuffix(path, ".replicas"))
			})
		}
	}
	return described, err
}
