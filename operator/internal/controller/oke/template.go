package oke

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/oracle/oci-go-sdk/v65/containerengine"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

const (
	gpuResource      = corev1.ResourceName("nvidia.com/gpu")
	faultDomainLabel = "oci.oraclecloud.com/fault-domain"
	storageTag       = "cluster-autoscaler/node-ephemeral-storage"
	// These are OKE's defaults.
	podsPerNode  = 110
	bootVolumeGB = 50
	maxUserData  = 1 << 20
)

var (
	armShape  = regexp.MustCompile(`\.A\d+\.`)
	taintFlag = regexp.MustCompile(`--register-with-taints[= ]\\?["']?([\w$][-\w./=:,${}]*)`)
	podsFlag  = regexp.MustCompile(`--max-pods[= ]\\?["']?(\d{1,6})`)
	comment   = regexp.MustCompile(`(?m)^\s*#.*$`)
)

// tail returns the end of an OCID, which is enough to tell it from others.
func tail(ocid string) string { return ocid[max(len(ocid)-12, strings.LastIndex(ocid, ".")+1):] }

// emptyNode is a template that no pod fits on.
func emptyNode(poolID string) *corev1.Node {
	name := "template-" + tail(poolID)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}, Annotations: map[string]string{poolAnnotation: poolID}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

// templateNode returns what a new node of the pool would look like. With an error it lacks only what the error names.
func templateNode(r *reading, s shape, overrides v1alpha1.OKENodeTemplate) (*corev1.Node, error) {
	s = s.configured(r.raw.NodeShapeConfig)
	n, args := emptyNode(r.id), kubeletArguments(r.raw.NodeMetadata)
	n.Labels, n.Spec.Taints = templateLabels(r, s, n.Name), parseTaints(args)
	maps.Copy(n.Labels, overrides.Labels)

	threads := 2.0
	if strings.Contains(s.Name, ".A1.") {
		threads = 1
	}
	capacity := corev1.ResourceList{
		corev1.ResourcePods:             *resource.NewQuantity(maxPods(r.raw, args), resource.DecimalSI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(bootVolume(r.raw)<<30, resource.BinarySI),
		corev1.ResourceCPU:              *resource.NewMilliQuantity(int64(float64(s.OCPUs)*threads*1000), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(int64(float64(s.MemoryGB)*(1<<30)), resource.BinarySI),
	}
	if s.GPUs > 0 {
		capacity[gpuResource] = *resource.NewQuantity(int64(s.GPUs), resource.DecimalSI)
	}
	maps.Copy(capacity, overrides.Capacity.DeepCopy())
	var err error
	if tag, ok := r.raw.FreeformTags[storageTag]; ok && overrides.Capacity.StorageEphemeral().IsZero() {
		if storage, bad := resource.ParseQuantity(strings.ReplaceAll(tag, " ", "")); bad == nil {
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

func bootVolume(raw containerengine.NodePool) (gigabytes int64) {
	source, _ := raw.NodeSourceDetails.(containerengine.NodeSourceViaImageDetails)
	return ptr.Deref(source.BootVolumeSizeInGBs, bootVolumeGB)
}

// maxPods is the lower of what the pool's network has addresses for, and what its kubelets accept.
func maxPods(raw containerengine.NodePool, args string) int64 {
	var limits []int64
	if raw.NodeConfigDetails != nil {
		network, _ := raw.NodeConfigDetails.NodePoolPodNetworkOptionDetails.(containerengine.OciVcnIpNativeNodePoolPodNetworkOptionDetails)
		if network.MaxPodsPerNode != nil {
			limits = append(limits, int64(*network.MaxPodsPerNode))
		}
	}
	if match := podsFlag.FindStringSubmatch(args); match != nil {
		limit, _ := strconv.ParseInt(match[1], 10, 64) // it is a few digits
		limits = append(limits, limit)
	}
	if len(limits) == 0 {
		return podsPerNode
	}
	return slices.Min(limits)
}

// kubeletArguments returns the texts that may hold a kubelet's flags: OKE's own setting, and the cloud-init script.
func kubeletArguments(metadata map[string]string) string {
	script, _ := base64.StdEncoding.DecodeString(metadata["user_data"]) // of a damaged one, what can be read
	if unzipped, err := gzip.NewReader(bytes.NewReader(script)); err == nil {
		script, _ = io.ReadAll(io.LimitReader(unzipped, maxUserData))
	}
	return metadata["kubelet-extra-args"] + "\n" + string(comment.ReplaceAll(script, nil))
}

// parseTaints reads key[=value]:effect from each --register-with-taints among a kubelet's arguments.
func parseTaints(args string) (taints []corev1.Taint) {
	for _, match := range taintFlag.FindAllStringSubmatch(args, -1) {
		for spec := range strings.SplitSeq(match[1], ",") {
			pair, effect, ok := strings.Cut(spec, ":")
			key, value, _ := strings.Cut(pair, "=")
			taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
			if ok && !strings.Contains(spec, "$") && !slices.Contains(taints, taint) { // a script's variables are unknown here
				taints = append(taints, taint)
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
