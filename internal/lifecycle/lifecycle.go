// Package lifecycle is the order in which a pool of any kind is created, updated and destroyed.
// A kind supplies a Driver, and never calls its own phases. There are no Terraform types here.
package lifecycle

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Operation is what Terraform has asked for.
type Operation int

// The operations.
const (
	Create Operation = iota
	Update
	Delete
)

// Driver carries out one operation on one pool. Live is what a read of that kind of pool returns.
type Driver[Live any] interface {
	rollout.Pool
	Announcer
	// Job makes no request.
	Job() Job
	// Adopt takes over what an unfinished create has left under the pool's name. It is called before a create,
	// and again with late set, since a lagging list may show more by then. It reports whether there is more to do.
	Adopt(ctx context.Context, late bool) (more bool, err error)
	// Members returns the members for a plan, from the reads that the refresh has made.
	Members(ctx context.Context) ([]scaling.Member, error)
	// Check reads the pool and makes every check that can stop the operation. It writes nothing.
	Check(ctx context.Context) (Situation, error)
	// Configure writes the settings that change in place.
	Configure(ctx context.Context) error
	// Settle runs once the members are right, or the rollout is on hold. It deletes what is empty, and clears the marks of finished work.
	Settle(ctx context.Context) error
	// Destroy deletes the pool with no drain, and waits until nothing of it is left.
	Destroy(ctx context.Context) error
	// Conclude ends every operation, even after a timeout or Ctrl-C. It returns what exists, or nil, and the final error.
	Conclude(ctx context.Context, failure error) (*Live, error)
}

// Job describes a driver's work.
type Job struct {
	// What names the pool in messages, like `pool "web"`.
	What string
	// Target is the configured machine type.
	Target string
	Goal   scaling.Goal
	Waiter cloudapi.Waiter
	// Name is the configured name, with the scope in which that is unique. TakesName is set in a create or a rename.
	Name      string
	TakesName bool
	// Queue is the cluster in which the pool needs a turn to replace members, or empty if it needs none.
	Queue string
	// Kubernetes is nil for a pool whose members are not ours to drain.
	Kubernetes *kubenodes.Cluster
	// FallBack is that of rollout.Work.
	FallBack func(failed []scaling.Member) bool
}

func (j Job) cloudDrains() bool { return j.Kubernetes != nil && j.Kubernetes.CloudDrains }

// Situation is a pool as an operation finds it.
type Situation struct {
	rollout.Observation
	// Absent is set when the pool has to be made. Creating is set too when an earlier create has to be finished.
	Absent, Creating bool
	// NeedsRepair is set when an earlier resize has left members that are not ready.
	NeedsRepair bool
	// Interrupted is set when the pool bears the announcement of a run.
	Interrupted bool
	// Changing is set when Configure may start or remove members, so that they have to be looked at again.
	Changing bool
	// Cordoned is set when an earlier apply may have left cordons.
	Cordoned bool
	// Unmanaged is set when the members are not ours to add or remove.
	Unmanaged bool
}

// Shared is what the pools of one run have in common.
type Shared struct {
	Queue *rollout.Queue
	// TimeLimit is nil unless max_rollout_time is set.
	TimeLimit *rollout.TimeLimit
	Claims    ownership.Claims
	// destroying has a key for the Job.Name of each pool that is being destroyed.
	destroying sync.Map
}

// TakeTurn waits for a turn in the queue, if the job needs one. See rollout.Queue.Enter.
func (s *Shared) TakeTurn(ctx context.Context, job Job) (leave func(outcome error), err error) {
	if job.Queue == "" {
		return func(error) {}, nil
	}
	return s.Queue.Enter(ctx, job.Queue, job.What)
}

// Apply creates or updates a pool. It returns what exists afterwards, even with an error. memory may be nil.
func Apply[Live any](ctx context.Context, shared *Shared, driver Driver[Live], operation Operation, memory *rollout.Memory) (*Live, error) {
	job := driver.Job()
	if job.TakesName {
		release, err := shared.Claims.Claim(job.Name, job.What)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	if operation == Create {
		if err := adoptWhenFree(ctx, shared, driver); err != nil {
			return conclude(ctx, driver, err)
		}
	}
	run := &run{pool: driver, job: job}
	if operation == Update && !job.Goal.Policy.Undoes {
		run.timeLimit = shared.TimeLimit
	}
	err := apply(ctx, driver, run, operation, memory)
	return conclude(ctx, driver, run.end(ctx, err, err == nil))
}

func apply[Live any](ctx context.Context, driver Driver[Live], run *run, operation Operation, memory *rollout.Memory) error {
	for more := true; more; {
		work, err := prepare(ctx, driver, run, operation)
		if err != nil {
			return err
		}
		if work.staysOnHold() {
			if err := driver.Hold(ctx); err != nil {
				return err
			}
		}
		if err := driver.Configure(ctx); err != nil {
			return err
		}
		if err := work.moveMembers(ctx, run, memory); err != nil {
			return err
		}
		if !work.Creating {
			break
		}
		more, err = driver.Adopt(ctx, true)
		if err != nil {
			return err
		}
	}
	if err := run.confirm(ctx); err != nil {
		return err
	}
	return driver.Settle(ctx)
}

// work is what is to be done to a pool's members.
type work struct {
	Situation
	goal scaling.Goal
	// pool has Kubernetes around it, if the kind drains that way.
	pool rollout.Pool
}

// ErrNoWayBack stops a rollback that would not lead to the machine that the rollout began with.
var ErrNoWayBack = errors.New("the machine that the rollout began with is not known, or cannot be made again")

// prepare makes every check, and then announces the run if it is to move the members of an existing pool.
func prepare[Live any](ctx context.Context, driver Driver[Live], run *run, operation Operation) (work, error) {
	situation, err := driver.Check(ctx)
	if err != nil {
		return work{}, err
	}
	w := work{Situation: situation, goal: goalFor(run.job.Goal, situation, operation)}
	if w.goal.Policy.Undoes && !w.Progress.WouldUndo(w.Members) {
		return w, ErrNoWayBack
	}
	if w.staysOnHold() {
		return w, nil
	}
	// Missing access, the wrong cluster and pods that could not move show here, before anything has changed.
	err = w.addKubernetes(ctx, driver, run)
	if err != nil || run.id != "" || operation == Create || w.atRest() {
		return w, err
	}
	err = run.begin(ctx)
	if err != nil || !run.tookOver {
		return w, err
	}
	return prepare(ctx, driver, run, operation) // the other run may have changed the pool meanwhile
}

// goalFor adds to the configured goal what the pool's situation asks for.
func goalFor(goal scaling.Goal, situation Situation, operation Operation) scaling.Goal {
	goal.Creating = operation == Create || situation.Absent
	if goal.Creating {
		goal.Policy = goal.Policy.Direct()
	}
	// Members that failed in a killed resize must not be left to the cloud either.
	needsRepair := situation.NeedsRepair || situation.Interrupted && goal.HealsItself && situation.Progress == nil
	goal.HealsItself = goal.HealsItself && !needsRepair
	switch {
	case goal.Patience == scaling.ForNothing && !slices.ContainsFunc(situation.Members, goal.Replaces):
	case situation.Creating || needsRepair:
		goal.Patience = scaling.ForAll
	default:
		goal.Patience = scaling.ForChanges
	}
	return goal
}

func (w *work) addKubernetes(ctx context.Context, pool rollout.Pool, run *run) error {
	w.pool = pool
	if run.job.Kubernetes == nil {
		return nil
	}
	wrapped := kubenodes.Wrap(pool, run.job.Kubernetes, w.goal, w.Cordoned)
	wrapped.WatchDrains(run.confirm, run.job.Waiter)
	w.pool = wrapped
	return wrapped.Check(ctx, w.Observation)
}

// atRest reports a pool whose members need no work, so that a change of settings neither lists nor waits for them.
func (w *work) atRest() bool {
	step := scaling.Next(scaling.Observed{Members: w.Members, Progress: w.Progress}, w.goal)
	unfinished := w.Creating || w.NeedsRepair || w.Interrupted || w.Cordoned
	idle := step.Action == scaling.Done || step.Action == scaling.Hold && scaling.StillRests(w.Members, w.Progress, w.goal)
	return w.Unmanaged || idle && !unfinished && !w.Changing
}

// staysOnHold reports a paused or soaking rollout during which only settings change. That needs no Kubernetes.
func (w *work) staysOnHold() bool { return w.Progress.Rests() && w.atRest() }

func (w *work) moveMembers(ctx context.Context, run *run, memory *rollout.Memory) error {
	if w.atRest() {
		return nil
	}
	return rollout.Run(ctx, w.pool, rollout.Work{
		What: run.job.What, Target: run.job.Target, Goal: w.goal, Waiter: run.job.Waiter,
		Rested: w.Progress.Rests(), TimeLimit: run.timeLimit, Memory: memory, Confirm: run.confirm, FallBack: run.job.FallBack,
	})
}

// Destroy deletes a pool, after draining and removing its members if drain is set.
func Destroy[Live any](ctx context.Context, shared *Shared, driver Driver[Live], drain bool) error {
	run := &run{pool: driver, job: driver.Job()}
	done := shared.noteDestroy(run.job)
	defer done()

	var err error
	if drain && (!run.job.Goal.Policy.CloudOnly || run.job.cloudDrains()) {
		err = drainAll(ctx, driver, run)
	} else {
		run.interruptOthers(ctx)
	}
	if err == nil {
		err = driver.Destroy(ctx)
	}
	if err != nil {
		err = run.end(ctx, err, false)
	}
	_, err = conclude(ctx, driver, err)
	return err
}

func drainAll[Live any](ctx context.Context, driver Driver[Live], run *run) error {
	job := run.job
	situation, err := driver.Check(ctx)
	if err != nil {
		return err
	}
	if situation.Unmanaged || len(situation.Members) == 0 {
		return nil
	}
	if job.Kubernetes != nil && !job.cloudDrains() {
		available, err := job.Kubernetes.Available(ctx)
		if err != nil {
			return err
		}
		if !available {
			return problem.Errorf("", "drain_on_destroy needs Kubernetes",
				"Set `kubernetes` on the provider. To destroy %s with no drain, first apply drain_on_destroy = false.", job.What)
		}
	}
	w := work{Situation: situation, goal: scaling.Goal{Size: scaling.Fixed(0), Policy: job.Goal.Policy, HealsItself: true}}
	w.goal.Policy.Strategy = scaling.Manual // nothing is replaced
	if err := w.addKubernetes(ctx, driver, run); err != nil {
		return err
	}
	if err := run.begin(ctx); err != nil {
		return err
	}
	return w.moveMembers(ctx, run, nil)
}

// Remover is the part of a Driver that RemoveOnce needs.
type Remover interface {
	rollout.Pool
	Announcer
}

// RemoveOnce drains and removes some of a pool's members outside any apply, and waits until they have gone.
func RemoveOnce(ctx context.Context, pool Remover, job Job, members, batch []scaling.Member) error {
	run := &run{pool: pool, job: job}
	w := work{Situation: Situation{Observation: rollout.Observation{Members: members}}, goal: scaling.Goal{Policy: job.Goal.Policy}}
	w.goal.Policy.Strategy = scaling.Manual // nothing is replaced
	if err := w.addKubernetes(ctx, pool, run); err != nil {
		return err
	}
	err := run.begin(ctx)
	if cloudapi.IsForbidden(err) {
		// A key that may only remove members cannot announce itself.
		run.id, err = "", nil
	}
	if err == nil {
		err = w.remove(ctx, job, batch)
	}
	return run.end(ctx, err, false)
}

func (w *work) remove(ctx context.Context, job Job, batch []scaling.Member) error {
	pool := w.pool
	err := pool.Remove(ctx, batch)
	if ownership.IsOvertaken(err) {
		return err
	}
	if err != nil {
		cleanup, cancel := cloudapi.Cleanup(ctx)
		defer cancel()
		return errors.Join(err, pool.Abandon(cleanup, false))
	}
	inBatch := func(m scaling.Member) bool {
		return slices.ContainsFunc(batch, func(removed scaling.Member) bool { return removed.ID == m.ID })
	}
	return job.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		seen, err := rollout.Look(ctx, pool)
		if err == nil && slices.ContainsFunc(seen.Members, inBatch) {
			return "the removed members of " + job.What + " to go", nil
		}
		return seen.Unsettled, err
	})
}

func conclude[Live any](ctx context.Context, driver Driver[Live], failure error) (*Live, error) {
	cleanup, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	return driver.Conclude(cleanup, failure)
}
