package addon

import (
	"fmt"
	"sync"
	"time"

	"github.com/belay-k8s/belay"
)

// A memory spares an Addon's outside calls: every change to one of its objects runs a pass, and few of
// those should reach a server. It lasts until a new spec or belay.dev/retry. Losing it costs a fetch.
type memory struct {
	spec    string
	release answer[*release]
	checks  map[string]*answer[map[string]string]
	// downloads are the source's last files, by URL, to ask for again with their ETags.
	downloads map[string]*response
}

type memories struct {
	mu     sync.Mutex
	byName map[string]*memory
}

func (ms *memories) of(a *addon) *memory {
	spec := fmt.Sprint(a.UID, " ", a.Generation, " ", a.Annotations[belay.AnnotationRetry])
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if m := ms.byName[a.Name]; m != nil && m.spec == spec {
		return m
	}
	m := &memory{spec: spec, checks: map[string]*answer[map[string]string]{}}
	for _, check := range a.Spec.Preflight {
		m.checks[check.Name] = &answer[map[string]string]{}
	}
	if ms.byName == nil {
		ms.byName = map[string]*memory{}
	}
	ms.byName[a.Name] = m
	return m
}

func (ms *memories) forget(a *addon) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	delete(ms.byName, a.Name)
}

// An answer is a success that holds for an interval.
type answer[T any] struct {
	value   T
	input   string
	expires time.Time
}

// get returns the answer, calling ask if it has expired or its input has changed.
func (a *answer[T]) get(p *pass, input string, ask func() (T, error)) (T, error) {
	now := p.c.Now()
	if a.input != input || !now.Before(a.expires) {
		value, err := ask()
		if err != nil {
			*a = answer[T]{}
			return value, err
		}
		*a = answer[T]{value, input, now.Add(p.interval())}
	}
	return a.value, nil
}

// renew asks for a pass when the answer expires, if there is one.
func (a *answer[T]) renew(c belay.Client) {
	if !a.expires.IsZero() {
		c.RecheckAfter(a.expires.Sub(c.Now()))
	}
}
