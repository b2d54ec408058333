package exoscalepool

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/exoglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// model is the state of either kind. Each embeds common, and adds its own attributes to these methods.
type model interface {
	pools.Pool[exoscale.Pool, exoscale.Snapshot]
	shared() *common
	ref() exoscale.Ref
	// spec reads a configuration.
	spec() exoscale.Spec
	machineKnown(context.Context) bool
	// inherit takes from another model the knowledge of which arguments are managed at all.
	inherit(other model, rolling bool)

	// keep gives a plan the state's computed values, and updating marks unknown those that an update may move.
	keep(config, state model)
	updating(config model)
	// replacedBy names the kind's own arguments of a configuration that replace the pool in state.
	replacedBy(state model, replace func(attribute string, unknown bool))
}

type common struct {
	pools.Model
	Zone        types.String `tfsdk:"zone"`
	Kubernetes  types.Object `tfsdk:"kubernetes"`
	HourlyPrice types.Number `tfsdk:"hourly_price"`
	Currency    types.String `tfsdk:"currency"`

	Name           types.String `tfsdk:"name"`
	Description    types.String `tfsdk:"description"`
	InstancePrefix types.String `tfsdk:"instance_prefix"`
	Labels         types.Map    `tfsdk:"labels"`
	SecurityGroups types.Set    `tfsdk:"security_group_ids"`

	InstanceType types.String `tfsdk:"instance_type"`
	DiskSize     types.Int64  `tfsdk:"disk_size"`
	IPv6         types.Bool   `tfsdk:"ipv6"`
	AntiAffinity types.Set    `tfsdk:"anti_affinity_group_ids"`
	DeployTarget types.String `tfsdk:"deploy_target_id"`

	ID        types.String `tfsdk:"id"`
	State     types.String `tfsdk:"state"`
	Instances types.List   `tfsdk:"instances"`
	NodesFlag types.String `tfsdk:"autoscaler_nodes_flag"`
}

func (m *common) shared() *common { return m }

func (m *common) Identity(exoscale.Snapshot) map[string]string {
	return map[string]string{"zone": m.Zone.ValueString(), "id": m.ID.ValueString()}
}

func (*common) Snapshot(pool *exoscale.Pool) exoscale.Snapshot { return pool.Snapshot() }

func assumedSnapshot(m model) exoscale.Snapshot {
	return exoscale.Snapshot{Snapshot: scaling.Uniform(exoscale.Build{}, int(m.Base().CurrentSize.ValueInt64())), Machine: m.spec().Machine}
}

func (m *common) ref() exoscale.Ref {
	return exoscale.Ref{Zone: m.Zone.ValueString(), ID: m.ID.ValueString(), Owner: m.OwnerID.ValueString()}
}

func (m *common) spec() exoscale.Spec {
	policy := m.Policy(scaling.DefaultPolicy())
	return exoscale.Spec{
		Size: m.SizeRule(), Intent: scaling.Intent{Policy: policy},
		Properties: exoscale.Properties{
			Name: m.Name.ValueString(), Description: m.Description.ValueString(), Prefix: cmp.Or(m.InstancePrefix.ValueString(), exoscale.DefaultPrefix),
			Labels: values.StringMap(m.Labels), SecurityGroups: ids(m.SecurityGroups),
		},
		Machine: exoscale.Machine{
			Type: exoscale.TypeName(m.InstanceType.ValueString()), DiskGiB: m.DiskSize.ValueInt64(), IPv6: m.IPv6.ValueBool(),
			AntiAffinity: ids(m.AntiAffinity), DeployTarget: strings.ToLower(m.DeployTarget.ValueString()), Triggers: ownership.Digest(policy.Triggers),
		},
	}
}

func (m *common) machineKnown(ctx context.Context) bool {
	return m.TriggersKnown(ctx) && values.Known(ctx, m.InstanceType, m.DiskSize, m.IPv6, m.AntiAffinity, m.DeployTarget)
}

func (m *common) nodesFlag(count, kept int) types.String {
	return values.String(exoscale.NodesFlag(m.Name.ValueString(), m.SizeRule(), count, kept))
}

// showsMachineOf is false during a pause, when the pool makes members of the old machine and the state names the new one.
func (m *common) showsMachineOf(pool *exoscale.Pool) bool { return !pool.Paused() || m.Imported() }

func (m *common) Refresh(pool *exoscale.Pool) {
	m.ID, m.Zone, m.Name = types.StringValue(pool.ID), types.StringValue(pool.Zone), types.StringValue(pool.Name)
	m.Description = values.KeepString(m.Description, pool.Description, values.Exact)
	if m.InstancePrefix.IsNull() || cmp.Or(m.InstancePrefix.ValueString(), exoscale.DefaultPrefix) != pool.Prefix {
		m.InstancePrefix = types.StringValue(pool.Prefix)
	}
	m.Labels = values.KeepMap(m.Labels, pool.Labels)
	m.SecurityGroups = keepIDs(m.SecurityGroups, pool.GroupsToReport(ids(m.SecurityGroups)))

	if m.showsMachineOf(pool) {
		m.InstanceType = values.KeepString(m.InstanceType, pool.Machine.Type, exoscale.SameType)
		m.DiskSize, m.IPv6 = types.Int64Value(pool.Machine.DiskGiB), types.BoolValue(pool.Machine.IPv6)
		m.AntiAffinity = keepIDs(m.AntiAffinity, pool.Machine.AntiAffinity)
		m.DeployTarget = values.KeepString(m.DeployTarget, pool.Machine.DeployTarget, strings.EqualFold)
	}

	counts := pool.Snapshot().Counts
	if !m.Autoscaling.ValueBool() && !m.Size.IsNull() {
		m.Size = types.Int64Value(int64(counts.Count)) // the flag follows an outside resize
	}
	m.State, m.Instances, m.NodesFlag = values.String(pool.State), exoglue.Members(pool), m.nodesFlag(counts.Count, counts.Progress.Kept())
}

func (m *common) Applied(pool *exoscale.Pool) {
	values.Fill(&m.ID, types.StringValue(pool.ID))
	values.Fill(&m.Zone, types.StringValue(pool.Zone))
	values.Fill(&m.DiskSize, types.Int64Value(pool.Machine.DiskGiB))
	values.Fill(&m.State, values.String(pool.State))
	values.Fill(&m.Instances, exoglue.Members(pool))
	counts := pool.Snapshot().Counts
	values.Fill(&m.NodesFlag, m.nodesFlag(counts.Count, counts.Progress.Kept()))
}

func (m *common) Validate(ctx context.Context) []problem.Problem {
	problems := m.CheckArguments(ctx, scaling.DefaultPolicy())
	if size := m.SizeRule(); size.Autoscaling && size.Floor() == 0 {
		problems = append(problems, problem.Errorf("min_size", "An autoscaled pool cannot be empty",
			"cluster-autoscaler finds an Exoscale pool through its Nodes, so it could never grow an empty one. Set min_size to at least 1."))
	}
	if hourly := values.Decimal(m.HourlyPrice); hourly != nil && !hourly.IsPositive() {
		problems = append(problems, problem.Errorf("hourly_price", "Invalid hourly_price", "A price is above 0. Give what one instance costs for an hour, or leave it out."))
	}
	return problems
}

func ids(set types.Set) []string {
	list := values.Strings(set)
	for i, id := range list {
		list[i] = strings.ToLower(id)
	}
	slices.Sort(list)
	return slices.Compact(list)
}

func keepIDs(prior types.Set, live []string) types.Set {
	if !prior.IsNull() && !prior.IsUnknown() && slices.Equal(ids(prior), live) {
		return prior
	}
	return values.KeepSet(types.SetNull(types.StringType), live)
}
