package kapsule

import (
	"context"
	"errors"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// checkRename refuses another pool's name, which the API would accept under a successor's suffix.
func (d *Driver) checkRename(ctx context.Context) error {
	if d.spec.Name == d.ref.Name {
		return nil
	}
	listed, err := d.pools.Fresh(ctx, d.ref.Cluster)
	for _, pool := range named(d.ref.Cluster, listed, d.spec.Name) {
		if d.pool(pool.ID) == nil && !pool.deleting() {
			return problem.Errorf("name", "The name is taken", "%s already goes by the name %q. Choose another.", pool, d.spec.Name)
		}
	}
	return err
}

func (d *Driver) nameInUse(ctx context.Context) (bool, error) {
	listed, err := d.pools.Fresh(ctx, d.ref.Cluster)
	return slices.ContainsFunc(named(d.ref.Cluster, listed, d.spec.Name), func(p *Pool) bool { return d.pool(p.ID) == nil }), err
}

// Adopt implements lifecycle.Driver. Nothing can show late, because the API refuses a second pool of one name: see createTarget.
func (d *Driver) Adopt(ctx context.Context, late bool) (bool, error) {
	if late {
		return false, nil
	}
	if _, err := d.awaitCluster(ctx, d.ref.Cluster, k8s.ClusterStatusCreating); err != nil {
		return false, err
	}
	return false, d.adopt(ctx)
}

// adoptAfterRefusal follows a refused create, whose cause may be a pool of the same name that a lagging list had not shown yet.
func (d *Driver) adoptAfterRefusal(ctx context.Context, refusal error) error {
	_, fromAPI := errors.AsType[*cloudapi.Error](refusal)
	if !fromAPI || cloudapi.IsTransient(refusal) || d.Operation != lifecycle.Create || scaleway.IsOutOfStock(refusal) {
		return refusal
	}
	if taken, _ := d.waiter.Appears(ctx, d.nameInUse); !taken {
		return refusal
	}
	if err := d.adopt(ctx); err != nil {
		return err
	}
	return d.readPools(ctx)
}

// adopt takes over the pools of this name whose creation never finished.
func (d *Driver) adopt(ctx context.Context) error {
	var leftovers []*k8s.Pool
	err := d.waiter.Until(ctx, func(ctx context.Context) (string, error) {
		leftovers = nil
		listed, err := d.pools.Fresh(ctx, d.ref.Cluster)
		if err != nil {
			return "", err
		}
		for _, candidate := range named(d.ref.Cluster, listed, d.spec.Name) {
			now, err := d.getPool(ctx, d.ref.Cluster, candidate.ID)
			switch {
			case err != nil:
				return "", err
			case now == nil:
			case now.Status == k8s.PoolStatusDeleting:
				return candidate.String() + " to be deleted, since it holds the name", nil
			default:
				leftovers = append(leftovers, now)
			}
		}
		return "", nil
	})
	if err != nil {
		return err
	}
	// A create clears the marks of its pools one by one, so it is unfinished for as long as any of them has one.
	creating := pick.Where(leftovers, func(p *k8s.Pool) bool { return marksOf(p).Creating })
	cleared := pick.Where(leftovers, func(p *k8s.Pool) bool { return !marksOf(p).Creating })
	for _, pool := range cleared {
		if !slices.ContainsFunc(creating, func(p *k8s.Pool) bool { return marksOf(p).Owner == marksOf(pool).Owner }) {
			return ownership.NameTaken(poolFrom(d.ref.Cluster, pool).String(), "kubepool_kapsule_pool", string(d.ref.Cluster.Region)+"/"+pool.ID)
		}
	}
	for _, leftover := range slices.Concat(cleared, creating) {
		pool := poolFrom(d.ref.Cluster, leftover)
		marks := pool.Marks
		marks.Owner, marks.Creating = d.ref.Owner, true
		request := &k8s.UpdatePoolRequest{Region: d.ref.Cluster.Region, PoolID: leftover.ID, Tags: pool.allTags(pool.Tags, marks)}
		if err := send(ctx, d.tracker, "adopt", pool, d.api.UpdatePool, request); err != nil {
			return err
		}
	}
	return nil
}
