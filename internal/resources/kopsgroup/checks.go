package kopsgroup

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/group"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

func (p *planning) Check(ctx context.Context) {
	config, zone := p.config, p.cluster.Zone
	p.Report(slices.Concat(
		scaleway.CheckInZone("image", config.Image.ValueString(), zone),
		scaleway.CheckInZone("placement_group_id", config.PlacementGroupID.ValueString(), zone),
		scaleway.CheckInZone("security_group_id", config.SecurityGroupID.ValueString(), zone),
		scaleway.CheckInRegion("private_network_id", config.PrivateNetworkID.ValueString(), zone),
	)...)
	// The machine is checked only when members are to get it, so that a group of a withdrawn type still plans. Compare has checked a new one.
	if p.state == nil || p.Rolled().Outdated > 0 && !p.changesMachine {
		p.checkMachine(ctx)
	}
	if config.role() != kops.RoleBastion && !kube.Parse(ctx, config.Kubernetes).Or(p.Kubernetes).Given {
		p.WithoutKubernetes()
	}
	if config.PublicIP.ValueString() == group.NoIP && (p.state == nil || p.state.PublicIP.ValueString() != group.NoIP) {
		p.Report(problem.Warnf("public_ip", "kops nodes need a public address to join", "kops-controller calls a new server back "+
			`on its public address. With public_ip = "none", these servers join only if you have arranged another way.`))
	}
	p.CheckGroupRoom(ctx, config.PlacementGroupID, scaleway.PlacementGroupSize)
	p.guardImportedVolumes()
	if p.state != nil {
		p.checkUpdate(ctx)
	} else if name := config.Name.ValueString(); len(name) > kops.MaxGroupNameLength {
		p.Report(problem.Errorf("name", "The name is too long",
			"It has %d characters, and a server's host name adds a suffix to it. Shorten it to %d.", len(name), kops.MaxGroupNameLength))
	}
}

// checkMachine returns the image, if it could be resolved.
func (p *planning) checkMachine(ctx context.Context) group.Image {
	config := p.config
	if p.account == nil || p.cluster.Zone == "" || config.NodeType.IsUnknown() {
		return group.Image{}
	}
	request := group.MachineRequest{Zone: p.cluster.Zone, Want: config.wanted(p.plan), Applied: p.ref.Applied, Types: p.types()}
	if !values.Known(ctx, config.Image, config.RootVolumeType) {
		request.Want.Image = ""
	}
	image, problems, err := p.account.Groups.CheckMachine(ctx, request)
	p.Checked(problems, err)
	return image
}

// guardImportedVolumes refuses a plan that would have the group delete an imported etcd volume.
func (p *planning) guardImportedVolumes() {
	if p.account == nil {
		return
	}
	exposures, key := p.account.Kops.Exposures, kops.GroupKey{Cluster: p.cluster, Name: p.config.Name.ValueString()}
	if p.state == nil && exposures.WasRefreshed(key) {
		p.Report(replacementDeletesData)
		p.Refuse(exposures.GroupDeletesVolumes(key, true)...)
	}
	if p.config.DeleteAttachedVolumes.ValueBool() {
		p.Refuse(exposures.GroupDeletesVolumes(key, false)...)
	}
}

func (p *planning) checkUpdate(ctx context.Context) {
	config, rollsRunning := p.config, p.Rolled().Running > 0
	p.Note(p.DescribeTypeChange(ctx, p.cluster.Zone, p.state.NodeType, config.NodeType))
	p.warnOfKeptLabels()
	wantedGroup := scaleway.UUID(config.SecurityGroupID.ValueString())
	if wantedGroup != "" && slices.ContainsFunc(p.snapshot.SecurityGroups, func(id string) bool { return id != wantedGroup }) {
		p.plan.Servers = types.ListUnknown(serverType) // no argument shows that only some members differ
	}
	if p.ref.Balancer.ID != "" && !config.LoadBalancerID.IsUnknown() && config.LoadBalancerID.ValueString() == "" {
		p.Report(problem.Warnf("load_balancer_id", "The members will leave the load balancer",
			"The apply stops if that leaves it with no server, unless allow_outage names the group. To keep them in it, set load_balancer_id = %q.", p.ref.Balancer))
	}
	if config.wanted(p.plan).UserData.Any && (p.Rolled().Outdated > 0 || p.Growth() > 0) {
		p.Report(group.ErrNoUserData)
	}
	if p.Rolls() && p.Outlook().MoreMachines > 0 && p.account != nil && !p.SkipCatalogChecks {
		nodeType := config.NodeType.ValueString()
		needed := p.PeakOfType(p.snapshot.MembersOf(func(m group.Machine) bool { return scaleway.SameType(m.NodeType, nodeType) }))
		p.Report(p.account.WarnOfServerQuota(ctx, p.snapshot.Organization, nodeType, needed, p.WithFewerMachines())...)
	}
	mayAllowOutage := config.allowsOutage() || !config.RolloutKnown(ctx, "max_unavailable")
	removesRunning := rollsRunning || p.Growth() < 0 && p.snapshot.AnyRunning()
	if config.role() == kops.RoleControlPlane && removesRunning && !mayAllowOutage && p.account != nil {
		sole, err := p.account.Groups.SoleControlPlane(ctx, p.ref)
		p.Checked(nil, err)
		if sole {
			p.Report(group.ErrOutage)
		}
	}
}

// warnOfKeptLabels is for labels that leave the servers' tags. kops copies those to a Node, and never takes one off.
func (p *planning) warnOfKeptLabels() {
	configured := values.StringMap(p.config.Labels)
	removed := slices.DeleteFunc(slices.Sorted(maps.Keys(values.StringMap(p.state.Labels))), func(key string) bool {
		_, stays := configured[key]
		return stays
	})
	replacesAll := p.Outlook().Replace >= p.Count()
	if len(removed) > 0 && !p.config.Labels.IsUnknown() && !replacesAll {
		p.Report(problem.Warnf("labels", "Removed labels stay on the Nodes",
			"This plan takes %s off the servers, but kops never takes a label off a Node. "+
				"Run `kubectl label nodes -l %s %[2]s-` for each, or change rollout.triggers to replace the servers.", strings.Join(removed, ", "), removed[0]))
	}
}
