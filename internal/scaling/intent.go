package scaling

import (
	"slices"
	"time"
)

// Cause says why an operation moves members.
type Cause string

// The causes.
const (
	// Create makes a pool, and replaces what an unfinished create has left.
	Create Cause = "create"
	// Resize changes the count or the settings, and replaces no member that is outdated.
	Resize Cause = "resize"
	// Rest is a Resize during a rollout that stays paused or soaking.
	Rest Cause = "rest"
	// Machine replaces the members that differ from the configured node template.
	Machine Cause = "machine"
	// Upgrade replaces the members that have an earlier version of Kubernetes.
	Upgrade Cause = "upgrade"
	// Age replaces the members that are older than max_member_age. It never changes the node template too.
	Age Cause = "age"
	// Zones moves members to other zones.
	Zones Cause = "zones"
	// Revert returns to the node template that an unfinished rollout began with.
	Revert Cause = "revert"
	// Rollback is the Revert that on_failure starts by itself.
	Rollback Cause = "rollback"
	// Retire takes single members away, for an action.
	Retire Cause = "retire"
	// Retaint moves the pods that a new NoExecute taint would evict. No member goes.
	Retaint Cause = "retaint"
	// Removal deletes the pool in an apply, which removes it from the configuration or replaces it.
	Removal Cause = "removal"
	// Teardown deletes the pool in a destroy.
	Teardown Cause = "teardown"
)

// Intent is the decision on what an operation does to a pool's members. The plan makes it
// once and hands it to the apply, so a saved plan does what it said however much later that is.
type Intent struct {
	Cause Cause `json:"cause"`
	// Proven is set if the configured node template has served before, so that it needs neither a canary nor min_ready_time.
	Proven bool `json:"proven"`
	// Policy is `rollout` after the overrides of the pool's kind.
	Policy Policy `json:"policy"`
	// RefreshedAt is when the refresh ran. It decides whether a soak is over.
	RefreshedAt time.Time `json:"refreshed_at"`
	// CreatedUntil goes with the cause Age: the members that were created up to that time are replaced.
	CreatedUntil time.Time `json:"created_until"`
	// LeavesSoak is set if the plan goes on from a soak to a third node template, which makes a new rollout.
	LeavesSoak bool `json:"leaves_soak"`
	// MustDrain goes with the cause Teardown, and is drain_on_destroy = true.
	MustDrain bool `json:"-"`
}

// WithoutSuccessors returns the intent of a cause in which no member gets one.
func WithoutSuccessors(cause Cause, policy Policy) Intent {
	policy.Strategy = Manual
	return Intent{Cause: cause, Policy: policy}
}

// RollingBack returns the intent that undoes a failed rollout.
func RollingBack(policy Policy) Intent {
	return Intent{Cause: Rollback, Proven: true, Policy: policy.Direct()}
}

// Rolls reports an intent to replace members of an existing pool.
func (i Intent) Rolls() bool {
	return slices.Contains([]Cause{Machine, Upgrade, Age, Zones, Revert, Rollback}, i.Cause)
}

// Retreats reports a return to a node template that has served. Neither a hold nor a check stands in the way of that.
func (i Intent) Retreats() bool {
	return i.Cause == Revert || i.Cause == Rollback || i.Cause == Machine && i.Proven
}

// EndsPool reports the deletion of the whole pool.
func (i Intent) EndsPool() bool { return i.Cause == Removal || i.Cause == Teardown }

// TooOld reports whether a member that was created at that time is replaced for its age.
func (i Intent) TooOld(createdAt time.Time) bool {
	return i.Cause == Age && !createdAt.IsZero() && !createdAt.After(i.CreatedUntil)
}

// Replaces reports whether a member is to get a successor.
func (i Intent) Replaces(m Member) bool { return m.Outdated && i.Policy.Strategy != Manual }

// IsStale reports a pool that has changed since the plan, so that the apply would replace members which the plan did not name.
func (i Intent) IsStale(members []Member, progress *Progress) bool {
	if i.Rolls() || i.Cause == Create || (i.Cause == Rest && progress.Rests()) {
		return false
	}
	return slices.ContainsFunc(members, func(m Member) bool { return m.State != Leaving && i.Replaces(m) })
}

// KeepsOld reports a blue-green rollout. Members that are replaced for their age are never kept.
func (i Intent) KeepsOld() bool { return i.Policy.Strategy == BlueGreen && i.Cause != Age }

// MostExtra is how many members a rollout may run above a count.
func (i Intent) MostExtra(count int) int {
	if i.KeepsOld() {
		return count
	}
	surge, _ := i.Policy.Limits(count)
	return surge
}

func (i Intent) soakIsOver(progress *Progress) bool {
	return i.Policy.SoakTime == 0 || !i.RefreshedAt.Before(i.Policy.SoakEnds(progress))
}
