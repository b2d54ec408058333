// Package pools is the one Terraform resource behind every kind of pool. A kind supplies a Kind, and nothing else.
package pools

import (
	"fmt"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/status"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/timeout"
)

// The default timeouts. An update has to outlast a rollout.
const (
	CreateTimeout = time.Hour
	ReadTimeout   = 5 * time.Minute
	UpdateTimeout = 3 * time.Hour
	DeleteTimeout = time.Hour
)

// MaxUserDataBytes bounds user data on Scaleway, which publishes no limit. A kops script has about 5 kB.
const MaxUserDataBytes = 512 << 10

// The classes that open each argument's description.
const (
	Live    = "*Live.* "
	Rolls   = "*Rollout.* "
	Replace = "*Replace.* "
)

// ClassesDescription explains the classes on a resource's page.
const ClassesDescription = "Each argument has a class. *Live* ones change in place. *Rollout* ones replace the members in batches, new ones first. " +
	"*Replace* ones destroy the resource and create it again, which an apply refuses if pods would have nowhere to run."

var costTypes = map[string]attr.Type{
	"currency": types.StringType, "node_hourly": types.NumberType, "min_monthly": types.NumberType, "max_monthly": types.NumberType,
}

// Flag is an optional bool with a default, which its description ends with.
func Flag(fallback bool, description string) schema.Attribute {
	return schema.BoolAttribute{
		Optional: true, Computed: true, Default: booldefault.StaticBool(fallback), MarkdownDescription: fmt.Sprintf("%s Defaults to %t.", description, fallback),
	}
}

// Computed is a string that only the provider sets.
func Computed(description string) schema.Attribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

// Attributes adds the attributes of Model to a kind's own.
func Attributes(own map[string]schema.Attribute) map[string]schema.Attribute {
	count := func(description string) schema.Attribute {
		return schema.Int64Attribute{
			Optional: true, Validators: []validator.Int64{int64validator.Between(0, scaling.MaxMembers)},
			MarkdownDescription: Live + description,
		}
	}
	attributes := map[string]schema.Attribute{
		"autoscaling": Flag(false, Live+"Whether something else owns the count, between `min_size` and `max_size`."),
		"size":        count("With autoscaling off, the count to hold. With it on, only the count that a new pool starts at."),
		"min_size":    count("The floor while autoscaling is on, and the starting count when `size` is unset. Defaults to 1."),
		"max_size":    count(fmt.Sprintf("The ceiling while autoscaling is on, and then required. At most %d.", scaling.MaxMembers)),
		"rollout":     rolloutAttribute(),
		"drain_on_destroy": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: Live + "Unset, an apply [deletes the pool](../guides/retiring-pools.md) only once its pods have moved, and `terraform destroy` moves those that have room. " +
				"`true` also makes `terraform destroy` fail if it cannot drain. `false` allows an outage when the pool is deleted. It must be applied before the deletion.",
		},
		"monthly_budget": schema.NumberAttribute{
			Optional:            true,
			MarkdownDescription: Live + "Fails a plan that takes `cost.max_monthly` above this amount, or that buys nodes with no price. A price rise alone only warns.",
		},
		"timeouts": timeout.Attribute(map[timeout.Operation]string{
			timeout.Create: "Defaults to `1h`.", timeout.Read: "Defaults to `5m`.", timeout.Delete: "Defaults to `1h`.",
			timeout.Update: "Defaults to `3h`. It covers a whole rollout, but not its time in the queue.",
		}),

		"current_size": schema.Int64Attribute{Computed: true, MarkdownDescription: "The count at the last refresh."},
		"owner_id":     Computed("The token that marks this resource's objects in the cloud."),
		"revision":     schema.Int64Attribute{Computed: true, MarkdownDescription: "Goes up by one in each plan that starts or continues a rollout, so that a policy can spot those."},
		"unfinished_work": schema.ListAttribute{
			Computed: true, ElementType: types.StringType,
			MarkdownDescription: "What a failed or interrupted apply left undone. The next apply finishes it.",
		},
		"rollout_status": statusAttribute(),
		"change":         changeAttribute(),
		"cost": schema.SingleNestedAttribute{
			Computed:            true,
			MarkdownDescription: "List price of the nodes alone, at 730 hours a month. Null when there is no price.",
			Attributes: map[string]schema.Attribute{
				"currency":    Computed("Currency of the amounts."),
				"node_hourly": schema.NumberAttribute{Computed: true, MarkdownDescription: "One node for one hour, in the dearest of the pool's zones."},
				"min_monthly": schema.NumberAttribute{Computed: true, MarkdownDescription: "A month at the floor, or at the fixed size."},
				"max_monthly": schema.NumberAttribute{Computed: true, MarkdownDescription: "A month at the ceiling, or at the fixed size."},
			},
		},
	}
	maps.Copy(attributes, own)
	return attributes
}

func rolloutAttribute() schema.Attribute {
	text := func(description string, rule check.Rule) schema.Attribute {
		return schema.StringAttribute{Optional: true, Validators: check.Optional(rule), MarkdownDescription: description}
	}
	limit := func(value string) error {
		_, err := scaling.ParseLimit(value)
		return err
	}
	return schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: Live + "How members are replaced when an argument of the class *Rollout* changes.",
		Attributes: map[string]schema.Attribute{
			"strategy": text("`rolling` (the default); `blue_green`, which keeps the old members for `soak_time` after their pods have moved; "+
				"`recreate`, which destroys the resource and creates it again; or `manual`, which only reports outdated members.",
				check.OneOf(string(scaling.Rolling), string(scaling.BlueGreen), string(scaling.Recreate), string(scaling.Manual))),
			"pause_at": text("Replace this many members, and then end the apply successfully: a count, or a percentage rounded up. "+
				"Raise or remove it to go on, or restore the earlier configuration to go back.", limit),
			"soak_time": text("How long `blue_green` keeps the drained old members. The first apply after that removes them. Defaults to `1h`.",
				check.Duration(0)),
			"on_failure": text("What follows a failed rollout: `stop` (the default) leaves it for the next apply, "+
				"and `rollback` returns to the old machine. The apply fails either way.", check.OneOf(string(scaling.StopRollout), string(scaling.RollBack))),
			"upgrade": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "On Kapsule and SKS, replace the nodes that have an earlier minor version of Kubernetes than the cluster. " +
					"Unset, only a new minor `version` of a Kapsule pool does that. With false, Kapsule then replaces the nodes by itself, with no check of pods.",
			},
			"max_member_age":  text("Replace the members that are older than this, like `720h`. At least `1m`. Unset by default.", check.Duration(time.Minute)),
			"max_surge":       text("How many members may be added above the starting count: a count, or a percentage rounded up. Defaults to `25%`.", limit),
			"max_unavailable": text("How far ready members may fall below the starting count: a count, or a percentage rounded down. Defaults to 0.", limit),
			"min_ready_time":  text("How long a new member must stay ready before it counts. Defaults to `0s`.", check.Duration(0)),
			"ready_timeout":   text("How long a new member, or an evicted pod's replacement, may take to become ready before the apply fails. Defaults to `20m`.", check.Duration(time.Millisecond)),
			"drain_timeout": text("How long a drain may be blocked, with no pod moving, before `on_blocked_drain` applies. On Kapsule, at most `1h`. Defaults to `15m`.",
				check.Duration(time.Millisecond)),
			"triggers": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: Rolls + "Any change to this map marks all members outdated.",
			},
			"cloud_only": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Never contact Kubernetes. Pods are not checked, and running members go with no drain, " +
					"except that Kapsule drains by itself. Defaults to false.",
			},
			"on_blocked_drain": text("What follows `drain_timeout`: `stop` fails the apply and names the pods, and `force` removes the member anyway. "+
				"Defaults to `stop`.", check.OneOf(string(scaling.StopDrain), string(scaling.ForceDrain))),
			"check_pods": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Stop before evicting pods that would have nowhere to run, move each workload at its pace, and wait for evicted pods to be ready again. " +
					"With false, the checks only warn, and only disruption budgets set a pace. It has no bearing on the deletion of the pool. Defaults to true.",
			},
			"move_single_replicas": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Restart a one-replica Deployment on a cordoned Node, so that its new pod is ready before the old one stops. " +
					"With false it is evicted, and is briefly down. Defaults to true.",
			},
			"canary_time": text("How long the canary must stay ready on a new member, with no restart, before any other pod moves. "+
				"Each workload's first pod there gets as long before its second moves. Defaults to `1m`.", check.Duration(0)),
			"ignore_workloads": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.ValueStringsAre(check.Required(moves.CheckPattern)...)},
				MarkdownDescription: "Workloads whose pods are evicted with no check and no wait, as `namespace/name` patterns in which `*` stands for any text. " +
					"Their local data is not protected either.",
			},
		},
	}
}

func statusAttribute() schema.Attribute {
	attributes := map[string]schema.Attribute{}
	for name, field := range status.Fields {
		attributes[name] = Computed(field.Description)
		if field.Type == types.Int64Type {
			attributes[name] = schema.Int64Attribute{Computed: true, MarkdownDescription: field.Description}
		}
	}
	return schema.SingleNestedAttribute{Computed: true, MarkdownDescription: status.Description, Attributes: attributes}
}
