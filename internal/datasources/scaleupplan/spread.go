package scaleupplan

import (
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
)

type spread struct {
	Fits         bool         `tfsdk:"fits"`
	Nodes        int64        `tfsdk:"nodes"`
	PodsLeftOver int64        `tfsdk:"pods_left_over"`
	Cost         types.Number `tfsdk:"cost"`
	Currency     types.String `tfsdk:"currency"`
	Pools        []spreadStep `tfsdk:"pools"`
}

type spreadStep struct {
	Name       string       `tfsdk:"name"`
	PoolID     types.String `tfsdk:"pool_id"`
	NodeType   string       `tfsdk:"node_type"`
	Nodes      int64        `tfsdk:"nodes"`
	PodsPlaced int64        `tfsdk:"pods_placed"`
}

func newSpread(s packing.Spread, region scw.Region, span time.Duration) *spread {
	out := &spread{Fits: s.PodsLeftOver == 0, PodsLeftOver: s.PodsLeftOver, Pools: []spreadStep{}}
	total := &decimal.Decimal{}
	for _, step := range s.Steps {
		out.Nodes += step.Nodes
		out.Pools = append(out.Pools, spreadStep{step.Name, poolID(step, region), step.NodeType, step.Nodes, step.Placed})
		if cost := step.Cost(span); cost == nil || total == nil {
			total = nil
		} else {
			total = new(total.Add(*cost))
		}
	}
	out.Cost, out.Currency = computed.Decimal(total), computed.Currency(total, catalog.Currency)
	return out
}

// poolID is null for a node type.
func poolID(o packing.Option, region scw.Region) types.String {
	if o.ID == "" {
		return types.StringNull()
	}
	return types.StringValue(region.String() + "/" + o.ID)
}

func spreadAttribute() schema.Attribute {
	option := optionAttributes()
	step := computed.Attributes{}
	for _, name := range []string{"name", "pool_id", "node_type", "nodes", "pods_placed"} {
		step[name] = option[name]
	}
	return computed.Object("The pods spread over several options, such as the zones of one pool. "+
		"After `choice` has grown, the expander picks again for the pods that are left, until no option takes any.", computed.Attributes{
		"fits": option["fits"], "nodes": option["nodes"], "cost": option["cost"], "currency": option["currency"],
		"pods_left_over": computed.Int("The pods that no option takes."),
		"pools":          computed.Objects("The options that grow, in the order of their choice.", step),
	})
}
