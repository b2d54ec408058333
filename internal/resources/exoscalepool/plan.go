package exoscalepool

import (
	"cmp"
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
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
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
	// client is nil while the provider's settings are unknown, and zone is empty while it is.
	client *exoscale.Client
	zone   string
}

func (r *poolResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if !pools.BeginPlan(ctx, r.Clients, req) {
		return
	}
	p := &planning{poolResource: r, config: r.get(ctx, req.Config, &resp.Diagnostics), plan: r.get(ctx, req.Plan, &resp.Diagnostics)}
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
		p.create(ctx)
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
	if !p.SkipCatalogChecks && p.zone != "" {
		if problems := exoscale.CheckKnownZone(p.zone); problems != nil {
			p.Report(problems...)
			return
		}
	}
	p.checkMachine(ctx, exoscale.Machine{DiskGiB: exoscale.DefaultDiskGiB})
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
	if p.layout.Deleting {
		p.Replace("revision", false)
	}
	outdated, running, unknown := 0, 0, !p.config.machineKnown(ctx)
	if !unknown {
		outdated, running = p.layout.Outdated(p.spec.Machine)
	}
	rolls := p.Roll(ctx, p.spec.Policy, outdated, unknown)
	if p.Replaces() {
		// Terraform now asks for the plan of a create, which makes every check but the budget's.
		p.Cost(ctx, true, p.priceLookup(ctx))
		return false
	}
	if !rolls {
		running = 0
	}
	if !rolls && p.layout.Machine.Triggers == "" && len(p.spec.Policy.Triggers) > 0 {
		p.Report(problem.Warnf("rollout.triggers", "The members are taken to be up to date",
			"This pool was not made here, so its triggers were never recorded. This apply records the configured ones and replaces nothing; their next change does."))
	}

	p.zone = state.Zone.ValueString()
	change := p.Resize(ctx)
	p.checkAccess(ctx, running, change)
	p.checkMachine(ctx, p.layout.Machine)
	p.checkCeiling(ctx, p.layout.Count)
	if rolls && outdated > 0 && p.checksCatalog() {
		surge, _ := p.spec.Policy.Limits(p.layout.Count)
		p.Checked(p.client.CheckQuota(ctx, p.zone, min(surge, outdated), "", "set rollout.max_surge = 0 and rollout.max_unavailable = 1"))
	}
	if !state.DrainOnDestroy.ValueBool() {
		p.checkDrainOnDestroy(ctx)
	}
	if p.planFlag(ctx, p.layout.Count); !plan.Name.IsUnknown() && !plan.Name.Equal(state.Name) {
		p.Report(problem.Warnf("name", "cluster-autoscaler knows the pool by its name",
			"Until it is given the new autoscaler_nodes_flag, it scales this pool from 1 up to the instance quota."))
	}
	sameType := exoscale.SameType(config.InstanceType.ValueString(), state.InstanceType.ValueString())
	p.Cost(ctx, !sameType || !plan.HourlyPrice.Equal(state.HourlyPrice) || !plan.Currency.Equal(state.Currency), p.priceLookup(ctx))
	return change != 0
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

func (p *planning) access(ctx context.Context) kube.Access {
	return kube.Parse(ctx, p.config.base().Kubernetes).Or(p.Kubernetes)
}

func (p *planning) checkAccess(ctx context.Context, replaced, change int) {
	switch access := p.access(ctx); {
	case access.Given || p.spec.Policy.CloudOnly:
	case !p.nodepool:
		p.WithoutKubernetes(p.state.ref().Describe(p.spec.Name), replaced, change)
	case change < 0:
		p.Report(problem.Warnf("", "The drain depends on a kubeconfig from SKS",
			"If SKS refuses this key one, the nodes go with no drain. To make the drain certain, set `kubernetes` here or on the provider."))
	}
}

func (p *planning) checkDrainOnDestroy(ctx context.Context) {
	if p.plan.base().DrainOnDestroy.ValueBool() && (p.spec.Policy.CloudOnly || !p.nodepool && !p.access(ctx).Given) {
		p.Report(problem.Warnf("drain_on_destroy", "A destroy will not drain", "A drain needs `kubernetes` here or on the provider, and no rollout.cloud_only."))
	}
}

func (p *planning) checksCatalog() bool {
	return p.client != nil && p.zone != "" && !p.SkipCatalogChecks
}

// checkMachine covers only what differs from the machine before, so that a pool of a withdrawn type still plans.
func (p *planning) checkMachine(ctx context.Context, before exoscale.Machine) {
	if !p.checksCatalog() {
		return
	}
	machine := p.spec.Machine
	if machine.Type != "" && machine.Type != before.Type {
		p.Checked(asProblems(p.client.CheckType(ctx, p.zone, machine.Type)))
	}
	disk := cmp.Or(machine.DiskGiB, before.DiskGiB)
	if machine.Template != "" && (machine.Template != before.Template || disk != before.DiskGiB) && !p.config.base().DiskSize.IsUnknown() {
		p.Checked(asProblems(p.client.CheckTemplate(ctx, p.zone, machine.Template, disk)))
	}
}

func asProblems(err error) ([]problem.Problem, error) {
	if found, ok := errors.AsType[problem.Problem](err); ok {
		return []problem.Problem{found}, nil
	}
	return nil, err
}

func (p *planning) checkCeiling(ctx context.Context, have int) {
	if ceiling, attribute := p.Ceiling(ctx); p.checksCatalog() {
		p.Checked(p.client.CheckQuota(ctx, p.zone, ceiling-have, attribute, "lower "+attribute))
	}
}
