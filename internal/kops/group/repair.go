package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// repair sweeps what an interrupted run left, and starts the members that are to stay and do not run.
func (r *Driver) repair(ctx context.Context, g *Group) error {
	err := forEach(g.doomed, func(v *kops.Volume) error {
		return r.kops.TagVolume(ctx, v.API, v.Lookup(), remark(func(m *marks) { m.doomedBy = "" }))
	})
	err = errors.Join(err, forEach(g.kept, func(root keptRoot) error {
		if readMarks(root.Tags).serverID != "" {
			return nil
		}
		return r.kops.TagVolume(ctx, root.API, root.Lookup(), r.rootTags(root.keeper.Server, root.ID, false))
	}))
	built := pick.Where(g.Members, func(m *Member) bool { return !m.halfBuilt() })
	var surplus map[string]scaling.Member
	if r.progress == nil {
		victims := scaling.Victims(r.spec.standings(built), len(built)-r.sizeRule().Target(len(built)))
		surplus = index(victims, func(m scaling.Member) string { return m.ID })
	}
	var unwanted []*Member
	var boots []*boot
	for _, m := range g.Members {
		switch {
		case m.running() || m.State == instance.ServerStateLocked:
		case m.halfBuilt() || surplus[m.ID].ID != "" && stopped(m.Server):
			unwanted = append(unwanted, m)
		case surplus[m.ID].ID != "" || r.replaces(m):
		case rootSlot(m.Server) == nil:
			err = errors.Join(err, fmt.Errorf("%s has no root volume, so it cannot be started; attach one, or delete the server, and apply again", describe(m.Server)))
		default:
			boots = append(boots, &boot{server: m.Server})
		}
	}
	return errors.Join(err, r.tearDown(ctx, g.leftovers), r.removeUndrained(ctx, unwanted), r.awaitRunning(ctx, boots))
}

// Settle implements lifecycle.Driver. It gives every member its final tags, which erases the marks of unfinished work.
func (r *Driver) Settle(ctx context.Context) error {
	var peers []string
	var err error
	if r.sizeRule().Target(len(r.last)) > 0 {
		peers, err = r.joinRoster(ctx)
	} else {
		err = r.leaveRoster(ctx)
	}
	if err = errors.Join(err, r.claim.drop(ctx)); err != nil {
		return err
	}
	members, err := r.sweep(ctx)
	if err != nil || len(members) == 0 {
		return err
	}
	wasCreating := r.creating
	r.creating = false
	stamp := func(m *Member) error {
		if m.State == instance.ServerStateLocked {
			return lockedError(m.Server)
		}
		// The parts come first: a stopped server of ours with an unmarked root volume is taken for half built.
		if _, err := r.claimParts(ctx, m); err != nil {
			return err
		}
		lasting := r.inputMarks(m)
		lasting.peers = slices.Concat(m.marks.peers, peers)
		return r.updateServer(ctx, m, r.serverTags(m.Tags, lasting), r.spec.SecurityGroupID)
	}
	if !wasCreating {
		return forEach(members, stamp)
	}
	// One marked server lets the next create adopt them all, so the last mark goes alone.
	if err := forEach(members[1:], stamp); err != nil {
		return err
	}
	return stamp(members[0])
}

// sweep takes a last look at the members. If they have moved, it deletes the parts of any that someone deleted meanwhile.
func (r *Driver) sweep(ctx context.Context) ([]*Member, error) {
	if r.run == "" {
		clear(r.roots)
		return r.members(ctx, cloudapi.Fresh)
	}
	g, err := r.look(ctx, cloudapi.Fresh)
	if err == nil {
		err = r.checkNotOvertaken(ctx)
	}
	if err != nil {
		return nil, err
	}
	return g.Members, r.tearDown(ctx, g.leftovers)
}

// inputMarks records what a member was made from, which for another tool's was judged from its live attributes.
func (r *Driver) inputMarks(m *Member) marks {
	inputs := marks{Marks: ownership.Marks{Inputs: m.Machine.Triggers}, userData: m.Machine.UserData}
	if r.replaces(m) {
		// A rollout that is on hold knows its old members by these marks, so they must say the same afterwards.
		inputs.Inputs = cmp.Or(inputs.Inputs, ownership.Digest())
		return inputs
	}
	if inputs.Inputs == "" {
		inputs.Inputs = ownership.Digest(r.spec.Triggers)
	}
	if r.spec.UserData.matches(inputs.userData) {
		inputs.userData = r.spec.UserData.mark()
	}
	return inputs
}
