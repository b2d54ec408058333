// Package specs says what the nodes of a Kapsule pool are like: price,
// resources, labels and taints.
package specs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// Source is where the figures of a Specs come from.
type Source string

// The sources.
const (
	FromAutoscaler Source = "autoscaler"
	FromCatalog    Source = "catalog"
)

// Resources of one node. Zero means that the source does not tell. Memory and Storage are bytes.
type Resources struct {
	MilliCPU, Memory, Storage int64
}

// Specs describes one node of a pool.
type Specs struct {
	Source      Source
	HourlyPrice *decimal.Decimal
	// Allocatable is only ever what the autoscaler's routes report.
	Capacity, Allocatable Resources
	// MaxPods is 0 when it is not known.
	MaxPods  int64
	GPU      int64
	GPULabel string
	Labels   map[string]string
	// Taints are sorted. Startup taints are left out, since nodes shed them.
	Taints []kubemeta.Taint
}

// Known reports whether the source tells what the machine is. It does not for an external or withdrawn type.
func (s Specs) Known() bool { return s.Capacity.MilliCPU > 0 }

// Pool is a pool with the specs of its nodes.
type Pool struct {
	*k8s.Pool
	// Type is nil when the zone does not list it, or the key may not read Instance types.
	Type  *catalog.Type
	Specs Specs
}

// Reader shares its reads among the data sources of a run.
type Reader struct {
	client    *scaleway.Client
	kapsule   *kapsule.Service
	catalog   *catalog.Catalog
	templates *cloudapi.Shared[poolList, map[string]template]
}

// poolList names one read of a cluster's pools by the address of its first, so
// that the templates are read again whenever a write has the pools read again.
type poolList struct {
	cluster kapsule.Cluster
	first   *k8s.Pool
}

// New makes no request.
func New(client *scaleway.Client, service *kapsule.Service, types *catalog.Catalog) *Reader {
	r := &Reader{client: client, kapsule: service, catalog: types}
	r.templates = cloudapi.NewShared(r.readTemplates)
	return r
}

// Pools lists a cluster's pools by name. It warns of prices that could not be read.
func (r *Reader) Pools(ctx context.Context, cluster kapsule.Cluster) (pools []Pool, warnings []problem.Problem, err error) {
	listed, err := r.kapsule.Pools(ctx, cluster)
	if err != nil || len(listed) == 0 {
		return nil, nil, err
	}
	templates, err := r.templates.Get(ctx, poolList{cluster, listed[0]})
	if err != nil {
		return nil, nil, err
	}
	listings := map[scw.Zone]catalog.Listing{}
	for _, pool := range listed {
		if pool.Status == k8s.PoolStatusDeleted {
			continue
		}
		listing, read := listings[pool.Zone]
		if !read && !catalog.IsExternal(pool.NodeType) {
			listing, err = r.catalog.List(ctx, pool.Zone)
			if err != nil && !cloudapi.IsForbidden(err) {
				return nil, nil, err
			}
			listings[pool.Zone] = listing
			warnings = append(warnings, listing.Warnings...)
		}
		t := listing.Find(pool.NodeType)
		specs := describe(pool, t, templates[pool.ID])
		specs.HourlyPrice = cmp.Or(specs.HourlyPrice, listing.Price(pool.NodeType))
		pools = append(pools, Pool{pool, t, specs})
	}
	slices.SortFunc(pools, func(a, b Pool) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return pools, warnings, nil
}

func describe(pool *k8s.Pool, t *catalog.Type, tpl template) Specs {
	s := Specs{Source: FromCatalog}
	if t != nil {
		s.HourlyPrice, s.GPU = t.HourlyPrice, t.GPU
		s.Capacity = Resources{MilliCPU: t.CPU * 1000, Memory: t.Memory}
	}
	if pool.RootVolumeSize != nil {
		s.Capacity.Storage = int64(*pool.RootVolumeSize)
	}
	if pods, err := strconv.ParseUint(pool.KubeletArgs["maxPods"], 10, 16); err == nil {
		s.MaxPods = int64(pods)
	}
	s.adopt(tpl)
	s.Labels, s.Taints = labelsAndTaints(pool, tpl)
	return s
}

// adopt takes the template's figures, unless they are missing or the catalog contradicts its CPU.
func (s *Specs) adopt(tpl template) {
	milliCPU := settleCPU(tpl.capacity.CPU, s.Capacity.MilliCPU)
	if milliCPU <= 0 || tpl.capacity.Memory <= 0 {
		return
	}
	s.Source = FromAutoscaler
	s.Capacity = Resources{milliCPU, tpl.capacity.Memory, cmp.Or(max(0, tpl.capacity.Storage), s.Capacity.Storage)}
	within := func(amount, capacity int64) int64 {
		if amount < 0 || amount > capacity {
			return 0
		}
		return amount
	}
	cpu := tpl.allocatable.CPU
	if cpu > 0 && cpu <= milliCPU/1000 {
		cpu *= 1000
	}
	s.Allocatable = Resources{within(cpu, milliCPU), within(tpl.allocatable.Memory, s.Capacity.Memory), within(tpl.allocatable.Storage, s.Capacity.Storage)}
	s.MaxPods = max(0, cmp.Or(tpl.allocatable.Pods, tpl.capacity.Pods, s.MaxPods))
	if s.GPU = max(0, cmp.Or(tpl.capacity.GPU, s.GPU)); s.GPU > 0 {
		s.GPULabel = tpl.gpuLabel
	}
	// Where the two prices are one float32, the catalog has the exact digits.
	price := catalog.UsablePrice(tpl.Price)
	if price != nil && (s.HourlyPrice == nil || float32(price.InexactFloat64()) != float32(s.HourlyPrice.InexactFloat64())) {
		s.HourlyPrice = price
	}
}

// settleCPU gives the millicores that a figure in cores or in millicores stands for, or 0.
func settleCPU(figure, catalogMilliCPU int64) int64 {
	switch {
	case catalogMilliCPU > 0 && (figure == catalogMilliCPU || figure == catalogMilliCPU/1000):
		return catalogMilliCPU
	case catalogMilliCPU > 0 || figure <= 0:
		return 0
	case figure < 1000:
		// With no catalog entry to go by: no machine has a thousand cores, or less than one.
		return figure * 1000
	}
	return figure
}

// labelsAndTaints lets native fields win over tags, and tags over the template.
func labelsAndTaints(pool *k8s.Pool, tpl template) (map[string]string, []kubemeta.Taint) {
	tagLabels, tagTaints := scaleway.FromTags(slices.DeleteFunc(slices.Clone(pool.Tags), ownership.Reserved))
	labels := map[string]string{scaleway.LabelPrefix + "pool": pool.ID, scaleway.LabelPrefix + "pool-name": pool.Name}
	for _, source := range []map[string]string{tpl.Labels, tagLabels, pool.Labels} {
		maps.Copy(labels, source)
	}

	var own []kubemeta.Taint
	for _, taint := range pool.Taints {
		own = append(own, kubemeta.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
	}
	return labels, kubemeta.MergeTaints(tpl.taints(), tagTaints, own)
}
