package kopsbalancer

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

func (m *model) Plan(ctx context.Context, p *kopsglue.Planning, config, state *model) {
	m.UnfinishedWork = values.List(nil)
	values.IfUnset(config.Ports, &m.Ports, portSet(kops.DefaultPorts()))
	if state == nil {
		values.IfUnset(config.Type, &m.Type, types.StringValue(kops.DefaultBalancerType))
		values.IfUnset(config.ReservedID, &m.ReservedID, types.StringNull())
	} else {
		m.planUpdate(ctx, p, config, state)
	}
	if p.Replaces() {
		return // Terraform plans the new one by itself
	}
	p.Report(scaleway.CheckInZone("ip_id", config.ReservedID.ValueString(), p.Cluster.Zone)...)
	p.Report(scaleway.CheckInRegion("private_network_id", config.NetworkID.ValueString(), p.Cluster.Zone)...)
	newType := state == nil || m.Type.ValueString() != "" && !scaleway.SameType(m.Type.ValueString(), state.Type.ValueString())
	if !newType || m.Type.IsUnknown() || p.Service == nil || p.SkipCatalogChecks || p.Cluster.Zone == "" {
		return
	}
	err := p.Service.CheckBalancerType(ctx, p.Cluster.Zone, m.typeAtCreation())
	// A balancer that was deleted by hand is planned as a new one, even by a destroy.
	// The apply plans it again in a run that has seen no refresh, and then this is an error.
	if state != nil || p.Service.BalancerVanished(p.Cluster) {
		p.CheckedLive(err)
	} else {
		p.Checked(err)
	}
}

func (m *model) planUpdate(ctx context.Context, p *kopsglue.Planning, config, state *model) {
	m.OwnerID, m.Address, m.AddressID, m.BackendIDs = state.OwnerID, state.Address, state.AddressID, state.BackendIDs
	values.IfUnset(config.Type, &m.Type, state.Type)
	values.IfUnset(config.ReservedID, &m.ReservedID, state.ReservedID)
	if reserved := config.ReservedID.ValueString(); config.ReservedID.IsUnknown() || reserved != "" && !scaleway.SameID(reserved, state.AddressID.ValueString()) {
		p.Replace("ip_id", config.ReservedID.IsUnknown())
	}
	if p.Replaces() {
		p.Report(problem.Warnf("", "The API load balancer will be destroyed and created again",
			"The cluster's API cannot be reached meanwhile. If the new one has another address than %s, user data and certificates that hold the old one go stale.", state.Address.ValueString()))
		return
	}
	work := state.UnfinishedWork.Elements()
	if len(work) > 0 || !values.Known(ctx, m.Ports) || state.Ports.IsNull() || !slices.Equal(m.ports(), state.ports()) {
		m.BackendIDs = types.MapUnknown(types.StringType)
	}
	if slices.Contains(work, attr.Value(types.StringValue(kops.WorkAwaitType))) {
		values.IfUnset(config.Type, &m.Type, types.StringUnknown())
	}
	if slices.Contains(work, attr.Value(types.StringValue(kops.WorkCreateBackends))) {
		p.Report(problem.Warnf("", "The API load balancer has lost its backends",
			"They will be created again with no servers, and the cluster's API cannot be reached until the instance groups add theirs. "+
				"Unless this plan also updates the control-plane groups, apply a second time straight afterwards."))
	}
	if slices.Contains(work, attr.Value(types.StringValue(kops.WorkCreateBalancer))) {
		m.ID = types.StringUnknown()
		p.Report(problem.Warnf("", "The API load balancer is missing",
			"It will be created again at its address, %s. Its backends start empty, until the instance groups add their servers.", state.Address.ValueString()))
	} else if before := state.NetworkID.ValueString(); before != "" && !m.NetworkID.IsUnknown() && !scaleway.SameID(before, m.NetworkID.ValueString()) {
		p.Report(problem.Warnf("private_network_id", "The API load balancer leaves its private network",
			"It cannot reach servers at their addresses in that network afterwards. The apply stops if it has no others, unless allow_outage names the cluster."))
	}
}
