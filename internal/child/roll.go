package child

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/outcome"
)

// annotationInputs is a digest of the Secrets and ConfigMaps that a workload's pods use.
const annotationInputs = "belay.dev/inputs"

// input is one of those.
type input struct{ kind, name string }

// inputFields are the fields by which a pod's spec refers to one.
var inputFields = map[string]string{
	"secret": "Secret", "secretRef": "Secret", "secretKeyRef": "Secret",
	"configMap": "ConfigMap", "configMapRef": "ConfigMap", "configMapKeyRef": "ConfigMap",
}

// findInputs adds those that part of a pod's spec names, each with whether it is required.
func findInputs(value any, found map[input]bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			findInputs(item, found)
		}
	case tree:
		for key, inner := range value {
			ref, _ := inner.(tree)
			if name, _ := cmp.Or(ref["secretName"], ref["name"]).(string); name != "" && inputFields[key] != "" {
				in := input{inputFields[key], name}
				found[in] = found[in] || ref["optional"] != true
			} else {
				findInputs(inner, found)
			}
		}
	}
}

// stampInputs changes a workload's pod template whenever one of its inputs has changed.
func (ch *Child) stampInputs(ctx context.Context) error {
	spec, there, _ := unstructured.NestedFieldNoCopy(ch.want.Object, "spec", "template", "spec")
	if !there {
		return outcome.New(outcome.Stall, "InvalidChild", "RollOnChange: %s has no pod template at spec.template", ch.ref())
	}
	required := map[input]bool{}
	findInputs(spec, required)
	var contents []any
	for _, in := range slices.SortedFunc(maps.Keys(required), func(a, b input) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name)) }) {
		var secret corev1.Secret
		var config corev1.ConfigMap
		read := ch.c.Get
		if required[in] {
			read = ch.c.Need
		}
		into := map[string]client.Object{"Secret": &secret, "ConfigMap": &config}[in.kind]
		if err := read(ctx, client.ObjectKey{Namespace: ch.want.GetNamespace(), Name: in.name}, into); client.IgnoreNotFound(err) != nil {
			return err
		}
		// The UID is a salt, so that those who may read only the workload cannot guess a Secret from its digest.
		contents = append(contents, secret.UID, secret.Data, config.Data, config.BinaryData)
	}

	// The template gets the digest only from the first change on, so that taking a workload over restarts no pod.
	digest := digestOf(contents...)
	annotate(ch.want, annotationInputs, digest)
	if ch.live == nil {
		return nil
	}
	path := []string{"spec", "template", "metadata", "annotations", annotationInputs}
	_, rolled, _ := unstructured.NestedFieldNoCopy(treeOf(ch.live), path...)
	if before := ch.live.GetAnnotations()[annotationInputs]; !rolled && (before == "" || before == digest) {
		return nil
	}
	return unstructured.SetNestedField(ch.want.Object, digest, path...)
}
