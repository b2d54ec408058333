package exoscalepool

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/exoglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// planning is one call of ModifyPlan. Terraform repeats that call at apply and
// demands the same values, so none of them comes from a live count.
type planning struct {
	*pools.Planner
	*poolResource
	// state is nil for a create.
	config, plan, state model
	spec                exoscale.Spec
	layout              exoscale.Layout
	history             history
	resp                *resource.ModifyPlanResponse
	// client is nil while the provider's settings are unknown, and zone is empty while it is.
	client *exoscale.Client
	zone   string
}

func (r *poolResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if !pools.BeginPlan(ctx, r.Clients, req) {
		return
	}
	p := &planning{poolResource: r, config: r.get(ctx, req.Config, &resp.Diagnostics), plan: r.get(ctx, req.Plan, &resp.Diagnostics)}
	p.resp, p.history = resp, loadHistory(ctx, resp.Private)
	if !req.State.Raw.IsNull() {
		p.state = r.get(ctx, req.State, &resp.Diagnostics)
		resp.Diagnostics.Append(p.state.base().RequireRefreshed()...)
		p.config.inherit(p.state)
	}
	var err error
	if p.client, err = r.Exoscale(); !errors.Is(err, clients.ErrUnknown) {
		resp.Diagnostics.Append(diags.Error("Cannot reach Exoscale", err)...)
	}
	if resp.Diagnostics.HasError() {
		return
	}
	plan := p.plan.base()
	ctx, cancel := pools.Deadline(ctx, plan.Timeouts.Read, pools.ReadTimeout)
	defer cancel()

	if p.spec = p.config.spec(); p.state == nil {
		p.Planner = pools.NewPlanner(ctx, r.Clients, resp, r.key(p.config), &plan.Model, nil, 0, r.noun)
		p.warnOnlyIf(p.history.ReplacesDeleted, deletedNote, func() { p.create(ctx) })
		resp.Diagnostics.Append(resp.Plan.Set(ctx, p.plan)...)
		return
	}
	p.loadLayout(ctx, req.Private)
	p.layout.Count = p.layout.CountFor(p.spec)
	p.Planner = pools.NewPlanner(ctx, r.Clients, resp, r.key(p.state), &plan.Model, &p.state.base().Model, p.layout.Count, r.noun)
	resizes := p.update(ctx)
	resp.Diagnostics.Append(resp.Plan.Set(ctx, p.plan)...)
	if resizes || !resp.Plan.Raw.Equal(req.State.Raw) {
		p.Updating()
		p.plan.updating(p.config)
		plan.State, plan.Instances = types.StringUnknown(), types.ListUnknown(exoglue.MemberType)
		resp.Diagnostics.Append(resp.Plan.Set(ctx, p.plan)...)
	}
}

// loadLayout falls back on the attributes when private state was lost.
func (p *planning) loadLayout(ctx context.Context, private pools.Private) {
	var ok bool
	if p.layout, ok = pools.LoadLayout[exoscale.Layout](ctx, private); !ok {
		count := int(p.state.base().CurrentSize.ValueInt64())
		p.layout = exoscale.Layout{Machine: p.state.spec().Machine, Count: count, Builds: []exoscale.Build{{Members: count, Running: count}}}
	}
}

func (p *planning) create(ctx context.Context) {
	config, plan := p.config.base(), p.plan.base()
	if config.Zone.IsNull() && p.client != nil {
		plan.Zone = types.StringValue(p.client.Zone)
	}
	p.zone = plan.Zone.ValueString()
	if p.checksCatalog() {
		problems, err := p.client.CheckZoneExists(ctx, p.zone)
		p.Checked(problems, err)
		if len(problems) > 0 || err != nil {
			return
		}
	}
	p.checkChoices()
	p.Checked(p.checkMachine(ctx, exoscale.DefaultDiskGiB))
	p.checkCeiling(ctx, 0)
	p.checkDrainOnDestroy(ctx)
	p.planFlag(ctx, p.spec.Size.Initial())
	p.Cost(ctx, true, p.priceLookup(ctx))
}

// update reports whether the count has to move.
func (p *planning) update(ctx context.Context) bool {
	config, plan, state := p.config.base(), p.plan.base(), p.state.base()
	plan.ID, plan.State, plan.Instances = state.ID, state.State, state.Instances
	values.IfUnset(config.Zone, &plan.Zone, state.Zone)
	values.IfUnset(config.DiskSize, &plan.DiskSize, state.DiskSize)
	p.plan.keep(p.config, p.state)

	if !plan.Zone.Equal(state.Zone) {
		p.Replace("zone", plan.Zone.IsUnknown())
	}
	p.config.replacedBy(p.state, p.Replace)
	p.zone = state.Zone.ValueString()
	if p.layout.Deleting {
		p.Replace("revision", false)
		// Terraform drops the warnings of a replacement's second plan, so they are given here.
		p.checkNewPool(ctx, deletedNote)
		p.resp.Diagnostics.Append(history{ReplacesDeleted: true}.save(ctx, p.resp.Private)...)
	}
	p.checkEmptyAdoption()
	outdated, running, unknown := 0, 0, !p.config.machineKnown(ctx)
	if !unknown {
		outdated, running = p.layout.Outdated(p.spec.Machine)
	}
	rolls := p.planRollout(ctx, outdated, unknown)
	if p.Replaces() {
		// Terraform now asks for the plan of a create, which makes every check but the budget's.
		p.planCost(ctx, true)
		return false
	}
	if !rolls {
		running = 0
	}
	if !rolls && p.layout.Machine.Triggers == "" && len(p.spec.Policy.Triggers) > 0 {
		p.Report(problem.Warnf("rollout.triggers", "The members are taken to be up to date",
			"This pool was not made here, so its triggers were never recorded. This apply records the configured ones and replaces nothing; their next change does."))
	}

	change := p.Resize(ctx)
	p.warnOnlyIf(p.changedOutside(), outsideNote, func() {
		p.checkChoices()
		p.checkAccess(ctx, running, change)
	})
	p.warnOnly(catalogNote, func() { p.Checked(p.checkMachine(ctx, p.layout.Machine.DiskGiB)) })
	p.warnOnly(quotaNote, func() {
		p.checkCeiling(ctx, p.layout.Count)
		if rolls {
			p.checkSurge(ctx, outdated)
		}
	})
	p.checkPoolState()
	p.checkDefaultGroup(ctx)
	if !state.DrainOnDestroy.ValueBool() {
		p.checkDrainOnDestroy(ctx)
	}
	if p.planFlag(ctx, p.layout.Count); !plan.Name.IsUnknown() && !plan.Name.Equal(state.Name) {
		p.Report(problem.Warnf("name", "cluster-autoscaler knows the pool by its name",
			"Until it is given the new autoscaler_nodes_flag, it scales this pool from 1 up to the instance quota."))
	}
	sameType := exoscale.SameType(config.InstanceType.ValueString(), state.InstanceType.ValueString())
	p.planCost(ctx, !sameType || !plan.HourlyPrice.Equal(state.HourlyPrice) || !plan.Currency.Equal(state.Currency))
	return change != 0
}

// planRollout reports whether outdated members will be rolled. unknown is set when an argument of the machine is.
func (p *planning) planRollout(ctx context.Context, outdated int, unknown bool) (rolls bool) {
	// Terraform destroys a pool before it creates the next, and no check of ours runs in between. An error would
	// prevent that, but would also let an outside change block a destroy. So the replacement is not planned at all.
	recreates := outdated > 0 && p.spec.Policy.Strategy == scaling.Recreate && !p.Replaces()
	if recreates && p.changedOutside() && !p.checkNewPool(ctx, catalogNote) {
		p.Report(problem.Warnf("rollout.strategy", "The pool is not recreated",
			"Its members are outdated, but a new pool may fail to start, for the reason in the other warning. Fix that and plan again."))
		return false
	}
	strategyKnown := !p.plan.base().RolloutText("strategy").IsUnknown()
	p.warnOnlyIf(p.changedOutside() && strategyKnown, outsideNote, func() { rolls = p.Roll(ctx, p.spec.Policy, outdated, unknown) })
	return rolls
}

// planCost lets the budget fail a plan only if the configuration has changed what the pool may cost.
func (p *planning) planCost(ctx context.Context, reprice bool) {
	p.warnOnlyIf(p.history.Spending == spending(p.plan.base()), budgetNote, func() { p.Cost(ctx, reprice, p.priceLookup(ctx)) })
}

func (p *planning) planFlag(ctx context.Context, count int) {
	plan := p.plan.base()
	if plan.NodesFlag = types.StringUnknown(); plan.SizeKnown(ctx) && !plan.Name.IsUnknown() {
		plan.NodesFlag = plan.nodesFlag(count)
	}
}

func (p *planning) priceLookup(ctx context.Context) clients.PriceLookup {
	plan := p.plan.base()
	if !values.Known(ctx, plan.HourlyPrice, plan.Currency) {
		return nil
	}
	return func(context.Context) (*scaling.Price, error) { return plan.price(), nil }
}
