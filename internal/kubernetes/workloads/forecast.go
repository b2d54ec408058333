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
	next := c.nextNodes(rollout)
	if len(next) == 0 {
		return Forecast{}
	}
	// Other pools come first, so that this one grows only by what they cannot hold.
	room := &Room{cluster: c, hosts: slices.Concat(
		c.hosts(func(n Node) bool { return !rollout.Old[n.Name] && !rollout.New[n.Name] && !n.Outdated() }),
		c.hosts(func(n Node) bool { return rollout.New[n.Name] }))}
	moving := c.moving(rollout.Old)
	fitsNext := func(pod *Pod) bool {
		return slices.ContainsFunc(next, func(h *host) bool { return c.fits(pod, h) })
	}

	// A pod that the new machine cannot run has the first claim on the other pools.
	var forecast Forecast
	for _, pod := range room.Take(pick.Where(moving, func(pod *Pod) bool { return pod.Ready && !fitsNext(pod) })) {
		forecast.Stranded = append(forecast.Stranded, c.obstacle(pod, next[0], c.Node(pod.Node)))
	}
	others := pick.Where(slices.Concat(moving, c.waiting()), fitsNext)
	forecast.Needed = len(rollout.New) + room.fewestToAdd(next, pick.Where(others, (*Pod).Serves))
	forecast.Wanted = max(forecast.Needed, len(rollout.New)+room.fewestToAdd(next, others))
	return forecast
}

// fewestToAdd returns how many copies of the next Nodes the room needs to hold the pods, each of which must fit on one.
func (r *Room) fewestToAdd(next []*host, pods []*Pod) int {
	bySize := largestFirst(pods)
	// Largest first mostly packs best, but can need more Nodes than the pods are on now. Taking them Node by Node cannot.
	byNode := slices.SortedStableFunc(slices.Values(bySize), func(a, b *Pod) int { return cmp.Compare(a.Node, b.Node) })
	return min(r.toAdd(next, bySize), r.toAdd(next, byNode))
}

// toAdd packs the pods in the order given, and leaves the room as it was.
func (r *Room) toAdd(next []*host, pods []*Pod) (added int) {
	var hosts []*host
	for _, h := range r.hosts {
		hosts = append(hosts, h.clone())
	}
	for _, pod := range pods {
		if r.cluster.place(pod, hosts) {
			continue
		}
		added++
		if added <= scaling.MaxMembers {
			// The zones take turns, as far as the pod allows.
			inTurn := slices.Concat(next[added%len(next):], next)
			empty := pick.First(inTurn, func(h *host) bool { return r.cluster.fits(pod, h) })
			hosts = append(hosts, &host{node: empty.node, free: empty.free.less(pod.Requests)})
		}
	}
	return added
}

// nextNodes returns an empty Node of the configured machine for each zone: a copy of a real one if there is one, else a prediction.
func (c *Cluster) nextNodes(rollout Rollout) (next []*host) {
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
		return []*host{c.withDaemons(node, model.Name)}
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
		return !slices.ContainsFunc(pods, func(pod *Pod) bool {
			_, barred := untolerated(pod, []corev1.Taint{taint}, keepsPodsOut)
			return barred
		})
	})
	return node
}

// withDaemons gives a new Node the static pods of the model, and the pods of those of its DaemonSets that accept the new one.
func (c *Cluster) withDaemons(node Node, model string) *host {
	// A DaemonSet ties each of its pods to the name of one Node.
	renamed := newHost(node, nil).node
	renamed.Name = model
	var pods []*Pod
	counted := map[Workload]bool{}
	for _, pod := range c.Pods {
		if pod.Node != model || !pod.BelongsToNode() {
			continue
		}
		// A DaemonSet can have two pods on a Node while it is being updated.
		if pod.Mirror || !counted[pod.Workload] && c.barredBy(pod, renamed) == noRule {
			pods = append(pods, pod)
			counted[pod.Workload] = true
		}
	}
	return newHost(node, pods)
}

// typical returns the Node that best stands for its pool: one that is ready, and has the fewest taints of its own.
func (c *Cluster) typical(names Names) (best *Node) {
	lasting := func(node *Node) int {
		return pick.Count(node.Taints, func(taint corev1.Taint) bool { return !isPassing(taint.Key) })
	}
	for i := range c.Nodes {
		node := &c.Nodes[i]
		if names[node.Name] && (best == nil || node.Ready && (!best.Ready || lasting(node) < lasting(best))) {
			best = node
		}
	}
	return best
}
