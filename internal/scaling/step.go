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
	Intent
	Size     Size
	Spread   Spread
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

// given returns the goal as it holds after what has happened in this apply.
func (g Goal) given(observed Observed) Goal {
	if observed.Reached {
		g.Creating, g.Spread.Changed = false, false
		if g.Patience == ForAll {
			g.Patience = ForChanges
		}
	}
	if observed.MostSurge > 0 {
		g.Policy.MaxSurge = Limit{Value: observed.MostSurge}
	}
	g.Size = g.SizeNow()
	return g
}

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
	// Extra is how many new members beyond pause_at the pods of the replaced ones need.
	Extra int
	// OutOfTime is set once no further batch may start.
	OutOfTime bool
	// MostSurge is 0 unless a quota has turned out to hold less than max_surge. It is then the surge that does fit.
	MostSurge int
	// Reached is set once this apply has brought the pool to its goal. What changes after that is the autoscaler's doing.
	Reached bool
	// Refilled is set while something else has grown the pool above the count that this apply created it at or shrank it to.
	Refilled bool
}

// Action is the kind of a Step.
type Action int

const (
	// Done means that nothing is left to do.
	Done Action = iota
	// Record stores the step's Progress, which has a new starting count or a new phase.
	Record
	// Add makes Count members of the configured machine.
	Add
	// TryPod moves a single pod, to see that it runs on the configured machine.
	TryPod
	// Remove drains and deletes Members.
	Remove
	// Drain empties Members, and keeps them.
	Drain
	// AwaitReady waits for Members to become ready.
	AwaitReady
	// AwaitGone waits for Members to disappear.
	AwaitGone
	// Finish ends the rollout and erases its progress.
	Finish
	// Hold ends the apply in good order with the rollout unfinished. The phase in the step's Progress says why.
	Hold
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
	// Zone is where an Add makes its members. It is empty for a pool in one zone.
	Zone string
	// Shrinks is set on a Remove whose members get no successors.
	Shrinks bool
	// Partial is set while pause_at holds some of the members back.
	Partial bool
	// ClosesAll is set on a Drain that first cordons all the old members.
	ClosesAll bool
	// Progress is what a rollout must have recorded before the step is taken.
	Progress *Progress

	// phase is the one that the step enters. Empty means Running.
	phase Phase
}

// Next decides the next step from the pool alone. It keeps no memory, so
// resuming or reverting a rollout is no different from starting one.
func Next(observed Observed, goal Goal) Step {
	goal = goal.given(observed)
	step := next(observed, goal)
	if step.Shrinks && observed.Refilled && goal.GivesWay {
		goal.Size, goal.Creating = Size{}, false // any count will do
		return next(observed, goal)
	}
	return step
}

func next(observed Observed, goal Goal) Step {
	pool := sortMembers(observed, goal)
	switch {
	case observed.Progress != nil:
		return pool.resume(observed, goal)
	case len(pool.old) > 0:
		start := pool.startingCount(goal)
		status := Status{Phase: Running, Total: goal.Size.Target(start)}
		shares := goal.shares(pool.all(), nil, status.Total)
		return Step{Action: Record, Progress: &Progress{Start: start, Surge: new(0), From: origin(pool.all()), Status: status, Shares: shares}}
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

// all leaves out the members that are leaving.
func (p sorted) all() []Member { return slices.Concat(p.keep, p.old) }

// startingCount leaves out the broken members of an autoscaled pool that is only being repaired.
// They get successors if the floor needs them, and otherwise the count is the autoscaler's to raise.
func (p sorted) startingCount(goal Goal) int {
	if goal.Size.Autoscaling && !slices.ContainsFunc(p.old, goal.Replaces) {
		return len(p.keep)
	}
	return p.live()
}

func (p sorted) broken() []Member {
	return pick.Where(p.keep, Member.Broken)
}

// stopFor returns the step for new members that have failed. If another type can be tried in their place, they only have to go.
func stopFor(broken []Member) Step {
	if slices.ContainsFunc(broken, func(m Member) bool { return !m.HasFallback }) {
		return Step{Action: Broken, Members: broken}
	}
	return Step{Action: Remove, Members: broken}
}

// departing leaves out the members that the autoscaler is removing by itself.
func (p sorted) departing() []Member {
	return pick.Where(p.leaving, func(m Member) bool { return m.Removed || m.Outdated })
}

func (p sorted) resize(ordered int, goal Goal) Step {
	live := p.live()
	want := goal.Target(p.keep)
	var zones zoning
	if goal.Spread.several() {
		zones = p.zoning(goal.Spread, goal.restingCounts(p.keep))
	}
	if live > want {
		return Step{Action: Remove, Members: zones.shrink(p.keep, live-want), Shrinks: true}
	}
	awaited := pick.Where(p.keep, func(m Member) bool { return m.State != Ready && (!m.Inherited || goal.Patience == ForAll) })
	short := live-len(awaited) < min(ordered, live) && goal.Patience != ForNothing
	switch {
	case len(p.broken()) > 0 && (short || live < want):
		return stopFor(p.broken())
	case live < want:
		return zones.add(want - live)
	case short:
		return Step{Action: AwaitReady, Members: awaited}
	case len(p.departing()) > 0 && goal.Patience != ForNothing:
		return Step{Action: AwaitGone, Members: p.departing()}
	}
	return Step{Action: Done}
}
