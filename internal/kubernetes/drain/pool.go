// Package drain moves the pods off a pool's members: the checks, the canary, the drain and the wait for pods to be back.
// Package moves decides each step, and this one reads the cluster, carries the steps out and keeps the time.
package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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

// Pool implements rollout.Pods for one operation.
type Pool struct {
	Apply
	cluster *kubenodes.Cluster
	nodes   *kubenodes.Pool
	goal    scaling.Goal
	// rules is nil until the first look at the pool.
	rules   *moves.Rules
	mirror  *kubeapi.Mirror
	history moves.History
	// recorder is nil until the first Event.
	recorder *kubeapi.Recorder

	// seen is the last look at the pool, with what the Nodes show.
	seen rollout.Observation
	// rests is set if the rollout is paused or soaking, and the apply only resizes or repairs the pool.
	rests    bool
	arrivals arrivals
	outside  outside
	record   record
	// holdsTurn is set while the turn is kept even with no pod on the move.
	holdsTurn bool
	// current is the move under way, and waiting the clock of the wait under way.
	current *move
	waiting clock
	// fruitless is the clock of drains in a row that have emptied no Node.
	fruitless clock

	// canaryOffered is set once the canary has had its turn.
	canaryOffered bool
	// rehearsed is set once the rest of the operation has been played with the real new Nodes. needed is the count that the pods then needed.
	rehearsed bool
	needed    int
	// replaced is set once a member's pods have been handed to a successor.
	replaced bool
	// drained holds the IDs of the members whose drain has begun.
	drained map[string]bool
	// podsFailed is set once a wait for moved pods has run out.
	podsFailed bool
}

// Apply is an operation's place among the others of the same apply.
type Apply struct {
	Turns  *Turns
	Entry  *agenda.Entry
	Waiter cloudapi.Waiter
}

// New makes no request. Close must follow.
func New(cluster *kubenodes.Cluster, apply Apply, goal scaling.Goal, inherited kubenodes.Inherited) *Pool {
	cluster.ForAction = goal.Cause == scaling.Retire
	return &Pool{Apply: apply, cluster: cluster, nodes: kubenodes.NewPool(cluster, goal, inherited), goal: goal, drained: map[string]bool{}}
}

// Close ends the watches, and gives up the pool's turn.
func (p *Pool) Close() {
	p.dropTurn()
	if p.mirror != nil {
		p.mirror.Close()
	}
	if p.recorder != nil {
		p.recorder.Close()
		p.recorder = nil
	}
}

// Check makes every check that comes before the first write: the access, the cluster, and whether the whole operation can finish.
func (p *Pool) Check(ctx context.Context, seen rollout.Observation) error {
	if err := p.meet(ctx, seen); err != nil {
		return err
	}
	if err := p.checkCloudDrain(ctx, seen); err != nil {
		return err
	}
	members, err := p.nodes.Check(ctx, seen)
	if kubeapi.IsRefused(err) && kubenodes.TakesMembersAway(seen, p.goal) {
		// One error lists all that the credential lacks.
		return cmp.Or(p.checkVerbs(ctx), err)
	}
	if members == nil || err != nil {
		return err
	}
	p.seen.Members = members
	if !kubenodes.TakesMembersAway(seen, p.goal) {
		return nil
	}
	switch p.goal.Cause {
	case scaling.Teardown:
		return nil // it refuses nothing
	case scaling.Retire:
		// An action has its members judged as they go.
		p.outside.autoscaled, err = readAutoscaled(ctx, p.cluster, p.goal)
		return cmp.Or(err, p.openMirror(ctx), p.Held())
	}
	return p.rehearseOnceRoomHasCome(ctx)
}

// Abandons reports whether pods that have nowhere to go may be left on their machines. It is final once Check has passed.
func (p *Pool) Abandons() bool { return p.rules != nil && p.rules.Abandons }

// Members returns those that Check was given, with what their Nodes show.
func (p *Pool) Members() []scaling.Member { return p.seen.Members }

// meet takes in a look at the pool. The first one sets the rules.
func (p *Pool) meet(ctx context.Context, seen rollout.Observation) error {
	p.seen = seen
	if p.rules != nil {
		return nil
	}
	rules, err := rulesFor(ctx, p.cluster, p.goal, seen)
	if err != nil {
		return err
	}
	p.rules, p.rests = &rules, scaling.StillRests(seen.Members, seen.Progress, p.goal)
	p.arrivals = newArrivals(seen)
	return nil
}

func rulesFor(ctx context.Context, cluster *kubenodes.Cluster, goal scaling.Goal, seen rollout.Observation) (moves.Rules, error) {
	rules := moves.Rules{
		What: cluster.What, Cause: goal.Cause, Policy: goal.Policy, Resumes: seen.Progress != nil, Replaces: kubenodes.ReplacesMembers(seen, goal),
		Unproven: goal.Rolls() && !goal.Proven && !scaling.GoesBack(seen.Members, seen.Progress),
	}
	switch goal.Cause {
	case scaling.Removal:
		// check_pods was set for rollouts, and only allow_outage lets a pool take its workloads along.
		rules.Unproven, rules.Policy.IgnorePods = true, false
	case scaling.Teardown:
		rules.Outage, rules.Abandons = true, !goal.MustDrain
	case scaling.Retaint:
		change, err := cluster.NodeChange(ctx)
		rules.Stays = func(pod *workloads.Pod) bool { return !change.ThrowsOut(pod) }
		return rules, err
	}
	if cluster.IsOutage == nil || !cluster.MayConnect() || !kubenodes.TakesMembersAway(seen, goal) {
		return rules, nil
	}
	isOutage, err := cluster.IsOutage(ctx)
	rules.Policy.IgnorePods = rules.Policy.IgnorePods || isOutage
	return rules, err
}

// checkCloudDrain refuses the work that the cloud's own drain cannot do, if there is no access to Kubernetes.
func (p *Pool) checkCloudDrain(ctx context.Context, seen rollout.Observation) error {
	replaces := kubenodes.ReplacesMembers(seen, p.goal)
	keepsOld := replaces && p.goal.KeepsOld() && !scaling.GoesBack(seen.Members, seen.Progress)
	shrinks := !replaces && kubenodes.TakesMembersAway(seen, p.goal)
	mustStop := shrinks && p.cluster.CloudDrains && p.goal.Policy.OnBlockedDrain == scaling.StopDrain && !p.goal.EndsPool()
	if !keepsOld && !mustStop {
		return nil
	}
	available, err := p.cluster.Available(ctx)
	switch {
	case available || err != nil:
		return err
	case keepsOld:
		return problem.Errorf("rollout.strategy", "A blue-green rollout needs Kubernetes",
			`It drains the members of %s without removing them. Give access through `+"`kubernetes`"+`, or set strategy = "rolling".`, p.cluster.What)
	}
	return problem.Errorf("rollout.on_blocked_drain", "Stopping a blocked drain needs Kubernetes",
		"With no access, the cloud drains %s by itself, and removes a node whose drain runs out of time. "+
			"Give access through `kubernetes`, or remove on_blocked_drain.", p.cluster.What)
}

// openMirror begins to follow the cluster.
func (p *Pool) openMirror(ctx context.Context) (err error) {
	if p.mirror != nil {
		return nil
	}
	if err := p.checkVerbs(ctx); err != nil {
		return err
	}
	p.mirror, err = p.cluster.Client().Watch(ctx)
	return p.cluster.Explain(err)
}

// checkVerbs makes access all or nothing, since a check that is skipped can lose data.
func (p *Pool) checkVerbs(ctx context.Context) error {
	client := p.cluster.Client()
	if client == nil {
		return nil
	}
	missing, err := client.MissingVerbs(ctx, kubeapi.ApplyPermissions())
	if err != nil {
		return p.cluster.Explain(err)
	}
	if len(missing) > 0 {
		return problem.Errorf("", "The Kubernetes credential lacks permissions",
			"To move the pods of %s it must also be allowed, in all namespaces, to:%s\n\nNothing was drained. "+
				"Add these verbs to its ClusterRole, which the guide \"Keeping pods up\" gives in full.", p.cluster.What, listPermissions(missing))
	}
	return nil
}

func listPermissions(permissions []kubeapi.Permission) string {
	var lines strings.Builder
	for _, permission := range permissions {
		fmt.Fprintf(&lines, "\n  - %s", permission)
	}
	return lines.String()
}

// Annotate implements rollout.Pods.
func (p *Pool) Annotate(ctx context.Context, seen rollout.Observation) (rollout.Observation, error) {
	if err := p.meet(ctx, seen); err != nil {
		return seen, err
	}
	replaces := kubenodes.ReplacesMembers(seen, p.goal)
	members, nodes, err := p.nodes.Annotate(ctx, seen)
	if err != nil {
		return seen, err
	}
	seen.Members = members
	p.seen = seen
	if err := p.Held(); err != nil && kubenodes.EvictsPods(seen, p.goal) {
		return seen, err
	}
	if seen.Progress == nil || nodes == nil || p.rules.Policy.IgnorePods {
		return seen, nil
	}
	seen.Untried = replaces && p.rules.Unproven && !p.rests && !p.canaryOffered
	seen.Members, err = p.holdBackArrivals(ctx, members)
	p.seen = seen
	return seen, err
}

// Admit implements rollout.Pods.
func (p *Pool) Admit(ctx context.Context, batch scaling.Batch) (rollout.Admission, error) {
	if err := p.nodes.VerifyCluster(ctx, batch.Chosen); err != nil {
		return rollout.Admission{}, err
	}
	if err := p.Held(); err != nil {
		return rollout.Admission{}, err
	}
	available, err := p.needsDrain(ctx, batch.Chosen)
	if !available {
		return rollout.Admission{Members: batch.Chosen}, err
	}
	admission, err := p.admit(ctx, batch)
	if errors.Is(err, kubeapi.ErrUnreachable) && p.waiting.idle(p.history.Events) < p.goal.Policy.ReadyTimeout {
		return rollout.Admission{Pending: apiServerToAnswer}, nil
	}
	if admission.Pending == "" {
		p.waiting = clock{}
	}
	return admission, err
}

// needsDrain reports members that may have pods, if there is access. Members that have failed or do not exist yet serve nothing.
func (p *Pool) needsDrain(ctx context.Context, members []scaling.Member) (bool, error) {
	if !slices.ContainsFunc(members, mayHavePods) {
		return false, nil
	}
	return p.cluster.Available(ctx)
}

func mayHavePods(m scaling.Member) bool { return m.State != scaling.Failed && !m.Unlisted }

func (p *Pool) admit(ctx context.Context, batch scaling.Batch) (admitted rollout.Admission, err error) {
	v, err := p.look(ctx)
	if err != nil {
		return rollout.Admission{}, err
	}
	if !slices.ContainsFunc(batch.Chosen, func(m scaling.Member) bool { return m.State != scaling.Ready }) {
		// A pool that leaves takes its turn only once it is cordoned, since the pool that has the turn waits for that.
		if pending := p.takeTurnUnless(p.goal.EndsPool()); pending != "" {
			return rollout.Admission{Pending: pending}, nil
		}
		defer func() {
			if len(admitted.Members) == 0 {
				p.passTurn(v)
			}
		}()
		earlier := pick.Where(moves.Settle(v.withOurCordons()), func(wait moves.Wait) bool { return wait.Kind <= moves.Returning })
		if len(earlier) > 0 {
			return rollout.Admission{Pending: describe(earlier), Deadline: p.deadlineOf(earlier)}, p.checkPatience(earlier)
		}
		if err := p.rehearseWithNewNodes(v); err != nil {
			return rollout.Admission{}, err
		}
	}
	if batch.Replaces && p.needed > batch.Count && !batch.Partial {
		return rollout.Admission{Needed: p.needed}, nil
	}
	admission := moves.Admit(v.Situation, v.pool, batch)
	switch {
	case admission.Settling:
		p.waiting = clock{}
		return rollout.Admission{Pending: "room for the pods of the next member"}, nil
	case admission.Stop == nil:
		return rollout.Admission{Members: admission.Members, Needed: admission.Needed}, nil
	}
	// Half way through, it is worth seeing whether the autoscaler or a Job that ends makes room.
	patience := p.rules.Grace()
	if admission.Pending {
		patience = p.goal.Policy.ReadyTimeout
	}
	if p.history.Disrupted && p.waiting.idle(p.history.Events) < patience {
		return rollout.Admission{Pending: "room for the pods of the next member"}, nil
	}
	if err := p.stopFor(*admission.Stop); err != nil {
		return rollout.Admission{}, err
	}
	return p.admit(ctx, batch)
}

// End implements rollout.Pods.
func (p *Pool) End(ctx context.Context, outcome rollout.Outcome) (reopened bool, err error) {
	// An action leaves alone the Nodes that a paused or soaking rollout has closed.
	concerned := func(m scaling.Member) bool { return p.goal.Cause != scaling.Retire || p.drained[m.ID] }
	switch outcome.Result {
	case rollout.Overtaken:
		return p.nodes.Release(ctx, outcome, concerned)
	case rollout.Failed:
		reopened, err = p.nodes.Release(ctx, outcome, concerned)
		if reopened {
			err = p.recordFailure(ctx)
		}
		return reopened, err
	}
	p.warnIfUnproven()
	if !outcome.Progress.In(scaling.Soaking) || outcome.Result == rollout.Finished {
		if err := p.writeRecord(ctx, nil, nil); err != nil {
			return false, err
		}
	}
	if outcome.Result == rollout.OnHold {
		return false, p.nodes.Hold(ctx, outcome.Progress)
	}
	return p.nodes.Release(ctx, outcome, concerned)
}

func (p *Pool) warnIfUnproven() {
	if p.replaced && p.rules.Unproven && !p.history.Proven && !p.rules.Policy.IgnorePods {
		p.cluster.Warn(problem.Warnf("", "Nothing has proven the new Nodes of "+p.cluster.What,
			"No pod was seen ready on them, apart from those of DaemonSets: the pool had none to move, or they went to other pools. "+
				"Run a pod there before you rely on these Nodes."))
	}
}

// clock measures how long a wait has gone on with no pod leaving or coming back. The zero value has not started.
type clock struct {
	since  time.Time
	events int
}

func (c *clock) idle(events int) time.Duration {
	if c.since.IsZero() || events != c.events {
		c.since, c.events = time.Now(), events
	}
	return time.Since(c.since)
}
