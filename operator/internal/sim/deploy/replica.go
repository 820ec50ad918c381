package deploy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/test/tether"
)

// What a replica logs once it fills its caches, and once it leads.
const (
	Warming = "Starting EventSource"
	Working = "Starting workers"
)

const patience = 2 * time.Minute

// A Replica is one process of a Deployment. It does not outlive this one.
type Replica struct {
	// Token is its ServiceAccount's.
	Token string
	// Probes is the address of /healthz and /readyz.
	Probes string
	// Ended is closed when the process has ended. Err then says how.
	Ended chan struct{}
	Err   error

	cmd     *exec.Cmd
	tether  *tether.Tether
	metrics string
	closing sync.Once
}

// Run starts program, an absolute path, as a replica of a controller's Deployment. Flags follow the Deployment's own.
func (c *Cluster) Run(ctx context.Context, program, controller string, flags ...string) (*Replica, error) {
	t, err := tether.New()
	if err != nil {
		return nil, err
	}
	r := &Replica{Ended: make(chan struct{}), tether: t}
	args, err := c.prepare(ctx, r, controller)
	if err == nil {
		program, err = t.Wrap(program)
	}
	if err == nil {
		r.cmd = exec.Command(program, append(args, flags...)...) //nolint:noctx,gosec // Our own program, which runs until Close.
		r.cmd.Stdout = t.Stdout
		err = r.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting belay-%s: %w", controller, err), t.Close())
	}
	go func() {
		defer close(r.Ended)
		r.Err = r.cmd.Wait()
	}()
	return r, nil
}

// prepare gives r what its pod would have, and returns its arguments.
func (c *Cluster) prepare(ctx context.Context, r *Replica, controller string) ([]string, error) {
	admin, err := client.New(c.Config, client.Options{})
	if err != nil {
		return nil, err
	}
	var d appsv1.Deployment
	if err := admin.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: "belay-" + controller}, &d); err != nil {
		return nil, err
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "p"}, Spec: d.Spec.Template.Spec}
	if err := admin.Create(ctx, pod, client.DryRunAll); err != nil { // the namespace allows only restricted pods
		return nil, err
	}
	if r.Token, err = c.Token(ctx, pod.Spec.ServiceAccountName); err != nil {
		return nil, err
	}
	if r.metrics, err = FreeAddress(ctx); err != nil {
		return nil, err
	}
	if r.Probes, err = FreeAddress(ctx); err != nil {
		return nil, err
	}
	config, err := clientcmd.Load(c.Kubeconfig())
	if err != nil {
		return nil, err
	}
	current, kubeconfig := config.Contexts[config.CurrentContext], filepath.Join(r.tether.Dir, "kubeconfig")
	current.Namespace, config.AuthInfos[current.AuthInfo] = Namespace, &clientcmdapi.AuthInfo{Token: r.Token}

	local := strings.NewReplacer("$(CONTROLLER)", d.Spec.Template.Labels["app.kubernetes.io/component"],
		":8443", r.metrics, ":8081", r.Probes, "=/oci", "="+r.tether.Dir)
	args := []string{"--kubeconfig=" + kubeconfig}
	for _, arg := range pod.Spec.Containers[0].Args {
		args = append(args, local.Replace(arg))
	}
	return args, clientcmd.WriteToFile(*config, kubeconfig)
}

// FreeAddress returns an address on loopback on which nothing listens.
func FreeAddress(ctx context.Context) (string, error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

// Log returns what the replica has written.
func (r *Replica) Log() string {
	text, _ := os.ReadFile(r.cmd.Path + ".log") // absent for the first moment
	return string(text)
}

// Await returns once the log has a text, such as [Working].
func (r *Replica) Await(ctx context.Context, text string) error {
	err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		return strings.Contains(r.Log(), text), nil
	})
	if err != nil {
		return r.tether.Explain(fmt.Errorf("waiting for %q: %w", text, err), r.cmd.Path)
	}
	return nil
}

// Signal sends the process a signal.
func (r *Replica) Signal(signal os.Signal) error { return r.cmd.Process.Signal(signal) }

// HandOver sends a leader a signal, and returns how long it is from then until a warm standby is at work.
func (r *Replica) HandOver(ctx context.Context, signal os.Signal, standby *Replica) (time.Duration, error) {
	if err := standby.Await(ctx, Warming); err != nil {
		return 0, err
	}
	if strings.Contains(standby.Log(), Working) {
		return 0, errors.New("the standby is at work beside its leader")
	}
	began := time.Now()
	if err := r.Signal(signal); err != nil {
		return 0, err
	}
	err := standby.Await(ctx, Working)
	return time.Since(began), err
}

// Scrape asks for the metrics, with a token unless that is empty.
func (r *Replica) Scrape(ctx context.Context, token string) (status int, body string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+r.metrics+"/metrics", nil)
	if err != nil {
		return 0, "", err
	}
	if req.Close = true; token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	transport := &http.Transport{
		TLSClientConfig:    &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // It signs its own.
		DisableCompression: true,                                  // gzip's buffers would show in the heap that is asked about
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text), err
}

// Close kills the process, if it still runs, and removes its files.
func (r *Replica) Close() (err error) {
	r.closing.Do(func() {
		_ = r.cmd.Process.Kill()
		<-r.Ended
		err = r.tether.Close()
	})
	return err
}
