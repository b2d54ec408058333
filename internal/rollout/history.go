package rollout

import (
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Memory carries the times of new members from a failed apply to the next, so that min_ready_time and
// ready_timeout do not start again. It is kept in private state. Losing it can only make an apply wait longer.
type Memory struct {
	// Newest is when the newest member that was seen had been created, by the cloud's clock. A later member is unknown.
	Newest  time.Time         `json:"newest"`
	Members map[string]Timing `json:"members"`
}

// Timing is what is known of a member that has yet to prove itself. The times are from our own clock.
type Timing struct {
	Ordered    time.Time `json:"ordered"`
	ReadySince time.Time `json:"ready_since,omitzero"`
}

// history is what one run has seen of each member.
type history struct {
	policy  scaling.Policy
	memory  *Memory
	members map[string]memberHistory
	// served is set once the configured machine is known to work, which makes min_ready_time needless.
	served bool
	// orders holds the time at which each member was ordered that has not shown up yet.
	orders []time.Time
}

type memberHistory struct {
	Timing
	inherited, removed, wasReady bool
	// proven is set on a member that was there before the rollout, or has been ready for min_ready_time.
	proven bool
}

// annotate adds to an observation what only its history can tell.
func (h *history) annotate(seen Observation, now time.Time) []scaling.Member {
	members := slices.Clone(seen.Members)
	current := make(map[string]memberHistory, len(members))
	for i := range members {
		m := &members[i]
		past, known := h.members[m.ID]
		if !known {
			past = h.meet(*m, seen, now)
		}
		mustLast := seen.Progress != nil && !m.Outdated && !h.served
		current[m.ID] = h.judge(m, past, mustLast, now)
	}
	h.members = current
	h.remember(seen.Members)
	return members
}

// meet starts the history of a member that this run sees for the first time.
func (h *history) meet(m scaling.Member, seen Observation, now time.Time) memberHistory {
	past := memberHistory{inherited: h.members == nil, Timing: Timing{Ordered: now}}
	timing, remembered := h.memory.Members[m.ID]
	switch {
	case !past.inherited && !m.Unlisted && len(h.orders) > 0:
		past.Ordered = h.orders[0]
		h.orders = h.orders[1:]
	case !past.inherited:
	case remembered:
		past.Timing = timing
		if past.ReadySince.IsZero() && m.ReadySince.After(past.Ordered) && m.ReadySince.Before(now) {
			past.ReadySince = m.ReadySince // it became ready between the applies
		}
	case !seen.Progress.Unfinished() || !m.CreatedAt.After(h.memory.Newest) || scaling.PredatesOutdated(m, seen.Members):
		past.proven = true
	case m.ReadySince.Before(now):
		// An apply was killed, so only the cloud can say since when the member is ready.
		past.ReadySince = m.ReadySince
	}
	return past
}

// judge applies ready_timeout to a member, and min_ready_time if mustLast is set. It returns the member's new history.
func (h *history) judge(m *scaling.Member, past memberHistory, mustLast bool, now time.Time) memberHistory {
	past.wasReady = past.wasReady || m.State == scaling.Ready
	m.Inherited, m.Removed, m.Down = past.inherited, past.removed, past.inherited && !past.wasReady
	if m.State != scaling.Ready {
		if past.proven && !past.ReadySince.IsZero() {
			past.Ordered = now // it has ready_timeout to recover
		}
		past.ReadySince = time.Time{}
		m.Overdue = m.State == scaling.Pending && now.Sub(past.Ordered) > h.policy.ReadyTimeout
		return past
	}
	if past.ReadySince.IsZero() {
		past.ReadySince = now
	}
	lasted := now.Sub(past.ReadySince) >= h.policy.MinReadyTime
	past.proven = past.proven || lasted || !mustLast && !past.inherited
	if mustLast && !past.proven {
		m.State, m.Detail = scaling.Pending, "ready for less than min_ready_time"
	}
	return past
}

func (h *history) remember(members []scaling.Member) {
	h.memory.Members = map[string]Timing{}
	for _, m := range members {
		if past := h.members[m.ID]; !past.proven && !m.Unlisted {
			h.memory.Members[m.ID] = past.Timing
		}
		if m.CreatedAt.After(h.memory.Newest) {
			h.memory.Newest = m.CreatedAt
		}
	}
}

// noteOrdered records an order for n members, while unlisted others are still expected.
func (h *history) noteOrdered(n, unlisted int, now time.Time) {
	stillOpen := h.orders[max(len(h.orders)-unlisted, 0):]
	h.orders = slices.Concat(stillOpen, slices.Repeat([]time.Time{now}, n))
}

func (h *history) noteRemoved(members []scaling.Member) {
	for _, m := range members {
		if !m.Unlisted {
			past := h.members[m.ID]
			past.removed = true
			h.members[m.ID] = past
		}
	}
}
