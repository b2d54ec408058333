package kapsule

import (
	"context"
	"errors"
	"fmt"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// NodeAction is a one-off operation on a node of a cluster.
type NodeAction struct {
	Cluster Cluster
	NodeID  string
	Access  Access
	// CloudOnly leaves the drain to Kapsule.
	CloudOnly bool
	Progress  func(string)
	Warn      func(problem.Problem)
}

// subject reads the node and its pool afresh. The node is nil when it is gone.
func (s *Service) subject(ctx context.Context, action NodeAction) (*k8s.Node, *Pool, error) {
	node, err := s.getNode(ctx, action.Cluster, action.NodeID)
	if err != nil || node == nil {
		return nil, nil, err
	}
	if node.ClusterID != action.Cluster.ID {
		return nil, nil, problem.Errorf("node_id", "The node is in another cluster",
			"Node %s belongs to cluster %s, not %s. Nothing was changed; check both IDs.", node.Name, node.ClusterID, action.Cluster.ID)
	}
	raw, err := s.getPool(ctx, action.Cluster, node.PoolID)
	if err != nil || raw == nil {
		return nil, nil, err
	}
	pool := poolFrom(action.Cluster, raw)
	if pool.Marks.Progress.Unfinished() || pool.retired {
		return nil, nil, fmt.Errorf("%s is in an unfinished rollout; apply to finish it first", pool)
	}
	if pool.Marks.Run != "" {
		return nil, nil, fmt.Errorf("an apply is resizing %s, or was killed while it did; let it end, or apply again, first", pool)
	}
	return node, pool, nil
}

// DeleteNode drains a node and shrinks its pool by one. An autoscaled pool is never taken below its floor.
func (s *Service) DeleteNode(ctx context.Context, action NodeAction) error {
	for range maxRounds {
		if err := s.tryDeleteNode(ctx, action); !errors.Is(err, errMoved) {
			return err
		}
	}
	return fmt.Errorf("delete node %s: %w", action.NodeID, errMoved)
}

func (s *Service) tryDeleteNode(ctx context.Context, action NodeAction) error {
	node, pool, err := s.subject(ctx, action)
	if err != nil {
		return err
	}
	if node == nil {
		// A mistyped cluster or region must not pass for success.
		if _, err := s.clusters.Fresh(ctx, action.Cluster); err != nil {
			return err
		}
		action.Progress(fmt.Sprintf("Cluster %s has no node %s; nothing to do", action.Cluster, action.NodeID))
		return nil
	}
	if node.Status == k8s.NodeStatusDeleting {
		return s.awaitDeletion(ctx, action, node)
	}
	if err := checkFloor(pool); err != nil {
		return err
	}
	return s.retire(ctx, action, node, pool, func(ctx context.Context) error {
		// The autoscaler may have shrunk the pool during the drain.
		now, pool, err := s.subject(ctx, action)
		if err == nil && now != nil && now.Status != k8s.NodeStatusDeleting {
			err = checkFloor(pool)
			if err == nil {
				err = s.deleteNode(ctx, pool, node.ID, node.Name)
			}
		}
		if err != nil {
			return err
		}
		return s.awaitDeletion(ctx, action, node)
	})
}

func checkFloor(pool *Pool) error {
	if !pool.Autoscaling || pool.Size > pool.Min {
		return nil
	}
	return problem.Errorf("node_id", "The pool is at its floor",
		"%s has %s and a floor of %d, which is min_size or its zone's share of it. Lower min_size first, or use kubepool_kapsule_replace_node.",
		pool, problem.Count(pool.Size, "node"), pool.Min)
}

func (s *Service) awaitDeletion(ctx context.Context, action NodeAction, node *k8s.Node) error {
	return s.awaitNode(ctx, action, func(ctx context.Context) (string, error) {
		now, err := s.getNode(ctx, action.Cluster, node.ID)
		if err != nil || now == nil {
			return "", err
		}
		return "node " + node.Name + " to drain and go", nodeFailure(now, k8s.NodeStatusLocked)
	})
}

// RebootNode drains a node, reboots it and waits until it is ready.
func (s *Service) RebootNode(ctx context.Context, action NodeAction) error {
	return s.afterDrain(ctx, action, s.reboot)
}

// afterDrain moves the node's pods, and then calls act.
func (s *Service) afterDrain(ctx context.Context, action NodeAction, act func(context.Context, NodeAction) error) error {
	node, pool, err := s.existingSubject(ctx, action)
	if err != nil {
		return err
	}
	if node.Status == k8s.NodeStatusDeleting {
		return problem.Errorf("node_id", "The node is being deleted", "Node %s is already on its way out, so nothing was changed.", node.Name)
	}
	return s.retire(ctx, action, node, pool, func(ctx context.Context) error { return act(ctx, action) })
}

func (s *Service) existingSubject(ctx context.Context, action NodeAction) (*k8s.Node, *Pool, error) {
	node, pool, err := s.subject(ctx, action)
	if err == nil && node == nil {
		err = problem.Errorf("node_id", "No such node", "Cluster %s has no node %s. Take the ID from kubepool_kapsule_nodes.", action.Cluster, action.NodeID)
	}
	return node, pool, err
}

func (s *Service) reboot(ctx context.Context, action NodeAction) error {
	node, _, err := s.disturb(ctx, action, "reboot", func(ctx context.Context, operation string) (*k8s.Node, error) {
		return scaleway.Call(ctx, operation, s.api.RebootNode, &k8s.RebootNodeRequest{Region: action.Cluster.Region, NodeID: action.NodeID})
	})
	if err != nil {
		return err
	}
	// The node may still read as ready before it goes down. A reboot that is never seen has been quicker than a poll.
	if _, err := s.waiter.Appears(ctx, func(ctx context.Context) (bool, error) {
		now, err := s.getNode(ctx, action.Cluster, node.ID)
		return err == nil && (now == nil || now.Status != k8s.NodeStatusReady), err
	}); err != nil {
		return err
	}
	return s.awaitNode(ctx, action, func(ctx context.Context) (string, error) {
		now, err := s.getNode(ctx, action.Cluster, node.ID)
		switch {
		case err != nil:
			return "", err
		case now == nil:
			return "", fmt.Errorf("node %s was deleted while it rebooted", node.Name)
		case now.Status == k8s.NodeStatusReady:
			return "", nil
		}
		return fmt.Sprintf("node %s, which is %s", node.Name, now.Status), nodeFailure(now, k8s.NodeStatusLocked, k8s.NodeStatusCreationError)
	})
}

// ReplaceNode drains a node, and waits until one in its place is ready.
func (s *Service) ReplaceNode(ctx context.Context, action NodeAction) error {
	return s.afterDrain(ctx, action, s.replace)
}

func (s *Service) replace(ctx context.Context, action NodeAction) error {
	listed, err := s.nodes.Fresh(ctx, action.Cluster)
	if err != nil {
		return err
	}
	others := map[string]bool{}
	for _, n := range listed {
		others[n.ID] = n.ID != action.NodeID
	}
	node, pool, err := s.disturb(ctx, action, "replace", func(ctx context.Context, operation string) (*k8s.Node, error) {
		return scaleway.Call(ctx, operation, s.api.ReplaceNode, &k8s.ReplaceNodeRequest{Region: action.Cluster.Region, NodeID: action.NodeID})
	})
	if err != nil {
		return err
	}
	return s.awaitNode(ctx, action, func(ctx context.Context) (string, error) {
		// The replacement may or may not keep the node's ID.
		old, err := s.getNode(ctx, action.Cluster, node.ID)
		switch {
		case err != nil, old != nil && old.Status == k8s.NodeStatusReady && old.ProviderID != node.ProviderID:
			return "", err
		case old != nil:
			return "node " + node.Name + " to drain and be replaced", nodeFailure(old, k8s.NodeStatusLocked)
		}
		nodes, err := s.nodes.Fresh(ctx, action.Cluster)
		var failure error
		for _, n := range nodes {
			if n.PoolID == pool.ID && n.ID != node.ID && !others[n.ID] {
				if stateOf(n.Status) == scaling.Ready {
					return "", nil
				}
				failure = errors.Join(failure, nodeFailure(n, k8s.NodeStatusLocked, k8s.NodeStatusCreationError))
			}
		}
		if err != nil || failure != nil {
			return "", errors.Join(err, failure)
		}
		raw, err := s.getPool(ctx, action.Cluster, pool.ID)
		if err == nil && raw == nil {
			return "", fmt.Errorf("%s was deleted meanwhile", pool)
		}
		if err == nil && poolFrom(action.Cluster, raw).trouble() != "" {
			err = errors.New(poolFrom(action.Cluster, raw).trouble())
		}
		return "the node that replaces " + node.Name + " to be ready", err
	})
}

// disturb makes a call that takes a node out of service, at most once.
func (s *Service) disturb(ctx context.Context, action NodeAction, verb string, call func(context.Context, string) (*k8s.Node, error)) (*k8s.Node, *Pool, error) {
	node, pool, err := s.existingSubject(ctx, action)
	if err != nil {
		return nil, nil, err
	}
	defer s.wrote(action.Cluster)
	return node, pool, s.waiter.WriteOnce(ctx, func(ctx context.Context) error {
		return s.waiter.WhileBusy(ctx, func() error {
			_, err := call(ctx, fmt.Sprintf("%s node %q", verb, node.Name))
			return err
		})
	}, func(ctx context.Context) (bool, error) {
		now, err := s.getNode(ctx, action.Cluster, node.ID)
		return err == nil && (now == nil || now.Status != node.Status || pick.Value(now.UpdatedAt).After(pick.Value(node.UpdatedAt))), err
	})
}

func nodeFailure(node *k8s.Node, fatal ...k8s.NodeStatus) error {
	for _, status := range fatal {
		if node.Status == status {
			return fmt.Errorf("node %s is in state %s: %s", node.Name, status, pick.Value(node.ErrorMessage))
		}
	}
	return nil
}

func (s *Service) awaitNode(ctx context.Context, action NodeAction, check func(context.Context) (string, error)) error {
	last := ""
	return s.waiter.Until(ctx, func(ctx context.Context) (string, error) {
		pending, err := check(ctx)
		if err == nil && pending != "" && pending != last {
			last = pending
			action.Progress("Waiting for " + pending)
		}
		return pending, err
	})
}
