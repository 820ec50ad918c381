package status

// A Lock is the metadata of a merge patch that applies to just one version of an object.
type Lock struct {
	ResourceVersion string `json:"resourceVersion"`
	// ManagedFields is always null, which erases nothing. The API server then starts from the stored entries, as for
	// any client that does not know the field, and is spared decoding a second copy of them.
	ManagedFields *struct{} `json:"managedFields"`
}
