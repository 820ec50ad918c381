// Package okeapi simulates, on loopback, the part of Oracle's OKE and Compute APIs that the oke controller calls.
//
// The wire format follows Oracle's SDK. How a pool moves between states is assumed, so each doubtful
// point is a switch in [Behaviour]. Nothing happens with time: [Server.Settle] ends the changes under way.
package okeapi

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// The operations, as faults and calls name them.
const (
	GetNodePool           = "GetNodePool"
	UpdateNodePool        = "UpdateNodePool"
	DeleteNode            = "DeleteNode"
	GetWorkRequest        = "GetWorkRequest"
	ListWorkRequestErrors = "ListWorkRequestErrors"
	ListWorkRequests      = "ListWorkRequests"
	ListNodePools         = "ListNodePools"
	ListShapes            = "ListShapes"
)

// A Call is one request that arrived.
type Call struct {
	Operation, Pool string
	At              time.Time
}

// A Fault spoils the calls that it matches.
type Fault struct {
	// Operation and Pool choose the calls. Empty matches all.
	Operation, Pool string
	// Times is how many are spoilt. Zero is all, until the fault is lifted.
	Times int

	// Status, with Code and RetryAfter, is answered in place of carrying the call out.
	Status           int
	Code, RetryAfter string
	// Before runs before the call is carried out, and After before its reply is sent. Their context ends when the caller gives up.
	Before, After func(context.Context)
	// Drop carries the call out, and closes the connection in place of a reply.
	Drop bool
}

// Hang is a [Fault.Before] or [Fault.After] that never lets the call go on.
func Hang(ctx context.Context) { <-ctx.Done() }

// Server is a running simulator. Its methods are safe for concurrent use.
type Server struct {
	// URL is what to give as the OCI endpoint.
	URL string

	http      *httptest.Server
	transport *http.Transport
	now       func() time.Time

	mu       sync.Mutex
	pools    map[string]*Pool
	requests map[string]*workRequest
	faults   []*Fault
	calls    []Call
	revoked  []string
}

// Start runs a simulator, which times its calls by now, until it is closed.
func Start(now func() time.Time) *Server {
	s := &Server{now: now, pools: map[string]*Pool{}, requests: map[string]*workRequest{}}
	s.http = httptest.NewServer(s.routes())
	s.URL = s.http.URL
	s.transport = &http.Transport{MaxIdleConnsPerHost: 32, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != s.http.Listener.Addr().String() {
			return nil, fmt.Errorf("%s is not the simulator", address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	return s
}

// Close stops the simulator.
func (s *Server) Close() {
	s.transport.CloseIdleConnections()
	s.http.CloseClientConnections()
	s.http.Close()
}

// Transport returns one that dials this simulator and nothing else.
func (s *Server) Transport() http.RoundTripper { return s.transport }

// Inject adds a fault. Of those that match a call, the oldest applies.
func (s *Server) Inject(f Fault) (lift func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &f)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.faults = slices.DeleteFunc(s.faults, func(other *Fault) bool { return other == &f })
	}
}

// Calls returns the calls of an operation on a pool, spoilt ones too. Empty matches all.
func (s *Server) Calls(operation, pool string) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c Call) bool { return !c.matches(operation, pool) })
}

func (c Call) matches(operation, pool string) bool {
	return (operation == "" || operation == c.Operation) && (pool == "" || pool == c.Pool)
}

// arrive counts a call, and returns its fault.
func (s *Server) arrive(operation, id string) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	call := Call{operation, id, s.now()}
	if request := s.requests[id]; request != nil {
		call.Pool = request.pool
	}
	s.calls = append(s.calls, call)
	for i, f := range s.faults {
		if call.matches(f.Operation, f.Pool) {
			if f.Times--; f.Times == 0 {
				s.faults = slices.Delete(s.faults, i, i+1)
			}
			return *f
		}
	}
	return Fault{}
}

// Revoke answers 401 to calls that are signed under a fingerprint.
func (s *Server) Revoke(fingerprint string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revoked = append(s.revoked, fingerprint)
}

func (s *Server) accepts(authorization string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	match := signature.FindStringSubmatch(authorization)
	return match != nil && !slices.Contains(s.revoked, match[1])
}

// Fingerprint is that of the key that [WriteConfig] writes.
const Fingerprint = "00:11:22"

var apiKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// WriteConfig writes an OCI configuration file, and beside it an API key that no real account knows.
func WriteConfig(path string) error {
	key, err := apiKey()
	if err != nil {
		return err
	}
	keyFile := filepath.Join(filepath.Dir(path), "oci-key.pem")
	config := "[DEFAULT]\nuser=ocid1.user.oc1..simulated\ntenancy=ocid1.tenancy.oc1..simulated\n" +
		"fingerprint=" + Fingerprint + "\nregion=us-phoenix-1\nkey_file=" + keyFile + "\n"
	return errors.Join(
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600),
		os.WriteFile(path+".new", []byte(config), 0o600),
		os.Rename(path+".new", path), // a running operator never sees half of it
	)
}
