package kapsule

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

func (d *Driver) abandonZones(ctx context.Context, needsRepair bool) error {
	_, err := d.look(ctx)
	if err != nil {
		return err
	}
	d.shareBoundsAmongWorkingZones()
	for _, z := range d.zones {
		err = errors.Join(err, z.abandon(ctx, needsRepair))
	}
	return errors.Join(err, d.deleteFailedAttempts(ctx))
}

// shareBoundsAmongWorkingZones keeps the whole floor and ceiling when a move has stopped before all its new zones work.
func (d *Driver) shareBoundsAmongWorkingZones() {
	working := pick.Where(d.zones, func(z *zonePools) bool {
		return slices.ContainsFunc(z.pools(), func(p *Pool) bool { return p.inState || d.serving[p.ID] > 0 })
	})
	if d.progress == nil || len(working) == 0 || len(working) == len(d.zones) {
		return
	}
	for _, z := range d.zones {
		z.size = scaling.Size{}
	}
	for i, size := range d.spec.Size.Split(len(working)) {
		working[i].size = size
	}
}

// abandon lets one pool that works grow to the zone's ceiling. It and the old pools share the floor.
func (z *zonePools) abandon(ctx context.Context, needsRepair bool) (err error) {
	owned := z.pools()
	if len(owned) == 0 || len(owned) == 1 && !z.isCurrent(owned[0]) && owned[0].Marks.Progress == nil {
		return nil // the rollout had not begun here
	}
	z.preferTargetWithNodes()
	z.giveUpOnCanary()
	grows := z.autoscaled()
	if z.failed[z.targetID]+len(z.soldOut) > 0 && z.serving[z.targetID] == 0 {
		grows = cmp.Or(z.bestOutdated(), grows) // even an empty pool is better than one whose nodes do not work
	}
	for _, pool := range owned {
		if !pool.deleting() && pool.ID != pick.Value(grows).ID {
			err = errors.Join(err, z.park(ctx, pool, func(want *shape) { want.Autoscaling, want.Max = false, want.Size }))
		}
	}
	if grows == nil {
		return err
	}
	held := 0 // how much of the floor the pool that grows is sure to keep
	restore := func(mayGrow bool) error {
		return z.park(ctx, grows, func(want *shape) {
			want.Autoscaling, want.marks.Repair = z.size.Autoscaling, want.marks.Repair || needsRepair
			want.Min, want.Max = z.boundsOf(grows.ID, want.Size)
			if missing := want.Min - want.Size; mayGrow && want.Autoscaling && missing > 0 {
				want.Size, want.marks.Progress = want.Min, z.progress.WithMoreSurge(missing)
			}
			want.Min = min(want.Min, want.Size)
			held = min(want.Min, z.serving[grows.ID])
		})
	}
	// A rollout with no surge may have taken the old pool below its floor. If that cannot be made up, the floor gives way.
	if grows.ID == z.targetID || restore(true) != nil {
		err = errors.Join(err, restore(false))
	}
	if err != nil {
		return err
	}
	return z.letOutdatedShrink(ctx, grows, z.size.Floor()-held)
}

// letOutdatedShrink lets the autoscaler remove the idle nodes of the other old pools, as long as floor nodes stay in them.
// Each pool's ceiling is its present size, which the bounds of the pool that grows already allow for.
// The old nodes of a blue-green rollout are the way back, so they stay.
func (z *zonePools) letOutdatedShrink(ctx context.Context, grows *Pool, floor int) (err error) {
	if !z.size.Autoscaling || z.spec.KeepsOld() {
		return nil
	}
	for _, pool := range z.outdated() {
		if pool.ID == grows.ID || pool.deleting() {
			continue
		}
		share := min(max(floor, 0), pool.Size)
		floor -= min(share, z.serving[pool.ID])
		if z.failed[pool.ID] > 0 {
			continue // failed nodes take nothing from the ceiling, so the autoscaler must not make working ones of them
		}
		err = errors.Join(err, z.park(ctx, pool, func(want *shape) {
			if share < want.Size {
				want.Autoscaling, want.Min, want.Max = true, share, want.Size
			}
		}))
	}
	return err
}

// giveUpOnCanary counts the nodes of a machine that was never accepted as failed, unless they serve.
func (z *zonePools) giveUpOnCanary() {
	if target := z.target(); target != nil && !z.accepted() && z.failed != nil {
		z.failed[target.ID] = target.Size - z.serving[target.ID]
	}
}

// park edits a pool for the time until the next apply, during which it may take pods again.
func (z *zonePools) park(ctx context.Context, pool *Pool, edit func(*shape)) error {
	if pool.Status == k8s.PoolStatusLocked {
		return nil
	}
	return z.adjust(ctx, pool.ID, func(p *Pool) shape {
		want := p.shape()
		want.retired = false
		if want.marks.Progress != nil && z.progress != nil {
			want.marks.Progress = z.progress
		}
		edit(&want)
		return want
	})
}
