package scaling

import (
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// HoursPerMonth is the month that the clouds' own monthly prices use.
const HoursPerMonth = 730

// Price is one node's list price for an hour.
type Price struct {
	Currency string
	// Hourly is the highest of Zones, if there are any.
	Hourly decimal.Decimal
	// Zones holds the price in each zone of a pool that spans several.
	Zones map[string]decimal.Decimal `json:",omitempty"`
}

// forNodes is the hourly price of so many nodes, spread evenly over the zones.
func (p Price) forNodes(nodes int) (total decimal.Decimal) {
	if len(p.Zones) == 0 {
		return p.Hourly.Mul(decimal.NewFromInt(int64(nodes)))
	}
	zones := slices.Sorted(maps.Keys(p.Zones))
	for i, share := range Split(nodes, len(zones)) {
		total = total.Add(p.Zones[zones[i]].Mul(decimal.NewFromInt(int64(share))))
	}
	return total
}

// Cost is what a pool's nodes cost at both ends of its range.
type Cost struct {
	Price
	MinMonthly, MaxMonthly decimal.Decimal
}

// CostOf gives nil when there is no price.
func CostOf(price *Price, size Size, live int) *Cost {
	if price == nil {
		return nil
	}
	low, high := size.Range(live)
	monthly := func(nodes int) decimal.Decimal {
		return price.forNodes(nodes).Mul(decimal.NewFromInt(HoursPerMonth))
	}
	return &Cost{Price: *price, MinMonthly: monthly(low), MaxMonthly: monthly(high)}
}

// CheckBudget compares a planned cost with monthly_budget. before is the
// refreshed cost, nil for a new pool. Only a plan that itself adds cost fails,
// so that a price rise cannot block other work.
func CheckBudget(budget decimal.Decimal, planned, before *Cost, buysMachines bool) []problem.Problem {
	if planned == nil {
		report := problem.Warnf
		if buysMachines {
			report = problem.Errorf
		}
		return []problem.Problem{report("monthly_budget", "The budget cannot be checked",
			"There is no price for this pool's nodes. Remove monthly_budget, or use a type that has a price.")}
	}
	if planned.MaxMonthly.LessThanOrEqual(budget) {
		return nil
	}
	cents := planned.MaxMonthly.RoundCeil(2) // up, so that it never reads as within the budget
	const facts = "At its largest the pool costs %s %s a month, and monthly_budget is %s. "
	if before != nil && planned.MaxMonthly.LessThanOrEqual(before.MaxMonthly) {
		return []problem.Problem{problem.Warnf("monthly_budget", "The pool is over its budget",
			facts+"This plan does not raise the cost, so it may go on.", cents, planned.Currency, budget)}
	}
	return []problem.Problem{problem.Errorf("monthly_budget", "The plan is over the budget",
		facts+"The budget pays for %s of this type: lower size or max_size, choose a cheaper type or raise the budget.",
		cents, planned.Currency, budget,
		problem.Count(int(budget.Div(planned.Hourly.Mul(decimal.NewFromInt(HoursPerMonth))).IntPart()), "node"))}
}
