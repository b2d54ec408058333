package kapsule

import (
	"context"
	"fmt"
	"net/http"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
)

// whileBusy repeats a write to a pool, or to one of its nodes, for as long as Kapsule turns it away because the pool
// is in the middle of something else, such as an upgrade. Only the operation's timeout ends the wait.
// It returns errMoved if the pool's size changes meanwhile, since the write was decided on the earlier size.
func (s *Service) whileBusy(ctx context.Context, pool *Pool, write func() error) error {
	refusal := write()
	if !mayBeBusy(refusal) {
		return refusal
	}
	wasUpgrading := pool.Status == k8s.PoolStatusUpgrading
	return s.waiter.Until(ctx, func(ctx context.Context) (string, error) {
		now, err := s.getPool(ctx, pool.Cluster, pool.ID)
		if err != nil {
			return "", err
		}
		// The status with which Kapsule refuses a resize during an upgrade is not documented, so the states have to tell.
		// The upgrade may have ended since the refusal, which is why the state before it counts too.
		upgrading := now != nil && now.Status == k8s.PoolStatusUpgrading || s.controlPlaneUpgrades(ctx, pool.Cluster)
		busy := cloudapi.IsBusy(refusal) || upgrading || wasUpgrading
		wasUpgrading = upgrading
		switch {
		case !busy || now == nil || now.Status == k8s.PoolStatusDeleting:
			return "", cloudapi.Permanent(refusal)
		case int(now.Size) != pool.Size:
			return "", errMoved
		}
		refusal = write()
		if !mayBeBusy(refusal) {
			return "", cloudapi.Permanent(refusal)
		}
		return fmt.Sprintf("%s, which is %s and refuses changes for now", pool, now.Status), nil
	})
}

func mayBeBusy(err error) bool {
	return cloudapi.IsBusy(err) || cloudapi.HasStatus(err, http.StatusBadRequest, http.StatusConflict, http.StatusPreconditionFailed)
}

func (s *Service) controlPlaneUpgrades(ctx context.Context, at Cluster) bool {
	cluster, err := s.clusters.Fresh(ctx, at)
	return err == nil && cluster.Status == k8s.ClusterStatusUpdating
}
