package belaytest

import (
	"regexp"
	"strings"

	"go.uber.org/goleak"
)

var createdByRecorder = regexp.MustCompile(`\ncreated by k8s\.io/(client-go/tools/(events|record)\.|apimachinery/pkg/watch\.New\w*Broadcaster )`)

// findLeaks reports the goroutines that are still running, but for those that a test has no way to stop.
func findLeaks(before goleak.Option) error {
	err := goleak.Find(before,
		goleak.IgnoreAnyFunction("os/signal.loop"), // go test -fuzz starts it
		// controller-runtime's cache of several namespaces leaves these behind when stopped before an informer has synced.
		goleak.IgnoreTopFunction("sigs.k8s.io/controller-runtime/pkg/cache.newMultiNamespaceInformer.func1"),
		goleak.IgnoreTopFunction("sigs.k8s.io/controller-runtime/pkg/cache.newMultiNamespaceInformerHandlerRegistration.func1"),
		// The priority queue of controller-runtime v0.23 and v0.24 leaves it behind when stopped while it hands out an item.
		goleak.IgnoreTopFunction("sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue.(*priorityqueue[...]).handleReadyItems.func1.1"),
		// controller-runtime's watch of metadata leaves it behind when stopped in the middle of an event.
		goleak.IgnoreTopFunction("k8s.io/apimachinery/pkg/watch.(*filteredWatch).loop"))
	// controller-runtime stops no event recorder of a LeaderElectionConfig, nor of a manager that never ran. Only
	// their creator tells those goroutines from any other wait.Until, and goleak has no option for that.
	if err == nil || strings.Count(err.Error(), " on top of the stack:") == len(createdByRecorder.FindAllString(err.Error(), -1)) {
		return nil
	}
	return err
}
