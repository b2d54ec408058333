package kapsule

import (
	"context"
	"fmt"
	"net/http"
	"time"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
)

// whileBusy repeats a write to a pool, or to one of its nodes, for as long as Kapsule turns it away because the pool
// is in the middle of something else, such as an upgrade. Only the operation's timeout ends the wait.
// It returns errMoved if the pool's size changes meanwhile, since the write was decided on the earlier size.
func (s *Service) whileBusy(ctx context.Context, pool *Pool, write func() error) error {
	began, status := time.Now(), pool.Status
	for {
		refusal := write()
		if !mayBeBusy(refusal) {
			return refusal
		}
		now, err := s.getPool(ctx, pool.Cluster, pool.ID)
		if err != nil || now == nil {
			return refusal
		}
		// The status with which an upgrading pool refuses a resize is not documented, so its state has to tell.
		upgrading := status == k8s.PoolStatusUpgrading || now.Status == k8s.PoolStatusUpgrading
		if !cloudapi.IsBusy(refusal) && !upgrading || now.Status == k8s.PoolStatusDeleting {
			return refusal
		}
		if _, err := s.waiter.NextTick(ctx, began); err != nil {
			return &cloudapi.WaitError{Pending: fmt.Sprintf("%s, which is %s and refuses changes (%v)", pool, now.Status, refusal), Cause: err}
		}
		now, err = s.getPool(ctx, pool.Cluster, pool.ID)
		if err != nil {
			return err
		}
		if now == nil || int(now.Size) != pool.Size {
			return errMoved
		}
		status = now.Status
	}
}

func mayBeBusy(err error) bool {
	return cloudapi.IsBusy(err) || cloudapi.HasStatus(err, http.StatusBadRequest, http.StatusConflict, http.StatusPreconditionFailed)
}
