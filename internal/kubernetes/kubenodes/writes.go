package kubenodes

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// shieldSuccessors keeps the autoscaler from removing the Nodes that a rollout keeps, which are
// idle until the old ones drain. It also lifts a cordon or a taint that an earlier apply left on one.
func (p *Pool) shieldSuccessors(ctx context.Context, nodes ByMachine) error {
	cluster := p.cluster
	members := pick.Where(p.machines, func(m scaling.Member) bool {
		return !m.Outdated && m.State != scaling.Leaving && !p.shielded[Key(m)] && len(nodes.Of(m)) > 0
	})
	if err := cluster.OnNodes(ctx, cluster.client.Reopen, pick.Where(nodes.Of(members...), kubeapi.Node.Closed)); err != nil {
		return err
	}
	if err := cluster.OnNodes(ctx, cluster.client.Shield, nodes.Of(members...)); err != nil {
		return err
	}
	for _, m := range members {
		p.shielded[Key(m)] = true
	}
	return nil
}

// deleteNodesOfGone waits until a machine has gone, since its kubelet could register the Node again.
// It does not fail, because the API server may have gone with the machine. A later look tries again.
func (p *Pool) deleteNodesOfGone(ctx context.Context) {
	if len(p.gone) == 0 || !p.cluster.Reached() {
		return
	}
	nodes, err := p.cluster.nodesIfAvailable(ctx)
	for id := range p.gone {
		err = errors.Join(err, p.cluster.OnNodes(ctx, p.cluster.client.DeleteNode, nodes[id]))
	}
	if err != nil {
		tflog.Warn(ctx, "The Nodes of removed members are not deleted yet: "+err.Error())
		return
	}
	clear(p.gone)
}

// Release lifts our cordons, taints and shields from the members that stay, and reports whether it could.
// It does nothing in an operation that has had no reason to contact Kubernetes.
func (p *Pool) Release(ctx context.Context, outcome rollout.Outcome, concerned func(scaling.Member) bool) (reopened bool, err error) {
	cluster := p.cluster
	if outcome.Result == rollout.Failed && outcome.Members != nil && cluster.Reached() {
		// No later apply would delete the Nodes of those that are still on their way out.
		p.track(outcome.Members)
		p.track(pick.Where(outcome.Members, stays))
	}
	defer p.deleteNodesOfGone(ctx)
	staying := pick.Where(p.machines, func(m scaling.Member) bool { return stays(m) && concerned(m) })
	mustLook := outcome.Result == rollout.Finished && p.inherited != NoCordons
	if len(staying) == 0 || (!mustLook && !cluster.Reached()) {
		return cluster.Reached(), nil
	}
	nodes, err := cluster.nodesIfAvailable(ctx)
	if nodes == nil && !cluster.Reached() && p.inherited == MaybeCordons {
		return false, nil // the killed apply may have been one that needed no Kubernetes, like this one
	}
	if nodes == nil {
		return false, err
	}
	clear(p.shielded)
	own := nodes.Of(staying...)
	err = cluster.reopen(ctx, own, own)
	return err == nil, err
}

// Hold is Release for a rollout that ends unfinished and in good order. The drained members stay cordoned, and the other old
// ones take pods again. The new members stay shielded, unless they are simply the first part of the pool to have been replaced.
func (p *Pool) Hold(ctx context.Context, progress *scaling.Progress) error {
	nodes, err := p.cluster.nodesIfAvailable(ctx)
	if nodes == nil {
		return err
	}
	defer p.deleteNodesOfGone(ctx)
	serving := pick.Where(p.machines, func(m scaling.Member) bool {
		return stays(m) && (!m.Outdated || !slices.ContainsFunc(nodes.Of(m), isDrained))
	})
	unshielded := serving
	if progress.Rests() || p.goal.Policy.Strategy == scaling.BlueGreen {
		unshielded = pick.Where(serving, p.goal.Replaces)
	}
	return p.cluster.reopen(ctx, nodes.Of(serving...), nodes.Of(unshielded...))
}

func stays(m scaling.Member) bool      { return m.State != scaling.Leaving }
func isDrained(node kubeapi.Node) bool { return node.Drained }

// reopen lifts our cordons and taints from some Nodes, and our shields from others.
func (c *Cluster) reopen(ctx context.Context, closed, shielded []kubeapi.Node) error {
	return errors.Join(
		c.OnNodes(ctx, c.client.Reopen, pick.Where(closed, kubeapi.Node.Closed)),
		c.OnNodes(ctx, c.client.Unshield, pick.Where(shielded, func(node kubeapi.Node) bool { return node.ShieldedByUs })))
}
