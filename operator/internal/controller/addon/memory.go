package addon

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/belay-k8s/belay"
)

// An incarnation is an Addon until its spec or belay.dev/retry changes.
type incarnation struct {
	uid        types.UID
	generation int64
	retry      string
}

// A memory keeps what an incarnation has fetched and rendered. Every change to one of its objects runs a pass, and
// few of those passes should reach a server. Losing it costs one fetch.
type memory struct {
	source  answer[*published]
	release *release
	// rehearsed remembers that the API server would accept the pending release.
	rehearsed answer[struct{}]
	checks    map[string]*answer[map[string]string]
	// downloads are the source's last files, by URL, to ask for again with their ETags.
	downloads map[string]*response
}

func newMemory(context.Context, incarnation) (*memory, error) {
	return &memory{checks: map[string]*answer[map[string]string]{}}, nil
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
