package pools

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// planCost plans `cost`. An update keeps the state's price unless it changes what sets the price.
func (p *Planner) planCost(ctx context.Context, steps PlanSteps) {
	lookup, changed := steps.Price(ctx)
	p.repriced = changed || p.state == nil || p.replaces
	p.successor.Price, p.successor.Priced = p.price(ctx, lookup)
	p.plan.Cost, p.costed = types.ObjectUnknown(costTypes), p.successor.Priced && p.plan.SizeKnown(ctx)
	switch {
	case !p.costed:
	case !p.repriced && p.keepsRange():
		// Only a refresh knows each zone's price, and there may have been none since the last apply.
		p.plan.Cost, p.cost = p.state.Cost, p.state.cost()
	default:
		p.cost = scaling.CostOf(p.successor.Price, p.size(), p.count)
		if p.cost == nil || !p.cost.Provisional {
			p.plan.Cost = costValue(p.cost)
		}
	}
}

func (p *Planner) keepsRange() bool {
	low, high := p.size().Range(p.count)
	lowBefore, highBefore := p.state.SizeRule().Range(p.count)
	return low == lowBefore && high == highBefore
}

func (p *Planner) price(ctx context.Context, lookup clients.PriceLookup) (price *scaling.Price, known bool) {
	switch {
	case !p.repriced:
		return p.state.Price(), true
	case p.successor.Priced:
		// Terraform demands the cost that was planned, and a price that has moved since must not fail the apply half way.
		return p.successor.Price, true
	case lookup == nil:
		return nil, false
	}
	price, err := lookup(ctx)
	switch {
	case err == nil:
	case price != nil:
		p.Report(problem.Warnf("", "A part of the cost is not known", "Could not %v. The budget is held to the parts that are known.", err))
	case p.plan.MonthlyBudget.IsNull():
		p.Report(problem.Warnf("", "The cost is not known", "Could not %v. The apply can go on, and a later refresh fills in the cost.", err))
	default:
		p.Report(problem.Errorf("monthly_budget", "The budget cannot be checked", "Could not %v. Try again, or remove monthly_budget.", err))
	}
	return price, err == nil || price != nil
}

// checkBudget holds the planned cost to monthly_budget. The first plan of a forced replacement has done so already.
func (p *Planner) checkBudget(ctx context.Context) {
	budget := values.Decimal(p.plan.MonthlyBudget)
	if budget != nil && !p.costed && p.replaces {
		p.Report(problem.Warnf("monthly_budget", "The budget cannot stop this replacement",
			"The new pool's cost is not known until the old pool has been destroyed, and the apply then goes on whatever it is. "+
				"To have it checked, make the size and the type known first, for example with -target."))
	}
	hasBadType := p.plan.Cost.IsNull() && len(p.errors()) > 0
	if budget == nil || !p.costed || p.origin == forced || hasBadType {
		return
	}
	ceiling, _ := p.Ceiling(ctx)
	buys := p.repriced || ceiling > 0 || !p.plan.MonthlyBudget.Equal(p.state.MonthlyBudget)
	planned, before := p.cost, p.costBefore(p.state.Price())
	if dearest := p.dearest; dearest.Planned != nil {
		price, _ := dearest.Planned(ctx) // a price that cannot be read is reported as missing
		planned, buys = scaling.CostOf(price, p.size(), p.count), buys || dearest.Changed
	}
	if p.dearest.Before != nil {
		price, _ := p.dearest.Before(ctx)
		before = p.costBefore(price)
	}
	for _, found := range scaling.CheckBudget(*budget, planned, before, buys) {
		// Undoing a change made outside costs no more than was agreed to.
		found.Warning = found.Warning || p.origin == existing && !p.edited
		if p.dearest.Planned != nil {
			found.Detail += " This uses the highest price among node_type and fallback_node_types."
		}
		p.Report(found)
	}
}

// Dearest is for a pool that may get other types than the one in `cost`. Its lookups return the highest of their prices, and may be nil.
type Dearest struct {
	Planned, Before clients.PriceLookup
	// Changed is set if the plan changes those types.
	Changed bool
}

// HoldBudgetTo has the budget checked against the dearest type.
func (p *Planner) HoldBudgetTo(dearest Dearest) { p.dearest = dearest }

// costBefore is nil for a new pool. Restoring a ceiling that was lowered outside
// Terraform adds no cost that the configuration did not have already.
func (p *Planner) costBefore(price *scaling.Price) *scaling.Cost {
	if p.state == nil {
		return nil
	}
	count := int(p.state.CurrentSize.ValueInt64())
	if p.progress != nil {
		count = p.progress.Start
	}
	_, ceiling := p.state.SizeRule().Range(count)
	return scaling.CostOf(price, scaling.Fixed(max(ceiling, p.applied.Ceiling)), 0)
}
