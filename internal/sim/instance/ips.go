package instance

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/ipam"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

const routedIPv4 = "routed_ipv4"

type publicIP struct {
	id, address, zone, project string
	tags                       []string
	dynamic                    bool
	server                     *server
	createdAt                  time.Time
}

// nullable tells a field that is null from one that is absent.
type nullable struct {
	given bool
	value string
}

func (n *nullable) UnmarshalJSON(data []byte) error {
	n.given = true
	return json.Unmarshal(data, &n.value)
}

func (ip *publicIP) state() string {
	if ip.server == nil {
		return "detached"
	}
	return "attached"
}

func (s *server) publicIPs() []*publicIP {
	if s.dynamicIP != nil {
		return []*publicIP{s.dynamicIP}
	}
	return s.ips
}

func (a *API) routeIPs() {
	a.handle("GET /ips", a.listIPs)
	a.handle("POST /ips", a.createIP)
	a.handle("GET /ips/{id}", wire.With(a.findIP, func(_ *core.Request, ip *publicIP) (any, error) { return wrap("ip", ip.render()), nil }))
	a.handle("PATCH /ips/{id}", wire.With(a.findIP, a.updateIP))
	a.handle("DELETE /ips/{id}", wire.With(a.findIP, func(_ *core.Request, ip *publicIP) (any, error) {
		a.moveIP(ip, nil)
		a.ips.Delete(ip.id)
		return nil, nil
	}))
}

// findIP takes an ID or an address. A dynamic address cannot be found.
func (a *API) findIP(zone, key string) (*publicIP, error) {
	if ip := a.ips.Get(key); ip != nil && ip.zone == zone {
		return ip, nil
	}
	if _, err := netip.ParseAddr(key); err != nil {
		return nil, a.world.Gone("instance_ip", core.NotFound("instance_ip", key))
	}
	for _, ip := range a.ips.All() {
		if ip.address == key && ip.zone == zone {
			return ip, nil
		}
	}
	return nil, a.world.Gone("instance_ip", core.NotFound("instance_ip", key+"/32"))
}

func (a *API) findFreeIPs(s *server, ids []string) ([]*publicIP, error) {
	var ips []*publicIP
	for _, id := range ids {
		ip, err := a.findIP(s.zone, id)
		switch {
		case err != nil:
			return nil, err
		case ip.project != s.project:
			return nil, core.Invalid("public_ips", "IP %s belongs to another project", id)
		case ip.server != nil && ip.server != s:
			return nil, a.world.Refuse(core.Refusal{Resource: "instance_ip", ID: id, State: "attached", Argument: "public_ips", Help: "IP is attached to another instance"})
		case !slices.Contains(ips, ip):
			ips = append(ips, ip)
		}
	}
	return ips, nil
}

func (a *API) setIPs(s *server, ips []*publicIP) {
	for _, ip := range s.ips {
		ip.server = nil
	}
	for _, ip := range ips {
		ip.server = s
	}
	s.ips = ips
	a.settleDynamicIP(s)
}

// moveIP gives an address to a server, or to none.
func (a *API) moveIP(ip *publicIP, to *server) {
	if from := ip.server; from != nil {
		a.setIPs(from, wire.Where(from.ips, func(other *publicIP) bool { return other != ip }))
	}
	if to != nil {
		a.setIPs(to, append(to.ips, ip))
	}
}

// settleDynamicIP gives a dynamic address to a running server that wants one and has no other.
func (a *API) settleDynamicIP(s *server) {
	switch {
	case !s.wantsDynamicIP || len(s.ips) > 0 || s.state == Stopped:
		s.dynamicIP = nil
	case s.state == Running && s.dynamicIP == nil:
		s.dynamicIP = a.newIP(s.zone, s.project, nil)
		s.dynamicIP.dynamic, s.dynamicIP.server = true, s
	}
}

func (a *API) newIP(zone, project string, tags []string) *publicIP {
	return &publicIP{id: a.world.NewID(), address: a.world.NewPublicIP(), zone: zone, project: project, tags: wire.Strings(tags), createdAt: a.world.Stamp()}
}

func (a *API) listIPs(r *core.Request) (any, error) {
	f := wire.Filter{Request: r}
	found := wire.Where(a.ips.Listed(), func(ip *publicIP) bool {
		return ip.zone == r.Zone() && a.matches(r, ip.project, ip.tags) && f.Contains("name", ip.address) && f.Is("type", routedIPv4)
	})
	slices.Reverse(found)
	return list(r, "ips", found, (*publicIP).render)
}

// findHolder returns nil for an empty ID.
func (a *API) findHolder(zone, id string) (*server, error) {
	if id == "" {
		return nil, nil
	}
	return a.findWritable(zone, id)
}

func (a *API) createIP(r *core.Request) (any, error) {
	var body struct {
		Project string   `json:"project"`
		Tags    []string `json:"tags"`
		Server  string   `json:"server"`
		Type    string   `json:"type"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"", "unknown_iptype", routedIPv4}, body.Type) {
		return nil, core.Invalid("type", "the simulator has only %s", routedIPv4)
	}
	project, projectErr := wire.Project("project", body.Project)
	holder, err := a.findHolder(r.Zone(), body.Server)
	if err := cmp.Or(projectErr, err, a.world.NeedQuota(1, QuotaIPs)); err != nil {
		return nil, err
	}
	ip := a.newIP(r.Zone(), project, body.Tags)
	a.ips.Add(ip.id, ip)
	a.moveIP(ip, holder)
	return created("ip", ip.render()), nil
}

func (a *API) updateIP(r *core.Request, ip *publicIP) (any, error) {
	var body struct {
		Reverse string    `json:"reverse"`
		Tags    *[]string `json:"tags"`
		Server  nullable  `json:"server"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if body.Reverse != "" {
		// No name resolves to a simulated address.
		return nil, core.Invalid("reverse", "%s does not resolve to %s", body.Reverse, ip.address)
	}
	holder, err := a.findHolder(ip.zone, body.Server.value)
	if err != nil {
		return nil, err
	}
	if body.Server.given && holder != ip.server {
		a.moveIP(ip, holder)
	}
	wire.Set(&ip.tags, body.Tags)
	return wrap("ip", ip.render()), nil
}

// zonalIPs is how IPAM shows the public addresses of servers.
func (a *API) zonalIPs() []*ipam.IP {
	var ips []*ipam.IP
	for _, s := range append(a.servers.All(), a.nodes()...) {
		for _, ip := range s.publicIPs() {
			ips = append(ips, &ipam.IP{
				ID: ip.id, Address: netip.MustParsePrefix(ip.address + "/32"), ProjectID: s.project, CreatedAt: ip.createdAt, UpdatedAt: ip.createdAt,
				Source: ipam.Source{Zonal: s.zone}, Resource: &ipam.Resource{Type: ipam.ResourceServer, ID: s.id, MAC: s.mac(), Name: s.name},
				Tags: ip.tags, Region: core.RegionOf(s.zone), Zone: &s.zone,
			})
		}
	}
	return ips
}

// RunningSince reports since when a running server has held an address that is
// public or on one of the networks. It is for products, and needs the lock.
func (a *API) RunningSince(address string, networkIDs []string) (time.Time, bool) {
	for _, s := range a.servers.All() {
		public := slices.ContainsFunc(s.publicIPs(), func(ip *publicIP) bool { return ip.address == address })
		private := slices.ContainsFunc(s.nics, func(n *nic) bool {
			return n.status == nicAvailable && slices.Contains(networkIDs, n.networkID) && slices.Contains(n.addresses(), address)
		})
		if public || private {
			return s.since, s.state == Running
		}
	}
	return time.Time{}, false
}
