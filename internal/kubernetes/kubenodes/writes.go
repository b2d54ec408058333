package kubenodes

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// shieldSuccessors keeps the autoscaler from removing the Nodes that a rollout keeps, which are
// idle until the old ones drain. It also lifts a cordon or a taint that an earlier apply left on one.
func (p *Pool) shieldSuccessors(ctx context.Context, nodes byMachine) error {
	cluster := p.cluster
	members := pick.Where(p.machines, func(m scaling.Member) bool {
		return !m.Outdated && m.State != scaling.Leaving && !p.shielded[key(m)] && len(nodes.of(m)) > 0
	})
	if err := cluster.onNodes(ctx, cluster.client.Reopen, pick.Where(nodes.of(members...), kubeapi.Node.Closed)); err != nil {
		return err
	}
	if err := cluster.onNodes(ctx, cluster.client.Shield, nodes.of(members...)); err != nil {
		return err
	}
	for _, m := range members {
		p.shielded[key(m)] = true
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
		err = errors.Join(err, p.cluster.onNodes(ctx, p.cluster.client.DeleteNode, nodes[id]))
	}
	if err != nil {
		tflog.Warn(ctx, "The Nodes of removed members are not deleted yet: "+err.Error())
		return
	}
	clear(p.gone)
}

// release lifts our cordons, taints and shields from the members that stay. Unless always is
// set, it does nothing in an operation that has had no reason to contact Kubernetes.
func (p *Pool) release(ctx context.Context, always bool) error {
	cluster := p.cluster
	staying := pick.Where(p.machines, func(m scaling.Member) bool { return m.State != scaling.Leaving })
	if len(staying) == 0 || !always && !cluster.Reached() {
		p.deleteNodesOfGone(ctx)
		return nil
	}
	nodes, err := cluster.nodesIfAvailable(ctx)
	if nodes == nil {
		return err
	}
	clear(p.shielded)
	own := nodes.of(staying...)
	err = cluster.reopen(ctx, own, own)
	p.deleteNodesOfGone(ctx)
	return err
}

// reopen lifts our cordons and taints from some Nodes, and our shields from others.
func (c *Cluster) reopen(ctx context.Context, closed, shielded []kubeapi.Node) error {
	return errors.Join(
		c.onNodes(ctx, c.client.Reopen, pick.Where(closed, kubeapi.Node.Closed)),
		c.onNodes(ctx, c.client.Unshield, pick.Where(shielded, func(node kubeapi.Node) bool { return node.ShieldedByUs })))
}
