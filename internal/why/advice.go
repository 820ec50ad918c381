package why

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/inuse"
)

// pattern compiles on first use, since most runs need few of them.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// remedies are for the errors that any controller may meet. The first that matches is given.
var remedies = []struct {
	says   func() *regexp.Regexp
	remedy string
}{
	{pattern(`violates PodSecurity`), "set the securityContext that the message asks for, or lower the namespace's pod-security level"},
	{pattern(`admission webhook .* denied|ValidatingAdmissionPolicy .* denied`), "change the object to meet the policy that refuses it, or have it exempted"},
	{pattern(`failed quota: .*must specify`), "give every container the requests and limits that the quota demands"},
	{pattern(`(minimum|maximum) \S+ usage per`), "bring the requests and limits within the namespace's LimitRange"},
	{pattern(`is forbidden: User .* cannot`), "grant that user the right with a Role and a RoleBinding"},
	{pattern(`no matches for kind|could not find the requested resource`), "install the CRD of that kind, or correct the apiVersion"},
	{pattern(`(?i)field is immutable`), "undo the change to that field, or delete the object so that it is made again"},
	{pattern(`(?i)x509|tls: `), "renew the server's certificate, or give the client the right CA"},
	{pattern(`(?i)rate.?limit|too ?many ?requests|throttl|\b429\b`), "wait for the rate limit to pass, or have it raised"},
	{pattern(`(?i)expired.?token|token.{0,12}expired|unauthori[sz]ed|unauthenticated|authentication (failed|required)|invalid.{0,12}(credentials|token)|\b401\b`), "renew or correct the credentials that it uses"},
	{pattern(`(?i)access.?denied|permission.?denied|not authori[sz]ed|\b403\b`), "give the account that it uses the missing permission"},
	{pattern(`(?i)quota.{0,40}exceeded|limit.?exceeded|insufficient.{0,20}capacity`), "raise that limit at the provider, or ask for less"},
	{pattern(`(?i)no such host|server misbehaving`), "correct the host name, or the DNS that should resolve it"},
	{pattern(`(?i)connection refused|i/o timeout|no route to host|network is unreachable`), "check that the server is up, and that the cluster can reach it"},
	{pattern(`(?i)invalid.?(parameter|argument|value|spec)|validation.?(failed|error)|is invalid`), "correct the value that the message names in its spec"},
}

func remedyFor(message string) string {
	for _, r := range remedies {
		if r.says().MatchString(message) {
			return r.remedy
		}
	}
	return ""
}

// advice says what to do about a root cause, which the path leads to. If thorough, it may read more to say it better.
// A command comes last, so that it can be copied.
func (e *Explainer) advice(ctx context.Context, f *Finding, path []*Finding, thorough bool) string {
	it, remedy := target(f.name), ""
	if f.remedy == "" && f.State != NotFound {
		remedy = remedyFor(f.Message)
	}
	fix := cmp.Or(remedy, "fix what the message reports")
	var text string
	switch {
	case f.explained(): // by nothing but the objects above it
		text = "these objects wait for each other: remove one of the dependencies"
	case f.remedy != "":
		text = f.remedy
	case f.State == NotFound:
		text = e.adviceForMissing(ctx, f, path, thorough)
	case f.State == Unreadable:
		text = "ask someone who may read it to run: kubectl belay why " + it
	case f.Unsure:
		text = "read its status and events yourself: kubectl describe " + it
	case f.State == Paused && strings.Contains(f.Message, status.AnnotationPaused):
		text = "kubectl belay resume " + it
	case f.State == Paused:
		text = "if the pause is no longer wanted, end it: kubectl edit " + it
	case f.State == Unobserved:
		text = fmt.Sprintf("check that the controller of %s is running, and read its log", f.name.Resource)
	case f.Step != "":
		text = fmt.Sprintf("%s; or, if what the step would do may be left undone: kubectl annotate %s %s", fix, it, word(status.AnnotationAbandon+"="+f.Step))
	case f.State == Terminating && f.Reason == inuse.ReasonInUse:
		text = "delete the objects that use it, or point them elsewhere"
	case f.State == Terminating:
		text = cmp.Or(remedy, "check that the controller of each finalizer is running, and read its log") + "; removing a finalizer by hand skips its cleanup"
	case f.byBelay && f.State == Stalled:
		text = fix + "; it runs again when you edit it or what it reads, or with: kubectl belay retry " + it
	case f.byBelay && f.State != Waiting:
		text = fix + "; it then recovers by itself, or at once with: kubectl belay retry " + it
	case f.State == Waiting:
		text = "nothing yet, unless what it waits for will not come"
	default:
		text = adviceForAnyOperators(f, remedy)
	}
	return Printable(text)
}

func adviceForAnyOperators(f *Finding, remedy string) string {
	known := operatorOf(f.obj.resource)
	for _, r := range known.remedies {
		if strings.Contains(f.Message, r[0]) {
			remedy = r[1]
			break
		}
	}
	switch {
	case remedy == "" && vague(f.Message):
		return fmt.Sprintf("its status says no more, so read the log of the controller of %s, and its events: kubectl events %s", f.name.Resource, strings.Replace(target(f.name), f.name.Resource.String()+"/", "--for "+f.name.Resource.String()+"/", 1))
	case known.retry != "":
		return fmt.Sprintf("%s; then, to try again at once: kubectl annotate --overwrite %s %s", cmp.Or(remedy, "fix what the message reports"), target(f.name), known.retry)
	}
	return cmp.Or(remedy, "fix what the message reports; its spec and events are in: kubectl describe "+target(f.name))
}

func (e *Explainer) adviceForMissing(ctx context.Context, f *Finding, path []*Finding, thorough bool) string {
	text := "create it, or correct its name where it is used"
	if len(path) > 0 {
		text = fmt.Sprintf("create it, or correct its name in %s", e.authored(ctx, path[len(path)-1], f.name))
	}
	if !thorough {
		return text
	}
	// An Issuer and a ClusterIssuer, like many such pairs, are told apart only by a kind that is easily left out.
	if r, served := e.resources[f.name.Resource]; served {
		if twin, served := e.byKind(schema.GroupKind{Group: r.Group, Kind: "Cluster" + r.kind}); served && !twin.namespaced {
			if slices.ContainsFunc(e.sample(ctx, twin.GroupResource(), ""), func(obj *object) bool { return obj.name.Key.Name == f.name.Key.Name }) {
				return fmt.Sprintf("%s (there is a %s of that name: if that is meant, set the reference's kind)", text, twin.kind)
			}
		}
	}
	var names []string
	for _, obj := range e.sample(ctx, f.name.Resource, f.name.Key.Namespace) {
		names = append(names, obj.name.Key.Name)
	}
	if near := nearest(f.name.Key.Name, names); near != "" {
		return fmt.Sprintf("%s (there is one named %s)", text, near)
	} else if len(names) > 0 && strings.HasSuffix(f.name.Resource.Resource, "classes") {
		return fmt.Sprintf("%s (there are: %s)", text, status.Few(names, 4, ", "))
	}
	return text
}

// authored returns the object that a person edits to change what f refers to: a pod's workload, or an owner that hands the reference down.
func (e *Explainer) authored(ctx context.Context, f *Finding, referent status.Ref) status.Ref {
	name := f.name
	for _, owner := range e.ownersOf(ctx, f.obj) {
		templated := slices.Contains([]groupResource{pods, replicaSets, jobs}, name.Resource) && owner.name.Resource != nodes
		if !templated && !slices.ContainsFunc(e.referencesOf(owner), func(r reference) bool { return r.name == referent }) {
			break
		}
		name = owner.name
	}
	return name
}
