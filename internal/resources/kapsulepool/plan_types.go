package kapsulepool

import (
	"context"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// checkTypes checks each type in each zone. Only what the plan creates or changes is checked, so that a pool of a withdrawn type still plans.
func (p *planning) checkTypes(ctx context.Context) {
	config := p.config
	if p.SkipCatalogChecks || !p.newPool && !p.changesType() && !p.changesFallbacks() {
		return
	}
	for _, zone := range p.zones {
		machine := catalog.Machine{Zone: zone, NodeType: config.NodeType.ValueString(), Kapsule: true}
		if values.Known(ctx, config.RootVolumeType, config.RootVolumeGB) {
			machine.RootVolumeType, machine.RootVolumeSizeGB = config.RootVolumeType.ValueString(), config.RootVolumeGB.ValueInt64()
		}
		if !config.NodeType.IsUnknown() && (p.newPool || p.changesType()) {
			problems, err := p.account.Catalog.Check(ctx, machine)
			if len(problems) > 0 && problems[0].Attribute == "zone" && !config.Zones.IsNull() {
				problems[0].Attribute = "zones"
			}
			p.Checked(problems, err)
		}
		for _, name := range config.fallbackNames() {
			machine.NodeType = name
			problems, err := p.account.Catalog.Check(ctx, machine)
			for i := range problems {
				problems[i].Attribute = "fallback_node_types"
				problems[i].Detail += " This type is in fallback_node_types."
			}
			p.Checked(problems, err)
		}
	}
	p.compareFallbacks(ctx)
}

// compareFallbacks warns of a fallback on which the pods of the first choice may not run.
func (p *planning) compareFallbacks(ctx context.Context) {
	for _, name := range p.config.fallbackNames() {
		if len(p.zones) == 0 {
			return
		}
		// checkTypes has reported a failed read.
		first, _ := p.account.Catalog.Lookup(ctx, p.zones[0], p.config.NodeType.ValueString())
		fallback, _ := p.account.Catalog.Lookup(ctx, p.zones[0], name)
		if first == nil || fallback == nil {
			continue
		}
		title := "The fallback type " + fallback.Name + " "
		if fallback.Arch != first.Arch {
			p.Report(problem.Warnf("fallback_node_types", title+"has another architecture",
				"It is %s, and %s is %s. Pods whose images are not built for both will crash on one of them.", fallback.Arch, first.Name, first.Arch))
		}
		if less := fallback.Capacity().LessThan(first.Capacity()); less != "" {
			p.Report(problem.Warnf("fallback_node_types", title+"is smaller",
				"Compared with %s, it has %s. The same number of nodes then holds fewer pods.", first.Name, less))
		}
	}
}

func (p *planning) changesType() bool {
	return p.state == nil || !scaleway.SameType(p.config.NodeType.ValueString(), p.state.NodeType.ValueString())
}

func (p *planning) changesFallbacks() bool {
	return p.state == nil || !slices.Equal(p.config.fallbacks(), p.state.fallbacks())
}
