package packing

import (
	"cmp"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Spread is the outcome of growing several candidates, one after another.
type Spread struct {
	// Steps are the options in the order of their choice. Each was packed with the pods that the earlier ones left.
	Steps []Option
	// PodsLeftOver is how many pods none of them takes.
	PodsLeftOver int64
}

// Spread repeats the expander's choice for the pods that are left, as cluster-autoscaler does from one loop to the next.
// options is what Pack has returned for the workloads and the limits.
func (e Expander) Spread(workloads []Workload, options []Option, limits Limits, priorities Priorities) (spread Spread) {
	for chosen := e.Choose(options, priorities); chosen != nil; chosen = e.Choose(options, priorities) {
		spread.Steps = append(spread.Steps, *chosen)
		workloads, limits = chosen.remaining(workloads), limits.Less(chosen.Nodes, chosen.Capacity)
		options = pick.Where(options, func(o Option) bool { return o.Placed > 0 && compareNames(o, *chosen) != 0 })
		for i := range options {
			options[i], _ = pack(workloads, options[i].Candidate, limits)
		}
	}
	for _, w := range workloads {
		spread.PodsLeftOver += w.Replicas
	}
	return spread
}

// remaining returns the workloads with the pods that the option leaves over.
func (o Option) remaining(workloads []Workload) (left []Workload) {
	for _, w := range workloads {
		i, found := slices.BinarySearchFunc(o.LeftOver, w.Name, func(l LeftOver, name string) int { return cmp.Compare(l.Workload, name) })
		if found {
			w.Replicas = o.LeftOver[i].Pods
			left = append(left, w)
		}
	}
	return left
}
