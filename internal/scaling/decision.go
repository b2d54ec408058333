package scaling

import (
	"slices"
	"time"
)

// Machines is how a pool's members stand against the configuration. It is all that the decision of a plan rests on.
type Machines struct {
	Comparison
	// Policy is `rollout` after the overrides of the pool's kind.
	Policy Policy
	// Unknown is set if an argument of the node template is not known yet.
	Unknown bool
	// Unread is set if only the apply can find out which members are too old, or older than the cluster.
	Unread bool
	// OlderVersion is set if members are outdated because they are older than the cluster.
	OlderVersion bool
	// Unrecorded names newly configured arguments that the members of an adopted pool cannot be compared with, or is empty.
	Unrecorded string
}

// Verdict is what a plan does about outdated members.
type Verdict int

const (
	// UpToDate pools have none.
	UpToDate Verdict = iota
	// StayAtRest leaves a rollout paused or soaking.
	StayAtRest
	// StayOutdated is the manual strategy.
	StayOutdated
	// RecreatePool has Terraform destroy the pool and create it again.
	RecreatePool
	// EndSoak removes the members that a blue-green rollout has kept.
	EndSoak
	// Roll replaces them.
	Roll
	// RollIfChanged replaces them if an argument that is not known yet turns out to have changed.
	RollIfChanged
	// RollIfOld replaces those that the apply finds to be too old, or older than the cluster.
	RollIfOld
)

// Decision is made once for each plan of a pool. The plan's text and the apply both follow it.
type Decision struct {
	Machines
	Verdict Verdict
	Intent  Intent
	Outlook Outlook
}

// Decide works from the configuration and the refreshed state alone. served says that the configured arguments have served before.
func Decide(machines Machines, size Size, refreshedAt time.Time, served bool) Decision {
	switch {
	case machines.Unknown:
		machines.Comparison = Comparison{Count: machines.Count}
	case machines.Policy.MaxMemberAge > 0 && !machines.Unread:
		machines.Comparison = machines.WithAgeLimit(refreshedAt.Add(-machines.Policy.MaxMemberAge))
	}
	// The same arguments make another machine once the cluster has a new version.
	proven := served && !machines.OlderVersion && !machines.Unread
	d := Decision{Machines: machines, Intent: Intent{
		Cause: machines.cause(), Proven: proven, Policy: machines.Policy, RefreshedAt: refreshedAt, CreatedUntil: machines.CreatedUntil,
	}}
	if !machines.Unknown {
		d.Outlook = machines.Outlook(size, d.Intent)
		d.Count, d.Intent.LeavesSoak = d.Outlook.Count, d.Outlook.LeavesSoak
	}
	d.Verdict = d.verdict()
	switch {
	case d.Verdict == StayAtRest:
		d.Intent.Cause = Rest
	case d.Outlook.Back && machines.progress != nil:
		d.Intent.Cause, d.Intent.Proven = Revert, true
	case !d.Rolls() && machines.progress == nil:
		d.Intent.Cause = Resize
	}
	return d
}

// cause says why members are outdated, if any are.
func (m Machines) cause() Cause {
	switch {
	case !m.CreatedUntil.IsZero():
		return Age
	case m.OlderVersion || m.Unread:
		return Upgrade
	case m.spread.Changed || m.Misplaced > 0:
		return Zones
	}
	return Machine
}

func (d Decision) verdict() Verdict {
	strategy := d.Policy.Strategy
	switch {
	case d.Outlook.Rests:
		return StayAtRest
	case d.Unread && !d.Unknown && strategy != Manual:
		return RollIfOld
	case d.Outlook.EndsSoak:
		return EndSoak
	case d.Outdated == 0 && !d.Unknown:
		return UpToDate
	case strategy == Manual:
		return StayOutdated
	case strategy == Recreate:
		return RecreatePool
	case d.Unknown:
		return RollIfChanged
	}
	return Roll
}

// Rolls reports whether the apply may replace members.
func (d Decision) Rolls() bool {
	return slices.Contains([]Verdict{EndSoak, Roll, RollIfChanged, RollIfOld}, d.Verdict)
}

// Replaced is how many members get successors in a pool whose count moves by growth. In one that shrinks, some outdated members get none.
func (d Decision) Replaced(growth int) int {
	switch {
	case !d.Rolls():
		return 0
	case d.Outlook.Pauses:
		return d.Outlook.Replace
	}
	return max(d.Outlook.Replace+min(growth, 0), 0)
}

// Batches is in how many batches they are replaced.
func (d Decision) Batches(growth int) int { return min(d.Outlook.Batches, d.Replaced(growth)) }

// Served holds the digests of the last two sets of arguments that all of a pool's members have had, the latest last. It is a stored format.
type Served []string

// Has reports whether the configured arguments make a machine that has served. If they are the latest ones, that holds only
// for a rollout that had left them. Otherwise the members are outdated for a reason that the arguments do not show.
func (s Served) Has(digest string, wereLeft bool) bool {
	i := slices.Index(s, digest)
	return i >= 0 && (i < len(s)-1 || wereLeft)
}

// With returns the list after an apply that has left all the members with the arguments.
func (s Served) With(digest string, cause Cause) Served {
	switch {
	case len(s) == 0 || cause == Upgrade:
		return Served{digest} // the earlier arguments have not served with this version
	case s[len(s)-1] == digest:
		return s
	case s[0] == digest:
		return Served{digest} // someone has gone back from the others, so a return to them is a new rollout
	}
	return Served{s[len(s)-1], digest}
}
