package ipam

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/third_party/forked/golang/btree"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// watchPatience is how long a pass waits for the watch of IPAddresses, before it frees its worker.
const watchPatience = 3 * time.Second

// The book knows which addresses are taken, whatever the pool or the provider: those that the watch has shown, and
// those that this process has promised to a claim. It may lag, so it only proposes; publish.go decides.
type book struct {
	opened atomic.Bool

	mu sync.Mutex
	// unseen are the IPAddresses of the first list that the watch has yet to show.
	unseen sets.Set[types.UID]
	// held are the IPAddresses that the watch has shown, and promised the blocks that are set aside for claims. The
	// key is the name that a claim shares with its IPAddress.
	held, promised map[client.ObjectKey]*entry
	// These index the entries of both: see index.go.
	byExtent *btree.BTree[*entry]
	lengths  map[int]int
	byPool   map[poolID]sets.Set[*entry]
	ledgers  map[ledger]runs
	serial   uint64
	// contested are the held entries that clash with another.
	contested sets.Set[*entry]
	// spaceOf has every in-cluster pool that is served.
	spaceOf map[poolID]string

	// claims are woken when their IPAddress gains or loses a rival.
	claims map[client.ObjectKey]func()
	// arrivals are closed when the watch shows that an IPAddress has come or gone.
	arrivals map[client.ObjectKey]chan struct{}
	// waiting are the claims on a full pool. They are woken once, when an address is freed.
	waiting map[poolID]*listeners
	// counting are woken once, when an address in their pool's range changes.
	counting map[poolID]*listeners
	// vigilant are woken once, when an address of their pool gains or loses a rival.
	vigilant map[poolID]func()
}

type entry struct {
	realm
	extent netip.Prefix
	// address is the cache's own copy, or nil for a promise.
	address *ipamv1.IPAddress
	key     client.ObjectKey
	serial  uint64
}

type listeners struct {
	set  *netipx.IPSet
	wake map[client.ObjectKey]func()
}

func newBook() *book {
	return &book{
		held: map[client.ObjectKey]*entry{}, promised: map[client.ObjectKey]*entry{},
		byExtent: btree.New(treeDegree, func(a, b *entry) bool {
			return cmp.Or(a.extent.Addr().Compare(b.extent.Addr()), a.extent.Bits()-b.extent.Bits(), cmp.Compare(a.serial, b.serial)) < 0
		}),
		lengths: map[int]int{}, byPool: map[poolID]sets.Set[*entry]{}, ledgers: map[ledger]runs{}, contested: sets.Set[*entry]{}, spaceOf: map[poolID]string{},
		claims: map[client.ObjectKey]func(){}, arrivals: map[client.ObjectKey]chan struct{}{},
		waiting: map[poolID]*listeners{}, counting: map[poolID]*listeners{}, vigilant: map[poolID]func(){},
	}
}

// open returns once the watch has shown the IPAddresses that there were at the start.
func (b *book) open(ctx context.Context, c client.Reader) error {
	if b.opened.Load() {
		return nil
	}
	//belay:ignore blockingwait only at the start, when no claim could be served by another worker
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, watchPatience, true, func(context.Context) (bool, error) { return b.caughtUp(ctx, c) })
	switch {
	case meta.IsNoMatchError(err):
		return belay.Wait(v1alpha1.ReasonClusterAPINotInstalled, "waiting for the CRDs of Cluster API 1.11 or later: %w", err).Poll()
	case wait.Interrupted(err):
		return belay.Wait(reasonAllocationFailed, "waiting for the watch of IPAddresses to start").Poll()
	case err != nil:
		return fmt.Errorf("kubernetes: listing IPAddresses: %w", err)
	}
	return nil
}

func (b *book) caughtUp(ctx context.Context, c client.Reader) (bool, error) {
	var list ipamv1.IPAddressList
	if err := c.List(ctx, &list, belay.Untracked(), client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	unseen := sets.Set[types.UID]{}
	for i := range list.Items {
		if address := &list.Items[i]; !b.shows(address) && (b.unseen == nil || b.unseen.Has(address.UID)) {
			unseen.Insert(address.UID)
		}
	}
	b.unseen = unseen
	b.opened.Store(len(unseen) == 0)
	return len(unseen) == 0, nil
}

func (b *book) shows(address *ipamv1.IPAddress) bool {
	e := b.held[client.ObjectKeyFromObject(address)]
	return e != nil && e.address.UID == address.UID
}

// handler keeps the book up to date. Unlike belay.Observe, it never lets a replaced address seem free for a moment.
func (b *book) handler() handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	note := func(obj client.Object) {
		if address, ok := obj.(*ipamv1.IPAddress); ok {
			b.note(address)
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ queue) { note(e.Object) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ queue) { note(e.ObjectNew) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ queue) { b.forget(client.ObjectKeyFromObject(e.Object)) },
	}
}

func (b *book) note(address *ipamv1.IPAddress) {
	b.mu.Lock()
	defer b.mu.Unlock()
	news := !b.shows(address)
	if key := b.hold(address); news {
		b.put(b.promised, key, nil)
		b.announce(key)
	}
}

func (b *book) hold(address *ipamv1.IPAddress) client.ObjectKey {
	key := client.ObjectKeyFromObject(address)
	b.put(b.held, key, &entry{realm: b.realmOf(address), extent: extentOf(address), address: address})
	return key
}

func (b *book) realmOf(address *ipamv1.IPAddress) realm {
	space, known := b.spaceOf[poolOfAddress(address)]
	return realmOf(address, space, known)
}

func (b *book) forget(key client.ObjectKey) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.put(b.held, key, nil)
	b.announce(key)
}

func (b *book) announce(key client.ObjectKey) {
	if arrival := b.arrivals[key]; arrival != nil {
		delete(b.arrivals, key)
		close(arrival)
	} else if wake := b.claims[key]; wake != nil {
		wake()
	}
}

// await waits a little for the watch to show an IPAddress, and reports whether it has. If not, wake is called when it may have.
func (b *book) await(ctx context.Context, address *ipamv1.IPAddress, wake func()) bool {
	ctx, cancel := context.WithTimeout(ctx, watchPatience)
	defer cancel()
	key := client.ObjectKeyFromObject(address)
	b.mu.Lock()
	defer b.mu.Unlock()
	defer delete(b.arrivals, key)
	for b.claims[key] = wake; !b.shows(address) && ctx.Err() == nil; {
		arrival := make(chan struct{})
		b.arrivals[key] = arrival
		b.mu.Unlock()
		select {
		case <-arrival:
		case <-ctx.Done():
		}
		b.mu.Lock()
	}
	return b.shows(address)
}

// locate takes note of a pool's space, and places its addresses there.
func (b *book) locate(pool poolID, space string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if old, known := b.spaceOf[pool]; known && old == space {
		return
	}
	b.spaceOf[pool] = space
	for _, e := range b.byPool[pool].UnsortedList() {
		if e.address != nil {
			b.hold(e.address)
		}
	}
}

// dropPool forgets a pool that is gone. Its listeners are woken, since they may belong to a new pool of the same name.
func (b *book) dropPool(pool poolID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.spaceOf, pool)
	wakeOnce(b.vigilant, pool)
	tell(b.waiting, func(id poolID, _ *netipx.IPSet) bool { return id == pool })
	tell(b.counting, func(id poolID, _ *netipx.IPSet) bool { return id == pool })
}

// dropClaim ends a claim's promise. Its listeners are woken, since they may belong to a new claim of the same name.
func (b *book) dropClaim(claim *ipamv1.IPAddressClaim) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := client.ObjectKeyFromObject(claim)
	b.put(b.promised, key, nil)
	wakeOnce(b.claims, key)
	if l := b.waiting[poolOfClaim(claim)]; l != nil {
		wakeOnce(l.wake, key)
	}
}

func wakeOnce[K comparable](wakers map[K]func(), key K) {
	if wake := wakers[key]; wake != nil {
		delete(wakers, key)
		wake()
	}
}

// promise sets a free block aside for a claim: the lowest, or one up to skip places further. If there is none, wake is called when there may be.
func (b *book) promise(claim client.ObjectKey, pool poolID, p plan, skip int, wake func()) (netip.Prefix, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := p.realm(pool, claim.Namespace)
	if e := b.promised[claim]; e != nil && e.realm == r && p.covers(e.extent) && len(b.rivals(e)) == 0 {
		return e.extent, true
	}
	b.put(b.promised, claim, nil)
	taken := b.taken(r)
	var block netip.Prefix
	for range skip + 1 {
		if next, ok := lowestFree(p, taken, block); ok {
			block = next
		}
	}
	if !block.IsValid() {
		listen(b.waiting, pool, p.set, claim, wake)
		return block, false
	}
	b.put(b.promised, claim, &entry{realm: r, extent: block})
	return block, true
}

func (b *book) taken(r realm) (all []runs) {
	for _, l := range r.avoids() {
		if s, ok := b.ledgers[l]; ok {
			all = append(all, s)
		}
	}
	return all
}

// count returns a pool's counts, and calls wake when they, or its IPAddresses, may next have changed.
func (b *book) count(pool poolID, p plan, wake func()) *v1alpha1.IPAddressCounts {
	b.mu.Lock()
	defer b.mu.Unlock()
	listen(b.counting, pool, p.set, pool.key, wake)
	counts := &v1alpha1.IPAddressCounts{Total: p.blocksIn(p.set), Free: p.blocksIn(free(p.set, b.taken(p.realm(pool, pool.key.Namespace))))}
	for e := range b.byPool[pool] {
		if p.covers(e.extent) {
			counts.Used++
		} else {
			counts.OutOfRange++
		}
	}
	return counts
}

// contents returns a pool's IPAddresses, which must not be changed, and their number in each namespace. A namespace
// that has only a promise is there too, with zero.
func (b *book) contents(pool poolID) (addresses []*ipamv1.IPAddress, counts map[string]int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	counts = map[string]int{}
	for e := range b.byPool[pool] {
		if counts[e.namespace] += 0; e.address != nil {
			addresses = append(addresses, e.address)
			counts[e.namespace]++
		}
	}
	return addresses, counts
}

// holders returns the IPAddresses, other than a claim's own, that would clash with it if it had an extent in a realm.
func (b *book) holders(claim client.ObjectKey, r realm, extent netip.Prefix) []*ipamv1.IPAddress {
	b.mu.Lock()
	defer b.mu.Unlock()
	return addressesOf(b.rivals(&entry{realm: r, extent: extent, key: claim}))
}

// rivalsOf returns the IPAddresses that clash with one, and calls wake whenever they change.
func (b *book) rivalsOf(address *ipamv1.IPAddress, wake func()) []*ipamv1.IPAddress {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := client.ObjectKeyFromObject(address)
	if b.claims[key] = wake; b.shows(address) {
		b.put(b.promised, key, nil) // another process has made the address that this one had promised
	}
	return addressesOf(b.rivals(&entry{realm: b.realmOf(address), extent: extentOf(address), key: key}))
}

// clash reports whether two IPAddresses, which the book need not have seen, are duplicates.
func (b *book) clash(one, other *ipamv1.IPAddress) bool {
	if client.ObjectKeyFromObject(one) == client.ObjectKeyFromObject(other) || !extentOf(one).Overlaps(extentOf(other)) {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.realmOf(one).clashes(b.realmOf(other))
}

// contestedIn returns a group for each of a pool's IPAddresses that has rivals: the address, and then its rivals.
// It calls wake when the groups next change.
func (b *book) contestedIn(pool poolID, wake func()) (groups [][]*ipamv1.IPAddress) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.vigilant[pool] = wake
	for _, e := range slices.SortedFunc(maps.Keys(b.contested), byName) {
		if e.pool == pool {
			groups = append(groups, append([]*ipamv1.IPAddress{e.address}, addressesOf(b.rivals(e))...))
		}
	}
	return groups
}

func byName(a, b *entry) int {
	return cmp.Or(cmp.Compare(a.key.Namespace, b.key.Namespace), cmp.Compare(a.key.Name, b.key.Name))
}

func addressesOf(entries []*entry) (all []*ipamv1.IPAddress) {
	for _, e := range slices.SortedFunc(slices.Values(entries), byName) {
		all = append(all, e.address)
	}
	return all
}

func (e *entry) concerns(pool poolID, set *netipx.IPSet) bool {
	return pool == e.pool || set.OverlapsPrefix(e.extent)
}

func listen(all map[poolID]*listeners, pool poolID, set *netipx.IPSet, who client.ObjectKey, wake func()) {
	if all[pool] == nil {
		all[pool] = &listeners{wake: map[client.ObjectKey]func(){}}
	}
	all[pool].set, all[pool].wake[who] = set, wake
}

// tell wakes all of a pool's listeners, since any one of them may have been paused or deleted.
func tell(all map[poolID]*listeners, concerned func(poolID, *netipx.IPSet) bool) {
	for pool, l := range all {
		if concerned(pool, l.set) {
			delete(all, pool)
			for _, wake := range l.wake {
				wake()
			}
		}
	}
}
