package scaling

import (
	"maps"
	"slices"
	"sort"

	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// HoursPerMonth is the month that the clouds' own monthly prices use.
const HoursPerMonth = 730

// Price is one node's list price for an hour. It is kept in private state.
type Price struct {
	Currency string
	// Hourly is for the machine alone. Like the other parts, it is the highest among the pool's zones and types.
	Hourly decimal.Decimal
	// RootVolume and PublicIP are nil if they have no price.
	RootVolume, PublicIP *decimal.Decimal `json:",omitempty"`
	// Zones holds the price of a whole node in each zone of a pool that spans several.
	Zones map[string]decimal.Decimal `json:",omitempty"`
	// Provisional is set if only the apply can tell what the nodes are billed for. A budget is held to this price meanwhile.
	Provisional bool `json:",omitempty"`
}

// Node adds up the parts that have a price.
func (p Price) Node() decimal.Decimal {
	return p.Hourly.Add(pick.Value(p.RootVolume)).Add(pick.Value(p.PublicIP))
}

// Unpriced names the parts that have none.
func (p Price) Unpriced() []string {
	var parts []string
	if p.RootVolume == nil {
		parts = append(parts, "root_volume")
	}
	if p.PublicIP == nil {
		parts = append(parts, "public_ip")
	}
	return parts
}

// AtLeast returns the higher price of each part. A part that either lacks has none.
func (p Price) AtLeast(other Price) Price {
	higher := func(a, b *decimal.Decimal) *decimal.Decimal {
		if a == nil || b == nil {
			return nil
		}
		return new(decimal.Max(*a, *b))
	}
	p.Hourly, p.Provisional = decimal.Max(p.Hourly, other.Hourly), p.Provisional || other.Provisional
	p.RootVolume, p.PublicIP = higher(p.RootVolume, other.RootVolume), higher(p.PublicIP, other.PublicIP)
	return p
}

// Monthly is what so many nodes cost.
func (p Price) Monthly(nodes int) decimal.Decimal {
	return p.forNodes(nodes).Mul(decimal.NewFromInt(HoursPerMonth))
}

// forNodes is the hourly price of so many nodes, spread evenly over the zones.
func (p Price) forNodes(nodes int) (total decimal.Decimal) {
	if len(p.Zones) == 0 {
		return p.Node().Mul(decimal.NewFromInt(int64(nodes)))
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
	return &Cost{Price: *price, MinMonthly: price.Monthly(low), MaxMonthly: price.Monthly(high)}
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
		facts+"The budget pays for %s, each with its root volume and address: "+
			"lower size or max_size, choose a cheaper type or a smaller root volume, or raise the budget.",
		cents, planned.Currency, budget,
		problem.Count(sort.Search(MaxMembers, func(nodes int) bool { return planned.Monthly(nodes + 1).GreaterThan(budget) }), "node"))}
}
