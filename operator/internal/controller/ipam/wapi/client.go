// Package wapi is the little of Infoblox's WAPI that IPAM needs. Unlike the vendor's client it never sends a
// request twice, takes a context, and has typed errors.
package wapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/belay-k8s/belay/budget"
)

const (
	sessionCookie = "ibapauth"
	maxReply      = 4 << 20
)

// A Client calls one grid. It is safe for concurrent use.
type Client struct {
	// Base is as in https://grid.example.com:443/wapi/v2.12.
	Base url.URL
	// Username is empty if the transport has a client certificate.
	Username, Password string
	// Transport is called directly, so that no redirect takes the login elsewhere.
	Transport http.RoundTripper

	session atomic.Pointer[http.Cookie]
}

// Error is a reply that reports a failure.
type Error struct {
	Status budget.StatusError `json:"-"`
	// Code and Text are empty if the reply is not WAPI's own, but a proxy's or the login's.
	Code string `json:"code"`
	Text string `json:"text"`
}

func (e *Error) Error() string {
	if e.Text == "" {
		return e.Status.Error()
	}
	return fmt.Sprintf("%s: %q", &e.Status, e.Text)
}

// Unwrap lets a budget classify the error.
func (e *Error) Unwrap() error { return &e.Status }

func is(err error, test func(*Error) bool) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && test(e)
}

// IsFull reports whether a network has no free address. Only the text tells that from a duplicate.
func IsFull(err error) bool {
	return is(err, func(e *Error) bool { return strings.Contains(e.Text, "Cannot find 1 available IP address") })
}

// IsDuplicate reports whether a record's name is taken.
func IsDuplicate(err error) bool {
	return is(err, func(e *Error) bool {
		return strings.HasPrefix(e.Text, "The record") && strings.Contains(e.Text, "already exists")
	})
}

// IsNotFound reports whether the grid itself says that something does not exist. A proxy's 404 does not count.
func IsNotFound(err error) bool {
	return is(err, func(e *Error) bool { return e.Code == "Client.Ibap.Data.NotFound" })
}

// IsDenied reports whether the login was refused.
func IsDenied(err error) bool {
	return is(err, func(e *Error) bool {
		return e.Status.Code == http.StatusUnauthorized || e.Status.Code == http.StatusForbidden
	})
}

// HasNetworkView reports whether a network view exists.
func (c *Client) HasNetworkView(ctx context.Context, name string) (bool, error) {
	return c.has(ctx, "networkview", url.Values{"name": {name}})
}

// HasDNSView reports whether a DNS view exists.
func (c *Client) HasDNSView(ctx context.Context, name string) (bool, error) {
	return c.has(ctx, "view", url.Values{"name": {name}})
}

// HasNetwork reports whether a network exists in a network view.
func (c *Client) HasNetwork(ctx context.Context, view string, network netip.Prefix) (bool, error) {
	return c.has(ctx, networkType(network), url.Values{"network": {network.String()}, "network_view": {view}})
}

func networkType(network netip.Prefix) string {
	if network.Addr().Is4() {
		return "network"
	}
	return "ipv6network"
}

func (c *Client) has(ctx context.Context, object string, query url.Values) (bool, error) {
	found, err := call[[]struct{}](ctx, c, http.MethodGet, object, query, nil)
	if IsNotFound(err) {
		return false, nil
	}
	return len(found) > 0, err
}

// call sends one request to an object type or a reference.
func call[T any](ctx context.Context, c *Client, method, target string, query url.Values, body *hostBody) (reply T, err error) {
	data, err := c.send(ctx, method, target, query, body)
	if err == nil {
		if err = json.Unmarshal(data, &reply); err != nil {
			err = fmt.Errorf("the reply is not WAPI's: %w", err)
		}
	}
	if err != nil {
		object, _, _ := strings.Cut(target, "/")
		return reply, fmt.Errorf("infoblox: %s %s: %w", method, object, err)
	}
	return reply, nil
}

func (c *Client) send(ctx context.Context, method, target string, query url.Values, body *hostBody) ([]byte, error) {
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return nil, err
		}
	}
	// A reference may come escaped already, as in the /%20 of a host without DNS.
	if plain, err := url.PathUnescape(target); err == nil {
		target = plain
	}
	u := c.Base
	u.Path, u.RawQuery = u.Path+"/"+target, query.Encode()
	req, err := http.NewRequestWithContext(ctx, method, u.String(), &content)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.Username != "" {
		req.SetBasicAuth(c.Username, c.Password)
	}
	if session := c.session.Load(); session != nil {
		req.AddCookie(session)
	}

	resp, err := c.Transport.RoundTrip(req)
	if err != nil {
		return nil, &url.Error{Op: "calling", URL: u.Host, Err: explainTLS(err)}
	}
	defer resp.Body.Close()
	for _, cookie := range resp.Cookies() {
		if cookie.Name == sessionCookie {
			c.session.Store(cookie)
		}
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	if resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusCreated {
		return data, err
	}
	if resp.StatusCode == http.StatusUnauthorized {
		c.session.Store(nil)
	}
	failure := &Error{Status: budget.StatusError{Code: resp.StatusCode, Header: resp.Header}}
	_ = json.Unmarshal(data, failure) // anything else, such as a page of HTML, is left out
	return nil, failure
}

// explainTLS names the cure for a grid with which we share no cipher suite. Package tls has no exported type for that alert.
func explainTLS(err error) error {
	if !strings.Contains(err.Error(), "remote error: tls: handshake failure") {
		return err
	}
	return fmt.Errorf("%w: the grid may offer no ECDHE cipher suite. Enable one there (set ssl_tls_ciphers), or give the operator "+
		"GODEBUG=tlsrsakex=1, which has no forward secrecy. A grid that demands a client certificate answers like this too", err)
}
