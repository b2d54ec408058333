package kapsule

import (
	"context"
	"fmt"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// checkVersion refuses, before any write, a version that the pool cannot come to.
func (r *reconciler) checkVersion(ctx context.Context) error {
	if target := r.pool(r.targetID); r.spec.Version == "" || target != nil && SameVersion(r.spec.Version, target.Version) {
		return nil
	}
	cluster, err := r.awaitCluster(ctx, r.ref.Cluster, k8s.ClusterStatusUpdating)
	if err == nil && !SameVersion(r.spec.Version, cluster.Version) {
		return versionProblem(r.spec.Version, cluster.Version)
	}
	return err
}

func versionProblem(configured, cluster string) problem.Problem {
	return problem.Errorf("version", "The version is not the cluster's",
		"Kapsule makes and upgrades pools only at the cluster's version, which is %s, not %s. Set version to the cluster's, or remove it.", cluster, configured)
}

// upgrade has Kapsule replace the target's nodes by its own upgrade policy.
func (r *reconciler) upgrade(ctx context.Context) error {
	target := r.pool(r.targetID)
	if target == nil {
		return r.vanished()
	}
	if r.spec.Version == "" || SameVersion(r.spec.Version, target.Version) || OlderVersion(r.spec.Version, target.Version) {
		return nil
	}
	cluster, err := r.clusters.Fresh(ctx, r.ref.Cluster)
	if err != nil {
		return err
	}
	if !SameVersion(r.spec.Version, cluster.Version) {
		return versionProblem(r.spec.Version, cluster.Version)
	}
	err = r.waiter.WriteOnce(ctx, func(ctx context.Context) error {
		request := &k8s.UpgradePoolRequest{Region: r.ref.Cluster.Region, PoolID: target.ID, Version: cluster.Version}
		return r.waiter.WhileBusy(ctx, func() error {
			answer, err := scaleway.Call(ctx, "upgrade "+target.String(), r.api.UpgradePool, request)
			r.written(target.ID, answer)
			return err
		})
	}, func(ctx context.Context) (bool, error) {
		now, err := r.reread(ctx, target.ID)
		return now != nil && now.Version == cluster.Version, err
	})
	if err != nil || !r.spec.Wait {
		return err
	}
	return r.awaitTarget(ctx, func(ctx context.Context, pool *Pool) (bool, error) {
		nodes, err := r.nodes.Fresh(ctx, r.ref.Cluster)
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
