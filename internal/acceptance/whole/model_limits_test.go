package whole_test

import (
	"fmt"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

// limits are what one apply must keep after every request. An apply
// that starts outside a limit may stay there, but may not go further out.
type limits struct {
	cloud *ownCloud
	// leftEarlier holds the members that were already on their way out, which do not count.
	leftEarlier poolkind.Members

	minReady, maxMembers int
	// The last two apply only when checksBounds is set, to the bounds that Kapsule's autoscaler obeys.
	checksBounds              bool
	minProtected, maxCeilings int
}

func (h *history) limits() limits {
	members := h.cloud.Members()
	target := h.wish.size.target(h.count)
	surge := h.wish.pace.surge(target.high)
	l := limits{cloud: h.cloud, leftEarlier: members.In(poolkind.Leaving)}
	l.minReady = min(len(members.In(poolkind.Ready)), target.low-h.wish.pace.unavailable)
	l.maxMembers = max(h.liveCount(), len(members), max(h.count.high, target.high)+surge)

	l.checksBounds = h.storesBounds()
	l.minProtected = min(protected(h.cloud), h.wish.size.allowed.low-h.wish.pace.unavailable)
	l.maxCeilings = max(ceilings(h.cloud.Groups()), h.wish.size.allowed.high+surge)
	if h.tainted() {
		// Terraform destroys a tainted pool before it creates the next.
		l.minReady, l.minProtected = 0, 0
	}
	return l
}

func (l limits) check() error {
	members := l.cloud.Members().Without(l.leftEarlier)
	ready := len(members.In(poolkind.Ready))
	working := len(members) - len(members.In(poolkind.Failed))
	switch {
	case ready < l.minReady:
		return fmt.Errorf("ready floor: %d members are ready, want at least %d", ready, l.minReady)
	case working > l.maxMembers:
		return fmt.Errorf("surge ceiling: there are %d members, want at most %d", working, l.maxMembers)
	case l.checksBounds && protected(l.cloud) < l.minProtected:
		return fmt.Errorf("serving floor: the floors of %+v keep fewer than %d ready members", l.cloud.Groups(), l.minProtected)
	case l.checksBounds && ceilings(l.cloud.Groups())-failedInFixedPools(l.cloud) > l.maxCeilings:
		return fmt.Errorf("pool ceilings: those of %+v add up to more than %d", l.cloud.Groups(), l.maxCeilings)
	}
	return l.cloud.checkClones()
}

// storesBounds reports whether the cloud has been given the configured bounds. Only Kapsule stores any.
func (h *history) storesBounds() bool {
	return h.kind == poolkind.Kapsule && h.wish.size.autoscaling && h.boundsApplied
}

// expectServingBounds follows an apply that was free to tidy up after a failure.
// The pools that have ready members must still be able to reach max_size.
func (h *history) expectServingBounds() {
	if !h.storesBounds() {
		return
	}
	var serving []poolkind.Group
	for _, group := range h.cloud.Groups() {
		if readyIn(h.cloud, group) > 0 {
			serving = append(serving, group)
		}
	}
	if len(serving) > 0 && ceilings(serving) < h.wish.size.allowed.high {
		h.t.Fatalf("serving ceiling: the pools that serve are %+v, want room for %d members", serving, h.wish.size.allowed.high)
	}
}

// protected counts the ready members that the pools' floors keep the autoscaler from removing.
func protected(cloud poolkind.Cloud) int {
	total := 0
	for _, group := range cloud.Groups() {
		total += min(group.Bounds.Min, readyIn(cloud, group))
	}
	return total
}

func ceilings(groups []poolkind.Group) int {
	total := 0
	for _, group := range groups {
		total += group.Bounds.Max
	}
	return total
}

// failedInFixedPools counts the failed members of pools that cannot grow. They take nothing from the ceiling of the pool that serves.
func failedInFixedPools(cloud poolkind.Cloud) int {
	total := 0
	for _, group := range cloud.Groups() {
		if !group.Bounds.Autoscaling {
			total += len(cloud.Members().In(poolkind.Failed).Where(func(m poolkind.Member) bool { return m.GroupID == group.ID }))
		}
	}
	return total
}

func readyIn(cloud poolkind.Cloud, group poolkind.Group) int {
	return len(cloud.Members().In(poolkind.Ready).Where(func(m poolkind.Member) bool { return m.GroupID == group.ID }))
}
