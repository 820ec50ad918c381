package remote

import (
	"errors"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// parseKubeconfig accepts only a kubeconfig that is complete in itself: any other would have the operator run a
// program, or send its own files, for whoever can write the Secret. Its errors never quote the input.
func parseKubeconfig(data []byte) (*rest.Config, error) {
	kubeconfig, err := clientcmd.Load(data)
	if err != nil {
		return nil, errors.New("it cannot be parsed")
	}
	for _, user := range kubeconfig.AuthInfos {
		switch {
		case user.Exec != nil:
			return nil, errors.New("it has an exec plugin: use a token or a client certificate")
		case user.AuthProvider != nil:
			return nil, errors.New("it has an auth provider: use a token or a client certificate")
		case user.TokenFile != "" || user.ClientCertificate != "" || user.ClientKey != "":
			return nil, errors.New("it has a file path: use token, client-certificate-data and client-key-data")
		}
	}
	for _, cluster := range kubeconfig.Clusters {
		if cluster.CertificateAuthority != "" {
			return nil, errors.New("it has a file path: use certificate-authority-data")
		}
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*kubeconfig, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("its current-context does not lead to a valid cluster and user")
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil || server.User != nil {
		return nil, errors.New("its server must be a URL with no credentials in it")
	}
	if _, err := rest.TLSConfigFor(config); err != nil {
		return nil, errors.New("its certificates and key do not make a valid TLS configuration")
	}
	return config, nil
}
