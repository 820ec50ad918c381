package track

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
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
	forms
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

// resource is a kind that the cluster is known to have.
type resource struct {
	kind
	*policy
	gvr        schema.GroupVersionResource
	namespaced bool
}

// resolve must come before any use of a client for a kind, which might wait for the mapper beyond its context.
func (c *Cluster) resolve(ctx context.Context, k kind) (resource, error) {
	mapping, err := c.mapper.mapping(ctx, k.gvk)
	if err != nil {
		return resource{kind: k}, err
	}
	namespaced := mapping.Scope.Name() == meta.RESTScopeNameNamespace
	return resource{k, c.policy(k, namespaced), mapping.Resource, namespaced}, nil
}

// key drops the namespace of a cluster-scoped object, as the server does.
func (r resource) key(key client.ObjectKey) client.ObjectKey {
	if !r.namespaced {
		key.Namespace = ""
	}
	return key
}

func (r resource) ref(key client.ObjectKey) string {
	return status.Ref{Resource: r.gvr.GroupResource(), Key: key}.String()
}

func (k kind) copyInto(dst, src client.Object) {
	CopyInto(dst, src)
	dst.GetObjectKind().SetGroupVersionKind(k.gvk) // as a cache does
}

// CopyInto makes dst a deep copy of src, which is of its type or is only metadata.
func CopyInto(dst, src client.Object) {
	from, to := reflect.ValueOf(src.DeepCopyObject()).Elem(), reflect.ValueOf(dst).Elem()
	if from.Type() != to.Type() {
		from, to = from.FieldByName("ObjectMeta"), to.FieldByName("ObjectMeta")
	}
	to.Set(from)
}

func asObject(obj any) client.Object {
	object, _ := obj.(client.Object)
	return object
}

func itemsOf(list client.ObjectList) []runtime.Object {
	items, _ := meta.ExtractList(list) // fails only for what has no Items, which no read would have filled
	return items
}
