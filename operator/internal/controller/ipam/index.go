package ipam

import (
	"net/netip"
	"slices"

	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// This file keeps the book's indexes. Its callers hold the lock.

func (b *book) rivals(e *entry) []*entry {
	return slices.DeleteFunc(b.overlapping(e.extent), func(other *entry) bool {
		return other.address == nil || other.key == e.key || !e.clashes(other.realm)
	})
}

// overlapping returns the entries that lie within an extent, or around it.
func (b *book) overlapping(extent netip.Prefix) (found []*entry) {
	if !extent.IsValid() {
		return nil
	}
	scan := func(from netip.Prefix, while func(netip.Prefix) bool) {
		b.byExtent.AscendGreaterOrEqual(&entry{extent: from}, func(e *entry) bool {
			goesOn := while(e.extent)
			if goesOn {
				found = append(found, e)
			}
			return goesOn
		})
	}
	scan(extent, func(p netip.Prefix) bool { return extent.Contains(p.Addr()) })
	for bits := range b.lengths {
		if bits < extent.Bits() {
			around := netip.PrefixFrom(extent.Addr(), bits).Masked()
			scan(around, func(p netip.Prefix) bool { return p == around })
		}
	}
	return found
}

// put replaces the entry of a key in held or promised. It may be nil.
func (b *book) put(in map[client.ObjectKey]*entry, key client.ObjectKey, e *entry) {
	old := in[key]
	if old != nil && e != nil && old.realm == e.realm && old.extent == e.extent {
		old.address = e.address
		tell(b.counting, old.concerns)
		return
	}
	if delete(in, key); e != nil {
		b.serial++
		e.key, e.serial, in[key] = key, b.serial, e
		b.enter(e)
	}
	if old != nil {
		b.erase(old)
	}
}

func (b *book) enter(e *entry) {
	if !e.extent.IsValid() {
		return
	}
	b.byExtent.ReplaceOrInsert(e)
	b.lengths[e.extent.Bits()]++
	if b.byPool[e.pool] == nil {
		b.byPool[e.pool] = sets.Set[*entry]{}
	}
	b.byPool[e.pool].Insert(e)
	for _, l := range e.entersIn() {
		if _, ok := b.ledgers[l]; !ok {
			b.ledgers[l] = newRuns()
		}
		b.ledgers[l].add(netipx.RangeOfPrefix(e.extent))
	}
	b.changed(e)
}

func (b *book) erase(e *entry) {
	if !e.extent.IsValid() {
		return
	}
	b.byExtent.Delete(e)
	if b.lengths[e.extent.Bits()]--; b.lengths[e.extent.Bits()] == 0 {
		delete(b.lengths, e.extent.Bits())
	}
	if b.byPool[e.pool].Delete(e).Len() == 0 {
		delete(b.byPool, e.pool)
	}
	others := b.overlapping(e.extent)
	for _, l := range e.entersIn() {
		s := b.ledgers[l]
		s.remove(netipx.RangeOfPrefix(e.extent))
		for _, other := range others {
			if slices.Contains(other.entersIn(), l) {
				s.add(netipx.RangeOfPrefix(other.extent))
			}
		}
		if s.tree.Len() == 0 {
			delete(b.ledgers, l)
		}
	}
	if !slices.ContainsFunc(others, func(other *entry) bool { return other.realm == e.realm && other.extent == e.extent }) {
		tell(b.waiting, e.concerns)
	}
	b.changed(e)
}

// changed wakes whoever an entry matters to, now that it has come or gone.
func (b *book) changed(e *entry) {
	tell(b.counting, e.concerns)
	rivals := b.rivals(e)
	if e.address == nil || len(rivals) == 0 && !b.contested.Has(e) {
		return
	}
	for _, party := range append(rivals, e) {
		if b.contested.Delete(party); b.held[party.key] == party && len(b.rivals(party)) > 0 {
			b.contested.Insert(party)
		}
		if wake := b.claims[party.key]; wake != nil {
			wake()
		}
		wakeOnce(b.vigilant, party.pool)
	}
}
