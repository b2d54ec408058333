package workloads

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Rollout is one pool's part in a Cluster.
type Rollout struct {
	// Old are the Nodes to be replaced, and New are the ready ones that have the configured machine.
	Old, New Names
	Change   Change
}

// Forecast is how the pods of the old Nodes will fare.
type Forecast struct {
	// Stranded are the ready pods that will have nowhere to run, however large the pool is.
	Stranded []Obstacle
	// Needed is how many Nodes of the configured machine hold the pods that serve now.
	// Wanted also has room for Jobs, for unready pods, and for those that are waiting for a Node.
	Needed, Wanted int
}

// Forecast packs the pods of the old Nodes onto the Nodes that stay, and then onto as many new ones as that takes.
// It judges the end of the rollout, when the old Nodes have gone.
func (c *Cluster) Forecast(rollout Rollout) Forecast {
	next := c.NextNodes(rollout)
	if len(next) == 0 {
		return Forecast{}
	}
	// Other pools come first, so that this one grows only by what they cannot hold.
	room := &Room{layout: c.Layout(), next: next, preemptible: isExpendable, nodes: slices.Concat(
		c.schedulable(func(n Node) bool { return !rollout.Old[n.Name] && !rollout.New[n.Name] && !n.Outdated() }),
		c.schedulable(func(n Node) bool { return rollout.New[n.Name] }))}
	fitsNext := func(pod *Pod) bool {
		return slices.ContainsFunc(next, func(node NextNode) bool { return node.allows(c, party{pod}) })
	}
	pods := pick.Where(slices.Concat(c.moving(rollout.Old), c.waiting()), func(pod *Pod) bool { return pod.Ready || fitsNext(pod) })
	parties := room.layout.parties(largestFirst(pods))
	room.remove(rollout.Old)
	// A pool with fewer Nodes than zones leaves some zones empty, and we cannot tell which.
	if len(rollout.Old)+len(rollout.New) >= len(next) {
		for _, zone := range next {
			room.layout.coming = append(room.layout.coming, newLayoutNode(zone.Node))
		}
	}

	// A pod that the new machine cannot run has the first claim on the other pools.
	elsewhere, parties := splitParties(parties, func(pod *Pod) bool { return !fitsNext(pod) })
	unplaced := singly(room.placeAll(elsewhere))
	serving, others := splitParties(parties, (*Pod).Serves)
	packed, left := room.packTightly(slices.Concat(unplaced, serving), rollout)
	forecast := Forecast{Needed: len(rollout.New) + packed.added}

	readyOthers, unready := splitParties(others, isReady)
	for _, pod := range pick.Where(packed.placeInTurn(slices.Concat(singly(left), readyOthers), unready), isReady) {
		forecast.Stranded = append(forecast.Stranded, packed.obstacle(pod))
	}

	// With room for every pod, none has to be preempted.
	forecast.Wanted = forecast.Needed
	if len(others) > 0 || packed.hasPreempted {
		room.preemptible = nil
		roomy, _ := room.packTightly(slices.Concat(unplaced, parties), rollout)
		forecast.Wanted = max(forecast.Needed, len(rollout.New)+roomy.added)
	}
	return forecast
}

// packTightly returns a copy of the room that holds the parties with few added Nodes, and the pods that no Node takes.
// No one way of packing is always best, and too high a count refuses a good change, so it keeps the best of three.
func (r *Room) packTightly(bySize []party, rollout Rollout) (best *Room, left []*Pod) {
	best = r.clone()
	left = best.placeAll(bySize)
	keepIfBetter := func(other *Room, otherLeft []*Pod) {
		if cmp.Or(cmp.Compare(pick.Count(otherLeft, isReady), pick.Count(left, isReady)), cmp.Compare(other.added, best.added)) < 0 {
			best, left = other, otherLeft
		}
	}
	// Largest first mostly packs best, but can need more Nodes than the pods are on now.
	if best.added > r.added || len(left) > 0 {
		byNode := slices.SortedStableFunc(slices.Values(bySize), func(a, b party) int { return cmp.Compare(a[0].Node, b[0].Node) })
		other := r.clone()
		keepIfBetter(other, other.placeAll(byNode))
	}
	// Placement rules can defeat both orders, though the pods show a layout that works: the one that they have.
	if len(rollout.New)+best.added > len(rollout.Old) || len(left) > 0 {
		other := r.clone()
		keepIfBetter(other, other.placeAsBefore(bySize, rollout))
	}
	return best, left
}

// placeAsBefore gives each old Node a successor, and tries each pod on the successor of its Node before any other.
func (r *Room) placeAsBefore(parties []party, rollout Rollout) (left []*Pod) {
	spare := pick.Where(r.nodes, func(name string) bool { return rollout.New[name] && r.layout.node(name).isEmpty() })
	successors := map[string][]string{}
	for _, old := range r.layout.index.cluster.Nodes {
		if !rollout.Old[old.Name] {
			continue
		}
		zone := zoneOf(old.Labels)
		if i := slices.IndexFunc(spare, func(name string) bool { return zoneOf(r.layout.node(name).Labels) == zone }); i >= 0 {
			successors[old.Name] = []string{spare[i]}
			spare = slices.Delete(spare, i, i+1)
			continue
		}
		next := r.next[r.added%len(r.next)]
		if i := slices.IndexFunc(r.next, func(next NextNode) bool { return zoneOf(next.Node.Labels) == zone }); i >= 0 {
			next = r.next[i]
		}
		successors[old.Name] = []string{r.grow(next)}
	}
	// A pod may have to wait for its partner, or for the other domains of its spread to fill up, so this takes several passes.
	left = slices.Concat(parties...)
	for before := 0; before != len(left); {
		before = len(left)
		left = pick.Where(left, func(pod *Pod) bool { return !r.placeOn(party{pod}, successors[pod.Node]) })
	}
	return r.placeAll(singly(left))
}

// obstacle says why one more Node does not help a pod. Of the zones, it takes the one in which the pod passes the most rules.
func (r *Room) obstacle(pod *Pod) Obstacle {
	found, furthest := Obstacle{Pod: pod}, NoRule
	for _, next := range r.next {
		layout := r.layout.Clone()
		layout.AddNode(next.Node, next.Pods)
		if rule := layout.Refusal(pod, next.Node.Name).Rule; rule > furthest {
			found.Reason, furthest = layout.Explain(pod, next.Node.Name), rule
		}
	}
	return found
}

// NextNode is a Node that does not exist yet, with its DaemonSet pods and static pods. Use Node.Named to add several to a Layout.
type NextNode struct {
	Node Node
	Pods []*Pod
}

// allows reports whether each of the pods could run on the Node, as far as its labels, taints and size go.
func (n NextNode) allows(c *Cluster, pods []*Pod) bool {
	free := n.Free()
	return !slices.ContainsFunc(pods, func(pod *Pod) bool { return free.Lacks(&pod.Requests) != "" || !c.allows(pod, n.Node) })
}

// Free is what the Node's own pods leave to others.
func (n NextNode) Free() Resources {
	free := n.Node.Allocatable
	for _, own := range n.Pods {
		free = free.less(own.Requests)
	}
	return free
}

// AllowsOnAny reports whether a pod could run on one of the Nodes, as far as their labels and taints go.
func (c *Cluster) AllowsOnAny(pod *Pod, nodes []NextNode) bool {
	return slices.ContainsFunc(nodes, func(next NextNode) bool { return c.allows(pod, next.Node) })
}

// BeyondHelp returns those of the waiting pods that no number of new Nodes takes. It changes nothing.
func (l *Layout) BeyondHelp(waiting []*Pod, next []NextNode) []*Pod {
	return (&Room{layout: l.Clone(), next: next}).placeAll(singly(largestFirst(waiting)))
}

// NextNodes returns an empty Node of the configured machine for each zone: a copy of a real one if there is one, else a prediction.
// It returns none for a pool that has no Node to go by.
func (c *Cluster) NextNodes(rollout Rollout) (next []NextNode) {
	var node Node
	model := cmp.Or(c.typical(rollout.New), c.typical(rollout.Old))
	switch {
	case model == nil:
		return nil
	case rollout.New[model.Name]:
		node = Change{}.successorOf(*model)
	default:
		node = rollout.Change.successorOf(c.withoutLateTaints(*model, rollout.Old))
	}
	if len(rollout.Change.Zones) == 0 {
		return []NextNode{c.withDaemons(node, model.Name)}
	}
	for _, zone := range rollout.Change.Zones {
		next = append(next, c.withDaemons(node.movedTo(zone), model.Name))
	}
	return next
}

// withoutLateTaints drops the taints that some pod of the pool does not tolerate.
// They were added after that pod was scheduled, so a new Node has them only if the configuration says so.
func (c *Cluster) withoutLateTaints(node Node, pool Names) Node {
	pods := c.Evictable(pool)
	node.Taints = pick.Where(node.Taints, func(taint corev1.Taint) bool {
		return !slices.ContainsFunc(pods, func(pod *Pod) bool { return !tolerates(pod, []corev1.Taint{taint}) })
	})
	return node
}

// withDaemons gives a new Node the static pods of the model, and the pods of those of its DaemonSets that accept the new one.
func (c *Cluster) withDaemons(node Node, model string) NextNode {
	// A DaemonSet ties each of its pods to the name of one Node.
	renamed := node
	renamed.Name = model
	var pods []*Pod
	counted := map[Workload]bool{}
	for _, pod := range c.Pods {
		if pod.Node != model || !pod.BelongsToNode() {
			continue
		}
		// A DaemonSet can have two pods on a Node while it is being updated.
		if pod.Mirror || (!counted[pod.Workload] && c.allows(pod, renamed)) {
			pods = append(pods, pod)
			counted[pod.Workload] = true
		}
	}
	return NextNode{Node: node, Pods: pods}
}

// typical returns the Node that best stands for its pool: one that is ready, has the fewest taints of its own, and runs the usual DaemonSets.
func (c *Cluster) typical(names Names) (best *Node) {
	daemons, nodesWith := map[string]int{}, map[int]int{}
	for _, pod := range c.Pods {
		if pod.BelongsToNode() && names[pod.Node] {
			daemons[pod.Node]++
		}
	}
	for name := range names {
		nodesWith[daemons[name]]++
	}
	lasting := func(node *Node) int {
		return pick.Count(node.Taints, func(taint corev1.Taint) bool { return !isPassing(taint.Key) })
	}
	isBetter := func(node *Node) bool {
		return cmp.Or(cmp.Compare(lasting(best), lasting(node)), cmp.Compare(nodesWith[daemons[node.Name]], nodesWith[daemons[best.Name]])) > 0
	}
	for i := range c.Nodes {
		node := &c.Nodes[i]
		if names[node.Name] && (best == nil || (node.Ready && (!best.Ready || isBetter(node)))) {
			best = node
		}
	}
	return best
}
