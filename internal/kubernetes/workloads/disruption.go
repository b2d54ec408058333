package workloads

import (
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// BlockedForEver returns the ready pods of the Nodes that no wait would let a drain evict.
func (c *Cluster) BlockedForEver(nodes Names) []Obstacle {
	var blocked []Obstacle
	counts := ReadyCounts(c.Pods)
	for _, pod := range c.Evictable(nodes) {
		if !pod.Ready || c.canSurge(pod, counts) {
			continue
		}
		switch budgets := c.BudgetsOf(pod); {
		case len(budgets) > 1:
			blocked = append(blocked, Obstacle{Pod: pod, Reason: fmt.Sprintf(
				"is covered by the disruption budgets %s and %s, and Kubernetes evicts no pod that has two. Remove one of them",
				budgets[0].Name, budgets[1].Name)})
		case len(budgets) == 1 && staysPut(pod) && budgets[0].Expected > 0 && budgets[0].Desired >= budgets[0].Expected:
			blocked = append(blocked, Obstacle{Pod: pod, Reason: fmt.Sprintf(
				"is covered by the disruption budget %s, which needs %d of %d pods to stay ready. Let it allow one disruption, or add a replica",
				budgets[0].Name, budgets[0].Desired, budgets[0].Expected)})
		}
	}
	return blocked
}

// staysPut reports a pod that only an eviction moves. An operator may move its pod when it sees the cordon, and a Job ends by itself.
func staysPut(pod *Pod) bool {
	return pod.Workload.HasReplicas() || pod.Bare() && !pod.RunsToCompletion
}

// Protected returns the pods of the Nodes that ask not to be evicted. One that is not ready has no such say.
func (c *Cluster) Protected(nodes Names) []*Pod {
	return pick.Where(c.Evictable(nodes), func(pod *Pod) bool { return pod.ProtectedBy != "" && pod.Ready })
}

// Bare returns the pods of the Nodes that will not come back.
func (c *Cluster) Bare(nodes Names) []*Pod { return pick.Where(c.Evictable(nodes), (*Pod).Bare) }

// Singles returns the pods of the Nodes that are their workload's only ready one. Those that can move with no downtime come apart.
func (c *Cluster) Singles(nodes Names) (movable, others []*Pod) {
	counts := ReadyCounts(c.Pods)
	for _, pod := range c.Evictable(nodes) {
		switch {
		case c.canSurge(pod, counts):
			movable = append(movable, pod)
		case pod.Serves() && counts[pod.Workload] == 1:
			others = append(others, pod)
		}
	}
	return movable, others
}

// canSurge reports a single replica whose Deployment and volumes allow a second pod on another Node.
func (c *Cluster) canSurge(pod *Pod, ready map[Workload]int) bool {
	exclusive := slices.ContainsFunc(pod.Claims, func(claim Claim) bool { return !c.Volumes[claim].Shared })
	return c.Controllers[pod.Workload].Surges && pod.Serves() && ready[pod.Workload] == 1 && pod.ProtectedBy == "" && !exclusive
}
