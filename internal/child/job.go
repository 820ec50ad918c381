package child

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/health"
	"github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/track"
)

// annotationVersion says which version a Job runs for.
const annotationVersion = "belay.dev/version"

// noVersion stands for the empty one in the record. No other version is written so.
const noVersion = `""`

// RunJob returns nil once a Job has succeeded for this version.
func (f *Family) RunJob(ctx context.Context, c Client, step string, job *batchv1.Job, version string) error {
	ch, err := f.enter(ctx, c, step, job, Options{})
	if err != nil {
		return err
	}
	name, done := ch.want.GetName(), cmp.Or(state.Word(version), noVersion)
	if ch.want.GetNamespace() != f.set.ownerNamespace {
		name = ch.want.GetNamespace() + "/" + name
	}
	f.mu.Lock()
	f.jobs = append(f.jobs, name)
	succeeded := f.record.Jobs[name] == done
	if !succeeded { // or else going back to the earlier version would run no Job, though this one may have run
		f.record.Jobs = maps.Clone(f.record.Jobs)
		delete(f.record.Jobs, name)
	}
	f.mu.Unlock()
	return ch.runOnce(ctx, version, succeeded, func(atOnce bool) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.record.Jobs = labels.Merge(f.record.Jobs, labels.Set{name: done}); !atOnce || maps.Equal(f.stored.Jobs, f.record.Jobs) {
			return nil
		}
		return f.storeRecord(ctx, false)
	})
}

// RunJob is [Family.RunJob] for a caller that keeps its own record.
func (s Set) RunJob(ctx context.Context, c Client, job client.Object, version string, succeeded bool, record func(atOnce bool) error, o Options) error {
	ch, err := s.read(ctx, c, job, o)
	if err != nil {
		return err
	}
	return ch.runOnce(ctx, version, succeeded, record)
}

// runOnce gives a Job its TTL only once its success is stored, or it might be gone before anyone had seen that.
func (ch *Child) runOnce(ctx context.Context, version string, succeeded bool, record func(atOnce bool) error) error {
	path := []string{"spec", "ttlSecondsAfterFinished"}
	ttl, _, _ := unstructured.NestedFieldNoCopy(ch.want.Object, path...)
	unstructured.RemoveNestedField(ch.want.Object, path...)
	if !succeeded {
		if err := ch.run(ctx, version); err != nil {
			return err
		}
		if err := ch.confirm(ctx); err != nil {
			return err
		}
	}
	due := ttl != nil && ch.live != nil && ch.Has(ch.live)
	if due {
		_, has, _ := unstructured.NestedFieldNoCopy(treeOf(ch.live), path...)
		due = !has
	}
	if err := record(due); err != nil || !due {
		return err
	}
	return ch.amend(ctx, tree{}, tree{path[1]: ttl})
}

// confirm checks that the Job which the cache shows is still the store's, since its success is recorded for good.
func (ch *Child) confirm(ctx context.Context) error {
	stored := ch.blank()
	if err := ch.c.Get(ctx, client.ObjectKeyFromObject(ch.want), stored, track.Options{Live: true}); client.IgnoreNotFound(err) != nil {
		return err
	}
	if stored.GetUID() != ch.live.GetUID() {
		return apierrors.NewConflict(batchv1.Resource("jobs"), ch.want.GetName(), errors.New("the cache is behind"))
	}
	return nil
}

// run makes the Job of a version, and waits for it.
func (ch *Child) run(ctx context.Context, version string) error {
	annotate(ch.want, annotationVersion, version)
	if err := ch.claim(); err != nil {
		return err
	}
	if ch.live != nil {
		was, marked := ch.live.GetAnnotations()[annotationVersion]
		switch state := health.Of(treeOf(ch.live), ch.want.GroupVersionKind().GroupKind()).State; {
		case marked && was == version && state != health.Failed:
			return Await(ctx, ch.c, ch.live)
		case !slices.Contains([]health.State{health.Ready, health.Failed}, state) && !stuck(ctx, ch.c, ch.live):
			// To end a migration half-way, or to run two at once, could do harm.
			return fmt.Errorf("before the Job for %s: %w", version, Await(ctx, ch.c, ch.live))
		case marked && was != version: // one that we take over is replaced only if it differs
			if err := ch.remove(ctx, "the version is now "+version); err != nil {
				return err
			}
		}
	}
	if err := ch.ensure(ctx); err != nil {
		return err
	}
	return Await(ctx, ch.c, ch.live)
}
