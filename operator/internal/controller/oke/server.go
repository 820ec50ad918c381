package oke

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"runtime/debug"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	grpccredentials "google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"k8s.io/client-go/util/cert"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	pb "github.com/belay-k8s/belay/operator/internal/controller/oke/externalgrpc"
)

// ServerOptions configure the gRPC server that the autoscaler calls.
type ServerOptions struct {
	// BindAddress is where it listens, such as :8086. Empty or "0" is off.
	BindAddress string
	// CertDir holds the server's tls.crt and tls.key, and the ca.crt that signs the autoscaler's certificate.
	// They are read for each connection, so they can be rotated.
	CertDir string
	// Insecure serves plaintext to anyone, in place of mutual TLS.
	Insecure bool
}

// addServer adds a server that listens only while this replica leads. A standby knows no pools, and the
// autoscaler keeps one connection for good: any answer, even an error, would hold it there. Refused, it dials again.
func addServer(mgr ctrl.Manager, opts ServerOptions, r *controller) error {
	if opts.BindAddress == "" || opts.BindAddress == "0" {
		return nil
	}
	if _, _, err := net.SplitHostPort(opts.BindAddress); err != nil {
		return fmt.Errorf("--autoscaler-bind-address: %w", err)
	}
	options := []grpc.ServerOption{grpc.UnaryInterceptor(recovering), grpc.WaitForHandlers(true)}
	switch {
	case opts.Insecure && opts.CertDir != "":
		return errors.New("--autoscaler-cert-dir and --autoscaler-insecure exclude each other")
	case opts.Insecure:
	case opts.CertDir == "":
		return errors.New("--autoscaler-bind-address needs --autoscaler-cert-dir for mutual TLS, or else --autoscaler-insecure")
	default:
		if _, err := mutualTLS(opts.CertDir); err != nil {
			return fmt.Errorf("--autoscaler-cert-dir: %w", err)
		}
		options = append(options, grpc.Creds(grpccredentials.NewTLS(&tls.Config{
			MinVersion:         tls.VersionTLS12,
			GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return mutualTLS(opts.CertDir) },
		})))
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", opts.BindAddress)
		if err != nil {
			return fmt.Errorf("--autoscaler-bind-address: %w", err)
		}
		server := grpc.NewServer(options...)
		defer server.Stop()
		pb.RegisterCloudProviderServer(server, &provider{controller: r, base: log.IntoContext(ctx, mgr.GetLogger())})
		defer context.AfterFunc(ctx, server.Stop)()
		mgr.GetLogger().Info("Serving Cluster Autoscaler", "address", listener.Addr().String(), "mutualTLS", !opts.Insecure)
		if err := server.Serve(listener); ctx.Err() == nil {
			return err
		}
		return nil
	}))
}

func mutualTLS(dir string) (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	if err != nil {
		return nil, err
	}
	authority, err := cert.NewPool(filepath.Join(dir, "ca.crt"))
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair},
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: authority,
	}, nil
}

// recovering keeps a panic in one call from ending every controller in the process.
func recovering(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (res any, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = status.Errorf(codes.Internal, "panic: %v", r)
			log.FromContext(ctx).Error(err, "Recovered from a panic", "method", info.FullMethod, "stack", string(debug.Stack()))
		}
	}()
	return handler(ctx, req)
}
