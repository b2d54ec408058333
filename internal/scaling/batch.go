package scaling

import (
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Batch is the members that the limits allow to go at once. Their pods decide which of them really do.
type Batch struct {
	// Others are ready members that may go in place of ready ones among Chosen, best first.
	Chosen, Others []Member
	// Replaces is set if the members get successors. The pool is then to end with Count members.
	Replaces bool
	Count    int
	// Partial is set if the rollout will pause before all the members have been replaced.
	Partial bool
	// Settling is set while members are still coming or going.
	Settling bool
	// Kept is set if the members are drained and stay, as in a blue-green rollout. With ClosesAll, all the old members are cordoned first.
	Kept, ClosesAll bool
	// WholePool is set if the pool itself is deleted, with whatever members it still has.
	WholePool bool
}

// Batch returns the batch of a Remove or a Drain. members are all that the step was decided on.
func (s Step) Batch(members []Member, goal Goal) Batch {
	outdated := slices.ContainsFunc(s.Members, goal.Replaces)
	others := pick.Where(members, func(m Member) bool {
		chosen := slices.ContainsFunc(s.Members, func(other Member) bool { return other.ID == m.ID })
		sameZone := slices.ContainsFunc(s.Members, func(other Member) bool { return other.Zone == m.Zone })
		sameFate := goal.Replaces(m) == outdated && (s.Shrinks || outdated)
		return !chosen && m.State == Ready && !m.Drained && !m.Spared && sameZone && sameFate
	})
	settling := slices.ContainsFunc(members, func(m Member) bool {
		return m.State == Leaving || (m.State == Pending && !m.Overdue && !goal.Replaces(m))
	})
	count := goal.SizeNow().Target(pick.Value(s.Progress).Start)
	return Batch{
		Chosen: s.Members, Others: Victims(others, len(others)), Replaces: !s.Shrinks && count > 0 && outdated, Count: count,
		Partial: s.Partial, Settling: settling, Kept: s.Action == Drain, ClosesAll: s.ClosesAll,
	}
}

// Needing returns the observation with the count at which the pods of a batch would have room.
func (o Observed) Needing(count int, batch Batch) Observed {
	if batch.Partial {
		o.Extra += max(count-max(o.Needed, batch.Count), 0)
	}
	o.Needed = max(o.Needed, count)
	return o
}
