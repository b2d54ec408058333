package kapsulepool

import (
	"fmt"
	"regexp"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

const (
	defaultRuntime = "containerd"
	// anyVolumeType is the API's word for leaving the choice to Kapsule.
	anyVolumeType = "default_volume_type"
)

// volumeTypePattern leaves room for Block Storage classes that Scaleway adds.
var volumeTypePattern = regexp.MustCompile(`^(l_ssd|b_ssd|sbs_\d+k|` + anyVolumeType + `)$`)

func checkVolumeType(text string) error {
	if !volumeTypePattern.MatchString(text) {
		return fmt.Errorf("%q is not a volume type; use l_ssd, or a Block Storage class such as sbs_5k or sbs_15k", text)
	}
	return nil
}

var versionPattern = regexp.MustCompile(`^\d+\.\d+(\.\d+)?$`)

func checkVersion(text string) error {
	if !versionPattern.MatchString(text) {
		return fmt.Errorf(`%q is not a Kubernetes version; write one like "1.35" or "1.35.3"`, text)
	}
	return nil
}

func poolSchema() schema.Schema {
	sameID := []planmodifier.String{values.IgnoreRespelling(scaleway.SameID)}
	nodeCount := []validator.Int64{int64validator.Between(0, scaling.MaxMembers)}

	return schema.Schema{
		MarkdownDescription: "A node pool of a Scaleway Kapsule or Kosmos cluster. Terraform owns its bounds and the autoscaler owns its count.\n\n" + pools.ClassesDescription,
		Attributes: pools.Attributes(map[string]schema.Attribute{
			"cluster_id": schema.StringAttribute{
				Required: true, Validators: check.Required(check.ScalewayID), PlanModifiers: sameID,
				MarkdownDescription: pools.Replace + "The cluster, as a UUID or `region/uuid`.",
			},
			"region": schema.StringAttribute{
				Optional: true, Computed: true, Validators: check.Optional(scaleway.CheckRegion),
				MarkdownDescription: pools.Replace + "The cluster's region. Defaults to the one in `cluster_id` or `zone`, else the provider's.",
			},
			"zone": schema.StringAttribute{
				Optional: true, Computed: true, Validators: check.Optional(scaleway.CheckZone),
				MarkdownDescription: pools.Rolls + "Where the nodes run. Defaults to the provider's zone if that is in the cluster's region, else the region's first. " +
					"It is null when `zones` is set.",
			},
			"zones": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: check.Zones(),
				MarkdownDescription: pools.Rolls + "The alternative to `zone`, for [one Kapsule pool in each of several zones](../guides/zones.md). " +
					"`size`, `min_size`, `max_size`, `cost` and `monthly_budget` are then totals.",
			},
			"fallback_node_types": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.ValueStringsAre(check.Required()...)},
				MarkdownDescription: pools.Live + "[Types to try in order](../guides/zones.md#fallback-types) when Scaleway cannot supply `node_type` in a zone during an apply. " +
					"The autoscaler cannot fall back by itself. Taking a type that is in use off the list replaces its nodes.",
			},
			"pools": schema.ListNestedAttribute{
				Computed: true, MarkdownDescription: "The resource's Kapsule pools, by zone. A zone has several if it has fallen back after getting some nodes.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"zone": pools.Computed("The pool's zone."), "id": pools.Computed("`region/uuid` of the pool."),
					"name": pools.Computed("The pool's name in Kapsule."), "node_type": pools.Computed("The type that its nodes have."),
				}},
			},

			"name": schema.StringAttribute{
				Required: true, Validators: check.Required(kubemeta.CheckValue),
				MarkdownDescription: pools.Rolls + "Unique in the cluster, and a valid label value: every node carries it in the label `kubepool-name`, which an adopted pool gets with its first change.",
			},
			"node_type": schema.StringAttribute{
				Required: true, Validators: check.Required(), PlanModifiers: []planmodifier.String{values.IgnoreRespelling(scaleway.SameType)},
				MarkdownDescription: pools.Rolls + "Instance type, in any spelling (`DEV1-M`, `dev1_m`), or `external` on Kosmos. An `external` pool cannot roll and is replaced instead.",
			},
			"container_runtime": schema.StringAttribute{
				Optional: true, Computed: true, Default: stringdefault.StaticString(defaultRuntime), Validators: check.Optional(check.OneOf(defaultRuntime)),
				MarkdownDescription: pools.Rolls + "Only `containerd`, the default, is offered.",
			},
			"root_volume_type": schema.StringAttribute{
				Optional: true, Computed: true, Validators: check.Optional(checkVolumeType),
				MarkdownDescription: pools.Rolls + "`l_ssd`, `sbs_5k` or `sbs_15k`; `b_ssd` only on a pool that already has it. When unset, each new pool gets its type's default.",
			},
			"root_volume_size_in_gb": schema.Int64Attribute{
				Optional: true, Computed: true, Validators: []validator.Int64{int64validator.Between(20, 10_000)},
				MarkdownDescription: pools.Rolls + "From 20 to 10000. When unset, each new pool gets its type's default.",
			},
			"placement_group_id": schema.StringAttribute{
				Optional: true, Validators: check.Optional(check.ScalewayID), PlanModifiers: sameID,
				MarkdownDescription: pools.Rolls + "A placement group in the pool's zone. It holds 20 servers, a rollout's surge included.",
			},
			"private_network_id": schema.StringAttribute{
				Optional: true, Computed: true, Validators: check.Optional(check.ScalewayID), PlanModifiers: sameID,
				MarkdownDescription: pools.Rolls + "A private network in the cluster's VPC. When unset, a new pool uses the cluster's and an existing one keeps its own.",
			},
			"public_ip_disabled": pools.Flag(false, pools.Rolls+"Give the nodes no public address; the network then needs a gateway."),
			"user_data": schema.MapAttribute{
				Optional: true, Sensitive: true, ElementType: types.StringType,
				MarkdownDescription: pools.Rolls + "User data for the nodes, by key. It is not read back.",
			},

			"user_data_wo": schema.MapAttribute{
				Optional: true, WriteOnly: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: pools.WriteOnlyDescription,
			},
			"user_data_wo_version": pools.WriteOnlyVersionAttribute(),
			"autohealing":          pools.Flag(false, pools.Live+"Let Kapsule reboot and replace nodes that are not ready."),
			"wait_for_pool_ready":  pools.Flag(true, pools.Live+"Wait for the nodes of a create, resize or upgrade, and after a create for the cluster. A rollout always waits."),
			"version": schema.StringAttribute{
				Optional: true, Computed: true, Validators: check.Optional(checkVersion),
				MarkdownDescription: pools.Live + "Kubernetes version, as `1.35` or `1.35.3`. Changing it to the cluster's upgrades the nodes: " +
					"a new minor version in [a rollout](../guides/controlling-rollouts.md#upgrade-kubernetes), and a patch by `upgrade_policy`. " +
					"When unset, it follows the pool. A pool that Kapsule has upgraded further stays as it is, with a warning.",
			},
			"upgrade_policy": schema.SingleNestedAttribute{
				Optional:            true,
				MarkdownDescription: pools.Live + "How Kapsule replaces nodes in a Kubernetes upgrade. It has no bearing on a rollout.",
				Attributes: map[string]schema.Attribute{
					"max_unavailable": schema.Int64Attribute{Optional: true, Validators: nodeCount, MarkdownDescription: "Nodes upgraded at once. Defaults to 1."},
					"max_surge":       schema.Int64Attribute{Optional: true, Validators: nodeCount, MarkdownDescription: "Extra nodes meanwhile. Defaults to 0."},
				},
			},
			"tags": schema.SetAttribute{
				Optional: true, ElementType: types.StringType, Validators: check.Tags(),
				MarkdownDescription: pools.Live + "Tags of the pool and its servers. Each also [sets a label or a taint](../guides/labels-and-tags.md), which Scaleway has deprecated: prefer `labels` and `taints`.",
			},
			"labels": schema.MapAttribute{
				Optional: true, ElementType: types.StringType, Validators: check.Labels(),
				MarkdownDescription: pools.Live + "Labels kept on the nodes.",
			},
			"taints":         taintsAttribute("Taints kept on the nodes."),
			"startup_taints": taintsAttribute("Taints set once, when a node is created."),
			"kubelet_args": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: pools.Live + "Kubelet settings, such as `maxPods`. The plan checks their names against the Kubernetes version.",
			},
			"security_group_id": schema.StringAttribute{
				Optional: true, Computed: true, Validators: check.Optional(check.ScalewayID), PlanModifiers: sameID,
				MarkdownDescription: pools.Live + "A security group in the pool's zone. When unset, a new pool uses Kapsule's and an existing one keeps its own.",
			},
			"kubernetes": kube.ResourceAttribute(),
			"max_termination_grace_period": schema.StringAttribute{
				Optional: true, Validators: check.Optional(check.Duration(time.Second)),
				MarkdownDescription: pools.Live + "How long a node's drain may take, up to `1h`. It is the same setting as `rollout.drain_timeout`. " +
					"When Kapsule drains a node by itself, it then forces the node out; when the provider does, `rollout.on_blocked_drain` decides. Defaults to `15m`.",
			},

			"id":         pools.Computed("`region/uuid` of the current pool, or of one of `pools`. A rollout changes it."),
			"pool_name":  pools.Computed("Name of the current pool: `name`, or `<name>-<suffix>` after a rollout."),
			"status":     pools.Computed("The pool's status at the last refresh."),
			"created_at": pools.Computed("When the current pool was created."),
			"updated_at": pools.Computed("When the current pool last changed."),
		}),
	}
}

func taintsAttribute(description string) schema.Attribute {
	return schema.SetNestedAttribute{
		Optional: true, MarkdownDescription: pools.Live + description, Validators: []validator.Set{setvalidator.NoNullValues()},
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"key":    schema.StringAttribute{Required: true, Validators: check.Required(kubemeta.CheckKey, check.NotReserved), MarkdownDescription: "The taint's key."},
			"value":  schema.StringAttribute{Optional: true, Validators: check.Optional(kubemeta.CheckValue), MarkdownDescription: "Its value, if any."},
			"effect": schema.StringAttribute{Required: true, Validators: check.Required(kubemeta.CheckEffect), MarkdownDescription: "`NoSchedule`, `PreferNoSchedule` or `NoExecute`."},
		}},
	}
}
