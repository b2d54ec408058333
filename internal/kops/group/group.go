package group

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Member is one server of a group.
type Member struct {
	*instance.Server
	Machine Machine
	// PrivateIPs is by network.
	PrivateIPs map[string]string
	marks      marks
	// seenBuilt is set if an earlier look found it complete.
	seenBuilt bool
	// root is nil if the server has none.
	root *kops.Volume
}

func describe(server *instance.Server) string {
	return fmt.Sprintf("server %q (%s)", server.Name, server.ID)
}

func serverID(server *instance.Server) string { return server.ID }

func createdAt(server *instance.Server) time.Time {
	if server.CreationDate == nil {
		return time.Time{}
	}
	return *server.CreationDate
}

// rootSlot is the volume that a server was made with, whichever it boots from now.
func rootSlot(server *instance.Server) *instance.VolumeServer { return server.Volumes["0"] }

func (m *Member) running() bool { return m.State == instance.ServerStateRunning }

func (m *Member) leaving() bool { return m.marks.leaving }

// halfBuilt reports a server that a failed apply left before it was fit to
// start. Marking the root volume is the last step before power-on. A server that
// was once complete may since have had its root swapped or untagged, as in a rescue.
func (m *Member) halfBuilt() bool {
	return !m.seenBuilt && m.State == instance.ServerStateStopped && m.marks.Owner != "" && (m.root == nil || readMarks(m.root.Tags).server == "")
}

// underRescue reports a server that someone has put into rescue mode, or whose root volume they have taken off or swapped.
func (m *Member) underRescue() bool {
	hasOwnRoot := m.root != nil && readMarks(m.root.Tags).server != ""
	return !m.marks.leaving && (m.BootType == instance.BootTypeRescue || (m.seenBuilt && m.marks.Owner != "" && !hasOwnRoot))
}

// SecurityGroupID is empty if the API names none.
func (m *Member) SecurityGroupID() string {
	if m.SecurityGroup == nil {
		return ""
	}
	return m.SecurityGroup.ID
}

// addresses gives all by which a balancer might know the member.
func (m *Member) addresses() []string {
	var all []string
	for _, ip := range m.PublicIPs {
		all = append(all, ip.Address.String())
	}
	for _, address := range m.PrivateIPs {
		all = append(all, address)
	}
	return all
}

// standing is how the rollout rules see the member, by the cloud alone.
func (m *Member) standing() scaling.Member {
	standing := scaling.Member{ID: m.ID, Name: m.Name, Machine: m.Machine.digest(), Cordoned: m.marks.leaving, CreatedAt: createdAt(m.Server)}
	standing.Spared = m.underRescue()
	switch m.State {
	case instance.ServerStateRunning:
		standing.State = scaling.Ready
		return standing
	case instance.ServerStateStopped, instance.ServerStateStoppedInPlace:
		standing.State = scaling.Failed
	default:
		standing.State = scaling.Pending
	}
	standing.Detail = fmt.Sprintf("the server is %s", m.State)
	return standing
}

func (s *Spec) outdates(m *Member) bool {
	return !m.Machine.Satisfies(s.Template) || s.TooOld(createdAt(m.Server))
}

func (s *Spec) standings(members []*Member) []scaling.Member {
	all := make([]scaling.Member, len(members))
	for i, m := range members {
		all[i] = m.standing()
		all[i].Outdated = s.outdates(m)
	}
	return all
}

// Group is one look at a group.
type Group struct {
	Ref Ref
	// Members are oldest first.
	Members []*Member
	// Balancer is the one that BackendAddresses are in. Those include the addresses of members that have gone.
	Balancer         kops.Ref
	BackendAddresses []string
	// ImageID is set by an operation that resolved the image.
	ImageID string
	// Taken are the servers under the group's name that bear another resource's token.
	Taken []*instance.Server

	// backends is what the balancer lacks and has too many of.
	backends kops.BackendChange
	// leftovers outlived their server; doomed volumes were to go with an interrupted destroy.
	leftovers []*departure
	doomed    []*kops.Volume
	kept      []keptRoot
	// copies and disowned servers look like members, and are not.
	copies, disowned []*instance.Server
	copiedRoots      []*kops.Volume
}

// progress is nil unless a rollout is unfinished.
func (g *Group) progress() (progress *scaling.Progress) {
	if !slices.ContainsFunc(g.Members, (*Member).running) {
		progress = g.Ref.Progress
	}
	for _, m := range g.Members {
		progress = progress.Merge(m.marks.Progress)
	}
	return progress
}

// Empty reports a group of which nothing exists.
func (g *Group) Empty() bool { return len(g.Members)+len(g.leftovers) == 0 }

// Unfinished lists the work that the next apply has to do for the members to serve with the given tags.
func (g *Group) Unfinished(tags []string) []string {
	var work []string
	note := func(n int, noun, text string) {
		if n > 0 {
			work = append(work, problem.Count(n, noun)+text)
		}
	}
	count := func(match func(*Member) bool) int { return pick.Count(g.Members, match) }
	if g.progress().Unfinished() {
		work = append(work, "a rollout is under way")
	}
	note(count(func(m *Member) bool { return m.marks.Creating }), "server", " of a creation that did not finish")
	note(count(func(m *Member) bool { return m.marks.leaving }), "server", " whose removal did not finish")
	note(count(func(m *Member) bool { return !kops.SameSet(kops.UserTags(m.Tags), tags) }), "server", " with other tags or labels")
	for _, m := range g.Members {
		if m.halfBuilt() {
			work = append(work, fmt.Sprintf("server %q is stopped and has no root volume marked as its own, so it will be deleted as half built; to keep it, start it", m.Name))
		} else if !m.running() {
			work = append(work, fmt.Sprintf("server %q is %s", m.Name, m.State))
		}
	}
	for _, leftover := range g.leftovers {
		work = append(work, leftover.name+" has outlived its server")
	}
	note(len(g.doomed), "volume", " marked by a destroy that did not finish")
	note(len(g.backends.Add), "server", " missing from the load balancer")
	note(len(g.backends.Remove), "stale server", " in the load balancer")
	if len(work) == 0 && g.interrupted() {
		work = append(work, ownership.UnfinishedRun)
	}
	return work
}

func (g *Group) interrupted() bool {
	return slices.ContainsFunc(g.Members, func(m *Member) bool { return m.marks.Run != "" || m.marks.turn != "" })
}

// Shared gives the value that all members have, or else the zero value and false.
func Shared[T comparable](g *Group, of func(*Member) T) (value T, ok bool) {
	if len(g.Members) == 0 || slices.ContainsFunc(g.Members, func(m *Member) bool { return of(m) != of(g.Members[0]) }) {
		return value, false
	}
	return of(g.Members[0]), true
}

func oldestFirst(a, b *instance.Server) int {
	return cmp.Or(createdAt(a).Compare(createdAt(b)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
}
