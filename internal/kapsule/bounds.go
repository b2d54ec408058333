package kapsule

import (
	"context"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// During a rollout a zone has several pools and one set of bounds. Only one of the pools autoscales:
// the one that was serving until the new machine has been accepted, and the target from then on.

// sharedBounds returns the bounds of the pool that autoscales. size is its own, and others
// is the number of working nodes in the other pools. The floor may be above size.
func sharedBounds(rule scaling.Size, size, others, surge int) (low, high int) {
	floor, ceiling := rule.Range(size)
	low = max(floor-others, min(floor, size))
	high = min(ceiling, ceiling+surge-others)
	return low, max(high, low, size)
}

// autoscaled returns the pool that growth should go to.
func (z *zonePools) autoscaled() *Pool {
	if target := z.target(); target != nil && (z.accepted() || z.outdated().Size() == 0) {
		return target
	}
	return z.bestOutdated()
}

// bestOutdated returns the old pool with the most nodes that serve, or nil.
func (z *zonePools) bestOutdated() (best *Pool) {
	for _, pool := range z.outdated() {
		if best == nil || z.serving[pool.ID] > z.serving[best.ID] {
			best = pool
		}
	}
	return best
}

func (d *Driver) accepted() bool {
	return d.progress != nil && d.progress.Accepted || d.progress.In(scaling.Soaking)
}

// working leaves out a pool's failed nodes, unless the running rollout is about to remove them and compute the bounds again.
func (z *zonePools) working(pool *Pool) int {
	if !z.isCurrent(pool) && z.progress.In(scaling.Running) {
		return pool.Size
	}
	return max(pool.Size-z.failed[pool.ID], 0)
}

// boundsOf returns sharedBounds for one of the zone's pools.
func (z *zonePools) boundsOf(id string, size int) (low, high int) {
	others, surge := z.coming, 0
	for _, pool := range z.pools() {
		if pool.ID != id && !pool.deleting() {
			others += z.working(pool)
		}
	}
	if z.progress != nil {
		surge = z.spec.MostExtra(min(z.progress.Start, z.spec.Size.Target(z.progress.Start)))
	}
	// Several zones cannot each have the whole surge on top of their ceilings, so each gets what it is using.
	if z.progress != nil && len(z.zones) > 1 {
		share := z.progress.Shares.Counts[slices.Index(z.zones, z)]
		surge = min(surge, max(size+others-share, 0))
	}
	return sharedBounds(z.size, size, others, surge)
}

// targetScale is the scale of a target of the given size.
func (z *zonePools) targetScale(size int) Scale {
	scale := Scale{Autoscaling: z.size.Autoscaling, Size: size}
	scale.Min, scale.Max = z.size.Bounds(size)
	if others := z.besideTarget(); z.progress == nil && others > 0 {
		return scaleBeside(z.size, size, others)
	}
	if z.progress == nil {
		return scale
	}
	// A target that is yet to be created has not taken over from the old pool, even if the machine has been accepted in another zone.
	scale.Autoscaling = scale.Autoscaling && (z.accepted() && z.targetID != "" || z.outdated().Size() == 0)
	// New nodes are idle until the old ones drain, so the floor keeps the autoscaler off them.
	scale.Min, scale.Max = size, size
	if scale.Autoscaling {
		_, scale.Max = z.boundsOf(z.targetID, size)
	}
	return scale
}

// siblingScale is the scale of a current pool that gets no new nodes. The autoscaler may shrink it, and refill it to its present size.
func (z *zonePools) siblingScale(id string, size int) Scale {
	floor := z.size.Floor() - z.outdated().Size()
	for _, earlier := range z.siblings() {
		if earlier.ID == id {
			break
		}
		floor -= earlier.Size
	}
	return Scale{Autoscaling: z.size.Autoscaling && z.progress == nil && size > 0, Size: size, Min: min(max(floor, 0), size), Max: size}
}

// currentShape is the configured shape for a current pool of the given size.
func (z *zonePools) currentShape(pool *Pool, size int) shape {
	want := shape{Settings: z.spec.Settings, Scale: z.targetScale(size), marks: pool.Marks}
	if pool.ID != z.targetID {
		want.Scale = z.siblingScale(pool.ID, size)
	}
	want.marks.Creating, want.marks.Progress, want.marks.Repair = z.creating, z.progress, z.needsRepair
	want.marks.Kept = false
	if scaleway.SameType(pool.NodeType, z.spec.NodeType) {
		want.marks.FallbackFor = ""
	}
	if z.spec.Inputs != noInputs {
		want.marks.Inputs = z.spec.Inputs
	}
	return want
}

// shapeOutdated gives the old pools their part in a running rollout. Once the target can
// take their place they are retired: they stop growing, and stop attracting pods.
func (z *zonePools) shapeOutdated(ctx context.Context) error {
	grows := z.autoscaled()
	// The pool that grows goes last, so that two never autoscale at once.
	isGrowing := func(p *Pool) bool { return p.ID == grows.ID }
	for _, pool := range slices.Concat(slices.DeleteFunc(z.outdated(), isGrowing), pick.Where(z.outdated(), isGrowing)) {
		wanted := func(p *Pool) shape {
			want := p.shape()
			want.Autoscaling = z.size.Autoscaling && p.ID == grows.ID
			low, high := z.boundsOf(p.ID, p.Size)
			want.Min, want.Max = min(low, p.Size), p.Size
			if want.Autoscaling {
				want.Max = high
			}
			if z.accepted() {
				want.retired, want.GracePeriod = true, z.spec.GracePeriod
			}
			return want
		}
		if pool.matches(wanted(pool)) {
			continue
		}
		if err := z.adjust(ctx, pool.ID, wanted); err != nil {
			return err
		}
	}
	return nil
}

// makeRoomForTarget lowers the other pools' ceilings for a target of n nodes. For the old pools that is needed
// only when a stopped rollout has left several, which may already use up the surge between them.
func (z *zonePools) makeRoomForTarget(ctx context.Context, n int) error {
	if err := z.shapeCurrent(ctx); err != nil {
		return err
	}
	if len(z.outdated()) < 2 {
		return nil
	}
	return z.shapeOutdatedBefore(ctx, n)
}

// shapeOutdatedBefore is shapeOutdated as if the target had n nodes more already.
func (z *zonePools) shapeOutdatedBefore(ctx context.Context, n int) error {
	z.coming = n
	defer func() { z.coming = 0 }()
	return z.shapeOutdated(ctx)
}
