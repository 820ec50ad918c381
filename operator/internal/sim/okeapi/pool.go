package okeapi

import (
	"fmt"
	"slices"
	"strings"
)

// States of pools and nodes.
const (
	Creating = "CREATING"
	Active   = "ACTIVE"
	Updating = "UPDATING"
	Deleting = "DELETING"
	Deleted  = "DELETED"
)

// A Pool is a node pool.
type Pool struct {
	Behaviour
	ID, State, Shape string
	Size             int
	// OCPUs and MemoryGB are the nodeShapeConfig, which is left out if they are zero.
	OCPUs, MemoryGB float32
	// A tag whose key has a dot is a defined one.
	Labels, Tags map[string]string
	// UserData is the cloud-init script, in base64.
	KubeletArgs, UserData string
	// BootVolumeGB and MaxPods are left out if they are zero.
	BootVolumeGB, MaxPods int
	Nodes                 []Node
	// Gone makes the pool answer 404, as one does that is long deleted or forbidden.
	Gone bool

	version, named int
	// shownSize is the size at the last Settle or outside resize.
	shownSize int
}

// Behaviour holds the switches for what is not known of the real service, and for its bad days.
type Behaviour struct {
	// LateSize shows a new size only once its change has ended.
	LateSize bool
	// Exclusive answers 409 IncorrectState to a change while another is under way.
	Exclusive bool
	// NoCapacity leaves new nodes without an instance. NullIDs gives them a null ID rather than an empty one.
	NoCapacity, NullIDs bool
	// FailWork makes changes end as FAILED, with the size as it was.
	FailWork bool
	// Unlisted goes with NoCapacity: new nodes are not listed at all, and the change ends as FAILED with the pool still UPDATING.
	Unlisted bool
	// DropsMachines has a smaller size take running nodes before those without an instance.
	DropsMachines bool
}

// A Node is a member of a pool.
type Node struct {
	ID, Name, State         string
	ErrorCode, ErrorMessage string
}

func (n Node) staying() bool { return n.State != Deleting && n.State != Deleted }

type workRequest struct {
	pool, operation, status string
	// number orders them by age.
	number int
}

// addWork starts a work request, and returns its ID.
func (s *Server) addWork(pool, operation string) string {
	id := fmt.Sprint("ocid1.clustersworkrequest.oc1.phx.w", len(s.requests))
	s.requests[id] = &workRequest{pool, operation, "IN_PROGRESS", len(s.requests)}
	return id
}

// Reconcile has OKE begin, by itself, to give a pool the nodes that it lacks.
func (s *Server) Reconcile(id string) {
	s.Edit(id, func(p *Pool) {
		p.resize(p.Size)
		s.addWork(id, "NODEPOOL_RECONCILE")
	})
}

// AddPool adds an active pool of running nodes, and returns its OCID. The name is lower-case letters and digits.
func (s *Server) AddPool(name string, size int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &Pool{ID: "ocid1.nodepool.oc1.phx." + name, Shape: "VM.Standard.E4.Flex", OCPUs: 2, MemoryGB: 16}
	p.Resize(size)
	p.settle()
	s.pools[p.ID] = p
	return p.ID
}

// Edit changes a pool as someone else would, and with it its etag.
func (s *Server) Edit(id string, edit func(*Pool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(s.pools[id])
	s.pools[id].version++
}

// Pool returns a copy of a pool.
func (s *Server) Pool(id string) Pool {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := *s.pools[id]
	p.Nodes = slices.Clone(p.Nodes)
	return p
}

// Busy reports whether a pool has a work request under way.
func (s *Server) Busy(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, request := range s.requests {
		if request.pool == id && request.status == "IN_PROGRESS" {
			return true
		}
	}
	return false
}

// Settle ends the changes that are under way in a pool.
func (s *Server) Settle(id string) {
	s.Edit(id, func(p *Pool) {
		result := "SUCCEEDED"
		if p.FailWork {
			result = "FAILED"
			p.Resize(p.shownSize)
		}
		if p.settle(); p.short() > 0 {
			result, p.State = "FAILED", Updating
		}
		for _, request := range s.requests {
			if request.pool == id && request.status == "IN_PROGRESS" {
				request.status = result
			}
		}
	})
}

// Resize sets the size as someone else would, within [Server.Edit]. It shows at once.
func (p *Pool) Resize(size int) {
	p.resize(size)
	p.shownSize = size
}

// resize adds nodes, or drops those without an instance and then the oldest.
func (p *Pool) resize(size int) {
	p.Size, p.State = size, Updating
	if !p.NoCapacity { // those without an instance are tried again
		p.Nodes = slices.DeleteFunc(p.Nodes, func(n Node) bool { return n.ID == "" })
	}
	excess := -p.short()
	for ; excess < 0 && (!p.NoCapacity || !p.Unlisted); excess++ {
		p.named++
		name := fmt.Sprintf("%sn%d", p.ID[strings.LastIndex(p.ID, ".")+1:], p.named)
		n := Node{ID: "ocid1.instance.oc1.phx." + name, Name: "oke-" + name, State: Creating}
		if p.NoCapacity {
			n.ID, n.ErrorCode, n.ErrorMessage = "", "InternalError", "Out of host capacity."
		}
		p.Nodes = append(p.Nodes, n)
	}
	for ; excess > 0; excess-- {
		machine := slices.IndexFunc(p.Nodes, func(n Node) bool { return n.ID != "" && n.staying() })
		if i := slices.IndexFunc(p.Nodes, func(n Node) bool { return n.ID == "" }); i >= 0 && (machine < 0 || !p.DropsMachines) {
			p.Nodes = slices.Delete(p.Nodes, i, i+1)
		} else {
			p.Nodes[machine].State = Deleting
		}
	}
}

// short is how many nodes the pool lacks.
func (p *Pool) short() int {
	lack := p.Size
	for _, n := range p.Nodes {
		if n.staying() {
			lack--
		}
	}
	return lack
}

func (p *Pool) settle() {
	p.State, p.shownSize = Active, p.Size
	for i, n := range p.Nodes {
		switch {
		case n.State == Deleting:
			p.Nodes[i].State = Deleted // and it stays in the list
		case n.State == Creating && n.ErrorCode == "":
			p.Nodes[i].State = Active
		}
	}
}

func (p *Pool) etag() string { return fmt.Sprint("v", p.version) }
