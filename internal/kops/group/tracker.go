package group

import (
	"context"
	"maps"
	"slices"
	"sync"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// tracker reads a group from the shared lists. Wherever a list disagrees with
// what is already known, it may be lagging, and the object is read directly.
type tracker struct {
	*Service
	ref Ref
	// creating limits the group to what bears our token.
	creating bool
	// destroying leaves out the reads that a destroy can do without, so that a missing permission does not block it.
	destroying bool

	mu sync.Mutex
	// known are the members seen or made; gone, the objects deleted.
	known, gone map[string]bool
	// vouched are the servers that are known to be no copies.
	vouched map[string]bool
	// retagged holds the tags that this run has written, by server, until the list shows them.
	retagged map[string][]string
	// These come from the last look: the members, the group's servers under another token, and the copies.
	last          []*Member
	taken, copies []*instance.Server
	// unsure is set once a create may have taken effect unseen.
	unsure bool
	// What is slow to read and does not change under us is kept, by server.
	roots    map[string]*kops.Volume
	userData map[string]string
}

func (s *Service) track(ref Ref) *tracker {
	t := &tracker{Service: s, ref: ref, known: setOf(ref.Servers), gone: map[string]bool{}, roots: map[string]*kops.Volume{}, userData: map[string]string{}}
	t.vouched, t.retagged = setOf(ref.Servers), map[string][]string{}
	maps.Copy(t.userData, ref.UserData)
	return t
}

// Read finds a group in the run's shared lists.
func (s *Service) Read(ctx context.Context, ref Ref) (*Group, error) {
	return s.track(ref).look(ctx, cloudapi.Cached)
}

// AwaitLate gives a lagging list time to show a server or an address that an apply made just before it died.
func (s *Service) AwaitLate(ctx context.Context, ref Ref) error {
	seen := setOf(ref.Servers)
	_, err := s.kops.Waiter.Appears(ctx, func(ctx context.Context) (bool, error) {
		g, err := s.track(ref).look(ctx, cloudapi.Fresh)
		return err == nil && (len(g.leftovers) > 0 || slices.ContainsFunc(g.Members, func(m *Member) bool { return !seen[m.ID] })), err
	})
	return err
}

func (t *tracker) locked(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func (t *tracker) noteGone(id string) {
	t.locked(func() {
		t.gone[id] = true
		delete(t.known, id)
	})
}

func (t *tracker) noteRetagged(m *Member, now *instance.Server) {
	m.Server, m.marks = now, readMarks(now.Tags)
	t.locked(func() { t.retagged[m.ID] = now.Tags })
}

// trustsList reports whether what the list says of a member needs no direct read.
func (t *tracker) trustsList(server *instance.Server, freshness cloudapi.Freshness) bool {
	if written, pending := t.retagged[server.ID]; pending && !kops.SameSet(written, server.Tags) {
		return false
	}
	delete(t.retagged, server.ID)
	// Before a write, a server that does not run is either repaired or removed, so it must be so. Other runs tag the control plane.
	settled := server.State == instance.ServerStateRunning && kops.RoleOf(server) != kops.RoleControlPlane
	return t.known[server.ID] && t.owns(server) && (freshness == cloudapi.Cached || settled)
}

func (t *tracker) owns(server *instance.Server) bool {
	m := ownership.FromTags(server.Tags)
	return t.ref.tagged(server.Tags) && !m.Foreign(t.ref.Owner) && (m.Owner != "" || !t.creating)
}

// server reads one server directly. It gives nil for one that is gone.
func (t *tracker) server(ctx context.Context, id string) (*instance.Server, error) {
	return t.findServer(ctx, t.ref.locate(id))
}

// serverAfterList is server for a caller that has just listed the servers, which need not be listed again for each missing one.
func (t *tracker) serverAfterList(ctx context.Context, id string) (*instance.Server, error) {
	return t.findServer(ctx, t.ref.locate(id).WithSharedList())
}

func (t *tracker) findServer(ctx context.Context, at kops.Lookup) (*instance.Server, error) {
	server, err := t.kops.Server(ctx, at)
	if server == nil && err == nil {
		t.noteGone(at.ID)
	}
	return server, err
}

// ignoreIfServerGone drops the error of a call about a member that is gone.
func (t *tracker) ignoreIfServerGone(ctx context.Context, id string, callErr error) error {
	return t.kops.ServerObject(t.ref.locate(id)).IgnoreIfGone(ctx, t.kops.Waiter, callErr)
}

func (t *tracker) look(ctx context.Context, freshness cloudapi.Freshness) (*Group, error) {
	clear(t.roots)
	members, err := t.members(ctx, freshness)
	if err != nil {
		return nil, err
	}
	g := &Group{Ref: t.ref, Members: members, Balancer: t.ref.Balancer, Taken: t.taken, copies: t.copies}
	if err := t.findLeftovers(ctx, g, freshness); err != nil {
		return nil, err
	}
	g.BackendAddresses, g.backends, _, err = t.compareBackends(ctx, t.ref.Balancer, members, freshness)
	return g, err
}

func (t *tracker) servers(ctx context.Context, freshness cloudapi.Freshness) ([]*instance.Server, error) {
	listed, err := t.kops.Servers.Read(ctx, t.ref.Cluster.Scope, freshness)
	if err != nil {
		return nil, err
	}
	var servers []*instance.Server
	t.taken = nil
	doubtful := maps.Clone(t.known)
	for _, server := range listed {
		switch {
		case t.gone[server.ID] || !t.ref.tagged(server.Tags) || t.creating && !t.owns(server):
		case t.trustsList(server, freshness):
			servers = append(servers, server)
			delete(doubtful, server.ID)
		default:
			doubtful[server.ID] = true
		}
	}
	err = forEach(slices.Collect(maps.Keys(doubtful)), func(id string) error {
		server, err := t.serverAfterList(ctx, id)
		t.locked(func() {
			if server != nil && t.owns(server) {
				t.known[id], servers = true, append(servers, server)
			} else if err == nil {
				if server != nil && t.ref.tagged(server.Tags) && !t.creating {
					t.taken = append(t.taken, server)
				}
				delete(t.known, id)
			}
		})
		return err
	})
	slices.SortFunc(servers, oldestFirst)
	slices.SortFunc(t.taken, oldestFirst)
	return servers, err
}

func (t *tracker) members(ctx context.Context, freshness cloudapi.Freshness) ([]*Member, error) {
	servers, err := t.servers(ctx, freshness)
	if err != nil {
		return nil, err
	}
	t.copies, err = t.findCopies(ctx, slices.Concat(servers, t.taken), freshness)
	if err != nil {
		return nil, err
	}
	servers, t.taken = without(servers, t.copies), without(t.taken, t.copies)
	members, err := t.locateAll(ctx, servers, freshness)
	if err != nil {
		return nil, err
	}
	t.last = members
	if t.destroying {
		for _, m := range members {
			m.root = t.roots[m.ID]
		}
		return members, nil
	}
	unread := pick.Where(members, func(m *Member) bool { return m.marks.userData == "" && t.userData[m.ID] == "" })
	if err := forEach(unread, func(m *Member) error { return t.readUserData(ctx, m.Server) }); err != nil {
		return nil, err
	}
	built := setOf(t.ref.Built)
	for _, m := range members {
		m.root, m.seenBuilt = t.roots[m.ID], built[m.ID]
		if m.halfBuilt() {
			m.seenBuilt, err = t.hasFormerRoot(ctx, m.Server, freshness)
		}
		if err != nil {
			return nil, err
		}
		if m.Machine, err = t.machineOf(ctx, m); err != nil {
			return nil, err
		}
	}
	return members, nil
}

// locateAll gives servers their marks and private addresses, with one read for each network.
func (t *tracker) locateAll(ctx context.Context, servers []*instance.Server, freshness cloudapi.Freshness) ([]*Member, error) {
	members := make([]*Member, len(servers))
	networks := map[string]map[string]string{}
	for i, server := range servers {
		members[i] = &Member{Server: server, marks: readMarks(server.Tags), PrivateIPs: map[string]string{}}
		for _, nic := range server.PrivateNics {
			if networks[nic.PrivateNetworkID] == nil {
				byNIC, err := t.kops.PrivateAddresses.Read(ctx, t.network(nic.PrivateNetworkID), freshness)
				if t.destroying && cloudapi.IsForbidden(err) {
					// The addresses that the group put in its balancer are in state too.
					byNIC, err = map[string]string{}, nil
				}
				if err != nil {
					return nil, err
				}
				networks[nic.PrivateNetworkID] = byNIC
			}
			if address := networks[nic.PrivateNetworkID][nic.ID]; address != "" {
				members[i].PrivateIPs[nic.PrivateNetworkID] = address
			}
		}
	}
	return members, nil
}

func (t *tracker) network(id string) scaleway.Network {
	return scaleway.Network{Region: scaleway.RegionOf(t.ref.Cluster.Zone), ID: id}
}

func (t *tracker) readRoots(ctx context.Context, servers []*instance.Server, freshness cloudapi.Freshness) error {
	servers = pick.Where(servers, func(server *instance.Server) bool { return t.roots[server.ID] == nil && rootSlot(server) != nil })
	if len(servers) == 0 {
		return nil
	}
	volumes, err := t.kops.Volumes(ctx, t.ref.Cluster.Scope, freshness)
	if err != nil {
		return err
	}
	listed := index(volumes, volumeID)
	return forEach(servers, func(server *instance.Server) (err error) {
		slot := rootSlot(server)
		root := listed[slot.ID]
		if root == nil || server.State == instance.ServerStateStopped {
			root, err = t.kops.Volume(ctx, kops.APIOf(slot), t.ref.locateAttached(slot.ID))
		}
		t.locked(func() { t.roots[server.ID] = root })
		return err
	})
}

func volumeID(volume *kops.Volume) string { return volume.ID }

func (t *tracker) machineOf(ctx context.Context, m *Member) (Machine, error) {
	applied := t.ref.Applied
	machine := Machine{NodeType: m.CommercialType, ImageID: applied.ImageID, Dynamic: m.DynamicIPRequired, UserData: m.marks.userData, Triggers: m.marks.Inputs}
	if machine.UserData == "" {
		machine.UserData = t.userData[m.ID]
	}
	if machine.Triggers == "" && len(applied.Triggers) > 0 {
		machine.Triggers = ownership.Digest(applied.Triggers)
	}
	if m.root != nil {
		machine.RootType, machine.RootGB = m.root.Type, m.root.Bytes/catalog.GB
	}
	if m.PlacementGroup != nil {
		machine.PlacementGroupID = m.PlacementGroup.ID
	}
	machine.Flexible = slices.ContainsFunc(m.PublicIPs, func(ip *instance.ServerIP) bool { return !ip.Dynamic })
	for _, nic := range m.PrivateNics {
		machine.NetworkIDs = append(machine.NetworkIDs, nic.PrivateNetworkID)
	}
	slices.Sort(machine.NetworkIDs)

	// A server forgets an image that was deleted.
	if m.Image == nil || m.Image.ID == applied.ImageID {
		machine.ImageLabel = applied.imageLabel()
		return machine, nil
	}
	machine.ImageID = m.Image.ID
	published, err := t.published.Get(ctx, m.Image.ID)
	if published != nil {
		machine.ImageLabel = published.Label
	}
	return machine, err
}
