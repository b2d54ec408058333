package kapsule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// surplusPolls is how long we wait for a node list that is longer than its pool's size.
const surplusPolls = 30

// Observe turns the resource's pools into one list of members.
func (r *reconciler) Observe(ctx context.Context) (rollout.Observation, error) {
	owned, err := r.look(ctx)
	if err != nil {
		return rollout.Observation{}, err
	}
	if r.targetID != "" && r.pool(r.targetID) == nil {
		return rollout.Observation{}, r.vanished()
	}
	seen := rollout.Observation{Start: r.start}
	if len(owned) == 0 {
		return seen, nil
	}
	nodes, err := r.nodes.Fresh(ctx, r.ref.Cluster)
	if err != nil {
		return seen, err
	}
	r.poolOf, r.serving = map[string]string{}, map[string]int{}
	for _, pool := range owned {
		if pool.Status == k8s.PoolStatusLocked {
			return seen, errors.New(pool.trouble())
		}
		if trouble := pool.trouble(); pool.ID == r.targetID && trouble != "" {
			seen.Trouble = cloudapi.MarkQuota(errors.New(trouble), pool.ErrorMessage, pool.Name, pool.PoolName)
		}
		members, surplus := r.membersOf(pool, nodes)
		if surplus {
			seen.Unsettled = "the nodes of " + pool.String() + " to match its size"
		}
		seen.Members = append(seen.Members, members...)
	}
	if seen.Unsettled == "" {
		r.surplusFor = 0
	} else if r.surplusFor++; r.surplusFor > surplusPolls && !r.upgrading() {
		seen.Unsettled = ""
	}
	return seen, nil
}

func (r *reconciler) upgrading() bool {
	for _, pool := range r.owned() {
		if pool.Status == k8s.PoolStatusUpgrading {
			return true
		}
	}
	return false
}

// membersOf also reports whether more nodes are listed than the pool's size allows.
func (r *reconciler) membersOf(pool *Pool, nodes []*k8s.Node) (members []scaling.Member, surplus bool) {
	where := fmt.Sprintf("type %s in %s", scaleway.InstanceType(pool.NodeType), pool.Zone)
	outdated := pool.ID != r.targetID
	unlisted := pool.Size
	for _, node := range nodes {
		if node.PoolID != pool.ID || node.Status == k8s.NodeStatusDeleted {
			continue
		}
		member := scaling.Member{
			ID: node.ID, Name: node.Name, State: stateOf(node.Status), Outdated: outdated, CreatedAt: pick.Value(node.CreatedAt),
			Detail:    strings.TrimSuffix(fmt.Sprintf("%s, state %s: %s", where, node.Status, cmp.Or(pick.Value(node.ErrorMessage), pool.ErrorMessage)), ": "),
			OverQuota: pool.overQuota(cmp.Or(pick.Value(node.ErrorMessage), pool.ErrorMessage)),
		}
		if r.deleted[node.ID] || pool.deleting() {
			member.State = scaling.Leaving
		}
		if member.State != scaling.Leaving {
			unlisted--
		}
		if member.State == scaling.Ready {
			r.serving[pool.ID]++
		}
		members = append(members, member)
	}
	// A new node can be missing from the list for over a minute, and for ever when none can be made.
	for i := 0; i < unlisted && !pool.deleting(); i++ {
		member := scaling.Member{ID: fmt.Sprintf("%s/%d", pool.ID, i), Name: fmt.Sprintf("unlisted node %d", i+1), Outdated: outdated, Unlisted: true, Detail: where}
		if trouble := pool.trouble(); trouble != "" {
			member.State, member.Detail, member.OverQuota = scaling.Failed, trouble, pool.overQuota(pool.ErrorMessage)
		}
		members = append(members, member)
	}
	for _, member := range members {
		r.poolOf[member.ID] = pool.ID
	}
	return members, unlisted < 0
}

func stateOf(status k8s.NodeStatus) scaling.State {
	switch status {
	case k8s.NodeStatusReady:
		return scaling.Ready
	case k8s.NodeStatusDeleting, k8s.NodeStatusDeleted:
		return scaling.Leaving
	case k8s.NodeStatusCreationError, k8s.NodeStatusLocked:
		return scaling.Failed
	}
	return scaling.Pending
}

// Record keeps the count for the next write to carry, so that a rollout which
// cannot even make its first node leaves the old pool untouched.
func (r *reconciler) Record(_ context.Context, start int) error {
	r.start = &start
	return nil
}

// Add grows the target pool, making it first if need be.
func (r *reconciler) Add(ctx context.Context, n int) error {
	if r.targetID == "" {
		return r.createTarget(ctx, n)
	}
	if err := r.retireOutdated(ctx); err != nil {
		return err
	}
	target, err := r.unmoved(ctx, r.pool(r.targetID))
	if err == nil {
		err = r.reshape(ctx, target, r.targetShape(target, target.Size+n))
	}
	return lookAgainIfMoved(err)
}

// Remove takes nodes out through the delete-node call, the only one known to drain.
func (r *reconciler) Remove(ctx context.Context, members []scaling.Member) error {
	decidedOn := r.owned()
	if err := r.retireOutdated(ctx); err != nil {
		return err
	}
	for _, pool := range decidedOn {
		var victims []scaling.Member
		for _, member := range members {
			if r.poolOf[member.ID] == pool.ID {
				victims = append(victims, member)
			}
		}
		if err := r.removeFrom(ctx, pool, victims); err != nil {
			return lookAgainIfMoved(err)
		}
	}
	return nil
}

func (r *reconciler) removeFrom(ctx context.Context, pool *Pool, victims []scaling.Member) error {
	if len(victims) == 0 {
		return nil
	}
	pool, err := r.unmoved(ctx, pool)
	if err != nil {
		return err
	}
	left := max(pool.Size-len(victims), 0)
	want := pool.shape()
	want.marks.Start = r.start
	// The evicted pods would have the autoscaler refill a pool that is on its way out.
	want.Autoscaling = want.Autoscaling && r.spec.Size.Autoscaling && pool.ID == r.targetID
	want.Min = min(want.Min, left) // the API may refuse to delete a node at the floor
	for _, victim := range victims {
		if victim.Unlisted {
			want.Size--
		}
	}
	if err := r.reshape(ctx, pool, want); err != nil {
		return err
	}
	for _, victim := range victims {
		if victim.Unlisted {
			continue
		}
		// The autoscaler may have got there first, and may be taking others too.
		now, err := r.reread(ctx, pool.ID)
		if err != nil {
			return err
		}
		if now == nil || now.Size <= left {
			return errMoved
		}
		if err := r.deleteNode(ctx, now, victim.ID, victim.Name); err != nil {
			return err
		}
		r.deleted[victim.ID] = true
	}
	if pool.ID == r.targetID && r.start == nil {
		// Bring the ceiling down before the drains end, or the autoscaler refills the pool.
		return r.adjust(ctx, pool.ID, func(p *Pool) shape { return r.targetShape(p, p.Size) })
	}
	return nil
}

// unmoved reads a pool again, and gives errMoved unless it has the size that a step was decided on.
func (r *reconciler) unmoved(ctx context.Context, decidedOn *Pool) (*Pool, error) {
	if decidedOn == nil {
		return nil, errMoved
	}
	pool, err := r.reread(ctx, decidedOn.ID)
	if err == nil && (pool == nil || pool.Size != decidedOn.Size) {
		err = errMoved
	}
	return pool, err
}

func lookAgainIfMoved(err error) error {
	if errors.Is(err, errMoved) {
		return nil
	}
	return err
}

// retireOutdated stops the old pools from growing or attracting pods, once the target can take their place.
func (r *reconciler) retireOutdated(ctx context.Context) error {
	if r.serving[r.targetID] == 0 {
		return nil
	}
	for _, pool := range r.outdated() {
		if pool.retired && !pool.Autoscaling {
			continue
		}
		err := r.adjust(ctx, pool.ID, func(p *Pool) shape {
			want := p.shape()
			want.retired, want.Autoscaling, want.Min, want.GracePeriod = true, false, 0, r.spec.GracePeriod
			return want
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Finish gives the target its configured bounds. The old pools are empty by now.
func (r *reconciler) Finish(ctx context.Context) error {
	r.start = nil
	if r.targetID == "" {
		return nil
	}
	return r.adjust(ctx, r.targetID, func(p *Pool) shape { return r.targetShape(p, p.Size) })
}

// Abandon hands autoscaling to one pool that works, within what the others leave of the bounds.
func (r *reconciler) Abandon(ctx context.Context) error {
	owned, err := r.look(ctx)
	if err != nil || len(owned) == 0 {
		return err
	}
	if len(owned) == 1 && owned[0].ID != r.targetID && owned[0].Marks.Start == nil {
		return nil // the rollout had not begun
	}
	heir := owned[0]
	for _, pool := range owned {
		if r.serving[pool.ID] > r.serving[heir.ID] {
			heir = pool
		}
	}
	if target := r.pool(r.targetID); target != nil && target.Size > 0 && r.serving[target.ID] >= target.Size {
		heir = target
	}
	var errs []error
	for _, pool := range owned {
		if pool.deleting() || pool.Status == k8s.PoolStatusLocked {
			continue
		}
		others := owned.Size() - pool.Size
		errs = append(errs, r.adjust(ctx, pool.ID, func(p *Pool) shape {
			want := p.shape()
			want.retired, want.Autoscaling = false, false
			if p.ID == heir.ID && r.spec.Size.Autoscaling {
				low, high := r.spec.Size.Range(p.Size)
				want.Autoscaling, want.Min, want.Max = true, min(max(low-others, 0), p.Size), max(high-others, p.Size)
			}
			return want
		}))
	}
	return errors.Join(errs...)
}
