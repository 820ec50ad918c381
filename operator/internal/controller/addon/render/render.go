package render

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// The limits of a package, as it is published and as it is rendered.
const (
	MaxBytes   = 32 << 20
	MaxObjects = 2000
	// maxObjectBytes is the API server's limit for a request. maxValues bounds what the operator must decode.
	maxObjectBytes = 3 << 20
	maxValues      = 2_000_000
)

var (
	kindSecret      = schema.GroupKind{Kind: "Secret"}
	kindClusterRole = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}
)

func kindOf(obj *unstructured.Unstructured) schema.GroupKind {
	return obj.GroupVersionKind().GroupKind()
}

// Files are a package's, by their paths.
type Files map[string][]byte

// Package is what a source has published.
type Package struct {
	// Root is the name of its top folder in messages, and Path the folder or file to build.
	Root, Path string
	Files      Files
	// Archive is a tar.gz with more files, or the chart.
	Archive []byte
}

// Request is the input of [Build].
type Request struct {
	Package         Package
	Chart           *Chart
	Patches         [][]byte
	OperatorVersion string
}

// Result is the output of [Build]. If Needs is not empty, there are no objects yet.
type Result struct {
	Objects []Object
	Needs   Needs
	// Generated are a chart's random values, and RenewAt the time at which the first of its certificates is due.
	Generated map[string][]byte
	RenewAt   time.Time
}

// Object is one of a package, in JSON, and the place that it came from.
type Object struct {
	From string
	JSON []byte
}

func invalid(err error) error { return belay.Stall(v1alpha1.ReasonInvalidManifest, "%w", err) }

// TooLarge is the stall for an input that is over a limit in bytes.
func TooLarge(limit int64) error {
	return belay.Stall(v1alpha1.ReasonPackageTooLarge, "it is over the limit of %d MiB", limit>>20)
}

func render(r Request) (result Result, err error) {
	var objects []manifest
	if r.Chart != nil {
		objects, err = r.Chart.render(r.Package.Archive, &result)
	} else {
		objects, err = r.Package.build()
	}
	name := cmp.Or(path.Join(r.Package.Root, r.Package.Path), "the package")
	switch {
	case !result.Needs.Met():
		return result, nil
	case belay.IsStall(err), belay.IsWait(err):
		return result, err
	case err != nil:
		return result, invalid(err)
	case len(objects) > MaxObjects:
		return result, belay.Stall(v1alpha1.ReasonPackageTooLarge, "%s has %d objects, and the limit is %d: split the package", name, len(objects), MaxObjects)
	}
	for i, raw := range r.Patches {
		if objects, err = patch(objects, place{file: fmt.Sprintf("spec.patches[%d]", i)}, raw); err != nil {
			return result, belay.Stall(v1alpha1.ReasonInvalidPatch, "%w", err)
		}
	}
	if len(objects) == 0 {
		return result, belay.Stall(v1alpha1.ReasonEmptyManifest, "%s has no objects, so nothing is applied or pruned", name)
	}
	if err := checkOperatorVersion(objects, semver.MustParse(r.OperatorVersion)); err != nil {
		return result, err
	}
	result.Objects, err = encode(objects)
	return result, err
}

func encode(objects []manifest) (encoded []Object, _ error) {
	size, values := 0, 0
	for _, m := range objects {
		if err := tidy(m); err != nil {
			return nil, invalid(fmt.Errorf("%s: %w", m.from, err))
		}
		text, err := json.Marshal(m.Object)
		size, values = size+len(text), values+count(m.Object)
		switch {
		case err != nil:
			return nil, invalid(fmt.Errorf("%s: it has a value that JSON lacks", m.from))
		case len(text) > maxObjectBytes:
			return nil, fmt.Errorf("%s: %w", m.from, TooLarge(maxObjectBytes))
		case size > MaxBytes || values > maxValues:
			return nil, belay.Stall(v1alpha1.ReasonPackageTooLarge, "the package renders to more than %d MiB, or %d values", MaxBytes>>20, maxValues)
		}
		encoded = append(encoded, Object{m.from.String(), text})
	}
	return encoded, nil
}

func count(value any) int {
	n := 1
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			n += count(inner)
		}
	case []any:
		for _, inner := range value {
			n += count(inner)
		}
	}
	return n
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
