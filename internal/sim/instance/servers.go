package instance

import (
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/marketplace"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

type server struct {
	id, name, zone, project, bootType string
	machine                           catalog.Type
	image                             *marketplace.Image
	tags                              []string
	protected, wantsDynamicIP         bool
	securityGroup, placementGroup     *group
	createdAt, modifiedAt             time.Time
	userData                          map[string][]byte

	volumes   map[string]attachment
	ips       []*publicIP
	dynamicIP *publicIP
	nics      []*nic

	state  State
	detail string
	since  time.Time
	// epoch counts changes of state, so that a transition can tell that it was overtaken.
	epoch int
	// placed is whether the server has taken a machine from the stock.
	placed bool
	// isNode marks the read-only view of a Kapsule node.
	isNode bool
	// stalled says that a BootRule held up the last power-on.
	stalled bool
}

func idOf(s *server) string {
	if s == nil {
		return ""
	}
	return s.id
}

func (a *API) routeServers() {
	a.handle("GET /servers", a.listServers)
	a.handle("POST /servers", a.createServer)
	a.handle("GET /servers/{id}", a.reading(func(_ *core.Request, s *server) (any, error) { return wrap("server", a.render(s)), nil }))
	a.handle("PATCH /servers/{id}", a.writing(a.updateServer))
	a.handle("DELETE /servers/{id}", a.writing(a.deleteServer))
	a.handle("GET /servers/{id}/action", a.reading(func(_ *core.Request, s *server) (any, error) { return wrap("actions", a.allowedActions(s)), nil }))
	a.handle("POST /servers/{id}/action", a.writing(a.act))
	a.handle("GET /images/{id}", func(r *core.Request) (any, error) {
		image, err := a.uses.Marketplace.Find(r.Zone(), r.ID())
		return wrap("image", renderImage(image)), err
	})
}

func (a *API) findServer(zone, id string) (*server, error) {
	if s := a.servers.Get(id); s != nil && s.zone == zone {
		return s, nil
	}
	for _, node := range a.world.ManagedServers() {
		if node.ID == id && node.Zone == zone {
			return a.viewOf(node), nil
		}
	}
	return nil, core.NotFound("instance_server", id)
}

// findWritable refuses Kapsule's nodes, whose life the simulator leaves to Kapsule.
func (a *API) findWritable(zone, id string) (*server, error) {
	s, err := a.findServer(zone, id)
	switch {
	case err != nil:
		return nil, err
	case s.isNode:
		return nil, core.PermissionsDenied("instance_server", "write")
	case s.state == Locked:
		return nil, core.Locked("instance_server", id)
	}
	return s, nil
}

type serverHandler func(*core.Request, *server) (any, error)

func (a *API) reading(h serverHandler) core.Handler { return wire.With(a.findServer, h) }
func (a *API) writing(h serverHandler) core.Handler { return wire.With(a.findWritable, h) }

func (a *API) refuse(s *server, help string) error {
	return a.world.Refuse(core.Refusal{Resource: "instance_server", ID: s.id, State: string(s.state), Argument: "server_id", Help: help})
}

func (a *API) listServers(r *core.Request) (any, error) {
	found := wire.Where(append(a.servers.Listed(), a.nodes()...), func(s *server) bool {
		return s.zone == r.Zone() && a.matches(r, s.project, s.tags) && s.matches(wire.Filter{Request: r})
	})
	slices.SortStableFunc(found, func(a, b *server) int { return a.createdAt.Compare(b.createdAt) })
	if !strings.HasSuffix(r.Query.Get("order"), "_asc") {
		slices.Reverse(found)
	}
	return list(r, "servers", found, a.render)
}

func (s *server) matches(f wire.Filter) bool {
	oneOf := func(name string, values ...string) bool {
		wanted := joined(f.Request, name)
		return len(wanted) == 0 || wire.Overlap(wanted, values)
	}
	networks := wire.Map(s.nics, func(n *nic) string { return n.networkID })
	return f.Contains("name", s.name) && f.Is("commercial_type", s.machine.Name) && f.Is("state", string(s.state)) && oneOf("servers", s.id) &&
		oneOf("private_network", networks...) && oneOf("private_networks", networks...) &&
		oneOf("private_nic_mac_address", wire.Map(s.nics, func(n *nic) string { return n.mac })...) &&
		oneOf("with_ip", wire.Map(s.publicIPs(), func(ip *publicIP) string { return ip.address })...) &&
		(f.Query.Get("without_ip") != "true" || len(s.publicIPs()) == 0) && !f.Query.Has("private_ip")
}

func (a *API) deleteServer(_ *core.Request, s *server) (any, error) {
	if s.protected {
		return nil, errProtected()
	}
	if s.state != Stopped || a.attaching(s) {
		return nil, a.refuse(s, "instance should be powered off")
	}
	a.remove(s, false)
	return nil, nil
}

func errProtected() error {
	return core.PreconditionFailed("protected_resource", "cannot delete a protected instance")
}

// remove ends a server. Its volumes and flexible addresses stay, but terminating deletes the local volumes.
// The server keeps its own view of them, for lists that lag.
func (a *API) remove(s *server, terminated bool) {
	a.servers.Delete(s.id)
	s.epoch++
	for _, key := range sortedKeys(s.volumes) {
		switch v := s.volumes[key]; {
		case !terminated:
			a.detach(v, detachStoppedTime)
		case v.local != nil:
			a.volumes.Delete(v.id)
		default:
			a.detach(v, 0)
		}
	}
	for _, ip := range s.ips {
		ip.server = nil
	}
	for _, n := range s.nics {
		if terminated && a.world.Modes.NICRelease == core.Delayed {
			n.status = nicDetaching
			a.world.After(nicReleaseTime, func() { a.releaseNIC(n) })
		} else {
			a.releaseNIC(n)
		}
	}
}
