package kubenodes

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// maxTrialPods is how many single pods are tried while their replacements land on other pools.
const maxTrialPods = 4

// trial is the start of a rollout, in which pods move one at a time until one is ready on the new machine.
type trial struct {
	// offered is set once the loop has called TryPod.
	offered bool
	proven  bool
	pods    int
	tried   map[workloads.Workload]bool
}

func (t *trial) over() bool { return t.pods >= maxTrialPods || t.pods > 0 && t.proven }

func (p *Pool) wantsTrial() bool {
	return !p.trial.offered && !p.rests && !p.arrivals.goingBack && needOf(p.asInCloud(), p.goal) == toReplace
}

// TryPod implements rollout.PodKeeper.
func (p *Pool) TryPod(ctx context.Context) error {
	p.trial.offered = true
	return p.unlessOvertaken(ctx, func(ctx context.Context) error {
		if err := p.awaitEarlierPods(ctx); err != nil {
			return err
		}
		v, err := p.lookPatiently(ctx)
		if err != nil {
			return err
		}
		// The first real Node corrects the prediction, so this is the check that must come before any eviction.
		count := finalCount(p.asInCloud(), p.goal)
		if err := p.stopFor(newJudge(v, p.cluster.what, p.goal, count).obstacles()...); err != nil {
			return err
		}
		p.trial.proven = workloads.Serving(v.Pods, v.New)
		if p.trial.proven {
			return nil
		}
		old := pick.Where(p.machines, func(m scaling.Member) bool { return p.goal.Replaces(m) && isRunning(m) })
		free, _ := v.inDrainOrder(scaling.Victims(old, len(old)))
		_, err = p.runTrial(ctx, v, v.nodes.of(free...), false)
		return err
	})
}

// runTrial moves single pods off the Nodes, and returns a view from after the last of them.
func (p *Pool) runTrial(ctx context.Context, v *view, from []kubeapi.Node, inBatch bool) (*view, error) {
	t := &p.trial
	var order []string
	for _, node := range from {
		order = append(order, node.Name)
	}
	// Outside a batch no member is removed, so a pod that may need the successor of its own Node has to wait for its batch.
	suitable := func(pod *workloads.Pod) bool { return inBatch || !p.removesFirst() || !pod.HasOtherRules }
	for !t.over() && !p.gate.open {
		pod := v.TrialPod(order, v.New, t.tried, suitable)
		if pod == nil {
			break
		}
		moved, err := p.moveOne(ctx, v, pod, inBatch && p.removesFirst())
		if !moved || err != nil {
			return v, err
		}
		t.pods++
		t.tried[pod.Workload] = true
		v, err = p.lookPatiently(ctx)
		if err != nil {
			return nil, err
		}
		t.proven = workloads.Serving(v.Pods, v.New)
		if len(v.New) == 0 {
			break // with no surge, there is no new machine to try yet
		}
	}
	return v, nil
}

// moveOne reports false if Kubernetes would not let the pod go now.
func (p *Pool) moveOne(ctx context.Context, v *view, pod *workloads.Pod, untilSuccessors bool) (moved bool, err error) {
	client := p.cluster.client
	tflog.Info(ctx, fmt.Sprintf("%s: moving the single pod %s first", p.cluster.what, pod))
	if err := p.markOutdated(ctx, v); err != nil {
		return false, err
	}
	if err := client.Cordon(ctx, pod.Node); err != nil {
		return false, p.cluster.explain(err)
	}
	if err := p.expect(ctx, v, []*workloads.Pod{pod}); err != nil {
		return false, err
	}
	if movable, _ := v.Singles(workloads.Names{pod.Node: true}); slices.Contains(movable, pod) {
		moved, err = p.moveSingles(ctx, []*workloads.Pod{pod})
	} else {
		var eviction kubeapi.Eviction
		eviction, err = client.Evict(ctx, pod)
		moved = eviction.Outcome == kubeapi.Evicted
	}
	if err != nil {
		return false, p.cluster.explain(err)
	}
	return moved, p.awaitPods(ctx, untilSuccessors)
}

// removesFirst reports a rollout that may remove a member before its successor exists.
func (p *Pool) removesFirst() bool {
	_, unavailable := p.goal.Policy.Limits(finalCount(p.asInCloud(), p.goal))
	return unavailable > 0
}
