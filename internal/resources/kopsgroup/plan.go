package kopsgroup

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/group"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// planning implements pools.PlanSteps.
type planning struct {
	*pools.Planner
	cloud
	// For a create, state is nil, and snapshot and ref are empty.
	config, plan, state *model
	snapshot            group.Snapshot
	ref                 group.Ref
	// cluster's zone and project are empty while they are unknown.
	cluster kops.Cluster
	// changesMachine is set when the configuration changes what the image or the root volume depend on.
	changesMachine bool
}

func (c cloud) Plan(planner *pools.Planner, ch change) pools.PlanSteps {
	p := &planning{Planner: planner, cloud: c, config: ch.Config, plan: ch.Plan}
	if ch.Prior != nil {
		p.state, p.snapshot, p.ref = ch.Prior.Model, ch.Prior.Snapshot, c.ref(*ch.Prior)
	}
	return p
}

func (p *planning) Locate(ctx context.Context) {
	p.plan.UserData = p.config.UserData
	if p.state == nil {
		var err error
		p.cluster, err = p.plan.PlanCreate(p.config.Place, p.account)
		p.Checked(nil, err)
		p.planTarget(ctx, types.Int64Value(int64(p.Count())))
		return
	}
	p.cluster = p.ref.Cluster
	p.keepComputed()
	p.planTarget(ctx, p.state.TargetSize)
	p.HoldAt(p.plan.TargetSize)
	p.replaceIfMoved()
}

// planTarget plans target_size. held is its value when no argument sets it.
func (p *planning) planTarget(ctx context.Context, held types.Int64) {
	switch {
	case p.config.Autoscaling.ValueBool():
		p.plan.TargetSize = types.Int64Null()
	case !values.Known(ctx, p.config.Autoscaling, p.config.Size):
		p.plan.TargetSize = types.Int64Unknown()
	case !p.config.Size.IsNull():
		p.plan.TargetSize = p.config.Size
	case held.IsNull() || p.state == nil && p.config.MinSize.IsUnknown():
		p.plan.TargetSize = types.Int64Unknown()
	default:
		p.plan.TargetSize = held
	}
}

func (p *planning) sameType() bool {
	return p.state != nil && scaleway.SameType(p.config.NodeType.ValueString(), p.state.NodeType.ValueString())
}

func (p *planning) keepComputed() {
	config, plan, state := p.config, p.plan, p.state
	plan.ID, plan.ImageID, plan.Servers, plan.BackendAddresses = state.ID, state.ImageID, state.Servers, state.BackendAddresses
	values.IfUnset(config.RootVolumeType, &plan.RootVolumeType, state.RootVolumeType)
	values.IfUnset(config.RootVolumeGB, &plan.RootVolumeGB, state.RootVolumeGB)
	values.IfUnset(config.SecurityGroupID, &plan.SecurityGroupID, state.SecurityGroupID)

	// An import can know neither how the image will be written, nor the user data itself.
	if id := scaleway.UUID(config.Image.ValueString()); id != "" && id == state.ImageID.ValueString() && !state.Image.IsNull() {
		plan.Image = state.Image
	}
	content := config.userData()
	if state.userDataImported() && !config.UserData.IsUnknown() && config.UserDataWOVersion.IsNull() &&
		(content == "" || pools.DigestPrefix+group.Digest(content) == state.UserData.ValueString()) {
		plan.UserData = state.UserData
	}
}

func (p *planning) MarkUnknown() {
	p.plan.Servers, p.plan.BackendAddresses = types.ListUnknown(serverType), types.ListUnknown(types.StringType)
	sizeUnknown := p.plan.TargetSize.IsUnknown() || p.plan.MinSize.IsUnknown() || p.plan.MaxSize.IsUnknown()
	if p.changesMachine || p.Rolls() || p.Growth() != 0 || sizeUnknown || p.state.HasUnfinishedWork() {
		// The members may change, and these are what they all have in common.
		values.IfUnset(p.config.RootVolumeType, &p.plan.RootVolumeType, types.StringUnknown())
		values.IfUnset(p.config.RootVolumeGB, &p.plan.RootVolumeGB, types.Int64Unknown())
		values.IfUnset(p.config.SecurityGroupID, &p.plan.SecurityGroupID, types.StringUnknown())
	}
}

var replacementDeletesData = problem.Warnf("delete_attached_volumes", "The replacement deletes data",
	"The group is destroyed first, together with the volumes attached to its servers.")

func (p *planning) replaceIfMoved() {
	config := p.config
	p.plan.PlanUpdate(config.Place, p.state.Place, p.cluster, p.Replace)
	if !config.Name.Equal(p.state.Name) {
		p.Replace("name", config.Name.IsUnknown())
	}
	if config.Role.IsUnknown() || config.role() != p.state.role() {
		p.Replace("role", config.Role.IsUnknown())
	}
	if p.Replaces() && p.state.role() == kops.RoleControlPlane && p.snapshot.AnyRunning() {
		p.Report(problem.Warnf("", "A control-plane group will be destroyed and created again", "%s", quorumNotice(p.state)))
	}
	if !p.Replaces() || !p.state.DeleteAttachedVolumes.ValueBool() {
		return
	}
	p.Report(replacementDeletesData)
	if p.account != nil {
		p.Refuse(p.account.Kops.Exposures.GroupDeletesVolumes(p.ref.Key(), true)...)
	}
}

func (p *planning) Compare(ctx context.Context) scaling.Machines {
	config, policy := p.config, p.config.policy()
	sameRoot := !config.RootVolumeType.IsUnknown() && p.plan.RootVolumeType.Equal(p.state.RootVolumeType)
	keepsImage := p.plan.Image.Equal(p.state.Image) && p.sameType() && sameRoot && !p.state.ImageID.IsNull()
	if !keepsImage {
		p.plan.ImageID = types.StringUnknown()
	}
	want, unknown := config.wanted(p.plan), !config.machineKnown(ctx)
	p.changesMachine = !keepsImage || !p.plan.RootVolumeGB.Equal(p.state.RootVolumeGB)
	if p.changesMachine {
		want.ImageID = cmp.Or(p.checkMachine(ctx).ID, want.ImageID)
		unknown = unknown || want.ImageID == ""
	}
	machines := scaling.Machines{Policy: policy}
	machines.Comparison = p.snapshot.Compare(policy, func(machine group.Machine) bool { return !machine.Satisfies(want) })
	// Write-only content counts only for members that bear no version of it.
	machines.Unknown = unknown || machines.Outdated > 0 && config.UserDataWO.IsUnknown() && p.state.UserDataWOVersion.IsNull()

	unstamped := slices.ContainsFunc(p.snapshot.Groups, func(g scaling.Group[group.Machine]) bool { return g.Machine.Triggers == "" })
	if unstamped && len(policy.Triggers) > 0 && !maps.Equal(policy.Triggers, p.ref.Applied.Triggers) {
		machines.Unrecorded = "triggers"
	}
	if policy.Strategy == scaling.Recreate && (machines.Outdated > 0 || machines.Unknown) && p.state.DeleteAttachedVolumes.ValueBool() {
		p.Refuse(problem.Errorf("delete_attached_volumes", "A change of machine would delete data", "This change destroys the group, "+
			"and delete_attached_volumes is still true in state. Apply it as false first, and change the machine afterwards."))
	}
	return machines
}
