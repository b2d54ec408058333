package pools

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// Model is embedded in each pool kind's own.
type Model struct {
	Autoscaling    types.Bool     `tfsdk:"autoscaling"`
	Size           types.Int64    `tfsdk:"size"`
	MinSize        types.Int64    `tfsdk:"min_size"`
	MaxSize        types.Int64    `tfsdk:"max_size"`
	Rollout        types.Object   `tfsdk:"rollout"`
	DrainOnDestroy types.Bool     `tfsdk:"drain_on_destroy"`
	MonthlyBudget  types.Number   `tfsdk:"monthly_budget"`
	Timeouts       timeouts.Value `tfsdk:"timeouts"`

	CurrentSize    types.Int64  `tfsdk:"current_size"`
	OwnerID        types.String `tfsdk:"owner_id"`
	Revision       types.Int64  `tfsdk:"revision"`
	UnfinishedWork types.List   `tfsdk:"unfinished_work"`
	Cost           types.Object `tfsdk:"cost"`
}

// SizeRule reads the size arguments. Unknown ones read as unset; see SizeKnown.
func (m *Model) SizeRule() scaling.Size {
	return scaling.Size{Autoscaling: m.Autoscaling.ValueBool(), Size: values.Int(m.Size), Min: values.Int(m.MinSize), Max: values.Int(m.MaxSize)}
}

// SizeKnown reports whether SizeRule is final.
func (m *Model) SizeKnown(ctx context.Context) bool {
	return values.Known(ctx, m.Autoscaling, m.Size, m.MinSize, m.MaxSize)
}

// Policy lays `rollout` over the kind's defaults.
func (m *Model) Policy(defaults scaling.Policy) scaling.Policy {
	policy := defaults
	if strategy := m.RolloutText("strategy").ValueString(); strategy != "" {
		policy.Strategy = scaling.Strategy(strategy)
	}
	if limit, err := scaling.ParseLimit(m.RolloutText("max_surge").ValueString()); err == nil {
		policy.MaxSurge = limit
	}
	if limit, err := scaling.ParseLimit(m.RolloutText("max_unavailable").ValueString()); err == nil {
		policy.MaxUnavailable = limit
	}
	policy.MinReadyTime = values.Duration(m.RolloutText("min_ready_time"), policy.MinReadyTime)
	policy.ReadyTimeout = values.Duration(m.RolloutText("ready_timeout"), policy.ReadyTimeout)
	policy.DrainTimeout = values.Duration(m.RolloutText("drain_timeout"), policy.DrainTimeout)
	policy.Triggers = values.StringMap(values.Field[types.Map](m.Rollout, "triggers"))
	policy.CloudOnly = values.Field[types.Bool](m.Rollout, "cloud_only").ValueBool()
	return policy
}

// RolloutText gives a string attribute of `rollout` as it was written.
func (m *Model) RolloutText(name string) types.String {
	return values.Field[types.String](m.Rollout, name)
}

// TriggersKnown reports whether Policy's triggers are final.
func (m *Model) TriggersKnown(ctx context.Context) bool {
	triggers := values.Field[types.Map](m.Rollout, "triggers")
	return !m.Rollout.IsUnknown() && (triggers.IsNull() || values.Known(ctx, triggers))
}

// Validate finds the faults between the shared arguments of a configuration.
func (m *Model) Validate(ctx context.Context, defaults scaling.Policy) []problem.Problem {
	var problems []problem.Problem
	if values.Known(ctx, m.Autoscaling, m.MinSize, m.MaxSize) {
		problems = m.SizeRule().Validate()
	}
	if policy := m.Policy(defaults); policy.Strategy == scaling.Rolling && values.Known(ctx, m.RolloutText("max_surge"), m.RolloutText("max_unavailable")) {
		problems = append(problems, policy.CheckRoom(scaling.MaxMembers)...)
	}
	if budget := values.Decimal(m.MonthlyBudget); budget != nil && budget.IsNegative() {
		problems = append(problems, problem.Errorf("monthly_budget", "Invalid monthly_budget", "A budget cannot be negative. Give the most that the nodes may cost in a month."))
	}
	return problems
}

// Facts is what a read found of the things that Model holds.
type Facts struct {
	// Members is how many there are; Count leaves out the surge of an unfinished rollout.
	Members, Count int
	Unfinished     []string
	Price          *scaling.Price
}

// Refresh takes in a read, and completes the state of an import.
func (m *Model) Refresh(facts Facts) {
	if m.Revision.IsNull() {
		m.Revision = types.Int64Value(1)
	}
	m.Autoscaling = types.BoolValue(m.Autoscaling.ValueBool())
	m.DrainOnDestroy = types.BoolValue(m.DrainOnDestroy.ValueBool())
	if !m.Autoscaling.ValueBool() && !m.Size.IsNull() {
		m.Size = types.Int64Value(int64(facts.Count)) // shows an outside resize as drift
	}
	m.CurrentSize = types.Int64Value(int64(facts.Members))
	m.UnfinishedWork = values.List(facts.Unfinished)
	m.Cost = costValue(scaling.CostOf(facts.Price, m.SizeRule(), facts.Count))
}

// RequireRefreshed refuses to plan from the bare state that `moved` leaves, in which every member would look outdated.
func (m *Model) RequireRefreshed() (problems diag.Diagnostics) {
	if m.Revision.IsNull() {
		problems.AddError("The pool has not been read yet",
			"A pool that was just moved must be refreshed before it can be planned. Plan without -refresh=false, and with the provider's arguments known.")
	}
	return problems
}

// TakesToken gives a moved pool the token that its first refresh has found, as an import would have. The refresh is then to be repeated.
func (m *Model) TakesToken(err error) bool {
	taken, ok := errors.AsType[ownership.TakenOver](err)
	if ok = ok && m.Revision.IsNull(); ok {
		m.OwnerID = types.StringValue(taken.Owner)
	}
	return ok
}

// Applied fills in what the plan of a successful apply left unknown. The price is needed only if the cost is.
func (m *Model) Applied(facts Facts, prior *Model) {
	revision := int64(1)
	if prior != nil {
		revision = prior.Revision.ValueInt64()
	}
	values.Fill(&m.Revision, types.Int64Value(revision))
	values.Fill(&m.CurrentSize, types.Int64Value(int64(facts.Members)))
	values.Fill(&m.UnfinishedWork, values.List(nil))
	values.Fill(&m.Cost, costValue(scaling.CostOf(facts.Price, m.SizeRule(), facts.Count)))
}

// Price is the price in `cost`, or nil.
func (m *Model) Price() *scaling.Price {
	if cost := m.cost(); cost != nil {
		return &cost.Price
	}
	return nil
}

// PriceAtCreation is the planned price, or else today's. A failed read gives none: the plan has
// reported it, unless the old pool was gone by then and this one must be made regardless.
func (m *Model) PriceAtCreation(ctx context.Context, lookup clients.PriceLookup) *scaling.Price {
	if !m.Cost.IsUnknown() || lookup == nil {
		return m.Price()
	}
	price, _ := lookup(ctx)
	return price
}

func (m *Model) cost() *scaling.Cost {
	hourly := values.Decimal(values.Field[types.Number](m.Cost, "node_hourly"))
	low := values.Decimal(values.Field[types.Number](m.Cost, "min_monthly"))
	high := values.Decimal(values.Field[types.Number](m.Cost, "max_monthly"))
	if hourly == nil || low == nil || high == nil {
		return nil
	}
	return &scaling.Cost{
		Price:      scaling.Price{Currency: values.Field[types.String](m.Cost, "currency").ValueString(), Hourly: *hourly},
		MinMonthly: *low, MaxMonthly: *high,
	}
}

func costValue(cost *scaling.Cost) types.Object {
	if cost == nil {
		return types.ObjectNull(costTypes)
	}
	return types.ObjectValueMust(costTypes, map[string]attr.Value{
		"currency": types.StringValue(cost.Currency), "node_hourly": values.Number(cost.Hourly),
		"min_monthly": values.Number(cost.MinMonthly), "max_monthly": values.Number(cost.MaxMonthly),
	})
}

// Deadline starts an operation's timeout and its lane: Deadline(ctx, plan.Timeouts.Create, CreateTimeout).
// The attribute's validator has already refused a malformed one.
func Deadline(ctx context.Context, configured func(context.Context, time.Duration) (time.Duration, diag.Diagnostics), fallback time.Duration) (context.Context, context.CancelFunc) {
	timeout, problems := configured(ctx, fallback)
	if problems.HasError() || timeout <= 0 {
		timeout = fallback
	}
	return context.WithTimeout(cloudapi.WithLane(ctx), timeout)
}
