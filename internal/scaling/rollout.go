package scaling

import (
	"cmp"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// rollout is all that decides the next step of an unfinished rollout.
type rollout struct {
	sorted
	course
	goal  Goal
	zones zoning
	// start is that of Progress, count is the count to end with, and added is the surge that the pool has now.
	start, count, added int
	observed            Observed
	// wasPaused is set for the first step after a pause.
	wasPaused bool
}

// decision is a step, with the start and the surge that must be on record before it is taken.
type decision struct {
	step         Step
	start, surge int
}

// resume takes the next step of a rollout, and keeps its progress up to date.
func (p sorted) resume(observed Observed, goal Goal) Step {
	recorded := observed.Progress.asItStands(observed.Members)
	if p.mayRestOn(observed, recorded, goal) {
		return Step{Action: Hold, Progress: recorded}
	}
	r := rollout{sorted: p, course: courseOf(observed.Members, recorded, goal), goal: goal, observed: observed, wasPaused: recorded.In(Paused)}
	decided := r.decide(recorded.beforeGoingBack(r.course, len(p.keep), goal))
	progress := Progress{
		Start: decided.start, Surge: &decided.surge, Status: r.status(decided, recorded.Status),
		From: cmp.Or(recorded.From, origin(p.all())), To: destination(p.keep, recorded.To),
		Accepted: r.ready() > 0 && !observed.Untried && !r.pauses,
	}
	if recorded.In(Soaking) && !r.back && !r.onTrack && len(r.changed) > 0 {
		progress.From = recorded.To // the soaking machine has all the pods, so it is the way back from a third one
	}
	progress.Shares = goal.shares(p.all(), recorded, progress.Status.Total)
	if decided.step.Action == Hold && progress.In(Deferred) {
		progress = progress.StoppedWith(observed.Members)
	}
	step := decided.step
	step.Progress, step.Partial = &progress, r.pauses
	return step
}

// mayRestOn reports a paused or soaking rollout that needs no step at all.
func (p sorted) mayRestOn(observed Observed, progress *Progress, goal Goal) bool {
	busy := observed.Ordered > 0 || slices.ContainsFunc(observed.Members, func(m Member) bool { return m.Removed || m.State == Failed })
	return !busy && StillRests(observed.Members, observed.Progress, goal) && goal.Size.Target(progress.Start) == progress.Start
}

// beforeGoingBack gives an autoscaled pool that leaves a soak the count that the soak began with, so that
// no machine has to be made. If the pods have come to need more, the check before each drain says so.
func (p *Progress) beforeGoingBack(c course, kept int, goal Goal) *Progress {
	if !c.back || !p.In(Soaking) {
		return p
	}
	back := *p
	if goal.Size.Autoscaling && !goal.Policy.IgnorePods && !goal.Policy.CloudOnly {
		back.Start = max(kept, min(p.Start, p.Status.Total))
	}
	back.Surge = new(max(kept+len(c.changed)-back.Start, 0))
	return &back
}

func (r rollout) decide(recorded *Progress) decision {
	if r.soaking {
		return r.decideSoak(recorded)
	}
	size := r.goal.Size
	surge, growth := recorded.account(r.goal.Policy, r.all())

	// What is not our own surge was asked for by something else, and is kept.
	// Once the old members have gone, finish keeps the autoscaler's growth without waiting for it.
	grew := size.Target(recorded.Start+growth) > size.Target(recorded.Start)
	needed := size.Target(r.observed.Needed)
	switch {
	case grew && (len(r.old) > 0 || !size.Autoscaling):
		return decision{step: Step{Action: Record}, start: recorded.Start + growth, surge: surge}
	case r.ready() > 0 && r.observed.Untried:
		return decision{step: Step{Action: TryPod}, start: recorded.Start, surge: surge}
	case size.Autoscaling && needed > size.Target(recorded.Start):
		// The surge members are part of what is needed.
		return decision{step: Step{Action: Record}, start: needed, surge: max(surge-(needed-recorded.Start), 0)}
	}
	return r.decideMove(recorded, surge)
}

func (r rollout) decideSoak(recorded *Progress) decision {
	r = r.from(recorded.Start, recorded)
	step, repairs := r.repair()
	if !repairs {
		step = r.soak(r.goal.soakIsOver(recorded))
	}
	step.phase = Soaking
	return decision{step: step, start: r.count, surge: len(r.changed)}
}

// decideMove adds, removes or waits for members. surge is how many of them are the provider's own.
func (r rollout) decideMove(recorded *Progress, surge int) decision {
	serving := r.ready() + pick.Count(r.old, func(m Member) bool { return works(m) && !m.Drained })
	start := movedToward(r.goal.Size.Target(recorded.Start), recorded.Start, r.live(), serving)
	r = r.from(start, recorded)
	r.added = max(surge-max(start-recorded.Start, 0), 0)
	step, repairs := r.repair()
	if !repairs {
		step = r.replace()
	}
	switch {
	case step.Action == Add:
		return decision{step: step, start: start, surge: max(r.added, min(r.added+step.Count, r.live()+step.Count-start))}
	case step.phase == Paused || step.phase == Soaking:
		kept := pick.Count(r.old, isDrained)
		return decision{step: step, start: r.live() - kept, surge: kept}
	}
	return decision{step: step, start: start, surge: r.added}
}

// from returns the rollout with its starting count, and with the count to end with split among the zones.
func (r rollout) from(start int, recorded *Progress) rollout {
	r.start, r.count = start, r.goal.Size.Target(start)
	shares := r.goal.shares(r.all(), recorded, r.count)
	r.zones = r.zoning(r.goal.Spread, shares.Counts[:])
	return r
}

// status returns the recorded status brought up to date. The loop adds the times.
func (r rollout) status(decided decision, status Status) Status {
	status.Phase = cmp.Or(decided.step.phase, Running)
	status.Total = r.goal.Size.Target(decided.start)
	left := pick.Count(r.old, func(m Member) bool { return !m.Drained && !r.soaking })
	status.Replaced = max(min(status.Total-left, r.ready()), 0)
	return status
}

func hold(phase Phase) Step { return Step{Action: Hold, phase: phase} }

func (r rollout) ready() int { return len(inState(r.keep, Ready)) }

// proven is false while members have to move one at a time, because no new one has shown that it works.
func (r rollout) proven() bool { return r.ready() > 0 || r.count == 0 || r.served }

func (r rollout) limits() (surge, unavailable int) {
	return r.goal.Policy.Limits(min(r.count, r.start))
}

// repair stops for new members that have failed, and removes the members that serve nothing.
func (r rollout) repair() (step Step, needed bool) {
	if r.observed.MostSurge > 0 {
		overQuota := pick.Where(r.keep, func(m Member) bool { return !works(m) })
		if surplus := Victims(overQuota, r.live()-max(r.count, r.start)-r.observed.MostSurge); len(surplus) > 0 {
			return Step{Action: Remove, Members: surplus}, true
		}
	}
	if broken := r.broken(); len(broken) > 0 && r.ready() < r.count {
		return stopFor(broken), true
	}
	// A machine that is known to work takes over at once from the members that are down.
	dead := pick.Where(r.old, func(m Member) bool { return m.State == Failed || (r.served && m.Down && !m.Unlisted) })
	return Step{Action: Remove, Members: dead}, len(dead) > 0
}

func (r rollout) replace() Step {
	switch {
	case len(r.old) == 0:
		return r.finish()
	case r.keepsOld:
		return r.blueGreen()
	}
	return r.roll()
}

// toReplace counts the old members that still have their pods. A blue-green rollout may have drained the others.
func (r rollout) toReplace() int {
	return pick.Count(r.old, func(m Member) bool { return r.goal.Replaces(m) && !m.Drained })
}

// staying returns how many of the old members pause_at holds back.
func (r rollout) staying() int {
	if !r.pauses {
		return 0
	}
	stay := max(min(r.toReplace(), r.count-r.pauseAt-r.observed.Extra), 0)
	// A new member that is already there never makes way for an old one that is not ready.
	ready := pick.Count(r.old, func(m Member) bool { return m.State == Ready && !m.Drained })
	return min(stay, max(ready, r.count-len(r.keep)))
}

// room returns how many members may be added now, on the way to so many new ones.
func (r rollout) room(wanted int) int {
	surge, _ := r.limits()
	return min(wanted-len(r.keep), max(r.count, r.start)+surge-r.live()-len(r.leaving))
}

// roll replaces members within max_surge and max_unavailable.
func (r rollout) roll() Step {
	surge, unavailable := r.limits()
	if surge+unavailable == 0 && r.count > 0 {
		return Step{Action: NoRoom, Count: min(r.count, r.start)}
	}
	stay, why := r.staying(), Paused
	if r.observed.OutOfTime {
		// Only the batch that has begun is finished.
		if later := min(r.toReplace(), r.start-len(r.keep)); later > stay {
			r.count, stay, why = r.start, later, Deferred
		}
	}
	wanted := r.count - stay
	room := r.room(wanted)
	if stay == len(r.old) {
		if step, busy := r.settle(wanted, wanted, room); busy {
			return step
		}
		return hold(why)
	}

	if r.live() > r.count && r.zones.finishingAZone() {
		room = 0
	}
	pending := inState(r.keep, Pending)
	switch {
	case room > 0 && r.proven():
		return r.zones.add(room)
	case room > 0 && len(r.keep) == 0:
		return r.zones.add(1)
	case len(pending) > 0 && r.ready() < r.count:
		return Step{Action: AwaitReady, Members: pending}
	case !r.proven() && len(r.leaving) > 0:
		return Step{Action: AwaitGone, Members: r.leaving}
	}

	// Old members that are not ready count as if they were, so that a brief
	// outage of all of them is no licence to remove them all. They go first.
	spare := min(len(r.old)+r.ready()-max(r.count-unavailable, 0), len(r.old)-stay)
	switch {
	case spare <= 0:
		return Step{Action: AwaitGone, Members: r.leaving}
	case r.wasPaused && r.pauses && r.start > r.count && len(r.keep) >= wanted:
		return Step{Action: Remove, Members: r.zones.shrink(r.old, spare), Shrinks: true}
	case !r.proven():
		spare = 1
	case r.added > surge:
		// The successors that a blue-green rollout has left are all there, but the pods must not all move at once.
		spare = min(spare, r.batch())
	}
	batch := r.zones.batch(r.old, spare, unavailable)
	if surge > 0 && len(r.leaving) > 0 && r.zones.lacksSuccessor(batch) {
		return Step{Action: AwaitGone, Members: r.leaving} // their place goes to that zone's new member
	}
	return Step{Action: Remove, Members: batch}
}

// finish brings a pool with no old members left to its count.
func (r rollout) finish() Step {
	most := r.count
	if r.goal.Size.Autoscaling {
		// Under the manual strategy outdated members stay, but not the surge that was added to replace them.
		surplus := min(r.added, pick.Count(r.keep, func(m Member) bool { return m.Outdated }))
		most = max(r.count, r.goal.Size.Target(len(r.keep)-surplus))
	}
	if step, busy := r.settle(r.count, most, r.room(r.count)); busy {
		return step
	}
	return Step{Action: Finish}
}

// settle returns a step until at least least of the members that are kept are ready, and there are no more than most.
func (r rollout) settle(least, most, room int) (step Step, busy bool) {
	surplus := r.zones.shrink(r.keep, len(r.keep)-most)
	goingReady := len(inState(surplus, Ready))
	switch {
	case goingReady > 0 && r.ready()-goingReady < least:
		// The surplus is in one zone, while the members that make up for it in another are still starting.
		return Step{Action: AwaitReady, Members: inState(r.keep, Pending)}, true
	case len(r.keep) > most:
		return Step{Action: Remove, Members: surplus, Shrinks: true}, true
	case room > 0:
		return r.zones.add(room), true
	case len(r.keep) < least:
		return Step{Action: AwaitGone, Members: r.leaving}, true
	case r.ready() < least:
		return Step{Action: AwaitReady, Members: inState(r.keep, Pending)}, true
	case len(r.departing()) > 0:
		return Step{Action: AwaitGone, Members: r.departing()}, true
	}
	return Step{}, false
}
