package kapsule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Record implements rollout.Cloud. The next write carries the progress, so that a
// rollout which cannot even make its first node leaves the old pool untouched.
func (d *Driver) Record(_ context.Context, progress scaling.Progress) error {
	d.progress = &progress
	return nil
}

// Publish implements rollout.Cloud. It also retires the old pools once the new machine has been accepted.
func (d *Driver) Publish(ctx context.Context) error {
	for _, pool := range pick.Where(d.owned(), (*Pool).takesTags) {
		err := d.adjust(ctx, pool.ID, func(p *Pool) shape {
			want := p.shape()
			want.marks.Progress = d.progress
			return want
		})
		if err != nil {
			return err
		}
	}
	if !d.accepted() || !d.progress.In(scaling.Running) {
		return nil
	}
	for _, z := range pick.Where(d.zones, func(z *zonePools) bool { return z.targetID != "" }) {
		if err := z.shapeOutdated(ctx); err != nil {
			return err
		}
		if err := z.shapeCurrent(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Add implements rollout.Cloud.
func (d *Driver) Add(ctx context.Context, n int, zone string) error {
	z := cmp.Or(pick.First(d.zones, func(z *zonePools) bool { return string(z.zone) == zone }), d.zones[0])
	return z.addOfAnyType(ctx, n)
}

// add grows the target pool, making it first if need be.
func (z *zonePools) add(ctx context.Context, n int) error {
	if z.targetID == "" {
		if err := z.makeRoomForTarget(ctx, n); err != nil {
			return err
		}
		if err := z.createTarget(ctx, n); err != nil {
			return err
		}
		if err := z.shapeOutdated(ctx); err != nil || !z.accepted() {
			return err
		}
		return z.shapeCurrent(ctx)
	}
	decidedOn := pick.First(z.observed, func(p *Pool) bool { return p.ID == z.targetID })
	if err := z.shapeOutdatedBefore(ctx, n); err != nil {
		return err
	}
	target, err := z.rereadIfSameSize(ctx, decidedOn)
	if err == nil {
		err = z.reshape(ctx, target, z.currentShape(target, target.Size+n))
	}
	if err != nil {
		return lookAgainIfMoved(err)
	}
	return z.shapeOutdated(ctx)
}

func (z *zonePools) retireIfAccepted(ctx context.Context) error {
	if !z.accepted() {
		return nil
	}
	return z.shapeOutdated(ctx)
}

// inPool returns those of the members that are a pool's nodes.
func (d *Driver) inPool(pool *Pool, members []scaling.Member) []scaling.Member {
	return pick.Where(members, func(m scaling.Member) bool { return d.poolOf[m.ID] == pool.ID })
}

// zonesWith returns the zones that look after any of the members.
func (d *Driver) zonesWith(members []scaling.Member) []*zonePools {
	return pick.Where(d.zones, func(z *zonePools) bool {
		return slices.ContainsFunc(z.pools(), func(p *Pool) bool { return len(d.inPool(p, members)) > 0 })
	})
}

// Prepare implements rollout.Cloud. It keeps the autoscaler from answering the evictions with
// nodes that would have to be drained in their turn. Where Kapsule drains by itself, removeNodes sees to that.
func (d *Driver) Prepare(ctx context.Context, batch scaling.Batch) (rollout.Departure, error) {
	if batch.WholePool {
		return rollout.Departure{Remove: d.destroy}, nil
	}
	d.giveUpOnTypesOf(batch.Chosen)
	departure := rollout.Departure{Members: batch.Chosen, Remove: d.removeNodes}
	if !d.kubernetes.Reached() {
		if err := d.stopIfForced(batch.Chosen); err != nil {
			return rollout.Departure{}, err
		}
		return departure, nil
	}
	for _, z := range d.zonesWith(batch.Chosen) {
		if err := z.beforeDrain(ctx, batch.Chosen); err != nil {
			return rollout.Departure{}, err
		}
	}
	return departure, nil
}

func (z *zonePools) beforeDrain(ctx context.Context, members []scaling.Member) error {
	if err := z.retireIfAccepted(ctx); err != nil {
		return err
	}
	for _, pool := range pick.Where(z.pools(), func(p *Pool) bool { return len(z.inPool(p, members)) > 0 }) {
		err := z.adjust(ctx, pool.ID, func(p *Pool) shape {
			want := z.shapeForRemoval(p)
			if want.Autoscaling && z.progress == nil {
				want.Max = z.targetScale(p.Size).Max
			}
			return want
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// stopIfForced ends a rollout once Kapsule has had to cut a drain short, since the next drains would go the same way.
func (d *Driver) stopIfForced(batch []scaling.Member) error {
	serves := func(m scaling.Member) bool { return m.Outdated && m.State == scaling.Ready }
	if d.forced == "" || d.spec.Policy.OnBlockedDrain == scaling.ForceDrain || !slices.ContainsFunc(batch, serves) {
		return nil
	}
	return problem.Errorf("rollout.drain_timeout", "Kapsule may have forced a drain of "+d.what(),
		"Node %s took longer than its drain timeout of %s to go, so its pods may have been killed. The rollout has stopped. "+
			"Check those pods and their disruption budgets, then apply again. "+
			`To go on after such drains, set rollout.on_blocked_drain = "force".`, d.forced, d.spec.GracePeriod)
}

// shapeForRemoval is a pool's shape while nodes leave it.
func (d *Driver) shapeForRemoval(pool *Pool) shape {
	want := pool.shape()
	if recorded := want.marks.Progress; d.progress != nil && (recorded == nil || recorded.Start != d.progress.Start) {
		want.marks.Progress = d.progress
	}
	// The evicted pods would have the autoscaler refill a pool that is on its way out.
	want.Autoscaling = want.Autoscaling && d.spec.Size.Autoscaling && pool.ID == d.zoneOf(pool.ID).targetID && d.Operation != lifecycle.Delete
	return want
}

// removeNodes takes nodes out through the delete-node call, the only one known to drain.
func (d *Driver) removeNodes(ctx context.Context, members []scaling.Member) error {
	decidedOn, zones := d.observed, d.zonesWith(members)
	for _, z := range zones {
		if err := z.retireIfAccepted(ctx); err != nil {
			return err
		}
	}
	for _, pool := range decidedOn {
		if err := d.removeFrom(ctx, pool, d.inPool(pool, members)); err != nil {
			return lookAgainIfMoved(err)
		}
	}
	// The ceiling follows at once: down in a shrink, or the autoscaler would refill the pool, and up in a rollout, for the evicted pods.
	for _, z := range pick.Where(zones, func(z *zonePools) bool { return z.targetID != "" && d.Operation != lifecycle.Delete }) {
		if _, err := d.look(ctx); err != nil {
			return err
		}
		if err := z.shapeCurrent(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *Driver) removeFrom(ctx context.Context, pool *Pool, victims []scaling.Member) error {
	if len(victims) == 0 {
		return nil
	}
	pool, err := d.rereadIfSameSize(ctx, pool)
	if err != nil {
		return err
	}
	left := max(pool.Size-len(victims), 0)
	want := d.shapeForRemoval(pool)
	want.Min = min(want.Min, left) // the API may refuse to delete a node at the floor
	for _, victim := range victims {
		if victim.Unlisted {
			want.Size--
		}
	}
	if err := d.reshape(ctx, pool, want); err != nil {
		return err
	}
	for _, victim := range victims {
		if victim.Unlisted {
			continue
		}
		// The autoscaler may have got there first, and may be taking others too.
		now, err := d.reread(ctx, pool.ID)
		if err != nil {
			return err
		}
		if now == nil || now.Size <= left {
			return errMoved
		}
		if err := d.deleteNode(ctx, now, victim.ID, victim.Name); err != nil {
			return err
		}
		d.deleted[victim.ID] = time.Now()
	}
	return nil
}

// rereadIfSameSize reads a pool again, and gives errMoved unless it has the size that a step was decided on.
func (d *Driver) rereadIfSameSize(ctx context.Context, decidedOn *Pool) (*Pool, error) {
	if decidedOn == nil {
		return nil, errMoved
	}
	pool, err := d.reread(ctx, decidedOn.ID)
	if err == nil && (pool == nil || pool.Size != decidedOn.Size) {
		err = errMoved
	}
	return pool, err
}

func lookAgainIfMoved(err error) error {
	if errors.Is(err, errMoved) {
		return nil
	}
	return err
}

// End implements rollout.Cloud.
func (d *Driver) End(ctx context.Context, outcome rollout.Outcome) error {
	switch outcome.Result {
	case rollout.Finished:
		return d.finish(ctx)
	case rollout.OnHold:
		return d.holdZones(ctx)
	}
	return d.abandonZones(ctx, outcome.NeedsRepair)
}

// finish gives the current pools their configured bounds. The old pools are empty by now.
func (d *Driver) finish(ctx context.Context) error {
	d.progress, d.needsRepair, d.finished = nil, false, true
	if d.Operation == lifecycle.Delete {
		return nil
	}
	for _, z := range d.zones {
		z.preferTargetWithNodes()
	}
	return d.inEachZone(ctx, (*zonePools).shapeCurrent)
}
