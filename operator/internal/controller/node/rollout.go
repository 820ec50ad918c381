package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/children"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// +kubebuilder:rbac:groups=belay.dev,resources=noderollouts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=belay.dev,resources=noderollouts/status,verbs=patch
// +kubebuilder:rbac:groups=belay.dev,resources=noderetirements,verbs=create;delete

// The right to make Jobs is not here, since it is the right to run anything: see docs/rollout.md.

const rolloutName = "belay.dev/node-rollout"

type rollout = v1alpha1.NodeRollout

// A round is one pass over one rollout.
type round struct {
	*rollout
	c   belay.Client
	set children.Set
	// choosing is held while a rollout takes Nodes, so that two cannot take the same room.
	choosing *sync.Mutex
}

func setupRollouts(mgr ctrl.Manager) error {
	var choosing sync.Mutex
	with := func(f func(round, context.Context) error) belay.Func[*rollout] {
		return func(ctx context.Context, c belay.Client, ro *rollout) error {
			return f(round{ro, c, children.Set{Manager: rolloutName, Label: v1alpha1.RolloutLabel, Value: ro.Name}, &choosing}, ctx)
		}
	}
	return belay.For[*rollout](mgr, rolloutName).
		Reconcile(with(round.run)).
		Cleanup(belay.Step("Cancelling", with(round.cancel))).
		Complete()
}

func (r round) run(ctx context.Context) error {
	selector, err := metav1.LabelSelectorAsSelector(&r.Spec.NodeSelector)
	if err != nil {
		return belay.Stall("InvalidSpec", "nodeSelector: %w", err)
	}
	zone, err := time.LoadLocation(r.Spec.TimeZone)
	if err != nil {
		return belay.Stall("InvalidSpec", "timeZone: %w: use a name such as Europe/Berlin", err)
	}
	if err := r.beginVersion(ctx); err != nil {
		return err
	}

	var waits []error
	failed := false
	for _, turn := range slices.Clone(r.Status.Active) {
		err := r.advance(ctx, turn.Node)
		waits, failed = append(waits, err), failed || err != nil && (!belay.IsWait(err) || r.overdue(turn.Node))
	}
	waits = append(waits, r.removeStrays(ctx))
	f, total, err := r.survey(ctx, selector)
	now := r.c.Now().In(zone)
	switch opens := opening(r.Spec.Windows, now); {
	case err != nil:
	case total == 0 && len(r.Status.Active) == 0:
		err = belay.Stall("NoNodes", "nodeSelector matches no Node that was there when version %s began: mend it, or set a new version", r.Spec.Version)
	case failed || len(f.due) == 0:
	case r.Spec.Paused:
		err = belay.Wait("Paused", "spec.paused holds back %d Nodes", len(f.due)).NoDeadline()
	case opens.After(now):
		r.c.RecheckAfter(opens.Sub(now))
		err = belay.Wait("OutsideWindow", "the next window opens on %s", opens.Format("Mon 2 Jan 15:04 MST")).NoDeadline()
	default:
		err = r.take(ctx, f, total)
	}
	return errors.Join(append(waits, err)...)
}

// beginVersion starts a new version. Nodes whose turn is under way begin it again, so that they return with that version.
func (r round) beginVersion(ctx context.Context) error {
	if r.Status.Version == r.Spec.Version {
		return nil
	}
	r.Status.Version, r.Status.StartTime = r.Spec.Version, new(metav1.NewTime(r.c.Now()))
	for i := range r.Status.Active {
		if turn := &r.Status.Active[i]; turn.Phase != v1alpha1.PhaseUncordoning {
			turn.Phase, turn.Since, turn.JobFailed, turn.NoReboot = v1alpha1.PhaseDraining, *r.Status.StartTime, nil, false
		}
	}
	return r.c.Checkpoint(ctx)
}

// survey sorts the selected Nodes, and counts those that this version is for.
func (r round) survey(ctx context.Context, selector labels.Selector) (f roster, total int, _ error) {
	var nodes corev1.NodeList
	if err := r.c.List(ctx, &nodes, belay.WakeIf(func(before, after *corev1.Node) bool {
		return available(before) != available(after) || !labels.Equals(before.Labels, after.Labels) || before.Annotations[r.markKey()] != after.Annotations[r.markKey()]
	})); err != nil {
		return f, 0, err
	}
	f.out = map[string]bool{}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		active, done := r.turnOf(node.Name) != nil, node.Annotations[r.markKey()] == r.mark(markDone)
		// Its maintenance may have changed the label that it was selected by.
		if !active && (slices.Contains(r.Spec.SkipNodes, node.Name) || !done && !selector.Matches(labels.Set(node.Labels))) {
			continue
		}
		f.out[node.Name] = active || !available(node)
		switch {
		case active:
			f.active = append(f.active, node)
		case !done && node.CreationTimestamp.After(r.Status.StartTime.Time):
			continue
		case !done:
			f.due = append(f.due, node)
		}
		total++
	}
	total += len(r.Status.Active) - len(f.active) // those that are gone
	r.Status.Progress = fmt.Sprintf("%d/%d", total-len(f.due)-len(r.Status.Active), total)
	return f, total, nil
}

// take begins the turns that there is room for.
func (r round) take(ctx context.Context, f roster, total int) error {
	limit, err := intstr.GetScaledValueFromIntOrPercent(cmp.Or(r.Spec.MaxUnavailable, new(intstr.FromInt32(1))), total, false)
	if err != nil {
		return belay.Stall("InvalidSpec", "maxUnavailable: %w", err)
	}
	limit = max(limit, 1)
	// A retirement that is still in the queue has not cordoned its Node.
	withRetiring := func(opts ...client.ListOption) (roster, error) {
		var all v1alpha1.NodeRetirementList
		err := r.c.List(ctx, &all, opts...)
		f := roster{f.due, f.active, maps.Clone(f.out)}
		for _, ret := range all.Items {
			if _, selected := f.out[ret.Spec.NodeName]; selected && ret.Spec.KubeconfigSecretRef == nil && !finished(ret) &&
				(ret.Spec.Trigger == v1alpha1.TriggerNow || ret.DeletionTimestamp != nil) {
				f.out[ret.Spec.NodeName] = true
			}
		}
		maps.DeleteFunc(f.out, func(_ string, out bool) bool { return !out })
		return f, err
	}
	seen, err := withRetiring(belay.WakeIf(func(before, after *retirement) bool { return finished(*before) != finished(*after) }))
	if err == nil && len(seen.next(limit)) > 0 {
		r.choosing.Lock()
		defer r.choosing.Unlock()
		seen, err = withRetiring(belay.Live(), belay.Untracked())
	}
	chosen := seen.next(limit)
	if err != nil || len(chosen) == 0 && len(r.Status.Active) > 0 {
		return err
	} else if len(chosen) == 0 {
		return belay.Wait("NodesUnavailable", "waiting for Nodes that are cordoned, not Ready or being retired, and so hold up their zone or fill the limit of %d: %s",
			limit, belay.Few(slices.Sorted(maps.Keys(seen.out)), maxNamed, ", ")).Deadline(r.timeout())
	}

	for _, node := range chosen {
		r.Status.Active = append(r.Status.Active, v1alpha1.RolloutTurn{Node: node.Name, Phase: v1alpha1.PhaseDraining, Since: metav1.NewTime(r.c.Now())})
	}
	if err := r.c.Checkpoint(ctx); err != nil {
		return err
	}
	var waits []error
	for _, node := range chosen {
		waits = append(waits, r.advance(ctx, node.Name))
	}
	return errors.Join(waits...)
}

func (r round) timeout() time.Duration { return cmp.Or(orZero(r.Spec.Timeout), 30*time.Minute) }

// cancel ends the maintenance that is under way, and gives its Nodes back.
func (r round) cancel(ctx context.Context) error {
	var errs []error
	for _, turn := range r.Status.Active {
		errs = append(errs, r.giveBack(ctx, &turn))
	}
	return errors.Join(errs...)
}
