package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
)

const (
	maxParallelEvictions = 32
	evictionTimeout      = 10 * time.Second
	// evictionGrace is how long an eviction may outlast its pass. At a shutdown, belay.Connect closes its socket after as long.
	evictionGrace = 3 * time.Second
	// An eviction is tried again after racePause if it may only have lost a race, and after overlapPause if a person
	// must first correct the budgets.
	racePause, overlapPause = time.Second, time.Minute
	// lagPause is the API server's own Retry-After for a budget whose status lags.
	lagPause = 10 * time.Second
)

// evictAll asks for every pod's eviction, and returns what each is now waiting for.
//
// The pods of one budget take turns, and all else runs in parallel. Evictions that raced for a budget would
// conflict inside the API server, which then sleeps half a second for each.
func (s site) evictAll(ctx context.Context, pods []*corev1.Pod, unreachable bool) ([]blocker, error) {
	if len(pods) == 0 {
		return nil, nil
	}
	budgets, err := s.budgetsOf(ctx, pods)
	if err != nil {
		return nil, err
	}
	var lines [][]int
	lineOf := map[client.ObjectKey]int{}
	for i, pod := range pods {
		line := len(lines)
		if len(budgets[i]) > 0 && !hasFinished(pod) && pod.Status.Phase != corev1.PodPending {
			key := client.ObjectKey{Namespace: pod.Namespace, Name: strings.Join(budgets[i], ",")}
			if _, ok := lineOf[key]; !ok {
				lineOf[key] = line
			}
			line = lineOf[key]
		}
		if line == len(lines) {
			lines = append(lines, nil)
		}
		lines[line] = append(lines[line], i)
	}

	answers := make([]blocker, len(pods))
	errs := belay.InParallel(ctx, maxParallelEvictions, lines, func(line []int) error {
		var refusal error // a budget's answer to one ready pod is its answer to all
		for _, i := range line {
			err := refusal
			if err == nil || !isReady(pods[i]) {
				err = s.evict(ctx, pods[i], unreachable)
			}
			answers[i] = interpret(pods[i], budgets[i], err)
			if reason := answers[i].reason; isReady(pods[i]) && (reason == podBudget || reason == podOverlappingBudgets) {
				refusal = err
			}
		}
		return nil
	})
	return answers, errors.Join(errs...)
}

// budgetsOf returns the names of each pod's PodDisruptionBudgets. From here on, a change to them wakes the drain.
func (s site) budgetsOf(ctx context.Context, pods []*corev1.Pod) ([][]string, error) {
	inNamespace := map[string][]int{}
	for i, pod := range pods {
		inNamespace[pod.Namespace] = append(inNamespace[pod.Namespace], i)
	}
	var all policyv1.PodDisruptionBudgetList
	err := s.List(ctx, &all, client.UnsafeDisableDeepCopy, belay.WakeIf(func(before, after *policyv1.PodDisruptionBudget) bool {
		was, is := before.Status, after.Status
		return inNamespace[after.Namespace] != nil && (before.Generation != after.Generation || was.ObservedGeneration != is.ObservedGeneration ||
			was.DisruptionsAllowed != is.DisruptionsAllowed || was.CurrentHealthy != is.CurrentHealthy || was.DesiredHealthy != is.DesiredHealthy)
	}))
	if err != nil {
		return nil, fmt.Errorf("listing PodDisruptionBudgets: %w", err)
	}
	names := make([][]string, len(pods))
	for _, pdb := range all.Items {
		for _, i := range inNamespace[pdb.Namespace] {
			// As in the API server, a selector that is nil or invalid matches nothing, and an empty one everything.
			if selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector); err == nil && selector.Matches(labels.Set(pods[i].Labels)) {
				names[i] = append(names[i], pdb.Name)
				slices.Sort(names[i])
			}
		}
	}
	return names, nil
}

// evict makes exactly one request. The usual clients obey a Retry-After ten times over, which is 100 s for a budget that lags.
func (s site) evict(ctx context.Context, pod *corev1.Pod, unreachable bool) error {
	options := &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	if unreachable {
		options.GracePeriodSeconds = new(int64(unreachableGrace / time.Second))
	}
	eviction := &policyv1.Eviction{
		TypeMeta:      metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"},
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: options,
	}
	core, err := corev1client.NewForConfigAndClient(s.connection.REST())
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// The API server charges the budget before it deletes the pod, and a request that is dropped in between blocks the
	// budget for two minutes. So one that is under way may outlast a shutdown, such as when the drain evicts the operator.
	request, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(evictionGrace, cancel) })()
	return core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(eviction).MaxRetries(0).Timeout(evictionTimeout).Do(request).Error()
}

// interpret reads the API server's answer to an eviction.
func interpret(pod *corev1.Pod, budgets []string, err error) blocker {
	if err == nil || apierrors.IsNotFound(err) {
		return terminating(pod)
	}
	b := blocker{pod: pod, budgets: budgets, cause: "cannot be evicted: " + err.Error()}
	budgetCause, byBudget := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
	switch status, _ := errors.AsType[*apierrors.StatusError](err); {
	case apierrors.IsConflict(err):
		b = blocker{pod: pod, reason: podChanged, cause: "changed while it was being evicted", again: racePause}
	case apierrors.IsTooManyRequests(err) && byBudget:
		b.reason, b.cause = podBudget, "cannot be evicted yet: "+budgetCause.Message
		// Only for an unready pod can this be a lost race, after which the budget need not change.
		if _, lags := apierrors.SuggestsClientDelay(err); lags && !isReady(pod) {
			b.again = lagPause
		}
	case strings.Contains(err.Error(), "more than one PodDisruptionBudget"): // the server gives this one no reason or cause
		b.reason, b.again = podOverlappingBudgets, overlapPause
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		b = blocker{pod: pod, reason: podNamespaceTerminating, cause: "goes with its namespace, which is terminating"}
	case apierrors.IsForbidden(err) && status != nil && status.ErrStatus.Details != nil && status.ErrStatus.Details.Group == policyv1.GroupName:
		b.reason, b.again = podBudget, lagPause // it is negative, or has too many evictions to confirm: no fault of RBAC
	default:
		b.reason, b.err = podEvictionFailed, err
	}
	return b
}
