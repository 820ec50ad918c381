package addon

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const maxObjects = 2000

var (
	kindSecret      = schema.GroupKind{Kind: "Secret"}
	kindNamespace   = schema.GroupKind{Kind: "Namespace"}
	kindClaim       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	kindClusterRole = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}
	kindCRD         = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	kindAPIService  = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
)

func kindOf(obj *unstructured.Unstructured) schema.GroupKind {
	return obj.GroupVersionKind().GroupKind()
}

// render turns a package's files into the objects to apply.
func (p *pass) render(r v1alpha1.AddonRelease, content files) (*release, error) {
	dir := folderOf(r)
	objects, err := build(dir, content)
	if err != nil {
		return nil, belay.Stall(v1alpha1.ReasonInvalidManifest, "%w", err)
	}
	if len(objects) > maxObjects {
		return nil, belay.Stall(v1alpha1.ReasonPackageTooLarge, "%s has %d objects, and the limit is %d: split the package", dir, len(objects), maxObjects)
	}
	for i, raw := range p.addon.Spec.Patches {
		if objects, err = patch(objects, place{file: fmt.Sprintf("spec.patches[%d]", i)}, raw.Raw); err != nil {
			return nil, belay.Stall(v1alpha1.ReasonInvalidPatch, "%w", err)
		}
	}
	if len(objects) == 0 {
		return nil, belay.Stall(v1alpha1.ReasonEmptyManifest, "%s has no objects, so nothing is applied or pruned", dir)
	}
	if err := checkOperatorVersion(objects, &p.OperatorVersion); err != nil {
		return nil, err
	}
	for _, m := range objects {
		if err := tidy(m); err != nil {
			return nil, belay.Stall(v1alpha1.ReasonInvalidManifest, "%s: %w", m.from, err)
		}
	}
	return &release{r, objects}, nil
}

func build(dir string, content files) (objects []manifest, err error) {
	names := slices.Sorted(maps.Keys(content))
	if slices.ContainsFunc(names, isKustomization) {
		return kustomize(dir, content)
	}
	for _, name := range names {
		more, err := parse(path.Join(dir, name), content[name])
		if err != nil {
			return nil, err
		}
		objects = append(objects, more...)
	}
	return objects, nil
}

func checkOperatorVersion(objects []manifest, have *semver.Version) error {
	const key = v1alpha1.AddonMinOperatorVersionAnnotation
	need, from := have, place{}
	for _, m := range objects {
		if text, ok := m.GetAnnotations()[key]; ok {
			least, err := semver.StrictNewVersion(text)
			if err != nil {
				return belay.Stall(v1alpha1.ReasonInvalidManifest, "%s: %s must be a version such as 1.2.3", m.from, key)
			}
			if least.GreaterThan(need) {
				need, from = least, m.from
			}
		}
	}
	if need != have {
		return belay.Stall(v1alpha1.ReasonVersionMismatch, "%s needs operator version %s, and --addon-operator-version is %s", from, need, have)
	}
	return nil
}

// tidy takes out of an object what is not ours to apply.
func tidy(m manifest) error {
	delete(m.Object, "status")
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink",
		"ownerReferences", // another cluster's UIDs would have the garbage collector delete the object, again and again
	} {
		unstructured.RemoveNestedField(m.Object, "metadata", field) // as kubectl get leaves them
	}
	switch kindOf(m.Unstructured) {
	case kindClusterRole:
		if m.Object["aggregationRule"] != nil {
			delete(m.Object, "rules") // or we would fight the controller that fills them in
		}
	case kindSecret:
		// The server does not track who owns stringData, so its drift would go unseen.
		texts, _, err := unstructured.NestedNullCoercingStringMap(m.Object, "stringData")
		if err != nil {
			return fmt.Errorf("stringData of Secret %s must have only strings: put numbers, true and false in quotes", m.GetName())
		}
		delete(m.Object, "stringData")
		if m.Object["data"] == nil {
			delete(m.Object, "data")
		}
		// The server's refusal would be withheld, so it could not name the key.
		data, _ := m.Object["data"].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(data)) {
			text, _ := data[key].(string)
			_, replaced := texts[key]
			if _, err := base64.StdEncoding.DecodeString(text); err != nil && !replaced {
				return fmt.Errorf("the value %q of Secret %s is not base64: encode it, or put it in stringData", key, m.GetName())
			}
		}
		for key, text := range texts {
			if unstructured.SetNestedField(m.Object, base64.StdEncoding.EncodeToString([]byte(text)), "data", key) != nil {
				return fmt.Errorf("data of Secret %s must be a map", m.GetName())
			}
		}
	}
	return nil
}
