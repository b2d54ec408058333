package kapsulepool

import (
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// checkZoneChange refuses new zones that the apply would not move nodes to, and names each zone that loses its last node.
func (p *planning) checkZoneChange() {
	if len(p.zones) == 0 || p.Replaces() || p.snapshot.Members == 0 {
		return
	}
	before, outlook := p.state.zonesOr(p.snapshot.Zone), p.Outlook()
	switch {
	case slices.Equal(p.zones, before):
	case p.config.spec().Policy.Strategy == scaling.Manual && max(len(before), len(p.zones)) > 1:
		p.Refuse(problem.Errorf(p.zoneArgument(), "The manual strategy cannot change the zones",
			`New zones need nodes to move, and strategy = "manual" replaces none. Use "rolling" for this apply.`))
	case outlook.Rests || outlook.EndsSoak:
		p.Refuse(problem.Errorf(p.zoneArgument(), "The zones cannot change until the rollout has ended",
			`First apply with the present zones and without rollout.pause_at and rollout.strategy, which ends the pause or the soak. Then change the zones.`))
	}
	for _, zone := range before {
		share := slices.Index(p.zones, zone)
		size := p.config.SizeRule()
		emptied := share < 0 || !size.Autoscaling && size.Size != nil && *size.Size > 0 && share >= *size.Size
		if emptied && slices.ContainsFunc(p.snapshot.Groups, func(g scaling.Group[kapsule.Machine]) bool { return g.Zone == string(zone) && g.Members > 0 }) {
			p.Note(fmt.Sprintf("The pool will have no node in %s, and pods whose volumes are there cannot move to another zone.", zone))
		}
	}
}
