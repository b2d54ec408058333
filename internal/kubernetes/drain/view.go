package drain

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// view is a snapshot as one pool sees it.
type view struct {
	*moves.Situation
	pool moves.Pool
	// nodes are as the snapshot has them. own holds those of the members that are not leaving.
	nodes kubenodes.ByMachine
	own   []kubeapi.Node
	holds kubeapi.Holds
}

// newView sorts the Nodes by the members' fates. Our own cordons count as lifted, since a drain sets the ones that it needs.
func newView(cluster *kubenodes.Cluster, snapshot *kubeapi.Snapshot, members []scaling.Member, goal scaling.Goal, rules moves.Rules) *view {
	own := snapshot.Cluster
	v := &view{
		Situation: &moves.Situation{Cluster: &own, Rules: rules, Now: time.Now()},
		pool:      moves.Pool{Goal: goal, NodesOf: map[string][]string{}}, nodes: cluster.Index(snapshot.Nodes), holds: snapshot.Holds,
	}
	v.Old, v.New = workloads.Names{}, workloads.Names{}
	closed := map[string]bool{}
	for _, m := range members {
		for _, node := range v.nodes.Of(m) {
			v.pool.NodesOf[m.ID] = append(v.pool.NodesOf[m.ID], node.Name)
			closed[node.Name] = m.State == scaling.Leaving || (node.Cordoned && (!node.CordonedByUs || (node.Drained && m.Outdated)))
			closed[node.Name] = closed[node.Name] || goal.EndsPool()
			switch {
			case m.State == scaling.Leaving:
				continue
			case goal.Replaces(m) || goal.EndsPool():
				v.Old[node.Name] = true
			case node.Ready:
				v.New[node.Name] = true
			}
			v.own = append(v.own, node)
		}
	}
	own.Nodes = slices.Clone(own.Nodes)
	for i := range own.Nodes {
		node := &own.Nodes[i]
		if isClosed, isOwn := closed[node.Name]; isOwn {
			node.Cordoned = isClosed
		}
		if !node.Cordoned {
			// Kubernetes takes a moment to remove the taint that goes with a cordon.
			node.Taints = pick.Where(node.Taints, func(taint corev1.Taint) bool { return taint.Key != workloads.CordonTaintKey })
		}
	}
	return v
}

// withOurCordons returns the situation as the scheduler has it, since a batch that was only partly emptied leaves cordons behind.
func (v *view) withOurCordons() *moves.Situation {
	situation, cluster := *v.Situation, *v.Cluster
	situation.Cluster, cluster.Nodes = &cluster, slices.Clone(cluster.Nodes)
	for _, node := range pick.Where(v.own, func(node kubeapi.Node) bool { return node.Cordoned }) {
		cluster.Node(node.Name).Cordoned = true
	}
	return &situation
}

func (v *view) named(names workloads.Names) []kubeapi.Node {
	return pick.Where(v.own, func(node kubeapi.Node) bool { return names[node.Name] })
}

func (v *view) namesOf(members []scaling.Member) workloads.Names {
	names := workloads.Names{}
	for _, node := range v.nodes.Of(members...) {
		names[node.Name] = true
	}
	return names
}

// look returns the cluster as it is now, with all that this operation has written. Kubernetes must be available.
func (p *Pool) look(ctx context.Context) (*view, error) {
	if err := p.openMirror(ctx); err != nil {
		return nil, err
	}
	if err := p.mirror.Sync(ctx); err != nil {
		return nil, p.cluster.Explain(err)
	}
	snapshot, err := p.mirror.Snapshot()
	if err != nil {
		return nil, p.cluster.Explain(err)
	}
	v := newView(p.cluster, snapshot, p.seen.Members, p.goal, *p.rules)
	if !p.goal.EndsPool() && p.goal.Cause != scaling.Retire { // neither has a configuration for new Nodes
		v.Change, err = p.cluster.NodeChange(ctx)
	}
	if err != nil {
		return nil, err
	}
	if p.goal.EndsPool() {
		p.outside.departures, _ = p.Entry.Departures()
	}
	p.outside.addTo(v)
	if p.current != nil {
		p.current.describe(v)
	}
	v.History = &p.history
	p.history.Observe(v.Situation)
	p.arrivals.meetOldNodes(v)
	p.readRecord(v)
	return v, nil
}
