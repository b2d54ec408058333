package pools

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// traitArguments set the labels and taints of Nodes.
var traitArguments = []string{"labels", "taints", "tags"}

func changesAny(plan tfsdk.Plan, state tfsdk.State, names ...string) bool {
	changed := changedArguments(plan.Raw, state)
	return slices.ContainsFunc(names, func(name string) bool { return changed[name].Type() != nil })
}

// previewPods warns of what an update will do to pods. A plan that moves no member, and changes no label or taint, asks nothing.
func (r *Resource[P, Live, S]) previewPods(ctx context.Context, p *Planner, cloud Cloud[P, Live, S], change Change[P, S], state tfsdk.State) {
	if p.replaces && p.connected && len(p.errors()) == 0 {
		p.pods = r.previewRemoval(ctx, cloud, change.Prior, true)
		p.Report(p.pods.Warnings...)
		return
	}
	for name, value := range changedArguments(p.resp.Plan.Raw, state) {
		// Terraform plans again during the apply, when all is known.
		if !value.IsFullyKnown() && (slices.Contains(traitArguments, name) || name == "kubernetes" || name == "rollout") {
			return
		}
	}
	plan := drain.Plan{Progress: p.progress, Replaced: p.Rolled().Outdated, Removed: max(-p.growth, 0), Growing: r.growingBeside(ctx, change.Config.Key())}
	plan.EndsSoak = p.decision.Verdict == scaling.EndSoak
	known := p.connected && !p.decision.Unknown && !p.undecided && p.plan.SizeKnown(ctx)
	if !known || p.replaces || len(p.errors()) > 0 || (plan.Replaced+plan.Removed == 0 && !plan.EndsSoak && !changesAny(p.resp.Plan, state, traitArguments...)) {
		return
	}
	change.Warn = func(warning problem.Problem) { p.Report(warning) }
	driver, err := cloud.Driver(ctx, change)
	if err != nil || driver.Job().Kubernetes == nil {
		return // the apply reports any error
	}
	job := driver.Job()
	r.Lifecycle.Allow(job)
	plan.Goal, plan.Members = job.Goal, driver.Members
	p.pods = drain.Preview(ctx, job.Kubernetes, &r.Readings, plan)
	p.Report(p.pods.Warnings...)
}
