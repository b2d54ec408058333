// Package rollout is the one loop that resizes a pool of any kind and replaces
// its members. scaling.Next decides each step; a Cloud and a Pods carry it out.
package rollout

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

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
	// Confirm is called before each write, and returns an ownership.Overtaken if another run has the pool now. It may be nil.
	Confirm func(context.Context) error
	// Gate is nil unless the work has checks to pass.
	Gate Gate
}

// Run takes the pool to the goal.
func Run(ctx context.Context, cloud Cloud, pods Pods, work Work) error {
	l := newLoop(cloud, pods, work)
	return l.abandon(ctx, l.adviseOnQuota(work.Waiter.Until(ctx, l.advance)))
}

type loop struct {
	Work
	cloud   Cloud
	pods    Pods
	history history
	guard   guard
	story
	// observed holds the last look, and all else that this run has learned.
	observed scaling.Observed
	// finished is set by finish, until the next change.
	finished bool
	// recorded is set once this run has recorded progress of its own.
	recorded                  bool
	batchBegan, lastHeartbeat time.Time
}

func newLoop(cloud Cloud, pods Pods, work Work) *loop {
	if work.Memory == nil {
		work.Memory = &Memory{}
	}
	if work.Confirm == nil {
		work.Confirm = func(context.Context) error { return nil }
	}
	now := time.Now()
	return &loop{Work: work, cloud: cloud, pods: pods, history: history{policy: work.Goal.Policy, memory: work.Memory}, batchBegan: now, lastHeartbeat: now}
}

// advance takes steps until there is something to wait for, which it returns, or the run is over.
func (l *loop) advance(ctx context.Context) (pending string, err error) {
	l.heartbeat(ctx)
	for {
		seen, err := l.look(ctx)
		if err != nil || seen.Unsettled != "" {
			return seen.Unsettled, err
		}
		step := scaling.Next(l.observed, l.Goal)
		if step.Action == scaling.Done && l.finished {
			return "", nil
		}
		pending, err := l.take(ctx, step, seen.Trouble)
		if l.lowersSurge(ctx, step, err) {
			continue
		}
		if pending != "" || err != nil || step.Action == scaling.Hold {
			// Only a failed look may be tried again, and never a failed step.
			return pending, cloudapi.Permanent(l.namingStep(ctx, err))
		}
	}
}

// look reads the machines and their Nodes, and brings what the run has observed up to date.
func (l *loop) look(ctx context.Context) (Observation, error) {
	seen, err := l.cloud.Observe(ctx)
	if err == nil && seen.Unsettled == "" {
		seen, err = l.pods.Annotate(ctx, seen)
	}
	if err != nil || seen.Unsettled != "" {
		return seen, err
	}
	first := l.history.members == nil
	l.history.served = l.history.served || scaling.HasServed(seen.Members, seen.Progress, l.Goal)
	observed := &l.observed
	observed.Members, observed.Progress, observed.Untried = l.history.annotate(seen, time.Now()), seen.Progress, seen.Untried
	observed.OutOfTime = observed.OutOfTime || !l.TimeLimit.AllowsBatch()
	observed.Refilled = l.guard.isRefilled(observed.Members)
	if first && l.Goal.Patience == scaling.ForAll {
		observed.Ordered = l.Goal.Target(observed.Members)
	}
	return seen, nil
}

// take carries out a step. It returns what to wait for before the next look, if anything. trouble is that of the last look.
func (l *loop) take(ctx context.Context, step scaling.Step, trouble error) (pending string, err error) {
	if step.Action == scaling.Remove || step.Action == scaling.Drain {
		return l.depart(ctx, step, step.Batch(l.observed.Members, l.Goal))
	}
	pending, err = l.beforeWrite(ctx, step, nil)
	if pending != "" || err != nil {
		return pending, err
	}
	switch step.Action {
	case scaling.Add:
		return "", l.add(ctx, step.Count, step.Zone)
	case scaling.TryPod:
		l.tellStep(ctx, scaling.Trying, "trying a canary")
		if _, err := l.move(ctx, Move{Stage: Canary}); err != nil {
			return "", err
		}
		return "", l.passGate(ctx, "after the canary", afterAFailedCheck)
	case scaling.Hold:
		return "", l.hold(ctx)
	case scaling.AwaitReady:
		l.activity = scaling.Adding
		l.tellWait(ctx, describeUnready(step.Members), time.Now().Add(l.Goal.Policy.ReadyTimeout), step.Members...)
		return fmt.Sprintf("%s to be ready (%s: %s)", names(step.Members), l.What, l.summary()), trouble
	case scaling.AwaitGone:
		l.activity = scaling.Removing
		l.tellWait(ctx, "removed members to go", time.Time{}, step.Members...)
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

// beforeWrite makes sure that a step rests on a current list and that the pool is still this run's, and records the step's progress.
// leaving are the members that the step takes away.
func (l *loop) beforeWrite(ctx context.Context, step scaling.Step, leaving []scaling.Member) (pending string, err error) {
	if step.Action == scaling.Add || len(leaving) > 0 {
		pending, err := l.guard.holdBack(l.What, step, leaving, l.observed.Members)
		if pending != "" || err != nil {
			return pending, err
		}
	}
	progress := l.stamped(step.Progress)
	records := progress != nil && !progress.Equal(l.observed.Progress)
	if err := l.settleBefore(ctx, progress); err != nil {
		return "", err
	}
	onlyWaits := step.Action == scaling.AwaitReady || step.Action == scaling.AwaitGone
	if records || !onlyWaits {
		if err := l.Confirm(ctx); err != nil {
			return "", err
		}
	}
	if records {
		return "", l.record(ctx, progress)
	}
	return "", nil
}

// settleBefore keeps a pause or a soak from beginning while pods are still missing.
func (l *loop) settleBefore(ctx context.Context, next *scaling.Progress) (err error) {
	switch current := l.observed.Progress; {
	case next.In(scaling.Soaking) && !current.In(scaling.Soaking):
		_, err = l.move(ctx, Move{Stage: BeginSoak})
	case next.Rests() && !current.Rests():
		_, err = l.move(ctx, Move{Stage: Settle})
	}
	return err
}

func (l *loop) creating() bool { return l.Goal.Creating && !l.observed.Reached }

func (l *loop) add(ctx context.Context, n int, zone string) error {
	l.tellStep(ctx, scaling.Adding, strings.TrimSuffix(fmt.Sprintf("adding %d in %s", n, zone), " in "))
	members := l.observed.Members
	l.finished, l.observed.Ordered = false, scaling.Live(members)+n
	l.guard.noteGrowth(l.observed.Ordered, l.creating())
	l.history.noteOrdered(n, pick.Count(members, func(m scaling.Member) bool { return m.Unlisted }), time.Now())
	return l.cloud.Add(ctx, n, zone)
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

func describeUnready(members []scaling.Member) string {
	if first := members[0]; first.Detail != "" {
		return fmt.Sprintf("new members to be ready (%s: %s)", first.Name, first.Detail)
	}
	return "new members to be ready"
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
