package belaytest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// store is the control plane's etcd. Some things that happen to a cluster cannot be done through its API:
// that would choose a new UID and generation, and would obey finalizers.
type store struct{ address *url.URL }

type entry struct {
	Key      []byte
	Value    []byte
	Revision int64 `json:"mod_revision,string"`
}

type reply struct {
	Header struct {
		Revision int64 `json:"revision,string"`
	}
	Entries []entry `json:"kvs"`
}

func (s *store) do(ctx context.Context, verb string, request map[string]any) (r reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return r, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.address.String()+"/v3/kv/"+verb, bytes.NewReader(body))
	if err != nil {
		return r, err
	}
	req.Close = true // an idle connection would count as a leak
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return r, err
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(resp.Body); err != nil || resp.StatusCode != http.StatusOK {
		return r, errors.Join(fmt.Errorf("etcd answered %s: %s", resp.Status, body), err)
	}
	return r, json.Unmarshal(body, &r)
}

func (s *store) revision(ctx context.Context) (int64, error) {
	r, err := s.do(ctx, "range", map[string]any{"key": []byte("/")})
	return r.Header.Revision, err
}

// keys returns the keys that contain a word, with the revisions that wrote them. Revision zero is now.
func (s *store) keys(ctx context.Context, word string, revision int64) (map[string]int64, error) {
	r, err := s.do(ctx, "range", map[string]any{"key": []byte("/registry/"), "range_end": []byte("/registry0"), "keys_only": true, "revision": revision})
	keys := map[string]int64{}
	for _, e := range r.Entries {
		if key := string(e.Key); strings.Contains(key, word) && !strings.HasPrefix(key, "/registry/events/") {
			keys[key] = e.Revision
		}
	}
	return keys, err
}

// rewind takes the objects that have a word in their namespace or name back to a revision.
func (s *store) rewind(ctx context.Context, word string, revision int64) error {
	then, err := s.keys(ctx, word, revision)
	if err != nil {
		return err
	}
	now, err := s.keys(ctx, word, 0)
	for key := range now {
		if _, existed := then[key]; !existed && err == nil {
			_, err = s.do(ctx, "deleterange", map[string]any{"key": []byte(key)})
		}
	}
	for key, written := range then {
		if now[key] == written || err != nil {
			continue
		}
		var old reply
		if old, err = s.do(ctx, "range", map[string]any{"key": []byte(key), "revision": revision}); err == nil {
			_, err = s.do(ctx, "put", map[string]any{"key": []byte(key), "value": old.Entries[0].Value})
		}
	}
	return err
}

// folders are those in etcd that are not named after their resource.
var folders = map[string]string{"nodes": "minions", "services": "services/specs", "ingresses": "ingress", "endpoints": "services/endpoints"}

// find returns the entry of an object, or nil.
func (s *store) find(ctx context.Context, o created) (*entry, error) {
	// A custom resource is in its group's folder, and a built-in one is not.
	for _, folder := range []string{path.Join(o.resource.Group, o.resource.Resource), cmp.Or(folders[o.resource.Resource], o.resource.Resource)} {
		found, err := s.do(ctx, "range", map[string]any{"key": []byte(path.Join("/registry", folder, o.key.Namespace, o.key.Name))})
		if err != nil {
			return nil, err
		} else if len(found.Entries) > 0 {
			return &found.Entries[0], nil
		}
	}
	return nil, nil //nolint:nilnil // It may be gone.
}

func (s *store) remove(ctx context.Context, o created) error {
	found, err := s.find(ctx, o)
	if found != nil {
		_, err = s.do(ctx, "deleterange", map[string]any{"key": found.Key})
	}
	return err
}

// raiseGeneration does to an idle object what an edit and its undoing would. It leaves a built-in kind alone, which is not stored as JSON.
func (s *store) raiseGeneration(ctx context.Context, o created) error {
	found, err := s.find(ctx, o)
	var obj unstructured.Unstructured
	if found == nil || obj.UnmarshalJSON(found.Value) != nil {
		return err
	}
	obj.SetGeneration(obj.GetGeneration() + 1)
	value, err := obj.MarshalJSON()
	if err == nil {
		_, err = s.do(ctx, "put", map[string]any{"key": found.Key, "value": value})
	}
	return err
}
