package kubenodes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// DrainPreparer is a pool that has something to do before members are drained, such as marking them.
type DrainPreparer interface {
	// BeforeDrain returns those of the members that can go on to be drained and removed.
	BeforeDrain(ctx context.Context, members []scaling.Member) ([]scaling.Member, error)
}

// Pool is a rollout.Pool with Kubernetes around it.
type Pool struct {
	rollout.Pool
	cluster *Cluster
	goal    scaling.Goal
	watch   watch
	// inheritsCordons is set when an earlier apply may have left some.
	inheritsCordons bool
	// unchecked is set once a repair has found Kubernetes down and goes on without it.
	unchecked bool
	// rests is set if the rollout is paused or soaking, and the apply only resizes or repairs the pool.
	rests bool

	// machines are the members as the cloud last showed them, and progress is the rollout's.
	machines []scaling.Member
	progress *scaling.Progress
	upkeep   upkeep
	// These hold keys. going machines were removed or no longer run, and the Nodes of gone ones are still to be deleted.
	going, gone, shielded map[string]bool

	arrivals arrivals
	trial    trial
	gate     gate
}

// upkeep is what Observe leaves for Tend to do.
type upkeep struct {
	// rolling holds the Nodes during a rollout, and is nil otherwise.
	rolling     byMachine
	deleteNodes bool
}

// Wrap makes no request. Kubernetes is asked only to replace or remove members, so creating and growing never need it.
func Wrap(pool rollout.Pool, cluster *Cluster, goal scaling.Goal, inheritsCordons bool) *Pool {
	return &Pool{
		Pool: pool, cluster: cluster, goal: goal, inheritsCordons: inheritsCordons,
		going: map[string]bool{}, gone: map[string]bool{}, shielded: map[string]bool{},
		trial: trial{tried: map[workloads.Workload]bool{}}, gate: gate{records: workloads.Names{}},
	}
}

// Check fails if the work needs Kubernetes, and there is no access or it leads to another cluster.
// It also fails if a rollout would leave pods with nowhere to run. It writes nothing.
func (p *Pool) Check(ctx context.Context, seen rollout.Observation) error {
	need := needOf(seen, p.goal)
	p.rests = scaling.StillRests(seen.Members, seen.Progress, p.goal)
	if need == toReplace {
		if err := p.checkBlueGreen(ctx, seen); err != nil {
			return err
		}
	}
	if seen.Counted && need < toShrink {
		return nil
	}
	if seen.Counted {
		available, err := p.cluster.Available(ctx)
		if !available {
			return cmp.Or(err, p.checkCloudDrain(need))
		}
		seen, err = p.Pool.Observe(ctx)
		if err != nil {
			return err
		}
	}
	p.track(seen.Members)
	nodes, _, err := p.readNodes(ctx, seen)
	if err != nil || nodes == nil {
		return err
	}
	// A pool's only member may not have joined yet. Remove verifies the cluster before such a member is given up.
	if pick.Count(seen.Members, isRunning) > 1 {
		if err := p.cluster.verify(ctx, seen.Members, nodes); err != nil {
			return err
		}
	}
	if need != toReplace || p.rests {
		return nil
	}
	return p.checkPods(ctx, finalCount(seen, p.goal))
}

// checkCloudDrain refuses a shrink that must not be forced, if the cloud would have to drain and force it.
func (p *Pool) checkCloudDrain(need need) error {
	if need != toShrink || p.goal.Policy.OnBlockedDrain != scaling.StopDrain {
		return nil
	}
	return problem.Errorf("rollout.on_blocked_drain", "Stopping a blocked drain needs Kubernetes",
		"With no access, the cloud drains %s by itself, and removes a node whose drain runs out of time. "+
			"Give access through `kubernetes`, or remove on_blocked_drain.", p.cluster.what)
}

// Observe adds what Kubernetes knows: a running member whose Node cannot run pods yet is Pending, and Cordoned is set.
func (p *Pool) Observe(ctx context.Context) (rollout.Observation, error) {
	seen, err := p.Pool.Observe(ctx)
	if err != nil || seen.Unsettled != "" {
		return seen, err
	}
	someLeft := p.track(seen.Members)
	p.progress = seen.Progress
	p.arrivals.meet(seen)
	nodes, whyNoNode, err := p.readNodes(ctx, seen)
	if err != nil {
		return seen, err
	}
	p.upkeep = upkeep{deleteNodes: nodes != nil || someLeft && whyNoNode == ""}
	if whyNoNode != "" {
		seen.Members = annotate(seen.Members, nodes, whyNoNode)
	}
	if seen.Progress == nil || nodes == nil {
		return seen, nil
	}
	p.upkeep.rolling = nodes
	if !p.rests {
		p.gate.inherit(nodes.of(p.successors()...))
	}
	if p.goal.Policy.IgnorePods {
		p.gate.awaited = nil // so the gate passes at once, and erases an earlier apply's record
		return seen, nil
	}
	seen.Untried = p.wantsTrial()
	return seen, p.holdBackArrivals(ctx, seen.Members, nodes)
}

// asInCloud is the last look, without what Kubernetes has added.
func (p *Pool) asInCloud() rollout.Observation {
	return rollout.Observation{Members: p.machines, Progress: p.progress}
}

// successors are the members that a rollout keeps.
func (p *Pool) successors() []scaling.Member {
	return pick.Where(p.machines, func(m scaling.Member) bool { return !p.goal.Replaces(m) && m.State != scaling.Leaving })
}

// Tend implements rollout.Tender. It shields new members from scale-down, and deletes the Nodes of those that have gone.
func (p *Pool) Tend(ctx context.Context) error {
	if p.upkeep.rolling != nil {
		if err := p.shieldSuccessors(ctx, p.upkeep.rolling); err != nil {
			return err
		}
	}
	if p.upkeep.deleteNodes {
		p.deleteNodesOfGone(ctx)
	}
	return nil
}

// track notes which machines are going, and reports whether any of those has gone since the last look.
// A running machine that is merely no longer a member keeps its Node.
func (p *Pool) track(machines []scaling.Member) (someLeft bool) {
	present := map[string]bool{}
	for _, m := range machines {
		present[key(m)] = true
		p.going[key(m)] = p.going[key(m)] || m.State == scaling.Leaving || m.State == scaling.Failed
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
	// toShrink drains if there is access.
	toShrink
	// toReplace cannot do without access.
	toReplace
)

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
	case goal.Target(seen.Members) < live:
		return toShrink
	case seen.Progress != nil:
		return toWatch
	}
	return notNeeded
}

// readNodes lists the Nodes if the look needs them. whyNoNode explains a member that has none, and is empty if Nodes play no part.
func (p *Pool) readNodes(ctx context.Context, seen rollout.Observation) (nodes byMachine, whyNoNode string, err error) {
	need := needOf(seen, p.goal)
	if need == notNeeded || need == toWatch && p.unchecked {
		return nil, "", nil
	}
	cluster := p.cluster
	nodes, err = cluster.nodesIfAvailable(ctx)
	unreachable := errors.Is(err, kubeapi.ErrUnreachable)
	switch {
	case unreachable && cluster.Reached() && time.Since(cluster.silentSince) < p.goal.Policy.ReadyTimeout:
		// The control plane may be what is rolling, so its new member must still be ordered.
		return nil, kubeapi.ErrUnreachable.Error(), nil
	case unreachable && !cluster.Reached() && need == toWatch:
		tflog.Warn(ctx, "Repairing "+cluster.what+" with no Node check: "+err.Error())
		p.unchecked = true
		return nil, "", nil
	case err == nil && nodes == nil && need == toReplace && !cluster.cloudOnly && !cluster.CloudDrains:
		return nil, "", NoAccess(cluster.what)
	case nodes == nil:
		return nil, "", err
	}
	if need != toWatch {
		err = cluster.verify(ctx, seen.Members, nodes)
	}
	return nodes, "it has not joined Kubernetes", err
}

func annotate(members []scaling.Member, nodes byMachine, whyNoNode string) []scaling.Member {
	members = slices.Clone(members)
	for i := range members {
		m := &members[i]
		own := nodes[key(*m)]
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

// Remove drains the members, and then has the pool remove them.
func (p *Pool) Remove(ctx context.Context, members []scaling.Member) error {
	return p.remove(ctx, members, p.drainToShrink)
}

// Replace implements rollout.PodKeeper. The members stay until their pods are ready elsewhere, so that a failure can give them back.
func (p *Pool) Replace(ctx context.Context, members []scaling.Member) error {
	return p.remove(ctx, members, p.drainBehindGate)
}

func (p *Pool) remove(ctx context.Context, members []scaling.Member, drain func(context.Context, []kubeapi.Node) error) error {
	chosen := pick.Where(p.machines, func(machine scaling.Member) bool {
		return slices.ContainsFunc(members, func(m scaling.Member) bool { return m.ID == machine.ID })
	})
	if slices.ContainsFunc(chosen, isRunning) {
		if err := p.cluster.verifyNow(ctx, p.machines); err != nil {
			return err
		}
	}
	var unprepared error
	if preparer, ok := p.Pool.(DrainPreparer); ok {
		members, unprepared = preparer.BeforeDrain(ctx, members)
	}
	if len(members) == 0 {
		return unprepared
	}
	err := p.unlessOvertaken(ctx, func(ctx context.Context) error {
		nodes, err := p.nodesToDrain(ctx, members)
		if len(nodes) == 0 {
			return err
		}
		return drain(ctx, nodes)
	})
	if err != nil {
		return errors.Join(unprepared, err)
	}
	for _, m := range members {
		p.going[key(m)] = true
	}
	return errors.Join(unprepared, p.Pool.Remove(ctx, members))
}

// Finish lifts the cordons and shields before the pool erases the marks that would bring a retry back to them.
func (p *Pool) Finish(ctx context.Context) error {
	if err := p.awaitEarlierPods(ctx); err != nil {
		return err
	}
	if err := p.release(ctx, p.inheritsCordons); err != nil {
		return err
	}
	return p.Pool.Finish(ctx)
}

// Abandon uncordons the members that stay. If that fails, the pool keeps its marks for the next apply to try again.
func (p *Pool) Abandon(ctx context.Context, needsRepair bool) error {
	if p.cluster.Reached() {
		if seen, err := p.Pool.Observe(ctx); err == nil && seen.Unsettled == "" {
			// No later apply would delete the Nodes of those that are still on their way out.
			p.track(seen.Members)
			p.track(pick.Where(seen.Members, func(m scaling.Member) bool { return m.State != scaling.Leaving }))
		}
	}
	err := p.release(ctx, false)
	p.cluster.released = err == nil && p.cluster.Reached()
	if p.cluster.released {
		err = p.eraseRecordIfMet(ctx)
	}
	return errors.Join(err, p.recordFailedGate(ctx), p.Pool.Abandon(ctx, needsRepair))
}
