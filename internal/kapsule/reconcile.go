package kapsule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// maxRounds bounds how often we decide again because the autoscaler moved meanwhile.
const maxRounds = 10

// reconciler brings one resource's pools to a Spec. It is the rollout.Pool for Kapsule.
type reconciler struct {
	*tracker
	spec Spec
	// targetID is the pool that has the configured machine, once there is one.
	targetID string
	creating bool
	start    *int
	deleted  map[string]bool

	// These come from the last Observe.
	poolOf     map[string]string
	serving    map[string]int
	surplusFor int
}

func (s *Service) reconciler(ref Ref, spec Spec) *reconciler {
	return &reconciler{tracker: s.track(ref), spec: spec, deleted: map[string]bool{}}
}

func (r *reconciler) what() string { return fmt.Sprintf("pool %q", r.spec.Name) }

func (r *reconciler) vanished() error {
	return fmt.Errorf("%s was deleted or taken over during the apply", r.what())
}

// begin picks the target among the pools as they are now.
func (r *reconciler) begin(ctx context.Context) error {
	owned, err := r.look(ctx)
	r.start = owned.start()
	for _, pool := range owned {
		if OlderVersion(r.spec.Version, pool.Version) {
			r.spec.Version = "" // Kapsule has upgraded the pool past it, and never downgrades
		}
		r.creating = r.creating || pool.Marks.Creating
		if r.targetID == "" && !pool.deleting() && pool.Zone == r.spec.Zone && pool.Satisfies(r.spec.Machine) {
			r.targetID = pool.ID
		}
	}
	return err
}

func (r *reconciler) outdated() Owned {
	return slices.DeleteFunc(r.owned(), func(p *Pool) bool { return p.ID == r.targetID || p.deleting() })
}

// run does the work in the order that keeps a retry possible: settings, nodes, version, old pools.
func (r *reconciler) run(ctx context.Context, size scaling.Size) error {
	if err := r.checkVersion(ctx); err != nil {
		return err
	}
	if r.targetID != "" {
		err := r.adjust(ctx, r.targetID, func(p *Pool) shape {
			want := r.targetShape(p, p.Size)
			if size.Target(p.Size) != p.Size {
				want.Scale = p.Scale // new bounds go out with the size that fits them
			}
			return want
		})
		if err != nil {
			return err
		}
	}
	if err := r.fitNodes(ctx, size); err != nil {
		return err
	}
	if err := r.upgrade(ctx); err != nil {
		return err
	}
	if err := r.deleteOutdated(ctx); err != nil {
		return err
	}
	if !r.creating {
		return nil
	}
	if err := r.awaitCreation(ctx); err != nil {
		return err
	}
	r.creating = false
	return r.adjust(ctx, r.targetID, func(p *Pool) shape { return r.targetShape(p, p.Size) })
}

// fitNodes ends with a target that has its configured bounds and is inside them.
func (r *reconciler) fitNodes(ctx context.Context, size scaling.Size) error {
	goal := scaling.Goal{Size: size, Policy: r.spec.Policy, HealsItself: true}
	switch {
	case !r.spec.Wait && len(r.outdated()) == 0:
		goal.Patience = scaling.ForNothing
	case r.creating:
		goal.Patience = scaling.ForAll
	}
	if r.spec.External() {
		if r.targetID == "" {
			return r.createTarget(ctx, size.Target(0))
		}
		return r.adjust(ctx, r.targetID, func(p *Pool) shape { return r.targetShape(p, size.Target(p.Size)) })
	}
	for round := range maxRounds {
		target := r.pool(r.targetID)
		fits := target != nil && size.Target(target.Size) == target.Size && r.start == nil && r.outdated().Size() == 0
		if fits && (round > 0 || !r.creating) {
			return nil
		}
		if err := rollout.Run(ctx, r.waiter, r.what(), r, goal); err != nil {
			return err
		}
		if r.targetID == "" {
			if err := r.createTarget(ctx, 0); err != nil {
				return err
			}
		}
		if err := r.adjust(ctx, r.targetID, func(p *Pool) shape { return r.targetShape(p, p.Size) }); err != nil {
			return err
		}
		goal.Size, size = r.spec.Size, r.spec.Size
	}
	return fmt.Errorf("%s does not stay inside its bounds; something else may be resizing it", r.what())
}

// targetShape is the configured shape for a target of the given size.
func (r *reconciler) targetShape(target *Pool, size int) shape {
	want := shape{Settings: r.spec.Settings, Scale: r.targetScale(size), marks: target.Marks}
	want.marks.Creating, want.marks.Start = r.creating, r.start
	if r.spec.Inputs != ownership.Digest() {
		want.marks.Inputs = r.spec.Inputs
	}
	return want
}

func (r *reconciler) targetScale(size int) Scale {
	scale := Scale{Autoscaling: r.spec.Size.Autoscaling, Size: size}
	scale.Min, scale.Max = r.spec.Size.Bounds(size)
	if scale.Autoscaling && r.start != nil {
		// New nodes are idle until the old ones drain, so the floor keeps the autoscaler off them.
		scale.Min, scale.Max = size, max(size, scale.Max-r.outdated().Size())
	}
	return scale
}

// adjust reshapes a pool from a fresh read, deciding again if its size moves meanwhile.
func (r *reconciler) adjust(ctx context.Context, id string, want func(*Pool) shape) error {
	for range maxRounds {
		pool, err := r.reread(ctx, id)
		if err != nil {
			return err
		}
		if pool == nil {
			return r.vanished()
		}
		if err := r.reshape(ctx, pool, want(pool)); !errors.Is(err, errMoved) {
			return err
		}
	}
	return fmt.Errorf("update %s: %w", r.what(), errMoved)
}

func (r *reconciler) createTarget(ctx context.Context, size int) error {
	spec, poolName := r.spec, r.spec.Name
	var predecessor Settings
	if old := r.outdated(); len(old) > 0 {
		predecessor = old[0].Settings
		poolName = successorName(spec.Machine, old[0])
		// Unset means "as it is", and a successor must not fall back to the default network rules.
		if old[0].Zone == spec.Zone {
			spec.SecurityGroupID = cmp.Or(spec.SecurityGroupID, old[0].SecurityGroupID)
		}
		spec.PrivateNetworkID = cmp.Or(spec.PrivateNetworkID, old[0].PrivateNetworkID)
	}
	marks := ownership.Marks{Owner: r.ref.Owner, Creating: r.creating, Start: r.start, Inputs: spec.Inputs, Network: spec.PrivateNetworkID}
	err := sendWithTagEffects(spec.Settings, predecessor, func(settings Settings) error {
		withEffects := spec
		withEffects.Settings = settings
		return r.createPool(ctx, poolName, withEffects, r.targetScale(size), marks)
	})
	for _, pool := range r.owned() {
		if pool.PoolName == poolName && err == nil {
			r.targetID = pool.ID
		}
	}
	if err == nil && r.targetID == "" {
		return cloudapi.WrongObject("create " + r.what())
	}
	return err
}

// deleteOutdated deletes the old pools, which have no nodes left. Deleting a pool does not drain.
func (r *reconciler) deleteOutdated(ctx context.Context) error {
	for _, old := range r.outdated() {
		now, err := r.reread(ctx, old.ID)
		if err != nil {
			return err
		}
		if now != nil && now.Size > 0 {
			return fmt.Errorf("%s grew again after it was drained; apply again to drain and delete it", now)
		}
	}
	if len(r.owned()) == 1 {
		return nil
	}
	return r.deletePools(ctx, func(p *Pool) bool { return p.ID != r.targetID && (p.Size == 0 || p.deleting()) })
}

// awaitCreation waits for the pool and the cluster, so that Helm can follow.
func (r *reconciler) awaitCreation(ctx context.Context) error {
	if !r.spec.Wait {
		return nil
	}
	size := 0
	err := r.awaitTarget(ctx, func(_ context.Context, p *Pool) (bool, error) {
		// Nodes have been waited for already, and further scaling is the autoscaler's.
		size = p.Size
		return p.Status == k8s.PoolStatusScaling && size == 0, nil
	})
	if err != nil {
		return err
	}
	passing := []k8s.ClusterStatus{k8s.ClusterStatusCreating, k8s.ClusterStatusUpdating}
	if size > 0 && !r.spec.External() {
		passing = append(passing, k8s.ClusterStatusPoolRequired)
	}
	_, err = r.awaitCluster(ctx, r.ref.Cluster, passing...)
	return err
}

// awaitTarget polls the target while it is busy. A bad state ends the wait with the API's message.
func (r *reconciler) awaitTarget(ctx context.Context, busy func(context.Context, *Pool) (bool, error)) error {
	return r.waiter.Until(ctx, func(ctx context.Context) (string, error) {
		if _, err := r.look(ctx); err != nil {
			return "", err
		}
		target := r.pool(r.targetID)
		if target == nil || target.deleting() {
			return "", r.vanished()
		}
		if trouble := target.trouble(); trouble != "" {
			return "", errors.New(trouble)
		}
		if waiting, err := busy(ctx, target); err != nil || !waiting {
			return "", err
		}
		return fmt.Sprintf("%s, which is %s", target, target.Status), nil
	})
}
