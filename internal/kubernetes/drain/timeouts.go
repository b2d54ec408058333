package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Each timeout counts from the last time that a pod left or came back, so a drain that is slow and getting somewhere never runs out.

// The pods of a forced drain get drain_timeout once more to stop in good order, within these bounds.
const (
	minLastCallTime = 5 * time.Second
	maxLastCallTime = time.Minute
)

// describe completes "waiting for ..." with the gravest of the waits.
func describe(waits []moves.Wait) string {
	first := waits[0]
	switch {
	case first.Pod != nil:
		return fmt.Sprintf("pod %s, which %s", first.Pod, first.Reason)
	case first.Workload.Kind != "":
		return fmt.Sprintf("%s, which %s", first.Workload, first.Reason)
	}
	return fmt.Sprintf("Node %s, whose %s", first.Node, first.Reason)
}

func list(waits []moves.Wait) string {
	const maxNamed = 10
	var lines strings.Builder
	for _, wait := range waits[:min(len(waits), maxNamed)] {
		lines.WriteString("\n  - " + wait.String() + ".")
	}
	if more := len(waits) - maxNamed; more > 0 {
		lines.WriteString("\n  - and " + problem.Count(more, "other"))
	}
	return lines.String()
}

// deadlineOf returns when the waits run out, unless a pod leaves or comes back first.
func (p *Pool) deadlineOf(waits []moves.Wait) time.Time {
	policy, gravest := p.goal.Policy, waits[0].Kind
	patience := policy.DrainTimeout
	switch {
	case gravest == moves.Lasting:
		patience = policy.ReadyTimeout + policy.CanaryTime
	case gravest < moves.Departing || p.current == nil || p.current.Stage == rollout.Settle || p.current.Stage == rollout.BeginSoak:
		patience = policy.ReadyTimeout
	case p.current.force == moves.LastCall:
		patience = min(max(patience, minLastCallTime), maxLastCallTime)
	}
	return time.Now().Add(patience - p.waiting.idle(p.history.Events))
}

// checkPatience fails once moved pods have had ready_timeout to come back. The waits are sorted, the gravest first.
func (p *Pool) checkPatience(waits []moves.Wait) error {
	policy, gravest := p.goal.Policy, waits[0].Kind
	if time.Now().Before(p.deadlineOf(waits)) {
		return nil
	}
	p.podsFailed = true
	failed := list(pick.Where(waits, func(wait moves.Wait) bool { return wait.Kind == gravest || wait.Kind == moves.Returning }))
	switch {
	case p.seen.Progress.In(scaling.Soaking) && !p.history.Disrupted:
		return rollout.PodsFailed{Cause: problem.Errorf("", "Pods have failed during the soak of "+p.cluster.What,
			"They were ready when the soak began:%s\n\nThe old members are still kept. "+
				"Restore the earlier configuration to go back, or fix the cause and apply again. %s", failed, goOnAnyway)}
	case p.goal.Cause == scaling.Retire:
		return rollout.PodsFailed{Cause: fmt.Errorf("pods were not ready again within %s, so nothing more is evicted:%s", policy.ReadyTimeout, failed)}
	case p.seen.Progress == nil || p.goal.EndsPool():
		return rollout.PodsFailed{Cause: problem.Errorf("", "Pods did not come back while members left "+p.cluster.What,
			"They were not ready again within %s (rollout.ready_timeout):%s\n\n"+
				"Nothing more is evicted, and the members that are left take pods again. Fix the cause and try again.", policy.ReadyTimeout, failed)}
	}
	return rollout.PodsFailed{Cause: problem.Errorf("", "Pods did not come back during the rollout of "+p.cluster.What,
		"They were not ready again within %s (rollout.ready_timeout):%s\n\n"+
			"The rollout has stopped, and the old members that are left take pods again. "+
			"Restore the earlier configuration to go back, or fix the cause and apply again. "+
			"If a workload is down for a reason of its own, list it in rollout.ignore_workloads, or set rollout.check_pods = false.",
		policy.ReadyTimeout, failed)}
}

// checkHeadway fails once members have been admitted for drain_timeout, and their pods have never found the places that were foreseen.
func (p *Pool) checkHeadway(last moves.Step) error {
	if len(last.Empty) > 0 || len(last.Waits) == 0 {
		p.fruitless = clock{}
		return nil
	}
	if timeout := p.goal.Policy.DrainTimeout; p.fruitless.idle(p.history.Events) > timeout {
		return fmt.Errorf("no member of %s could be drained within %s:%s", p.cluster.What, timeout, list(last.Waits))
	}
	return nil
}

// checkAPI fails once evictions have gone unanswered for drain_timeout. Such a drain is never forced.
func (p *Pool) checkAPI(ctx context.Context) error {
	failure := p.current.apiFailure
	if failure == "" || p.waiting.idle(p.history.Events) <= p.goal.Policy.DrainTimeout {
		return nil
	}
	if err := p.cluster.Client().Probe(ctx); err != nil {
		return p.cluster.Explain(err)
	}
	return errors.New("the Kubernetes API server has failed for " + p.goal.Policy.DrainTimeout.String() + " (rollout.drain_timeout): " + failure)
}

// checkDrain fails a drain whose time has run out, or forces it.
func (p *Pool) checkDrain(ctx context.Context, waits []moves.Wait) error {
	m, policy := p.current, p.goal.Policy
	if m.apiFailure != "" {
		return p.checkAPI(ctx)
	}
	if waits[0].Kind < moves.Departing {
		return p.checkPatience(waits)
	}
	if time.Now().Before(p.deadlineOf(waits)) {
		return nil
	}
	// What the mirror shows is only sure to be current if the API server still answers.
	if err := p.cluster.Client().Probe(ctx); err != nil {
		return p.cluster.Explain(err)
	}
	var nodes []string
	for _, wait := range waits {
		nodes = append(nodes, wait.Node)
	}
	which := "Node " + strings.Join(slices.Compact(slices.Sorted(slices.Values(nodes))), " and Node ")
	blocked := fmt.Sprintf("%s was not drained within %s:%s", which, policy.DrainTimeout, list(waits))
	switch {
	case p.goal.Cause == scaling.Retire:
		return errors.New(blocked) // an action has no `rollout` to set
	case p.goal.Cause == scaling.Removal && policy.OnBlockedDrain != scaling.ForceDrain:
		return errors.New(blocked + "\n\nThe pool is kept. Let these pods go, and apply again. " +
			`To force the drain, put the pool back in the configuration, and apply rollout.on_blocked_drain = "force" first.`)
	case policy.OnBlockedDrain != scaling.ForceDrain || m.force == moves.GiveUp:
		return errors.New(blocked + "\n\n" + moves.ForceAdvice)
	case m.force == moves.NoForce:
		p.cluster.Warn(problem.Warnf("", fmt.Sprintf("The drain of %s in %s was forced", which, p.cluster.What),
			"%s\n\nThe apply goes on all the same. To have the apply fail instead, remove rollout.on_blocked_drain.", blocked))
	}
	m.force++
	p.waiting = clock{}
	return nil
}
