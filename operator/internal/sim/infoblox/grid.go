// Package infoblox simulates a grid's WAPI on loopback: views, networks and host records.
//
// It is written from public documents and reports, and has never been compared with a real grid.
package infoblox

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/util/cert"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// The login and version that a grid accepts.
const (
	Username = "admin"
	Password = "simulated-password"
	Version  = "2.12"
)

// View is the grid's one network view and one DNS view, and Zone its one zone.
const (
	View = "default"
	Zone = "example.test"
)

// Options describe a grid. The switches are for what a real grid is not known to do either way.
type Options struct {
	Networks []string
	// UniqueNames refuses a second record of one name even without DNS.
	UniqueNames bool
	// FullIsConflict gives a full network the code of a duplicate, as WAPI 2.11.2 is reported to.
	FullIsConflict bool
	// UUIDs gives each address of a host the read-only field uuid, as WAPI 2.14 does.
	UUIDs bool
	// ClientCertificate makes that the only login.
	ClientCertificate bool
}

// A Hook stands in for the grid. Calling serve passes the request on.
type Hook func(w http.ResponseWriter, req *http.Request, serve http.HandlerFunc)

// A Grid serves WAPI over TLS until it is closed.
type Grid struct {
	opts   Options
	server *httptest.Server
	// login is the content of the Secret.
	login map[string][]byte

	mu     sync.Mutex
	hosts  []*host
	lastID int
	calls  []string
	hook   Hook
}

// Start runs a grid.
func Start(opts Options) *Grid {
	g := &Grid{opts: opts}
	g.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		object, _ := target(req)
		g.mu.Lock()
		g.calls = append(g.calls, req.Method+" "+object)
		hook := g.hook
		g.mu.Unlock()
		if hook == nil {
			g.serve(w, req)
		} else {
			hook(w, req, g.serve)
		}
	}))
	g.server.Config.ErrorLog = log.New(io.Discard, "", 0) // a client that distrusts us is no news
	g.login = map[string][]byte{"username": []byte(Username), "password": []byte(Password)}
	if opts.ClientCertificate {
		g.demandCertificate()
	}
	g.server.StartTLS()
	g.login["ca.crt"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.server.Certificate().Raw})
	return g
}

func (g *Grid) demandCertificate() {
	certificate, key, err := cert.GenerateSelfSignedCertKey(Username, nil, nil)
	utilruntime.Must(err)
	known, _ := pem.Decode(certificate)
	g.login = map[string][]byte{"clientCert": certificate, "clientKey": key}
	g.server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, VerifyConnection: func(state tls.ConnectionState) error {
		if !bytes.Equal(state.PeerCertificates[0].Raw, known.Bytes) {
			return errors.New("an unknown certificate")
		}
		return nil
	}}
}

// Close stops the grid.
func (g *Grid) Close() {
	g.server.CloseClientConnections()
	g.server.Close()
}

// Instance returns an InfobloxInstance for the grid, and its Secret of the same name.
func (g *Grid) Instance(name, secretNamespace string) (*v1alpha1.InfobloxInstance, *corev1.Secret) {
	address, port, _ := net.SplitHostPort(g.server.Listener.Addr().String())
	instance := &v1alpha1.InfobloxInstance{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.InfobloxInstanceSpec{Host: address, Port: port, WAPIVersion: Version, CredentialsSecretRef: v1alpha1.InfobloxReference{Name: name}},
	}
	return instance, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: secretNamespace, Name: name},
		Data:       maps.Clone(g.login),
	}
}

// Intercept sends every later request to hook; nil stops that.
func (g *Grid) Intercept(hook Hook) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hook = hook
}

// Calls returns the requests so far that contain a text. One reads "POST record:host".
func (g *Grid) Calls(text string) []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(g.calls), func(call string) bool { return !strings.Contains(call, text) })
}

// Records describes each host record, as in "m1.example.test 10.0.0.2 2001:db8::2".
func (g *Grid) Records() (all []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, h := range g.hosts {
		words := []string{h.name}
		for _, a := range slices.SortedFunc(slices.Values(h.addresses), func(a, b address) int { return a.ip.Compare(b.ip) }) {
			words = append(words, a.ip.String())
		}
		all = append(all, strings.Join(words, " "))
	}
	return all
}

// AddRecord makes someone else's host record, with DNS if its name is in the zone.
func (g *Grid) AddRecord(name, ip string) {
	g.Load(Record{Name: name, DNS: inZone(name), Addresses: []netip.Addr{netip.MustParseAddr(ip)}})
}

func inZone(name string) bool { return strings.HasSuffix(name, "."+Zone) }

// target returns the type of object that a request names and, for a reference, its opaque part.
func target(req *http.Request) (object, opaque string) {
	object, rest, _ := strings.Cut(strings.TrimPrefix(req.URL.Path, "/wapi/v"+Version+"/"), "/")
	opaque, _, _ = strings.Cut(rest, ":")
	return object, opaque
}

func (g *Grid) serve(w http.ResponseWriter, req *http.Request) {
	if user, password, _ := req.BasicAuth(); !g.opts.ClientCertificate && (user != Username || password != Password) {
		http.Error(w, "<html><h1>Authorization Required</h1></html>", http.StatusUnauthorized)
		return
	}
	http.SetCookie(w, &http.Cookie{Name: "ibapauth", Value: "session", Secure: true, HttpOnly: true, SameSite: http.SameSiteStrictMode})
	g.mu.Lock()
	reply, refused := g.answer(req)
	g.mu.Unlock()

	status := http.StatusOK
	switch {
	case refused != nil:
		status, reply = refused.status, refused
	case req.Method == http.MethodPost:
		status = http.StatusCreated
	}
	if refused == nil && req.URL.Query().Get("_return_as_object") == "1" {
		reply = fields{"result": reply}
	}
	body, _ := json.Marshal(reply) // no newline: the vendor's client compares an empty result byte for byte
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

type fields = map[string]any

func (g *Grid) answer(req *http.Request) (any, *refusal) {
	query := req.URL.Query()
	switch object, opaque := target(req); object {
	case "record:host":
		return g.answerHost(req, opaque)
	case "networkview", "view":
		if query.Get("name") != View {
			return []fields{}, nil
		}
		return []fields{{"_ref": object + "/ZGVmYXVsdA:default/true", "name": View}}, nil
	case "network", "ipv6network":
		network := query.Get("network")
		if view := query.Get("network_view"); view != View {
			return nil, notFound("View %s not found", view)
		}
		if !slices.Contains(g.opts.Networks, network) || strings.Contains(network, ":") != (object == "ipv6network") {
			return []fields{}, nil
		}
		return []fields{{"_ref": object + "/bmV0:" + network + "/" + View, "network": network, "network_view": View}}, nil
	default:
		return nil, badRequest("Unknown object type (%s)", object)
	}
}

type refusal struct {
	status int
	Error  string `json:"Error"`
	Code   string `json:"code"`
	Text   string `json:"text"`
}

func refuser(status int, code, frame string) func(string, ...any) *refusal {
	return func(format string, args ...any) *refusal {
		text := fmt.Sprintf(format, args...)
		return &refusal{status, fmt.Sprintf(frame, text), code, text}
	}
}

var (
	badRequest = refuser(http.StatusBadRequest, "Client.Ibap.Proto", "AdmConProtoError: %s")
	badData    = refuser(http.StatusBadRequest, "Client.Ibap.Data", "AdmConDataError: None (IBDataError: IB.Data:%s)")
	conflict   = refuser(http.StatusBadRequest, "Client.Ibap.Data.Conflict", "AdmConDataError: None (IBDataConflictError: IB.Data.Conflict:%s)")
	notFound   = refuser(http.StatusNotFound, "Client.Ibap.Data.NotFound", "AdmConDataNotFoundError: %s")
)
