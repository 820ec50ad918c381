package inuse

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/belay-k8s/belay"
)

// Users is one kind of user, as [By] returns it.
type Users interface{ declaration() users }

// Kind declares how objects of the kind U use targets. Its methods return a changed copy.
type Kind[U client.Object] struct{ users users }

// By declares that an object of the kind U uses the targets that wants returns:
// usually the ones in its spec. Leave the namespace of a cluster-scoped target
// empty. The function must be quick, and change nothing.
//
// A user that is being deleted counts for as long as it has the finalizer of its
// own cleanup. Give an empty name if it has no cleanup that needs the target.
func By[U client.Object](finalizer string, wants func(U) []client.ObjectKey) Kind[U] {
	return Kind[U]{users{
		object: newObject[U](), finalizers: []string{finalizer},
		wants: untyped(wants), holds: untyped(func(U) []client.ObjectKey { return nil }),
	}}
}

// Holding names the targets on which a user has made something, as its status
// records. They stay protected after its spec has moved on, and [Guard.Use]
// returns them even when they are terminating. Store that record, with
// Checkpoint, before the side effect.
func (k Kind[U]) Holding(holds func(U) []client.ObjectKey) Kind[U] {
	k.users.holds = untyped(holds)
	return k
}

// FormerFinalizers adds other names that the finalizer of the user's cleanup may have.
func (k Kind[U]) FormerFinalizers(names ...string) Kind[U] {
	k.users.finalizers = slices.Concat(k.users.finalizers, names)
	return k
}

func (k Kind[U]) declaration() users { return k.users }

func untyped[U client.Object](f func(U) []client.ObjectKey) func(client.Object) []client.ObjectKey {
	return func(obj client.Object) []client.ObjectKey {
		if user, ok := obj.(U); ok {
			return f(user)
		}
		return nil
	}
}

// users is the one rule by which the index, the finalizer and the webhook all count.
type users struct {
	object       client.Object
	finalizers   []string
	wants, holds func(client.Object) []client.ObjectKey
	// namespaces are those that the manager is confined to, or one empty name.
	namespaces []string
}

// targets returns what a user keeps from being deleted.
func (u users) targets(user client.Object) []client.ObjectKey {
	cleaning := slices.ContainsFunc(user.GetFinalizers(), func(name string) bool { return slices.Contains(u.finalizers, name) })
	if user.GetDeletionTimestamp() != nil && !cleaning {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(u.wants(user), u.holds(user)), func(key client.ObjectKey) bool { return key.Name == "" })
}

// user names one user.
type user struct {
	kind int // among the guard's declarations
	key  client.ObjectKey
}

const pageSize = 500

// listLive calls found for each use of any target, asking the API server.
func (u users) listLive(ctx context.Context, mgr manager.Manager, found func(user, target client.ObjectKey)) error {
	namespaced, err := mgr.GetClient().IsObjectNamespaced(u.object)
	if meta.IsNoMatchError(err) {
		return nil // a kind that is not installed has no objects
	} else if err != nil {
		return err
	}
	namespaces := []string{metav1.NamespaceAll}
	if namespaced {
		namespaces = u.namespaces
	}
	for _, namespace := range namespaces {
		for next, more := "", true; more; {
			page, err := u.newList(mgr.GetScheme())
			if err != nil {
				return err
			}
			err = mgr.GetAPIReader().List(ctx, page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next))
			if apierrors.IsNotFound(err) {
				return nil // its CRD has been deleted
			} else if err != nil {
				return err
			}
			if err := meta.EachListItem(page, func(item runtime.Object) error {
				if obj, ok := item.(client.Object); ok {
					for target := range sets.New(u.targets(obj)...) {
						found(client.ObjectKeyFromObject(obj), target)
					}
				}
				return nil
			}); err != nil {
				return err
			}
			next = page.GetContinue()
			more = next != ""
		}
	}
	return nil
}

func (u users) newList(scheme *runtime.Scheme) (client.ObjectList, error) {
	gvk, err := apiutil.GVKForObject(u.object, scheme)
	if err != nil {
		return nil, err
	}
	obj, err := scheme.New(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	list, _ := obj.(client.ObjectList)
	return list, err
}

// namedUsers is how many users a message names.
const namedUsers = 3

// describe says who uses a target, as in "2 objects: claims/prod/a, claims/prod/b".
func describe(c client.Client, kinds []users, all []user) string {
	all = slices.SortedFunc(slices.Values(all), func(a, b user) int {
		return cmp.Or(a.kind-b.kind, strings.Compare(a.key.Namespace, b.key.Namespace), strings.Compare(a.key.Name, b.key.Name))
	})
	names := make([]string, len(all))
	for i, u := range all[:min(len(all), namedUsers)] {
		names[i] = refTo(c, kinds[u.kind].object, u.key)
	}
	list := belay.Few(names, namedUsers, ", ")
	if len(all) == 1 {
		return "1 object: " + list
	}
	return fmt.Sprintf("%d objects: %s", len(all), list)
}

// refTo names the object at key that is of the same kind as like.
func refTo(c client.Client, like client.Object, key client.ObjectKey) string {
	obj, _ := like.DeepCopyObject().(client.Object)
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	return belay.Ref(c, obj)
}

func newObject[T client.Object]() T {
	obj, _ := reflect.TypeAssert[T](reflect.New(reflect.TypeFor[T]().Elem()))
	return obj
}
