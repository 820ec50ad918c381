// Package node drains and removes Nodes, of this cluster or another, in Cluster API's stages, and takes fleets through maintenance.
//
// This file has a retirement's stages in order, and rollout.go the story of a rollout.
// plan.go decides which pods go, in pure functions.
package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/keymutex"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/belay-k8s/belay"
	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// +kubebuilder:rbac:groups=belay.dev,resources=noderetirements,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=belay.dev,resources=noderetirements/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups="",resources=namespaces;persistentvolumeclaims;persistentvolumes;pods;secrets,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups=apps,resources=daemonsets,verbs=get;list;watch
// +kubebuilder:rbac:groups=apps,resources=replicasets;statefulsets,verbs=get
// +kubebuilder:rbac:groups="",resources=events,verbs=list
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=noderetirements.belay.dev,verbs=get
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch
// +kubebuilder:rbac:groups=storage.k8s.io,resources=volumeattachments,verbs=get;list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const name = "belay.dev/node-retirement"

// The stages. A stage's name is also the reason of its ordinary wait.
const (
	stageFind           = "FindingNode"
	stageCheck          = "CheckingNode"
	stagePreDrain       = "WaitingForPreDrainHook"
	stageSlot           = "WaitingForDrainSlot"
	stageDrain          = "DrainingNode"
	stageVolumes        = "WaitingForVolumeDetach"
	stagePreTerminate   = "WaitingForPreTerminateHook"
	stageInfrastructure = "WaitingForInfrastructureDeletion"
	stageDelete         = "DeletingNode"
	stageCompleted      = "DeletionCompleted"
	stageUncordon       = "UncordoningNode"
)

// Cluster API's events.
const (
	eventDrained      = "SuccessfulDrainNode"
	eventDetached     = "NodeVolumesDetached"
	eventDrainFailed  = "FailedDrainNode"
	eventDetachFailed = "FailedWaitForVolumeDetach"
	eventDeleteFailed = "FailedDeleteNode"
)

type retirement = v1alpha1.NodeRetirement

// Options configure the controller.
type Options struct {
	// MaxConcurrentDrains is how many Nodes of one cluster are drained at a time. Defaults to 1.
	MaxConcurrentDrains int
	// InfrastructureKinds are the kinds that spec.infrastructureRef may name. Defaults to none.
	InfrastructureKinds []schema.GroupKind
}

type controller struct {
	Options
	clusters *clusters
	// granting is held, by cluster, while a drain slot is given out.
	granting keymutex.KeyMutex
}

// Setup adds the controller to a manager whose scheme has [AddToScheme]'s kinds.
func Setup(mgr ctrl.Manager, opts Options) error {
	opts.MaxConcurrentDrains = cmp.Or(opts.MaxConcurrentDrains, 1)
	r := &controller{Options: opts, clusters: newClusters(mgr.GetConfig()), granting: keymutex.NewHashed(64)}
	if err := setupRollouts(mgr); err != nil {
		return err
	}
	return belay.For[*retirement](mgr, name).
		Index(&retirement{}, clusterField, clusterOf).
		PauseIf(pausedByClusterAPI).
		Reconcile(r.reconcile).
		Steps(r.stages(v1alpha1.TriggerNow)...).
		Cleanup(r.stages(v1alpha1.TriggerOnDelete)...).
		Cleanup(belay.Step(stageUncordon, r.clusters.visit(uncordon)).If(mayHaveCordoned)).
		Complete()
}

// AddToScheme adds the kinds that the controller uses in the manager's cluster.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(corev1.AddToScheme(scheme), batchv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

// stages returns the work, for the retirements that have this trigger.
func (r *controller) stages(trigger v1alpha1.RetirementTrigger) []belay.Stage[*retirement] {
	stage := func(name string, run belay.Func[*retirement], when ...func(*retirement) bool) belay.Stage[*retirement] {
		if trigger == v1alpha1.TriggerOnDelete {
			run = unlessUninstalling(run)
		}
		// No stage's limit may be stretched by the queue for a cluster that is down.
		return belay.Step(name, run).GiveUpInOutage().If(func(ret *retirement) bool {
			return ret.Spec.Trigger == trigger && !slices.ContainsFunc(when, func(holds func(*retirement) bool) bool { return !holds(ret) })
		})
	}
	return []belay.Stage[*retirement]{
		stage(stageFind, r.find).
			DeadlineFunc(drainTimeout).GiveUpAfterFunc(findLimit).GiveUpIf(safeToGoOn).GiveUpReason(eventDrainFailed),
		stage(stageCheck, r.check),
		stage(stagePreDrain, preDrainHooks.await, hasNode, preDrainHooks.present),
		stage(stageSlot, r.takeSlot, needsSlot),
		stage(stageDrain, r.drain, hasNode).
			DeadlineFunc(drainTimeout).GiveUpAfterFunc(drainLimit).GiveUpIf(safeToGoOn).GiveUpReason(eventDrainFailed),
		stage(stageVolumes, r.awaitVolumes, hasNode).
			DeadlineFunc(volumeTimeout).GiveUpAfterFunc(volumeTimeout).GiveUpIf(safeToGoOn).GiveUpReason(eventDetachFailed),
		stage(stagePreTerminate, preTerminateHooks.await, deletes, preTerminateHooks.present),
		stage(stageInfrastructure, r.deleteInfrastructure, deletes, hasInfrastructure),
		stage(stageDelete, r.clusters.visit(deleteNode), deletes, hasNode).
			DeadlineFunc(deletionTimeout).GiveUpAfterFunc(deletionTimeout).GiveUpReason(eventDeleteFailed),
		stage(stageCompleted, leaveNode, deletes, mayHaveNode),
	}
}

// unlessUninstalling keeps the removal of our CRD, which deletes every retirement, from retiring every machine.
func unlessUninstalling(run belay.Func[*retirement]) belay.Func[*retirement] {
	return func(ctx context.Context, c belay.Client, ret *retirement) error {
		if skip, err := belay.Uninstalling(ctx, c, ret); skip || err != nil {
			return err
		}
		return run(ctx, c, ret)
	}
}

// needsSlot is also true for a machine whose cluster never answered, since such machines must not all go at once.
func needsSlot(ret *retirement) bool {
	return hasNode(ret) || ret.Status.Node == "" && hasInfrastructure(ret)
}

func deletes(ret *retirement) bool           { return ret.Spec.Mode == v1alpha1.ModeDelete }
func hasNode(ret *retirement) bool           { return ret.Status.Node == v1alpha1.NodeFound }
func mayHaveNode(ret *retirement) bool       { return hasNode(ret) || ret.Status.Node == "" }
func hasInfrastructure(ret *retirement) bool { return ret.Spec.InfrastructureRef != nil }

// onlyDrains is a retirement that neither removes anything nor stands for a machine.
func onlyDrains(ret *retirement) bool {
	return !deletes(ret) && ret.Spec.Trigger == v1alpha1.TriggerNow
}

func finished(ret retirement) bool {
	return ret.Spec.Trigger == v1alpha1.TriggerNow && ret.DeletionTimestamp == nil &&
		meta.IsStatusConditionTrue(ret.Status.Conditions, belay.ConditionReady)
}

func cancelled(ret *retirement) bool {
	return ret.Spec.Trigger == v1alpha1.TriggerNow && ret.DeletionTimestamp != nil
}

func drainTimeout(ret *retirement) time.Duration    { return orZero(ret.Spec.DrainTimeout) }
func volumeTimeout(ret *retirement) time.Duration   { return orZero(ret.Spec.VolumeDetachTimeout) }
func deletionTimeout(ret *retirement) time.Duration { return orZero(ret.Spec.NodeDeletionTimeout) }

func drainLimit(ret *retirement) time.Duration {
	if ret.Spec.OnDrainTimeout != v1alpha1.DrainTimeoutContinue {
		return 0
	}
	return drainTimeout(ret)
}

// findLimit never gives up for a plain drain, which has nothing to go on to: a mistyped name would end as Ready.
func findLimit(ret *retirement) time.Duration {
	if onlyDrains(ret) {
		return 0
	}
	return drainLimit(ret)
}

// safeToGoOn keeps a timeout from destroying a machine when we had no access to its cluster. The cluster may be
// healthy, and the Secret's name only mistyped.
func safeToGoOn(ret *retirement, failure error) bool {
	return !hasInfrastructure(ret) || !lacksAccess(failure)
}

func orZero(d *metav1.Duration) time.Duration { return cmp.Or(d, &metav1.Duration{}).Duration }

func pausedByClusterAPI(_ context.Context, _ belay.Client, ret *retirement) (string, error) {
	if !metav1.HasAnnotation(ret.ObjectMeta, v1alpha1.ClusterAPIPausedAnnotation) {
		return "", nil
	}
	return "paused by the annotation " + v1alpha1.ClusterAPIPausedAnnotation + ": remove it to resume", nil
}

const (
	// maxListed is the limit of the status's lists, and the most pods that a Node usually has.
	maxListed = 250
	// maxNamed is how many things a message names.
	maxNamed = 5
)

func nodeRef(ret *retirement) string { return "nodes/" + ret.Spec.NodeName }
