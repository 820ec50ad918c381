package oke

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/oracle/oci-go-sdk/v65/containerengine"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
)

func TestTaintsAreReadFromKubeletArguments(t *testing.T) {
	for args, want := range map[string][]string{
		"":                              nil,
		"--register-with-taints=":       nil,
		"--register-with-taints= --v=2": nil,
		`--register-with-taints=""`:     nil,
		"--register-with-taints a=b:NoSchedule,c:NoExecute, --v=2":                  {"a=b:NoSchedule", "c:NoExecute"},
		`--register-with-taints="a:NoSchedule" --register-with-taints=b:NoSchedule`: {"a:NoSchedule", "b:NoSchedule"},
	} {
		var got []string
		for _, taint := range parseTaints(args) {
			got = append(got, taint.ToString())
		}
		NewWithT(t).Expect(got).To(Equal(want), args)
	}
}

func TestAnyFieldOfAPoolMayBeAbsent(t *testing.T) {
	g := NewWithT(t)
	r := newReading("ocid1.nodepool.oc1.phx.a", containerengine.NodePool{
		Nodes:             []containerengine.Node{{}, {NodeError: &containerengine.NodeError{}}},
		InitialNodeLabels: []containerengine.KeyValue{{}},
		FreeformTags:      map[string]string{storageTag: "lots"},
	}, nil)
	g.Expect(r.unusable()).To(MatchError(ContainSubstring("no nodeConfigDetails.size")))
	g.Expect(r.nodes[0].id).NotTo(Equal(r.nodes[1].id))
	g.Expect(r.nodes[1].failure.GetCode()).NotTo(BeEmpty(), "or the autoscaler drops the error")
	node, err := templateNode(r, shape{}, v1alpha1.OKENodeTemplate{})
	g.Expect(err).To(MatchError(ContainSubstring(`"lots"`)))
	g.Expect(node.Name).To(Equal("template-a"))
}

// This stops short of the SDK's client, which is what would act on such a file.
func TestAConfigurationFileCannotChooseAnotherLogin(t *testing.T) {
	g := NewWithT(t)
	path := filepath.Join(t.TempDir(), "config")
	g.Expect(os.WriteFile(path, []byte("[DEFAULT]\nauthentication_type=instance_principal\n"), 0o600)).To(Succeed())
	_, err := fileCredentials(path)
	g.Expect(err).To(MatchError(ContainSubstring("only an API key")))
}

func TestTheTargetIsOurLastChangeHoweverReadsLag(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, sizes, shown := newPool("id", v1alpha1.OKENodePoolStatus{}), []int32{3}, 0
		p.observe(p.beginRead(), &reading{size: 3})
		var landings []func()
		t.Repeat(map[string]func(*rapid.T){
			"change": func(t *rapid.T) {
				sizes = append(sizes, rapid.Int32Range(0, 5).Draw(t, "size"))
				p.accept(change{from: p.view.Load().target, to: sizes[len(sizes)-1]}, "request")
			},
			"show": func(*rapid.T) { shown = min(shown+1, len(sizes)-1) },
			"end": func(*rapid.T) {
				for shown = len(sizes) - 1; len(p.requests) > 0; {
					p.advance("request", progress{ended: true})
				}
			},
			"read": func(*rapid.T) {
				ticket, r := p.beginRead(), &reading{size: sizes[shown]}
				landings = append(landings, func() { p.observe(ticket, r) })
			},
			"land": func(t *rapid.T) {
				if len(landings) > 0 {
					landings[rapid.IntRange(0, len(landings)-1).Draw(t, "read")]()
				}
			},
			"": func(t *rapid.T) { NewWithT(t).Expect(p.view.Load().target).To(Equal(sizes[len(sizes)-1])) },
		})
	})
}

// Both ends of the other tests share our .proto, so this pins the numbers that the autoscaler uses.
func TestTheWireFormatIsTheAutoscalers(t *testing.T) {
	g := NewWithT(t)
	field := func(n protowire.Number, value string) string {
		return string(protowire.AppendString(protowire.AppendTag(nil, n, protowire.BytesType), value))
	}
	number := func(n protowire.Number, value uint64) string {
		return string(protowire.AppendVarint(protowire.AppendTag(nil, n, protowire.VarintType), value))
	}
	entry, pairs := field(1, "k")+field(2, "v"), map[string]string{"k": "v"}
	for want, message := range map[string]proto.Message{
		number(1, 3) + field(2, "id"):   &pb.ResizeRequest{Delta: 3, Id: "id"},
		field(1, "old") + field(2, "n"): &pb.Template{EmbeddedNode: []byte("old"), Node: []byte("n")},
		field(1, field(1, "id")+number(2, 1)+number(3, 9)+field(4, "d")): &pb.Groups{
			Groups: []*pb.Group{{Id: "id", MinSize: 1, MaxSize: 9, Debug: "d"}}},
		field(1, field(1, "p")+field(2, "n")+field(3, entry)+field(4, entry)) + field(2, "id"): &pb.DeleteRequest{
			Nodes: []*pb.Node{{ProviderId: "p", Name: "n", Labels: pairs, Annotations: pairs}}, Id: "id"},
		field(1, field(1, "i")+field(2, number(1, 2)+field(2, field(1, "c")+field(2, "m")+number(3, 99)))): &pb.Instances{
			Instances: []*pb.Instance{{Id: "i", Status: &pb.Status{State: pb.State_CREATING, ErrorInfo: &pb.ErrorInfo{Code: "c", Message: "m", Class: 99}}}}},
	} {
		g.Expect(proto.Marshal(message)).To(Equal([]byte(want)), "%T", message)
	}
	g.Expect(pb.CloudProvider_NodeGroups_FullMethodName).To(Equal("/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/NodeGroups"))
}
