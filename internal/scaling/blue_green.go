package scaling

import (
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// blueGreen makes all the new members, and then drains the old ones without removing them.
func (r rollout) blueGreen() Step {
	serving := pick.Where(r.old, func(m Member) bool { return !m.Drained })
	stay := r.staying()
	missing := r.count - stay - len(r.keep)
	room := min(missing, 2*max(r.count, r.start)-r.live()-len(r.leaving))
	toDrain := Victims(serving, len(serving)-stay)
	pending := inState(r.keep, Pending)
	switch {
	case r.observed.OutOfTime && len(pending) == 0 && (missing > 0 || len(toDrain) > 0):
		return hold(Deferred)
	case r.observed.OutOfTime:
	case room > 0 && r.proven():
		return r.zones.add(room)
	case room > 0 && len(r.keep) == 0:
		return r.zones.add(1)
	}
	switch {
	case len(pending) > 0:
		return Step{Action: AwaitReady, Members: pending}
	case missing > 0 && len(r.leaving) > 0:
		return Step{Action: AwaitGone, Members: r.leaving}
	case missing > 0:
		// The members of two earlier machines take up the room. Those that have been drained go first.
		return Step{Action: Remove, Members: Victims(r.old, min(missing, r.batch()))}
	case missing < 0 && r.pauses:
		return Step{Action: Remove, Members: r.zones.shrink(r.keep, -missing), Shrinks: true}
	}
	// A member that is not ready is no way back, so it is not kept.
	if useless := pick.Where(toDrain, func(m Member) bool { return m.State != Ready }); len(useless) > 0 {
		return Step{Action: Remove, Members: useless[:min(len(useless), r.batch())]}
	}
	switch {
	case len(toDrain) > 0:
		return Step{Action: Drain, Members: r.zones.batch(serving, min(len(toDrain), r.batch()), 0), ClosesAll: stay == 0}
	case len(r.departing()) > 0:
		return Step{Action: AwaitGone, Members: r.departing()}
	case stay > 0:
		return hold(Paused)
	}
	return Step{Action: Record, phase: Soaking}
}

// batch is how many old members may be drained at once while their successors are already there.
func (r rollout) batch() int {
	surge, unavailable := r.limits()
	return max(surge+unavailable, 1)
}

// soak keeps the new members at their count. Once the soak is over, it removes the old ones.
func (r rollout) soak(over bool) Step {
	if broken := pick.Where(r.old, func(m Member) bool { return !m.Outdated }); len(broken) > 0 {
		return Step{Action: Remove, Members: broken}
	}
	if step, busy := r.settle(r.count, r.count, r.count-len(r.keep)); busy {
		return step
	}
	switch {
	case !over:
		return hold(Soaking)
	case slices.ContainsFunc(r.old, isDrained):
		return Step{Action: Remove, Members: pick.Where(r.old, isDrained)}
	}
	// Someone has uncordoned these, so they may have pods again.
	return Step{Action: Remove, Members: Victims(r.old, r.batch())}
}

func isDrained(m Member) bool { return m.Drained }
