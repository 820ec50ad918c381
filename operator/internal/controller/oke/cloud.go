package oke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oracle/oci-go-sdk/v65/common"
	"github.com/oracle/oci-go-sdk/v65/containerengine"
	"k8s.io/utils/ptr"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// The budget's endpoints.
const (
	engineEndpoint  = "containerengine"
	computeEndpoint = "compute"
)

// A pool's reads are the budget's item that is named after it. Its other calls are parts of that item, so that
// a good read does not excuse a forbidden write, and a quota that stops growth does not stop cleaning up.
const (
	growItem    = "/grow"
	shrinkItem  = "/shrink"
	deleteItem  = "/delete"
	followItem  = "/follow"
	historyItem = "/history"
)

// cloud is Oracle's API behind a budget. Its calls may be made once login has succeeded.
type cloud struct {
	opts    Options
	budget  *budget.Budget
	clients atomic.Pointer[clients]

	loginMu   sync.Mutex
	loginErr  error
	nextLogin time.Time
	// key is what the clients sign with, if they use a file.
	key apiKey
}

func newCloud(opts Options) (*cloud, error) {
	opts.Auth = cmp.Or(opts.Auth, ConfigFile)
	if !slices.Contains([]Auth{ConfigFile, InstancePrincipal, WorkloadIdentity}, opts.Auth) {
		return nil, fmt.Errorf("--oci-auth: %q is not one of %s, %s, %s", opts.Auth, ConfigFile, InstancePrincipal, WorkloadIdentity)
	}
	if opts.Endpoint = strings.TrimSuffix(opts.Endpoint, "/"); opts.Endpoint != "" {
		u, err := url.Parse(opts.Endpoint)
		if err != nil || u.Host == "" || opts.Endpoint != "https://"+u.Host && opts.Endpoint != "http://"+u.Host {
			return nil, errors.New("--oci-endpoint must be a scheme and a host alone, such as https://oke.example.com")
		}
	}
	return &cloud{opts: opts, budget: budget.New("oke", budget.Options{Classify: classify, MaxInFlight: 2 * workers, Timeout: 10 * time.Second})}, nil
}

// getPool fails for a pool that cannot be scaled, so that it cools down, but returns it all the same.
func (c *cloud) getPool(ctx context.Context, id string) (found *reading, err error) {
	err = c.budget.Do(ctx, engineEndpoint, id, func(ctx context.Context) error {
		res, err := call(ctx, c.clients.Load().engine.GetNodePool, containerengine.GetNodePoolRequest{NodePoolId: &id})
		if err = explain("GetNodePool", res.RawResponse, err); hasStatus(err, http.StatusNotFound) {
			return belay.Retry(v1alpha1.ReasonNodePoolNotFound, "node pool %s is gone, or these credentials may not read it: %w", id, err)
		} else if err != nil {
			return err
		}
		found = newReading(id, res.NodePool, res.Etag)
		return found.unusable()
	})
	return found, err
}

func (c *cloud) setSize(ctx context.Context, id string, etag *string, from, to int32) (workRequest string, err error) {
	item := growItem
	if to < from {
		item = shrinkItem
	}
	err = c.budget.Do(ctx, engineEndpoint, id+item, func(ctx context.Context) error {
		request := containerengine.UpdateNodePoolRequest{NodePoolId: &id, IfMatch: etag}
		request.NodeConfigDetails = &containerengine.UpdateNodePoolNodeConfigDetails{Size: new(int(to))}
		res, err := call(ctx, c.clients.Load().engine.UpdateNodePool, request)
		workRequest = text(res.OpcWorkRequestId)
		return explain("UpdateNodePool", res.RawResponse, err)
	})
	return workRequest, err
}

func (c *cloud) deleteNode(ctx context.Context, id string, etag *string, instance string, decrement bool) (workRequest string, err error) {
	err = c.budget.Do(ctx, engineEndpoint, id+deleteItem, func(ctx context.Context) error {
		res, err := call(ctx, c.clients.Load().engine.DeleteNode, containerengine.DeleteNodeRequest{
			NodePoolId: &id, NodeId: &instance, IfMatch: etag, IsDecrementSize: &decrement,
			// The autoscaler has drained the node already.
			OverrideEvictionGraceDuration: new("PT0M"), IsForceDeletionAfterOverrideGraceDuration: new(true),
		})
		workRequest = text(res.OpcWorkRequestId)
		return explain("DeleteNode", res.RawResponse, err)
	})
	return workRequest, err
}

// progress is how a work request stands.
type progress struct {
	ended bool
	// failure is empty unless it ended badly.
	failure    string
	retryAfter time.Duration
}

func (c *cloud) getWorkRequest(ctx context.Context, poolID, id string) (p progress, err error) {
	err = c.budget.Do(ctx, engineEndpoint, poolID+followItem, func(ctx context.Context) error {
		engine := c.clients.Load().engine
		res, err := call(ctx, engine.GetWorkRequest, containerengine.GetWorkRequestRequest{WorkRequestId: &id})
		if err != nil {
			return explain("GetWorkRequest", res.RawResponse, err)
		}
		switch res.Status {
		case containerengine.WorkRequestStatusSucceeded:
			p.ended = true
		case containerengine.WorkRequestStatusFailed, containerengine.WorkRequestStatusCanceled:
			p.ended, p.failure = true, fmt.Sprintf("%s %s is %s", res.OperationType, id, res.Status)
			causes, err := c.workErrors(ctx, &id, res.CompartmentId)
			if err != nil {
				p.failure += fmt.Sprintf(", and its errors cannot be read: %v", err)
				return err
			}
			for _, e := range causes {
				p.failure += fmt.Sprintf(": %s: %s", text(e.Code), text(e.Message))
			}
		default:
			p.retryAfter = time.Duration(ptr.Deref(res.RetryAfter, 0)) * time.Second
		}
		return nil
	})
	return p, err
}

func (c *cloud) workErrors(ctx context.Context, id, compartment *string) ([]containerengine.WorkRequestError, error) {
	res, err := call(ctx, c.clients.Load().engine.ListWorkRequestErrors, containerengine.ListWorkRequestErrorsRequest{WorkRequestId: id, CompartmentId: compartment})
	return res.Items, explain("ListWorkRequestErrors", res.RawResponse, err)
}

// getHistory reads a pool's last work requests, of which OKE makes some by itself.
func (c *cloud) getHistory(ctx context.Context, poolID string, compartment *string) (h history) {
	h.unread = c.budget.Do(ctx, engineEndpoint, poolID+historyItem, func(ctx context.Context) error {
		res, err := call(ctx, c.clients.Load().engine.ListWorkRequests, containerengine.ListWorkRequestsRequest{
			CompartmentId: compartment, ResourceId: &poolID, ResourceType: containerengine.ListWorkRequestsResourceTypeNodepool, Limit: new(10),
			SortBy: containerengine.ListWorkRequestsSortByTimeAccepted, SortOrder: containerengine.ListWorkRequestsSortOrderDesc,
		})
		if err != nil {
			return explain("ListWorkRequests", res.RawResponse, err)
		}
		ends := []containerengine.WorkRequestStatusEnum{containerengine.WorkRequestStatusSucceeded, containerengine.WorkRequestStatusFailed, containerengine.WorkRequestStatusCanceled}
		h.ended = !slices.ContainsFunc(res.Items, func(w containerengine.WorkRequestSummary) bool { return !slices.Contains(ends, w.Status) })
		if !h.ended || len(res.Items) == 0 || res.Items[0].Status == containerengine.WorkRequestStatusSucceeded {
			return nil
		}
		last := res.Items[0]
		h.failure = errorInfo(new(v1alpha1.ReasonWorkRequestFailed), new(fmt.Sprintf("%s %s is %s", last.OperationType, text(last.Id), last.Status)))
		causes, err := c.workErrors(ctx, last.Id, compartment)
		if len(causes) > 0 {
			h.failure = errorInfo(causes[0].Code, causes[0].Message)
		}
		return err
	})
	return h
}

// listPools reads every page.
func (c *cloud) listPools(ctx context.Context, compartment, cluster string) (all []containerengine.NodePoolSummary, err error) {
	err = c.budget.Do(ctx, engineEndpoint, compartment+"/"+cluster, func(ctx context.Context) error {
		for request := (containerengine.ListNodePoolsRequest{CompartmentId: &compartment, ClusterId: &cluster}); ; {
			res, err := call(ctx, c.clients.Load().engine.ListNodePools, request)
			if all = append(all, res.Items...); err != nil || text(res.OpcNextPage) == "" {
				return explain("ListNodePools", res.RawResponse, err)
			}
			request.Page = res.OpcNextPage
		}
	})
	return all, err
}

// listShapes reads every page.
func (c *cloud) listShapes(ctx context.Context, compartment string) (all []shape, err error) {
	err = c.budget.Do(ctx, computeEndpoint, compartment, func(ctx context.Context) error {
		for query := (url.Values{"compartmentId": {compartment}}); ; {
			request := common.MakeDefaultHTTPRequest(http.MethodGet, "/shapes")
			request.URL.RawQuery = query.Encode()
			var page struct {
				Items []shape `presentIn:"body"`
				Next  *string `presentIn:"header" name:"opc-next-page"`
			}
			res, err := call(ctx, c.clients.Load().compute.Call, &request) //nolint:bodyclose // CloseBodyIfValid does
			if err == nil {
				err = common.UnmarshalResponse(res, &page)
			}
			common.CloseBodyIfValid(res)
			if all = append(all, page.Items...); err != nil || text(page.Next) == "" {
				return explain("ListShapes", res, err)
			}
			query.Set("page", *page.Next)
		}
	})
	return all, err
}

func text(s *string) string { return ptr.Deref(s, "") }
