package oke

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"strconv"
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
		`ARGS=(--register-with-taints=example.com/a-b=c_d:NoSchedule)`:              {"example.com/a-b=c_d:NoSchedule"},
		`runcmd: [[bash, init.sh, --register-with-taints=a:NoSchedule]]`:            {"a:NoSchedule"},
		`init.sh "--register-with-taints=\"${MORE},a:NoSchedule\""`:                 {"a:NoSchedule"},
		`init.sh --register-with-taints=a:NoSchedule>>log`:                          {"a:NoSchedule"},
	} {
		var got []string
		for _, taint := range parseTaints(args) {
			got = append(got, taint.ToString())
		}
		NewWithT(t).Expect(got).To(Equal(want), args)
	}
}

func TestCloudInitMayRegisterTaintsAndLimitPods(t *testing.T) {
	const script = `#!/bin/bash
# bash /var/run/oke-init.sh --kubelet-extra-args "--register-with-taints=old:NoSchedule"
bash /var/run/oke-init.sh --kubelet-extra-args "--max-pods=20 --register-with-taints=a=b:NoSchedule,c:NoExecute,$MORE:NoSchedule"; echo done`
	var zipped bytes.Buffer
	g, zipper := NewWithT(t), gzip.NewWriter(&zipped)
	g.Expect(io.WriteString(zipper, script)).To(Equal(len(script)))
	g.Expect(zipper.Close()).To(Succeed())
	for _, data := range [][]byte{[]byte(script), zipped.Bytes()} {
		args := kubeletArguments(map[string]string{"user_data": base64.StdEncoding.EncodeToString(data), "kubelet-extra-args": "--register-with-taints=c:NoExecute"})
		g.Expect(parseTaints(args)).To(ConsistOf(HaveField("Value", "b"), HaveField("Key", "c")))
		g.Expect(maxPods(containerengine.NodePool{}, args)).To(BeEquivalentTo(20))
	}
	g.Expect(parseTaints(kubeletArguments(map[string]string{"user_data": "not base64"}))).To(BeEmpty())
}

func TestAConfigurationIsReadAsTheSDKReadsIt(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	path, keyFile := filepath.Join(dir, "config"), filepath.Join(dir, "key")
	g.Expect(os.WriteFile(keyFile, []byte("PEM"), 0o600)).To(Succeed())
	g.Expect(os.WriteFile(path, []byte("[OTHER]\nuser=other\n[DEFAULT]\r\n#user=old\nuser = u\r\nTenancy=t\nfingerprint=f\nregion=r\npass_phrase=a=b\nkey_file="+keyFile+"\n[LAST]\nregion=other"), 0o600)).To(Succeed())
	g.Expect(readAPIKey(path)).To(Equal(apiKey{tenancy: "t", user: "u", region: "r", fingerprint: "f", pem: "PEM", passphrase: "a=b"}))
	g.Expect(os.WriteFile(path, []byte("[DEFAULT]\ntenancy=t\n"), 0o600)).To(Succeed())
	_, err := readAPIKey(path)
	g.Expect(err).To(MatchError(ContainSubstring("has no user in its DEFAULT profile")))
}

// The autoscaler stops scaling every pool to mend one that has fewer instances than its size.
func TestWhateverOKEListsTheInstancesAddUpToTheSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newPool("id", v1alpha1.OKENodePoolStatus{})
		read := func(t *rapid.T) {
			raw := containerengine.NodePool{NodeConfigDetails: &containerengine.NodePoolNodeConfigDetails{Size: new(rapid.IntRange(0, 6).Draw(t, "size"))}}
			for i := range rapid.IntRange(0, 6).Draw(t, "nodes") {
				raw.Nodes = append(raw.Nodes, containerengine.Node{
					Id:             new(rapid.SampledFrom([]string{"", strconv.Itoa(i)}).Draw(t, "id")),
					LifecycleState: rapid.SampledFrom([]containerengine.NodeLifecycleStateEnum{"ACTIVE", "CREATING", "DELETING", "DELETED", "INACTIVE"}).Draw(t, "state"),
				})
			}
			p.observe(p.beginRead(), newReading("id", raw, nil))
		}
		read(t)
		t.Repeat(map[string]func(*rapid.T){
			"read": read,
			"write off": func(t *rapid.T) {
				for _, n := range p.view.Load().members {
					if n.placeholder() && rapid.Bool().Draw(t, "deleted") {
						p.writeOff([]string{n.id})
					}
				}
			},
			"revive": func(t *rapid.T) { p.revive(rapid.Int32Range(0, 6).Draw(t, "wanted")) },
			"": func(t *rapid.T) {
				v := p.view.Load()
				NewWithT(t).Expect(v.count(func(n node) bool { return !n.writtenOff })).To(Equal(max(v.wanted(), v.machines())))
			},
		})
	})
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
	_, err := readAPIKey(path)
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
