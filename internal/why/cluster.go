package why

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/belay-k8s/belay/internal/status"
)

const parallel, pageSize = 32, 2000

// cluster reads each thing once, and keeps account of what it could not read.
type cluster struct {
	source    source
	resources map[schema.GroupResource]resource
	// byWord has the resources by their plural and by their kind in lower case.
	byWord map[string][]resource
	// down has the API groups that do not answer.
	down []schema.GroupVersion

	objects    map[status.Ref]read
	listings   map[query]*listing
	dependants map[types.UID][]status.Ref
	// surveyed has the namespaces in which every resource has been listed.
	surveyed map[string]bool
	// unread says what could not be read, by resource.
	unread map[string]string
}

type read struct {
	obj *object
	err error
}

// A query is a list request. Without a namespace, it is for all.
type query struct {
	resource       schema.GroupResource
	namespace      string
	labels, fields string
	whole          bool
}

type listing struct {
	objects []*object
	err     error
	// index has the objects by namespace, and by namespace and label.
	index map[[3]string][]*object
}

func newCluster(from source) (*cluster, error) {
	served, down, err := from.discover()
	c := &cluster{
		source: from, down: down, resources: map[schema.GroupResource]resource{}, byWord: map[string][]resource{}, objects: map[status.Ref]read{},
		listings: map[query]*listing{}, dependants: map[types.UID][]status.Ref{}, unread: map[string]string{}, surveyed: map[string]bool{},
	}
	for _, r := range served {
		c.resources[r.GroupResource()] = r
		for _, word := range slices.Compact([]string{r.Resource, strings.ToLower(r.kind)}) {
			c.byWord[word] = append(c.byWord[word], r)
		}
	}
	return c, err
}

func (c *cluster) byKind(kind schema.GroupKind) (resource, bool) {
	for _, r := range c.byWord[strings.ToLower(kind.Kind)] {
		if r.Group == kind.Group {
			return r, true
		}
	}
	return resource{}, false
}

func (c *cluster) get(ctx context.Context, name status.Ref) (*object, error) {
	c.fetch(ctx, []status.Ref{name})
	return c.objects[name].obj, c.objects[name].err
}

// absent reports whether an object is known not to exist.
func (c *cluster) absent(ctx context.Context, name status.Ref) bool {
	_, err := c.get(ctx, name)
	return apierrors.IsNotFound(err)
}

// fetch reads, in parallel, the objects that are not known whole.
func (c *cluster) fetch(ctx context.Context, names []status.Ref) {
	var group errgroup.Group
	group.SetLimit(parallel)
	results := make([]*read, len(names))
	for i, name := range names {
		known, ok := c.objects[name]
		switch r, served := c.resources[name.Resource]; {
		case ok && (known.obj == nil || !known.obj.partial()):
		case !served && c.isDown(name.Resource.Group):
			results[i] = &read{err: apierrors.NewServiceUnavailable("its API service is unavailable")}
		case !served, !ok && c.listed(name.Resource, name.Key.Namespace, false) != nil:
			results[i] = &read{err: apierrors.NewNotFound(name.Resource, name.Key.Name)}
		default:
			group.Go(func() error {
				obj, err := c.source.get(ctx, r, name.Key)
				results[i] = &read{obj, err}
				return nil
			})
		}
	}
	_ = group.Wait() // each error is kept with its object
	for i, name := range names {
		if results[i] != nil {
			c.objects[name] = *results[i]
			c.couldNot("get", name.Resource.String(), results[i].err)
		}
	}
}

func (c *cluster) isDown(group string) bool {
	return slices.ContainsFunc(c.down, func(gv schema.GroupVersion) bool { return gv.Group == group })
}

// listed returns a listing that has every object of a resource in a namespace, if one has been made.
func (c *cluster) listed(resource schema.GroupResource, namespace string, whole bool) *listing {
	for _, q := range []query{{whole: true}, {namespace: namespace, whole: true}, {whole: whole}, {namespace: namespace, whole: whole}} {
		q.resource = resource
		if l := c.listings[q]; l != nil && l.err == nil {
			return l
		}
	}
	return nil
}

// list makes, in parallel, the requests that have not been made.
func (c *cluster) list(ctx context.Context, queries ...query) {
	var group errgroup.Group
	group.SetLimit(parallel)
	var made []query
	for _, q := range queries {
		if c.listings[q] != nil {
			continue
		}
		l := &listing{}
		c.listings[q], made = l, append(made, q)
		if r, served := c.resources[q.resource]; served {
			group.Go(func() error {
				l.objects, l.err = c.pages(ctx, r, q)
				return nil
			})
		}
	}
	_ = group.Wait() // each error is kept with its listing
	for _, q := range made {
		c.couldNot("list", q.resource.String(), c.listings[q].err)
		for _, obj := range c.listings[q].objects {
			if known := c.objects[obj.name].obj; q.resource != events && (known == nil || known.partial()) {
				c.objects[obj.name] = read{obj: obj}
			}
			for _, owner := range obj.meta.GetOwnerReferences() {
				c.dependants[owner.UID] = append(c.dependants[owner.UID], obj.name)
			}
		}
	}
}

func (c *cluster) pages(ctx context.Context, r resource, q query) (all []*object, _ error) {
	options := metav1.ListOptions{LabelSelector: q.labels, FieldSelector: q.fields, Limit: pageSize}
	if !q.whole {
		options.Limit *= 5 // metadata is small, and each page is another round trip
	}
	for {
		page, next, err := c.source.list(ctx, r, q.namespace, q.whole, options)
		if all, options.Continue = append(all, page...), next; next == "" || err != nil {
			return all, err
		}
	}
}

// matching returns the objects in a namespace that have the labels, and whether it could read them all.
func (c *cluster) matching(ctx context.Context, resource schema.GroupResource, namespace string, set labels.Set) ([]*object, bool) {
	l := c.listed(resource, namespace, true)
	if l == nil {
		q := query{resource: resource, namespace: namespace, labels: set.String(), whole: true}
		c.list(ctx, q)
		return slices.Clone(c.listings[q].objects), c.listings[q].err == nil
	}
	if l.index == nil {
		l.index = map[[3]string][]*object{}
		for _, obj := range l.objects {
			l.index[[3]string{obj.namespace()}] = append(l.index[[3]string{obj.namespace()}], obj)
			for key, value := range obj.meta.GetLabels() {
				l.index[[3]string{obj.namespace(), key, value}] = append(l.index[[3]string{obj.namespace(), key, value}], obj)
			}
		}
	}
	fewest := l.index[[3]string{namespace}]
	for key, value := range set {
		if have := l.index[[3]string{namespace, key, value}]; len(have) < len(fewest) {
			fewest = have
		}
	}
	return slices.DeleteFunc(slices.Clone(fewest), func(obj *object) bool { return !hasLabels(obj.Part("metadata.labels"), set) }), true
}

func hasLabels(have map[string]any, want labels.Set) bool {
	for key, value := range want {
		if have[key] != value {
			return false
		}
	}
	return true
}

// all returns the objects of a resource in a namespace, and whether it could read them all.
func (c *cluster) all(ctx context.Context, resource schema.GroupResource, namespace string) ([]*object, bool) {
	return c.matching(ctx, resource, namespace, nil)
}

// sampleSize bounds a search for a near miss, which is worth little time.
const sampleSize = 500

// sample returns the metadata of some of a resource's objects in a namespace. A hint may be lost, so an error is no gap.
func (c *cluster) sample(ctx context.Context, resource schema.GroupResource, namespace string) []*object {
	var some []*object
	if l := c.listed(resource, namespace, false); l != nil {
		for _, obj := range l.objects {
			if obj.namespace() == namespace && len(some) < sampleSize {
				some = append(some, obj)
			}
		}
	} else if r, served := c.resources[resource]; served {
		some, _, _ = c.source.list(ctx, r, namespace, false, metav1.ListOptions{Limit: sampleSize})
	}
	return some
}

// survey lists the resources that pass a test, in a namespace or, with "", in the cluster.
func (c *cluster) survey(ctx context.Context, namespace string, whole bool, wanted func(resource) bool) {
	if c.surveyed[""] || c.surveyed[namespace] {
		return
	}
	var queries []query
	c.surveyed[namespace] = true
	for name, r := range c.resources {
		c.surveyed[namespace] = c.surveyed[namespace] && wanted(r)
		// A CRD is read as metadata too: its schema is large, and little but its deletion can be stuck.
		whole := whole && !r.inert() && name != definitions
		if r.stored && (namespace == "" || r.namespaced) && wanted(r) && c.listed(name, namespace, whole) == nil {
			queries = append(queries, query{resource: name, namespace: namespace, whole: whole})
		}
	}
	for _, gv := range c.down {
		c.unread[gv.String()] = "its API service is unavailable"
	}
	c.list(ctx, queries...)
}

func anyResource(resource) bool { return true }

func (c *cluster) couldNot(verb, what string, err error) {
	if apierrors.IsForbidden(err) {
		c.unread[what] = "you may not " + verb + " them"
	} else if err != nil && !apierrors.IsNotFound(err) {
		c.unread[what] = err.Error()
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

func compareRefs(a, b status.Ref) int {
	return cmp.Or(cmp.Compare(a.Resource.Resource, b.Resource.Resource), cmp.Compare(a.Resource.Group, b.Resource.Group),
		cmp.Compare(a.Key.Namespace, b.Key.Namespace), cmp.Compare(a.Key.Name, b.Key.Name))
}

func sortRefs(names []status.Ref) []status.Ref {
	slices.SortFunc(names, compareRefs)
	return slices.Compact(names)
}

func namesOf(objs []*object) []status.Ref {
	names := make([]status.Ref, len(objs))
	for i, obj := range objs {
		names[i] = obj.name
	}
	return names
}

// createdAt returns when an object that has been read was created.
func (c *cluster) createdAt(name status.Ref) time.Time {
	if obj := c.objects[name].obj; obj != nil {
		return obj.created()
	}
	return time.Time{}
}
