package kapsule

import (
	"cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// pinned reports whether the pool's bounds follow its size.
func (k *Kapsule) pinned(p *Pool) bool {
	return !p.Autoscaling && k.world.Modes.FixedBounds != core.FixedBoundsKeep
}

// setSize changes the size, and pinned bounds with it. It starts and removes no node.
func (k *Kapsule) setSize(p *Pool, size int) {
	p.Size = size
	if k.pinned(p) {
		p.MinSize, p.MaxSize = size, size
	}
}

// applyBounds makes the size and the bounds agree after a request has been copied into p, or refuses the request.
func (k *Kapsule) applyBounds(p *Pool, req poolChanges) error {
	if k.pinned(p) {
		return k.pinBounds(p, req)
	}
	if req.Autoscaling == nil && cmp.Or(req.Size, req.MinSize, req.MaxSize) == nil {
		return nil
	}
	modes := k.world.Modes
	switch {
	case p.MinSize > p.MaxSize:
		return core.Invalid("min_size", "min_size %d is above max_size %d", p.MinSize, p.MaxSize)
	case p.Size == p.clamp(p.Size):
	case p.Autoscaling && modes.Bounds == core.BoundsClamp:
		p.Size = p.clamp(p.Size)
	case p.Autoscaling && modes.Bounds == core.BoundsRefuse, !p.Autoscaling && modes.FixedSizeOutsideBounds == core.Refuse:
		return core.Invalid("size", "size %d is not between min_size %d and max_size %d", p.Size, p.MinSize, p.MaxSize)
	}
	return nil
}

// pinBounds judges only the bounds that the request names, so that a size sent alone is always accepted.
func (k *Kapsule) pinBounds(p *Pool, req poolChanges) error {
	if k.world.Modes.FixedBounds == core.FixedBoundsRefuse {
		const help = "must equal the size, %d, while autoscaling is off"
		if req.MinSize != nil && p.MinSize != p.Size {
			return core.Invalid("min_size", help, p.Size)
		}
		if req.MaxSize != nil && p.MaxSize != p.Size {
			return core.Invalid("max_size", help, p.Size)
		}
	}
	k.setSize(p, p.Size)
	return nil
}

func (p *Pool) clamp(size int) int { return min(max(size, p.MinSize), p.MaxSize) }

// lowestSize is how far deleting nodes can lower the size. Scaleway keeps an autoscaled
// pool within its bounds, except in the modes that describe the API before that rule.
func (k *Kapsule) lowestSize(p *pool) int {
	modes := k.world.Modes
	if !p.Autoscaling || modes.FixedBounds == core.FixedBoundsKeep || modes.Bounds == core.BoundsIgnore {
		return 0
	}
	return min(p.MinSize, p.Size)
}

// dropSize counts one deleted node. If the size cannot go lower, the node ends up being replaced.
func (k *Kapsule) dropSize(p *pool) { k.setSize(&p.Pool, max(p.Size-1, k.lowestSize(p))) }
