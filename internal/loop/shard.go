package loop

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/shard"
	"github.com/belay-k8s/belay/internal/track"
)

// joinShard confines the controller to its manager's shard, if that has one.
func (l *loop[T]) joinShard(ctx context.Context) {
	if l.shard = shard.From(ctx); l.shard == nil {
		return
	}
	l.visits = map[client.ObjectKey]int{}
	namespaces := l.Namespaces
	if len(namespaces) == 0 {
		namespaces = l.cluster.Namespaces(l.blank())
	}
	l.shard.Serve(ctx, l.gvk, namespaces, func(key client.ObjectKey) bool {
		// Check the cache before the visits: a visit that begins after the cache has shown the move finds nothing to
		// do.
		if cached, _ := l.own.Peek(key); cached != nil && l.shard.Assigned(cached) {
			return true
		}
		l.byKeyMu.Lock()
		defer l.byKeyMu.Unlock()
		return l.visits[key] > 0 || len(l.ghosts[key]) > 0
	})
}

// countVisit keeps an object from moving to another shard until done is called. The count is not in the object's
// memory, since that can be forgotten while a pass is still running.
func (l *loop[T]) countVisit(key client.ObjectKey) (done func()) {
	if l.shard == nil {
		return func() {}
	}
	add := func(n int) {
		l.byKeyMu.Lock()
		defer l.byKeyMu.Unlock()
		if l.visits[key] += n; l.visits[key] == 0 {
			delete(l.visits, key)
		}
	}
	add(1)
	return func() { add(-1) }
}

// takeHold makes the shard the holder of an object that is assigned to it.
func (l *loop[T]) takeHold(ctx context.Context, api *track.Client, obj T) (err error) {
	switch {
	case !l.shard.Holds(obj):
		err = l.claim(ctx, api, obj)
	case l.shard.MayHaveLetGo(obj):
		var current T
		if current, err = l.readLive(ctx, api, obj); err == nil && current.GetResourceVersion() != obj.GetResourceVersion() {
			err = shard.ErrHeld
		}
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return shard.ErrHeld
	}
	return err
}

func (l *loop[T]) claim(ctx context.Context, api client.Writer, obj T) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	patch, err := l.shard.Claim(ctx, obj)
	if err != nil {
		return err
	}
	return api.Patch(ctx, obj, patch, untracked)
}
