package lb

import (
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

type address struct {
	locality
	ID             string   `json:"id"`
	Address        string   `json:"ip_address"`
	OrganizationID string   `json:"organization_id"`
	ProjectID      string   `json:"project_id"`
	LBID           *string  `json:"lb_id"`
	Reverse        string   `json:"reverse"`
	Tags           []string `json:"tags"`
}

func (a *API) routeIPs() {
	a.handle("GET /ips", a.listIPs)
	a.handle("POST /ips", a.createIP)
	a.handle("GET /ips/{id}", wire.With(a.findIP, func(_ *core.Request, ip *address) (any, error) { return ip, nil }))
	a.handle("PATCH /ips/{id}", wire.With(a.findIP, updateIP))
	a.handle("DELETE /ips/{id}", wire.With(a.findIP, a.releaseIP))
}

func (a *API) findIP(zone, id string) (*address, error) {
	if ip := a.ips.Get(id); ip != nil && ip.Zone == zone {
		return ip, nil
	}
	return nil, a.gone("ips")
}

func (a *API) refuseAttached(ip *address) error {
	return a.world.Refuse(core.Refusal{Resource: "ip", ID: ip.ID, State: "attached", Help: "the IP is attached to a load balancer"})
}

func (a *API) findFreeIPs(zone string, ids []string) ([]*address, error) {
	if len(ids) > 1 {
		return nil, core.Invalid("ip_ids", "a load balancer has at most one IPv4 address")
	}
	var ips []*address
	for _, id := range ids {
		ip, err := a.findIP(zone, id)
		if err != nil {
			return nil, err
		}
		if ip.LBID != nil {
			return nil, a.refuseAttached(ip)
		}
		ips = append(ips, ip)
	}
	return ips, nil
}

func (a *API) newIP(zone, project string, tags []string) *address {
	ip := &address{
		locality: localityOf(zone), ID: a.world.NewID(), Address: a.world.NewPublicIP(),
		OrganizationID: core.OrganizationID, ProjectID: project, Tags: wire.Strings(tags),
	}
	ip.Reverse = strings.ReplaceAll(ip.Address, ".", "-") + ".lb." + ip.Region + ".scw.cloud"
	a.ips.Add(ip.ID, ip)
	return ip
}

func (a *API) listIPs(r *core.Request) (any, error) {
	f := wire.Filter{Request: r}
	return wire.List(r, "ips", wire.Where(a.ips.Listed(), func(ip *address) bool {
		return ip.Zone == r.Zone() && f.Owner(ip.ProjectID) && f.Is("ip_address", ip.Address) && f.Any("tags", ip.Tags...) && r.Query.Get("ip_type") != "ipv6"
	}), wire.Same)
}

func (a *API) createIP(r *core.Request) (any, error) {
	var body struct {
		ProjectID string   `json:"project_id"`
		IsIPv6    bool     `json:"is_ipv6"`
		Tags      []string `json:"tags"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if body.IsIPv6 {
		return nil, core.Invalid("is_ipv6", "the simulator has only IPv4")
	}
	project, err := wire.Project("project_id", body.ProjectID)
	if err != nil {
		return nil, err
	}
	return a.newIP(r.Zone(), project, body.Tags), nil
}

func updateIP(r *core.Request, ip *address) (any, error) {
	var body struct {
		Reverse *string   `json:"reverse"`
		LBID    *string   `json:"lb_id"`
		Tags    *[]string `json:"tags"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if body.LBID != nil {
		return nil, core.Invalid("lb_id", "the simulator attaches an address only when a load balancer is created")
	}
	wire.Set(&ip.Reverse, body.Reverse)
	wire.Set(&ip.Tags, body.Tags)
	return ip, nil
}

func (a *API) releaseIP(_ *core.Request, ip *address) (any, error) {
	if ip.LBID != nil {
		if a.world.Modes.LBReleaseAttachedIP == core.Refuse {
			return nil, a.refuseAttached(ip)
		}
		a.lbs.Get(*ip.LBID).ips = nil
	}
	a.ips.Delete(ip.ID)
	return nil, nil
}
