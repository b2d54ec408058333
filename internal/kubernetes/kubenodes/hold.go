package kubenodes

import (
	"context"
	"errors"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// checkBlueGreen refuses a blue-green rollout where the cloud would have to drain, since that removes the member.
func (p *Pool) checkBlueGreen(ctx context.Context, seen rollout.Observation) error {
	policy := p.goal.Policy
	if policy.Strategy != scaling.BlueGreen || policy.Rotates() || scaling.GoesBack(seen.Members, seen.Progress) {
		return nil
	}
	available, err := p.cluster.Available(ctx)
	if available || err != nil {
		return err
	}
	return problem.Errorf("rollout.strategy", "A blue-green rollout needs Kubernetes",
		`It drains the members of %s without removing them. Give access through `+"`kubernetes`"+`, or set strategy = "rolling".`, p.cluster.what)
}

// SetAside implements rollout.PodKeeper.
func (p *Pool) SetAside(ctx context.Context, members []scaling.Member, closesAll bool) error {
	cluster := p.cluster
	return p.unlessOvertaken(ctx, func(ctx context.Context) error {
		nodes, err := cluster.nodesIfAvailable(ctx)
		if nodes == nil {
			return errors.Join(err, NoAccess(cluster.what))
		}
		batch := nodes.of(members...)
		closing := batch
		if closesAll {
			closing = nodes.of(pick.Where(p.machines, p.goal.Replaces)...)
		}
		// An empty Node is the first that the autoscaler would remove.
		if err := cluster.onNodes(ctx, cluster.client.Shield, pick.Where(closing, isUnshielded)); err != nil {
			return err
		}
		if err := cluster.onNodes(ctx, cluster.client.Cordon, pick.Where(closing, func(node kubeapi.Node) bool { return !node.Cordoned })); err != nil {
			return err
		}
		if err := p.drainBehindGate(ctx, batch); err != nil {
			return err
		}
		return cluster.onNodes(ctx, cluster.client.MarkDrained, batch)
	})
}

func isUnshielded(node kubeapi.Node) bool { return !node.ShieldedByUs }

// Record implements rollout.Pool.
func (p *Pool) Record(ctx context.Context, progress scaling.Progress) error {
	// The soak must not begin while pods are still missing.
	if progress.Rests() && !p.progress.Rests() {
		if err := p.awaitEarlierPods(ctx); err != nil {
			return err
		}
	}
	if progress.In(scaling.Soaking) && !p.progress.In(scaling.Soaking) {
		if err := p.recordSoak(ctx); err != nil {
			return err
		}
	}
	// A heartbeat keeps the phase, and comes while a drain is reading the progress.
	if !p.progress.In(progress.Status.Phase) {
		p.progress = &progress
	}
	return p.Pool.Record(ctx, progress)
}

// recordSoak writes down the pods that are ready when a soak begins. The apply that ends
// the soak waits for them as for any open health gate, so it keeps the way back if they have failed since.
func (p *Pool) recordSoak(ctx context.Context) error {
	if p.goal.Policy.SoakTime == 0 || p.goal.Policy.IgnorePods || !p.cluster.Reached() {
		return nil
	}
	v, err := p.lookPatiently(ctx)
	if err != nil {
		return err
	}
	return p.record(ctx, v.New, v.Expect(v.Evictable(v.New)))
}

// Hold implements rollout.Pool. The drained members stay cordoned, and the other old ones take pods again.
// The new members stay shielded, unless they are simply the first part of the pool to have been replaced.
func (p *Pool) Hold(ctx context.Context) error {
	if err := p.awaitEarlierPods(ctx); err != nil {
		return err
	}
	cluster := p.cluster
	nodes, err := cluster.nodesIfAvailable(ctx)
	if err != nil {
		return err
	}
	if nodes != nil {
		staying := pick.Where(p.machines, func(m scaling.Member) bool { return m.State != scaling.Leaving })
		serving := pick.Where(staying, func(m scaling.Member) bool { return !m.Outdated || !slices.ContainsFunc(nodes.of(m), isDrained) })
		unshielded := serving
		if p.progress.Rests() || p.goal.Policy.Strategy == scaling.BlueGreen {
			unshielded = pick.Where(serving, p.goal.Replaces)
		}
		if err := cluster.reopen(ctx, nodes.of(serving...), nodes.of(unshielded...)); err != nil {
			return err
		}
		p.deleteNodesOfGone(ctx)
	}
	return p.Pool.Hold(ctx)
}

func isDrained(node kubeapi.Node) bool { return node.Drained }
