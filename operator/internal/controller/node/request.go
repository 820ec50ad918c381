package node

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// A request is what a retirement was when it was first made. A restore from a backup gives
// it a new UID and a new age, and may drop its status, so this is kept in an annotation.
type request struct {
	uid types.UID
	// at is when it was made or, if it stands for a machine, when it last found a new Node for that.
	at time.Time
}

func requestOf(ret *retirement) (r request, recorded bool) {
	var node, at string
	_, _ = fmt.Sscan(ret.Annotations[v1alpha1.RequestAnnotation], &r.uid, &node, &at) // then the time is missing
	var err error
	if r.at, err = time.Parse(time.RFC3339, at); err != nil || node != ret.Spec.NodeName { // the latter is a copy, made for another Node
		return request{ret.UID, ret.CreationTimestamp.Time}, false
	}
	return r, true
}

func recordRequest(ctx context.Context, c belay.Client, ret *retirement, at time.Time) error {
	return belay.Edit(ctx, c, ret, func() {
		metav1.SetMetaDataAnnotation(&ret.ObjectMeta, v1alpha1.RequestAnnotation, fmt.Sprint(ret.UID, " ", ret.Spec.NodeName, " ", at.UTC().Format(time.RFC3339)))
	})
}

func restored(ret *retirement) bool {
	r, _ := requestOf(ret)
	return r.uid != ret.UID
}

// tooNew reports whether an object is newer than a restored retirement's request, which therefore cannot have meant it.
func tooNew(ret *retirement, obj client.Object) bool {
	r, _ := requestOf(ret)
	return deletes(ret) && restored(ret) && obj.GetCreationTimestamp().After(r.at)
}

// holder is the name under which a retirement keeps its Node cordoned.
func holder(ret *retirement) string {
	r, _ := requestOf(ret)
	return string(r.uid)
}
