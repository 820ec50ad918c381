package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/belay-k8s/belay/operator/internal/sim/kubelet"
)

const cniConfigDir = "/run/cni/net.d"

func installMultusCRD() error {
	if *multus == "" {
		return nil
	}
	crd := kubelet.MultusCRD()
	crd.APIVersion, crd.Kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
	text, err := json.Marshal(crd)
	return errors.Join(err, write(work("multus-crd.json"), string(text)), runAll([]string{"kubectl", "apply", "-f", work("multus-crd.json")}))
}

// configureCNI gives the node its pod network, behind Multus if there is one.
func (n *node) configureCNI(podNetwork string) error {
	program := absolute(*multus)
	const shared = `"cniVersion": "0.4.0", "namespaceIsolation": true`
	switch {
	case *multus == "":
		return write(n.file(cniConfigDir+"/pods.conf"), podNetwork)
	case !strings.Contains(filepath.Base(program), "daemon"):
		return errors.Join(
			runAll(n.on("cp", program, "/opt/cni/bin/multus")),
			write(n.file(cniConfigDir+"/multus.conf"), `{`+shared+`, "name": "multus", "type": "multus", "kubeconfig": "`+work("kubeconfig")+`", "delegates": [`+podNetwork+`]}`),
		)
	}
	// The thick plugin's daemon writes the node's config itself, and logs in as a pod does.
	const account = "/run/secrets/kubernetes.io/serviceaccount/"
	authority, err := os.ReadFile(work("apiserver.crt"))
	return errors.Join(err,
		runAll(n.on("cp", filepath.Join(filepath.Dir(program), "multus-shim"), "/opt/cni/bin"), n.on("mkdir", "-p", cniConfigDir)),
		write(n.file(account+"token"), adminToken), write(n.file(account+"ca.crt"), string(authority)),
		write(n.file("/run/cni/primary/pods.conf"), podNetwork),
		write(n.file("/run/multus.json"), `{`+shared+`, "logToStderr": true, "multusConfigFile": "auto", "multusAutoconfigDir": "/run/cni/primary", "cniConfigDir": "`+cniConfigDir+`"}`),
		start(n.name+"-multus", command(n.on("env", "KUBERNETES_SERVICE_HOST="+apiAddress, "KUBERNETES_SERVICE_PORT=443", "MULTUS_NODE_NAME="+n.name, program, "--config=/run/multus.json")...)),
	)
}
