package loop

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/status"
)

func (l *loop[T]) isOurFinalizer(name string) bool {
	return name == l.Finalizer || slices.Contains(l.FormerFinalizers, name)
}

func (l *loop[T]) othersFinalizers(obj T) []string {
	return slices.DeleteFunc(slices.Clone(obj.GetFinalizers()), l.isOurFinalizer)
}

// storeFinalizer gives a live object our finalizer, under its present name, if and only if there is cleanup.
func (p *pass[T]) storeFinalizer(ctx context.Context) error {
	have, want := p.obj.GetFinalizers(), p.othersFinalizers(p.obj)
	if p.cleansUp(p.obj) {
		want = append(want, p.Finalizer)
	}
	if len(have) == len(want) && slices.Contains(have, p.Finalizer) == p.cleansUp(p.obj) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := p.keepingStatus(func() error { return p.api.Patch(ctx, p.obj, status.SetFinalizers(p.obj, want), untracked) })
	// Once, that is a lagging cache, and worth an immediate second try. More often it must back off.
	if (apierrors.IsConflict(err) || apierrors.IsNotFound(err)) && !p.o.stale && p.o.memory.Failures == 0 {
		return errStale
	} else if err != nil {
		return fmt.Errorf("storing the finalizer %s: %w", p.Finalizer, err)
	}
	return nil
}

// release removes our finalizer once cleanup has ended.
func (p *pass[T]) release(ctx context.Context) error {
	// The object will linger, and must not go on saying that we hold it.
	if others := p.othersFinalizers(p.base); len(others) > 0 {
		if err := p.storeWait(ctx, "CleanedUp", "cleanup has ended; other finalizers were "+strings.Join(others, ", ")); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := p.untilNoConflict(ctx, func(current T) error {
		return p.api.Patch(ctx, status.Clone(current), status.SetFinalizers(current, p.othersFinalizers(current)), untracked)
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("removing the finalizer %s: %w", p.Finalizer, err)
	}
	p.reportAbandoned(ctx)
	p.o.released = true
	p.o.close()
	return errSettled
}
