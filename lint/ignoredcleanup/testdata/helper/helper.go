package helper

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func Sweep(ctx context.Context, c client.Client) { _ = c.Delete(ctx, &corev1.Secret{}) }
