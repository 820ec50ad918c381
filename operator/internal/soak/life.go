package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/internal/sim"
)

const (
	// patience is how long one step may take before it counts as stuck. It covers a take-over, and the backoff that grew meanwhile.
	patience = 4 * time.Minute
	// A step that is slow is mentioned.
	slow = 45 * time.Second
)

// A life takes some objects from creation to deletion. After the first failure its methods do nothing.
type life struct {
	*soak
	client client.Client
	name   string
	// even tells two variants apart.
	even bool
	// hold is the time between making and removing: a moment, or the rest of the soak.
	hold func()
	err  error
}

// must is for what has to hold at the first look.
func (l *life) must(what string, f func() error) {
	if l.err == nil {
		if err := f(); err != nil {
			l.err = fmt.Errorf("%s: %s: %w", l.name, what, err)
		}
	}
}

// until repeats f until it succeeds.
func (l *life) until(ctx context.Context, what string, f func() error) {
	began := time.Now()
	l.must(what, func() error { return retry(ctx, f) })
	if took := time.Since(began); took > slow && l.err == nil {
		l.say("%s: %s: this took %.0f s.", l.name, what, took.Seconds())
	}
}

func retry(ctx context.Context, f func() error) error {
	for deadline := time.Now().Add(patience); ; {
		switch err := f(); {
		case err == nil, apierrors.IsInvalid(err):
			return err
		case time.Now().After(deadline):
			return fmt.Errorf("stuck for %s: %w", patience, err)
		case !pause(ctx, 250*time.Millisecond):
			return context.Cause(ctx)
		}
	}
}

// twice runs a check before and after the hold.
func (l *life) twice(check func()) {
	if check(); l.err == nil {
		l.hold()
		check()
	}
}

func (l *life) create(ctx context.Context, objects ...client.Object) {
	for _, obj := range objects {
		l.until(ctx, fmt.Sprintf("creating %T", obj), func() error { return client.IgnoreAlreadyExists(l.client.Create(ctx, obj)) })
	}
}

func (l *life) get(ctx context.Context, obj client.Object) error {
	return l.client.Get(ctx, client.ObjectKeyFromObject(obj), obj)
}

// ready waits until obj, whose conditions those are, is Ready.
func (l *life) ready(ctx context.Context, obj client.Object, conditions *[]metav1.Condition) {
	l.until(ctx, fmt.Sprintf("%T is Ready", obj), func() error {
		if err := l.get(ctx, obj); err != nil {
			return err
		}
		if c := meta.FindStatusCondition(*conditions, belay.ConditionReady); c == nil || c.Status != metav1.ConditionTrue || c.ObservedGeneration != obj.GetGeneration() {
			return fmt.Errorf("its conditions are %v", *conditions)
		}
		return nil
	})
}

// remove deletes objects, and waits until they are gone.
func (l *life) remove(ctx context.Context, objects ...client.Object) {
	for _, obj := range objects {
		l.until(ctx, fmt.Sprintf("deleting %T", obj), func() error { return client.IgnoreNotFound(l.client.Delete(ctx, obj)) })
	}
	l.gone(ctx, objects...)
}

// abort creates an object, and removes it at about the moment of the controller's first write.
func (l *life) abort(ctx context.Context, obj client.Object) {
	l.create(ctx, obj)
	pause(ctx, upTo(10*time.Millisecond))
	l.remove(ctx, obj)
}

func (l *life) gone(ctx context.Context, objects ...client.Object) {
	for _, obj := range objects {
		l.until(ctx, fmt.Sprintf("%T is gone", obj), func() error {
			if err := l.get(ctx, obj); err != nil {
				return client.IgnoreNotFound(err)
			}
			return fmt.Errorf("it is there, with the finalizers %v", obj.GetFinalizers())
		})
	}
}

// exactly lists objects, whose names must be those wanted.
func (l *life) exactly(ctx context.Context, want []string, list client.ObjectList, opts ...client.ListOption) {
	l.until(ctx, fmt.Sprintf("reading %T", list), func() error { return l.client.List(ctx, list, opts...) })
	l.must(fmt.Sprintf("%T", list), func() error { return named(list, want) })
}

func named(list client.ObjectList, want []string) error {
	var names []string
	err := meta.EachListItem(list, func(obj runtime.Object) error {
		names = append(names, obj.(client.Object).GetName())
		return nil
	})
	return errors.Join(err, same(names, want))
}

// none waits until no object of these kinds is left in a namespace.
func (l *life) none(ctx context.Context, namespace string, lists ...client.ObjectList) {
	for _, list := range lists {
		l.until(ctx, fmt.Sprintf("%T is empty", list), func() error {
			if err := l.client.List(ctx, list, client.InNamespace(namespace)); err != nil {
				return err
			}
			return named(list, nil)
		})
	}
}

// same compares in any order.
func same(got, want []string) error {
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		return fmt.Errorf("found %q, want %q", got, want)
	}
	return nil
}

// simulate runs a simulated kubelet, and returns the fault that makes it hang.
func (l *life) simulate(ctx context.Context, namespace string, setup func(ctrl.Manager) error) (hang func(context.Context) func()) {
	var hung sync.RWMutex
	config := rest.CopyConfig(l.cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return holder{&hung, next} })
	l.must("starting a simulator", func() error {
		mgr, err := sim.Manager(config, namespace, setup)
		if err == nil {
			l.tasks.Go(func() error { return mgr.Start(ctx) })
		}
		return err
	})
	return func(context.Context) func() {
		hung.Lock()
		return hung.Unlock
	}
}
