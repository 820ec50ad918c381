package oke

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/oracle/oci-go-sdk/v65/common"
	"github.com/oracle/oci-go-sdk/v65/common/auth"
	"github.com/oracle/oci-go-sdk/v65/containerengine"
)

// Auth is a way to log in to OCI. None falls back on another.
type Auth string

// The ways to log in. The last two call a metadata service.
const (
	ConfigFile        Auth = "config-file"
	InstancePrincipal Auth = "instance-principal"
	WorkloadIdentity  Auth = "workload-identity"
)

// loginPause is how long a failed login stands for every pool.
const loginPause = 10 * time.Second

// login builds the SDK's clients, unless that is done.
func (c *cloud) login(now time.Time) error {
	c.loginMu.Lock()
	defer c.loginMu.Unlock()
	if c.clients.Load() == nil && !now.Before(c.nextLogin) {
		var built *clients
		built, c.loginErr = newClients(c.opts)
		c.clients.Store(built)
		c.nextLogin = now.Add(loginPause)
	}
	return c.loginErr
}

type clients struct {
	engine containerengine.ContainerEngineClient
	// compute makes one call. The SDK's own client for it would bring 168,000 lines into the build.
	compute common.BaseClient
}

func newClients(opts Options) (*clients, error) {
	provider, err := credentials(opts)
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

func credentials(opts Options) (common.ConfigurationProvider, error) {
	switch opts.Auth {
	case InstancePrincipal:
		return auth.InstancePrincipalConfigurationProvider()
	case WorkloadIdentity:
		return auth.OkeWorkloadIdentityConfigurationProvider()
	default:
		return fileCredentials(opts.ConfigFile)
	}
}

func fileCredentials(path string) (common.ConfigurationProvider, error) {
	if path == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("finding ~/.oci/config: %w", err)
		}
		path = filepath.Join(home, ".oci", "config")
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err // the SDK says the same at five times the length
	}
	provider, err := common.ConfigurationProviderFromFileWithProfile(path, "DEFAULT", "")
	if err != nil {
		return nil, err
	}
	// Given such a file, the SDK would quietly turn to the instance's metadata service.
	switch kind, err := provider.AuthType(); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case kind.AuthType != common.UserPrincipal:
		return nil, fmt.Errorf("%s sets authentication_type, but only an API key is taken from a file: see --oci-auth", path)
	}
	return provider, nil
}
