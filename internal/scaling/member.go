package scaling

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// State is how a member stands, in the terms that the rules need.
type State int

const (
	// Pending is any member that is not ready and may yet be, unknown states included.
	Pending State = iota
	// Ready members serve.
	Ready
	// Failed members serve nothing and never will.
	Failed
	// Leaving members are on their way out with no more help from us.
	Leaving
)

// Member is one machine of a pool.
type Member struct {
	// Spared is set on a member that someone is working on, which a shrink takes only if there is no other.
	Spared   bool
	ID, Name string
	// MachineID is the UUID in the provider ID of its Node, where that is not ID.
	MachineID string
	// Machine is a digest that is the same for the members that are made alike. It is empty where that is not known.
	Machine string
	// Zone is empty for a kind of pool that cannot span zones.
	Zone  string
	State State
	// Detail is the cloud's own word on a member that is not ready.
	Detail string
	// OverQuota is set when that word is that a quota keeps the member from starting.
	OverQuota bool
	// HasFallback is set if another type may be ordered should this member never start.
	HasFallback bool
	// Outdated members differ from the configured machine, or are too old.
	Outdated bool
	// Misplaced members are outdated only because their zone has more than its share.
	Misplaced bool
	Cordoned  bool
	// Drained members have been emptied by a blue-green rollout, which keeps them as the way back.
	Drained bool
	// Unlisted members are counted in the pool's size but have no identity yet.
	Unlisted  bool
	CreatedAt time.Time
	// ReadySince is zero unless the cloud or Kubernetes says when the member became ready.
	ReadySince time.Time

	// The loop fills in the rest.

	// Inherited members were there before this apply.
	Inherited bool
	// Down members have not been ready since this apply began.
	Down bool
	// Overdue members have been pending for longer than the policy allows.
	Overdue bool
	// Removed members were told to leave by this apply.
	Removed bool
}

// Broken reports a member that this apply has made, and that will not become ready.
func (m Member) Broken() bool { return !m.Inherited && (m.State == Failed || m.Overdue) }

// Victims gives the n members that should go first: failed, not ready,
// drained, cordoned, outdated, then the newest. Spared members come last.
func Victims(members []Member, n int) []Member {
	ordered := slices.SortedFunc(slices.Values(members), func(a, b Member) int {
		return cmp.Or(
			first(!a.Spared, !b.Spared),
			first(a.State == Failed, b.State == Failed),
			first(a.Unlisted, b.Unlisted),
			first(a.State != Ready, b.State != Ready),
			first(a.Drained, b.Drained),
			first(a.Cordoned, b.Cordoned),
			first(a.Outdated, b.Outdated),
			b.CreatedAt.Compare(a.CreatedAt),
			cmp.Compare(a.ID, b.ID),
		)
	})
	return ordered[:min(max(n, 0), len(ordered))]
}

// first compares two flags so that the one that is set sorts first.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// PredatesOutdated reports a member that is older than all that are to be replaced, as when a rollout goes back.
func PredatesOutdated(m Member, members []Member) bool {
	outdated := pick.Where(members, func(other Member) bool { return other.Outdated && !other.Unlisted })
	return len(outdated) > 0 && !slices.ContainsFunc(outdated, func(other Member) bool { return !other.CreatedAt.After(m.CreatedAt) })
}

// Live counts the members that are not leaving.
func Live(members []Member) int { return len(members) - len(inState(members, Leaving)) }

func inState(members []Member, state State) []Member {
	return pick.Where(members, func(m Member) bool { return m.State == state })
}
