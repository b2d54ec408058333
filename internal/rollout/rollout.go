// Package rollout is the one loop that resizes a pool of any kind and replaces
// its members. scaling.Next decides each step; a Pool carries it out.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Pool adapts one kind of pool to the loop. Calls never overlap.
type Pool interface {
	// Observe reads the pool afresh. Even when lists lag, it must show all that
	// Add has made, and show what Remove has taken as Leaving or not at all.
	Observe(ctx context.Context) (Observation, error)
	// Record notes the starting count. Observe must give it back from now on, and
	// it must be in the cloud by the time that any member has been added or removed.
	Record(ctx context.Context, start int) error
	// Add orders n members of the configured machine. It need not wait for them.
	Add(ctx context.Context, n int) error
	// Remove drains and deletes members. It may return while they are still Leaving.
	Remove(ctx context.Context, members []scaling.Member) error
	// Finish ends a rollout: it erases the starting count and whatever else the rollout set up.
	Finish(ctx context.Context) error
	// Abandon follows any failure: it uncordons what stays and leaves the pool able to autoscale.
	Abandon(ctx context.Context) error
}

// Observation is one look at a pool.
type Observation struct {
	Members []scaling.Member
	// Start is the recorded starting count of an unfinished rollout.
	Start *int
	// Unsettled completes "waiting for ..." when the look cannot be acted on.
	Unsettled string
	// Trouble is the cloud's word that members will not become ready. It ends a wait for them.
	Trouble error
}

const (
	// lagPolls is how many polls a list may take to show what the cloud already knows.
	lagPolls = 30
	// unlistedPolls is five minutes of adaptive polling. Kapsule has taken 81 seconds to list a node.
	unlistedPolls = 180
	// maxRepeats bounds how often a step that changes nothing is tried.
	maxRepeats = 3
)

// Run takes the pool to the goal. what names it in logs and errors, like `pool "web"`.
func Run(ctx context.Context, waiter cloudapi.Waiter, what string, pool Pool, goal scaling.Goal) error {
	l := &loop{what: what, pool: pool, goal: goal, history: history{policy: goal.Policy}}
	// A failed step ends the run: only failed looks are the waiter's to bear.
	var stepErr error
	err := waiter.Until(ctx, func(ctx context.Context) (string, error) {
		for {
			seen, err := pool.Observe(ctx)
			if err != nil || seen.Unsettled != "" {
				return seen.Unsettled, err
			}
			var next outcome
			if next, stepErr = l.step(ctx, seen); !next.lookAgain {
				return next.pending, nil
			}
		}
	})
	if err = errors.Join(err, stepErr); err == nil {
		return nil
	}
	if l.rolling && goal.Policy.MaxSurge.Value > 0 && cloudapi.IsQuota(err) {
		err = fmt.Errorf("%w\n\nA rollout adds members before it removes any. Raise that quota, or set rollout.max_surge = 0 and rollout.max_unavailable = 1 to remove one first", err)
	}
	if cloudapi.HasType(err, "out_of_stock") {
		err = fmt.Errorf("%w\n\nThe type is out of stock in that zone. Apply again later, or choose another node_type", err)
	}
	cleanup, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	if abandonErr := pool.Abandon(cleanup); abandonErr != nil {
		return fmt.Errorf("%w\n\nPutting %s back in order failed too: %w", err, what, abandonErr)
	}
	return err
}

type loop struct {
	what    string
	pool    Pool
	goal    scaling.Goal
	history history
	ordered int
	rolling bool
	// lastWrite describes the last step and the pool before it, to notice a step with no effect.
	lastWrite   string
	sinceWrite  int
	repeats     int
	unlistedFor int
}

// outcome is empty when the run is over.
type outcome struct {
	lookAgain bool
	pending   string
}

func (l *loop) step(ctx context.Context, seen Observation) (outcome, error) {
	first := l.history.empty()
	members := l.history.annotate(seen, time.Now())
	live := pick.Count(members, func(m scaling.Member) bool { return m.State != scaling.Leaving })
	if first && l.goal.Patience == scaling.ForAll {
		l.ordered = l.goal.Size.Target(live)
	}
	l.rolling = seen.Start != nil
	step := scaling.Next(scaling.Observed{Members: members, Start: seen.Start, Ordered: l.ordered}, l.goal)
	progress := l.progress(members, seen.Start)

	switch step.Action {
	case scaling.Done:
		return outcome{}, nil
	case scaling.Broken:
		return outcome{}, l.brokenError(step.Members)
	case scaling.NoRoom:
		return outcome{}, l.goal.Policy.CheckRoom(max(step.Count, 1))[0]
	case scaling.AwaitReady:
		if seen.Trouble != nil {
			return outcome{}, seen.Trouble
		}
		return outcome{pending: fmt.Sprintf("%s to be ready (%s)", names(step.Members), progress)}, nil
	case scaling.AwaitGone:
		return outcome{pending: fmt.Sprintf("%s to drain and go (%s)", names(step.Members), progress)}, nil
	}
	if pending, err := l.holdBack(step, seen); pending != "" || err != nil {
		return outcome{pending: pending}, err
	}

	var err error
	switch step.Action {
	case scaling.Record:
		err = l.pool.Record(ctx, step.Count)
	case scaling.Add:
		tflog.Info(ctx, fmt.Sprintf("%s, adding %d", progress, step.Count))
		l.ordered = live + step.Count
		err = l.pool.Add(ctx, step.Count)
	case scaling.Remove:
		tflog.Info(ctx, fmt.Sprintf("%s, draining %s", progress, names(step.Members)))
		l.history.markRemoved(step.Members)
		err = l.pool.Remove(ctx, step.Members)
	default:
		tflog.Info(ctx, progress)
		return outcome{}, l.pool.Finish(ctx)
	}
	return outcome{lookAgain: err == nil}, err
}

// holdBack delays a write that a lagging list may have provoked.
func (l *loop) holdBack(step scaling.Step, seen Observation) (pending string, err error) {
	// An unlisted member can only be removed by number, which would take a
	// serving one undrained if the list is merely late, or if the size has yet
	// to drop for one that is leaving.
	patience := 0
	for _, m := range step.Members {
		switch {
		case m.Unlisted && m.State == scaling.Failed:
			patience = max(patience, lagPolls)
		case m.Unlisted:
			patience = unlistedPolls
		}
	}
	if patience == 0 || pick.Count(seen.Members, func(m scaling.Member) bool { return m.State == scaling.Leaving }) > 0 {
		l.unlistedFor = 0
	}
	if l.unlistedFor++; l.unlistedFor < patience {
		return "the members of " + l.what + " to match its size", nil
	}

	write := fmt.Sprint(step.Action, step.Count, names(step.Members))
	for _, m := range seen.Members {
		write += " " + m.ID
	}
	if write != l.lastWrite {
		l.lastWrite, l.sinceWrite, l.repeats = write, 0, 0
		return "", nil
	}
	if l.sinceWrite++; l.sinceWrite < lagPolls {
		return "the last change to " + l.what + " to show", nil
	}
	if l.sinceWrite, l.repeats = 0, l.repeats+1; l.repeats >= maxRepeats {
		return "", fmt.Errorf("the cloud accepts changes to the size of %s, but they do not last; something else may be resizing it", l.what)
	}
	return "", nil
}

func (l *loop) progress(members []scaling.Member, start *int) string {
	if start == nil {
		ready := pick.Count(members, func(m scaling.Member) bool { return m.State == scaling.Ready })
		return fmt.Sprintf("%s: %d of %d ready", l.what, ready, len(members))
	}
	total := l.goal.Size.Target(*start)
	old := pick.Count(members, func(m scaling.Member) bool { return m.Outdated })
	return fmt.Sprintf("%s: %d of %d replaced", l.what, max(total-old, 0), total)
}

func (l *loop) brokenError(members []scaling.Member) error {
	first := members[0]
	cause := "failed"
	if first.State != scaling.Failed {
		cause = fmt.Sprintf("was not ready within %s (rollout.ready_timeout)", l.goal.Policy.ReadyTimeout)
	}
	if first.Detail != "" {
		cause += ": " + first.Detail
	}
	if len(members) > 1 {
		cause += fmt.Sprintf("; so did %s", problem.Count(len(members)-1, "other"))
	}
	err := fmt.Errorf("new member %s of %s %s", first.Name, l.what, cause)
	if first.OverQuota {
		return cloudapi.AsQuota(err)
	}
	return err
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
