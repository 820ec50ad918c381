package ipam

import (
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
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/ipam/wapi"
)

// grids keeps one connection for each login, and what is known of each grid.
type grids struct {
	namespace string
	clients   *belay.Memo[login, *wapi.Client]
	states    *belay.Memo[string, *gridState]
}

// A login is all that a connection is made from.
type login struct {
	host, version               string
	username, password          string
	certificate, key, authority string
	// ownAuthority says that the system's are not trusted, and unverified that anything is.
	ownAuthority, unverified bool
}

func newGrids(opts Options) *grids {
	dial := func(life context.Context, l login) (*wapi.Client, error) {
		config, err := l.tlsConfig()
		if err != nil {
			return nil, err
		}
		const idle, connections = 90 * time.Second, 8
		transport := &http.Transport{TLSClientConfig: config, Proxy: http.ProxyFromEnvironment, IdleConnTimeout: idle, MaxIdleConnsPerHost: connections}
		context.AfterFunc(life, transport.CloseIdleConnections)
		api := &wapi.Client{Base: url.URL{Scheme: "https", Host: l.host, Path: "/wapi/v" + l.version}, Username: l.username, Password: l.password, Transport: transport}
		if opts.WrapTransport != nil {
			api.Transport = opts.WrapTransport(transport)
		}
		return api, nil
	}
	return &grids{opts.Namespace, belay.NewMemo(dial), belay.NewMemo(func(context.Context, string) (*gridState, error) { return newGridState(), nil })}
}

func (gs *grids) secretOf(instance gridInstance) client.ObjectKey {
	return client.ObjectKey{Namespace: gs.namespace, Name: specOf(instance).CredentialsSecretRef.Name}
}

func (gs *grids) connect(ctx context.Context, c belay.Client, instance gridInstance) (g grid, err error) {
	var secret corev1.Secret
	if err := c.Need(ctx, gs.secretOf(instance), &secret); err != nil {
		return g, err
	}
	l, err := loginOf(specOf(instance), secret.Data)
	if err != nil {
		return g, belay.Retry(v1alpha1.ReasonInvalidInstance, "spec.customCAPath of %s: %w", belay.Ref(c, instance), err)
	}
	if g.api, err = gs.clients.Get(ctx, c, l); err != nil {
		return g, belay.Stall(v1alpha1.ReasonInvalidInstance, "%s with %s: %w", belay.Ref(c, instance), belay.Ref(c, &secret), err)
	}
	g.version = fmt.Sprint(instance.GetGeneration(), ".", secret.ResourceVersion)
	g.gridState, err = gs.states.Get(ctx, c, l.host)
	return g, err
}

func loginOf(spec *v1alpha1.InfobloxInstanceSpec, secret map[string][]byte) (l login, err error) {
	l = login{
		host: net.JoinHostPort(spec.Host, cmp.Or(spec.Port, "443")), version: spec.WAPIVersion, unverified: spec.DisableTLSVerification,
		username: string(secret["username"]), password: string(secret["password"]), certificate: string(secret["clientCert"]), key: string(secret["clientKey"]),
	}
	if l.unverified {
		return l, nil
	}
	var file []byte
	if spec.CustomCAPath != "" {
		file, err = os.ReadFile(spec.CustomCAPath)
	}
	inSecret, ok := secret["ca.crt"]
	l.authority, l.ownAuthority = string(file)+"\n"+string(inSecret), ok || spec.CustomCAPath != ""
	return l, err
}

func (l login) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{
		InsecureSkipVerify: l.unverified,                //nolint:gosec // Only where the administrator asks for it.
		Renegotiation:      tls.RenegotiateOnceAsClient, // some grids ask for a client certificate that way
	}
	if l.ownAuthority {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(l.authority)) {
			return nil, errors.New("there is no PEM certificate in spec.customCAPath or the key ca.crt")
		}
	}
	switch {
	case l.certificate != "":
		pair, err := tls.X509KeyPair([]byte(l.certificate), []byte(l.key))
		if err != nil {
			return nil, errors.New("the keys clientCert and clientKey are not a PEM certificate and its key") // err may quote them
		}
		config.Certificates = []tls.Certificate{pair}
	case l.username == "" || l.password == "":
		return nil, errors.New("the Secret needs the keys username and password, or clientCert and clientKey")
	}
	return config, nil
}
