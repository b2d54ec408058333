package rollout

import (
	"context"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// PodKeeper is a Pool that keeps the pods of its members up.
type PodKeeper interface {
	// TryPod moves a single pod to a new member, and waits until it is ready there.
	TryPod(ctx context.Context) error
	// Admit decides which members may go now. It writes nothing.
	Admit(ctx context.Context, batch Batch) (Admission, error)
	// Replace is Remove for members that get successors: it waits until their pods are ready elsewhere.
	Replace(ctx context.Context, members []scaling.Member) error
	// SetAside drains members as Replace does, and keeps them. With closesAll, all the old members are cordoned first.
	SetAside(ctx context.Context, members []scaling.Member, closesAll bool) error
	// DuringDrains has a function called from time to time while pods are moving.
	DuringDrains(func(context.Context))
}

// Batch is the members that the limits allow to go.
type Batch struct {
	// Others are ready members that may go in place of ready ones among Chosen, best first.
	Chosen, Others []scaling.Member
	// Replaces is set if the members get successors. The pool is then to end with Count members.
	Replaces bool
	Count    int
	// Partial is set if the rollout will pause before all the members have been replaced.
	Partial bool
	// Settling is set while members are still coming or going.
	Settling bool
}

// Admission has Members, or else says why none may go yet.
type Admission struct {
	Members []scaling.Member
	// Needed is a higher count that the pool has to grow to first.
	Needed int
	// Pending completes "waiting for ...".
	Pending string
}

// PodsFailed is the error of a rollout whose evicted pods did not come back. The configured machine is not accepted after it.
type PodsFailed struct{ Cause error }

func (e PodsFailed) Error() string { return e.Cause.Error() }
func (e PodsFailed) Unwrap() error { return e.Cause }

// finalCount is the count that a rollout's step leads to.
func (l *loop) finalCount(step scaling.Step) int {
	return l.Goal.SizeNow().Target(pick.Value(step.Progress).Start)
}

// replaces reports a Remove whose members get successors.
func (l *loop) replaces(step scaling.Step) bool {
	return !step.Shrinks && l.finalCount(step) > 0 && slices.ContainsFunc(step.Members, l.Goal.Replaces)
}

// noteNeeded takes in the count at which the pods of a batch would have room, or 0.
func (l *loop) noteNeeded(needed int, step scaling.Step) {
	if step.Partial {
		l.extra += max(needed-max(l.needed, l.finalCount(step)), 0)
	}
	l.needed = max(l.needed, needed)
}

func (l *loop) admit(ctx context.Context, step scaling.Step) (Admission, error) {
	if l.keeper == nil {
		return Admission{Members: step.Members}, nil
	}
	others := pick.Where(l.members, func(m scaling.Member) bool {
		chosen := slices.ContainsFunc(step.Members, func(other scaling.Member) bool { return other.ID == m.ID })
		sameFate := l.Goal.Replaces(m) == slices.ContainsFunc(step.Members, l.Goal.Replaces)
		sameZone := slices.ContainsFunc(step.Members, func(other scaling.Member) bool { return other.Zone == m.Zone })
		return !chosen && m.State == scaling.Ready && !m.Drained && sameZone && sameFate && (step.Shrinks || l.Goal.Replaces(m))
	})
	settling := slices.ContainsFunc(l.members, func(m scaling.Member) bool {
		return m.State == scaling.Leaving || m.State == scaling.Pending && !m.Overdue && !l.Goal.Replaces(m)
	})
	return l.keeper.Admit(ctx, Batch{
		Chosen: step.Members, Others: scaling.Victims(others, len(others)),
		Replaces: l.replaces(step), Count: l.finalCount(step), Partial: step.Partial, Settling: settling,
	})
}
