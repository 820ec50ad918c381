package staleretry

import (
	"context"
	"errors"

	"example.com/api"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"staleretry/helper"
)

type pods interface {
	Get(context.Context, string, metav1.GetOptions) (*corev1.Pod, error)
	Update(context.Context, *corev1.Pod, metav1.UpdateOptions) (*corev1.Pod, error)
}

type oldPods interface {
	Update(*corev1.Pod) (*corev1.Pod, error)
}

func stale(ctx context.Context, c client.Client, w *api.Widget, old oldPods, pod *corev1.Pod) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		w.Labels = nil
		return c.Update(ctx, w) // want "same resourceVersion"
	})
	_ = retry.OnError(retry.DefaultRetry, apierrors.IsConflict, func() error {
		return helper.Save(ctx, c, w.DeepCopy()) // want "same resourceVersion"
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_, err := old.Update(pod) // want "same resourceVersion"
		return err
	})
}

func fresh(ctx context.Context, c client.Client, w *api.Widget, typed pods, pod *corev1.Pod) {
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		return errors.Join(helper.Refresh(ctx, c, w), c.Update(ctx, w))
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var latest api.Widget
		err := c.Get(ctx, w.Name, &latest)
		w.SetResourceVersion(latest.ResourceVersion)
		return errors.Join(err, c.Update(ctx, w))
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_, err := typed.Update(ctx, pod, metav1.UpdateOptions{})
		pod, _ = typed.Get(ctx, pod.Name, metav1.GetOptions{})
		return err
	})
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error { return c.Patch(ctx, w, client.MergeFrom(w)) })
}
