package ipam

import (
	"net/netip"

	"go4.org/netipx"
	"k8s.io/utils/third_party/forked/golang/btree"
)

const treeDegree = 16

// runs is a set of taken addresses. It keeps them as the longest possible runs, so the first free address
// of a range is one look-up away however many are taken.
type runs struct{ tree *btree.BTree[netipx.IPRange] }

func newRuns() runs {
	return runs{btree.New(treeDegree, func(a, b netipx.IPRange) bool { return a.From().Less(b.From()) })}
}

// last returns the highest run that overlaps a range.
func (s runs) last(r netipx.IPRange) (run netipx.IPRange, ok bool) {
	s.tree.DescendLessOrEqual(netipx.IPRangeFrom(r.To(), r.To()), func(found netipx.IPRange) bool {
		run = found
		return false
	})
	return run, run.Overlaps(r)
}

func (s runs) add(r netipx.IPRange) {
	s.remove(r)
	from, to := r.From(), r.To()
	if below, ok := s.last(netipx.IPRangeFrom(from.Prev(), from.Prev())); ok {
		from = below.From()
	}
	if above, ok := s.last(netipx.IPRangeFrom(to.Next(), to.Next())); ok {
		to = above.To()
		s.tree.Delete(above)
	}
	s.tree.ReplaceOrInsert(netipx.IPRangeFrom(from, to))
}

func (s runs) remove(r netipx.IPRange) {
	for run, ok := s.last(r); ok; run, ok = s.last(r) {
		s.tree.Delete(run)
		if run.From().Less(r.From()) {
			s.tree.ReplaceOrInsert(netipx.IPRangeFrom(run.From(), r.From().Prev()))
		}
		if r.To().Less(run.To()) {
			s.tree.ReplaceOrInsert(netipx.IPRangeFrom(r.To().Next(), run.To()))
		}
	}
}

// lowestFree returns the first block of a plan that nothing takes, and that lies above another unless that is zero.
func lowestFree(p plan, taken []runs, above netip.Prefix) (netip.Prefix, bool) {
	for _, r := range p.set.Ranges() {
		for next := r.From(); next.IsValid() && !r.To().Less(next); {
			block := netip.PrefixFrom(next, p.block).Masked()
			whole := netipx.RangeOfPrefix(block)
			// obstacle is the last address of whatever is in the way.
			var obstacle netip.Addr
			if whole.From() != next || r.To().Less(whole.To()) {
				obstacle = whole.To()
			} else if above.IsValid() && !above.Addr().Less(next) {
				obstacle = netipx.PrefixLastIP(above)
			}
			for _, s := range taken {
				if run, ok := s.last(whole); ok && obstacle.Less(run.To()) {
					obstacle = run.To()
				}
			}
			if !obstacle.IsValid() {
				return block, true
			}
			next = obstacle.Next()
		}
	}
	return netip.Prefix{}, false
}

// free returns the part of a set that nothing takes.
func free(set *netipx.IPSet, taken []runs) *netipx.IPSet {
	var rest netipx.IPSetBuilder
	rest.AddSet(set)
	for _, r := range set.Ranges() {
		for _, s := range taken {
			s.tree.DescendLessOrEqual(netipx.IPRangeFrom(r.To(), r.To()), func(run netipx.IPRange) bool {
				rest.RemoveRange(run)
				return r.From().Less(run.From())
			})
		}
	}
	result, _ := rest.IPSet() // it fails only for an invalid range
	return result
}
