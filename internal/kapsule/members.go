package kapsule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// surplusPolls is how long we wait for a node list that is longer than its pool's size.
const surplusPolls = 30

// Observe turns the resource's pools into one list of members.
func (d *Driver) Observe(ctx context.Context) (rollout.Observation, error) {
	owned, err := d.look(ctx)
	if err != nil {
		return rollout.Observation{}, err
	}
	if d.targetID != "" && d.pool(d.targetID) == nil && d.Operation != lifecycle.Delete {
		return rollout.Observation{}, d.vanished()
	}
	seen := rollout.Observation{Progress: d.progress}
	if len(owned) == 0 {
		return seen, nil
	}
	nodes, err := d.nodes.Fresh(ctx, d.ref.Cluster)
	if err != nil {
		return seen, err
	}
	d.observed = owned
	d.poolOf, d.serving, d.failed = map[string]string{}, map[string]int{}, map[string]int{}
	for _, pool := range owned {
		if pool.Status == k8s.PoolStatusLocked {
			return seen, errors.New(pool.trouble())
		}
		if trouble := pool.trouble(); pool.ID == d.targetID && trouble != "" {
			seen.Trouble = cloudapi.MarkQuota(errors.New(trouble), pool.ErrorMessage, pool.Name, pool.PoolName)
		}
		members, surplus := d.membersOf(pool, nodes)
		if surplus {
			seen.Unsettled = "the nodes of " + pool.String() + " to match its size"
		}
		seen.Members = append(seen.Members, members...)
	}
	if seen.Unsettled == "" {
		d.surplusFor = 0
		return seen, nil
	}
	d.surplusFor++
	if d.surplusFor > surplusPolls && !d.upgrading() {
		seen.Unsettled = ""
	}
	return seen, nil
}

// Members implements lifecycle.Driver.
func (d *Driver) Members(ctx context.Context) ([]scaling.Member, error) {
	owned, err := d.Read(ctx, d.ref)
	if owned == nil {
		return nil, err
	}
	nodes, err := d.nodes.Get(ctx, d.ref.Cluster)
	d.poolOf, d.serving, d.failed = map[string]string{}, map[string]int{}, map[string]int{}
	var members []scaling.Member
	for _, pool := range *owned {
		d.considerAsTarget(pool)
		own, _ := d.membersOf(pool, nodes)
		members = append(members, own...)
	}
	return members, err
}

func (d *Driver) upgrading() bool {
	for _, pool := range d.owned() {
		if pool.Status == k8s.PoolStatusUpgrading {
			return true
		}
	}
	return false
}

// membersOf also reports whether more nodes are listed than the pool's size allows.
func (d *Driver) membersOf(pool *Pool, nodes []*k8s.Node) (members []scaling.Member, surplus bool) {
	where := fmt.Sprintf("type %s in %s", scaleway.InstanceType(pool.NodeType), pool.Zone)
	outdated, machine := pool.ID != d.targetID, pool.member().Machine
	unlisted := pool.Size
	for _, node := range nodes {
		if node.PoolID != pool.ID || node.Status == k8s.NodeStatusDeleted {
			continue
		}
		createdAt := pick.Value(node.CreatedAt)
		member := scaling.Member{
			ID: node.ID, Name: node.Name, MachineID: machineOf(node.ProviderID), Machine: machine, State: stateOf(node.Status),
			Outdated: outdated || d.spec.Policy.TooOld(createdAt), CreatedAt: createdAt,
			Detail:     strings.TrimSuffix(fmt.Sprintf("%s, state %s: %s", where, node.Status, cmp.Or(pick.Value(node.ErrorMessage), pool.ErrorMessage)), ": "),
			ReadySince: pick.Value(node.UpdatedAt), OverQuota: pool.overQuota(cmp.Or(pick.Value(node.ErrorMessage), pool.ErrorMessage)),
		}
		deletedAt, deleted := d.deleted[node.ID]
		if deleted || pool.deleting() {
			member.State = scaling.Leaving
		}
		if deleted && member.Outdated && time.Since(deletedAt) >= cmp.Or(pool.GracePeriod, DefaultGracePeriod) {
			d.forced = node.Name
		}
		if member.State != scaling.Leaving {
			unlisted--
		}
		members = append(members, member)
	}
	// A new node can be missing from the list for over a minute, and for ever when none can be made.
	for i := 0; i < unlisted && !pool.deleting(); i++ {
		member := scaling.Member{
			ID: fmt.Sprintf("%s/%d", pool.ID, i), Name: fmt.Sprintf("unlisted node %d", i+1),
			Machine: machine, Outdated: outdated, Unlisted: true, Detail: where,
		}
		if trouble := pool.trouble(); trouble != "" {
			member.State, member.Detail, member.OverQuota = scaling.Failed, trouble, pool.overQuota(pool.ErrorMessage)
		}
		members = append(members, member)
	}
	for _, member := range members {
		d.poolOf[member.ID] = pool.ID
		switch member.State {
		case scaling.Ready:
			d.serving[pool.ID]++
		case scaling.Failed:
			d.failed[pool.ID]++
		}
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

// Record implements rollout.Pool. The next write carries the progress, so that a
// rollout which cannot even make its first node leaves the old pool untouched.
func (d *Driver) Record(_ context.Context, progress scaling.Progress) error {
	d.progress = &progress
	return nil
}

// Publish implements rollout.Pool. It also retires the old pools once the new machine has been accepted.
func (d *Driver) Publish(ctx context.Context) error {
	for _, pool := range pick.Where(d.owned(), (*Pool).takesTags) {
		err := d.adjust(ctx, pool.ID, func(p *Pool) shape {
			want := p.shape()
			want.marks.Progress = d.progress
			return want
		})
		if err != nil {
			return err
		}
	}
	if !d.accepted() || !d.progress.In(scaling.Running) || d.targetID == "" {
		return nil
	}
	if err := d.shapeOutdated(ctx); err != nil {
		return err
	}
	return d.shapeTarget(ctx)
}

// Add grows the target pool, making it first if need be.
func (d *Driver) Add(ctx context.Context, n int) error {
	if d.targetID == "" {
		if err := d.makeRoomForTarget(ctx, n); err != nil {
			return err
		}
		if err := d.createTarget(ctx, n); err != nil {
			return err
		}
		return d.shapeOutdated(ctx)
	}
	decidedOn := pick.First(d.observed, func(p *Pool) bool { return p.ID == d.targetID })
	if d.accepted() {
		if err := d.shapeOutdated(ctx); err != nil {
			return err
		}
	}
	target, err := d.rereadIfSameSize(ctx, decidedOn)
	if err == nil {
		err = d.reshape(ctx, target, d.targetShape(target, target.Size+n))
	}
	if err != nil {
		return lookAgainIfMoved(err)
	}
	return d.shapeOutdated(ctx)
}

// BeforeDrain implements kubenodes.DrainPreparer. It keeps the autoscaler from answering the evictions with
// nodes that would have to be drained in their turn. Where Kapsule drains by itself, Remove sees to that.
func (d *Driver) BeforeDrain(ctx context.Context, members []scaling.Member) ([]scaling.Member, error) {
	if !d.kubernetes.Reached() {
		if err := d.stopIfForced(members); err != nil {
			return nil, err
		}
		return members, nil
	}
	if d.accepted() {
		if err := d.shapeOutdated(ctx); err != nil {
			return nil, err
		}
	}
	for _, pool := range d.owned() {
		if !slices.ContainsFunc(members, func(m scaling.Member) bool { return d.poolOf[m.ID] == pool.ID }) {
			continue
		}
		err := d.adjust(ctx, pool.ID, func(p *Pool) shape {
			want := d.shapeForRemoval(p)
			if want.Autoscaling && d.progress == nil {
				want.Max = d.targetScale(p.Size).Max
			}
			return want
		})
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

// stopIfForced ends a rollout once Kapsule has had to cut a drain short, since the next drains would go the same way.
func (d *Driver) stopIfForced(batch []scaling.Member) error {
	serves := func(m scaling.Member) bool { return m.Outdated && m.State == scaling.Ready }
	if d.forced == "" || d.spec.Policy.OnBlockedDrain == scaling.ForceDrain || !slices.ContainsFunc(batch, serves) {
		return nil
	}
	return problem.Errorf("rollout.drain_timeout", "Kapsule may have forced a drain of "+d.what(),
		"Node %s took longer than its drain timeout of %s to go, so its pods may have been killed. The rollout has stopped. "+
			"Check those pods and their disruption budgets, then apply again. "+
			`To go on after such drains, set rollout.on_blocked_drain = "force".`, d.forced, d.spec.GracePeriod)
}

// shapeForRemoval is a pool's shape while nodes leave it.
func (d *Driver) shapeForRemoval(pool *Pool) shape {
	want := pool.shape()
	if recorded := want.marks.Progress; d.progress != nil && (recorded == nil || recorded.Start != d.progress.Start) {
		want.marks.Progress = d.progress
	}
	// The evicted pods would have the autoscaler refill a pool that is on its way out.
	want.Autoscaling = want.Autoscaling && d.spec.Size.Autoscaling && pool.ID == d.targetID && d.Operation != lifecycle.Delete
	return want
}

// Remove takes nodes out through the delete-node call, the only one known to drain.
func (d *Driver) Remove(ctx context.Context, members []scaling.Member) error {
	decidedOn := d.observed
	if d.accepted() {
		if err := d.shapeOutdated(ctx); err != nil {
			return err
		}
	}
	for _, pool := range decidedOn {
		victims := pick.Where(members, func(m scaling.Member) bool { return d.poolOf[m.ID] == pool.ID })
		if err := d.removeFrom(ctx, pool, victims); err != nil {
			return lookAgainIfMoved(err)
		}
	}
	if d.targetID == "" || d.Operation == lifecycle.Delete {
		return nil
	}
	// The ceiling follows at once: down in a shrink, or the autoscaler would refill the pool, and up in a rollout, for the evicted pods.
	if _, err := d.look(ctx); err != nil {
		return err
	}
	return d.shapeTarget(ctx)
}

func (d *Driver) removeFrom(ctx context.Context, pool *Pool, victims []scaling.Member) error {
	if len(victims) == 0 {
		return nil
	}
	pool, err := d.rereadIfSameSize(ctx, pool)
	if err != nil {
		return err
	}
	left := max(pool.Size-len(victims), 0)
	want := d.shapeForRemoval(pool)
	want.Min = min(want.Min, left) // the API may refuse to delete a node at the floor
	for _, victim := range victims {
		if victim.Unlisted {
			want.Size--
		}
	}
	if err := d.reshape(ctx, pool, want); err != nil {
		return err
	}
	for _, victim := range victims {
		if victim.Unlisted {
			continue
		}
		// The autoscaler may have got there first, and may be taking others too.
		now, err := d.reread(ctx, pool.ID)
		if err != nil {
			return err
		}
		if now == nil || now.Size <= left {
			return errMoved
		}
		if err := d.deleteNode(ctx, now, victim.ID, victim.Name); err != nil {
			return err
		}
		d.deleted[victim.ID] = time.Now()
	}
	return nil
}

// rereadIfSameSize reads a pool again, and gives errMoved unless it has the size that a step was decided on.
func (d *Driver) rereadIfSameSize(ctx context.Context, decidedOn *Pool) (*Pool, error) {
	if decidedOn == nil {
		return nil, errMoved
	}
	pool, err := d.reread(ctx, decidedOn.ID)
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

// Finish gives the target its configured bounds. The old pools are empty by now.
func (d *Driver) Finish(ctx context.Context) error {
	d.progress, d.needsRepair = nil, false
	if d.targetID == "" || d.Operation == lifecycle.Delete {
		return nil
	}
	return d.shapeTarget(ctx)
}
