package blueprint

import (
	"fmt"
	"math/rand/v2"
)

// maxPods keeps a random cluster cheap to run.
const maxPods = 45

// Random returns a cluster of 2 to 7 Nodes in 1 to 3 zones. The same seed gives the same cluster.
// The scheduler can place all its pods, and no budget forbids every eviction. It may be too full to lose a Node.
func Random(seed uint64) Cluster {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	c := Cluster{Zones: pick(g, 1, 1, 2, 3, 3)}
	c.Nodes = g.between(max(2, c.Zones), 7)
	fullness := g.between(30, 88)
	accepts := func(larger Cluster) bool {
		return larger.Fullness() <= fullness && larger.Pods() <= maxPods && larger.surelySchedules()
	}

	for i := range g.between(0, 2) {
		agent := Agent(fmt.Sprintf("agent-%d", i))
		c = c.With(agent)
	}
	for i := range g.between(5, 12) {
		larger := c.With(g.part(c, i)...)
		if accepts(larger) {
			c = larger
		}
	}
	// A plain Deployment takes up what is left of the chosen fullness.
	size := pick(g, 300, 500, 900)
	for replicas := maxPods; replicas > 0; replicas-- {
		larger := c.With(Web("bulk", replicas).Requesting(size))
		if accepts(larger) {
			return larger
		}
	}
	return c
}

type generator struct{ *rand.Rand }

// between includes both ends.
func (g generator) between(low, high int) int { return low + g.IntN(high-low+1) }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// part draws one workload, or two that belong together.
func (g generator) part(c Cluster, number int) []Workload {
	name := func(stem string) string { return fmt.Sprintf("%s-%d", stem, number) }
	var w Workload
	switch g.IntN(12) {
	case 0:
		w = DNS(name("dns"), g.between(2, 3))
	case 1:
		w = Ingress(name("ingress"), g.between(2, 3))
	case 2, 3, 4:
		w = g.sometimesWithBudget(g.web(c, name("web")))
	case 5:
		w = g.sometimesWithBudget(Quorum(name("db"), pick(g, 2, 3, 3, 5)))
		w.Rules = pick(g, w.Rules, nil)
	case 6:
		w = g.sometimesWithBudget(Operator(name("queue"), g.between(2, 4)))
		w.Rules = pick(g, []Rule{OnePerNode}, nil)
	case 7:
		w = Single(name("single"))
		w.Recreate = g.oneIn(3)
		w.Volume = pick(g, "", "", ZonalVolume)
	case 8:
		w = HalfBroken(name("legacy"), pick(g, 2, 4, 6))
	case 9:
		w = Batch(name("job"), g.between(1, 3))
		w.Finished = g.oneIn(4)
		w.Priority = pick(g, 0, -10)
	case 10:
		w = g.sometimesWithBudget(Web(name("worker"), g.between(2, 10)))
	default:
		cache := Web(name("cache"), 2, OnePerNode).Requesting(100)
		client := Web(name("client"), 2).Requesting(200)
		client.Beside = cache.Name
		return []Workload{cache, client}
	}
	return []Workload{w.Requesting(pick(g, 100, 200, 300, 500, 700))}
}

func (g generator) web(c Cluster, name string) Workload {
	rules := []Rule{SpreadOverNodes, SpreadOverNodes, OnePerNode, HostPort}
	if c.Zones > 1 {
		rules = append(rules, SpreadOverZones, SpreadOverZones, SpreadOverZones, OnePerZone)
	}
	rule := pick(g, rules...)
	most := map[Rule]int{SpreadOverNodes: 2 * c.Nodes, SpreadOverZones: 3 * c.Zones, OnePerNode: c.Nodes, HostPort: c.Nodes, OnePerZone: c.Zones}
	return Web(name, g.between(2, most[rule]), rule)
}

func (g generator) sometimesWithBudget(w Workload) Workload {
	down := g.between(1, max(1, w.Replicas/2))
	switch g.IntN(4) {
	case 0:
		return w.WithBudget(down)
	case 1:
		w.Budget = Budget{MinAvailable: w.Replicas - down}
	}
	return w
}

// surelySchedules holds only if the pods find room whichever Nodes the scheduler prefers. It relies on Deploy
// starting the constrained workloads first, and on each having at most one rule.
func (c Cluster) surelySchedules() bool {
	total, largestFree, worstNode := 0, 0, 0
	for _, w := range c.Workloads {
		// A finished Job's pods need room too, while they run.
		total += max(w.Replicas, w.pods(c.Nodes)) * w.Millicores
		if !c.hasDomainsFor(w) {
			return false
		}
		if w.isConstrained() {
			worstNode += c.mostOnOneNode(w) * w.Millicores
		} else {
			largestFree = max(largestFree, w.Millicores)
		}
	}
	// No Node ever refuses a constrained pod for want of room. A free pod is refused only if every Node has less left than it needs.
	return worstNode <= NodeMillicores && total-largestFree <= c.Nodes*(NodeMillicores-largestFree)
}

func (c Cluster) hasDomainsFor(w Workload) bool {
	switch {
	case w.has(OnePerZone):
		return w.Replicas <= c.Zones
	case w.has(OnePerNode) && w.hasZonalVolume():
		return divideUp(w.Replicas, c.Zones) <= c.Nodes/c.Zones
	case w.has(OnePerNode) || w.has(HostPort):
		return w.Replicas <= c.Nodes
	default:
		return true
	}
}

func (c Cluster) mostOnOneNode(w Workload) int {
	switch {
	case w.Kind == DaemonSet || w.has(OnePerNode) || w.has(OnePerZone) || w.has(HostPort):
		return 1
	case w.has(SpreadOverNodes):
		return divideUp(w.Replicas, c.Nodes)
	case w.has(SpreadOverZones) || w.hasZonalVolume():
		return divideUp(w.Replicas, c.Zones)
	default:
		return w.Replicas
	}
}

func divideUp(a, b int) int { return (a + b - 1) / b }
