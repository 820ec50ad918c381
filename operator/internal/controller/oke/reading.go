package oke

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/oracle/oci-go-sdk/v65/containerengine"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
)

// placeholderPrefix starts the ID that stands in for a node that has no instance.
const placeholderPrefix = "unprovisioned://"

// maxMissing bounds the placeholders of one pool, so that no size makes an answer too large for gRPC.
const maxMissing = 2000

// The autoscaler's classes of error.
const (
	classOutOfResources = 1
	classOther          = 99
)

// reading is one answer to GetNodePool. It is never changed.
type reading struct {
	id    string
	raw   containerengine.NodePool
	etag  *string
	size  int32
	nodes []node
	// history is known only if the pool is short of nodes.
	history history
}

// history is how a pool's work requests stand, whoever made them.
type history struct {
	// ended says that none is under way.
	ended bool
	// failure is why the last one failed, if it did.
	failure *pb.ErrorInfo
	// unread is why they could not be read.
	unread error
}

// node is a member of a pool that is not DELETED.
type node struct {
	id, name string
	state    pb.State
	// inactive is a machine that is stopped or failing. The autoscaler must still count it, or it would try to lower the size for ever.
	inactive bool
	failure  *pb.ErrorInfo
	// writtenOff is a placeholder that the autoscaler has deleted, but that still counts towards OKE's size.
	writtenOff bool
}

func (n node) placeholder() bool { return strings.HasPrefix(n.id, placeholderPrefix) }

func newReading(id string, raw containerengine.NodePool, etag *string) *reading {
	r := &reading{id: id, raw: raw, etag: etag, size: -1}
	if config := raw.NodeConfigDetails; config != nil && config.Size != nil {
		if size := *config.Size; size >= 0 && size <= math.MaxInt32 {
			r.size = int32(size)
		}
	}
	namesakes := map[string]int{}
	for _, member := range raw.Nodes {
		n := node{id: text(member.Id), name: text(member.Name)}
		switch member.LifecycleState {
		case containerengine.NodeLifecycleStateDeleted:
			continue
		case containerengine.NodeLifecycleStateActive:
			n.state = pb.State_RUNNING
		case containerengine.NodeLifecycleStateCreating, containerengine.NodeLifecycleStateUpdating:
			n.state = pb.State_CREATING
		case containerengine.NodeLifecycleStateDeleting:
			n.state = pb.State_DELETING
		default:
			n.state, n.inactive = pb.State_RUNNING, true
		}
		if member.NodeError != nil && n.state != pb.State_DELETING {
			n.state, n.failure = pb.State_CREATING, errorInfo(member.NodeError.Code, member.NodeError.Message) // it heeds an error in no other state
		}
		if n.id == "" {
			n.id = fmt.Sprintf("%s%s/%s/%d", placeholderPrefix, id, n.name, namesakes[n.name])
			namesakes[n.name]++
		}
		r.nodes = append(r.nodes, n)
	}
	r.raw.Nodes = nil
	return r
}

func errorInfo(code, message *string) *pb.ErrorInfo {
	info := &pb.ErrorInfo{Code: cmp.Or(text(code), "Unknown"), Message: fmt.Sprintf("%.300s", text(message)), Class: classOther}
	if info.Code == "LimitExceeded" || info.Code == "QuotaExceeded" || strings.Contains(text(message), "Out of host capacity") {
		info.Class = classOutOfResources
	}
	return info
}

func (r *reading) hasMachine(id string) bool {
	return slices.ContainsFunc(r.nodes, func(n node) bool { return n.id == id && !n.placeholder() })
}

// listed counts the nodes that are not on their way out.
func (r *reading) listed() (count int32) {
	for _, n := range r.nodes {
		if n.state != pb.State_DELETING {
			count++
		}
	}
	return count
}

// unusable says why the pool can no longer be scaled, if so.
func (r *reading) unusable() error {
	switch r.raw.LifecycleState {
	case containerengine.NodePoolLifecycleStateDeleting, containerengine.NodePoolLifecycleStateDeleted:
		return belay.Retry(v1alpha1.ReasonNodePoolDeleted, "%s: delete this OKENodePool", r.describe())
	case containerengine.NodePoolLifecycleStateFailed, containerengine.NodePoolLifecycleStateInactive:
		return belay.Retry(v1alpha1.ReasonNodePoolUnusable, "%s", r.describe())
	default:
	}
	if r.size < 0 {
		return belay.Retry(v1alpha1.ReasonNodePoolUnusable, "node pool %s has no nodeConfigDetails.size, so it cannot be resized", r.id)
	}
	return nil
}

func (r *reading) describe() string {
	state := fmt.Sprintf("node pool %s is %s", r.id, r.raw.LifecycleState)
	if details := text(r.raw.LifecycleDetails); details != "" {
		state += " (" + details + ")"
	}
	return state
}
