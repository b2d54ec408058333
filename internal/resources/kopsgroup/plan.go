package kopsgroup

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/group"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// planning is one call of ModifyPlan. Terraform repeats that call at apply and
// demands the same values, so none of them comes from a live count.
type planning struct {
	*pools.Planner
	*clients.Clients
	config, plan model
	// state is nil for a create.
	state  *model
	layout group.Layout
	// scaleway is nil while the provider's settings are unknown.
	scaleway *clients.Scaleway
	// cluster's zone and project are empty while they are unknown.
	cluster kops.Cluster
	// turnover is set when the apply may add or remove members.
	turnover bool
	// drifted is set when members are outdated although the configuration asks for the machine that was last applied.
	drifted     bool
	diagnostics *diag.Diagnostics
}

func (r *groupResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if !pools.BeginPlan(ctx, r.Clients, req) {
		r.planDestroy(ctx, req, resp)
		return
	}
	p := &planning{Clients: r.Clients, scaleway: r.ScalewayIfKnown(&resp.Diagnostics), diagnostics: &resp.Diagnostics}
	if p.config, p.plan, p.state = pools.Models[model](ctx, req, &resp.Diagnostics); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := pools.Deadline(ctx, p.plan.Timeouts.Read, pools.ReadTimeout)
	defer cancel()

	p.plan.UserData = p.config.UserData
	if p.state == nil {
		p.Planner = pools.NewPlanner(ctx, r.Clients, resp, p.config.key(), &p.plan.Model, nil, 0, "server")
		p.create(ctx)
		resp.Diagnostics.Append(resp.Plan.Set(ctx, &p.plan)...)
		return
	}
	p.layout = p.state.layout(ctx, req.Private)
	count := p.layout.CountFor(p.config.wanted(&p.plan), p.config.policy())
	p.Planner = pools.NewPlanner(ctx, r.Clients, resp, p.state.key(), &p.plan.Model, &p.state.Model, count, "server")
	p.update(ctx)
	resp.Diagnostics.Append(resp.Plan.Set(ctx, &p.plan)...)
	if p.turnover || p.securityGroupDrifted() || !resp.Plan.Raw.Equal(req.State.Raw) {
		p.updating()
		resp.Diagnostics.Append(resp.Plan.Set(ctx, &p.plan)...)
	}
}

// layout falls back on the attributes when private state was lost.
func (m *model) layout(ctx context.Context, private pools.Private) group.Layout {
	if layout, ok := pools.LoadLayout[group.Layout](ctx, private); ok {
		return layout
	}
	return group.AssumedLayout(m.template(), int(m.CurrentSize.ValueInt64()))
}

func (p *planning) create(ctx context.Context) {
	var err error
	p.cluster, err = p.plan.PlanCreate(p.config.Place, p.scaleway)
	p.Checked(nil, err)
	if name := p.config.Name.ValueString(); len(name) > group.MaxNameLength {
		p.Report(problem.Errorf("name", "The name is too long", "It has %d characters, and a server's host name adds a suffix to it. Shorten it to %d.", len(name), group.MaxNameLength))
	}
	p.planTarget(ctx, types.Int64Value(int64(p.config.SizeRule().Initial())))
	p.checkPlace()
	p.checkMachine(ctx, group.Template{})
	p.guardImportedVolumes(&p.config)
	p.warnOfNoAddress()
	p.Cost(ctx, true, p.ScalewayPriceLookup(p.cluster.Zone, p.config.NodeType))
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

func (p *planning) update(ctx context.Context) {
	var defaults scaleway.Defaults
	if p.scaleway != nil {
		defaults = p.scaleway.Defaults
	}
	ref := p.state.ref(p.layout, defaults)
	p.cluster = ref.Cluster
	p.keepComputed()
	p.planTarget(ctx, p.state.TargetSize)
	if p.replaceIfMoved(); p.Replaces() {
		p.guardImportedVolumes(p.state)
		return // Terraform now plans the new group, and that plan makes the checks
	}
	p.guardImportedVolumes(&p.config)
	// The size rule reads a held count as if it were `size`.
	if held := p.plan.TargetSize; p.plan.Size.IsNull() && !held.IsUnknown() {
		p.plan.Size = held
		defer func() { p.plan.Size = p.config.Size }()
	}
	running := p.roll(ctx, ref.Applied)
	if p.Replaces() {
		return
	}
	change := p.Resize(ctx)
	p.turnover = p.turnover || change != 0 || !p.plan.SizeKnown(ctx) || len(p.state.UnfinishedWork.Elements()) > 0
	p.checkPlace()
	p.warnOnlyIf(p.drifted, func() {
		p.checkRemoval(ctx, ref, running, change)
		p.checkUserDataKnown(running, change)
	})
	if p.state.PublicIP.ValueString() != group.NoIP {
		p.warnOfNoAddress()
	}
	p.Cost(ctx, !p.sameType(), p.ScalewayPriceLookup(p.cluster.Zone, p.config.NodeType))
}

func (p *planning) sameType() bool {
	return !p.config.NodeType.IsUnknown() && scaleway.SameType(p.config.NodeType.ValueString(), p.state.NodeType.ValueString())
}

func (p *planning) keepComputed() {
	config, plan, state := &p.config, &p.plan, p.state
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
		(content == "" || digestPrefix+group.Digest(content) == state.UserData.ValueString()) {
		plan.UserData = state.UserData
	}
}

// updating marks unknown all that may differ after an update.
func (p *planning) updating() {
	p.Updating()
	p.plan.Servers, p.plan.BackendAddresses = types.ListUnknown(serverType), types.ListUnknown(types.StringType)
	if p.turnover {
		values.IfUnset(p.config.RootVolumeType, &p.plan.RootVolumeType, types.StringUnknown())
		values.IfUnset(p.config.RootVolumeGB, &p.plan.RootVolumeGB, types.Int64Unknown())
		values.IfUnset(p.config.SecurityGroupID, &p.plan.SecurityGroupID, types.StringUnknown())
	}
}

func (p *planning) securityGroupDrifted() bool {
	want := scaleway.UUID(p.config.SecurityGroupID.ValueString())
	return want != "" && slices.ContainsFunc(p.layout.SecurityGroups, func(id string) bool { return id != want })
}

func (p *planning) replaceIfMoved() {
	config := &p.config
	p.plan.PlanUpdate(config.Place, p.state.Place, p.cluster, p.Replace)
	if !config.Name.Equal(p.state.Name) {
		p.Replace("name", config.Name.IsUnknown())
	}
	if config.Role.IsUnknown() || config.role() != p.state.role() {
		p.Replace("role", config.Role.IsUnknown())
	}
	if p.Replaces() && p.state.DeleteAttachedVolumes.ValueBool() {
		p.Report(problem.Warnf("delete_attached_volumes", "The replacement deletes data", "The group is destroyed first, together with the volumes attached to its servers."))
	}
}

// roll plans the machine, and gives the number of running members that are sure to be replaced.
func (p *planning) roll(ctx context.Context, applied group.Template) int {
	config, unknown := &p.config, !p.config.machineKnown(ctx)
	sameRoot := !config.RootVolumeType.IsUnknown() && p.plan.RootVolumeType.Equal(p.state.RootVolumeType)
	keepsImage := p.plan.Image.Equal(p.state.Image) && p.sameType() && sameRoot && !p.state.ImageID.IsNull()
	if !keepsImage {
		p.plan.ImageID = types.StringUnknown()
	}
	want := config.wanted(&p.plan)
	if !keepsImage || !p.plan.RootVolumeGB.Equal(p.state.RootVolumeGB) {
		p.turnover = true
		if image := p.checkMachine(ctx, applied); image.ID != "" {
			want.ImageID = image.ID
		}
		unknown = unknown || want.ImageID == ""
	}
	outdated, running := p.layout.Outdated(want)
	// Write-only content counts only for members that bear no version of it.
	if unknown = unknown || outdated > 0 && config.UserDataWO.IsUnknown() && p.state.UserDataWOVersion.IsNull(); unknown {
		outdated, running = 0, 0
	}
	changed, _ := group.AssumedLayout(applied, 1).Outdated(want)
	p.drifted = outdated > 0 && changed == 0
	policy := config.policy()
	if policy.Strategy == scaling.Recreate && (outdated > 0 || unknown) && p.state.DeleteAttachedVolumes.ValueBool() {
		p.Report(problem.Errorf("delete_attached_volumes", "A change of machine would delete data",
			"A destroy follows the settings last applied, and there delete_attached_volumes is true. Apply it as false first, and change the machine afterwards."))
	}
	var rolls bool
	// With an unknown strategy the plan cannot choose between an update and a replacement, so that error must stay.
	p.warnOnlyIf(p.drifted && !config.RolloutText("strategy").IsUnknown(), func() { rolls = p.Roll(ctx, policy, outdated, unknown) })
	if !rolls {
		return 0
	}
	p.turnover = true
	return running
}

// checkMachine runs only for what the plan creates or changes, so that a group of a withdrawn type still plans.
func (p *planning) checkMachine(ctx context.Context, applied group.Template) group.Image {
	config := &p.config
	if p.scaleway == nil || p.cluster.Zone == "" || config.NodeType.IsUnknown() {
		return group.Image{}
	}
	request := group.MachineRequest{
		Zone: p.cluster.Zone, Want: config.wanted(&p.plan), Applied: applied, Types: serverTypes(p.Clients, p.scaleway),
	}
	if !values.Known(ctx, config.Image, config.RootVolumeType) {
		request.Want.Image = ""
	}
	image, problems, err := p.scaleway.Groups.CheckMachine(ctx, request)
	p.warnOnlyIf(p.state != nil, func() { p.Checked(problems, err) })
	return image
}

// warnOnlyIf runs checks whose errors may be due to a change made outside, which must not block a destroy.
func (p *planning) warnOnlyIf(outside bool, check func()) {
	if outside {
		kopsglue.WarnOnly(p.diagnostics, check)
	} else {
		check()
	}
}

func (p *planning) checkPlace() {
	config, zone := &p.config, p.cluster.Zone
	p.Report(slices.Concat(
		scaleway.CheckInZone("image", config.Image.ValueString(), zone),
		scaleway.CheckInZone("placement_group_id", config.PlacementGroupID.ValueString(), zone),
		scaleway.CheckInZone("security_group_id", config.SecurityGroupID.ValueString(), zone),
		scaleway.CheckInRegion("private_network_id", config.PrivateNetworkID.ValueString(), zone),
	)...)
}

func (p *planning) warnOfNoAddress() {
	if p.config.PublicIP.ValueString() == group.NoIP {
		p.Report(problem.Warnf("public_ip", "kops nodes need a public address to join",
			`kops-controller calls a new server back on its public address. With public_ip = "none", these servers join only if you have arranged another way.`))
	}
}

// checkRemoval covers a plan that takes running members out of service.
func (p *planning) checkRemoval(ctx context.Context, ref group.Ref, running, change int) {
	config := &p.config
	if config.role() != kops.RoleBastion && !kube.Parse(ctx, config.Kubernetes).Or(p.Kubernetes).Given {
		p.WithoutKubernetes(group.Describe(ref.Name), running, change)
	}
	if ref.Balancer.ID != "" && !config.LoadBalancerID.IsUnknown() && config.LoadBalancerID.ValueString() == "" {
		p.Report(problem.Warnf("load_balancer_id", "The members will leave the load balancer", "To keep them in it, set load_balancer_id = %q.", ref.Balancer))
	}
	mayAllow := config.allowsOutage() || config.Rollout.IsUnknown() || config.RolloutText("max_unavailable").IsUnknown()
	removes := running > 0 || change < 0 && slices.ContainsFunc(p.layout.Parts, func(part group.Part) bool { return part.Running > 0 })
	if config.role() == kops.RoleControlPlane && removes && !mayAllow && p.scaleway != nil {
		sole, err := p.scaleway.Groups.SoleControlPlane(ctx, ref)
		kopsglue.WarnOnly(p.diagnostics, func() { p.Checked(nil, err) })
		if sole {
			p.Report(group.ErrOutage)
		}
	}
}

// checkUserDataKnown covers an imported group whose user data is not configured.
func (p *planning) checkUserDataKnown(running, change int) {
	if p.config.wanted(&p.plan).UserData.Any && (running > 0 || change > 0) {
		found := group.ErrNoUserData
		found.Warning = running == 0
		p.Report(found)
	}
}
