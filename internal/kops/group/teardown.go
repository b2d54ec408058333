package group

import (
	"context"
	"errors"
	"fmt"
	"slices"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// departure is a server and its parts on their way out, or parts whose server has gone.
type departure struct {
	name, serverID string
	member         *Member
	// standing is set until the server is gone.
	standing bool
	// unused is set on a server that this run has just made, and has never started.
	unused    bool
	volumes   []attached
	addresses []string
	refusals  kops.Refusals
	// deletions are those of its volumes, which are confirmed together with all the others at the end.
	deletions []*kops.VolumeDeletion
}

// attached is a volume to delete, or else only to see detached.
type attached struct {
	api    kops.VolumeAPI
	id     string
	delete bool
}

// A member goes in this order: prepare, out of the balancers, drain, power off, server, volumes and addresses.

// prepareAll returns the departures of those members that could be prepared.
func (r *Driver) prepareAll(ctx context.Context, members []*Member, willDrain bool) (departures []*departure, err error) {
	prepared := map[string]*departure{}
	members, err = keepDone(members, func(m *Member) error {
		leaving, err := r.prepare(ctx, m, willDrain)
		r.locked(func() { prepared[m.ID] = leaving })
		return err
	})
	for _, m := range members {
		departures = append(departures, prepared[m.ID])
	}
	return departures, err
}

func membersOf(departures []*departure) (members []*Member) {
	for _, leaving := range departures {
		members = append(members, leaving.member)
	}
	return members
}

func (r *Driver) withdrawMembers(ctx context.Context, members []*Member) error {
	var addresses []string
	for _, m := range members {
		addresses = append(addresses, m.addresses()...)
	}
	return r.withdraw(ctx, addresses)
}

// removeUndrained is for members that do not run, and for a destroy.
func (r *Driver) removeUndrained(ctx context.Context, members []*Member) error {
	departures, unprepared := r.prepareAll(ctx, members, false)
	if err := r.withdrawMembers(ctx, membersOf(departures)); err != nil {
		return errors.Join(unprepared, err)
	}
	return errors.Join(unprepared, r.tearDown(ctx, departures))
}

func nameAll(members []*Member) string {
	if len(members) == 1 {
		return describe(members[0].Server)
	}
	return fmt.Sprintf("%d servers", len(members))
}

// prepare makes sure that whatever interrupts a member's teardown, the next run can finish it.
func (r *Driver) prepare(ctx context.Context, m *Member, willDrain bool) (*departure, error) {
	switch {
	case m.State == instance.ServerStateLocked:
		return nil, lockedError(m.Server)
	case m.Protected:
		return nil, fmt.Errorf("%s is protected against deletion; turn its protection off, and try again", describe(m.Server))
	}
	d, err := r.claimParts(ctx, m)
	if err != nil {
		return nil, err
	}
	for _, slot := range m.Volumes {
		if slot == nil || slot == rootSlot(m.Server) || slot.VolumeType == instance.VolumeServerVolumeTypeScratch {
			continue
		}
		other := attached{api: kops.APIOf(slot), id: slot.ID}
		if r.WithVolumes {
			err := r.kops.TagVolume(ctx, other.api, r.ref.locateAttached(other.id), remark(func(m *marks) {
				other.delete = !m.Foreign(r.ref.Owner)
				if other.delete {
					m.doomedBy = r.ref.Owner
				}
			}))
			if err != nil {
				return nil, err
			}
		}
		d.volumes = append(d.volumes, other)
	}
	if willDrain && m.running() {
		err = r.remarkServer(ctx, m, func(m *marks) { m.leaving = true })
	}
	return d, err
}

// tearDown deletes the servers and their parts, and returns once they are gone.
func (r *Driver) tearDown(ctx context.Context, departures []*departure) error {
	err := r.stepAll(ctx, departures)
	if err != nil && ctx.Err() != nil {
		return err
	}
	// Every delete invalidates the list of volumes. Confirming them all afterwards takes one list, and not one for each.
	var deletions []*kops.VolumeDeletion
	for _, d := range departures {
		deletions = append(deletions, d.deletions...)
	}
	return errors.Join(err, forEach(deletions, func(deletion *kops.VolumeDeletion) error {
		err := r.kops.FinishVolumeDeletion(ctx, deletion)
		if err == nil {
			r.noteGone(deletion.Volume.ID)
		}
		return err
	}))
}

// stepAll takes each departure through its steps, waiting for one before the next:
// power off, delete the server, delete its volumes, release its addresses.
func (r *Driver) stepAll(ctx context.Context, departures []*departure) error {
	var servers map[string]*instance.Server
	var volumes map[string]*kops.Volume
	// A server's parts take five times its requests, so they let the servers that have just stopped go first.
	var serversDue bool
	scope := r.ref.Cluster.Scope
	return advance(ctx, r.kops.Waiter, departures, func(ctx context.Context, left []*departure) error {
		if slices.ContainsFunc(left, func(d *departure) bool { return d.standing }) {
			listed, err := r.kops.Servers.Fresh(ctx, scope)
			if err != nil {
				return err
			}
			servers = index(listed, serverID)
		}
		serversDue = slices.ContainsFunc(left, func(d *departure) bool { return d.standing && deletable(servers[d.serverID]) })
		if !serversDue && slices.ContainsFunc(left, func(d *departure) bool { return !d.standing }) {
			listed, err := r.kops.Volumes(ctx, scope, cloudapi.Fresh)
			if err != nil {
				return err
			}
			volumes = index(listed, volumeID)
		}
		if slices.ContainsFunc(left, func(d *departure) bool { return d.mayBeWanted(servers[d.serverID]) }) {
			return r.checkNotOvertaken(ctx)
		}
		return nil
	}, func(ctx context.Context, d *departure) (string, error) {
		if d.standing {
			return r.stepServer(ctx, d, servers[d.serverID])
		}
		if serversDue {
			return "the servers that have stopped to be deleted", nil
		}
		return r.stepParts(ctx, d, volumes)
	})
}

// mayBeWanted reports a server that is about to be stopped or deleted, and that a newer run might want to keep.
func (d *departure) mayBeWanted(server *instance.Server) bool {
	return d.standing && !d.unused && server != nil && (deletable(server) || server.State == instance.ServerStateRunning)
}

// deletable is false while a volume is attaching, when the API allows nothing.
func deletable(server *instance.Server) bool {
	return server != nil && server.State == instance.ServerStateStopped && len(server.AllowedActions) > 0
}

func (r *Driver) stepServer(ctx context.Context, d *departure, server *instance.Server) (pending string, err error) {
	parts := "the volumes of " + d.name + " to be detached"
	if server == nil {
		server, err = r.serverAfterList(ctx, d.serverID)
		if server == nil {
			d.standing = err != nil
			return parts, err
		}
	}
	switch server.State {
	case instance.ServerStateLocked:
		return "", lockedError(server)
	case instance.ServerStateRunning, instance.ServerStateStoppedInPlace:
		err = r.act(ctx, server, instance.ServerActionPoweroff)
	case instance.ServerStateStopped:
		if !deletable(server) {
			return "a volume to finish attaching to " + d.name, nil
		}
		defer r.wrote()
		r.locked(func() { delete(r.survivors, server.ID) })
		err = scaleway.Do(ctx, "delete "+d.name, r.kops.Instance.DeleteServer, &instance.DeleteServerRequest{Zone: server.Zone, ServerID: server.ID})
		r.kops.NoteDeleted(server.ID, err)
		err = r.ignoreIfServerGone(ctx, server.ID, err)
		if err == nil {
			d.standing = false
			r.noteGone(d.serverID)
			return parts, nil
		}
		err = d.refusals.Tolerate(err)
	default:
	}
	return d.name + " to stop", err
}

func (r *Driver) stepParts(ctx context.Context, d *departure, listed map[string]*kops.Volume) (string, error) {
	for len(d.volumes) > 0 {
		next := d.volumes[0]
		heldElsewhere := func(v *kops.Volume) bool { return v.ServerID != "" && v.ServerID != d.serverID }
		if volume := listed[next.id]; volume != nil && volume.Attached() && !heldElsewhere(volume) {
			return fmt.Sprintf("%s to be detached from the deleted server", volume), nil
		}
		if next.delete {
			unlessHeld := func(v *kops.Volume) (bool, error) { return !heldElsewhere(v), nil }
			deletion, err := r.kops.BeginVolumeDeletion(ctx, next.api, r.ref.locateAttached(next.id), unlessHeld)
			switch {
			case err != nil:
				return "", err
			case deletion != nil:
				d.deletions = append(d.deletions, deletion)
			default:
				r.noteGone(next.id)
			}
		}
		d.volumes = d.volumes[1:]
	}
	for _, id := range d.addresses {
		if err := r.release(ctx, id, d.serverID); err != nil {
			return "", err
		}
	}
	return "", nil
}

// release gives up an address, unless a server other than its former one has it.
func (r *Driver) release(ctx context.Context, id, former string) error {
	// Each try reads the address again, since someone may take it while it is busy.
	return r.kops.Waiter.WhileBusy(ctx, func() error {
		ip, err := r.kops.Address(ctx, r.ref.locateAttached(id))
		if ip == nil || holderOf(ip) != "" && holderOf(ip) != former {
			return err
		}
		request := &instance.DeleteIPRequest{Zone: r.ref.Cluster.Zone, IP: id}
		err = scaleway.Do(ctx, "release address "+ip.Address.String(), r.kops.Instance.DeleteIP, request)
		r.wrote()
		r.kops.NoteDeleted(id, err)
		err = r.ignoreIfAddressGone(ctx, ip, err)
		if err == nil {
			r.noteGone(id)
		}
		return err
	})
}
