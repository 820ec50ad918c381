package belaytest_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/belay-k8s/belay/belaytest"
)

// A specimen is a controller with a bug. Without the bug it is its corrected twin.
type specimen struct {
	// fault brings out the bug, and finding matches the report. With no fault the clean run does.
	fault   belaytest.Fault
	finding string
	build   func(r *plain, bug bool)

	needsLogin, needsWorkloads, neverDeletes bool
	// secrets are further ones that the scenario creates.
	secrets   []string
	meanwhile func(*belaytest.Trial)
	// twin names another specimen that is the same controller once it is corrected.
	twin string
}

var specimens = map[string]specimen{
	"bad-credentials": {fault: belaytest.FaultBadCredentials, finding: "widgets/w is stuck terminating", build: func(r *plain, bug bool) {
		if r.keepDisk(); bug {
			r.cleanUp = func(ctx context.Context, w *widget) error {
				return ignore(r.call(ctx, http.MethodDelete, w, ""), errNoDisk)
			}
		}
	}},
	"never-created": onDisk(belaytest.FaultRefused, "widgets/w is stuck terminating", func(r *plain) {
		r.cleanUp = func(ctx context.Context, w *widget) error { return r.call(ctx, http.MethodDelete, w, "") }
	}),
	"herd": onDisk(belaytest.FaultCrowd, "at the same instant", func(r *plain) { r.jitter = 1 }),
	"retry-after-ignored": onDisk(belaytest.FaultThrottle, "ignores Retry-After", func(r *plain) {
		r.result = func(err error) (ctrl.Result, error) {
			r.notBefore = time.Time{}
			return ctrl.Result{}, err
		}
	}),
	"no-backoff": onDisk(belaytest.FaultRefused, "does not back off", func(r *plain) {
		r.result = func(err error) (ctrl.Result, error) {
			if err != nil {
				return ctrl.Result{RequeueAfter: time.Second}, nil
			}
			return ctrl.Result{}, nil
		}
	}),
	"unwrapped": onDisk("", "the ledger changed with no recorded call", func(r *plain) {
		r.cloud.Transport = &http.Transport{DisableKeepAlives: true}
	}),
	"reply-too-long": onDisk(belaytest.FaultHugeError, "which the server refuses.*Too long", (*plain).reportWhole),
	"no-time-limit":  onDisk(belaytest.FaultHang, "no time limit", func(r *plain) { r.cloud.Timeout = 0 }),
	"delete-race": onDisk(belaytest.FaultDeleteRace, "outside: /disks/w.* is left behind", func(r *plain) {
		r.hold = func(ctx context.Context, w *widget) error { return r.finalizer(ctx, w, controllerutil.AddFinalizer) }
	}),
	"late-finalizer": onDisk(belaytest.FaultDelete, "outside: /disks/w.* is left behind", func(r *plain) {
		r.hold, r.work = r.putDisk, r.holdAndConfirm
	}),
	"unlocked-finalizer": onDisk(belaytest.FaultForeignFinalizer, "dropped another controller's finalizer", func(r *plain) {
		r.hold = func(ctx context.Context, w *widget) error {
			before := w.DeepCopy()
			controllerutil.AddFinalizer(w, plainFinalizer)
			return r.Patch(ctx, w, client.MergeFrom(before))
		}
	}),
	"check-then-create": onDisk(belaytest.FaultTwoLeaders, "outside: /disks/w: there are 2, not 1", func(r *plain) {
		r.work = func(ctx context.Context, w *widget) error {
			if err := r.call(ctx, http.MethodGet, w, ""); !errors.Is(err, errNoDisk) {
				return err
			}
			return r.call(ctx, http.MethodPost, w, "")
		}
	}),
	"create-again": onDisk(belaytest.FaultLostReply, "outside: /disks/w: there are 2, not 1", func(r *plain) {
		r.work = func(ctx context.Context, w *widget) (err error) {
			if w.Status.ID == "" {
				if err = r.call(ctx, http.MethodPost, w, ""); err == nil {
					w.Status.ID = "made"
				}
			}
			return err
		}
	}),
	// A call that failed is taken to have made nothing. That does harm only if the object is deleted before the retry.
	"failed-means-absent": onDisk(belaytest.FaultPair, "outside: /disks/w.* is left behind", func(r *plain) {
		var failure error
		r.work = func(ctx context.Context, w *widget) error {
			failure = r.putDisk(ctx, w)
			return failure
		}
		r.cleanUp = func(ctx context.Context, w *widget) error {
			if failure != nil && w.Status.ID == "" {
				return nil
			}
			return r.deleteDisk(ctx, w)
		}
	}),

	"missing-wake-up": {fault: belaytest.FaultDependencyEdited, finding: "only after a restart(?s:.*)configmaps/copy data.password", needsLogin: true, build: copyLogin},
	"missing-wake-up-in-the-clean-run": {
		fault: belaytest.FaultRestart, finding: "a restart changes what had settled(?s:.*)configmaps/copy data.password", needsLogin: true, build: copyLogin, meanwhile: editLogin,
	},
	"missing-wake-up-at-a-resync": {
		fault: belaytest.FaultResync, finding: "a resync changes what had settled", needsLogin: true, build: copyLogin, meanwhile: editLogin, twin: "missing-wake-up-in-the-clean-run",
	},
	"edit-behind-the-generation": {
		fault: belaytest.FaultNewGeneration, finding: "the edit of secrets/login takes effect only after a new generation(?s:.*)configmaps/copy data.password",
		needsLogin: true, twin: "missing-wake-up", build: func(r *plain, _ bool) {
			copyLogin(r, false)
			r.work = oncePerGeneration(r.work)
		},
	},
	"status-behind-the-generation": {
		fault: belaytest.FaultNewGeneration, finding: `only after a new generation(?s:.*)status.id \+ x \(edited\)`, needsLogin: true, twin: "missing-wake-up", build: func(r *plain, _ bool) {
			copyLogin(r, false)
			r.work = oncePerGeneration(func(ctx context.Context, w *widget) error {
				login, err := r.login(ctx, w)
				w.Status.ID = string(login.Data["password"])
				return err
			})
		},
	},
	"readiness-behind-the-generation": {
		fault: belaytest.FaultNewGeneration, finding: `a new generation changes what had settled(?s:.*)conditions\[Ready\].status \+ True`,
		needsWorkloads: true, twin: "polls-in-the-pass", build: func(r *plain, _ bool) {
			r.builder.Owns(&appsv1.Deployment{})
			r.work = oncePerGeneration(func(ctx context.Context, w *widget) error {
				if err := r.Create(ctx, deploymentOf(w)); !apierrors.IsAlreadyExists(err) {
					return errors.Join(err, errNotReady)
				}
				return nil
			})
		},
	},
	"polls-until-ready": {
		fault: belaytest.FaultWorkloadDown, finding: `learns that deployments/w is down only after a restart(?s:.*)conditions\[Ready\].status \+ False`,
		needsWorkloads: true, build: awaitDeployment,
	},
	// Its twin also stamps the child with the generation, which is no missing wake-up.
	"map-order": {fault: belaytest.FaultResync, finding: `configmaps/w data.hosts is written again with the same content in another order`, build: func(r *plain, bug bool) {
		r.work = func(ctx context.Context, w *widget) error {
			hosts := slices.Collect(maps.Keys(map[string]bool{"a": true, "b": true, "c": true, "d": true, "e": true, "f": true}))
			if !bug {
				slices.Sort(hosts)
			}
			return r.put(ctx, child(w, w.Name, &corev1.ConfigMap{Data: map[string]string{"hosts": strings.Join(hosts, ","), "stamp": fmt.Sprint(w.Generation)}}))
		}
	}},
	"terminal-without-a-watch": onCopy(belaytest.FaultDependencyRemade, `status.conditions\[Ready\]`, func(r *plain) {
		r.result = func(err error) (ctrl.Result, error) {
			if apierrors.IsNotFound(err) {
				err = reconcile.TerminalError(err)
			}
			return ctrl.Result{}, err
		}
	}),
	"silent-wait": onCopy(belaytest.FaultDependencyLate, "waits for secrets/login and nothing on the object says so", func(r *plain) {
		r.report = func(ctx context.Context, w *widget, err error) error {
			if apierrors.IsNotFound(err) {
				return nil
			}
			return r.saveStatus(ctx, w, err)
		}
	}),
	"read-without-permission": onCopy(belaytest.FaultForbidden, "a read of it through the cache never returns", func(r *plain) {
		r.work = func(ctx context.Context, w *widget) error {
			return r.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "login"}, &corev1.Secret{})
		}
	}),

	"login-not-held": {fault: belaytest.FaultDependencyDeleted, finding: "outside: /disks/w.* is left behind", needsLogin: true, build: holdLogin},
	"login-goes-with-the-namespace": {
		fault: belaytest.FaultDeleteNamespace, finding: "outside: /disks/w.* is left behind", needsLogin: true, build: holdLogin, twin: "login-not-held",
	},
	"login-never-came": {
		fault: belaytest.FaultDependencyMissing, finding: "widgets/w is stuck terminating", needsLogin: true, twin: "login-not-held", build: func(r *plain, _ bool) {
			holdLogin(r, false)
			cleanUp := r.cleanUp
			r.cleanUp = func(ctx context.Context, w *widget) error {
				_, err := r.login(ctx, w)
				return errors.Join(err, cleanUp(ctx, w))
			}
		},
	},

	"password-overwritten": {fault: belaytest.FaultCrashAfter, finding: "secrets/w data.password holds a generated value, and is overwritten", build: func(r *plain, bug bool) {
		r.work = func(ctx context.Context, w *widget) error {
			secret := child(w, w.Name, &corev1.Secret{Data: map[string][]byte{"password": []byte(rand.Text())}})
			if bug && w.Status.ID != "" {
				return nil
			}
			err := r.Create(ctx, secret)
			if w.Status.ID = "made"; bug && apierrors.IsAlreadyExists(err) {
				return r.Update(ctx, secret)
			}
			return client.IgnoreAlreadyExists(err)
		}
	}},
	"passwords-disagree": {fault: belaytest.FaultLostReply, finding: `secrets/w data.password should be found outside: /disks/w\?password=\*`, build: func(r *plain, bug bool) {
		r.keepDisk()
		r.work = func(ctx context.Context, w *widget) error {
			secret := child(w, w.Name, &corev1.Secret{Data: map[string][]byte{"password": []byte(rand.Text())}})
			if w.Status.ID != "" {
				return nil
			}
			err := r.ensure(ctx, secret)
			if err == nil && !bug {
				err = r.live.Get(ctx, client.ObjectKeyFromObject(secret), secret)
			}
			if err == nil {
				err = r.call(ctx, http.MethodPut, w, "password="+string(secret.Data["password"]))
			}
			if err == nil {
				w.Status.ID = "made"
			}
			return err
		}
	}},
	"random-name": {fault: belaytest.FaultLostReply, finding: `configmaps/w-\*: there are 2, not 1`, build: func(r *plain, bug bool) {
		r.work = func(ctx context.Context, w *widget) error {
			var have corev1.ConfigMapList
			if err := r.live.List(ctx, &have, client.InNamespace(w.Namespace)); err != nil {
				return err
			}
			if bug && w.Status.ID != "" || !bug && len(have.Items) == 1 {
				return nil
			} else if !bug && len(have.Items) > 1 {
				return r.Delete(ctx, &have.Items[0])
			}
			err := r.Create(ctx, child(w, w.Name+"-"+strings.ToLower(rand.Text()), &corev1.ConfigMap{}))
			if err == nil && bug {
				w.Status.ID = "made"
			}
			return err
		}
	}},
	"too-many-pods": {fault: belaytest.FaultWatchLag, finding: `pods/w-\*: for a while there are \d+, where the clean run never needs more than 3`, build: func(r *plain, bug bool) {
		reader := r.live
		if bug {
			reader = r.Client
		}
		r.work = func(ctx context.Context, w *widget) error {
			var have corev1.PodList
			err := reader.List(ctx, &have, client.InNamespace(w.Namespace))
			for i := len(have.Items); i < 3 && err == nil; i++ {
				pod := child(w, "", &corev1.Pod{Spec: podSpec})
				pod.GenerateName = w.Name + "-"
				err = r.Create(ctx, pod)
			}
			for i := 3; i < len(have.Items) && err == nil; i++ {
				err = client.IgnoreNotFound(r.Delete(ctx, &have.Items[i]))
			}
			return err
		}
	}},

	"one-bad-item": {fault: belaytest.FaultLasting, finding: `"create configmaps NS/green" was never tried`, build: makeColours},
	// The calls have one name, so only the ledger shows that they are about different items.
	"one-bad-item-in-a-fake": {fault: belaytest.FaultLasting, finding: `"put" was never tried`, build: func(r *plain, bug bool) {
		each := func(what, method string) action {
			return func(ctx context.Context, _ *widget) (err error) {
				for _, name := range []string{"red", "green"} {
					if err = errors.Join(err, r.onFake(ctx, what, method, name)); err != nil && bug {
						break
					}
				}
				return err
			}
		}
		r.work, r.cleanUp = each("put", http.MethodPut), each("delete", http.MethodDelete)
		work, cleanUp := r.work, r.cleanUp
		r.work = func(ctx context.Context, w *widget) error {
			err := work(ctx, w)
			if !errors.Is(err, belaytest.ErrRefused) {
				w.Status.ID = "made"
			}
			return err
		}
		r.cleanUp = func(ctx context.Context, w *widget) error {
			if err := cleanUp(ctx, w); w.Status.ID != "" || !errors.Is(err, belaytest.ErrRefused) {
				return err
			}
			return nil // a login that has never worked has made nothing
		}
	}},
	"one-item-waits": {
		fault: belaytest.FaultDependencyLate, finding: `one item that waits for secrets/red holds up the others: "create configmaps NS/green-ca"`,
		secrets: []string{"red", "green"}, build: func(r *plain, bug bool) {
			r.builder.Watches(&corev1.Secret{}, wakeWidget, builder.OnlyMetadata)
			r.work = func(ctx context.Context, w *widget) (all error) {
				for _, name := range []string{"red", "green"} {
					err := r.live.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: name}, &corev1.Secret{})
					if err == nil {
						err = r.ensure(ctx, child(w, name+"-ca", &corev1.ConfigMap{}))
					} else if apierrors.IsNotFound(err) && bug {
						return err
					}
					all = errors.Join(all, err)
				}
				return all
			}
		},
	},
	"swallowed-error": onColours(belaytest.FaultError, "configmaps/(red|green) is missing", func(r *plain) {
		work := r.work
		r.work = func(ctx context.Context, w *widget) error {
			_ = work(ctx, w)
			return nil
		}
	}),
	"unowned-child": onColours("", "configmaps/red is left behind", func(r *plain) {
		r.work = func(ctx context.Context, w *widget) error {
			return r.ensure(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: "red"}})
		}
	}),
	"done-in-memory": onColours(belaytest.FaultRestore, "configmaps/(red|green) is missing", func(r *plain) {
		work, done := r.work, false
		r.work = func(ctx context.Context, w *widget) (err error) {
			if !done {
				err = work(ctx, w)
				done = err == nil
			}
			return err
		}
	}),
	"unlocked-status": onColours(belaytest.FaultForeignStatus, "dropped another controller's condition", func(r *plain) {
		r.report = func(ctx context.Context, w *widget, err error) error {
			before := w.DeepCopy()
			setReady(w, err)
			return r.Status().Patch(ctx, w, client.MergeFrom(before))
		}
	}),
	"stale-retry": onColours(belaytest.FaultForeignStatus, "sends the same stale object", func(r *plain) {
		r.report = func(ctx context.Context, w *widget, err error) error {
			setReady(w, err)
			return retry.RetryOnConflict(retry.DefaultRetry, func() error { return r.Status().Update(ctx, w) })
		}
	}),
	"lost-status": onColours(belaytest.FaultConflict, `widgets/w status.conditions\[Ready\]`, func(r *plain) {
		r.report = func(ctx context.Context, w *widget, err error) error {
			_ = r.saveStatus(ctx, w, err)
			return nil
		}
	}),
	"false-terminal": onColours(belaytest.FaultError, "does not come to the state", func(r *plain) {
		r.result = func(err error) (ctrl.Result, error) {
			if err != nil {
				err = reconcile.TerminalError(err)
			}
			return ctrl.Result{}, err
		}
	}),
	"requeue-with-error": onColours(belaytest.FaultConflict, "a requeue together with an error", func(r *plain) {
		r.result = func(err error) (ctrl.Result, error) { return ctrl.Result{RequeueAfter: time.Hour}, err }
	}),
	"timestamp-loop": onColours(belaytest.FaultSlow, "hot loop", func(r *plain) {
		r.wakes = predicate.Funcs{}
		r.report = func(ctx context.Context, w *widget, err error) error {
			w.Status.Conditions = nil
			return r.saveStatus(ctx, w, err)
		}
	}),
	"timestamp-loop-without-a-dependency": {fault: belaytest.FaultDependencyLate, finding: "hot loop", needsLogin: true, twin: "missing-wake-up", build: func(r *plain, _ bool) {
		copyLogin(r, false)
		r.stampWhileWaiting()
	}},
	"timestamp-loop-until-ready": {fault: belaytest.FaultNotReady, finding: "hot loop", needsWorkloads: true, twin: "polls-until-ready", build: func(r *plain, _ bool) {
		awaitDeployment(r, false)
		r.stampWhileWaiting()
	}},
	"error-text-loop":  onColours(belaytest.FaultLasting, "hot loop", func(r *plain) { r.wakes = predicate.Funcs{} }),
	"message-too-long": onColours(belaytest.FaultHugeError, "which the server refuses.*Too long", (*plain).reportWhole),
	// An old Warning tells of no later failure.
	"silent-failure": {fault: belaytest.FaultLasting, finding: "nothing on the object says so", twin: "one-bad-item", meanwhile: warn, build: func(r *plain, _ bool) {
		makeColours(r, false)
		r.report = func(ctx context.Context, w *widget, err error) error {
			if err != nil && w.Generation > 1 {
				return nil
			}
			return r.saveStatus(ctx, w, err)
		}
	}},

	// Its twin also owns a Service, whose address each run must give back.
	"polls-in-the-pass": {fault: belaytest.FaultNotReady, finding: `the reconciler waits at specimens_test.go:\d+`, needsWorkloads: true, build: func(r *plain, bug bool) {
		r.builder.Owns(&appsv1.Deployment{})
		r.work = func(ctx context.Context, w *widget) error {
			d := deploymentOf(w)
			if err := errors.Join(r.ensure(ctx, d), r.ensure(ctx, child(w, w.Name, &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}))); err != nil {
				return err
			}
			isReady := func(ctx context.Context) (bool, error) {
				err := r.live.Get(ctx, client.ObjectKeyFromObject(d), d)
				return d.Status.ReadyReplicas > 0, err
			}
			if bug {
				return wait.PollUntilContextCancel(ctx, time.Second, true, isReady)
			}
			if ready, err := isReady(ctx); !ready {
				return errors.Join(err, errNotReady)
			}
			return nil
		}
	}},
	// The twin's time limit is set inside the wrapped call.
	"no-time-limit-in-a-fake": {fault: belaytest.FaultHang, finding: "no time limit", build: func(r *plain, bug bool) {
		r.work = func(ctx context.Context, _ *widget) error {
			return r.tr.Call(ctx, "ping", func() error {
				if bug {
					return ctx.Err()
				}
				ctx, cancel := context.WithTimeout(ctx, time.Minute)
				defer cancel()
				return ctx.Err()
			})
		}
	}},
}

var podSpec = corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}

func (r *plain) reportWhole() {
	r.report = func(ctx context.Context, w *widget, err error) error {
		if setReady(w, err); err != nil {
			w.Status.Conditions[0].Message = err.Error()
		}
		return r.Status().Update(ctx, w)
	}
}

var errNotReady = errors.New("the deployment is not ready")

func deploymentOf(w *widget) *appsv1.Deployment {
	labels := map[string]string{"app": w.Name}
	return child(w, w.Name, &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec},
	}})
}

func awaitDeployment(r *plain, bug bool) {
	if !bug {
		r.builder.Owns(&appsv1.Deployment{})
	}
	r.work = func(ctx context.Context, w *widget) error {
		d := deploymentOf(w)
		if err := r.ensure(ctx, d); err != nil {
			return err
		}
		if err := r.live.Get(ctx, client.ObjectKeyFromObject(d), d); err != nil || d.Status.AvailableReplicas > 0 {
			return err
		}
		return errNotReady
	}
}

// oncePerGeneration keeps the result that the status has for this generation.
func oncePerGeneration(work action) action {
	return func(ctx context.Context, w *widget) error {
		switch ready := meta.FindStatusCondition(w.Status.Conditions, "Ready"); {
		case ready == nil || ready.ObservedGeneration != w.Generation:
			return work(ctx, w)
		case ready.Status == metav1.ConditionFalse:
			return reconcile.TerminalError(errNotReady)
		}
		return nil
	}
}

func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

// planted returns a maker of specimens that are one correct controller, each with another bug put in.
func planted(twin string, needsLogin bool, correct func(*plain)) func(belaytest.Fault, string, func(*plain)) specimen {
	return func(fault belaytest.Fault, finding string, plant func(*plain)) specimen {
		return specimen{fault: fault, finding: finding, twin: twin, needsLogin: needsLogin, build: func(r *plain, _ bool) {
			correct(r)
			plant(r)
		}}
	}
}

var (
	onDisk    = planted("bad-credentials", false, (*plain).keepDisk)
	onColours = planted("one-bad-item", false, func(r *plain) { makeColours(r, false) })
	onCopy    = planted("missing-wake-up", true, func(r *plain) { copyLogin(r, true) }) // the watch would mend these
)

func makeColours(r *plain, bug bool) {
	r.work = func(ctx context.Context, w *widget) (err error) {
		for _, name := range []string{"red", "green"} {
			if err = errors.Join(err, r.ensure(ctx, child(w, name, &corev1.ConfigMap{}))); err != nil && bug {
				break
			}
		}
		return err
	}
}

var wakeWidget = handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []ctrl.Request {
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: obj.GetNamespace(), Name: "w"}}}
})

// stampWhileWaiting gives the condition a new time in each pass that does not succeed.
func (r *plain) stampWhileWaiting() {
	r.wakes = predicate.Funcs{}
	r.report = func(ctx context.Context, w *widget, err error) error {
		if err != nil {
			w.Status.Conditions = nil
		}
		return r.saveStatus(ctx, w, err)
	}
}

func copyLogin(r *plain, bug bool) {
	if !bug {
		r.builder.Watches(&corev1.Secret{}, wakeWidget, builder.OnlyMetadata)
	}
	r.work = func(ctx context.Context, w *widget) error {
		login, err := r.login(ctx, w)
		if err != nil {
			return err
		}
		return r.put(ctx, child(w, "copy", &corev1.ConfigMap{Data: map[string]string{"password": string(login.Data["password"])}}))
	}
}

func editLogin(tr *belaytest.Trial) {
	login := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: tr.Namespace, Name: "login"}}
	tr.Edit(login, func() { login.Data["password"] = []byte("y") })
}

// holdLogin holds the login before a disk is made and until it is gone, so without it there is no disk.
func holdLogin(r *plain, bug bool) {
	r.work = func(ctx context.Context, w *widget) error {
		login, err := r.login(ctx, w)
		if err == nil && !bug {
			err = r.finalizer(ctx, login, controllerutil.AddFinalizer)
		}
		if err != nil {
			return err
		}
		return r.putDisk(ctx, w)
	}
	r.cleanUp = func(ctx context.Context, w *widget) error {
		login, err := r.login(ctx, w)
		if err == nil {
			err = r.deleteDisk(ctx, w)
		}
		if err == nil {
			err = r.finalizer(ctx, login, controllerutil.RemoveFinalizer)
		}
		return client.IgnoreNotFound(err)
	}
}

func warn(tr *belaytest.Trial) {
	tr.Must(tr.Client.Create(tr.Context(), &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: tr.Namespace, Name: "old"}, Type: corev1.EventTypeWarning,
		InvolvedObject: corev1.ObjectReference{Namespace: tr.Namespace, Name: "w"},
	}))
}
