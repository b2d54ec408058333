package pools

import (
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/gates"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
)

// RolloutKeys is `rollout` as a nested attribute. It gives the types, the rules and the descriptions of the keys.
var RolloutKeys = sync.OnceValue(func() schema.SingleNestedAttribute {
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
			"checks": schema.MapNestedAttribute{
				Optional: true,
				MarkdownDescription: "[Your own checks](../guides/controlling-rollouts.md#gate-on-your-own-checks), by name. They must pass before the first write, " +
					"after `canary_time`, before each batch and before the last old member goes. Each has `url` or `service`.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"url":     text("An `http` or `https` URL, which passes on a 2xx. With `promql`, it is where Prometheus is served.", gates.CheckURL),
					"service": text("`namespace/name:port` of a Service, reached through the API server's proxy. For TLS, write `namespace/https:name:port`.", gates.CheckService),
					"path":    text("The path to ask a `service` for. With `promql`, it is Prometheus's route prefix.", gates.CheckPath),
					"promql":  text("A Prometheus query, which passes when it returns no series.", gates.CheckQuery),
					"timeout": text("How long the check may keep failing before the rollout fails. Defaults to `2m`.", check.Duration(time.Millisecond)),
					"headers": schema.MapAttribute{
						Optional: true, ElementType: types.StringType, MarkdownDescription: "HTTP headers. Their values are kept out of the plan's output, the state and the log.",
					},
				}},
			},
			"ignore_workloads": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.ValueStringsAre(check.Required(moves.CheckPattern)...)},
				MarkdownDescription: "Workloads whose pods are evicted with no check and no wait, as `namespace/name` patterns in which `*` stands for any text. " +
					"Their local data is not protected either.",
			},
		},
	}
})
