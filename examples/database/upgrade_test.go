package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/belay-k8s/belay/internal/test/testbed"
)

// Today's controller carries on with what the first release stored. See testdata/README.md.
func TestUpgradeFromFormat1(t *testing.T) {
	t.Parallel()
	r, dir := testbed.Restore(t, cp, "testdata/format1/database.yaml"), t.TempDir()
	for name, content := range testbed.ReadYAML[map[string]string](r, "testdata/format1/server.yaml") {
		r.Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)).To(Succeed())
	}
	file := func(name, ext string) string {
		return filepath.Join(dir, string(r.Stored("Database/"+name).GetUID())+ext)
	}
	// These two were dropped, so a new file would go only if that step ran again. Their DNS records still cannot be removed.
	for _, name := range []string{"removing-dns", "abandoned"} {
		r.Expect(os.WriteFile(file(name, ".db"), nil, 0o600)).To(Succeed())
		r.Expect(os.MkdirAll(filepath.Join(file(name, ".dns"), "busy"), 0o700)).To(Succeed())
	}
	// start returns once the controller has resized the Ready database.
	start := func(size int) (stop func()) {
		opts := ctrl.Options{BaseContext: r.Clock.Context, Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{"prod": {}}}}
		stop = cp.Manager(t, opts, (&Databases{server: directory{dir}}).Setup)
		r.Patch(fmt.Sprintf(`{"spec":{"size":%d}}`, size), "Database/ready")
		r.Eventually(func() ([]byte, error) { return os.ReadFile(file("ready", ".db")) }).Should(HavePrefix(fmt.Sprint(size)))
		return stop
	}

	t.Log("A step is given up 10 s after its stored start.")
	r.Clock.Freeze()
	r.At(5 * time.Second)
	stop := start(2)
	r.StayAsStored("Database/removing-dns", "Database/abandoned", "Database/stalled", "Database/failing", "Database/dropping", "Secret/dropping", "Secret/ready")
	r.At(11 * time.Second)
	r.Become("Gone", "Database/removing-dns")
	stop()

	t.Log("Waits, errors and steps keep their clocks.")
	r.At(testbed.Outage)
	start(3)
	r.PassDeadline("NotFound", "Database")
	r.Become("Stalled Error", "Database/failing")
	r.Become("Stalled DroppingDatabase", "Database/dropping")
	r.Resume("NotFound", "Database")

	t.Log("Each goes on once its cause is mended.")
	r.Patch(`{"spec":{"size":1}}`, "Database/stalled")
	r.Patch(`{"stringData":{"password":"example"}}`, "Secret/failing", "Secret/dropping")
	living := []string{"Database/ready", "Database/failing"}
	for _, name := range []string{"waiting", "overdue", "paused", "stalled"} {
		testbed.Create(r, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: name}, StringData: map[string]string{"password": "example"}})
		living = append(living, "Database/"+name)
	}
	r.End("Ready", living...)
	r.End("Gone", "Database/dropping", "Secret/dropping")
	r.Expect(file("failing", ".db")).To(BeAnExistingFile())

	t.Log("A login is held until its database is dropped, and no finalizer stays.")
	r.Remove("Secret/ready")
	r.Stay("", "Secret/ready")
	r.Remove(living...)
	r.Unhold("Database/abandoned")
	r.End("Gone", append(living, "Database/abandoned", "Secret/ready")...)
	r.Eventually(func() []string {
		r.Clock.Advance(time.Second)
		return testbed.Live[corev1.Secret](r, "Secret/failing").Finalizers
	}).Should(BeEmpty())
	r.Expect(filepath.Glob(filepath.Join(dir, "*.db"))).To(ConsistOf(file("removing-dns", ".db"), file("abandoned", ".db")))
}
