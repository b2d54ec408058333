package scaleupplan

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/computed"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

func sourceSchema() schema.Schema {
	option := optionAttributes()
	return schema.Schema{
		MarkdownDescription: "Works out how many new nodes some pods need, and their cost, for each autoscaled pool of a cluster or each of a list of types. It changes nothing.\n\n" +
			"Pods are packed largest first, each onto the first new node with room, as cluster-autoscaler's estimator does. " +
			"Each option grows one pool alone, and `spread` grows several. Free room on existing nodes, affinities, topology spread and host ports are not considered.\n\n" +
			fmt.Sprintf("It takes up to %d workloads and %d replicas in all, and refuses more. ", packing.MaxWorkloads, packing.MaxReplicas) +
			"`max_left_over` makes it faster when many of them fit nowhere.",
		Attributes: map[string]schema.Attribute{
			"workloads": schema.ListNestedAttribute{
				Required: true, MarkdownDescription: "The pending pods. Their order makes no difference.",
				NestedObject: schema.NestedAttributeObject{Attributes: workloadAttributes()},
			},
			"cluster_id": schema.StringAttribute{
				Optional: true, Validators: check.Optional(check.ScalewayID),
				MarkdownDescription: "A Kapsule cluster, as a UUID or `region/uuid`. Its autoscaled pools are options, each up to its `max_size`, and the nodes of all its pools count towards `limits`. " +
					"Without `node_types` it defaults to `CLUSTER_ID` or the provider's cloud-config file.",
			},
			"region": schema.StringAttribute{Optional: true, Validators: check.Optional(scaleway.CheckRegion), MarkdownDescription: "The region of a bare `cluster_id`. Defaults to the provider's."},
			"node_types": schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Scaleway types to try, each as a new pool with no taint, no ceiling and 110 pod slots a node. " +
				"One that the zone does not sell is left out with a warning. A name that Scaleway does not know is an error if nothing else is left to try."},
			"zone": schema.StringAttribute{Optional: true, Validators: check.Optional(scaleway.CheckZone), MarkdownDescription: "The zone of `node_types`. Defaults to the provider's, or to the first of the cluster's region."},
			"node_labels": schema.MapAttribute{
				Optional: true, ElementType: types.StringType, Validators: labels(),
				MarkdownDescription: "The labels that the new pools of `node_types` would have.",
			},
			"root_volume_size_in_gb": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(1, 10_000)},
				MarkdownDescription: fmt.Sprintf("The root volume that those pools would have, which bounds ephemeral storage. Defaults to %d.", defaultRootVolumeGB),
			},
			"kapsule_only": schema.BoolAttribute{Optional: true, MarkdownDescription: "Refuse `node_types` that Kapsule does not allow. Defaults to true; turn it off to size a kops group."},
			"reserved": schema.MapAttribute{
				Optional: true, ElementType: types.StringType, Validators: amounts(packing.ParseReserved),
				MarkdownDescription: "What each node keeps back for DaemonSets and headroom, taken from its allocatable resources. " +
					"`cpu`, `memory` and `ephemeral-storage` are quantities, or percentages of the node's capacity like `\"10%\"`; `pods` is a count. Defaults to nothing.",
			},
			"limits": schema.MapAttribute{
				Optional: true, ElementType: types.StringType, Validators: amounts(packing.ParseLimits),
				MarkdownDescription: "The most that the whole cluster may have: `nodes`, and the capacity in `cpu`, `memory` and `nvidia.com/gpu`. The node limit of the cluster's type always applies.",
			},
			"duration": schema.StringAttribute{
				Optional: true, Validators: check.Optional(check.Duration(time.Second)),
				MarkdownDescription: "The time span that `cost` covers, like `\"90m\"` or `\"730h\"`. Every hour begun counts whole. Defaults to one hour.",
			},
			"expander": schema.StringAttribute{
				Optional: true, Validators: check.Optional(check.OneOf(packing.Expanders()...)),
				MarkdownDescription: "How `choice` is made. `cheapest`, the default, takes the lowest cost among the options that place the most pods; " +
					"it is this provider's own rule and does not predict what cluster-autoscaler will pick. " +
					"`least_waste`, `most_pods`, `least_nodes` and `priority` score as the autoscaler's expanders do, and like them may pick an option that leaves pods over. " +
					"The autoscaler breaks ties at random; here the order is most pods placed, lowest cost, fewest nodes, least waste, name.",
			},
			"priorities": schema.MapAttribute{
				Optional: true, ElementType: types.ListType{ElemType: types.StringType},
				MarkdownDescription: "For the `priority` expander: a map from a whole number to regular expressions, like `{ 50 = [\"^batch\"], 10 = [\".*\"] }`. " +
					"The highest number with an expression that occurs in an option's name or pool UUID wins. On Kapsule, cluster-autoscaler itself matches the UUID only.",
			},
			"max_left_over": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.AtLeast(0)},
				MarkdownDescription: "The most workloads that `left_over` lists in each of `options`, taking the first by name, or none with 0. " +
					"A low number keeps a plan fast when many workloads fit on few options. " +
					"`choice` still lists them all, and `fits` and `pods_left_over` still count them all. Defaults to no limit.",
			},
			"options": computed.Objects("One outcome for each pool and type, by name.", option),
			"spread":  spreadAttribute(),
			"choice":  computed.Object("The expander's pick among the options that place a pod. It is null when there is none. A warning says if `spread` leaves pods over.", option),
		},
	}
}

func workloadAttributes() map[string]schema.Attribute {
	text := func(description string, rules ...check.Rule) schema.Attribute {
		return schema.StringAttribute{Optional: true, Validators: check.Optional(rules...), MarkdownDescription: description}
	}
	return map[string]schema.Attribute{
		"name":     text("A unique name to show in `left_over`. Defaults to the position, like `workloads[0]`."),
		"replicas": schema.Int64Attribute{Optional: true, Validators: []validator.Int64{int64validator.AtLeast(0)}, MarkdownDescription: "The number of pods. Defaults to 1."},
		"requests": schema.MapAttribute{
			Required: true, ElementType: types.StringType, Validators: amounts(packing.ParseRequests),
			MarkdownDescription: "What one pod asks for, as in a manifest: `cpu`, `memory` and `ephemeral-storage` as Kubernetes quantities, and `nvidia.com/gpu` (or `gpu`) as a count.",
		},
		"node_selector": schema.MapAttribute{
			Optional: true, ElementType: types.StringType, Validators: labels(),
			MarkdownDescription: "Labels that a node must have. Besides its pool's, a node has `kubernetes.io/os`, `kubernetes.io/arch`, " +
				"`node.kubernetes.io/instance-type`, `topology.kubernetes.io/zone` and `topology.kubernetes.io/region`.",
		},
		"tolerations": schema.ListNestedAttribute{
			Optional: true, MarkdownDescription: "The taints that the pods tolerate. A `PreferNoSchedule` taint needs no toleration.",
			NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
				"key":      text("The taint's key. Leave it out, with `Exists`, to tolerate every key.", kubemeta.CheckKey),
				"operator": text("`Equal`, the default, or `Exists` for any value.", check.OneOf("Equal", "Exists")),
				"value":    text("The taint's value, with `Equal`.", kubemeta.CheckValue),
				"effect":   text("The taint's effect. Defaults to every effect.", kubemeta.CheckEffect),
			}},
		},
	}
}

func optionAttributes() computed.Attributes {
	return computed.Attributes{
		"name":           computed.String("The pool's name, or the type."),
		"pool_id":        computed.String("`region/uuid` of the pool; null for one of `node_types`."),
		"node_type":      computed.String("The type, spelled like `PRO2-XXS`."),
		"nodes":          computed.Int("The number of nodes to add."),
		"fits":           computed.Bool("Whether every pod is placed."),
		"pods_placed":    computed.Int("The pods that the new nodes take."),
		"pods_left_over": computed.Int("The pods that they do not."),
		"left_over": computed.Objects("The workloads that have pods left over, by name. In `options`, no more than `max_left_over`.", computed.Attributes{
			"workload": computed.String("The workload's name."),
			"pods":     computed.Int("How many of its pods."),
			"reason":   computed.String("`node_selector`, `taint`, `too_large` (for an empty node), `pool_ceiling` or `cluster_limit`."),
		}),
		"waste":       computed.Number("The unrequested share of the new nodes' CPU capacity plus that of their memory, from 0 to 2, to four decimals. Null with no nodes."),
		"node_hourly": computed.Number("List price of one node for an hour."),
		"cost":        computed.Number("List price of the new nodes for `duration`. Null, never 0, when the type has no price."),
		"currency":    computed.String("`EUR`, or null when there is no price."),
		"allocatable_estimated": computed.Bool("Whether any allocatable figure is this provider's estimate, because Scaleway reported none below the node's capacity. " +
			"The estimate is capacity less 100m and 5% of the CPU, 512Mi and 10% of the memory, and 5 GB and 15% of the root volume. It has not been compared with live nodes."),
	}
}

// labels accepts the provider's own keys too, since pods select on kubepool-name.
func labels() []validator.Map {
	return []validator.Map{mapvalidator.KeysAre(check.Required(kubemeta.CheckKey)...), mapvalidator.ValueStringsAre(check.Optional(kubemeta.CheckValue)...)}
}

// amountsRule validates a map of amounts. They are maps rather than objects
// because Terraform drops an object's misspelt attribute in silence.
type amountsRule func(map[string]string) error

func amounts[T any](parse func(map[string]string) (T, error)) []validator.Map {
	return []validator.Map{amountsRule(func(m map[string]string) error { _, err := parse(m); return err })}
}

func (amountsRule) Description(context.Context) string { return "amounts must be well formed" }

func (r amountsRule) MarkdownDescription(ctx context.Context) string { return r.Description(ctx) }

func (r amountsRule) ValidateMap(_ context.Context, req validator.MapRequest, resp *validator.MapResponse) {
	if err := r(values.StringMap(req.ConfigValue)); err != nil {
		resp.Diagnostics.Append(invalid(req.Path, err))
	}
}
