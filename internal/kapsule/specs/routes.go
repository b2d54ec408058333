package specs

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	"github.com/scaleway/scaleway-sdk-go/scw"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// routeTimeout keeps a route that nothing depends on from holding up a plan.
const routeTimeout = 10 * time.Second

// template is what cluster-autoscaler is told about a pool's nodes. The unit of its CPU is not known.
type template struct {
	poolID, gpuLabel      string
	capacity, allocatable amounts
	metadata
}

type amounts struct {
	CPU     int64 `json:"cpu"`
	Memory  int64 `json:"memory"`
	Storage int64 `json:"ephemeral-storage"`
	Pods    int64 `json:"pods"`
	GPU     int64 `json:"nvidia.com/gpu"`
}

type metadata struct {
	Price  decimal.Decimal   `json:"node_price_per_hour"`
	Labels map[string]string `json:"labels"`
	// Taints maps a key to "value:Effect" or "Effect".
	Taints map[string]string `json:"taints"`
}

func (m metadata) taints() []kubemeta.Taint {
	var taints []kubemeta.Taint
	for key, text := range m.Taints {
		taint := kubemeta.Taint{Key: key, Effect: text}
		if i := strings.LastIndex(text, ":"); i >= 0 {
			taint.Value, taint.Effect = text[:i], text[i+1:]
		}
		if kubemeta.CheckEffect(taint.Effect) == nil {
			taints = append(taints, taint)
		}
	}
	return taints
}

// newPool is an item of the route that cluster-autoscaler uses since 1.35.
type newPool struct {
	ID          string  `json:"id"`
	Capacity    amounts `json:"capacity"`
	Allocatable amounts `json:"allocatable"`
	metadata
}

func (p newPool) template() template {
	return template{p.ID, "k8s.scw.cloud/gpu", p.Capacity, p.Allocatable, p.metadata}
}

// oldPool is an item of the route that it used before.
type oldPool struct {
	Pool struct {
		ID string `json:"id"`
	} `json:"pool"`
	Specs struct {
		CPUCapacity        int64 `json:"cpu_capacity"`
		MemoryCapacity     int64 `json:"memory_capacity"`
		StorageCapacity    int64 `json:"local_storage_capacity"`
		CPUAllocatable     int64 `json:"cpu_allocatable"`
		MemoryAllocatable  int64 `json:"memory_allocatable"`
		StorageAllocatable int64 `json:"local_storage_allocatable"`
		MaxPods            int64 `json:"max_pods"`
		GPU                int64 `json:"gpu"`
		metadata
	} `json:"specs"`
}

func (p oldPool) template() template {
	s := p.Specs
	return template{
		poolID: p.Pool.ID, gpuLabel: scaleway.LabelPrefix + "gpu", metadata: s.metadata,
		capacity:    amounts{s.CPUCapacity, s.MemoryCapacity, s.StorageCapacity, s.MaxPods, s.GPU},
		allocatable: amounts{CPU: s.CPUAllocatable, Memory: s.MemoryAllocatable, Storage: s.StorageAllocatable},
	}
}

// readTemplates gives templates by pool ID. Neither route is public, so any failure only means that there are none.
func (r *Reader) readTemplates(ctx context.Context, list poolList) (map[string]template, error) {
	templates, err := readRoute[newPool](ctx, r.client, list.cluster, "autoscaler/clusters/%s/pools")
	if err != nil {
		var oldErr error
		if templates, oldErr = readRoute[oldPool](ctx, r.client, list.cluster, "clusters/%s/pools-autoscaler"); oldErr != nil {
			tflog.Debug(ctx, fmt.Sprintf("node specs come from the catalog: %v; %v", err, oldErr))
		}
	}
	return templates, ctx.Err()
}

func readRoute[Item interface{ template() template }](ctx context.Context, client *scaleway.Client, cluster kapsule.Cluster, route string) (map[string]template, error) {
	ctx, cancel := context.WithTimeout(ctx, routeTimeout)
	defer cancel()
	path := fmt.Sprintf("/k8s/v1/regions/%s/"+route, cluster.Region, cluster.ID)
	poolID := func(item Item) string { return item.template().poolID }
	items, err := cloudapi.List(ctx, poolID, func(ctx context.Context, page int32) (cloudapi.Page[Item], error) {
		var answer struct {
			Pools []Item `json:"pools"`
			Total int    `json:"total_count"`
		}
		err := client.Send(ctx, "read "+path, &scw.ScalewayRequest{
			Method: http.MethodGet, Path: path,
			Query: url.Values{"page": {strconv.Itoa(int(page))}, "page_size": {strconv.Itoa(cloudapi.PageSize)}},
		}, &answer)
		return cloudapi.Page[Item]{Items: answer.Pools, Total: answer.Total}, err
	})
	templates := make(map[string]template, len(items))
	for _, item := range items {
		templates[poolID(item)] = item.template()
	}
	return templates, err
}
