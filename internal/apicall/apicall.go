// Package apicall reads a request to the Kubernetes API as a verb on a resource, and makes up replies.
package apicall

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Call is one request. For discovery and the like, Resource is empty and Name is the path.
type Call struct {
	Verb                                          string
	Group, Resource, Subresource, Namespace, Name string
}

// Of parses a request.
func Of(req *http.Request) Call {
	call := Call{Verb: map[string]string{
		http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
	}[req.Method]}
	parts := strings.Split(strings.Trim(req.URL.Path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		parts = parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		call.Group, parts = parts[1], parts[3:]
	default:
		call.Name = req.URL.Path
		return call
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		call.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	call.Resource, call.Name, call.Subresource = parts[0], parts[1], parts[2]
	switch {
	case req.URL.Query().Get("watch") == "true":
		call.Verb = "watch"
	case call.Name == "" && call.Verb == "get":
		call.Verb = "list"
	case call.Name == "" && call.Verb == "delete":
		call.Verb = "deletecollection"
	}
	return call
}

// Writes reports whether the call is meant to change something.
func (c Call) Writes() bool { return c.Verb != "get" && c.Verb != "list" && c.Verb != "watch" }

// String is the call as in "patch widgets/status prod/web".
func (c Call) String() string {
	return strings.Join(strings.Fields(c.Verb+" "+path.Join(c.Resource, c.Subresource)+" "+path.Join(c.Namespace, c.Name)), " ")
}

// Refuse returns the reply by which the API server would give err.
func Refuse(err *apierrors.StatusError) *http.Response {
	status := err.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	body, _ := json.Marshal(status) //nolint:errchkjson // A Status always encodes.
	return &http.Response{
		StatusCode: int(status.Code),
		Header:     http.Header{"Content-Type": {"application/json"}},
		Body:       io.NopCloser(bytes.NewReader(body)),
	}
}
