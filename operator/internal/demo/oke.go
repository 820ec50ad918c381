package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
	"github.com/belay-k8s/belay/operator/internal/sim/deploy"
	"github.com/belay-k8s/belay/operator/internal/sim/okeapi"
)

func init() {
	scenes = append(scenes, scene{
		order:  40,
		title:  "A dead OKE node pool does not hold up the autoscaler",
		played: "Oracle's API (called through the real SDK) and Cluster Autoscaler's gRPC calls",
		play:   playOKE,
	})
}

func playOKE(ctx context.Context, s *stage) {
	oracle := okeapi.Start(time.Now)
	s.closers = append(s.closers, func() error { oracle.Close(); return nil })
	pool := func(name string, size int) *v1alpha1.OKENodePool {
		return &v1alpha1.OKENodePool{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       v1alpha1.OKENodePoolSpec{NodePoolID: oracle.AddPool(name, size), MaxSize: 10, RefreshInterval: &metav1.Duration{Duration: time.Second}},
		}
	}
	web, batch := pool("web", 2), pool("batch", 1)
	var config string
	s.do(func() error {
		files, err := s.tether()
		if err != nil {
			return err
		}
		config = filepath.Join(files.Dir, "config")
		return okeapi.WriteConfig(config)
	})
	address, autoscaler := playAutoscaler(ctx, s)
	follow(ctx, s, "okenodepool", "", &v1alpha1.OKENodePoolList{}, describeNodePool)

	s.act("Two node pools are offered to the autoscaler, and read once a second.")
	s.startOperator(ctx, "oke", "--oci-config-file="+config, "--oci-endpoint="+oracle.URL, "--autoscaler-bind-address="+address, "--autoscaler-insecure")
	s.create(ctx, web, batch)
	s.expect(ctx, "okenodepool/web", "Ready: 2 of 2")
	s.expect(ctx, "okenodepool/batch", "Ready: 1 of 1")

	s.act("OKE starts to answer 404 for \"batch\": it was deleted, or a policy was. After three tries it cools down.")
	oracle.Edit(batch.Spec.NodePoolID, func(p *okeapi.Pool) { p.Gone = true })
	s.expect(ctx, "okenodepool/batch", "cooling down")
	calls := len(oracle.Calls("", batch.Spec.NodePoolID))

	s.act("The autoscaler asks for 3 more nodes in \"web\". OKE makes the change, but its reply is lost.")
	oracle.Inject(okeapi.Fault{Operation: okeapi.UpdateNodePool, Times: 1, Drop: true})
	s.do(func() error {
		call, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_, err := autoscaler.NodeGroupIncreaseSize(call, &pb.ResizeRequest{Id: web.Spec.NodePoolID, Delta: 3}, grpc.WaitForReady(true))
		return err
	})
	s.expect(ctx, "okenodepool/web", "Ready: 2 of 5")
	oracle.Settle(web.Spec.NodePoolID)
	s.expect(ctx, "okenodepool/web", "Ready: 5 of 5")

	s.act(fmt.Sprintf("Meanwhile \"batch\" had %d calls. The policy is corrected, and someone sets %s.",
		len(oracle.Calls("", batch.Spec.NodePoolID))-calls, belay.AnnotationRetry))
	oracle.Edit(batch.Spec.NodePoolID, func(p *okeapi.Pool) { p.Gone = false })
	s.patch(ctx, batch, `{"metadata":{"annotations":{"`+belay.AnnotationRetry+`":"1"}}}`)
	s.expect(ctx, "okenodepool/batch", "Ready")
}

// playAutoscaler returns a free address on loopback, and a client for the server that will listen there.
func playAutoscaler(ctx context.Context, s *stage) (address string, autoscaler pb.CloudProviderClient) {
	s.do(func() (err error) {
		if address, err = deploy.FreeAddress(ctx); err != nil {
			return err
		}
		conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
		if err == nil {
			s.closers, autoscaler = append(s.closers, conn.Close), pb.NewCloudProviderClient(conn)
		}
		return err
	})
	return address, autoscaler
}

func describeNodePool(pool *v1alpha1.OKENodePool) (state, detail string) {
	status := pool.Status
	switch state, detail = describeConditions(status.Conditions); {
	case status.NextAttempt != nil:
		return "cooling down, and left out of the autoscaler's groups", detail
	case state == "Ready":
		return fmt.Sprintf("Ready: %d of %d nodes running", status.Nodes.Running, *status.TargetSize), ""
	}
	return state, ""
}
