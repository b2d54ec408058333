package lifecycle

import (
	"context"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Destroy deletes a pool, after draining and removing its members if drains is set.
func Destroy[Live any](ctx context.Context, shared *Shared, driver Driver[Live], drains bool) error {
	run := &run{pool: driver, job: driver.Job(), turns: &shared.turns}
	defer run.cleanUp()
	done := shared.noteDestroy(run.job)
	defer done()

	var err error
	if drains && (!run.job.Goal.Policy.CloudOnly || run.job.cloudDrains()) {
		err = drainAll(ctx, driver, run)
	} else {
		run.interruptOthers(ctx)
	}
	if err == nil {
		err = rollout.Delete(ctx, driver, rollout.Work{What: run.job.What, Goal: run.job.Goal})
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
	w := work{Situation: situation, goal: scaling.Goal{Intent: job.Goal.Intent, Size: scaling.Fixed(0), HealsItself: true}}
	if err := w.checkPods(ctx, driver, run); err != nil {
		return err
	}
	if err := run.begin(ctx); err != nil {
		return err
	}
	return w.moveMembers(ctx, driver, run, nil)
}

// Remover is the part of a Driver that Retire needs.
type Remover interface {
	rollout.Cloud
	Announcer
}

// Retire drains and removes some of a pool's members outside any apply, and waits until they have gone.
func Retire(ctx context.Context, pool Remover, job Job, members, chosen []scaling.Member) error {
	// An action has waited in the cluster's queue, so it shares no turns.
	run := &run{pool: pool, job: job, turns: &drain.Turns{}}
	defer run.cleanUp()
	w := work{Situation: Situation{Observation: rollout.Observation{Members: members}}, goal: scaling.Goal{Intent: job.Goal.Intent}}
	if err := w.checkPods(ctx, pool, run); err != nil {
		return err
	}
	err := run.begin(ctx)
	if cloudapi.IsForbidden(err) {
		// A key that may only remove members cannot announce itself.
		run.id, err = "", nil
	}
	if err == nil {
		err = rollout.Retire(ctx, pool, w.pods, run.work(w.goal), chosen)
	}
	return run.end(ctx, err, false)
}
