package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// ManifestSource is one file of YAML or JSON on an HTTP server.
type ManifestSource struct {
	// URL may have {version} in it, which stands for spec.version.
	//
	// +required
	URL HTTPURL `json:"url"`

	// SHA256 is the file's checksum. Any other content is refused.
	//
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{64}$`
	// +optional
	SHA256 string `json:"sha256,omitempty"`
}

// GitSource is a folder of a Git repository.
type GitSource struct {
	// URL is https://host/path, http://host/path, ssh://user@host/path or user@host:path.
	//
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(https?://[^/?#@]+/|ssh://([\w.-]+@)?[^/?#@]+/|[\w.-]+@[\w.-]+:)\S*$`
	// +required
	URL string `json:"url"`

	// Ref is a branch, a tag or a whole commit ID. It defaults to the repository's default branch.
	//
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Ref string `json:"ref,omitempty"`

	// Path is a folder of manifests, a kustomization's folder or one file. With spec.package
	// it is the root of a channel repository. It defaults to the repository's root.
	//
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Path string `json:"path,omitempty"`
}

// OCISource is an artifact in a registry, with a tar.gz or single files as its layers.
type OCISource struct {
	// URL is oci://host/repository.
	//
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^oci://[^/?#@]+/[a-z0-9._/-]+$`
	// +required
	URL string `json:"url"`

	// Version is a tag, a digest or a range such as ^1.2. It defaults to the highest tag that is a version.
	//
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Version string `json:"version,omitempty"`

	// Path is a folder or a file within the artifact.
	//
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Path string `json:"path,omitempty"`

	// PlainHTTP is for a registry that has no TLS.
	//
	// +optional
	PlainHTTP bool `json:"plainHTTP,omitempty"`
}

// HelmSource is a chart.
type HelmSource struct {
	// Repository is the http or https URL that has index.yaml, or oci://host/path.
	//
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(https?|oci)://[^/?#@]+([/?].*)?$`
	// +required
	Repository string `json:"repository"`

	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9._-]*$`
	// +required
	Chart string `json:"chart"`

	// Version is one version, or a range such as ^1.2. It defaults to the highest that is no prerelease.
	//
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Version string `json:"version,omitempty"`

	// ReleaseName defaults to the Addon's name.
	//
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	ReleaseName string `json:"releaseName,omitempty"`

	// Values override the chart's, and are overridden by ValuesFrom.
	//
	// +optional
	Values *runtime.RawExtension `json:"values,omitempty"`

	// ValuesFrom are merged in order.
	//
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	ValuesFrom []SecretValues `json:"valuesFrom,omitempty"`

	// PlainHTTP is for a registry that has no TLS.
	//
	// +optional
	PlainHTTP bool `json:"plainHTTP,omitempty"`
}

// SecretValues are a chart's values in a Secret.
type SecretValues struct {
	NamespacedName `json:",inline"`

	// +kubebuilder:default=values.yaml
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Key string `json:"key,omitempty"`

	// TargetPath, such as auth.password, takes the key's content as one string. By default that is read as YAML.
	//
	// +kubebuilder:validation:MaxLength=256
	// +optional
	TargetPath string `json:"targetPath,omitempty"`
}
