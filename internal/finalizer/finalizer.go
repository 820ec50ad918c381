// Package finalizer edits finalizers without dropping another controller's.
package finalizer

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/status"
)

// Set returns a patch that gives obj exactly these finalizers. A merge patch
// replaces the whole list, so it is locked to the version that obj has.
func Set(obj client.Object, finalizers []string) client.Patch {
	var body struct {
		Metadata struct {
			status.Lock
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
