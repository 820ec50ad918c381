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

func (f *feed) filterFor(opts *client.ListOptions, wakeIf func(before, after client.Object) bool) *filter {
	result := &filter{labels: opts.LabelSelector, wakeIf: wakeIf}
	if result.labels == nil {
		result.labels = labels.Everything()
	}
	if opts.FieldSelector != nil {
		for _, r := range opts.FieldSelector.Requirements() {
			requirement := fieldRequirement{Requirement: r}
			if r.Operator != selection.NotEquals {
				requirement.values = f.indexer(r.Field)
			}
			result.fields = append(result.fields, requirement)
		}
	}
	return result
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

// passes keeps an author's panic out of the informer, and errs towards waking.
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
