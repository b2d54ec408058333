package kopsgroup

import (
	"context"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/group"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/clients"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// Price is that of the machine that was last applied. Where the members' root volumes differ, it takes the dearest.
func (c cloud) Price(ctx context.Context, m *model, g *group.Group) (*scaling.Price, []problem.Problem, error) {
	applied := m.template().Billed(g.Ref.Cluster.Zone, m.role())
	var billed []catalog.Machine
	for _, member := range g.Members {
		if root := member.Machine; root.RootGB > 0 && (applied.RootVolumeType == "" || applied.RootVolumeSizeGB == 0) {
			own := applied
			own.RootVolumeType, own.RootVolumeSizeGB = root.RootType, root.RootGB
			billed = append(billed, own)
		}
	}
	if len(billed) == 0 {
		billed = append(billed, applied)
	}
	return c.ScalewayPrice(ctx, billed)
}

func (p *planning) Price(ctx context.Context) (lookup clients.PriceLookup, changed bool) {
	config, planned := p.config, p.plan.template()
	changed = !p.sameType() || !p.plan.RootVolumeType.Equal(p.state.RootVolumeType) ||
		!p.plan.RootVolumeGB.Equal(p.state.RootVolumeGB) || !p.plan.PublicIP.Equal(p.state.PublicIP)
	if p.state != nil && (planned.RootType == group.LocalRoot) != (p.ref.Applied.RootType == group.LocalRoot) {
		planned.RootGB = config.RootVolumeGB.ValueInt64() // a root of the other kind does not keep its size
	}
	lookup = p.ScalewayPriceLookup(planned.Billed(p.cluster.Zone, config.role()))
	// An unset root follows an image ID, and a local one is fitted to a new type.
	followsImage := config.RootVolumeType.IsNull() && (config.Image.IsUnknown() || scaleway.UUID(config.Image.ValueString()) != "")
	isRefitted := p.state != nil && config.RootVolumeGB.IsNull() && planned.RootType == group.LocalRoot
	if followsImage || isRefitted || !values.Known(ctx, config.RootVolumeType, config.RootVolumeGB, config.PublicIP, config.Role) {
		return lookup.Provisional(), changed
	}
	return lookup, changed
}
