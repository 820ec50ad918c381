package track

import (
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// scope is what a cache holds of a kind, sorted by namespace. It is never empty.
type scope []Part

// A Part is what one of a cache's informers holds. A nil selector takes everything.
type Part struct {
	Namespace string // empty means all, or all that no other part has
	Labels    labels.Selector
	Fields    fields.Selector
	// Unknown says that the selectors could not be learnt, so there may be any.
	Unknown bool
}

var wholeCluster = scope{{}}

func (p Part) byLabel() bool  { return p.Labels != nil && !p.Labels.Empty() }
func (p Part) byField() bool  { return p.Fields != nil && !p.Fields.Empty() }
func (p Part) filtered() bool { return p.Unknown || p.byLabel() || p.byField() }

func (s scope) filtered() bool { return slices.ContainsFunc(s, Part.filtered) }
func (s scope) confined() bool { return s[0].Namespace != "" }

func (s scope) covers(namespace string) bool {
	return namespace == "" || !s.confined() || slices.ContainsFunc(s, func(p Part) bool { return p.Namespace == namespace })
}

func (s scope) namespaces() []string {
	if !s.confined() {
		return []string{""}
	}
	names := make([]string, len(s))
	for i, p := range s {
		names[i] = p.Namespace
	}
	return names
}

// in returns the scope of a read in one namespace, or in all. A read may name a namespace outside the cache's. The
// selectors of the cache's first namespace then apply to it.
func (s scope) in(namespace string) scope {
	if namespace == "" {
		return s
	}
	p := s[max(0, slices.IndexFunc(s, func(p Part) bool { return p.Namespace == namespace }))]
	p.Namespace = namespace
	return scope{p}
}

// narrow returns the options by which the API server lists what opts would find in the part.
func (p Part) narrow(opts client.ListOptions) *client.ListOptions {
	opts.Namespace, opts.Raw = p.Namespace, opts.Raw.DeepCopy() // a client writes to Raw
	if opts.LabelSelector == nil && p.byLabel() {
		opts.LabelSelector = p.Labels
	} else if p.byLabel() {
		requirements, _ := p.Labels.Requirements()
		opts.LabelSelector = opts.LabelSelector.Add(requirements...)
	}
	if (opts.FieldSelector == nil || opts.FieldSelector.Empty()) && p.byField() {
		opts.FieldSelector = p.Fields
	} else if p.byField() {
		opts.FieldSelector = fields.AndSelectors(opts.FieldSelector, p.Fields)
	}
	return &opts
}

// Parts returns what the manager's cache holds of obj's kind.
func (c *Cluster) Parts(obj client.Object, namespaced bool) []Part {
	k, err := c.kindOf(obj)
	if err != nil {
		return nil
	}
	return policyOf(c.cluster.GetClient(), c.cluster.GetCache(), k, namespaced).scope
}

// Namespaces returns those that the manager is confined to for a namespaced kind, or else one empty name.
func (c *Cluster) Namespaces(obj client.Object) []string {
	if parts := c.Parts(obj, true); parts != nil {
		return scope(parts).namespaces()
	}
	return wholeCluster.namespaces()
}
