package workloads

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
)

const gpuResource corev1.ResourceName = "nvidia.com/gpu"

// Resources are amounts on a Node or for a pod.
type Resources struct {
	packing.Resources
	// Other holds huge pages and the extended resources apart from NVIDIA's GPUs.
	Other map[corev1.ResourceName]int64
}

// ResourcesOf converts a list of quantities.
func ResourcesOf(list corev1.ResourceList) Resources {
	var r Resources
	for name, quantity := range list {
		switch name {
		case corev1.ResourceCPU:
			r.MilliCPU = quantity.MilliValue()
		case corev1.ResourceMemory:
			r.Memory = quantity.Value()
		case corev1.ResourceEphemeralStorage:
			r.Storage = quantity.Value()
		case corev1.ResourcePods:
			r.Pods = quantity.Value()
		case gpuResource:
			r.GPU = quantity.Value()
		default:
			if r.Other == nil {
				r.Other = map[corev1.ResourceName]int64{}
			}
			r.Other[name] = quantity.Value()
		}
	}
	return r
}

// Extended names the extended resources of which there is any, such as GPUs. A device plugin offers those some time after its Node is Ready.
func (r Resources) Extended() (names []string) {
	if r.GPU > 0 {
		names = append(names, string(gpuResource))
	}
	for name, amount := range r.Other {
		if amount > 0 && strings.Contains(string(name), "/") {
			names = append(names, string(name))
		}
	}
	slices.Sort(names)
	return names
}

// less returns what is left once a pod has its requests.
func (r Resources) less(requests Resources) Resources {
	r.Resources = r.Less(1, requests.Resources)
	if len(requests.Other) > 0 && r.Other != nil {
		r.Other = maps.Clone(r.Other)
		for name, amount := range requests.Other {
			r.Other[name] = max(r.Other[name]-amount, 0)
		}
	}
	return r
}

// Lacks names a resource of which a pod asks more than there is. It is empty if the pod fits.
func (r *Resources) Lacks(requests *Resources) corev1.ResourceName {
	switch {
	case requests.MilliCPU > r.MilliCPU:
		return corev1.ResourceCPU
	case requests.Memory > r.Memory:
		return corev1.ResourceMemory
	case requests.Storage > r.Storage:
		return corev1.ResourceEphemeralStorage
	case requests.GPU > r.GPU:
		return gpuResource
	case requests.Pods > r.Pods:
		return corev1.ResourcePods
	}
	// The first name in the alphabet is chosen, so that a message does not change from run to run.
	var first corev1.ResourceName
	for name, amount := range requests.Other {
		if amount > r.Other[name] && (first == "" || name < first) {
			first = name
		}
	}
	return first
}
