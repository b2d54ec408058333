package kapsule

import (
	"context"
	"errors"
	"fmt"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// ReplaceNode adds a node to the pool, moves the old one's pods and deletes it. Kapsule's own call would delete first.
func (s *Service) ReplaceNode(ctx context.Context, action NodeAction) error {
	node, pool, err := s.stayingSubject(ctx, &action)
	if err != nil {
		return err
	}
	r := &replacement{tracker: s.track(refTo(pool)), action: action, before: pool}
	err = s.retire(ctx, action, node, pool, r.addSuccessor, func(ctx context.Context) error {
		now, pool, err := s.subject(ctx, action)
		if err == nil && now != nil && now.Status != k8s.NodeStatusDeleting {
			err = s.deleteNode(ctx, pool, node.ID, node.Name)
		}
		if err != nil {
			return err
		}
		return s.awaitDeletion(ctx, action, node)
	})
	cleanup, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	switch {
	case !r.grown:
		return err
	case err != nil && r.ready:
		// It may have pods by now, so it is left to a shrink.
		err = fmt.Errorf("%w\n\nThe new node %s stays, until an apply or the autoscaler removes the surplus", err, r.successor.Name)
	case err != nil:
		err = errors.Join(err, r.cancelSuccessor(cleanup))
	}
	return errors.Join(err, r.restoreCeiling(cleanup))
}

// replacement is the extra node of a ReplaceNode.
type replacement struct {
	*tracker
	action NodeAction
	before *Pool
	// successor is nil until the node is listed.
	successor    *k8s.Node
	grown, ready bool
}

// rescale writes only the size and the bounds, since the pool need not be ours.
func (r *replacement) rescale(ctx context.Context, edit func(*Scale)) error {
	for range maxRounds {
		pool, err := r.reread(ctx, r.before.ID)
		if pool == nil {
			return errors.Join(fmt.Errorf("%s cannot be read, or was deleted meanwhile", r.before), err)
		}
		want := pool.shape()
		edit(&want.Scale)
		if want.Scale == pool.Scale {
			return nil
		}
		patch := patchFor(pool, want)
		patch.Region, patch.PoolID = pool.Cluster.Region, pool.ID
		if err := r.patch(ctx, pool, patch); !errors.Is(err, errMoved) {
			return err
		}
	}
	return errMoved
}

func (r *replacement) addSuccessor(ctx context.Context) (scaling.Member, error) {
	listed, err := r.nodes.Fresh(ctx, r.action.Cluster)
	if err != nil {
		return scaling.Member{}, err
	}
	earlier := map[string]bool{}
	for _, node := range listed {
		earlier[node.ID] = true
	}
	err = r.rescale(ctx, func(scale *Scale) {
		scale.Size++
		scale.Max = max(scale.Max, scale.Size)
	})
	if err != nil {
		return scaling.Member{}, err
	}
	r.grown = true
	err = r.awaitNode(ctx, r.action, func(ctx context.Context) (string, error) { return r.checkSuccessor(ctx, earlier) })
	if err != nil {
		return scaling.Member{}, err
	}
	r.ready = true
	return scaling.Member{ID: r.successor.ID, Name: r.successor.Name, MachineID: machineOf(r.successor.ProviderID)}, nil
}

func (r *replacement) checkSuccessor(ctx context.Context, earlier map[string]bool) (pending string, err error) {
	nodes, err := r.nodes.Fresh(ctx, r.action.Cluster)
	if err != nil {
		return "", err
	}
	r.successor = pick.First(nodes, func(node *k8s.Node) bool { return node.PoolID == r.before.ID && !earlier[node.ID] })
	if r.successor != nil && stateOf(r.successor.Status) == scaling.Ready {
		return "", nil
	}
	if r.successor != nil {
		return "the new node " + r.successor.Name + " to be ready", nodeFailure(r.successor, k8s.NodeStatusLocked, k8s.NodeStatusCreationError)
	}
	pool, err := r.reread(ctx, r.before.ID)
	switch {
	case err != nil:
		return "", err
	case pool == nil:
		return "", fmt.Errorf("%s was deleted meanwhile", r.before)
	case pool.trouble() != "":
		return "", errors.New(pool.trouble())
	}
	return "a new node to be made", nil
}

// cancelSuccessor takes back a node that never became ready.
func (r *replacement) cancelSuccessor(ctx context.Context) error {
	pool, err := r.reread(ctx, r.before.ID)
	switch {
	case pool == nil:
		return err
	case r.successor != nil:
		return r.deleteNode(ctx, pool, r.successor.ID, r.successor.Name)
	case pool.trouble() == "":
		// Its node may only be missing from the list, and a lower size could then take any other.
		return fmt.Errorf("%s keeps its order for one more node, until an apply or the autoscaler removes the surplus", pool)
	}
	return r.rescale(ctx, func(scale *Scale) { scale.Size = min(scale.Size, r.before.Size) })
}

func (r *replacement) restoreCeiling(ctx context.Context) error {
	if !r.before.Autoscaling {
		return nil
	}
	return r.rescale(ctx, func(scale *Scale) { scale.Max = max(r.before.Max, scale.Size) })
}
