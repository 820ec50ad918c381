package belay

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Uninstalling reports whether the CRD of a custom resource is being deleted, which deletes every object of its
// kind. Ask it in a cleanup that should not destroy things just because the operator is removed. It needs get on that CRD.
func Uninstalling(ctx context.Context, c Client, obj client.Object) (bool, error) {
	gvk, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return false, err
	}
	mapping, err := c.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return false, err
	}
	crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	if err = c.Get(ctx, client.ObjectKey{Name: mapping.Resource.GroupResource().String()}, crd, Live(), Untracked()); apierrors.IsNotFound(err) {
		return true, nil
	}
	return crd.DeletionTimestamp != nil, err
}
