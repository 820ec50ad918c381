// Package health says whether an object does what it is there for and, if not, why. It only looks at what it is given.
package health

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// State is how an object stands.
type State int

// The states.
const (
	// Unknown is an object that says nothing about itself.
	Unknown State = iota
	Pending
	Ready
	// Failed will not get better by itself.
	Failed
)

// Report is an object's health.
type Report struct {
	State   State
	Message string
	// Explains says that the message is the cause, and not just a symptom such as a count of pods.
	Explains bool
}

var ready = Report{State: Ready}

func pending(format string, args ...any) Report {
	return Report{State: Pending, Message: fmt.Sprintf(format, args...)}
}

// object is the content of one of any kind.
type object map[string]any

func (o object) at(path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o, strings.Split(path, ".")...)
	return value
}

func (o object) text(path string) string {
	text, _ := o.at(path).(string)
	return text
}

func (o object) number(path string, otherwise int64) int64 {
	if n, ok := o.at(path).(int64); ok {
		return n
	}
	return otherwise
}

// condition returns one that has a status, unless it is of an earlier spec.
func (o object) condition(conditionType, status string) object {
	conditions, _ := o.at("status.conditions").([]any)
	for _, item := range conditions {
		c, _ := item.(map[string]any)
		if c["type"] == conditionType && c["status"] == status && !o.outdates(object(c).number("observedGeneration", 0)) {
			return c
		}
	}
	return nil
}

func (o object) outdates(observed int64) bool {
	return observed != 0 && observed < o.number("metadata.generation", 0)
}

// report returns what a condition says.
func (o object) report(state State) Report {
	return Report{State: state, Message: cmp.Or(o.text("message"), o.text("reason"), o.text("type")+" is "+o.text("status")), Explains: true}
}

// builtInKinds is a scheme of our own, since authors add their kinds to client-go's.
var builtInKinds = sync.OnceValue(func() *runtime.Scheme {
	kinds := runtime.NewScheme()
	utilruntime.Must(scheme.AddToScheme(kinds))
	return kinds
})

// Of judges an object of a kind.
func Of(content map[string]any, kind schema.GroupKind) Report {
	o := object(content)
	switch judge := builtIn[kind.String()]; {
	case o.at("metadata.deletionTimestamp") != nil:
		return Report{State: Pending, Message: "it is being deleted", Explains: true}
	case judge != nil:
		return judge(o)
	case builtInKinds().IsGroupRegistered(kind.Group): // such as a ConfigMap or a Role, which work by being there
		return ready
	}
	return byConditions(o)
}

const unseen = "its controller has not seen its spec yet"

// byConditions reads the conventions that most operators keep.
func byConditions(o object) Report {
	if c := o.condition("Stalled", "True"); c != nil && !o.outdates(o.number("status.observedGeneration", 0)) {
		return c.report(Failed)
	}
	for _, bad := range [][2]string{{"Ready", "False"}, {"Ready", "Unknown"}, {"Available", "False"}, {"Synced", "False"}, {"Degraded", "True"}, {"Reconciling", "True"}} {
		if c := o.condition(bad[0], bad[1]); c != nil {
			return c.report(Pending)
		}
	}
	conditions, _ := o.at("status.conditions").([]any)
	switch {
	case o.outdates(o.number("status.observedGeneration", 0)):
		return pending(unseen)
	case o.condition("Ready", "True") != nil, o.condition("Available", "True") != nil:
		return ready
	}
	for _, item := range conditions {
		if c, _ := item.(map[string]any); c["type"] == "Ready" || c["type"] == "Available" {
			return pending(unseen)
		}
	}
	return Report{Message: "its health is unknown: it has no condition Ready or Available", Explains: true}
}
