// Package workloads holds what the rules need to know of a cluster, and where its pods fit. It does no I/O.
package workloads

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Cluster is a snapshot of what the rules need to know.
type Cluster struct {
	Nodes []Node
	// Pods leaves out those that have finished.
	Pods    []*Pod
	Budgets []Budget
	// Volumes holds the bound volumes by their claim. A claim that is missing puts no limit on its pod.
	Volumes map[Claim]Volume
	// Attachments names, for each Node, the PersistentVolumes that are not yet fully detached from it.
	Attachments map[string][]string
	// Failed holds the pods of Jobs that have ended in an error.
	Failed []*Pod
	// Controllers holds the Deployments, the StatefulSets, the Jobs, and the ReplicaSets that no Deployment made.
	Controllers map[Workload]Controller
	Daemons     []Daemon
	// LocalServices are those whose outside traffic reaches only the pods of the Node that receives it.
	LocalServices []Service
	// Namespaces holds the labels of each namespace.
	Namespaces map[string]map[string]string
}

// Budget is a PodDisruptionBudget.
type Budget struct {
	Namespace, Name string
	Selector        labels.Selector
	// Expected is how many pods it should cover, Desired is how many must stay ready, and Allowed is how many may go now.
	Expected, Desired, Allowed int
}

// BudgetOf keeps what the rules need of a budget.
func BudgetOf(budget *policyv1.PodDisruptionBudget) Budget {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		selector = labels.Nothing() // as in the eviction API
	}
	status := budget.Status
	if status.ObservedGeneration < budget.Generation {
		// The numbers are older than its spec, and the eviction API allows nothing until they are current.
		status = policyv1.PodDisruptionBudgetStatus{}
	}
	return Budget{
		Namespace: budget.Namespace, Name: budget.Name, Selector: selector,
		Expected: int(status.ExpectedPods), Desired: int(status.DesiredHealthy), Allowed: int(status.DisruptionsAllowed),
	}
}

// Covers reports whether the budget applies to a pod.
func (b *Budget) Covers(pod *Pod) bool {
	return b.Namespace == pod.Namespace && b.Selector.Matches(labels.Set(pod.Labels))
}

// Names is a set of Node names.
type Names map[string]bool

// Evictable returns the pods that a drain of the Nodes would evict.
func (c *Cluster) Evictable(nodes Names) []*Pod {
	return pick.Where(c.Pods, func(pod *Pod) bool { return nodes[pod.Node] && !pod.Terminating() && !pod.BelongsToNode() })
}

// moving returns the pods of the Nodes that will need room somewhere else.
func (c *Cluster) moving(nodes Names) []*Pod {
	return pick.Where(c.Evictable(nodes), func(pod *Pod) bool { return !pod.Bare() })
}

// Node returns a Node by its name, or nil.
func (c *Cluster) Node(name string) *Node {
	i := slices.IndexFunc(c.Nodes, func(node Node) bool { return node.Name == name })
	if i < 0 {
		return nil
	}
	return &c.Nodes[i]
}
