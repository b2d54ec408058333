package exoscalepool

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/exoglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// planning implements pools.PlanSteps.
type planning struct {
	*pools.Planner
	cloud
	// For a create, state is nil and snapshot is empty.
	config, plan, state model
	snapshot            exoscale.Snapshot
	spec                exoscale.Spec
}

func (c cloud) Plan(planner *pools.Planner, ch change) pools.PlanSteps {
	p := &planning{Planner: planner, cloud: c, config: ch.Config, plan: ch.Plan}
	if ch.Prior != nil {
		p.state, p.snapshot = ch.Prior.Model, ch.Prior.Snapshot
		p.config.inherit(p.state, p.snapshot.Progress != nil)
	}
	p.spec = p.config.spec()
	return p
}

func (p *planning) Locate(ctx context.Context) {
	config, plan := p.config.shared(), p.plan.shared()
	if p.state == nil {
		if config.Zone.IsNull() && p.client != nil {
			plan.Zone = types.StringValue(p.client.Zone)
		}
		p.planFlag(ctx)
		return
	}
	state := p.state.shared()
	plan.ID, plan.State, plan.Instances = state.ID, state.State, state.Instances
	values.IfUnset(config.Zone, &plan.Zone, state.Zone)
	values.IfUnset(config.DiskSize, &plan.DiskSize, state.DiskSize)
	p.plan.keep(p.config, p.state)

	if !plan.Zone.Equal(state.Zone) {
		p.Replace("zone", plan.Zone.IsUnknown())
	}
	p.config.replacedBy(p.state, p.Replace)
	if p.snapshot.Deleting {
		p.Replace("revision", false)
	}
}

func (p *planning) Compare(ctx context.Context) scaling.Machines {
	machines := scaling.Machines{Comparison: p.snapshot.Compare(p.spec), Policy: p.spec.Policy, Unknown: !p.config.machineKnown(ctx)}
	if p.snapshot.Machine.Triggers == "" && len(p.spec.Policy.Triggers) > 0 {
		machines.Unrecorded = "triggers"
	}
	if p.spec.Policy.Upgrade {
		machines.OlderVersion = p.snapshot.MembersOf(func(build exoscale.Build) bool { return build.OlderVersion }) > 0
		machines.Unread = !p.snapshot.HasVersions && machines.Outdated == 0 && machines.Count > 0
	}
	return machines
}

func (p *planning) planFlag(ctx context.Context) {
	plan := p.plan.shared()
	plan.NodesFlag = types.StringUnknown()
	mayKeepMembers := p.Rolls() && (p.spec.Policy.Strategy == scaling.BlueGreen || !plan.RolloutKnown(ctx, "strategy"))
	if !plan.SizeKnown(ctx) || plan.Name.IsUnknown() || mayKeepMembers {
		return
	}
	kept := 0
	if p.Outlook().Rests {
		kept = p.snapshot.Progress.Kept()
	}
	plan.NodesFlag = plan.nodesFlag(p.Count(), kept)
}

func (p *planning) MarkUnknown() {
	plan := p.plan.shared()
	plan.State, plan.Instances = types.StringUnknown(), types.ListUnknown(exoglue.MemberType)
	p.plan.updating(p.config)
}

func (p *planning) Check(ctx context.Context) {
	if p.nodepool {
		p.Report(exoscale.CheckNodepoolChoices(p.snapshot, p.spec)...)
	}
	p.checkAccess(ctx)
	if zone := p.plan.shared().Zone.ValueString(); p.client != nil && zone != "" && !p.SkipCatalogChecks {
		p.checkCatalog(ctx, zone)
	}
	if p.state != nil {
		p.planFlag(ctx)
		p.checkOverride(ctx)
		p.warnOfExistingPool(ctx)
	}
}

func (p *planning) checkAccess(ctx context.Context) {
	switch {
	case p.spec.Policy.CloudOnly:
		if p.plan.Base().DrainOnDestroy.ValueBool() && (p.state == nil || !p.state.Base().DrainOnDestroy.ValueBool()) {
			p.Report(problem.Warnf("drain_on_destroy", "A destroy will not drain", "rollout.cloud_only turns off every drain."))
		}
	case p.access(ctx, p.config).Given:
	case !p.nodepool:
		p.WithoutKubernetes()
	}
}

func (p *planning) checkCatalog(ctx context.Context, zone string) {
	if p.state == nil {
		problems, err := p.client.CheckZoneExists(ctx, zone)
		p.Checked(problems, err)
		if len(problems) > 0 || err != nil {
			return
		}
	}
	machine, kept := p.spec.Machine, p.snapshot.Machine
	if !p.config.shared().DiskSize.IsUnknown() {
		machine.DiskGiB = cmp.Or(machine.DiskGiB, kept.DiskGiB, exoscale.DefaultDiskGiB)
	}
	if p.Rolled().Outdated > 0 {
		kept = exoscale.Machine{} // members must not be removed for a machine that cannot be made
	}
	p.Report(p.client.CheckMachine(ctx, zone, machine, kept)...)
	if p.changesType() {
		p.Note(p.client.DescribeTypeChange(ctx, zone, p.state.shared().InstanceType.ValueString(), machine.Type))
	}

	ceiling, attribute := p.Ceiling(ctx)
	p.Checked(p.client.CheckQuota(ctx, zone, max(ceiling-p.snapshot.Count, p.Growth()), attribute, "lower "+cmp.Or(attribute, "the size")))
	if p.Rolls() {
		needed := p.Outlook().MoreMachines
		if !p.Outlook().KeepsOld {
			needed = min(needed, max(p.Growth(), 0)+1) // the apply lowers its surge to what the quota allows
		}
		p.Checked(p.client.CheckQuota(ctx, zone, needed, "", p.WithFewerMachines()))
	}
}

func (p *planning) changesType() bool {
	configured := p.config.shared().InstanceType
	return p.state != nil && !configured.IsUnknown() && !exoscale.SameType(configured.ValueString(), p.state.shared().InstanceType.ValueString())
}

func (p *planning) warnOfExistingPool(ctx context.Context) {
	config, state := p.config.shared(), p.state.shared()
	if slices.Contains([]string{"error", "degraded", "suspended"}, state.State.ValueString()) {
		p.Report(problem.Warnf("", "The pool is not healthy",
			"Exoscale reports the %s as %s, so a change to it may fail. Check its members and the organization's quotas.",
			p.state.ref().Describe(state.Name.ValueString()), state.State))
	}
	group := p.snapshot.DefaultGroup
	unlisted := slices.Contains(ids(state.SecurityGroups), group) && !slices.Contains(p.spec.SecurityGroups, group)
	if unlisted && values.Known(ctx, config.SecurityGroups) {
		p.Report(problem.Warnf("security_group_ids", "The cluster's default security group stays attached",
			"This plan takes %s out of security_group_ids, but not off the nodes, which need it to reach each other.", group))
	}
	if !config.Name.IsUnknown() && !config.Name.Equal(state.Name) {
		p.Report(problem.Warnf("name", "cluster-autoscaler knows the pool by its name",
			"Until it is given the new autoscaler_nodes_flag, it scales this pool from 1 up to the instance quota."))
	}
}
