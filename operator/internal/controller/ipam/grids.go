package ipam

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/wapi"
)

// grids keeps one connection to each instance.
type grids struct {
	namespace string
	wrap      func(http.RoundTripper) http.RoundTripper

	mu     sync.Mutex
	byName map[string]connection
}

type connection struct {
	grid
	transport *http.Transport
	// version and fileCA are what it was made from.
	version string
	fileCA  []byte
}

var wakeForSpec = belay.WakeIf(func(before, after client.Object) bool { return before.GetGeneration() != after.GetGeneration() })

// named connects to an instance, even one that is being deleted.
func (gs *grids) named(ctx context.Context, c belay.Client, name string) (grid, *v1alpha1.InfobloxInstance, error) {
	instance := &v1alpha1.InfobloxInstance{}
	if err := c.Need(ctx, client.ObjectKey{Name: name}, instance, wakeForSpec); err != nil {
		return grid{}, nil, err
	}
	g, err := gs.connect(ctx, c, instance)
	return g, instance, err
}

func (gs *grids) connect(ctx context.Context, c belay.Client, instance *v1alpha1.InfobloxInstance) (grid, error) {
	spec := instance.Spec
	var secret corev1.Secret
	if err := c.Need(ctx, client.ObjectKey{Namespace: gs.namespace, Name: spec.CredentialsSecretRef.Name}, &secret); err != nil {
		return grid{}, err
	}
	var fileCA []byte
	if spec.CustomCAPath != "" {
		var err error
		if fileCA, err = os.ReadFile(spec.CustomCAPath); err != nil {
			return grid{}, belay.Retry(v1alpha1.ReasonInvalidInstance, "spec.customCAPath of %s: %w", belay.Ref(c, instance), err)
		}
	}

	gs.mu.Lock()
	defer gs.mu.Unlock()
	version := fmt.Sprint(instance.UID, " ", instance.Generation, " ", secret.ResourceVersion)
	old, known := gs.byName[instance.Name]
	if known && old.version == version && bytes.Equal(old.fileCA, fileCA) {
		return old.grid, nil
	}
	config, err := tlsConfig(spec, secret.Data, fileCA)
	if err != nil {
		return grid{}, belay.Stall(v1alpha1.ReasonInvalidInstance, "%s with %s: %w", belay.Ref(c, instance), belay.Ref(c, &secret), err)
	}
	const idle, connections = 90 * time.Second, 8
	transport := &http.Transport{TLSClientConfig: config, Proxy: http.ProxyFromEnvironment, IdleConnTimeout: idle, MaxIdleConnsPerHost: connections}
	api := &wapi.Client{
		Base:     url.URL{Scheme: "https", Host: net.JoinHostPort(spec.Host, cmp.Or(spec.Port, "443")), Path: "/wapi/v" + spec.WAPIVersion},
		Username: string(secret.Data["username"]), Password: string(secret.Data["password"]),
		Transport: transport,
	}
	if gs.wrap != nil {
		api.Transport = gs.wrap(transport)
	}
	shared := old.gridState
	if known {
		old.transport.CloseIdleConnections()
	} else {
		shared = newGridState()
	}
	gs.byName[instance.Name] = connection{grid{api, shared}, transport, version, fileCA}
	return grid{api, shared}, nil
}

// drop forgets the login of an instance that is gone.
func (gs *grids) drop(name string) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if old, ok := gs.byName[name]; ok {
		old.transport.CloseIdleConnections()
		delete(gs.byName, name)
	}
}

func tlsConfig(spec v1alpha1.InfobloxInstanceSpec, secret map[string][]byte, fileCA []byte) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: spec.DisableTLSVerification} //nolint:gosec // Only where the administrator asks for it.
	if secretCA, ok := secret["ca.crt"]; ok || spec.CustomCAPath != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(slices.Concat(fileCA, []byte("\n"), secretCA)) {
			return nil, errors.New("there is no PEM certificate in spec.customCAPath or the key ca.crt")
		}
	}
	switch {
	case len(secret["clientCert"]) > 0:
		pair, err := tls.X509KeyPair(secret["clientCert"], secret["clientKey"])
		if err != nil {
			return nil, errors.New("the keys clientCert and clientKey are not a PEM certificate and its key") // err may quote them
		}
		config.Certificates = []tls.Certificate{pair}
	case len(secret["username"]) == 0 || len(secret["password"]) == 0:
		return nil, errors.New("the Secret needs the keys username and password, or clientCert and clientKey")
	}
	return config, nil
}
