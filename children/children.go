package children

import (
	"context"
	"encoding/json"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/internal/child"
	"github.com/belay-k8s/belay/internal/loop"
)

// AnnotationPrune on a child says whether Belay may delete it: "true" or "false". Without it, claims,
// volumes, Namespaces and CRDs are kept, when they are no longer declared and when their owner goes.
const AnnotationPrune = child.AnnotationPrune

// The reasons that [AwaitReady] gives.
const (
	// ReasonNotReady is a wait for an object that is on its way, or in trouble that may pass.
	ReasonNotReady = child.ReasonNotReady
	// ReasonFailed is a stall for one that has given up, such as a failed Job.
	ReasonFailed = child.ReasonFailed
	// ReasonUnknown is a wait for one that has no condition to judge it by.
	ReasonUnknown = child.ReasonUnknown
)

// Declare applies obj as a child of the pass's object, which is its owner, and then fills obj in from the cluster.
// It sends no request if the child is already as declared.
//
// The child may be typed, Unstructured, or from [FromConfig]. A zero value in a typed child leaves that field unset,
// so use a pointer or an apply configuration to set a zero. The namespace defaults to the owner's. If the object
// exists already, Declare takes it over if the owner controls it, and otherwise returns a stall.
//
// A child that is declared in a step is not pruned, since that step does not run again. c must be the Client that
// the pass received, and not a wrapper around it. Declare is safe for concurrent use.
func Declare(ctx context.Context, c belay.Client, obj client.Object, opts ...Option) error {
	family, step, err := loop.FamilyOf(c)
	if err != nil {
		return err
	}
	return family.Declare(ctx, c, step, obj, optionsOf(opts))
}

// RunJob declares a Job, and returns nil once it has succeeded for this version. Until then it returns a
// wait, or a stall if the Job has failed; delete or change a failed one to have it run again.
//
// The success is stored on the owner, so the Job does not run again after its TTL has removed it. It runs
// again whenever the version changes, once the Job of the version before has ended or cannot start.
func RunJob(ctx context.Context, c belay.Client, job *batchv1.Job, version string) error {
	family, step, err := loop.FamilyOf(c)
	if err != nil {
		return err
	}
	return family.RunJob(ctx, c, step, job, version)
}

// AwaitReady returns nil if all the objects are ready. Otherwise it returns a wait for each that names
// the cause, as in "pod web-7d9: OOMKilled in container web", or a stall for one that has failed.
//
// The objects need only their kinds and names, and need not be children. A kind of Kubernetes' own is
// judged by its status, and any other by its conditions. One that has none is not taken to be ready.
func AwaitReady(ctx context.Context, c belay.Client, objs ...client.Object) error {
	return child.Await(ctx, c, objs...)
}

// FromConfig returns an apply configuration as an object for [Declare] and [AwaitReady].
func FromConfig(config runtime.ApplyConfiguration) client.Object {
	obj := &child.Config{}
	data, err := json.Marshal(config)
	if err == nil {
		err = obj.UnmarshalJSON(data)
	}
	if err != nil {
		obj.Err = fmt.Errorf("a %T needs an apiVersion and a kind: make it with its package's constructor", config)
	}
	return obj
}

// An Option changes how one child is declared.
type Option func(*child.Options)

func optionsOf(opts []Option) (all child.Options) {
	for _, opt := range opts {
		opt(&all)
	}
	return all
}

// CreateOnly makes the child if it is missing, and never overwrites it. Use it for a generated value, such as a
// password. By default a child is updated whenever it differs from its declaration.
func CreateOnly() Option { return func(o *child.Options) { o.CreateOnly = true } }

// RollOnChange restarts a workload's pods when a Secret or a ConfigMap that its pod template uses changes. By
// default they keep running. Declare then waits for each one that is not optional, so declare your own first.
func RollOnChange() Option { return func(o *child.Options) { o.RollOnChange = true } }

// Replace deletes the child and makes it anew when a field that cannot be changed has changed. That
// is the default for Jobs. For other kinds the default is a stall that names the field.
func Replace() Option { return func(o *child.Options) { o.Replace = true } }

// Adopt takes over an object of the child's name that has no owner, such as one from kubectl apply. By
// default that is a stall, since whoever chooses the owner's name could otherwise take any such object.
func Adopt() Option { return func(o *child.Options) { o.Adopt = true } }

// Disposable lets Belay delete a PersistentVolumeClaim, a PersistentVolume, a Namespace or a CRD, which by default
// it keeps. It sets [AnnotationPrune] to "true".
func Disposable() Option { return func(o *child.Options) { o.Disposable = true } }
