package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
	"github.com/belay-k8s/belay/operator/internal/sim/okeapi"
)

// oke: the autoscaler grows a pool by two and deletes one node, repeating what fails. OKE must end with just those changes.
func oke(ctx context.Context, setup *life) *workload {
	oracle := okeapi.Start(time.Now)
	context.AfterFunc(ctx, oracle.Close)
	var config string
	var addresses [2]string // only a leader listens, but a frozen one does too
	var conn *grpc.ClientConn
	setup.must("writing OCI's configuration", func() error {
		dir, err := os.MkdirTemp("", "belay-")
		if err != nil {
			return err
		}
		setup.tasks.Go(func() error { <-ctx.Done(); return os.RemoveAll(dir) })
		config = filepath.Join(dir, "config")
		return okeapi.WriteConfig(config)
	})
	setup.must("playing the autoscaler", func() (err error) {
		for slot := range addresses {
			if addresses[slot], err = deploy.FreeAddress(ctx); err != nil {
				return err
			}
		}
		service := grpc.WithContextDialer(func(ctx context.Context, _ string) (socket net.Conn, err error) {
			for _, address := range addresses {
				if socket, err = new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
					break
				}
			}
			return socket, err
		})
		conn, err = grpc.NewClient("passthrough:///"+addresses[0], service, grpc.WithTransportCredentials(insecure.NewCredentials()))
		return err
	})
	autoscaler := pb.NewCloudProviderClient(conn)

	var audits sync.Map // of each pool's last check, since a change could land after its life
	live := func(ctx context.Context, l *life) {
		id := oracle.AddPool(l.name, 2)
		doomed := oracle.Pool(id).Nodes[1].ID
		pool := &v1alpha1.OKENodePool{
			ObjectMeta: metav1.ObjectMeta{Name: l.name},
			Spec:       v1alpha1.OKENodePoolSpec{NodePoolID: id, MaxSize: 100, RefreshInterval: &metav1.Duration{Duration: 3 * time.Second}},
		}
		call := func(what string, f func(context.Context) error) {
			l.until(ctx, what, func() error {
				ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // the autoscaler's default
				defer cancel()
				return f(ctx)
			})
		}
		l.create(ctx, pool)
		l.ready(ctx, pool, &pool.Status.Conditions)
		call("growing", func(ctx context.Context) error {
			size, err := autoscaler.NodeGroupTargetSize(ctx, &pb.GroupRequest{Id: id})
			if missing := 4 - size.GetSize(); err == nil && missing > 0 {
				_, err = autoscaler.NodeGroupIncreaseSize(ctx, &pb.ResizeRequest{Id: id, Delta: missing})
			}
			return err
		})
		oracle.Settle(id)
		call("deleting a node", func(ctx context.Context) error {
			_, err := autoscaler.NodeGroupDeleteNodes(ctx, &pb.DeleteRequest{Id: id, Nodes: []*pb.Node{{ProviderId: doomed}}})
			return err
		})
		oracle.Settle(id)

		exact := func() error {
			var states []string
			for _, n := range oracle.Pool(id).Nodes {
				states = append(states, n.State)
			}
			if want := []string{okeapi.Active, okeapi.Deleted, okeapi.Active, okeapi.Active}; !slices.Equal(states, want) {
				return fmt.Errorf("%s has the nodes %v, want %v", id, states, want)
			}
			return nil
		}
		audits.Store(id, exact)
		l.twice(func() {
			l.must("its pool in OKE", exact)
			l.until(ctx, "its status shows three nodes", func() error {
				if err := l.get(ctx, pool); err != nil || pool.Status.Nodes != nil && pool.Status.Nodes.Running == 3 {
					return err
				}
				return fmt.Errorf("it shows %+v, and %v", pool.Status.Nodes, pool.Status.Conditions)
			})
		})
		l.remove(ctx, pool)
	}

	var faults []func(context.Context) func()
	for _, fault := range []okeapi.Fault{
		{Status: http.StatusServiceUnavailable},
		{Operation: okeapi.UpdateNodePool, Drop: true},
		{Status: http.StatusTooManyRequests, Code: "TooManyRequests", RetryAfter: "1"},
		{Operation: okeapi.DeleteNode, Drop: true},
		{Operation: okeapi.UpdateNodePool, After: okeapi.Hang},
	} {
		faults = append(faults, func(context.Context) func() { return oracle.Inject(fault) })
	}
	var flags [2][]string
	for slot, address := range addresses {
		flags[slot] = []string{"--oci-config-file=" + config, "--oci-endpoint=" + oracle.URL, "--autoscaler-bind-address=" + address, "--autoscaler-insecure"}
	}
	stillbirth := func(ctx context.Context, l *life) {
		id := oracle.AddPool(strings.ReplaceAll(l.name, "-", ""), 0) // an OCID has no hyphen
		l.abort(ctx, &v1alpha1.OKENodePool{ObjectMeta: metav1.ObjectMeta{Name: l.name}, Spec: v1alpha1.OKENodePoolSpec{NodePoolID: id, MaxSize: 1}})
	}
	return &workload{
		controller: "oke", live: live, stillbirth: stillbirth, workers: 4, faults: faults, flags: flags,
		audit: func(ctx context.Context, l *life) {
			l.none(ctx, "", &v1alpha1.OKENodePoolList{})
			for _, exact := range audits.Range {
				l.must("OKE's pools", exact.(func() error))
			}
		},
	}
}
