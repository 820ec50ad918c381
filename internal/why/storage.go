package why

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/belay-k8s/belay/internal/status"
)

// claimsOf returns the claims that a pod mounts.
func claimsOf(pod *object) (names []status.Ref) {
	for _, v := range pod.Items("spec.volumes") {
		if name := v.Text("persistentVolumeClaim.claimName"); name != "" {
			names = append(names, pod.beside(claims, name))
		} else if v["ephemeral"] != nil {
			names = append(names, pod.beside(claims, pod.name.Key.Name+"-"+v.Text("name")))
		}
	}
	return names
}

// usersOf returns the pods that mount a claim.
func (e *Explainer) usersOf(ctx context.Context, claim *object) []*object {
	all, _ := e.all(ctx, pods, claim.namespace())
	return slices.DeleteFunc(all, func(pod *object) bool { return !slices.Contains(claimsOf(pod), claim.name) })
}

func annotation(obj *object, key string) string {
	value, _ := obj.Part("metadata.annotations")[key].(string)
	return value
}

func (e *Explainer) claim(ctx context.Context, f *Finding) {
	volume := ref(volumes, "", f.obj.Text("spec.volumeName"))
	if f.State.well() {
		for _, c := range f.obj.Items("status.conditions") {
			if c["status"] == "True" && strings.HasSuffix(c.Text("type"), "Error") {
				f.takeCondition(NotReady, c)
			} else if c["status"] == "True" && strings.Contains(c.Text("type"), "Resiz") {
				f.note("%s: %s", c.Text("type"), cmp.Or(c.Text("message"), "it has not reached the size in its spec"))
			}
		}
		return
	}
	f.Since = f.obj.created()
	switch class, named := f.obj.At("spec.storageClassName").(string); {
	case f.State == Stalled:
		f.Since = f.obj.lastWritten()
		f.advise("restore the PersistentVolume %s, or delete the claim and start afresh", volume.Key.Name)
	case volume.Key.Name != "":
		e.claimOfVolume(ctx, f, volume)
	case !named:
		f.say("it names no storage class, and has been given no default")
		f.advise("mark a StorageClass as the default, or create the claim again with a storageClassName")
	case class == "":
		f.noVolumeFits(e.volumesFor(ctx, f.obj))
	default:
		e.claimOfClass(ctx, f, ref(storageClasses, "", class))
	}
}

// volumesFor returns the volumes of a claim's class.
func (e *Explainer) volumesFor(ctx context.Context, claim *object) []*object {
	all, _ := e.all(ctx, volumes, "")
	return slices.DeleteFunc(all, func(v *object) bool { return v.Text("spec.storageClassName") != claim.Text("spec.storageClassName") })
}

func provisioned(volume *object) bool {
	return annotation(volume, "pv.kubernetes.io/provisioned-by") != ""
}

// needsOf says what a volume must be like to serve a claim.
func needsOf(claim *object) string {
	class := claim.Text("spec.storageClassName")
	return fmt.Sprintf("of at least %s, with %s and the claim's access modes",
		claim.Text("spec.resources.requests.storage"), cmp.Or(joinIf(class != "", "the class ", class), "no class"))
}

// noVolumeFits also says what is wrong with the first few volumes of the claim's class that no other claim is using.
func (f *Finding) noVolumeFits(candidates []*object) {
	claim := as[corev1.PersistentVolumeClaim](f.obj.Content).Spec
	var misfits []string
	for _, obj := range candidates {
		switch v := as[corev1.PersistentVolume](obj.Content); {
		case v.Status.Phase == corev1.VolumeBound:
		case v.Status.Phase == corev1.VolumeReleased:
			misfits = append(misfits, v.Name+" is still reserved for a deleted claim by its spec.claimRef")
		case v.Spec.Capacity.Storage().Cmp(*claim.Resources.Requests.Storage()) < 0:
			misfits = append(misfits, fmt.Sprintf("%s has only %s", v.Name, v.Spec.Capacity.Storage()))
		case slices.ContainsFunc(claim.AccessModes, func(m corev1.PersistentVolumeAccessMode) bool { return !slices.Contains(v.Spec.AccessModes, m) }):
			misfits = append(misfits, fmt.Sprintf("%s has only the access modes %s", v.Name, v.Spec.AccessModes))
		}
	}
	f.say("no free PersistentVolume fits it, and none will be made for it%s", joinIf(len(misfits) > 0, ": ", status.Few(misfits, 2, ", ")))
	f.advise("create a PersistentVolume %s", needsOf(f.obj))
}

func (e *Explainer) claimOfVolume(ctx context.Context, f *Finding, name status.Ref) {
	volume, err := e.get(ctx, name)
	if err == nil {
		if uid := volume.Text("spec.claimRef.uid"); uid != "" && uid != string(f.obj.meta.GetUID()) {
			f.blame(volume, "it is reserved for another claim, or an earlier one of the name: %s/%s", volume.Text("spec.claimRef.namespace"), volume.Text("spec.claimRef.name")).
				advise("if that claim is gone and its data may be handed on, remove spec.claimRef: kubectl edit %s", target(name))
			return
		}
	}
	if !e.follow(ctx, f, name) {
		f.say("%s", cmp.Or(e.warned(ctx, f.obj, "VolumeMismatch", "FailedBinding"), "it is not bound to the volume that it names"))
		f.advise("make its size, class and access modes agree with those of %s", name)
	}
}

func (e *Explainer) claimOfClass(ctx context.Context, f *Finding, name status.Ref) {
	if e.absent(ctx, name) {
		// Volumes that are made by hand need only the class's name, and no StorageClass.
		if made := e.volumesFor(ctx, f.obj); len(made) > 0 && !slices.ContainsFunc(made, provisioned) {
			f.noVolumeFits(made)
		} else {
			e.follow(ctx, f, name)
		}
		return
	}
	class, err := e.get(ctx, name)
	failure := e.warned(ctx, f.obj, "ProvisioningFailed")
	source, hasSource := e.resolve(f.obj, "dataSource", f.obj.Part("spec.dataSource"))
	switch {
	case hasSource && e.follow(ctx, f, source):
	case failure != "":
		f.say("%s", failure)
		f.advise("%s", cmp.Or(remedyFor(failure), "fix what the message reports, in the claim or in "+name.String()))
	case err != nil:
		f.idle = annotation(f.obj, "volume.kubernetes.io/storage-provisioner") == ""
		f.advise("ask someone who may read storage classes to run: kubectl belay why %s", target(f.name))
	case class.Text("volumeBindingMode") == "WaitForFirstConsumer" && annotation(f.obj, "volume.kubernetes.io/selected-node") == "":
		f.State, f.idle = Waiting, true
		f.say("its class makes or binds a volume only once a pod that uses the claim has a node")
		f.advise("nothing, if no pod uses it yet; otherwise ask why of that pod")
	case class.Text("provisioner") == "kubernetes.io/no-provisioner":
		f.noVolumeFits(e.volumesFor(ctx, f.obj))
	default:
		f.say("the provisioner %s has not made its volume, and reports no error", class.Text("provisioner"))
		f.advise("check that this provisioner is installed and running, and read its log")
		f.likeness = "provisioner " + class.Text("provisioner")
	}
}

func (e *Explainer) volume(_ context.Context, f *Finding) {
	switch f.obj.Text("status.phase") {
	case "Failed":
		f.fault("%s", cmp.Or(f.obj.Text("status.message"), "it could not be reclaimed"))
		f.Since = f.obj.Time("status.lastPhaseTransitionTime")
		f.advise("fix what the message reports, or remove the storage and this volume by hand")
	case "Released":
		f.note("its claim is gone; no other can use it until spec.claimRef is removed")
	}
}

func (e *Explainer) attachment(ctx context.Context, f *Finding) {
	if f.obj.At("status.attached") == true {
		return
	}
	f.fault("%s", cmp.Or(f.obj.Text("status.attachError.message"), "it is not attached"))
	f.Since = f.obj.created()
	f.advise("check the driver %s, and read its controller's log", f.obj.Text("spec.attacher"))
	e.followNode(ctx, f)
}
