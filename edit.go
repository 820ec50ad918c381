package belay

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay/internal/status"
)

// Edit calls change, and patches obj with whatever that changed. If nothing changed, it sends no request. The patch
// carries the resourceVersion that was read, so a decision made on an old copy fails with a conflict, which Belay
// retries quietly. Fields that obj's Go type lacks are left alone.
func Edit(ctx context.Context, c client.Writer, obj client.Object, change func(), opts ...client.PatchOption) error {
	before := status.Clone(obj)
	if change(); equality.Semantic.DeepEqual(before, obj) {
		return nil
	}
	return c.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), opts...)
}
