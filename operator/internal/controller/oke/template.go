package oke

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const (
	gpuResource      = corev1.ResourceName("nvidia.com/gpu")
	faultDomainLabel = "oci.oraclecloud.com/fault-domain"
	storageTag       = "cluster-autoscaler/node-ephemeral-storage"
	podsPerNode      = 110
)

var (
	armShape  = regexp.MustCompile(`\.A\d+\.`)
	taintFlag = regexp.MustCompile(`--register-with-taints[= ]["']?([^-\s"'][^\s"']*)`)
)

// templateNode returns what a new node of the pool would look like. With an error it lacks only what the error names.
func templateNode(r *reading, s shape, overrides v1alpha1.OKENodeTemplate) (*corev1.Node, error) {
	s = s.configured(r.raw.NodeShapeConfig)
	name := "template-" + r.id[max(len(r.id)-12, strings.LastIndex(r.id, ".")+1):]
	n := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: templateLabels(r, s, name), Annotations: map[string]string{poolAnnotation: r.id}},
		Spec:       corev1.NodeSpec{Taints: parseTaints(r.raw.NodeMetadata["kubelet-extra-args"])},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	maps.Copy(n.Labels, overrides.Labels)

	threads := 2.0
	if strings.Contains(s.Name, ".A1.") {
		threads = 1
	}
	capacity := corev1.ResourceList{
		corev1.ResourcePods:   *resource.NewQuantity(podsPerNode, resource.DecimalSI),
		corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(float64(s.OCPUs)*threads*1000), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(float64(s.MemoryGB)*(1<<30)), resource.BinarySI),
	}
	if s.GPUs > 0 {
		capacity[gpuResource] = *resource.NewQuantity(int64(s.GPUs), resource.DecimalSI)
	}
	maps.Copy(capacity, overrides.Capacity.DeepCopy())
	var err error
	if tag, ok := r.raw.FreeformTags[storageTag]; ok && capacity.StorageEphemeral().IsZero() {
		if storage, bad := resource.ParseQuantity(tag); bad == nil {
			capacity[corev1.ResourceEphemeralStorage] = storage
		} else {
			err = fmt.Errorf("the pool's tag %s is %q, which is no quantity such as 50Gi", storageTag, tag)
		}
	}
	n.Status.Capacity, n.Status.Allocatable = capacity, capacity.DeepCopy()
	maps.Copy(n.Status.Allocatable, overrides.Allocatable.DeepCopy())

	if gpus := capacity[gpuResource]; !gpus.IsZero() {
		addTaint(n, corev1.Taint{Key: string(gpuResource), Effect: corev1.TaintEffectNoSchedule})
	}
	for _, taint := range overrides.Taints {
		n.Spec.Taints = append(slices.DeleteFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }), taint)
	}
	return n, err
}

func templateLabels(r *reading, s shape, hostname string) map[string]string {
	arch := "amd64"
	if armShape.MatchString(s.Name) && !strings.Contains(s.Name, "GPU") { // VM.GPU.A10.1 is named after its GPU
		arch = "arm64"
	}
	labels := map[string]string{
		corev1.LabelOSStable: "linux", corev1.LabelArchStable: arch, corev1.LabelHostname: hostname,
		corev1.LabelInstanceTypeStable: s.Name, corev1.LabelInstanceType: s.Name,
	}
	if fields := strings.Split(r.id, "."); len(fields) > 3 {
		labels[corev1.LabelTopologyRegion], labels[corev1.LabelFailureDomainBetaRegion] = fields[3], fields[3]
	}
	if config := r.raw.NodeConfigDetails; config != nil && len(config.PlacementConfigs) > 0 {
		placement := config.PlacementConfigs[0]
		if _, zone, ok := strings.Cut(text(placement.AvailabilityDomain), ":"); ok {
			labels[corev1.LabelTopologyZone], labels[corev1.LabelFailureDomainBetaZone] = zone, zone
		}
		if len(placement.FaultDomains) > 0 {
			labels[faultDomainLabel] = placement.FaultDomains[0]
		}
	}
	for _, label := range r.raw.InitialNodeLabels {
		if key := text(label.Key); key != "" {
			labels[key] = text(label.Value)
		}
	}
	return labels
}

// parseTaints reads key[=value]:effect from each --register-with-taints among a kubelet's arguments.
func parseTaints(args string) (taints []corev1.Taint) {
	for _, match := range taintFlag.FindAllStringSubmatch(args, -1) {
		for spec := range strings.SplitSeq(match[1], ",") {
			if pair, effect, ok := strings.Cut(spec, ":"); ok {
				key, value, _ := strings.Cut(pair, "=")
				taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
			}
		}
	}
	return taints
}

func addTaint(n *corev1.Node, taint corev1.Taint) {
	if !slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
		n.Spec.Taints = append(n.Spec.Taints, taint)
	}
}
