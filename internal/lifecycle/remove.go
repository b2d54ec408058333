package lifecycle

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/agenda"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// firstContact is how long a destroy gives the API server to answer, since the cluster may have gone already.
const firstContact = 3 * time.Second

// Destroy moves a pool's pods, as far as the job's cause asks for that, and deletes the pool.
func Destroy[Live any](ctx context.Context, shared *Shared, driver Driver[Live]) (err error) {
	run := shared.newRun(driver, driver.Job(), agenda.Leaves)
	defer func() { run.cleanUp(err) }()
	done := shared.noteDestroy(run.job)
	defer done()

	switch goal := run.job.Goal; {
	case run.job.Kubernetes == nil:
	case goal.Cause == scaling.Removal || goal.MustDrain:
		err = moveAllPods(ctx, driver, run)
	default:
		err = movePodsThatHaveRoom(ctx, driver, run)
	}
	if err == nil && run.id == "" {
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

// moveAllPods fails, and leaves the pool serving, unless its pods all move or their outage is allowed.
func moveAllPods[Live any](ctx context.Context, driver Driver[Live], run *run) error {
	cluster := run.job.Kubernetes
	if run.job.Goal.Cause == scaling.Removal {
		if err := run.awaitEarlierWork(ctx); err != nil {
			return err
		}
	}
	w, err := readLeavingPool(ctx, driver, run)
	if err != nil || !slices.ContainsFunc(w.Members, isRunning) {
		return err
	}
	cluster.HasNeverServed = w.Creating
	if err := w.checkPods(ctx, driver, run); err != nil {
		return err
	}
	if cluster.Client() == nil && (!cluster.CloudDrains || w.Creating) {
		return nil
	}
	if err := run.begin(ctx); err != nil {
		return err
	}
	if w.drain.Abandons() {
		return vacate(ctx, w.drain, run)
	}
	return w.moveMembers(ctx, driver, run, nil)
}

// movePodsThatHaveRoom is for a destroy, which only Ctrl-C and a newer run can stop.
func movePodsThatHaveRoom[Live any](ctx context.Context, driver Driver[Live], run *run) error {
	cluster := run.job.Kubernetes
	if !run.reachesKubernetes(ctx) {
		run.entry.NoteDeparture(nil, false)
		return nil
	}
	hasElsewhere := false
	w, err := readLeavingPool(ctx, driver, run)
	if err == nil && slices.ContainsFunc(w.Members, isRunning) {
		w.openPods(run)
		hasElsewhere, err = w.drain.HasElsewhere(ctx, w.Observation)
	}
	if err == nil && hasElsewhere {
		err = run.begin(ctx)
		if err == nil {
			err = vacate(ctx, w.drain, run)
		}
	}
	if err == nil && w.drain != nil {
		w.drain.WarnOfStranded(ctx)
	}
	if err == nil || ctx.Err() != nil || ownership.IsOvertaken(err) {
		return err
	}
	cluster.Warn(problem.Warnf("", "The pods of "+cluster.What+" were not all moved", "%v\n\nA destroy goes on all the same.", err))
	return nil
}

func (r *run) reachesKubernetes(ctx context.Context) bool {
	// A deadline would also shorten the life of a credential that is made for this context.
	brief, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(firstContact, cancel).Stop()
	nodes, err := r.job.Kubernetes.Ready(brief)
	if err != nil {
		tflog.Info(ctx, r.job.What+": destroying with no drain: "+err.Error())
	}
	return nodes != nil
}

// awaitEarlierWork lets the other pools of the cluster be created, grown, rolled and shrunk first.
func (r *run) awaitEarlierWork(ctx context.Context) error {
	// Terraform plans a resource once more before it creates or updates it.
	replanning := max(agenda.Together, 2*r.job.Waiter.FirstInterval())
	return r.job.Waiter.Until(ctx, func(context.Context) (string, error) {
		if ahead := r.entry.Ahead(); ahead != "" {
			return "the change to " + ahead + " to end", nil
		}
		if r.entry.Age() < replanning {
			return "the other changes of this apply to begin", nil
		}
		return "", nil
	})
}

// readLeavingPool returns the work that takes a pool to no members, and tells the other pools which machines go.
func readLeavingPool[Live any](ctx context.Context, driver Driver[Live], run *run) (work, error) {
	situation, err := driver.Check(ctx)
	if err == nil && situation.Counted && len(situation.Members) > 0 {
		situation.Observation, err = driver.Observe(ctx)
		situation.Counted = false
	}
	cluster := run.job.Kubernetes
	run.entry.NoteDeparture(situation.Members, !cluster.AllowsOutage && !cluster.IsCloudOnly())
	return work{Situation: situation, goal: scaling.Goal{Intent: run.job.Goal.Intent, Size: scaling.Fixed(0), HealsItself: true}}, err
}

// vacate moves pods off all the members, which stay and are left cordoned. After a failure they take pods again.
func vacate(ctx context.Context, pods *drain.Pool, run *run) error {
	err := rollout.Vacate(ctx, pods, run.work(run.job.Goal), pods.Members())
	if err == nil || ownership.IsOvertaken(err) {
		return err
	}
	return errors.Join(err, reopen(ctx, pods))
}

func isRunning(m scaling.Member) bool { return m.State == scaling.Ready }
