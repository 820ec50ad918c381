package shard

import (
	"context"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"
)

// LookEvery is how often an object that another shard holds is worth a look, in case that shard has died.
const LookEvery = time.Second

// peers knows the other shards by their Leases.
type peers struct {
	leases coordinationv1.LeaseInterface
	// id starts the name of each Lease. A ring has none.
	id string

	mu   sync.Mutex
	seen map[string]sighting
}

type sighting struct {
	version string
	// since is when that version was first seen, and at when last.
	since, at time.Time
	gone      bool
}

func (p *peers) leaseOf(shard string) string { return strings.Trim(p.id+"-"+shard, "-") }

// gone reports whether a shard's Lease is free, or has stood still for its whole duration. No two clocks are compared.
func (p *peers) gone(ctx context.Context, shard string) (bool, error) {
	asked := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	s, now := p.seen[shard], time.Now()
	// A standby may take a free Lease at any moment, so only a look that began after the question can say that it is free.
	if s.at.After(asked) || !s.gone && now.Sub(s.at) < LookEvery {
		return s.gone, nil
	}
	lease, err := p.leases.Get(ctx, p.leaseOf(shard), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		s.gone = true
	case err != nil:
		return false, err
	default:
		if lease.ResourceVersion != s.version {
			s.version, s.since = lease.ResourceVersion, time.Now()
		}
		duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
		s.gone = ptr.Deref(lease.Spec.HolderIdentity, "") == "" || now.Sub(s.since) > duration
	}
	if s.at = now; p.seen == nil {
		p.seen = map[string]sighting{}
	}
	p.seen[shard] = s
	return s.gone, nil
}

// members returns the shards of a ring to which its sharder assigns objects.
func (p *peers) members(ctx context.Context, ring string) (names []string, _ error) {
	list, err := p.leases.List(ctx, metav1.ListOptions{LabelSelector: RingLabel + "=" + ring})
	if err != nil {
		return nil, err
	}
	for _, lease := range list.Items {
		if ptr.Deref(lease.Spec.HolderIdentity, "") == lease.Name {
			names = append(names, lease.Name)
		}
	}
	return names, nil
}
