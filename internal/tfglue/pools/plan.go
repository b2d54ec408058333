package pools

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/diags"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// Key names a resource within a run, for telling a replacement from a first create.
type Key struct {
	Type, Cluster, Name string
}

// names are those under which the resource may come back: a replacement can change its name or its cluster.
func (k Key) names() []string {
	return []string{k.Type + " named " + k.Name, k.Type + " in " + k.Cluster}
}

// NoteDestroyed must be called by Delete.
func (k Key) NoteDestroyed(c *clients.Clients) { c.Ledger.Destroyed(k.names()...) }

// NoteRefreshed must be called by a Read that finds its resource.
func (m *Model) NoteRefreshed(c *clients.Clients) { c.Ledger.Refreshed(m.OwnerID.ValueString()) }

// BeginPlan opens every ModifyPlan, and reports whether there is anything to plan.
func BeginPlan(ctx context.Context, c *clients.Clients, req resource.ModifyPlanRequest) bool {
	var owner types.String
	if c != nil && !req.State.Raw.IsNull() && !req.State.GetAttribute(ctx, path.Root("owner_id"), &owner).HasError() {
		c.Ledger.Planned(owner.ValueString())
	}
	return c != nil && !req.Plan.Raw.IsNull()
}

// Models reads the three values of a ModifyPlan. state is nil for a create.
func Models[M any](ctx context.Context, req resource.ModifyPlanRequest, problems *diag.Diagnostics) (config, plan M, state *M) {
	problems.Append(req.Config.Get(ctx, &config)...)
	problems.Append(req.Plan.Get(ctx, &plan)...)
	problems.Append(req.State.Get(ctx, &state)...)
	return config, plan, state
}

// origin says why Terraform asks for a plan.
type origin int

const (
	existing origin = iota
	firstCreate
	// replacement is the second plan of a resource that is to be replaced, made with no prior state.
	replacement
	// tainted is a create in a run that holds a tainted pool, whose replacement it may be.
	tainted
	// afterDestroy is the plan made during an apply, once the old resource has gone.
	afterDestroy
)

// existedKey is passed by Terraform from the first plan of a replacement to the second.
const existedKey = "existed"

// Planner plans the attributes of Model. A ModifyPlan calls NewPlanner, then
// Resize, Roll or Replace, Cost and, if anything changes, Updating.
type Planner struct {
	resp   *resource.ModifyPlanResponse
	origin origin
	plan   *Model
	state  *Model
	noun   string
	// count is the refreshed count, less the surge of an unfinished rollout.
	count    int
	applied  lastApplied
	replaces bool
}

// NewPlanner starts from a plan that changes no computed attribute. state is nil
// for a create, count is Facts.Count as last refreshed, and noun is "node" or "server".
func NewPlanner(ctx context.Context, c *clients.Clients, resp *resource.ModifyPlanResponse, key Key, plan, state *Model, count int, noun string) *Planner {
	p := &Planner{resp: resp, plan: plan, state: state, count: count, noun: noun}
	if state != nil {
		plan.CurrentSize, plan.OwnerID, plan.Revision, plan.Cost = state.CurrentSize, state.OwnerID, state.Revision, state.Cost
		plan.UnfinishedWork = values.List(nil)
		resp.Diagnostics.Append(resp.Private.SetKey(ctx, existedKey, []byte("true"))...)
		applied, problems := takeApplied(ctx, resp.Private)
		resp.Diagnostics.Append(problems...)
		p.applied = applied
		return p
	}
	existed, _ := resp.Private.GetKey(ctx, existedKey)
	switch {
	case existed != nil:
		p.origin = replacement
	case c.Ledger.AnyTainted(ctx):
		p.origin = tainted
	case c.Ledger.AnyDestroyed(key.names()...):
		p.origin = afterDestroy
	default:
		p.origin = firstCreate
	}
	plan.UnfinishedWork, p.count = values.List(nil), plan.SizeRule().Initial()
	return p
}

// Report adds problems to the plan.
func (p *Planner) Report(problems ...problem.Problem) {
	p.resp.Diagnostics.Append(diags.Problems(problems...)...)
}

// Checked reports the outcome of a check against the cloud. A check that cannot
// be made is put off while the provider is unknown, and dropped once the old
// resource has been destroyed, when failing would only leave nothing in its place.
func (p *Planner) Checked(problems []problem.Problem, err error) {
	p.Report(problems...)
	if !errors.Is(err, clients.ErrUnknown) && p.origin != afterDestroy {
		p.resp.Diagnostics.Append(diags.Error("Cannot check the plan", err)...)
	}
}

// Resize says what the plan does to the count, and gives the change in members.
func (p *Planner) Resize(ctx context.Context) int {
	if p.state == nil || p.replaces {
		return 0
	}
	if !p.plan.SizeKnown(ctx) {
		if p.count > 0 {
			p.Report(problem.Warnf("", "Up to "+problem.Count(p.count, p.noun)+" may be removed",
				"The size or the bounds are not known until the apply. If they turn out to be below the count, the apply shrinks the pool."))
		}
		return 0
	}
	size := p.plan.SizeRule()
	if p.applied.Adopted && size.Autoscaling && size.Min == nil && p.count == 0 {
		p.Report(problem.Errorf("autoscaling", "Adopting this empty pool would add a "+p.noun,
			"The pool has no %ss, and min_size defaults to 1. Write min_size = 0 to keep it empty, or min_size = 1 to add one.", p.noun))
		return 0
	}
	p.Report(size.Explain(p.state.SizeRule(), p.count, p.noun)...)
	return size.Target(p.count) - p.count
}

// Ceiling gives the most members that the plan allows and the attribute that
// sets it, when the plan creates or raises it; else 0.
func (p *Planner) Ceiling(ctx context.Context) (ceiling int, attribute string) {
	size := p.plan.SizeRule()
	_, ceiling = size.Range(p.count)
	if !p.plan.SizeKnown(ctx) {
		return 0, ""
	}
	if p.state != nil && !p.replaces {
		if _, before := p.state.SizeRule().Range(p.count); ceiling <= max(before, p.applied.Ceiling) {
			return 0, ""
		}
	}
	switch {
	case size.Autoscaling:
		return ceiling, "max_size"
	case size.Size == nil:
		return ceiling, "min_size"
	}
	return ceiling, "size"
}

// Replace plans Terraform's own replacement because of an attribute that has changed or is unknown.
func (p *Planner) Replace(attribute string, unknown bool) {
	p.replaces = true
	// Terraform ignores a path whose value stays the same, and revision never does.
	p.plan.Revision = types.Int64Unknown()
	p.resp.RequiresReplace.Append(path.Root(attribute), path.Root("revision"))
	if unknown {
		p.Report(UnknownReplaces(attribute, "pool"))
	}
}

// UnknownReplaces warns of a replacement that is planned only because an argument is not known yet.
func UnknownReplaces(attribute, noun string) problem.Problem {
	return problem.Warnf(attribute, "An unknown value replaces the "+noun,
		"%s is not known until the apply, so Terraform plans to destroy the whole %s and create it again. "+
			"If the value will not change, make it known first, for example with -target.", attribute, noun)
}

// Replaces reports whether Replace was called, by Roll or directly.
func (p *Planner) Replaces() bool { return p.replaces }

// Revise plans the next revision, for a plan that replaces members or, when unknown, may.
func (p *Planner) Revise(unknown bool) {
	if p.plan.Revision = types.Int64Value(p.state.Revision.ValueInt64() + 1); unknown {
		p.plan.Revision = types.Int64Unknown()
	}
}

// Roll plans the replacement of outdated members by the policy's strategy, and
// reports whether they will be rolled. unknown is set when a machine argument is.
func (p *Planner) Roll(ctx context.Context, policy scaling.Policy, outdated int, unknown bool) bool {
	switch {
	case p.replaces, outdated == 0 && !unknown:
		return false
	case p.plan.RolloutText("strategy").IsUnknown():
		p.Report(problem.Errorf("rollout.strategy", "The strategy must be known",
			"The machine changes, and the strategy decides between an update and a replacement. Set it from a value that is known when planning."))
		return false
	case policy.Strategy == scaling.Manual:
		if outdated > 0 {
			p.Report(problem.Warnf("rollout.strategy", "Outdated: "+problem.Count(outdated, p.noun),
				`With strategy = "manual" they stay as they are, and only new members get the configured machine.`))
		}
		return false
	case policy.Strategy == scaling.Recreate:
		p.Replace("revision", false)
		p.Report(problem.Warnf("rollout.strategy", "The pool will be destroyed and created again",
			`The machine changes, or is not known yet, and strategy is "recreate": all %s go at once. Use "rolling" to avoid the outage.`, problem.Count(p.count, p.noun)))
		return false
	case unknown:
		p.Revise(true)
		p.Report(problem.Warnf("", "Up to "+problem.Count(p.count, p.noun)+" may be replaced",
			"An argument of the machine is not known until the apply. If it turns out to have changed, the apply rolls the pool."))
		return true
	}
	p.Revise(false)
	count := min(p.count, p.plan.SizeRule().Target(p.count))
	surge, unavailable := policy.Limits(count)
	p.Report(problem.Warnf("", problem.Count(outdated, p.noun)+" will be replaced",
		"The rollout starts from the live count, now %d. It runs up to %d extra at a time, and lets up to %d be unavailable.", p.count, surge, unavailable))
	if values.Known(ctx, p.plan.RolloutText("max_surge"), p.plan.RolloutText("max_unavailable")) {
		p.Report(policy.CheckRoom(count)...)
	}
	return true
}

// Cost plans `cost` and holds it to the budget. An update keeps the state's price
// unless reprice is set.
func (p *Planner) Cost(ctx context.Context, reprice bool, lookup clients.PriceLookup) {
	reprice = reprice || p.state == nil
	if reprice && lookup == nil || !p.plan.SizeKnown(ctx) || p.origin == replacement {
		p.plan.Cost = types.ObjectUnknown(costTypes)
		return
	}
	var price *scaling.Price
	var before *scaling.Cost
	if p.state != nil {
		price, before = p.state.Price(), p.state.cost()
		// Restoring a ceiling that was lowered outside Terraform adds no cost that the configuration did not have already.
		if applied := scaling.CostOf(price, scaling.Fixed(p.applied.Ceiling), 0); before != nil && applied.MaxMonthly.GreaterThan(before.MaxMonthly) {
			before = applied
		}
	}
	if reprice {
		var err error
		if price, err = lookup(ctx); err != nil {
			p.plan.Cost = types.ObjectUnknown(costTypes)
			p.reportUnreadPrice(err)
			return
		}
	}
	cost := scaling.CostOf(price, p.plan.SizeRule(), p.count)
	p.plan.Cost = costValue(cost)
	if p.origin == tainted {
		// Terraform plans again after the destroy, and a moved price would fail the apply there.
		p.plan.Cost = types.ObjectUnknown(costTypes)
	}
	if budget := values.Decimal(p.plan.MonthlyBudget); budget != nil {
		ceiling, _ := p.Ceiling(ctx)
		buys := reprice || ceiling > 0 || !p.plan.MonthlyBudget.Equal(p.state.MonthlyBudget)
		for _, finding := range scaling.CheckBudget(*budget, cost, before, buys) {
			finding.Warning = finding.Warning || p.origin == afterDestroy
			p.Report(finding)
		}
	}
}

// reportUnreadPrice stops the plan only if a budget depends on the price.
func (p *Planner) reportUnreadPrice(err error) {
	if p.plan.MonthlyBudget.IsNull() || p.origin == afterDestroy {
		p.Report(problem.Warnf("", "The cost is not known", "Could not %v.", err))
		return
	}
	p.Report(problem.Errorf("monthly_budget", "The budget cannot be checked", "Could not %v. Try again, or remove monthly_budget.", err))
}

// Updating marks the count unknown, as it is in every update: the autoscaler may move it before the apply.
func (p *Planner) Updating() { p.plan.CurrentSize = types.Int64Unknown() }

// Rolling reports whether an update may replace members, and so needs a turn in the queue.
func Rolling(plan, state *Model) bool { return !plan.Revision.Equal(state.Revision) }
