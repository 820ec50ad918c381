package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
)

// infrastructure reads the machine's own object, and pins it at first sight. It returns nil if there is none.
func (r *controller) infrastructure(ctx context.Context, c belay.Client, ret *retirement) (*metav1.PartialObjectMetadata, error) {
	ref := ret.Spec.InfrastructureRef
	if ref == nil {
		return nil, nil
	}
	kind := schema.GroupKind{Group: ref.APIGroup, Kind: ref.Kind}
	if !slices.Contains(r.InfrastructureKinds, kind) {
		return nil, belay.Stall("InfrastructureKindNotAllowed", "infrastructureRef names a %s, which the operator's --infrastructure-kinds does not list", kind)
	}
	mapping, err := c.RESTMapper().RESTMapping(kind) // only metadata is read, so any version will do
	if meta.IsNoMatchError(err) {
		return nil, belay.Wait("MissingCRD", "the cluster has no kind %s: install its CRD", kind).Poll()
	} else if err != nil {
		return nil, err
	}
	if namespaced := mapping.Scope.Name() == meta.RESTScopeNameNamespace; namespaced && ref.Namespace == "" {
		return nil, belay.Stall("InvalidSpec", "infrastructureRef needs a namespace, since %s is namespaced", kind)
	}

	obj := &metav1.PartialObjectMetadata{}
	obj.SetGroupVersionKind(mapping.GroupVersionKind)
	// A stale answer could skip a drain, or pass a predecessor off as the machine.
	if err := c.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, obj, belay.Live()); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if pinned := ret.Status.InfrastructureUID; pinned != "" && pinned != obj.UID || tooNew(ret, obj) {
		return nil, nil
	}
	ret.Status.InfrastructureUID = obj.UID
	return obj, nil
}

// requireInfrastructure keeps a mistyped name from ending with the Node deleted and its machine running.
func requireInfrastructure(ret *retirement) error {
	ref := ret.Spec.InfrastructureRef
	if ref == nil || ret.Status.InfrastructureUID != "" {
		return nil
	}
	return belay.Stall("InfrastructureNotFound", "the %s %s was never seen, or is newer than a restored request: if the machine is gone, make a retirement with no infrastructureRef",
		ref.Kind, strings.TrimPrefix(ref.Namespace+"/"+ref.Name, "/"))
}

// infrastructureGoing reports that the machine is past saving. One that was never seen, as when its name is
// mistyped, is no reason to skip a drain.
func (r *controller) infrastructureGoing(ctx context.Context, c belay.Client, ret *retirement) (bool, error) {
	obj, err := r.infrastructure(ctx, c, ret)
	return err == nil && ret.Status.InfrastructureUID != "" && (obj == nil || obj.DeletionTimestamp != nil), err
}

func (r *controller) deleteInfrastructure(ctx context.Context, c belay.Client, ret *retirement) error {
	obj, err := r.infrastructure(ctx, c, ret)
	if obj == nil {
		return cmp.Or(err, requireInfrastructure(ret))
	}
	ret.Status.InfrastructureDeleted = true
	if obj.DeletionTimestamp == nil {
		if err := c.Checkpoint(ctx); err != nil {
			return err
		}
		if err := c.Delete(ctx, obj, client.Preconditions{UID: &obj.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s: %w", belay.Ref(c, obj), err)
		}
	}
	return awaitGone(c, stageInfrastructure, obj)
}

func awaitGone(c belay.Client, stage string, obj client.Object) error {
	if finalizers := obj.GetFinalizers(); len(finalizers) > 0 {
		return belay.Wait(stage, "waiting for %s to go: it has the finalizers %s", belay.Ref(c, obj), strings.Join(finalizers, ", "))
	}
	return belay.Wait(stage, "waiting for %s to go", belay.Ref(c, obj))
}
