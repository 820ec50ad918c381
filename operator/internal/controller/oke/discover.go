package oke

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/oracle/oci-go-sdk/v65/containerengine"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/children"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const (
	// discoveryLabel names the OKENodePoolDiscovery that made an OKENodePool.
	discoveryLabel = "belay.dev/discovered-by"
	maxSkipped     = 10
)

// discover declares an OKENodePool for each pool that has the tags. A list that fails ends the pass, so it withdraws no pool.
func (r *controller) discover(ctx context.Context, c belay.Client, obj *v1alpha1.OKENodePoolDiscovery) error {
	if err := r.cloud.login(ctx, c.Now()); err != nil {
		return err
	}
	if obj.Spec.RefreshInterval != nil { // the API server defaults it
		c.RecheckAfter(obj.Spec.RefreshInterval.Duration)
	}
	listed, err := r.cloud.listPools(ctx, obj.Spec.CompartmentID, obj.Spec.ClusterID)
	if err != nil {
		return err
	}
	listed = slices.DeleteFunc(listed, func(p containerengine.NodePoolSummary) bool {
		return p.LifecycleState == containerengine.NodePoolLifecycleStateDeleting || p.LifecycleState == containerengine.NodePoolLifecycleStateDeleted || !tagged(p, obj.Spec.Tags)
	})
	slices.SortFunc(listed, func(a, b containerengine.NodePoolSummary) int { return strings.Compare(text(a.Id), text(b.Id)) })

	obj.Status.Pools, obj.Status.Skipped = 0, nil
	var failed []error
	for _, p := range listed {
		var rivals v1alpha1.OKENodePoolList
		if err := c.List(ctx, &rivals, client.MatchingFields{poolIDField: text(p.Id)}, belay.WakeIf(leaves)); err != nil {
			return err
		}
		child, skipped := discovered(obj, p, rivals.Items)
		if skipped == nil {
			obj.Status.Pools++
			failed = append(failed, children.Declare(ctx, c, child))
		} else if len(obj.Status.Skipped) < maxSkipped {
			obj.Status.Skipped = append(obj.Status.Skipped, fmt.Sprintf("%s: %v", text(p.Id), skipped))
		}
	}
	return errors.Join(failed...)
}

func tagged(p containerengine.NodePoolSummary, tags map[string]string) bool {
	for key, want := range tags {
		value, has := p.FreeformTags[key]
		if namespace, name, defined := strings.Cut(key, "."); defined { // a free-form key has no dots
			value, has = p.DefinedTags[namespace][name].(string)
		}
		if !has || value != want {
			return false
		}
	}
	return true
}

// discovered returns a pool's OKENodePool, or why it gets none.
func discovered(obj *v1alpha1.OKENodePoolDiscovery, p containerengine.NodePoolSummary, rivals []v1alpha1.OKENodePool) (*v1alpha1.OKENodePool, error) {
	slices.SortFunc(rivals, func(a, b v1alpha1.OKENodePool) int { return strings.Compare(a.Name, b.Name) })
	for _, rival := range rivals {
		// One that a person made has no label, and so comes before those of all discoveries.
		if rival.DeletionTimestamp == nil && rival.Labels[discoveryLabel] < obj.Name {
			return nil, fmt.Errorf("okenodepools/%s offers it", rival.Name)
		}
	}
	spec := v1alpha1.OKENodePoolSpec{
		NodePoolID: text(p.Id), MinSize: obj.Spec.MinSize, MaxSize: obj.Spec.MaxSize,
		RefreshInterval: obj.Spec.RefreshInterval, Template: obj.Spec.Template,
	}
	if err := errors.Join(sizeTag(p, "minSize", &spec.MinSize), sizeTag(p, "maxSize", &spec.MaxSize)); err != nil {
		return nil, err
	}
	if spec.MinSize > spec.MaxSize {
		return nil, fmt.Errorf("with its tags, minSize %d is above maxSize %d", spec.MinSize, spec.MaxSize)
	}
	return &v1alpha1.OKENodePool{
		ObjectMeta: metav1.ObjectMeta{Name: obj.Name + "-" + tail(spec.NodePoolID), Labels: map[string]string{discoveryLabel: obj.Name}},
		Spec:       spec,
	}, nil
}

func sizeTag(p containerengine.NodePoolSummary, key string, size *int32) error {
	value, has := p.FreeformTags[key]
	if !has {
		return nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32)
	if err != nil || n < 0 {
		return fmt.Errorf("its tag %s is %q, which is no number of nodes", key, value)
	}
	*size = int32(n)
	return nil
}
