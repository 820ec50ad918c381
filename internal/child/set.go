// Package child makes objects be as they are declared, and removes those that no longer are. Package children documents it.
package child

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/track"
)

// What Belay writes on a child.
const (
	// annotationDeclared is the controller that declared the child, a digest of what it declared, and the step in which it did, if any.
	annotationDeclared = "belay.dev/declared"
	// annotationReplicas is the count that was last declared.
	annotationReplicas = "belay.dev/replicas"
	// AnnotationPrune is documented in package children.
	AnnotationPrune = "belay.dev/prune"
)

// Client is the part of belay.Client that children need.
type Client interface {
	client.Client
	Need(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error
	RecheckAfter(d time.Duration)
	Now() time.Time
	Event(eventType, reason, format string, args ...any)
}

// Options are those of one child.
type Options struct {
	CreateOnly, Replace, Adopt, Disposable, RollOnChange bool
}

// Set is the objects that have one value in one label, and are applied by one field manager.
type Set struct {
	Manager string
	// Former are the names that the manager has had.
	Former       []string
	Label, Value string

	// owner, if there is one, is referred to by each child that may. step is the one that is running, if any.
	owner          *metav1.OwnerReference
	ownerNamespace string
	step           string
}

func (s Set) isManager(name string) bool { return name == s.Manager || slices.Contains(s.Former, name) }

func refOf(c client.Client, obj client.Object) string {
	return status.RefTo(c, obj, client.ObjectKeyFromObject(obj)).String()
}

// declaration returns the parts of annotationDeclared.
func declaration(obj client.Object) (manager, digest, step string) {
	manager, rest, _ := strings.Cut(obj.GetAnnotations()[annotationDeclared], " ")
	digest, step, _ = strings.Cut(rest, " ")
	return manager, digest, step
}

// seal begins the digest, and tells a child from a copy of it under another name.
func seal(obj client.Object) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(obj.GetNamespace()+"/"+obj.GetName())))
}

// Has reports whether an object is one of the set's.
func (s Set) Has(obj client.Object) bool {
	manager, digest, _ := declaration(obj)
	controller := metav1.GetControllerOfNoCopy(obj)
	return obj.GetLabels()[s.Label] == s.Value && (manager == "" || s.isManager(manager) && strings.HasPrefix(digest, seal(obj))) && (s.owner == nil || controller == nil || s.isOwner(controller))
}

// isOwner goes by name, since an owner that is restored from a backup has a new UID.
func (s Set) isOwner(ref *metav1.OwnerReference) bool {
	kind := func(r *metav1.OwnerReference) schema.GroupKind {
		return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind()
	}
	return s.owner != nil && ref.Name == s.owner.Name && kind(ref) == kind(s.owner)
}

// claim returns nil if an object that exists is the set's, or may become so.
func (s Set) claim(c client.Client, live client.Object, adopt bool) error {
	mark, controller := live.GetLabels()[s.Label], metav1.GetControllerOfNoCopy(live)
	manager, _, _ := declaration(live)
	var whose string
	switch {
	case s.Has(live):
		return nil
	case controller != nil && !s.isOwner(controller):
		whose = fmt.Sprintf("is controlled by %s %s", controller.Kind, controller.Name)
	case manager != "" && !s.isManager(manager):
		whose = "is declared by the controller " + manager
	case mark != "" && mark != s.Value:
		whose = fmt.Sprintf("belongs to another owner (%s=%s)", s.Label, mark)
	case controller != nil, adopt, manager != "": // in the last case it has only lost its label
		return nil
	default:
		whose = fmt.Sprintf("exists, and is not ours: label it %s=%s to hand it over", s.Label, s.Value)
	}
	return outcome.New(outcome.Stall, "OwnedByOther", "%s %s", refOf(c, live), whose)
}

// spared reports whether an object must outlive its declaration, and its owner.
func spared(kind schema.GroupKind, obj client.Object) bool {
	switch obj.GetAnnotations()[AnnotationPrune] {
	case "true":
		return false
	case "false":
		return true
	}
	return slices.Contains([]string{"PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition.apiextensions.k8s.io"}, kind.String())
}

// Removes reports whether Delete would delete an object.
func (s Set) Removes(obj client.Object) bool {
	return s.Has(obj) && !spared(obj.GetObjectKind().GroupVersionKind().GroupKind(), obj)
}

// Delete deletes an object as it was read, unless it is not the set's, is spared, or is going already.
func (s Set) Delete(ctx context.Context, c Client, obj client.Object, why string) error {
	if !s.Removes(obj) || obj.GetDeletionTimestamp() != nil {
		return nil
	}
	// Only the very version that was found to be ours.
	uid, version, ref := obj.GetUID(), obj.GetResourceVersion(), refOf(c, obj)
	if err := c.Delete(ctx, obj, client.Preconditions{UID: &uid, ResourceVersion: &version}, client.PropagationPolicy(metav1.DeletePropagationBackground),
		track.Options{Live: true}); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("deleting %s: %w", ref, err))
	}
	log.FromContext(ctx).Info("Deleted a child", "child", ref, "why", why)
	c.Event("Normal", "Deleted", "deleted %s: %s", ref, why)
	return nil
}
