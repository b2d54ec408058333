package kapsule

import (
	"cmp"
	"context"
	"errors"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// During a rollout a resource has several pools and one set of bounds. Only one of the pools autoscales:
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
func (d *Driver) autoscaled() *Pool {
	if target := d.pool(d.targetID); target != nil && (d.accepted() || d.outdated().Size() == 0) {
		return target
	}
	return d.bestOutdated()
}

// bestOutdated returns the old pool with the most nodes that serve, or nil.
func (d *Driver) bestOutdated() (best *Pool) {
	for _, pool := range d.outdated() {
		if best == nil || d.serving[pool.ID] > d.serving[best.ID] {
			best = pool
		}
	}
	return best
}

func (d *Driver) accepted() bool {
	return d.progress != nil && d.progress.Accepted || d.progress.In(scaling.Soaking)
}

// working leaves out a pool's failed nodes, unless the running rollout is about to remove them and compute the bounds again.
func (d *Driver) working(pool *Pool) int {
	if pool.ID != d.targetID && d.progress.In(scaling.Running) {
		return pool.Size
	}
	return max(pool.Size-d.failed[pool.ID], 0)
}

// boundsOf returns sharedBounds for one of the resource's pools.
func (d *Driver) boundsOf(id string, size int) (low, high int) {
	others, surge := d.coming, 0
	for _, pool := range d.owned() {
		if pool.ID != id && !pool.deleting() {
			others += d.working(pool)
		}
	}
	if d.progress != nil {
		surge = d.spec.Policy.MostExtra(min(d.progress.Start, d.spec.Size.Target(d.progress.Start)))
	}
	return sharedBounds(d.spec.Size, size, others, surge)
}

// targetScale is the scale of a target of the given size.
func (d *Driver) targetScale(size int) Scale {
	scale := Scale{Autoscaling: d.spec.Size.Autoscaling, Size: size}
	scale.Min, scale.Max = d.spec.Size.Bounds(size)
	if others := d.outdated().Size(); d.progress == nil && others > 0 {
		return scaleBeside(d.spec.Size, size, others)
	}
	if d.progress == nil {
		return scale
	}
	scale.Autoscaling = scale.Autoscaling && (d.accepted() || d.outdated().Size() == 0)
	// New nodes are idle until the old ones drain, so the floor keeps the autoscaler off them.
	scale.Min, scale.Max = size, size
	if scale.Autoscaling {
		_, scale.Max = d.boundsOf(d.targetID, size)
	}
	return scale
}

// targetShape is the configured shape for a target of the given size.
func (d *Driver) targetShape(target *Pool, size int) shape {
	want := shape{Settings: d.spec.Settings, Scale: d.targetScale(size), marks: target.Marks}
	want.marks.Creating, want.marks.Progress, want.marks.Repair = d.creating, d.progress, d.needsRepair
	want.marks.Kept = false
	if d.spec.Inputs != noInputs {
		want.marks.Inputs = d.spec.Inputs
	}
	return want
}

func (d *Driver) shapeTarget(ctx context.Context) error {
	return d.adjust(ctx, d.targetID, func(p *Pool) shape { return d.targetShape(p, p.Size) })
}

// shapeOutdated gives the old pools their part in a running rollout. Once the target can
// take their place they are retired: they stop growing, and stop attracting pods.
func (d *Driver) shapeOutdated(ctx context.Context) error {
	grows := d.autoscaled()
	for _, pool := range d.outdated() {
		wanted := func(p *Pool) shape {
			want := p.shape()
			want.Autoscaling = d.spec.Size.Autoscaling && p.ID == grows.ID
			low, high := d.boundsOf(p.ID, p.Size)
			want.Min, want.Max = min(low, p.Size), p.Size
			if want.Autoscaling {
				want.Max = high
			}
			if d.accepted() {
				want.retired, want.GracePeriod = true, d.spec.GracePeriod
			}
			return want
		}
		if pool.matches(wanted(pool)) {
			continue
		}
		if err := d.adjust(ctx, pool.ID, wanted); err != nil {
			return err
		}
	}
	return nil
}

// makeRoomForTarget lowers the old pools' ceilings for a target of n nodes. That is needed only
// when a stopped rollout has left several pools, which may already use up the surge between them.
func (d *Driver) makeRoomForTarget(ctx context.Context, n int) error {
	if len(d.outdated()) < 2 {
		return nil
	}
	d.coming = n
	defer func() { d.coming = 0 }()
	return d.shapeOutdated(ctx)
}

// Abandon implements rollout.Pool. One pool that works gets the configured floor and ceiling.
func (d *Driver) Abandon(ctx context.Context, needsRepair bool) error {
	owned, err := d.look(ctx)
	if err != nil || len(owned) == 0 {
		return err
	}
	if len(owned) == 1 && owned[0].ID != d.targetID && owned[0].Marks.Progress == nil {
		return nil // the rollout had not begun
	}
	d.giveUpOnCanary()
	grows := d.autoscaled()
	if d.failed[d.targetID] > 0 && d.serving[d.targetID] == 0 {
		grows = cmp.Or(d.bestOutdated(), grows) // even an empty pool is better than one whose nodes do not work
	}
	for _, pool := range owned {
		if !pool.deleting() && pool.ID != grows.ID {
			err = errors.Join(err, d.park(ctx, pool, func(want *shape) { want.Autoscaling, want.Max = false, want.Size }))
		}
	}
	if grows == nil {
		return err
	}
	restore := func(mayGrow bool) error {
		return d.park(ctx, grows, func(want *shape) {
			want.Autoscaling, want.marks.Repair = d.spec.Size.Autoscaling, want.marks.Repair || needsRepair
			want.Min, want.Max = d.boundsOf(grows.ID, want.Size)
			if missing := want.Min - want.Size; mayGrow && want.Autoscaling && missing > 0 {
				want.Size, want.marks.Progress = want.Min, d.progress.WithMoreSurge(missing)
			}
			want.Min = min(want.Min, want.Size)
		})
	}
	// A rollout with no surge may have taken the old pool below its floor. If that cannot be made up, the floor gives way.
	if grows.ID != d.targetID && restore(true) == nil {
		return err
	}
	return errors.Join(err, restore(false))
}

// giveUpOnCanary counts the nodes of a machine that was never accepted as failed, unless they serve.
func (d *Driver) giveUpOnCanary() {
	if target := d.pool(d.targetID); target != nil && !d.accepted() && d.failed != nil {
		d.failed[target.ID] = target.Size - d.serving[target.ID]
	}
}

// park edits a pool for the time until the next apply, during which it may take pods again.
func (d *Driver) park(ctx context.Context, pool *Pool, edit func(*shape)) error {
	if pool.Status == k8s.PoolStatusLocked {
		return nil
	}
	return d.adjust(ctx, pool.ID, func(p *Pool) shape {
		want := p.shape()
		want.retired = false
		if want.marks.Progress != nil && d.progress != nil {
			want.marks.Progress = d.progress
		}
		edit(&want)
		return want
	})
}
