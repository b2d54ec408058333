package kapsule

import (
	"cmp"
	"context"
	"slices"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// zonePools looks after the pools of one configured zone, and those of a zone that it takes the place of.
// Kapsule cannot change a pool's machine, so a rollout builds a second pool, the target, and empties the others.
type zonePools struct {
	*Driver
	zone scw.Zone
	// size is the zone's share of the configured size and bounds.
	size scaling.Size
	// currentIDs are the pools that have the configured machine: one, or more if fallback types are in use.
	currentIDs []string
	// targetID is the current pool that gets new nodes, once there is one.
	targetID string
	// soldOut lists the types that the cloud has failed to supply here in this operation.
	soldOut []shortage
	// coming is the size of a target that is about to be created.
	coming int
}

func (z *zonePools) pools() Owned { return z.owned().byZone(z.spec.Zones)[z.zone] }

func (z *zonePools) target() *Pool { return z.pool(z.targetID) }

func (z *zonePools) outdated() Owned { return pick.Where(z.pools(), z.isOutdated) }

// siblings returns the current pools other than the target.
func (z *zonePools) siblings() Owned {
	return pick.Where(z.pools(), func(p *Pool) bool { return z.isCurrent(p) && p.ID != z.targetID && !p.deleting() })
}

// besideTarget counts the nodes of the zone's other pools.
func (z *zonePools) besideTarget() int { return z.outdated().Size() + z.siblings().Size() }

// configure writes the settings that change in place.
func (z *zonePools) configure(ctx context.Context) error {
	rule := scaling.Goal{Size: z.size, Creating: z.Operation == lifecycle.Create || z.targetID == ""}.SizeNow()
	switch {
	case z.spec.External() && z.targetID == "":
		return z.createTarget(ctx, rule.Target(0))
	case z.spec.External():
		return z.adjust(ctx, z.targetID, func(p *Pool) shape { return z.currentShape(p, rule.Target(p.Size)) })
	}
	return z.adjustCurrent(ctx, func(p *Pool) shape {
		want := z.currentShape(p, p.Size)
		if size := z.pools().Size(); rule.Target(size) != size || z.progress != nil || z.spec.ZonesChanged {
			want.Scale = p.Scale // new bounds go out with the size that fits them
		}
		return want
	})
}

// adjustCurrent takes the target last, so that the others' ceilings have come down before its own goes up.
func (z *zonePools) adjustCurrent(ctx context.Context, want func(*Pool) shape) error {
	for _, pool := range z.siblings() {
		if err := z.adjust(ctx, pool.ID, want); err != nil {
			return err
		}
	}
	if z.targetID == "" {
		return nil
	}
	return z.adjust(ctx, z.targetID, want)
}

// shapeCurrent gives the current pools their configured shape.
func (z *zonePools) shapeCurrent(ctx context.Context) error {
	return z.adjustCurrent(ctx, func(p *Pool) shape { return z.currentShape(p, p.Size) })
}

// settle gives the zone a target at the configured version, even if it has no nodes.
func (z *zonePools) settle(ctx context.Context) error {
	if err := z.ensureTarget(ctx); err != nil {
		return err
	}
	for _, id := range z.currentIDs {
		if err := z.upgrade(ctx, id); err != nil {
			return err
		}
	}
	switch {
	case z.progress != nil:
		return nil // the rollout is on hold
	case z.keepsOutdated() && z.outdated().Size() > 0:
		return z.keepOutdated(ctx)
	case len(z.zones) > 1 || z.spec.ZonesChanged || len(z.currentIDs) > 1:
		return z.shapeCurrent(ctx) // the bounds may have been split anew with no node moved
	}
	return nil
}

func (z *zonePools) ensureTarget(ctx context.Context) error {
	z.preferTargetWithNodes()
	if z.targetID != "" {
		return nil
	}
	return z.createTarget(ctx, 0)
}

func (z *zonePools) createTarget(ctx context.Context, size int) error {
	spec := z.spec
	if spec.contentInputs != "" && spec.Cause == scaling.Rollback {
		return lifecycle.ErrNoWayBack // the state does not hold write-only user data
	}
	spec.Zone, spec.NodeType = z.zone, z.nextType()
	var predecessor Pool
	if earlier := slices.Concat(z.outdated(), z.siblings(), z.owned()); len(earlier) > 0 {
		predecessor = *earlier[0]
		// Unset means "as it is", and a successor must not fall back to the default network rules.
		if predecessor.Zone == spec.Zone {
			spec.SecurityGroupID = cmp.Or(spec.SecurityGroupID, predecessor.SecurityGroupID)
		}
		spec.PrivateNetworkID = cmp.Or(spec.PrivateNetworkID, predecessor.PrivateNetworkID)
	}
	marks := ownership.Marks{
		Owner: z.ref.Owner, Run: z.run, Creating: z.creating, Progress: z.progress,
		Inputs: spec.Inputs, Network: spec.PrivateNetworkID, Generation: z.spec.generation(),
	}
	if spec.NodeType != z.spec.NodeType {
		marks.FallbackFor = scaleway.InstanceType(z.spec.NodeType)
	}
	poolName := z.nameOfTarget(spec.NodeType)
	err := sendWithTagEffects(spec.Settings, predecessor.Settings, func(settings Settings) error {
		withEffects := spec
		withEffects.Settings = settings
		return z.createPool(ctx, poolName, withEffects, z.targetScale(size), marks)
	})
	if err != nil {
		return z.adoptAfterRefusal(ctx, err)
	}
	made := pick.First(z.owned(), func(p *Pool) bool { return p.PoolName == poolName })
	if made == nil {
		return cloudapi.WrongObject("create " + z.what())
	}
	z.targetID, z.currentIDs = made.ID, append(z.currentIDs, made.ID)
	z.bearers[made.ID] = z.run != ""
	return nil
}

// nameOfTarget returns the configured name for a resource's only pool, and that name with a suffix for any other.
func (z *zonePools) nameOfTarget(nodeType string) string {
	want := z.spec.Machine
	want.Zone, want.NodeType = z.zone, nodeType
	switch others := slices.Concat(z.outdated(), z.siblings()); {
	case len(others) > 0:
		return successorName(want, others[0].ID)
	case len(z.zones) > 1:
		return successorName(want, "")
	}
	return want.Name
}
