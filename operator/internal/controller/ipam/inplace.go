package ipam

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/belay-k8s/belay/operator/internal/controller/ipam/upstream"
)

// The providers whose kinds can be served in place. Each name is part of that provider's namespace and pods' names.
const (
	ProviderInCluster = "in-cluster"
	ProviderInfoblox  = "infoblox"
)

// Providers lists them.
var Providers = []string{ProviderInCluster, ProviderInfoblox}

const (
	leaseInterval = 5 * time.Second
	startPatience = 30 * time.Second
)

// takeOver refuses while a provider that we replace is at work, and ends the manager if one comes back.
func (s *setup) takeOver() error {
	ctx, cancel := context.WithTimeout(context.Background(), startPatience)
	defer cancel()
	logger := s.mgr.GetLogger()
	advice, err := s.adviseOnWebhooks(ctx)
	if err != nil {
		logger.Error(err, "Could not look for the webhooks of the providers that are replaced")
	} else if advice != "" {
		logger.Error(nil, "Pools cannot be created, changed or deleted while their provider's webhooks have no pod. Save those, for going back, and delete them", "command", advice)
	}
	switch rival, err := s.liveProvider(ctx); {
	case err != nil:
		return fmt.Errorf("cannot tell whether the providers that are replaced have stopped; config/rbac/ipam-in-place has the rights for that: %w", err)
	case rival != nil && advice != "":
		return fmt.Errorf("%w. Its webhooks will then refuse every change to a pool: save them, and run %s", rival, advice)
	case rival != nil:
		return rival
	}
	return s.mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		var rival error
		_ = wait.PollUntilContextCancel(ctx, leaseInterval, true, func(ctx context.Context) (bool, error) {
			rival, _ = s.liveProvider(ctx) // if the API server cannot be asked, neither can it be written
			return rival != nil, nil
		})
		return rival
	}))
}

// liveProvider describes a provider that we replace and whose Lease is live, if there is one.
func (s *setup) liveProvider(ctx context.Context) (rival, err error) {
	var leases coordinationv1.LeaseList
	if err := s.mgr.GetAPIReader().List(ctx, &leases, client.MatchingFields{"metadata.name": upstream.LeaseName}); err != nil {
		return nil, err
	}
	for _, lease := range leases.Items {
		holder, duration := ptr.Deref(lease.Spec.HolderIdentity, ""), time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second
		if holder == "" || lease.Spec.RenewTime == nil || time.Since(lease.Spec.RenewTime.Time) > duration {
			continue
		}
		// Both providers give their Lease the same name. One counts unless it is plainly the other's.
		named := func(provider string) bool { return strings.Contains(lease.Namespace+" "+holder, provider) }
		if slices.ContainsFunc(s.InPlaceOf, named) || !slices.ContainsFunc(Providers, named) {
			rival = errors.Join(rival, fmt.Errorf("a provider whose kinds are to be served in place is at work: %s holds the Lease %s/%s. "+
				"Scale its Deployment to zero, and wait %s", holder, lease.Namespace, lease.Name, duration))
		}
	}
	return rival, nil
}

// adviseOnWebhooks returns the command that deletes the replaced providers' webhooks, if they have any that fail closed.
func (s *setup) adviseOnWebhooks(ctx context.Context) (string, error) {
	var mutating admissionv1.MutatingWebhookConfigurationList
	var validating admissionv1.ValidatingWebhookConfigurationList
	if err := errors.Join(s.mgr.GetAPIReader().List(ctx, &mutating), s.mgr.GetAPIReader().List(ctx, &validating)); err != nil {
		return "", err
	}
	var found []string
	note := func(configuration, hook string, policy *admissionv1.FailurePolicyType) {
		if ptr.Deref(policy, admissionv1.Fail) == admissionv1.Fail && s.replacesWebhook(hook) {
			found = append(found, configuration)
		}
	}
	for _, configuration := range mutating.Items {
		for _, hook := range configuration.Webhooks {
			note("mutatingwebhookconfiguration/"+configuration.Name, hook.Name, hook.FailurePolicy)
		}
	}
	for _, configuration := range validating.Items {
		for _, hook := range configuration.Webhooks {
			note("validatingwebhookconfiguration/"+configuration.Name, hook.Name, hook.FailurePolicy)
		}
	}
	if len(found) == 0 {
		return "", nil
	}
	return "kubectl delete " + strings.Join(slices.Compact(found), " "), nil
}

// replacesWebhook reports whether a webhook is a replaced provider's. It goes by names such as validation.inclusterippool.ipam.cluster.x-k8s.io.
func (s *setup) replacesWebhook(name string) bool {
	return slices.ContainsFunc(knownKinds, func(k *poolKind) bool {
		provider := ProviderInCluster
		if k.grid {
			provider = ProviderInfoblox
		}
		return k.family == theirs && slices.Contains(s.InPlaceOf, provider) && strings.HasSuffix(name, "."+strings.ToLower(k.String()))
	})
}

// explainWebhooks adds the way out to a write of a pool that a stopped provider's webhook has held up.
func (k *poolKind) explainWebhooks(err error) error {
	if k.family == theirs && strings.Contains(err.Error(), "failed calling webhook") {
		return fmt.Errorf("%w: delete the webhook configurations of the provider that is scaled to zero", err)
	}
	return err
}
