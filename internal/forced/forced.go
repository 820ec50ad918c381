// Package forced marks the context of a pass that a person asked for, so that a budget ends an item's cool-down.
package forced

import "context"

type key struct{}

// Into marks ctx.
func Into(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// In reports whether ctx is marked.
func In(ctx context.Context) bool { return ctx.Value(key{}) != nil }
