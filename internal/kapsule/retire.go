package kapsule

import (
	"context"
	"errors"
	"slices"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// retire moves a node's pods as any drain does, and then calls remove, which must return once the node has gone or is back.
// addSuccessor may be nil.
func (s *Service) retire(
	ctx context.Context, action NodeAction, node *k8s.Node, pool *Pool,
	addSuccessor func(context.Context) (scaling.Member, error), remove func(context.Context) error,
) error {
	policy := scaling.DefaultPolicy()
	policy.CloudOnly = action.CloudOnly
	policy.DrainTimeout = max(pool.GracePeriod, policy.DrainTimeout)
	spec := Spec{Zones: []scw.Zone{pool.Zone}, Machine: pool.Machine, Settings: pool.Settings, Intent: scaling.WithoutSuccessors(scaling.Retire, policy), Wait: true}
	d := s.Driver(refTo(pool), spec, Order{Operation: lifecycle.Update, Access: action.Access, Warn: action.Warn})
	one := &oneNode{Driver: d, pool: pool, remove: remove}
	seen, err := one.Observe(ctx)
	if err == nil {
		chosen := pick.Where(seen.Members, func(m scaling.Member) bool { return m.ID == node.ID })
		if len(chosen) == 0 {
			return errors.New("node " + node.Name + " is not in its cluster's list of nodes yet; try again in a minute")
		}
		err = lifecycle.Retire(ctx, action.Lifecycle, one, lifecycle.Retirement{Job: d.Job(), Members: seen.Members, Chosen: chosen, AddSuccessor: addSuccessor})
	}
	for _, warning := range d.kubernetes.Warnings() {
		action.Warn(warning)
	}
	return err
}

func refTo(pool *Pool) Ref {
	return Ref{Cluster: pool.Cluster, Owner: pool.Marks.Owner, PoolID: pool.ID, Name: pool.Name}
}

// oneNode is a Driver for an action on a node. It writes nothing to the pool, which need not be ours.
type oneNode struct {
	*Driver
	pool   *Pool
	remove func(context.Context) error
}

// Observe implements rollout.Cloud.
func (o *oneNode) Observe(ctx context.Context) (rollout.Observation, error) {
	nodes, err := o.nodes.Fresh(ctx, o.pool.Cluster)
	o.poolOf, o.serving, o.failed = map[string]string{}, map[string]int{}, map[string]int{}
	members, _ := o.membersOf(o.pool, nodes)
	return rollout.Observation{Members: slices.DeleteFunc(members, func(m scaling.Member) bool { return m.Unlisted })}, err
}

// Prepare implements rollout.Cloud.
func (o *oneNode) Prepare(_ context.Context, batch scaling.Batch) (rollout.Departure, error) {
	return rollout.Departure{Members: batch.Chosen, Remove: func(ctx context.Context, _ []scaling.Member) error { return o.remove(ctx) }}, nil
}

// End implements rollout.Cloud.
func (*oneNode) End(context.Context, rollout.Outcome) error { return nil }

// Announcement implements lifecycle.Announcer. The action gives way to an apply, and announces nothing itself.
func (o *oneNode) Announcement(ctx context.Context) (lifecycle.Announcement, error) {
	raw, err := o.getPool(ctx, o.pool.Cluster, o.pool.ID)
	if raw == nil {
		return lifecycle.Announcement{Blank: true}, err
	}
	return lifecycle.Announcement{Newest: marksOf(raw).Run, Blank: true}, nil
}

// Announce implements lifecycle.Announcer.
func (*oneNode) Announce(context.Context, ownership.Run) error { return nil }

// Withdraw implements lifecycle.Announcer.
func (*oneNode) Withdraw(context.Context, ownership.Run) error { return nil }
