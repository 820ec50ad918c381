package child

import (
	"context"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
)

// makers are the field managers under which kubectl makes an object.
var makers = []string{"kubectl", "kubectl-create", "kubectl-client-side-apply", "before-first-apply"}

// takeOver makes ours the fields of whoever made an object before us. Otherwise
// they would go on managing them, and a field that we drop would stay.
func (ch *Child) takeOver(ctx context.Context) error {
	if ch.entryIn(ch.live) != nil {
		return nil
	}
	entries, former := slices.Clone(ch.live.GetManagedFields()), sets.New[string]()
	for i, e := range entries {
		if e.Subresource == "" && (slices.Contains(makers, e.Manager) || ch.isManager(e.Manager) || ch.setOwner(&e)) {
			former.Insert(e.Manager)
			entries[i].Operation = metav1.ManagedFieldsOperationUpdate // csaupgrade takes only those
		}
	}
	if len(former) == 0 {
		return nil
	}
	upgraded := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ManagedFields: entries}}
	if err := csaupgrade.UpgradeManagedFields(upgraded, former, ch.Manager); err != nil {
		return err
	}
	// A manifest with no replicas leaves them to someone else. To drop them would scale the workload to one.
	if _, declared, _ := unstructured.NestedFieldNoCopy(ch.want.Object, "spec", "replicas"); !declared {
		ours := ch.entryIn(upgraded)
		fields := fieldsIn(ours)
		unstructured.RemoveNestedField(fields, "f:spec", "f:replicas")
		if err := setFields(ours, fields); err != nil {
			return err
		}
	}
	return ch.amend(ctx, tree{"managedFields": upgraded.ManagedFields}, nil)
}

// setOwner reports whether a field manager made our owner the object's controller.
func (ch *Child) setOwner(e *metav1.ManagedFieldsEntry) bool {
	controller := metav1.GetControllerOfNoCopy(ch.live)
	if controller == nil || !ch.isOwner(controller) {
		return false
	}
	references, _, _ := unstructured.NestedFieldNoCopy(fieldsIn(e), "f:metadata", "f:ownerReferences")
	fields, _ := references.(tree)
	_, set := itemIn(fields, tree{"uid": string(controller.UID)})
	return set
}

// mark gives an object that must not be overwritten just the marks of a child.
func (ch *Child) mark(ctx context.Context) error {
	has, wants := ch.live.GetAnnotations(), ch.want.GetAnnotations()
	marks := tree{}
	for _, key := range []string{annotationDeclared, AnnotationPrune} {
		if wants[key] != "" && wants[key] != has[key] {
			marks[key] = wants[key]
		}
	}
	if wants[AnnotationPrune] == "" && has[AnnotationPrune] == "true" { // a person's "false" stays
		marks[AnnotationPrune] = nil
	}
	owners := slices.DeleteFunc(slices.Clone(ch.live.GetOwnerReferences()), func(r metav1.OwnerReference) bool {
		return ch.isOwner(&r) && (r.UID != ch.owner.UID || !ch.collected())
	})
	if ch.collected() && !slices.ContainsFunc(owners, func(r metav1.OwnerReference) bool { return ch.isOwner(&r) }) {
		owners = append(owners, *ch.owner)
	}
	if ch.Has(ch.live) && len(marks) == 0 && reflect.DeepEqual(owners, ch.live.GetOwnerReferences()) {
		return nil
	}
	return ch.amend(ctx, tree{"labels": labels.Set{ch.Label: ch.Value}, "annotations": marks, "ownerReferences": owners}, nil)
}

// amend merges fields into the version of the child that was read.
func (ch *Child) amend(ctx context.Context, metadata, spec tree) error {
	metadata["resourceVersion"] = ch.live.GetResourceVersion()
	body := tree{"metadata": metadata}
	if spec != nil {
		body["spec"] = spec
	}
	return ch.patch(ctx, types.MergePatchType, body)
}
