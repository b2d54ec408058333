package group

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// People can rename a server, and copy or remove its tags. What they do not easily
// break is the link from a root volume to the ID of the server that it was made for.

var generatedSuffix = regexp.MustCompile(fmt.Sprintf(`^-[a-z2-7]{%d}$`, suffixLength))

// findCopies returns the servers that bear a token but that no run has made, as after a clone in the console. It reads the roots of all.
// A server with kops's tags alone is a member once it runs. Until then it may be someone's backup, so it counts as a copy too.
func (t *tracker) findCopies(ctx context.Context, servers []*instance.Server, freshness cloudapi.Freshness) (copies []*instance.Server, err error) {
	if err := t.readRoots(ctx, servers, freshness); err != nil {
		return nil, err
	}
	servers = slices.SortedFunc(slices.Values(servers), oldestFirst)
	for i, server := range servers {
		switch {
		case t.vouched[server.ID]:
		case readMarks(server.Tags).Owner == "":
			t.vouched[server.ID] = !stopped(server) || t.ref.Owner == "" || t.creating
		default:
			t.vouched[server.ID], err = t.wasMadeByARun(ctx, server, servers[:i], freshness)
		}
		if err != nil {
			return nil, err
		}
		if !t.vouched[server.ID] {
			copies = append(copies, server)
		}
	}
	return copies, nil
}

func without(servers, others []*instance.Server) []*instance.Server {
	return pick.Where(servers, func(server *instance.Server) bool { return !slices.Contains(others, server) })
}

func (t *tracker) wasMadeByARun(ctx context.Context, server *instance.Server, older []*instance.Server, freshness cloudapi.Freshness) (bool, error) {
	if slot := rootSlot(server); slot != nil && t.markOfRoot(server).server == "" {
		root, err := t.kops.Volume(ctx, kops.APIOf(slot), t.ref.locateAttached(slot.ID)) // the list may be late with its tags
		if err != nil {
			return false, err
		}
		t.roots[server.ID] = root
	}
	root := t.markOfRoot(server)
	switch {
	case root.serverID == server.ID:
		return true, nil
	case root.serverID == "" && root.server != "":
		// The server may have been renamed. A copy's root says the same as that of its original.
		return !slices.ContainsFunc(older, func(other *instance.Server) bool { return t.markOfRoot(other).server == root.server }), nil
	case slices.ContainsFunc(older, func(other *instance.Server) bool { return other.Name == server.Name }):
		return false, nil
	case root.server == "" && stopped(server) && (readMarks(server.Tags).madeAs == server.Name || t.mayBeEarlyBuild(server, older)):
		return true, nil // half built: its root is marked just before it is started
	}
	return t.hasFormerRoot(ctx, server, freshness)
}

// mayBeEarlyBuild reports a server that release 0.1 or 0.2 may have begun. Those left no proof on it,
// so it takes a name of their kind, and a sign that they were at work on the group when they were killed.
func (t *tracker) mayBeEarlyBuild(server *instance.Server, older []*instance.Server) bool {
	all := append([]*instance.Server{server}, older...)
	isLater := func(s *instance.Server) bool { return ownership.HasWorkTags(s.Tags) }
	wasAtWork := t.ref.Crashed || slices.ContainsFunc(all, func(s *instance.Server) bool { return readMarks(s.Tags).AtWork() })
	return wasAtWork && ownership.IsEarlyToken(readMarks(server.Tags).Owner) && !slices.ContainsFunc(all, isLater) &&
		generatedSuffix.MatchString(strings.TrimPrefix(server.Name, t.ref.Name))
}

// isCopiedRoot reports a volume with the marks of another. The roots of earlier releases do not bear their ID, but a server has held them.
func isCopiedRoot(volume *kops.Volume) bool {
	marked := readMarks(volume.Tags).volumeID
	return marked != volume.ID && (marked != "" || volume.Blank)
}

// hasFormerRoot reports a server that was once complete, and whose root has since been swapped, as in a rescue.
func (t *tracker) hasFormerRoot(ctx context.Context, server *instance.Server, freshness cloudapi.Freshness) (bool, error) {
	volumes, err := t.kops.Volumes(ctx, t.ref.Cluster.Scope, freshness)
	slot := rootSlot(server)
	return slices.ContainsFunc(volumes, func(v *kops.Volume) bool {
		return (slot == nil || v.ID != slot.ID) && t.ref.tagged(v.Tags) && kops.IsPartOf(v.Tags, server)
	}), err
}

func (t *tracker) markOfRoot(server *instance.Server) marks {
	if root := t.roots[server.ID]; root != nil {
		return readMarks(root.Tags)
	}
	return marks{}
}

// keeperOf returns the member that a detached root volume is kept for, as after a rescue, or nil.
func (t *tracker) keeperOf(volume *kops.Volume, members []*Member) *Member {
	part := readMarks(volume.Tags)
	members = pick.Where(members, func(m *Member) bool { return !m.halfBuilt() })
	// kops 1.26 gave all of a group's servers one name.
	keeper := pick.First(members, func(m *Member) bool {
		return kops.IsPartOf(volume.Tags, m.Server) && (part.serverID != "" || strings.HasPrefix(m.Name, t.ref.Name+"-"))
	})
	if keeper != nil || part.serverID != "" {
		return keeper
	}
	// A name is no link to a server that has been renamed, so any member that has lost its root may be the one.
	return pick.First(members, func(m *Member) bool { return m.marks.Owner != "" && t.markOfRoot(m.Server).server == "" })
}

// findDisowned finds the servers that a run has made for the group, and whose tags no longer say so.
func (t *tracker) findDisowned(ctx context.Context, volumes []*kops.Volume) (disowned []*instance.Server, err error) {
	listed, err := t.kops.Servers.Get(ctx, t.ref.Cluster.Scope)
	if err != nil {
		return nil, err
	}
	roots := index(pick.Where(volumes, func(v *kops.Volume) bool { return readMarks(v.Tags).Owner == t.ref.Owner }), volumeID)
	looksOurs := func(server *instance.Server) bool {
		slot, owner := rootSlot(server), readMarks(server.Tags).Owner
		hasOurRoot := slot != nil && roots[slot.ID] != nil
		return !t.ref.tagged(server.Tags) && (owner == t.ref.Owner || owner == "" && hasOurRoot)
	}
	for _, suspect := range pick.Where(listed, func(s *instance.Server) bool { return t.ref.Owner != "" && !t.gone[s.ID] && looksOurs(s) }) {
		server, err := t.serverAfterList(ctx, suspect.ID)
		if err != nil {
			return nil, err
		}
		if server != nil && looksOurs(server) {
			disowned = append(disowned, server)
		}
	}
	return disowned, nil
}

// Lookalikes warns of the servers that seem to be the group's, and that nothing will change or delete.
func (g *Group) Lookalikes() (warnings []problem.Problem) {
	if len(g.Taken) > 0 {
		warnings = append(warnings, g.takenOver().Warning())
	}
	for _, server := range g.copies {
		warning := ownership.Copy(describe(server), g.Ref.what())
		if readMarks(server.Tags).Owner == "" {
			warning = problem.Warnf("", "A stopped server is not managed from here",
				"The %s has the kops tags of %s, but was not made here and has never been seen running. It is left alone, and goes on being billed. "+
					"Start it to make it a member. Otherwise delete it, or take those tags off.", describe(server), g.Ref.what())
		}
		warnings = append(warnings, warning)
	}
	for _, volume := range g.copiedRoots {
		warnings = append(warnings, ownership.Copy(volume.String(), "a root volume of "+g.Ref.what()))
	}
	for _, server := range g.disowned {
		warnings = append(warnings, problem.Warnf("", "A server has lost the group's tags",
			"The %s was made for %s, but its tags no longer put it there. It is not changed or deleted from here, and goes on being billed. "+
				"Delete it, or give it the tags %s to make it a member again.",
			describe(server), g.Ref.what(), strings.Join(kops.Identity{Cluster: g.Ref.Cluster.Name, Group: g.Ref.Name}.Tags(), " and ")))
	}
	return warnings
}

func (g *Group) takenOver() ownership.TakenOver {
	return ownership.TakenOver{What: problem.Count(len(g.Taken), "server") + " of " + g.Ref.what(), Owner: readMarks(g.Taken[0].Tags).Owner}
}

// checkNotDoubling refuses to add servers beside those that the last look has found under another token.
func (t *tracker) checkNotDoubling() error {
	if len(t.taken) == 0 || t.creating {
		return nil
	}
	g := Group{Ref: t.ref, Taken: t.taken}
	return problem.Errorf("", "New servers would double the group",
		"Another resource now owns %s, so none was added. This state may be an old copy. To manage them from here, "+
			"run `terraform state rm` on this resource, and then:\n\n  terraform import %s.<name> %s/%s\n\nOtherwise remove this resource from the configuration.",
		g.takenOver().What, TypeName, t.ref.ID(), t.ref.Cluster.ProjectID)
}
