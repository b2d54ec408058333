package scaling

import (
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Patience says whose readiness a resize waits for. A rollout always waits.
type Patience int

const (
	// ForChanges waits for the members that this apply added or removed.
	ForChanges Patience = iota
	// ForAll also waits for inherited members, as finishing a create must.
	ForAll
	// ForNothing returns once the cloud has taken the order.
	ForNothing
)

// Goal is what the configuration wants of a pool.
type Goal struct {
	Size     Size
	Policy   Policy
	Patience Patience
	// HealsItself leaves members that had failed before a plain resize to the cloud.
	HealsItself bool
	// GivesWay ends a shrink that something else refills. It is for a cloud that cannot bound a pool: the
	// autoscaler learns the new bounds only from the apply's result, so draining on would never end.
	GivesWay bool
	// Creating is set while the pool has yet to reach its starting count.
	Creating bool
}

// SizeNow is the size rule that holds at this point of the work.
func (g Goal) SizeNow() Size {
	if g.Creating {
		return g.Size.AtCreation()
	}
	return g.Size
}

// Replaces reports whether a member is to be replaced because of its machine.
func (g Goal) Replaces(m Member) bool { return m.Outdated && g.Policy.Strategy != Manual }

// Observed is a pool as it stands.
type Observed struct {
	Members []Member
	// Progress is nil unless a rollout is unfinished.
	Progress *Progress
	// Ordered is the count that this apply has asked the pool to grow to, if any.
	Ordered int
	// Untried is set until a pod has been tried on the configured machine.
	Untried bool
	// Needed is how many members of the configured machine the pods are known to need.
	Needed int
}

// Action is the kind of a Step.
type Action int

const (
	// Done means that nothing is left to do.
	Done Action = iota
	// Record stores the step's Progress, which has a new starting count.
	Record
	// Add makes Count members of the configured machine.
	Add
	// TryPod moves a single pod, to see that it runs on the configured machine.
	TryPod
	// Remove drains and deletes Members.
	Remove
	// AwaitReady waits for Members to become ready.
	AwaitReady
	// AwaitGone waits for Members to disappear.
	AwaitGone
	// Finish ends the rollout and erases its progress.
	Finish
	// Broken stops because the new Members failed.
	Broken
	// NoRoom stops because the limits allow no move in a pool of Count.
	NoRoom
)

// Step is the one thing to do next.
type Step struct {
	Action  Action
	Count   int
	Members []Member
	// Shrinks is set on a Remove whose members get no successors.
	Shrinks bool
	// Progress is what a rollout must have recorded before the step is taken.
	Progress *Progress
}

// Next decides the next step from the pool alone. It keeps no memory, so
// resuming or reverting a rollout is no different from starting one.
func Next(observed Observed, goal Goal) Step {
	goal.Size = goal.SizeNow()
	pool := sortMembers(observed, goal)
	switch {
	case observed.Progress != nil:
		return pool.resume(observed, goal)
	case len(pool.old) > 0:
		return Step{Action: Record, Progress: &Progress{Start: pool.startingCount(goal), Surge: new(0)}}
	}
	return pool.resize(observed.Ordered, goal)
}

// sorted is a pool's members by their fate.
type sorted struct {
	keep, old, leaving []Member
}

func sortMembers(observed Observed, goal Goal) sorted {
	mustAllServe := observed.Progress != nil || goal.Patience == ForAll
	var pool sorted
	for _, m := range observed.Members {
		// What an earlier apply left broken gets replaced. What this one broke stops it.
		leftBroken := m.Inherited && (m.State == Failed && (mustAllServe || !goal.HealsItself) || m.Overdue && mustAllServe)
		switch {
		case m.State == Leaving:
			pool.leaving = append(pool.leaving, m)
		case goal.Replaces(m), leftBroken:
			pool.old = append(pool.old, m)
		default:
			pool.keep = append(pool.keep, m)
		}
	}
	return pool
}

func (p sorted) live() int { return len(p.keep) + len(p.old) }

// startingCount leaves out the broken members of an autoscaled pool that is only being repaired.
// They get successors if the floor needs them, and otherwise the count is the autoscaler's to raise.
func (p sorted) startingCount(goal Goal) int {
	if goal.Size.Autoscaling && !slices.ContainsFunc(p.old, goal.Replaces) {
		return len(p.keep)
	}
	return p.live()
}

func (p sorted) broken() []Member {
	return pick.Where(p.keep, func(m Member) bool { return !m.Inherited && (m.State == Failed || m.Overdue) })
}

// departing leaves out the members that the autoscaler is removing by itself.
func (p sorted) departing() []Member {
	return pick.Where(p.leaving, func(m Member) bool { return m.Removed || m.Outdated })
}

func (p sorted) resize(ordered int, goal Goal) Step {
	live := p.live()
	want := goal.Size.Target(live)
	if live > want {
		return Step{Action: Remove, Members: Victims(p.keep, live-want), Shrinks: true}
	}
	awaited := pick.Where(p.keep, func(m Member) bool { return m.State != Ready && (!m.Inherited || goal.Patience == ForAll) })
	short := live-len(awaited) < min(ordered, live) && goal.Patience != ForNothing
	switch {
	case len(p.broken()) > 0 && (short || live < want):
		return Step{Action: Broken, Members: p.broken()}
	case live < want:
		return Step{Action: Add, Count: want - live}
	case short:
		return Step{Action: AwaitReady, Members: awaited}
	case len(p.departing()) > 0 && goal.Patience != ForNothing:
		return Step{Action: AwaitGone, Members: p.departing()}
	}
	return Step{Action: Done}
}

// resume takes the next step of a rollout, and keeps its progress up to date.
func (p sorted) resume(observed Observed, goal Goal) Step {
	works := func(m Member) bool { return m.State != Failed && !m.Unlisted }
	recorded := observed.Progress.withoutLostSurge(slices.Concat(p.keep, p.old))
	surge, growth := recorded.account(goal.Policy, p.live(), pick.Count(p.keep, works)+pick.Count(p.old, works))
	anyReady := len(inState(p.keep, Ready)) > 0
	progress := &Progress{Start: recorded.Start, Surge: &surge, Accepted: anyReady && !observed.Untried}

	// What is not our own surge was asked for by something else, and is kept.
	// Once the old members have gone, finish keeps the autoscaler's growth without waiting for it.
	grew := goal.Size.Target(progress.Start+growth) > goal.Size.Target(progress.Start)
	if grew && (len(p.old) > 0 || !goal.Size.Autoscaling) {
		progress.Start += growth
		return Step{Action: Record, Progress: progress}
	}
	if anyReady && observed.Untried {
		return Step{Action: TryPod, Progress: progress}
	}
	if needed := goal.Size.Target(observed.Needed); goal.Size.Autoscaling && needed > goal.Size.Target(progress.Start) {
		surge = max(surge-(needed-progress.Start), 0) // the surge members are part of what is needed
		progress.Start = needed
		return Step{Action: Record, Progress: progress}
	}
	serving := len(inState(p.keep, Ready)) + pick.Count(p.old, works)
	progress.Start = movedToward(goal.Size.Target(recorded.Start), recorded.Start, p.live(), serving)
	surge = max(surge-max(progress.Start-recorded.Start, 0), 0)
	step := p.roll(progress.Start, surge, goal)
	if step.Action == Add {
		progress.Surge = new(max(surge, min(surge+step.Count, p.live()+step.Count-progress.Start)))
	}
	step.Progress = progress
	return step
}

// roll decides within the limits. added is the number of surge members that the pool has now.
func (p sorted) roll(start, added int, goal Goal) Step {
	count := goal.Size.Target(start)
	surge, unavailable := goal.Policy.Limits(min(count, start))
	ceiling := max(count, start) + surge

	ready := len(inState(p.keep, Ready))
	if broken := p.broken(); len(broken) > 0 && ready < count {
		return Step{Action: Broken, Members: broken}
	}
	if dead := inState(p.old, Failed); len(dead) > 0 {
		return Step{Action: Remove, Members: dead}
	}
	room := min(count-len(p.keep), ceiling-p.live()-len(p.leaving))
	if len(p.old) == 0 {
		return p.finish(count, room, added, goal.Size)
	}
	if surge+unavailable == 0 && count > 0 {
		return Step{Action: NoRoom, Count: min(count, start)}
	}

	// Until one new member has proved itself, members move one at a time.
	proven := ready > 0 || count == 0
	pending := inState(p.keep, Pending)
	switch {
	case room > 0 && proven:
		return Step{Action: Add, Count: room}
	case room > 0 && len(p.keep) == 0:
		return Step{Action: Add, Count: 1}
	case len(pending) > 0 && ready < count:
		return Step{Action: AwaitReady, Members: pending}
	case !proven && len(p.leaving) > 0:
		return Step{Action: AwaitGone, Members: p.leaving}
	}

	// Old members that are not ready count as if they were, so that a brief
	// outage of all of them is no licence to remove them all. They go first.
	spare := len(p.old) + ready - max(count-unavailable, 0)
	if !proven {
		spare = min(spare, 1)
	}
	if spare <= 0 {
		return Step{Action: AwaitGone, Members: p.leaving}
	}
	return Step{Action: Remove, Members: Victims(p.old, spare)}
}

// finish brings a pool with no old members left to its count.
func (p sorted) finish(count, room, added int, size Size) Step {
	most := count
	if size.Autoscaling {
		// Under the manual strategy outdated members stay, but not the surge that was added to replace them.
		surplus := min(added, pick.Count(p.keep, func(m Member) bool { return m.Outdated }))
		most = max(count, size.Target(len(p.keep)-surplus))
	}
	switch {
	case len(p.keep) > most:
		return Step{Action: Remove, Members: Victims(p.keep, len(p.keep)-most), Shrinks: true}
	case room > 0:
		return Step{Action: Add, Count: room}
	case len(p.keep) < count:
		return Step{Action: AwaitGone, Members: p.leaving}
	case len(inState(p.keep, Ready)) < count:
		return Step{Action: AwaitReady, Members: inState(p.keep, Pending)}
	case len(p.departing()) > 0:
		return Step{Action: AwaitGone, Members: p.departing()}
	}
	return Step{Action: Finish}
}
