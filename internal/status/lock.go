package status

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Lock is the metadata of a merge patch that applies to just one version of an object.
type Lock struct {
	ResourceVersion string `json:"resourceVersion"`
	// ManagedFields is always null, which erases nothing. The API server then starts from the stored entries, as for
	// any client that does not know the field, and is spared decoding a second copy of them.
	ManagedFields *struct{} `json:"managedFields"`
}

// SetFinalizers returns a patch that gives obj exactly these finalizers. A merge patch
// replaces the whole list, so it is locked to the version that obj has.
func SetFinalizers(obj client.Object, finalizers []string) client.Patch {
	var body struct {
		Metadata struct {
			Lock
			Finalizers []string `json:"finalizers"`
		} `json:"metadata"`
	}
	body.Metadata.ResourceVersion = obj.GetResourceVersion()
	if len(finalizers) > 0 {
		body.Metadata.Finalizers = finalizers
	}
	data, _ := json.Marshal(body) //nolint:errchkjson // Strings always encode.
	return client.RawPatch(types.MergePatchType, data)
}
