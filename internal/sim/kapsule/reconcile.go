package kapsule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// staying lists the nodes that count towards the size, oldest first.
func (p *pool) staying() []*node {
	return slices.DeleteFunc(slices.Clone(p.members), func(n *node) bool { return n.leaving })
}

// pendingDrops counts the deleted nodes that have yet to lower the size.
func (p *pool) pendingDrops() int {
	drops := 0
	for _, n := range p.members {
		if n.lowersSize {
			drops++
		}
	}
	return drops
}

// target is what the size comes to after those drops.
func (k *Kapsule) target(p *pool) int { return max(p.Size-p.pendingDrops(), k.lowestSize(p)) }

func (p *pool) quotas() []string {
	return []string{core.QuotaServers, core.QuotaServerType(p.NodeType)}
}

// resize sets the size. Pending drops still follow, so a client that subtracts a deleted node itself loses two.
func (k *Kapsule) resize(p *pool, size int) {
	changed := size != p.Size
	k.setSize(&p.Pool, size)
	p.UpdatedAt = k.world.Stamp()
	if changed {
		k.startScaling(p)
	}
}

func (k *Kapsule) startScaling(p *pool) {
	if p.Status != StatusUpgrading {
		p.Status = StatusScaling
	}
	p.busy++
	k.world.After(poolBusyTime, func() {
		p.busy--
		k.reconcile(p)
	})
	k.reconcile(p)
}

// reconcile moves the pool's nodes towards its size and version, and then settles its status.
func (k *Kapsule) reconcile(p *pool) {
	if p.Status == StatusDeleting {
		return
	}
	target := k.target(p)
	if p.NodeType == externalType {
		target = 0 // Such nodes are brought by their owner.
	}
	if p.rolling {
		k.patchInPlace(p)
		k.retireOutdated(p)
		target += min(p.UpgradePolicy.MaxSurge, len(p.toReplace()))
	}
	staying := p.staying()
	for len(staying) > target {
		i := k.victim(staying)
		k.startRemoval(staying[i], Shrunk)
		staying = slices.Delete(staying, i, i+1)
	}
	shortage := k.grow(p, target-len(staying))
	p.starved = shortage != ""
	for _, n := range p.members {
		if !n.launched && !p.cluster.starting {
			k.launch(n)
		}
	}

	p.ErrorMessage = nil
	pending := p.busy > 0 || p.starved || slices.ContainsFunc(p.staying(), func(n *node) bool { return !n.joined })
	problem := cmp.Or(shortage, p.lastingFailure())
	switch {
	case problem != "" && p.busy == 0 && k.world.Modes.PoolShortage != core.ShortageEndless:
		p.Status, p.ErrorMessage = StatusWarning, &problem
	case !pending && len(p.outdated()) == 0:
		p.Status, p.first, p.rolling = StatusReady, false, false
	case p.Status == StatusWarning:
		p.Status = StatusScaling
	}
}

// lastingFailure is the error of a node that the pool has stopped waiting for, or empty.
func (p *pool) lastingFailure() string {
	for _, n := range p.staying() {
		if n.givenUp && !n.joined && n.Status == StatusCreationError {
			return cmp.Or(n.ErrorMessage, "a node could not be created")
		}
	}
	return ""
}

func (k *Kapsule) victim(nodes []*node) int {
	if newest := len(nodes) - 1; !nodes[newest].listed {
		return newest
	}
	return k.world.Victim(len(nodes))
}

// grow adds up to count nodes, and says why if some are missing.
func (k *Kapsule) grow(p *pool, count int) string {
	for range count {
		shortage := k.claimMachine(p)
		if shortage != "" && k.world.Modes.PoolShortage != core.ShortageCreationError {
			return shortage
		}
		p.members = append(p.members, k.newNode(p, shortage))
	}
	return ""
}

func (k *Kapsule) claimMachine(p *pool) (shortage string) {
	for _, quota := range p.quotas() {
		if k.world.Headroom(quota) < 1 {
			return "quota exceeded: " + quota
		}
	}
	if !k.catalog.Take(p.Zone, p.NodeType) {
		return fmt.Sprintf("%s is out of stock in %s", p.NodeType, p.Zone)
	}
	return ""
}

func (k *Kapsule) retryStarvedPools() {
	for _, p := range k.pools.All() {
		if p.starved {
			k.reconcile(p)
		}
	}
}

// usage counts a node from when it is asked for until it is gone.
func (k *Kapsule) usage(quota string) int {
	used := 0
	for _, p := range k.pools.All() {
		if !slices.Contains(p.quotas(), quota) {
			continue
		}
		for _, n := range p.members {
			if n.shortage == "" {
				used++
			}
		}
	}
	return used
}

func (k *Kapsule) startPoolDeletion(p *pool, reason Reason) {
	if p.Status == StatusDeleting {
		return
	}
	p.Status, p.forcedStatus, p.UpdatedAt = StatusDeleting, "", k.world.Stamp()
	wait := emptyPoolDeleteTime
	if len(p.members) > 0 {
		wait = poolDeleteTime
	}
	for _, n := range p.staying() {
		k.startRemoval(n, reason)
	}
	k.world.After(wait, func() { k.removePoolOnceDrained(p) })
}

// removePoolOnceDrained puts the removal off for as long as a real drain runs on one of the pool's nodes.
func (k *Kapsule) removePoolOnceDrained(p *pool) {
	if slices.ContainsFunc(p.members, func(n *node) bool { return n.evicting }) {
		k.world.After(nodeDeleteTime, func() { k.removePoolOnceDrained(p) })
		return
	}
	k.removePool(p)
}

func (k *Kapsule) removePool(p *pool) {
	for _, n := range slices.Clone(p.members) {
		k.cutDrainShort(n)
		k.removeNode(n)
	}
	k.pools.Delete(p.ID)
	if p.cluster.Status == StatusReady {
		k.restCluster(p.cluster)
	}
}
