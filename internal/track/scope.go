package track

import (
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// scope is what a cache holds of a kind, sorted by namespace. It is never empty.
type scope []part

// part is what one informer holds.
type part struct {
	namespace string // empty means all, or all that no other part has
	labels    labels.Selector
	fields    fields.Selector
	// unknown says that the selectors could not be learnt, so there may be any.
	unknown bool
}

var wholeCluster = scope{{}}

func (p part) byLabel() bool  { return p.labels != nil && !p.labels.Empty() }
func (p part) byField() bool  { return p.fields != nil && !p.fields.Empty() }
func (p part) filtered() bool { return p.unknown || p.byLabel() || p.byField() }

func (s scope) filtered() bool { return slices.ContainsFunc(s, part.filtered) }
func (s scope) confined() bool { return s[0].namespace != "" }

func (s scope) covers(namespace string) bool {
	return namespace == "" || !s.confined() || slices.ContainsFunc(s, func(p part) bool { return p.namespace == namespace })
}

func (s scope) namespaces() []string {
	if !s.confined() {
		return []string{""}
	}
	names := make([]string, len(s))
	for i, p := range s {
		names[i] = p.namespace
	}
	return names
}

// in returns the scope of a read in one namespace, or in all. A read may name a namespace outside the cache's. The
// selectors of the cache's first namespace then apply to it.
func (s scope) in(namespace string) scope {
	if namespace == "" {
		return s
	}
	p := s[max(0, slices.IndexFunc(s, func(p part) bool { return p.namespace == namespace }))]
	p.namespace = namespace
	return scope{p}
}

// narrow returns the options by which the API server lists what opts would find in the part.
func (p part) narrow(opts client.ListOptions) *client.ListOptions {
	opts.Namespace, opts.Raw = p.namespace, opts.Raw.DeepCopy() // a client writes to Raw
	if opts.LabelSelector == nil && p.byLabel() {
		opts.LabelSelector = p.labels
	} else if p.byLabel() {
		requirements, _ := p.labels.Requirements()
		opts.LabelSelector = opts.LabelSelector.Add(requirements...)
	}
	if (opts.FieldSelector == nil || opts.FieldSelector.Empty()) && p.byField() {
		opts.FieldSelector = p.fields
	} else if p.byField() {
		opts.FieldSelector = fields.AndSelectors(opts.FieldSelector, p.fields)
	}
	return &opts
}

// A Selection is what the manager's cache takes of one namespace or, if that is empty, of all that no other names. A nil selector takes all.
type Selection struct {
	Namespace string
	Labels    labels.Selector
	Fields    fields.Selector
}

// Selections returns what the manager's cache holds of obj's kind. Where its selectors cannot be learnt, they select nothing.
func (c *Cluster) Selections(obj client.Object, namespaced bool) (all []Selection) {
	k, err := c.kindOf(obj)
	if err != nil {
		return nil
	}
	for _, p := range policyOf(c.cluster.GetClient(), c.cluster.GetCache(), k, namespaced).scope {
		if p.unknown {
			p.labels = labels.Nothing()
		}
		all = append(all, Selection{p.namespace, p.labels, p.fields})
	}
	return all
}
