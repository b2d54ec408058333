// Package scaleupplan is the data source kubepool_scale_up_plan.
package scaleupplan

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule/scaleup"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/sources"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// New makes the data source.
func New() datasource.DataSource {
	return sources.New("scale_up_plan", sourceSchema, (*clients.Clients).Scaleway, read)
}

type model struct {
	Workloads          []workload                `tfsdk:"workloads"`
	ClusterID          types.String              `tfsdk:"cluster_id"`
	Region             types.String              `tfsdk:"region"`
	NodeTypes          types.Set                 `tfsdk:"node_types"`
	Zone               types.String              `tfsdk:"zone"`
	NodeLabels         types.Map                 `tfsdk:"node_labels"`
	RootVolumeSizeInGB types.Int64               `tfsdk:"root_volume_size_in_gb"`
	KapsuleOnly        types.Bool                `tfsdk:"kapsule_only"`
	Reserved           types.Map                 `tfsdk:"reserved"`
	Limits             types.Map                 `tfsdk:"limits"`
	Duration           types.String              `tfsdk:"duration"`
	Expander           types.String              `tfsdk:"expander"`
	Priorities         map[string][]types.String `tfsdk:"priorities"`
	MaxLeftOver        types.Int64               `tfsdk:"max_left_over"`
	Options            []option                  `tfsdk:"options"`
	Choice             *option                   `tfsdk:"choice"`
	Spread             *spread                   `tfsdk:"spread"`
}

type option struct {
	Name                 string       `tfsdk:"name"`
	PoolID               types.String `tfsdk:"pool_id"`
	NodeType             string       `tfsdk:"node_type"`
	Nodes                int64        `tfsdk:"nodes"`
	Fits                 bool         `tfsdk:"fits"`
	PodsPlaced           int64        `tfsdk:"pods_placed"`
	PodsLeftOver         int64        `tfsdk:"pods_left_over"`
	LeftOver             types.List   `tfsdk:"left_over"`
	Waste                types.Number `tfsdk:"waste"`
	NodeHourly           types.Number `tfsdk:"node_hourly"`
	Cost                 types.Number `tfsdk:"cost"`
	Currency             types.String `tfsdk:"currency"`
	AllocatableEstimated bool         `tfsdk:"allocatable_estimated"`
}

func read(ctx context.Context, account *clients.Scaleway, config *model) diag.Diagnostics {
	request, problems := config.request()
	problems.Append(diags.Error("Invalid cluster", config.locate(account, &request))...)
	if problems.HasError() {
		return problems
	}
	plan, err := scaleup.Planner{Kapsule: account.Kapsule, Specs: account.Specs, Catalog: account.Catalog}.Plan(ctx, request)
	if err != nil {
		return diags.Error("Cannot plan the scale-up", err)
	}
	listed := config.listedPerOption()
	problems.Append(diags.Problems(warnOfLongLists(plan.Options, listed)...)...)
	problems.Append(diags.Problems(plan.Warnings...)...)
	region, span := scaleway.RegionOf(request.Zone), values.Duration(config.Duration, time.Hour)
	config.Options = make([]option, len(plan.Options))
	for i, o := range plan.Options {
		config.Options[i] = newOption(o, region, span, listed)
	}
	if plan.Choice != nil {
		config.Choice = new(newOption(*plan.Choice, region, span, packing.MaxWorkloads))
	}
	config.Spread = newSpread(plan.Spread, region, span)
	return problems
}

// locate sets the request's cluster and zone, which are always in one region.
func (m model) locate(account *clients.Scaleway, r *scaleup.Request) error {
	zone, region := scw.Zone(m.Zone.ValueString()), cmp.Or(scw.Region(m.Region.ValueString()), account.Region)
	switch clusterID := m.ClusterID.ValueString(); {
	case clusterID == "" && len(r.NodeTypes) > 0:
		r.Zone = cmp.Or(zone, account.ZoneIn(region))
		return nil
	case clusterID == "" && account.ClusterID == "":
		return problem.Errorf("cluster_id", "Nothing to scale up", "Set cluster_id to try a cluster's pools, node_types to try new ones, or both.")
	}
	cluster, err := account.DataSourceCluster(m.ClusterID.ValueString(), m.Region.ValueString())
	if err != nil {
		return err
	}
	r.Cluster, r.Zone = &cluster, cmp.Or(zone, account.ZoneIn(cluster.Region))
	if scaleway.RegionOf(r.Zone) != cluster.Region {
		return problem.Errorf("zone", "The zone is not in the cluster's region",
			"The cluster is taken to be in %s. Choose one of its zones, or write cluster_id as region/uuid.", cluster.Region)
	}
	return nil
}

// newOption puts no more than listed workloads in left_over. Every other attribute covers them all.
func newOption(o packing.Option, region scw.Region, span time.Duration, listed int) option {
	const wasteDecimals = 4
	out := option{
		Name: o.Name, PoolID: poolID(o, region), NodeType: o.NodeType, Nodes: o.Nodes, Fits: len(o.LeftOver) == 0,
		PodsPlaced: o.Placed, PodsLeftOver: o.PodsLeftOver(), LeftOver: leftOverList(o.LeftOver[:min(len(o.LeftOver), listed)]),
		NodeHourly: computed.Decimal(o.HourlyPrice), Cost: computed.Decimal(o.Cost(span)), Currency: computed.Currency(o.HourlyPrice, catalog.Currency),
		AllocatableEstimated: o.Estimated,
	}
	if o.Waste != nil {
		out.Waste = values.Number(decimal.NewFromBigRat(o.Waste, wasteDecimals))
	}
	return out
}
