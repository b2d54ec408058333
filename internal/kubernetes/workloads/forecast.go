package workloads

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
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
func (c *Cluster) Forecast(rollout Rollout) Forecast {
	next := c.nextNode(rollout)
	if next == nil {
		return Forecast{}
	}
	bySize := largestFirst(c.moving(rollout.Old))
	// Largest first mostly packs best, but can need more Nodes than the pods are on now. Taking them Node by Node cannot.
	byNode := slices.SortedStableFunc(slices.Values(bySize), func(a, b *Pod) int { return cmp.Compare(a.Node, b.Node) })
	forecast, other := c.pack(bySize, rollout, next), c.pack(byNode, rollout, next)
	forecast.Needed, forecast.Wanted = min(forecast.Needed, other.Needed), min(forecast.Wanted, other.Wanted)
	return forecast
}

func (c *Cluster) pack(pods []*Pod, rollout Rollout, next *host) Forecast {
	// Other pools come first, so that this one grows only by what they cannot hold.
	hosts := slices.Concat(
		c.hosts(func(n Node) bool { return !rollout.Old[n.Name] && !rollout.New[n.Name] && !n.Outdated() }),
		c.hosts(func(n Node) bool { return rollout.New[n.Name] }))
	count := len(rollout.New)
	placeOrGrow := func(pod *Pod) bool {
		if c.place(pod, hosts) {
			return true
		}
		if !c.fits(pod, next) {
			return false
		}
		count++
		if count <= scaling.MaxMembers {
			hosts = append(hosts, &host{node: next.node, free: next.free.less(pod.Requests)})
		}
		return true
	}

	// A pod that the new machine cannot run has the first claim on the other pools.
	pods = slices.Concat(
		pick.Where(pods, func(pod *Pod) bool { return !c.fits(pod, next) }),
		pick.Where(pods, func(pod *Pod) bool { return c.fits(pod, next) }))

	var forecast Forecast
	for _, pod := range pick.Where(pods, (*Pod).Serves) {
		if !placeOrGrow(pod) {
			forecast.Stranded = append(forecast.Stranded, c.obstacle(pod, next, c.Node(pod.Node)))
		}
	}
	forecast.Needed = count
	for _, pod := range slices.Concat(pick.Where(pods, func(pod *Pod) bool { return !pod.Serves() }), c.waiting()) {
		if !placeOrGrow(pod) && pod.Ready {
			forecast.Stranded = append(forecast.Stranded, c.obstacle(pod, next, c.Node(pod.Node)))
		}
	}
	forecast.Wanted = count
	return forecast
}

// nextNode returns an empty Node of the configured machine: a copy of a real one if there is one, else a prediction.
func (c *Cluster) nextNode(rollout Rollout) *host {
	model, change := c.typical(rollout.New), Change{}
	if model == nil {
		model, change = c.typical(rollout.Old), rollout.Change
	}
	if model == nil {
		return nil
	}
	node := change.successorOf(*model)
	return newHost(node, pick.Where(c.Pods, func(pod *Pod) bool {
		if pod.Node != model.Name || !pod.BelongsToNode() {
			return false
		}
		_, barred := untolerated(pod, node.Taints, keepsPodsOut)
		return pod.Mirror || !barred
	}))
}

// typical returns the Node that best stands for its pool: one that is ready, and has the fewest taints of its own.
func (c *Cluster) typical(names Names) (best *Node) {
	for i := range c.Nodes {
		node := &c.Nodes[i]
		if names[node.Name] && (best == nil || node.Ready && (!best.Ready || len(node.Taints) < len(best.Taints))) {
			best = node
		}
	}
	return best
}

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
	evicts := func(taint *corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute }

	var result Relabelling
	for _, pod := range c.Pods {
		if !pool[pod.Node] || after[pod.Node] == nil || pod.Terminating() || pod.Mirror {
			continue
		}
		node := after[pod.Node]
		if _, thrownOut := untolerated(pod, node.node.Spec.Taints, evicts); thrownOut {
			result.Evicted = append(result.Evicted, pod)
		}
		newlyBarred := c.barredBy(pod, before[pod.Node].node) == Passes && c.barredBy(pod, node.node) != Passes
		if newlyBarred && !pod.BelongsToNode() && !pod.Bare() && !c.place(pod, elsewhere.hosts) {
			result.Stranded = append(result.Stranded, c.obstacle(pod, node, c.Node(pod.Node)))
		}
	}
	return result
}
