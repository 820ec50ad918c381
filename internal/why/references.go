package why

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay/internal/health"
	"github.com/belay-k8s/belay/internal/status"
)

// This file finds the objects that a spec or a message refers to.

// A reference is a field that names another object.
type reference struct {
	name status.Ref
	// words are what a message may call it: its kind, and the field without "Ref".
	words []string
	// keyed says that the field picks a key, so the object is one that is read.
	keyed bool
}

var (
	refField = pattern(`^(.*?)(Refs?|References?|Name)$`)
	// notInputs point to what an object writes or deploys, or to what uses it.
	notInputs = pattern(`^(claimRef|consumerRef|template|values|patches|target|ignoreDifferences|healthChecks|privateKeySecretRef)$|ToRef$|Template$`)
)

// referencesOf returns the references in an object's spec.
func (e *Explainer) referencesOf(obj *object) (found []reference) {
	var visit func(field string, value any)
	visit = func(field string, value any) {
		if notInputs().MatchString(field) {
			return
		}
		part, isPart := value.(map[string]any)
		if items, ok := value.([]any); ok {
			for _, item := range items {
				visit(field, item)
			}
		} else if name, ok := value.(string); ok && refField().MatchString(field) {
			part = map[string]any{"name": name}
		}
		if name, ok := e.resolve(obj, field, part); ok && name != obj.name {
			kind := cmp.Or(e.resources[name.Resource].kind, health.Content(part).Text("kind"))
			found = append(found, reference{name, []string{strings.ToLower(kind), strings.ToLower(stemOf(field))}, part["key"] != nil})
		} else if isPart {
			for _, key := range slices.Sorted(maps.Keys(part)) {
				visit(key, part[key])
			}
		}
	}
	visit("spec", obj.At("spec"))
	return found
}

func stemOf(field string) string {
	if m := refField().FindStringSubmatch(field); m != nil && m[1] != "" {
		return m[1]
	}
	if field == "dependsOn" {
		return "dependenc"
	}
	return field
}

// resolve returns the object that a field of obj's refers to. Where the field gives no kind, its own name must tell.
func (e *Explainer) resolve(obj *object, field string, part health.Content) (status.Ref, bool) {
	name, kind := part.Text("name"), part.Text("kind")
	if name == "" || part["optional"] == true || strings.ContainsAny(name, "/% ") {
		return status.Ref{}, false
	}
	group, hasGroup := cmp.Or(part["apiGroup"], part["group"]).(string)
	if version := part.Text("apiVersion"); version != "" {
		group, hasGroup = schema.FromAPIVersionAndKind(version, kind).Group, true
	}
	var r resource
	var served bool
	switch stem := strings.ToLower(stemOf(field)); {
	case kind != "" && hasGroup:
		if r, served = e.byKind(schema.GroupKind{Group: group, Kind: kind}); !served {
			r.GroupVersionResource, _ = meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Group: group, Kind: kind})
			r.namespaced, served = obj.resource.namespaced, true
		}
	case kind != "":
		r, served = e.closest(strings.ToLower(kind), obj.resource.Group, true)
	case field == "dependsOn":
		r, served = obj.resource, true
	case strings.HasSuffix(stem, "secret") || strings.HasSuffix(stem, "secrets") || strings.HasSuffix(stem, "secretkey"):
		r, served = e.resources[secrets], true
	case strings.HasSuffix(stem, "configmap") || strings.HasSuffix(stem, "configmapkey"):
		r, served = e.resources[configMaps], true
	case stem == "serviceaccount" || stem == "storageclass":
		r, served = e.closest(stem, "", true)
	case refField().MatchString(field) && !strings.HasSuffix(field, "Name"): // a clusterName is more often the object's owner, or no object at all
		r, served = e.closest(stem, obj.resource.Group, false)
	}
	namespace := cmp.Or(part.Text("namespace"), obj.namespace())
	return r.ref(namespace, name), served && (namespace != "" || !r.namespaced)
}

// closest returns the resource that a word means to an object of a group: the one whose group has most in common with it.
// If anywhere, it may be Kubernetes' own, or any that is alone of that name.
func (e *Explainer) closest(word, group string, anywhere bool) (best resource, found bool) {
	var bestScore int
	for _, r := range e.byWord[word] {
		score := 2 * sharedSuffix(r.Group, group)
		if score < 4 { // no more than ".io"
			score = 0
			if anywhere && r.stored && (health.BuiltIn(r.groupKind()) || len(e.byWord[word]) == 1) {
				score = 1
			}
		}
		if r.Group == "" && anywhere && score > 0 {
			score = 2
		}
		if score > bestScore || score == bestScore && found && r.Group < best.Group {
			best, bestScore, found = r, score, true
		}
	}
	return best, found
}

func sharedSuffix(a, b string) (n int) {
	as, bs := strings.Split(a, "."), strings.Split(b, ".")
	for n < min(len(as), len(bs)) && as[len(as)-1-n] == bs[len(bs)-1-n] {
		n++
	}
	if a == b && a != "" {
		return n + 2
	}
	return n
}

// named returns the objects that a message refers to in Belay's syntax.
func (e *Explainer) named(message string) []status.Ref {
	return slices.DeleteFunc(status.FindRefs(message), func(name status.Ref) bool {
		r, served := e.resources[name.Resource]
		return !served || r.namespaced != (name.Key.Namespace != "")
	})
}

// A mention is an object that a message seems to name.
type mention struct {
	name status.Ref
	// exact says that the words can hardly mean anything but a Kubernetes object. A database has roles and users too.
	exact bool
	// at is where in the message it last stands.
	at int
}

const objectName = `([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)`

// The forms in which controllers name objects. Each has a kind, a namespace and a name.
var mentionForms = []func() *regexp.Regexp{
	pattern(`\b([A-Z][A-Za-z0-9]+)/(?:([a-z0-9-]+)/)?` + objectName),         // Deployment/prod/web
	pattern(`\b([A-Za-z][A-Za-z0-9.]*) \\?["']?([a-z0-9-]+)/` + objectName),  // order prod/web-1
	pattern(`\b([A-Za-z][A-Za-z0-9.-]*) \\?["']()` + objectName + `\\?["']`), // secrets "login"
}

// mentions returns the objects that a message of obj's seems to name. The spec's references tell their namespaces.
func (e *Explainer) mentions(obj *object, message string, references []reference) (found []mention) {
	for _, form := range mentionForms {
		for _, m := range form().FindAllStringSubmatch(message, maxFollowed) {
			word, group, qualified := strings.Cut(strings.ToLower(m[1]), ".")
			r, served := e.closest(word, cmp.Or(group, obj.resource.Group), true)
			if !served || qualified && r.Group != group {
				continue
			}
			it := mention{r.ref(cmp.Or(m[2], obj.namespace()), m[3]), qualified || m[2] != "" && r.namespaced || word == r.Resource || r.metadataOnly() || m[1] == r.kind, strings.LastIndex(message, m[0])}
			same := func(other status.Ref) bool { return other.Resource == it.name.Resource && other.Key.Name == m[3] }
			if i := slices.IndexFunc(references, func(r reference) bool { return same(r.name) }); i >= 0 && m[2] == "" {
				it.name, it.exact = references[i].name, true
			}
			if (it.name.Key.Namespace != "") == r.namespaced && (m[2] == "" || r.namespaced) && it.name != obj.name &&
				!slices.ContainsFunc(found, func(other mention) bool { return same(other.name) && m[2] == "" }) {
				found = append(found, it)
			}
		}
	}
	return found
}
