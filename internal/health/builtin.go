package health

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// builtIn judges those of Kubernetes' own kinds that take time to start working.
var builtIn = map[string]func(object) Report{
	"Deployment.apps":       observed(deployment),
	"StatefulSet.apps":      observed(statefulSet),
	"DaemonSet.apps":        observed(daemonSet),
	"ReplicaSet.apps":       observed(replicaSet),
	"Job.batch":             job,
	"Pod":                   pod,
	"PersistentVolumeClaim": claim,
	"Service":               service,
	"Node":                  byConditions,
	"CustomResourceDefinition.apiextensions.k8s.io": definition,
}

func observed(judge func(object) Report) func(object) Report {
	return func(o object) Report {
		if o.number("status.observedGeneration", 0) < o.number("metadata.generation", 0) {
			return pending(unseen)
		}
		return judge(o)
	}
}

func rollout(want, updated, available, all int64) Report {
	switch {
	case updated < want:
		return pending("%d of %d pods are up to date", updated, want)
	case available < want:
		return pending("%d of %d pods are available", available, want)
	case all > want:
		return pending("%d old pods remain", all-want)
	}
	return ready
}

func deployment(o object) Report {
	r := rollout(o.number("spec.replicas", 1), o.number("status.updatedReplicas", 0), o.number("status.availableReplicas", 0), o.number("status.replicas", 0))
	if r.State == Ready {
		return r
	}
	if c := o.condition("ReplicaFailure", "True"); c != nil {
		r = c.report(Pending)
	}
	if o.condition("Progressing", "False").text("reason") == "ProgressDeadlineExceeded" {
		r.State = Failed
	}
	return r
}

func replicaSet(o object) Report {
	if c := o.condition("ReplicaFailure", "True"); c != nil {
		return c.report(Pending)
	}
	want := o.number("spec.replicas", 1)
	return rollout(want, want, o.number("status.availableReplicas", 0), o.number("status.replicas", 0))
}

func statefulSet(o object) Report {
	want := o.number("spec.replicas", 1)
	// Pods below the partition, or all with OnDelete, are meant to stay as they are.
	updated := o.number("status.updatedReplicas", 0) + o.number("spec.updateStrategy.rollingUpdate.partition", 0)
	if o.text("spec.updateStrategy.type") == "OnDelete" {
		updated = want
	}
	return rollout(want, updated, o.number("status.availableReplicas", 0), o.number("status.replicas", 0))
}

func daemonSet(o object) Report {
	want, updated := o.number("status.desiredNumberScheduled", 0), o.number("status.updatedNumberScheduled", 0)
	if o.text("spec.updateStrategy.type") == "OnDelete" {
		updated = want
	}
	return rollout(want, updated, o.number("status.numberAvailable", 0), want)
}

func job(o object) Report {
	switch failed := o.condition("Failed", "True"); {
	case o.condition("Complete", "True") != nil:
		return ready
	case failed != nil:
		return Report{State: Failed, Message: failed.report(Failed).Message}
	case o.at("spec.suspend") == true:
		return Report{State: Pending, Message: "it is suspended", Explains: true}
	}
	return pending("it has not finished")
}

func pod(o object) Report {
	var p corev1.Pod
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o, &p) // the server has checked it
	if p.Status.Phase == corev1.PodSucceeded || o.condition("Ready", "True") != nil {
		return ready
	}
	cause := OfPod(&p)
	r := Report{State: Pending, Message: cmp.Or(cause, "it is not ready yet"), Explains: cause != ""}
	if p.Status.Phase == corev1.PodFailed {
		r.State = Failed
	}
	return r
}

func claim(o object) Report {
	switch o.text("status.phase") {
	case "Bound":
		return ready
	case "Lost":
		return Report{State: Failed, Message: "its volume is gone", Explains: true}
	}
	return pending("it is not bound to a volume")
}

func service(o object) Report {
	if addresses, _ := o.at("status.loadBalancer.ingress").([]any); len(addresses) == 0 && o.text("spec.type") == "LoadBalancer" {
		return pending("its load balancer has no address")
	}
	return ready
}

func definition(o object) Report {
	if c := o.condition("NamesAccepted", "False"); c != nil {
		return c.report(Failed)
	} else if o.condition("Established", "True") == nil {
		return pending("it is not established yet")
	}
	return ready
}
