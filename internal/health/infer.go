package health

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// An Inference is what a person would make of a status.
type Inference struct {
	Report
	// Ended says that the object is the record of an attempt that has failed.
	Ended bool
	// Paused says that the object has been told to rest.
	Paused bool
	// Doubts are the signs of trouble that the report leaves out.
	Doubts []string
}

// A vocabulary matches the names of conditions, reasons and phases. It remembers, since a cluster has few of them.
func vocabulary(pattern string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	var known sync.Map
	return func(word string) bool {
		matches, ok := known.Load(word)
		if !ok {
			matches = compiled().MatchString(word)
			known.Store(word, matches)
		}
		return matches == true
	}
}

var (
	namesTrouble = vocabulary(`(?i)fail(ed|ing|ure|$)|error|degraded|(^|[^n])stalled|aborted|pressure|problem|deadlock|terminal|denied|rejected|missing|conflict|exceeded|broken|crash|` +
		`invalid|un(available|healthy|reachable|schedulable|recoverable)|not[ _]?(ready|found)|misconfigured|^(expired|lost|red|down|offline)$`)
	negated = vocabulary(`(^|[a-z])(No|Without)[A-Z]|Not(Fail|Degraded|Stalled|Exceeded)|^(?i:no )`)
	// namesSuccess is a condition that should be True, and namesEnd one that is True only when all is done.
	namesSuccess = vocabulary(`(Ready|Available|Synced|Healthy|Succeeded|Success|Successful|Accepted|Programmed|ResolvedRefs|Established|Reconciled|Installed|Valid|Validated|` +
		`Admitted|Bound|Provisioned|Initialized|Approved|Deployed|Released|Applied|Configured|Created|Completed?|UpToDate|Scheduled|Registered|Launched|Connected|Generated)$`)
	namesEnd = vocabulary(`(^|\.)(Succeeded|Completed?|Healthy|Programmed|ResolvedRefs|Established|Reconciled|ReconcileSuccess|(Resource)?Synced|Deployed|Installed|Successful)$`)

	// namesChange is a condition that is True while the object is not yet as its spec says, or makes do.
	namesChange = vocabulary(`(Creating|Provisioning|Updating|Upgrading|RollingOut|^Fallback)$`)
	// namesArrival is the reason by which Progressing, as a Deployment has it, says that the rollout is over.
	namesArrival = vocabulary(`(?i)available|complete|succe|ready|finished|deployed|reconciled|done`)

	phaseWell = vocabulary(`(?i)^(ready|running|active|available|healthy|succeeded|success(ful)?|completed?|bound|valid|deployed|installed|established|synced|green|ok|online|` +
		`operational|reconciled|done|finished)$|\bhealthy\b`)
	phaseBusy = vocabulary(`(?i)(creat|provision|initiali[sz]|updat|upgrad|install|deploy|start|stopp|scal|reconcil|delet|terminat|configur|prepar|process|restor|migrat|resiz|` +
		`sync|issu|attach|bootstrapp|roll|expand|sett|pend|wait)ing|progress|outofsync|^(new|queued|yellow)$`)
	phaseRests = vocabulary(`(?i)^(reconcile)?(paused|suspended|stopped|hibernat\w+)$`)
	phaseEnded = vocabulary(`(?i)^(failed|errored|invalid|expired|denied|aborted)$`)
	phaseOver  = vocabulary(`(?i)^(succeeded|success(ful)?|completed?|done|finished)$`)
	holdsPast  = vocabulary(`(?i)^(conditions|operationState)$|history|transitions$|timestamps$|^(last|previous)`)
	holdsPhase = vocabulary(`^(phase|state|status|health)$|[a-z](Phase|State|Status)$`)
)

// Failure reports whether a reason or a phase names trouble.
func Failure(word string) bool { return namesTrouble(word) && !negated(word) }

// signs is a status, sorted by what each part of it means.
type signs struct {
	// alarms name a failure. lacks are successes that are yet to come.
	alarms, lacks []Content
	// changes say that work is under way.
	changes []Content
	// done says that a condition reports the work as complete, and outdated that such a one is of an earlier spec.
	done, outdated bool
	phases         []phase
}

type phase struct {
	path, value, message string
}

func (p phase) report(state State) Report {
	return Report{State: state, Reason: p.value, Message: cmp.Or(p.message, p.path+" is "+p.value), Explains: p.message != ""}
}

// Infer judges an object of any operator's by its conditions of either polarity, its phases and its counts.
// More phases may be named by their paths. It answers Unknown where the status has no word that it knows.
func Infer(o Content, phasePaths ...string) Inference {
	s := signsOf(o, phasePaths)
	in := Inference{Report: s.judge(o)}
	if terse := in.Message == in.Reason || !in.Explains; terse && (in.State == Pending || in.State == Failed) && !in.Unseen() {
		in.Message = cmp.Or(s.detail(o), in.Message)
	}
	in.Ended = in.State != Ready && phaseEnded(in.Reason)
	in.Paused = phaseRests(in.Reason) || o.At("spec.suspend") == true || o.At("spec.paused") == true
	for _, c := range slices.Concat(s.alarms, s.lacks) {
		if said := c.Text("message"); !strings.Contains(in.Message, said) || said == "" && in.State == Ready {
			in.Doubts = append(in.Doubts, describe(c))
		}
	}
	switch in.State {
	case Unknown:
		in.Doubts = append(in.Doubts, phasesBelow("status", o.At("status"), Failure, maxNesting)...)
	case Ready:
		if against := s.against(o); len(against) > 0 {
			in.Report = Report{Message: "its status reads as ready, but " + against[0]}
			in.Doubts = slices.Concat(against[1:], in.Doubts)
		}
	case Pending, Failed:
	}
	return in
}

// against returns what contradicts a status that reads as ready. Any of it may be history, so it proves no failure either.
func (s signs) against(o Content) []string {
	var found []string
	// A run that has succeeded may have had steps that failed and were tried again.
	if _, over := s.phase(phaseOver); !over && o.Condition("Succeeded", "True") == nil && o.Condition("Complete", "True") == nil {
		found = slices.Concat(phasesBelow("status", o.At("status"), Failure, maxNesting), phasesBelow("status", o.At("status"), inProgress, maxNesting))
	}
	for _, c := range s.changes {
		found = append(found, describe(c))
	}
	if want, have := o.Number("spec.replicas", 0), readyReplicas(o); have >= 0 && have < want {
		found = append(found, fmt.Sprintf("%d of %d replicas are ready", have, want))
	}
	// Some write the generation as text, where others once wrote a hash.
	if observed, err := strconv.ParseInt(o.Text("status.observedGeneration"), 10, 64); err == nil && o.outdates(observed) {
		found = append(found, fmt.Sprintf("it is of generation %d, and the spec of %d", observed, o.Number("metadata.generation", 0)))
	}
	for _, field := range []string{"ready", "healthy", "pass", "passed", "success", "succeeded"} {
		if o.Part("status")[field] == false {
			found = append(found, "status."+field+" is false")
		}
	}
	return found
}

// readyReplicas is -1 if the status has no such count.
func readyReplicas(o Content) int64 {
	return o.Number("status.readyReplicas", o.Number("status.availableReplicas", -1))
}

const maxNesting = 4

// phasesBelow finds the phases, of an object and of its parts, that pass a test.
func phasesBelow(path string, value any, is func(string) bool, depth int) (found []string) {
	if depth == 0 {
		return nil
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, phasesBelow(path, item, is, depth-1)...)
		}
	case map[string]any:
		for _, field := range slices.Sorted(maps.Keys(value)) {
			switch text, isText := value[field].(string); {
			case holdsPast(field):
			case !isText:
				found = append(found, phasesBelow(path+"."+field, value[field], is, depth-1)...)
			case holdsPhase(field) && is(text):
				found = append(found, joined(path+"."+field+" is "+text, messageIn(value)))
			}
		}
	}
	return found
}

func inProgress(value string) bool { return phaseBusy(value) && !phaseWell(value) }

func describe(c Content) string {
	return joined(c.Text("type")+" is "+cmp.Or(c.Text("status"), "True"), cmp.Or(c.Text("message"), c.Text("reason")))
}

func signsOf(o Content, phasePaths []string) (s signs) {
	status, conditions := o.Part("status"), o.Items("status.conditions")
	for _, field := range slices.Sorted(maps.Keys(status)) {
		if holdsPhase(field) {
			phasePaths = append(phasePaths, "status."+field, "status."+field+".status", "status."+field+".phase", "status."+field+".state")
		}
		// A route has conditions for each of its parents, and a gateway for each listener.
		if field == "parents" || field == "ancestors" || field == "listeners" || field == "ingress" {
			for _, part := range status.Items(field) {
				conditions = append(conditions, part.Items("conditions")...)
			}
		}
	}
	for _, path := range phasePaths {
		if value := o.Text(path); value != "" {
			beside := o.Part(path[:strings.LastIndex(path, ".")])
			s.phases = append(s.phases, phase{path, value, cmp.Or(o.Text(path+"Reason"), o.Text(path+"Message"), messageIn(beside))})
		}
	}
	for _, c := range conditions {
		name, is := c.Text("type"), cmp.Or(c.Text("status"), "True") // some list only what is so
		switch {
		case o.outdates(c.Number("observedGeneration", 0)):
			s.outdated = s.outdated || namesEnd(name) || name == "Accepted" || name == "Valid"
		case Failure(name):
			if is == "True" {
				s.alarms = append(s.alarms, c)
			}
		case Failure(c.Text("reason")) && (is != "True" || name == "Complete" || name == "Completed"), is == "False" && (name == "Healthy" || name == "Succeeded"):
			s.alarms = append(s.alarms, c)
		case is != "True" && namesSuccess(name):
			s.lacks = append(s.lacks, c)
		case is == "True" && namesChange(name), name == "Progressing" && is != "False" && !namesArrival(c.Text("reason")) && phaseBusy(c.Text("message")):
			s.changes = append(s.changes, c)
		case is == "True" && name == "Synced" && c["reason"] == "ReconcileSuccess": // which says only that the controller has run
		case is == "True" && namesEnd(name):
			s.done = true
		}
	}
	return s
}

// messageIn returns the explanation that stands beside a phase.
func messageIn(part Content) string {
	for _, field := range []string{"failureMessage", "errorMessage", "error", "error.message", "lastError", "message", "reason", "failureReason", "description"} {
		if said := part.Text(field); said != "" {
			return said
		}
	}
	return ""
}

// detail returns the best explanation for an object whose summary has none.
func (s signs) detail(o Content) string {
	for _, c := range slices.Concat(s.alarms, s.lacks) {
		if said := c.Text("message"); said != "" {
			return said
		}
	}
	return messageIn(o.Part("status"))
}

func (s signs) phase(is func(string) bool) (phase, bool) {
	if i := slices.IndexFunc(s.phases, func(p phase) bool { return is(p.value) }); i >= 0 {
		return s.phases[i], true
	}
	return phase{}, false
}

func (s signs) judge(o Content) Report {
	summary := byConditions(o)
	if summary.Unseen() && o.Condition("Ready", "True").Number("observedGeneration", 0) > 0 { // the condition's own generation counts
		summary = ready
	}
	if c := o.Condition("Available", "False"); c != nil && summary == c.report(Pending) && o.Number("spec.replicas", -1) == 0 { // as it is meant to be
		summary = ready
	}
	if summary.State == Failed || summary.State == Pending && !summary.Unseen() {
		return summary
	}
	// An alarm from before the object became ready is history.
	readySince := o.Condition("Ready", "True").Time("lastTransitionTime")
	alarms := slices.DeleteFunc(slices.Clone(s.alarms), func(c Content) bool {
		at := c.Time("lastTransitionTime")
		return !at.IsZero() && at.Before(readySince) || summary.State == Ready && namesSuccess(c.Text("type")) && c["type"] != "Healthy" && c["type"] != "ResolvedRefs"
	})
	// A verdict on an earlier spec is not final.
	final := func(ended bool) State {
		if ended && !summary.Unseen() {
			return Failed
		}
		return Pending
	}
	if len(alarms) > 0 {
		c := mostTelling(alarms)
		return c.report(final(c["type"] == "Failed" || c["type"] == "Succeeded" && c["status"] == "False"))
	}
	if p, ok := s.phase(Failure); ok {
		return p.report(final(p.path == "status.phase" && p.value == "Failed"))
	}
	// Available may be True all through a rollout.
	if want, updated := o.Number("spec.replicas", 0), o.Number("status.updatedReplicas", -1); updated >= 0 && !summary.Unseen() && o.Condition("Ready", "True") == nil {
		if r := rollout(want, updated, o.Number("status.availableReplicas", want), o.Number("status.replicas", want)); r.State != Ready && want > 0 {
			return r
		}
	}
	switch {
	case summary.State != Unknown:
		return summary
	case s.outdated && !s.done:
		return pending(unseen)
	}
	return s.judgeWithoutSummary(o)
}

func (s signs) judgeWithoutSummary(o Content) Report {
	if p, ok := s.phase(func(value string) bool { return phaseRests(value) || inProgress(value) }); ok {
		return p.report(Pending)
	}
	if said := cmp.Or(o.Text("status.failureMessage"), o.Text("status.errorMessage"), o.Text("status.error"), o.Text("status.error.message")); said != "" {
		return Report{State: Pending, Message: said, Explains: true}
	}
	if len(s.lacks) > 0 {
		return mostTelling(s.lacks).report(Pending)
	}
	if want, have := o.Number("spec.replicas", 0), readyReplicas(o); have >= 0 && have < want {
		return pending("%d of %d replicas are ready", have, want)
	}
	for _, path := range []string{"status.ready", "status.readyToUse", "status.healthy"} {
		if is, ok := o.At(path).(bool); ok && is {
			return ready
		} else if ok {
			return pending("%s is false", path)
		}
	}
	// One phase that it does not know is enough to leave the question open.
	// So is Running, for something that has a start and so may have an end.
	timed := o.Text("status.startedAt") != "" || o.Text("status.startTime") != ""
	if p, ok := s.phase(func(value string) bool { return !phaseWell(value) || timed && strings.EqualFold(value, "Running") }); ok {
		return Report{Message: joined(fmt.Sprintf("%s is %s", p.path, p.value), p.message)}
	}
	switch conditions := o.Items("status.conditions"); {
	case s.done || len(s.phases) > 0:
		return ready
	case len(conditions) > 0:
		return Report{Message: "no condition says whether it works; " + describe(conditions[len(conditions)-1])}
	case len(o.Part("status")) > 0:
		return Report{Message: "its status has no condition or phase"}
	}
	return Report{Message: "it has no status"}
}
