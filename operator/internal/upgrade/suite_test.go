package upgrade

import (
	"context"
	"errors"
	"testing"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/testbed"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam"
	"github.com/belay-k8s/belay/operator/internal/controller/network"
	"github.com/belay-k8s/belay/operator/internal/sim/capi"
	"github.com/belay-k8s/belay/operator/internal/sim/kubelet"
)

const format1 = "testdata/format1/"

var cp *belaytest.ControlPlane

func TestMain(m *testing.M) {
	crds, err := capi.CRDs(context.Background())
	utilruntime.Must(errors.Join(err, ipam.AddToScheme(scheme.Scheme), network.AddToScheme(scheme.Scheme)))
	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: []string{"../../../config/crd"}, CRDs: append(crds, kubelet.MultusCRD())})
}

// start runs a controller on the clock of the restored objects.
func start[Options any](t *testing.T, r *testbed.Restored, setup func(ctrl.Manager, Options) error, opts Options) (*belaytest.Recorder, func()) {
	t.Helper()
	config, recorder := belaytest.Record(cp.Config)
	return recorder, cp.ManagerAs(t, config, ctrl.Options{BaseContext: r.Clock.Context}, func(mgr ctrl.Manager) error { return setup(mgr, opts) })
}
