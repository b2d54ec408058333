package moves

import (
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// An autoscaler adds a Node only for a pod that is Pending. So pods first fill the room that exists, and only then
// does each workload send as many as its pace allows to Nodes that are merely promised.

// Reserve is the Nodes that an autoscaler may still add to another pool.
type Reserve struct {
	workloads.NextNode
	More int
	// HasNode is set once the pool has shown that it can get one.
	HasNode bool
}

// leaveToAutoscaler moves pods that have a place only in a reserve, and reports whether there were any.
// A workload's only pod is down until its Node has booted, so it goes last, when others may have brought that Node about.
// It is never left to pools that have no Node at all, whose type may be sold out.
func (t *turn) leaveToAutoscaler() bool {
	if len(t.reserves) == 0 {
		return false
	}
	t.countsOnAutoscaler = true
	defer func() { t.countsOnAutoscaler = false }()
	var stuck []*tenant
	for _, node := range sortedNames(t.Leaving) {
		stuck = append(stuck, t.stuck[node]...)
	}
	staysUp := func(pod *tenant) bool { return t.groupOf(pod).ready > 1 || t.canDouble(pod) }
	rounds := [][]*tenant{pick.Where(stuck, staysUp)}
	if slices.ContainsFunc(t.reserves, func(reserve Reserve) bool { return reserve.HasNode }) {
		rounds = append(rounds, stuck)
	}
	for _, pods := range rounds {
		for _, pod := range pods {
			node := t.layout.NodeOf(pod.Pod)
			t.stuck[node] = pick.Where(t.stuck[node], func(other *tenant) bool { return other != pod })
			t.move(pod)
		}
		if t.acts() {
			return true
		}
	}
	return false
}

// promise adds a Node of a reserve that takes a lifted pod, and returns its name. It is empty if none does.
func (b *board) promise(pod *workloads.Pod) string {
	at := slices.IndexFunc(b.reserves, func(reserve Reserve) bool {
		layout := b.layout.Clone()
		layout.AddNode(reserve.Node, reserve.Pods)
		return reserve.More > 0 && layout.Refusal(pod, reserve.Node.Name).Rule == workloads.NoRule
	})
	if at < 0 {
		return ""
	}
	b.reserves[at].More--
	b.reserves[at].HasNode = true
	return b.addCopyOf(b.reserves[at].NextNode, true)
}
