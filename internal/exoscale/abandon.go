package exoscale

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

func (d *Driver) abandon(ctx context.Context, outcome rollout.Outcome) error {
	pool := d.observed
	if pool == nil {
		return nil
	}
	var err error
	// A pool that cannot reach its size stays in error, where cluster-autoscaler cannot scale it.
	if pool.State == "error" && pool.trouble != "" && !d.marks.creating {
		err = d.cancelUnlaunched(ctx, pool.Size)
	}
	before := d.marks
	d.marks.needsRepair = d.marks.needsRepair || outcome.NeedsRepair
	d.marks.draining = d.marks.draining && !outcome.Reopened
	if d.marks == before && d.marks.progress == nil {
		return err
	}
	members, _ := d.members(pool)
	failed := pick.Where(members, func(m scaling.Member) bool { return m.State == scaling.Failed && !m.Outdated })
	if progress := d.marks.progress; progress != nil && !progress.Accepted {
		err = errors.Join(err, d.fallBackToServingMachine(ctx))
	}
	if writeErr := d.writeDefinition(ctx, nil); writeErr != nil || d.marks.progress == nil || d.marks.creating || !d.spec.Size.Autoscaling {
		return errors.Join(err, writeErr)
	}
	return errors.Join(err, d.makeRoomForAutoscaler(ctx, failed))
}

func (d *Driver) hold(ctx context.Context) error {
	d.marks = pendingWork{progress: d.marks.progress}
	if d.marks.progress.In(scaling.Paused) {
		if err := d.fallBackToServingMachine(ctx); err != nil {
			return err
		}
	}
	return d.writeDefinition(ctx, nil)
}

// fallBackToServingMachine has the autoscaler grow the pool with a machine that has been seen to work.
func (d *Driver) fallBackToServingMachine(ctx context.Context) error {
	found := d.found
	machine, known := found.servingMachine(d.spec.Machine)
	if !known {
		return nil
	}
	typeID := found.document.InstanceType.ID
	if machine.Type != found.Machine.Type {
		earlier, err := d.client.findType(ctx, d.ref.Zone, machine.Type)
		if err != nil {
			return err
		}
		typeID = earlier.ID
	}
	limitedPods := d.spec.Machine.MaxPods != 0
	d.spec.Machine, _ = transition(machine, d.spec.Machine)
	if limitedPods {
		d.spec.Machine.MaxPods = machine.maxPods()
	}
	d.fellBack = true
	d.spec.UserData, d.typeID = found.document.UserData, typeID
	return nil
}

// servingMachine returns the machine of a member that runs, other than the unproven one. After a killed rollout that is
// no longer the pool's own, and it can only be told if the two differ in nothing but what members show: type and template.
func (p *Pool) servingMachine(unproven Machine) (machine Machine, known bool) {
	for _, member := range slices.Backward(p.Members) {
		build := p.buildOf(member)
		machine = p.Machine
		machine.Type, machine.Template = cmp.Or(build.Type, machine.Type), cmp.Or(build.Template, machine.Template)
		if member.state() == scaling.Ready && !build.differs(p.Machine, machine) && build.differs(transition(p.Machine, unproven)) {
			return machine, true
		}
	}
	return Machine{}, false
}

// makeRoomForAutoscaler evicts the new members that have failed, since cluster-autoscaler counts them against
// the pool's bounds. A rollout with no surge may then be below the floor, which the old machine makes up.
func (d *Driver) makeRoomForAutoscaler(ctx context.Context, failed []scaling.Member) error {
	if len(failed) == 0 {
		return nil
	}
	d.observed = d.last
	err := d.remove(ctx, failed)
	if err == nil {
		d.marks.progress = d.marks.progress.AtMost(d.observed.Size - len(failed))
		err = d.writeDefinition(ctx, nil)
	}
	if err == nil && d.fellBack {
		err = d.change(ctx, "scale", func(pool *Pool) *request {
			if floor := min(d.spec.Size.Floor(), d.marks.progress.Start); pool.Size < floor {
				return scaleTo(floor)
			}
			return nil
		})
	}
	if _, stillWorking := errors.AsType[*cloudapi.WaitError](err); stillWorking {
		return nil // Exoscale has taken the order
	}
	return err
}
