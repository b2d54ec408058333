package kapsulepool

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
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
	layout kapsule.Layout
	// scaleway is nil while the provider's settings are unknown.
	scaleway *clients.Scaleway

	cluster kapsule.Cluster
	// zone is empty while it is unknown.
	zone scw.Zone
	// newPool is set when the apply makes a pool; rolls when it may swap one for another.
	newPool, rolls bool
}

func (r *poolResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if !pools.BeginPlan(ctx, r.Clients, req) {
		return
	}
	p := &planning{Clients: r.Clients, scaleway: r.ScalewayIfKnown(&resp.Diagnostics)}
	if p.config, p.plan, p.state = pools.Models[model](ctx, req, &resp.Diagnostics); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := pools.Deadline(ctx, p.plan.Timeouts.Read, pools.ReadTimeout)
	defer cancel()

	if p.state == nil {
		p.Planner = pools.NewPlanner(ctx, r.Clients, resp, p.config.key(), &p.plan.Model, nil, 0, "node")
		p.create(ctx)
		resp.Diagnostics.Append(resp.Plan.Set(ctx, &p.plan)...)
		return
	}
	if resp.Diagnostics.Append(p.state.RequireRefreshed()...); resp.Diagnostics.HasError() {
		return
	}
	p.layout = p.state.layout(ctx, req.Private)
	p.Planner = pools.NewPlanner(ctx, r.Clients, resp, p.state.key(), &p.plan.Model, &p.state.Model, p.layout.CountFor(p.config.spec(p.layout.Zone)), "node")
	resizes := p.update(ctx)
	resp.Diagnostics.Append(resp.Plan.Set(ctx, &p.plan)...)
	if resizes || p.rolls || !resp.Plan.Raw.Equal(req.State.Raw) {
		p.updating()
		resp.Diagnostics.Append(resp.Plan.Set(ctx, &p.plan)...)
	}
}

// layout falls back on the attributes when private state was lost.
func (m *model) layout(ctx context.Context, private pools.Private) kapsule.Layout {
	if layout, ok := pools.LoadLayout[kapsule.Layout](ctx, private); ok {
		return layout
	}
	count, zone := int(m.CurrentSize.ValueInt64()), scw.Zone(m.Zone.ValueString())
	return kapsule.Layout{Zone: zone, Version: m.Version.ValueString(), Count: count, Parts: []kapsule.Part{{Machine: m.spec(zone).Machine, Nodes: count}}}
}

func (p *planning) create(ctx context.Context) {
	p.placeAnew(ctx)
	if p.zone != "" {
		if p.config.Region.IsNull() {
			p.plan.Region = types.StringValue(string(p.cluster.Region))
		}
		if p.config.Zone.IsNull() {
			p.plan.Zone = types.StringValue(string(p.zone))
		}
	}
	p.check(ctx)
	p.Cost(ctx, true, p.ScalewayPriceLookup(p.zone, p.config.NodeType))
}

func (p *planning) placeAnew(ctx context.Context) {
	p.newPool, p.cluster, p.zone = true, kapsule.Cluster{}, ""
	// An unknown cluster may be in any region, unless the zone or the region says which.
	if p.scaleway != nil && values.Known(ctx, p.config.Region, p.config.Zone) && (!p.config.ClusterID.IsUnknown() || p.config.statedRegion() != "") {
		p.cluster, p.zone = p.config.place(p.scaleway.Defaults)
	}
}

// update reports whether the count has to move.
func (p *planning) update(ctx context.Context) bool {
	p.keepComputed()
	p.keepNewerVersion()
	p.cluster, p.zone = p.state.ref().Cluster, p.layout.Zone
	p.replaceIfMoved()
	p.roll(ctx)
	if p.Replaces() {
		p.placeAnew(ctx)
	}
	resizes := p.Resize(ctx) != 0
	p.check(ctx)
	sameType := !p.config.NodeType.IsUnknown() && scaleway.SameType(p.config.NodeType.ValueString(), p.state.NodeType.ValueString())
	p.Cost(ctx, !sameType || p.zone != p.layout.Zone, p.ScalewayPriceLookup(p.zone, p.config.NodeType))
	return resizes
}

func (p *planning) keepComputed() {
	plan, state := &p.plan, p.state
	plan.ID, plan.PoolName, plan.Status, plan.CreatedAt, plan.UpdatedAt = state.ID, state.PoolName, state.Status, state.CreatedAt, state.UpdatedAt
	values.IfUnset(p.config.Region, &plan.Region, state.Region)
	values.IfUnset(p.config.Zone, &plan.Zone, state.Zone)
	values.IfUnset(p.config.Version, &plan.Version, state.Version)
	values.IfUnset(p.config.RootVolumeType, &plan.RootVolumeType, state.RootVolumeType)
	values.IfUnset(p.config.RootVolumeGB, &plan.RootVolumeGB, state.RootVolumeGB)
	values.IfUnset(p.config.PrivateNetworkID, &plan.PrivateNetworkID, state.PrivateNetworkID)
	values.IfUnset(p.config.SecurityGroupID, &plan.SecurityGroupID, state.SecurityGroupID)
}

// keepNewerVersion plans no change for a pool that Kapsule has upgraded past its configured version.
func (p *planning) keepNewerVersion() {
	configured, running := p.config.Version.ValueString(), p.layout.Version
	if !kapsule.OlderVersion(configured, running) {
		return
	}
	p.plan.Version, p.config.Version = p.state.Version, types.StringValue("")
	p.Report(problem.Warnf("version", fmt.Sprintf("Pool %q runs a newer Kubernetes than configured", p.state.Name.ValueString()),
		"It has been upgraded to %s, and version is %q. Kapsule cannot downgrade, so the pool stays as it is. "+
			"Set version to %[1]q, or write only the minor version to allow patch upgrades, or remove it.", running, configured))
}

// updating marks unknown all that may differ after an update.
func (p *planning) updating() {
	plan, unknown := &p.plan, types.StringUnknown()
	p.Updating()
	plan.Status, plan.UpdatedAt = unknown, unknown
	values.IfUnset(p.config.Version, &plan.Version, unknown)
	if !p.rolls {
		return
	}
	plan.ID, plan.PoolName, plan.CreatedAt = unknown, unknown, unknown
	values.IfUnset(p.config.RootVolumeType, &plan.RootVolumeType, unknown)
	values.IfUnset(p.config.RootVolumeGB, &plan.RootVolumeGB, types.Int64Unknown())
	values.IfUnset(p.config.PrivateNetworkID, &plan.PrivateNetworkID, unknown)
	values.IfUnset(p.config.SecurityGroupID, &plan.SecurityGroupID, unknown)
}

func (p *planning) replaceIfMoved() {
	config := &p.config
	if !scaleway.SameID(config.ClusterID.ValueString(), p.cluster.String()) {
		p.Replace("cluster_id", config.ClusterID.IsUnknown())
	}
	if region := scw.Region(config.Region.ValueString()); config.Region.IsUnknown() || region != "" && region != p.cluster.Region {
		p.Replace("region", config.Region.IsUnknown())
	}
	if zone := scw.Zone(config.Zone.ValueString()); config.Zone.IsUnknown() || zone != "" && zone != p.zone {
		p.Replace("zone", config.Zone.IsUnknown())
	}
}

func (p *planning) roll(ctx context.Context) {
	if p.Replaces() {
		return
	}
	spec, unknown := p.config.spec(p.zone), !p.config.machineKnown(ctx)
	outdated := 0
	if !unknown {
		outdated, p.newPool = p.layout.Outdated(spec.Machine)
	}
	p.rolls = unknown || p.newPool || len(p.state.UnfinishedWork.Elements()) > 0
	if (unknown || p.newPool) && (spec.External() || catalog.IsExternal(p.state.NodeType.ValueString())) {
		p.Replace("node_type", false)
		p.Report(problem.Warnf("node_type", "The pool will be destroyed and created again",
			"Scaleway does not run the nodes of an external pool, so such a pool cannot roll. Its nodes will have to be registered again."))
		return
	}
	rolled := p.Roll(ctx, spec.Policy, outdated, unknown)
	switch version := p.config.Version; {
	case rolled || p.Replaces():
	case p.newPool && len(p.layout.Parts) > 0:
		rolled = true
		p.Revise(false)
		p.Report(problem.Warnf("", "The empty pool will be replaced", "Any nodes that it gains before the apply are rolled too."))
	case kapsule.SameMinorVersion(spec.Version, p.layout.Version) && !kapsule.SameVersion(spec.Version, p.layout.Version):
		p.Report(problem.Warnf("version", fmt.Sprintf("Kapsule will upgrade the nodes of pool %q in place", spec.Name),
			"A patch upgrade keeps the machines. Kapsule upgrades the pool's %s by upgrade_policy.", problem.Count(p.layout.Count, "node")))
	case version.IsUnknown() || spec.Version != "" && !kapsule.SameVersion(spec.Version, p.layout.Version):
		p.Revise(version.IsUnknown())
		p.Report(problem.Warnf("version", "A Kubernetes upgrade replaces the nodes",
			"When version changes, Kapsule itself replaces the pool's %s, within upgrade_policy and not rollout.", problem.Count(p.layout.Count, "node")))
	}
	if !unknown && !p.newPool && p.layout.Unstamped() && spec.Inputs != ownership.Digest() && spec.Inputs != p.state.spec(p.zone).Inputs {
		p.Report(problem.Warnf("", "The nodes are taken to be up to date",
			"This pool was not made here, so its user_data and triggers were never recorded. This apply records the configured ones and replaces nothing. "+
				"If the nodes do not have them, change rollout.triggers afterwards."))
	}
	if rolled && p.newPool {
		p.Report(problem.Warnf("", "The pool's ID and name will change",
			"Kapsule cannot change a pool's machine, so the rollout builds a successor. Node selectors and expander priorities that use the pool's name or ID "+
				"will stop matching. Select on the label kubepool-name=%s, which every successor carries.", spec.Name))
	}
}

// check covers only what the plan creates or changes, so that a pool of a withdrawn type still plans.
func (p *planning) check(ctx context.Context) {
	if values.Known(ctx, p.config.Tags) {
		p.Report(p.config.spec(p.zone).WarnOfTags(p.config.Name.ValueString(), p.Replaces())...)
	}
	p.Report(scaleway.CheckInZone("placement_group_id", p.config.PlacementGroupID.ValueString(), p.zone)...)
	p.Report(scaleway.CheckInZone("security_group_id", p.config.SecurityGroupID.ValueString(), p.zone)...)
	if p.scaleway == nil {
		return
	}
	config, fresh := &p.config, p.state == nil || p.Replaces()
	if (p.newPool || p.rolls && !config.machineKnown(ctx) && !p.plan.NodeType.Equal(p.state.NodeType)) && p.zone != "" && !config.NodeType.IsUnknown() && !p.SkipCatalogChecks {
		machine := catalog.Machine{Zone: p.zone, NodeType: config.NodeType.ValueString(), Kapsule: true}
		if values.Known(ctx, config.RootVolumeType, config.RootVolumeGB) {
			machine.RootVolumeType, machine.RootVolumeSizeGB = config.RootVolumeType.ValueString(), config.RootVolumeGB.ValueInt64()
		}
		p.Checked(p.scaleway.Catalog.Check(ctx, machine))
	}
	if p.cluster.ID == "" || p.cluster.Region == "" {
		return
	}
	change := kapsule.Change{Name: config.Name.ValueString(), Creates: fresh}
	needsVersion := fresh || p.newPool || !p.plan.Version.Equal(p.state.Version)
	if needsVersion {
		change.Version = config.Version.ValueString()
	}
	if p.newPool && !fresh {
		change.RollsFrom = p.layout.Version
	}
	if !p.SkipCatalogChecks {
		change.Ceiling, change.CeilingAt = p.Ceiling(ctx)
		if needsVersion || !p.plan.KubeletArgs.Equal(p.state.KubeletArgs) {
			change.KubeletArgs = slices.Sorted(maps.Keys(values.StringMap(config.KubeletArgs)))
		}
	}
	p.Checked(p.scaleway.Kapsule.Check(ctx, p.cluster, change))
}
