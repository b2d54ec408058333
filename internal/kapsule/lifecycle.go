package kapsule

import (
	"context"
	"errors"
	"fmt"
	"slices"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Create makes a pool, or finishes one that a killed run left. It gives what
// exists afterwards, even with an error.
func (s *Service) Create(ctx context.Context, cluster Cluster, owner string, spec Spec) (Owned, error) {
	release, err := s.claim(cluster, spec.Name)
	if err != nil {
		return nil, err
	}
	defer release()
	if _, err := s.awaitCluster(ctx, cluster, k8s.ClusterStatusCreating); err != nil {
		return nil, err
	}
	r := s.reconciler(Ref{Cluster: cluster, Owner: owner}, spec)
	r.creating = true
	create := func() error {
		if err := r.adopt(ctx); err != nil {
			return err
		}
		if err := r.begin(ctx); err != nil {
			return err
		}
		return r.run(ctx, spec.Size.AtCreation())
	}
	err = create()
	if _, refused := errors.AsType[*cloudapi.Error](err); refused && !cloudapi.IsTransient(err) && len(r.order) == 0 {
		// The refusal may be for a name that a lagging list had not shown yet.
		if taken, _ := s.waiter.Appears(ctx, r.nameInUse); taken {
			err = create()
		}
	}
	return r.outcome(ctx, err)
}

func (s *Service) claim(cluster Cluster, name string) (release func(), err error) {
	return s.claims.Claim(cluster.String()+"/"+name, fmt.Sprintf("pool %q in cluster %s", name, cluster))
}

// checkRename refuses another pool's name, which the API would accept under a successor's suffix.
func (r *reconciler) checkRename(ctx context.Context) error {
	listed, err := r.pools.Fresh(ctx, r.ref.Cluster)
	for _, pool := range named(r.ref.Cluster, listed, r.spec.Name) {
		if r.pool(pool.ID) == nil && !pool.deleting() {
			return problem.Errorf("name", "The name is taken", "%s already goes by the name %q. Choose another.", pool, r.spec.Name)
		}
	}
	return err
}

func (r *reconciler) nameInUse(ctx context.Context) (bool, error) {
	listed, err := r.pools.Fresh(ctx, r.ref.Cluster)
	return len(named(r.ref.Cluster, listed, r.spec.Name)) > 0, err
}

// adopt takes over the pools of this name whose creation never finished.
func (r *reconciler) adopt(ctx context.Context) error {
	var leftovers []*k8s.Pool
	err := r.waiter.Until(ctx, func(ctx context.Context) (string, error) {
		leftovers = nil
		listed, err := r.pools.Fresh(ctx, r.ref.Cluster)
		if err != nil {
			return "", err
		}
		for _, candidate := range named(r.ref.Cluster, listed, r.spec.Name) {
			now, err := r.getPool(ctx, r.ref.Cluster, candidate.ID)
			switch {
			case err != nil:
				return "", err
			case now == nil:
			case now.Status == k8s.PoolStatusDeleting:
				return candidate.String() + " to be deleted, since it holds the name", nil
			case !marksOf(now).Creating:
				return "", ownership.NameTaken(candidate.String(), "kubepool_kapsule_pool", string(r.ref.Cluster.Region)+"/"+now.ID)
			default:
				leftovers = append(leftovers, now)
			}
		}
		return "", nil
	})
	if err != nil {
		return err
	}
	for _, leftover := range leftovers {
		marks := marksOf(leftover)
		marks.Owner = r.ref.Owner
		request := &k8s.UpdatePoolRequest{Region: r.ref.Cluster.Region, PoolID: leftover.ID, Tags: new(slices.Concat(ownership.UserTags(leftover.Tags), marks.Tags()))}
		if err := send(ctx, r.tracker, "adopt", poolFrom(r.ref.Cluster, leftover), r.api.UpdatePool, request); err != nil {
			return err
		}
	}
	return nil
}

// Update brings a resource's pools to the spec. It replaces no node unless the
// plan allowed for it, and gives what exists afterwards, even with an error.
func (s *Service) Update(ctx context.Context, ref Ref, spec Spec, mayRoll bool) (Owned, error) {
	r := s.reconciler(ref, spec)
	if err := r.begin(ctx); err != nil {
		return nil, err
	}
	if !mayRoll && (r.targetID != ref.PoolID || len(r.owned()) > 1) {
		return r.outcome(ctx, fmt.Errorf("%s was deleted or replaced after this plan was made, so nothing was changed; plan again", r.what()))
	}
	if spec.Name != ref.Name {
		release, err := s.claim(ref.Cluster, spec.Name)
		if err != nil {
			return nil, err
		}
		defer release()
		if err := r.checkRename(ctx); err != nil {
			return nil, err
		}
	}
	size := spec.Size
	if r.targetID == "" && len(r.outdated()) == 0 {
		// Someone deleted the pool. Its name is free once it has gone.
		if err := r.deletePools(ctx, (*Pool).deleting); err != nil {
			return r.outcome(ctx, err)
		}
		size, r.creating = size.AtCreation(), true
	}
	return r.outcome(ctx, r.run(ctx, size))
}

// outcome reads what is true at the end, since a timeout or Ctrl-C may have cut a write short.
func (r *reconciler) outcome(ctx context.Context, err error) (Owned, error) {
	if target := r.pool(r.targetID); err == nil && target != nil {
		return Owned{target}, nil
	} else if err == nil {
		err = r.vanished()
	}
	cleanup, cancel := cloudapi.Cleanup(ctx)
	defer cancel()
	_, _ = r.look(cleanup) // failing that, the last reads are the best that we have
	return r.owned(), err
}

// Delete deletes every pool of the resource, after draining them if asked to.
// spec is the last one applied, which a failed drain falls back on.
func (s *Service) Delete(ctx context.Context, ref Ref, spec Spec, drain bool) error {
	r := s.reconciler(ref, spec)
	if drain && !spec.External() {
		goal := scaling.Goal{Size: scaling.Fixed(0), Policy: scaling.DefaultPolicy()}
		if err := rollout.Run(ctx, s.waiter, r.what(), r, goal); err != nil {
			return err
		}
	}
	return r.deletePools(ctx, func(*Pool) bool { return true })
}
