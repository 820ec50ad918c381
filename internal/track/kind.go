package track

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/status"
)

// kind is a kind in one of the Go forms that a cache keeps apart.
type kind struct {
	gvk  schema.GroupVersionKind
	form form
}

type form uint8

const (
	typed form = iota
	untyped
	partial
)

func (c *Cluster) kindOf(obj runtime.Object) (kind, error) {
	gvk, err := status.KindOf(c.cluster.GetClient(), obj)
	if err != nil {
		return kind{}, fmt.Errorf("%w: add the package of %T to the manager's scheme with its AddToScheme", err, obj)
	}
	switch obj.(type) {
	case runtime.Unstructured:
		return kind{gvk, untyped}, nil
	case *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		return kind{gvk, partial}, nil
	}
	return kind{gvk, typed}, nil
}

// new returns an empty object of the kind, or with the suffix "List" an empty list.
func (k kind) new(scheme *runtime.Scheme, suffix string) runtime.Object {
	gvk := k.gvk.GroupVersion().WithKind(k.gvk.Kind + suffix)
	var obj runtime.Object
	if k.form == typed {
		obj, _ = scheme.New(gvk) // without a list type in the scheme, lists are read as Unstructured
	}
	switch {
	case obj != nil:
		return obj
	case k.form == partial && suffix == "":
		obj = &metav1.PartialObjectMetadata{}
	case k.form == partial:
		obj = &metav1.PartialObjectMetadataList{}
	case suffix == "":
		obj = &unstructured.Unstructured{}
	default:
		obj = &unstructured.UnstructuredList{}
	}
	obj.GetObjectKind().SetGroupVersionKind(gvk)
	return obj
}

func (c *Cluster) newObject(k kind) client.Object {
	return k.new(c.cluster.GetScheme(), "").(client.Object) //nolint:forcetypeassert // The kind came from one.
}

func (c *Cluster) newList(k kind) client.ObjectList {
	return k.new(c.cluster.GetScheme(), "List").(client.ObjectList) //nolint:forcetypeassert // By API convention.
}

// bulky kinds are many and large, and a controller reads few of them.
func (k kind) bulky() bool {
	return k.gvk.Group == corev1.GroupName && (k.gvk.Kind == "Secret" || k.gvk.Kind == "ConfigMap")
}

func (k kind) metadata() kind { return kind{k.gvk, partial} }
