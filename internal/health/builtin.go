package health

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// builtIn judges those of Kubernetes' own kinds that take time to start working.
var builtIn = map[string]func(Content) Report{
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

func observed(judge func(Content) Report) func(Content) Report {
	return func(o Content) Report {
		if o.Number("status.observedGeneration", 0) < o.Number("metadata.generation", 0) {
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

func deployment(o Content) Report {
	r := rollout(o.Number("spec.replicas", 1), o.Number("status.updatedReplicas", 0), o.Number("status.availableReplicas", 0), o.Number("status.replicas", 0))
	if r.State == Ready {
		return r
	}
	if c := o.Condition("ReplicaFailure", "True"); c != nil {
		r = c.report(Pending)
	}
	if o.Condition("Progressing", "False").Text("reason") == "ProgressDeadlineExceeded" {
		r.State = Failed
	}
	return r
}

func replicaSet(o Content) Report {
	if c := o.Condition("ReplicaFailure", "True"); c != nil {
		return c.report(Pending)
	}
	want := o.Number("spec.replicas", 1)
	return rollout(want, want, o.Number("status.availableReplicas", 0), o.Number("status.replicas", 0))
}

func statefulSet(o Content) Report {
	want := o.Number("spec.replicas", 1)
	// Pods below the partition, or all with OnDelete, are meant to stay as they are.
	updated := o.Number("status.updatedReplicas", 0) + o.Number("spec.updateStrategy.rollingUpdate.partition", 0)
	if o.Text("spec.updateStrategy.type") == "OnDelete" {
		updated = want
	}
	return rollout(want, updated, o.Number("status.availableReplicas", 0), o.Number("status.replicas", 0))
}

func daemonSet(o Content) Report {
	want, updated := o.Number("status.desiredNumberScheduled", 0), o.Number("status.updatedNumberScheduled", 0)
	if o.Text("spec.updateStrategy.type") == "OnDelete" {
		updated = want
	}
	return rollout(want, updated, o.Number("status.numberAvailable", 0), want)
}

func job(o Content) Report {
	switch failed := o.Condition("Failed", "True"); {
	case o.Condition("Complete", "True") != nil:
		return ready
	case failed != nil:
		r := failed.report(Failed)
		r.Explains = false // its pods know why
		return r
	case o.At("spec.suspend") == true:
		return Report{State: Pending, Message: "it is suspended", Explains: true}
	}
	return pending("it has not finished")
}

func pod(o Content) Report {
	if o.Text("status.phase") == string(corev1.PodSucceeded) || o.Condition("Ready", "True") != nil {
		return ready
	}
	var p corev1.Pod
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any(o), &p) // the server has checked it
	cause := OfPod(&p)
	r := Report{State: Pending, Message: cmp.Or(cause, "it is not ready yet"), Explains: cause != ""}
	if p.Status.Phase == corev1.PodFailed {
		r.State = Failed
	}
	return r
}

func claim(o Content) Report {
	switch o.Text("status.phase") {
	case "Bound":
		return ready
	case "Lost":
		return Report{State: Failed, Message: "its volume is gone", Explains: true}
	}
	return pending("it is not bound to a volume")
}

func service(o Content) Report {
	if addresses, _ := o.At("status.loadBalancer.ingress").([]any); len(addresses) == 0 && o.Text("spec.type") == "LoadBalancer" {
		return pending("its load balancer has no address")
	}
	return ready
}

func definition(o Content) Report {
	if c := o.Condition("NamesAccepted", "False"); c != nil {
		return c.report(Failed)
	} else if o.Condition("Established", "True") == nil {
		return pending("it is not established yet")
	}
	return ready
}
