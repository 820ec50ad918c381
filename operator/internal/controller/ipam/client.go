package ipam

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
)

// This file reads and writes objects, and gives each error the layer and the reason that Cluster API's users expect.

// poolNotReady gives Cluster API's reason to whatever keeps a claim from using its pool.
func poolNotReady(err error) error {
	if belay.IsWait(err) || belay.IsStall(err) {
		return belay.Wait(reasonPoolNotReady, "%w", err)
	}
	return belay.Retry(reasonPoolNotReady, "%w", err)
}

// allocationFailed gives Cluster API's reason to an error that has none.
func allocationFailed(err error) error {
	if err == nil || belay.IsWait(err) || belay.IsStall(err) || apierrors.IsConflict(err) {
		return err
	}
	return belay.Retry(reasonAllocationFailed, "%w", err)
}

// fromKubernetes names the layer of an error, as package wapi does for the grid's.
func fromKubernetes(doing string, c client.Client, obj client.Object, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("kubernetes: %s %s: %w", doing, belay.Ref(c, obj), err)
}

// find reads an object that may be absent.
func find(ctx context.Context, c belay.Client, key client.ObjectKey, obj client.Object, opts ...client.GetOption) (found bool, err error) {
	if err = c.Get(ctx, key, obj, opts...); err == nil || apierrors.IsNotFound(err) {
		return err == nil, nil
	}
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	return false, fromKubernetes("reading", c, obj, err)
}

func edit(ctx context.Context, c belay.Client, obj client.Object, change func()) error {
	return fromKubernetes("updating", c, obj, belay.Edit(ctx, c, obj, change))
}

func annotate(ctx context.Context, c belay.Client, obj client.Object, key, value string) error {
	return edit(ctx, c, obj, func() { obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{key: value})) })
}
