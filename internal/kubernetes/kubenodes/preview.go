package kubenodes

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Plan is what a plan does to a pool's members.
type Plan struct {
	Goal scaling.Goal
	// Count is the count that the pool is to end with.
	Count int
	// Replaced and Removed are how many members get successors, and how many do not.
	Replaced, Removed int
	// Members is called only if Kubernetes is.
	Members func(context.Context) ([]scaling.Member, error)
}

// Preview returns what a plan will do to pods, and whether it could look at them. It reads live, so it only ever warns: the apply checks again.
func (c *Cluster) Preview(ctx context.Context, readings *Readings, plan Plan) (warnings []problem.Problem, checked bool) {
	err := c.preview(ctx, readings, plan)
	if err != nil {
		c.Warn(problem.Warnf("", "The pods of "+c.what+" could not be checked",
			"%v\n\nThe apply tries again, and removes no member unless it can drain it.", err))
	}
	return c.Warnings(), err == nil && c.client != nil
}

func (c *Cluster) preview(ctx context.Context, readings *Readings, plan Plan) error {
	if c.cloudOnly || c.connect == nil {
		return nil
	}
	change, err := c.change(ctx)
	relabels := change.InPlace && change.AltersTraits()
	movesMembers := plan.Replaced+plan.Removed > 0
	if err != nil || !movesMembers && !relabels {
		return err
	}
	available, err := c.Available(ctx)
	if !available {
		if err == nil && movesMembers {
			c.WarnOfCloudDrain()
		}
		return err
	}
	v, members, err := c.viewForPlan(ctx, readings, plan)
	if err != nil {
		return err
	}
	v.Change = change
	j := newJudge(v, c.what, plan.Goal, plan.Count)
	var findings []problem.Problem
	switch {
	case plan.Replaced > 0 && plan.Count > 0:
		findings = j.previewRollout()
	case plan.Removed > 0:
		findings = j.previewShrink(members, plan.Removed, c.CloudDrains)
	}
	if relabels {
		findings = append(findings, j.previewRelabelling()...)
	}
	for _, finding := range findings {
		c.Warn(finding)
	}
	return nil
}

func (c *Cluster) viewForPlan(ctx context.Context, readings *Readings, plan Plan) (*view, []scaling.Member, error) {
	members, err := plan.Members(ctx)
	if err != nil {
		return nil, nil, err
	}
	if plan.Replaced > 0 && plan.Replaced >= scaling.Live(members) {
		// A plan can know that all members differ, and yet leave a part of the new machine for the apply to look up.
		for i := range members {
			members[i].Outdated = true
		}
	}
	r, err := readings.get(ctx, c.client)
	if err != nil {
		return nil, nil, c.explain(err)
	}
	v, err := c.viewOf(ctx, r, members, plan.Goal)
	if err == nil && slices.ContainsFunc(members, isRunning) {
		err = c.verify(ctx, members, v.nodes)
	}
	if err != nil {
		return nil, nil, err
	}
	return v, annotate(members, v.nodes, ""), nil
}

func (j judge) previewRollout() []problem.Problem {
	policy := j.goal.Policy
	outcome := "The apply will stop before it evicts anything. " + goOnAnyway
	if policy.IgnorePods {
		outcome = "rollout.check_pods is false, so the apply will go on."
	}
	findings := j.obstaclesAtStart()
	for i := range findings {
		findings[i].Detail += "\n\n" + outcome
	}
	if len(findings) == 0 && j.growsTo() > j.count && !policy.IgnorePods {
		findings = append(findings, problem.Warnf("", fmt.Sprintf("The rollout will grow %s to about %d members", j.what, j.growsTo()),
			"Its pods do not fit on %d Nodes of the new machine. The rollout adds the others itself, within max_size.", j.count))
	}
	forces := policy.OnBlockedDrain == scaling.ForceDrain
	if forces {
		findings = append(findings, j.previewBudgets(j.Old, forces)...)
	}
	return append(findings, j.previewDisruptions(j.Old, forces)...)
}

func (j judge) previewShrink(members []scaling.Member, removed int, cloudForces bool) []problem.Problem {
	staying := pick.Where(members, func(m scaling.Member) bool { return m.State != scaling.Leaving })
	ordered := scaling.Victims(staying, len(staying))
	free, protected := j.inDrainOrder(pick.Where(ordered, isRunning))
	ordered = slices.Concat(pick.Where(ordered, func(m scaling.Member) bool { return !isRunning(m) }), free, protected)
	leaving := namesOf(j.nodes.of(j.goal.Shrunk(ordered, removed)...))

	var findings []problem.Problem
	if pods := j.WithoutRoom(leaving); len(pods) > 0 {
		findings = append(findings, problem.Warnf("", fmt.Sprintf("%s will have no room once %s has shrunk", problem.Count(len(pods), "pod"), j.what),
			"They fit on none of the Nodes that stay, and will be Pending until some pool grows:%s\n\n"+
				"The apply goes on, as far as their disruption budgets allow.", workloads.DescribePods(pods)))
	}
	choice := j.goal.Policy.OnBlockedDrain
	forces := choice == scaling.ForceDrain || choice == "" && cloudForces
	return slices.Concat(findings, j.previewBudgets(leaving, forces), j.previewDisruptions(leaving, forces))
}

// afterTimeout says what follows a drain that runs out of time.
func (j judge) afterTimeout(forces bool) string {
	if forces {
		return fmt.Sprintf("After %s (rollout.drain_timeout), the member is removed anyway.", j.goal.Policy.DrainTimeout)
	}
	return fmt.Sprintf("After %s (rollout.drain_timeout), the apply fails. %s", j.goal.Policy.DrainTimeout, forceDrain)
}

func (j judge) previewBudgets(nodes workloads.Names, forces bool) []problem.Problem {
	blocked := j.BlockedForEver(nodes)
	if len(blocked) == 0 {
		return nil
	}
	finding := j.blockedForEver(blocked)
	finding.Detail = fmt.Sprintf("These pods can never be evicted:%s\n\n%s", workloads.DescribeObstacles(blocked), j.afterTimeout(forces))
	return []problem.Problem{finding}
}

// previewDisruptions names the pods that even a good drain disturbs.
func (j judge) previewDisruptions(nodes workloads.Names, forces bool) []problem.Problem {
	var findings []problem.Problem
	if _, singles := j.Singles(nodes); len(singles) > 0 {
		advice := "Add a replica, or set rollout.move_single_replicas = true to start a Deployment's new pod first."
		if j.goal.Policy.MoveSingleReplicas {
			advice = "They cannot be moved first: that takes a Deployment whose strategy and volumes allow two pods at once."
		}
		findings = append(findings, problem.Warnf("", fmt.Sprintf("%s on %s will be briefly down", problem.Count(len(singles), "workload"), j.what),
			"Each has a single ready pod, which is evicted before its replacement starts:%s\n\n%s", workloads.DescribePods(singles), advice))
	}
	if pods := j.Protected(nodes); len(pods) > 0 {
		findings = append(findings, problem.Warnf("", fmt.Sprintf("The drain of %s will wait for %s", j.what, problem.Count(len(pods), "pod")),
			"They ask not to be evicted, with an annotation such as %s, so their Nodes go last:%s\n\n%s",
			pods[0].ProtectedBy, workloads.DescribePods(pods), j.afterTimeout(forces)))
	}
	if pods := j.Bare(nodes); len(pods) > 0 {
		findings = append(findings, problem.Warnf("", fmt.Sprintf("%s on %s will not come back", problem.Count(len(pods), "pod"), j.what),
			"They have no controller to create them again after their eviction:%s", workloads.DescribePods(pods)))
	}
	return findings
}

func (j judge) previewRelabelling() []problem.Problem {
	result := j.Relabel(j.pool, j.Change)
	var findings []problem.Problem
	if pods := result.Evicted; len(pods) > 0 {
		findings = append(findings, problem.Warnf("", fmt.Sprintf("%s of %s will be evicted at once", problem.Count(len(pods), "pod"), j.what),
			"They do not tolerate its NoExecute taints. As soon as those reach the Nodes, Kubernetes evicts them whatever their disruption budgets say:%s\n\n"+
				"Add tolerations first, or use the effect NoSchedule, which leaves running pods alone.", workloads.DescribePods(pods)))
	}
	if stranded := result.Stranded; len(stranded) > 0 && len(j.forecast.Stranded) == 0 {
		findings = append(findings, problem.Warnf("", fmt.Sprintf("%s of %s could not be scheduled again", problem.Count(len(stranded), "pod"), j.what),
			"With the new labels and taints, their replacements would have nowhere to run:%s", workloads.DescribeObstacles(stranded)))
	}
	return findings
}
