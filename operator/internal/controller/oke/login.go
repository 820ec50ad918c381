package oke

import (
	"context"
	"net/http"
	"time"

	"github.com/oracle/oci-go-sdk/v65/common"
	"github.com/oracle/oci-go-sdk/v65/common/auth"
	"github.com/oracle/oci-go-sdk/v65/containerengine"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// Auth is a way to log in to OCI. None falls back on another.
type Auth string

// The ways to log in. The last two call a metadata service.
const (
	ConfigFile        Auth = "config-file"
	InstancePrincipal Auth = "instance-principal"
	WorkloadIdentity  Auth = "workload-identity"
)

// loginPause is how long a failed login stands for every pool, and how often the key's files are read.
const loginPause = 10 * time.Second

// login builds the SDK's clients, at first and whenever the key in the files has changed.
func (c *cloud) login(ctx context.Context, now time.Time) error {
	c.loginMu.Lock()
	defer c.loginMu.Unlock()
	if !now.Before(c.nextLogin) {
		c.nextLogin = now.Add(loginPause)
		before := c.loginErr
		if c.loginErr = c.renew(ctx); c.loginErr != nil && before == nil && c.clients.Load() != nil {
			log.FromContext(ctx).Error(c.loginErr, "Keeping the last OCI API key, since its files are now unusable")
		}
	}
	if c.clients.Load() == nil {
		return belay.Wait(v1alpha1.ReasonOCICredentialsUnusable, "waiting for OCI credentials (--oci-auth=%s): %v", c.opts.Auth, c.loginErr).Poll()
	}
	return nil
}

func (c *cloud) renew(ctx context.Context) (err error) {
	var key apiKey
	if c.opts.Auth == ConfigFile {
		if key, err = readAPIKey(c.opts.ConfigFile); err != nil {
			return err
		}
	}
	if c.clients.Load() != nil && key == c.key { // the other logins renew their own tokens
		return nil
	}
	built, err := newClients(c.opts, key)
	if err != nil {
		return err
	}
	if c.key = key; c.clients.Swap(built) != nil {
		log.FromContext(ctx).Info("Using a new OCI API key", "fingerprint", key.fingerprint)
	}
	return nil
}

type clients struct {
	engine containerengine.ContainerEngineClient
	// compute makes one call. The SDK's own client for it would bring 168,000 lines into the build.
	compute common.BaseClient
}

func newClients(opts Options, key apiKey) (*clients, error) {
	provider, err := credentials(opts.Auth, key)
	if err != nil {
		return nil, err
	}
	engine, err := containerengine.NewContainerEngineClientWithConfigurationProvider(provider)
	if err != nil {
		return nil, err
	}
	region, err := provider.Region()
	if err != nil {
		return nil, err
	}
	// This replaces the whole configuration, so the SDK's breaker goes with its retries.
	engine.SetCustomClientConfiguration(common.CustomClientConfiguration{RetryPolicy: new(common.NoRetryPolicy())})
	if opts.Transport != nil {
		engine.HTTPClient = &http.Client{Transport: opts.Transport}
	}
	engine.HTTPClient = limited{engine.HTTPClient}
	compute := engine.BaseClient
	compute.BasePath = "20160918"
	compute.Host = common.StringToRegion(region).EndpointForTemplate("iaas", "https://iaas.{region}.{secondLevelDomain}")
	if opts.Endpoint != "" {
		engine.Host, compute.Host = opts.Endpoint, opts.Endpoint
	}
	return &clients{engine, compute}, nil
}

func credentials(way Auth, key apiKey) (common.ConfigurationProvider, error) {
	switch way {
	case InstancePrincipal:
		return auth.InstancePrincipalConfigurationProvider()
	case WorkloadIdentity:
		return auth.OkeWorkloadIdentityConfigurationProvider()
	default:
		return common.NewRawConfigurationProvider(key.tenancy, key.user, key.region, key.fingerprint, key.pem, &key.passphrase), nil
	}
}
