package belaytest

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/child"
	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/loop"
	engine "github.com/belay-k8s/belay/internal/state"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

// State sums up an object after a pass, in one word.
type State = status.State

// The states.
const (
	Ready    = status.StateReady
	Waiting  = status.StateWaiting
	Retrying = status.StateRetrying
	Overdue  = status.StateOverdue
	Stalled  = status.StateStalled
)

// Result describes one call of a function by [Run].
type Result[T client.Object] struct {
	// Err is what the function returned.
	Err error
	// State, Reason and Message are what the object's Ready condition would say.
	State           State
	Reason, Message string
	// Reads names, in order, what would wake the object: secrets/prod/db-login for
	// a Get or a write, and pods/prod/* for a List.
	Reads []string
	// Conditions are the ones given to Report.
	Conditions []metav1.Condition
	// Checkpoints holds a copy of the object for each call of Checkpoint.
	Checkpoints []T
	// RecheckAfter is the shortest one asked for, or zero.
	RecheckAfter time.Duration
	// Events are the ones that the function recorded, as in "Normal Scaled: scaled to 3".
	Events []string
}

// Run calls a reconcile function or a step once, with no controller around it.
// It reads and writes through c, usually controller-runtime's fake client. The
// function's changes to status are left in obj. Children are applied, but not pruned.
func Run[T client.Object](ctx context.Context, c client.Client, obj T, f belay.Func[T]) Result[T] {
	var result Result[T]
	frame := &loop.Frame{
		Life: ctx,
		Now:  clock.From(ctx).Now(),
		Wake: func() {},
		Checkpoint: func(context.Context) error {
			result.Checkpoints = append(result.Checkpoints, status.Clone(obj))
			return nil
		},
	}
	var mu sync.Mutex
	frame.Event = func(eventType, reason, message string) {
		mu.Lock()
		defer mu.Unlock()
		result.Events = append(result.Events, eventType+" "+reason+": "+message)
	}
	kind, _ := c.GroupVersionKindFor(obj) // only children need it
	frame.Family = child.NewFamily(child.Owner{
		Object: obj, Kind: kind, Controller: "belaytest", Known: &child.Known{}, Store: func(context.Context, engine.Children, bool) error { return nil },
	})
	reader := &readRecorder{Client: c}
	result.Err = f(ctx, frame.Client(reader), obj)
	result.Reads = reader.reads
	result.Conditions, result.RecheckAfter = frame.Requests()

	result.Conditions = slices.DeleteFunc(result.Conditions, func(c metav1.Condition) bool { return c.Status == "" })
	result.State, result.Reason, result.Message = engine.Judge(frame.Now, result.Err)
	return result
}

type readRecorder struct {
	client.Client
	mu    sync.Mutex
	reads []string
}

func (r *readRecorder) record(name status.Ref, o track.Options) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !o.Untracked && !slices.Contains(r.reads, name.String()) {
		r.reads = append(r.reads, name.String())
	}
}

func (r *readRecorder) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	r.record(status.RefTo(r, obj, key), track.OptionsIn(opts))
	return r.Client.Get(ctx, key, obj, opts...)
}

func (r *readRecorder) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	namespace := new(client.ListOptions).ApplyOptions(opts).Namespace
	r.record(status.RefTo(r, list, client.ObjectKey{Namespace: namespace, Name: "*"}), track.OptionsIn(opts))
	return r.Client.List(ctx, list, opts...)
}

// wrote records a write once it is over, when an object has its generated name. Like Belay, it leaves out Events.
func (r *readRecorder) wrote(err error, obj client.Object, o track.Options, dryRun []string) error {
	if name := status.RefTo(r, obj, client.ObjectKeyFromObject(obj)); dryRun == nil && name.Resource.Resource != "events" {
		r.record(name, o)
	}
	return err
}

func (r *readRecorder) applied(err error, config runtime.ApplyConfiguration, o track.Options, dryRun []string) error {
	obj := &metav1.PartialObjectMetadata{}
	if data, encodeErr := json.Marshal(config); encodeErr != nil || json.Unmarshal(data, obj) != nil {
		return err // the client has said what is wrong with it
	}
	return r.wrote(err, obj, o, dryRun)
}

func (r *readRecorder) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	return r.wrote(r.Client.Create(ctx, obj, opts...), obj, track.OptionsIn(opts), new(client.CreateOptions).ApplyOptions(opts).DryRun)
}

func (r *readRecorder) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return r.wrote(r.Client.Update(ctx, obj, opts...), obj, track.OptionsIn(opts), new(client.UpdateOptions).ApplyOptions(opts).DryRun)
}

func (r *readRecorder) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return r.wrote(r.Client.Patch(ctx, obj, patch, opts...), obj, track.OptionsIn(opts), new(client.PatchOptions).ApplyOptions(opts).DryRun)
}

func (r *readRecorder) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
	return r.applied(r.Client.Apply(ctx, config, opts...), config, track.OptionsIn(opts), new(client.ApplyOptions).ApplyOptions(opts).DryRun)
}

func (r *readRecorder) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	return r.wrote(r.Client.Delete(ctx, obj, opts...), obj, track.OptionsIn(opts), new(client.DeleteOptions).ApplyOptions(opts).DryRun)
}

func (r *readRecorder) Status() client.SubResourceWriter { return r.SubResource("status") }

func (r *readRecorder) SubResource(name string) client.SubResourceClient {
	return subRecorder{r.Client.SubResource(name), r}
}

type subRecorder struct {
	client.SubResourceClient
	all *readRecorder
}

func (s subRecorder) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.all.wrote(s.SubResourceClient.Update(ctx, obj, opts...), obj, track.OptionsIn(opts), new(client.SubResourceUpdateOptions).ApplyOptions(opts).DryRun)
}

func (s subRecorder) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return s.all.wrote(s.SubResourceClient.Patch(ctx, obj, patch, opts...), obj, track.OptionsIn(opts), new(client.SubResourcePatchOptions).ApplyOptions(opts).DryRun)
}

func (s subRecorder) Create(ctx context.Context, obj, sub client.Object, opts ...client.SubResourceCreateOption) error {
	return s.all.wrote(s.SubResourceClient.Create(ctx, obj, sub, opts...), obj, track.OptionsIn(opts), new(client.SubResourceCreateOptions).ApplyOptions(opts).DryRun)
}
