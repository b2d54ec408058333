package poolsizing

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/sizing"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
)

const (
	defaultSaving = "10%"
	maxTypes      = 1000
)

type model struct {
	ClusterID    types.String `tfsdk:"cluster_id"`
	Zone         types.String `tfsdk:"zone"`
	NodeSelector types.Map    `tfsdk:"node_selector"`
	NodeTypes    types.List   `tfsdk:"node_types"`
	Survive      types.String `tfsdk:"survive"`
	MinSaving    types.String `tfsdk:"min_saving"`
	Currency     types.String `tfsdk:"currency"`
	Current      *current     `tfsdk:"current"`
	Options      []option     `tfsdk:"options"`
	Best         *option      `tfsdk:"best"`
}

type current struct {
	NodeType            *string      `tfsdk:"node_type"`
	Nodes               int          `tfsdk:"nodes"`
	NodesNeeded         *int         `tfsdk:"nodes_needed"`
	Monthly             types.Number `tfsdk:"monthly"`
	CPU                 *float64     `tfsdk:"cpu_requested"`
	Memory              *float64     `tfsdk:"memory_requested"`
	Pods                int          `tfsdk:"pods"`
	PendingPods         int          `tfsdk:"pending_pods"`
	PodsWithoutRequests int          `tfsdk:"pods_without_requests"`
	SurvivesNodeLoss    bool         `tfsdk:"survives_node_loss"`
	SurvivesZoneLoss    bool         `tfsdk:"survives_zone_loss"`
	AtRisk              []risk       `tfsdk:"at_risk"`
}

type risk struct {
	Workload string `tfsdk:"workload"`
	Loss     string `tfsdk:"loss"`
	Reason   string `tfsdk:"reason"`
}

type option struct {
	NodeType      string       `tfsdk:"node_type"`
	Fits          bool         `tfsdk:"fits"`
	Reason        *string      `tfsdk:"reason"`
	Nodes         *int         `tfsdk:"nodes"`
	MaxNodes      *int         `tfsdk:"max_nodes"`
	Monthly       types.Number `tfsdk:"monthly"`
	MonthlySaving types.Number `tfsdk:"monthly_saving"`
	LimitedBy     string       `tfsdk:"limited_by"`
	IsEstimated   bool         `tfsdk:"allocatable_estimated"`
}

func sourceSchema() schema.Schema {
	text := func(description string, rule check.Rule) schema.Attribute {
		return schema.StringAttribute{Optional: true, Validators: check.Optional(rule), MarkdownDescription: description}
	}
	saving := func(value string) error {
		_, err := sizing.ParseSaving(value)
		return err
	}
	return schema.Schema{
		MarkdownDescription: "Which type is cheapest for the pods that run on some Nodes, how many Nodes they need, and whether they survive losing a node or a zone. " +
			"The Nodes need not be managed by this provider. It is advice for outputs and `check` blocks: a `node_type` that followed it would replace " +
			"every node whenever the pods change. See [the guide](../guides/choosing-a-node-type.md#from-the-pods-that-run).",
		Attributes: map[string]schema.Attribute{
			"cluster_id": text("A Kapsule or SKS cluster. Unset, the provider's `kubernetes` is used.", check.ScalewayID),
			"zone":       text("The zone of an SKS cluster. Defaults to the provider's.", exoscale.CheckZone),
			"node_selector": schema.MapAttribute{
				Optional: true, ElementType: types.StringType, Validators: check.Selector(),
				MarkdownDescription: "The labels of the Nodes to size. Unset, all Nodes but those of the control plane are sized as one pool.",
			},
			"node_types": schema.ListAttribute{
				Optional: true, ElementType: types.StringType, Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.SizeAtMost(maxTypes)},
				MarkdownDescription: "The types to try. Defaults to those on sale in all the Nodes' zones, with their architecture.",
			},
			"survive": text("The loss that each count must allow for: `none`, `node` (the default) or `zone`.",
				check.OneOf(string(sizing.NoLoss), string(sizing.NodeLoss), string(sizing.ZoneLoss))),
			"min_saving": text("How much another type must save, against the current one at `nodes_needed`, to be `best`. Defaults to `10%`.", saving),
			"currency": schema.StringAttribute{
				Optional: true, Computed: true, Validators: check.Optional(exoscale.CheckCurrency),
				MarkdownDescription: "That of the amounts: `EUR`, or on Exoscale also `CHF` or `USD`.",
			},
			"current": computed.Object("The Nodes as they are.", currentAttributes()),
			"options": computed.Objects("Each type, cheapest first. Those with no price follow, and then those that do not fit.", optionAttributes()),
			"best": computed.Object("The cheapest option whose rollout has passed a rehearsal, or the current type if that saves less than `min_saving`. "+
				"Null, with a warning, if none can be trusted.", optionAttributes()),
		},
	}
}

func currentAttributes() computed.Attributes {
	return computed.Attributes{
		"node_type":             computed.String("The type of most of the Nodes."),
		"nodes":                 computed.Int("How many there are."),
		"nodes_needed":          computed.Int("How many of this type the pods need. Null if no number is enough, if most pods have no requests, or if the Nodes are not alike."),
		"monthly":               computed.Number("What the Nodes cost for 730 hours, each with a root volume and a public address. Null with no price."),
		"cpu_requested":         computed.Number("The requested share of allocatable CPU, from 0 to 1."),
		"memory_requested":      computed.Number("The requested share of allocatable memory, from 0 to 1."),
		"pods":                  computed.Int("The pods that were sized, without those of DaemonSets."),
		"pending_pods":          computed.Int("How many of them are Pending."),
		"pods_without_requests": computed.Int("How many of them request neither CPU nor memory."),
		"survives_node_loss":    computed.Bool("Whether the pods of any one of these Nodes would find a place on the rest of the cluster."),
		"survives_zone_loss":    computed.Bool("Whether they would if all the cluster's Nodes in any one zone were gone."),
		"at_risk": computed.Objects("Each workload that a loss would leave with a Pending pod.", computed.Attributes{
			"workload": computed.String("Like `Deployment shop/web`."),
			"loss":     computed.String("`node` or `zone`."),
			"reason":   computed.String("Which loss that is, and what keeps the pod from a place."),
		}),
	}
}

func optionAttributes() computed.Attributes {
	return computed.Attributes{
		"node_type":      computed.String("The type, as a pool takes it."),
		"fits":           computed.Bool("Whether some number of its Nodes holds the pods."),
		"reason":         computed.String("Why it does not fit, or why a rehearsal has raised `nodes`. Otherwise null."),
		"nodes":          computed.Int("How many Nodes hold today's pods, also after the loss that `survive` names. Null if it does not fit."),
		"max_nodes":      computed.Int("The same with every HorizontalPodAutoscaler at its maximum: a value for `max_size`."),
		"monthly":        computed.Number("What `nodes` cost for 730 hours, each with a root volume and a public address."),
		"monthly_saving": computed.Number("`current.monthly` less `monthly`."),
		"limited_by": computed.String("What sets the count, or rules the type out: a resource such as `cpu`, `memory` or `pods`; `daemonsets`, " +
			"`pending_pods`, `anti_affinity`, `pod_affinity`, `spread`, `host_ports`, `volume_limit`, `zonal_volumes`, `local_volumes`, `node_selector` " +
			"or `zones`; or `rollout` if the change would not finish."),
		"allocatable_estimated": computed.Bool("Whether the cluster has no Node of this type, so that what it leaves to pods is an estimate."),
	}
}
