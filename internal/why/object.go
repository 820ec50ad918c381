package why

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/health"
	"github.com/belay-k8s/belay/internal/status"
)

type groupResource = schema.GroupResource

// The resources that the rules read.
var (
	namespaces      = groupResource{Resource: "namespaces"}
	nodes           = groupResource{Resource: "nodes"}
	pods            = groupResource{Resource: "pods"}
	services        = groupResource{Resource: "services"}
	secrets         = groupResource{Resource: "secrets"}
	configMaps      = groupResource{Resource: "configmaps"}
	serviceAccounts = groupResource{Resource: "serviceaccounts"}
	quotas          = groupResource{Resource: "resourcequotas"}
	claims          = groupResource{Resource: "persistentvolumeclaims"}
	volumes         = groupResource{Resource: "persistentvolumes"}
	events          = groupResource{Resource: "events"}
	deployments     = groupResource{Group: "apps", Resource: "deployments"}
	replicaSets     = groupResource{Group: "apps", Resource: "replicasets"}
	statefulSets    = groupResource{Group: "apps", Resource: "statefulsets"}
	daemonSets      = groupResource{Group: "apps", Resource: "daemonsets"}
	jobs            = groupResource{Group: "batch", Resource: "jobs"}
	endpointSlices  = groupResource{Group: "discovery.k8s.io", Resource: "endpointslices"}
	ingressClasses  = groupResource{Group: "networking.k8s.io", Resource: "ingressclasses"}
	storageClasses  = groupResource{Group: "storage.k8s.io", Resource: "storageclasses"}
	priorityClasses = groupResource{Group: "scheduling.k8s.io", Resource: "priorityclasses"}
	runtimeClasses  = groupResource{Group: "node.k8s.io", Resource: "runtimeclasses"}
	apiServices     = groupResource{Group: "apiregistration.k8s.io", Resource: "apiservices"}
	definitions     = groupResource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}
	validatingHooks = groupResource{Group: "admissionregistration.k8s.io", Resource: "validatingwebhookconfigurations"}
	mutatingHooks   = groupResource{Group: "admissionregistration.k8s.io", Resource: "mutatingwebhookconfigurations"}
)

// resource is one that the cluster serves, at its preferred version.
type resource struct {
	schema.GroupVersionResource
	kind               string
	namespaced, stored bool
}

func (r resource) groupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.kind} }

// metadataOnly resources have no status to tell of, and data that is none of our business.
func (r resource) metadataOnly() bool {
	return r.GroupResource() == secrets || r.GroupResource() == configMaps
}

// inert resources work by being there, so only their deletion can be stuck.
func (r resource) inert() bool {
	return health.BuiltIn(r.groupKind()) && rules[r.groupKind().String()] == nil
}

func (r resource) ref(namespace, name string) status.Ref {
	if !r.namespaced {
		namespace = ""
	}
	return ref(r.GroupResource(), namespace, name)
}

func ref(resource schema.GroupResource, namespace, name string) status.Ref {
	return status.Ref{Resource: resource, Key: types.NamespacedName{Namespace: namespace, Name: name}}
}

var plain = regexp.MustCompile(`^[\w./:=@-]+$`)

// word makes text one word of a shell command, since people paste our advice.
func word(text string) string {
	if plain.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// target names an object in a kubectl command.
func target(name status.Ref) string {
	if name.Key.Namespace == "" {
		return word(name.String())
	}
	return "-n " + word(name.Key.Namespace) + " " + word(name.Resource.String()+"/"+name.Key.Name)
}

// An object is one that has been read.
type object struct {
	// Content is nil if only the metadata has been read.
	health.Content
	meta     metav1.Object
	name     status.Ref
	resource resource
}

func fromContent(r resource, content map[string]any) *object {
	meta := &unstructured.Unstructured{Object: content}
	return &object{content, meta, r.ref(meta.GetNamespace(), meta.GetName()), r}
}

func fromMetadata(r resource, meta *metav1.ObjectMeta) *object {
	meta.Annotations = nil // one of them holds a Secret's data
	return &object{nil, meta, r.ref(meta.Namespace, meta.Name), r}
}

// partial reports whether there is more to read.
func (o *object) partial() bool { return o.Content == nil && !o.resource.metadataOnly() }

func (o *object) namespace() string { return o.name.Key.Namespace }

func (o *object) created() time.Time { return o.meta.GetCreationTimestamp().Time }

// beside names another object in the same namespace.
func (o *object) beside(resource schema.GroupResource, name string) status.Ref {
	return ref(resource, o.namespace(), name)
}

// lastWritten is when anyone last changed the object, as far as the server has recorded.
func (o *object) lastWritten() time.Time {
	at := o.created()
	for _, entry := range o.Items("metadata.managedFields") {
		at = clock.Latest(at, entry.Time("time"))
	}
	return at
}

func (o *object) managerOf(finalizer string) string {
	for _, entry := range o.meta.GetManagedFields() {
		if fields, err := json.Marshal(entry.FieldsV1); err == nil && strings.Contains(string(fields), strconv.Quote("v:"+strconv.Quote(finalizer))) {
			return entry.Manager
		}
	}
	return ""
}

// as converts content that the server has checked.
func as[T any](content health.Content) *T {
	typed := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(content, typed)
	return typed
}

// texts returns a part that maps strings to strings, such as labels.
func texts(part health.Content) map[string]string {
	all := make(map[string]string, len(part))
	for key, value := range part {
		all[key], _ = value.(string)
	}
	return all
}

func labelsOf(obj *object) labels.Set { return obj.meta.GetLabels() }
