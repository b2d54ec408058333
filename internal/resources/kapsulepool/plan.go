package kapsulepool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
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
	// For a create, state is nil and snapshot is empty.
	config, plan, state *model
	snapshot            snapshot

	cluster kapsule.Cluster
	// zones is empty while they are unknown.
	zones []scw.Zone
	// newPool is set when the apply makes a pool, and mayChangeID when it may swap one for another.
	newPool, mayChangeID bool
}

func (c cloud) Plan(planner *pools.Planner, ch change) pools.PlanSteps {
	p := &planning{Planner: planner, cloud: c, config: ch.Config, plan: ch.Plan, newPool: ch.Prior == nil}
	if ch.Prior != nil {
		p.state, p.snapshot = ch.Prior.Model, ch.Prior.Snapshot
	}
	return p
}

func (p *planning) Locate(ctx context.Context) {
	if p.state != nil {
		p.keepComputed()
		p.keepNewerVersion()
		p.cluster = p.state.ref().Cluster
		if values.Known(ctx, p.config.Zone, p.config.Zones) {
			p.zones = p.config.zonesOr(p.snapshot.Zone)
		}
		p.planZone()
		p.replaceIfMoved()
		return
	}
	// An unknown cluster may be in any region, unless the zone or the region says which.
	regionKnown := !p.config.ClusterID.IsUnknown() || p.config.statedRegion() != ""
	if p.account != nil && regionKnown && values.Known(ctx, p.config.Region, p.config.Zone, p.config.Zones) {
		p.cluster, p.zones = p.config.place(p.account.Defaults)
		values.IfUnset(p.config.Region, &p.plan.Region, types.StringValue(string(p.cluster.Region)))
	}
	p.planZone()
}

// planZone plans an unset `zone`, which is null beside `zones`.
func (p *planning) planZone() {
	switch {
	case !p.config.Zones.IsNull() && !p.config.Zones.IsUnknown():
		values.IfUnset(p.config.Zone, &p.plan.Zone, types.StringNull())
	case len(p.zones) == 0:
		values.IfUnset(p.config.Zone, &p.plan.Zone, types.StringUnknown())
	default:
		values.IfUnset(p.config.Zone, &p.plan.Zone, types.StringValue(string(p.zones[0])))
	}
}

func (p *planning) keepComputed() {
	plan, state := p.plan, p.state
	plan.ID, plan.PoolName, plan.Status, plan.CreatedAt, plan.UpdatedAt = state.ID, state.PoolName, state.Status, state.CreatedAt, state.UpdatedAt
	values.IfUnset(p.config.Region, &plan.Region, state.Region)
	plan.Pools = state.Pools
	values.IfUnset(p.config.Version, &plan.Version, state.Version)
	values.IfUnset(p.config.RootVolumeType, &plan.RootVolumeType, state.RootVolumeType)
	values.IfUnset(p.config.RootVolumeGB, &plan.RootVolumeGB, state.RootVolumeGB)
	values.IfUnset(p.config.PrivateNetworkID, &plan.PrivateNetworkID, state.PrivateNetworkID)
	values.IfUnset(p.config.SecurityGroupID, &plan.SecurityGroupID, state.SecurityGroupID)
}

// keepNewerVersion plans no change for a pool that Kapsule has upgraded past its configured version.
func (p *planning) keepNewerVersion() {
	configured, running := p.config.Version.ValueString(), p.snapshot.Version
	if !kapsule.OlderVersion(configured, running) || p.snapshot.undoesUpgrade(p.config) {
		return
	}
	advice := fmt.Sprintf("%q", kubemeta.Minor(running))
	if configured != kubemeta.Minor(configured) {
		advice = fmt.Sprintf("%q, or to %s to allow patch upgrades", running, advice)
	}
	p.plan.Version, p.config.Version = p.state.Version, types.StringValue("")
	p.Report(problem.Warnf("version", fmt.Sprintf("Pool %q runs a newer Kubernetes than configured", p.state.Name.ValueString()),
		"It has been upgraded to %s, and version is %q. Kapsule cannot downgrade, so the pool stays as it is. "+
			"Set version to %s, or remove it.", running, configured, advice))
}

func (p *planning) MarkUnknown() {
	plan, unknown := p.plan, types.StringUnknown()
	plan.Status, plan.UpdatedAt = unknown, unknown
	values.IfUnset(p.config.Version, &plan.Version, unknown)
	if !p.mayChangeID {
		return
	}
	plan.ID, plan.PoolName, plan.CreatedAt = unknown, unknown, unknown
	plan.Pools = types.ListUnknown(poolType)
	values.IfUnset(p.config.RootVolumeType, &plan.RootVolumeType, unknown)
	values.IfUnset(p.config.RootVolumeGB, &plan.RootVolumeGB, types.Int64Unknown())
	values.IfUnset(p.config.PrivateNetworkID, &plan.PrivateNetworkID, unknown)
	values.IfUnset(p.config.SecurityGroupID, &plan.SecurityGroupID, unknown)
}

func (p *planning) replaceIfMoved() {
	config := p.config
	if !scaleway.SameID(config.ClusterID.ValueString(), p.cluster.String()) {
		p.Replace("cluster_id", config.ClusterID.IsUnknown())
	}
	if region := scw.Region(config.Region.ValueString()); config.Region.IsUnknown() || region != "" && region != p.cluster.Region {
		p.Replace("region", config.Region.IsUnknown())
	}
	for _, zone := range p.zones {
		if !p.Replaces() && scaleway.RegionOf(zone) != p.cluster.Region {
			p.Refuse(problem.Errorf(p.zoneArgument(), "Not in the cluster's region",
				"The cluster is in %s, and %s is not. A pool lies in its cluster's region: choose one of its zones.", p.cluster.Region, zone))
		}
	}
	changed := !slices.Equal(p.zones, p.state.zonesOr(p.snapshot.Zone))
	if changed && config.spec().Policy.Strategy == scaling.Recreate {
		p.Replace(p.zoneArgument(), len(p.zones) == 0)
	}
}

func (p *planning) zoneArgument() string {
	if p.config.Zones.IsNull() {
		return "zone"
	}
	return "zones"
}

func (p *planning) Compare(ctx context.Context) scaling.Machines {
	spec := p.snapshot.wanted(p.config, p.state)
	comparison, newPool := p.snapshot.Compare(spec)
	machines := scaling.Machines{Comparison: comparison, Policy: spec.Policy, Unknown: !p.config.machineKnown(ctx)}
	// Write-only content counts only for pools that bear no version of it.
	machines.Unknown = machines.Unknown || newPool && !values.Known(ctx, p.config.UserDataWO) && p.state.UserDataWOVersion.IsNull()
	p.newPool = newPool && !machines.Unknown
	// Putting back a tag's label or taint is the only unfinished work that is sure to keep the pool.
	otherWork := len(p.state.UnfinishedWork.Elements()) > len(p.snapshot.TagEffects.Lost)
	returnsToOtherPool := len(p.snapshot.Groups) > 1 && !spec.Accepts(p.snapshot.Machines()[0])
	p.mayChangeID = machines.Unknown || newPool || otherWork || returnsToOtherPool
	// Any apply may have to fall back, and a pool that the state names may go.
	losesAPool := pick.Count(p.snapshot.Machines(), spec.Accepts) < len(p.state.Pools.Elements())
	p.mayChangeID = p.mayChangeID || len(spec.Fallbacks) > 0 || spec.ZonesChanged || losesAPool
	p.explainPolicy(spec.Policy)
	machines.OlderVersion = slices.ContainsFunc(p.snapshot.Groups, func(pool scaling.Group[kapsule.Machine]) bool {
		return kubemeta.OlderMinor(pool.Machine.Minor, spec.Minor)
	})
	if comparison.Outdated == 0 && comparison.Count > 0 && !newPool {
		p.allowForUnread(&machines, spec)
	}
	if (machines.Unknown || newPool) && (spec.External() || catalog.IsExternal(p.state.NodeType.ValueString())) {
		p.Replace("node_type", false)
		p.Note("Scaleway does not run the nodes of an external pool, so such a pool cannot roll. Its nodes will have to be registered again.")
	}
	unstamped := slices.ContainsFunc(p.snapshot.Groups, func(pool scaling.Group[kapsule.Machine]) bool { return pool.Machine.Inputs == "" })
	if unstamped && !newPool && spec.Inputs != ownership.Digest() && spec.Inputs != p.state.spec().Inputs {
		machines.Unrecorded = "user_data and triggers"
	}
	return machines
}

// explainPolicy says where a move to other zones departs from `rollout`.
func (p *planning) explainPolicy(used scaling.Policy) {
	configured := p.config.spec().Policy
	if used.Strategy != configured.Strategy || used.PauseAt == nil && configured.PauseAt != nil {
		p.Note("pause_at and blue_green do not apply here, because only some zones change. The rollout runs to its end.")
	}
}

// allowForUnread is for a plan that turns on a setting whose facts the refresh has not read.
func (p *planning) allowForUnread(machines *scaling.Machines, spec kapsule.Spec) {
	policy, before := spec.Policy, p.state.spec().Policy
	createdAt, _ := time.Parse(time.RFC3339Nano, p.state.CreatedAt.ValueString())
	limit := p.RefreshedAt().Add(-policy.MaxMemberAge)
	switch {
	case policy.Upgrade && !before.Upgrade && spec.Minor == "":
		machines.Unread, p.mayChangeID = true, true
	case policy.MaxMemberAge > 0 && before.MaxMemberAge == 0 && createdAt.Before(limit):
		machines.Unread, machines.CreatedUntil = true, limit
	}
}

func (p *planning) Check(ctx context.Context) {
	config := p.config
	if p.state != nil && p.account != nil && len(p.zones) > 0 {
		p.Note(p.DescribeTypeChange(ctx, p.zones[0], p.state.NodeType, config.NodeType))
	}
	if p.state != nil {
		p.checkZoneChange()
		p.explainReplacements()
		p.warnIfBehind()
	}
	if values.Known(ctx, config.Tags) {
		p.Report(config.spec().WarnOfTags(config.Name.ValueString(), p.recreates())...)
	}
	if p.state != nil && values.Known(ctx, config.Tags, config.Labels, config.Taints) {
		p.Report(config.spec().WarnOfKeptEffects(config.Name.ValueString(), p.state.spec().Settings)...)
	}
	if len(p.zones) == 1 {
		p.Report(scaleway.CheckInZone("placement_group_id", config.PlacementGroupID.ValueString(), p.zones[0])...)
		p.Report(scaleway.CheckInZone("security_group_id", config.SecurityGroupID.ValueString(), p.zones[0])...)
	}
	p.CheckGroupRoom(ctx, config.PlacementGroupID, scaleway.PlacementGroupSize)
	if p.account == nil {
		return
	}
	p.checkTypes(ctx)
	if p.cluster.ID != "" && p.cluster.Region != "" {
		p.checkAgainstCluster(ctx)
		p.checkQuota(ctx)
	}
}

// recreates reports whether the plan creates a pool in place of an earlier one. Under -replace, Terraform drops
// the warnings of the new pool's plan, so they show only when it plans again during the apply.
func (p *planning) recreates() bool {
	if p.state != nil {
		return false
	}
	wasInState, _ := p.Ledger.Refreshed(p.config.Key())
	_, wasDestroyed := p.Ledger.Successor(p.config.Key())
	return p.Replaces() || wasInState || wasDestroyed
}

// explainReplacements covers the ways in which Kapsule replaces nodes or pools, beyond an ordinary rollout.
func (p *planning) explainReplacements() {
	name, version, nodes := p.config.Name.ValueString(), p.config.Version, problem.Count(p.Count(), "node")
	upgrades := version.ValueString() != "" && !kapsule.SameVersion(version.ValueString(), p.snapshot.Version)
	spec := p.snapshot.wanted(p.config, p.state)
	replacesPool := p.newPool && slices.ContainsFunc(p.snapshot.Machines(), func(m kapsule.Machine) bool { return !spec.Accepts(m) })
	replacesEmptyPool := !p.Rolls() && replacesPool && p.snapshot.Members == 0
	switch {
	case p.Rolls() || p.newPool && !replacesEmptyPool:
	case replacesEmptyPool:
		p.ReplaceEmptyPool()
		p.Effect("the empty pool will be replaced", "Any nodes that it gains before the apply are rolled too.")
	case upgrades && kapsule.SameMinorVersion(version.ValueString(), p.snapshot.Version):
		p.UpgradedInPlace()
		p.Report(problem.Warnf("version", fmt.Sprintf("Kapsule will upgrade the nodes of pool %q in place", name),
			"A patch upgrade keeps the machines. Kapsule upgrades the pool's %s by upgrade_policy.", nodes))
	case upgrades || version.IsUnknown():
		p.explainOwnUpgrade()
	}
	switch oldName := p.state.Name.ValueString(); {
	case replacesPool && name != oldName && name != "":
		p.Note(fmt.Sprintf("The new nodes get the label kubepool-name=%s. Selectors on kubepool-name=%s, or on the pool's ID or name, will stop matching.", name, oldName))
	case replacesPool:
		p.Note(fmt.Sprintf("id and pool_name will change, because Kapsule needs a new pool for a new node template. "+
			"Node selectors and expander priorities that use them will stop matching. Select on the label kubepool-name=%s, which stays.", name))
	}
	before := p.state.spec()
	if replacesPool && p.Outlook().Pauses && (!maps.Equal(spec.Labels, before.Labels) || !slices.Equal(spec.Taints, before.Taints)) {
		p.Note("The labels and taints that change with the machine are for the new nodes only. The old ones keep theirs until they are replaced.")
	}
}

// warnIfBehind is for nodes that this plan leaves on an earlier minor version than their control plane.
func (p *planning) warnIfBehind() {
	cluster, running := p.snapshot.ClusterVersion, p.snapshot.Version
	upgrades := p.config.Version.IsUnknown() || p.snapshot.hasMinorBefore(p.config.Version.ValueString())
	if upgrades || p.Rolls() || p.snapshot.Progress != nil || p.snapshot.Members == 0 || p.config.spec().External() || !p.snapshot.hasMinorBefore(cluster) {
		return
	}
	p.Report(problem.Warnf("version", fmt.Sprintf("The nodes of pool %q are behind their control plane", p.state.Name.ValueString()),
		"They run Kubernetes %s, and the cluster runs %s. To replace them in a rollout, set version = %q. "+
			"To follow the cluster from now on, set rollout.upgrade = true.", running, cluster, kubemeta.Minor(cluster)))
}

// explainOwnUpgrade is for a new minor version with rollout.upgrade = false.
func (p *planning) explainOwnUpgrade() {
	policy := p.config.upgradePolicy()
	down := min(int(policy.MaxUnavailable), p.Count())
	p.UpgradedByCloud("version", int(policy.MaxUnavailable+policy.MaxSurge), p.config.Version.IsUnknown())
	p.Report(problem.Warnf("version", fmt.Sprintf("A Kubernetes upgrade replaces the nodes of pool %q", p.config.Name.ValueString()),
		"Kapsule itself replaces the pool's %s. By upgrade_policy it takes %d down at once, with %d spare, and it checks no pods. "+
			"Remove rollout.upgrade = false to add capacity first, and to check the pods.", problem.Count(p.Count(), "node"), down, policy.MaxSurge))
}

// checkQuota is for a rollout that adds nodes before it removes any.
func (p *planning) checkQuota(ctx context.Context) {
	if !p.Rolls() || p.Outlook().MoreMachines == 0 || p.SkipCatalogChecks {
		return
	}
	cluster, err := p.account.Kapsule.Cluster(ctx, p.cluster)
	if err != nil {
		return // this is only advice
	}
	nodeType := p.config.NodeType.ValueString()
	needed := p.PeakOfType(p.snapshot.MembersOf(func(m kapsule.Machine) bool { return scaleway.SameType(m.NodeType, nodeType) }))
	p.Report(p.account.WarnOfServerQuota(ctx, cluster.OrganizationID, nodeType, needed, p.WithFewerMachines())...)
}

func (p *planning) checkAgainstCluster(ctx context.Context) {
	wanted := kapsule.Change{Name: p.config.Name.ValueString(), Creates: p.state == nil}
	needsVersion := p.newPool || !p.plan.Version.Equal(p.state.Version) && !p.snapshot.undoesUpgrade(p.config)
	if needsVersion {
		wanted.Version = p.config.Version.ValueString()
	}
	if p.newPool && !p.config.spec().Policy.Upgrade && !p.snapshot.hasMinorBefore(p.config.Version.ValueString()) {
		wanted.RollsFrom = p.snapshot.Version
	}
	if !p.SkipCatalogChecks {
		wanted.Ceiling, wanted.CeilingAt = p.Ceiling(ctx)
		if needsVersion || !p.plan.KubeletArgs.Equal(p.state.KubeletArgs) {
			wanted.KubeletArgs = slices.Sorted(maps.Keys(values.StringMap(p.config.KubeletArgs)))
		}
	}
	p.Checked(p.account.Kapsule.Check(ctx, p.cluster, wanted))
}
