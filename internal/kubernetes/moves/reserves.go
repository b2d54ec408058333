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
}

// leaveToAutoscaler moves pods that have a place only in a reserve, and reports whether there were any.
// A workload's only pod is down until its Node has booted, so it goes last, when others may have brought that Node about.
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
	for _, pods := range [][]*tenant{pick.Where(stuck, staysUp), stuck} {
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
	return b.addCopyOf(b.reserves[at].NextNode, true)
}
