package why

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/belay-k8s/belay/internal/clock"
	"github.com/belay-k8s/belay/internal/status"
)

// annotate adds what is worth knowing of an object in trouble, though it is not known to be the cause.
func (e *Explainer) annotate(ctx context.Context, f *Finding) {
	obj := e.objects[f.name].obj
	if obj == nil || f.State.well() {
		return
	}
	e.noteFinalizers(f)
	for _, owner := range obj.GetOwnerReferences() {
		if r, served := e.byKind(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()); served {
			e.noteOwner(ctx, f, r.ref(obj.GetNamespace(), owner.Name), owner)
		} else {
			f.note("owned by %s %q, a kind that the cluster does not serve", owner.Kind, owner.Name)
		}
	}
	warnings := slices.DeleteFunc(e.warningsOf(ctx, obj), func(w warning) bool { return w.reason == f.Reason }) // said already
	for _, w := range warnings[:min(len(warnings), maxWarnings)] {
		f.note("warning %s ago: %s: %s", age(e.now, w.at), w.reason, w.message)
	}
}

func (e *Explainer) noteFinalizers(f *Finding) {
	if obj := e.objects[f.name].obj; !f.TerminatingSince.IsZero() {
		for _, finalizer := range obj.GetFinalizers() {
			f.note("finalizer %s, set by %s", finalizer, managerOf(obj, finalizer))
		}
	}
}

func (e *Explainer) noteOwner(ctx context.Context, f *Finding, name status.Ref, owner metav1.OwnerReference) {
	switch obj, err := e.get(ctx, name); {
	case apierrors.IsNotFound(err), err == nil && obj.GetUID() != owner.UID:
		f.note("owned by %s, which is gone", name)
	case err == nil && !assess(name, obj, e.now).State.well():
		f.note("owned by %s, which is %s", name, assess(name, obj, e.now).State.words())
	default:
		f.note("owned by %s", name)
	}
}

func managerOf(obj *object, finalizer string) string {
	for _, entry := range obj.GetManagedFields() {
		var set struct {
			Metadata struct {
				Finalizers map[string]struct{} `json:"f:finalizers"`
			} `json:"f:metadata"`
		}
		if fields, err := json.Marshal(entry.FieldsV1); err != nil || json.Unmarshal(fields, &set) != nil {
			continue
		}
		if _, ok := set.Metadata.Finalizers["v:"+strconv.Quote(finalizer)]; ok {
			return entry.Manager
		}
	}
	if finalizer == metav1.FinalizerDeleteDependents || finalizer == metav1.FinalizerOrphanDependents {
		return "the deletion"
	}
	return "an unknown manager"
}

const (
	maxWarnings = 2
	recent      = time.Hour
)

type warning struct {
	reason, message string
	at              time.Time
}

// warningsOf returns an object's recent Warning events, the latest of each reason, newest first.
func (e *Explainer) warningsOf(ctx context.Context, obj *object) []warning {
	r := e.resources[schema.GroupResource{Resource: "events"}]
	selector := fields.Set{"type": corev1.EventTypeWarning, "involvedObject.uid": string(obj.GetUID())}
	// The events of cluster-scoped objects go in the default namespace.
	all, err := e.list(ctx, r, cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault), true, metav1.ListOptions{FieldSelector: selector.String()})
	if err != nil {
		e.couldNotList(r, err)
	}
	var warnings []warning
	for _, item := range all {
		var event corev1.Event
		if runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &event) != nil {
			continue
		}
		at := clock.Latest(event.LastTimestamp.Time, event.EventTime.Time)
		if event.Series != nil {
			at = event.Series.LastObservedTime.Time
		}
		if e.now.Sub(at) < recent {
			warnings = append(warnings, warning{event.Reason, event.Message, at})
		}
	}
	slices.SortFunc(warnings, func(a, b warning) int { return b.at.Compare(a.at) })
	seen := sets.New[string]()
	return slices.DeleteFunc(warnings, func(w warning) bool {
		defer seen.Insert(w.reason)
		return seen.Has(w.reason)
	})
}
