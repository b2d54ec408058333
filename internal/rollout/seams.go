package rollout

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// The loop calls a Cloud for the machines, and a Pods for what runs on them. Neither calls the other, or the loop.

// Cloud adapts one kind of pool to the loop. Calls never overlap.
type Cloud interface {
	// Observe reads the pool afresh, and writes nothing. Even when lists lag, it must show all
	// that Add has made, and show what a Departure has removed as Leaving or not at all.
	Observe(ctx context.Context) (Observation, error)
	// Record notes a rollout's progress. Observe must return it from now on. A new start or a higher
	// surge must be in the cloud by the time that the next member has been added or removed.
	Record(ctx context.Context, progress scaling.Progress) error
	// Publish writes the recorded progress to the cloud now.
	Publish(ctx context.Context) error
	// Add orders n members of the configured machine. It need not wait for them. zone is empty unless the pool spans several.
	Add(ctx context.Context, n int, zone string) error
	// Prepare does what has to precede the drain of the batch's chosen members, such as marking them.
	// If only some could be prepared, it returns their departure along with the error.
	Prepare(ctx context.Context, batch scaling.Batch) (Departure, error)
	// End follows the last step. Whatever the outcome, it leaves the pool able to serve and to autoscale.
	End(ctx context.Context, outcome Outcome) error
}

// Departure is members that are ready to be drained. It is the only way to delete a running machine.
type Departure struct {
	Members []scaling.Member
	// Remove deletes those of the members whose pods have left. It may return while they are still Leaving.
	Remove func(ctx context.Context, members []scaling.Member) error
}

// Pods looks after what runs on a pool's members. Calls never overlap.
type Pods interface {
	// Annotate adds what Kubernetes knows to a look at the cloud.
	Annotate(ctx context.Context, seen Observation) (Observation, error)
	// Admit decides which members may go now. It writes nothing.
	Admit(ctx context.Context, batch scaling.Batch) (Admission, error)
	// Move works on a move for about one poll, and says how far it has got. It is called again for as long as something is pending.
	Move(ctx context.Context, move Move) (Moved, error)
	// Held returns a Held error if someone has asked for the work to stop. It makes no request.
	Held() error
	// Tell writes a line to the log, and to Kubernetes as an Event. It never fails, and never waits.
	Tell(ctx context.Context, event Event)
	// End lifts the marks on Nodes that the outcome no longer needs. It reports whether it has lifted all our cordons.
	End(ctx context.Context, outcome Outcome) (reopened bool, err error)
}

// Observation is one look at a pool.
type Observation struct {
	Members []scaling.Member
	// Progress is nil unless a rollout is unfinished.
	Progress *scaling.Progress
	// Unsettled completes "waiting for ..." when the look cannot be acted on.
	Unsettled string
	// Trouble is the cloud's word that members will not become ready. It ends a wait for them.
	Trouble error
	// Untried is set by Pods until the canary has had its turn.
	Untried bool
}

// Admission has Members, or else says why none may go yet.
type Admission struct {
	Members []scaling.Member
	// Needed is a higher count that the pool has to grow to first.
	Needed int
	// Pending completes "waiting for ...". Deadline is zero if that wait has no limit of its own.
	Pending  string
	Deadline time.Time
}

// Stage is the part of the work that a Move is for.
type Stage int

const (
	// Canary tries one pod on the new members.
	Canary Stage = iota + 1
	// Drain empties the chosen members of a batch.
	Drain
	// Settle waits until all the pods that were moved are back.
	Settle
	// BeginSoak is Settle before a soak. It also notes which pods are ready, for the apply that ends the soak.
	BeginSoak
)

// Move is an order to Pods. Only a Drain has a batch.
type Move struct {
	Stage Stage
	Batch scaling.Batch
}

// Moved is how far a Move has got.
type Moved struct {
	// Pending completes "waiting for ...". It is empty once the move is over.
	Pending string
	// Deadline is when the wait fails, unless a pod leaves or comes back first. It is zero if there is none.
	Deadline time.Time
	// Empty are the members that a Drain lets go. That is only some of them if the pods of the others can move once those have gone.
	Empty []scaling.Member
}

// Result is how the work on a pool's members has ended.
type Result int

const (
	// Finished work has brought the pool to its goal. Its progress is erased, and whatever else was set up for it.
	Finished Result = iota
	// OnHold is a rollout that ends the apply unfinished and in good order. Its progress is published.
	// A Cloud also gets this with no Observe before it, when a resting pool only changes its settings.
	OnHold
	// Failed work has stopped for an error, a timeout or Ctrl-C.
	Failed
	// Overtaken work was stopped by a newer run, which has ended since. Only Pods gets this.
	Overtaken
)

// Outcome is what End is told.
type Outcome struct {
	Result Result
	// Members and Progress are the last that are known. Members is nil if the pool could not be read after a failure.
	Members  []scaling.Member
	Progress *scaling.Progress
	// NeedsRepair is set if a resize has left members that are not ready, which the next plan must show.
	NeedsRepair bool
	// Reopened is what Pods.End has reported. Without it, a failed pool keeps the marks that bring the next apply back to the cordons.
	Reopened bool
}

// PodsFailed is the error of a rollout whose evicted pods did not come back. The configured machine is not accepted after it.
type PodsFailed struct{ Cause error }

func (e PodsFailed) Error() string { return e.Cause.Error() }
func (e PodsFailed) Unwrap() error { return e.Cause }

// Held is the error of work that the annotation kubepool-hold has stopped. No rollback follows it.
type Held struct{ problem.Problem }

func (e Held) Unwrap() error { return e.Problem }

// Event is one line of an operation's story.
type Event struct {
	// Reason is one word in the style of Kubernetes, like "Draining".
	Reason, Message string
	Warning         bool
	// About are the members that it concerns, if any.
	About []scaling.Member
}

// NoPods is the Pods of a pool whose members are not ours to drain.
type NoPods struct{}

// Annotate implements Pods.
func (NoPods) Annotate(_ context.Context, seen Observation) (Observation, error) { return seen, nil }

// Admit implements Pods.
func (NoPods) Admit(_ context.Context, batch scaling.Batch) (Admission, error) {
	return Admission{Members: batch.Chosen}, nil
}

// Move implements Pods.
func (NoPods) Move(_ context.Context, move Move) (Moved, error) {
	return Moved{Empty: move.Batch.Chosen}, nil
}

// End implements Pods.
func (NoPods) End(context.Context, Outcome) (bool, error) { return false, nil }

// Held implements Pods.
func (NoPods) Held() error { return nil }

// Tell implements Pods.
func (NoPods) Tell(ctx context.Context, event Event) { tflog.Info(ctx, event.Message) }
