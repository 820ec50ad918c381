// Package apicall reads a request to the Kubernetes API as a verb on a resource, and lets a test record or disturb such requests.
package apicall

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/belay-k8s/belay/internal/track"
)

// Call is one request. For discovery and the like, Resource is empty and Name is the path.
type Call struct {
	Verb                                                   string
	Group, Version, Resource, Subresource, Namespace, Name string
	// Check says that Belay only checks on an informer, at a time that no pass decides.
	Check bool
	// Request is set only for a [Hook].
	Request *http.Request
}

// Of parses a request.
func Of(req *http.Request) Call {
	call := Call{Verb: map[string]string{
		http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
	}[req.Method], Check: track.IsCheck(req.Context())}
	parts := strings.Split(strings.Trim(req.URL.Path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		call.Version, parts = parts[1], parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		call.Group, call.Version, parts = parts[1], parts[2], parts[3:]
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

// NameInBody returns the name of the object that a hook's request carries, if it has one. One that the server is to complete ends in *.
func (c Call) NameInBody() string {
	if c.Request.GetBody == nil {
		return ""
	}
	body, err := c.Request.GetBody()
	if err != nil {
		return ""
	}
	data, _ := io.ReadAll(body) // it is in memory
	switch obj := decode(c.Request.Header, data); {
	case obj == nil:
		return ""
	case obj.GetName() == "" && obj.GetGenerateName() != "":
		return obj.GetGenerateName() + "*"
	default:
		return obj.GetName()
	}
}

// Object returns the object in a reply, or nil. The reply can still be read.
func Object(resp *http.Response) *unstructured.Unstructured {
	var data bytes.Buffer
	_, _ = data.ReadFrom(resp.Body) // the next reader meets the error again
	obj := decode(resp.Header, data.Bytes())
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&data, resp.Body), resp.Body}
	return obj
}

// Complaint returns the message of a reply that reports an error.
func Complaint(resp *http.Response) string {
	if obj := Object(resp); obj != nil {
		message, _ := obj.Object["message"].(string)
		return message
	}
	return ""
}

func decode(header http.Header, data []byte) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	if header.Get("Content-Type") != runtime.ContentTypeProtobuf {
		if utiljson.Unmarshal(data, &obj.Object) != nil {
			return nil
		}
		return obj
	}
	typed, _, err := scheme.Codecs.UniversalDeserializer().Decode(data, nil, nil)
	if err == nil {
		obj.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	}
	if err != nil {
		return nil
	}
	return obj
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
