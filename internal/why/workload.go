package why

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/internal/health"
	"github.com/belay-k8s/belay/internal/status"
)

// selectedBy returns the objects of a resource that have the matchLabels of obj's selector.
func (e *Explainer) selectedBy(ctx context.Context, obj *object, resource groupResource) []*object {
	all, _ := e.matching(ctx, resource, obj.namespace(), texts(obj.Part("spec.selector.matchLabels")))
	return all
}

// childrenOf returns the objects of a resource that a workload controls, newest first.
func (e *Explainer) childrenOf(ctx context.Context, obj *object, resource groupResource) []*object {
	all := slices.DeleteFunc(e.selectedBy(ctx, obj, resource), func(child *object) bool { return !metav1.IsControlledBy(child.meta, obj.meta) })
	slices.SortFunc(all, func(a, b *object) int { return cmp.Or(b.created().Compare(a.created()), compareRefs(a.name, b.name)) })
	return all
}

func (e *Explainer) deployment(ctx context.Context, f *Finding) {
	if f.State.well() {
		return
	}
	unavailable := f.obj.Condition("Available", "False")
	f.Since, f.Reason = cmp.Or(unavailable.Time("lastTransitionTime"), f.Since), cmp.Or(f.Reason, Printable(unavailable.Text("reason")))
	sets := e.childrenOf(ctx, f.obj, replicaSets)
	if failure := f.obj.Condition("ReplicaFailure", "True"); failure != nil {
		f.sayRefused(failure.Text("message"))
	}
	switch halted := f.obj.Condition("Progressing", "False"); {
	case halted.Text("reason") == "ReplicaSetCreateError":
		f.say("%s", halted.Text("message"))
		e.followRefusal(ctx, f, f.Message)
	case e.follow(ctx, f, namesOf(sets)...):
		if slices.ContainsFunc(sets, func(set *object) bool {
			return set.Number("status.availableReplicas", 0) > 0 && e.explain(ctx, set.name).State.well()
		}) {
			f.note("the pods of an earlier revision still serve; to go back to it: kubectl rollout undo %s", target(f.name))
		}
	case f.obj.At("spec.paused") == true:
		f.State, f.idle = Paused, true
		f.say("its rollout is paused: %s", f.Message)
		f.advise("kubectl rollout resume %s", target(f.name))
	case !e.refused(ctx, f):
		f.noCauseFound()
	}
}

// workload explains a ReplicaSet, a StatefulSet or a DaemonSet by its pods or, if there are too few, by what refuses them.
func (e *Explainer) workload(ctx context.Context, f *Finding) {
	if f.State.well() {
		if f.name.Resource == daemonSets && f.obj.Number("status.desiredNumberScheduled", 0) == 0 {
			f.note("no node matches it, so it has no pods")
		}
		return
	}
	children := e.childrenOf(ctx, f.obj, pods)
	// A pod that has failed has been replaced, and tells only why none lasts.
	live := slices.DeleteFunc(slices.Clone(children), func(pod *object) bool { return pod.Text("status.phase") == "Failed" })
	found := e.follow(ctx, f, namesOf(live)...)
	tooFew := int64(len(live)) < f.obj.Number("status.desiredNumberScheduled", f.obj.Number("spec.replicas", 1))
	switch {
	case tooFew && (!found || f.obj.Condition("ReplicaFailure", "True") != nil) && e.refused(ctx, f):
	case found, tooFew && e.follow(ctx, f, namesOf(children)...):
	default:
		f.noCauseFound()
	}
}

// betweenCrashes finds the pods in a crash loop that a workload counts as available, because they are up just now.
// Only the object that is asked about is worth the list of pods; a survey finds such pods by themselves.
func (e *Explainer) betweenCrashes(ctx context.Context, f *Finding) {
	all := slices.DeleteFunc(e.selectedBy(ctx, f.obj, pods), func(pod *object) bool {
		return !restarted(pod) || pod.Text("status.phase") != "Running" || pod.meta.GetDeletionTimestamp() != nil ||
			!slices.ContainsFunc(e.ownersOf(ctx, pod), func(owner *object) bool { return owner.name == f.name })
	})
	if e.follow(ctx, f, namesOf(all)...) {
		f.fault("it counts its pods as available, but they keep restarting")
	}
}

func (f *Finding) noCauseFound() {
	f.mute = true
	f.advise("no pod shows a cause; if this lasts, check that kube-controller-manager is running, and see: kubectl describe %s", target(f.name))
}

var refusalPrefix = pattern(`^(\(combined from similar events\): )?(Error creating: |[cC]reate Pod \S+ in StatefulSet \S+ failed error: )?(pods "[^"]*" is forbidden: )?`)

func (f *Finding) sayRefused(said string) {
	f.say("its pods cannot be created: %s", refusalPrefix().ReplaceAllString(said, ""))
}

// refused finds out why a workload's pods cannot be created, and reports whether they cannot.
func (e *Explainer) refused(ctx context.Context, f *Finding) bool {
	said := f.obj.Condition("ReplicaFailure", "True").Text("message")
	if said == "" {
		said = e.warned(ctx, f.obj, "FailedCreate")
	}
	template := f.obj.Part("spec.template.spec")
	var needs []status.Ref
	for resource, name := range map[groupResource]string{priorityClasses: template.Text("priorityClassName"), runtimeClasses: template.Text("runtimeClassName")} {
		if name != "" {
			needs = append(needs, ref(resource, "", name))
		}
	}
	needs = append(sortRefs(needs), f.obj.beside(serviceAccounts, cmp.Or(template.Text("serviceAccountName"), "default")))
	lacks := e.follow(ctx, f, needs...)
	if said != "" {
		f.sayRefused(said)
		if !e.followRefusal(ctx, f, said) && !lacks {
			f.advise("%s", cmp.Or(remedyFor(said), "correct the pod template, as the message says"))
		}
		return true
	}
	// The events have expired.
	if !lacks {
		all, _ := e.all(ctx, quotas, f.obj.namespace())
		for _, quota := range e.explainAll(ctx, namesOf(all)) {
			if quota.troubled() && slices.ContainsFunc(usedUp(quota.obj), limitsPods().MatchString) {
				f.link(quota, true)
			}
		}
	}
	return f.explained()
}

var limitsPods = pattern(`^(count/)?pods$|cpu|memory|ephemeral|gpu`)

func usedUp(quota *object) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(quota.Part("status.hard"))) {
		if used := amount(quota.Part("status.used"), name); used.Cmp(amount(quota.Part("status.hard"), name)) >= 0 {
			names = append(names, name)
		}
	}
	return names
}

func (e *Explainer) quota(_ context.Context, f *Finding) {
	var full []string
	for _, name := range usedUp(f.obj) {
		used, hard := amount(f.obj.Part("status.used"), name), amount(f.obj.Part("status.hard"), name)
		full = append(full, name+": "+used.String()+" of "+hard.String())
	}
	if len(full) > 0 {
		f.fault("it is used up (%s)", strings.Join(full, ", "))
		f.adviseOnQuota()
		f.idle = true // a limit is no trouble until something is refused
	}
}

func (f *Finding) adviseOnQuota() {
	f.advise("free some of it, or raise it: kubectl edit %s", target(f.name))
}

func (e *Explainer) job(ctx context.Context, f *Finding) {
	if f.State.well() {
		return
	}
	if f.ended = f.State == Stalled; f.obj.At("spec.suspend") == true && !f.ended {
		f.State, f.idle = Paused, true
		f.advise("if no job queue is to resume it, set spec.suspend to false")
		return
	}
	children := e.childrenOf(ctx, f.obj, pods)
	live := slices.DeleteFunc(slices.Clone(children), hasEnded)
	switch {
	case f.ended:
		f.note("a failed Job does not run again: after the fix, delete it and create it anew")
		if !e.follow(ctx, f, namesOf(children)...) {
			f.advise("its pods are gone, and their logs with them; run it again, with restartPolicy Never so that they stay")
		}
		if f.Reason == "DeadlineExceeded" {
			f.links = slices.DeleteFunc(f.links, func(l link) bool { return l.to.terminating() }) // they are being stopped for it
			f.advise("raise activeDeadlineSeconds, or run it again and see what it waits for")
		}
	case e.follow(ctx, f, namesOf(live)...):
	case len(live) > 0:
		f.State, f.idle = Waiting, true
		f.say("it is running")
		f.advise("wait for it, or see how far it is: kubectl logs %s", target(f.name))
	case !e.refused(ctx, f) && !e.follow(ctx, f, namesOf(children)...):
		f.noCauseFound()
	}
}

// cronJob judges by the latest Job that has ended, and by those that are at work.
func (e *Explainer) cronJob(ctx context.Context, f *Finding) {
	if f.State = Ready; f.obj.At("spec.suspend") == true {
		f.State, f.idle = Paused, true
		f.say("it is suspended")
		f.advise("to have it run again, set spec.suspend to false")
		return
	}
	for _, child := range e.childrenOf(ctx, f.obj, jobs) {
		run := e.explain(ctx, child.name)
		switch {
		case run.idle && f.obj.Text("spec.concurrencyPolicy") == "Forbid":
			f.note("no new run starts until %s ends, which began %s ago", run.name, age(e.now, child.created()))
		case run.troubled() && !run.idle && !run.terminating() && !child.created().Before(f.obj.Time("status.lastSuccessfulTime")):
			f.fault("its latest run has not succeeded")
			f.link(run, false)
		}
		if run.ended || run.State.well() {
			break
		}
	}
	for _, w := range e.warningsOf(ctx, f.obj, "FailedCreate") {
		if f.State.well() && w.at.After(f.obj.Time("status.lastScheduleTime")) {
			f.fault("%s", w.message)
			e.followRefusal(ctx, f, w.message)
		}
	}
}

var (
	missingRequest = pattern(`missing request for (\w+)`)
	metricsGroup   = pattern(`could not find the requested resource \(get \S*?((custom\.|external\.)?metrics\.k8s\.io)\)|no (custom) metrics API`)
)

func (e *Explainer) autoscaler(ctx context.Context, f *Finding) {
	broken := firstOf(f.obj.Condition("AbleToScale", "False"), f.obj.Condition("ScalingActive", "False"))
	switch limited := f.obj.Condition("ScalingLimited", "True"); {
	case broken != nil:
		f.takeCondition(NotReady, broken)
		f.idle = f.Reason == "ScalingDisabled" || strings.HasPrefix(f.Reason, "Backoff")
	case len(f.obj.Items("status.conditions")) == 0:
		f.State = Unobserved
		f.say("no controller has seen it")
	case limited.Text("reason") == "TooManyReplicas":
		f.note("it would scale further, but maxReplicas is %d", f.obj.Number("spec.maxReplicas", 0))
		fallthrough
	default:
		f.State = Ready
		return
	}
	scaled, known := e.resolve(f.obj, "scaleTargetRef", f.obj.Part("spec.scaleTargetRef"))
	switch request, group := missingRequest().FindStringSubmatch(f.Message), metricsGroup().FindStringSubmatch(f.Message); {
	case known && e.absent(ctx, scaled):
		e.follow(ctx, f, scaled)
	case f.idle:
		f.advise("it scales nothing while its target has no replicas; scale that up if it is wanted")
	case request != nil:
		f.advise("give every container of %s a request for %s", scaled, request[1])
	case e.followRefusal(ctx, f, f.Message):
	case group != nil:
		f.advise("nothing serves those metrics: install %s", map[bool]string{true: "metrics-server", false: "an adapter for them"}[group[1] == "metrics.k8s.io"])
	case known && e.follow(ctx, f, scaled):
	default:
		f.advise("check its scaleTargetRef, and that its metrics exist: kubectl describe %s", target(f.name))
	}
}

func (e *Explainer) disruptionBudget(ctx context.Context, f *Finding) {
	healthy, desired := f.obj.Number("status.currentHealthy", 0), f.obj.Number("status.desiredHealthy", 0)
	if f.obj.Number("status.disruptionsAllowed", 0) > 0 || f.obj.Number("status.expectedPods", 0) == 0 {
		return
	}
	f.fault("it allows no eviction, so a drain would wait: %d pods are healthy, and it demands %d", healthy, desired)
	f.advise("add a replica, or relax the budget")
	f.idle = true // the pods speak for themselves
	if selector := health.SelectorAt(f.obj.Content); selector != nil {
		e.follow(ctx, f, namesOf(slices.DeleteFunc(e.selectedBy(ctx, f.obj, pods), func(pod *object) bool { return !selector.Matches(labelsOf(pod)) }))...)
	}
}
