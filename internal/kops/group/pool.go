package group

import (
	"context"
	"errors"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Observe implements rollout.Pool.
func (r *Driver) Observe(ctx context.Context) (rollout.Observation, error) {
	members, err := r.members(ctx, cloudapi.Fresh)
	if err != nil {
		return rollout.Observation{}, err
	}
	seen := r.spec.standings(members)
	if r.progress != nil && r.spec.Policy.CloudOnly && r.spec.Balancer.ID != "" {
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
	return rollout.Observation{Members: seen, Progress: r.progress}, nil
}

// Record implements rollout.Pool. The progress reaches the cloud with the next new member, or before an old one goes.
func (r *Driver) Record(_ context.Context, progress scaling.Progress) error {
	r.progress = &progress
	return nil
}

// Publish implements rollout.Pool. It writes to the oldest member, and to those that record an earlier phase.
func (r *Driver) Publish(ctx context.Context) error {
	members := pick.Where(r.last, func(m *Member) bool { return !r.gone[m.ID] && m.State != instance.ServerStateLocked })
	behind := pick.Where(members, func(m *Member) bool {
		return m == members[0] || m.marks.Progress != nil && m.marks.Progress.Status.Since != r.progress.Status.Since
	})
	return r.writeProgress(ctx, behind)
}

// Hold implements rollout.Pool. Settle then gives the progress to every member.
func (r *Driver) Hold(ctx context.Context) error { return r.Publish(ctx) }

// BeforeDrain implements kubenodes.DrainPreparer.
func (r *Driver) BeforeDrain(ctx context.Context, batch []scaling.Member) ([]scaling.Member, error) {
	chosen := index(batch, func(m scaling.Member) string { return m.ID })
	isChosen := func(m *Member) bool { return chosen[m.ID].ID != "" }
	members, err := r.members(ctx, cloudapi.Fresh)
	if err != nil {
		return nil, err
	}
	victims := pick.Where(members, isChosen)
	if err := r.passGate(ctx, victims); err != nil {
		return nil, err
	}
	if err := r.keepProgress(ctx, pick.Where(members, func(m *Member) bool { return !isChosen(m) })); err != nil {
		return nil, err
	}
	departures, unprepared := r.prepareAll(ctx, victims, true)
	r.departures, victims = departures, membersOf(departures)
	if !r.drainsFirst() {
		if err := r.withdrawMembers(ctx, victims); err != nil {
			return nil, errors.Join(unprepared, err)
		}
	}
	r.report(ctx, "Draining "+nameAll(victims))
	return r.spec.standings(victims), unprepared
}

// drainsFirst is for members that Kubernetes itself may be reached through, which leave the balancer only after their drain.
func (r *Driver) drainsFirst() bool {
	return r.gate.sole || r.destroying && r.spec.Role != kops.RoleNode
}

// keepProgress makes sure that a rollout is still known in the cloud once the members that are not staying have gone.
func (r *Driver) keepProgress(ctx context.Context, staying []*Member) error {
	if r.progress == nil || r.destroying {
		return nil
	}
	staying = pick.Where(staying, func(m *Member) bool { return m.State != instance.ServerStateLocked })
	// New members are made with the mark. The oldest gets it too, in case they are all lost.
	isBehind := func(p *scaling.Progress) bool {
		return p == nil || p.Start != r.progress.Start || p.Status.Since != r.progress.Status.Since
	}
	if len(staying) > 0 && isBehind(staying[0].marks.Progress) {
		if err := r.writeProgress(ctx, staying[:1]); err != nil {
			return err
		}
	}
	if r.spec.Size.Target(r.progress.Start) == 0 {
		return nil
	}
	_, err := r.joinRoster(ctx)
	return err
}

// Remove implements rollout.Pool, for the members of the last BeforeDrain. It returns once they are gone.
func (r *Driver) Remove(ctx context.Context, _ []scaling.Member) error {
	members := membersOf(r.departures)
	var err error
	if r.drainsFirst() {
		err = r.withdrawMembers(ctx, members)
	} else {
		err = r.powerOffInTurn(ctx, members)
	}
	if err != nil {
		return err
	}
	r.report(ctx, "Powering off and deleting "+nameAll(members))
	return r.tearDown(ctx, r.departures)
}

// Finish implements rollout.Pool. The marks go when the group is settled.
func (r *Driver) Finish(context.Context) error {
	r.progress = nil
	return nil
}

// Abandon implements rollout.Pool. A server that does not run shows in the next plan by itself.
func (r *Driver) Abandon(ctx context.Context, _ bool) error {
	members, err := r.members(ctx, cloudapi.Fresh)
	if err == nil {
		err = errors.Join(r.restore(ctx, members), r.correctProgress(ctx, members))
	}
	if err != nil || r.kubernetes.Reached() && !r.kubernetes.Released() {
		return err
	}
	return forEach(pick.Where(members, func(m *Member) bool { return m.leaving() && m.running() }), func(m *Member) error {
		return r.remarkServer(ctx, m, func(m *marks) { m.leaving = false })
	})
}

// correctProgress gives the latest progress to the members that carry an earlier one, since the highest figures would win.
func (r *Driver) correctProgress(ctx context.Context, members []*Member) error {
	if r.progress == nil || r.destroying {
		return nil
	}
	carriers := pick.Where(members, func(m *Member) bool { return m.marks.Progress != nil && m.State != instance.ServerStateLocked })
	return r.writeProgress(ctx, carriers)
}

func (r *Driver) writeProgress(ctx context.Context, members []*Member) error {
	return forEach(members, func(m *Member) error {
		return r.remarkServer(ctx, m, func(m *marks) { m.Progress = r.progress })
	})
}
