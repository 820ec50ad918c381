package why

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"

	"github.com/belay-k8s/belay/internal/health"
)

func (e *Explainer) node(_ context.Context, f *Finding) {
	if f.obj.At("spec.unschedulable") == true {
		f.note("it is cordoned, so it takes no new pods")
	}
	switch {
	case f.obj.Condition("Ready", "Unknown") != nil:
		f.advise("check that the machine is up and its kubelet can reach the API server; if it is gone for good: kubectl delete %s", target(f.name))
	case f.State == NotReady:
		f.advise("fix what the message reports on that machine, and read its kubelet's log")
	case f.State == Ready:
		for _, alarm := range []string{"MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"} {
			if c := f.obj.Condition(alarm, "True"); c != nil {
				f.takeCondition(NotReady, c)
				f.say("%s: %s", alarm, c.Text("message"))
				f.advise("free up or repair that on the machine; until then it takes no new pods, and may evict some")
				return
			}
		}
		for _, doubt := range health.Infer(f.obj.Content).Doubts { // a problem detector's
			f.note("%s", doubt)
		}
	}
}

// requestOf returns how much of a resource a pod's containers request together, or its largest init container.
func requestOf(spec *corev1.PodSpec, name corev1.ResourceName) (sum quantity.Quantity) {
	for _, c := range spec.Containers {
		sum.Add(c.Resources.Requests[name])
	}
	for _, c := range spec.InitContainers {
		if request := c.Resources.Requests[name]; request.Cmp(sum) > 0 {
			sum = request
		}
	}
	return sum
}

// largest returns the most of a resource that any of the nodes offers to pods.
func largest(all []*object, name corev1.ResourceName) (most quantity.Quantity) {
	for _, node := range all {
		if has := amount(node.Part("status.allocatable"), string(name)); has.Cmp(most) > 0 {
			most = has
		}
	}
	return most
}

// amount reads one entry of a list of resources. Its name may have dots, so it is no path.
func amount(list health.Content, name string) quantity.Quantity {
	text, _ := list[name].(string)
	q, _ := quantity.ParseQuantity(text)
	return q
}
