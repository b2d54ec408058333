package kubetest

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// balancerLog follows the ready pods that an external load balancer can reach. Pods and Nodes come from
// two watches, either of which may lag, so it keeps their changes and replays them in the order of etcd's revisions.
type balancerLog struct{ changes []balancerChange }

type balancerChange struct {
	version int
	node    string
	// A change of a pod adds pods, which is 1 or -1, to its workload. Any other says whether the Node is in the balancers.
	workload    string
	pods        int
	inBalancers bool
}

func (l *balancerLog) recordPod(pod *corev1.Pod, pods int) {
	l.changes = append(l.changes, balancerChange{version: versionOf(pod), node: pod.Spec.NodeName, workload: pod.Labels[WorkloadLabel], pods: pods})
}

func (l *balancerLog) recordNode(node *corev1.Node, deleted bool) {
	excluded := deleted || metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers)
	l.changes = append(l.changes, balancerChange{version: versionOf(node), node: node.Name, inBalancers: !excluded})
}

// lowest returns each workload's fewest reachable pods between two resource versions.
func (l *balancerLog) lowest(from, to int) map[string]int {
	type place struct{ workload, node string }
	ready, inBalancers := map[place]int{}, map[string]bool{}
	lowest := map[string]int{}
	slices.SortStableFunc(l.changes, func(a, b balancerChange) int { return a.version - b.version })
	for _, change := range l.changes {
		if change.version > to {
			break
		}
		if change.pods == 0 {
			inBalancers[change.node] = change.inBalancers
		} else {
			ready[place{change.workload, change.node}] += change.pods
		}
		reachable := map[string]int{}
		for at, pods := range ready {
			if inBalancers[at.node] {
				reachable[at.workload] += pods
			}
		}
		if change.version <= from {
			lowest = maps.Clone(reachable)
		}
		for workload := range lowest {
			lowest[workload] = min(lowest[workload], reachable[workload])
		}
	}
	return lowest
}
