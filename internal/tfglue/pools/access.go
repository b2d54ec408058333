package pools

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

// WithoutKubernetes is for a kind that drains through Kubernetes, when neither the resource
// nor the provider gives access. replaced is how many running members the plan is known
// to roll, and change is what Resize gave. what names the pool, like `pool "web"`.
func (p *Planner) WithoutKubernetes(what string, replaced, change int) {
	cloudOnly := values.Field[types.Bool](p.plan.Rollout, "cloud_only")
	switch {
	case p.state == nil || p.replaces:
	case cloudOnly.ValueBool() || cloudOnly.IsUnknown() || p.plan.Rollout.IsUnknown():
	case replaced > 0 && p.count+change > 0:
		p.Report(kubenodes.NoAccess(what))
	case change < 0:
		p.Report(problem.Warnf("kubernetes", problem.Count(-change, p.noun)+" will go with no drain",
			"Their pods are killed, whatever their disruption budgets say. Set `kubernetes` here or on the provider to drain them, "+
				"or rollout.cloud_only = true to accept this."))
	}
}
