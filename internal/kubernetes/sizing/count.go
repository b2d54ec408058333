package sizing

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Limit is what keeps a count from being lower, or a type from fitting. Besides these, it can be a resource, like cpu, memory or pods.
type Limit string

// The limits that no rule of the scheduler stands for.
const (
	Zones   Limit = "zones"
	Rollout Limit = "rollout"
)

var ruleLimits = map[workloads.Rule]Limit{
	workloads.TaintRule: "taints", workloads.SelectorRule: "node_selector", workloads.VolumeRule: "zonal_volumes", workloads.PortRule: "host_ports",
	workloads.VolumeLimitRule: "volume_limit", workloads.SpreadRule: "spread", workloads.PodAffinityRule: "pod_affinity",
	workloads.AntiAffinityRule: "anti_affinity",
}

// count has no nodes if no number of them is enough, and reason then says why.
type count struct {
	nodes  int
	limit  Limit
	reason string
}

// misfit is a pod that no Node takes.
type misfit struct {
	pod    *workloads.Pod
	limit  Limit
	reason string
}

func (m *misfit) String() string { return fmt.Sprintf("Pod %s %s.", m.pod, m.reason) }

// explain goes by the Node on which the pod passes the most rules.
func explain(layout *workloads.Layout, pod *workloads.Pod, nodes []string) *misfit {
	var furthest workloads.Refusal
	nearest, isTiedToZone := "", false
	for _, name := range nodes {
		refusal := layout.Refusal(pod, name)
		isTiedToZone = isTiedToZone || refusal.Rule == workloads.VolumeRule
		if refusal.Rule > furthest.Rule {
			furthest, nearest = refusal, name
		}
	}
	found := &misfit{pod: pod, limit: cmp.Or(ruleLimits[furthest.Rule], Limit(furthest.Subject), Rollout)}
	found.reason = "has no Node left. Add Nodes that would not be lost with these"
	if nearest != "" {
		found.reason = layout.Explain(pod, nearest)
	}
	if isTiedToZone && furthest.Rule == workloads.RoomRule {
		found.limit = ruleLimits[workloads.VolumeRule]
	}
	return found
}

// fewestNodes searches upwards from what the requests alone need, which is mostly enough.
func (p *pool) fewestNodes(s *shape, pods []*workloads.Pod, atLeast int) count {
	if p.Survive == ZoneLoss && len(p.zones) < 2 {
		return count{limit: Zones, reason: "All the Nodes are in one zone."}
	}
	if !daemonsFit(s.next[0]) {
		return count{limit: "daemonsets", reason: "The DaemonSets request more than a Node has."}
	}
	if len(s.kept) > 0 {
		pods = pick.Where(pods, func(pod *workloads.Pod) bool { return !p.anchored[pod] })
	}
	if unfit := p.tooDemanding(s, pods); unfit != nil {
		return count{limit: unfit.limit, reason: unfit.String()}
	}
	found := p.lowerBound(s, pods)
	tooFew := max(found.nodes, atLeast) - 1
	// With a Node for each pod in each zone, and one to spare, more cannot help.
	most := min(scaling.MaxMembers, max(tooFew+1, len(s.kept)+(len(pods)+2)*len(p.zones)))
	if tooFew >= most {
		return count{limit: found.limit, reason: fmt.Sprintf("It takes more than %d Nodes.", scaling.MaxMembers)}
	}
	enough := 0
	for step := 1; enough != tooFew+1; step *= 2 {
		nodes := min(tooFew+step, most)
		if enough > 0 {
			nodes = (tooFew + enough) / 2
		}
		switch unfit := p.try(s, pods, nodes); {
		case unfit == nil:
			enough = nodes
		case nodes == most:
			return count{limit: unfit.limit, reason: unfit.String()}
		default:
			tooFew, found.limit = nodes, unfit.limit
		}
	}
	found.nodes = enough
	return found
}

func daemonsFit(next workloads.NextNode) bool {
	var cpu, memory int64
	for _, pod := range next.Pods {
		cpu, memory = cpu+pod.Requests.MilliCPU, memory+pod.Requests.Memory
	}
	return cpu <= next.Node.Allocatable.MilliCPU && memory <= next.Node.Allocatable.Memory
}

// tooDemanding returns a pod that not even an empty Node takes.
func (p *pool) tooDemanding(s *shape, pods []*workloads.Pod) *misfit {
	free := s.next[0].Free()
	i := slices.IndexFunc(pods, func(pod *workloads.Pod) bool {
		return free.Lacks(&pod.Requests) != "" || (pod.SelectsType || p.anchored[pod]) && !p.Cluster.AllowsOnAny(pod, s.next)
	})
	if i < 0 {
		return nil
	}
	layout, nodes := p.emptyPool(s, len(s.next))
	unfit := explain(layout, pods[i], nodes)
	if lacking := free.Lacks(&pods[i].Requests); lacking != "" {
		unfit.limit = Limit(lacking)
	}
	return unfit
}

// emptyPool returns the cluster with so many Nodes of the shape in place of the pool's. The zones share them as a Kapsule pool's do.
func (p *pool) emptyPool(s *shape, nodes int) (layout *workloads.Layout, names []string) {
	layout = p.without.Clone()
	inZone := map[string]int{}
	for _, node := range s.kept {
		stays := func(pod *workloads.Pod) bool { return p.anchored[pod] || pod.BelongsToNode() }
		layout.AddNode(node, pick.Where(p.asItIs.PodsOn(node.Name), stays))
		names = append(names, node.Name)
		inZone[node.Zone()]++
	}
	for len(names) < nodes {
		next := slices.MinFunc(s.next, func(a, b workloads.NextNode) int { return cmp.Compare(inZone[a.Node.Zone()], inZone[b.Node.Zone()]) })
		name := "new-node-" + strconv.Itoa(len(names))
		layout.AddNode(next.Node.Named(name), p.twinsOf(next.Pods, len(names)))
		names = append(names, name)
		inZone[next.Node.Zone()]++
	}
	return layout, names
}

// try returns nil if so many Nodes hold the pods, also after each loss.
func (p *pool) try(s *shape, pods []*workloads.Pod, nodes int) *misfit {
	layout, names := p.emptyPool(s, nodes)
	if left := layout.Scatter(pods, names); len(left) > 0 {
		return explain(layout, left[0], names)
	}
	return p.survives(s, layout, names, tellingNodes(layout, names))
}

// tellingNodes returns the Nodes whose loss is worth trying. A large pool's are much alike, so it takes those
// with a pod of the largest workloads that have rules, and those with the most volumes. A rehearsal tries them all.
func tellingNodes(layout *workloads.Layout, names []string) []string {
	const ofEachSort = 6
	if len(names) <= 2*ofEachSort {
		return names
	}
	replicas, largest, volumes := map[workloads.Placement]int{}, map[string]int{}, map[string]int{}
	for _, name := range names {
		for _, pod := range layout.PodsOn(name) {
			volumes[name] += len(pod.Claims)
			if pod.Placement != (workloads.Placement{}) {
				replicas[pod.Placement]++
				largest[name] = max(largest[name], replicas[pod.Placement])
			}
		}
	}
	most := func(counts map[string]int) []string {
		return slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })[:ofEachSort]
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(most(largest), most(volumes)))))
}
