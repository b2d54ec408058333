package scaling

import "github.com/kubepool/terraform-provider-kubepool/internal/pick"

// Progress is what a rollout records in the cloud, so that any later apply can take it up.
type Progress struct {
	// Start is the count that the rollout began with, plus what the autoscaler has added since, or what the pods need.
	// If the configuration asks for another count, Start follows the members as they get there.
	Start int `json:"start"`
	// Surge is how many members the provider itself has added above Start. It is raised before members are
	// ordered and lowered after they have gone, so a crash can only leave it too high. Release 0.1 left it nil.
	Surge *int `json:"surge"`
	// Stop is zero unless the last apply has stopped in good order.
	Stop Stop `json:"-"`
	// From and To are the Member.Machine that the rollout began with, and that of its new members. Either is empty until it is known.
	From   string `json:"from"`
	To     string `json:"to"`
	Status Status `json:"status"`
	Shares Shares `json:"shares,omitzero"`
	// Accepted is set while a member of the configured machine has been ready for min_ready_time,
	// no pod has failed on it, and pause_at does not hold it. It is not stored.
	Accepted bool `json:"-"`
}

// Stop says which members a rollout had when it stopped. No others can be its surge.
type Stop struct {
	// Newest is when the newest of them was created, in Unix milliseconds on the cloud's clock.
	Newest int64
	// Expected is how many more had been ordered.
	Expected int
}

// StoppedWith returns the record of a rollout that stops with these members.
func (p *Progress) StoppedWith(members []Member) Progress {
	stopped := *p
	listed := pick.Where(members, func(m Member) bool { return !m.Unlisted })
	stopped.Stop = Stop{Expected: max(p.Start+p.surgeOr(0), Live(members)) - Live(listed)}
	for _, m := range listed {
		stopped.Stop.Newest = max(stopped.Stop.Newest, m.CreatedAt.UnixMilli())
	}
	return stopped
}

// asItStands returns the record with what has happened to the members since it was written. The plan and the apply both start from that.
func (p *Progress) asItStands(members []Member) *Progress {
	return p.followingTheAutoscaler(members).withoutLostSurge(pick.Where(members, isLive))
}

// withoutLostSurge lowers the surge by the members that have gone since the rollout stopped.
func (p *Progress) withoutLostSurge(live []Member) *Progress {
	if p.Stop.Newest == 0 {
		return p
	}
	fromBefore := pick.Count(live, func(m Member) bool { return m.CreatedAt.UnixMilli() <= p.Stop.Newest })
	return p.AtMost(fromBefore + p.Stop.Expected)
}

// Equal reports whether two records say the same. Nil is no rollout.
func (p *Progress) Equal(other *Progress) bool {
	if p == nil || other == nil {
		return p == other
	}
	ours, theirs := *p, *other
	ours.Surge, theirs.Surge = nil, nil
	return ours == theirs && p.surgeOr(-1) == other.surgeOr(-1)
}

// Merge combines the records that several objects of one pool carry. The record of a later phase was made from
// the earlier ones, and replaces them. Within a phase, the higher figures are the safe ones.
func (p *Progress) Merge(other *Progress) *Progress {
	switch {
	case p == nil || other != nil && other.Status.Since > p.Status.Since:
		return other
	case other == nil || p.Status.Since > other.Status.Since:
		return p
	}
	latest := p
	if other.Status.Seen > p.Status.Seen {
		latest = other
	}
	merged := &Progress{Start: max(p.Start, other.Start), From: latest.From, To: latest.To, Status: latest.Status, Shares: latest.Shares}
	if p.Stop == other.Stop {
		merged.Stop = p.Stop // otherwise a later apply has been at work
	}
	if p.Surge != nil || other.Surge != nil {
		merged.Surge = new(max(p.surgeOr(0), other.surgeOr(0)))
	}
	return merged
}

// WithMoreSurge returns a record that counts n more members as the provider's own. Nil stays nil.
func (p *Progress) WithMoreSurge(n int) *Progress {
	if p == nil {
		return nil
	}
	more := *p
	more.Surge = new(p.surgeOr(0) + n)
	more.Stop.Expected += n
	return &more
}

// movedToward returns the start of a rollout that also resizes the pool to count.
// Members that the configuration has asked for are no surge once they serve, and those that it has taken away are not owed.
func movedToward(count, start, live, serving int) int {
	if count > start {
		return max(start, min(count, serving))
	}
	return min(start, max(count, live))
}

// AtMost returns a record with no more surge than a pool of live members can hold.
func (p *Progress) AtMost(live int) *Progress {
	less := *p
	less.Surge = new(min(p.surgeOr(live), max(live-p.Start, 0)))
	return &less
}

func (p *Progress) surgeOr(fallback int) int {
	if p.Surge == nil {
		return fallback
	}
	return *p.Surge
}

// account splits the members above Start into the provider's own surge and growth by something else.
// live leaves out the members that are leaving.
func (p *Progress) account(policy Policy, live []Member) (surge, growth int) {
	allowed, _ := policy.Limits(p.Start)
	above := max(len(live)-p.Start, 0)
	surge = min(p.surgeOr(allowed), above)
	return surge, max(min(above-surge, pick.Count(live, works)-p.Start), 0)
}

// works reports a member that exists and has not failed.
func works(m Member) bool { return m.State != Failed && !m.Unlisted }
