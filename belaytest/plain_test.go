package belaytest_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/status"
	"github.com/belay-k8s/belay/internal/test/testrig"
)

// plain is a controller that does without Belay. A widget gets two ConfigMaps,
// and a disk in a cloud that takes a login. Each bug changes it in one place;
// with none it is the corrected twin of them all.
type plain struct {
	client.Client
	live  client.Reader
	cloud *http.Client
	url   string
	bug   string

	mu        sync.Mutex
	notBefore time.Time
	now       func() time.Time
}

const plainFinalizer = "test.belay.dev/plain"

func (r *plain) setup(mgr ctrl.Manager) error {
	r.Client, r.live = mgr.GetClient(), mgr.GetAPIReader()
	var filter []predicate.Predicate
	if !strings.HasPrefix(r.bug, "HOT") {
		filter = append(filter, predicate.GenerationChangedPredicate{})
	}
	return ctrl.NewControllerManagedBy(mgr).For(&testrig.Widget{}, builder.WithPredicates(filter...)).Complete(r)
}

func (r *plain) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	w := &testrig.Widget{}
	if err := r.live.Get(ctx, req.NamespacedName, w); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var err error
	if w.DeletionTimestamp == nil {
		err = r.provision(ctx, w)
	} else if err = r.cleanUp(ctx, w); err == nil {
		return ctrl.Result{}, nil
	}
	if saving := r.report(ctx, w, err); saving != nil && r.bug != "STATUS" {
		err = errors.Join(err, saving)
	}
	switch {
	case err != nil && r.bug == "RESERR":
		return ctrl.Result{RequeueAfter: time.Minute}, err
	case err != nil && r.bug == "NOWAKE":
		return ctrl.Result{}, reconcile.TerminalError(err)
	}
	return ctrl.Result{}, err
}

func (r *plain) provision(ctx context.Context, w *testrig.Widget) error {
	if r.bug != "LEAK" {
		if err := r.finalizer(ctx, w, controllerutil.AddFinalizer); err != nil {
			return err
		}
	}
	login, err := r.login(ctx, w)
	if err == nil && r.bug != "INUSE" {
		err = r.finalizer(ctx, login, controllerutil.AddFinalizer)
	}
	if err != nil {
		return err
	}

	var errs []error
	for _, name := range []string{"a", "b"} {
		child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: name}}
		err := ctrl.SetControllerReference(w, child, r.Scheme())
		if r.bug == "LEAK-unowned" {
			child.OwnerReferences = nil
		}
		err = errors.Join(err, client.IgnoreAlreadyExists(r.Create(ctx, child)))
		if err != nil && r.bug == "BATCH" {
			return err
		} else if r.bug != "SWALLOW" {
			errs = append(errs, err)
		}
	}
	if r.bug != "DUP" {
		errs = append(errs, r.call(ctx, http.MethodPut, w))
	} else if w.Status.ID == "" {
		if err := r.call(ctx, http.MethodPost, w); err != nil {
			return err
		}
		w.Status.ID = "made"
	}
	return errors.Join(append(errs, r.finalizer(ctx, w, controllerutil.AddFinalizer))...)
}

func (r *plain) cleanUp(ctx context.Context, w *testrig.Widget) error {
	login, err := r.login(ctx, w)
	// The login is held before a disk is made and until it is gone, so without it there is no disk.
	if err == nil {
		if err = r.call(ctx, http.MethodDelete, w); errors.Is(err, errNoDisk) && r.bug != "STUCK" {
			err = nil
		}
		if err == nil {
			err = r.finalizer(ctx, login, controllerutil.RemoveFinalizer)
		}
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	return r.finalizer(ctx, w, controllerutil.RemoveFinalizer)
}

func (r *plain) login(ctx context.Context, w *testrig.Widget) (*corev1.Secret, error) {
	login, reader := &corev1.Secret{}, r.live
	if r.bug == "WATCH" || r.bug == "MEM" {
		reader = r.Client
	}
	return login, reader.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "login"}, login)
}

func (r *plain) finalizer(ctx context.Context, obj client.Object, edit func(client.Object, string) bool) error {
	if !edit(obj, plainFinalizer) {
		return nil
	}
	return r.Update(ctx, obj)
}

func (r *plain) report(ctx context.Context, w *testrig.Widget, err error) error {
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Done", ObservedGeneration: w.Generation}
	switch {
	case err != nil && r.bug == "SILENT" && w.Generation > 1:
		return nil
	case err != nil && r.bug == "SIZE":
		ready.Status, ready.Message = metav1.ConditionFalse, err.Error()
	case err != nil:
		ready.Status, ready.Message = metav1.ConditionFalse, status.Cut(err.Error(), 1000)
	case r.bug == "HOT-timestamp":
		w.Status.Conditions = nil
	}
	if !meta.SetStatusCondition(&w.Status.Conditions, ready) {
		return nil
	}
	return r.Status().Update(ctx, w)
}

var errNoDisk = errors.New("no such disk")

func (r *plain) call(ctx context.Context, method string, w *testrig.Widget) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.now().Before(r.notBefore) && r.bug != "THROTTLE" {
		return errors.New("the cloud has asked us to wait")
	}
	if r.bug != "BLOCK" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Minute)
		defer cancel()
	}
	req, err := http.NewRequestWithContext(ctx, method, r.url+"/disks/"+w.Name+"?size="+w.Spec["size"], nil)
	if err != nil {
		return err
	}
	resp, err := r.cloud.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		r.notBefore = r.now().Add(time.Duration(seconds) * time.Second)
	}
	switch resp.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusNotFound:
		return errNoDisk
	}
	return errors.New(resp.Status)
}

// cloud keeps disks. PUT makes the one of that name, POST one more each time, and DELETE removes all of them.
type cloud struct {
	mu    sync.Mutex
	disks map[string]string
}

func (c *cloud) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := len(c.disks)
	switch req.Method {
	case http.MethodPut:
		c.disks[req.URL.Path] = req.URL.RequestURI()
	case http.MethodPost:
		c.disks[fmt.Sprint(req.URL.Path, before)] = req.URL.Path
	default:
		if clear(c.disks); before == 0 {
			w.WriteHeader(http.StatusNotFound)
		}
	}
}

func (c *cloud) list() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.disks))
}

func life(bug string) func(*belaytest.Trial) {
	return func(tr *belaytest.Trial) {
		disks := &cloud{disks: map[string]string{}}
		server := httptest.NewServer(disks)
		tr.Cleanup(server.Close)
		tr.Ledger(disks.list)

		tr.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "login"}})
		tr.Start(func(mgr ctrl.Manager) error {
			r := &plain{bug: bug, url: server.URL, cloud: &http.Client{Transport: tr.Transport(server.Client().Transport)}, now: tr.Clock.Now}
			return r.setup(mgr)
		})
		w := &testrig.Widget{ObjectMeta: metav1.ObjectMeta{Name: "w"}, Spec: map[string]string{"size": "1"}}
		tr.Create(w)
		if bug == "SILENT" { // an old Warning tells of no later failure
			tr.Must(tr.Client.Create(tr.Context(), &corev1.Event{
				ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: "old"}, Type: corev1.EventTypeWarning,
				InvolvedObject: corev1.ObjectReference{Namespace: w.Namespace, Name: w.Name},
			}))
		}
		tr.Edit(w, func() { w.Spec["size"] = "2" })
		tr.Delete(w)
	}
}
