package why

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/belay-k8s/belay/internal/status"
)

// notStarted explains a pod whose status names no trouble.
func (p podCase) notStarted(ctx context.Context) {
	running := slices.IndexFunc(p.pod.Status.InitContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Running != nil && !c.Ready })
	gate := slices.IndexFunc(p.pod.Spec.ReadinessGates, func(g corev1.PodReadinessGate) bool { return p.obj.Condition(string(g.ConditionType), "True") == nil })
	containers := p.pod.Status.ContainerStatuses
	finished := slices.IndexFunc(containers, func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil })
	remains := slices.IndexFunc(containers, func(c corev1.ContainerStatus) bool { return c.State.Running != nil })
	switch {
	case finished >= 0 && remains >= 0:
		p.Since = containers[finished].State.Terminated.FinishedAt.Time
		p.say("container %s has finished, but the pod cannot end while container %s runs", containers[finished].Name, containers[remains].Name)
		p.advise("if %s is a sidecar, make it an init container with restartPolicy Always in %s; if it is still at work, wait", containers[remains].Name, p.author)
	case running >= 0:
		p.trouble.Container = &p.pod.Status.InitContainerStatuses[running]
		p.logOf = &corev1.PodLogOptions{Container: p.trouble.Container.Name}
		p.say("init container %s has not finished", p.trouble.Container.Name)
		p.advise("see what it waits for: %s", p.logCommand())
	case gate >= 0 && p.obj.Condition("ContainersReady", "True") != nil:
		name := string(p.pod.Spec.ReadinessGates[gate].ConditionType)
		said := p.obj.Condition(name, "False").Text("message")
		p.say("its readiness gate %s has not opened%s", name, joinIf(said != "", ": ", said))
		p.advise("check the controller that sets that condition, which is often a load balancer's")
	case p.pod.Status.Phase == corev1.PodRunning || p.ended:
		p.trouble.Container = &corev1.ContainerStatus{Name: p.pod.Spec.Containers[0].Name}
		p.say("it is not ready, and its status does not say why%s", p.warnedOf(ctx, "Unhealthy"))
		p.advise("read its log: %s", p.logCommand())
		p.mute = true
	default:
		p.notSetUp(ctx)
	}
}

// warnedOf returns ": " and the newest such warning, if there is one.
func (p podCase) warnedOf(ctx context.Context, reasons ...string) string {
	said := p.warned(ctx, p.obj, reasons...)
	return joinIf(said != "", ": ", said)
}

var noAddress = pattern(`(?i)no IP addresses available|(could not|failed to) (allocate|assign) (an )?IP|range is full`)

// notSetUp explains a pod that waits for a node, its volumes or its network.
func (p podCase) notSetUp(ctx context.Context) {
	var newest warning
	// A mount that times out says less than the warning that it waits for.
	for _, w := range slices.Backward(p.warningsOf(ctx, p.obj, "FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox", "NetworkNotReady")) {
		if newest.reason == "" || !strings.HasPrefix(w.message, "Unable to attach or mount volumes") {
			newest = w
		}
	}
	p.say("its containers have not been created")
	// The kubelet passes over a volume that no container mounts, so one of those does not outweigh a warning about something else.
	mounts := slices.DeleteFunc(slices.Clone(p.pod.Spec.Volumes), func(v corev1.Volume) bool {
		return newest.reason != "" && !strings.Contains(newest.message, strconv.Quote(v.Name)) && !isMounted(p.pod, v.Name)
	})
	claimed, read := p.followClaims(ctx), p.followInputs(ctx, newest.message, mounts)
	switch node := p.pod.Spec.NodeName; {
	case claimed || read:
	case node == "":
		p.say("no scheduler has looked at it")
		p.advise("check that the scheduler %s is running", p.pod.Spec.SchedulerName)
	case (newest.reason == "" || strings.Contains(newest.message, "Multi-Attach")) && p.followRivals(ctx):
	case newest.reason == "FailedCreatePodSandBox" || newest.reason == "NetworkNotReady":
		p.say("its network or sandbox cannot be set up: %s", strings.TrimPrefix(newest.message, "Failed to create pod sandbox: "))
		p.advise("check the network plugin and the container runtime on its node: kubectl get pods -A --field-selector spec.nodeName=%s", node)
		if noAddress().MatchString(newest.message) {
			p.advise("the network has given it no address: widen its range, or free some addresses")
		}
	case strings.Contains(newest.message, "references non-existent"):
		p.lacksItem(ctx, newest.message)
	case strings.Contains(newest.message, "hostPath type check failed"):
		p.say("its volume cannot be mounted: %s", newest.message)
		p.advise("create that path on the node %s, or correct the hostPath in %s", node, p.author)
	case newest.reason != "":
		p.say("its volume cannot be mounted: %s", newest.message)
		p.advise("check the volume, and its driver on the node: kubectl get pods -A --field-selector spec.nodeName=%s", node)
	case p.absent(ctx, ref(nodes, "", node)):
		p.follow(ctx, p.Finding, ref(nodes, "", node))
	default:
		p.say("its containers have not been created, and nothing says why; an image may still be downloading")
		p.advise("if this lasts, read the log of the kubelet on %s", node)
		p.mute = true
	}
}

var missingItem = pattern(`for volume "([^"]+)".* references non-existent \w+ key: (\S+)`)

// lacksItem blames the Secret or ConfigMap that lacks a key of a volume's items. The kubelet names only the volume.
func (p podCase) lacksItem(ctx context.Context, said string) {
	p.say("%s", said)
	p.advise("add that key to the volume's Secret or ConfigMap, or correct the items in %s", p.author)
	if m := missingItem().FindStringSubmatch(said); m != nil {
		volume := slices.DeleteFunc(slices.Clone(p.pod.Spec.Volumes), func(v corev1.Volume) bool { return v.Name != m[1] })
		if inputs := inputsOf(&corev1.Pod{ObjectMeta: p.pod.ObjectMeta}, volume); len(inputs) == 1 {
			p.blameForKey(ctx, inputs[0], m[2])
		}
	}
}

func (p podCase) blameForKey(ctx context.Context, name status.Ref, key string) {
	if obj, _ := p.get(ctx, name); obj != nil {
		p.blame(obj, "it has no key %s", key).advise("add the key %s to it, or correct the key's name where it is used", key)
	}
}

// followInputs links a pod to the Secrets and ConfigMaps that it needs and lacks. If they may not be read, it takes the kubelet's word.
func (p podCase) followInputs(ctx context.Context, kubeletSays string, mounts []corev1.Volume) (found bool) {
	for _, input := range p.explainAll(ctx, inputsOf(p.pod, mounts)) {
		if input.State == Unreadable && strings.Contains(kubeletSays, fmt.Sprintf("%s %q not found", strings.TrimSuffix(input.name.Resource.Resource, "s"), input.name.Key.Name)) {
			input.State, input.Message = NotFound, ""
		}
		if input.State == NotFound {
			p.link(input, false)
			found = true
		}
	}
	return found
}

func isMounted(pod *corev1.Pod, volume string) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
	})
}

// inputsOf returns the Secrets and ConfigMaps that a pod's environment and the volumes need.
func inputsOf(pod *corev1.Pod, mounts []corev1.Volume) (names []status.Ref) {
	need := func(resource groupResource, name string, optional *bool) {
		if !ptr.Deref(optional, false) {
			names = append(names, ref(resource, pod.Namespace, name))
		}
	}
	for _, v := range mounts {
		if s := v.Secret; s != nil {
			need(secrets, s.SecretName, s.Optional)
		}
		if c := v.ConfigMap; c != nil {
			need(configMaps, c.Name, c.Optional)
		}
		for _, source := range ptr.Deref(v.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if s := source.Secret; s != nil {
				need(secrets, s.Name, s.Optional)
			}
			if c := source.ConfigMap; c != nil {
				need(configMaps, c.Name, c.Optional)
			}
		}
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, from := range container.EnvFrom {
			if s := from.SecretRef; s != nil {
				need(secrets, s.Name, s.Optional)
			}
			if c := from.ConfigMapRef; c != nil {
				need(configMaps, c.Name, c.Optional)
			}
		}
		for _, env := range container.Env {
			from := ptr.Deref(env.ValueFrom, corev1.EnvVarSource{})
			if s := from.SecretKeyRef; s != nil {
				need(secrets, s.Name, s.Optional)
			}
			if c := from.ConfigMapKeyRef; c != nil {
				need(configMaps, c.Name, c.Optional)
			}
		}
	}
	return sortRefs(names)
}

// followClaims links a pod to its claims that are in trouble. One that only waits for the pod is not.
func (p podCase) followClaims(ctx context.Context) (found bool) {
	for _, claim := range p.explainAll(ctx, claimsOf(p.obj)) {
		if claim.troubled() && !claim.idle && (!claim.terminating() || p.pod.Spec.NodeName == "") {
			p.link(claim, false)
			found = true
		}
	}
	return found
}

// followRivals links a pod to those on other nodes that have a volume which only one node may attach.
func (p podCase) followRivals(ctx context.Context) bool {
	for _, name := range claimsOf(p.obj) {
		claim, err := p.get(ctx, name)
		if err != nil || !slices.Equal(as[corev1.PersistentVolumeClaim](claim.Content).Spec.AccessModes, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}) {
			continue
		}
		for _, rival := range p.usersOf(ctx, claim) {
			if node := rival.Text("spec.nodeName"); node != "" && node != p.pod.Spec.NodeName && rival.Text("status.phase") == string(corev1.PodRunning) {
				p.say("its volume is attached to another node, %s", node)
				if theirs := p.explain(ctx, rival.name); theirs.terminating() || theirs.explained() {
					p.link(theirs, false)
				} else {
					p.blame(rival, "it has the claim %s on node %s, and only one node may attach that", name.Key.Name, node).
						advise("stop this pod first; for a Deployment, set strategy.type to Recreate, and keep to one replica")
				}
				return true
			}
		}
	}
	return false
}
