package guarantees_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/apicall"
)

// restore shows the controller a resource as it was when old was read, as a restored etcd would.
func (r *rig) restore(resource string, old client.Object) {
	gvk, err := r.api.GroupVersionKindFor(old)
	r.Expect(err).NotTo(HaveOccurred())
	old.GetObjectKind().SetGroupVersionKind(gvk)
	stored, err := json.Marshal(old)
	r.Expect(err).NotTo(HaveOccurred())
	reply := func(body io.ReadCloser) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, nil
	}
	r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
		switch query := call.Request.URL.Query(); {
		case call.Resource != resource || call.Writes():
		case call.Verb == "get":
			return reply(io.NopCloser(bytes.NewReader(stored)))
		case call.Verb == "list":
			query.Set("resourceVersion", old.GetResourceVersion())
			query.Set("resourceVersionMatch", "Exact")
			call.Request.URL.RawQuery = query.Encode()
		case query.Has("sendInitialEvents"):
			return apicall.Refuse(apierrors.NewBadRequest("list instead")), nil
		case query.Get("resourceVersion") != old.GetResourceVersion():
			return apicall.Refuse(apierrors.NewResourceExpired("too old")), nil
		default:
			silence, end := io.Pipe()
			context.AfterFunc(call.Request.Context(), func() { _ = end.Close() })
			return reply(silence)
		}
		return send()
	})
	r.tap.Drop()
}

func TestG2ARelistIsTheTruthWhateverItsVersions(t *testing.T) {
	t.Parallel()
	for resource, create := range map[string]func(*rig) (stored, empty client.Object){
		"serviceaccounts": func(r *rig) (_, _ client.Object) { return r.account("input"), &corev1.ServiceAccount{} },
		"secrets":         func(r *rig) (_, _ client.Object) { return r.secret("input"), &corev1.Secret{} },
	} {
		for _, writer := range []string{"theirs", "ours"} {
			t.Run(resource+"/"+writer, func(t *testing.T) {
				r := newRig(t)
				old, input := create(r)
				if writer == "theirs" {
					r.annotate(old, "id", "lost")
				}
				r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
					err := c.Get(ctx, r.key("input"), input)
					if writer == "ours" && r.passes.Load() == 0 {
						input.SetAnnotations(map[string]string{"id": "lost"})
						err = c.Update(ctx, input)
					}
					w.Status.ID = input.GetAnnotations()["id"]
					return err
				})
				w := r.widget("w")
				id := func() string { return r.get(w).Status.ID }
				r.Eventually(id).Should(Equal("lost"))
				r.awaitPasses(1)
				r.restore(resource, old)
				r.Eventually(id).Should(BeEmpty())
			})
		}
	}
}

func TestG2AnObjectRunsWhenARestoreUndoesItsOwnPass(t *testing.T) {
	r := newRig(t)
	r.ownKind()
	old := r.widget("w")
	r.reconcile(succeed)
	r.awaitReady(old)
	r.awaitPasses(1)
	r.restore("widgets", old)
	r.Eventually(r.passes.Load).Should(BeNumerically(">", 1))
}

func TestG2APassThatReturnsEarlyStillWatchesWhatTheLastFullOneRead(t *testing.T) {
	r := newRig(t)
	first, second := r.account("first"), r.account("second")
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		if err := c.Need(ctx, r.key("first"), &corev1.ServiceAccount{}); err != nil {
			return err
		}
		return c.Need(ctx, r.key("second"), &corev1.ServiceAccount{})
	})
	w := r.widget("w")
	r.awaitReady(w)
	r.delete(first)
	r.await(w, belaytest.Waiting, "NotFound")
	for passes := 2; passes < 4; passes++ {
		r.awaitPasses(passes)
		r.touch(second)
	}
	r.awaitPasses(4)
}
