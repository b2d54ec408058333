package kubenodes

import (
	"context"
	"errors"
	"sync"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// shieldSuccessors keeps the autoscaler from removing the Nodes that a rollout keeps, which are
// idle until the old ones drain. It also lifts a cordon that a killed apply left on one.
func (p *Pool) shieldSuccessors(ctx context.Context, members []scaling.Member, nodes byMachine) error {
	cluster := p.cluster
	for _, m := range members {
		if m.Outdated || m.State == scaling.Leaving || p.shielded[key(m)] {
			continue
		}
		for i, node := range nodes[key(m)] {
			if node.CordonedByUs {
				if err := cluster.onNode(ctx, cluster.client.Uncordon, node); err != nil {
					return err
				}
				nodes[key(m)][i].Cordoned = false
			}
			if err := cluster.onNode(ctx, cluster.client.Shield, node); err != nil {
				return err
			}
			p.shielded[key(m)] = true
		}
	}
	return nil
}

// drain cordons the whole batch, so that no pod moves within it, and then drains all at once.
// Failed members serve nothing and are not drained. Under cloud_only and with no access it does nothing.
func (p *Pool) drain(ctx context.Context, batch []scaling.Member) error {
	batch = pick.Where(batch, func(m scaling.Member) bool { return m.State != scaling.Failed && !m.Unlisted })
	if len(batch) == 0 {
		return nil
	}
	cluster := p.cluster
	nodes, err := cluster.nodesIfAvailable(ctx)
	if nodes == nil {
		return err
	}
	var draining []drain.Node
	for _, m := range batch {
		draining = append(draining, nodes[key(m)]...)
	}
	for _, node := range draining {
		if err := cluster.onNode(ctx, cluster.client.Cordon, node); err != nil {
			return err
		}
	}
	// Each drain runs to its own end, so that the error names every pod in the way.
	var drains sync.WaitGroup
	failures := make([]error, len(draining))
	for i, node := range draining {
		drains.Go(func() { failures[i] = cluster.client.Drain(ctx, node.Name, p.goal.Policy.DrainTimeout) })
	}
	drains.Wait()
	return errors.Join(failures...)
}

// deleteNodesOfGone waits until a machine has gone, since its kubelet could register the Node again.
// It does not fail, because the API server may have gone with the machine. A later look tries again.
func (p *Pool) deleteNodesOfGone(ctx context.Context) {
	if len(p.gone) == 0 || !p.cluster.Reached() {
		return
	}
	nodes, err := p.cluster.nodesIfAvailable(ctx)
	for id := range p.gone {
		for _, node := range nodes[id] {
			err = errors.Join(err, p.cluster.onNode(ctx, p.cluster.client.DeleteNode, node))
		}
	}
	if err != nil {
		tflog.Warn(ctx, "The Nodes of removed members are not deleted yet: "+err.Error())
		return
	}
	clear(p.gone)
}

// release lifts our cordons and shields from the members that stay. Unless always is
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
	for _, m := range staying {
		for _, node := range nodes[key(m)] {
			if node.CordonedByUs {
				err = errors.Join(err, cluster.onNode(ctx, cluster.client.Uncordon, node))
			}
			if node.ShieldedByUs {
				err = errors.Join(err, cluster.onNode(ctx, cluster.client.Unshield, node))
			}
		}
	}
	p.deleteNodesOfGone(ctx)
	return err
}
