package instance

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/marketplace"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// Server is a copy of a server's state.
type Server struct {
	ID, Name, Zone, ProjectID, Type, ImageID string
	State                                    State
	CreatedAt                                time.Time
	Tags                                     []string
	// PublicIP and PrivateIP are the first IPv4 address of each kind, or empty.
	PublicIP, PrivateIP, PrivateNetworkID string
	SecurityGroupID, PlacementGroupID     string
	// RootVolumeType is LocalVolume or BlockVolume.
	RootVolumeID, RootVolumeType string
	UserData                     map[string]string
}

// ProviderID is what the server's Kubernetes Node would bear.
func (s Server) ProviderID() string { return "scaleway://instance/" + s.Zone + "/" + s.ID }

// IP is a copy of a flexible address. ServerID is empty when it is free.
type IP struct {
	ID, Address, Zone, ProjectID, ServerID string
	Tags                                   []string
}

// Volume is a copy of a local volume. ServerID is empty when it is free.
type Volume struct {
	ID, Name, Zone, ProjectID, ServerID string
	Size                                uint64
	Tags                                []string
}

// ServerSpec describes a server that another tool made. Only Name is required.
type ServerSpec struct {
	// Zone defaults to fr-par-1 and Type to DEV1-M.
	Name, Zone, ProjectID, Type string
	// Image is a label or an ID, ubuntu_noble by default.
	Image string
	Tags  []string
	// State defaults to Running.
	State State
	// LocalRoot asks for a local root volume in place of a block one.
	LocalRoot bool
	// The server has a dynamic address, unless it is given the flexible one IPID.
	IPID             string
	PrivateNetworkID string
	UserData         map[string]string
}

func (s *server) snapshot() Server {
	root := s.volumes[rootKey]
	c := Server{
		ID: s.id, Name: s.name, Zone: s.zone, ProjectID: s.project, Type: s.machine.Name, State: s.state, CreatedAt: s.createdAt,
		Tags: wire.Strings(s.tags), SecurityGroupID: s.securityGroup.id, RootVolumeID: root.id, RootVolumeType: BlockVolume,
		UserData: map[string]string{},
	}
	if root.local != nil {
		c.RootVolumeType = LocalVolume
	}
	if s.image != nil {
		c.ImageID = s.image.ID
	}
	if s.placementGroup != nil {
		c.PlacementGroupID = s.placementGroup.id
	}
	if ips := s.publicIPs(); len(ips) > 0 {
		c.PublicIP = ips[0].address
	}
	if len(s.nics) > 0 {
		c.PrivateIP, c.PrivateNetworkID = s.nics[0].addresses()[0], s.nics[0].networkID
	}
	for key, data := range s.userData {
		c.UserData[key] = string(data)
	}
	return c
}

func (ip *publicIP) snapshot() IP {
	return IP{ip.id, ip.address, ip.zone, ip.project, idOf(ip.server), wire.Strings(ip.tags)}
}

func (v *localVolume) snapshot() Volume {
	return Volume{v.id, v.name, v.zone, v.project, idOf(v.server), v.size, wire.Strings(v.tags)}
}

// Servers lists the servers that have all of tags, oldest first, without Kapsule's nodes.
func (a *API) Servers(tags ...string) []Server {
	defer a.cloud.Lock()()
	found := wire.Where(a.servers.All(), func(s *server) bool {
		return !slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(s.tags, tag) })
	})
	return wire.Map(found, (*server).snapshot)
}

// Server returns one server, and whether it exists.
func (a *API) Server(id string) (c Server, ok bool) {
	err := a.control(id, func(s *server) error { c = s.snapshot(); return nil })
	return c, err == nil
}

// IPs lists the flexible addresses, oldest first.
func (a *API) IPs() []IP {
	defer a.cloud.Lock()()
	return wire.Map(a.ips.All(), (*publicIP).snapshot)
}

// Volumes lists the local volumes, oldest first.
func (a *API) Volumes() []Volume {
	defer a.cloud.Lock()()
	return wire.Map(a.volumes.All(), (*localVolume).snapshot)
}

// AddIP creates a free flexible address from the Zone, ProjectID and Tags of spec.
func (a *API) AddIP(spec IP) IP {
	defer a.cloud.Lock()()
	ip := a.newIP(cmp.Or(spec.Zone, wire.DefaultZone), cmp.Or(spec.ProjectID, core.ProjectID), spec.Tags)
	a.ips.Seed(ip.id, ip)
	return ip.snapshot()
}

// AddVolume creates a free local volume from the Name, Zone, ProjectID, Size (10 GB by default) and Tags of spec.
func (a *API) AddVolume(spec Volume) Volume {
	defer a.cloud.Lock()()
	v := a.newVolume(cmp.Or(spec.Zone, wire.DefaultZone), cmp.Or(spec.ProjectID, core.ProjectID), spec.Name, cmp.Or(spec.Size, 10*catalog.GB), spec.Tags)
	a.volumes.Seed(v.id, v)
	return v.snapshot()
}

// AddServer creates a server as another tool would have, long ago. It passes the API's own checks.
func (a *API) AddServer(spec ServerSpec) (Server, error) {
	defer a.cloud.Lock()()
	zone := cmp.Or(spec.Zone, wire.DefaultZone)
	c := createRequest{
		Name: spec.Name, Type: cmp.Or(spec.Type, "DEV1-M"), Image: cmp.Or(spec.Image, "ubuntu_noble"), Project: spec.ProjectID, Tags: spec.Tags,
		PublicIP: spec.IPID,
	}
	kind := marketplace.Block
	if spec.LocalRoot {
		kind = marketplace.Local
	}
	machine, _ := a.uses.Catalog.Lookup(zone, c.Type)
	if image := a.uses.Marketplace.Resolve(zone, c.Image, kind, machine.Arch); image != nil {
		c.Image = image.ID
	}
	s, err := a.create(zone, c)
	if err != nil {
		return Server{}, err
	}
	a.servers.Seed(s.id, s)
	for key, data := range spec.UserData {
		s.userData[key] = []byte(data)
	}
	if spec.PrivateNetworkID != "" {
		if _, err := a.addNIC(s, nicRequest{NetworkID: spec.PrivateNetworkID}); err != nil {
			return Server{}, err
		}
	}
	err = a.force(s, cmp.Or(spec.State, Running))
	return s.snapshot(), err
}

func (a *API) control(id string, f func(*server) error) error {
	defer a.cloud.Lock()()
	s := a.servers.Get(id)
	if s == nil {
		return fmt.Errorf("there is no server %q", id)
	}
	return f(s)
}

// DeleteServer deletes a server by hand, in any state. Its volumes and flexible addresses stay.
func (a *API) DeleteServer(id string) error {
	return a.control(id, func(s *server) error { a.remove(s, false); return nil })
}

// SetState puts a server in a state at once. Starting and Stopping then end as they do after an action.
func (a *API) SetState(id string, state State) error {
	return a.control(id, func(s *server) error { return a.force(s, state) })
}

// Stall cancels a server's transition, so that it stays starting or stopping until SetState.
func (a *API) Stall(id string) error {
	return a.control(id, func(s *server) error { s.epoch++; return nil })
}

// SetTags replaces a server's tags by hand.
func (a *API) SetTags(id string, tags ...string) error {
	return a.control(id, func(s *server) error { s.tags = wire.Strings(tags); return nil })
}

// Rename changes a server's name by hand.
func (a *API) Rename(id, name string) error {
	return a.control(id, func(s *server) error { s.name = name; return nil })
}

// SwapRoot makes a free block volume the root of a stopped server, as someone who restores a backup does.
// The former root is detached and kept.
func (a *API) SwapRoot(serverID, volumeID string) error {
	return a.control(serverID, func(s *server) error {
		templates := s.templates()
		templates[rootKey] = volumeTemplate{ID: volumeID, Type: BlockVolume, Boot: templates[rootKey].Boot}
		_, err := a.changeVolumes(s, templates, true)
		return err
	})
}

// AttachVolume attaches a free volume at once, as etcd-manager does from inside a server.
func (a *API) AttachVolume(serverID, volumeID string) error {
	return a.control(serverID, func(s *server) error {
		t := volumeTemplate{ID: volumeID, Type: BlockVolume}
		if a.volumes.Get(volumeID) != nil {
			t.Type = LocalVolume
		}
		// The check sees a stopped server, so that a test can give a running one a local volume.
		stopped, templates := *s, s.plus(t)
		stopped.state = Stopped
		if err := a.checkVolumes(&stopped, templates); err != nil {
			return err
		}
		a.setVolumes(s, templates, true)
		return nil
	})
}

func (a *API) force(s *server, state State) error {
	switch state {
	case Starting:
		a.poweron(s)
	case Stopping:
		a.poweroff(s)
	case Running:
		s.placed = true
		a.boot(s)
	case Stopped:
		a.enter(s, state, "")
	case StoppedInPlace, Locked:
		a.enter(s, state, string(state))
	default:
		return fmt.Errorf("a server has no state %q", state)
	}
	return nil
}

func (a *API) routeControls() {
	type stateBody struct {
		State State `json:"state"`
	}
	core.Action(a.cloud, "DELETE /_sim/servers/{id}", func(id string, _ core.NoBody) error { return a.DeleteServer(id) })
	core.Action(a.cloud, "PATCH /_sim/servers/{id}", func(id string, b stateBody) error { return a.SetState(id, b.State) })
}
