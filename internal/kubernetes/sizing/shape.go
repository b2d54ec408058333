package sizing

import (
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
)

// shape is all the types that look alike to pods. They share their counts.
type shape struct {
	// hardware is nil for the current type.
	hardware *workloads.Hardware
	// next has an empty Node for each zone.
	next []workloads.NextNode
	// kept are the Nodes that stay for their anchored pods. Only the current type has any.
	kept        []workloads.Node
	today, peak count
	// rehearsed is nil until an option of this shape has been.
	rehearsed *count
	// awaited are the pods that the last rehearsal would have to wait for.
	awaited []workloads.Obstacle
}

type shapeKey struct {
	cpu, memory, gpu int64
	arch, drivers    string
	// name is set for the current type, and for all if a pod selects Nodes by their type.
	name string
}

// shapeOf leaves the counts to countShapes.
func (p *pool) shapeOf(t Type) (_ *shape, isEstimated bool) {
	s, key := &shape{}, shapeKey{name: t.Name}
	if t.Name == p.currentType.Name {
		s.next = p.nextNodes(nil)
		s.kept = pick.Where(p.nodes, func(node workloads.Node) bool {
			return slices.ContainsFunc(p.asItIs.PodsOn(node.Name), func(pod *workloads.Pod) bool { return p.anchored[pod] })
		})
	} else {
		s.hardware, isEstimated = p.hardwareOf(t)
		h := s.hardware
		key = shapeKey{cpu: h.AllocatableCPU, memory: h.AllocatableMemory, gpu: h.GPU, arch: h.Arch, drivers: strings.Join(h.UnusableDrivers, " ")}
		if p.selectsTypes {
			key.name = t.Name
		}
	}
	if known := p.shapes[key]; known != nil {
		return known, isEstimated
	}
	p.shapes[key] = s
	if s.hardware != nil {
		s.next = p.nextNodes(s.hardware)
	}
	return s, isEstimated
}

// countShapes shares the work among the CPUs. A layout is not safe to share, so each further worker makes a pool of its own.
func (p *pool) countShapes() {
	const mostWorkers = 4
	queue := make(chan *shape, len(p.shapes))
	for _, s := range p.shapes {
		queue <- s
	}
	close(queue)
	work := func(own *pool) {
		for s := range queue {
			own.countShape(s)
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), mostWorkers, len(p.shapes)) - 1 {
		workers.Go(func() { work(newPool(p.Request)) })
	}
	work(p)
	workers.Wait()
}

func (p *pool) countShape(s *shape) {
	s.today = p.fewestNodes(s, p.today, 0)
	s.today.limit = p.blame(s)
	switch {
	case !p.isPeakKnown || s.today.nodes == 0:
	case len(p.peak) == len(p.today):
		s.peak = s.today
	default:
		s.peak = p.fewestNodes(s, p.peak, s.today.nodes)
	}
}

// hardwareOf takes what a type leaves to pods from the live Nodes that have it, and otherwise estimates that.
func (p *pool) hardwareOf(t Type) (_ *workloads.Hardware, isEstimated bool) {
	hardware := t.Hardware
	live := pick.Where(p.Cluster.Nodes, func(node workloads.Node) bool { return p.TypeOf[node.Name] == t.Name && node.Allocatable.Memory > 0 })
	if len(live) > 0 {
		hardware.AllocatableCPU, hardware.AllocatableMemory = live[0].Allocatable.MilliCPU, live[0].Allocatable.Memory
		for _, node := range live {
			hardware.AllocatableCPU = min(hardware.AllocatableCPU, node.Allocatable.MilliCPU)
			hardware.AllocatableMemory = min(hardware.AllocatableMemory, node.Allocatable.Memory)
		}
		return &hardware, false
	}
	model := pick.FirstValue(p.nodes, func(node workloads.Node) bool { return p.TypeOf[node.Name] == p.currentType.Name })
	known := packing.Sample{Advertised: advertised(p.currentType.Hardware), Capacity: model.Capacity.Resources, Allocatable: model.Allocatable.Resources}
	estimate := p.Platform.EstimateFrom(known, advertised(hardware))
	hardware.AllocatableCPU, hardware.AllocatableMemory = max(estimate.MilliCPU, 1), max(estimate.Memory, 1)
	return &hardware, true
}

func advertised(hardware workloads.Hardware) packing.Resources {
	return packing.Resources{MilliCPU: hardware.MilliCPU, Memory: hardware.Memory}
}
