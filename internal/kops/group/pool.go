package group

import (
	"context"
	"errors"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Observe implements rollout.Pool.
func (r *run) Observe(ctx context.Context) (rollout.Observation, error) {
	members, err := r.members(ctx, cloudapi.Fresh)
	if err != nil {
		return rollout.Observation{}, err
	}
	seen := standings(members, r.spec.Template)
	if r.start != nil && r.spec.Policy.CloudOnly && r.spec.Balancer.ID != "" {
		health, err := r.kops.BackendHealth(ctx, r.spec.Balancer)
		if err != nil {
			return rollout.Observation{}, err
		}
		for i, m := range members {
			if m.running() && !m.passes(health) {
				seen[i].State, seen[i].Detail = scaling.Pending, "the server runs, but does not pass the load balancer's check"
			}
		}
	}
	seen, err = r.nodes.Observe(ctx, seen, r.start)
	return rollout.Observation{Members: seen, Start: r.start}, err
}

// Record implements rollout.Pool. The count reaches the cloud with the first new member, or before an old one goes.
func (r *run) Record(_ context.Context, start int) error {
	r.start = &start
	return nil
}

// Remove implements rollout.Pool. It returns once the members are gone.
func (r *run) Remove(ctx context.Context, batch []scaling.Member) error {
	chosen := index(batch, func(m scaling.Member) string { return m.ID })
	isChosen := func(m *Member) bool { return chosen[m.ID].ID != "" }
	members, err := r.members(ctx, cloudapi.Fresh)
	if err != nil {
		return err
	}
	victims := pick.Where(members, isChosen)
	sole, err := r.passGate(ctx, victims)
	if err != nil {
		return err
	}
	staying := pick.Where(members, func(m *Member) bool { return !isChosen(m) && m.running() })
	if r.start != nil && len(staying) > 0 && !slices.ContainsFunc(staying, func(m *Member) bool { return m.marks.Start != nil && *m.marks.Start == *r.start }) {
		if err := r.remarkServer(ctx, staying[0], func(m *marks) { m.Start = r.start }); err != nil {
			return err
		}
	}
	if r.start != nil && r.spec.Size.Target(*r.start) > 0 {
		if err := r.noteVacancy(ctx, true); err != nil {
			return err
		}
	}
	return r.remove(ctx, victims, removal{drain: true, drainFirst: sole, gated: !sole})
}

// Finish implements rollout.Pool. The marks go when the group is settled.
func (r *run) Finish(ctx context.Context) error {
	if err := r.nodes.Release(ctx); err != nil {
		return err
	}
	r.start = nil
	return nil
}

// Abandon implements rollout.Pool.
func (r *run) Abandon(ctx context.Context) error {
	members, err := r.members(ctx, cloudapi.Fresh)
	if err == nil {
		err = r.restore(ctx, members)
	}
	if err = errors.Join(err, r.nodes.Release(ctx)); err != nil {
		return err
	}
	return forEach(pick.Where(members, func(m *Member) bool { return m.marks.leaving && m.running() }), func(m *Member) error {
		return r.remarkServer(ctx, m, func(m *marks) { m.leaving = false })
	})
}
