package scaling

import (
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Comparison is how a pool's members stand against a configured machine.
type Comparison struct {
	// Count is the count that an apply will work from.
	Count int
	// Outdated members differ from the machine, or else are too old. Running is how many of those run.
	Outdated, Running int
	// Misplaced is how many of them only have to make way for members in another zone.
	Misplaced int
	// CreatedUntil is set if it is their age that makes them outdated. See Intent.
	CreatedUntil time.Time

	// members and progress are the snapshot's.
	members  []Member
	progress *Progress
	spread   Spread
}

// Compare asks isOutdated about the machine of each group, in order.
func (s Snapshot[Machine]) Compare(policy Policy, isOutdated func(Machine) bool) Comparison {
	c := Comparison{Count: s.Count, members: s.members(isOutdated), progress: s.Progress}
	_, growth := (&Progress{Start: s.Count, Surge: s.Surge}).account(policy, c.members)
	c.Count += growth
	return c.recounted()
}

func (c Comparison) recounted() Comparison {
	outdated := pick.Where(c.members, isOutdatedMember)
	c.Outdated, c.Running = len(outdated), len(inState(outdated, Ready))
	return c
}

// SpreadBy returns the comparison for a pool that is to be spread over the goal's zones.
func (c Comparison) SpreadBy(goal Goal) Comparison {
	c.spread, c.members = goal.Spread, slices.Clone(c.members)
	goal.MarkMisplaced(c.members, c.progress)
	c.Misplaced = pick.Count(c.members, func(m Member) bool { return m.Misplaced })
	c.Outdated, c.Running = c.Outdated+c.Misplaced, c.Running+c.Misplaced
	return c
}

// Target is the count that the apply will end with.
func (c Comparison) Target(size Size) int {
	if c.spread.several() && c.progress == nil && c.Outdated == 0 {
		return Goal{Size: size, Spread: c.spread}.Target(c.members)
	}
	return size.Target(c.Count)
}

// batches returns in how many batches so many members are replaced. A batch never spans zones.
func (c Comparison) batches(replace, perBatch int) (batches int) {
	for _, inZone := range append(Goal{Spread: c.spread}.countByZone(c.members, isOutdatedMember), replace) {
		inZone = min(inZone, replace)
		batches += (inZone + perBatch - 1) / perBatch
		replace -= inZone
	}
	return batches
}

func isOutdatedMember(m Member) bool { return m.Outdated }

// WithAgeLimit returns the comparison with the members that were created up to limit as outdated, unless some are outdated already.
// It takes CreatedUntil from a member, so that no successor can fall under it even if our clock is ahead of the cloud's.
func (c Comparison) WithAgeLimit(limit time.Time) Comparison {
	if c.Outdated > 0 {
		return c
	}
	c.members = slices.Clone(c.members)
	for i, m := range c.members {
		if m.CreatedAt.IsZero() || m.CreatedAt.After(limit) {
			continue
		}
		c.members[i].Outdated = true
		if m.CreatedAt.After(c.CreatedUntil) {
			c.CreatedUntil = m.CreatedAt
		}
	}
	return c.recounted()
}

// Outlook is what one apply will do about the outdated members.
type Outlook struct {
	// Rests is set if the rollout is paused or soaking, and stays so.
	Rests bool
	// EndsSoak is set if all that is left to do is to remove the old members.
	EndsSoak bool
	// LeavesSoak is set if the pool goes on from a soak to a third machine.
	LeavesSoak bool
	// Dropped is how many of the drained members that were kept as the way back are removed.
	Dropped int
	// Back is set if the rollout returns to the machine that it began with.
	Back bool
	// Pauses is set if the apply ends with a pause, and KeepsOld if it keeps the old members that it drains.
	Pauses, KeepsOld bool
	// ChangesZones is set if the pool's zones are not those of the last apply. Such a rollout always has a surge.
	ChangesZones bool
	// Count is the count that the apply will work from.
	Count int
	// Replace is how many members hand their pods over, in so many Batches.
	Replace, Batches int
	// Extra is the most members that will run above the count, and MoreMachines is how many of those do not exist yet.
	Extra, MoreMachines int
}

// Outlook works from the refreshed state alone, so it cannot know of members that the pods will turn out to need.
func (c Comparison) Outlook(size Size, intent Intent) Outlook {
	goal, policy := Goal{Size: size, Intent: intent}, intent.Policy
	progress := c.progress
	if progress == nil {
		progress = &Progress{Start: c.Count, From: origin(c.members)}
	}
	course := courseOf(c.members, progress, goal)
	current := len(c.members) - c.Outdated
	o := Outlook{Rests: StillRests(c.members, progress, goal), Back: course.back, ChangesZones: c.spread.Changed, Count: c.Count}
	if o.Back && progress.In(Soaking) {
		o.Count = progress.beforeGoingBack(course, current, goal).Start
	}
	if !o.Rests && !o.Back && (progress.In(Soaking) || !course.keepsOld) {
		o.Dropped = min(progress.Kept(), c.Outdated)
		o.EndsSoak = progress.In(Soaking) && o.Dropped == c.Outdated && o.Dropped > 0
		o.LeavesSoak = progress.In(Soaking) && o.Dropped < c.Outdated
	}
	if o.Rests || o.EndsSoak || c.Outdated == 0 || policy.Strategy == Manual {
		return o
	}

	count := size.Target(o.Count)
	o.Pauses, o.KeepsOld, o.Replace = course.pauses, course.keepsOld, c.Outdated
	if !o.Back {
		o.Replace = max(o.Replace-progress.Kept(), 0) // those are drained already
	}
	successors := max(count-current, 0)
	if o.Pauses {
		stay := min(o.Replace, count-course.pauseAt)
		o.Replace, successors = o.Replace-stay, max(count-stay-current, 0)
	}
	surge, unavailable := policy.Limits(min(count, o.Count))
	perBatch := max(surge+unavailable, 1)
	o.Batches = c.batches(o.Replace, perBatch)
	if surge == 0 && current == 0 && o.Replace > 1 && !course.served {
		o.Batches = max(o.Batches, 1+(o.Replace-1+perBatch-1)/perBatch) // the first member goes alone
	}
	o.Extra, o.MoreMachines = min(surge, successors), min(surge, successors)
	if o.KeepsOld {
		o.Extra, o.MoreMachines = min(len(c.members)-o.Dropped+successors-count, max(count, o.Count)), successors
	}
	return o
}

// What Duration assumes.
const (
	AssumedStart = 3 * time.Minute
	AssumedDrain = 2 * time.Minute
)

// Duration estimates how long the replacements take. The first new member starts by itself.
func (o Outlook) Duration(policy Policy) time.Duration {
	starts := o.Batches + 1
	if o.KeepsOld {
		starts = 2
	}
	starts = min(starts, o.Replace)
	if o.Back && o.MoreMachines == 0 {
		starts = 0
	}
	return time.Duration(starts)*(AssumedStart+policy.MinReadyTime) + time.Duration(o.Batches)*AssumedDrain
}
