package ipam

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/wapi"
)

// A host record's comment says whose each address is, in words such as belay:3f9a1c0b7e52d4a6=10.0.0.5. It needs
// no definition by the grid's administrator, as an extensible attribute would, and changes in one request with
// the addresses. The grid chooses the newest address, so that word names only its network.
const (
	markPrefix = "belay:"
	// nobody owns an address that someone else added: a person, or the provider that we replace.
	nobody     = "-"
	maxComment = 256
)

type mark struct {
	owner string
	where netip.Prefix
}

// marks is a parsed comment.
type marks struct {
	text      []string // other people's words
	all       []mark
	addresses []netip.Addr
}

func marksOf(host wapi.Host) marks {
	m := marks{addresses: host.Addresses()}
	for word := range strings.FieldsSeq(host.Comment) {
		rest, ours := strings.CutPrefix(word, markPrefix)
		owner, text, _ := strings.Cut(rest, "=")
		where, err := netip.ParsePrefix(text)
		if err != nil {
			where = exactly(parseAddr(text))
		}
		if ours && where.IsValid() {
			m.all = append(m.all, mark{owner, where})
		} else {
			m.text = append(m.text, word)
		}
	}
	return m
}

func (m marks) String() string {
	words := slices.Clone(m.text)
	for _, k := range m.all {
		words = append(words, markPrefix+k.owner+"="+show(k.where))
	}
	return strings.Join(words, " ")
}

func (m marks) has(owner string) bool {
	return slices.ContainsFunc(m.all, func(k mark) bool { return k.owner == owner })
}

// candidates returns the addresses that a mark may mean: one, unless someone has edited the record by hand.
func (m marks) candidates(k mark) []netip.Addr {
	return slices.DeleteFunc(slices.Clone(m.addresses), func(addr netip.Addr) bool {
		return !k.where.Contains(addr) || slices.ContainsFunc(m.all, func(other mark) bool { return other != k && other.where == exactly(addr) })
	})
}

// addressOf returns an owner's address, or the zero one. published, if valid, is the one in its IPAddress.
func (m marks) addressOf(owner string, published netip.Addr) (netip.Addr, error) {
	i := slices.IndexFunc(m.all, func(k mark) bool { return k.owner == owner })
	if i < 0 {
		return netip.Addr{}, nil
	}
	switch candidates := m.candidates(m.all[i]); {
	case len(candidates) == 0:
		return netip.Addr{}, nil
	case len(candidates) == 1:
		return candidates[0], nil
	case slices.Contains(candidates, published):
		return published, nil
	default:
		return netip.Addr{}, belay.Wait(reasonAllocationFailed, "infoblox: the host record has the addresses %v, and only one is ours: remove the others", candidates).Poll()
	}
}

// ownership says whether an address of a record has an owner.
type ownership int

const (
	unowned ownership = iota
	// perhapsOwned is one of several addresses that an owner's mark may mean.
	perhapsOwned
	owned
)

func (m marks) ownershipOf(addr netip.Addr) ownership {
	found := unowned
	for _, k := range m.all {
		switch candidates := m.candidates(k); {
		case k.owner == nobody || !slices.Contains(candidates, addr):
		case len(candidates) == 1:
			return owned
		default:
			found = perhapsOwned
		}
	}
	return found
}

// without drops an owner's mark, and any for an address.
func (m marks) without(owner string, addr netip.Addr) marks {
	m.all = slices.DeleteFunc(slices.Clone(m.all), func(k mark) bool { return k.owner == owner || k.where == exactly(addr) })
	return m
}

// adopting returns the comment for a record one of whose addresses gets an owner.
func (m marks) adopting(owner string, addr netip.Addr) (string, error) {
	m = m.without(owner, addr)
	m.all = append(m.all, mark{owner, exactly(addr)})
	return m.comment()
}

// with returns the comment for a record that is about to get an address from network. The comment names each
// address that the record has already, so the new mark can only mean the new address.
func (m marks) with(owner string, network netip.Prefix) (string, error) {
	m = m.without(owner, netip.Addr{})
	next := marks{text: m.text}
	for _, addr := range m.addresses {
		holder := nobody
		for _, k := range m.all {
			if slices.Contains(m.candidates(k), addr) {
				if _, err := m.addressOf(k.owner, netip.Addr{}); err != nil {
					return "", err
				}
				holder = k.owner
			}
		}
		next.all = append(next.all, mark{holder, exactly(addr)})
	}
	next.all = append(next.all, mark{owner, network})
	return next.comment()
}

func (m marks) comment() (string, error) {
	if comment := m.String(); len(comment) <= maxComment {
		return comment, nil
	}
	return "", belay.Wait(reasonAllocationFailed, "infoblox: the host record's comment has no room for another owner: set the annotation %s", annotationHostname).Poll()
}
