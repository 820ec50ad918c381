package kube

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/belay-k8s/belay/lint/internal/flow"
)

// A Watch is a controller's subscription to one kind.
type Watch struct {
	Call *ssa.Call
	// Kind is the watched struct type.
	Kind types.Type
	// Filters holds the watch's own predicates and options, and the event filters of its builder.
	Filters []ssa.Value
}

// Watches returns the watches that fn sets up, with a builder or on a controller.
func Watches(fn *ssa.Function) []Watch {
	shared := map[ssa.Value][]ssa.Value{}
	for call := range flow.All[*ssa.Call](fn) {
		if flow.Calls(call, Builder, "WithEventFilter") {
			root := builderOf(call)
			shared[root] = append(shared[root], call.Call.Args[1])
		}
	}
	var watches []Watch
	for call := range flow.All[*ssa.Call](fn) {
		var filters []ssa.Value
		switch {
		case flow.Calls(call, Builder, "For", "Owns", "Watches", "WatchesMetadata"):
			filters = shared[builderOf(call)]
		case flow.Calls(call, Builder, "WatchesRawSource"):
		case flow.Name(call) == "Watch" && flow.Calls(call, Runtime+"/pkg/controller"):
		default:
			continue
		}
		args := flow.Spread(call)
		if len(args) < 2 {
			continue
		}
		if kind, own := watched(args[1]); kind != nil {
			filters = slices.DeleteFunc(slices.Concat(filters, own, args[2:]), isHandler)
			watches = append(watches, Watch{call, flow.Deref(kind.Type()), filters})
		}
	}
	return watches
}

// watched finds the object in an argument that is one, or source.Kind(cache, object, ...),
// or, before controller-runtime 0.15, &source.Kind{Type: object}.
func watched(v ssa.Value) (object ssa.Value, filters []ssa.Value) {
	v = flow.Origin(v)
	if call, ok := v.(*ssa.Call); ok && flow.Calls(call, Source, "Kind", "TypedKind") {
		args := flow.Spread(call)
		return flow.Origin(args[1]), args[2:]
	}
	if flow.IsType(v.Type(), Source, "Kind") {
		if object := flow.Field(v, "Type"); object != nil {
			return flow.Origin(object), nil
		}
		return nil, nil
	}
	return v, nil
}

func isHandler(v ssa.Value) bool { return flow.IsType(v.Type(), Runtime+"/pkg/handler") }

// builderOf returns the start of a chain of builder calls.
func builderOf(v ssa.Value) ssa.Value {
	for seen := map[ssa.Value]bool{}; !seen[v]; {
		seen[v] = true
		switch x := flow.Origin(v).(type) {
		case *ssa.Phi:
			v = x.Edges[0]
		case *ssa.Call:
			if !flow.Calls(x, Builder) || x.Call.Signature().Recv() == nil {
				return x
			}
			v = x.Call.Args[0]
		default:
			return x
		}
	}
	return v
}
