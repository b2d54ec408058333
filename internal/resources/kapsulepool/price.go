package kapsulepool

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// billed returns the model's machine in each of the zones, with each of the types.
func (m *model) billed(zones []scw.Zone, nodeTypes ...types.String) (all []catalog.Machine) {
	machine := m.spec().Machine
	for _, machine.Zone = range zones {
		for _, nodeType := range nodeTypes {
			machine.NodeType = nodeType.ValueString()
			all = append(all, machine.Billed())
		}
	}
	return all
}

// billedWith returns the machines of the pools, and the model's own for each zone that has none.
func (m *model) billedWith(machines []kapsule.Machine, zones []scw.Zone) (all []catalog.Machine) {
	for _, machine := range machines {
		all = append(all, machine.Billed())
	}
	isEmpty := func(zone scw.Zone) bool {
		return !slices.ContainsFunc(machines, func(machine kapsule.Machine) bool { return machine.Zone == zone })
	}
	return append(all, m.billed(pick.Where(zones, isEmpty), m.NodeType)...)
}

func (c cloud) Price(ctx context.Context, m *model, owned *kapsule.Owned) (*scaling.Price, []problem.Problem, error) {
	var machines []kapsule.Machine
	for _, pool := range owned.Standing() {
		machines = append(machines, pool.Machine)
	}
	return c.ScalewayPrice(ctx, m.billedWith(machines, scaleway.Zones(values.Strings(m.Zones))))
}

func (p *planning) Price(ctx context.Context) (lookup clients.PriceLookup, changed bool) {
	config, hasFallbacks := p.config, len(p.config.fallbacks()) > 0
	dearest := pools.Dearest{Changed: p.changesFallbacks()}
	if hasFallbacks {
		dearest.Planned = p.ScalewayPriceLookup(config.billed(p.zones, config.nodeTypes()...)...)
	}
	billed, changed := config.billed(p.zones, config.NodeType), p.changesType() || p.changesParts()
	if p.state != nil {
		zonesBefore := p.state.zonesOr(p.snapshot.Zone)
		changed = changed || !slices.Equal(p.zones, zonesBefore)
		if len(p.state.fallbacks()) > 0 {
			dearest.Before = p.ScalewayPriceLookup(p.state.billed(zonesBefore, p.state.nodeTypes()...)...)
		}
	}
	if p.state != nil && len(p.zones) > 0 && config.machineKnown(ctx) {
		staying := pick.Where(p.snapshot.Machines(), p.snapshot.wanted(config, p.state).Accepts)
		billed = config.billedWith(staying, p.zones)
		changed = changed || len(p.state.fallbacks()) > 0 && p.Rolls() && len(staying) < len(p.snapshot.Machines())
	}
	p.HoldBudgetTo(dearest)
	lookup = p.ScalewayPriceLookup(billed...)
	mayFallBack := hasFallbacks && (p.newPool || p.Rolls() || p.Growth() > 0)
	if mayFallBack || !values.Known(ctx, config.RootVolumeType, config.RootVolumeGB, config.PublicIPDisabled, config.Fallbacks) {
		return lookup.Provisional(), true
	}
	return lookup, changed
}

// changesParts reports a change of what is billed beside the machine.
func (p *planning) changesParts() bool {
	plan, state := p.plan, p.state
	return !plan.RootVolumeType.Equal(state.RootVolumeType) || !plan.RootVolumeGB.Equal(state.RootVolumeGB) || !plan.PublicIPDisabled.Equal(state.PublicIPDisabled)
}
