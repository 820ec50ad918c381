package addon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay/children"
)

const (
	annotationHook       = "helm.sh/hook"
	annotationHookWeight = "helm.sh/hook-weight"
	annotationHookDelete = "helm.sh/hook-delete-policy"
)

func isHook(m manifest) bool { return m.chart && m.GetAnnotations()[annotationHook] != "" }

// lists reports whether an annotation has any of the words among its own.
func lists(m manifest, annotation string, words ...string) bool {
	return slices.ContainsFunc(strings.Split(m.GetAnnotations()[annotation], ","), func(word string) bool {
		return slices.Contains(words, strings.ToLower(strings.TrimSpace(word)))
	})
}

// runsAtAll is false for tests, and for the hooks of deletion and rollback.
func runsAtAll(m manifest) bool {
	return lists(m, annotationHook, "pre-install", "post-install", "pre-upgrade", "post-upgrade")
}

// asJob runs a hook that is a bare Pod as a Job with one try, so that its success is recorded in the same way.
func asJob(m manifest) manifest {
	if kindOf(m.Unstructured) != (schema.GroupKind{Kind: "Pod"}) {
		return m
	}
	job := withOwnMetadata(m.Unstructured)
	job.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind("Job"))
	metadata, _ := m.Object["metadata"].(map[string]any)
	job.Object["spec"] = map[string]any{"backoffLimit": int64(0), "template": map[string]any{
		"metadata": map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]}, "spec": m.Object["spec"],
	}}
	m.Unstructured = job
	return m
}

// hooksOf returns those that run before ("pre") or after ("post") a release is applied, in Helm's order.
func hooksOf(plan *plan, when string) []*member {
	event := when + "-upgrade"
	if plan.Revision == 1 {
		event = when + "-install"
	}
	weight := func(m *member) int {
		n, _ := strconv.Atoi(strings.TrimSpace(m.want.GetAnnotations()[annotationHookWeight])) // as in Helm, anything else is 0
		return n
	}
	hooks := slices.DeleteFunc(slices.Clone(plan.hooks), func(m *member) bool { return !lists(m.want, annotationHook, event) })
	slices.SortStableFunc(hooks, func(a, b *member) int {
		return cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(a.entry.Name, b.entry.Name), cmp.Compare(stageOf(idOf(a.entry).kind), stageOf(idOf(b.entry).kind)))
	})
	return hooks
}

// hookSteps returns a step for each hook, and a last one that deletes the hooks that ask for that.
func (p *pass) hookSteps(plan *plan, when string) (steps []func(context.Context) error) {
	hooks := hooksOf(plan, when)
	for _, m := range hooks {
		steps = append(steps, func(ctx context.Context) (err error) {
			if m.isJob() {
				err = p.runJob(ctx, m, plan.ID+"-"+when+strconv.FormatInt(plan.Revision, 10))
			} else {
				err = p.set.Apply(ctx, p.as, withOwnMetadata(m.want.Unstructured), p.options(children.Replace())...)
			}
			if err != nil {
				return fmt.Errorf("the hook %s: %w", m.want.from, err)
			}
			return nil
		})
	}
	if len(hooks) == 0 {
		return nil
	}
	return append(steps, func(ctx context.Context) error {
		err := p.c.Checkpoint(ctx) // or a crash would run them again
		for _, m := range hooks {
			if err == nil && lists(m.want, annotationHookDelete, "hook-succeeded") {
				if m.live, err = lookUp(ctx, p.as, m.entry); m.live != nil {
					err = p.set.Delete(ctx, p.as, m.live, "it is a hook that has succeeded")
				}
			}
		}
		return err
	})
}

// runHooks runs the steps that status does not count as done. first is the number of the release's steps before these.
func (p *pass) runHooks(ctx context.Context, first int, steps []func(context.Context) error) error {
	for done := &p.addon.Status.HooksDone; int(*done) < first+len(steps); *done++ {
		if err := steps[max(int(*done)-first, 0)](ctx); err != nil {
			return err
		}
	}
	return nil
}
