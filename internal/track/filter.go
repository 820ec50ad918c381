package track

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// filter narrows an interest to some of the events in its slot.
type filter struct {
	labels labels.Selector
	fields []fieldRequirement
	wakeIf func(before, after client.Object) bool
	// generated waits for objects whose names the server has yet to choose.
	generated bool
}

type fieldRequirement struct {
	fields.Requirement
	values client.IndexerFunc // nil if unknown; then every object passes
}

func (r *route) filterFor(opts *client.ListOptions) *filter {
	result := &filter{labels: opts.LabelSelector, wakeIf: r.WakeIf}
	if result.labels == nil {
		result.labels = labels.Everything()
	}
	if opts.FieldSelector != nil {
		for _, term := range opts.FieldSelector.Requirements() {
			requirement := fieldRequirement{Requirement: term}
			if term.Operator != selection.NotEquals {
				requirement.values = r.indexer(term.Field)
			}
			result.fields = append(result.fields, requirement)
		}
	}
	return result
}

// indexer returns what computes a field's values, if that can be known.
func (r *route) indexer(field string) client.IndexerFunc {
	if r.feed != nil && r.feed.slim && r.store != nil {
		return nil // its events have too little to compute them from
	}
	if declared, _ := r.cluster.asked(r.kind); declared[field] != nil {
		return declared[field]
	}
	if f := r.cluster.existing(feedKey{kind: r.kind}); f != nil && f.state.Load().store != nil {
		for _, informer := range f.state.Load().store.shared {
			return indexOf(informer, field)
		}
	}
	return nil
}

func (f *filter) matches(obj client.Object) bool {
	if f.labels != nil && !f.labels.Matches(labels.Set(obj.GetLabels())) {
		return false
	}
	return !slices.ContainsFunc(f.fields, func(r fieldRequirement) bool {
		return r.values != nil && !slices.Contains(r.values(obj), r.Value)
	})
}

// exact reports whether matches is the whole selector.
func (f *filter) exact() bool {
	return !slices.ContainsFunc(f.fields, func(r fieldRequirement) bool { return r.values == nil })
}

// passes reports whether an event gets through the filter. A panic in the author's function is logged, and lets
// the event through.
func (f *filter) passes(e *Event) (wake bool) {
	defer func() {
		if r := recover(); r != nil {
			utilruntime.HandleError(fmt.Errorf("a WakeIf or index function panicked: %v", r))
			wake = true
		}
	}()
	was, is := e.Before != nil && f.matches(e.Before), f.matches(e.After)
	if !was || !is {
		return was || is
	}
	return f.wakeIf == nil || f.wakeIf(e.Before, e.After)
}
