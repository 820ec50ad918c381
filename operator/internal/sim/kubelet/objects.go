package kubelet

import (
	"errors"
	"fmt"

	nadv1 "github.com/k8snetworkplumbingwg/network-attachment-definition-client/pkg/apis/k8s.cni.cncf.io/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/belay-k8s/belay/operator/internal/multus"
)

// AddToScheme adds the kinds that the player reads and writes.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(corev1.AddToScheme(scheme), nadv1.AddToScheme(scheme))
}

// MultusCRD returns the CRD of NetworkAttachmentDefinitions, which installing Multus would bring.
func MultusCRD() *apiextensionsv1.CustomResourceDefinition {
	type schemas = map[string]apiextensionsv1.JSONSchemaProps
	const plural = "network-attachment-definitions"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + nadv1.SchemeGroupVersion.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: nadv1.SchemeGroupVersion.Group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{
				Kind: "NetworkAttachmentDefinition", Plural: plural, Singular: "network-attachment-definition", ShortNames: []string{"net-attach-def"},
			},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: nadv1.SchemeGroupVersion.Version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{
					Type:       "object",
					Properties: schemas{"spec": {Type: "object", Properties: schemas{"config": {Type: "string"}}}},
				}},
			}},
		},
	}
}

// Network returns a NetworkAttachmentDefinition.
func Network(namespace, name, config string) *nadv1.NetworkAttachmentDefinition {
	return &nadv1.NetworkAttachmentDefinition{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       nadv1.NetworkAttachmentDefinitionSpec{Config: config},
	}
}

// Whereabouts returns the config of a macvlan network with addresses from cidr.
func Whereabouts(cidr string) string {
	return fmt.Sprintf(`{"cniVersion":"1.0.0","type":"macvlan","master":"eth1","ipam":{"type":"whereabouts","range":%q}}`, cidr)
}

// Pod returns a pod that asks for networks, in either form of Multus's annotation.
func Pod(namespace, name, networks string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: map[string]string{multus.NetworksAnnotation: networks}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "never-pulled"}}},
	}
}
