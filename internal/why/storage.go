package why

import (
	"cmp"
	"context"
	"slices"
	"strings"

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
		f.noVolumeFits()
	default:
		e.claimOfClass(ctx, f, ref(storageClasses, "", class))
	}
}

func (f *Finding) noVolumeFits() {
	f.say("no free PersistentVolume fits it, and none will be made for it")
	f.advise("create a PersistentVolume of at least %s, with the claim's class and access modes", f.obj.Text("spec.resources.requests.storage"))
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
		e.follow(ctx, f, name)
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
		f.noVolumeFits()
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
