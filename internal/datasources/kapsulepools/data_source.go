// Package kapsulepools is the data source kubepool_kapsule_pools.
package kapsulepools

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule/specs"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/sources"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/status"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// New makes the data source.
func New() datasource.DataSource {
	return sources.New("kapsule_pools", sourceSchema, (*clients.Clients).Scaleway, read)
}

type model struct {
	ClusterID       types.String `tfsdk:"cluster_id"`
	Region          types.String `tfsdk:"region"`
	AutoscalingOnly types.Bool   `tfsdk:"autoscaling_only"`
	Pools           []pool       `tfsdk:"pools"`
}

type pool struct {
	ID            string       `tfsdk:"id"`
	Name          string       `tfsdk:"name"`
	NodeType      string       `tfsdk:"node_type"`
	Zone          types.String `tfsdk:"zone"`
	Status        types.String `tfsdk:"status"`
	ErrorMessage  types.String `tfsdk:"error_message"`
	Version       types.String `tfsdk:"version"`
	Autoscaling   bool         `tfsdk:"autoscaling"`
	Autohealing   bool         `tfsdk:"autohealing"`
	Size          int64        `tfsdk:"size"`
	MinSize       int64        `tfsdk:"min_size"`
	MaxSize       int64        `tfsdk:"max_size"`
	Tags          types.List   `tfsdk:"tags"`
	CreatedAt     types.String `tfsdk:"created_at"`
	UpdatedAt     types.String `tfsdk:"updated_at"`
	Specs         nodeSpecs    `tfsdk:"specs"`
	RolloutStatus types.Object `tfsdk:"rollout_status"`
}

type nodeSpecs struct {
	Source      string            `tfsdk:"source"`
	HourlyPrice types.Number      `tfsdk:"hourly_price"`
	Currency    types.String      `tfsdk:"currency"`
	Capacity    resources         `tfsdk:"capacity"`
	Allocatable resources         `tfsdk:"allocatable"`
	MaxPods     types.Int64       `tfsdk:"max_pods"`
	GPU         types.Int64       `tfsdk:"gpu"`
	GPULabel    types.String      `tfsdk:"gpu_label"`
	Labels      map[string]string `tfsdk:"labels"`
	Taints      []taint           `tfsdk:"taints"`
}

type resources struct {
	CPU          types.Number `tfsdk:"cpu"`
	Memory       types.Int64  `tfsdk:"memory"`
	LocalStorage types.Int64  `tfsdk:"local_storage"`
}

type taint struct {
	Key    string `tfsdk:"key"`
	Value  string `tfsdk:"value"`
	Effect string `tfsdk:"effect"`
}

func read(ctx context.Context, account *clients.Scaleway, config *model) diag.Diagnostics {
	cluster, err := account.DataSourceCluster(config.ClusterID.ValueString(), config.Region.ValueString())
	if err != nil {
		return diags.Error("Invalid cluster", err)
	}
	listed, warnings, err := account.Specs.Pools(ctx, cluster)
	if err != nil {
		return diags.Error("Cannot list the pools", err)
	}
	all := make([]*k8s.Pool, len(listed))
	for i, p := range listed {
		all[i] = p.Pool
	}
	config.Pools = []pool{}
	for _, p := range listed {
		if p.Autoscaling || !config.AutoscalingOnly.ValueBool() {
			out := newPool(cluster, p)
			out.RolloutStatus = status.Value(kapsule.ProgressOf(p.Pool, all))
			config.Pools = append(config.Pools, out)
		}
	}
	return diags.Problems(warnings...)
}

func newPool(cluster kapsule.Cluster, p specs.Pool) pool {
	out := pool{
		ID: cluster.Region.String() + "/" + p.ID, Name: p.Name, NodeType: scaleway.InstanceType(p.NodeType), Zone: values.String(p.Zone.String()),
		Status: values.String(string(p.Status)), ErrorMessage: values.String(pick.Value(p.ErrorMessage)),
		Version: values.String(p.Version), Autoscaling: p.Autoscaling, Autohealing: p.Autohealing,
		Size: int64(p.Size), MinSize: int64(p.MinSize), MaxSize: int64(p.MaxSize), Tags: values.List(ownership.UserTags(p.Tags)),
		CreatedAt: values.Time(pick.Value(p.CreatedAt)), UpdatedAt: values.Time(pick.Value(p.UpdatedAt)), Specs: newSpecs(p.Specs),
	}
	if catalog.IsExternal(p.NodeType) {
		out.NodeType = catalog.ExternalType
	}
	return out
}

func newSpecs(s specs.Specs) nodeSpecs {
	out := nodeSpecs{
		Source: string(s.Source), HourlyPrice: computed.Decimal(s.HourlyPrice), Currency: computed.Currency(s.HourlyPrice, catalog.Currency),
		Capacity: newResources(s.Capacity), Allocatable: newResources(s.Allocatable),
		MaxPods: values.Positive(s.MaxPods), GPULabel: values.String(s.GPULabel), Labels: s.Labels, Taints: []taint{},
	}
	if s.Known() {
		out.GPU = types.Int64Value(s.GPU)
	}
	for _, t := range s.Taints {
		out.Taints = append(out.Taints, taint(t))
	}
	return out
}

func newResources(r specs.Resources) resources {
	out := resources{Memory: values.Positive(r.Memory), LocalStorage: values.Positive(r.Storage)}
	if r.MilliCPU > 0 {
		out.CPU = values.Number(decimal.New(r.MilliCPU, -3))
	}
	return out
}
