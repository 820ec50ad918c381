package belaytest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/test/apicall"
)

// Expectation has methods that wait for an object to reach a state. After a minute they fail the test, and print the
// state that it has. Each leaves the object as it last read it.
type Expectation[T client.Object] struct {
	t      testing.TB
	client client.Reader
	obj    T
}

// Expect returns the expectations on an object that has the conditions Ready, Reconciling and Stalled.
func Expect[T client.Object](t testing.TB, c client.Reader, obj T) Expectation[T] {
	return Expectation[T]{t, c, obj}
}

// ToBeReady waits until the object is Ready at its present generation.
func (e Expectation[T]) ToBeReady() {
	e.t.Helper()
	e.until("Ready", func(state State, _ metav1.Condition) bool { return state == Ready })
}

// ToWaitFor waits until the object is Waiting, with a message that contains the text.
func (e Expectation[T]) ToWaitFor(text string) {
	e.t.Helper()
	e.until("Waiting for "+text, func(state State, ready metav1.Condition) bool {
		return state == Waiting && strings.Contains(ready.Message, text)
	})
}

// ToBeStalled waits until the object is Stalled with the reason, by a stall or past a deadline.
func (e Expectation[T]) ToBeStalled(reason string) {
	e.t.Helper()
	e.until("Stalled with the reason "+reason, func(state State, ready metav1.Condition) bool {
		return (state == Stalled || state == Overdue) && ready.Reason == reason
	})
}

// ToBeGone waits until the object no longer exists.
func (e Expectation[T]) ToBeGone() {
	e.t.Helper()
	e.until("gone", func(state State, _ metav1.Condition) bool { return state == gone })
}

const gone State = "gone"

func (e Expectation[T]) until(want string, reached func(State, metav1.Condition) bool) {
	e.t.Helper()
	conditionsOf, _ := status.Adapt[T]()
	if conditionsOf == nil {
		e.t.Fatalf("%T has no status.conditions", e.obj)
	}
	key, got := client.ObjectKeyFromObject(e.obj), "unread"
	err := wait.PollUntilContextTimeout(e.t.Context(), tick, time.Minute, true, func(ctx context.Context) (bool, error) {
		if err := e.client.Get(ctx, key, e.obj); apierrors.IsNotFound(err) {
			got = string(gone)
			return reached(gone, metav1.Condition{}), nil
		} else if err != nil {
			return false, err
		}
		conditions := conditionsOf(e.obj)
		ready := meta.FindStatusCondition(conditions, status.Ready)
		if ready == nil || ready.ObservedGeneration != 0 && ready.ObservedGeneration < e.obj.GetGeneration() {
			got = "not yet reconciled at its generation"
			return false, nil
		}
		got = fmt.Sprintf("%s (%s: %s)", status.StateOf(conditions), ready.Reason, ready.Message)
		return reached(status.StateOf(conditions), *ready), nil
	})
	if err != nil {
		e.t.Fatalf("%s is %s, and should be %s: %v", key, got, want, err)
	}
}

// A Recorder notes a controller's requests to Kubernetes.
type Recorder struct{ tap apicall.Tap }

// Record returns a copy of config for the controller, and the recorder of its requests.
func Record(config *rest.Config) (*rest.Config, *Recorder) {
	r := &Recorder{}
	return r.tap.Wrap(config), r
}

// Calls returns the requests so far that contain all the words. One reads "patch databases/status prod/shop".
func (r *Recorder) Calls(words ...string) []string { return r.tap.Calls(words...) }

// ExpectNoCalls fails the test if a request is made during f, or in the 200 ms after it.
func (r *Recorder) ExpectNoCalls(t testing.TB, f func()) {
	t.Helper()
	before := len(r.Calls())
	f()
	pause(t.Context(), 200*time.Millisecond)
	if calls := r.Calls()[before:]; len(calls) > 0 {
		t.Errorf("the controller should make no calls, and made:\n%s", indent(calls))
	}
}
