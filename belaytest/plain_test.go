package belaytest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/test/testrig"
)

type (
	widget = testrig.Widget
	action = func(context.Context, *widget) error
)

// plain is the frame of a controller that does without Belay. Each specimen fills it in, or replaces a part.
type plain struct {
	client.Client
	live    client.Reader
	tr      *belaytest.Trial
	builder *builder.Builder
	// wakes filters the widget's own events.
	wakes predicate.Predicate

	// With cleanUp there is a finalizer.
	work, cleanUp, hold action
	report              func(context.Context, *widget, error) error
	result              func(error) (ctrl.Result, error)

	cloud     *http.Client
	fake      *cloud
	url       string
	jitter    time.Duration
	notBefore time.Time
}

const plainFinalizer = "test.belay.dev/plain"

func (r *plain) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	w := &widget{}
	if err := r.live.Get(ctx, req.NamespacedName, w); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var err error
	switch {
	case w.DeletionTimestamp == nil:
		if r.cleanUp != nil {
			err = r.hold(ctx, w)
		}
		if err == nil {
			err = r.work(ctx, w)
		}
	case !controllerutil.ContainsFinalizer(w, plainFinalizer):
		return ctrl.Result{}, nil
	default:
		if err = r.cleanUp(ctx, w); err == nil {
			return r.result(client.IgnoreNotFound(r.finalizer(ctx, w, controllerutil.RemoveFinalizer)))
		}
	}
	return r.result(errors.Join(err, r.report(ctx, w, err)))
}

func (r *plain) finalizer(ctx context.Context, obj client.Object, edit func(client.Object, string) bool) error {
	if !edit(obj, plainFinalizer) {
		return nil
	}
	return r.Update(ctx, obj)
}

// holdAndConfirm reads the object again, since a DELETE may have raced the finalizer.
func (r *plain) holdAndConfirm(ctx context.Context, w *widget) error {
	if !controllerutil.AddFinalizer(w, plainFinalizer) {
		return nil
	}
	if err := r.Update(ctx, w); err != nil {
		return err
	}
	return r.live.Get(ctx, client.ObjectKeyFromObject(w), w)
}

func setReady(w *widget, err error) (changed bool) {
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Done", ObservedGeneration: w.Generation}
	if err != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "Failed", status.Cut(err.Error(), 1000)
	}
	return meta.SetStatusCondition(&w.Status.Conditions, ready)
}

func (r *plain) saveStatus(ctx context.Context, w *widget, err error) error {
	if !setReady(w, err) {
		return nil
	}
	return r.Status().Update(ctx, w)
}

func (r *plain) backOff(err error) (ctrl.Result, error) {
	if wait := r.notBefore.Sub(r.tr.Clock.Now()); err != nil && wait > 0 {
		return ctrl.Result{RequeueAfter: wait + rand.N(r.jitter)}, nil
	}
	return ctrl.Result{}, err
}

// child fills in an object that the widget owns.
func child[T client.Object](w *widget, name string, obj T) T {
	obj.SetNamespace(w.Namespace)
	obj.SetName(name)
	obj.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(w, testrig.GroupVersion.WithKind("Widget"))})
	return obj
}

func (r *plain) ensure(ctx context.Context, obj client.Object) error {
	return client.IgnoreAlreadyExists(r.Create(ctx, obj))
}

func (r *plain) put(ctx context.Context, obj client.Object) error {
	if err := r.Update(ctx, obj); !apierrors.IsNotFound(err) {
		return err
	}
	return r.Create(ctx, obj)
}

func (r *plain) login(ctx context.Context, w *widget) (*corev1.Secret, error) {
	login := &corev1.Secret{}
	return login, r.live.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "login"}, login)
}

var errNoDisk, errBadLogin = errors.New("no such disk"), errors.New("the login is refused")

func (r *plain) call(ctx context.Context, method string, w *widget, query string) error {
	if r.tr.Clock.Now().Before(r.notBefore) {
		return errors.New("the cloud has asked us to wait")
	}
	req, err := http.NewRequestWithContext(ctx, method, r.url+"/disks/"+w.Name+"?"+query, nil)
	if err != nil {
		return err
	}
	resp, err := r.cloud.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		r.notBefore = r.tr.Clock.Now().Add(time.Duration(seconds) * time.Second)
	}
	switch resp.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusNotFound:
		return errNoDisk
	case http.StatusUnauthorized:
		return errBadLogin
	}
	body, _ := io.ReadAll(resp.Body) // the status alone would do
	return fmt.Errorf("%s: %s", resp.Status, body)
}

// onFake calls the cloud as a fake's method, with no HTTP between.
func (r *plain) onFake(ctx context.Context, what, method, disk string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return r.tr.Call(ctx, what, func() error {
		r.fake.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, method, "/disks/"+disk, nil))
		return nil
	})
}

func (r *plain) putDisk(ctx context.Context, w *widget) error {
	err := r.call(ctx, http.MethodPut, w, "size="+w.Spec["size"])
	if err == nil {
		w.Status.ID = "made"
	}
	return err
}

func (r *plain) deleteDisk(ctx context.Context, w *widget) error {
	err := r.call(ctx, http.MethodDelete, w, "")
	if errors.Is(err, errNoDisk) || errors.Is(err, errBadLogin) && w.Status.ID == "" { // a login that has never worked has made nothing
		return nil
	}
	return err
}

// keepDisk makes the controller one that keeps a disk in the cloud.
func (r *plain) keepDisk() { r.work, r.cleanUp = r.putDisk, r.deleteDisk }

// cloud keeps disks. PUT makes the one of that name, POST one more each time, and DELETE removes all of that name.
type cloud struct {
	mu    sync.Mutex
	disks map[string]string
}

func (c *cloud) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	named := func(key, _ string) bool { return strings.Split(key, "#")[0] == req.URL.Path }
	switch {
	case req.Method == http.MethodPut:
		c.disks[req.URL.Path] = req.URL.RequestURI()
	case req.Method == http.MethodPost:
		c.disks[fmt.Sprint(req.URL.Path, "#", len(c.disks))] = req.URL.Path
	case !slices.ContainsFunc(slices.Collect(maps.Keys(c.disks)), func(key string) bool { return named(key, "") }):
		w.WriteHeader(http.StatusNotFound)
	case req.Method == http.MethodDelete:
		maps.DeleteFunc(c.disks, named)
	}
}

func (c *cloud) list() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.disks))
}

// life is the natural scenario: create, edit, delete. It knows nothing of the bug.
func (s specimen) life(bug bool) func(*belaytest.Trial) {
	return func(tr *belaytest.Trial) {
		disks := &cloud{disks: map[string]string{}}
		server := httptest.NewServer(disks)
		tr.Cleanup(server.Close)
		tr.Ledger(disks.list)
		if s.needsLogin {
			tr.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "login"}, StringData: map[string]string{"password": "x"}})
		}
		for _, name := range s.secrets {
			tr.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
		if s.needsWorkloads {
			tr.Simulate(belaytest.Workloads)
		}
		tr.Start(func(mgr ctrl.Manager) error {
			r := &plain{
				Client: mgr.GetClient(), live: mgr.GetAPIReader(), tr: tr, builder: ctrl.NewControllerManagedBy(mgr), wakes: predicate.GenerationChangedPredicate{},
				fake: disks, url: server.URL, cloud: &http.Client{Transport: tr.Transport(server.Client().Transport), Timeout: time.Minute}, jitter: 10 * time.Second,
			}
			r.hold, r.report, r.result = r.holdAndConfirm, r.saveStatus, r.backOff
			s.build(r, bug)
			return r.builder.For(&widget{}, builder.WithPredicates(r.wakes)).Complete(r)
		})
		w := &widget{ObjectMeta: metav1.ObjectMeta{Name: "w"}, Spec: map[string]string{"size": "1"}}
		tr.Create(w)
		if s.meanwhile != nil {
			s.meanwhile(tr)
		}
		tr.Edit(w, func() { w.Spec["size"] = "2" })
		if !s.neverDeletes {
			tr.Delete(w)
		}
	}
}
