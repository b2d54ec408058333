package instance

import (
	"cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// findType takes only the Instance API's own spelling.
func (a *API) findType(zone, name string) (catalog.Type, error) {
	if machine, ok := a.uses.Catalog.Lookup(zone, name); ok && machine.Name == name {
		return machine, nil
	}
	return catalog.Type{}, core.Invalid("commercial_type", "%s is not a valid commercial type in %s", name, zone)
}

type createRequest struct {
	Name           string                    `json:"name"`
	Type           string                    `json:"commercial_type"`
	Image          string                    `json:"image"`
	Volumes        map[string]volumeTemplate `json:"volumes"`
	DynamicIP      *bool                     `json:"dynamic_ip_required"`
	PublicIP       string                    `json:"public_ip"`
	PublicIPs      []string                  `json:"public_ips"`
	BootType       string                    `json:"boot_type"`
	Project        string                    `json:"project"`
	Tags           []string                  `json:"tags"`
	SecurityGroup  string                    `json:"security_group"`
	PlacementGroup string                    `json:"placement_group"`
	Protected      bool                      `json:"protected"`
}

func (c createRequest) checkRequired() error {
	var missing []string
	if c.Name == "" {
		missing = append(missing, "name")
	}
	if c.Type == "" {
		missing = append(missing, "commercial_type")
	}
	if c.Image == "" && c.Volumes[rootKey].ID == "" {
		missing = append(missing, "image", "volumes")
	}
	if len(missing) > 0 {
		return core.Required(missing...)
	}
	return nil
}

func (a *API) createServer(r *core.Request) (any, error) {
	var body createRequest
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	s, err := a.create(r.Zone(), body)
	if err != nil {
		return nil, err
	}
	return created("server", a.render(s)), nil
}

// create checks everything before it makes anything, so that a refusal leaves nothing behind.
func (a *API) create(zone string, c createRequest) (*server, error) {
	s, err := a.draft(zone, c)
	if err != nil {
		return nil, err
	}
	if c.PublicIP != "" {
		c.PublicIPs = append(c.PublicIPs, c.PublicIP)
	}
	ips, err := a.findFreeIPs(s, c.PublicIPs)
	if err != nil {
		return nil, err
	}
	volumes := withRoot(s, c.Volumes)
	if err := cmp.Or(a.checkVolumes(s, volumes), a.world.NeedQuota(1, core.QuotaServerType(c.Type), core.QuotaServers)); err != nil {
		return nil, err
	}
	if a.world.Modes.StockFailure == core.StockFailsAtCreate && !a.place(s) {
		return nil, core.OutOfStock(c.Type)
	}
	a.setVolumes(s, volumes, true)
	a.setIPs(s, ips)
	a.servers.Add(s.id, s)
	return s, nil
}

// draft is the server that c asks for, with no volumes or addresses yet.
func (a *API) draft(zone string, c createRequest) (s *server, err error) {
	if err := c.checkRequired(); err != nil {
		return nil, err
	}
	now := a.world.Stamp()
	s = &server{
		id: a.world.NewID(), name: c.Name, zone: zone, bootType: cmp.Or(c.BootType, "local"), tags: wire.Strings(c.Tags),
		protected: c.Protected, wantsDynamicIP: c.DynamicIP == nil || *c.DynamicIP,
		createdAt: now, modifiedAt: now, userData: map[string][]byte{}, state: Stopped, since: now,
	}
	if s.project, err = wire.Project("project", c.Project); err != nil {
		return nil, err
	}
	if s.machine, err = a.findType(zone, c.Type); err != nil {
		return nil, err
	}
	if c.Image != "" {
		if !core.IsUUID(c.Image) {
			return nil, core.Invalid("image", "not a valid value")
		}
		if s.image, err = a.uses.Marketplace.Find(zone, c.Image); err != nil {
			return nil, err
		}
		if s.image.Arch != s.machine.Arch {
			return nil, core.Invalid("image", "an %s image cannot boot on %s", s.image.Arch, c.Type)
		}
	}
	if s.securityGroup, err = a.findSecurityGroup(s, c.SecurityGroup); err != nil {
		return nil, err
	}
	s.placementGroup, err = a.findPlacementGroup(s, c.PlacementGroup)
	return s, err
}

type updateRequest struct {
	Name           *string                   `json:"name"`
	BootType       *string                   `json:"boot_type"`
	Tags           *[]string                 `json:"tags"`
	Volumes        map[string]volumeTemplate `json:"volumes"`
	DynamicIP      *bool                     `json:"dynamic_ip_required"`
	PublicIPs      *[]string                 `json:"public_ips"`
	Protected      *bool                     `json:"protected"`
	SecurityGroup  *summary                  `json:"security_group"`
	PlacementGroup nullable                  `json:"placement_group"`
	Type           *string                   `json:"commercial_type"`
}

func (a *API) updateServer(r *core.Request, s *server) (any, error) {
	var body updateRequest
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	next, err := a.revise(s, body)
	if err != nil {
		return nil, err
	}
	ips := s.ips
	if body.PublicIPs != nil {
		if ips, err = a.findFreeIPs(s, *body.PublicIPs); err != nil {
			return nil, err
		}
	}
	if body.Volumes != nil {
		if err := a.checkVolumes(&next, body.Volumes); err != nil {
			return nil, err
		}
	}
	*s = next
	if body.Volumes != nil {
		a.setVolumes(s, body.Volumes, false)
	}
	a.setIPs(s, ips)
	return wrap("server", a.render(s)), nil
}

// revise returns a copy of s with the update's plain fields applied.
func (a *API) revise(s *server, u updateRequest) (next server, err error) {
	next = *s
	next.modifiedAt = a.world.Stamp()
	wire.Set(&next.name, u.Name)
	wire.Set(&next.bootType, u.BootType)
	wire.Set(&next.tags, u.Tags)
	wire.Set(&next.wantsDynamicIP, u.DynamicIP)
	wire.Set(&next.protected, u.Protected)
	if u.SecurityGroup != nil {
		if next.securityGroup, err = a.findSecurityGroup(s, u.SecurityGroup.ID); err != nil {
			return next, err
		}
	}
	if u.PlacementGroup.given {
		if next.placementGroup, err = a.findPlacementGroup(s, u.PlacementGroup.value); err != nil {
			return next, err
		}
	}
	retyped := u.Type != nil && *u.Type != s.machine.Name
	if s.state != Stopped && (retyped || next.placementGroup != s.placementGroup) {
		return next, a.refuse(s, "instance should be powered off")
	}
	if !retyped {
		return next, nil
	}
	if next.machine, err = a.findType(s.zone, *u.Type); err != nil {
		return next, err
	}
	if next.machine.Arch != s.machine.Arch {
		return next, core.Invalid("commercial_type", "the architecture cannot change")
	}
	next.placed = false
	return next, cmp.Or(a.checkVolumes(&next, s.templates()), a.world.NeedQuota(1, core.QuotaServerType(*u.Type)))
}
