package ipam

import (
	"net/netip"

	"go4.org/netipx"
	"k8s.io/utils/third_party/forked/golang/btree"
)

// A space is a set of taken addresses. It keeps them as the longest possible runs, so the first free address
// of a range is one look-up away however many are taken.
type space struct {
	holders map[netip.Addr]int
	runs    *btree.BTree[netipx.IPRange]
}

func newSpace() *space {
	const degree = 16
	return &space{map[netip.Addr]int{}, btree.New(degree, func(a, b netipx.IPRange) bool { return a.From().Less(b.From()) })}
}

func (s *space) runAt(addr netip.Addr) (run netipx.IPRange, ok bool) {
	s.runs.DescendLessOrEqual(netipx.IPRangeFrom(addr, addr), func(r netipx.IPRange) bool {
		run = r
		return false
	})
	return run, run.Contains(addr)
}

func (s *space) add(addr netip.Addr) {
	if s.holders[addr]++; s.holders[addr] > 1 {
		return
	}
	from, to := addr, addr
	if below, ok := s.runAt(addr.Prev()); ok {
		from = below.From()
	}
	if above, ok := s.runAt(addr.Next()); ok {
		to = above.To()
		s.runs.Delete(above)
	}
	s.runs.ReplaceOrInsert(netipx.IPRangeFrom(from, to))
}

// remove undoes one add, and reports whether the address is free now.
func (s *space) remove(addr netip.Addr) bool {
	if s.holders[addr]--; s.holders[addr] > 0 {
		return false
	}
	delete(s.holders, addr)
	run, _ := s.runAt(addr)
	s.runs.Delete(run)
	if run.From() != addr {
		s.runs.ReplaceOrInsert(netipx.IPRangeFrom(run.From(), addr.Prev()))
	}
	if run.To() != addr {
		s.runs.ReplaceOrInsert(netipx.IPRangeFrom(addr.Next(), run.To()))
	}
	return true
}

func (s *space) lowestFree(set *netipx.IPSet) (netip.Addr, bool) {
	for _, r := range set.Ranges() {
		if run, taken := s.runAt(r.From()); !taken {
			return r.From(), true
		} else if run.To().Less(r.To()) {
			return run.To().Next(), true
		}
	}
	return netip.Addr{}, false
}

// free returns the part of a set that is not taken.
func (s *space) free(set *netipx.IPSet) []netipx.IPRange {
	var free netipx.IPSetBuilder
	free.AddSet(set)
	for _, r := range set.Ranges() {
		start := r
		if run, ok := s.runAt(r.From()); ok {
			start = run
		}
		s.runs.AscendGreaterOrEqual(start, func(run netipx.IPRange) bool {
			free.RemoveRange(run)
			return run.To().Less(r.To())
		})
	}
	rest, _ := free.IPSet() // it fails only for an invalid range
	return rest.Ranges()
}
