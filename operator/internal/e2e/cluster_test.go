package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/keyutil"
)

// The cluster's networks are in the ranges that are reserved for documentation, and no route leads out of them.
const (
	gateway = "192.0.2.1"
	// There is no kube-proxy, so the API server listens on the address of its own Service. No other Service works.
	apiAddress = "203.0.113.1"
	adminToken = "admin"
)

// A node is a kubelet and a containerd in namespaces of their own.
type node struct {
	name, address, pods string
	pid                 int
}

var nodes = []*node{
	{name: "n1", address: "192.0.2.11", pods: "198.51.100.0/25"},
	{name: "n2", address: "192.0.2.12", pods: "198.51.100.128/25"},
}

// on returns a command line that runs argv on the node, or beside the control plane if that is nil.
func (n *node) on(argv ...string) []string {
	if n == nil {
		return argv
	}
	return slices.Concat([]string{"nsenter", "--target", strconv.Itoa(n.pid), "--mount", "--net", "--uts", "--cgroup"}, argv)
}

// file returns the path by which we reach one of the node's files.
func (n *node) file(path string) string { return fmt.Sprintf("/proc/%d/root%s", n.pid, path) }

func (n *node) load(archive string) []string {
	return n.on("ctr", "--namespace=k8s.io", "images", "import", archive)
}

func (n *node) start(argv ...string) error {
	return start(n.name+"-"+filepath.Base(argv[0]), command(n.on(argv...)...))
}

func ip(n *node, lines ...string) error {
	cmd := command(n.on("ip", "-batch", "-")...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	_, err := output(cmd)
	return err
}

// startCluster stops nothing afterwards: all that it starts ends with this process.
func startCluster() error {
	fmt.Println("e2e: starting a control plane and", len(nodes), "nodes")
	if err := enterCluster(); err != nil {
		return err
	}
	if err := ip(nil, "link set lo up", "link add br0 type bridge", "link set br0 up", "addr add "+gateway+"/24 dev br0", "addr add "+apiAddress+"/32 dev lo"); err != nil {
		return err
	}
	for _, n := range nodes {
		if err := n.connect(); err != nil {
			return err
		}
	}
	if err := startControlPlane(); err != nil {
		return err
	}
	var all errgroup.Group
	for _, n := range nodes {
		all.Go(n.boot)
	}
	return all.Wait()
}

// tryPod runs a pod that owes nothing to the release. A node is Ready even where the kernel lets it start no container.
func (n *node) tryPod() error {
	pod := "try-" + n.name
	if err := awaitCommand("a pod to be admitted", "kubectl", "run", pod, "--image="+image, "--restart=Never",
		`--overrides={"spec": {"nodeName": "`+n.name+`"}}`, "--command", "--", "true"); err != nil {
		return err
	}
	if err := awaitCommand("a pod to run on "+n.name, "kubectl", "wait", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=10s", "pod/"+pod); err != nil {
		return fmt.Errorf("%w\n%s", err, describe("default"))
	}
	return runAll([]string{"kubectl", "delete", "--wait=false", "pod/" + pod})
}

func startControlPlane() error {
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err := errors.Join(err, write(work("key.pem"), string(key)), write(work("tokens"), adminToken+",admin,1,system:masters\n"),
		os.Setenv("KUBECONFIG", work("kubeconfig")), write(work("kubeconfig"), `{"apiVersion": "v1", "kind": "Config", "current-context": "e2e",
			"contexts": [{"name": "e2e", "context": {"cluster": "e2e", "user": "admin"}}], "users": [{"name": "admin", "user": {"token": "`+adminToken+`"}}],
			"clusters": [{"name": "e2e", "cluster": {"server": "https://`+apiAddress+`", "certificate-authority": "apiserver.crt"}}]}`),
		start("etcd", command("etcd", "--data-dir=/run/etcd", "--unsafe-no-fsync")),
		start("kube-apiserver", command("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir="+work(), "--secure-port=443",
			"--advertise-address="+gateway, "--service-cluster-ip-range="+apiAddress+"/24", "--kubelet-preferred-address-types=InternalIP",
			"--token-auth-file="+work("tokens"), "--authorization-mode=RBAC", "--service-account-issuer=https://localhost",
			"--service-account-key-file="+work("key.pem"), "--service-account-signing-key-file="+work("key.pem"))),
	); err != nil {
		return err
	}
	if err := awaitCommand("the API server", "kubectl", "get", "--raw=/readyz"); err != nil {
		return err
	}
	shared := []string{"--kubeconfig=" + work("kubeconfig"), "--leader-elect=false", "--secure-port=0"}
	return errors.Join(
		installMultusCRD(),
		start("kube-scheduler", command(slices.Concat([]string{"kube-scheduler"}, shared)...)),
		start("kube-controller-manager", command(slices.Concat([]string{
			"kube-controller-manager", "--service-account-private-key-file=" + work("key.pem"), "--root-ca-file=" + work("apiserver.crt"),
			"--flex-volume-plugin-dir=/run/flexvolume",
			"--node-monitor-grace-period=1h", // the autoscaler's Nodes have no kubelet
		}, shared)...)),
	)
}

// connect makes the node's namespaces, and routes between them, the control plane and the other nodes' pods.
func (n *node) connect() (err error) {
	if n.pid, err = spawnNode(n.name); err != nil {
		return err
	}
	inside := []string{"link set lo up", "link set eth0 up", "addr add " + n.address + "/24 dev eth0", "route add " + apiAddress + " via " + gateway}
	for _, other := range nodes {
		if other != n {
			inside = append(inside, "route add "+other.pods+" via "+other.address)
		}
	}
	return errors.Join(
		ip(nil, fmt.Sprintf("link add %s type veth peer name eth0 netns %d", n.name, n.pid), "link set "+n.name+" master br0 up", "route add "+n.pods+" via "+n.address),
		ip(n, inside...),
	)
}

func (n *node) boot() error {
	plugin, err := exec.LookPath("host-local")
	if err := errors.Join(err,
		runAll(n.on("mkdir", "-p", "/opt/cni"), n.on("cp", "-rL", filepath.Dir(plugin), "/opt/cni/bin")),
		n.configureCNI(`{"cniVersion": "0.4.0", "name": "pods", "type": "bridge", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "`+n.pods+`"}}`),
		write(n.file("/run/containerd.toml"), `version = 2
			[plugins."io.containerd.grpc.v1.cri"]
			sandbox_image = "`+image+`"
			restrict_oom_score_adj = true
			disable_apparmor = true
			disable_hugetlb_controller = true
			cni = {bin_dir = "/opt/cni/bin", conf_dir = "`+cniConfigDir+`"}`),
		write(n.file("/run/kubelet.json"), `{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
			"containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock", "volumePluginDir": "/run/flexvolume", "resolvConf": "", "clusterDNS": ["203.0.113.10"],
			"cgroupsPerQOS": false, "enforceNodeAllocatable": [], "failSwapOn": false, "makeIPTablesUtilChains": false, "oomScoreAdj": 0,
			"evictionHard": {"memory.available": "1Mi"}, "imageGCHighThresholdPercent": 100, "featureGates": {"KubeletInUserNamespace": true},
			"authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}}, "authorization": {"mode": "AlwaysAllow"}}`),
		n.start("containerd", "--config=/run/containerd.toml"),
	); err != nil {
		return err
	}
	if err := awaitCommand("containerd on "+n.name, n.load(work("busybox.tar"))...); err != nil {
		return err
	}
	if err := n.start("kubelet", "--config=/run/kubelet.json", "--kubeconfig="+work("kubeconfig"), "--node-ip="+n.address); err != nil {
		return err
	}
	if err := awaitCommand("node "+n.name, "kubectl", "wait", "--for=condition=Ready", "--timeout=10s", "node/"+n.name); err != nil {
		return err
	}
	return n.tryPod()
}
