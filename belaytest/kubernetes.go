package belaytest

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/test/apicall"
)

// This file has a run's requests to Kubernetes, their replies and their events.

func resourceOf(c apicall.Call) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: c.Group, Version: c.Version, Resource: c.Resource}
}

// noise is no part of a controller's work: discovery, events, leases and reviews.
func noise(c apicall.Call) bool {
	return c.Resource == "" || c.Resource == "leases" || strings.HasSuffix(c.Resource, "reviews") || c.Resource == "events" && c.Writes()
}

func (tr *Trial) delivered(resource string) {
	tr.change(func() {
		tr.activity++
		tr.touched[resource] = true
		delete(tr.awaited, resource)
	})
}

func (tr *Trial) expectEvent(resource string) {
	tr.touch(resource)
	if tr.tap.Watched(resource) {
		tr.change(func() { tr.awaited[resource] = time.Now() })
	}
}

func (tr *Trial) touch(resource string) { tr.change(func() { tr.touched[resource] = true }) }

// awaitEvent gives an expected event the time to reach the cache.
func (tr *Trial) awaitEvent(ctx context.Context, resource string) {
	for ctx.Err() == nil && locked(tr, func() bool { return time.Since(tr.awaited[resource]) < eventTime }) {
		pause(ctx, tick)
	}
	pause(ctx, 2*tick)
}

func (tr *Trial) noteWrite(c apicall.Call) {
	if c.Writes() && !noise(c) {
		tr.expectEvent(c.Resource)
		tr.change(func() {
			tr.activity++
			tr.written[resourceOf(c)] = true
		})
	}
}

func (tr *Trial) byScenario(c apicall.Call, send sender) (*http.Response, error) {
	if tr.noteWrite(c); c.Writes() {
		defer tr.touch(c.Resource)
	}
	return send()
}

func (tr *Trial) byPlayer(c apicall.Call, send sender) (*http.Response, error) {
	if !c.Writes() || noise(c) {
		return send()
	}
	if locked(tr, func() bool {
		tr.played[point{step: tr.step, what: c.Resource}] = true
		return tr.playersHeld
	}) {
		return apicall.Refuse(apierrors.NewInternalError(errors.New(injected))), nil
	}
	return tr.byScenario(c, send)
}

func (tr *Trial) byController(request apicall.Call, send sender) (*http.Response, error) {
	if noise(request) {
		resp, err := send()
		if err == nil && request.Resource == "events" && resp.StatusCode == http.StatusForbidden {
			tr.checkPermission(apicall.Complaint(resp))
		}
		return resp, err
	}
	if request.Verb == "create" && request.Name == "" {
		request.Name = request.NameInBody()
	}
	query := request.Request.URL.Query()
	c := &call{
		point: point{what: request.String()}, verb: request.Verb, subresource: request.Subresource, writes: request.Writes(),
		resource: resourceOf(request), object: created{resourceOf(request), client.ObjectKey{Namespace: request.Namespace, Name: request.Name}},
		caches: scopeOf(request), followsList: query.Has("allowWatchBookmarks") && !query.Has("sendInitialEvents"),
	}
	if request.Check { // no two runs would make it at the same point
		return send()
	}
	return tr.carryOut(request.Request.Context(), c, func() (*http.Response, error) {
		stores := c.writes && !query.Has("dryRun")
		if stores {
			tr.noteWrite(request)
			defer tr.touch(request.Resource)
		}
		resp, err := send()
		if err == nil && resp.StatusCode >= http.StatusBadRequest {
			tr.refusedByServer(c, resp)
		} else if err == nil && stores && (c.verb == "create" || c.edits()) && (c.subresource == "" || c.subresource == "status") {
			tr.stored(c, resp)
		}
		return resp, err
	})
}

const allWhole = "all, whole"

// scopeOf says how much of a resource a watch keeps in memory. It is empty for any other request.
func scopeOf(c apicall.Call) string {
	if c.Verb != "watch" {
		return ""
	}
	which, part := "all", "whole"
	if query := c.Request.URL.Query(); query.Has("labelSelector") || query.Has("fieldSelector") {
		which = "selected"
	}
	if strings.Contains(c.Request.Header.Get("Accept"), "PartialObjectMetadata") {
		part = "as metadata"
	}
	return which + ", " + part
}

func (tr *Trial) refusedByServer(c *call, resp *http.Response) {
	complaint := apicall.Complaint(resp)
	tr.change(func() {
		if c.code = resp.StatusCode; c.code != http.StatusNotFound && c.code != http.StatusConflict {
			c.complaint = complaint
		}
		if c.writes {
			delete(tr.awaited, c.resource.Resource)
		}
	})
	// A controller may have a way to do without a cache, or without what it reads to explain a failure.
	// But it cannot know that a cache which has filled is going stale.
	if c.writes || tr.plan == nil && (!c.fillsCache() || c.followsList) {
		tr.checkPermission(complaint)
	}
	tr.checkMark(c, nil)
}

var deniedByRBAC = regexp.MustCompile(`is forbidden: User ".*" cannot `)

func (tr *Trial) checkPermission(complaint string) {
	if deniedByRBAC.MatchString(complaint) {
		tr.fail("a permission is missing: %s", tr.anonymous(complaint))
	}
}

// stored looks at the object in the reply to a write, if this run has a use for it.
func (tr *Trial) stored(c *call, resp *http.Response) {
	if !locked(tr, func() bool { return tr.careful || c.marked || tr.resting != nil }) && len(tr.search.generated.changes) == 0 {
		return
	}
	obj := apicall.Object(resp)
	if obj == nil || obj.GetKind() == "PartialObjectMetadata" {
		var err error
		if obj, err = tr.search.admin.Resource(c.resource).Namespace(c.object.key.Namespace).Get(tr.ctx, c.object.key.Name, metav1.GetOptions{}); err != nil {
			return // it is gone already
		}
	}
	tr.change(func() {
		if tr.versions[c.object] == obj.GetResourceVersion() { // nothing has changed, so no event will come
			delete(tr.awaited, c.resource.Resource)
		}
		tr.versions[c.object] = obj.GetResourceVersion()
		if tr.plan == nil {
			tr.learnFrom(c, obj)
		}
	})
	tr.checkMark(c, obj)
	tr.checkOrder(c, obj)
	tr.sight(c, obj)
}

// learnFrom notes what a clean run's write has done. The caller holds the lock.
func (tr *Trial) learnFrom(c *call, obj *unstructured.Unstructured) {
	if original := tr.originals[c.object]; original != nil && c.subresource == "" && len(original.GetFinalizers()) == 0 && len(obj.GetFinalizers()) > 0 {
		c.firstFinalizer = !slices.ContainsFunc(tr.calls, func(other *call) bool { return other.firstFinalizer && other.object == c.object })
	}
	if c.subresource == "status" {
		c.hasConditions = len(conditionsOf(obj)) > 0
		at, facts := point{step: c.step, what: tr.nameOf(c.object)}, state{}
		tr.addFacts(facts, at.what, obj, tr.anonymous)
		tr.statuses[at] = append(tr.statuses[at], facts.statusOf(at.what))
	}
}
