package child

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/health"
	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/track"
)

// The reasons of waiting for a child, documented in package children.
const (
	ReasonNotReady = "ObjectNotReady"
	ReasonFailed   = "ObjectFailed"
	ReasonUnknown  = "HealthUnknown"
)

// Events are read from the server, first when an object has had a moment, and then now and again.
const firstEvents, nextEvents = 5 * time.Second, 30 * time.Second

// Await returns nil if every object is ready, and otherwise says what holds each.
func Await(ctx context.Context, c Client, objs ...client.Object) error {
	errs := make([]error, len(objs))
	for i, obj := range objs {
		errs[i] = await(ctx, c, obj)
	}
	return errors.Join(errs...)
}

func await(ctx context.Context, c Client, obj client.Object) error {
	gvk, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	judge := func(obj client.Object) health.Report { return health.Of(treeOf(obj), gvk.GroupKind()) }
	live := blank(c, obj, gvk)
	if err := c.Need(ctx, client.ObjectKeyFromObject(obj), live, track.Options{WakeIf: func(before, after client.Object) bool {
		return judge(before) != judge(after)
	}}); err != nil {
		return err
	}
	report, ref := judge(live), refOf(c, live)
	if report.State == health.Ready {
		return nil
	}
	cause := report.Message
	if !report.Explains {
		cause = cmp.Or(causeOf(ctx, c, live, gvk.GroupKind()), cause)
	}
	wait := outcome.New(outcome.Wait, ReasonNotReady, "waiting for %s: %s", ref, cause)
	switch wait.Key = ref; report.State {
	case health.Failed:
		return outcome.New(outcome.Stall, ReasonFailed, "%s has failed: %s", ref, cause)
	case health.Unknown:
		wait.Reason = ReasonUnknown
	default:
	}
	return wait
}

// causeOf looks for an object's trouble in its pods, and then in its events. What may not be read only costs the detail.
func causeOf(ctx context.Context, c Client, obj client.Object, kind schema.GroupKind) string {
	pods := podsOf(ctx, c, obj, kind)
	if cause := health.OfPods(pods); cause != "" || !health.TellsByEvents(kind) {
		return cause
	}
	if young := obj.GetCreationTimestamp().Add(firstEvents).Sub(c.Now()); young > 0 {
		c.RecheckAfter(min(young, firstEvents))
		return ""
	}
	c.RecheckAfter(nextEvents)
	var events corev1.EventList
	_ = c.List(ctx, &events, client.InNamespace(obj.GetNamespace()), track.Options{Live: true, Untracked: true},
		client.MatchingFields{"involvedObject.uid": string(obj.GetUID())})
	return health.OfEvents(events.Items)
}

func podsOf(ctx context.Context, c Client, obj client.Object, kind schema.GroupKind) []corev1.Pod {
	selector := health.PodSelector(treeOf(obj), kind)
	if selector == nil {
		return nil
	}
	// As Unstructured, so that only the metadata of all other pods is watched, and only while something waits.
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	_ = c.List(ctx, list, client.InNamespace(obj.GetNamespace()), client.MatchingLabelsSelector{Selector: selector})
	pods := make([]corev1.Pod, len(list.Items))
	for i := range pods {
		_ = fill(&pods[i], &list.Items[i]) // the server has checked it
	}
	return pods
}

// stuck reports whether a Job is doing no work, because its pods cannot start or keep crashing.
func stuck(ctx context.Context, c Client, job client.Object) bool {
	pods := podsOf(ctx, c, job, job.GetObjectKind().GroupVersionKind().GroupKind())
	return health.OfPods(pods) != "" && !slices.ContainsFunc(pods, health.Running)
}
