package main

import (
	"context"
	"fmt"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/belay-k8s/belay/internal/why"
)

// The exit codes of --watch, beside 0, and 1 for an error.
const (
	exitTimedOut = 2
	exitFailed   = 3
)

// exitError ends the program with a code of its own.
type exitError struct {
	error
	code int
}

// The object's causes are looked at this often, and the object itself when it changes, but no more often than minPause.
const (
	lookEvery = 3 * time.Second
	minPause  = 250 * time.Millisecond
	// A failure must last this long, since a controller may first repeat its verdict on the spec before.
	confirmAfter = 2 * time.Second
)

// A watcher follows one object until it is ready or, with untilGone, deleted.
type watcher struct {
	*session
	target    target
	untilGone bool
	timeout   time.Duration
	// progress gets a line for each new cause.
	progress io.Writer
	look     func(context.Context) (why.Answer, error)
}

// run returns the last answer, which has no Finding if there never was one.
func (w watcher) run(ctx context.Context) (last why.Answer, _ error) {
	var said string
	var failedAt time.Time
	var changes watch.Interface
	defer func() {
		if changes != nil {
			changes.Stop()
		}
	}()
	// The time limit ends no look, so that there is an answer to show however short it is.
	limit, cancel := context.WithCancel(ctx)
	defer cancel()
	if w.timeout > 0 {
		defer time.AfterFunc(w.timeout, cancel).Stop()
	}
	for {
		answer, err := w.look(ctx)
		gone := apierrors.IsNotFound(err)
		if gone {
			answer, err = why.Absent(w.target.Ref), nil
		}
		if err != nil && (last.Finding == nil || ctx.Err() != nil || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)) {
			return last, err
		}
		var news string
		if err != nil { // such as while the API server restarts
			news = "no answer: " + why.Printable(err.Error())
		} else {
			last, news = answer, answer.Summary()
			switch {
			case w.untilGone && gone, !w.untilGone && answer.Works():
				return last, nil
			case w.untilGone || !answer.HasFailed():
				failedAt = time.Time{}
			case failedAt.IsZero() && limit.Err() == nil:
				failedAt = time.Now()
			case limit.Err() != nil, time.Since(failedAt) >= confirmAfter:
				return last, exitError{fmt.Errorf("%s has failed", w.target), exitFailed}
			}
		}
		if limit.Err() != nil {
			return last, exitError{fmt.Errorf("gave up on %s after %s", w.target, w.timeout), exitTimedOut}
		}
		if news != said {
			fmt.Fprintln(w.progress, time.Now().Format(time.TimeOnly), news)
			said = news
		}
		changes = w.pause(limit, changes)
	}
}

// pause returns when it is time to look again, with the watch to use next time. Without the right to watch, the timer is enough.
func (w watcher) pause(ctx context.Context, changes watch.Interface) watch.Interface {
	if changes == nil {
		options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", w.target.Key.Name).String()}
		if started, err := w.metadata.Resource(w.target.resource).Namespace(w.target.Key.Namespace).Watch(ctx, options); err == nil {
			changes = started
		}
	}
	var events <-chan watch.Event
	if changes != nil {
		events = changes.ResultChan()
	}
	// The events of a busy object are taken until minPause is over, so that they lead to one look.
	start := time.Now()
	for timer := time.NewTimer(lookEvery); ; {
		select {
		case <-ctx.Done():
			return changes
		case <-timer.C:
			return changes
		case _, open := <-events:
			if open {
				timer.Reset(minPause - time.Since(start))
			} else {
				changes, events = nil, nil
			}
		}
	}
}
