package sizing

import (
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// warnings say where the advice holds less than it seems to.
func (p *pool) warnings(advice Advice, staying *Option) []problem.Problem {
	var warnings []problem.Problem
	if advice.Best == nil {
		warnings = p.whyNoBest(advice)
	} else {
		warnings = slices.Concat(p.caveats(advice), p.exposure(advice.Current))
	}
	if len(p.unplaceable) > 0 {
		warnings = append(warnings,
			problem.Warnf("", "Some Pending pods are left out", "No new Node of any of the types would take them:%s", workloads.DescribePods(p.unplaceable)))
	}
	if !staying.Fits() && staying.LimitedBy == "pending_pods" {
		warnings = append(warnings, problem.Warnf("", "A Pending pod rules out the current type", "%s Check its requests before you follow the advice.", staying.Reason))
	}
	return warnings
}

func (p *pool) whyNoBest(advice Advice) []problem.Problem {
	because := func(summary, format string, args ...any) []problem.Problem {
		return []problem.Problem{problem.Warnf("", summary, format, args...)}
	}
	switch current := advice.Current; {
	case !current.HasEnoughRequests():
		return because("Most pods have no requests", "%d of %d pods request neither CPU nor memory, so nothing tells what they need, and the counts are too low. "+
			"best and current.nodes_needed are null. Give the pods requests.", current.PodsWithoutRequests, current.Pods)
	case len(advice.Options) == 0:
		return nil
	case p.isMixed:
		return because("The Nodes are not one pool", "Some pods can run on only some of them, so best and current.nodes_needed are null. Select one pool with node_selector.")
	case !slices.ContainsFunc(advice.Options, (*Option).Fits):
		return because("No type fits", "best is null, and each option has its reason. That of %s is: %s", advice.Options[0].Type, advice.Options[0].Reason)
	case advice.Options[0].Monthly == nil:
		return because("No type that fits has a price", "The options have their counts, but best is null.")
	}
	return because("No type could be confirmed", "The change to the cheapest types would not finish, so best is null. Try fewer node_types.")
}

// caveats are about the change to the best option.
func (p *pool) caveats(advice Advice) (warnings []problem.Problem) {
	best := advice.Best
	warn := func(summary, format string, args ...any) {
		warnings = append(warnings, problem.Warnf("", summary, format, args...))
	}
	if awaited := best.shape.awaited; len(awaited) > 0 {
		warn("The change to best would wait for some pods", "Release them first:%s", workloads.DescribeObstacles(awaited))
	}
	if refused := pick.First(advice.Options, func(o *Option) bool { return o.LimitedBy == Rollout }); refused != nil && best.shape.hardware == nil {
		warn("A cheaper change would be refused", "%s", refused.Reason)
	}
	if from, to := p.currentType.Hardware.Arch, p.typeNamed(best.Type).Hardware.Arch; from != to && from != "" {
		warn("best has another architecture", "It is %s, and the Nodes are %s. Whether the pods' images exist for it was not checked.", to, from)
	}
	if best.MaxNodes == 0 && p.MaxReplicas != nil {
		warn("max_nodes is not known", "The pods do not fit with every HorizontalPodAutoscaler at its maximum. %s", best.shape.peak.reason)
	}
	return warnings
}

// exposure names the workloads that the counts cannot protect.
func (p *pool) exposure(current Current) []problem.Problem {
	var exposed []string
	for _, risk := range current.AtRisk {
		if risk.isBeyondHelp && (risk.Loss == p.Survive || p.Survive == ZoneLoss) {
			exposed = append(exposed, risk.Workload)
		}
	}
	exposed = slices.Compact(exposed)
	if len(exposed) == 0 {
		return nil
	}
	const named = 10
	return []problem.Problem{problem.Warnf("survive", "No number of Nodes protects "+problem.Count(len(exposed), "workload"),
		"The counts let all the others survive the loss of a %s. current.at_risk has the reasons for these: %s.",
		p.Survive, strings.Join(exposed[:min(len(exposed), named)], ", "))}
}
