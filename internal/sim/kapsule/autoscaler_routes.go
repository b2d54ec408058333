package kapsule

import (
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// cluster-autoscaler's own routes were never recorded. Their shapes come from
// its client, and these reservations are made up.
const (
	ReservedMillicores = 100
	ReservedMemory     = catalog.GiB * 3 / 4
	ReservedStorage    = 2 * catalog.GB

	defaultMaxPods = 110
	gpuLabel       = "k8s.scw.cloud/gpu"
)

func (k *Kapsule) autoscalerRoute(generation core.Routes, h core.Handler) core.Handler {
	return func(r *core.Request) (any, error) {
		switch k.world.Modes.AutoscalerRoutes {
		case generation, core.RoutesBoth:
			return h(r)
		case core.RoutesForbidden:
			return nil, core.PermissionsDenied("cluster", "read")
		default:
			return nil, core.Message(http.StatusNotFound, "Not Found")
		}
	}
}

type resources struct {
	CPU     uint64 `json:"cpu"`
	Memory  uint64 `json:"memory"`
	Storage uint64 `json:"ephemeral-storage"`
	Pods    uint64 `json:"pods"`
	GPUs    uint64 `json:"nvidia.com/gpu,omitempty"`
}

// template is what both generations say about a pool's nodes besides resources.
type template struct {
	Price  json.Number       `json:"node_price_per_hour"`
	Labels map[string]string `json:"labels"`
	Taints map[string]string `json:"taints"`
}

// specs leaves out the labels and taints that tags give: whether the real routes have them is unknown.
// They show once ConvertTags has made them native.
func (k *Kapsule) specs(p *pool, gpuKey string) (tpl template, capacity resources, allocatable *resources) {
	tpl = template{Price: "0", Labels: k.standardLabels(p), Taints: map[string]string{}}
	// The autoscaler names its template Node after this label.
	tpl.Labels["kubernetes.io/hostname"] = nodeName(p.cluster.Name, p.Name, p.ID)
	maps.Copy(tpl.Labels, p.Labels)
	tpl.Labels["k8s.scaleway.com/pool"], tpl.Labels["k8s.scaleway.com/pool-name"] = p.ID, p.Name
	for _, t := range p.Taints {
		tpl.Taints[t.Key] = strings.TrimPrefix(t.Value+":"+t.Effect, ":")
	}
	t, sold := k.catalog.Lookup(p.Zone, p.NodeType)
	if !sold {
		return tpl, capacity, nil
	}
	tpl.Price = t.HourlyPrice
	if t.GPUs > 0 {
		tpl.Labels[gpuKey] = "true"
	}
	capacity = resources{CPU: t.CPUs, Memory: t.RAM, Storage: p.RootVolumeSize, Pods: p.maxPods(), GPUs: t.GPUs}
	free := capacity
	free.Memory, free.Storage = free.Memory-ReservedMemory, free.Storage-ReservedStorage
	if k.world.Modes.AutoscalerCPU == core.Millicores {
		capacity.CPU, free.CPU = t.CPUs*1000, t.CPUs*1000-ReservedMillicores
	}
	if k.world.Modes.AutoscalerAllocatable == core.Off {
		return tpl, capacity, nil
	}
	return tpl, capacity, &free
}

func (p *pool) maxPods() uint64 {
	pods, err := strconv.ParseUint(p.KubeletArgs["maxPods"], 10, 16)
	if err != nil {
		return defaultMaxPods
	}
	return pods
}

// autoscalerPool is a pool as the new routes show it.
type autoscalerPool struct {
	Pool
	// These two hide the pool's fields of the same names.
	Labels      map[string]string `json:"labels"`
	Taints      map[string]string `json:"taints"`
	Price       json.Number       `json:"node_price_per_hour"`
	Capacity    resources         `json:"capacity"`
	Allocatable *resources        `json:"allocatable,omitempty"`
}

func (k *Kapsule) showToAutoscaler(p *pool) autoscalerPool {
	tpl, capacity, allocatable := k.specs(p, gpuLabel)
	return autoscalerPool{p.view(), tpl.Labels, tpl.Taints, tpl.Price, capacity, allocatable}
}

func (k *Kapsule) listAutoscalerPools(r *core.Request, c *cluster) (any, error) {
	r.ResponseHeader.Set("Cache-Control", "max-age=60")
	return listPoolsAs(k, r, c, k.showToAutoscaler)
}

// resizeForAutoscaler answers in the form of the list, since the autoscaler reads both into one type.
func (k *Kapsule) resizeForAutoscaler(r *core.Request, p *pool) (any, error) {
	if _, err := k.changePool(k.updatePool)(r); err != nil {
		return nil, err
	}
	return k.showToAutoscaler(p), nil
}

func (k *Kapsule) listOldAutoscalerPools(r *core.Request, c *cluster) (any, error) {
	type specs struct {
		template
		MaxPods            uint64 `json:"max_pods"`
		GPUs               uint64 `json:"gpu"`
		CPUCapacity        uint64 `json:"cpu_capacity"`
		MemoryCapacity     uint64 `json:"memory_capacity"`
		StorageCapacity    uint64 `json:"local_storage_capacity"`
		CPUAllocatable     uint64 `json:"cpu_allocatable,omitempty"`
		MemoryAllocatable  uint64 `json:"memory_allocatable,omitempty"`
		StorageAllocatable uint64 `json:"local_storage_allocatable,omitempty"`
	}
	type pair struct {
		Pool  Pool  `json:"pool"`
		Specs specs `json:"specs"`
	}
	return listPoolsAs(k, r, c, func(p *pool) pair {
		tpl, capacity, allocatable := k.specs(p, "k8s.scaleway.com/gpu")
		var free resources
		wire.Set(&free, allocatable)
		return pair{k.show(p), specs{tpl, capacity.Pods, capacity.GPUs, capacity.CPU, capacity.Memory, capacity.Storage, free.CPU, free.Memory, free.Storage}}
	})
}
