package pools

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/status"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// Model is embedded in each pool kind's own.
type Model struct {
	Autoscaling    types.Bool    `tfsdk:"autoscaling"`
	Size           types.Int64   `tfsdk:"size"`
	MinSize        types.Int64   `tfsdk:"min_size"`
	MaxSize        types.Int64   `tfsdk:"max_size"`
	Rollout        types.Dynamic `tfsdk:"rollout"`
	DrainOnDestroy types.Bool    `tfsdk:"drain_on_destroy"`
	MonthlyBudget  types.Number  `tfsdk:"monthly_budget"`
	Timeouts       types.Object  `tfsdk:"timeouts"`

	CurrentSize    types.Int64  `tfsdk:"current_size"`
	OwnerID        types.String `tfsdk:"owner_id"`
	Revision       types.Int64  `tfsdk:"revision"`
	UnfinishedWork types.List   `tfsdk:"unfinished_work"`
	Cost           types.Object `tfsdk:"cost"`
	RolloutStatus  types.Object `tfsdk:"rollout_status"`
	Change         types.Object `tfsdk:"change"`

	// zonePrices is no attribute. It is what the last refresh saw of a pool in several zones, where `cost` has only the highest price.
	zonePrices map[string]decimal.Decimal
	// typedRollout is no attribute either. It keeps the result of rollout.
	typedRollout *types.Object
}

// Key names a pool by its configuration.
type Key = clients.PoolKey

// Base implements Pool.
func (m *Model) Base() *Model { return m }

// Imported reports the state of an import or a move, before its first refresh.
func (m *Model) Imported() bool { return m.Revision.IsNull() }

// HasUnfinishedWork reports a state that the next apply has to complete.
func (m *Model) HasUnfinishedWork() bool { return len(m.UnfinishedWork.Elements()) > 0 }

// RevisedFrom reports a plan that may replace members.
func (m *Model) RevisedFrom(state *Model) bool { return !m.Revision.Equal(state.Revision) }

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
	policy.Triggers = values.StringMap(values.Field[types.Map](m.rollout(), "triggers"))
	policy.CloudOnly = m.RolloutFlag("cloud_only").ValueBool()
	policy.OnBlockedDrain = scaling.OnBlockedDrain(m.RolloutText("on_blocked_drain").ValueString())
	policy.IgnorePods = m.RolloutFlag("check_pods").Equal(types.BoolValue(false))
	policy.MoveSingleReplicas = !m.RolloutFlag("move_single_replicas").Equal(types.BoolValue(false))
	policy.CanaryTime = values.Duration(m.RolloutText("canary_time"), policy.CanaryTime)
	policy.IgnoreWorkloads = values.ListStrings(values.Field[types.List](m.rollout(), "ignore_workloads"))
	if limit, err := scaling.ParseLimit(m.RolloutText("pause_at").ValueString()); err == nil {
		policy.PauseAt = &limit
	}
	policy.SoakTime = values.Duration(m.RolloutText("soak_time"), policy.SoakTime)
	policy.OnFailure = scaling.OnFailure(m.RolloutText("on_failure").ValueString())
	policy.Upgrade = m.RolloutFlag("upgrade").ValueBool()
	policy.MaxMemberAge = values.Duration(m.RolloutText("max_member_age"), 0)
	policy.Checks = m.checks()
	return policy
}

// RolloutText gives a string attribute of `rollout` as it was written.
func (m *Model) RolloutText(name string) types.String {
	return values.Field[types.String](m.rollout(), name)
}

// RolloutFlag is RolloutText for a bool.
func (m *Model) RolloutFlag(name string) types.Bool {
	return values.Field[types.Bool](m.rollout(), name)
}

// RolloutKnown reports whether the named attributes of `rollout` are final.
func (m *Model) RolloutKnown(ctx context.Context, names ...string) bool {
	isUnknown := func(name string) bool {
		value, set := m.rollout().Attributes()[name]
		return set && !values.Known(ctx, value)
	}
	return !m.rollout().IsUnknown() && !slices.ContainsFunc(names, isUnknown)
}

// TriggersKnown reports whether the settings of `rollout` that make members outdated are final.
func (m *Model) TriggersKnown(ctx context.Context) bool {
	return m.RolloutKnown(ctx, "triggers", "upgrade", "max_member_age")
}

// CheckArguments finds the faults between the shared arguments of a configuration.
func (m *Model) CheckArguments(ctx context.Context, defaults scaling.Policy) []problem.Problem {
	var problems []problem.Problem
	if values.Known(ctx, m.Autoscaling, m.MinSize, m.MaxSize) {
		problems = m.SizeRule().Validate()
	}
	if policy := m.Policy(defaults); policy.Strategy == scaling.Rolling && values.Known(ctx, m.RolloutText("max_surge"), m.RolloutText("max_unavailable")) {
		problems = append(problems, policy.CheckRoom(scaling.MaxMembers)...)
	}
	problems = slices.Concat(problems, m.checkControls(ctx), m.validateChecks(ctx))
	if budget := values.Decimal(m.MonthlyBudget); budget != nil && budget.IsNegative() {
		problems = append(problems, problem.Errorf("monthly_budget", "Invalid monthly_budget", "A budget cannot be negative. Give the most that the nodes may cost in a month."))
	}
	return problems
}

// refresh takes in a read, and completes the state of an import.
func (m *Model) refresh(counts scaling.Counts, price *scaling.Price) {
	if !m.Autoscaling.ValueBool() && (m.Imported() || !m.Size.IsNull()) {
		m.Size = types.Int64Value(int64(counts.Count)) // shows an outside resize as drift
	}
	if m.Imported() {
		m.Revision = types.Int64Value(1)
	}
	m.Autoscaling = types.BoolValue(m.Autoscaling.ValueBool())
	m.CurrentSize = types.Int64Value(int64(counts.Members))
	m.UnfinishedWork = values.List(counts.Unfinished)
	m.RolloutStatus = status.Value(counts.Progress)
	m.setCost(price, counts.Count)
}

// applied fills in what the plan left unknown.
func (m *Model) applied(counts scaling.Counts, revision int64, price *scaling.Price) {
	values.Fill(&m.Revision, types.Int64Value(revision))
	values.Fill(&m.CurrentSize, types.Int64Value(int64(counts.Members)))
	if m.Cost.IsUnknown() {
		m.setCost(price, counts.Count)
	}
	values.Fill(&m.RolloutStatus, status.Value(counts.Progress))
	values.Fill(&m.Change, types.ObjectNull(changeTypes))
}
