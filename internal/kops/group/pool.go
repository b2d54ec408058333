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

// Observe implements rollout.Cloud.
func (r *Driver) Observe(ctx context.Context) (rollout.Observation, error) {
	members, err := r.members(ctx, cloudapi.Fresh)
	if err != nil {
		return rollout.Observation{}, err
	}
	seen := r.spec.standings(members)
	if r.progress != nil && r.kubernetes.IsCloudOnly() && r.spec.Balancer.ID != "" {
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

// Record implements rollout.Cloud. The progress reaches the cloud with the next new member, or before an old one goes.
func (r *Driver) Record(_ context.Context, progress scaling.Progress) error {
	r.progress = &progress
	return nil
}

// Publish implements rollout.Cloud. It writes to the oldest member, and to those that record an earlier phase.
func (r *Driver) Publish(ctx context.Context) error {
	members := pick.Where(r.last, func(m *Member) bool { return !r.gone[m.ID] && m.State != instance.ServerStateLocked })
	behind := pick.Where(members, func(m *Member) bool {
		return m == members[0] || m.marks.Progress != nil && m.marks.Progress.Status.Since != r.progress.Status.Since
	})
	return r.writeProgress(ctx, behind)
}

// Prepare implements rollout.Cloud.
func (r *Driver) Prepare(ctx context.Context, batch scaling.Batch) (rollout.Departure, error) {
	if batch.WholePool {
		return rollout.Departure{Remove: r.destroyAll}, nil
	}
	departures, err := r.prepareForDrain(ctx, batch.Chosen)
	remove := func(ctx context.Context, drained []scaling.Member) error {
		byID := index(drained, func(m scaling.Member) string { return m.ID })
		return r.removeDrained(ctx, pick.Where(departures, func(d *departure) bool { return byID[d.serverID].ID != "" }))
	}
	return rollout.Departure{Members: r.spec.standings(membersOf(departures)), Remove: remove}, err
}

// prepareForDrain returns the departures of the members that can go on to be drained.
func (r *Driver) prepareForDrain(ctx context.Context, batch []scaling.Member) ([]*departure, error) {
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
	victims = membersOf(departures)
	if !r.drainsFirst() {
		if err := r.withdrawMembers(ctx, victims); err != nil {
			return nil, errors.Join(unprepared, err)
		}
	}
	r.report(ctx, "Draining "+nameAll(victims))
	return departures, unprepared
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

// removeDrained returns once the servers are gone.
func (r *Driver) removeDrained(ctx context.Context, departures []*departure) error {
	members := membersOf(departures)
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
	return r.tearDown(ctx, departures)
}

// End implements rollout.Cloud. Settle then erases the progress, or gives it to every member.
func (r *Driver) End(ctx context.Context, outcome rollout.Outcome) error {
	switch outcome.Result {
	case rollout.Finished:
		r.progress = nil
		return r.restore(ctx, r.last) // a drain may have begun on a member that stays after all
	case rollout.OnHold:
		return errors.Join(r.restore(ctx, r.last), r.Publish(ctx))
	}
	return r.abandon(ctx, outcome.Reopened || !r.kubernetes.Reached())
}

// abandon records no need for a repair, since a server that does not run shows in the next plan by itself.
// The marks of a removal stay unless the Nodes are uncordoned.
func (r *Driver) abandon(ctx context.Context, uncordoned bool) error {
	members, err := r.members(ctx, cloudapi.Fresh)
	if err == nil {
		err = errors.Join(r.restore(ctx, members), r.correctProgress(ctx, members))
	}
	if err != nil || !uncordoned {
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
