package child

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Whoever changes or removes a field takes it out of our managed fields. So a child is as declared if it has the
// digest of its manifest, and we still manage every field in that. Values need no comparing, and defaults do not matter.

func (s Set) entryIn(obj client.Object) *metav1.ManagedFieldsEntry {
	entries := obj.GetManagedFields()
	if i := slices.IndexFunc(entries, s.isEntry); i >= 0 {
		return &entries[i]
	}
	return nil
}

func (s Set) isEntry(e metav1.ManagedFieldsEntry) bool {
	return e.Manager == s.Manager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
}

func rawFields(e *metav1.ManagedFieldsEntry) []byte {
	if e == nil || e.FieldsV1 == nil {
		return nil
	}
	raw, _ := e.FieldsV1.MarshalJSON() // it came as JSON
	return raw
}

func fieldsIn(e *metav1.ManagedFieldsEntry) (fields tree) {
	_ = json.Unmarshal(rawFields(e), &fields) // without them nothing counts as managed
	return fields
}

func setFields(e *metav1.ManagedFieldsEntry, fields tree) error {
	data, err := json.Marshal(fields)
	e.FieldsV1 = &metav1.FieldsV1{}
	return cmp.Or(err, e.FieldsV1.UnmarshalJSON(data))
}

// drifted reports whether a change to a child may have undone any of our fields.
func (s Set) drifted(before, after client.Object) bool {
	ours := rawFields(s.entryIn(after))
	return ours == nil || !bytes.Equal(rawFields(s.entryIn(before)), ours) || before.GetUID() != after.GetUID() ||
		before.GetAnnotations()[annotationDeclared] != after.GetAnnotations()[annotationDeclared] || // another leader's
		(before.GetDeletionTimestamp() == nil) != (after.GetDeletionTimestamp() == nil)
}

// identity are the fields that nobody manages.
var identity = tree{"f:apiVersion": tree{}, "f:kind": tree{}, "f:name": tree{}, "f:namespace": tree{}}

// managesAll reports whether fields has all of a manifest.
func managesAll(fields, manifest tree) bool {
	metadata, _ := fields["f:metadata"].(tree)
	if metadata == nil {
		return false
	}
	for name, leaf := range identity {
		fields[name], metadata[name] = leaf, leaf
	}
	return manages(fields, manifest)
}

func manages(fields tree, value any) bool {
	if len(fields) == 0 { // the value as a whole
		return true
	}
	switch value := value.(type) {
	case tree:
		for name, inner := range value {
			within, there := fields["f:"+name].(tree)
			if list, isList := inner.([]any); inner != nil && (!isList || len(list) > 0) && (!there || !manages(within, inner)) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if within, there := itemIn(fields, item); !there || !manages(within, item) {
				return false
			}
		}
	}
	return true
}

// itemIn finds the fields of a list's item. A key that the item lacks has its default, which may be anything.
func itemIn(fields tree, item any) (found tree, there bool) {
	best := -1
	for name, within := range fields {
		var id any
		if len(name) < 2 || utiljson.Unmarshal([]byte(name[2:]), &id) != nil {
			continue
		}
		keys, keyed := id.(tree)
		object, _ := item.(tree)
		matches, same := 0, keyed || reflect.DeepEqual(id, item)
		for key, value := range keys {
			if declared, has := object[key]; has {
				matches, same = matches+1, same && reflect.DeepEqual(declared, value)
			}
		}
		if same && matches > best {
			found, there = within.(tree)
			best = matches
		}
	}
	return found, there
}

// yield removes from a manifest the fields that it only gives a first value, once their real owner has taken them.
func (s Set) yield(manifest tree, live client.Object) {
	spec, _ := manifest["spec"].(tree)
	// A scale to zero leaves no trace of who made it.
	scaled := false
	if spec["replicas"] != nil {
		replicas, there, _ := unstructured.NestedInt64(treeOf(live), "spec", "replicas")
		scaled = there && replicas == 0 && spec["replicas"] != replicas
	}
	for _, e := range live.GetManagedFields() {
		switch {
		case s.isManager(e.Manager) || byHand(e.Manager):
		case e.Subresource == "scale":
			scaled = true
		case bytes.Contains(rawFields(&e), []byte(`"f:caBundle"`)):
			remove(manifest, fieldsIn(&e), "caBundle")
		}
	}
	// A new count in the manifest applies once more.
	if scaled && live.GetAnnotations()[annotationReplicas] == fmt.Sprint(spec["replicas"]) {
		delete(spec, "replicas")
	}
}

// remove deletes from value each field of one name that is among fields.
func remove(value any, fields tree, name string) {
	switch value := value.(type) {
	case tree:
		for key, inner := range value {
			if within, there := fields["f:"+key].(tree); there && key == name {
				delete(value, key)
			} else if there {
				remove(inner, within, name)
			}
		}
	case []any:
		for _, item := range value {
			within, _ := itemIn(fields, item)
			remove(item, within, name)
		}
	}
}

// byHand reports whether a field manager is a person. What a person changes is drift.
func byHand(manager string) bool { return strings.HasPrefix(manager, "kubectl") }

// rivals returns the other programs that declare fields of an object. To force a field of theirs would start a fight.
func (s Set) rivals(live client.Object) (names []string) {
	for _, e := range live.GetManagedFields() {
		if e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == "" && !s.isManager(e.Manager) && !byHand(e.Manager) {
			names = append(names, e.Manager)
		}
	}
	return names
}
