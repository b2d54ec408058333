package lifecycle

import (
	"context"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/agenda"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// checkTaints refuses a new NoExecute taint whose pods could not move. It returns the drain that has to move them first, or nil with no such taint.
func checkTaints[Live any](ctx context.Context, driver Driver[Live], run *run, found work) (*drain.Pool, error) {
	cluster := run.job.Kubernetes
	if cluster == nil || cluster.IsCloudOnly() || found.operation != Update || !slices.ContainsFunc(found.Members, isRunning) {
		return nil, nil
	}
	change, err := cluster.NodeChange(ctx)
	if err != nil || !change.AddsNoExecuteTaint() {
		return nil, err
	}
	run.entry.Become(agenda.Shrinks)
	w := work{Situation: found.Situation, goal: scaling.Goal{Intent: scaling.WithoutSuccessors(scaling.Retaint, found.goal.Policy)}}
	if w.Counted {
		w.Observation, err = driver.Observe(ctx)
		w.Counted = false
	}
	w.Progress = nil
	if err == nil {
		err = w.checkPods(ctx, driver, run)
	}
	return w.drain, err
}

// retaint is Configure for a pool that gets a NoExecute taint. It moves the pods first, and leaves their Nodes cordoned.
func retaint[Live any](ctx context.Context, driver Driver[Live], run *run, w work) (vacated bool, err error) {
	pods, cluster := w.retaint, run.job.Kubernetes
	if err := pods.HoldTurn(ctx); err != nil {
		return false, err
	}
	evicts, err := pods.TaintEvicts(ctx)
	switch {
	case err != nil || !evicts:
	case w.staysOnHold():
		err = cluster.Refuse(problem.Errorf("", "A NoExecute taint would evict pods of "+cluster.What+" at once",
			"They cannot be moved first while its rollout is %s. End the rollout, and add the taint afterwards.", w.Progress.Status.Phase))
	default:
		err = vacate(ctx, pods, run)
		vacated = err == nil
	}
	if err == nil {
		err = configure(ctx, driver, w)
	}
	if err == nil {
		err = pods.AwaitTaint(ctx)
	}
	return vacated, err
}

// reopen lifts the cordons that vacate has left.
func reopen(ctx context.Context, pods *drain.Pool) error {
	ctx, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	_, err := pods.End(ctx, rollout.Outcome{Result: rollout.Failed})
	return err
}
