package group

import (
	"context"
	"fmt"
	"slices"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// A group is no object in the cloud, so one of its servers bears a run's announcement. All runs choose the same one.

// announcement is where a run has announced itself.
type announcement struct {
	run ownership.Run
	// bearer is empty while the group has had no server. removed is set once this run has begun to remove it.
	bearer  string
	removed bool
	// expected holds the members that were there then, and those that this run has made since.
	expected map[string]bool
}

// chooseBearer prefers the oldest member that will stay for now. It returns nil if none can be tagged.
func chooseBearer(members []*Member) *Member {
	members = pick.Where(members, func(m *Member) bool { return m.State != instance.ServerStateLocked })
	if staying := pick.First(members, func(m *Member) bool { return m.running() && !m.leaving() }); staying != nil {
		return staying
	}
	return pick.First(members, func(*Member) bool { return true })
}

// Announcement implements lifecycle.Announcer. It goes by the last look, and reads the servers that may bear one directly.
func (r *Driver) Announcement(ctx context.Context) (found lifecycle.Announcement, err error) {
	if r.last == nil {
		if _, err := r.members(ctx, cloudapi.Fresh); err != nil {
			return found, err
		}
	}
	var bearer *instance.Server
	left, candidate := 0, chooseBearer(r.last)
	for _, m := range r.last {
		server := m.Server
		if m == candidate || m.ID == r.bearer {
			server, err = r.server(ctx, m.ID)
		}
		if err != nil {
			return found, err
		}
		if server == nil {
			continue
		}
		left++
		found.Newest = found.Newest.Newest(readMarks(server.Tags).Run)
		if m.ID == r.bearer {
			bearer = server
		}
	}
	switch {
	case bearer != nil:
		found.Blank = readMarks(bearer.Tags).Owner == ""
	case r.bearer == "":
		found.Blank = true
	case left == 0 && !r.removed && !r.destroying:
		return found, fmt.Errorf("the servers of %s were deleted or taken over during the apply; plan again", r.ref.what())
	default:
		// The bearer has gone. If a newer run took it, that run has also made servers of its own.
		found.Blank = !slices.ContainsFunc(r.last, func(m *Member) bool { return m.marks.Owner != "" && !r.expected[m.ID] })
	}
	return found, nil
}

// Announce implements lifecycle.Announcer.
func (r *Driver) Announce(ctx context.Context, run ownership.Run) error {
	r.run = run
	for _, m := range r.last {
		r.expected[m.ID] = true
	}
	bearer := chooseBearer(pick.Where(r.last, func(m *Member) bool { return !r.gone[m.ID] }))
	if bearer == nil {
		return nil
	}
	r.bearer, r.removed = bearer.ID, false
	return r.remarkServer(ctx, bearer, func(m *marks) { m.Run = m.Run.Newest(run) })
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
