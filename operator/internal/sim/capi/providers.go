package capi

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
)

// ProviderCRDs stand in for those of the in-cluster and Infoblox providers. They accept any spec, and keep only the one field of status that those have.
func ProviderCRDs() (crds []*apiextensionsv1.CustomResourceDefinition) {
	type schema = apiextensionsv1.JSONSchemaProps
	for _, kind := range []string{
		"InClusterIPPool", "GlobalInClusterIPPool", "InClusterPrefixPool", "GlobalInClusterPrefixPool", "InfobloxIPPool", "InfobloxInstance",
	} {
		anything := schema{Type: "object", XPreserveUnknownFields: new(true)}
		version, status := "v1alpha2", map[string]schema{"ipAddresses": anything}
		if strings.HasPrefix(kind, "Infoblox") {
			version, status = "v1alpha1", map[string]schema{"conditions": {Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &anything}}}
		}
		scope := apiextensionsv1.NamespaceScoped
		if strings.HasPrefix(kind, "Global") || kind == "InfobloxInstance" {
			scope = apiextensionsv1.ClusterScoped
		}
		plural := strings.ToLower(kind) + "s"
		crds = append(crds, &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: plural + "." + ipamv1.GroupVersion.Group},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: ipamv1.GroupVersion.Group, Scope: scope, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: version, Served: true, Storage: true,
					Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
					Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &schema{
						Type: "object", Properties: map[string]schema{"spec": anything, "status": {Type: "object", Properties: status}},
					}},
				}},
			},
		})
	}
	return crds
}
