package drain

import (
	"context"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/agenda"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// This file is about the room outside the pool: what the same apply adds or takes away, and what autoscalers may add.

// outside is what an operation knows of the other pools.
type outside struct {
	departures []agenda.Departure
	autoscaled []kubenodes.Autoscaled
	// established are the Nodes that were there before this apply created a pool. It is empty if it has created none.
	established workloads.Names
}

// addTo closes the Nodes of the pools that leave too, and adds the reserves. For a pool that leaves, the Nodes that stay are the new ones.
func (o outside) addTo(v *view) {
	leaving := workloads.Names{}
	for _, departure := range o.departures {
		for name := range v.namesOf(departure.Members) {
			leaving[name], v.Node(name).Cordoned = true, true
		}
	}
	for _, node := range v.Nodes {
		if v.Cause == scaling.Removal && node.Ready && !node.Cordoned && !o.established[node.Name] {
			v.New[node.Name] = true
		}
	}
	own := workloads.Names{}
	for _, node := range v.own {
		own[node.Name] = true
	}
	for _, pool := range o.autoscaled {
		nodes := pick.Where(v.Nodes, func(node workloads.Node) bool { return node.Labels[pool.Label] == pool.Value })
		if len(nodes) >= pool.Max || slices.ContainsFunc(nodes, func(node workloads.Node) bool { return leaving[node.Name] }) {
			continue
		}
		models := workloads.Names{}
		for _, node := range nodes {
			models[node.Name] = true
		}
		for _, next := range v.NextNodes(workloads.Rollout{Old: own, New: models, Change: pool.Change}) {
			v.Reserves = append(v.Reserves, moves.Reserve{NextNode: next, More: pool.Max - len(nodes), HasNode: len(nodes) > 0})
		}
	}
}

// withDepartures returns the members together with those of the other pools whose pods need room too.
func (o outside) withDepartures(v *view, members []scaling.Member) []scaling.Member {
	members = slices.Clone(members)
	for _, departure := range pick.Where(o.departures, func(d agenda.Departure) bool { return d.NeedsRoom && !d.Gone }) {
		for _, m := range departure.Members {
			for _, node := range v.nodes.Of(m) {
				v.pool.NodesOf[m.ID] = append(v.pool.NodesOf[m.ID], node.Name)
			}
			members = append(members, m)
		}
	}
	return members
}

// readAutoscaled reads what the autoscalers of other pools may add. A rollout grows its own pool instead.
func readAutoscaled(ctx context.Context, cluster *kubenodes.Cluster, goal scaling.Goal) ([]kubenodes.Autoscaled, error) {
	if cluster.Autoscaled == nil || goal.Rolls() || goal.Cause == scaling.Teardown {
		return nil, nil
	}
	return cluster.Autoscaled(ctx)
}

// awaitedBeforeJudging is what a pool that leaves waits for in any case: the other pools that leave, and the Nodes of those that are new.
func (p *Pool) awaitedBeforeJudging(ctx context.Context, v *view, waited time.Duration) (pending string, err error) {
	if !p.goal.EndsPool() {
		return "", nil
	}
	if _, complete := p.Entry.Departures(); !complete && waited < p.Waiter.Lateness() {
		return "the other pools that leave to be read", nil
	}
	created, err := p.Entry.Created(ctx)
	if err != nil || len(created) == 0 {
		return "", err
	}
	p.outside.established = workloads.Names{}
	for _, node := range v.Nodes {
		p.outside.established[node.Name] = true
	}
	for _, arrival := range created {
		for name := range v.namesOf(arrival.Members) {
			delete(p.outside.established, name)
		}
	}
	return p.joining(v, created, nil, waited), nil
}

// awaitedForRoom returns what may yet make room for pods that have none.
func (p *Pool) awaitedForRoom(ctx context.Context, v *view, waited time.Duration) (pending string, err error) {
	if ahead := p.Entry.AheadAnywhere(); ahead != "" {
		return ahead + ", which may add room for the pods", nil
	}
	grown, err := p.Entry.Grown(ctx)
	if pending := p.joining(v, grown, p.arrivals.resources, waited); pending != "" || err != nil {
		return pending, err
	}
	if !p.goal.Rolls() && waited < p.Waiter.Lateness() {
		return "any pool that this apply creates or grows", nil
	}
	return "", nil
}

// joining describes a member of another pool whose Node cannot run pods yet. After ready_timeout, none is waited for.
func (p *Pool) joining(v *view, arrivals []agenda.Arrival, resources []string, waited time.Duration) string {
	if waited > p.goal.Policy.ReadyTimeout {
		return ""
	}
	for _, arrival := range arrivals {
		for _, m := range pick.Where(arrival.Members, func(m scaling.Member) bool { return m.State == scaling.Ready || m.State == scaling.Pending }) {
			if awaited := p.arrivals.awaitedOn(v, m, arrival.StartupTaints, resources); awaited != "" {
				return m.Name + " of " + arrival.What + ": " + awaited
			}
		}
	}
	return ""
}

// awaitedToClose names another pool that leaves and still takes pods, so that none moves there.
func (p *Pool) awaitedToClose(v *view) string {
	isOpen := func(node kubeapi.Node) bool { return !node.Cordoned }
	for _, departure := range p.outside.departures {
		if !departure.Gone && slices.ContainsFunc(v.nodes.Of(departure.Members...), isOpen) && time.Since(p.current.began) < p.rules.Grace() {
			return "the Nodes of " + departure.What + " to be cordoned"
		}
	}
	return ""
}

// HasElsewhere reports whether any pod of a pool that is being destroyed has room on a Node that stays. It writes nothing.
func (p *Pool) HasElsewhere(ctx context.Context, seen rollout.Observation) (bool, error) {
	// This wait makes no request, and should not cost a destroy a whole poll.
	err := cloudapi.Waiter{Interval: agenda.Together / 10}.Until(ctx, func(context.Context) (string, error) {
		var complete bool
		p.outside.departures, complete = p.Entry.Departures()
		if p.Entry.Age() < agenda.Together || (!complete && p.Entry.Age() < p.Waiter.Lateness()) {
			return "the other pools that are destroyed", nil
		}
		return "", nil
	})
	if err != nil {
		return false, err
	}
	// The Nodes alone show the destroy of a whole cluster, which then reads nothing else.
	nodes, err := p.cluster.Client().Nodes(ctx)
	if err != nil {
		return false, err
	}
	machines := p.cluster.Index(nodes)
	leaving := machines.Of(seen.Members...)
	for _, departure := range p.outside.departures {
		leaving = append(leaving, machines.Of(departure.Members...)...)
	}
	if len(leaving) >= len(nodes) || len(machines.Of(seen.Members...)) == 0 {
		return false, nil
	}
	if err := p.Check(ctx, seen); err != nil || p.cluster.Client() == nil {
		return false, err
	}
	v, err := p.look(ctx)
	return err == nil && moves.AnyHasPlace(v.Situation), err
}

// WarnOfStranded names the pods that a destroy takes down while other Nodes stay. It reads nothing that HasElsewhere has not.
func (p *Pool) WarnOfStranded(ctx context.Context) {
	if p.mirror == nil {
		return
	}
	v, err := p.look(ctx)
	if err != nil {
		return
	}
	if stranded := pick.Where(v.Evictable(v.namesOf(p.Members())), (*workloads.Pod).Serves); len(stranded) > 0 {
		p.cluster.Warn(problem.Warnf("", "The destroy of "+p.cluster.What+" has stopped "+problem.Count(len(stranded), "pod"),
			"They could not move to the Nodes that stay:%s\n\nTo retire a pool with no outage, delete its block and apply.", workloads.DescribePods(stranded)))
	}
}
