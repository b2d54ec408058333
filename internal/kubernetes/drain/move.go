package drain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const apiServerToAnswer = "the Kubernetes API server to answer"

// move is a rollout.Move under way.
type move struct {
	rollout.Move
	began time.Time
	force moves.Force
	// sources are the Nodes outside the batch that are cordoned because a single pod has just left them.
	sources workloads.Names
	// askedAt holds, by UID, when a pod's eviction was last asked for in vain. apiFailure is the last that the API server could not judge.
	askedAt    map[string]time.Time
	apiFailure string
}

// describe adds the move to a view.
func (m *move) describe(v *view) {
	v.Batch, v.Force = m.Batch, m.force
	v.Leaving = v.namesOf(pick.Where(m.Batch.Chosen, mayHavePods))
	for i := range v.Nodes {
		node := &v.Nodes[i]
		node.Cordoned = node.Cordoned || m.sources[node.Name] || (m.Batch.ClosesAll && v.Old[node.Name])
	}
}

// Move implements rollout.Pods.
func (p *Pool) Move(ctx context.Context, order rollout.Move) (rollout.Moved, error) {
	if p.current == nil {
		needed, err := p.begin(ctx, order)
		if !needed || err != nil {
			p.nodes.NoteGoing(order.Batch.Chosen)
			return rollout.Moved{Empty: order.Batch.Chosen}, err
		}
	}
	// A change wakes the move early, but never so often that a busy cluster keeps it working all the time.
	const looksInAPoll, shortestPoll = 8, 40 * time.Millisecond
	poll := max(p.cluster.Client().PollInterval(), shortestPoll)
	for until := time.Now().Add(poll); ; {
		moved, err := p.tickPatiently(ctx)
		if err != nil || moved.Pending == "" {
			p.current, p.waiting = nil, clock{}
			return moved, err
		}
		if err := cloudapi.Sleep(ctx, poll/looksInAPoll); err != nil {
			return moved, err
		}
		if !p.changesBefore(ctx, until) {
			return moved, ctx.Err()
		}
	}
}

func (p *Pool) changesBefore(ctx context.Context, deadline time.Time) bool {
	var changed <-chan struct{}
	if p.mirror != nil {
		changed = p.mirror.Changed()
	}
	select {
	case <-changed:
		return time.Now().Before(deadline)
	case <-time.After(time.Until(deadline)):
	case <-ctx.Done():
	}
	return false
}

// begin reports whether a move has any work to do in Kubernetes.
func (p *Pool) begin(ctx context.Context, order rollout.Move) (needed bool, err error) {
	switch order.Stage {
	case rollout.Canary:
		p.canaryOffered, needed = true, true
	case rollout.Drain:
		needed, err = p.needsDrain(ctx, order.Batch.Chosen)
		for _, m := range order.Batch.Chosen {
			p.drained[m.ID] = true
			p.replaced = p.replaced || (needed && order.Batch.Replaces && m.State == scaling.Ready && !m.Drained)
		}
	default:
		// An apply that has moved no pod may still have to wait for those of an earlier one.
		needed = p.mirror != nil || (p.cluster.Reached() && p.seen.Progress != nil && !p.rests && p.cluster.Client() != nil)
	}
	if needed {
		order.Batch.ClosesAll = order.Batch.ClosesAll || p.goal.EndsPool()
		p.current, p.waiting = &move{Move: order, began: time.Now(), sources: workloads.Names{}, askedAt: map[string]time.Time{}}, clock{}
	}
	if needed && p.goal.Cause == scaling.Teardown && !p.goal.MustDrain {
		p.current.force = moves.LastCall // a destroy waits for no pod that will not leave
	}
	return needed, err
}

// tickPatiently outlasts an API server that is away for a while, as it is when the control plane itself rolls.
func (p *Pool) tickPatiently(ctx context.Context) (rollout.Moved, error) {
	moved, err := p.tick(ctx)
	isDrain, patience := p.current.Stage == rollout.Drain, p.goal.Policy.ReadyTimeout
	if isDrain {
		patience = p.goal.Policy.DrainTimeout
	}
	switch {
	case errors.Is(err, kubeapi.ErrUnreachable) && p.waiting.idle(p.history.Events) < patience:
		return rollout.Moved{Pending: apiServerToAnswer}, nil
	case isDrain && (errors.Is(err, kubeapi.ErrUnreachable) || kubeapi.IsRefused(err)):
		return moved, fmt.Errorf("draining %s: %w", p.current.Batch.Chosen[0].Name, err)
	}
	return moved, err
}

// tick takes one step.
func (p *Pool) tick(ctx context.Context) (rollout.Moved, error) {
	v, err := p.look(ctx)
	if err != nil {
		return rollout.Moved{}, err
	}
	if p.current.Stage == rollout.Settle || p.current.Stage == rollout.BeginSoak {
		return p.settle(ctx, v)
	}
	if err := p.Held(); err != nil {
		return rollout.Moved{}, err
	}
	if p.current.Stage == rollout.Canary {
		if pending := p.takeTurn(); pending != "" {
			return rollout.Moved{Pending: pending}, nil
		}
		if err := p.rehearseWithNewNodes(v); err != nil {
			return rollout.Moved{}, err
		}
	}
	p.history.Watch(v.Situation, v.Leaving)
	step := moves.Next(v.Situation)
	if pending, err := p.play(ctx, v, step); pending != "" || err != nil {
		return rollout.Moved{Pending: pending}, err
	}
	if step.Over {
		if err := p.checkHeadway(step); err != nil {
			return rollout.Moved{}, err
		}
		return p.conclude(ctx, v, step)
	}
	if len(step.Waits) == 0 {
		return rollout.Moved{Pending: "evicted pods to leave"}, p.checkAPI(ctx)
	}
	return rollout.Moved{Pending: describe(step.Waits), Deadline: p.deadlineOf(step.Waits)}, p.checkDrain(ctx, step.Waits)
}

// play sets a step's cordons and moves its pods. Pods may have landed on a Node before its cordon
// took effect, so a step that changes one does nothing else, and returns what to wait for.
func (p *Pool) play(ctx context.Context, v *view, step moves.Step) (pending string, err error) {
	if len(step.Waits) > 0 && step.Waits[0].Kind == moves.Crashed {
		return "", nil
	}
	changed, err := p.closeNodes(ctx, v, step)
	if changed || err != nil {
		return "the Nodes to be cordoned", err
	}
	// A pool that leaves has not taken a turn in Admit.
	if p.current.Stage == rollout.Drain && p.goal.EndsPool() && !step.Over {
		if pending := p.awaitedToClose(v); pending != "" {
			return pending, nil
		}
		if pending := p.takeTurn(); pending != "" {
			return pending, nil
		}
	}
	return "", p.carryOut(ctx, v, step)
}

// settle waits until the pods that were moved are back.
func (p *Pool) settle(ctx context.Context, v *view) (rollout.Moved, error) {
	if step := moves.MakeRoom(v.Situation); len(step.Waits) > 0 {
		if _, err := p.play(ctx, v, step); err != nil {
			return rollout.Moved{}, err
		}
		return rollout.Moved{Pending: describe(step.Waits), Deadline: p.deadlineOf(step.Waits)}, p.checkPatience(step.Waits)
	}
	p.passTurn(v)
	if p.current.Stage != rollout.BeginSoak || p.goal.Policy.SoakTime == 0 {
		return rollout.Moved{}, nil
	}
	// The apply that ends the soak waits for these pods, so it keeps the way back if they have failed since.
	p.history.Watch(v.Situation, v.New)
	return rollout.Moved{}, p.writeRecord(ctx, v, p.history.Open(v.Situation, v.New))
}

// closeNodes cordons the Nodes that a step takes pods from, and lifts the cordons that are no longer needed. It reports whether that outdates the step.
func (p *Pool) closeNodes(ctx context.Context, v *view, step moves.Step) (changed bool, err error) {
	m, client := p.current, p.cluster.Client()
	reopens := false
	if !step.AwaitsMovedPods() {
		maps.DeleteFunc(m.sources, func(name string, _ bool) bool { return v.Leaving[name] })
		// The canary's Node stays cordoned, which makes it the first to be drained. Otherwise pods would land in the room that the canary has left.
		reopens = len(m.sources) > 0 && m.Stage != rollout.Canary
		clear(m.sources)
	}
	if reopens {
		step = moves.Step{} // it was decided with those Nodes cordoned
	}
	from := workloads.Names{}
	for _, pod := range slices.Concat(step.Evict, step.Restart) {
		from[pod.Node], m.sources[pod.Node] = true, true
	}
	if len(v.Leaving)+len(from) == 0 && !reopens {
		return false, nil
	}
	p.history.Watch(v.Situation, from)
	if err := p.writeRecord(ctx, v, p.history.Open(v.Situation, unite(v.Leaving, m.sources))); err != nil {
		return false, err
	}
	isClosed := func(node kubeapi.Node) bool {
		return v.Leaving[node.Name] || m.sources[node.Name] || (m.Batch.ClosesAll && v.Old[node.Name])
	}
	toCordon := pick.Where(v.own, func(node kubeapi.Node) bool { return isClosed(node) && !node.Cordoned })
	toReopen := pick.Where(v.own, func(node kubeapi.Node) bool {
		return node.CordonedByUs && !node.Drained && !isClosed(node) && p.goal.Cause != scaling.Retire && p.goal.Cause != scaling.Retaint
	})
	// The taint steers pods away from all the old Nodes, so that each has to move only once.
	toTaint := pick.Where(v.own, func(node kubeapi.Node) bool {
		return v.Old[node.Name] && !node.Outdated() && !p.rests && !p.goal.EndsPool()
	})
	// An empty Node is the first that the autoscaler would remove.
	toShield := pick.Where(v.own, func(node kubeapi.Node) bool { return m.Batch.Kept && isClosed(node) && !node.ShieldedByUs })
	for _, write := range []struct {
		mark  func(context.Context, string) error
		nodes []kubeapi.Node
	}{{client.Shield, toShield}, {client.MarkOutdated, toTaint}, {client.Cordon, toCordon}, {client.Uncordon, toReopen}} {
		if err := p.cluster.OnNodes(ctx, write.mark, write.nodes); err != nil {
			return false, err
		}
	}
	return reopens || slices.ContainsFunc(toCordon, func(node kubeapi.Node) bool { return v.Leaving[node.Name] }), nil
}

func unite(a, b workloads.Names) workloads.Names {
	both := workloads.Names{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}

func (p *Pool) carryOut(ctx context.Context, v *view, step moves.Step) error {
	client, withdrawn := p.cluster.Client(), workloads.Names{}
	for _, name := range step.Withdraw {
		withdrawn[name] = true
	}
	if err := p.cluster.OnNodes(ctx, client.Withdraw, v.named(withdrawn)); err != nil {
		return err
	}
	for _, pod := range step.Restart {
		if err := p.Held(); err != nil {
			return err
		}
		if err := client.Restart(ctx, pod.Workload); err != nil {
			return p.cluster.Explain(err)
		}
		p.history.NoteRestarted(pod, step)
		p.tellOfPod(ctx, pod, "Restarted", step)
	}
	for _, pod := range step.Evict {
		if err := p.evict(ctx, pod, step); err != nil {
			return p.cluster.Explain(err)
		}
	}
	return nil
}

// evict asks for a pod's eviction at most once in a poll.
func (p *Pool) evict(ctx context.Context, pod *workloads.Pod, step moves.Step) error {
	m, client := p.current, p.cluster.Client()
	if time.Since(m.askedAt[pod.UID]) < client.PollInterval() {
		return nil
	}
	if err := p.Held(); err != nil {
		return err
	}
	eviction, err := client.Evict(ctx, pod)
	if err != nil {
		return err
	}
	gone := eviction.Outcome == kubeapi.Evicted
	if eviction.Outcome == kubeapi.RefusedByBudget && !p.history.WasUp(pod) {
		// A budget that is not met also guards its unready pods, which serve nothing and would keep it from ever being met.
		gone, err = client.DeleteUnready(ctx, pod)
	}
	m.apiFailure = ""
	switch {
	case gone:
		p.history.NoteEvicted(pod, step)
		p.tellOfPod(ctx, pod, "Evicted", step)
		return nil
	case eviction.Outcome == kubeapi.APIFailure:
		m.apiFailure = fmt.Sprintf("evicting pod %s: %s", pod, eviction.Reason)
		p.history.NoteUnanswered(pod)
	default:
		p.history.NoteRefused(pod, fmt.Sprintf("was %s: %s", eviction.Outcome, eviction.Reason))
	}
	m.askedAt[pod.UID] = time.Now()
	return err
}

// conclude returns the members that may go. The mirror can be a moment behind, so their pods are listed once more.
func (p *Pool) conclude(ctx context.Context, v *view, step moves.Step) (rollout.Moved, error) {
	client, batch := p.cluster.Client(), p.current.Batch
	for _, node := range step.Empty {
		pods, err := client.PodsOn(ctx, node)
		if err != nil {
			return rollout.Moved{}, p.cluster.Explain(err)
		}
		isNews := func(pod *workloads.Pod) bool {
			isKnown := func(known *workloads.Pod) bool { return known.UID == pod.UID && known.Node == node }
			return !pod.BelongsToNode() && !slices.ContainsFunc(v.Pods, isKnown)
		}
		if slices.ContainsFunc(pods, isNews) {
			return rollout.Moved{Pending: "the pods that have just landed on Node " + node}, nil
		}
	}
	if err := p.Held(); err != nil {
		return rollout.Moved{}, err
	}
	empty := pick.Where(batch.Chosen, func(m scaling.Member) bool {
		return !slices.ContainsFunc(v.pool.NodesOf[m.ID], func(node string) bool { return v.Leaving[node] && !slices.Contains(step.Empty, node) })
	})
	if batch.Kept {
		if err := p.cluster.OnNodes(ctx, client.MarkDrained, v.nodes.Of(empty...)); err != nil {
			return rollout.Moved{}, err
		}
	} else {
		p.nodes.NoteGoing(empty)
	}
	for _, node := range step.Empty {
		tflog.Debug(ctx, "Drained Node "+node)
	}
	if len(step.Empty) > 0 {
		p.history.EndBatch()
	}
	// Pods that cling to a Node go down only with its machine.
	if !slices.ContainsFunc(v.Evictable(v.namesOf(empty)), func(pod *workloads.Pod) bool { return pod.Ready }) {
		p.passTurn(v)
	}
	return rollout.Moved{Empty: empty}, nil
}
