package oke_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/belaytest"
	"github.com/belay-k8s/belay/internal/test/apicall"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/oke"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
	"github.com/belay-k8s/belay/operator/internal/sim/okeapi"
)

var (
	cp     *belaytest.ControlPlane
	worlds atomic.Int64
)

func TestMain(m *testing.M) {
	belaytest.Main(m, &cp, belaytest.Options{CRDPaths: []string{"../../../../config/crd/belay.dev_okenodepools.yaml", "../../../../config/crd/belay.dev_okenodepooldiscoveries.yaml"}})
}

const role = "../../../../config/rbac/oke/role.yaml"

type nodePool = v1alpha1.OKENodePool

// A world is a simulated OKE, a frozen clock, the controller holding only its generated role, and the
// autoscaler's end of the protocol. The kind has no namespace, so a label keeps worlds apart.
type world struct {
	*WithT
	t      testing.TB
	ctx    context.Context
	name   string
	client client.Client
	clock  *belaytest.Clock
	oke    *okeapi.Server
	opts   oke.Options
	mgr    ctrl.Options
	ca     pb.CloudProviderClient
	stop   func()
	config *rest.Config
	tap    apicall.Tap
	// pools chooses the objects that the controller sees.
	pools labels.Selector
}

func newWorld(t *testing.T, edits ...func(*world)) *world {
	t.Parallel()
	return startWorld(t, edits...)
}

func startWorld(t testing.TB, edits ...func(*world)) *world {
	w := &world{WithT: NewWithT(t), t: t, ctx: t.Context(), name: fmt.Sprint("w", worlds.Add(1)), clock: belaytest.NewClock().Freeze()}
	w.SetDefaultEventuallyTimeout(time.Minute)
	w.SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	scheme := runtime.NewScheme()
	w.Expect(oke.AddToScheme(scheme)).To(Succeed())
	w.Expect(eventsv1.AddToScheme(scheme)).To(Succeed())
	var err error
	w.client, err = client.New(cp.Config, client.Options{Scheme: scheme})
	w.Expect(err).NotTo(HaveOccurred())
	w.config = cp.UserWith(t, w.name, role)

	w.oke = okeapi.Start(w.clock.Now)
	t.Cleanup(w.oke.Close)
	w.opts = oke.Options{
		ConfigFile: filepath.Join(t.TempDir(), "config"), Endpoint: w.oke.URL, Transport: w.oke.Transport(),
		Autoscaler: oke.ServerOptions{BindAddress: w.freeAddress(), Insecure: true},
	}
	w.Expect(okeapi.WriteConfig(w.opts.ConfigFile)).To(Succeed())
	w.pools = labels.SelectorFromSet(labels.Set{"world": w.name})
	w.mgr = ctrl.Options{BaseContext: w.clock.Context}
	w.ca = w.dial(insecure.NewCredentials())
	for _, edit := range edits {
		edit(w)
	}
	w.start()
	return w
}

var ports atomic.Int64

// freeAddress keeps below the ports that the kernel hands out, or another socket could get it before the controller listens.
func (w *world) freeAddress() (address string) {
	w.Eventually(func() error {
		address = fmt.Sprint("127.0.0.1:", 20000+(int64(os.Getpid())*97+ports.Add(1))%10000)
		l, err := new(net.ListenConfig).Listen(w.ctx, "tcp", address)
		if err != nil {
			return err
		}
		return l.Close()
	}).Should(Succeed())
	return address
}

// writes counts the controller's requests that write an OKENodePool.
func (w *world) writes() int {
	return len(slices.DeleteFunc(w.tap.Writes(), func(call string) bool { return !strings.Contains(call, " okenodepools") }))
}

func (w *world) start() {
	opts := w.mgr
	opts.Scheme = runtime.NewScheme() // a manager that elects a leader adds to its scheme
	w.Expect(oke.AddToScheme(opts.Scheme)).To(Succeed())
	opts.Cache = cache.Options{ByObject: map[client.Object]cache.ByObject{&nodePool{}: {Label: w.pools}}}
	w.stop = cp.ManagerAs(w.t, w.tap.Wrap(w.config), opts, func(mgr ctrl.Manager) error { return oke.Setup(mgr, w.opts) })
}

// dial connects as the autoscaler does. A call without a deadline gets a long one, since the machine may be slow.
func (w *world) dial(creds credentials.TransportCredentials) pb.CloudProviderClient {
	conn, err := grpc.NewClient("passthrough:///"+w.opts.Autoscaler.BindAddress, grpc.WithTransportCredentials(creds), grpc.WithNoProxy(),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1, MaxDelay: time.Second}, MinConnectTimeout: time.Minute}),
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			return invoke(ctx, method, req, reply, cc, opts...)
		}))
	w.Expect(err).NotTo(HaveOccurred())
	w.t.Cleanup(func() { w.Expect(conn.Close()).To(Succeed()) })
	return pb.NewCloudProviderClient(conn)
}

// mutualTLS is an edit for startWorld.
func mutualTLS(w *world) {
	w.opts.Autoscaler.Insecure, w.opts.Autoscaler.CertDir = false, w.t.TempDir()
	w.ca = w.dial(credentials.NewTLS(w.issueCertificate(w.opts.Autoscaler.CertDir)))
}

// issueCertificate writes one self-signed certificate that serves both ends, and returns the client's configuration.
func (w *world) issueCertificate(dir string) *tls.Config {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	w.Expect(err).NotTo(HaveOccurred())
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	w.Expect(err).NotTo(HaveOccurred())
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	w.Expect(err).NotTo(HaveOccurred())
	for name, content := range map[string][]byte{"tls.crt": certPEM, "ca.crt": certPEM, "tls.key": keyPEM} {
		w.Expect(os.WriteFile(filepath.Join(dir, name), content, 0o600)).To(Succeed())
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	config.RootCAs.AppendCertsFromPEM(certPEM)
	return config
}

func (w *world) object(name, id string) *nodePool {
	return &nodePool{
		ObjectMeta: metav1.ObjectMeta{Name: w.name + "-" + name, Labels: map[string]string{"world": w.name}},
		Spec:       v1alpha1.OKENodePoolSpec{NodePoolID: id, MaxSize: 100},
	}
}

// add makes a pool in OKE, and an object for it.
func (w *world) add(name string, size int, edits ...func(*okeapi.Pool)) (*nodePool, string) {
	id := w.oke.AddPool(w.name+name, size)
	for _, edit := range edits {
		w.oke.Edit(id, edit)
	}
	obj := w.object(name, id)
	w.Expect(w.client.Create(w.ctx, obj)).To(Succeed())
	return obj, id
}

// offer is add for a pool that becomes one of the autoscaler's groups.
func (w *world) offer(name string, size int, edits ...func(*okeapi.Pool)) (*nodePool, string) {
	w.t.Helper()
	obj, id := w.add(name, size, edits...)
	w.Eventually(w.status(obj)).Should(HaveField("Offered", true))
	w.Eventually(w.groups).Should(ContainElement(id))
	return obj, id
}

func (w *world) addMany(count, size int) (ids []string) {
	var creating errgroup.Group
	creating.SetLimit(8)
	for n := range count {
		name := fmt.Sprint("p", n)
		id := w.oke.AddPool(w.name+name, size)
		ids = append(ids, id)
		creating.Go(func() error { return w.client.Create(w.ctx, w.object(name, id)) })
	}
	w.Expect(creating.Wait()).To(Succeed())
	return ids
}

func (w *world) status(obj *nodePool) func() v1alpha1.OKENodePoolStatus {
	return func() v1alpha1.OKENodePoolStatus {
		var latest nodePool
		w.Expect(w.client.Get(w.ctx, client.ObjectKeyFromObject(obj), &latest)).To(Succeed())
		return latest.Status
	}
}

// await returns the message of the Ready condition, once that has the reason.
func (w *world) await(obj *nodePool, reason string) (message string) {
	w.t.Helper()
	w.Eventually(func() (ready metav1.Condition) {
		if found := meta.FindStatusCondition(w.status(obj)().Conditions, belay.ConditionReady); found != nil {
			ready, message = *found, found.Message
		}
		return ready
	}).Should(HaveField("Reason", reason))
	return message
}

const ready = "Reconciled"

func (w *world) patch(obj *nodePool, patch string) error {
	return w.client.Patch(w.ctx, obj.DeepCopy(), client.RawPatch("application/merge-patch+json", []byte(patch)))
}

func (w *world) annotate(obj *nodePool, key, value string) {
	w.Expect(w.patch(obj, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value))).To(Succeed())
}

// nextAlarm waits until the controller rests, and returns for how long it will.
func (w *world) nextAlarm() (d time.Duration) {
	w.t.Helper()
	w.Eventually(func() time.Duration {
		d = w.clock.Next().Sub(w.clock.Now())
		return d
	}).WithPolling(time.Millisecond).Should(BeNumerically(">", 0))
	return d
}

// run lets d go by, stopping at each alarm until the next is set.
func (w *world) run(d time.Duration) {
	w.t.Helper()
	for end := w.clock.Now().Add(d); w.clock.Now().Before(end); {
		w.clock.Advance(min(w.nextAlarm(), end.Sub(w.clock.Now())))
	}
	w.nextAlarm()
}

// inTime is Eventually while the clock ticks.
func inTime[T any](w *world, get func() T) AsyncAssertion {
	return w.Eventually(func() T {
		w.clock.Advance(5 * time.Second)
		return get()
	})
}

func (w *world) groups() (ids []string, err error) {
	res, err := w.ca.NodeGroups(w.ctx, &pb.Empty{})
	for _, group := range res.GetGroups() {
		ids = append(ids, group.GetId())
	}
	return ids, err
}

func (w *world) groupOf(node *pb.Node) string {
	res, err := w.ca.NodeGroupForNode(w.ctx, &pb.NodeRequest{Node: node})
	w.Expect(err).NotTo(HaveOccurred())
	return res.GetGroup().GetId()
}

func (w *world) target(id string) int {
	res, err := w.ca.NodeGroupTargetSize(w.ctx, &pb.GroupRequest{Id: id})
	w.Expect(err).NotTo(HaveOccurred())
	return int(res.GetSize())
}

func (w *world) instances(id string) []*pb.Instance {
	res, err := w.ca.NodeGroupNodes(w.ctx, &pb.GroupRequest{Id: id})
	w.Expect(err).NotTo(HaveOccurred())
	return res.GetInstances()
}

// nodes returns a group's instances as the autoscaler names them for deletion.
func (w *world) nodes(id string) (nodes []*pb.Node) {
	for _, instance := range w.instances(id) {
		nodes = append(nodes, &pb.Node{Name: instance.GetId(), ProviderId: instance.GetId()})
	}
	return nodes
}

func (w *world) increase(id string, delta int32) error {
	_, err := w.ca.NodeGroupIncreaseSize(w.ctx, &pb.ResizeRequest{Id: id, Delta: delta})
	return err
}

func (w *world) decrease(id string, delta int32) error {
	_, err := w.ca.NodeGroupDecreaseTargetSize(w.ctx, &pb.ResizeRequest{Id: id, Delta: delta})
	return err
}

func (w *world) delete(id string, nodes ...*pb.Node) error {
	_, err := w.ca.NodeGroupDeleteNodes(w.ctx, &pb.DeleteRequest{Id: id, Nodes: nodes})
	return err
}

func (w *world) reads(id string) int { return len(w.oke.Calls(okeapi.GetNodePool, id)) }

func gone(p *okeapi.Pool) { p.Gone = true }

func mention(text string) OmegaMatcher { return MatchError(ContainSubstring(text)) }

func (w *world) mine() client.ListOption { return client.MatchingLabels{"world": w.name} }
