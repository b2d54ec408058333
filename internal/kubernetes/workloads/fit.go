package workloads

import (
	"cmp"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Room is the free space on some Nodes, which pods are put into one set after another.
type Room struct {
	layout *Layout
	nodes  []string
	// preemptible tells which pods may give way to one of a higher priority. If it is nil, none may.
	preemptible  func(*Pod) bool
	hasPreempted bool
	// next are the Nodes of which the room may add copies, and added counts those. Only a forecast has any.
	next  []NextNode
	added int
}

// Room returns the space on the chosen Nodes, less what the pods that are already waiting will take.
func (c *Cluster) Room(chosen func(Node) bool) *Room {
	room := &Room{layout: c.Layout(), nodes: c.schedulable(chosen), preemptible: isExpendable}
	room.Take(c.waiting())
	return room
}

// isExpendable reports a pod whose preemption a rollout may count on, because it does not wait for the replacement.
func isExpendable(pod *Pod) bool { return !pod.Serves() && !pod.BelongsToNode() }

// schedulable returns the chosen Nodes that take new pods.
func (c *Cluster) schedulable(chosen func(Node) bool) (names []string) {
	for _, node := range c.Nodes {
		if node.Ready && !node.Cordoned && chosen(node) {
			names = append(names, node.Name)
		}
	}
	return names
}

// waiting returns the pods that will take any room that appears. Those that may be waiting for something else are left out.
func (c *Cluster) waiting() []*Pod {
	return pick.Where(c.Pods, func(pod *Pod) bool {
		return pod.Node == "" && !pod.Terminating() && !pod.HasOtherRules && len(pod.Claims) == 0
	})
}

func isReady(pod *Pod) bool { return pod.Ready }

// Take moves pods into the room, and returns those that it cannot hold, which stay where they were.
func (r *Room) Take(pods []*Pod) (left []*Pod) {
	parties := r.layout.parties(largestFirst(pods))
	origins := map[*Pod]string{}
	for _, pod := range pods {
		origins[pod] = r.layout.NodeOf(pod)
		r.layout.Lift(pod)
	}
	left = r.placeAll(parties)
	for _, pod := range left {
		r.layout.Put(pod, origins[pod])
	}
	return left
}

func (r *Room) clone() *Room {
	clone := *r
	clone.layout, clone.nodes = r.layout.Clone(), slices.Clone(r.nodes)
	return &clone
}

func (r *Room) remove(nodes Names) {
	for name := range nodes {
		r.layout.RemoveNode(name)
	}
	r.nodes = slices.DeleteFunc(r.nodes, func(name string) bool { return nodes[name] })
}

// largestFirst is the order in which first-fit packs well.
func largestFirst(pods []*Pod) []*Pod {
	return slices.SortedStableFunc(slices.Values(pods), func(a, b *Pod) int { return CompareSizes(b, a) })
}

// CompareSizes orders pods by their requests, the smallest first.
func CompareSizes(a, b *Pod) int {
	// A core weighs as much as 4 GiB, which is how most machines are cut.
	const bytesPerMillicore = 4 << 20
	size := func(pod *Pod) int64 { return pod.Requests.MilliCPU + pod.Requests.Memory/bytesPerMillicore }
	return cmp.Or(cmp.Compare(a.Requests.GPU, b.Requests.GPU), cmp.Compare(size(a), size(b)))
}
