package kapsule

import (
	"context"
	"errors"
	"fmt"
	"slices"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// A run is announced in the tags of all the resource's pools, since two runs may not know of each other's new one.

func (p *Pool) takesTags() bool { return !p.deleting() && p.Status != k8s.PoolStatusLocked }

// Announcement implements lifecycle.Announcer. It leaves the tracker's reads alone, since the next step was decided on those.
func (d *Driver) Announcement(ctx context.Context) (lifecycle.Announcement, error) {
	if len(d.known) == 0 {
		if _, err := d.look(ctx); err != nil {
			return lifecycle.Announcement{}, err
		}
	}
	var pools []*k8s.Pool
	for _, known := range d.owned() {
		pool, err := d.getPool(ctx, d.ref.Cluster, known.ID)
		if err != nil {
			return lifecycle.Announcement{}, err
		}
		if pool != nil {
			pools = append(pools, pool)
		}
	}
	found, owned := lifecycle.Announcement{Blank: true}, d.ref.collect(pools)
	for _, pool := range pick.Where(owned, (*Pool).takesTags) {
		found.Newest = found.Newest.Newest(pool.Marks.Run)
		found.Blank = found.Blank && pool.Marks.Owner == ""
	}
	if found.Overtakes(d.run) {
		return found, nil
	}
	// If something else has taken all the pools that were there before, as a destroy does, going on would undo that.
	survivors := pick.Where(owned, func(p *Pool) bool { return !p.deleting() })
	survives := func(before *Pool) bool {
		return slices.ContainsFunc(survivors, func(p *Pool) bool { return p.ID == before.ID })
	}
	if len(d.survivors) > 0 && !slices.ContainsFunc(d.survivors, survives) && d.Operation != lifecycle.Delete {
		return found, d.vanished()
	}
	d.survivors = survivors
	return found, nil
}

// Announce implements lifecycle.Announcer.
func (d *Driver) Announce(ctx context.Context, run ownership.Run) error {
	d.run = run
	return d.markAll(ctx, run)
}

// Withdraw implements lifecycle.Announcer.
func (d *Driver) Withdraw(ctx context.Context, _ ownership.Run) error { return d.markAll(ctx, "") }

func (d *Driver) markAll(ctx context.Context, run ownership.Run) error {
	clear(d.bearers)
	for _, pool := range d.owned() {
		if err := d.mark(ctx, pool.ID, run); err != nil {
			return err
		}
		d.bearers[pool.ID] = run != "" && pool.takesTags()
	}
	return nil
}

// mark writes nothing but the run and our token, so that an imported pool's other marks stay unrecorded.
func (d *Driver) mark(ctx context.Context, id string, run ownership.Run) error {
	for range maxRounds {
		pool, err := d.reread(ctx, id)
		if pool == nil || !pool.takesTags() || pool.Marks.Run == run {
			return err
		}
		marks := pool.Marks
		marks.Owner, marks.Run = d.ref.Owner, run
		request := &k8s.UpdatePoolRequest{Region: pool.Cluster.Region, PoolID: id, Tags: pool.allTags(pool.Tags, marks)}
		if err := send(ctx, d.tracker, "tag", pool, d.api.UpdatePool, request); !errors.Is(err, errMoved) {
			return err
		}
	}
	return fmt.Errorf("tag %s: %w", d.what(), errMoved)
}
