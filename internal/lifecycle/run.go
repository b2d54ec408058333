package lifecycle

import (
	"context"
	"fmt"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/agenda"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Runs in other processes may work on the same pool, and the clouds have no conditional writes. So a run that
// will add or remove members announces itself on the pool, and reads that back before each step. The newest wins.

const (
	// settlePolls lets the announcement of a run that began at the same moment land.
	settlePolls = 1
	// handoverPolls lets the run that was there before finish the request that it is making.
	handoverPolls = 10
)

// Announcer keeps the announcement of a run on a pool. Its other writes must keep the announcement that they find.
type Announcer interface {
	// Announcement reads the pool directly, since a list may lag.
	Announcement(ctx context.Context) (Announcement, error)
	// Announce writes the run over any older one.
	Announce(ctx context.Context, run ownership.Run) error
	// Withdraw erases the run and any older one.
	Withdraw(ctx context.Context, run ownership.Run) error
}

// Announcement is what a pool says of the runs on it.
type Announcement struct {
	Newest ownership.Run
	// Blank is set if an announcement may be missing with no other run to blame: nothing
	// exists that could bear it, or someone has removed all our marks.
	Blank bool
}

// Overtakes reports whether a run that was announced has to stop: a newer one is there, or has come and gone.
// Drivers ask this too, of the last read before a write.
func (a Announcement) Overtakes(run ownership.Run) bool {
	return run != "" && (a.Newest.Compare(run) > 0 || a.Newest == "" && !a.Blank)
}

// AnnouncementIn reads the announcement among the marks of one object.
func AnnouncementIn(marks ownership.Marks) Announcement {
	return Announcement{Newest: marks.Run, Blank: marks.Owner == ""}
}

// run is one operation's announcement. Its methods do nothing until begin is called.
type run struct {
	pool  Announcer
	job   Job
	turns *drain.Turns
	entry *agenda.Entry
	id    ownership.Run
	// tookOver is set if another run was announced, which may be alive or may have been killed.
	tookOver bool
	// timeLimit is nil unless max_rollout_time applies.
	timeLimit *rollout.TimeLimit
	// cleanups end the watches that the operation has opened.
	cleanups []func()
}

// newRun puts an operation on the agenda of the apply. cleanUp must follow.
func (s *Shared) newRun(pool Remover, job Job, work agenda.Work) *run {
	s.Allow(job)
	described := agenda.Pool{What: job.What, Name: job.Name, Cluster: job.Cluster, Members: func(ctx context.Context) ([]scaling.Member, error) {
		seen, err := pool.Observe(ctx)
		return seen.Members, err
	}}
	if job.Kubernetes != nil {
		described.StartupTaints = job.Kubernetes.StartupTaints
	}
	return &run{pool: pool, job: job, turns: &s.turns, entry: s.agenda.Begin(described, work)}
}

func (r *run) cleanUp(outcome error) {
	for _, cleanup := range r.cleanups {
		cleanup()
	}
	r.entry.End(outcome)
}

// work returns the order for the loop.
func (r *run) work(goal scaling.Goal) rollout.Work {
	return rollout.Work{What: r.job.What, Target: r.job.Target, Goal: goal, Waiter: r.job.Waiter, TimeLimit: r.timeLimit, Confirm: r.confirm}
}

// begin announces the run, and returns once any older one has had time to notice.
func (r *run) begin(ctx context.Context) error {
	found, err := r.pool.Announcement(ctx)
	if err != nil {
		return err
	}
	r.id, r.tookOver = ownership.NewRun(found.Newest, time.Now()), found.Newest != ""
	if err := r.pool.Announce(ctx, r.id); err != nil {
		return err
	}
	polls := 0
	return r.job.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		if polls > 0 {
			// An older run that is just ending may erase the announcement, so a missing one proves nothing yet.
			if err := r.renew(ctx, true); err != nil {
				return "", err
			}
		}
		polls++
		if polls > handoverPolls || polls > settlePolls && !r.tookOver {
			return "", nil
		}
		return "any other run on " + r.job.What + " to stop", nil
	})
}

// confirm returns an ownership.Overtaken if a newer run has announced itself, or has come and gone.
func (r *run) confirm(ctx context.Context) error {
	if r.id == "" {
		return nil
	}
	return r.renew(ctx, false)
}

func (r *run) renew(ctx context.Context, mayBeErased bool) error {
	found, err := r.pool.Announcement(ctx)
	found.Blank = found.Blank || mayBeErased
	switch {
	case err != nil || found.Newest == r.id:
		return err
	case found.Overtakes(r.id):
		return ownership.Overtaken{What: r.job.What, Ended: found.Newest == ""}
	}
	r.tookOver = r.tookOver || found.Newest != ""
	return r.pool.Announce(ctx, r.id)
}

// end withdraws the announcement, and returns the operation's final error. With settled, the pool's members are as configured.
func (r *run) end(ctx context.Context, failure error, settled bool) error {
	if r.id == "" || ownership.IsOvertaken(failure) {
		return failure
	}
	if failure != nil {
		cleanup, cancel := cloudapi.Cleanup(ctx)
		defer cancel()
		ctx = cleanup
		if overtaken := r.confirm(ctx); ownership.IsOvertaken(overtaken) {
			return fmt.Errorf("%w\n\nIt is the likely cause of this failure: %w", overtaken, failure)
		}
	}
	if r.tookOver && !settled {
		return failure // the announcement is all that shows the next plan what a killed run has left
	}
	err := r.pool.Withdraw(ctx, r.id)
	if failure != nil {
		return failure // an announcement that stays only makes the next apply look at the members
	}
	return err
}

// interruptOthers stops a run that is announced, before a destroy. No failure here may block the destroy.
func (r *run) interruptOthers(ctx context.Context) {
	if found, err := r.pool.Announcement(ctx); err == nil && found.Newest != "" {
		_ = r.begin(ctx)
	}
}
