package kubenodes

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// The pods of a forced drain get drain_timeout once more to stop in good order, within these bounds.
const (
	minLastCallTime = 5 * time.Second
	maxLastCallTime = time.Minute
)

// nodesToDrain leaves out failed members, which serve nothing. Under cloud_only and with no access it returns none.
func (p *Pool) nodesToDrain(ctx context.Context, batch []scaling.Member) ([]kubeapi.Node, error) {
	batch = pick.Where(batch, func(m scaling.Member) bool { return m.State != scaling.Failed && !m.Unlisted })
	if len(batch) == 0 {
		return nil, nil
	}
	nodes, err := p.cluster.nodesIfAvailable(ctx)
	if nodes == nil && err == nil {
		p.cluster.WarnOfCloudDrain()
	}
	return nodes.of(batch...), err
}

// drainToShrink drains Nodes that get no successors. The user has asked for less room, so there is no health gate.
func (p *Pool) drainToShrink(ctx context.Context, nodes []kubeapi.Node) error {
	policy := p.goal.Policy
	if policy.MoveSingleReplicas {
		v, err := p.look(ctx)
		if err == nil {
			err = p.moveSinglesOff(ctx, v, nodes)
		}
		if _, podsFailed := errors.AsType[rollout.PodsFailed](err); err != nil && !podsFailed {
			return err
		}
		p.gate.failed = nil
	}
	return p.drain(ctx, nodes, policy.OnBlockedDrain == scaling.ForceDrain || policy.OnBlockedDrain == "" && p.cluster.CloudDrains)
}

// drainBehindGate drains Nodes that get successors, and waits until their pods are back.
func (p *Pool) drainBehindGate(ctx context.Context, nodes []kubeapi.Node) error {
	policy := p.goal.Policy
	v, err := p.lookPatiently(ctx)
	if err != nil {
		return err
	}
	if err := p.markOutdated(ctx, v); err != nil {
		return err
	}
	if !policy.IgnorePods && !p.arrivals.goingBack {
		v, err = p.runTrial(ctx, v, nodes, true)
		if err != nil {
			return err
		}
	}
	if !policy.IgnorePods {
		if err := p.expect(ctx, v, v.Evictable(namesOf(nodes))); err != nil {
			return err
		}
	}
	if err := p.moveSinglesOff(ctx, v, nodes); err != nil {
		return err
	}
	if err := p.drain(ctx, nodes, policy.OnBlockedDrain == scaling.ForceDrain); err != nil {
		return err
	}
	return p.awaitPods(ctx, p.removesFirst())
}

// markOutdated steers pods away from all the old Nodes, so that each has to move only once.
func (p *Pool) markOutdated(ctx context.Context, v *view) error {
	unmarked := pick.Where(v.nodes.of(p.machines...), func(node kubeapi.Node) bool { return v.Old[node.Name] && !node.Outdated() })
	return p.cluster.onNodes(ctx, p.cluster.client.MarkOutdated, unmarked)
}

// drain cordons the whole batch, so that no pod moves within it, and then drains all at once.
func (p *Pool) drain(ctx context.Context, nodes []kubeapi.Node, force bool) error {
	if err := p.cluster.onNodes(ctx, p.cluster.client.Withdraw, nodes); err != nil {
		return err
	}
	// Each drain runs to its own end, so that the error names every pod in the way.
	var drains sync.WaitGroup
	failures := make([]error, len(nodes))
	for i, node := range nodes {
		drains.Go(func() { failures[i] = p.drainNode(ctx, node.Name, force) })
	}
	drains.Wait()
	err := errors.Join(failures...)
	if isBlocked(err) && p.goal.Size != (scaling.Size{}) { // an action has no size, and no `rollout` to set
		return fmt.Errorf("%w\n\n%s", err, forceDrain)
	}
	return err
}

// drainNode forces only a drain that pods hold up. If it is the API server that fails, the member stays.
func (p *Pool) drainNode(ctx context.Context, name string, force bool) error {
	options := kubeapi.DrainOptions{Timeout: p.goal.Policy.DrainTimeout, Skipped: p.cluster.skip}
	blocked := p.cluster.client.Drain(ctx, name, options)
	if !force || !isBlocked(blocked) {
		return blocked
	}
	options.LastCall, options.Timeout = true, min(max(options.Timeout, minLastCallTime), maxLastCallTime)
	if err := p.cluster.client.Drain(ctx, name, options); err != nil && !isBlocked(err) {
		return err
	}
	p.cluster.Warn(problem.Warnf("", fmt.Sprintf("The drain of Node %s in %s was forced", name, p.cluster.what),
		"%v\n\nThe apply goes on all the same. To have the apply fail instead, set rollout.on_blocked_drain = \"stop\".", blocked))
	return nil
}

func isBlocked(err error) bool {
	timeout, timedOut := errors.AsType[*kubeapi.TimeoutError](err)
	return timedOut && timeout.Blocked
}
