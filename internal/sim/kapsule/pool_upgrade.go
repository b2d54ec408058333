package kapsule

import "slices"

func (k *Kapsule) startUpgrade(p *pool) {
	p.Version, p.Status = p.cluster.Version, StatusUpgrading
	p.busy++
	k.world.After(upgradeStartTime, func() {
		p.busy--
		p.rolling = true
		k.reconcile(p)
	})
}

func (p *pool) outdated() []*node {
	return slices.DeleteFunc(p.staying(), func(n *node) bool { return n.Version == p.Version })
}

// toReplace lists the nodes of another minor version, which cannot be upgraded in place.
func (p *pool) toReplace() []*node {
	return slices.DeleteFunc(p.outdated(), func(n *node) bool { return minorOf(n.Version) == minorOf(p.Version) })
}

// retireOutdated removes as many nodes of the old minor version as the upgrade policy allows.
func (k *Kapsule) retireOutdated(p *pool) {
	spare := p.UpgradePolicy.MaxUnavailable - k.target(p)
	for _, n := range p.staying() {
		if n.Status == StatusReady {
			spare++
		}
	}
	for _, n := range p.toReplace() {
		if n.Status == StatusReady {
			if spare <= 0 {
				continue
			}
			spare--
		}
		k.startRemoval(n, Upgraded)
	}
}

// patchInPlace upgrades the nodes that are only a patch behind, on their own servers. No node is
// added for that, so it takes one at a time when the upgrade policy lets none be unavailable.
func (k *Kapsule) patchInPlace(p *pool) {
	spare := max(p.UpgradePolicy.MaxUnavailable, 1)
	for _, n := range p.staying() {
		if n.patching {
			spare--
		}
	}
	for _, n := range p.outdated() {
		switch {
		case n.patching || minorOf(n.Version) != minorOf(p.Version):
		case !n.joined:
			// It has not started yet, so it will start on the new version.
			n.Version = p.Version
		case spare > 0:
			spare--
			k.patchNode(n)
		}
	}
}

// patchNode drains a node and brings it back on its pool's version.
func (k *Kapsule) patchNode(n *node) {
	version := n.pool.Version
	n.patching = true
	k.setStatus(n, StatusUpgrading, "")
	k.world.After(min(k.drainTime, n.pool.gracePeriod())+nodePatchTime, func() {
		n.patching = false
		n.Version = version
		if n.Status == StatusUpgrading {
			k.setStatus(n, StatusReady, "")
		}
		k.reconcile(n.pool)
	})
}
