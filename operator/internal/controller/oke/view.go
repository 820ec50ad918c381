package oke

import (
	"fmt"
	"slices"

	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
)

// view is a reading with our accepted changes laid over it. It is never changed.
type view struct {
	*reading
	offered bool
	// target is OKE's size. The autoscaler is told [view.wanted].
	target int32
	// idle says that no change is under way in the pool. It is known only if the pool is short of nodes.
	idle    bool
	members []node
}

// fill makes the members add up to the target. If they did not, the autoscaler would stop scaling every pool to
// correct this one. It gives a placeholder to each node that OKE does not list, and retires those beyond the target.
func (v *view) fill(leaving []string) {
	for i, n := range v.members {
		if slices.Contains(leaving, n.id) {
			v.members[i].state, v.members[i].failure = pb.State_DELETING, nil
		}
	}
	room := min(v.target-v.machines(), maxMissing)
	for i, n := range v.members {
		if n.placeholder() && n.state != pb.State_DELETING {
			if room--; room < 0 {
				v.members[i].state, v.members[i].failure = pb.State_DELETING, nil
			}
		}
	}
	for i := 0; room > 0; i++ {
		n := node{id: fmt.Sprintf("%s%s/%d", placeholderPrefix, v.id, i), name: "a node that OKE does not list", state: pb.State_CREATING}
		if v.idle {
			n.failure = v.history.failure
		}
		if !slices.Contains(leaving, n.id) {
			v.members, room = append(v.members, n), room-1
		}
	}
}

func (v *view) count(match func(node) bool) (count int32) {
	for _, n := range v.members {
		if n.state != pb.State_DELETING && match(n) {
			count++
		}
	}
	return count
}

// staying reports whether the node is in the pool, and is neither on its way out nor written off.
func (v *view) staying(id string) bool {
	return v.count(func(n node) bool { return n.id == id && !n.writtenOff }) > 0
}

// machines counts the staying nodes that have an instance.
func (v *view) machines() int32 { return v.count(func(n node) bool { return !n.placeholder() }) }

func (v *view) writtenOff() int32 { return v.count(func(n node) bool { return n.writtenOff }) }

// wanted is the size that the autoscaler has asked for.
func (v *view) wanted() int32 { return v.target - v.writtenOff() }

// floor is the lowest size that can cost no machine. At a size below its nodes OKE chooses which go, and nothing
// says that it takes those without an instance first.
func (v *view) floor() int32 {
	switch {
	case v.machines() == 0:
		return 0
	case v.idle:
		return min(v.listed(), v.target)
	}
	return v.target
}
