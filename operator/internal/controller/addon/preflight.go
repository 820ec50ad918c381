package addon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	apiversion "k8s.io/apimachinery/pkg/version"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon/render"
)

const failed = v1alpha1.ReasonPreflightFailed

// A verdict is the error of a check that was made and has failed. onFailure decides what it leads to. Any other error
// says that the check could not be made, and keeps its own meaning.
type verdict struct{ error }

func (v verdict) Unwrap() error { return v.error }

// preflight runs every check and puts its result in status.
func (p *pass) preflight(ctx context.Context) error {
	checks := p.addon.Spec.Preflight
	results, errs := make([]v1alpha1.CheckResult, len(checks)), make([]error, len(checks))
	run := func(i int) error {
		check := &checks[i]
		captured, err := p.check(ctx, check)
		err = p.respond(check, err)
		results[i] = v1alpha1.CheckResult{Name: check.Name, State: stateOf(err), Captured: captured}
		if err != nil {
			results[i].Message, errs[i] = fmt.Sprintf("%.1024s", err), fmt.Errorf("check %s: %w", check.Name, err)
		}
		return nil
	}
	var outside []int
	invalid := false
	for i, check := range checks {
		if p.memory.checks[check.Name] == nil {
			p.memory.checks[check.Name] = &answer[map[string]string]{}
		}
		if check.HTTP != nil {
			outside = append(outside, i)
			results[i] = v1alpha1.CheckResult{Name: check.Name, State: v1alpha1.CheckSkipped, Message: "no outside service is asked about a spec that is not valid"}
			continue
		}
		_ = run(i) // its error is in errs
		invalid = invalid || check.CEL != nil && belay.IsStall(errs[i])
	}
	if !invalid { // or their retries would keep an invalid spec from resting
		errs = append(errs, belay.InParallel(ctx, parallelism, outside, run)...)
	}
	if errors.Is(ctx.Err(), context.Canceled) { // the operator is stopping, which says nothing of the checks
		return ctx.Err()
	}
	p.addon.Status.Preflight = results
	if !slices.ContainsFunc(errs, belay.IsStall) { // a stall rests
		for _, captured := range p.memory.checks {
			captured.renew(p.c)
		}
	}
	return errors.Join(errs...)
}

func (p *pass) check(ctx context.Context, check *v1alpha1.PreflightCheck) (captured map[string]string, _ error) {
	switch {
	case check.CEL != nil:
		return nil, p.checkCEL(ctx, check.CEL)
	case check.API != nil:
		return nil, checkAPI(ctx, p.c, schema.FromAPIVersionAndKind(check.API.APIVersion, check.API.Kind))
	case check.Object != nil:
		return nil, p.checkObject(ctx, check.Object)
	case check.Addon != "":
		return nil, p.checkAddon(ctx, check.Addon)
	case check.HTTP != nil:
		return p.checkHTTP(ctx, check.HTTP, check.OnFailure, check.Name)
	}
	return p.memory.checks[check.Name].get(p, "", func() (map[string]string, error) { return nil, p.checkVersion(ctx, check.KubernetesVersion) })
}

// respond applies onFailure. The budget still holds an http check to a Retry-After.
func (p *pass) respond(check *v1alpha1.PreflightCheck, err error) error {
	if _, ok := errors.AsType[verdict](err); !ok {
		return err
	}
	switch response := check.OnFailure; {
	case response == v1alpha1.OnFailureStall:
		return belay.Stall(failed, "%w", err)
	case response == v1alpha1.OnFailureWait && check.HTTP != nil:
		return belay.Wait(failed, "%w", err).For(check.Name).Poll()
	case response == v1alpha1.OnFailureWait && !belay.IsWait(err):
		return belay.Wait(failed, "%w", err).For(check.Name)
	case response == v1alpha1.OnFailureRetry && stateOf(err) != v1alpha1.CheckRetrying:
		return belay.Retry(failed, "%w", err)
	}
	return err
}

func stateOf(err error) v1alpha1.CheckState {
	switch {
	case err == nil:
		return v1alpha1.CheckPassed
	case belay.IsWait(err):
		return v1alpha1.CheckWaiting
	case belay.IsStall(err):
		return v1alpha1.CheckStalled
	}
	return v1alpha1.CheckRetrying
}

// awaiting is the verdict of a check that waits for an object. The pass has read that, so a change will wake the Addon.
func awaiting(what, format string, args ...any) error {
	return verdict{belay.Wait(failed, "waiting for %s%s", what, fmt.Sprintf(format, args...)).For(what)}
}

// need is Need, whose wait is a verdict unless it is for a permission.
func need(ctx context.Context, c belay.Client, obj client.Object, opts ...client.GetOption) error {
	err := c.Need(ctx, client.ObjectKeyFromObject(obj), obj, opts...)
	if belay.IsWait(err) && !apierrors.IsForbidden(err) {
		return verdict{err}
	}
	return err
}

func (p *pass) checkCEL(ctx context.Context, check *v1alpha1.CELCheck) error {
	values, err := p.evaluate(ctx, render.Evaluation{Condition: check.Expression})
	if err != nil {
		return err
	}
	switch message := cmp.Or(check.Message, fmt.Sprintf("%q does not hold", check.Expression)); {
	case values[0].Error != "":
		return verdict{belay.Stall(failed, "%s (%s)", message, values[0].Error)}
	case values[0].Text != "true":
		return verdict{belay.Stall(failed, "%s", message)}
	}
	return nil
}

func (p *pass) evaluate(ctx context.Context, e render.Evaluation) ([]render.Value, error) {
	var err error
	if e.Self, err = json.Marshal(p.addon); err != nil {
		return nil, err
	}
	return render.Evaluate.Run(ctx, e)
}

func (p *pass) kubernetesVersion(ctx context.Context) (string, error) {
	var info apiversion.Info
	body, err := p.discovery.RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	if err != nil {
		return "", fmt.Errorf("reading the API server's version: %w", err)
	}
	return info.GitVersion, nil
}

func (p *pass) checkVersion(ctx context.Context, want string) error {
	allowed, err := semver.NewConstraint(want)
	if err != nil {
		return belay.Stall(v1alpha1.ReasonInvalidCheck, "%q is not a range of versions, such as \">=1.30, <1.36\"", want)
	}
	text, err := p.kubernetesVersion(ctx)
	if err != nil {
		return err
	}
	// A vendor's suffix, as in v1.31.2-gke.100, is no prerelease.
	have, err := version.ParseGeneric(text)
	if err != nil {
		return err
	}
	if !allowed.Check(semver.New(uint64(have.Major()), uint64(have.Minor()), uint64(have.Patch()), "", "")) {
		return verdict{belay.Wait(failed, "waiting for Kubernetes %s: the cluster has %s", want, have).For("Kubernetes").PollEvery(p.interval())}
	}
	return nil
}

// checkAPI reads CRDs and APIServices, because they can be watched and discovery cannot.
func checkAPI(ctx context.Context, c belay.Client, gvk schema.GroupVersionKind) error {
	absent := belay.Wait(failed, "waiting for the cluster to serve the kind %s in %s", gvk.Kind, gvk.GroupVersion()).For(gvk.String())
	if !clientgoscheme.Scheme.IsGroupRegistered(gvk.Group) && gvk.Group != kindCRD.Group && gvk.Group != kindAPIService.Group {
		if found, err := hasCRD(ctx, c, gvk); found || err != nil {
			return err
		}
		service := blank(kindAPIService.WithVersion("v1"), "", gvk.Version+"."+gvk.Group)
		if err := c.Get(ctx, client.ObjectKeyFromObject(service), service); client.IgnoreNotFound(err) != nil {
			return err
		}
		if backend, _, _ := unstructured.NestedMap(service.Object, "spec", "service"); backend == nil || !holds(service, "Available") {
			return verdict{absent}
		}
	}
	_, err := c.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	if meta.IsNoMatchError(err) {
		return verdict{absent.Poll()}
	}
	return err
}

func hasCRD(ctx context.Context, c belay.Client, gvk schema.GroupVersionKind) (bool, error) {
	var all metav1.PartialObjectMetadataList
	all.SetGroupVersionKind(schema.GroupVersionKind{Group: kindCRD.Group, Version: "v1", Kind: kindCRD.Kind + "List"})
	if err := c.List(ctx, &all); err != nil {
		return false, err
	}
	for _, item := range all.Items {
		if _, group, _ := strings.Cut(item.Name, "."); group == gvk.Group {
			crd := blank(kindCRD.WithVersion("v1"), "", item.Name)
			if err := c.Get(ctx, client.ObjectKeyFromObject(crd), crd); client.IgnoreNotFound(err) != nil || serves(crd, gvk) {
				return err == nil, err
			}
		}
	}
	return false, nil
}

func (p *pass) checkObject(ctx context.Context, check *v1alpha1.ObjectCheck) error {
	obj := blank(schema.FromAPIVersionAndKind(check.APIVersion, check.Kind), "", check.Name)
	switch namespaced, err := p.c.IsObjectNamespaced(obj); {
	case err != nil && !meta.IsNoMatchError(err):
		return err
	case err != nil || namespaced: // the read says that the kind is missing
		obj.SetNamespace(cmp.Or(check.Namespace, p.targetNamespace()))
	}
	if err := need(ctx, p.c, obj); err != nil {
		return err
	}
	if check.Condition != "" && !holds(obj, check.Condition) {
		return awaiting(belay.Ref(p.c, obj), " to have %s=True", check.Condition)
	}
	return nil
}

func isReady(a *addon) bool {
	return a.DeletionTimestamp == nil && a.Status.ObservedGeneration == a.Generation && meta.IsStatusConditionTrue(a.Status.Conditions, belay.ConditionReady)
}

var onSpecOrReadiness = belay.WakeIf(func(before, after *addon) bool {
	return before.Generation != after.Generation || isReady(before) != isReady(after)
})

func (p *pass) checkAddon(ctx context.Context, name string) error {
	cycle, err := p.wayBack(ctx, name, map[string]bool{})
	if err != nil {
		return err
	}
	if cycle != nil {
		return belay.Stall(v1alpha1.ReasonDependencyCycle, "addons wait for each other: %s -> %s; remove one of those checks", p.addon.Name, strings.Join(cycle, " -> "))
	}
	other := &addon{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := need(ctx, p.c, other, onSpecOrReadiness); err != nil {
		return err
	}
	if !isReady(other) {
		return awaiting(belay.Ref(p.c, other), " to be Ready")
	}
	return nil
}

// wayBack returns a chain of Addons that leads from the named one back to this one, or nil.
func (p *pass) wayBack(ctx context.Context, name string, visited map[string]bool) ([]string, error) {
	if name == p.addon.Name {
		return []string{name}, nil
	}
	if name == "" || visited[name] {
		return nil, nil
	}
	visited[name] = true
	var other addon
	if err := p.c.Get(ctx, client.ObjectKey{Name: name}, &other, onSpecOrReadiness); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	for _, check := range other.Spec.Preflight {
		if rest, err := p.wayBack(ctx, check.Addon, visited); rest != nil || err != nil {
			return slices.Insert(rest, 0, name), err
		}
	}
	return nil, nil
}
