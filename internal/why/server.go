package why

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/belay-k8s/belay/internal/health"
)

// A source is all that is asked of a cluster. Nothing in it writes.
type source interface {
	// discover returns what is served, and the API groups that do not answer.
	discover() ([]resource, []schema.GroupVersion, error)
	get(ctx context.Context, r resource, key types.NamespacedName) (*object, error)
	// list returns one page, and the token of the next. Unless whole, the objects are partial.
	list(ctx context.Context, r resource, namespace string, whole bool, options metav1.ListOptions) ([]*object, string, error)
	log(ctx context.Context, pod types.NamespacedName, options *corev1.PodLogOptions) ([]byte, error)
}

// server is the source that asks an API server.
type server struct {
	served   discovery.DiscoveryInterface
	rest     *rest.RESTClient
	metadata metadata.Interface
}

func newServer(config *rest.Config, served discovery.DiscoveryInterface) (s server, err error) {
	s.served, config = served, dynamic.ConfigFor(config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	if s.rest, err = rest.UnversionedRESTClientFor(config); err != nil {
		return s, err
	}
	s.metadata, err = metadata.NewForConfig(config)
	return s, err
}

func (s server) discover() (resources []resource, down []schema.GroupVersion, err error) {
	lists, err := s.served.ServerPreferredResources()
	failed, partly := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partly {
		return nil, nil, err
	}
	for gv := range failed {
		down = append(down, gv)
	}
	for _, list := range lists {
		gv, _ := schema.ParseGroupVersion(list.GroupVersion) // discovery has parsed it before
		for _, r := range list.APIResources {
			// What cannot be deleted is computed, such as metrics, and cannot be stuck.
			stored := slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") && r.Kind != "Event"
			resources = append(resources, resource{gv.WithResource(r.Name), r.Kind, r.Namespaced, stored})
		}
	}
	return resources, down, nil
}

func (s server) request(r resource, namespace string) *rest.Request {
	prefix := "/apis/" + r.Group
	if r.Group == "" {
		prefix = "/api"
	}
	return s.rest.Get().AbsPath(prefix, r.Version).NamespaceIfScoped(namespace, namespace != "").Resource(r.Resource)
}

// decode parses a reply once. The dynamic client parses a list three times.
func decode(result rest.Result) (content map[string]any, err error) {
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	err = json.Unmarshal(body, &content)
	return content, err
}

func (s server) get(ctx context.Context, r resource, key types.NamespacedName) (*object, error) {
	if r.metadataOnly() {
		partial, err := s.metadata.Resource(r.GroupVersionResource).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return fromMetadata(r, &partial.ObjectMeta), nil
	}
	content, err := decode(s.request(r, key.Namespace).Name(key.Name).Do(ctx))
	if err != nil {
		return nil, err
	}
	return fromContent(r, content), nil
}

func (s server) list(ctx context.Context, r resource, namespace string, whole bool, options metav1.ListOptions) (page []*object, next string, err error) {
	if whole && !r.metadataOnly() {
		list, err := decode(s.request(r, namespace).SpecificallyVersionedParams(&options, scheme.ParameterCodec, corev1.SchemeGroupVersion).Do(ctx))
		for _, item := range health.Content(list).Items("items") {
			page = append(page, fromContent(r, item))
		}
		return page, health.Content(list).Text("metadata.continue"), err
	}
	list, err := s.metadata.Resource(r.GroupVersionResource).Namespace(namespace).List(ctx, options)
	if err != nil {
		return nil, "", err
	}
	for i := range list.Items {
		page = append(page, fromMetadata(r, &list.Items[i].ObjectMeta))
	}
	return page, list.Continue, nil
}

func (s server) log(ctx context.Context, pod types.NamespacedName, options *corev1.PodLogOptions) ([]byte, error) {
	r := resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource(pods.Resource)}
	result := s.request(r, pod.Namespace).Name(pod.Name).SubResource("log").SetHeader("Accept", "application/json, */*").
		SpecificallyVersionedParams(options, scheme.ParameterCodec, corev1.SchemeGroupVersion).Do(ctx)
	body, _ := result.Raw()
	return body, result.Error()
}
