package belaytest

import (
	"context"
	"net/http"
	"slices"
)

// A Fault is one way to disturb a run.
type Fault string

// Faults that strike one call.
const (
	// FaultError answers 500.
	FaultError Fault = "error"
	// FaultConflict answers 409 to an update or a patch.
	FaultConflict Fault = "conflict"
	// FaultLostReply applies a write, and loses its reply.
	FaultLostReply Fault = "lost-reply"
	// FaultHang leaves the call unanswered until it times out. An outside call must have a time limit.
	FaultHang Fault = "hang"
	// FaultCrashBefore restarts the controller just before a write.
	FaultCrashBefore Fault = "crash-before"
	// FaultCrashAfter restarts the controller just after a write.
	FaultCrashAfter Fault = "crash-after"
	// FaultPair is an error, a lost reply or a crash, and then a second fault during the recovery. The seed chooses them.
	FaultPair Fault = "pair"
)

// Faults that last.
const (
	// FaultThrottle answers 429. An outside service says to stay away for a minute, which must be obeyed.
	FaultThrottle Fault = "429"
	// FaultCrowd throttles an outside service for ten copies of the reconciled object. They must not all resume at once.
	FaultCrowd Fault = "crowd"
	// FaultLasting fails the call for a minute, with another text each time. That must show on the object.
	FaultLasting Fault = "lasting"
	// FaultHugeError is [FaultLasting] with 50 KB of text.
	FaultHugeError Fault = "huge-error"
	// FaultForbidden answers 403 from Kubernetes for a minute, as when a permission is missing. That must show on the object.
	FaultForbidden Fault = "forbidden"
	// FaultRefused refuses a write for good. The controller must back off, and the object must be deletable.
	FaultRefused Fault = "refused"
	// FaultBadCredentials is [FaultRefused] with a 401 for every outside call, from the first on.
	FaultBadCredentials Fault = "bad-credentials"
	// FaultSlow lets more than a second pass at each write to a reconciled object, which brings out timestamp loops.
	FaultSlow Fault = "slow"
	// FaultNotReady holds up what [Trial.Simulate] runs for a minute, so that a workload takes that long to be ready.
	FaultNotReady Fault = "not-ready"
)

// Faults of the cluster, and of others who act in it.
const (
	// FaultWatchLag keeps a write out of the cache, and runs the controller again meanwhile. It must not make too many of anything.
	FaultWatchLag Fault = "watch-lag"
	// FaultWatchDrop cuts every watch just before a write.
	FaultWatchDrop Fault = "watch-drop"
	// FaultDelete deletes the reconciled objects just before the call.
	FaultDelete Fault = "delete"
	// FaultDeleteNamespace deletes their namespace, and with it all that is in it.
	FaultDeleteNamespace Fault = "delete-namespace"
	// FaultDeleteRace removes an object just as it gets its first finalizer, as a DELETE that began before does.
	FaultDeleteRace Fault = "delete-race"
	// FaultForeignFinalizer has another controller add a finalizer between a read and a write. It must stay.
	FaultForeignFinalizer Fault = "foreign-finalizer"
	// FaultForeignStatus has another controller add a condition between a read and a write. It must stay.
	FaultForeignStatus Fault = "foreign-status"
	// FaultTwoLeaders freezes the controller just before a write, lets a second one work, and then lets the first go on.
	FaultTwoLeaders Fault = "two-leaders"
	// FaultRestore lets the step finish, and then takes the store back to just before a write. Outside services stay as they are.
	FaultRestore Fault = "restore"
)

// Faults between steps. A dependency is an object that the scenario creates and the controller only reads.
const (
	// FaultResync runs a settled controller again, many times. That must change nothing, not even the order of a list.
	FaultResync Fault = "resync"
	// FaultRestart restarts a settled controller, which must change nothing.
	FaultRestart Fault = "restart"
	// FaultDependencyEdited changes the values of a Secret or a ConfigMap. What a restart would make of that must happen without one.
	FaultDependencyEdited Fault = "dependency-edited"
	// FaultWorkloadDown takes the ready pods from a Deployment, a StatefulSet or a DaemonSet. A controller that would
	// act on that after a restart must notice it without one.
	FaultWorkloadDown Fault = "workload-down"
	// FaultNewGeneration gives a settled custom resource a new generation with the same spec, alone and after [FaultDependencyEdited]'s
	// edit. That must bring no work to light, as it does if the controller returns early when it has observed the generation.
	FaultNewGeneration Fault = "new-generation"
	// FaultDependencyLate creates a dependency only after the object. The wait must show, and must end.
	FaultDependencyLate Fault = "dependency-late"
	// FaultDependencyMissing never creates a dependency. The object must be deletable.
	FaultDependencyMissing Fault = "dependency-missing"
	// FaultDependencyDeleted deletes one of the scenario's objects ahead of the others.
	FaultDependencyDeleted Fault = "dependency-deleted"
	// FaultDependencyRemade deletes a dependency, lets the controller see that, and makes it again.
	FaultDependencyRemade Fault = "dependency-remade"
)

// DefaultFaults returns every fault but the given ones.
func DefaultFaults(except ...Fault) []Fault {
	return slices.DeleteFunc(slices.Clone(allFaults), func(f Fault) bool { return slices.Contains(except, f) })
}

// A rule is all that there is to a fault.
type rule struct {
	fault Fault
	// story tells a report's reader what was done.
	story string

	// applies picks the calls of the clean run at which strike is tried. A fault between steps has points instead.
	applies func(*search, *call) bool
	strike  func(tr *Trial, ctx context.Context, c *call, send sender) (*http.Response, error)
	points  func(*search) []point

	// covers picks the later calls that a lasting fault fails, by refusal.
	covers  func(tr *Trial, c, hit *call) bool
	refusal func(*call) (*http.Response, error)
	// judge looks at how the controller has borne a lasting fault, just before it is lifted.
	judge func(*Trial, state)

	// then runs at the end of the step in which the fault struck.
	then func(*Trial)
	// slow says that writes to the reconciled objects take over a second in the fault's step, so that a timestamp differs in each.
	slow bool
	// diverges says that this step cannot come to the state of the clean run.
	diverges bool
	// resyncs says that a controller may need a resync to notice the fault, as one that filters events does.
	resyncs bool
	// regenerates says that the controller may have to generate its values anew.
	regenerates bool
}

type sender = func() (*http.Response, error)

var (
	allFaults []Fault
	rules     = map[Fault]rule{}
)

func init() {
	for _, r := range slices.Concat(lastingRules(), restRules(), stepRules(), callRules(), clusterRules()) {
		allFaults, rules[r.fault] = append(allFaults, r.fault), r
	}
}
