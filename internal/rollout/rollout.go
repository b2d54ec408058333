// Package rollout is the one loop that resizes a pool of any kind and replaces
// its members. scaling.Next decides each step; a Pool carries it out.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Pool adapts one kind of pool to the loop. Calls never overlap.
type Pool interface {
	// Observe reads the pool afresh, and writes nothing. Even when lists lag, it must show all
	// that Add has made, and show what Remove has taken as Leaving or not at all.
	Observe(ctx context.Context) (Observation, error)
	// Record notes a rollout's progress. Observe must return it from now on. A new start or a higher
	// surge must be in the cloud by the time that the next member has been added or removed.
	Record(ctx context.Context, progress scaling.Progress) error
	// Publish writes the recorded progress to the cloud now.
	Publish(ctx context.Context) error
	// Add orders n members of the configured machine. It need not wait for them. zone is empty unless the pool spans several.
	Add(ctx context.Context, n int, zone string) error
	// Remove deletes members. It may return while they are still Leaving.
	Remove(ctx context.Context, members []scaling.Member) error
	// Finish follows a rollout or a resize. It erases the progress, and whatever else was set up for the work.
	Finish(ctx context.Context) error
	// Hold follows a rollout that ends the apply unfinished and in good order. It publishes the progress, and leaves the pool
	// able to serve and to autoscale. It is also called with no Observe before it, when a resting pool only changes its settings.
	Hold(ctx context.Context) error
	// Abandon follows any failure, and leaves the pool able to serve and to autoscale. With needsRepair,
	// a resize has left members that are not ready, which the next plan must show.
	Abandon(ctx context.Context, needsRepair bool) error
}

// Tender is a Pool with upkeep to do between steps, since members come and go at any time.
type Tender interface {
	// Tend acts on what the last Observe has found.
	Tend(ctx context.Context) error
}

// Look observes a pool, and then lets it tend to what it saw.
func Look(ctx context.Context, pool Pool) (Observation, error) {
	seen, err := pool.Observe(ctx)
	if tender, tends := pool.(Tender); tends && err == nil && seen.Unsettled == "" {
		err = tender.Tend(ctx)
	}
	return seen, err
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
	// Untried is set by a PodKeeper that wants TryPod to be called.
	Untried bool
	// Counted is set if the members stand for a count, and have no identity.
	Counted bool
}

// Work is one run of the loop.
type Work struct {
	// What names the pool in logs and errors, like `pool "web"`.
	What string
	// Target is the configured machine type.
	Target string
	// Rested is set if the rollout was paused or soaking when the apply began.
	Rested bool
	// TimeLimit may be nil.
	TimeLimit *TimeLimit
	Goal      scaling.Goal
	Waiter    cloudapi.Waiter
	// Memory is read and kept up to date. It may be nil.
	Memory *Memory
	// FallBack may be nil. It reports whether new members that the cloud could not supply may be ordered again as another type.
	FallBack func(failed []scaling.Member) bool
	// Confirm is called before each write, and returns an ownership.Overtaken if another run has the pool now. It may be nil.
	Confirm func(context.Context) error
}

// Run takes the pool to the goal.
func Run(ctx context.Context, pool Pool, work Work) error {
	if work.Memory == nil {
		work.Memory = &Memory{}
	}
	if work.Confirm == nil {
		work.Confirm = func(context.Context) error { return nil }
	}
	l := &loop{Work: work, pool: pool, history: history{policy: work.Goal.Policy, memory: work.Memory}}
	l.lastHeartbeat, l.batchBegan = time.Now(), time.Now()
	l.keeper, _ = pool.(PodKeeper)
	if l.keeper != nil {
		l.keeper.DuringDrains(l.heartbeat)
	}
	err := work.Waiter.Until(ctx, l.advance)
	if err == nil {
		return nil
	}
	switch {
	case l.progress == nil || !cloudapi.IsQuota(err):
	case work.Goal.Policy.Strategy == scaling.BlueGreen:
		err = fmt.Errorf("%w\n\nA blue-green rollout runs all the old and new members at once. Raise that quota, "+
			`or set rollout.strategy = "rolling"`, err)
	case work.Goal.Spread.Changed:
		err = fmt.Errorf("%w\n\nA change of zones always adds nodes before it removes any. Raise that quota, or set rollout.max_surge = 1", err)
	case work.Goal.Policy.MaxSurge.Value > 0:
		err = fmt.Errorf("%w\n\nA rollout adds members before it removes any. Raise that quota, "+
			"or set rollout.max_surge = 0 and rollout.max_unavailable = 1 to remove one first", err)
	}
	cleanup, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	if ownership.IsOvertaken(err) || ownership.IsOvertaken(work.Confirm(cleanup)) {
		return err // the cordons and the bounds are the other run's now
	}
	if !l.recorded && work.Rested {
		return err // the rollout has not been taken up, so it rests as it did
	}
	if abandonErr := errors.Join(l.recordStop(cleanup, err), pool.Abandon(cleanup, l.needsRepair())); abandonErr != nil {
		return fmt.Errorf("%w\n\nPutting %s back in order failed too: %w", err, work.What, abandonErr)
	}
	return err
}

type loop struct {
	Work
	pool Pool
	// keeper is the pool again, or nil if it does not look after pods.
	keeper  PodKeeper
	history history
	guard   guard
	// members and progress are those of the last look.
	members  []scaling.Member
	progress *scaling.Progress
	// ordered is the count that this run has asked the pool to grow to.
	ordered int
	// needed is the count that the pods have been found to need. extra is how much of that was added for a canary's pods.
	needed, extra int
	// finished is set by Finish, until the next change.
	finished bool
	// recorded is set once this run has recorded progress of its own.
	recorded bool
	// outOfTime is set once the time limit allows no further batch.
	outOfTime                 bool
	batchBegan, lastHeartbeat time.Time
	lastSaid                  string
}

// advance takes steps until there is something to wait for, which it returns, or the run is over.
func (l *loop) advance(ctx context.Context) (pending string, err error) {
	l.heartbeat(ctx)
	for {
		seen, err := Look(ctx, l.pool)
		if err != nil || seen.Unsettled != "" {
			return seen.Unsettled, err
		}
		step := l.decide(seen)
		if step.Action == scaling.Done && l.finished {
			return "", nil
		}
		pending, err := l.take(ctx, step, seen)
		if pending != "" || err != nil || step.Action == scaling.Hold {
			// Only a failed look may be tried again, and never a failed step.
			return pending, cloudapi.Permanent(err)
		}
	}
}

func (l *loop) decide(seen Observation) scaling.Step {
	first := l.history.members == nil
	l.history.served = l.history.served || scaling.HasServed(seen.Members, seen.Progress, l.Goal)
	l.members, l.progress = l.history.annotate(seen, time.Now()), seen.Progress
	l.outOfTime = l.outOfTime || !l.TimeLimit.AllowsBatch()
	if first && l.Goal.Patience == scaling.ForAll {
		l.ordered = l.Goal.Target(l.members)
	}
	step := scaling.Next(scaling.Observed{
		Members: l.members, Progress: l.progress, Ordered: l.ordered, Untried: seen.Untried,
		Needed: l.needed, Extra: l.extra, OutOfTime: l.outOfTime,
	}, l.Goal)
	if step.Action == scaling.Broken && l.FallBack != nil && l.FallBack(step.Members) {
		step.Action = scaling.Remove
	}
	if step.Action == scaling.Hold && step.Progress.In(scaling.Deferred) {
		step.Progress = new(step.Progress.StoppedWith(l.members))
	}
	if step.Progress != nil {
		step.Progress = l.stamp(*step.Progress)
	}
	return step
}

// take carries out a step. It returns what to wait for before the next look, if anything.
func (l *loop) take(ctx context.Context, step scaling.Step, seen Observation) (pending string, err error) {
	evicts := step.Action == scaling.Remove || step.Action == scaling.Drain
	if evicts {
		admission, err := l.admit(ctx, step)
		if err != nil || len(admission.Members) == 0 {
			l.noteNeeded(admission.Needed, step)
			return admission.Pending, err
		}
		step.Members = admission.Members
	}
	if step.Action == scaling.Add || evicts {
		pending, err := l.guard.holdBack(l.What, step, seen.Members)
		if pending != "" || err != nil {
			return pending, err
		}
	}
	records := step.Progress != nil && !step.Progress.Equal(l.progress)
	if records || step.Action != scaling.AwaitReady && step.Action != scaling.AwaitGone {
		if err := l.Confirm(ctx); err != nil {
			return "", err
		}
	}
	if records {
		if err := l.record(ctx, step.Progress); err != nil {
			return "", err
		}
	}
	switch step.Action {
	case scaling.Add:
		return "", l.add(ctx, step.Count, step.Zone)
	case scaling.TryPod:
		return "", l.keeper.TryPod(ctx)
	case scaling.Drain:
		return "", l.drain(ctx, step)
	case scaling.Hold:
		return "", l.hold(ctx)
	case scaling.Remove:
		return "", l.remove(ctx, step)
	case scaling.AwaitReady:
		l.say(ctx, "waiting for new members to be ready")
		return fmt.Sprintf("%s to be ready (%s: %s)", names(step.Members), l.What, l.summary()), seen.Trouble
	case scaling.AwaitGone:
		l.say(ctx, "waiting for removed members to go")
		return fmt.Sprintf("%s to drain and go (%s: %s)", names(step.Members), l.What, l.summary()), nil
	case scaling.Broken:
		return "", l.brokenError(step.Members)
	case scaling.NoRoom:
		return "", l.Goal.Policy.CheckRoom(max(step.Count, 1))[0]
	case scaling.Finish, scaling.Done:
		return "", l.finish(ctx)
	}
	return "", nil
}

func (l *loop) add(ctx context.Context, n int, zone string) error {
	l.say(ctx, strings.TrimSuffix(fmt.Sprintf("adding %d in %s", n, zone), " in "))
	l.finished, l.ordered = false, scaling.Live(l.members)+n
	l.guard.noteGrowth(l.ordered, l.Goal.Creating)
	l.history.noteOrdered(n, pick.Count(l.members, func(m scaling.Member) bool { return m.Unlisted }), time.Now())
	return l.pool.Add(ctx, n, zone)
}

func (l *loop) remove(ctx context.Context, step scaling.Step) error {
	if step.Shrinks {
		refills := l.guard.noteShrink(l.members, len(step.Members))
		if refills > 0 && l.Goal.GivesWay {
			l.Goal.Size = scaling.Size{}
			return l.finish(ctx)
		}
		if refills > maxRefills {
			return fmt.Errorf("%s gains members as fast as they are drained. Give its pods room in another pool, "+
				"or stop cluster-autoscaler from growing this one", l.What)
		}
	}
	l.say(ctx, "draining "+names(step.Members))
	if l.replaces(step) {
		defer l.endBatch()
	}
	l.finished = false
	l.history.noteRemoved(step.Members)
	if l.keeper != nil && l.replaces(step) {
		return l.keeper.Replace(ctx, step.Members)
	}
	return l.pool.Remove(ctx, step.Members)
}

// drain empties a batch of a blue-green rollout. No member comes or goes, so only Publish shows how far that has got.
func (l *loop) drain(ctx context.Context, step scaling.Step) error {
	if l.keeper == nil {
		return fmt.Errorf("a blue-green rollout of %s needs Kubernetes", l.What)
	}
	l.say(ctx, "draining and keeping "+names(step.Members))
	defer l.endBatch()
	if err := l.pool.Publish(ctx); err != nil {
		return err
	}
	return l.keeper.SetAside(ctx, step.Members, step.ClosesAll)
}

func (l *loop) endBatch() {
	l.TimeLimit.noteBatch(time.Since(l.batchBegan))
	l.batchBegan = time.Now()
}

func (l *loop) hold(ctx context.Context) error {
	why := string(l.progress.Status.Phase)
	if l.progress.In(scaling.Deferred) {
		why = "no time for another batch"
	}
	l.say(ctx, why)
	return l.pool.Hold(ctx)
}

// finish is followed by one more look, since the autoscaler may have moved before the pool had its final bounds.
func (l *loop) finish(ctx context.Context) error {
	l.say(ctx, "done")
	l.finished, l.Goal.Creating, l.Goal.Spread.Changed = true, false, false
	l.ordered, l.needed, l.extra = 0, 0, 0
	if l.Goal.Patience == scaling.ForAll {
		l.Goal.Patience = scaling.ForChanges
	}
	return l.pool.Finish(ctx)
}

// needsRepair reports whether a plain resize is stopping with members that are not ready.
func (l *loop) needsRepair() bool {
	unready := func(m scaling.Member) bool {
		return !m.Inherited && (m.State == scaling.Pending || m.State == scaling.Failed)
	}
	return l.progress == nil && !l.Goal.Creating && l.ordered > 0 && slices.ContainsFunc(l.members, unready)
}

func (l *loop) brokenError(members []scaling.Member) error {
	first := members[0]
	cause := "failed"
	if first.State != scaling.Failed {
		cause = fmt.Sprintf("was not ready within %s (rollout.ready_timeout)", l.Goal.Policy.ReadyTimeout)
	}
	if first.Detail != "" {
		cause += ": " + first.Detail
	}
	if len(members) > 1 {
		cause += fmt.Sprintf("; so did %s", problem.Count(len(members)-1, "other"))
	}
	err := fmt.Errorf("new member %s of %s %s", first.Name, l.What, cause)
	if first.OverQuota {
		return cloudapi.AsQuota(err)
	}
	return fmt.Errorf("%w\n\nFix the cause and apply again, or restore the earlier configuration", err)
}

func names(members []scaling.Member) string {
	const shown = 3
	var list []string
	for _, m := range members[:min(len(members), shown)] {
		list = append(list, m.Name)
	}
	if len(members) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(list, ", "), len(members)-shown)
	}
	return strings.Join(list, ", ")
}
