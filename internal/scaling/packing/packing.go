// Package packing works out how many new nodes pending pods need, by the
// first-fit-decreasing rule of cluster-autoscaler's estimator.
package packing

import (
	"cmp"
	"math/big"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
)

// Candidate is a pool or a node type that could grow.
type Candidate struct {
	// Name and ID together are unique among the candidates. ID is empty for a node type.
	Name, ID, NodeType string
	// Capacity counts towards limits and waste, and Free is what pods may use.
	Capacity, Free Resources
	// Estimated says that Free rests on an Estimate.
	Estimated   bool
	Labels      map[string]string
	Taints      []kubemeta.Taint
	HourlyPrice *decimal.Decimal
	// Room is how many nodes the pool's ceiling leaves, or nil for no ceiling.
	Room *int64
}

// Limits is what a cluster may still gain. Nil is unlimited, and less than zero is zero.
type Limits struct {
	Nodes, MilliCPU, Memory, GPU *int64
}

// Less takes the nodes that already exist from the limits.
func (l Limits) Less(nodes int64, capacity Resources) Limits {
	less := func(limit *int64, each int64) *int64 {
		switch {
		case limit == nil:
			return nil
		case each > 0 && nodes > *limit/each:
			return new(int64(0))
		}
		return new(*limit - nodes*each)
	}
	return Limits{less(l.Nodes, 1), less(l.MilliCPU, capacity.MilliCPU), less(l.Memory, capacity.Memory), less(l.GPU, capacity.GPU)}
}

// Reason is why pods found no place.
type Reason string

// The reasons.
const (
	NotSelected  Reason = "node_selector"
	NotTolerated Reason = "taint"
	TooLarge     Reason = "too_large"
	PoolCeiling  Reason = "pool_ceiling"
	ClusterLimit Reason = "cluster_limit"
)

// LeftOver is the part of a workload that an option does not place.
type LeftOver struct {
	Workload string
	Pods     int64
	Reason   Reason
}

// Option is the outcome of growing one candidate alone.
type Option struct {
	Candidate
	Nodes, Placed int64
	// LeftOver is sorted by workload.
	LeftOver []LeftOver
	// Waste is the unused share of the nodes' CPU capacity plus that of their
	// memory, from 0 to 2. It is a fraction so that ties are exact, and nil with no nodes.
	Waste *big.Rat
}

// PodsLeftOver is how many pods the option does not place.
func (o Option) PodsLeftOver() (pods int64) {
	for _, left := range o.LeftOver {
		pods += left.Pods
	}
	return pods
}

// Cost is the price of the new nodes for a time span, or nil when they have none.
func (o Option) Cost(span time.Duration) *decimal.Decimal {
	if o.HourlyPrice == nil {
		return nil
	}
	return new(SpanPrice(*o.HourlyPrice, span).Mul(decimal.NewFromInt(o.Nodes)))
}

// SpanPrice is one node's price for a time span, in which every hour begun counts whole.
func SpanPrice(hourly decimal.Decimal, span time.Duration) decimal.Decimal {
	hours := int64(span / time.Hour)
	if span%time.Hour > 0 {
		hours++
	}
	return hourly.Mul(decimal.NewFromInt(hours))
}

// Pack gives one option for each candidate, sorted by name. Its errors are those of CheckWorkloads.
func Pack(workloads []Workload, candidates []Candidate, limits Limits) ([]Option, error) {
	if err := CheckWorkloads(workloads); err != nil {
		return nil, err
	}
	options := make([]Option, len(candidates))
	for i, candidate := range candidates {
		options[i], _ = pack(workloads, candidate, limits)
	}
	slices.SortFunc(options, compareNames)
	return options, nil
}

func compareNames(a, b Option) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
}

// run is a stretch of consecutive nodes with the same contents. A workload adds
// at most two runs, so the work does not depend on the number of replicas.
type run struct {
	nodes int64
	free  Resources
}

func pack(workloads []Workload, c Candidate, limits Limits) (Option, []run) {
	option := Option{Candidate: c}
	room, limitedBy := c.room(limits)
	var runs []run
	var usedCPU, usedMemory big.Int
	for _, w := range largestFirst(workloads, c.Free) {
		pod := w.Requests
		pod.Pods = 1
		pending, reason := w.Replicas, limitedBy
		switch perNode := c.Free.holds(&pod); {
		case !w.selects(c.Labels):
			reason = NotSelected
		case !w.tolerates(c.Taints):
			reason = NotTolerated
		case perNode == 0:
			reason = TooLarge
		default:
			runs, pending = firstFit(runs, 0, pod, pending)
			if added := min((pending+perNode-1)/perNode, room-option.Nodes); added > 0 {
				option.Nodes += added
				runs, pending = firstFit(append(runs, run{added, c.Free}), len(runs), pod, pending)
			}
		}
		placed := w.Replicas - pending
		option.Placed += placed
		usedCPU.Add(&usedCPU, product(placed, pod.MilliCPU))
		usedMemory.Add(&usedMemory, product(placed, pod.Memory))
		if pending > 0 {
			option.LeftOver = append(option.LeftOver, LeftOver{w.Name, pending, reason})
		}
	}
	slices.SortFunc(option.LeftOver, func(a, b LeftOver) int { return cmp.Compare(a.Workload, b.Workload) })
	if option.Nodes > 0 {
		cpu := unusedShare(&usedCPU, product(option.Nodes, c.Capacity.MilliCPU))
		option.Waste = cpu.Add(cpu, unusedShare(&usedMemory, product(option.Nodes, c.Capacity.Memory)))
	}
	return option, runs
}

// firstFit puts each pod on the first node that has room, and gives back how many found none.
func firstFit(runs []run, from int, pod Resources, pending int64) ([]run, int64) {
	for i := from; i < len(runs) && pending > 0; i++ {
		r := &runs[i]
		perNode := r.free.holds(&pod)
		if perNode == 0 {
			continue
		}
		filled := pending / perNode
		if filled >= r.nodes {
			r.free = r.free.Less(perNode, pod)
			pending -= r.nodes * perNode
			continue
		}
		rest := pending % perNode
		partial := min(rest, 1)
		parts := []run{{filled, r.free.Less(perNode, pod)}, {partial, r.free.Less(rest, pod)}, {r.nodes - filled - partial, r.free}}
		return slices.Replace(runs, i, i+1, slices.DeleteFunc(parts, func(part run) bool { return part.nodes == 0 })...), 0
	}
	return runs, pending
}

// largestFirst sorts by the shares of a node's CPU and memory that one pod takes.
func largestFirst(workloads []Workload, free Resources) []*Workload {
	score := func(r *Resources) float64 {
		return float64(r.MilliCPU)/float64(max(1, free.MilliCPU)) + float64(r.Memory)/float64(max(1, free.Memory))
	}
	sorted := make([]*Workload, len(workloads))
	for i := range workloads {
		sorted[i] = &workloads[i]
	}
	slices.SortFunc(sorted, func(first, second *Workload) int {
		a, b := &first.Requests, &second.Requests
		if order := cmp.Compare(score(b), score(a)); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(b.GPU, a.GPU), cmp.Compare(b.Storage, a.Storage), cmp.Compare(b.MilliCPU, a.MilliCPU),
			cmp.Compare(b.Memory, a.Memory), cmp.Compare(first.Name, second.Name))
	})
	return sorted
}

// room is how many nodes may be added, and what stops the next one.
func (c Candidate) room(limits Limits) (nodes int64, reason Reason) {
	nodes, reason = MaxReplicas, ClusterLimit
	tighten := func(limit *int64, each int64, why Reason) {
		if limit != nil && each > 0 && max(0, *limit)/each < nodes {
			nodes, reason = max(0, *limit)/each, why
		}
	}
	tighten(c.Room, 1, PoolCeiling)
	tighten(limits.Nodes, 1, ClusterLimit)
	tighten(limits.MilliCPU, c.Capacity.MilliCPU, ClusterLimit)
	tighten(limits.Memory, c.Capacity.Memory, ClusterLimit)
	tighten(limits.GPU, c.Capacity.GPU, ClusterLimit)
	return nodes, reason
}

func product(a, b int64) *big.Int { return new(big.Int).Mul(big.NewInt(a), big.NewInt(b)) }

func unusedShare(used, total *big.Int) *big.Rat {
	if total.Sign() <= 0 {
		return new(big.Rat)
	}
	return new(big.Rat).SetFrac(new(big.Int).Sub(total, used), total)
}
