// Package why follows a stuck object to its root cause, for `kubectl belay`.
package why

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/belay-k8s/belay/internal/status"
)

type object = unstructured.Unstructured

// resource is one that the cluster serves, at its preferred version.
type resource struct {
	schema.GroupVersionResource
	kind                 string
	namespaced, listable bool
}

// metadataOnly resources have no status to tell of, and data that is none of our business.
func (r resource) metadataOnly() bool {
	return r.Group == "" && (r.Resource == "secrets" || r.Resource == "configmaps")
}

func (r resource) ref(namespace, name string) status.Ref {
	if !r.namespaced {
		namespace = ""
	}
	return status.Ref{Resource: r.GroupResource(), Key: types.NamespacedName{Namespace: namespace, Name: name}}
}

// cluster reads each thing once, and never writes.
type cluster struct {
	whole     dynamic.Interface
	metadata  metadata.Interface
	resources map[schema.GroupResource]resource

	objects map[status.Ref]read
	// listed has the resources of which every object in a namespace, or with "" in all, is in objects.
	listed     map[listing]bool
	surveyed   map[string]bool
	dependants map[types.UID][]status.Ref
	// unread says what could not be read, by resource.
	unread map[string]string
}

type listing struct {
	resource  schema.GroupResource
	namespace string
}

type read struct {
	obj *object
	// partial is an object of which only the metadata has been read so far.
	partial bool
	err     error
}

func newCluster(config *rest.Config, served discovery.DiscoveryInterface) (*cluster, error) {
	c := &cluster{
		resources: map[schema.GroupResource]resource{}, objects: map[status.Ref]read{}, listed: map[listing]bool{},
		surveyed: map[string]bool{}, dependants: map[types.UID][]status.Ref{}, unread: map[string]string{},
	}
	var err error
	if c.whole, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfig(config); err != nil {
		return nil, err
	}
	lists, err := served.ServerPreferredResources()
	if failed, partly := discovery.GroupDiscoveryFailedErrorGroups(err); partly {
		for gv := range failed {
			c.unread[gv.String()] = "its API service is unavailable"
		}
	} else if err != nil {
		return nil, err
	}
	for _, list := range lists {
		gv, _ := schema.ParseGroupVersion(list.GroupVersion) // discovery has parsed it before
		for _, r := range list.APIResources {
			gvr := gv.WithResource(r.Name)
			// What cannot be deleted is computed, such as metrics, and cannot be stuck.
			listable := slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") && r.Kind != "Event"
			c.resources[gvr.GroupResource()] = resource{gvr, r.Kind, r.Namespaced, listable}
		}
	}
	return c, nil
}

func (c *cluster) byKind(kind schema.GroupKind) (resource, bool) {
	for _, r := range c.resources {
		if r.Group == kind.Group && r.kind == kind.Kind {
			return r, true
		}
	}
	return resource{}, false
}

func (c *cluster) get(ctx context.Context, name status.Ref) (*object, error) {
	c.fetch(ctx, []status.Ref{name})
	return c.objects[name].obj, c.objects[name].err
}

const parallel = 32

// fetch reads, in parallel, the objects that are not known whole.
func (c *cluster) fetch(ctx context.Context, names []status.Ref) {
	var group errgroup.Group
	group.SetLimit(parallel)
	results := make([]*read, len(names))
	for i, name := range names {
		known, ok := c.objects[name]
		switch r := c.resources[name.Resource]; {
		case ok && !known.partial:
		case !ok && c.isListed(name.Resource, name.Key.Namespace):
			results[i] = &read{err: apierrors.NewNotFound(name.Resource, name.Key.Name)}
		default:
			group.Go(func() error {
				obj, err := c.getOne(ctx, r, name.Key)
				results[i] = &read{obj: obj, err: err}
				return nil
			})
		}
	}
	_ = group.Wait() // each error is kept with its object
	for i, name := range names {
		if results[i] != nil {
			c.objects[name] = *results[i]
		}
	}
}

func (c *cluster) isListed(resource schema.GroupResource, namespace string) bool {
	return c.listed[listing{resource, ""}] || c.listed[listing{resource, namespace}]
}

func (c *cluster) getOne(ctx context.Context, r resource, key types.NamespacedName) (*object, error) {
	if !r.metadataOnly() {
		return c.whole.Resource(r.GroupVersionResource).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	}
	partial, err := c.metadata.Resource(r.GroupVersionResource).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return fromMetadata(r, partial)
}

func fromMetadata(r resource, partial *metav1.PartialObjectMetadata) (*object, error) {
	delete(partial.Annotations, corev1.LastAppliedConfigAnnotation) // it holds a Secret's data
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(partial)
	obj := &object{Object: content}
	obj.SetGroupVersionKind(r.GroupVersion().WithKind(r.kind))
	return obj, err
}

const pageSize = 2000

func (c *cluster) list(ctx context.Context, r resource, namespace string, whole bool, options metav1.ListOptions) (all []*object, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if whole && !r.metadataOnly() {
			return c.whole.Resource(r.GroupVersionResource).Namespace(namespace).List(ctx, options)
		}
		return c.metadata.Resource(r.GroupVersionResource).Namespace(namespace).List(ctx, options)
	})
	pages.PageSize = pageSize
	err = pages.EachListItem(ctx, options, func(item runtime.Object) (err error) {
		obj, _ := item.(*object)
		if partial, ok := item.(*metav1.PartialObjectMetadata); ok {
			obj, err = fromMetadata(r, partial)
		}
		all = append(all, obj)
		return err
	})
	return all, err
}

// survey lists everything in a namespace or, with "", in the cluster.
func (c *cluster) survey(ctx context.Context, namespace string, whole bool) {
	if c.surveyed[""] || c.surveyed[namespace] {
		return
	}
	c.surveyed[namespace] = true
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, r := range c.resources {
		if !r.listable || namespace != "" && !r.namespaced {
			continue
		}
		group.Go(func() error {
			// A CRD's schema is large, and only its deletion can be stuck.
			whole := whole && r.Resource != "customresourcedefinitions"
			all, err := c.list(ctx, r, namespace, whole, metav1.ListOptions{})
			mu.Lock()
			defer mu.Unlock()
			if c.listed[listing{r.GroupResource(), namespace}] = err == nil; err != nil {
				c.couldNotList(r, err)
			}
			for _, obj := range all {
				name := r.ref(obj.GetNamespace(), obj.GetName())
				if known, ok := c.objects[name]; !ok || known.obj == nil {
					c.objects[name] = read{obj: obj, partial: !whole && !r.metadataOnly()}
				}
				for _, owner := range obj.GetOwnerReferences() {
					c.dependants[owner.UID] = append(c.dependants[owner.UID], name)
				}
			}
			return nil
		})
	}
	_ = group.Wait() // what failed is in unread
}

func (c *cluster) couldNotList(r resource, err error) {
	if c.unread[r.GroupResource().String()] = err.Error(); apierrors.IsForbidden(err) {
		c.unread[r.GroupResource().String()] = "you may not list them"
	}
}

// gaps says what the answer may lack, one line for each cause.
func (c *cluster) gaps() []string {
	byCause := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(c.unread)) {
		byCause[c.unread[name]] = append(byCause[c.unread[name]], name)
	}
	var lines []string
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		lines = append(lines, Printable(fmt.Sprintf("could not read %s: %s", status.Few(byCause[cause], 5, ", "), cause)))
	}
	return lines
}

func sortRefs(names []status.Ref) []status.Ref {
	slices.SortFunc(names, func(a, b status.Ref) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(names)
}
