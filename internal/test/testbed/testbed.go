// Package testbed has what most tests do to objects on a real API server.
package testbed

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/status"
)

// A Bed is one test's assertions and its client. Embed it in the test's own fixture.
type Bed struct {
	*WithT
	API client.WithWatch
	t   testing.TB
}

// New returns a bed whose assertions allow for an overloaded machine.
func New(t testing.TB, config *rest.Config, options client.Options) *Bed {
	t.Helper()
	b := &Bed{WithT: NewWithT(t), t: t}
	b.SetDefaultEventuallyTimeout(time.Minute)
	b.SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	b.SetDefaultConsistentlyDuration(300 * time.Millisecond)
	b.SetDefaultConsistentlyPollingInterval(50 * time.Millisecond)
	var err error
	b.API, err = client.NewWithWatch(config, options)
	b.Expect(err).NotTo(HaveOccurred())
	return b
}

// A Fixture is whatever embeds a Bed. Methods cannot be generic, so some are functions of it.
type Fixture interface{ bed() *Bed }

func (b *Bed) bed() *Bed { return b }

// Object is a pointer to an API type.
type Object[T any] interface {
	*T
	client.Object
}

// Create edits obj, creates it and returns it.
func Create[T client.Object](f Fixture, obj T, edits ...func(T)) T {
	b := f.bed()
	b.t.Helper()
	for _, edit := range edits {
		edit(obj)
	}
	b.Expect(b.API.Create(b.t.Context(), obj)).To(Succeed())
	return obj
}

// Read returns obj as it is now.
func Read[T any, P Object[T]](f Fixture, obj P) P {
	b, fresh := f.bed(), P(new(T))
	b.t.Helper()
	b.Expect(b.API.Get(b.t.Context(), client.ObjectKeyFromObject(obj), fresh)).To(Succeed())
	return fresh
}

// Latest returns a function that calls [Read], for Eventually.
func Latest[T any, P Object[T]](f Fixture, obj P) func() P {
	return func() P { return Read(f, obj) }
}

// TryUpdate edits obj as it is now, and returns the server's answer.
func TryUpdate[T any, P Object[T]](f Fixture, obj P, edit func(P)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		fresh := Read(f, obj)
		edit(fresh)
		return f.bed().API.Update(f.bed().t.Context(), fresh)
	})
}

// Update is [TryUpdate] until it succeeds.
func Update[T any, P Object[T]](f Fixture, obj P, edit func(P)) {
	f.bed().t.Helper()
	f.bed().Eventually(func() error { return TryUpdate(f, obj, edit) }).Should(Succeed())
}

// SetStatus merges JSON into obj's status.
func (b *Bed) SetStatus(obj client.Object, json string) {
	b.t.Helper()
	b.Expect(b.API.Status().Patch(b.t.Context(), obj, client.RawPatch(types.MergePatchType, []byte(`{"status":`+json+`}`)))).To(Succeed())
}

// Delete deletes objects, and does not wait for them to go.
func (b *Bed) Delete(objs ...client.Object) {
	b.t.Helper()
	for _, obj := range objs {
		b.Expect(b.API.Delete(b.t.Context(), obj)).To(Succeed())
	}
}

// State sums up conditions as "Ready", "Waiting Reason" or "Stalled Reason". It is empty before the first pass.
func State(conditions []metav1.Condition) string {
	switch ready := meta.FindStatusCondition(conditions, status.Ready); {
	case ready == nil:
		return ""
	case ready.Status == metav1.ConditionTrue:
		return "Ready"
	case meta.IsStatusConditionTrue(conditions, status.Stalled):
		return "Stalled " + ready.Reason
	default:
		return "Waiting " + ready.Reason
	}
}
