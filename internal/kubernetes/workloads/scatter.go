package workloads

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Nodes returns the Nodes that the layout has now.
func (l *Layout) Nodes() (nodes []Node) {
	for _, node := range l.nodes {
		if node != nil {
			nodes = append(nodes, *node.Node)
		}
	}
	return nodes
}

// Scatter puts each lifted pod on the emptiest of the Nodes that takes it, as the scheduler tends to, and returns those that none takes.
// These are tried again as long as others find a Node. It is quickest if the pods of a workload follow each other.
func (l *Layout) Scatter(pods []*Pod, nodes []string) (left []*Pod) {
	s := scattering{layout: l, queue: make([]loadedNode, 0, len(nodes))}
	for _, name := range nodes {
		if position, known := l.position[name]; known {
			s.queue = append(s.queue, loadedNode{position: position, load: l.nodes[position].load()})
		}
	}
	slices.SortFunc(s.queue, compareLoads)
	left = pods
	for before := -1; before != len(left); {
		before = len(left)
		left = pick.Where(left, func(pod *Pod) bool { return !s.place(l.index.of(pod)) })
	}
	return left
}

type scattering struct {
	layout *Layout
	// queue has the emptiest Node first.
	queue []loadedNode
	// check is the last pod's. Its counts are kept up to date, so that a pod with the same rules need not count again.
	check podCheck
}

type loadedNode struct {
	position int
	load     float64
	// isOwn is set once the layout has an entry for the Node that no clone shares, and that may therefore be changed.
	isOwn bool
}

func compareLoads(a, b loadedNode) int {
	return cmp.Or(cmp.Compare(a.load, b.load), cmp.Compare(a.position, b.position))
}

// load adds up the requested shares of CPU and memory. Pod slots break the ties between pods with no requests.
func (n *layoutNode) load() float64 {
	used := func(free, all int64) float64 { return 1 - float64(free)/float64(max(all, 1)) }
	return used(n.free.MilliCPU, n.Allocatable.MilliCPU) + used(n.free.Memory, n.Allocatable.Memory) + float64(len(n.pods))*1e-9
}

func (s *scattering) place(pod *indexedPod) bool {
	if s.check.domains != nil && pod.countsLike(s.check.pod) {
		s.check.pod = pod
	} else {
		s.check = podCheck{layout: s.layout, pod: pod}
	}
	i := slices.IndexFunc(s.queue, func(n loadedNode) bool { return s.check.refusal(s.layout.nodes[n.position], nil).Rule == NoRule })
	if i < 0 {
		return false
	}
	position := s.queue[i].position
	node := s.layout.nodes[position]
	if s.queue[i].isOwn {
		node.pods, node.free = append(node.pods, pod), node.free.less(pod.Requests)
	} else {
		node = node.with(pod)
	}
	s.layout.replace(position, node)
	s.layout.record(pod, position)
	s.check.domains.add(pod, node)

	fuller := loadedNode{position: position, load: node.load(), isOwn: true}
	behind, _ := slices.BinarySearchFunc(s.queue[i+1:], fuller, compareLoads)
	copy(s.queue[i:], s.queue[i+1:i+1+behind])
	s.queue[i+behind] = fuller
	return true
}

// countsLike reports two pods that have the same domainRules.
func (p *indexedPod) countsLike(other *indexedPod) bool {
	isInOtherGroup := func(group *podGroup) bool { return !group.has(other) }
	if p.rules != other.rules || len(p.groups) != len(other.groups) || slices.ContainsFunc(p.groups, isInOtherGroup) {
		return false
	}
	return len(p.rules.Spread) == 0 || (reflect.DeepEqual(&p.Affinity, &other.Affinity) && reflect.DeepEqual(&p.Tolerations, &other.Tolerations))
}

// add counts a pod that has just passed these rules on the Node.
func (r *domainRules) add(pod *indexedPod, node *layoutNode) {
	for i := range r.partners {
		r.partners[i].add(pod, node)
	}
	for i := range r.avoided {
		r.avoided[i].add(pod, node)
	}
	for i := range r.spread {
		spread := &r.spread[i]
		spread.add(pod, node)
		if !spread.isThinned && spread.topologyKey != corev1.LabelHostname {
			spread.candidates, spread.isThinned = oneOfEachDomain(spread.candidates, spread.topologyKey), true
		}
		spread.lowest = lowestCount(pod, pod.rules.Spread[i], &spread.domainCount, spread.candidates)
	}
}

func (c *domainCount) add(pod *indexedPod, node *layoutNode) {
	if domain, has := node.Labels[c.topologyKey]; has && c.group.has(pod) {
		c.byDomain[domain]++
		c.total++
	}
}

func oneOfEachDomain(nodes []*layoutNode, topologyKey string) []*layoutNode {
	seen := map[string]bool{}
	return pick.Where(nodes, func(node *layoutNode) bool {
		domain := node.Labels[topologyKey]
		isNew := !seen[domain]
		seen[domain] = true
		return isNew
	})
}
