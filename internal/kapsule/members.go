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
	lostATarget := slices.ContainsFunc(d.zones, func(z *zonePools) bool { return z.targetID != "" && z.target() == nil })
	if lostATarget && d.Operation != lifecycle.Delete {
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
		if trouble := pool.trouble(); trouble != "" && pool.ID == d.zoneOf(pool.ID).targetID {
			seen.Trouble = cloudapi.MarkQuota(errors.New(trouble), pool.ErrorMessage, pool.Name, pool.PoolName)
		}
		members, surplus := d.membersOf(pool, nodes)
		if surplus {
			seen.Unsettled = "the nodes of " + pool.String() + " to match its size"
		}
		seen.Members = append(seen.Members, members...)
	}
	d.markMisplaced(seen.Members)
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
	d.findCurrent(*owned)
	for _, pool := range *owned {
		own, _ := d.membersOf(pool, nodes)
		members = append(members, own...)
	}
	d.progress = owned.progress()
	d.markMisplaced(members)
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
	outdated, machine, zone := !d.isCurrent(pool), pool.member().Machine, string(pool.Zone)
	unlisted := pool.Size
	for _, node := range nodes {
		if node.PoolID != pool.ID || node.Status == k8s.NodeStatusDeleted {
			continue
		}
		createdAt := pick.Value(node.CreatedAt)
		member := scaling.Member{
			ID: node.ID, Name: node.Name, MachineID: machineOf(node.ProviderID), Machine: machine, Zone: zone, State: stateOf(node.Status),
			Outdated: outdated || d.spec.TooOld(createdAt), CreatedAt: createdAt,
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
			Machine: machine, Zone: zone, Outdated: outdated, Unlisted: true, Detail: where,
		}
		if trouble := pool.trouble(); trouble != "" {
			member.State, member.Detail, member.OverQuota = scaling.Failed, trouble, pool.overQuota(pool.ErrorMessage)
		}
		members = append(members, member)
	}
	for i, member := range members {
		members[i].HasFallback = d.mayFallBack(member)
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
