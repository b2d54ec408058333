// Package sizing works out how many Nodes of each type hold the pods that run on a pool. It does no I/O.
//
// A count must hold the pods as the scheduler would scatter them, which is not the tightest way. The best
// option must also pass a rehearsal of its rollout, by the rules of a real one.
package sizing

import (
	"cmp"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
)

// Loss is what a pool can lose at once.
type Loss string

// The losses. A pool that is sized for a zone is sized for a node too.
const (
	NoLoss   Loss = "none"
	NodeLoss Loss = "node"
	ZoneLoss Loss = "zone"
)

// Request is a question about some Nodes of a cluster.
type Request struct {
	Cluster *workloads.Cluster
	// Nodes must not be empty.
	Nodes workloads.Names
	// Types describes those that the Nodes have, and those to try. TypeOf names each Node's, for all the Nodes of the cluster.
	Types  []Type
	TypeOf map[string]string
	// Platform is what the cloud's kubelets are taken to reserve.
	Platform packing.Reserved
	// MaxReplicas has the ceiling of each HorizontalPodAutoscaler. It is nil if those could not be read.
	MaxReplicas map[workloads.Workload]int
	Survive     Loss
	// MinSaving is the share of the current type's cost that another must save to be the best.
	MinSaving decimal.Decimal
}

// Type is a type of machine.
type Type struct {
	Name     string
	Hardware workloads.Hardware
	// Price is nil if there is none.
	Price *scaling.Price
	// IsCandidate is false for a type that Nodes have, and that is not to be offered.
	IsCandidate bool
}

// Option is the pool on one type.
type Option struct {
	Type string
	// Nodes is 0 if the type does not fit. Reason says why, or why a rehearsal has raised the count.
	// MaxNodes is 0 also if it is not known.
	Nodes, MaxNodes int
	Reason          string
	LimitedBy       Limit
	// Monthly is nil unless the type fits and has a price.
	Monthly     *decimal.Decimal
	IsEstimated bool

	shape       *shape
	price       *scaling.Price
	isRehearsed bool
}

// Fits reports whether some number of Nodes of the type holds the pods.
func (o *Option) Fits() bool { return o.Nodes > 0 }

// Advice is the answer to a Request.
type Advice struct {
	Current Current
	// Options are cheapest first. Those with no price follow, and then those that do not fit.
	Options []*Option
	// Best is nil if there is none to trust, and a warning then says why.
	Best     *Option
	Warnings []problem.Problem
}

// Advise always gives the same answer for the same cluster.
func Advise(request Request) Advice {
	p := newPool(request)
	advice := Advice{Current: p.describe()}
	for _, t := range append(pick.Where(request.Types, func(t Type) bool { return t.IsCandidate }), p.currentType) {
		p.shapeOf(t)
	}
	p.countShapes()
	// Savings are measured from the current type, also when that is no candidate.
	staying := p.optionFor(p.currentType)
	p.rehearse(staying)
	for _, t := range request.Types {
		switch {
		case t.IsCandidate && t.Name == staying.Type:
			advice.Options = append(advice.Options, staying)
		case t.IsCandidate:
			advice.Options = append(advice.Options, p.optionFor(t))
		}
	}
	if advice.Current.HasEnoughRequests() && !p.isMixed {
		advice.Current.NodesNeeded = staying.Nodes
		advice.Best = p.chooseBest(advice.Options, staying)
	}
	slices.SortFunc(advice.Options, compareOptions)
	advice.Warnings = p.warnings(advice, staying)
	return advice
}

func (p *pool) optionFor(t Type) *Option {
	s, isEstimated := p.shapeOf(t)
	option := &Option{Type: t.Name, IsEstimated: isEstimated, shape: s, price: t.Price}
	option.Reason, option.MaxNodes = s.today.reason, s.peak.nodes
	p.setCount(option, s.today.nodes, s.today.limit)
	return option
}

func (p *pool) setCount(option *Option, nodes int, limit Limit) {
	option.Nodes, option.LimitedBy, option.Monthly = nodes, limit, nil
	switch {
	case nodes == 0:
		option.MaxNodes = 0
	case option.MaxNodes > 0:
		option.MaxNodes = max(option.MaxNodes, nodes)
	}
	if option.Fits() && option.price != nil {
		option.Monthly = new(option.price.Monthly(nodes))
	}
}

func compareOptions(a, b *Option) int {
	rank := func(o *Option) int {
		switch {
		case o.Monthly != nil:
			return 0
		case o.Fits():
			return 1
		}
		return 2
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), pick.Value(a.Monthly).Cmp(pick.Value(b.Monthly)), cmp.Compare(a.Nodes, b.Nodes), cmp.Compare(a.Type, b.Type))
}

// chooseBest rehearses the cheapest option until one stays the cheapest. A rehearsal can raise an option's count, or rule it out.
func (p *pool) chooseBest(options []*Option, staying *Option) *Option {
	canStay := staying.Monthly != nil && slices.Contains(options, staying)
	savesEnough := func(o *Option) bool {
		return !canStay || (o.Monthly.LessThan(*staying.Monthly) && staying.Monthly.Sub(*o.Monthly).Cmp(staying.Monthly.Mul(p.MinSaving)) >= 0)
	}
	for {
		contenders := pick.Where(options, func(o *Option) bool {
			return o.Monthly != nil && o != staying && savesEnough(o) && (o.isRehearsed || p.mayRehearse(o))
		})
		if len(contenders) == 0 {
			break
		}
		cheapest := slices.MinFunc(contenders, compareOptions)
		if cheapest.isRehearsed {
			return cheapest
		}
		p.rehearse(cheapest)
	}
	if canStay {
		return staying
	}
	return nil
}
