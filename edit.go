package belay

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/status"
)

// Edit calls change, and stores what that did to obj, if anything. The patch is
// locked to the version that was read, so a decision made on an old copy ends in
// a conflict, which a pass retries quietly. Fields that obj lacks are spared.
func Edit(ctx context.Context, c client.Writer, obj client.Object, change func(), opts ...client.PatchOption) error {
	before := status.Clone(obj)
	if change(); equality.Semantic.DeepEqual(before, obj) {
		return nil
	}
	return c.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), opts...)
}
