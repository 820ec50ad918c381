package main

import (
	"flag"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay/operator/internal/controller/oke"
)

func init() {
	var opts oke.Options
	plugins["oke"] = plugin{
		flags: func(fs *flag.FlagSet) {
			fs.StringVar((*string)(&opts.Auth), "oci-auth", string(oke.ConfigFile), "oke: the one `way` to log in to OCI: config-file, instance-principal or workload-identity")
			fs.StringVar(&opts.ConfigFile, "oci-config-file", "", "oke: the OCI configuration `file`, for --oci-auth=config-file (default ~/.oci/config)")
			fs.StringVar(&opts.Endpoint, "oci-endpoint", "", "oke: a `URL` to call in place of the region's OKE and Compute hosts")
			fs.StringVar(&opts.Autoscaler.BindAddress, "autoscaler-bind-address", "0", "oke: the `address` for Cluster Autoscaler's gRPC calls, such as :8086; 0 is off")
			fs.StringVar(&opts.Autoscaler.CertDir, "autoscaler-cert-dir", "", "oke: the `directory` with tls.crt, tls.key and ca.crt, for mutual TLS with Cluster Autoscaler")
			fs.BoolVar(&opts.Autoscaler.Insecure, "autoscaler-insecure", false, "oke: serve Cluster Autoscaler in plaintext, so that anyone who can connect can delete nodes")
		},
		addToScheme: oke.AddToScheme,
		setup:       func(mgr ctrl.Manager, _ *options) error { return oke.Setup(mgr, opts) },
	}
}
