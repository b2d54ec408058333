package pools

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// previewPods warns of what an update will do to pods. A plan that moves no member, and changes no label or taint, asks nothing.
func (r *Resource[P, Live, S]) previewPods(ctx context.Context, p *Planner, cloud Cloud[P, Live, S], change Change[P, S], state tfsdk.State) {
	plan := drain.Plan{Progress: p.progress, Replaced: p.Rolled().Outdated, Removed: max(-p.growth, 0)}
	changed := changedArguments(p.resp.Plan.Raw, state)
	mayRelabel := false
	for name, value := range changed {
		if slices.Contains([]string{"labels", "taints", "tags"}, name) {
			mayRelabel = true
		}
		// Terraform plans again during the apply, when all is known.
		if !value.IsFullyKnown() && slices.Contains([]string{"labels", "taints", "tags", "kubernetes", "rollout"}, name) {
			return
		}
	}
	known := p.connected && !p.decision.Unknown && p.plan.SizeKnown(ctx)
	if !known || p.replaces || len(p.errors()) > 0 || plan.Replaced+plan.Removed == 0 && !mayRelabel {
		return
	}
	change.Warn = func(warning problem.Problem) {
		// A driver warns that members cannot be drained, which is nothing to a plan that moves none.
		if plan.Replaced+plan.Removed > 0 {
			p.Report(warning)
		}
	}
	driver, err := cloud.Driver(ctx, change)
	if err != nil || driver.Job().Kubernetes == nil {
		return // the apply reports any error
	}
	job := driver.Job()
	plan.Goal, plan.Members = job.Goal, driver.Members
	p.pods = drain.Preview(ctx, job.Kubernetes, &r.Readings, plan)
	p.Report(p.pods.Warnings...)
}
