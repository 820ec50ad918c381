// Package shard lets several processes share the objects of a kind, so that no two run one object at once.
//
// A label on each object names the shard that holds it. When the object is assigned elsewhere, the holder stops
// starting passes, waits for the last to end, and takes that label off. In a ring the sharder then names the
// next holder. With a label of the user's own, the next holder names itself.
package shard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/validation"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/belay-k8s/belay/internal/status"
)

// The labels of kubernetes-controller-sharding.
const (
	// RingLabel is on a shard's Lease.
	RingLabel       = "alpha.sharding.timebertt.dev/controllerring"
	ringShardPrefix = "shard.alpha.sharding.timebertt.dev/"
	ringDrainPrefix = "drain.alpha.sharding.timebertt.dev/"
)

// heldPrefix, with the operator's leader election ID, names the holder where there is no ring.
const heldPrefix = "shard.belay.dev/"

// ErrHeld says that an object's last shard has not let go of it yet.
var ErrHeld = errors.New("another shard still holds the object")

// A Shard is one process's share. A nil one has every object.
type Shard struct {
	// Manager must be set before it starts.
	Manager manager.Manager
	// Cached selects all that the shard must see of a kind.
	Cached labels.Selector

	name, ring string
	// held is the label that names an object's holder, and marks are all that go when it is let go.
	held  string
	marks []string
	// assigned selects what the shard is to run, and leaving what it holds but must let go.
	assigned, leaving labels.Selector
	peers             *peers

	mu    sync.Mutex
	users map[schema.GroupKind][]func(client.ObjectKey) bool
	// served has a place for each watch of what is leaving.
	served sync.Map
	// parting has the UIDs of the objects that the shard has lately set about letting go.
	parting *utilcache.Expiring
}

// InRing returns a member of a ControllerRing.
func InRing(ring, name string, leases coordinationv1.LeaseInterface) (*Shard, error) {
	held, drain := ringShardPrefix+ring, ringDrainPrefix+ring
	s := &Shard{name: name, ring: ring, held: held, marks: []string{held, drain}, peers: &peers{leases: leases}, parting: utilcache.NewExpiring()}
	ours := held + "=" + name
	return s, s.parse(ours, ours+",!"+drain, ours+","+drain)
}

// ByLabel returns the shard of the objects whose label has its name, or of those with no such label if that is empty.
// The id is the same for all of an operator's shards.
func ByLabel(label, name, id string, leases coordinationv1.LeaseInterface) (*Shard, error) {
	held := heldPrefix + id
	s := &Shard{name: name, held: held, marks: []string{held}, peers: &peers{leases: leases, id: id}, parting: utilcache.NewExpiring()}
	if problems := validation.IsQualifiedName(label); len(problems) > 0 {
		return nil, fmt.Errorf("%q cannot be a label: %s", label, problems[0])
	}
	assigned, elsewhere := label+"="+name, label+"!="+name
	if name == "" {
		assigned, elsewhere = "!"+label, label
	}
	return s, s.parse(assigned, assigned, elsewhere+","+held+"="+name)
}

func (s *Shard) parse(cached, assigned, leaving string) error {
	if s.name != "" && len(validation.IsDNS1123Subdomain(s.name))+len(validation.IsValidLabelValue(s.name)) > 0 {
		return fmt.Errorf("%q cannot name a shard: use up to 63 lower-case letters, digits, dots and hyphens", s.name)
	}
	if problems := validation.IsQualifiedName(s.held); len(problems) > 0 {
		return fmt.Errorf("the shards need the label %q, which is not valid: %s", s.held, problems[0])
	}
	var errs [3]error
	s.Cached, errs[0] = labels.Parse(cached)
	s.assigned, errs[1] = labels.Parse(assigned)
	s.leaving, errs[2] = labels.Parse(leaving)
	return errors.Join(errs[:]...)
}

type contextKey struct{}

// Into returns a context in which From finds s.
func Into(ctx context.Context, s *Shard) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// From returns the Shard in ctx, or nil.
func From(ctx context.Context) *Shard {
	s, _ := ctx.Value(contextKey{}).(*Shard)
	return s
}

// Lease returns the name of the shard's Lease.
func (s *Shard) Lease() string { return s.peers.leaseOf(s.name) }

// Assigned reports whether an object is for this shard to run, once it holds it.
func (s *Shard) Assigned(obj metav1.Object) bool {
	return s == nil || s.assigned.Matches(labels.Set(obj.GetLabels()))
}

// Holds reports whether an object is assigned to this shard, and no other can be running it.
func (s *Shard) Holds(obj metav1.Object) bool {
	if s == nil {
		return true
	}
	holder, held := obj.GetLabels()[s.held]
	return held && holder == s.name && s.Assigned(obj)
}

// MayHaveLetGo reports whether only the API server can say that the shard holds an object. The watch
// by which it lets objects go can be ahead of a controller's cache, which then shows one as held when it no longer is.
func (s *Shard) MayHaveLetGo(obj metav1.Object) bool {
	if s == nil {
		return false
	}
	_, lately := s.parting.Get(obj.GetUID())
	return lately
}

// Claim returns the patch that makes this shard the holder of an object that is assigned to it, or else ErrHeld.
func (s *Shard) Claim(ctx context.Context, obj metav1.Object) (client.Patch, error) {
	if holder, held := obj.GetLabels()[s.held]; held {
		if gone, err := s.peers.gone(ctx, holder); err != nil {
			return nil, fmt.Errorf("asking whether the shard %q still runs: %w", holder, err)
		} else if !gone {
			return nil, ErrHeld
		}
	}
	return relabel(obj, map[string]*string{s.held: &s.name}), nil
}

// letGo takes the holder's name off one version of an object. If there is a newer one, that has an event of its own.
func (s *Shard) letGo(ctx context.Context, kind schema.GroupVersionKind, obj *metav1.PartialObjectMetadata) error {
	removed := map[string]*string{}
	for _, label := range s.marks {
		removed[label] = nil
	}
	obj = obj.DeepCopy()
	obj.SetGroupVersionKind(kind)
	if err := s.Manager.GetClient().Patch(ctx, obj, relabel(obj, removed)); !apierrors.IsConflict(err) {
		return client.IgnoreNotFound(err)
	}
	return nil
}

func relabel(obj metav1.Object, changes map[string]*string) client.Patch {
	var body struct {
		Metadata struct {
			status.Lock
			Labels map[string]*string `json:"labels"`
		} `json:"metadata"`
	}
	body.Metadata.ResourceVersion, body.Metadata.Labels = obj.GetResourceVersion(), changes
	data, _ := json.Marshal(body) //nolint:errchkjson // Strings always encode.
	return client.RawPatch(types.MergePatchType, data)
}
