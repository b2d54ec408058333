package sizing

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// maxExtraPods bounds the memory that autoscalers with no real ceiling can take.
const maxExtraPods = 30_000

// pool is a Request, with what all its options share.
type pool struct {
	Request
	nodes       []workloads.Node
	zones       []string
	currentType Type
	// asItIs has every pod on its Node, and without has all but the pool's Nodes.
	asItIs, without *workloads.Layout

	// running and pending are the pods to hold. unplaceable are Pending ones that could use the pool but for their size or their rules.
	running, pending, unplaceable []*workloads.Pod
	// anchored are the running pods that only their own Node can take, as for a local volume.
	anchored map[*workloads.Pod]bool
	// isMixed is set if some pods can run on some of the Nodes, and not on one like most of them.
	isMixed bool
	// today and peak are sorted for scattering.
	today, peak []*workloads.Pod
	isPeakKnown bool

	shapes       map[shapeKey]*shape
	selectsTypes bool
	// twins holds the copies of each DaemonSet pod, one for each new Node. Layouts remember every pod, so these are made only once.
	twins map[*workloads.Pod][]*workloads.Pod
	// rehearsalsLeft keeps the time for a large cluster in bounds.
	rehearsalsLeft int
}

func newPool(request Request) *pool {
	p := &pool{Request: request, shapes: map[shapeKey]*shape{}, twins: map[*workloads.Pod][]*workloads.Pod{}, anchored: map[*workloads.Pod]bool{}}
	// extraPods adds volumes.
	p.Cluster = new(*request.Cluster)
	p.Cluster.Volumes = maps.Clone(p.Cluster.Volumes)
	p.nodes = pick.Where(p.Cluster.Nodes, func(node workloads.Node) bool { return p.Nodes[node.Name] })
	p.zones, p.currentType = zonesOf(p.nodes), p.commonestType()
	p.asItIs = p.Cluster.Layout()
	p.without = p.asItIs.Clone()
	for _, node := range p.nodes {
		p.without.RemoveNode(node.Name)
	}
	p.running = p.Cluster.Evictable(p.Nodes)
	p.sortOutPods()
	p.selectsTypes = slices.ContainsFunc(p.Cluster.Pods, func(pod *workloads.Pod) bool { return pod.SelectsType && (p.Nodes[pod.Node] || pod.Node == "") })
	p.today = hardestFirst(slices.Concat(p.running, p.pending))
	extra, isKnown := p.extraPods()
	p.peak, p.isPeakKnown = hardestFirst(slices.Concat(p.today, extra)), isKnown
	const podsRehearsed, fewestRehearsals = 10_000, 2
	p.rehearsalsLeft = max(fewestRehearsals, podsRehearsed/max(len(p.Cluster.Pods), 1))
	return p
}

func zonesOf(nodes []workloads.Node) []string {
	zones := map[string]bool{}
	for _, node := range nodes {
		zones[node.Zone()] = true
	}
	if len(zones) > 1 {
		delete(zones, "") // a Node that has just joined has no such label yet
	}
	return slices.Sorted(maps.Keys(zones))
}

func (p *pool) typeNamed(name string) Type {
	found := pick.FirstValue(p.Types, func(t Type) bool { return t.Name == name })
	found.Name = name
	return found
}

func (p *pool) commonestType() Type {
	counts := map[string]int{}
	for _, node := range p.nodes {
		counts[p.TypeOf[node.Name]]++
	}
	names := slices.Sorted(maps.Keys(counts))
	return p.typeNamed(slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(counts[a], counts[b]) }))
}

// nodesOf returns the pool's Nodes that have a type.
func (p *pool) nodesOf(t Type) workloads.Names {
	names := workloads.Names{}
	for _, node := range p.nodes {
		if p.TypeOf[node.Name] == t.Name {
			names[node.Name] = true
		}
	}
	return names
}

// nextNodes returns an empty Node for each zone. With no hardware, they are of the current type.
func (p *pool) nextNodes(hardware *workloads.Hardware) []workloads.NextNode {
	return p.Cluster.NextNodes(workloads.Rollout{Old: p.nodesOf(p.currentType), Change: p.changeTo(hardware)})
}

func (p *pool) changeTo(hardware *workloads.Hardware) workloads.Change {
	change := workloads.Change{Hardware: hardware}
	if len(p.zones) > 1 {
		change.Zones = p.zones
	}
	return change
}

// sortOutPods finds the anchored pods, and the Pending ones that are this pool's to hold.
func (p *pool) sortOutPods() {
	next := p.nextNodes(nil)
	present := make([]workloads.NextNode, len(p.nodes))
	for i, node := range p.nodes {
		present[i].Node = node
	}
	for _, pod := range p.running {
		if !p.Cluster.AllowsOnAny(pod, next) {
			p.anchored[pod] = true
			others := pick.Where(present, func(other workloads.NextNode) bool { return other.Node.Name != pod.Node })
			p.isMixed = p.isMixed || p.TypeOf[pod.Node] != p.currentType.Name || p.Cluster.AllowsOnAny(pod, others)
		}
	}
	waiting := pick.Where(p.Cluster.Pods, func(pod *workloads.Pod) bool {
		return pod.Node == "" && !pod.Terminating() && !pod.HasOtherRules && !pod.BelongsToNode() && p.Cluster.AllowsOnAny(pod, next)
	})
	// Only the scheduler's own words tell a claim that will never be bound from one that waits for its pod.
	awaitsClaim := func(pod *workloads.Pod) bool {
		return strings.Contains(strings.ToLower(pod.Trouble), "persistentvolumeclaim")
	}
	p.unplaceable = pick.Where(waiting, awaitsClaim)
	waiting = slices.DeleteFunc(waiting, awaitsClaim)
	if len(waiting) == 0 {
		return
	}
	// The roomiest type stands for them all.
	for _, t := range pick.Where(p.Types, func(t Type) bool { return t.IsCandidate }) {
		hardware, _ := p.hardwareOf(t)
		for i := range next {
			room := &next[i].Node.Allocatable
			room.MilliCPU, room.Memory = max(room.MilliCPU, hardware.AllocatableCPU), max(room.Memory, hardware.AllocatableMemory)
			room.GPU = max(room.GPU, hardware.GPU)
		}
	}
	p.unplaceable = append(p.unplaceable, p.asItIs.BeyondHelp(waiting, next)...)
	p.pending = pick.Where(waiting, func(pod *workloads.Pod) bool { return !slices.Contains(p.unplaceable, pod) })
}

// extraPods are those that the HorizontalPodAutoscalers may add to the pool's workloads. All are taken to come to this pool.
func (p *pool) extraPods() (extra []*workloads.Pod, isKnown bool) {
	counts := map[workloads.Workload]int{}
	for _, pod := range p.Cluster.Pods {
		if !pod.Terminating() {
			counts[pod.Workload]++
		}
	}
	for _, pod := range p.today {
		for ; counts[pod.Workload] < p.MaxReplicas[pod.Workload] && !p.anchored[pod]; counts[pod.Workload]++ {
			if len(extra) == maxExtraPods {
				return nil, false
			}
			replica := *pod
			replica.Name, replica.Node = pod.Name+"-"+strconv.Itoa(len(extra)), ""
			if pod.Workload.IsStatefulSet() {
				replica.Claims = p.newVolumesLike(pod.Claims, len(extra))
			}
			extra = append(extra, &replica)
		}
	}
	return extra, p.MaxReplicas != nil
}

// newVolumesLike returns claims for one more replica. Their volumes have the same drivers, and may be in any zone.
func (p *pool) newVolumesLike(claims []workloads.Claim, number int) (made []workloads.Claim) {
	for _, claim := range claims {
		if volume, isBound := p.Cluster.Volumes[claim]; isBound {
			claim.Name += "/" + strconv.Itoa(number)
			p.Cluster.Volumes[claim] = workloads.Volume{Name: claim.Namespace + "/" + claim.Name, Claim: claim, Driver: volume.Driver}
			made = append(made, claim)
		}
	}
	return made
}

func hasRules(pod *workloads.Pod) bool {
	return pod.Placement != workloads.Placement{} || len(pod.Claims) > 0
}

// hardestFirst puts the pods with rules first, and then the largest. The pods of a workload stay together.
func hardestFirst(pods []*workloads.Pod) []*workloads.Pod {
	freedom := func(pod *workloads.Pod) int {
		if hasRules(pod) {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(pods), func(a, b *workloads.Pod) int {
		return cmp.Or(cmp.Compare(freedom(a), freedom(b)), workloads.CompareSizes(b, a),
			cmp.Compare(a.Workload.Namespace, b.Workload.Namespace), cmp.Compare(a.Workload.Name, b.Workload.Name))
	})
}

// twinsOf returns the DaemonSet pods and static pods for the new Node with this number.
func (p *pool) twinsOf(pods []*workloads.Pod, number int) []*workloads.Pod {
	twins := make([]*workloads.Pod, len(pods))
	for i, pod := range pods {
		for len(p.twins[pod]) <= number {
			p.twins[pod] = append(p.twins[pod], new(*pod))
		}
		twins[i] = p.twins[pod][number]
	}
	return twins
}
