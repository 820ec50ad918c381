package why

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/belay-k8s/belay/internal/clock"
)

const recent = time.Hour

type warning struct {
	reason, message string
	at              time.Time
}

// warningsOf returns an object's recent Warning events, newest first. With reasons, it returns only those.
func (e *Explainer) warningsOf(ctx context.Context, obj *object, reasons ...string) []warning {
	// The server reads all of a namespace's events whatever the selector, so one request serves for every object.
	// The events of cluster-scoped objects go in the default namespace.
	q := query{resource: events, namespace: cmp.Or(obj.namespace(), metav1.NamespaceDefault), fields: "type=Warning", whole: true}
	if e.everywhere {
		q.namespace = ""
	}
	if e.listings[q] == nil {
		e.list(ctx, q)
		for _, event := range e.listings[q].objects {
			at := clock.Latest(event.Time("lastTimestamp"), clock.Latest(event.Time("eventTime"), event.Time("series.lastObservedTime")))
			if uid := types.UID(event.Text("involvedObject.uid")); e.now.Sub(at) < recent {
				e.warnings[uid] = append(e.warnings[uid], warning{event.Text("reason"), event.Text("message"), at})
			}
		}
	}
	found := slices.DeleteFunc(slices.Clone(e.warnings[obj.meta.GetUID()]), func(w warning) bool { return len(reasons) > 0 && !slices.Contains(reasons, w.reason) })
	slices.SortStableFunc(found, func(a, b warning) int { return b.at.Compare(a.at) })
	return found
}

// warned returns the message of the newest such warning, if there is one.
func (e *Explainer) warned(ctx context.Context, obj *object, reasons ...string) string {
	if found := e.warningsOf(ctx, obj, reasons...); len(found) > 0 {
		return found[0].message
	}
	return ""
}
