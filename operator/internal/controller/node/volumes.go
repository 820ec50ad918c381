package node

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

func (r *controller) awaitVolumes(ctx context.Context, c belay.Client, ret *retirement) error {
	if state := ret.Status.Drain; state != v1alpha1.DrainDone && state != v1alpha1.DrainSkipped {
		ret.Status.Drain = v1alpha1.DrainIncomplete // it was given up, and its slot is free
	}
	going, err := r.infrastructureGoing(ctx, c, ret)
	if err != nil {
		return err
	}
	if going || metav1.HasAnnotation(ret.ObjectMeta, v1alpha1.ExcludeVolumeWaitAnnotation) {
		ret.Status.BlockingVolumes = nil
		return nil
	}
	return r.clusters.visit(func(ctx context.Context, s site, ret *retirement) error {
		node, err := s.node(ctx, ret, belay.Live())
		if err != nil {
			return err
		}
		if node == nil || unreachable(node) { // no kubelet will unmount them
			ret.Status.BlockingVolumes = nil
			return nil
		}
		volumes, err := s.attachedVolumes(ctx, ret, node)
		if err != nil {
			return err
		}
		if ret.Status.BlockingVolumes = volumes[:min(len(volumes), maxListed)]; len(volumes) > 0 {
			return belay.Wait(stageVolumes, "%s still has attached: %s", nodeRef(ret), belay.Few(volumes, maxNamed, "; "))
		}
		c.Event(corev1.EventTypeNormal, eventDetached, "no volume of a drained pod is attached to %s", nodeRef(ret))
		return nil
	})(ctx, c, ret)
}

// attachedVolumes describes the volumes that either the Node or a VolumeAttachment says are attached, other than
// those of pods that the drain skips. One that cannot be traced to a claim counts.
func (s site) attachedVolumes(ctx context.Context, ret *retirement, node *corev1.Node) ([]string, error) {
	var attachments storagev1.VolumeAttachmentList
	if err := s.List(ctx, &attachments, client.MatchingFields{nodeField: node.Name}); err != nil {
		return nil, fmt.Errorf("listing VolumeAttachments: %w", err)
	}
	attached := map[string]string{} // by volumeID
	for _, v := range node.Status.VolumesAttached {
		attached[string(v.Name)] = string(v.Name)
	}
	for i := range attachments.Items {
		attachment := &attachments.Items[i]
		if !attachment.Status.Attached {
			continue
		}
		text := belay.Ref(s, attachment)
		id, source := text, attachment.Spec.Source
		if source.PersistentVolumeName != nil {
			volume, err := s.volume(ctx, *source.PersistentVolumeName)
			if err != nil {
				return nil, err
			}
			id, text = volumeID(volume), belay.Ref(s, volume)
			if claim := volume.Spec.ClaimRef; claim != nil {
				text += " of persistentvolumeclaims/" + claim.Namespace + "/" + claim.Name
			}
		} else if inline := source.InlineVolumeSpec; inline != nil && inline.CSI != nil {
			id = volumeID(&corev1.PersistentVolume{Spec: *inline})
		}
		if failure := attachment.Status.DetachError; failure != nil {
			text += fmt.Sprintf(" (detaching failed: %.*s)", maxCause, failure.Message)
		}
		attached[id] = text
	}
	if len(attached) == 0 {
		return nil, nil
	}
	staying, err := s.volumesOfSkippedPods(ctx, ret, node)
	for _, id := range staying {
		delete(attached, id)
	}
	return slices.Sorted(maps.Values(attached)), err
}

func (s site) volumesOfSkippedPods(ctx context.Context, ret *retirement, node *corev1.Node) (ids []string, err error) {
	found, err := s.survey(ctx, ret, node)
	if err != nil {
		return nil, err
	}
	for _, pod := range found.pods {
		if behavior, _ := found.behavior(pod); behavior != v1alpha1.BehaviorSkip {
			continue
		}
		for _, v := range pod.Spec.Volumes {
			var claim corev1.PersistentVolumeClaim
			if name := claimName(pod, v); name != "" {
				if err := s.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, &claim); client.IgnoreNotFound(err) != nil {
					return nil, err
				}
			}
			if claim.Spec.VolumeName == "" {
				continue
			}
			volume, err := s.volume(ctx, claim.Spec.VolumeName)
			if err != nil {
				return nil, err
			}
			ids = append(ids, volumeID(volume))
		}
	}
	return ids, nil
}

// volume returns a PersistentVolume, or just its name if it is gone.
func (s site) volume(ctx context.Context, name string) (*corev1.PersistentVolume, error) {
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}}
	return volume, client.IgnoreNotFound(s.Get(ctx, client.ObjectKeyFromObject(volume), volume))
}

// volumeID is, for a CSI volume, its name in a Node's status.
func volumeID(volume *corev1.PersistentVolume) string {
	if csi := volume.Spec.CSI; csi != nil {
		return "kubernetes.io/csi/" + csi.Driver + "^" + csi.VolumeHandle
	}
	return volume.Name
}

// claimName is empty for a volume that has no claim.
func claimName(pod *corev1.Pod, v corev1.Volume) string {
	switch {
	case v.PersistentVolumeClaim != nil:
		return v.PersistentVolumeClaim.ClaimName
	case v.Ephemeral != nil:
		return pod.Name + "-" + v.Name
	}
	return ""
}
