package track

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/outcome"
)

// This file decides whether a feed can be trusted. A manager's informer reports its failures to nobody, so we find
// them by making the same requests as it does. The times below are on the real clock, as an informer's are.
const (
	// probeTimeout leaves time to report a failed probe within 5 s.
	probeTimeout = 4 * time.Second
	// quiet is how long an informer may show no progress before it is checked.
	quiet = 3 * time.Second
	// maxLag is longer than an informer's longest backoff, so that a restart of the API server does not count.
	maxLag = 90 * time.Second

	witnessSeconds = 300
	pageSize       = 500
)

type checkKey struct{}

// IsCheck reports whether a request is one of these checks, which run on their own schedule and belong to no pass.
func IsCheck(ctx context.Context) bool { return ctx.Value(checkKey{}) != nil }

// serve starts the feed, publishes that, and returns once it cannot be trusted.
func (f *feed) serve(ctx context.Context, before *state) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r, err := f.cluster.resolve(ctx, f.kind)
	if err != nil {
		return err
	}
	s := &store{resource: r, feed: f, scope: r.scope}
	if f.slim {
		s.scope = wholeCluster.in(f.namespace)
	}
	// A manager's informer that cannot sync blocks every later source, and stops the manager.
	for _, p := range s.scope {
		if err := s.probe(ctx, p, hasReason(before.err, reasonUndecodable)); err != nil {
			return err
		}
	}
	if f.slim {
		err = s.runSlimInformer(ctx, fail)
	} else {
		err = s.useManagersInformer(ctx)
	}
	if err != nil {
		return err
	}
	handler, err := s.informer.AddEventHandler(events(f, f.dispatch))
	if err != nil {
		return err
	}
	defer func() { _ = s.informer.RemoveEventHandler(handler) }() // fails only for another informer's handler

	checks := context.WithValue(ctx, checkKey{}, true)
	if err := s.awaitSync(checks); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if err := s.checkRecovered(checks, before.store); err != nil {
		return err
	}
	f.publish(s, nil)
	for _, p := range s.witnessed() {
		go func() { fail(s.witness(checks, p)) }()
	}
	if until(ctx, quiet/4, s.stopped) {
		fail(s.errStopped())
	}
	s.failedAt = map[string]string{}
	for namespace, informer := range s.shared {
		s.failedAt[namespace] = informer.LastSyncResourceVersion()
	}
	return context.Cause(ctx)
}

// until reports whether the condition came to hold before ctx ended.
func until(ctx context.Context, every time.Duration, condition func() bool) bool {
	return wait.PollUntilContextCancel(ctx, every, true, func(context.Context) (bool, error) { return condition(), nil }) == nil
}

// sleep reports whether d went by before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	_ = await(ctx, nil, time.Now().Add(d))
	return ctx.Err() == nil
}

func (s *store) errStopped() error {
	return outcome.New(outcome.Wait, reasonWatchStopped, "the watch of %s has stopped, or has fallen behind the API server", s.gvr.GroupResource())
}

func (s *store) api(p Part) (metadata.ResourceInterface, error) {
	api, err := s.feed.cluster.metadata()
	if err != nil {
		return nil, err
	}
	return api.Resource(s.gvr).Namespace(p.Namespace), nil
}

// watch watches the metadata of a part, from a version on.
func (s *store) watch(ctx context.Context, p Part, from string) (watch.Interface, error) {
	api, err := s.api(p)
	if err != nil {
		return nil, err
	}
	opts := p.narrow(client.ListOptions{}).AsListOptions()
	opts.ResourceVersion, opts.TimeoutSeconds = from, ptr.To[int64](witnessSeconds)
	w, err := api.Watch(ctx, *opts)
	return w, s.listError(err)
}

// probe tries what an informer would: to list, to watch, and to decode the first page or every one.
func (s *store) probe(ctx context.Context, p Part, everyPage bool) error {
	limited, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	c := s.feed.cluster
	list := c.newList(s.metadata())
	if err := c.apiReader().List(limited, list, client.InNamespace(p.Namespace), client.Limit(1)); err != nil {
		return s.listError(err)
	}
	w, err := s.watch(limited, p, list.GetResourceVersion())
	if err != nil {
		return err
	}
	w.Stop()
	if s.form == typed && len(itemsOf(list)) > 0 {
		_, err = s.list(ctx, p, func([]runtime.Object) bool { return everyPage })
	}
	return err
}

// list reads a part as its informer does, for as long as page asks for more, and returns the list's version.
func (s *store) list(ctx context.Context, p Part, page func([]runtime.Object) (more bool)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, maxLag)
	defer cancel()
	c := s.feed.cluster
	for next := ""; ; {
		list, opts := c.newList(s.kind), p.narrow(client.ListOptions{Limit: pageSize, Continue: next})
		if err := c.apiReader().List(ctx, list, opts); err != nil {
			// A decoder's errors have no type. They are told by the fact that the same list succeeds as metadata.
			if !errors.As(err, new(net.Error)) && !errors.As(err, new(*apierrors.StatusError)) &&
				c.apiReader().List(ctx, c.newList(s.metadata()), opts) == nil {
				return "", outcome.New(outcome.Wait, reasonUndecodable, "cannot watch %s, since one of them does not fit its Go type: %w", s.gvr.GroupResource(), err)
			}
			return "", s.listError(err)
		}
		if next = list.GetContinue(); !page(itemsOf(list)) || next == "" {
			return list.GetResourceVersion(), nil
		}
	}
}

// awaitSync waits for the informer's first list, and looks for the cause if that is slow to come.
func (s *store) awaitSync(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if !sleep(ctx, quiet) {
			return
		}
		for _, p := range s.witnessed() {
			if err := s.probe(ctx, p, true); Blocked(err) {
				fail(err)
			}
		}
	}, maxLag)
	until(ctx, 2*time.Millisecond, func() bool { return s.informer.HasSynced() || s.stopped() })
	c := s.feed.cluster
	switch err := context.Cause(ctx); {
	case s.informer.HasSynced():
		return nil
	case hasReason(err, reasonUndecodable):
		// Remove the informer: nobody has used it, and it would keep the manager's cache from ever counting as
		// synced.
		return errors.Join(err, c.cluster.GetCache().RemoveInformer(c.ctx, c.newObject(s.kind)))
	default:
		return cmp.Or(err, s.errStopped())
	}
}

// witnessed returns the parts whose informers can be checked, and need to be. A slim informer reports its own failures.
func (s *store) witnessed() scope {
	if s.feed.slim || len(s.shared) != len(s.scope) || s.scope[0].Unknown {
		return nil
	}
	return s.scope
}

// checkRecovered returns nil unless an informer is still where it was when the feed failed, and has missed something.
func (s *store) checkRecovered(ctx context.Context, failed *store) error {
	for _, p := range s.witnessed() {
		if s.sameInformers(failed) && s.in(p.Namespace).LastSyncResourceVersion() == failed.failedAt[p.Namespace] {
			if _, err := s.compare(ctx, p); err != nil {
				return err
			}
		}
	}
	return nil
}

// compare lists the part, and returns the list's version if the informer holds exactly the same objects. Otherwise
// it returns an error.
func (s *store) compare(ctx context.Context, p Part) (string, error) {
	same, count := true, 0
	version, err := s.list(ctx, p, func(items []runtime.Object) bool {
		for _, item := range items {
			obj := asObject(item)
			same = same && versionIn(s.peek(client.ObjectKeyFromObject(obj))) == obj.GetResourceVersion()
		}
		count += len(items)
		return true // a later page may tell why
	})
	if err == nil && (!same || count != len(s.in(p.Namespace).GetStore().ListKeys())) {
		return "", s.errStopped()
	}
	return version, err
}

// witness returns once an informer is known to have failed. While the informer receives events, that costs nothing.
// When it is quiet, witness opens a second watch, to learn whether it is missing any. A transient error does not
// count as a failure: while the server is down, the cache is the best there is.
func (s *store) witness(ctx context.Context, p Part) error {
	informer := s.in(p.Namespace)
	at := informer.LastSyncResourceVersion()
	moved := func() bool { return informer.LastSyncResourceVersion() != at }
	for from, doubt := at, false; ; {
		if !sleep(ctx, quiet) {
			return ctx.Err()
		}
		var err error
		switch {
		case moved():
			at, doubt = informer.LastSyncResourceVersion(), false
			from = at
		case doubt:
			from, err = s.compare(ctx, p)
			doubt = err != nil
		default:
			doubt, err = s.awaitEvent(ctx, p, from)
		}
		if hasReason(err, reasonWatchStopped) {
			patience, cancel := context.WithTimeout(ctx, maxLag)
			if until(patience, quiet, moved) {
				err = nil
			}
			cancel()
		}
		if Blocked(err) {
			return err
		}
	}
}

// awaitEvent waits for an event after a version, and reports whether one came. An answer that the version is too old
// counts as one.
func (s *store) awaitEvent(ctx context.Context, p Part, from string) (bool, error) {
	w, err := s.watch(ctx, p, from)
	if err != nil {
		return apierrors.IsResourceExpired(err) || apierrors.IsGone(err), err
	}
	defer w.Stop()
	_, told := <-w.ResultChan()
	return told, nil
}
