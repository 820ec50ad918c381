// Package capi supplies Cluster API's real CRDs, and plays an infrastructure provider's claims.
package capi

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// module has the CRDs. It is too heavy to be a dependency, so only its files are fetched.
const module = "sigs.k8s.io/cluster-api@v1.14.2"

// CRDs returns those of Cluster, IPAddressClaim and IPAddress, through Go's module cache.
func CRDs(ctx context.Context) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	download.Dir = os.TempDir() // outside our module, whose go.sum it would change
	out, err := download.Output()
	var found struct{ Dir string }
	if err == nil {
		err = json.Unmarshal(out, &found)
	}
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w: %s", module, err, out)
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, name := range []string{"cluster.x-k8s.io_clusters", "ipam.cluster.x-k8s.io_ipaddressclaims", "ipam.cluster.x-k8s.io_ipaddresses"} {
		data, err := os.ReadFile(filepath.Join(found.Dir, "core/config/crd/bases", name+".yaml"))
		if err != nil {
			return nil, err
		}
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := yaml.Unmarshal(data, crd); err != nil {
			return nil, err
		}
		crds = append(crds, crd)
	}
	return crds, nil
}

// Claim returns a claim on one of our pools.
func Claim(namespace, name, poolKind, pool string) *ipamv1.IPAddressClaim {
	return &ipamv1.IPAddressClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       ipamv1.IPAddressClaimSpec{PoolRef: ipamv1.IPPoolReference{APIGroup: v1alpha1.GroupVersion.Group, Kind: poolKind, Name: pool}},
	}
}
