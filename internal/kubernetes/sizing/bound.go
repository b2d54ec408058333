package sizing

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
)

// amounts are those of the resources in amountNames.
type amounts [5]int64

var amountNames = [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, "nvidia.com/gpu", corev1.ResourcePods}

func amountsOf(r packing.Resources) amounts {
	return amounts{r.MilliCPU, r.Memory, r.Storage, r.GPU, r.Pods}
}

func (a amounts) covers(other amounts) bool {
	for i := range a {
		if a[i] < other[i] {
			return false
		}
	}
	return true
}

// lowerBound is the count that the requests need with some slack, whatever the pods' rules.
func (p *pool) lowerBound(s *shape, pods []*workloads.Pod) count {
	free := amountsOf(s.next[0].Free().Resources)
	requests := map[amounts]int{}
	var total [len(free)]float64
	for _, pod := range pods {
		requests[amountsOf(pod.Requests.Resources)]++
	}
	sizes := slices.SortedFunc(maps.Keys(requests), func(a, b amounts) int { return slices.Compare(b[:], a[:]) })
	for _, size := range sizes {
		for i := range free {
			total[i] += float64(requests[size]) * float64(size[i]) / float64(max(free[i], 1))
		}
	}
	fullest := slices.Max(total[:])
	serving := max(1, int(math.Ceil(fullest-1e-9)))
	roomy := withRoomForAnyPod(sizes, requests, free)
	if p.Survive == NoLoss {
		// A rollout chooses the order of the pods, and moves some aside, so it needs less slack. With none at all it can stop half way.
		roomy = min(roomy, serving+(serving+3)/4)
	}
	serving = max(serving, roomy)
	bound := count{nodes: serving, limit: Limit(amountNames[slices.Index(total[:], fullest)])}
	switch p.Survive {
	case NodeLoss:
		bound.nodes++
	case ZoneLoss:
		// The zone that is lost may be one with a Node more than the others.
		bound.nodes += (serving + len(p.zones) - 2) / (len(p.zones) - 1)
	case NoLoss:
	}
	if bound.nodes < len(p.zones) {
		bound = count{nodes: len(p.zones), limit: Zones}
	}
	if bound.nodes < len(s.kept) {
		bound = count{nodes: len(s.kept), limit: "local_volumes"}
	}
	return bound
}

// withRoomForAnyPod returns a count at which a pod finds room, wherever the others are. After a loss nobody moves pods to make room,
// and the scheduler has left a little on each Node. So it counts how many Nodes the other pods could fill too far for this one.
// sizes are sorted, the largest first.
func withRoomForAnyPod(sizes []amounts, requests map[amounts]int, free amounts) (nodes int) {
	var largest []amounts
	// What is requested on a Node is always a multiple of steps.
	var steps amounts
	for _, size := range sizes {
		for i := range steps {
			steps[i] = greatestCommonDivisor(steps[i], size[i])
		}
		if !slices.ContainsFunc(largest, func(other amounts) bool { return other.covers(size) }) {
			largest = append(largest, size)
		}
	}
	for _, last := range largest {
		// blocking is the least that keeps the last pod off a Node, and filling is the share of that which a pod takes.
		var blocking amounts
		for i := range free {
			step := max(steps[i], 1)
			blocking[i] = ((free[i]-last[i])/step + 1) * step
		}
		filling := func(size amounts) (share float64) {
			for i := range free {
				if last[i] > 0 {
					share = max(share, float64(size[i])/float64(blocking[i]))
				}
			}
			return min(share, 1)
		}
		filled := -filling(last)
		for _, size := range sizes {
			filled += float64(requests[size]) * filling(size)
		}
		nodes = max(nodes, int(filled+1e-9)+1)
	}
	return nodes
}

func greatestCommonDivisor(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// blame names the Pending pods if a resource sets the count only because of them, or the DaemonSets if they take half of it on each Node.
func (p *pool) blame(s *shape) Limit {
	found := s.today
	i := slices.Index(amountNames[:], corev1.ResourceName(found.limit))
	switch {
	case i >= 0 && found.nodes == 0 && p.tooDemanding(s, p.running) == nil && p.tooDemanding(s, p.pending) != nil:
		return "pending_pods"
	case i < 0 || found.nodes == 0:
		return found.limit
	case len(p.pending) > 0 && p.lowerBound(s, p.running).nodes < p.lowerBound(s, p.today).nodes:
		return "pending_pods"
	case 2*amountsOf(s.next[0].Free().Resources)[i] <= amountsOf(s.next[0].Node.Allocatable.Resources)[i]:
		return "daemonsets"
	}
	return found.limit
}
