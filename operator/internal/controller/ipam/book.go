package ipam

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// annotationSpace, on an IPAddress, is its pool's spec.addressSpace.
const annotationSpace = "belay.dev/address-space"

// The book knows which addresses are taken, whatever the pool or the provider. The IPAddresses are the record; it
// is their index, and errs only towards taken. It starts from an uncached list, and an address is entered before
// its IPAddress is created, so neither a lagging cache nor a lost reply can hide one.
type book struct {
	namespaces []string
	opening    sync.Mutex
	opened     atomic.Bool

	mu     sync.Mutex
	spaces map[string]*space
	// entries are by the UID of an IPAddress or, until there is one, of the claim to which the address is promised.
	entries map[types.UID]entry
	byPool  map[poolID]sets.Set[types.UID]
	// spaceOf has the pools that have an address space, for IPAddresses that name one of them and no space.
	spaceOf map[poolID]string
	// These keep old news from bringing an IPAddress back: the opening list, while it is read, one that the watch
	// has seen go; and the watch, until it catches up, one that we have deleted.
	seenToGo, deletedByUs sets.Set[types.UID]
	// waiting are woken once, when an address is freed; counting, when one is freed or taken.
	waiting, counting map[poolID]*listeners
}

type entry struct {
	pool  poolID
	space string
	addr  netip.Addr
}

type listeners struct {
	plan plan
	wake map[types.UID]func()
}

func newBook(namespaces []string) *book {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	return &book{
		namespaces: namespaces, spaces: map[string]*space{}, entries: map[types.UID]entry{}, byPool: map[poolID]sets.Set[types.UID]{},
		spaceOf: map[poolID]string{}, deletedByUs: sets.Set[types.UID]{}, waiting: map[poolID]*listeners{}, counting: map[poolID]*listeners{},
	}
}

// open reads every IPAddress from the API server, once. Only a leader runs passes, so it sees what the last one made.
func (b *book) open(ctx context.Context, c client.Reader) error {
	if b.opened.Load() {
		return nil
	}
	b.opening.Lock()
	defer b.opening.Unlock()
	if b.opened.Load() {
		return nil
	}
	b.setSeenToGo(sets.Set[types.UID]{})
	defer b.setSeenToGo(nil)
	if err := b.locatePools(ctx, c); err != nil {
		return fmt.Errorf("kubernetes: listing pools: %w", err)
	}
	const pageSize = 500
	for _, namespace := range b.namespaces {
		for next, more := "", true; more; more = next != "" {
			var page ipamv1.IPAddressList
			err := c.List(ctx, &page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next), belay.Live(), belay.Untracked())
			if meta.IsNoMatchError(err) {
				return belay.Wait(v1alpha1.ReasonClusterAPINotInstalled, "waiting for the CRDs of Cluster API 1.11 or later: %w", err).Poll()
			} else if err != nil {
				return fmt.Errorf("kubernetes: listing IPAddresses: %w", err)
			}
			for i := range page.Items {
				b.note(&page.Items[i])
			}
			next = page.Continue
		}
	}
	b.opened.Store(true)
	return nil
}

// locatePools learns every pool's space, since a claim may run before the watch has shown the pools that overlap its own.
func (b *book) locatePools(ctx context.Context, c client.Reader) error {
	var global v1alpha1.GlobalIPPoolList
	if err := c.List(ctx, &global, belay.Live(), belay.Untracked()); err != nil {
		return err
	}
	for _, pool := range global.Items {
		b.locate(poolID{kindGlobalIPPool, client.ObjectKeyFromObject(&pool)}, pool.Spec.AddressSpace)
	}
	for _, namespace := range b.namespaces {
		var local v1alpha1.IPPoolList
		if err := c.List(ctx, &local, client.InNamespace(namespace), belay.Live(), belay.Untracked()); err != nil {
			return err
		}
		for _, pool := range local.Items {
			b.locate(poolID{kindIPPool, client.ObjectKeyFromObject(&pool)}, pool.Spec.AddressSpace)
		}
	}
	return nil
}

func (b *book) setSeenToGo(uids sets.Set[types.UID]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seenToGo = uids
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
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ queue) {
			// After a broken watch, an object made anew under its name arrives as an update.
			if note(e.ObjectNew); e.ObjectOld.GetUID() != e.ObjectNew.GetUID() {
				b.forget(e.ObjectOld.GetUID())
			}
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ queue) { b.forget(e.Object.GetUID()) },
	}
}

func entryOf(address *ipamv1.IPAddress) entry {
	return entry{poolOf(address.Namespace, address.Spec.PoolRef), address.Annotations[annotationSpace], parseAddr(address.Spec.Address)}
}

func (b *book) note(address *ipamv1.IPAddress) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.enter(address.UID, b.placed(entryOf(address)))
}

// placed puts an address that we did not make, as when one is pinned by hand, in its pool's space.
func (b *book) placed(e entry) entry {
	e.space = cmp.Or(e.space, b.spaceOf[e.pool])
	return e
}

// locate takes note of a pool's space, and places the addresses that were entered before that was known.
func (b *book) locate(pool poolID, space string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.learn(pool, space)
}

func (b *book) learn(pool poolID, space string) {
	if b.spaceOf[pool] == space {
		return
	}
	b.spaceOf[pool] = space
	for _, uid := range b.byPool[pool].UnsortedList() {
		b.enter(uid, b.placed(b.entries[uid]))
	}
}

// fulfil replaces a claim's promise by its IPAddress, and reports whether anyone else holds that address too.
func (b *book) fulfil(claim types.UID, address *ipamv1.IPAddress) (contested bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.placed(entryOf(address))
	b.enter(address.UID, e)
	b.erase(claim)
	return b.space(e.space).holders[e.addr] > 1
}

// has reports whether an IPAddress of a pool has an address.
func (b *book) has(pool poolID, addr netip.Addr) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for uid := range b.byPool[pool] {
		if b.entries[uid].addr == addr {
			return true
		}
	}
	return false
}

// forget frees the address of an IPAddress that the watch has seen go.
func (b *book) forget(uid types.UID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.erase(uid)
	if b.deletedByUs.Delete(uid); b.seenToGo != nil {
		b.seenToGo.Insert(uid)
	}
}

// strike frees the address of an IPAddress that we have deleted, without waiting for the watch.
func (b *book) strike(uid types.UID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, ok := b.entries[uid]; ok {
		b.erase(uid)
		b.deletedByUs.Insert(uid)
	}
}

// withdraw ends a claim's promise, and its wait.
func (b *book) withdraw(pool poolID, claim types.UID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.erase(claim); b.waiting[pool] != nil {
		delete(b.waiting[pool].wake, claim)
	}
}

// promise sets the lowest free address aside for a claim. If there is none, wake is called when there may be.
func (b *book) promise(pool poolID, p plan, claim types.UID, wake func()) (netip.Addr, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.learn(pool, p.space)
	if e, ok := b.entries[claim]; ok && p.set.Contains(e.addr) && b.space(e.space).holders[e.addr] == 1 {
		return e.addr, true
	}
	addr, ok := b.space(p.space).lowestFree(p.set)
	if ok {
		b.enter(claim, entry{pool, p.space, addr})
	} else {
		listen(b.waiting, pool, p, claim, wake)
	}
	return addr, ok
}

// count returns a pool's counts, and calls wake when they may next have changed.
func (b *book) count(pool poolID, p plan, wake func()) *v1alpha1.IPAddressCounts {
	b.mu.Lock()
	defer b.mu.Unlock()
	listen(b.counting, pool, p, "", wake)
	counts := &v1alpha1.IPAddressCounts{Total: capped(size(p.set.Ranges()...)), Free: capped(size(b.space(p.space).free(p.set)...))}
	for uid := range b.byPool[pool] {
		if p.set.Contains(b.entries[uid].addr) {
			counts.Used++
		} else {
			counts.OutOfRange++
		}
	}
	return counts
}

// dropPool frees the listeners of a pool that is gone.
func (b *book) dropPool(pool poolID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.spaceOf, pool)
	tell(b.waiting, func(id poolID, _ plan) bool { return id == pool })
	tell(b.counting, func(id poolID, _ plan) bool { return id == pool })
}

func (b *book) space(name string) *space {
	if b.spaces[name] == nil {
		b.spaces[name] = newSpace()
	}
	return b.spaces[name]
}

func (b *book) enter(uid types.UID, e entry) {
	if b.entries[uid] == e || !e.addr.IsValid() || b.seenToGo.Has(uid) || b.deletedByUs.Has(uid) {
		return
	}
	b.erase(uid)
	if b.byPool[e.pool] == nil {
		b.byPool[e.pool] = sets.Set[types.UID]{}
	}
	b.entries[uid] = e
	b.byPool[e.pool].Insert(uid)
	b.space(e.space).add(e.addr)
	tell(b.counting, e.concerns)
}

func (b *book) erase(uid types.UID) {
	e, ok := b.entries[uid]
	if !ok {
		return
	}
	delete(b.entries, uid)
	if b.byPool[e.pool].Delete(uid).Len() == 0 {
		delete(b.byPool, e.pool)
	}
	if b.space(e.space).remove(e.addr) {
		tell(b.waiting, e.concerns)
	}
	tell(b.counting, e.concerns)
}

func (e entry) concerns(pool poolID, p plan) bool {
	return pool == e.pool || p.space == e.space && p.set.Contains(e.addr)
}

func listen(all map[poolID]*listeners, pool poolID, p plan, who types.UID, wake func()) {
	if all[pool] == nil {
		all[pool] = &listeners{wake: map[types.UID]func(){}}
	}
	all[pool].plan, all[pool].wake[who] = p, wake
}

// tell wakes all of a pool's listeners, since any one of them may have been paused or deleted.
func tell(all map[poolID]*listeners, concerned func(poolID, plan) bool) {
	for pool, l := range all {
		if concerned(pool, l.plan) {
			delete(all, pool)
			for _, wake := range l.wake {
				wake()
			}
		}
	}
}
