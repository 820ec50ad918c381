package addon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
	"github.com/belay-k8s/belay/operator/internal/controller/addon/render"
)

// A server is a URL with its credentials.
type server struct {
	render.Login
	url *url.URL
	tls *tls.Config
	// version is the Secret's.
	version        string
	endpoint, item string
}

// server returns the server of the named check or, if check is empty, of the source.
func (p *pass) server(ctx context.Context, check, address string, secretRef *v1alpha1.NamespacedName) (*server, error) {
	if !strings.Contains(address, "://") { // Git's user@host:path
		address = "ssh://" + strings.Replace(address, ":", "/", 1)
	}
	u, err := url.Parse(address)
	if err != nil {
		return nil, belay.Stall(v1alpha1.ReasonInvalidSpec, "the url is not valid: %w", withoutURL(err))
	}
	// One host serves many repositories and logins, which fail apart. A path may be secret, and this name reaches metrics.
	sum := sha256.Sum256(fmt.Append(nil, u.Path, secretRef))
	s := &server{url: u, tls: &tls.Config{MinVersion: tls.VersionTLS12}, endpoint: fmt.Sprintf("%s#%x", u.Host, sum[:3])}
	if secretRef != nil {
		var secret corev1.Secret
		if err := p.needInput(ctx, *secretRef, &secret); err != nil {
			return nil, err
		}
		if err := s.logIn(secret.Data); err != nil {
			return nil, belay.Stall(v1alpha1.ReasonInvalidHTTPSecret, "%s %w", belay.Ref(p.c, &secret), err)
		}
		s.version = secret.ResourceVersion
	}
	// What failed with one version of the Secret says nothing of the next.
	s.item = fmt.Sprintf("%s:%s@%s", p.addon.UID, check, s.version)
	return s, nil
}

// needInput reads a Secret or a ConfigMap that the Addon names.
func (p *pass) needInput(ctx context.Context, ref v1alpha1.NamespacedName, obj client.Object) error {
	if p.addon.Spec.ServiceAccountName != "" && ref.Namespace != p.targetNamespace() {
		return belay.Stall(v1alpha1.ReasonInvalidSpec, "with spec.serviceAccountName, %s/%s must be in the account's namespace, %s", ref.Namespace, ref.Name, p.targetNamespace())
	}
	return p.c.Need(ctx, client.ObjectKey(ref), obj)
}

// logIn reads the keys of Kubernetes' own types of Secret, and of Flux's. Its errors never quote them.
func (s *server) logIn(data map[string][]byte) error {
	text := func(key string) string { return strings.TrimSpace(string(data[key])) }
	s.Login = render.Login{
		Token: cmp.Or(text("token"), text("bearerToken")), Username: text("username"), Password: strings.TrimRight(string(data["password"]), "\r\n"),
		CA: data["ca.crt"], SSHKey: []byte(cmp.Or(text("ssh-privatekey"), text("identity"))), KnownHosts: data["known_hosts"],
	}
	if config, ok := data[corev1.DockerConfigJsonKey]; ok {
		if err := s.logInAsDocker(config); err != nil {
			return err
		}
	}
	if len(s.CA) > 0 {
		if s.tls.RootCAs = x509.NewCertPool(); !s.tls.RootCAs.AppendCertsFromPEM(s.CA) {
			return errors.New(`has no PEM certificate in "ca.crt"`)
		}
	}
	if s.Cert, s.Key = data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey]; len(s.Cert) > 0 {
		pair, err := tls.X509KeyPair(s.Cert, s.Key)
		if err != nil {
			return errors.New(`has no PEM certificate and its key in "tls.crt" and "tls.key"`)
		}
		s.tls.Certificates = []tls.Certificate{pair}
	}
	if len(s.Token)+len(s.Password)+len(s.CA)+len(s.Cert)+len(s.SSHKey) == 0 {
		return errors.New(`has neither "token" nor "ca.crt", nor a password, a client certificate, an SSH key or .dockerconfigjson`)
	}
	return nil
}

func (s *server) logInAsDocker(data []byte) error {
	var config struct {
		Auths map[string]struct{ Username, Password, Auth string }
	}
	if json.Unmarshal(data, &config) != nil {
		return errors.New("has a .dockerconfigjson that is not valid")
	}
	for address, login := range config.Auths {
		host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
		if host == s.url.Host || strings.HasSuffix("."+host, ".docker.io") && strings.HasSuffix("."+s.url.Host, ".docker.io") { // Docker Hub has several names
			joined, _ := base64.StdEncoding.DecodeString(login.Auth)
			user, password, _ := strings.Cut(string(joined), ":")
			s.Username, s.Password = cmp.Or(login.Username, user), cmp.Or(login.Password, password)
			return nil
		}
	}
	return fmt.Errorf("has no login for %s in .dockerconfigjson", s.url.Host)
}
