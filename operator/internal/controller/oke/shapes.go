package oke

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oracle/oci-go-sdk/v65/containerengine"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"

	"github.com/belay-k8s/belay/operator/api/v1alpha1"
)

// shape is a kind of machine, as ListShapes gives it.
type shape struct {
	Name     string  `json:"shape"`
	OCPUs    float32 `json:"ocpus"`
	MemoryGB float32 `json:"memoryInGBs"`
	GPUs     int     `json:"gpus"`
}

// ownShape returns what a pool says of its machines, and whether that and the overrides make ListShapes needless.
func ownShape(raw containerengine.NodePool, overrides v1alpha1.OKENodeTemplate) (s shape, enough bool) {
	s = shape{Name: text(raw.NodeShape)}.configured(raw.NodeShapeConfig)
	given := func(resource corev1.ResourceName) bool {
		_, ok := overrides.Capacity[resource]
		return ok
	}
	return s, (s.OCPUs > 0 || given(corev1.ResourceCPU)) && (s.MemoryGB > 0 || given(corev1.ResourceMemory)) &&
		(!strings.Contains(s.Name, "GPU") || given(gpuResource))
}

// configured returns a flexible shape at the size that a pool has chosen.
func (s shape) configured(config *containerengine.NodeShapeConfig) shape {
	if config != nil && config.Ocpus != nil {
		s.OCPUs = *config.Ocpus
	}
	if config != nil && config.MemoryInGBs != nil {
		s.MemoryGB = *config.MemoryInGBs
	}
	return s
}

// relistAfter is how soon a compartment is listed again for a shape that it lacked. A shape that is listed never changes.
const relistAfter = time.Hour

// shapes remembers ListShapes by compartment.
type shapes struct {
	listing singleflight.Group
	mu      sync.Mutex
	lists   map[string]shapeList
}

type shapeList struct {
	shapes []shape
	at     time.Time
}

func (s *shapes) find(ctx context.Context, now time.Time, cloud *cloud, compartment, name string) (shape, error) {
	_, err, _ := s.listing.Do(compartment, func() (any, error) {
		if _, found, at := s.lookUp(compartment, name); found || now.Sub(at) < relistAfter {
			return nil, nil
		}
		list, err := cloud.listShapes(ctx, compartment)
		if err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.lists[compartment] = shapeList{list, now}
		}
		return nil, err
	})
	if match, found, _ := s.lookUp(compartment, name); found {
		return match, nil
	}
	if err == nil {
		err = fmt.Errorf("compartment %s lists no shape %q", compartment, name)
	}
	return shape{}, err
}

func (s *shapes) lookUp(compartment, name string) (match shape, found bool, listed time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := s.lists[compartment]
	if i := slices.IndexFunc(list.shapes, func(s shape) bool { return s.Name == name }); i >= 0 {
		return list.shapes[i], true, list.at
	}
	return shape{}, false, list.at
}
