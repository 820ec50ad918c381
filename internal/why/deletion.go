package why

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/inuse"
)

// deletion links an object that is terminating to what it waits for.
func (e *Explainer) deletion(ctx context.Context, f *Finding) {
	finalizers := f.obj.meta.GetFinalizers()
	e.followAll(ctx, f, e.named(f.Message))
	switch has := func(finalizer string) bool { return slices.Contains(finalizers, finalizer) }; {
	case f.name.Resource == namespaces:
		e.emptying(ctx, f)
	case has(metav1.FinalizerDeleteDependents):
		e.followAll(ctx, f, e.dependantsOf(ctx, f.obj, anyResource))
	case has("customresourcecleanup.apiextensions.k8s.io"):
		plural, group, _ := strings.Cut(f.name.Key.Name, ".")
		q := query{resource: groupResource{Group: group, Resource: plural}}
		e.list(ctx, q)
		e.followAll(ctx, f, namesOf(e.listings[q].objects))
	case has("kubernetes.io/pvc-protection"):
		for _, pod := range e.usersOf(ctx, f.obj) {
			if pod.Text("spec.nodeName") != "" {
				f.say("a pod still uses it")
				e.heldBy(ctx, f, pod, "it still uses the claim "+f.name.Key.Name)
			}
		}
	case has("kubernetes.io/pv-protection") && f.obj.Text("status.phase") == "Bound":
		if claim, err := e.get(ctx, ref(claims, f.obj.Text("spec.claimRef.namespace"), f.obj.Text("spec.claimRef.name"))); err == nil {
			e.heldBy(ctx, f, claim, "it is still bound to the volume "+f.name.Key.Name)
		}
	case f.name.Resource == pods:
		if said := e.warned(ctx, f.obj, "FailedKillPod", "FailedPreStopHook"); !e.followNode(ctx, f) && len(finalizers) == 0 {
			f.say("%s", said)
			f.advise("no finalizer holds it: check that its node is up, and read the log of the kubelet on %s, which must end it", f.obj.Text("spec.nodeName"))
		}
		if end := f.obj.meta.GetDeletionTimestamp().Time; end.After(e.now) && !f.explained() {
			f.idle = true
			f.advise("wait: its grace period ends in %s", age(end, e.now))
		}
	case f.obj.Text("status.detachError.message") != "":
		f.say("%s", f.obj.Text("status.detachError.message"))
	case len(f.links) > 0 || f.byBelay || f.Reason == inuse.ReasonInUse || f.obj.resource.inert():
	case !e.followRefusal(ctx, f, f.Message):
		// An operator's finalizer often waits for the objects that it has deleted.
		for _, child := range e.explainAll(ctx, e.dependantsOf(ctx, f.obj, mayBeInTrouble)) {
			if child.terminating() {
				f.link(child, false)
			}
		}
		if !f.explained() {
			e.followMessage(ctx, f, nil)
		}
	}
}

// heldBy links f to an object that must go first.
func (e *Explainer) heldBy(ctx context.Context, f *Finding, holder *object, how string) {
	if holder.meta.GetDeletionTimestamp() != nil {
		e.follow(ctx, f, holder.name)
		return
	}
	cause := f.blame(holder, "%s", how)
	cause.likeness = how + " in " + f.name.Key.Namespace
	if author := e.authored(ctx, cause, f.name); author != holder.name {
		cause.advise("scale down or delete %s, or take the volume out of it", author)
	} else {
		cause.advise("if it is no longer needed: kubectl delete %s", target(holder.name))
	}
}

// emptying links a namespace to what remains in it, and to the API services without which it cannot be emptied.
func (e *Explainer) emptying(ctx context.Context, f *Finding) {
	all, _ := e.all(ctx, apiServices, "")
	e.follow(ctx, f, namesOf(all)...)
	if c := f.obj.Condition("NamespaceDeletionContentFailure", "True"); c != nil {
		f.say("%s", c.Text("message"))
		e.followRefusal(ctx, f, f.Message)
	}
	e.survey(ctx, f.name.Key.Name, false, anyResource)
	var held, others []status.Ref
	for name, r := range e.objects {
		if name.Key.Namespace == f.name.Key.Name && r.obj != nil && len(r.obj.meta.GetFinalizers()) > 0 {
			held = append(held, name)
		} else if name.Key.Namespace == f.name.Key.Name && r.obj != nil {
			others = append(others, name)
		}
	}
	e.followAll(ctx, f, append(sortRefs(held), sortRefs(others)...))
	// What has yet to be deleted does not hold the namespace, whatever else is wrong with it.
	if slices.ContainsFunc(f.links, func(l link) bool { return l.to.terminating() || l.to.name.Key.Namespace != f.name.Key.Name }) {
		f.links = slices.DeleteFunc(f.links, func(l link) bool { return l.to.name.Key.Namespace == f.name.Key.Name && !l.to.terminating() })
	} else {
		f.links = slices.DeleteFunc(f.links, func(l link) bool { return l.to.troubled() })
	}
	f.dropIndirect()
	if f.remedy == "" && len(f.obj.meta.GetFinalizers()) == 0 {
		f.advise("if this lasts, check that kube-controller-manager is running, and read its log")
	}
}

// dropIndirect keeps only the causes that are not the cause of another.
func (f *Finding) dropIndirect() {
	for i := len(f.links) - 1; i >= 0; i-- {
		reached := map[*Finding]bool{f: true}
		var visit func(links []link)
		visit = func(links []link) {
			for _, l := range links {
				if !reached[l.to] {
					reached[l.to] = true
					visit(l.to.links)
				}
			}
		}
		if visit(slices.Concat(f.links[:i], f.links[i+1:])); reached[f.links[i].to] {
			f.links = slices.Delete(f.links, i, i+1)
		}
	}
}

func mayBeInTrouble(r resource) bool { return !r.inert() }

// dependantsOf returns the objects that name obj as an owner, among the resources that pass a test.
func (e *Explainer) dependantsOf(ctx context.Context, obj *object, wanted func(resource) bool) []status.Ref {
	e.survey(ctx, obj.namespace(), false, wanted)
	return sortRefs(slices.Clone(e.dependants[obj.meta.GetUID()]))
}

// noteDeletion says who holds an object that is terminating, and which of its owners are gone.
func (e *Explainer) noteDeletion(ctx context.Context, f *Finding) {
	if !f.terminating() {
		return
	}
	for _, finalizer := range f.obj.meta.GetFinalizers() {
		if manager := f.obj.managerOf(finalizer); manager != "" {
			f.note("finalizer %s, set by %s", finalizer, manager)
		} else {
			f.note("finalizer %s", finalizer)
		}
	}
	for _, owner := range f.obj.meta.GetOwnerReferences() {
		if _, gone := e.owner(ctx, f.obj, owner); gone {
			f.note("its owner, %s %s, is gone", owner.Kind, owner.Name)
		}
	}
}
