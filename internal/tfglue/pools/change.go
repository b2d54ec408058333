package pools

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

var changeTypes = map[string]attr.Type{
	"replace": types.Int64Type, "add": types.Int64Type, "remove": types.Int64Type, "batches": types.Int64Type,
	"reasons": types.ListType{ElemType: types.StringType},
}

func changeAttribute() schema.Attribute {
	count := func(description string) schema.Attribute {
		return schema.Int64Attribute{Computed: true, MarkdownDescription: description}
	}
	return schema.SingleNestedAttribute{
		Computed: true,
		MarkdownDescription: "What the plan does to members, for `terraform show -json` and policies. " +
			"It keeps its value in a plan that moves no member, and is null until the first plan that does.",
		Attributes: map[string]schema.Attribute{
			"replace": count("How many members hand their pods to a new one."),
			"add":     count("How many members the pool gains."),
			"remove":  count("How many members go with no successor."),
			"batches": count("In how many batches the members are replaced."),
			"reasons": schema.ListAttribute{
				Computed: true, ElementType: types.StringType,
				MarkdownDescription: "The arguments that cause this, such as `node_type` or `rollout.max_member_age`. " +
					"`create` stands for a new pool, and `outdated` for members that an earlier apply or a change outside Terraform left outdated.",
			},
		},
	}
}

// memberMoves is what a plan does to members.
type memberMoves struct {
	replace, add, remove, batches int
	reasons                       []string
}

func (m memberMoves) value() types.Object {
	number := func(n int) attr.Value { return types.Int64Value(int64(n)) }
	return types.ObjectValueMust(changeTypes, map[string]attr.Value{
		"replace": number(m.replace), "add": number(m.add), "remove": number(m.remove), "batches": number(m.batches),
		"reasons": values.List(m.reasons),
	})
}

// planChange plans `change`.
func (p *Planner) planChange(ctx context.Context) {
	moves := p.moves()
	certain := p.plan.SizeKnown(ctx) && !p.undecided && (p.state == nil || !p.plan.Revision.IsUnknown())
	switch {
	case !certain || p.Rolls() && !p.paceKnown(ctx):
		p.plan.Change = types.ObjectUnknown(changeTypes)
	case p.state == nil || moves.replace+moves.add+moves.remove > 0 || p.plan.RevisedFrom(p.state):
		p.plan.Change = moves.value()
	}
}

func (p *Planner) moves() memberMoves {
	if p.state == nil {
		return memberMoves{add: p.count, reasons: []string{"create"}}
	}
	m := p.byCloud
	switch {
	case p.decision.Outlook.EndsSoak && p.decision.Policy.Strategy == scaling.BlueGreen:
		m.reasons = []string{"rollout.soak_time"}
	case p.decision.Outlook.EndsSoak:
		m.reasons = []string{"rollout.strategy"}
	case p.Rolls() || p.plan.RevisedFrom(p.state) && m.replace == 0:
		m = memberMoves{replace: p.replaced(), batches: p.batches(), reasons: p.causes()}
	}
	m.add, m.remove = max(p.growth, 0), p.decision.Outlook.Dropped+max(-p.growth, 0)
	switch {
	case p.growth > 0 && p.size().Autoscaling:
		m.reasons = append(slices.Clone(m.reasons), "min_size") // one zone can be below its share while the total is not
	case p.growth != 0:
		m.reasons = append(slices.Clone(m.reasons), p.size().Cause(p.count))
	}
	return m
}

func (p *Planner) replaced() int { return p.decision.Replaced(p.growth) }

func (p *Planner) batches() int { return p.decision.Batches(p.growth) }

// paceKnown reports whether the settings that decide the batches are final.
func (p *Planner) paceKnown(ctx context.Context) bool {
	return p.plan.RolloutKnown(ctx, "max_surge", "max_unavailable", "pause_at")
}

// causes names the arguments that make members outdated.
func (p *Planner) causes() []string {
	switch {
	case p.decision.Intent.Cause == scaling.Age:
		return []string{"rollout.max_member_age"}
	case len(p.newMachine) > 0:
		return slices.Sorted(maps.Keys(p.newMachine))
	case p.decision.OlderVersion:
		return []string{"rollout.upgrade"}
	case p.progress.In(scaling.Paused):
		return []string{"rollout.pause_at"}
	}
	return []string{"outdated"}
}

// UpgradedInPlace plans an upgrade that the cloud makes by itself, and that keeps the machines.
func (p *Planner) UpgradedInPlace() { p.decision.Intent.Cause = scaling.Upgrade }

// UpgradedByCloud plans an upgrade in which the cloud replaces all the members by itself, so many at a time. With unknown, it may not happen.
func (p *Planner) UpgradedByCloud(argument string, atOnce int, unknown bool) {
	atOnce = max(atOnce, 1)
	p.decision.Intent.Cause = scaling.Upgrade
	p.byCloud = memberMoves{replace: p.count, batches: (p.count + atOnce - 1) / atOnce, reasons: []string{argument}}
	p.revise(unknown)
}
