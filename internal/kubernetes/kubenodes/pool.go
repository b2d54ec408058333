package kubenodes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Pool follows the Nodes of one pool through an operation.
type Pool struct {
	cluster   *Cluster
	goal      scaling.Goal
	inherited Inherited
	// unchecked is set once a repair has found Kubernetes down and goes on without it.
	unchecked bool

	// machines are the members as the cloud last showed them.
	machines []scaling.Member
	// nodes are those that were last read, and lastNode is the last result of NodeFor.
	nodes    ByMachine
	lastNode string
	// These hold keys. going machines were removed or no longer run, and the Nodes of gone ones are still to be deleted.
	going, gone, shielded map[string]bool
}

// Inherited is what an earlier apply has left on the Nodes.
type Inherited int

const (
	// NoCordons is for a pool with no unfinished work.
	NoCordons Inherited = iota
	// MaybeCordons is for a pool whose last apply was killed. They are lifted if Kubernetes answers.
	MaybeCordons
	// Cordons is for a pool that bears the marks of a drain.
	Cordons
)

// NewPool makes no request. Kubernetes is asked only to replace or remove members, so creating and growing never need it.
func NewPool(cluster *Cluster, goal scaling.Goal, inherited Inherited) *Pool {
	return &Pool{cluster: cluster, goal: goal, inherited: inherited, going: map[string]bool{}, gone: map[string]bool{}, shielded: map[string]bool{}}
}

// Check fails if the work needs Kubernetes, and there is no access or it leads to another cluster. It writes nothing.
// It returns the members with what their Nodes show, or nil if the work does without Kubernetes.
func (p *Pool) Check(ctx context.Context, seen rollout.Observation) ([]scaling.Member, error) {
	p.track(seen.Members)
	nodes, whyNoNode, err := p.readNodes(ctx, seen)
	if err != nil || nodes == nil {
		return nil, err
	}
	// A pool's only member may not have joined yet. VerifyCluster comes before such a member is given up.
	if pick.Count(seen.Members, isRunning) > 1 {
		err = p.cluster.Verify(ctx, seen.Members, nodes)
	}
	return WithNodes(seen.Members, nodes, whyNoNode), err
}

// VerifyCluster must precede the removal of members. It fails if they run, and nothing shows that this is their cluster.
func (p *Pool) VerifyCluster(ctx context.Context, leaving []scaling.Member) error {
	runs := func(machine scaling.Member) bool {
		return isRunning(machine) && slices.ContainsFunc(leaving, func(m scaling.Member) bool { return m.ID == machine.ID })
	}
	if !slices.ContainsFunc(p.machines, runs) {
		return nil
	}
	return p.cluster.verifyNow(ctx, p.machines)
}

// Annotate adds what the Nodes show: a running member whose Node is not Ready is Pending, and Cordoned and Drained are set.
// It also shields new members from scale-down, and deletes the Nodes of those that have gone. The Nodes are nil if they were not read.
func (p *Pool) Annotate(ctx context.Context, seen rollout.Observation) ([]scaling.Member, ByMachine, error) {
	someLeft := p.track(seen.Members)
	nodes, whyNoNode, err := p.readNodes(ctx, seen)
	if err == nil && seen.Progress != nil && nodes != nil {
		err = cmp.Or(p.checkVersions(nodes), p.shieldSuccessors(ctx, nodes))
	}
	if err != nil {
		return nil, nil, err
	}
	if nodes != nil || (someLeft && whyNoNode == "") {
		p.deleteNodesOfGone(ctx)
	}
	if whyNoNode == "" {
		return seen.Members, nodes, nil
	}
	return WithNodes(seen.Members, nodes, whyNoNode), nodes, nil
}

// checkVersions stops an upgrade whose new members are no newer than the old ones.
func (p *Pool) checkVersions(nodes ByMachine) error {
	cluster := p.cluster
	for _, node := range nodes.Of(pick.Where(p.machines, func(m scaling.Member) bool { return !m.Outdated && stays(m) })...) {
		if kubemeta.OlderMinor(node.Version, cluster.LeastVersion) {
			return problem.Errorf("rollout.upgrade", "A new node has the old version",
				"Node %s of %s runs Kubernetes %s, and the cluster runs %s, so nothing more is drained. "+
					"The pool's template may be pinned. Unpin it and apply again, or remove rollout.upgrade.",
				node.Name, cluster.What, node.Version, cluster.LeastVersion)
		}
	}
	return nil
}

// NodeFor names the Node of one of the members, or else of the pool. It is empty if none is known.
func (p *Pool) NodeFor(members []scaling.Member) string {
	newest := pick.Where(p.machines, func(m scaling.Member) bool { return !m.Outdated })
	if nodes := p.nodes.Of(slices.Concat(members, newest, p.machines)...); len(nodes) > 0 {
		p.lastNode = nodes[0].Name
	}
	return p.lastNode
}

// NoteGoing precedes the removal of members. Their Nodes are deleted once they have gone.
func (p *Pool) NoteGoing(members []scaling.Member) {
	for _, m := range members {
		p.going[Key(m)] = true
	}
}

// track notes which machines are going, and reports whether any of those has gone since the last look.
// A running machine that is merely no longer a member keeps its Node.
func (p *Pool) track(machines []scaling.Member) (someLeft bool) {
	present := map[string]bool{}
	for _, m := range machines {
		present[Key(m)] = true
		p.going[Key(m)] = p.going[Key(m)] || m.State == scaling.Leaving || m.State == scaling.Failed
	}
	for id, going := range p.going {
		if going && !present[id] {
			p.gone[id], someLeft = true, true
			delete(p.going, id)
		}
	}
	p.machines = machines
	return someLeft
}

// need is what a look at a pool asks of Kubernetes.
type need int

const (
	notNeeded need = iota
	// toWatch is for the end of a rollout, or a repair: new members are checked if that is possible.
	toWatch
	// toShrink and toReplace take pods off running members, and cannot do without access.
	toShrink
	toReplace
)

// TakesMembersAway reports work that replaces or removes running members.
func TakesMembersAway(seen rollout.Observation, goal scaling.Goal) bool {
	return needOf(seen, goal) >= toShrink
}

// EvictsPods is TakesMembersAway, except for a paused or soaking pool that only grows. Its outdated members stay.
func EvictsPods(seen rollout.Observation, goal scaling.Goal) bool {
	onlyGrows := goal.Cause == scaling.Rest && seen.Progress != nil && finalCount(seen, goal) >= seen.Progress.Start
	return TakesMembersAway(seen, goal) && !onlyGrows
}

// ReplacesMembers reports work in which running members get successors.
func ReplacesMembers(seen rollout.Observation, goal scaling.Goal) bool {
	return needOf(seen, goal) == toReplace
}

// finalCount is the count that the pool is to end with, as far as is known.
func finalCount(seen rollout.Observation, goal scaling.Goal) int {
	if seen.Progress != nil {
		return goal.Size.Target(seen.Progress.Start)
	}
	return goal.Target(seen.Members)
}

func needOf(seen rollout.Observation, goal scaling.Goal) need {
	live := scaling.Live(seen.Members)
	running := pick.Where(seen.Members, isRunning)
	switch {
	case len(running) == 0:
		return notNeeded
	case slices.ContainsFunc(running, goal.Replaces) && finalCount(seen, goal) > 0:
		return toReplace
	case goal.Target(seen.Members) < live || goal.Cause == scaling.Retire || goal.Cause == scaling.Retaint:
		return toShrink
	case seen.Progress != nil:
		return toWatch
	}
	return notNeeded
}

// readNodes lists the Nodes if the look needs them. whyNoNode explains a member that has none, and is empty if Nodes play no part.
func (p *Pool) readNodes(ctx context.Context, seen rollout.Observation) (nodes ByMachine, whyNoNode string, err error) {
	need := needOf(seen, p.goal)
	if need == notNeeded || need == toWatch && p.unchecked {
		return nil, "", nil
	}
	cluster := p.cluster
	nodes, err = cluster.nodesIfAvailable(ctx)
	if nodes != nil {
		p.nodes = nodes
	}
	unreachable := errors.Is(err, kubeapi.ErrUnreachable)
	switch {
	case unreachable && cluster.Reached() && time.Since(cluster.silentSince) < p.goal.Policy.ReadyTimeout:
		// The control plane may be what is rolling, so its new member must still be ordered.
		return nil, kubeapi.ErrUnreachable.Error(), nil
	case unreachable && !cluster.Reached() && need == toWatch:
		tflog.Warn(ctx, "Repairing "+cluster.What+" with no Node check: "+err.Error())
		p.unchecked = true
		return nil, "", nil
	case nodes == nil && (err != nil || (!cluster.cloudOnly && p.takesRunning(seen))):
		return nil, "", p.withoutAccess(ctx, err)
	case nodes == nil:
		return nil, "", nil
	}
	if need != toWatch {
		if err := cluster.Verify(ctx, seen.Members, nodes); err != nil {
			return nil, "", p.withoutAccess(ctx, err)
		}
	}
	return nodes, "it has not joined Kubernetes", nil
}

// takesRunning reports work in which a member that runs loses its pods. A shrink takes those that do not run first.
func (p *Pool) takesRunning(seen rollout.Observation) bool {
	switch need := needOf(seen, p.goal); {
	case need < toShrink || p.goal.Creating:
		return false
	case need == toShrink && p.goal.Cause != scaling.Retire && p.goal.Cause != scaling.Retaint:
		return pick.Count(seen.Members, func(m scaling.Member) bool { return isRunning(m) || m.Spared }) > p.goal.Target(seen.Members)
	case p.goal.Cause == scaling.Retire:
		return !p.cluster.SubjectIsDown
	}
	return true
}

// withoutAccess refuses the work, or has it go on as under cloud_only. failure is nil if no access was given.
// Access that fails is an error whatever is allowed, except for a pool that is deleted, which has no cloud_only left to set.
func (p *Pool) withoutAccess(ctx context.Context, failure error) error {
	cluster, outage := p.cluster, p.cluster.NoAccess(p.goal)
	if failure != nil && (!p.goal.EndsPool() || cluster.contact == verified || ctx.Err() != nil) {
		return failure
	}
	if failure != nil {
		outage = problem.From("The pods of "+cluster.What+" cannot be checked", failure)[0]
	}
	if !cluster.HasNeverServed {
		if err := cluster.Refuse(outage); err != nil {
			return err
		}
	}
	cluster.DoWithout()
	return nil
}

// WithNodes returns the members with what their Nodes show. whyNoNode explains a running member that has none.
func WithNodes(members []scaling.Member, nodes ByMachine, whyNoNode string) []scaling.Member {
	members = slices.Clone(members)
	for i := range members {
		m := &members[i]
		own := nodes[Key(*m)]
		m.Cordoned = slices.ContainsFunc(own, func(node kubeapi.Node) bool { return node.Cordoned })
		m.Drained = m.Outdated && slices.ContainsFunc(own, isDrained)
		ready := slices.IndexFunc(own, isReady)
		switch {
		case !isRunning(*m):
		case ready >= 0:
			m.ReadySince = own[ready].ReadySince
		case len(own) == 0:
			m.State, m.Detail = scaling.Pending, "the machine runs, but "+whyNoNode
		default:
			m.State, m.Detail = scaling.Pending, "Node "+own[0].Name+" is not Ready"
		}
	}
	return members
}
