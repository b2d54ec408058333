package group

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// A group is no object in the cloud, so its servers bear a run's announcement: one of each machine, which
// all runs choose alike, and those that a rollout makes. When they go, the run has to work out who took them.

// announcement is where a run has announced itself. The sets hold the IDs of servers.
type announcement struct {
	run     ownership.Run
	bearers map[string]bool
	// expected holds the members that were there when it did, and those that it has made since.
	expected map[string]bool
	// survivors holds the members that the last Announcement found, less those that this run has deleted since.
	survivors map[string]bool
}

func newAnnouncement() announcement {
	return announcement{bearers: map[string]bool{}, expected: map[string]bool{}, survivors: map[string]bool{}}
}

// chooseBearer prefers the oldest member that will stay for now. It returns nil if none can be tagged.
func chooseBearer(members []*Member) *Member {
	members = pick.Where(members, func(m *Member) bool { return m.State != instance.ServerStateLocked })
	if staying := pick.First(members, func(m *Member) bool { return m.running() && !m.leaving() }); staying != nil {
		return staying
	}
	return pick.First(members, func(*Member) bool { return true })
}

// Announcement implements lifecycle.Announcer. It goes by the last look, and reads the servers that matter directly.
func (r *Driver) Announcement(ctx context.Context) (found lifecycle.Announcement, err error) {
	if r.last == nil {
		if _, err := r.members(ctx, cloudapi.Fresh); err != nil {
			return found, err
		}
	}
	members := pick.Where(r.last, func(m *Member) bool { return !r.gone[m.ID] })
	candidate, present := chooseBearer(members), map[string]bool{}
	var bearer *instance.Server
	for _, m := range members {
		server, direct := m.Server, m == candidate || r.bearers[m.ID] && bearer == nil
		if direct {
			server, err = r.server(ctx, m.ID)
		}
		if err != nil {
			return found, err
		}
		if server == nil || !r.owns(server) {
			continue
		}
		present[m.ID] = true
		if direct && r.bearers[m.ID] {
			bearer = server
		}
		// The list may still show our own announcement after a newer run has erased it.
		if run := readMarks(server.Tags).Run; run != r.run || server == bearer {
			found.Newest = found.Newest.Newest(run)
		}
	}
	found.Blank = r.isBlank(bearer, members)
	if found.Overtakes(r.run) {
		return found, nil
	}
	return found, r.noteSurvivors(present)
}

// isBlank reports whether a missing announcement is no sign of a newer run. bearer is nil if all have gone.
func (r *Driver) isBlank(bearer *instance.Server, members []*Member) bool {
	if bearer != nil {
		return readMarks(bearer.Tags).Owner == ""
	}
	madeByAFinishedRun := func(m *Member) bool { return m.marks.Owner != "" && m.marks.Run == "" && !r.expected[m.ID] }
	return len(r.bearers) == 0 || !slices.ContainsFunc(members, madeByAFinishedRun)
}

// noteSurvivors fails if something else has taken all the members, as a destroy does. Going on would undo that.
func (r *Driver) noteSurvivors(present map[string]bool) error {
	survives := func(id string) bool { return present[id] }
	if len(r.survivors) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(r.survivors)), survives) && !r.destroying {
		emptied := fmt.Errorf("the servers of %s were deleted or taken over during the apply, so it has stopped; plan again", r.ref.what())
		return cmp.Or(r.checkNoneLost(), emptied)
	}
	r.survivors = present
	return nil
}

// checkNotOvertaken is the last read before a server is stopped, deleted or started.
func (r *Driver) checkNotOvertaken(ctx context.Context) error {
	if r.run == "" {
		return nil
	}
	found, err := r.Announcement(ctx)
	if err == nil && found.Overtakes(r.run) {
		return ownership.Overtaken{What: r.ref.what()}
	}
	return err
}

// Announce implements lifecycle.Announcer.
func (r *Driver) Announce(ctx context.Context, run ownership.Run) error {
	r.run = run
	for _, m := range r.last {
		r.expected[m.ID] = true
	}
	members := pick.Where(r.last, func(m *Member) bool { return r.survivors[m.ID] })
	// A newer run may remove all the members of one machine, so each machine has a bearer.
	for bearer := chooseBearer(members); bearer != nil; bearer = chooseBearer(members) {
		r.bearers[bearer.ID] = true
		if err := r.remarkServer(ctx, bearer, func(m *marks) { m.Run = m.Run.Newest(run) }); err != nil {
			return err
		}
		members = pick.Where(members, func(m *Member) bool { return !reflect.DeepEqual(m.Machine, bearer.Machine) })
	}
	return nil
}

// Withdraw implements lifecycle.Announcer.
func (r *Driver) Withdraw(ctx context.Context, run ownership.Run) error {
	bearers := pick.Where(r.last, func(m *Member) bool { return m.marks.Run != "" && !r.gone[m.ID] })
	return forEach(bearers, func(m *Member) error {
		return r.remarkServer(ctx, m, func(m *marks) {
			if m.Run.Compare(run) <= 0 {
				m.Run = ""
			}
		})
	})
}
