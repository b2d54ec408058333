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

// checkTaints refuses a new NoExecute taint whose pods could not move. It returns the drain that has to move them first, or nil.
func checkTaints[Live any](ctx context.Context, driver Driver[Live], run *run, found work) (*drain.Pool, error) {
	cluster := run.job.Kubernetes
	if cluster == nil || cluster.IsCloudOnly() || !found.goal.Relabels || !slices.ContainsFunc(found.Members, isRunning) {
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
	evicts := false
	if err == nil {
		evicts, err = w.drain.TaintEvicts(ctx)
	}
	switch {
	case err != nil || !evicts:
		return nil, err
	case found.staysOnHold():
		return nil, cluster.Refuse(problem.Errorf("", "A NoExecute taint would evict pods of "+cluster.What+" at once",
			"They cannot be moved first while its rollout is %s. End the rollout, and add the taint afterwards.", found.Progress.Status.Phase))
	}
	return w.drain, nil
}

// reopen lifts the cordons that vacate has left.
func reopen(ctx context.Context, pods *drain.Pool) error {
	ctx, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	_, err := pods.End(ctx, rollout.Outcome{Result: rollout.Failed})
	return err
}
