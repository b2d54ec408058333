// Package lifecycle is the order in which a pool of any kind is created, updated and destroyed.
// A kind supplies a Driver, and never calls its own phases. There are no Terraform types here.
package lifecycle

import (
	"context"
	"errors"
	"slices"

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
	// Job makes no request.
	Job() Job
	// Adopt takes over what an unfinished create has left under the pool's name. It is called before a create,
	// and again with late set, since a lagging list may show more by then. It reports whether there is more to do.
	Adopt(ctx context.Context, late bool) (more bool, err error)
	// Check reads the pool and makes every check that can stop the operation. It writes nothing.
	Check(ctx context.Context) (Situation, error)
	// Configure writes the settings that change in place.
	Configure(ctx context.Context) error
	// Settle runs once the members are right. It deletes what is empty, and clears the marks of unfinished work.
	Settle(ctx context.Context) error
	// Destroy deletes the pool with no drain, and waits until nothing of it is left.
	Destroy(ctx context.Context) error
	// Conclude ends every operation, even after a timeout or Ctrl-C. It returns what exists, or nil, and the final error.
	Conclude(ctx context.Context, failure error) (*Live, error)
}

// Job describes a driver's work.
type Job struct {
	// What names the pool in messages, like `pool "web"`.
	What   string
	Goal   scaling.Goal
	Waiter cloudapi.Waiter
	// NewName is set when the pool takes a name, with the scope in which that is unique.
	NewName string
	// Queue is the cluster in which the pool needs a turn to replace members, or empty if it needs none.
	Queue string
	// Kubernetes is nil for a kind whose cloud drains by itself.
	Kubernetes *kubenodes.Cluster
}

// Situation is a pool as an operation finds it.
type Situation struct {
	rollout.Observation
	// Absent is set when the pool has to be made. Creating is set too when an earlier create has to be finished.
	Absent, Creating bool
	// NeedsRepair is set when an earlier resize has left members that are not ready.
	NeedsRepair bool
	// Changing is set when Configure may start or remove members, so that they have to be looked at again.
	Changing bool
	// Cordoned is set when an earlier apply may have left cordons.
	Cordoned bool
	// Unmanaged is set when the members are not ours to add or remove.
	Unmanaged bool
}

// Shared is what the pools of one run have in common.
type Shared struct {
	Queue  *rollout.Queue
	Claims ownership.Claims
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
	if job := driver.Job(); job.NewName != "" {
		release, err := shared.Claims.Claim(job.NewName, job.What)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	return conclude(ctx, driver, apply(ctx, driver, operation, memory))
}

func apply[Live any](ctx context.Context, driver Driver[Live], operation Operation, memory *rollout.Memory) error {
	if operation == Create {
		if _, err := driver.Adopt(ctx, false); err != nil {
			return err
		}
	}
	for more := true; more; {
		situation, err := driver.Check(ctx)
		if err != nil {
			return err
		}
		if err := converge(ctx, driver, situation, goalFor(driver.Job().Goal, situation, operation), memory); err != nil {
			return err
		}
		if !situation.Creating {
			break
		}
		more, err = driver.Adopt(ctx, true)
		if err != nil {
			return err
		}
	}
	return driver.Settle(ctx)
}

// goalFor adds to the configured goal what the pool's situation asks for.
func goalFor(goal scaling.Goal, situation Situation, operation Operation) scaling.Goal {
	goal.Creating = operation == Create || situation.Absent
	goal.HealsItself = goal.HealsItself && !situation.NeedsRepair
	switch {
	case goal.Patience == scaling.ForNothing && !slices.ContainsFunc(situation.Members, goal.Replaces):
	case situation.Creating || situation.NeedsRepair:
		goal.Patience = scaling.ForAll
	default:
		goal.Patience = scaling.ForChanges
	}
	return goal
}

// converge gives the pool its settings, and then the right members.
func converge[Live any](ctx context.Context, driver Driver[Live], situation Situation, goal scaling.Goal, memory *rollout.Memory) error {
	job := driver.Job()
	// Missing access and the wrong cluster show here, before anything has changed.
	pool, err := withKubernetes(ctx, driver, job.Kubernetes, situation, goal)
	if err != nil {
		return err
	}
	if err := driver.Configure(ctx); err != nil {
		return err
	}
	if situation.Unmanaged || atRest(situation, goal) {
		return nil
	}
	return rollout.Run(ctx, pool, rollout.Work{What: job.What, Goal: goal, Waiter: job.Waiter, Memory: memory})
}

func withKubernetes(ctx context.Context, pool rollout.Pool, cluster *kubenodes.Cluster, situation Situation, goal scaling.Goal) (rollout.Pool, error) {
	if cluster == nil {
		return pool, nil
	}
	wrapped := kubenodes.Wrap(pool, cluster, goal, situation.Cordoned)
	return wrapped, wrapped.Check(ctx, situation.Observation)
}

// atRest reports a pool whose members need no work, so that a change of settings neither lists nor waits for them.
func atRest(situation Situation, goal scaling.Goal) bool {
	step := scaling.Next(scaling.Observed{Members: situation.Members, Progress: situation.Progress}, goal)
	return step.Action == scaling.Done && !situation.Creating && !situation.NeedsRepair && !situation.Cordoned && !situation.Changing
}

// Destroy deletes a pool, after draining and removing its members if drain is set.
func Destroy[Live any](ctx context.Context, driver Driver[Live], drain bool) error {
	_, err := conclude(ctx, driver, destroy(ctx, driver, drain))
	return err
}

func destroy[Live any](ctx context.Context, driver Driver[Live], drain bool) error {
	job := driver.Job()
	if !drain || job.Goal.Policy.CloudOnly {
		return driver.Destroy(ctx)
	}
	situation, err := driver.Check(ctx)
	if err != nil {
		return err
	}
	if situation.Unmanaged || len(situation.Members) == 0 {
		return driver.Destroy(ctx)
	}
	if job.Kubernetes != nil {
		available, err := job.Kubernetes.Available(ctx)
		if err != nil {
			return err
		}
		if !available {
			return problem.Errorf("", "drain_on_destroy needs Kubernetes",
				"Set `kubernetes` on the provider. To destroy %s with no drain, first apply drain_on_destroy = false.", job.What)
		}
	}
	goal := scaling.Goal{Size: scaling.Fixed(0), Policy: job.Goal.Policy, HealsItself: true}
	goal.Policy.Strategy = scaling.Manual // nothing is replaced
	pool, err := withKubernetes(ctx, driver, job.Kubernetes, situation, goal)
	if err != nil {
		return err
	}
	if err := rollout.Run(ctx, pool, rollout.Work{What: job.What, Goal: goal, Waiter: job.Waiter}); err != nil {
		return err
	}
	return driver.Destroy(ctx)
}

// RemoveOnce drains and removes some of a pool's members outside any apply, and waits until they have gone.
func RemoveOnce(ctx context.Context, inner rollout.Pool, job Job, members, batch []scaling.Member) error {
	situation := Situation{Observation: rollout.Observation{Members: members}}
	goal := scaling.Goal{Policy: job.Goal.Policy}
	goal.Policy.Strategy = scaling.Manual // nothing is replaced
	pool, err := withKubernetes(ctx, inner, job.Kubernetes, situation, goal)
	if err == nil {
		err = pool.Remove(ctx, batch)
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
