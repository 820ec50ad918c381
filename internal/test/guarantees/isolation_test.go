package guarantees_test

import (
	"context"

	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testrig"
)

// restrict runs the controller as a user with the documented minimum of rights.
func (r *rig) restrict() {
	r.t.Helper()
	var err error
	r.config, err = cp.User(r.ns)
	r.Expect(err).NotTo(HaveOccurred())
	r.grant("", testrig.GroupVersion.Group, "widgets/status", "patch")
	r.grant("", "events.k8s.io", "events", "create", "patch")
	r.grant("", testrig.GroupVersion.Group, "widgets", "get", "list", "watch", "patch")
}

// grant gives that user rights in a namespace, or in all, and returns once they are in force.
func (r *rig) grant(namespace, group, resource string, verbs ...string) {
	r.t.Helper()
	role := &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{GenerateName: r.ns},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}},
	}
	r.create(role)
	ref, user := rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}, []rbacv1.Subject{{Kind: "User", Name: r.ns}}
	if namespace == "" {
		r.create(&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: role.Name}, RoleRef: ref, Subjects: user})
	} else {
		r.create(&rbacv1.RoleBinding{ObjectMeta: r.meta(role.Name), RoleRef: ref, Subjects: user})
	}
	resource, sub, _ := strings.Cut(resource, "/")
	r.Eventually(func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               r.ns,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Group: group, Resource: resource, Subresource: sub, Verb: verbs[0]},
		}}
		r.create(review)
		return review.Status.Allowed
	}).Should(BeTrue())
}

func (r *rig) needsAccount(ctx context.Context, c belay.Client, _ *Widget) error {
	return c.Need(ctx, r.key("input"), &corev1.ServiceAccount{})
}

func (r *rig) watching(w *Widget) func() bool {
	return func() bool { return r.condition(w, belay.ConditionWatching) == nil }
}

func TestG11SixteenWorkersAndAPanicIsOneObjectsError(t *testing.T) {
	r := newRig(t)
	var hanging atomic.Int64
	r.start(func(b *builder) {
		b.Only(func(w *Widget) bool { return w.Namespace == r.ns && (w.Name != "bad-filter" || w.Spec["x"][0] == 0) }).
			Reconcile(func(ctx context.Context, _ belay.Client, w *Widget) error {
				switch {
				case strings.HasPrefix(w.Name, "hang"):
					hanging.Add(1)
					<-ctx.Done()
				case w.Name == "panic":
					w.Spec["nil"] = "map"
				}
				return nil
			})
	})
	for n := range 15 {
		r.widget(fmt.Sprint("hang", n))
	}
	r.Eventually(hanging.Load).Should(BeEquivalentTo(15))
	r.widget("bad-filter")
	r.Expect(r.await(r.widget("panic"), belaytest.Retrying, "Panic")).To(ContainSubstring("nil map"))
	r.awaitReady(r.widget("healthy"))
	r.Eventually(func() []string { return r.logLines("Recovered from a panic") }).Should(HaveLen(3), "in the informer, the filter and the pass")
}

func TestG11APassHasATimeLimit(t *testing.T) {
	r := newRig(t)
	r.start(func(b *builder) {
		b.WithOptions(controller.Options{ReconciliationTimeout: 10 * time.Millisecond}).Reconcile(func(ctx context.Context, _ belay.Client, _ *Widget) error {
			<-ctx.Done()
			return fmt.Errorf("calling the cloud: %w", ctx.Err())
		})
	})
	r.Expect(r.await(r.widget("w"), belaytest.Retrying, "Timeout")).To(ContainSubstring("calling the cloud"))
}

func TestWATCHAMissingVerbIsNamedAndRecovers(t *testing.T) {
	r := newRig(t)
	r.restrict()
	r.account("input")
	var forbidden atomic.Bool
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		err := r.needsAccount(ctx, c, w)
		forbidden.Store(apierrors.IsForbidden(err))
		return err
	})
	w := r.widget("w")
	r.Expect(r.await(w, belaytest.Waiting, "Forbidden")).To(ContainSubstring(`cannot get resource "serviceaccounts"`))
	r.Expect(forbidden.Load()).To(BeTrue())

	r.grant("", "", "serviceaccounts", "get", "list")
	r.ticking(r.isReady(w))
	r.ticking(func() bool {
		return strings.Contains(r.condition(w, belay.ConditionWatching).Message, `cannot watch resource "serviceaccounts"`)
	})
	r.grant("", "", "serviceaccounts", "watch")
	r.ticking(r.watching(w))
	r.Eventually(r.clock.Next).Should(BeZero(), "nothing is polled any more")
	r.Expect(r.errorLogs()).To(BeEmpty())
}

func TestG11WhatCannotBeCachedIsReadLiveAndPolled(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*rig){
		"only get": func(r *rig) {
			r.restrict()
			r.grant(r.ns, "", "serviceaccounts", "get")
		},
		"caching off": func(r *rig) {
			r.options.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&corev1.ServiceAccount{}}}
		},
		"no stray informers": func(r *rig) { r.options.Cache.ReaderFailOnMissingInformer = true },
		"filtered cache": func(r *rig) {
			r.options.Cache.ByObject = map[client.Object]cache.ByObject{
				&corev1.ServiceAccount{}: {Label: labels.SelectorFromSet(labels.Set{"ours": "true"})},
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			arrange(r)
			r.reconcile(r.needsAccount)
			a, b := r.widget("a"), r.widget("b")
			r.await(a, belaytest.Waiting, "NotFound")
			r.await(b, belaytest.Waiting, "NotFound")
			r.tap.Reset()

			r.ticking(func() bool { return len(r.tap.Calls("get serviceaccounts")) >= 2 })
			r.Expect(r.passes.Load()).To(BeEquivalentTo(2), "a poll that finds nothing new runs no pass")
			r.Expect(r.tap.Calls("watch serviceaccounts")).To(BeEmpty())

			input := r.account("input")
			r.ticking(r.isReady(a))
			r.delete(input)
			r.ticking(func() bool { return !r.isReady(a)() })
			r.delete(a)
			r.delete(b)
			r.Eventually(r.clock.Next).Should(BeZero(), "the poll ends with the last object that needs it")
		})
	}
}

func TestG11ANamespaceOutsideTheCacheIsStillWatched(t *testing.T) {
	r := newRig(t)
	r.options.Cache.DefaultNamespaces = map[string]cache.Config{r.ns: {}}
	far := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: cp.Namespace(t), Name: "far"}}
	key := client.ObjectKeyFromObject(far)
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error {
		return c.Need(ctx, key, &corev1.ServiceAccount{})
	})
	w := r.widget("w")
	r.await(w, belaytest.Waiting, "NotFound")
	r.create(far)
	r.awaitReady(w)
}

func TestG11ARoleInOneNamespaceIsEnoughToWatchThere(t *testing.T) {
	r := newRig(t)
	r.restrict()
	r.grant(r.ns, "", "serviceaccounts", "get", "list", "watch")
	r.reconcile(r.showsID(&corev1.ServiceAccount{}))
	w := r.widget("w")
	r.await(w, belaytest.Waiting, "NotFound")
	r.Expect(r.condition(w, belay.ConditionWatching)).To(BeNil())
	r.awaitWatched(w, r.account("input"))
}

func TestWATCHAMissingCRDIsNamedAndPickedUpLater(t *testing.T) {
	r := newRig(t)
	group := r.ns + ".belay.dev"
	late := func() *unstructured.Unstructured {
		u := &unstructured.Unstructured{}
		u.SetGroupVersionKind(schema.GroupVersionKind{Group: group, Version: "v1", Kind: "Widget"})
		u.SetNamespace(r.ns)
		u.SetName("late")
		return u
	}
	r.reconcile(func(ctx context.Context, c belay.Client, _ *Widget) error { return c.Need(ctx, r.key("late"), late()) })
	w := r.widget("w")
	r.Expect(r.await(w, belaytest.Waiting, "MissingCRD")).To(Equal("the cluster has no kind Widget in " + group + "/v1: install its CRD"))
	r.Expect(cp.InstallCRDs(testrig.CRD(group))).To(Succeed())
	r.await(r.widget("before-the-poll"), belaytest.Waiting, "NotFound")
	r.ticking(r.watching(w))
	r.await(w, belaytest.Waiting, "NotFound")
	r.create(late())
	r.awaitReady(w)
}

func TestWATCHAForbiddenOwnsStopsNothing(t *testing.T) {
	r := newRig(t)
	r.restrict()
	r.start(func(b *builder) { b.Reconcile(r.counted(succeed)).Owns(&corev1.ServiceAccount{}) })
	w := r.widget("w")
	r.awaitReady(w)
	r.Expect(r.condition(w, belay.ConditionWatching)).To(HaveField("Message", ContainSubstring(`cannot list resource "serviceaccounts"`)))
	r.awaitMetric(1, "belay_watch_blocked", "ServiceAccount")

	r.grant("", "", "serviceaccounts", "list", "watch")
	r.ticking(r.watching(w))
	before := r.passes.Load()
	child := &corev1.ServiceAccount{ObjectMeta: r.meta("child")}
	r.Expect(ctrl.SetControllerReference(w, child, scheme)).To(Succeed())
	r.create(child)
	r.Eventually(r.passes.Load).Should(BeNumerically(">", before))
	r.awaitMetric(0, "belay_watch_blocked")
}

func TestWATCHAControllersOwnCRDMayComeLate(t *testing.T) {
	r := newRig(t)
	install := r.ownKindLater()
	r.reconcile(succeed)
	r.Eventually(r.errorLogs).Should(ConsistOf(ContainSubstring("install its CRD")))
	install()
	r.ticking(r.isReady(r.widget("w")))
}

func TestG12ASecretIsFetchedOnceAVersion(t *testing.T) {
	r := newRig(t)
	login := &corev1.Secret{ObjectMeta: r.meta("login"), StringData: map[string]string{"user": "first"}}
	r.create(login)
	r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
		var s corev1.Secret
		err := c.Need(ctx, r.key("login"), &s)
		w.Status.ID = string(s.Data["user"])
		s.Data["user"][0] = '!' // must not reach the other readers
		return err
	})
	var widgets []*Widget
	for n := range 20 {
		widgets = append(widgets, r.widget(fmt.Sprint("w", n)))
	}
	for n, user := range []string{"first", "second"} {
		r.patch(login, `{"stringData":{"user":%q}}`, user)
		for _, w := range widgets {
			r.Eventually(func() string { return r.get(w).Status.ID }).Should(Equal(user))
		}
		r.Expect(r.tap.Calls("get secrets")).To(HaveLen(n + 1))
	}
}

func TestG12ListsOfSecretsAreTrackedToo(t *testing.T) {
	t.Parallel()
	eachCache(t, func(r *rig) {
		r.reconcile(func(ctx context.Context, c belay.Client, w *Widget) error {
			var list corev1.SecretList
			err := c.List(ctx, &list, client.MatchingLabels{"of": r.ns})
			w.Status.ID = ""
			for _, s := range list.Items {
				w.Status.ID += string(s.Data["k"])
			}
			return err
		})
		w := r.widget("w")
		r.awaitReady(w)
		s := &corev1.Secret{ObjectMeta: r.meta("s"), StringData: map[string]string{"k": "v"}}
		s.Labels = map[string]string{"of": r.ns}
		r.create(s)
		r.Eventually(func() string { return r.get(w).Status.ID }).Should(Equal("v"))
		r.awaitPasses(2)
		r.tap.Reset()
		r.touch(w)
		r.awaitPasses(3)
		r.Expect(r.tap.Calls("secrets")).To(BeEmpty())
	})
}

func TestG12ARoleInOneNamespaceIsEnoughToWatchItsSecrets(t *testing.T) {
	r := newRig(t)
	r.restrict()
	r.grant(r.ns, "", "secrets", "get", "list", "watch")
	r.reconcile(needs("login"))
	w := r.widget("w")
	r.await(w, belaytest.Waiting, "NotFound")
	r.Expect(r.watching(w)()).To(BeTrue())
	r.secret("login")
	r.awaitReady(w)
}

func TestMEMUnreadSecretsNeverReachTheProcess(t *testing.T) {
	r := newRig(t)
	const marker = "c2VjcmV0IG1hcmtlcg"
	var leaked atomic.Bool
	r.config = rest.CopyConfig(r.config)
	r.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return spy{next, marker, &leaked} })
	r.create(&corev1.Secret{ObjectMeta: r.meta("unrelated"), StringData: map[string]string{"k": marker}})
	r.secret("login")
	r.start(func(b *builder) { b.Reconcile(needs("login")).Owns(&corev1.Secret{}) })
	r.awaitReady(r.widget("w"))
	r.Expect(leaked.Load()).To(BeFalse())

	// The spy does notice a Secret that is read.
	r.start(func(b *builder) { b.Reconcile(needs("unrelated")).OnlyConditions() })
	r.Eventually(leaked.Load).Should(BeTrue())
}

// spy notices a text in the replies of the API server.
type spy struct {
	next http.RoundTripper
	text string
	seen *atomic.Bool
}

func (s spy) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.next.RoundTrip(req)
	if err == nil {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(resp.Body, s), resp.Body}
	}
	return resp, err
}

func (s spy) Write(p []byte) (int, error) {
	if strings.Contains(string(p), s.text) {
		s.seen.Store(true)
	}
	return len(p), nil
}
