package kapsule

import (
	"fmt"
	"maps"
	"slices"
)

// Autoscaler makes the autoscaler act by itself, between API requests.
type Autoscaler struct {
	// Every is how many requests pass between its moves. Zero turns it off.
	Every int `json:"every"`
	// Demand is the size that it steers each pool towards, by ID or name. When
	// it is empty, every autoscaled pool goes up or down by one at random.
	Demand map[string]int `json:"demand"`
}

// SetAutoscaler replaces the autoscaler's settings. It starts off.
func (k *Kapsule) SetAutoscaler(a Autoscaler) {
	defer k.cloud.Lock()()
	a.Demand = maps.Clone(a.Demand)
	k.autoscaler, k.requests = a, 0
}

// Autoscale has the autoscaler take a pool to a size, or to the nearest bound.
// The nodes are ready, or gone, when it returns. It fails if autoscaling is off.
func (k *Kapsule) Autoscale(poolRef string, size int) error {
	return k.controlPool(poolRef, func(p *pool) (err error) {
		k.world.Hurry(func() { err = k.autoscale(p, size) })
		return err
	})
}

// StartAutoscale is Autoscale with the usual transition times.
func (k *Kapsule) StartAutoscale(poolRef string, size int) error {
	return k.controlPool(poolRef, func(p *pool) error { return k.autoscale(p, size) })
}

func (p *pool) scalable() bool {
	return p.Autoscaling && p.Status != StatusDeleting && p.forcedStatus != StatusLocked
}

func (k *Kapsule) autoscale(p *pool, size int) error {
	if !p.scalable() {
		return fmt.Errorf("the autoscaler leaves pool %s alone: autoscaling is %t and its status is %s", p.Name, p.Autoscaling, p.view().Status)
	}
	k.steer(p, p.clamp(size))
	return nil
}

// steer shrinks as cluster-autoscaler does, by draining and deleting nodes.
func (k *Kapsule) steer(p *pool, size int) {
	if size == k.target(p) {
		return
	}
	if staying := p.staying(); size < len(staying) {
		for _, n := range slices.Backward(staying[size:]) {
			k.startRemoval(n, ScaledDown)
		}
	}
	// It allows for the drops that are still to come, as far as the ceiling lets it.
	k.resize(p, min(size+p.pendingDrops(), max(p.MaxSize, p.Size)))
}

func (k *Kapsule) runAutoscaler() {
	a := k.autoscaler
	if k.requests++; a.Every <= 0 || k.requests%a.Every != 0 {
		return
	}
	for _, p := range k.pools.All() {
		if !p.scalable() || p.holds > 0 || k.checkResize(p) != nil {
			continue
		}
		now := k.target(p)
		want, demanded := a.Demand[p.ID]
		if !demanded {
			want, demanded = a.Demand[p.Name]
		}
		if len(a.Demand) == 0 {
			want, demanded = now+2*k.world.Rand.IntN(2)-1, true
		}
		// Bounds stop a move, but do not cause one.
		if demanded {
			k.steer(p, min(max(want, min(now, p.MinSize)), max(now, p.MaxSize)))
		}
	}
}
