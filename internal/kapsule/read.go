package kapsule

import (
	"context"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Read finds a resource's pools in the run's shared list. Nil means that it is gone, and the error may be an ownership.TakenOver.
func (s *Service) Read(ctx context.Context, ref Ref) (*Owned, error) {
	listed, err := emptyIfClusterGone(s.pools.Get(ctx, ref.Cluster))
	if err != nil {
		return nil, err
	}
	ref = ref.finding(listed)
	if owned := ref.collect(listed); owned.isJustAsIn(ref) {
		return &owned, nil
	}
	// Anything unusual may be the list lagging, so ask for each pool.
	ids := ref.ids()
	for _, p := range listed {
		if !ref.names(p.ID) && ref.owns(p) {
			ids = append(ids, p.ID)
		}
	}
	var pools []*k8s.Pool
	for _, id := range ids {
		pool, err := s.getPool(ctx, ref.Cluster, id)
		if err != nil {
			return nil, err
		}
		if pool != nil {
			pools = append(pools, pool)
		}
	}
	owned := ref.collect(pools)
	if len(owned) == 0 && len(pools) > 0 && pools[0].ID == ref.PoolID {
		theirs := poolFrom(ref.Cluster, pools[0])
		return nil, ownership.TakenOver{What: theirs.String(), Owner: theirs.Marks.Owner}
	}
	return owned.orNil(), nil
}

// isJustAsIn reports pools that are exactly those of the state, are no older than it, and have nothing unfinished.
func (o Owned) isJustAsIn(ref Ref) bool {
	inState := pick.Count(o, func(p *Pool) bool { return p.inState })
	return len(o) > 0 && inState == len(o) && inState == len(ref.ids()) && !o.UpdatedAt().Before(ref.UpdatedAt) && len(o.Unfinished()) == 0
}

// HasStoppedRollout reports a rollout whose record says which nodes it stopped with. A plan needs the nodes to tell its surge from later growth.
func (o Owned) HasStoppedRollout() bool { return pick.Value(o.progress()).Stop != scaling.Stop{} }

// ReadNodes adds to the pools when their nodes were created and how many have failed, from the run's shared list.
func (s *Service) ReadNodes(ctx context.Context, owned Owned) error {
	nodes, err := s.nodes.Get(ctx, owned[0].Cluster)
	for _, pool := range owned {
		for _, node := range nodes {
			if node.PoolID == pool.ID && stateOf(node.Status) != scaling.Leaving {
				pool.nodesCreated = append(pool.nodesCreated, pick.Value(node.CreatedAt))
			}
			if node.PoolID == pool.ID && stateOf(node.Status) == scaling.Failed {
				pool.nodesFailed++
			}
		}
	}
	return err
}

// AwaitLate gives a lagging list time to show a successor that an apply made just before it died.
func (s *Service) AwaitLate(ctx context.Context, ref Ref) error {
	_, err := s.waiter.Appears(ctx, func(ctx context.Context) (bool, error) {
		listed, err := emptyIfClusterGone(s.pools.Fresh(ctx, ref.Cluster))
		return len(ref.finding(listed).found) > 0, err
	})
	return err
}

// Names returns those of all the cluster's pools, from the run's shared list.
func (s *Service) Names(ctx context.Context, cluster Cluster) (names []string) {
	listed, _ := s.pools.Get(ctx, cluster) // this is only for advice
	for _, p := range listed {
		names = append(names, poolFrom(cluster, p).Name)
	}
	return names
}
