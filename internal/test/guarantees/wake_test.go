package guarantees_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/apicall"
)

// eachCache runs a test with a cache of the whole cluster, and with one of several namespaces.
func eachCache(t *testing.T, test func(*rig)) {
	t.Helper()
	t.Run("cluster", func(t *testing.T) { test(newRig(t)) })
	t.Run("namespaces", func(t *testing.T) {
		r := newRig(t)
		r.options.Cache.DefaultNamespaces = map[string]cache.Config{r.ns: {}, "default": {}}
		test(r)
	})
}

func TestG2WhatYouReadWakesYou(t *testing.T) {
	t.Parallel()
	account := corev1.SchemeGroupVersion.WithKind("ServiceAccount")
	for name, c := range map[string]struct {
		into   func() client.Object
		secret bool
	}{
		"typed":  {into: func() client.Object { return &corev1.ServiceAccount{} }},
		"secret": {into: func() client.Object { return &corev1.Secret{} }, secret: true},
		"unstructured": {into: func() client.Object {
			u := &unstructured.Unstructured{}
			u.SetGroupVersionKind(account)
			return u
		}},
		"metadata": {into: func() client.Object {
			m := &metav1.PartialObjectMetadata{}
			m.SetGroupVersionKind(account)
			return m
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachCache(t, func(r *rig) {
				create := func(name string) client.Object {
					if c.secret {
						return r.secret(name)
					}
					return r.account(name)
				}
				r.reconcile(func(ctx context.Context, cl belay.Client, w *Widget) error {
					obj := c.into()
					err := cl.Need(ctx, r.key("input"), obj)
					w.Status.ID = obj.GetAnnotations()["id"]
					return err
				})
				w := r.widget("w")
				r.await(w, belaytest.Waiting, "NotFound")
				create("unrelated")
				input := create("input")
				r.awaitReady(w)
				r.annotate(input, "id", "7")
				r.Eventually(func() string { return r.get(w).Status.ID }).Should(Equal("7"))
				r.delete(input)
				r.await(w, belaytest.Waiting, "NotFound")
				r.awaitPasses(4)
				r.Expect(r.metric("belay_passes_total", "dependency")).To(Equal(3.0))
			})
		})
	}
}

func TestG2AListWakesOnlyForWhatItSelects(t *testing.T) {
	t.Parallel()
	team := func(obj client.Object) []string { return []string{obj.GetLabels()["team"]} }
	for name, selector := range map[string]client.ListOption{
		"label": client.MatchingLabels{"team": "a"},
		"index": client.MatchingFields{"team": "a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachCache(t, func(r *rig) {
				r.start(func(b *builder) {
					b.Index(&corev1.ServiceAccount{}, "team", team).Reconcile(r.counted(func(ctx context.Context, c belay.Client, w *Widget) error {
						var list corev1.ServiceAccountList
						err := c.List(ctx, &list, client.InNamespace(r.ns), selector)
						w.Status.Count = len(list.Items)
						return err
					}))
				})
				w := r.widget("w")
				r.awaitReady(w)
				count := func() int { return r.get(w).Status.Count }
				a := r.account("a")
				r.patch(a, `{"metadata":{"labels":{"team":"a"}}}`)
				r.Eventually(count).Should(Equal(1))
				r.patch(a, `{"metadata":{"labels":{"team":"b"}}}`)
				r.Eventually(count).Should(Equal(0))
				r.touch(a)
				r.delete(a)
				r.awaitPasses(3)
			})
		})
	}
}

func TestG2AnIndexOfTheManagersIsFollowedToo(t *testing.T) {
	r := newRig(t)
	r.manager(func(mgr ctrl.Manager) error {
		return errors.Join(
			mgr.GetFieldIndexer().IndexField(r.ctx, &corev1.ServiceAccount{}, "name", func(o client.Object) []string { return []string{o.GetName()} }),
			belay.For[*Widget](mgr, r.name).Only(func(w *Widget) bool { return w.Namespace == r.ns }).
				Reconcile(r.counted(func(ctx context.Context, c belay.Client, _ *Widget) error {
					return c.List(ctx, &corev1.ServiceAccountList{}, client.MatchingFields{"name": r.ns})
				})).Complete())
	})
	r.awaitReady(r.widget("w"))
	r.account("other")
	r.awaitPasses(1)
	r.account(r.ns)
	r.awaitPasses(2)
}

func TestG2EachPassReplacesTheLastOnesReads(t *testing.T) {
	r := newRig(t)
	old, current := r.account("old"), r.account("current")
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		if w.Generation == 1 {
			return c.Get(ctx, r.key("old"), &corev1.ServiceAccount{})
		}
		return c.Get(ctx, r.key("current"), &corev1.ServiceAccount{})
	})
	w := r.widget("w")
	r.awaitReady(w)
	r.editSpec(w)
	r.awaitReady(w)
	r.touch(old)
	r.awaitPasses(2)
	r.touch(current)
	r.awaitPasses(3)
	r.delete(w)
	r.awaitMetric(0, "belay_objects")
}

func TestG2AChangeDuringThePassIsNotLost(t *testing.T) {
	r := newRig(t)
	var once sync.Once
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		err := needs("late")(ctx, c, w)
		once.Do(func() {
			r.secret("late")
			r.Eventually(func() error { return needs("late")(ctx, c, w) }).Should(Succeed())
		})
		return err
	})
	r.awaitReady(r.widget("w"))
}

func TestG2AReadSaysWhichChangesMatter(t *testing.T) {
	r := newRig(t)
	picky, ignored := r.account("picky"), r.account("ignored")
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		labels := belay.WakeIf(func(before, after *corev1.ServiceAccount) bool { return len(before.Labels) != len(after.Labels) })
		return errors.Join(
			client.IgnoreNotFound(c.Get(ctx, r.key("picky"), &corev1.ServiceAccount{}, labels)),
			c.Get(ctx, r.key("ignored"), &corev1.ServiceAccount{}, belay.Untracked()))
	})
	r.awaitReady(r.widget("w"))
	r.touch(picky)
	r.touch(ignored)
	r.awaitPasses(1)
	r.patch(picky, `{"metadata":{"labels":{"a":"b"}}}`)
	r.awaitPasses(2)
	r.delete(picky)
	r.awaitPasses(3)
}

func TestG2WhatYouWriteWakesYouButNotItsEcho(t *testing.T) {
	t.Parallel()
	for _, owns := range []bool{false, true} {
		t.Run(fmt.Sprint("owns=", owns), func(t *testing.T) {
			r := newRig(t)
			r.start(func(b *builder) {
				if owns {
					b.Owns(&corev1.ServiceAccount{})
				}
				b.Reconcile(r.counted(func(ctx context.Context, c belay.Client, w *Widget) error {
					child := &corev1.ServiceAccount{ObjectMeta: r.meta("child")}
					_, err := controllerutil.CreateOrUpdate(ctx, c, child, func() error {
						child.Annotations = map[string]string{"want": "this"}
						return controllerutil.SetControllerReference(w, child, scheme)
					})
					return err
				}))
			})
			r.awaitReady(r.widget("w"))
			r.awaitPasses(1)
			child := &corev1.ServiceAccount{ObjectMeta: r.meta("child")}
			r.annotate(child, "want", "drift")
			r.awaitPasses(2)
			r.Expect(r.api.Get(r.ctx, r.key("child"), child)).To(Succeed())
			r.Expect(child.Annotations).To(HaveKeyWithValue("want", "this"))
			r.delete(child)
			r.awaitPasses(3)
		})
	}
}

func TestG2AWriteAloneIsWatched(t *testing.T) {
	r := newRig(t)
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		return c.Apply(ctx, corev1ac.ConfigMap("child", r.ns).WithData(map[string]string{"a": "b"}), client.FieldOwner("test"), client.ForceOwnership)
	})
	r.awaitReady(r.widget("w"))
	r.awaitPasses(1)
	child := &corev1.ConfigMap{ObjectMeta: r.meta("child")}
	r.patch(child, `{"data":{"a":"drift"}}`)
	r.awaitPasses(2)
	r.Expect(r.api.Get(r.ctx, r.key("child"), child)).To(Succeed())
	r.Expect(child.Data).To(HaveKeyWithValue("a", "b"))
}

func TestG2ANoOpPatchDoesNotHideAnotherWritersChange(t *testing.T) {
	r := newRig(t)
	input := r.account("input")
	var once sync.Once
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		var a corev1.ServiceAccount
		if err := c.Get(ctx, r.key("input"), &a); err != nil {
			return err
		}
		w.Status.ID = a.Annotations["id"]
		once.Do(func() { r.annotate(input, "id", "theirs") })
		return c.Patch(ctx, &a, mergePatch(`{}`))
	})
	w := r.widget("w")
	r.Eventually(func() string { return r.get(w).Status.ID }).Should(Equal("theirs"))
	r.awaitPasses(2)
}

func TestG2AWakerRunsTheObject(t *testing.T) {
	r := newRig(t)
	var wake atomic.Pointer[func()]
	r.reconcile(func(_ context.Context, c belay.Client, _ *Widget) error {
		wake.Store(ptr.To(c.Waker()))
		return nil
	})
	r.awaitReady(r.widget("w"))
	(*wake.Load())()
	r.awaitPasses(2)
}

func TestG2ReadsOfAnotherClusterWakeToo(t *testing.T) {
	r := newRig(t)
	ctx, disconnect := context.WithCancel(r.ctx)
	defer disconnect()
	remote, err := belay.Connect(ctx, cp.Config, func(o *cluster.Options) { o.Scheme = scheme })
	r.Expect(err).NotTo(HaveOccurred())
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		return remote.Client(c).Need(ctx, r.key("far"), &corev1.ServiceAccount{})
	})
	w := r.widget("w")
	r.await(w, belaytest.Waiting, "NotFound")
	r.account("far")
	r.awaitReady(w)
	r.Expect(r.tap.Calls("serviceaccounts")).To(BeEmpty())
	disconnect()
	r.Eventually(r.passes.Load).Should(BeNumerically(">", 2))
}

func TestG6PassesSeeTheirOwnWritesWhileTheCacheLags(t *testing.T) {
	t.Parallel()
	for _, lostReply := range []bool{false, true} {
		t.Run(fmt.Sprint("lost reply=", lostReply), func(t *testing.T) {
			t.Parallel()
			eachCache(t, func(r *rig) {
				r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
					var children corev1.ServiceAccountList
					if err := c.List(ctx, &children, client.InNamespace(r.ns)); err != nil || w.Generation == 1 || len(children.Items) > 0 {
						w.Status.Count = len(children.Items)
						return err
					}
					return c.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: r.ns, GenerateName: "child-"}})
				})
				w := r.widget("w")
				r.awaitReady(w)
				defer r.tap.Hold("serviceaccounts")()
				r.tap.Intercept(func(call apicall.Call, send func() (*http.Response, error)) (*http.Response, error) {
					resp, err := send()
					if lostReply && call.Verb == "create" && call.Resource == "serviceaccounts" {
						return nil, errors.Join(resp.Body.Close(), errors.New("the reply was lost"))
					}
					return resp, err
				})
				for n := range 3 {
					r.editSpec(w)
					r.Eventually(r.passes.Load).Should(BeEquivalentTo(n + 2))
				}
				r.awaitReady(w)
				r.Expect(r.get(w).Status.Count).To(Equal(1))
				r.Expect(r.tap.Calls("create serviceaccounts")).To(HaveLen(1))
			})
		})
	}
}

func TestG6APassSeesItsOwnStatusAndDeletionsWhileTheCacheLags(t *testing.T) {
	r := newRig(t)
	r.account("doomed")
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		var doomed corev1.ServiceAccount
		err := c.Get(ctx, r.key("doomed"), &doomed)
		c.RecheckAfter(time.Minute)
		if w.Status.Count++; w.Status.Count == 2 {
			return c.Delete(ctx, &doomed)
		}
		w.Status.ID = doomed.Name
		return client.IgnoreNotFound(err)
	})
	w := r.widget("w")
	r.awaitReady(w)
	defer r.tap.Hold("widgets")()
	defer r.tap.Hold("serviceaccounts")()
	r.run(3 * time.Minute)
	r.Eventually(func() any { return r.get(w).Status }).Should(And(HaveField("Count", 4), HaveField("ID", "")))
}
