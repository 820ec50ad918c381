package why

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/health"
)

// A podCase is a pod under investigation.
type podCase struct {
	*Explainer
	*Finding
	pod     *corev1.Pod
	trouble health.Trouble
	// author is the object in which the pod's spec is to be changed, in words.
	author string
}

func (e *Explainer) pod(ctx context.Context, f *Finding) {
	if f.State.well() && !restarted(f.obj) {
		return
	}
	p := podCase{Explainer: e, Finding: f, pod: as[corev1.Pod](f.obj.Content)}
	if p.trouble = health.TroubleOf(p.pod); f.State.well() {
		if p.trouble = p.betweenCrashes(); p.trouble.Kind == health.NoTrouble {
			return
		}
	}
	p.author = p.findAuthor(ctx)
	f.ended, f.Reason = p.pod.Status.Phase == corev1.PodFailed, Printable(p.trouble.Reason)
	f.Since = cmp.Or(f.obj.Condition("Ready", "False").Time("lastTransitionTime"), f.obj.created())
	f.State = NotReady // even if it has failed, since its owner replaces it
	if owner := metav1.GetControllerOfNoCopy(p.pod); owner != nil {
		f.likeness = fmt.Sprint(owner.UID, p.pod.Labels[appsv1.ControllerRevisionHashLabelKey], p.trouble.Kind)
		if c := p.trouble.Container; c != nil {
			f.likeness += c.Name
		}
	}
	// What a lost node last reported may be long out of date.
	if !f.ended && e.followNode(ctx, f) {
		f.say("its node is not ready")
		return
	}
	switch p.trouble.Kind {
	case health.Stopped:
		p.stopped()
	case health.Unscheduled:
		p.unscheduled(ctx)
	case health.CannotStart:
		p.cannotStart(ctx)
	case health.OutOfMemory, health.Crashed:
		p.crashed(ctx)
	case health.Unready:
		p.unready(ctx)
	case health.NoTrouble:
		p.notStarted(ctx)
	}
	p.leftBehind(ctx)
}

func hasEnded(pod *object) bool {
	return pod.Text("status.phase") == "Succeeded" || pod.Text("status.phase") == "Failed"
}

func restarted(pod *object) bool {
	return slices.ContainsFunc(pod.Items("status.containerStatuses"), func(c health.Content) bool { return c.Number("restartCount", 0) > 1 })
}

// followNode links an object to the Node in its spec, if that is not ready.
func (e *Explainer) followNode(ctx context.Context, f *Finding) bool {
	name := ref(nodes, "", f.obj.Text("spec.nodeName"))
	if name.Key.Name == "" {
		return false
	}
	node, err := e.get(ctx, name)
	return err == nil && (node.Condition("Ready", "False") != nil || node.Condition("Ready", "Unknown") != nil) && e.follow(ctx, f, name)
}

// betweenCrashes finds a container that is ready only because it has not yet got as far as its last crash.
func (p podCase) betweenCrashes() health.Trouble {
	const margin, kubeletForgets = 5 * time.Second, 10 * time.Minute
	for _, c := range p.pod.Status.ContainerStatuses {
		if last, running := c.LastTerminationState.Terminated, c.State.Running; last != nil && running != nil && c.RestartCount > 1 {
			if lived := last.FinishedAt.Sub(last.StartedAt.Time); lived < kubeletForgets && p.now.Sub(running.StartedAt.Time) < lived+margin {
				return health.OfExit(c, last)
			}
		}
	}
	return health.Trouble{}
}

func (p podCase) stopped() {
	switch p.say("%s", p.trouble); {
	case p.trouble.Reason == "DeadlineExceeded":
		p.advise("raise activeDeadlineSeconds, or find out why it takes so long")
	case strings.Contains(p.trouble.Message, "exceed") && strings.Contains(p.trouble.Message, "limit"):
		p.advise("raise that limit in %s, or have it write less", p.author)
	default:
		p.advise("this pod will not run again; find out what its node lacked, and set requests for it: kubectl describe node %s", word(p.pod.Spec.NodeName))
	}
}

func (p podCase) findAuthor(ctx context.Context) string {
	owner := metav1.GetControllerOfNoCopy(p.pod)
	switch {
	case owner == nil || owner.Kind == "Node":
		return "the pod"
	case owner.Kind == "ReplicaSet" && p.pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != "":
		return "Deployment " + strings.TrimSuffix(owner.Name, "-"+p.pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	case owner.Kind == "Job":
		if owners := p.ownersOf(ctx, p.obj); len(owners) > 1 && owners[1].resource.kind == "CronJob" {
			return "CronJob " + owners[1].name.Key.Name
		}
	}
	return owner.Kind + " " + owner.Name
}

// leftBehind finds the pod that a StatefulSet will never replace: it waits for the broken pod to be ready before it applies the fix.
func (p podCase) leftBehind(ctx context.Context) {
	owner := metav1.GetControllerOfNoCopy(p.pod)
	if owner == nil || owner.Kind != "StatefulSet" || p.trouble.Kind == health.NoTrouble && !p.explained() {
		return
	}
	set, _ := p.owner(ctx, p.obj, *owner)
	revision := p.pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	if set == nil || revision == set.Text("status.updateRevision") || set.Text("spec.updateStrategy.type") != string(appsv1.RollingUpdateStatefulSetStrategyType) ||
		set.Text("spec.podManagementPolicy") == string(appsv1.ParallelPodManagement) || set.Number("spec.updateStrategy.rollingUpdate.partition", 0) > 0 {
		return
	}
	// A claim stays as it is whatever the template says.
	if slices.ContainsFunc(p.links, func(l link) bool { return l.to.name.Resource == claims }) {
		return
	}
	p.links, p.likeness = nil, ""
	p.say("it has an earlier spec of its StatefulSet, which replaces no pod while one is not ready; %s", p.Message)
	p.advise("if the StatefulSet's spec is now right, have the pod made again: kubectl delete %s", target(p.name))
}
