package belay

import (
	"context"

	"github.com/belay-k8s/belay/internal/loop"
)

// A Memo caches values that are costly to make, such as an SDK's client. The key is the input that a value is made
// from, such as its credentials. Objects with equal inputs share one value.
//
// An object holds the values that its latest pass got. A value is closed as soon as its last holder gets another in
// its place, or a minute after its last holder has stopped asking for it.
type Memo[From comparable, V any] struct{ memo *loop.Memo[From, V] }

// NewMemo returns a Memo that makes its values with build. The context life ends when the value is no longer needed,
// so close the value with [context.AfterFunc]. An error is not cached: the next Get calls build again.
func NewMemo[From comparable, V any](build func(life context.Context, from From) (V, error)) *Memo[From, V] {
	return &Memo[From, V]{loop.NewMemo(build)}
}

// Get returns the value for an input, and makes it if there is none. Passes that ask
// meanwhile share that call of build, and each waits for it only until its own context ends.
func (m *Memo[From, V]) Get(ctx context.Context, c Client, from From) (V, error) {
	return m.memo.Get(ctx, passOf(c, "Memo.Get"), from)
}
