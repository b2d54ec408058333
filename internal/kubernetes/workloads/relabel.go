package workloads

import (
	"slices"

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
	before, after := map[string]*corev1.Node{}, map[string]*corev1.Node{}
	changed := *c
	changed.Nodes = slices.Clone(c.Nodes)
	for i, node := range c.Nodes {
		if pool[node.Name] {
			changed.Nodes[i] = change.appliedTo(node)
			before[node.Name], after[node.Name] = Change{}.appliedTo(node).object(), changed.Nodes[i].object()
		}
	}
	elsewhere := changed.Room(func(Node) bool { return true })

	var result Relabelling
	for _, pod := range c.Pods {
		if after[pod.Node] == nil || pod.Terminating() || pod.Mirror {
			continue
		}
		if isThrownOut(pod, before[pod.Node], after[pod.Node]) {
			result.Evicted = append(result.Evicted, pod)
		}
		refusal := c.barredBy(pod, after[pod.Node])
		newlyBarred := refusal.Rule != NoRule && c.barredBy(pod, before[pod.Node]).Rule == NoRule
		if newlyBarred && !pod.BelongsToNode() && !pod.Bare() && len(elsewhere.Take([]*Pod{pod})) > 0 {
			result.Stranded = append(result.Stranded, Obstacle{Pod: pod, Reason: c.explainBar(pod, after[pod.Node], refusal)})
		}
	}
	return result
}

// isThrownOut reports a pod that a new NoExecute taint evicts. A toleration with a time limit only delays that.
func isThrownOut(pod *Pod, before, after *corev1.Node) bool {
	lasting := &Pod{Tolerations: pick.Where(pod.Tolerations, func(t corev1.Toleration) bool { return t.TolerationSeconds == nil })}
	_, found := untolerated(lasting, after.Spec.Taints, func(taint *corev1.Taint) bool {
		same := func(old corev1.Taint) bool { return leanTaint(old) == leanTaint(*taint) }
		return taint.Effect == corev1.TaintEffectNoExecute && !slices.ContainsFunc(before.Spec.Taints, same)
	})
	return found
}

// AddsNoExecuteTaint reports a change that can evict running pods.
func (c Change) AddsNoExecuteTaint() bool { return c.ThrowsOut(&Pod{}) }

// ThrowsOut reports a pod that the change evicts, if it runs on one of the pool's Nodes.
func (c Change) ThrowsOut(pod *Pod) bool { return c.throwsOutOf(Node{}, pod) }

// HasYetToTaint reports a Node that lacks a NoExecute taint which the change adds.
func (c Change) HasYetToTaint(node Node) bool { return c.throwsOutOf(node, &Pod{}) }

func (c Change) throwsOutOf(node Node, pod *Pod) bool {
	return isThrownOut(pod, node.object(), Change{After: Traits{Taints: c.Added}}.appliedTo(node).object())
}
