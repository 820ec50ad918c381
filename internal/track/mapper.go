package track

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// discoveryPatience is how long after it began a lookup is still waited for.
const discoveryPatience = 5 * time.Second

// mapper bounds the wait for a mapping. A RESTMapper takes no context, and holds
// its lock for as long as the cluster does not answer.
type mapper struct {
	meta.RESTMapper
	lookups sync.Map // schema.GroupVersionKind to *lookup; one that fails is removed
}

type lookup struct {
	done    chan struct{}
	began   time.Time
	mapping *meta.RESTMapping
	err     error
}

// Bounded returns m with a RESTMapping that waits only briefly, and not at all for a kind that it has mapped before.
func Bounded(m meta.RESTMapper) meta.RESTMapper { return &mapper{RESTMapper: m} }

// RESTMapping implements meta.RESTMapper.
func (m *mapper) RESTMapping(gk schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if len(versions) != 1 || versions[0] == "" {
		return m.RESTMapper.RESTMapping(gk, versions...) // the preferred version may change
	}
	return m.mapping(context.Background(), gk.WithVersion(versions[0]))
}

func (m *mapper) mapping(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	found, known := m.lookups.Load(gvk)
	if !known {
		found, known = m.lookups.LoadOrStore(gvk, &lookup{done: make(chan struct{}), began: time.Now()})
	}
	l := found.(*lookup) //nolint:forcetypeassert // Nothing else is stored.
	if !known {
		go func() {
			defer close(l.done)
			if l.mapping, l.err = m.RESTMapper.RESTMapping(gvk.GroupKind(), gvk.Version); l.err != nil {
				m.lookups.Delete(gvk)
			}
		}()
	}
	if err := await(ctx, l.done, l.began.Add(discoveryPatience)); err != nil {
		return nil, fmt.Errorf("asking the cluster about the kind %s: %w", gvk.GroupKind(), err)
	}
	if meta.IsNoMatchError(l.err) {
		return nil, missingKind(gvk)
	}
	return l.mapping, l.err
}

// await returns nil if done is closed before the deadline, and before ctx ends.
func await(ctx context.Context, done <-chan struct{}, deadline time.Time) error {
	select {
	case <-done:
		return nil
	default:
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
