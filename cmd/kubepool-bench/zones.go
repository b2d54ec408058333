package main

import (
	"context"
	"errors"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// zoneCount is the length of zones in kubepool-zones.tf.
const zoneCount = 3

// zonedPools is a scenario of pools whose nodes are spread over three zones.
type zonedPools struct{ pools }

func (zonedPools) files(*provider) []string { return []string{"kubepool-zones.tf"} }

func (s zonedPools) prepare(cloud *sim.Sim, p *provider) (scenario, error) {
	prepared, err := s.pools.prepare(cloud, p)
	if err != nil {
		return nil, err
	}
	return zonedPools{prepared.(pools)}, nil
}

// check wants a Kapsule pool for each zone of each resource.
func (s zonedPools) check(inventory core.Items) error {
	return errors.Join(s.pools.check(inventory), expect(inventory, kapsule.KindPool, kapsule.StatusReady, zoneCount*s.Pools))
}

func scaleZones(ctx context.Context, b *bench, s *section) error {
	small := &planCase{work: "plan, 2 pools x 12 nodes in 3 zones", provider: b.ours, scenario: zonedPools{pools{clusters: 1, Pools: 2, Nodes: 12}}}
	large := &planCase{work: "plan, 20 pools x 12 nodes in 3 zones", provider: b.ours, scenario: zonedPools{pools{clusters: 1, Pools: 20, Nodes: 12}}}
	if err := b.measurePlans(ctx, s, small, large); err != nil {
		return err
	}
	s.tenfold("plan of 20 pools in 3 zones", small.runs, large.runs)
	return nil
}
