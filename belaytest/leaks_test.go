package belaytest_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"go.uber.org/goleak"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/belaytest"
)

// Main's leak check, which follows the last test, is the other half of this one.
func TestAManagerMayElectALeaderWithItsOwnLock(t *testing.T) {
	var elected <-chan struct{}
	before := goleak.IgnoreCurrent()
	stop := cp.Manager(t, ctrl.Options{LeaderElection: true, LeaderElectionID: "leader", LeaderElectionNamespace: cp.Namespace(t), LeaderElectionConfig: cp.Config},
		func(mgr ctrl.Manager) error {
			elected = mgr.Elected()
			return nil
		})
	NewWithT(t).Eventually(elected, time.Minute).Should(BeClosed())
	stop()

	go wait.UntilWithContext(t.Context(), func(context.Context) {}, time.Hour) // as the recorder does
	NewWithT(t).Expect(belaytest.FindLeaks(before)).To(MatchError(ContainSubstring(t.Name())))
}
