package kapsule

import (
	"context"
	"errors"
	"fmt"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Settle implements lifecycle.Driver. The order keeps a retry possible: version, old pools, and the marks last.
func (d *Driver) Settle(ctx context.Context) error {
	if err := d.inEachZone(ctx, (*zonePools).settle); err != nil {
		return err
	}
	if err := d.deleteEmptyPools(ctx); err != nil {
		return err
	}
	if d.progress != nil || !d.creating {
		return nil
	}
	if err := d.awaitCreation(ctx); err != nil {
		return err
	}
	d.creating = false
	return d.inEachZone(ctx, (*zonePools).shapeCurrent)
}

// deleteEmptyPools deletes the pools that have no nodes left and will get none. Deleting a pool does not drain.
// The old pools stay for as long as the rollout is on hold.
func (d *Driver) deleteEmptyPools(ctx context.Context) error {
	isSpare := func(p *Pool) bool { return p.ID != d.zoneOf(p.ID).targetID && (d.progress == nil || d.isCurrent(p)) }
	spare := pick.Where(d.owned(), isSpare)
	for _, pool := range pick.Where(spare, func(p *Pool) bool { return !p.deleting() }) {
		now, err := d.reread(ctx, pool.ID)
		if err != nil {
			return err
		}
		if now != nil && now.Size > 0 && d.isOutdated(now) && !d.keepsOutdated() {
			return fmt.Errorf("%s grew again after it was drained; apply again to drain and delete it", now)
		}
	}
	if len(spare) == 0 {
		return nil
	}
	return d.deletePools(ctx, func(p *Pool) bool { return isSpare(p) && (p.Size == 0 || p.deleting()) })
}

// awaitCreation waits for the pool and the cluster, so that Helm can follow.
func (d *Driver) awaitCreation(ctx context.Context) error {
	if !d.spec.Wait {
		return nil
	}
	for _, z := range d.zones {
		err := d.awaitPool(ctx, z.targetID, func(_ context.Context, p *Pool) (bool, error) {
			// Nodes have been waited for already, and further scaling is the autoscaler's.
			return p.Status == k8s.PoolStatusScaling && p.Size == 0, nil
		})
		if err != nil {
			return err
		}
	}
	passing := []k8s.ClusterStatus{k8s.ClusterStatusCreating, k8s.ClusterStatusUpdating}
	if d.owned().Size() > 0 && !d.spec.External() {
		passing = append(passing, k8s.ClusterStatusPoolRequired)
	}
	_, err := d.awaitCluster(ctx, d.ref.Cluster, passing...)
	return err
}

// awaitPool polls a pool while it is busy. A bad state ends the wait with the API's message.
func (d *Driver) awaitPool(ctx context.Context, id string, busy func(context.Context, *Pool) (bool, error)) error {
	return d.waiter.Until(ctx, func(ctx context.Context) (string, error) {
		if _, err := d.look(ctx); err != nil {
			return "", err
		}
		target := d.pool(id)
		if target == nil || target.deleting() {
			return "", d.vanished()
		}
		if trouble := target.trouble(); trouble != "" {
			return "", errors.New(trouble)
		}
		if waiting, err := busy(ctx, target); err != nil || !waiting {
			return "", err
		}
		return fmt.Sprintf("%s, which is %s", target, target.Status), nil
	})
}
