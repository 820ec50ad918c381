// Package health says whether an object does what it is there for and, if not, why. It only looks at what it is given.
//
// [Of] keeps to Kubernetes' own kinds and the common conventions, so a controller may act on it.
// [Infer] goes on to read any status as a person would, and serves to tell a person.
package health

import (
	"fmt"
	"sync"
	"time"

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
	// Reason and Since are those of the condition that the message is from, if any.
	Reason string
	Since  time.Time
}

const unseen = "its controller has not seen its spec yet"

// Unseen reports whether the status is of an earlier spec, or of none.
func (r Report) Unseen() bool { return r.Message == unseen }

var ready = Report{State: Ready}

func pending(format string, args ...any) Report {
	return Report{State: Pending, Message: fmt.Sprintf(format, args...)}
}

// builtInGroups come from a scheme of our own, since authors add their kinds to client-go's.
var builtInGroups = sync.OnceValue(func() map[string]bool {
	kinds, groups := runtime.NewScheme(), map[string]bool{}
	utilruntime.Must(scheme.AddToScheme(kinds))
	for kind := range kinds.AllKnownTypes() {
		groups[kind.Group] = true
	}
	return groups
})

// BuiltIn reports whether a kind is one of Kubernetes' own.
func BuiltIn(kind schema.GroupKind) bool {
	return builtInGroups()[kind.Group] || builtIn[kind.String()] != nil
}

// Of judges an object of a kind.
func Of(content Content, kind schema.GroupKind) Report {
	switch judge := builtIn[kind.String()]; {
	case content.At("metadata.deletionTimestamp") != nil:
		return Report{State: Pending, Message: "it is being deleted", Explains: true}
	case judge != nil:
		return judge(content)
	case BuiltIn(kind): // such as a ConfigMap or a Role, which work by being there
		return ready
	}
	return byConditions(content)
}
