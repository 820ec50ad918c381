package status

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Ref names one object in a message: resource[.group]/[namespace/]name.
type Ref struct {
	Resource schema.GroupResource
	Key      client.ObjectKey
}

// KindOf returns the kind of an object, or of a list's items.
func KindOf(c client.Client, obj runtime.Object) (schema.GroupVersionKind, error) {
	gvk, err := c.GroupVersionKindFor(obj)
	if _, isObject := obj.(client.Object); !isObject {
		gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	}
	return gvk, err
}

// RefTo names the object of obj's kind at key. If the cluster does not serve that
// kind, the plural is a guess.
func RefTo(c client.Client, obj runtime.Object, key client.ObjectKey) Ref {
	gvk, _ := KindOf(c, obj) // a read of such an object has its own, better error
	resource, _ := meta.UnsafeGuessKindToResource(gvk)
	if mapping, err := c.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version); err == nil {
		resource = mapping.Resource
		if mapping.Scope.Name() == meta.RESTScopeNameRoot {
			key.Namespace = ""
		}
	}
	return Ref{Resource: resource.GroupResource(), Key: key}
}

func (r Ref) String() string {
	if r.Key.Namespace == "" {
		return r.Resource.String() + "/" + r.Key.Name
	}
	return r.Resource.String() + "/" + r.Key.String()
}

// A reference starts a word, which keeps the paths of URLs out.
var refPattern = regexp.MustCompile(`(?:^|[\s("\[])([a-z][a-z0-9.-]*)/(?:([a-z0-9-]+)/)?([\w:.@-]*\w)(/?)`)

// FindRefs returns whatever in a message has the form of a reference. The caller
// must still check that each resource exists: "and/or" has that form too.
func FindRefs(message string) []Ref {
	var refs []Ref
	for _, m := range refPattern.FindAllStringSubmatch(message, -1) {
		if m[4] == "" && !strings.HasSuffix(m[1], ".") {
			refs = append(refs, Ref{schema.ParseGroupResource(m[1]), client.ObjectKey{Namespace: m[2], Name: m[3]}})
		}
	}
	return refs
}
