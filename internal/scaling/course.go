package scaling

import (
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// course says which of the controls apply to a rollout. They are for a change of machine, and not for a repair or for old age.
type course struct {
	// changed are the members whose machine is no longer the configured one.
	changed []Member
	// back is set while a rollout returns to the machine that it began with. That is never paused or soaked.
	back bool
	// served is set if the configured machine is known to work.
	served bool
	// onTrack is false if the configuration has moved on to another machine since the progress was recorded.
	onTrack bool
	// pauses is set while pause_at holds some of the members back. pauseAt is then how many it lets go.
	pauses  bool
	pauseAt int
	// keepsOld is set for a blue-green rollout, and soaking once it has drained all the old members.
	keepsOld, soaking bool
}

func courseOf(members []Member, progress *Progress, goal Goal) course {
	policy := goal.Policy
	live := pick.Where(members, func(m Member) bool { return m.State != Leaving })
	changed := pick.Where(live, goal.Replaces)
	if len(changed) == 0 || goal.Cause == Age {
		return course{}
	}
	c := course{changed: changed, back: GoesBack(live, progress)}
	c.served = c.back || goal.Proven
	if c.back {
		return c
	}
	c.onTrack = progress.To == "" || slices.ContainsFunc(live, func(m Member) bool { return !m.Outdated && m.Machine == progress.To })
	c.keepsOld = policy.Strategy == BlueGreen
	c.soaking = c.keepsOld && c.onTrack && progress.In(Soaking)
	if policy.PauseAt != nil && !c.soaking {
		count := goal.Size.Target(progress.Start)
		total := count
		if progress.In(Paused) {
			total = progress.Status.Total // a percentage must not let more go because the pool has autoscaled
		}
		c.pauseAt = policy.PauseAt.roundedUp(total)
		c.pauses = c.pauseAt < count
	}
	return c
}

// GoesBack reports a rollout that returns to the machine that it began with. The progress may be nil.
func GoesBack(members []Member, progress *Progress) bool {
	hasOrigin := func(outdated bool) bool {
		return progress != nil && progress.From != "" &&
			slices.ContainsFunc(members, func(m Member) bool { return m.Outdated == outdated && m.Machine == progress.From })
	}
	if !hasOrigin(false) && !hasOrigin(true) {
		// No member is known to have the first machine, so only their ages can tell.
		return slices.ContainsFunc(members, func(m Member) bool { return !m.Outdated && !m.Unlisted && PredatesOutdated(m, members) })
	}
	return !hasOrigin(true) && slices.ContainsFunc(members, isOutdatedMember)
}

// HasServed reports a rollout to a machine that is known to work, which needs neither a canary nor min_ready_time.
func HasServed(members []Member, progress *Progress, goal Goal) bool {
	return progress != nil && courseOf(members, progress, goal).served
}

// WouldUndo reports whether the configured machine is the one that a rollout began with, as far as the members show.
func (p *Progress) WouldUndo(members []Member) bool {
	return p == nil || !slices.ContainsFunc(members, func(m Member) bool {
		removesOld := m.Outdated && m.Machine == p.From
		keepsNew := !m.Outdated && m.Machine == p.To && p.To != p.From
		return m.State != Leaving && m.Machine != "" && (removesOld || keepsNew)
	})
}

// StillRests reports a paused or soaking rollout that the configuration leaves that way.
func StillRests(members []Member, progress *Progress, goal Goal) bool {
	if !progress.Rests() {
		return false
	}
	progress = progress.followingTheAutoscaler(members)
	c := courseOf(members, progress, goal)
	if c.soaking {
		return !goal.soakIsOver(progress)
	}
	return progress.In(Paused) && c.pauses && c.onTrack && Live(members)-len(c.changed) >= c.pauseAt
}

// SoakEnds returns when the old members of a soaking rollout may go.
func (p Policy) SoakEnds(progress *Progress) time.Time {
	return time.UnixMilli(progress.Status.Since).Add(p.SoakTime)
}

// followingTheAutoscaler returns the progress of a resting rollout with the count that the pool has come to meanwhile.
// Its surge is the old members that are kept, drained.
func (p *Progress) followingTheAutoscaler(members []Member) *Progress {
	live := pick.Where(members, func(m Member) bool { return m.State != Leaving })
	successors := pick.Count(live, func(m Member) bool { return m.Machine == p.To })
	if !p.Rests() || successors == 0 && p.To != "" {
		return p
	}
	kept := min(p.surgeOr(0), len(live)-successors)
	moved := *p
	moved.Start, moved.Surge = len(live)-kept, &kept
	return &moved
}

// origin returns the machine that a rollout goes back to: that of the oldest member.
func origin(members []Member) string {
	listed := pick.Where(members, func(m Member) bool { return !m.Unlisted })
	if len(listed) == 0 {
		return ""
	}
	return slices.MinFunc(listed, func(a, b Member) int { return a.CreatedAt.Compare(b.CreatedAt) }).Machine
}

// destination returns the machine of the new members. It keeps the recorded one while a member has it.
func destination(keep []Member, recorded string) (machine string) {
	for _, m := range keep {
		if m.Machine == recorded {
			return recorded
		}
		if m.Machine != "" {
			machine = m.Machine
		}
	}
	return machine
}
