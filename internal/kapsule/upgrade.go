package kapsule

import (
	"context"
	"fmt"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// findMinor is for the apply that turns rollout.upgrade on, whose refresh has not read the cluster's version.
func (d *Driver) findMinor(ctx context.Context) error {
	if !d.spec.Policy.Upgrade || d.spec.Minor != "" || d.KeepsIDs || d.spec.Cause == scaling.Rollback {
		return nil
	}
	cluster, err := d.awaitCluster(ctx, d.ref.Cluster, k8s.ClusterStatusUpdating)
	if err == nil {
		d.spec.Minor = kubemeta.Minor(cluster.Version)
	}
	return err
}

// checkVersion refuses, before any write, a version that the pool cannot come to.
func (d *Driver) checkVersion(ctx context.Context) error {
	hasVersion := func(z *zonePools) bool { return z.target() != nil && SameVersion(d.spec.Version, z.target().Version) }
	if d.spec.Version == "" || pick.Count(d.zones, hasVersion) == len(d.zones) {
		return nil
	}
	cluster, err := d.awaitCluster(ctx, d.ref.Cluster, k8s.ClusterStatusUpdating)
	if err == nil && !SameVersion(d.spec.Version, cluster.Version) {
		return versionProblem(d.spec.Version, cluster.Version)
	}
	return err
}

func versionProblem(configured, cluster string) problem.Problem {
	return problem.Errorf("version", "The version is not the cluster's",
		"Kapsule makes and upgrades pools only at the cluster's version, which is %s, not %s. Set version to the cluster's, or remove it.", cluster, configured)
}

// upgrade has Kapsule replace a current pool's nodes by its own upgrade policy.
func (d *Driver) upgrade(ctx context.Context, id string) error {
	target := d.pool(id)
	if target == nil {
		return d.vanished()
	}
	if d.spec.Version == "" || SameVersion(d.spec.Version, target.Version) || OlderVersion(d.spec.Version, target.Version) {
		return nil
	}
	cluster, err := d.clusters.Fresh(ctx, d.ref.Cluster)
	if err != nil {
		return err
	}
	if !SameVersion(d.spec.Version, cluster.Version) {
		return versionProblem(d.spec.Version, cluster.Version)
	}
	err = d.waiter.WriteOnce(ctx, func(ctx context.Context) error {
		request := &k8s.UpgradePoolRequest{Region: d.ref.Cluster.Region, PoolID: target.ID, Version: cluster.Version}
		return d.waiter.WhileBusy(ctx, func() error {
			answer, err := scaleway.Call(ctx, "upgrade "+target.String(), d.api.UpgradePool, request)
			d.written(target.ID, answer)
			return err
		})
	}, func(ctx context.Context) (bool, error) {
		now, err := d.reread(ctx, target.ID)
		return now != nil && now.Version == cluster.Version, err
	})
	if err != nil || !d.spec.Wait {
		return err
	}
	return d.awaitPool(ctx, id, func(ctx context.Context, pool *Pool) (bool, error) {
		nodes, err := d.nodes.Fresh(ctx, d.ref.Cluster)
		ready := 0
		for _, node := range nodes {
			switch state := stateOf(node.Status); {
			case node.PoolID != pool.ID:
			case state == scaling.Ready:
				ready++
			case state == scaling.Failed && pick.Value(node.CreatedAt).After(target.UpdatedAt):
				return false, fmt.Errorf("upgrade %s: node %s is in state %s: %s", pool, node.Name, node.Status, pick.Value(node.ErrorMessage))
			}
		}
		return pool.Status == k8s.PoolStatusUpgrading || pool.Status != k8s.PoolStatusReady && ready < min(target.Size, pool.Size), err
	})
}
