package oke

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/anypb"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
)

const (
	poolAnnotation     = "oci.oraclecloud.com/node-pool-id"
	selfManagedLabel   = "oci.oraclecloud.com/node.info.byon"
	fakeNodeAnnotation = "k8s.io/cluster-autoscaler/fake-node-reason"
	// defaultCallLimit is the autoscaler's default grpc_timeout.
	defaultCallLimit = 5 * time.Second
)

// provider is the autoscaler's cloud provider. It answers every read from memory.
//
// The autoscaler abandons its loop, for all pools, if a read or a decrease fails. So none does, whatever the pool's state.
type provider struct {
	pb.UnimplementedCloudProviderServer
	*controller
	// base is the manager's context. Changes run under it, for its logger and its clock.
	base context.Context
	// loop counts the autoscaler's loops, and groups is what it was given in this one, in the order of their IDs.
	loop   atomic.Int64
	groups atomic.Pointer[[]*pb.Group]
}

// Refresh begins each of the autoscaler's loops.
func (s *provider) Refresh(context.Context, *pb.Empty) (*pb.Empty, error) {
	s.loop.Add(1)
	s.groups.Store(nil)
	return &pb.Empty{}, nil
}

// NodeGroupGetOptions leaves the autoscaler its defaults. Up to 1.28, it takes Unimplemented for a failure.
func (*provider) NodeGroupGetOptions(context.Context, *pb.Empty) (*pb.Empty, error) {
	return &pb.Empty{}, nil
}

func (*provider) Cleanup(context.Context, *pb.Empty) (*pb.Empty, error) { return &pb.Empty{}, nil }

// GPULabel names the label by which the autoscaler knows to wait for a node's GPUs to become allocatable.
func (*provider) GPULabel(context.Context, *pb.Empty) (*pb.Label, error) {
	return &pb.Label{Label: string(gpuResource)}, nil
}

func (s *provider) GetAvailableGPUTypes(context.Context, *pb.Empty) (*pb.GPUTypes, error) {
	types := map[string]*anypb.Any{}
	for _, p := range s.pools.all() {
		if template := p.template.Load(); template != nil && template.Labels[string(gpuResource)] != "" {
			types[template.Labels[string(gpuResource)]] = &anypb.Any{}
		}
	}
	return &pb.GPUTypes{Types: types}, nil
}

func (s *provider) NodeGroups(context.Context, *pb.Empty) (*pb.Groups, error) {
	pools := s.pools.all()
	groups := make([]*pb.Group, 0, len(pools))
	for _, p := range pools {
		if group := s.groupNow(p); group != nil {
			groups = append(groups, group)
		}
	}
	s.groups.Store(&groups)
	return &pb.Groups{Groups: groups}, nil
}

func (s *provider) groupNow(p *pool) *pb.Group {
	if obj, benched := s.pools.offered(p), p.benched.Load(); obj != nil && (benched == 0 || benched != s.loop.Load()) {
		return obj.group
	}
	return nil
}

// groupInLoop returns a pool's group as the autoscaler was given it in this loop. The autoscaler fails on a node
// whose group has come or gone since then.
func (s *provider) groupInLoop(p *pool) *pb.Group {
	groups := s.groups.Load()
	if groups == nil {
		return s.groupNow(p)
	}
	if i, found := slices.BinarySearchFunc(*groups, p.id, func(g *pb.Group, id string) int { return strings.Compare(g.GetId(), id) }); found {
		return (*groups)[i]
	}
	return nil
}

func (s *provider) NodeGroupForNode(_ context.Context, req *pb.NodeRequest) (*pb.GroupResponse, error) {
	n := req.GetNode()
	p := s.pools.ofInstance(instanceID(n))
	if id := n.GetAnnotations()[poolAnnotation]; id != "" {
		p = s.pools.get(id)
	}
	if p == nil || foreign(n) {
		return &pb.GroupResponse{Group: &pb.Group{}}, nil
	}
	return &pb.GroupResponse{Group: cmp.Or(s.groupInLoop(p), &pb.Group{})}, nil
}

func bareID(providerID string) string { return strings.TrimPrefix(providerID, "oci://") }

func instanceID(n *pb.Node) string { return bareID(n.GetProviderId()) }

// foreign reports whether a node is self-managed or virtual.
func foreign(n *pb.Node) bool {
	return n.GetLabels()[selfManagedLabel] == "true" || strings.Contains(n.GetProviderId(), "virtualnode")
}

// known returns a pool that has been read, whether or not it is still offered.
func (s *provider) known(id string) (*pool, *view, error) {
	if p := s.pools.get(id); p != nil {
		if v := p.view.Load(); v != nil {
			return p, v, nil
		}
	}
	return nil, nil, status.Errorf(codes.NotFound, "node pool %q has no OKENodePool, or has not been read yet", id)
}

func (s *provider) NodeGroupTargetSize(_ context.Context, req *pb.GroupRequest) (*pb.Size, error) {
	p, v, err := s.known(req.GetId())
	if err != nil {
		return nil, err
	}
	p.told(v.target)
	return &pb.Size{Size: v.wanted()}, nil
}

func (s *provider) NodeGroupNodes(_ context.Context, req *pb.GroupRequest) (*pb.Instances, error) {
	p, v, err := s.known(req.GetId())
	if err != nil {
		return nil, err
	}
	instances := make([]*pb.Instance, 0, len(v.members))
	for _, n := range v.members {
		// The autoscaler does not count an instance with an error, and would give up a loop to lower the size.
		// Without the error it counts the machine as unregistered, and still tries to delete it.
		if n.failure != nil && p.stuck(n.id) {
			n.failure = nil
		}
		if !n.writtenOff {
			instances = append(instances, &pb.Instance{Id: n.id, Status: &pb.Status{State: n.state, ErrorInfo: n.failure}})
		}
	}
	return &pb.Instances{Instances: instances}, nil
}

func (s *provider) NodeGroupTemplateNodeInfo(_ context.Context, req *pb.GroupRequest) (*pb.Template, error) {
	var template *corev1.Node
	if p := s.pools.get(req.GetId()); p != nil {
		template = p.template.Load()
	}
	if template == nil { // up to 1.28, the autoscaler has no way to be told so
		template = emptyNode(req.GetId())
	}
	encoded, err := template.DeepCopy().Marshal() // a Quantity caches its text
	return &pb.Template{EmbeddedNode: encoded, Node: encoded}, err
}

func (s *provider) NodeGroupIncreaseSize(ctx context.Context, req *pb.ResizeRequest) (*pb.Empty, error) {
	if req.GetDelta() <= 0 {
		return nil, status.Errorf(codes.InvalidArgument, "an increase must be positive, not %d", req.GetDelta())
	}
	return s.scale(ctx, req.GetId(), "increase", func(ctx context.Context, s scaler) error { return s.increase(ctx, req.GetDelta()) })
}

func (s *provider) NodeGroupDecreaseTargetSize(ctx context.Context, req *pb.ResizeRequest) (*pb.Empty, error) {
	if req.GetDelta() >= 0 {
		return nil, status.Errorf(codes.InvalidArgument, "a decrease must be negative, not %d", req.GetDelta())
	}
	_, err := s.scale(ctx, req.GetId(), "decrease", func(ctx context.Context, s scaler) error { return s.decrease(ctx, req.GetDelta()) })
	// The autoscaler ends its loop here whatever we answer, and does so in every loop while the size looks wrong. A loop
	// without the pool makes it forget that, and it then waits for --max-node-provision-time before it asks again.
	if p := s.pools.get(req.GetId()); err != nil && p != nil {
		p.benched.Store(s.loop.Load() + 1)
	}
	return &pb.Empty{}, nil
}

func (s *provider) NodeGroupDeleteNodes(ctx context.Context, req *pb.DeleteRequest) (*pb.Empty, error) {
	if p, _, err := s.known(req.GetId()); err == nil {
		for _, n := range req.GetNodes() {
			p.noteDeletion(instanceID(n))
		}
	}
	return s.scale(ctx, req.GetId(), "delete nodes", func(ctx context.Context, s scaler) error { return s.deleteNodes(ctx, req.GetNodes()) })
}

// scale runs a change in the pool's turn. It ends a little before the caller's deadline, so that the caller gets the cause.
func (s *provider) scale(rpc context.Context, id, action string, run func(context.Context, scaler) error) (*pb.Empty, error) {
	limit := defaultCallLimit
	if deadline, ok := rpc.Deadline(); ok {
		limit = time.Until(deadline)
	}
	logger := log.FromContext(s.base).WithValues("controller", name, "nodePool", id, "action", action)
	ctx, cancel := context.WithTimeout(log.IntoContext(s.base, logger), limit/10*9)
	defer cancel()
	defer context.AfterFunc(rpc, cancel)()

	p, _, err := s.known(id)
	if err != nil {
		return nil, err
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, status.Errorf(codes.Unavailable, "earlier changes to node pool %s took all the time", id)
	}
	obj := s.pools.offered(p)
	if obj == nil {
		return nil, status.Errorf(codes.FailedPrecondition, "node pool %s is no longer offered: it or its OKENodePool is gone, unusable or paused", id)
	}
	defer p.owner.Load().wake()

	if err := run(ctx, scaler{s.controller, p, obj.Spec}); err != nil {
		logger.Error(err, "Cannot make the autoscaler's change")
		code := status.Code(err)
		if code == codes.Unknown {
			code = codes.Unavailable
		}
		return nil, status.Error(code, status.Convert(err).Message())
	}
	logger.Info("Made the autoscaler's change", "targetSize", p.view.Load().wanted())
	return &pb.Empty{}, nil
}
