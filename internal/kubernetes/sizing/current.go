package sizing

import (
	"cmp"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Current is the pool as it is.
type Current struct {
	// Type is that of most of the Nodes.
	Type string
	// NodesNeeded is 0 if it cannot be told.
	Nodes, NodesNeeded int
	// Monthly is nil if a Node has no price.
	Monthly *decimal.Decimal
	// CPU and Memory are the requested shares of what is allocatable.
	CPU, Memory float64
	// Pods leaves out those of DaemonSets, and counts the Pending ones that the pool could take.
	Pods, PendingPods, PodsWithoutRequests int
	AtRisk                                 []Risk
}

// Risk is a workload that a loss would leave with a Pending pod.
type Risk struct {
	Workload string
	Loss     Loss
	Reason   string
	// isBeyondHelp is set if no number of Nodes changes that.
	isBeyondHelp bool
}

// Survives reports that no workload is at risk from the loss.
func (c Current) Survives(loss Loss) bool {
	return !slices.ContainsFunc(c.AtRisk, func(risk Risk) bool { return risk.Loss == loss })
}

// HasEnoughRequests is false if most pods have none. Their requests then say nothing of what they need.
func (c Current) HasEnoughRequests() bool { return 2*c.PodsWithoutRequests <= c.Pods }

func (p *pool) describe() Current {
	current := Current{
		Type: p.currentType.Name, Nodes: len(p.nodes), Monthly: p.monthly(), Pods: len(p.today), PendingPods: len(p.pending), AtRisk: p.risks(),
		PodsWithoutRequests: pick.Count(p.today, func(pod *workloads.Pod) bool { return pod.Requests.MilliCPU == 0 && pod.Requests.Memory == 0 }),
	}
	var cpu, memory, allCPU, allMemory int64
	for _, node := range p.nodes {
		allCPU, allMemory = allCPU+node.Allocatable.MilliCPU, allMemory+node.Allocatable.Memory
		for _, pod := range p.asItIs.PodsOn(node.Name) {
			cpu, memory = cpu+pod.Requests.MilliCPU, memory+pod.Requests.Memory
		}
	}
	current.CPU, current.Memory = float64(cpu)/float64(max(allCPU, 1)), float64(memory)/float64(max(allMemory, 1))
	return current
}

func (p *pool) monthly() *decimal.Decimal {
	var hourly decimal.Decimal
	for _, node := range p.nodes {
		price := p.typeNamed(p.TypeOf[node.Name]).Price
		if price == nil {
			return nil
		}
		inZone, differs := price.Zones[node.Zone()]
		if !differs {
			inZone = price.Node()
		}
		hourly = hourly.Add(inZone)
	}
	return new(hourly.Mul(decimal.NewFromInt(scaling.HoursPerMonth)))
}

// risks tries each loss on the cluster as it is. Here other pools count: for their room, and for the pods that they lose with a zone.
func (p *pool) risks() (risks []Risk) {
	everywhere, current := namesOf(p.Cluster.Nodes), &shape{next: p.nextNodes(nil)}
	noted := map[Risk]bool{}
	note := func(loss Loss, place string, after aftermath) {
		for _, pod := range after.left {
			risk := Risk{Workload: pod.Workload.String(), Loss: loss}
			if pod.Bare() {
				risk.Workload = "Pod " + pod.String()
			}
			if !p.Nodes[pod.Node] || noted[risk] {
				continue
			}
			noted[risk] = true
			risk.Reason = "Without " + place + ", its pod " + pod.Name + " " + explain(after.layout, pod, after.survivors).reason + "."
			risk.isBeyondHelp = !after.isAvoidable(current, pod)
			risks = append(risks, risk)
		}
	}
	for _, node := range p.nodes {
		note(NodeLoss, "Node "+node.Name, lose(p.asItIs, []string{node.Name}, everywhere))
	}
	for _, zone := range p.zones {
		note(ZoneLoss, cmp.Or(zone, "the only zone"), loseZone(p.asItIs, zone, everywhere))
	}
	slices.SortFunc(risks, func(a, b Risk) int { return cmp.Or(cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Loss, b.Loss)) })
	return risks
}
