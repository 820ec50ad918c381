package main

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/budget"
	v1 "github.com/belay-k8s/belay/examples/database/api/v1"
	"github.com/belay-k8s/belay/inuse"
)

// +kubebuilder:rbac:groups=example.com,resources=databases,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=example.com,resources=databases/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const maxSize = 100

// Databases is the controller.
type Databases struct {
	server server
	calls  *budget.Budget
}

// Setup adds the controller to a manager.
func (r *Databases) Setup(mgr ctrl.Manager) error {
	r.calls = budget.New("databases", budget.Options{})
	return belay.For[*v1.Database](mgr, "example.com/database").
		Protect(inuse.Keep[*corev1.Secret]("example.com/login-in-use", (*v1.Database).LoginKey)). // until cleanup has ended
		Reconcile(r.provision).
		Cleanup(
			belay.Step("DroppingDatabase", r.drop),                             // holds until it succeeds
			belay.Step("RemovingDNS", r.removeDNS).GiveUpAfter(10*time.Second), // then moves on, and says why
		).
		Complete()
}

func (r *Databases) provision(ctx context.Context, c belay.Client, db *v1.Database) error {
	if db.Spec.Size > maxSize {
		return belay.Stall("TooLarge", "size %d is above the limit of %d", db.Spec.Size, maxSize)
	}
	var login corev1.Secret
	if err := c.Need(ctx, db.LoginKey(), &login); err != nil {
		return err // waits; the Secret's arrival wakes it, with no watch to set up
	}
	earlier := db.Status.ID
	db.Status.ID = string(db.UID)
	if err := c.Checkpoint(ctx); err != nil { // intent first, so that cleanup knows there may be something
		return err
	}
	err := r.calls.Do(ctx, "server", db.Status.ID, func(ctx context.Context) error {
		return r.server.ensure(ctx, db.Status.ID, db.Spec.Size, login.Data["password"])
	})
	if errors.Is(err, errBadLogin) || errors.As(err, new(*budget.Refusal)) {
		db.Status.ID = earlier // this try has made nothing, and a bad login must not hold up deletion
	}
	return err
}

func (r *Databases) drop(ctx context.Context, c belay.Client, db *v1.Database) error {
	if db.Status.ID == "" {
		return nil // never made
	}
	var login corev1.Secret
	if err := c.Need(ctx, db.LoginKey(), &login); err != nil {
		return err // a missing credential is not "gone"
	}
	return r.server.drop(ctx, db.Status.ID, login.Data["password"])
}

func (r *Databases) removeDNS(ctx context.Context, _ belay.Client, db *v1.Database) error {
	if db.Status.ID == "" {
		return nil
	}
	return r.server.removeDNS(ctx, db.Status.ID)
}
