package inuse

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const (
	// countTime leaves room to answer within a webhook timeout of 5 s.
	countTime = 3 * time.Second

	annotationDeleteForMove = "clusterctl.cluster.x-k8s.io/delete-for-move"
)

// cleaners delete many objects in no useful order, and a refusal would stall them.
var cleaners = []string{
	"system:serviceaccount:kube-system:generic-garbage-collector",
	"system:serviceaccount:kube-system:namespace-controller",
	"system:kube-controller-manager",
}

// admit fails open, since the finalizer holds whatever it answers. It asks the
// API server, so a standby answers as the leader would, and it writes nothing.
func (g *Guard[T]) admit(ctx context.Context, req admission.Request) admission.Response {
	ctx, cancel := context.WithTimeout(ctx, countTime)
	defer cancel()
	refusal, err := g.refusal(ctx, req)
	switch {
	case refusal != "":
		return admission.Denied(refusal)
	case err != nil:
		log.FromContext(ctx).Error(err, "Could not tell whether an object is in use; its finalizer decides")
	}
	return admission.Allowed("")
}

func (g *Guard[T]) refusal(ctx context.Context, req admission.Request) (string, error) {
	if req.Operation != admissionv1.Delete || slices.Contains(cleaners, req.UserInfo.Username) {
		return "", nil
	}
	// Metadata is the same in every version, and has the name even when a whole collection is deleted.
	var target metav1.PartialObjectMetadata
	if err := json.Unmarshal(req.OldObject.Raw, &target); err != nil {
		return "", err
	}
	if target.DeletionTimestamp != nil || g.options.OnlyWhileInUse && !g.protects(&target) ||
		metav1.HasAnnotation(target.ObjectMeta, annotationDeleteForMove) || metav1.HasAnnotation(target.ObjectMeta, g.options.SkipWebhookAnnotation) {
		return "", nil
	}
	if target.Namespace != "" {
		var namespace corev1.Namespace
		if err := g.mgr.GetAPIReader().Get(ctx, client.ObjectKey{Name: target.Namespace}, &namespace); err != nil || namespace.DeletionTimestamp != nil {
			return "", err
		}
	}

	key := client.ObjectKeyFromObject(&target)
	found, err := g.listUsers(ctx)
	all := found[key]
	if len(all) == 0 {
		return "", err
	}
	c, atLeast := g.mgr.GetClient(), ""
	if err != nil {
		atLeast = "at least "
	}
	return fmt.Sprintf("%s is in use by %s%s; delete those first", refTo(c, newObject[T](), key), atLeast, describe(c, g.users, all)), nil
}
