package sizing

import (
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

func (p *pool) mayRehearse(option *Option) bool {
	return p.rehearsalsLeft > 0 || option.shape.rehearsed != nil
}

// rehearse raises an option's count until the change to it finishes, and leaves the pods in places that survive. Else it rules the option out.
func (p *pool) rehearse(option *Option) {
	s := option.shape
	option.isRehearsed = true
	if !option.Fits() {
		return
	}
	if s.rehearsed == nil {
		s.rehearsed = new(p.rehearsedCount(s))
	}
	option.Reason = s.rehearsed.reason
	p.setCount(option, s.rehearsed.nodes, s.rehearsed.limit)
}

func (p *pool) rehearsedCount(s *shape) count {
	const tries = 6
	found, obstacle := s.today, count{}
	// Where the pods are now may be better than where the scheduler would scatter them.
	if s.hardware == nil && found.nodes > len(p.nodes) && p.play(s, len(p.nodes)).limit == "" {
		return count{nodes: len(p.nodes), limit: found.limit}
	}
	for try := range tries {
		if s.hardware == nil && try == tries-1 {
			found.nodes = max(found.nodes, len(p.nodes)) // growing or staying is never refused
		}
		obstacle = p.play(s, found.nodes)
		if obstacle.limit == "" {
			return found
		}
		found.limit, found.reason = obstacle.limit, obstacle.reason
		found.nodes += max(1, found.nodes*(try+1)/20, try-1)
		if found.nodes > scaling.MaxMembers || (s.hardware != nil && p.rehearsalsLeft <= 0) {
			break
		}
	}
	if s.hardware == nil && obstacle.limit != Rollout {
		// New Nodes do not relieve those that are too full for a pod that needs just them. AtRisk tells of that.
		return count{nodes: max(s.today.nodes, len(p.nodes)), limit: obstacle.limit}
	}
	return obstacle
}

// play takes the pool to so many Nodes of the shape, as an apply with default settings would. It returns what is in the way, or zero.
func (p *pool) play(s *shape, nodes int) count {
	goal := scaling.Goal{Intent: scaling.Intent{Cause: scaling.Machine, Policy: scaling.DefaultPolicy()}, Size: scaling.Fixed(nodes)}
	situation := &moves.Situation{
		Cluster: p.Cluster, Rollout: workloads.Rollout{Old: p.Nodes, New: workloads.Names{}, Change: p.changeTo(s.hardware)}, History: &moves.History{},
	}
	if s.hardware == nil {
		goal.Cause = scaling.Resize
		situation.Old, situation.New = workloads.Names{}, p.everyNode()
	} else {
		p.rehearsalsLeft--
	}
	replaces := s.hardware != nil
	goal.Spread.Zones = situation.Change.Zones
	situation.Rules = moves.Rules{What: "the pool", Cause: goal.Cause, Policy: goal.Policy, Replaces: replaces, Unproven: replaces}
	situation.History.Observe(situation)
	members, observed := moves.Pool{Goal: goal, NodesOf: map[string][]string{}}, scaling.Observed{}
	for _, node := range p.nodes {
		members.NodesOf[node.Name] = []string{node.Name}
		member := scaling.Member{ID: node.Name, Name: node.Name, Machine: "current", State: scaling.Ready, Outdated: replaces}
		if len(p.zones) > 1 {
			member.Zone = node.Zone()
		}
		observed.Members = append(observed.Members, member)
	}

	prediction := moves.Predict(situation, members, observed)
	if prediction.Stop != nil {
		return count{limit: Rollout, reason: prediction.Stop.Summary + ". " + strings.Join(strings.Fields(prediction.Stop.Detail), " ")}
	}
	s.awaited = prediction.Awaited
	return p.judgeEnd(s, prediction)
}

// everyNode returns a copy, since a rehearsal adds to it.
func (p *pool) everyNode() workloads.Names {
	names := workloads.Names{}
	for _, node := range p.nodes {
		names[node.Name] = true
	}
	return names
}

// judgeEnd checks the layout that the change leaves, which is less even than one made from scratch.
func (p *pool) judgeEnd(s *shape, prediction moves.Prediction) count {
	others := workloads.Names{}
	for _, node := range p.without.Nodes() {
		others[node.Name] = true
	}
	layout := prediction.Layout
	pool := pick.Where(namesOf(layout.Nodes()), func(name string) bool { return !others[name] })
	var unfit *misfit
	if i := slices.IndexFunc(prediction.Pending, func(pod *workloads.Pod) bool { return slices.Contains(p.today, pod) }); i >= 0 {
		unfit = explain(layout, prediction.Pending[i], pool)
	} else {
		unfit = p.survives(s, layout, pool, pool)
	}
	if unfit != nil {
		return count{limit: unfit.limit, reason: unfit.String()}
	}
	return count{}
}
