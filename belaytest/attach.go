package belaytest

import (
	"context"
	"errors"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// Attach returns the control plane of a suite's own envtest environment, which must have been started.
// The suite still stops it. An environment that uses an existing cluster cannot be searched.
func Attach(env *envtest.Environment) *ControlPlane {
	cp := &ControlPlane{env: env}
	if env.Config != nil {
		cp.Config = rest.CopyConfig(env.Config)
		cp.Config.QPS = -1
	}
	return cp
}

// serveWebhooks runs a manager at the address that the control plane's webhook configurations name.
func (cp *ControlPlane) serveWebhooks(ctx context.Context, scheme *runtime.Scheme, setup func(ctrl.Manager) error) (stop func(), err error) {
	at := cp.env.WebhookInstallOptions
	if len(at.MutatingWebhooks)+len(at.ValidatingWebhooks) == 0 {
		return nil, errors.New("the control plane knows of none: set Options.WebhookPaths, or envtest's WebhookInstallOptions")
	}
	server := webhook.NewServer(webhook.Options{Host: at.LocalServingHost, Port: at.LocalServingPort, CertDir: at.LocalServingCertDir})
	mgr, err := ctrl.NewManager(cp.Config, forTests(ctrl.Options{Scheme: scheme, WebhookServer: server}))
	if err != nil {
		return nil, err
	}
	if err := setup(mgr); err != nil {
		return nil, err
	}
	mgr.GetWebhookServer() // adds it, even if setup has registered nothing

	cp.webhooks.Lock() // there is one port
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	stopManager := runManager(mgr, fail)
	stop = func() {
		stopManager()
		cp.webhooks.Unlock()
	}
	if wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		return server.StartedChecker()(nil) == nil, nil
	}) != nil {
		stop()
		return nil, errors.Join(errors.New("the server did not start"), context.Cause(ctx))
	}
	return stop, nil
}

// idleServer lets a run's set-up register webhooks, and serves none: the API server can call only one address.
type idleServer struct{ webhook.Server }

func (idleServer) Start(context.Context) error { return nil }

func (idleServer) Register(string, http.Handler) {}
