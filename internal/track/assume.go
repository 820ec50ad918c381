package track

import (
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// This file holds all that Belay assumes of controller-runtime beyond its documented
// API, and assume_test.go tests each assumption. A manager cannot be asked for its
// options, and making authors repeat them would let the two disagree. So they are read
// back from its client and cache. Nothing is ever changed that way.

// policy is how a manager's client reads one kind.
type policy struct {
	// cached says that it reads the cache, and disabled that the author turned that off.
	// An Unstructured is neither by default.
	cached, disabled bool
	// strict says that a read may start no informer.
	strict bool
	// wrapped says that the author's own code surrounds the client or the cache, and may change what a read returns.
	wrapped bool
	// scope is the cache's, whether or not the client reads it.
	scope scope
}

// plainClients are the wrappers that client.New itself adds. They leave reads as they are.
var plainClients = []string{"dryRunClient", "clientWithFieldManager", "clientWithFieldValidation", "consistentClient"}

// testKitClient is the fault search's wrapper, which only looks on. Belay must work under it as it does in production.
const testKitClient = "belaytest.observedClient"

func policyOf(cl client.Client, ca cache.Cache, k kind, namespaced bool) policy {
	p := policy{cached: k.form != untyped}
	core, around := unwrap[client.Client](reflect.ValueOf(cl), "uncachedGVKs")
	p.wrapped = !core.IsValid() || slices.ContainsFunc(around, func(t reflect.Type) bool {
		return t.String() != testKitClient && (t.PkgPath() != reflect.TypeFor[client.Options]().PkgPath() || !slices.Contains(plainClients, t.Name()))
	})
	if core.IsValid() {
		reader := field(core, "cache")
		p.disabled = reader.IsNil() || field(core, "uncachedGVKs").MapIndex(reflect.ValueOf(k.gvk)).IsValid()
		p.cached = !p.disabled && (p.cached || field(core, "cacheUnstructured").Bool())
		p.wrapped = p.wrapped || p.cached && reader.Elem().Type() != reflect.TypeOf(ca)
	}
	p.addCache(reflect.ValueOf(ca), "", k.gvk, namespaced)
	slices.SortFunc(p.scope, func(a, b Part) int { return strings.Compare(a.Namespace, b.Namespace) })
	return p
}

// addCache follows a cache that is split by kind or by namespace down to those that hold a kind.
func (p *policy) addCache(v reflect.Value, namespace string, gvk schema.GroupVersionKind, namespaced bool) {
	v, around := unwrap[cache.Cache](v, "defaultCache", "namespaceToCache", "readerFailOnMissingInformer")
	p.wrapped = p.wrapped || !v.IsValid() || len(around) > 0
	switch byKind, byNamespace := field(v, "caches"), field(v, "namespaceToCache"); {
	case byKind.IsValid() && byKind.MapIndex(reflect.ValueOf(gvk)).IsValid():
		p.addCache(byKind.MapIndex(reflect.ValueOf(gvk)), namespace, gvk, namespaced)
	case byKind.IsValid():
		p.addCache(field(v, "defaultCache"), namespace, gvk, namespaced)
	case byNamespace.IsValid() && !namespaced:
		p.addCache(field(v, "clusterCache"), namespace, gvk, namespaced)
	case byNamespace.IsValid():
		for name, inner := range byNamespace.Seq2() {
			p.addCache(inner, name.String(), gvk, namespaced)
		}
	default:
		found := Part{Namespace: namespace, Unknown: true}
		if selector := field(field(v, "Informers"), "selector"); selector.IsValid() {
			found.Unknown, p.strict = false, field(v, "readerFailOnMissingInformer").Bool()
			found.Labels, _ = reflect.TypeAssert[labels.Selector](field(selector, "Label"))
			found.Fields, _ = reflect.TypeAssert[fields.Selector](field(selector, "Field"))
		}
		p.scope = append(p.scope, found)
	}
}

// sharedInformers returns client-go's informers, by namespace, behind one of a cache's. It returns none for an unknown shape.
func sharedInformers(informer cache.Informer, namespaced bool) map[string]toolscache.SharedIndexInformer {
	if single, ok := informer.(toolscache.SharedIndexInformer); ok {
		return map[string]toolscache.SharedIndexInformer{"": single}
	}
	all := map[string]toolscache.SharedIndexInformer{}
	if several, _ := unwrap[cache.Informer](reflect.ValueOf(informer), "namespaceToInformer"); several.IsValid() {
		for namespace, inner := range field(several, "namespaceToInformer").Seq2() {
			single, ok := reflect.TypeAssert[toolscache.SharedIndexInformer](inner)
			if !ok || !namespaced {
				return sharedInformers(inner.Interface().(cache.Informer), false) //nolint:forcetypeassert // It is the map's type.
			}
			all[namespace.String()] = single
		}
	}
	return all
}

// indexOf returns the function behind an index that IndexField added, or nil. The
// cache stores the index under a prefix, and each value under the object's namespace.
func indexOf(informer toolscache.SharedIndexInformer, name string) client.IndexerFunc {
	prefixed := informer.GetIndexer().GetIndexers()["field:"+name]
	if prefixed == nil {
		return nil
	}
	return func(obj client.Object) []string {
		values, _ := prefixed(obj) // fails only for what is no object
		for i, value := range values {
			_, values[i], _ = strings.Cut(value, "/")
		}
		return values
	}
}

// isIndexConflict reports whether IndexField failed because the informer has that index already.
func isIndexConflict(err error) bool { return strings.Contains(err.Error(), "indexer conflict") }

// typedApplyReplies says that Apply fills a typed configuration from the reply, which v0.23
// does not. Every version that has this option does.
var _, typedApplyReplies = reflect.TypeFor[client.CacheOptions]().FieldByName("EnableReadYourWritesConsistency")

// applyWithReply calls apply so that config holds the server's reply afterwards.
func applyWithReply(config runtime.ApplyConfiguration, apply func(runtime.ApplyConfiguration) error) error {
	if _, untyped := config.(runtime.Unstructured); untyped || typedApplyReplies {
		return apply(config)
	}
	u := &unstructured.Unstructured{}
	if err := convert(config, u); err != nil {
		return err
	}
	if err := apply(client.ApplyConfigurationFromUnstructured(u)); err != nil {
		return err
	}
	return convert(u, config)
}

// sameFunc reports whether a and b are one function with the same captured variables.
func sameFunc(a, b client.IndexerFunc) bool {
	return *(*unsafe.Pointer)(unsafe.Pointer(&a)) == *(*unsafe.Pointer)(unsafe.Pointer(&b))
}

// unwrap goes from a T to the T in its fields, until it finds a struct of controller-runtime's
// with one of the named fields. It also returns the types that it went through.
func unwrap[T any](v reflect.Value, names ...string) (found reflect.Value, around []reflect.Type) {
	const maxDepth = 16
	for v = structOf(v); v.IsValid() && len(around) < maxDepth; {
		if strings.HasPrefix(v.Type().PkgPath(), "sigs.k8s.io/controller-runtime/") &&
			slices.ContainsFunc(names, func(name string) bool { return field(v, name).IsValid() }) {
			return v, around
		}
		outer := v
		v, around = reflect.Value{}, append(around, outer.Type())
		for i := 0; i < outer.NumField() && !v.IsValid(); i++ {
			if f := outer.Type().Field(i); f.Type.Implements(reflect.TypeFor[T]()) {
				v = structOf(field(outer, f.Name))
			}
		}
	}
	return reflect.Value{}, around
}

// field returns the zero Value unless v leads to a struct that itself declares the field.
func field(v reflect.Value, name string) reflect.Value {
	if v = structOf(v); v.IsValid() {
		if f, ok := v.Type().FieldByName(name); ok && len(f.Index) == 1 {
			return reflect.NewAt(f.Type, v.Field(f.Index[0]).Addr().UnsafePointer()).Elem()
		}
	}
	return reflect.Value{}
}

// structOf returns the struct that v leads to, with an address, or else the zero Value.
func structOf(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Interface || v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if v.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	if !v.CanAddr() {
		copied := reflect.New(v.Type()).Elem()
		copied.Set(v)
		return copied
	}
	return v
}
