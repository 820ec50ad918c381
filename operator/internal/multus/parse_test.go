package multus_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/belay-k8s/belay/operator/internal/multus"
)

var validRequests = map[string]string{ // annotation: its requests in short form
	``:                                 `[]`,
	`[]`:                               `[]`,
	`a`:                                `[ns/a]`,
	`a,other/b,c@x,other/d@y`:          `[ns/a other/b ns/c@x other/d@y]`,
	` other / a @ x , b `:              `[other/a@x ns/b]`,
	`/a@`:                              `[ns/a]`,
	`a,a`:                              `[ns/a ns/a]`,
	`a@Net_1.100`:                      `[ns/a@Net_1.100]`,
	`a@fifteen-letters`:                `[ns/a@fifteen-letters]`,
	` [{"name":"a.b","new-key":true}]`: `[ns/a.b]`,
	`[{"name":"a","namespace":"other","interface":"x","interfaceRequest":"y"}]`:                           `[other/a@x]`,
	`[{"name":"a","interfaceRequest":"y"}]`:                                                               `[ns/a@y]`,
	`[{"name":"a","default-route":[]},{"name":"b","default-route":["10.0.0.1","fd00::1"]}]`:               `[ns/a ns/b]`,
	`[{"name":"a","portMappings":[{"hostPort":1,"containerPort":2,"protocol":"tcp","hostIP":"::1"}]}]`:    `[ns/a]`,
	`[{"name":"a","bandwidth":{"ingressRate":1},"cni-args":{"k":[1]},"deviceID":"0000:00:01.0"}]`:         `[ns/a]`,
	`[{"name":"a","infiniband-guid":"24:8a:07:03:00:8d:ae:2f","ipam-claim-reference":"c","ips":["::1"]}]`: `[ns/a]`,
}

var invalidRequests = map[string]string{ // annotation: part of the error
	` `:                        "entry 1: it names no network",
	`a,`:                       "entry 2: it names no network",
	`a/b/c`:                    "not of the form",
	`a@x@y`:                    "not of the form",
	`a@x/y`:                    "name of a namespace",
	`a.b`:                      "needs the JSON form",
	`A`:                        "not a DNS label",
	`NS/a`:                     "name of a namespace",
	`a@sixteen--letters`:       "at most 15 bytes",
	`a@éééééééé`:               "at most 15 bytes",
	`a@x y`:                    "no space",
	`a@x,b@x`:                  "asked for twice",
	`{"name":"a"}`:             "must be an array",
	`"a"`:                      "must be an array",
	`a,[b]`:                    "must be an array",
	`[{"name":"a"}`:            "not valid JSON",
	`["a"]`:                    "cannot be a JSON string",
	`[null]`:                   "names no network",
	`[{"name":"../a"}]`:        "cannot be the name",
	`[{"name":"a","ips":"x"}]`: "ips cannot be a JSON string",

	`[{"name":"a","ips":["10.0.0.256"]}]`:                                                  "not an IP address",
	`[{"name":"a","ips":["10.0.0.1/33"]}]`:                                                 "not an IP address",
	`[{"name":"a","mac":"zz"}]`:                                                            "mac",
	`[{"name":"a","infiniband-guid":"zz"}]`:                                                "infiniband-guid",
	`[{"name":"a","interface":"x/y"}]`:                                                     "no space or /",
	`[{"name":"a","cni-args":[]}]`:                                                         "cni-args cannot be",
	`[{"name":"a","portMappings":[{"hostPort":"1"}]}]`:                                     "cannot be a JSON string",
	`[{"name":"a","default-route":["gateway"]}]`:                                           "invalid IP address",
	`[{"name":"a","default-route":["fd00::1","fd00::2"]}]`:                                 "second of its address family",
	`[{"name":"a","default-route":["10.0.0.1"]},{"name":"b","default-route":["1.1.1.1"]}]`: "second of its address family",
	strings.Repeat("a,", multus.MaxRequests) + "a":                                         "more than 256",
}

func TestParseRequests(t *testing.T) {
	g := NewWithT(t)
	for annotation, want := range validRequests {
		got, err := multus.ParseRequests(annotation, "ns")
		g.Expect(err).NotTo(HaveOccurred(), annotation)
		g.Expect(fmt.Sprint(got)).To(Equal(want), annotation)
	}
	for annotation, want := range invalidRequests {
		_, err := multus.ParseRequests(annotation, "ns")
		g.Expect(err).To(MatchError(ContainSubstring(want)), annotation)
	}
}

func TestParseDefaultNetwork(t *testing.T) {
	g := NewWithT(t)
	g.Expect(multus.ParseDefaultNetwork("calico", "kube-system")).To(ConsistOf(HaveField("String()", "kube-system/calico")))
	_, err := multus.ParseDefaultNetwork("a,b", "kube-system")
	g.Expect(err).To(MatchError(ContainSubstring("only one")))
}

func TestTheTwoFormsAgree(t *testing.T) {
	label := rapid.StringMatching(`[a-z0-9]([-a-z0-9]{0,4}[a-z0-9])?`)
	rapid.Check(t, func(t *rapid.T) {
		var short []string
		var long []map[string]string
		for range rapid.IntRange(1, 4).Draw(t, "count") {
			ns, name := rapid.OneOf(rapid.Just(""), label).Draw(t, "namespace"), label.Draw(t, "name")
			iface := rapid.StringMatching(`[ab_.é]{0,17}`).Draw(t, "interface")
			short = append(short, strings.Trim(ns+"/"+name+"@"+iface, "/@"))
			long = append(long, map[string]string{"namespace": ns, "name": name, "interface": iface})
		}
		text, err := json.Marshal(long)
		g := NewWithT(t)
		g.Expect(err).NotTo(HaveOccurred())
		fromShort, shortErr := multus.ParseRequests(strings.Join(short, " , "), "ns")
		fromJSON, jsonErr := multus.ParseRequests(string(text), "ns")
		g.Expect(fromShort).To(Equal(fromJSON))
		g.Expect(fmt.Sprint(shortErr)).To(Equal(fmt.Sprint(jsonErr)))
	})
}

func FuzzParseRequests(f *testing.F) {
	for _, table := range []map[string]string{validRequests, invalidRequests} {
		for annotation := range table {
			f.Add(annotation)
		}
	}
	f.Fuzz(func(t *testing.T, annotation string) {
		requests, err := multus.ParseRequests(annotation, "ns")
		g := NewWithT(t)
		if err != nil {
			g.Expect(requests).To(BeEmpty())
		}
		g.Expect(len(requests)).To(BeNumerically("<=", multus.MaxRequests))
		var answer []multus.Attachment
		for _, r := range requests {
			g.Expect(validation.IsDNS1123Subdomain(r.Network.Name)).To(BeEmpty(), "a name must be safe to look up")
			g.Expect(validation.IsDNS1123Label(r.Network.Namespace)).To(BeEmpty())
			g.Expect(len(r.Interface)).To(BeNumerically("<=", 15))
			answer = append(answer, multus.Attachment{Network: r.Network, Interface: r.Interface, IPs: r.IPs, MAC: r.MAC})
		}
		for _, m := range multus.MatchAll(requests, answer, never) {
			g.Expect(m.Attachment).NotTo(BeNil(), "an answer that repeats the requests has an entry for each")
		}
	})
}

const fullStatus = `[
	{"name":"other/a","interface":"net1","ips":["10.0.0.1","FD00:0::1"],"mac":"02:00:00:00:00:0A","mtu":9000,
	 "dns":{"nameservers":["10.0.0.2"]},"gateway":["10.0.0.254"],"device-info":{"type":"pci","pci":{"pci-address":"0:0"}}},
	{"name":"cluster","interface":"eth0","ips":["::ffff:10.1.0.1"],"default":true,"dns":{}},
	{"name":"b","mac":"none"}]`

func TestParseStatus(t *testing.T) {
	g := NewWithT(t)
	g.Expect(multus.ParseStatus("", "ns")).To(BeEmpty())
	g.Expect(multus.ParseStatus(fullStatus, "ns")).To(Equal([]multus.Attachment{
		{
			Network: types.NamespacedName{Namespace: "other", Name: "a"}, Interface: "net1",
			IPs: []netip.Addr{netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fd00::1")}, MAC: net.HardwareAddr{2, 0, 0, 0, 0, 10},
		},
		{
			Network: types.NamespacedName{Namespace: "ns", Name: "cluster"}, Interface: "eth0",
			IPs: []netip.Addr{netip.MustParseAddr("10.1.0.1")}, Default: true,
		},
		{Network: types.NamespacedName{Namespace: "ns", Name: "b"}},
	}))
	for _, annotation := range []string{`{}`, `[`, `[{"name":1}]`, `[{"name":"a","ips":["x"]}]`, `[{"name":"a","ips":["fe80::1%x"]}]`} {
		_, err := multus.ParseStatus(annotation, "ns")
		g.Expect(err).To(HaveOccurred(), annotation)
	}
}

func FuzzParseStatus(f *testing.F) {
	for _, seed := range []string{fullStatus, `[null]`, `[{"name":"a/b/c","ips":["10.0.0.1/24"]}]`, `null`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, annotation string) {
		attachments, err := multus.ParseStatus(annotation, "ns")
		g := NewWithT(t)
		if err != nil {
			g.Expect(attachments).To(BeEmpty())
		}
		for _, a := range attachments {
			for _, ip := range a.IPs {
				g.Expect(netip.ParseAddr(net.IP(ip.AsSlice()).String())).To(Equal(ip), "an address has one spelling")
			}
		}
	})
}

var validConfigs = map[string]multus.Config{
	``: {Name: "nad"},
	`{"type":"macvlan","cniVersion":"0.2.0"}`:                                  {Name: "nad"},
	`{"type":"macvlan","cniVersion":"0.3.0"}`:                                  {Name: "nad", Reports: true},
	`{"type":"userspace","cniVersion":"1.0.0"}`:                                {Name: "nad"},
	`{"type":"macvlan"}`:                                                       {Name: "nad"},
	`{"type":"bridge","ipam":{}}`:                                              {Name: "nad"},
	`{"type":"bridge","name":"inside"}`:                                        {Name: "inside"},
	`{"type":"ovn-k8s-cni-overlay","subnets":"10.0.0.0/24"}`:                   {Name: "nad"},
	`{"type":"macvlan","ipam":{"type":"whereabouts","range":"10.0.0.0/24"}}`:   {Name: "nad", IPAM: true},
	`{"plugins":[{"type":"sriov"},{"type":"tuning"}]}`:                         {Name: "nad"},
	`{"plugins":[{"type":"tuning"},{"type":"ipvlan","ipam":{"type":"dhcp"}}]}`: {Name: "nad", IPAM: true},
	`{"ipam":{"type":"dhcp"},"plugins":[{"type":"ipvlan"}]}`:                   {Name: "nad"},
}

func TestParseConfig(t *testing.T) {
	g := NewWithT(t)
	for config, want := range validConfigs {
		g.Expect(multus.ParseConfig(config, "nad")).To(Equal(want), config)
	}
	for _, config := range []string{` `, `{`, `[]`, `null`, `{}`, `{"type":1}`, `{"plugins":[]}`, `{"plugins":[null]}`, `{"type":"a","ipam":"dhcp"}`} {
		_, err := multus.ParseConfig(config, "nad")
		g.Expect(err).To(HaveOccurred(), config)
	}
}

func FuzzParseConfig(f *testing.F) {
	for config := range validConfigs {
		f.Add(config)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if config, err := multus.ParseConfig(text, "nad"); err == nil {
			g := NewWithT(t)
			g.Expect(config.Name).NotTo(BeEmpty())
			g.Expect(text == "" || json.Valid([]byte(text))).To(BeTrue())
		}
	})
}
