package child

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/outcome"
	"github.com/belay-k8s/belay/internal/track"
)

// A Child is one declared object, while it is applied.
type Child struct {
	Set
	Options
	c   Client
	obj client.Object
	// want is its manifest, and live the object as it is, or nil if there is none.
	want *unstructured.Unstructured
	live client.Object
	// Differs says that it is missing, or not as declared.
	Differs bool
}

// Plan reads an object, and works out what it should be. It writes nothing.
func (s Set) Plan(ctx context.Context, c Client, obj client.Object, o Options) (*Child, error) {
	ch, err := s.read(ctx, c, obj, o)
	if err != nil {
		return nil, err
	}
	return ch, ch.prepare(ctx)
}

func (ch *Child) ref() string { return refOf(ch.c, ch.want) }

func (ch *Child) blank() client.Object { return blank(ch.c, ch.obj, ch.want.GroupVersionKind()) }

// read works out a child's manifest, and reads it if it exists.
func (s Set) read(ctx context.Context, c Client, obj client.Object, o Options) (*Child, error) {
	want, err := manifestOf(c, obj)
	if err != nil {
		return nil, outcome.New(outcome.Stall, "InvalidChild", "%w", err)
	} else if want.GetName() == "" {
		return nil, outcome.New(outcome.Stall, "InvalidChild", "a declared %s has no name: it needs the same one in every pass", want.GetKind())
	}
	ch := &Child{Set: s, Options: o, c: c, obj: obj, want: want}
	want.SetNamespace(cmp.Or(want.GetNamespace(), s.ownerNamespace))
	// A read comes first, since it knows how to wait for a kind that is missing.
	err = ch.get(ctx)
	if namespaced, unknown := c.IsObjectNamespaced(want); unknown == nil && !namespaced {
		want.SetNamespace("")
	} else if unknown == nil && want.GetNamespace() == "" {
		return nil, outcome.New(outcome.Stall, "InvalidChild", "the %s %s needs a namespace, and its owner has none", want.GetKind(), want.GetName())
	}
	if err != nil {
		return nil, err
	}

	want.SetLabels(labels.Merge(want.GetLabels(), labels.Set{s.Label: s.Value}))
	if o.Disposable {
		annotate(want, AnnotationPrune, "true")
	}
	if ch.collected() {
		others := slices.DeleteFunc(want.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return s.isOwner(&r) })
		want.SetOwnerReferences(append(others, *s.owner))
	}
	return ch, nil
}

func annotate(obj *unstructured.Unstructured, key, value string) {
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{key: value}))
}

func (ch *Child) spared() bool { return spared(ch.want.GroupVersionKind().GroupKind(), ch.want) }

// collected reports whether the garbage collector is to delete the child with its owner.
func (ch *Child) collected() bool {
	return ch.owner != nil && !ch.spared() && (ch.ownerNamespace == "" || ch.ownerNamespace == ch.want.GetNamespace())
}

func (ch *Child) get(ctx context.Context) error {
	key, live := client.ObjectKeyFromObject(ch.want), ch.blank()
	err := ch.c.Get(ctx, key, live, track.Options{WakeIf: ch.drifted, Input: true})
	if err == nil && len(live.GetManagedFields()) == 0 { // the cache strips them
		err = ch.c.Get(ctx, key, live, track.Options{Live: true, Untracked: true})
	}
	if ch.live = nil; err == nil {
		live.GetObjectKind().SetGroupVersionKind(ch.want.GroupVersionKind())
		ch.live = live
	}
	return client.IgnoreNotFound(err)
}

func (ch *Child) ensure(ctx context.Context) error {
	if err := ch.prepare(ctx); err != nil {
		return err
	}
	return ch.Apply(ctx)
}

func (ch *Child) prepare(ctx context.Context) error {
	if err := ch.claim(); err != nil {
		return err
	}
	if ch.RollOnChange {
		if err := ch.stampInputs(ctx); err != nil {
			return err
		}
	}
	if replicas, declared, _ := unstructured.NestedFieldNoCopy(ch.want.Object, "spec", "replicas"); declared {
		annotate(ch.want, annotationReplicas, fmt.Sprint(replicas))
	}
	digest := "once"
	if !ch.CreateOnly {
		digest = digestOf(ch.want.Object)
	}
	declared := strings.TrimSpace(ch.Manager + " " + seal(ch.want) + digest + " " + ch.step)
	annotate(ch.want, annotationDeclared, declared)
	ch.Differs = ch.live == nil || !ch.CreateOnly && (ch.live.GetAnnotations()[annotationDeclared] != declared || !ch.managed())
	return nil
}

// Apply makes the object be as declared, and fills it in from the one that exists.
func (ch *Child) Apply(ctx context.Context) (err error) {
	switch {
	case ch.live == nil:
		err = ch.apply(ctx)
	case ch.CreateOnly:
		err = ch.mark(ctx)
	case ch.Differs:
		err = ch.update(ctx)
	}
	if err != nil {
		return err
	}
	return fill(ch.obj, ch.live)
}

// DryRun returns what Apply would make of the object, or why it would fail. If
// the object would first be cleared of fields, or replaced, it returns nil.
func (ch *Child) DryRun(ctx context.Context) (client.Object, error) {
	trial := *ch
	trial.c = dryClient{ch.c}
	err := trial.apply(ctx)
	if err == nil {
		return trial.live, nil
	} else if ch.live != nil {
		_, err = ch.remedyFor(ctx, err)
	}
	return nil, err
}

type dryClient struct{ Client }

func (c dryClient) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.Client.Patch(ctx, obj, patch, append(opts, client.DryRunAll)...)
}

func (ch *Child) claim() error {
	if ch.live == nil {
		return nil
	} else if ch.live.GetDeletionTimestamp() != nil {
		return ch.awaitGone()
	}
	return ch.Set.claim(ch.c, ch.live, ch.Adopt)
}

func (ch *Child) awaitGone() error {
	wait := outcome.New(outcome.Wait, "ChildTerminating", "waiting for the old %s to go: it has the finalizers %v", ch.ref(), ch.live.GetFinalizers())
	wait.Key = ch.ref()
	return wait
}

// managed reports whether every field that is ours to set still is.
func (ch *Child) managed() bool {
	if managesAll(fieldsIn(ch.entryIn(ch.live)), ch.want.Object) {
		return true
	}
	rest := ch.want.DeepCopy()
	ch.yield(rest.Object, ch.live)
	return managesAll(fieldsIn(ch.entryIn(ch.live)), rest.Object)
}

// apply is locked to what was read, so it cannot take an object that someone else has made since.
func (ch *Child) apply(ctx context.Context) error {
	send := func(force bool) error {
		obj := ch.want.DeepCopy()
		if obj.SetResourceVersion(track.Absent); ch.live != nil {
			obj.SetResourceVersion(ch.live.GetResourceVersion())
			ch.yield(obj.Object, ch.live)
		}
		return ch.patch(ctx, types.ApplyPatchType, obj.Object, &client.PatchOptions{Force: &force})
	}
	var rivals []string
	if ch.live != nil {
		rivals = ch.rivals(ch.live)
	}
	err := send(len(rivals) == 0)
	if apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
		var contested []string
		for _, cause := range causesOf(err) {
			if i := slices.IndexFunc(rivals, func(name string) bool { return strings.Contains(cause.Message, strconv.Quote(name)) }); i >= 0 {
				contested = append(contested, fmt.Sprintf("%s is set by %s", strings.TrimPrefix(cause.Field, "."), rivals[i]))
			}
		}
		if len(contested) > 0 {
			stall := outcome.New(outcome.Stall, outcome.ReasonFieldConflict, "in %s, %s: stop one of the two from setting it", ch.ref(), strings.Join(contested, ", and "))
			return cmp.Or(ch.c.Get(ctx, client.ObjectKeyFromObject(ch.want), ch.blank()), error(stall)) // any change may end it
		}
		err = send(true)
	}
	if err != nil {
		return ch.explain(ctx, err)
	}
	return nil
}

// patch has the reply decoded in the form in which the child is read, so that reads can use it.
func (ch *Child) patch(ctx context.Context, kind types.PatchType, body tree, opts ...client.PatchOption) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	reply := ch.blank()
	reply.SetNamespace(ch.want.GetNamespace())
	reply.SetName(ch.want.GetName())
	if err := ch.c.Patch(ctx, reply, client.RawPatch(kind, data), append(opts, client.FieldOwner(ch.Manager), track.Options{WakeIf: ch.drifted})...); err != nil {
		return err
	}
	reply.GetObjectKind().SetGroupVersionKind(ch.want.GroupVersionKind())
	ch.live = reply
	return nil
}

// explain says whether a failed apply is worth another try.
func (ch *Child) explain(ctx context.Context, err error) error {
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) {
		return fmt.Errorf("applying %s: %w", ch.ref(), err)
	}
	if details := refusal.ErrStatus.Details; apierrors.IsNotFound(err) && details != nil && details.Kind == "namespaces" {
		namespace := &unstructured.Unstructured{}
		namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
		if wait := ch.c.Need(ctx, client.ObjectKey{Name: ch.want.GetNamespace()}, namespace); wait != nil && !apierrors.IsForbidden(wait) {
			return wait
		}
	}
	// The server calls a field that does not fit the schema, or a value that it cannot decode, an internal error.
	rejected := apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(refusal.Error(), "failed to create typed patch object") || strings.Contains(refusal.Error(), "unable to convert unstructured object")
	if isSecret(ch.want) && !strings.Contains(refusal.Error(), ` resource "secrets"`) {
		// The server and its webhooks quote values. Its word on a missing permission does not.
		quiet := *refusal
		quiet.ErrStatus.Message = fmt.Sprintf("the API server answered %d (its text is withheld for a Secret)", refusal.ErrStatus.Code)
		for _, cause := range causesOf(err) {
			quiet.ErrStatus.Message += fmt.Sprintf("; %s %s", cause.Field, cause.Type)
		}
		err = &quiet
	}
	if rejected {
		return outcome.New(outcome.Stall, "ObjectRejected", "applying %s: %w", ch.ref(), err)
	}
	return fmt.Errorf("applying %s: %w", ch.ref(), err)
}

func causesOf(err error) []metav1.StatusCause {
	if refusal := (*apierrors.StatusError)(nil); errors.As(err, &refusal) && refusal.ErrStatus.Details != nil {
		return refusal.ErrStatus.Details.Causes
	}
	return nil
}
