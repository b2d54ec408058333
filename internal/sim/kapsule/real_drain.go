package kapsule

// RealDrains says which removals wait for FinishDrain, in place of a drain that only takes simulated time.
type RealDrains int

const (
	// NoRealDrains is for a simulator with no Kubernetes API.
	NoRealDrains RealDrains = iota
	// DocumentedDrains leaves out a pool's deletion, and a lowered size unless the mode shrink_drains is on.
	DocumentedDrains
	// AllDrains includes those two, for which Scaleway documents no drain.
	AllDrains
)

// SetRealDrains applies to the removals that begin from now on.
func (k *Kapsule) SetRealDrains(which RealDrains) {
	defer k.cloud.Lock()()
	k.realDrains = which
}

func (k *Kapsule) needsRealDrain(n *node, reason Reason) bool {
	switch {
	case k.realDrains == NoRealDrains || !n.joined || n.server == nil:
		return false
	case reason == Shrunk || reason == PoolDeleted:
		return n.draining || k.realDrains == AllDrains
	default:
		return n.draining
	}
}

// FinishDrain lets the removal or the reboot of a Worker that is Draining go on.
func (k *Kapsule) FinishDrain(nodeID string) {
	defer k.cloud.Lock()()
	n := k.nodes.Get(nodeID)
	if n == nil || !n.evicting {
		return
	}
	n.evicting = false
	if n.Status == StatusRebooting {
		k.rebootAfter(n, 0)
	} else {
		k.deleteDrained(n)
	}
}
