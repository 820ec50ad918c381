package okeapi

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Every pool is in this compartment and cluster.
const (
	Compartment = "ocid1.compartment.oc1..simulated"
	Cluster     = "ocid1.cluster.oc1.phx.simulated"
)

// pageSize is the real server's cap on a page of shapes. Pools come two to a page, so that few are needed to make several.
const pageSize, poolPageSize = 100, 2

var signature = regexp.MustCompile(`^Signature version="1",headers="date \(request-target\) host[^"]*",keyId="[^/"]+/[^/"]+/([^/"]+)",algorithm="rsa-sha256",signature="[^"]+"$`)

// object is JSON written by hand, so that the SDK's types are checked against it and not against themselves.
type object = map[string]any

type reply struct {
	status int
	header map[string]string
	body   any
}

func failure(status int, code, message string) reply {
	return reply{status: status, body: object{"code": code, "message": message}}
}

var notFound = failure(http.StatusNotFound, "NotAuthorizedOrNotFound", "Authorization failed or requested resource not found.")

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /20180222/nodePools/{id}", s.handle(GetNodePool, s.getNodePool))
	mux.Handle("PUT /20180222/nodePools/{id}", s.handle(UpdateNodePool, s.change("NODEPOOL_UPDATE", updateNodePool)))
	mux.Handle("DELETE /20180222/nodePools/{id}/node/{node}", s.handle(DeleteNode, s.change("NODEPOOL_UPDATE", deleteNode)))
	mux.Handle("GET /20180222/workRequests/{id}", s.handle(GetWorkRequest, s.getWorkRequest))
	mux.Handle("GET /20180222/workRequests/{id}/errors", s.handle(ListWorkRequestErrors, s.listWorkRequestErrors))
	mux.Handle("GET /20180222/nodePools", s.handle(ListNodePools, s.listNodePools))
	mux.Handle("GET /20180222/workRequests", s.handle(ListWorkRequests, s.listWorkRequests))
	mux.Handle("GET /20160918/shapes", s.handle(ListShapes, listShapes))
	return mux
}

func (s *Server) handle(operation string, serve func(*http.Request) reply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body) // until then the server does not notice a caller that gives up
		r.Body = io.NopCloser(bytes.NewReader(body))
		fault := s.arrive(operation, cmp.Or(r.PathValue("id"), r.URL.Query().Get("resourceId")))
		if fault.Before != nil {
			fault.Before(r.Context())
		}
		var res reply
		switch {
		case err != nil || r.Context().Err() != nil:
			return
		case !s.accepts(r.Header.Get("Authorization")):
			res = failure(http.StatusUnauthorized, "NotAuthenticated", "The request is not signed with a key that is in use.")
		case fault.Status != 0:
			res = failure(fault.Status, fault.Code, http.StatusText(fault.Status))
			if fault.RetryAfter != "" {
				res.header = map[string]string{"retry-after": fault.RetryAfter}
			}
		default:
			s.mu.Lock()
			res = serve(r)
			s.mu.Unlock()
		}
		if fault.After != nil {
			fault.After(r.Context())
		}
		if fault.Drop {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("opc-request-id", rand.Text())
		w.Header().Set("Content-Type", "application/json")
		for key, value := range res.header {
			w.Header().Set(key, value)
		}
		if w.WriteHeader(res.status); res.body != nil {
			_ = json.NewEncoder(w).Encode(res.body) // it fails only if the caller has gone
		}
	}
}

func (s *Server) getNodePool(r *http.Request) reply {
	p := s.pools[r.PathValue("id")]
	if p == nil || p.Gone {
		return notFound
	}
	size := p.Size
	if p.LateSize {
		size = p.shownSize
	}
	var nodes, labels []object
	for _, n := range p.Nodes {
		node := object{"id": n.ID, "name": n.Name, "nodePoolId": p.ID, "lifecycleState": n.State}
		if n.ID == "" && p.NullIDs {
			node["id"] = nil
		}
		if n.ErrorCode != "" {
			node["nodeError"] = object{"code": n.ErrorCode, "message": n.ErrorMessage, "status": "500"}
		}
		nodes = append(nodes, node)
	}
	for key, value := range p.Labels {
		labels = append(labels, object{"key": key, "value": value})
	}
	body := object{
		"nodeShape": p.Shape, "nodes": nodes,
		"initialNodeLabels": labels, "nodeMetadata": object{"kubelet-extra-args": p.KubeletArgs, "user_data": p.UserData},
		"nodeConfigDetails": object{"size": size, "placementConfigs": []object{
			{"availabilityDomain": "Abcd:PHX-AD-1", "subnetId": "ocid1.subnet.oc1.phx.simulated", "faultDomains": []string{"FAULT-DOMAIN-1"}},
		}},
	}
	maps.Copy(body, p.summary())
	if p.BootVolumeGB > 0 {
		body["nodeSourceDetails"] = object{"sourceType": "IMAGE", "imageId": "ocid1.image.oc1.phx.simulated", "bootVolumeSizeInGBs": p.BootVolumeGB}
	}
	if p.MaxPods > 0 {
		body["nodeConfigDetails"].(object)["nodePoolPodNetworkOptionDetails"] = object{"cniType": "OCI_VCN_IP_NATIVE", "maxPodsPerNode": p.MaxPods}
	}
	if p.OCPUs > 0 {
		body["nodeShapeConfig"] = object{"ocpus": p.OCPUs, "memoryInGBs": p.MemoryGB}
	}
	return reply{http.StatusOK, map[string]string{"etag": p.etag()}, body}
}

func (p *Pool) summary() object {
	freeform, defined := object{}, map[string]object{}
	for key, value := range p.Tags {
		namespace, name, dotted := strings.Cut(key, ".")
		switch {
		case !dotted:
			freeform[key] = value
		case defined[namespace] == nil:
			defined[namespace] = object{name: value}
		default:
			defined[namespace][name] = value
		}
	}
	return object{"id": p.ID, "compartmentId": Compartment, "clusterId": Cluster, "lifecycleState": p.State, "freeformTags": freeform, "definedTags": defined}
}

func (s *Server) listNodePools(r *http.Request) reply {
	if r.URL.Query().Get("compartmentId") != Compartment {
		return notFound
	}
	pools := []object{}
	for _, id := range slices.Sorted(maps.Keys(s.pools)) {
		if p := s.pools[id]; !p.Gone && cmp.Or(r.URL.Query().Get("clusterId"), Cluster) == Cluster {
			pools = append(pools, p.summary())
		}
	}
	return page(r, pools, poolPageSize)
}

func (s *Server) listWorkRequests(r *http.Request) reply {
	query := r.URL.Query()
	if query.Get("compartmentId") != Compartment {
		return notFound
	}
	ids := slices.SortedFunc(maps.Keys(s.requests), func(a, b string) int { return s.requests[a].number - s.requests[b].number })
	if query.Get("sortBy") == "TIME_ACCEPTED" && query.Get("sortOrder") == "DESC" {
		slices.Reverse(ids)
	}
	requests := []object{}
	for _, id := range ids {
		if request := s.requests[id]; request.pool == query.Get("resourceId") {
			requests = append(requests, object{"id": id, "operationType": request.operation, "status": request.status})
		}
	}
	return page(r, requests, pageSize)
}

// change serves a mutation, which returns nil or why it was refused. Unlike OKE it insists on if-match.
func (s *Server) change(operation string, apply func(*Pool, *http.Request) *reply) func(*http.Request) reply {
	return func(r *http.Request) reply {
		p := s.pools[r.PathValue("id")]
		switch {
		case p == nil || p.Gone:
			return notFound
		case r.Header.Get("if-match") != p.etag():
			return failure(http.StatusPreconditionFailed, "NoEtagMatch", "The resource has changed.")
		case p.State == Deleting || p.State == Deleted || p.State == Updating && p.Exclusive:
			return failure(http.StatusConflict, "IncorrectState", "The node pool is "+p.State+".")
		}
		if refusal := apply(p, r); refusal != nil {
			return *refusal
		}
		p.version++
		return reply{status: http.StatusAccepted, header: map[string]string{"opc-work-request-id": s.addWork(p.ID, operation)}}
	}
}

func updateNodePool(p *Pool, r *http.Request) *reply {
	var update struct{ NodeConfigDetails struct{ Size *int } }
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields() // any other field would overwrite part of the pool
	if err := decoder.Decode(&update); err != nil || update.NodeConfigDetails.Size == nil || *update.NodeConfigDetails.Size < 0 {
		return new(failure(http.StatusBadRequest, "InvalidParameter", fmt.Sprint("Want a size and nothing else: ", err)))
	}
	p.resize(*update.NodeConfigDetails.Size)
	return nil
}

func deleteNode(p *Pool, r *http.Request) *reply {
	query := r.URL.Query()
	i := slices.IndexFunc(p.Nodes, func(n Node) bool { return n.ID == r.PathValue("node") })
	switch {
	case i < 0 || p.Nodes[i].State == Deleted:
		return &notFound
	case p.Nodes[i].State == Deleting:
		return new(failure(http.StatusConflict, "Conflict", "The node is being deleted."))
	case query.Get("overrideEvictionGraceDuration") != "PT0M" || query.Get("isForceDeletionAfterOverrideGraceDuration") != "true":
		return new(failure(http.StatusBadRequest, "InvalidParameter", "The simulator drains no node."))
	}
	p.Nodes[i].State = Deleting
	if query.Get("isDecrementSize") != "false" {
		p.Size--
	}
	p.resize(p.Size)
	return nil
}

func (s *Server) getWorkRequest(r *http.Request) reply {
	request := s.requests[r.PathValue("id")]
	if request == nil {
		return notFound
	}
	return reply{http.StatusOK, map[string]string{"retry-after": "1"}, object{
		"id": r.PathValue("id"), "operationType": request.operation, "status": request.status, "compartmentId": Compartment,
	}}
}

func (s *Server) listWorkRequestErrors(r *http.Request) reply {
	request := s.requests[r.PathValue("id")]
	if request == nil || r.URL.Query().Get("compartmentId") != Compartment {
		return notFound
	}
	errors := []object{}
	if request.status == "FAILED" {
		errors = append(errors, object{"code": "LimitExceeded", "message": "The service limit was exceeded.", "timestamp": s.now()})
	}
	return reply{status: http.StatusOK, body: errors}
}

// listShapes puts the shapes that matter on its third page.
func listShapes(r *http.Request) reply {
	if r.URL.Query().Get("compartmentId") != Compartment {
		return notFound
	}
	var shapes []object
	for n := range 2 * pageSize {
		shapes = append(shapes, object{"shape": fmt.Sprint("VM.Filler.", n), "ocpus": 1, "memoryInGBs": 1})
	}
	shapes = append(shapes,
		object{"shape": "VM.Standard2.4", "ocpus": 4, "memoryInGBs": 60},
		object{"shape": "VM.GPU.A10.2", "ocpus": 30, "memoryInGBs": 480, "gpus": 2},
	)
	return page(r, shapes, pageSize)
}

func page(r *http.Request, items []object, size int) reply {
	start, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("page"), "0"))
	if err != nil || start < 0 || start > len(items) {
		return failure(http.StatusBadRequest, "InvalidParameter", "No such page.")
	}
	end := min(start+size, len(items))
	res := reply{status: http.StatusOK, body: items[start:end]}
	if end < len(items) {
		res.header = map[string]string{"opc-next-page": strconv.Itoa(end)}
	}
	return res
}
