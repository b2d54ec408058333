// Package lifecycle is the order in which a pool of any kind is created, updated and destroyed.
// A kind supplies a Driver, and never calls its own phases. There are no Terraform types here.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/agenda"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/gates"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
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
	rollout.Cloud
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
	// Queue is the cluster in which the pool needs a turn to replace members. It is empty for a pool that must not wait for others.
	Queue string
	// Cluster is the one that the members join. It is empty if they are no Nodes.
	Cluster string
	// Kubernetes is nil for a pool whose members are not ours to drain.
	Kubernetes *kubenodes.Cluster
}

// Queues reports a job that needs a turn among its cluster's rollouts.
func (j Job) Queues() bool { return j.Queue != "" && j.Goal.Rolls() }

// Situation is a pool as an operation finds it.
type Situation struct {
	rollout.Observation
	// Counted is set if the members stand for a count, and have no identity.
	Counted bool
	// Swapped is set if the pool is not the one that the plan saw: it has been deleted or replaced since.
	Swapped bool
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
	// Outages is allow_outage.
	Outages scaling.Outages
	turns   drain.Turns
	agenda  agenda.Agenda
	// destroying has a key for the Job.Name of each pool that is being destroyed.
	destroying sync.Map
}

// Allow applies allow_outage to a job.
func (s *Shared) Allow(job Job) {
	if cluster := job.Kubernetes; cluster != nil {
		cluster.AllowsOutage = cluster.AllowsOutage || s.Outages.Allow(cluster.Names...)
	}
}

// TakeTurn waits for a turn in the queue, if the job needs one. See rollout.Queue.Enter.
func (s *Shared) TakeTurn(ctx context.Context, job Job) (leave func(outcome error), err error) {
	if !job.Queues() {
		return func(error) {}, nil
	}
	return s.Queue.Enter(ctx, job.Queue, job.What)
}

// Apply creates or updates a pool. It returns what exists afterwards, even with an error. memory may be nil.
func Apply[Live any](ctx context.Context, shared *Shared, driver Driver[Live], operation Operation, memory *rollout.Memory) (_ *Live, err error) {
	job := driver.Job()
	run := shared.newRun(driver, job, agenda.Adds)
	defer func() { run.cleanUp(err) }()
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
	if operation == Update && job.Goal.Cause != scaling.Rollback {
		run.timeLimit = shared.TimeLimit
	}
	err = apply(ctx, driver, run, operation, memory)
	return conclude(ctx, driver, run.end(ctx, err, err == nil))
}

func apply[Live any](ctx context.Context, driver Driver[Live], run *run, operation Operation, memory *rollout.Memory) error {
	w, err := prepare(ctx, driver, run, operation)
	if err != nil {
		return err
	}
	vacated := false
	if w.retaint == nil {
		err = configure(ctx, driver, w)
	} else {
		vacated, err = retaint(ctx, driver, run, w)
	}
	if err == nil {
		err = converge(ctx, driver, run, w, memory)
	}
	if vacated {
		err = errors.Join(err, reopen(ctx, w.retaint))
	}
	return err
}

// configure writes the settings that change in place.
func configure[Live any](ctx context.Context, driver Driver[Live], w work) error {
	if w.staysOnHold() {
		if err := driver.End(ctx, rollout.Outcome{Result: rollout.OnHold}); err != nil {
			return err
		}
	}
	return driver.Configure(ctx)
}

// converge brings the members to the goal. A create goes round again for what it adopts late.
func converge[Live any](ctx context.Context, driver Driver[Live], run *run, w work, memory *rollout.Memory) (err error) {
	if err := w.moveMembers(ctx, driver, run, memory); err != nil {
		return err
	}
	more := false
	if w.Creating {
		more, err = driver.Adopt(ctx, true)
	}
	if err != nil {
		return err
	}
	if more {
		return apply(ctx, driver, run, w.operation, memory)
	}
	if err := run.confirm(ctx); err != nil {
		return err
	}
	return driver.Settle(ctx)
}

// work is what is to be done to a pool's members.
type work struct {
	Situation
	operation Operation
	goal      scaling.Goal
	// drain is nil unless the members are ours to drain.
	drain *drain.Pool
	// retaint is nil unless the pool gets a NoExecute taint.
	retaint *drain.Pool
	// gate is nil unless the work has checks to pass.
	gate rollout.Gate
}

// ErrNoWayBack stops a rollback that would not lead to the machine that the rollout began with.
var ErrNoWayBack = errors.New("the machine that the rollout began with is not known, or cannot be made again")

// prepare makes every check, and then announces the run if it is to move the members of an existing pool.
func prepare[Live any](ctx context.Context, driver Driver[Live], run *run, operation Operation) (work, error) {
	situation, err := driver.Check(ctx)
	if err != nil {
		return work{}, err
	}
	w := work{Situation: situation, operation: operation, goal: goalFor(run.job.Goal, situation, operation)}
	if w.Swapped || (!w.Unmanaged && w.goal.IsStale(w.Members, w.Progress)) {
		return w, fmt.Errorf("%s was changed after this plan was made, so nothing was done; plan again", run.job.What)
	}
	if w.goal.Cause == scaling.Rollback && !w.Progress.WouldUndo(w.Members) {
		return w, ErrNoWayBack
	}
	w.tellAgenda(run.entry)
	w.retaint, err = checkTaints(ctx, driver, run, w)
	if err != nil || w.staysOnHold() {
		return w, err
	}
	// Missing access, the wrong cluster and pods that could not move show here, before anything has changed.
	err = w.checkPods(ctx, driver, run)
	if err == nil {
		err = w.passGate(ctx, run)
	}
	if err != nil || run.id != "" || operation == Create || (w.atRest() && w.retaint == nil) {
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

// tellAgenda says what the work does to the room for pods.
func (w *work) tellAgenda(entry *agenda.Entry) {
	switch {
	case kubenodes.ReplacesMembers(w.Observation, w.goal):
		entry.Become(agenda.Rolls)
	case kubenodes.TakesMembersAway(w.Observation, w.goal):
		entry.Become(agenda.Shrinks)
	case w.goal.Creating || w.goal.Target(w.Members) > scaling.Live(w.Members):
		entry.NoteGrowth(w.goal.Creating)
	}
}

// openPods sets up the operation's drain.
func (w *work) openPods(run *run) {
	inherited := kubenodes.NoCordons
	if w.Cordoned {
		inherited = kubenodes.Cordons
	} else if w.Interrupted {
		inherited = kubenodes.MaybeCordons
	}
	w.drain = drain.New(run.job.Kubernetes, drain.Apply{Turns: run.turns, Entry: run.entry, Waiter: run.job.Waiter}, w.goal, inherited)
	run.cleanups = append(run.cleanups, w.drain.Close)
}

// checkPods sets up the operation's drain, and makes the checks that come before the first write.
func (w *work) checkPods(ctx context.Context, cloud rollout.Cloud, run *run) (err error) {
	if run.job.Kubernetes == nil {
		return nil
	}
	w.openPods(run)
	seen := w.Observation
	if w.Counted && !kubenodes.TakesMembersAway(seen, w.goal) {
		return nil
	}
	if w.Counted {
		seen, err = cloud.Observe(ctx)
		if err != nil {
			return err
		}
	}
	return w.drain.Check(ctx, seen)
}

// passGate sets up rollout.checks for an update that moves pods, and waits until they pass.
func (w *work) passGate(ctx context.Context, run *run) error {
	checks := w.goal.Policy.Checks
	movesPods := w.retaint != nil || kubenodes.EvictsPods(w.Observation, w.goal)
	goesBack := w.goal.Retreats() || scaling.GoesBack(w.Members, w.Progress)
	if len(checks) == 0 || w.operation != Update || w.drain == nil || !movesPods || goesBack {
		return nil
	}
	w.gate = func(ctx context.Context) []rollout.FailedCheck {
		return gates.Evaluate(ctx, checks, run.job.Kubernetes.Client())
	}
	order := run.work(w.goal)
	order.Gate = w.gate
	return rollout.PassGate(ctx, w.drain, order)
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

func (w *work) moveMembers(ctx context.Context, cloud rollout.Cloud, run *run, memory *rollout.Memory) error {
	if w.atRest() {
		return nil
	}
	order := run.work(w.goal)
	order.Rested, order.Memory, order.Gate = w.Progress.Rests(), memory, w.gate
	if w.drain == nil {
		return rollout.Run(ctx, cloud, rollout.NoPods{}, order)
	}
	return rollout.Run(ctx, cloud, w.drain, order)
}

func conclude[Live any](ctx context.Context, driver Driver[Live], failure error) (*Live, error) {
	cleanup, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	return driver.Conclude(cleanup, failure)
}
