package sizing

import (
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// warnings say where the advice holds less than it seems to.
func (p *pool) warnings(advice Advice) (warnings []problem.Problem) {
	warn := func(attribute, summary, format string, args ...any) {
		warnings = append(warnings, problem.Warnf(attribute, summary, format, args...))
	}
	switch current := advice.Current; {
	case !current.HasEnoughRequests():
		warn("", "Most pods have no requests", "%d of %d pods request neither CPU nor memory, so nothing tells what they need, and the counts are too low. "+
			"best and current.nodes_needed are null. Give the pods requests.", current.PodsWithoutRequests, current.Pods)
	case advice.Best != nil || len(advice.Options) == 0:
	case !slices.ContainsFunc(advice.Options, (*Option).Fits):
		first := advice.Options[0]
		warn("", "No type fits", "best is null, and each option has its reason. That of %s is: %s", first.Type, first.Reason)
	case advice.Options[0].Monthly == nil:
		warn("", "No type that fits has a price", "The options have their counts, but best is null.")
	default:
		warn("node_types", "No type could be confirmed", "The change to the cheapest types would not finish, so best is null. Try fewer types.")
	}
	if len(p.unplaceable) > 0 {
		warn("", "Some Pending pods are left out", "No new Node of any of the types would take them:%s", workloads.DescribePods(p.unplaceable))
	}
	if p.MaxReplicas != nil && p.peak == nil && len(p.today) > 0 {
		warn("", "max_nodes is not known", "The HorizontalPodAutoscalers may add more than %d pods.", maxExtraPods)
	}
	var exposed []string
	for _, risk := range advice.Current.AtRisk {
		if risk.isBeyondHelp && (risk.Loss == p.Survive || p.Survive == ZoneLoss) {
			exposed = append(exposed, risk.Workload)
		}
	}
	if exposed = slices.Compact(exposed); len(exposed) > 0 && advice.Best != nil {
		const named = 10
		warn("survive", "No number of Nodes protects "+problem.Count(len(exposed), "workload"),
			"The counts let all the others survive the loss of a %s. current.at_risk has the reasons for these: %s.",
			p.Survive, strings.Join(exposed[:min(len(exposed), named)], ", "))
	}
	return warnings
}
