package workloads

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Relabelling is what new labels and taints do to the pods of Nodes that stay.
type Relabelling struct {
	// Evicted are the pods that a NoExecute taint throws out, with no regard for disruption budgets.
	Evicted []*Pod
	// Stranded are the pods that could not be scheduled again, here or anywhere else.
	Stranded []Obstacle
}

// Relabel forecasts a change that reaches the Nodes of a pool in place.
func (c *Cluster) Relabel(pool Names, change Change) Relabelling {
	before, after := map[string]*host{}, map[string]*host{}
	for _, node := range c.Nodes {
		if pool[node.Name] {
			before[node.Name], after[node.Name] = newHost(Change{}.appliedTo(node), nil), newHost(change.appliedTo(node), nil)
		}
	}
	elsewhere := c.Room(func(node Node) bool { return !pool[node.Name] })

	var result Relabelling
	for _, pod := range c.Pods {
		if after[pod.Node] == nil || pod.Terminating() || pod.Mirror {
			continue
		}
		node := after[pod.Node]
		if isThrownOut(pod, node.node) {
			result.Evicted = append(result.Evicted, pod)
		}
		newlyBarred := c.barredBy(pod, before[pod.Node].node) == noRule && c.barredBy(pod, node.node) != noRule
		if newlyBarred && !pod.BelongsToNode() && !pod.Bare() && !c.place(pod, elsewhere.hosts) {
			result.Stranded = append(result.Stranded, c.obstacle(pod, node, c.Node(pod.Node)))
		}
	}
	return result
}

// isThrownOut reports a pod that a NoExecute taint evicts. A toleration with a time limit only delays that.
func isThrownOut(pod *Pod, node *corev1.Node) bool {
	lasting := &Pod{Tolerations: pick.Where(pod.Tolerations, func(t corev1.Toleration) bool { return t.TolerationSeconds == nil })}
	_, found := untolerated(lasting, node.Spec.Taints, func(taint *corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute })
	return found
}
