package okeapi

// State is what a simulator holds, in a form that can be kept in a file.
type State struct {
	Pools        []Pool
	WorkRequests []WorkRequest
}

// A WorkRequest is a change to a pool, under way or ended.
type WorkRequest struct{ ID, Pool, Operation, Status string }

// Load adds pools and work requests as they are.
func (s *Server) Load(state State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range state.Pools {
		p.named, p.shownSize = len(p.Nodes), p.Size
		s.pools[p.ID] = &p
	}
	for _, r := range state.WorkRequests {
		s.requests[r.ID] = &workRequest{r.Pool, r.Operation, r.Status, len(s.requests)}
	}
}
