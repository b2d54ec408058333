package workloads

import (
	"cmp"
	"slices"
)

// Spot is a Node for a pod, with the pods that have to be preempted from it first.
type Spot struct {
	Node      string
	Preempted []*Pod
}

// Find returns the first of the Nodes that takes a lifted pod. If none does, it returns the first that does
// once pods of a lower priority are preempted. It changes nothing.
func (l *Layout) Find(pod *Pod, nodes []string) (spot Spot, found bool) {
	// Deleting the mirror of a static pod frees nothing.
	return l.find(pod, nodes, func(other *Pod) bool { return !other.Mirror })
}

// find preempts only pods that are preemptible, and none if that is nil.
func (l *Layout) find(pod *Pod, nodes []string, preemptible func(*Pod) bool) (Spot, bool) {
	check := l.check(pod)
	for _, name := range nodes {
		if check.refusal(l.node(name), nil).Rule == NoRule {
			return Spot{Node: name}, true
		}
	}
	if preemptible == nil || check.pod.rules.NeverPreempts || pod.Priority <= l.index.lowestPriority {
		return Spot{}, false
	}
	for _, name := range nodes {
		if victims := check.victimsOn(l.node(name), preemptible); len(victims) > 0 {
			return Spot{Node: name, Preempted: plainPods(victims)}, true
		}
	}
	return Spot{}, false
}

// victimsOn returns the pods whose preemption lets the pod onto a Node that refuses it, or none if that does not help.
// Like the scheduler, it takes away all pods of a lower priority, and then gives back as many as it can, the most important first.
func (c *podCheck) victimsOn(node *layoutNode, preemptible func(*Pod) bool) []*indexedPod {
	if c.refusal(node, nil).Rule < RoomRule {
		return nil
	}
	var kept, lower []*indexedPod
	for _, other := range node.pods {
		if other.Priority < c.pod.Priority && preemptible(other.Pod) {
			lower = append(lower, other)
		} else {
			kept = append(kept, other)
		}
	}
	if len(lower) == 0 {
		return nil
	}
	node = node.holding(kept)
	if c.refusal(node, lower).Rule != NoRule {
		return nil
	}
	slices.SortStableFunc(lower, func(a, b *indexedPod) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(seniority(b.Pod), seniority(a.Pod)))
	})
	var victims []*indexedPod
	for i, other := range lower {
		spared := node.with(other)
		if c.refusal(spared, slices.Concat(victims, lower[i+1:])).Rule == NoRule {
			node = spared
		} else {
			victims = append(victims, other)
		}
	}
	return victims
}

// seniority stands in for a pod's age. Among pods of one priority, the scheduler spares the oldest.
func seniority(pod *Pod) int {
	switch {
	case pod.BelongsToNode():
		return 2
	case pod.Serves():
		return 1
	}
	return 0
}
