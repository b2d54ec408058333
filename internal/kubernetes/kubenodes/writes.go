package kubenodes

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	"golang.org/x/sync/errgroup"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/drain"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// protect shields the Nodes that a rollout keeps, and lifts a cordon that a killed apply left on one.
func (n *Nodes) protect(ctx context.Context, members []scaling.Member, nodes byMachine) error {
	for _, m := range members {
		if m.Outdated || m.State == scaling.Leaving || n.shielded[key(m)] {
			continue
		}
		for i, node := range nodes[key(m)] {
			err := n.call(ctx, func(ctx context.Context) error {
				if node.CordonedByUs {
					if err := n.client.Uncordon(ctx, node.Name); err != nil {
						return err
					}
					nodes[key(m)][i].Cordoned = false
				}
				return n.client.Shield(ctx, node.Name)
			})
			if err != nil {
				return err
			}
			n.shielded[key(m)] = true
		}
	}
	return nil
}

// Drain cordons the whole batch, so that no pod moves within it, and then drains all at once.
// Failed members serve nothing and are not drained. Under cloud_only and with no access it does nothing.
func (n *Nodes) Drain(ctx context.Context, batch []scaling.Member) error {
	names, err := n.toDrain(ctx, batch)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := n.call(ctx, func(ctx context.Context) error { return n.client.Cordon(ctx, name) }); err != nil {
			return err
		}
	}
	// Each drain runs to its own end, so that the error names every pod in the way.
	var drains errgroup.Group
	failures := make([]error, len(names))
	for i, name := range names {
		drains.Go(func() error {
			failures[i] = n.client.Drain(ctx, name, n.goal.Policy.DrainTimeout)
			return failures[i]
		})
	}
	if drains.Wait() != nil {
		return errors.Join(failures...)
	}
	return nil
}

func (n *Nodes) toDrain(ctx context.Context, batch []scaling.Member) ([]string, error) {
	batch = slices.DeleteFunc(slices.Clone(batch), func(m scaling.Member) bool { return m.State == scaling.Failed || m.Unlisted })
	if len(batch) == 0 {
		return nil, nil
	}
	if available, err := n.available(ctx); !available {
		return nil, err
	}
	nodes, err := n.list(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, m := range batch {
		n.staying[key(m)] = true
		for _, node := range nodes[key(m)] {
			names = append(names, node.Name)
		}
	}
	return names, nil
}

// Delete removes the Nodes of members whose machines have gone. It does not fail,
// since the API server may have gone with them: Observe and Release try again.
func (n *Nodes) Delete(ctx context.Context, batch []scaling.Member) {
	for _, m := range batch {
		n.staying[key(m)], n.departed[key(m)] = false, true
	}
	if !n.reached {
		return
	}
	nodes, err := n.list(ctx)
	if err != nil {
		tflog.Warn(ctx, "The Nodes of removed members are not deleted yet: "+err.Error())
		return
	}
	n.deleteDeparted(ctx, nodes)
}

func (n *Nodes) deleteDeparted(ctx context.Context, nodes byMachine) {
	for id := range n.departed {
		for _, node := range nodes[id] {
			if err := n.call(ctx, func(ctx context.Context) error { return n.client.DeleteNode(ctx, node.Name) }); err != nil {
				tflog.Warn(ctx, "The Node of a removed member is not deleted yet: "+err.Error())
				return
			}
		}
		delete(n.departed, id)
	}
}

// Release lifts our cordons and shields from the members that stay. Call it from
// Finish and from Abandon. It does nothing unless Kubernetes has answered before.
func (n *Nodes) Release(ctx context.Context) error {
	if !n.reached {
		return nil
	}
	nodes, err := n.list(ctx)
	if err != nil {
		return err
	}
	clear(n.shielded)
	var failures []error
	for id, stays := range n.staying {
		for _, node := range nodes[id] {
			if stays {
				failures = append(failures, n.call(ctx, func(ctx context.Context) error { return n.release(ctx, node) }))
			}
		}
	}
	n.deleteDeparted(ctx, nodes)
	return errors.Join(failures...)
}

// Recover is Release for the marks that a killed apply may have left: it asks Kubernetes even if nothing else had to.
func (n *Nodes) Recover(ctx context.Context) error {
	if available, err := n.available(ctx); !available {
		return err
	}
	n.reached = true
	return n.Release(ctx)
}

func (n *Nodes) release(ctx context.Context, node drain.Node) error {
	if node.CordonedByUs {
		if err := n.client.Uncordon(ctx, node.Name); err != nil {
			return err
		}
	}
	if node.ShieldedByUs {
		return n.client.Unshield(ctx, node.Name)
	}
	return nil
}
