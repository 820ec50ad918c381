package ipam

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/wapi"
)

// fullFor is how long a network that was full is tried last, unless we release an address first.
const fullFor = 5 * time.Minute

// A grid reserves and releases addresses in host records.
type grid struct {
	api *wapi.Client
	// version changes with the login.
	version string
	*gridState
}

// gridState outlives a change of login.
type gridState struct {
	// WAPI has no version check on a record, and does not promise that next-available is safe in parallel. A host's
	// lock is taken before a network's. Both are held only inside a budgeted call, whose time limit bounds the wait.
	hostLocks, networkLocks keymutex.KeyMutex

	mu        sync.Mutex
	fullUntil map[network]time.Time
	// offersGateway are the networks in which the grid does not know that the gateway is taken.
	offersGateway map[network]bool
	// waiting are woken once, by the next release.
	waiting map[string]func()
}

type network struct {
	view   string
	prefix netip.Prefix
}

type subnet struct {
	prefix  netip.Prefix
	gateway netip.Addr
}

func newGridState() *gridState {
	const locks = 64
	return &gridState{
		hostLocks: keymutex.NewHashed(locks), networkLocks: keymutex.NewHashed(locks),
		fullUntil: map[network]time.Time{}, offersGateway: map[network]bool{}, waiting: map[string]func(){},
	}
}

func lock(locks keymutex.KeyMutex, key string) (unlock func()) {
	locks.LockKey(key)
	return func() { _ = locks.UnlockKey(key) } // it never fails
}

// A request is one claim's wish for an address.
type request struct {
	intent
	owner   string
	subnets []subnet
	// siblings returns the owners whose record this one may share.
	siblings func() ([]string, error)
	// mayAdopt allows a record that may be the replaced provider's.
	mayAdopt bool
	// held reports whether another IPAddress has an address, and heldNearby whether one of a grid in the claim's namespace has.
	held, heldNearby func(netip.Addr) bool
	now              time.Time
	wake             func()
}

var errFull = errors.New("every subnet is full")

// reserve returns the owner's address, which an earlier attempt may have made.
func (g grid) reserve(ctx context.Context, r request) (netip.Addr, subnet, error) {
	defer lock(g.hostLocks, r.Hostname)()
	for range len(r.subnets) + 1 {
		hosts, err := g.api.FindHosts(ctx, r.NetworkView, r.Hostname)
		if err != nil {
			return netip.Addr{}, subnet{}, err
		}
		host, err := r.choose(hosts)
		if err != nil {
			return netip.Addr{}, subnet{}, err
		}
		addr, err := marksOf(host).addressOf(r.owner, netip.Addr{})
		if err == nil && !addr.IsValid() {
			if addr = r.adoptable(host); addr.IsValid() {
				host, err = g.adopt(ctx, r, host, addr)
			} else {
				host, addr, err = g.add(ctx, r, host)
			}
		}
		if err != nil {
			return netip.Addr{}, subnet{}, err
		}

		i := slices.IndexFunc(r.subnets, func(s subnet) bool { return s.prefix.Contains(addr) })
		if i >= 0 && r.subnets[i].gateway != addr {
			g.stopWaiting(r.owner)
			return addr, r.subnets[i], nil
		}
		// It is the gateway, or from a subnet that the pool has dropped since an earlier attempt.
		if i >= 0 {
			g.mu.Lock()
			g.offersGateway[network{r.NetworkView, r.subnets[i].prefix}] = true
			g.mu.Unlock()
		}
		if err := g.remove(ctx, host, r.owner, addr); err != nil {
			return netip.Addr{}, subnet{}, err
		}
	}
	return netip.Addr{}, subnet{}, errors.New("infoblox: the grid keeps offering the gateway's address: reserve that in the grid")
}

// choose returns the record that is ours, else a sibling's, else the replaced provider's, else a new one. A stranger's is never chosen.
func (r request) choose(hosts []wapi.Host) (wapi.Host, error) {
	fresh := wapi.Host{Name: r.Hostname, NetworkView: r.NetworkView, DNS: r.DNSView != "", DNSView: r.DNSView}
	if i := slices.IndexFunc(hosts, func(h wapi.Host) bool { return marksOf(h).has(r.owner) }); i >= 0 {
		return hosts[i], nil
	}
	hosts = slices.DeleteFunc(hosts, func(h wapi.Host) bool { return h.DNS != fresh.DNS || h.DNS && h.DNSView != r.DNSView })
	if len(hosts) == 0 {
		return fresh, nil
	}
	owners, err := r.siblings()
	if err != nil {
		return fresh, err
	}
	if i := slices.IndexFunc(hosts, func(h wapi.Host) bool {
		return slices.ContainsFunc(owners, marksOf(h).has) || slices.ContainsFunc(h.Addresses(), r.heldNearby)
	}); i >= 0 {
		return hosts[i], nil
	}
	if i := slices.IndexFunc(hosts, func(h wapi.Host) bool { return h.Comment == "" && r.adoptable(h).IsValid() }); i >= 0 {
		return hosts[i], nil
	}
	if fresh.DNS {
		return fresh, r.nameTaken()
	}
	return fresh, nil // whether a name may repeat without DNS is the grid's to say
}

// adoptable returns an address of a record that looks as the replaced provider leaves them, or the zero one:
// it is in the pool, no IPAddress has it, and it has no owner and no hardware address.
func (r request) adoptable(host wapi.Host) netip.Addr {
	for _, addr := range host.Addresses() {
		inPool := slices.ContainsFunc(r.subnets, func(s subnet) bool { return s.prefix.Contains(addr) && s.gateway != addr })
		if r.mayAdopt && inPool && marksOf(host).ownershipOf(addr) == unowned && !host.IsBound(addr) && !r.held(addr) {
			return addr
		}
	}
	return netip.Addr{}
}

func (g grid) adopt(ctx context.Context, r request, host wapi.Host, addr netip.Addr) (_ wapi.Host, err error) {
	if host.Comment, err = marksOf(host).adopting(r.owner, addr); err != nil {
		return host, err
	}
	if err = g.api.SetComment(ctx, host); err == nil {
		log.FromContext(ctx).Info("Adopted a host record", "host", host.Name, "address", addr)
	}
	return host, err
}

func (r request) nameTaken() error {
	return belay.Wait(reasonAllocationFailed, "infoblox: the host record %s is someone else's: remove it, or set the annotation %s", r.Hostname, annotationHostname).Poll()
}

// add gives a record an address from the first subnet that has one.
func (g grid) add(ctx context.Context, r request, host wapi.Host) (wapi.Host, netip.Addr, error) {
	marks := marksOf(host)
	for _, s := range g.inOrder(r) {
		var err error
		if host.Comment, err = marks.with(r.owner, s.prefix); err != nil {
			return host, netip.Addr{}, err
		}
		stored, err := g.addFrom(ctx, r, host, s)
		switch {
		case wapi.IsFull(err):
			continue
		case wapi.IsDuplicate(err):
			return host, netip.Addr{}, r.nameTaken()
		case err != nil:
			return host, netip.Addr{}, err
		}
		addr, err := marksOf(stored).addressOf(r.owner, netip.Addr{})
		if err == nil && !addr.IsValid() {
			err = fmt.Errorf("infoblox: the reply for %s has no address in %s", r.Hostname, s.prefix)
		}
		return stored, addr, err
	}
	return host, netip.Addr{}, errFull
}

// inOrder returns the subnets to try, ending with those that were full lately. The next release will wake the claim.
func (g grid) inOrder(r request) []subnet {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting[r.owner] = r.wake
	var open, full []subnet
	for _, s := range r.subnets {
		if r.now.Before(g.fullUntil[network{r.NetworkView, s.prefix}]) {
			full = append(full, s)
		} else {
			open = append(open, s)
		}
	}
	return append(open, full...)
}

func (g grid) addFrom(ctx context.Context, r request, host wapi.Host, s subnet) (wapi.Host, error) {
	defer lock(g.networkLocks, s.prefix.String())()
	n := network{r.NetworkView, s.prefix}
	var exclude netip.Addr
	g.mu.Lock()
	if g.offersGateway[n] {
		exclude = s.gateway
	}
	g.mu.Unlock()
	stored, err := g.api.AddAddress(ctx, host, s.prefix, exclude)
	if wapi.IsFull(err) {
		g.mu.Lock()
		g.fullUntil[n] = r.now.Add(fullFor)
		g.mu.Unlock()
	}
	return stored, err
}

func (g grid) stopWaiting(owner string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.waiting, owner)
}

// A release is one claim's wish to give its addresses back.
type release struct {
	intent
	owner string
	// published, if it is valid, is the address in the claim's IPAddress. keep spares it, so that only spare addresses go.
	published netip.Addr
	keep      bool
}

// release returns once the grid has said that no record has an address of the owner's. It returns those that it freed.
func (g grid) release(ctx context.Context, r release) (freed []netip.Addr, err error) {
	defer lock(g.hostLocks, r.Hostname)()
	g.stopWaiting(r.owner)
	hosts, err := g.api.FindHosts(ctx, r.NetworkView, r.Hostname)
	if err != nil {
		return nil, err
	}
	// A write of ours that came late may have pushed out the address that another operator had published.
	pushedOut := r.keep && !slices.ContainsFunc(hosts, func(h wapi.Host) bool { return slices.Contains(h.Addresses(), r.published) })
	// A create that was slow to land, or another operator's, may have made a second record.
	for _, host := range hosts {
		marks, addr := marksOf(host), r.published
		if marks.has(r.owner) {
			if addr, err = marks.addressOf(r.owner, r.published); err != nil {
				return freed, err
			}
		} else if !r.Adopted || !slices.Contains(marks.addresses, addr) || marks.ownershipOf(addr) == owned {
			continue
		}
		if r.keep && addr == r.published {
			continue
		}
		if pushedOut {
			pushedOut, err = false, g.replace(ctx, host, r.owner, addr, r.published)
		} else {
			err = g.remove(ctx, host, r.owner, addr)
		}
		if err != nil {
			return freed, err
		}
		freed = append(freed, addr)
		g.freed(r.NetworkView, addr)
	}
	return freed, nil
}

func (g grid) remove(ctx context.Context, host wapi.Host, owner string, addr netip.Addr) error {
	host.Comment = marksOf(host).without(owner, addr).String()
	return g.api.RemoveAddress(ctx, host, addr)
}

func (g grid) replace(ctx context.Context, host wapi.Host, owner string, old, addr netip.Addr) (err error) {
	if host.Comment, err = marksOf(host).without(owner, old).adopting(owner, addr); err != nil {
		return err
	}
	return g.api.ReplaceAddress(ctx, host, old, addr)
}

func (g grid) freed(view string, addr netip.Addr) {
	g.mu.Lock()
	defer g.mu.Unlock()
	wasFull := false
	for n := range g.fullUntil {
		if n.view == view && n.prefix.Contains(addr) {
			delete(g.fullUntil, n)
			wasFull = true
		}
	}
	if wasFull {
		for _, wake := range g.waiting {
			wake()
		}
		clear(g.waiting)
	}
}
