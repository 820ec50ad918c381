package why

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/belay-k8s/belay/internal/health"
	"github.com/belay-k8s/belay/internal/status"
)

var (
	missingKey = pattern(`couldn't find key (\S+) in (Secret|ConfigMap) [^/\s]+/(\S+)`)
	pullDenied = pattern(`(?i)unauthorized|denied|authenticat|authoriz|forbidden|\b40[13]\b|credentials`)
	noImage    = pattern(`(?i)not found|manifest unknown|name unknown|\b404\b`)
	pullPrefix = pattern(`^(Back-off pulling|Failed to pull) image "[^"]*"(: )?(ErrImagePull: )?`)
)

func (p podCase) cannotStart(ctx context.Context) {
	spec, said := health.Container(p.pod, p.trouble.Container.Name), p.trouble.Message
	if strings.Contains(p.trouble.Reason, "Image") {
		p.cannotPull(ctx, spec.Image)
		return
	}
	p.say("container %s cannot start: %s", spec.Name, cmp.Or(said, p.trouble.Reason))
	switch key := missingKey().FindStringSubmatch(said); {
	case key != nil:
		p.blameForKey(ctx, p.obj.beside(map[string]groupResource{"Secret": secrets, "ConfigMap": configMaps}[key[2]], key[3]), key[1])
		p.advise("add the key %s to that %s, or correct the key's name in %s", key[1], key[2], p.author)
	case p.trouble.Reason == "CreateContainerConfigError" && p.followInputs(ctx, said, nil):
	case p.trouble.Reason == "PostStartHookError":
		p.adviseOnHook()
	case strings.Contains(said, "runAsNonRoot"):
		p.advise("set a numeric runAsUser other than 0 in %s, or use an image that has one", p.author)
	case strings.Contains(said, "exec"):
		p.advise("correct the command in %s, or use an image that has that program", p.author)
	default:
		p.advise("correct the container's spec in %s", p.author)
	}
}

func (p podCase) adviseOnHook() {
	p.advise("correct the container's postStart hook in %s; the kubelet stops a container whose hook fails", p.author)
}

func (p podCase) cannotPull(ctx context.Context, image string) {
	// Between attempts, older kubelets say only that they are backing off.
	said := pullPrefix().ReplaceAllString(p.trouble.Message, "")
	if said == "" {
		for _, w := range p.warningsOf(ctx, p.obj, "Failed") {
			if strings.HasPrefix(w.message, "Failed to pull") {
				said = cmp.Or(said, pullPrefix().ReplaceAllString(w.message, ""))
			}
		}
	}
	p.say("cannot pull the image %s: %s", image, cmp.Or(noise().ReplaceAllString(said, ""), p.trouble.Reason))
	p.likeness = "image " + p.pod.Namespace + " " + image
	var logins []status.Ref
	for _, login := range p.pod.Spec.ImagePullSecrets {
		logins = append(logins, p.obj.beside(secrets, login.Name))
	}
	switch {
	case p.trouble.Reason == "ErrImageNeverPull":
		p.advise("load the image onto the node, or change imagePullPolicy in %s", p.author)
	case p.trouble.Reason == "InvalidImageName":
		p.advise("correct the image's name in %s", p.author)
	case strings.Contains(said, "no match for platform"):
		p.advise("use an image that is built for the node's architecture")
	case pullDenied().MatchString(said) && p.follow(ctx, p.Finding, logins...):
	case pullDenied().MatchString(said):
		p.advise("check the image's name in %s; if it is right, give the pod an imagePullSecret that the registry accepts", p.author)
	case noImage().MatchString(said):
		p.advise("correct the image's name or tag in %s, or push the image", p.author)
	default:
		p.advise("check the image's name and tag in %s; if they are right, %s", p.author, cmp.Or(remedyFor(said), "check that the node can reach the registry"))
	}
}

var exitCodes = map[int32]string{
	0: "it ends, but is meant to keep running", 126: "its command cannot be run", 127: "its command was not found",
	134: "SIGABRT", 137: "SIGKILL", 139: "SIGSEGV", 143: "SIGTERM",
}

// longLoop is the number of restarts that take the kubelet's backoff about five minutes.
const longLoop = 5

func (p podCase) crashed(ctx context.Context) {
	c, exit := p.trouble.Container, p.trouble.Exit
	spec, restarts := health.Container(p.pod, c.Name), ""
	if c.RestartCount > 0 {
		restarts = fmt.Sprintf(" (%s)", count(int(c.RestartCount), "restart"))
	}
	if c.RestartCount >= longLoop {
		p.failingSince = p.obj.created()
	}
	// While a container waits, the log of its last run is the current one.
	p.logOf = &corev1.PodLogOptions{Container: c.Name, Previous: c.State.Running != nil}
	if p.trouble.Kind == health.OutOfMemory {
		if limit := spec.Resources.Limits.Memory(); limit.IsZero() {
			p.say("container %s was OOMKilled: it has no memory limit, so its node ran out%s", c.Name, restarts)
			p.advise("set a memory request in %s that covers what it needs, or make it use less", p.author)
		} else {
			p.say("container %s was OOMKilled at its memory limit of %s%s", c.Name, limit, restarts)
			p.advise("raise the memory limit in %s, or make it use less", p.author)
		}
		return
	}
	p.likeness = joinIf(p.likeness != "", p.likeness, fmt.Sprint(exit.ExitCode))
	// A program that is told to stop ends with one of these codes. One that fails by itself fails its probes too.
	asIfStopped := slices.Contains([]int32{0, 137, 143}, exit.ExitCode)
	hooked := asIfStopped && spec.Lifecycle != nil && spec.Lifecycle.PostStart != nil
	if hooked && p.warned(ctx, p.obj, "FailedPostStartHook") != "" {
		p.say("the kubelet keeps stopping container %s%s: its postStart hook fails", c.Name, restarts)
		p.adviseOnHook()
		return
	}
	probed := asIfStopped && (spec.LivenessProbe != nil || spec.StartupProbe != nil)
	if probed {
		for _, w := range p.warningsOf(ctx, p.obj, "Unhealthy") {
			if !strings.HasPrefix(w.message, "Readiness") {
				p.say("the kubelet keeps stopping container %s%s: %s", c.Name, restarts, w.message)
				p.advise("correct the probe in %s, or give it more time; if the probe is right, read the log: %s", p.author, p.logCommand())
				return
			}
		}
	}
	meaning := exitCodes[exit.ExitCode]
	p.say("container %s ended with exit code %d%s%s", c.Name, exit.ExitCode, joinIf(meaning != "", ": ", meaning), restarts)
	switch code := exit.ExitCode; {
	case probed:
		p.advise("the kubelet may have stopped it for a failed liveness or startup probe; check those in %s, and read its log: %s", p.author, p.logCommand())
	case hooked:
		p.advise("the kubelet may have stopped it for a failed postStart hook; check that in %s, and read its log: %s", p.author, p.logCommand())
	case code == 0:
		p.advise("give it a command that stays in the foreground, or run it as a Job")
	case code == 126 || code == 127:
		p.advise("correct the command in %s, or use an image that has that program", p.author)
	default:
		p.advise("fix the error in its log: %s", p.logCommand())
	}
}

func (p podCase) logCommand() string {
	return fmt.Sprintf("kubectl logs -n %s %s -c %s%s", p.pod.Namespace, p.pod.Name, p.trouble.Container.Name, joinIf(p.logOf != nil && p.logOf.Previous, " --previous"))
}

func (p podCase) unready(ctx context.Context) {
	name, probe := health.AwaitedProbe(p.pod, *p.trouble.Container)
	var said string
	for _, w := range p.warningsOf(ctx, p.obj, "Unhealthy") {
		if rest, ok := strings.CutPrefix(w.message, strings.ToUpper(name[:1])+name[1:]+" probe failed:"); ok {
			said = cmp.Or(said, strings.TrimSpace(rest))
		}
	}
	p.say("container %s runs, but has not passed its %s probe (%s)%s", p.trouble.Container.Name, name, describeProbe(probe), joinIf(said != "", ": ", said))
	p.logOf = &corev1.PodLogOptions{Container: p.trouble.Container.Name}
	p.advise("check the probe in %s against what the program serves, and read its log: %s", p.author, p.logCommand())
}

func describeProbe(probe *corev1.Probe) string {
	switch {
	case probe.HTTPGet != nil:
		return fmt.Sprintf("GET %s on port %s", probe.HTTPGet.Path, probe.HTTPGet.Port.String())
	case probe.TCPSocket != nil:
		return "TCP port " + probe.TCPSocket.Port.String()
	case probe.GRPC != nil:
		return fmt.Sprint("gRPC port ", probe.GRPC.Port)
	}
	return "a command" // whose arguments may hold a password
}
