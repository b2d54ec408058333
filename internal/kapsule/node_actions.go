package kapsule

import (
	"context"
	"errors"
	"fmt"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// NodeAction is a one-off operation on a node of a cluster.
type NodeAction struct {
	Cluster Cluster
	// NodeID may be a node's name instead.
	NodeID    string
	Access    Access
	Lifecycle *lifecycle.Shared
	// CloudOnly leaves the drain to Kapsule.
	CloudOnly bool
	Progress  func(string)
	Warn      func(problem.Problem)
}

// findByName puts the ID in place of a name.
func (s *Service) findByName(ctx context.Context, action *NodeAction) error {
	if scaleway.IsUUID(action.NodeID) {
		return nil
	}
	nodes, err := s.nodes.Fresh(ctx, action.Cluster)
	if err != nil {
		return err
	}
	named := pick.First(nodes, func(node *k8s.Node) bool { return node.Name == action.NodeID && node.Status != k8s.NodeStatusDeleted })
	if named == nil {
		return noSuchNode(*action)
	}
	action.NodeID = named.ID
	return nil
}

func noSuchNode(action NodeAction) error {
	return problem.Errorf("node_id", "No such node",
		"Cluster %s has no node %s. Take the name from `kubectl get nodes`, or the ID from kubepool_kapsule_nodes.", action.Cluster, action.NodeID)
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
	if err := s.findByName(ctx, &action); err != nil {
		return err
	}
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
	return s.retire(ctx, action, node, pool, nil, func(ctx context.Context) error {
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
	node, pool, err := s.stayingSubject(ctx, &action)
	if err != nil {
		return err
	}
	return s.retire(ctx, action, node, pool, nil, func(ctx context.Context) error { return s.reboot(ctx, action) })
}

// stayingSubject is subject for a node that must exist, and must not be on its way out.
func (s *Service) stayingSubject(ctx context.Context, action *NodeAction) (*k8s.Node, *Pool, error) {
	if err := s.findByName(ctx, action); err != nil {
		return nil, nil, err
	}
	node, pool, err := s.existingSubject(ctx, *action)
	if err == nil && node.Status == k8s.NodeStatusDeleting {
		err = problem.Errorf("node_id", "The node is being deleted", "Node %s is already on its way out, so nothing was changed.", node.Name)
	}
	return node, pool, err
}

func (s *Service) existingSubject(ctx context.Context, action NodeAction) (*k8s.Node, *Pool, error) {
	node, pool, err := s.subject(ctx, action)
	if err == nil && node == nil {
		err = noSuchNode(action)
	}
	return node, pool, err
}

func (s *Service) reboot(ctx context.Context, action NodeAction) error {
	node, err := s.orderReboot(ctx, action)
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

// orderReboot makes the call at most once.
func (s *Service) orderReboot(ctx context.Context, action NodeAction) (*k8s.Node, error) {
	node, _, err := s.existingSubject(ctx, action)
	if err != nil {
		return nil, err
	}
	defer s.wrote(action.Cluster)
	request := &k8s.RebootNodeRequest{Region: action.Cluster.Region, NodeID: action.NodeID}
	return node, s.waiter.WriteOnce(ctx, func(ctx context.Context) error {
		return s.waiter.WhileBusy(ctx, func() error {
			_, err := scaleway.Call(ctx, fmt.Sprintf("reboot node %q", node.Name), s.api.RebootNode, request)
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
