package kapsule

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// maxPools is the limit that a third party met. Scaleway does not document one.
const maxPools = 150

// SetPoolBusy shows a pool as upgrading for d of simulated time. Meanwhile
// every API write to it or to its nodes is a 409 transient_state.
func (k *Kapsule) SetPoolBusy(poolRef string, d time.Duration) error {
	if d <= 0 {
		return errors.New("the duration must be above zero")
	}
	return k.controlPool(poolRef, func(p *pool) error {
		if p.Status == StatusDeleting {
			return fmt.Errorf("pool %s is being deleted", p.Name)
		}
		p.holds++
		k.world.After(d, func() { p.holds-- })
		return nil
	})
}

// checkNotHeld refuses a write to a pool that SetPoolBusy holds.
func (p *pool) checkNotHeld() error {
	if p.holds > 0 {
		return core.TransientState("pool", p.ID, StatusUpgrading)
	}
	return nil
}

// checkResize refuses a change of size during an upgrade. Scaleway's documentation
// says this of a cluster's upgrade, so it holds for the control plane's part too.
func (k *Kapsule) checkResize(p *pool) error {
	answer := k.world.Modes.ResizeWhileUpgrading
	if answer == core.ResizeAccept {
		return nil
	}
	refusal := core.Refusal{Argument: "size", Precondition: "unknown_precondition", Help: "a pool cannot be resized during an upgrade"}
	switch {
	case p.shownStatus() == StatusUpgrading:
		refusal.Resource, refusal.ID, refusal.State = "pool", p.ID, StatusUpgrading
	case p.cluster.upgradesUnderWay > 0:
		refusal.Resource, refusal.ID, refusal.State = "cluster", p.ClusterID, p.cluster.Status
	default:
		return nil
	}
	return refusal.WithStatus(core.RefusalStatus(answer))
}

// checkDeletion refuses to delete a pool that is locked, held, or still scaling after one of its nodes failed.
func (k *Kapsule) checkDeletion(p *pool) error {
	if p.forcedStatus == StatusLocked {
		return core.Locked("pool", p.ID)
	}
	failing := slices.ContainsFunc(p.members, func(n *node) bool { return n.Status == StatusCreationError })
	if failing && p.shownStatus() == StatusScaling && k.world.Modes.DeleteFailingPool == core.Refuse {
		return core.TransientState("pool", p.ID, StatusScaling)
	}
	return p.checkNotHeld()
}

// checkPoolLimit refuses one more pool in a cluster that has this many, counting those that are being deleted.
func (k *Kapsule) checkPoolLimit(pools int) error {
	if pools >= maxPools && k.world.Modes.PoolLimit == core.PoolLimit150 {
		return core.QuotasExceeded("pools", maxPools, pools)
	}
	return nil
}
