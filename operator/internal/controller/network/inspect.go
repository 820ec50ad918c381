package network

import (
	"context"
	"errors"
	"strings"

	nadv1 "github.com/k8snetworkplumbingwg/network-attachment-definition-client/pkg/apis/k8s.cni.cncf.io/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/multus"
)

// eventPodField is also a field that the API server selects on, so a live read works the same.
const eventPodField = "involvedObject.uid"

func eventPod(obj client.Object) []string {
	if event, ok := obj.(*corev1.Event); ok && carriesCause(event) {
		return []string{string(event.InvolvedObject.UID)}
	}
	return nil
}

// An inspection is one pass's reads. A read that fails is noted and the pass goes on, so that other pods are still checked.
type inspection struct {
	c               belay.Client
	multusNamespace string
	policy          policy
	definitions     definitions
	// unread is the first read that failed.
	unread error
}

// A finding is the result for one pod.
type finding struct {
	pod     *corev1.Pod
	intent  intent
	met     []multus.Match
	problem *problem
}

func (r *controller) inspection(c belay.Client, pol policy) *inspection {
	return &inspection{c: c, multusNamespace: r.multusNamespace, policy: pol, definitions: definitions{}}
}

func (in *inspection) pod(ctx context.Context, pod *corev1.Pod) finding {
	f := finding{pod: pod}
	if f.intent, f.problem = intentOf(pod, in.policy.networks, in.multusNamespace); f.problem == nil {
		in.define(ctx, f.intent.all())
		f.met, f.problem = diagnose(pod, f.intent, in.definitions, in.policy, in.c.Now())
	}
	if f.problem != nil && !f.problem.graceEnds.IsZero() {
		in.c.RecheckAfter(f.problem.graceEnds.Sub(in.c.Now()))
	}
	return f
}

func (in *inspection) define(ctx context.Context, requests []multus.Request) {
	for _, r := range requests {
		if _, known := in.definitions[r.Network]; known {
			continue
		}
		var nad nadv1.NetworkAttachmentDefinition
		switch err := in.c.Get(ctx, r.Network, &nad); {
		case err == nil:
			in.definitions[r.Network] = definitionOf(&nad)
		case meta.IsNoMatchError(err):
			in.definitions[r.Network] = withoutMultus(r.Network)
		case apierrors.IsNotFound(err):
			in.definitions[r.Network] = absentDefinition(r.Network)
		default:
			in.definitions[r.Network] = definition{}
			in.note(err)
		}
	}
}

// explain looks for a problem's cause in the pod's events, which are the only place where it appears.
func (in *inspection) explain(ctx context.Context, f finding) {
	if !f.problem.settingUp {
		return
	}
	var events corev1.EventList
	in.note(in.c.List(ctx, &events, client.InNamespace(f.pod.Namespace), client.MatchingFields{eventPodField: string(f.pod.UID)}))
	f.problem.explain(events.Items, f.intent, in.definitions)
}

func (in *inspection) note(err error) {
	if in.unread == nil {
		in.unread = err
	}
}

// outcome turns a problem into what the pass returns, along with any read that failed.
func (in *inspection) outcome(p *problem, message string) error {
	wait := belay.Wait(p.reason, "%s", message).Deadline(in.policy.timeout)
	switch {
	case p.final:
		return errors.Join(in.unread, belay.Stall(p.reason, "%s", message))
	case p.reason == v1alpha1.ReasonWaitingForScheduling:
		wait = wait.NoDeadline()
	case !p.deadline.IsZero():
		wait = wait.Since(p.deadline.Add(-in.policy.timeout))
	}
	return errors.Join(in.unread, wait)
}

func clip(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}
