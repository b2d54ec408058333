package moves

import (
	"fmt"
	"slices"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// pace is how a workload's pods move.
type pace int

const (
	// unchecked pods are not waited for, because nothing makes them again or because the user said so.
	unchecked pace = iota
	// replicas are those of a Deployment or a ReplicaSet. Their pace is counted from the pods that were ready.
	replicas
	// quorum is a StatefulSet or an operator's workload. It moves one pod at a time, and its unready pods count as down.
	quorum
	// job is a workload whose pods run to completion. It moves one pod at a time, and is not missed for those that end.
	job
)

func (s *Situation) paceOf(pod *workloads.Pod) pace {
	workload := pod.Workload
	controller, isListed := s.Controllers[workload]
	switch {
	case s.Policy.IgnorePods || s.Ignores(pod) || pod.Bare() || pod.BelongsToNode() || isPinned(pod):
		return unchecked
	case controller.Replicas == 0 && (isListed || workload.Kind == workloads.Job):
		return unchecked
	case workload.Kind == workloads.Job || (workload.Finite && !pod.PinnedByName):
		return job
	case pod.RunsToCompletion:
		return unchecked
	case workload.Kind == workloads.Deployment || workload.Kind == workloads.ReplicaSet:
		return replicas
	}
	return quorum
}

// isPinned reports a pod that an operator has placed on its Node by name. Like a DaemonSet's pod, it goes with that Node.
func isPinned(pod *workloads.Pod) bool {
	return pod.PinnedByName && !pod.Bare() && !pod.Workload.HasReplicas() && !pod.RunsToCompletion
}

// group is a workload on a board.
type group struct {
	workloads.Workload
	workloads.Controller
	workloadHistory
	pace pace
	// pods holds the positions of its tenants on the board.
	pods []int
	// ready counts the pods that are up. homeless counts those with no place, and lost those that have one and are not coming up.
	ready, homeless, lost int
	// size is how many pods a quorum should have.
	size int
	// departed are its pods that are terminating.
	departed []*workloads.Pod
	// ailing counts the pods that are missed although this apply has not moved them.
	ailing int
	// doubling is set while the new pod of a single replica starts beside the old one.
	doubling bool
	// asked counts the pods whose eviction this step asks for once more.
	asked int
	trial trial
}

// trial is how a workload has fared on the new Nodes.
type trial int

const (
	untried trial = iota
	// young workloads have a pod there that has been ready for less than canary_time.
	young
	lasted
)

// short is how many pods a workload lacks because of the drain.
// Pods beyond those that it had at the start are not missed if they have no place or do not recover.
func (g *group) short() int {
	if g.pace == unchecked || !g.watched {
		return 0
	}
	return max(g.want-g.ready-min(g.homeless+g.lost, max(g.want-g.floor, 0)), 0)
}

// onTheMove reports a workload with a pod that has a place, and is not ready there yet.
func (g *group) onTheMove() bool { return g.doubling || g.short() > g.homeless+g.ailing }

// isWhole reports a workload whose pods are all ready.
func (g *group) isWhole() bool { return g.ready >= max(g.size, g.Replicas) || g.pace == job }

// allowance is how many more of a workload's ready pods may leave now.
func (b *board) allowance(g *group) int {
	down := g.short()
	if g.pace == quorum && !b.lenient && !b.Outage {
		down = max(down, g.size-g.ready)
	}
	return b.limit(g) - down - g.asked
}

// limit is the most pods that a workload may have down.
func (b *board) limit(g *group) int {
	switch {
	case g.pace == unchecked:
		return len(g.pods)
	case b.Unproven && g.trial == young:
		return 0
	case g.pace != replicas || (b.Unproven && g.trial == untried):
		return 1
	}
	// A budget that also covers other pods could be met with all of these down.
	if budget := b.wholeBudget(g); budget != nil && budget.Expected <= max(g.Replicas, len(g.pods)) {
		return max(budget.Expected-budget.Desired, 1)
	}
	return max(g.want/4, 1)
}

func (b *board) budgetFinder(pod *workloads.Pod) func() []int {
	budgets, candidates := b.Budgets, b.budgetsIn[pod.Namespace]
	return sync.OnceValue(func() (covering []int) {
		for _, i := range candidates {
			if budgets[i].Covers(pod) {
				covering = append(covering, i)
			}
		}
		return covering
	})
}

// budgetsOf returns the disruption budgets that cover a pod, with what they allow after the moves played so far.
func (b *board) budgetsOf(t *tenant) (covering []*workloads.Budget) {
	for _, i := range t.budgets() {
		covering = append(covering, &b.budgets[i])
	}
	return covering
}

// wholeBudget returns the budget that covers all the pods of a workload with no operator, if there is one.
// Any other budget may be an operator's way to say "not yet".
func (b *board) wholeBudget(g *group) *workloads.Budget {
	if !g.HasReplicas() || len(g.pods) == 0 {
		return nil
	}
	first := b.tenants[g.pods[0]].budgets()
	differs := func(at int) bool { return !slices.Equal(b.tenants[at].budgets(), first) }
	if len(first) != 1 || slices.ContainsFunc(g.pods, differs) {
		return nil
	}
	return &b.budgets[first[0]]
}

// budgetRefusal says why a budget will not let n more ready pods like this one go. It is empty if it will.
func (b *board) budgetRefusal(t *tenant, n int) string {
	budgets, g := b.budgetsOf(t), b.groupOf(t)
	if len(budgets) == 0 || (b.rehearsing && b.lenient && !b.lacksRoom(g)) {
		return ""
	}
	if len(budgets) > 1 {
		return fmt.Sprintf("is covered by the disruption budgets %s and %s, and Kubernetes evicts no pod that has two. Remove one of them",
			budgets[0].Name, budgets[1].Name)
	}
	budget := budgets[0]
	allowed, isForGood := budget.Allowed, budget.Expected > 0 && b.wholeBudget(g) != nil
	if (b.rehearsing && !isForGood) || (!b.rehearsing && allowed >= n) {
		return ""
	}
	others, degraded := b.missingBeside(g, budget)
	switch {
	case b.rehearsing && budget.Expected-budget.Desired-max(g.Replicas-g.ready, 0)-others >= n:
		return ""
	case isForGood && budget.Desired >= budget.Expected:
		return fmt.Sprintf("is covered by the PodDisruptionBudget %s, which needs %d of %d pods to stay ready. Let it allow one disruption, or add a replica",
			budget.Name, budget.Desired, budget.Expected)
	case b.lacksRoom(g):
		return fmt.Sprintf("is covered by the PodDisruptionBudget %s, which needs %s while %d of %d have no Node. Make room for them, or relax it",
			budget.Name, problem.Count(budget.Desired, "ready pod"), g.homeless, budget.Expected)
	case isForGood && !g.isWhole():
		return fmt.Sprintf("is covered by the PodDisruptionBudget %s, which needs %s while %d of %d are ready. Repair %s, or relax it",
			budget.Name, problem.Count(budget.Desired, "ready pod"), g.ready, g.Replicas, b.describeUnready(g))
	case isForGood && degraded != nil:
		return fmt.Sprintf("is covered by the PodDisruptionBudget %s, which %s has used up with %d of %d pods ready. Repair that, or relax the budget",
			budget.Name, degraded.Workload, degraded.ready, degraded.Replicas)
	}
	return fmt.Sprintf("is covered by the PodDisruptionBudget %s, which allows no disruption now", budget.Name)
}

// describeUnready names the one pod that a workload misses, if there is just one.
func (b *board) describeUnready(g *group) string {
	unready := pick.Where(g.pods, func(at int) bool { return !b.tenants[at].up && b.tenants[at].Trouble != "" })
	if len(unready) != 1 || g.ready+1 != g.Replicas {
		return "the others"
	}
	pod := &b.tenants[unready[0]]
	return fmt.Sprintf("pod %s (%s)", pod.Name, pod.Trouble)
}

// missingBeside counts the pods that a workload's budget misses in the other workloads that it covers, and returns one of those.
func (b *board) missingBeside(g *group, budget *workloads.Budget) (missing int, degraded *group) {
	if budget.Expected <= g.Replicas {
		return 0, nil
	}
	for i := range b.groups {
		other := &b.groups[i]
		if other != g && other.Namespace == g.Namespace && other.ready < other.Replicas && b.wholeBudget(other) == budget {
			missing, degraded = missing+other.Replicas-other.ready, other
		}
	}
	return missing, degraded
}

// lacksRoom reports a workload whose budget cannot allow an eviction until its Pending pods have a Node.
// A drain that may be forced minds that only while it looks for a better way.
func (b *board) lacksRoom(g *group) bool {
	if g.homeless == 0 || g.pace == unchecked || b.Outage || (b.Policy.OnBlockedDrain == scaling.ForceDrain && !b.sparesOld) {
		return false
	}
	budget := b.wholeBudget(g)
	return budget != nil && budget.Desired < budget.Expected && budget.Expected-budget.Desired <= g.homeless
}

// hold says why a pod is waited for and not evicted. It is empty for most.
func (b *board) hold(t *tenant) string {
	if b.protected[t.Node] {
		return "is on a Node with the annotation " + workloads.DoNotDisrupt
	}
	if b.Ignores(t.Pod) {
		return ""
	}
	if annotation := t.Protection(b.Now); annotation != "" {
		return "asks not to be evicted, with the annotation " + annotation
	}
	const release = `Let it end, or annotate it cluster-autoscaler.kubernetes.io/safe-to-evict: "true"`
	switch {
	case !t.Running || t.Released || b.Policy.IgnorePods || b.Outage:
		return ""
	case t.Bare():
		return "has no controller to create it again. " + release
	case b.groupOf(t).LastTry:
		return "belongs to a Job that has no retry left. " + release
	case b.outnumbersRetries(b.groupOf(t)):
		return "belongs to a Job that has more pods to move than retries left. " + release
	}
	return ""
}

// outnumbersRetries reports a Job that would fail before all its pods had moved.
func (b *board) outnumbersRetries(g *group) bool {
	if g.Kind != workloads.Job || g.pace != job || len(g.pods) <= g.Retries {
		return false
	}
	mustMove := func(at int) bool {
		pod := b.tenants[at].Pod
		return pod.Running && (b.pool.Old[pod.Node] || b.Leaving[pod.Node])
	}
	return pick.Count(g.pods, mustMove) > g.Retries
}
