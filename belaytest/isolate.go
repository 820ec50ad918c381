package belaytest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/belay-k8s/belay/internal/test/apicall"
)

// Runs share one cluster. This file keeps each run's controller from seeing the others' objects.

const (
	// trialPrefix starts the name of each run's namespace.
	trialPrefix = "trial-"
	// labelTrial holds that name, on the cluster-scoped objects that a scenario creates.
	labelTrial = "test.belay.dev/trial"
)

// anyTrial has the alphabet from which the API server completes a name.
var anyTrial = regexp.MustCompile(trialPrefix + `[bcdfghjklmnpqrstvwxz2456789]{5}`)

// hideOtherRuns narrows a list or a watch of the whole cluster.
func (tr *Trial) hideOtherRuns(c apicall.Call, send sender) (*http.Response, error) {
	if c.Namespace != "" || c.Verb != "list" && c.Verb != "watch" || noise(c) {
		return send()
	}
	if tr.isNamespaced(resourceOf(c)) {
		query := c.Request.URL.Query()
		query.Set("fieldSelector", strings.TrimPrefix(query.Get("fieldSelector")+",metadata.namespace="+tr.Namespace, ","))
		c.Request.URL.RawQuery = query.Encode()
		return send()
	}

	// No selector can pick the cluster-scoped objects that the controller has made, so the reply is filtered.
	// An object is a run's if it names the run's namespace anywhere: in its name, a label or an owner.
	clean := tr.search.clean
	scenarios := clean != nil && slices.ContainsFunc(clean.created, func(o created) bool { return o.resource == resourceOf(c) })
	hidden := func(obj json.RawMessage) bool {
		return !bytes.Contains(obj, []byte(tr.Namespace)) && (scenarios || anyTrial.Match(obj))
	}
	c.Request.Header.Set("Accept", strings.ReplaceAll(c.Request.Header.Get("Accept"), runtime.ContentTypeProtobuf, runtime.ContentTypeJSON))
	resp, err := send()
	switch {
	case err != nil || resp.StatusCode != http.StatusOK:
	case c.Verb == "watch":
		resp.Body = &filteredWatch{Closer: resp.Body, events: bufio.NewReader(resp.Body), hidden: hidden}
	default:
		if err := filterList(resp, hidden); err != nil {
			return nil, err
		}
	}
	return resp, err
}

func filterList(resp *http.Response, hidden func(json.RawMessage) bool) error {
	defer resp.Body.Close()
	var list struct {
		runtime.TypeMeta
		Metadata json.RawMessage   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := json.NewDecoder(resp.Body).Decode(&list); err != nil {
		return err
	}
	list.Items = slices.DeleteFunc(list.Items, hidden)
	body, err := json.Marshal(list)
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return err
}

// filteredWatch is the body of a watch, which has one event on each line.
type filteredWatch struct {
	io.Closer
	events *bufio.Reader
	hidden func(json.RawMessage) bool
	unread []byte
}

var objectEvent = regexp.MustCompile(`^\{"type":"(ADDED|MODIFIED|DELETED)"`)

func (w *filteredWatch) Read(p []byte) (int, error) {
	for len(w.unread) == 0 {
		event, err := w.events.ReadBytes('\n')
		if err != nil {
			return 0, err
		}
		if !objectEvent.Match(event) || !w.hidden(event) {
			w.unread = event
		}
	}
	n := copy(p, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}
