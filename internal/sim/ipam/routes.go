package ipam

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

func (a *API) route() {
	const ips = " /ipam/v1/regions/{region}/ips"
	a.cloud.Handle("GET"+ips, a.list)
	a.cloud.Handle("GET /ipam/v1alpha1/regions/{region}/ips", a.listAlpha)
	a.cloud.Handle("POST"+ips, a.book)
	a.cloud.Handle("GET"+ips+"/{id}", func(r *core.Request) (any, error) { return a.find(r) })
	a.cloud.Handle("DELETE"+ips+"/{id}", a.release)
}

func (a *API) publicIPs() []*IP {
	var ips []*IP
	for _, list := range a.public {
		ips = append(ips, list()...)
	}
	return ips
}

func (a *API) find(r *core.Request) (*IP, error) {
	for _, ip := range append(a.withNodes(a.ips.All()), a.publicIPs()...) {
		if ip.ID == r.ID() && ip.Region == r.Region() {
			return ip, nil
		}
	}
	return nil, core.NotFound("ip", r.ID())
}

func (a *API) list(r *core.Request) (any, error) {
	return wire.List(r, "ips", a.search(r), wire.Same)
}

// search applies a list's filters and order.
func (a *API) search(r *core.Request) []*IP {
	var ips []*IP
	if r.Query.Has("zonal") {
		ips = a.publicIPs()
	} else {
		ips = a.withNodes(a.ips.Listed())
	}
	f := wire.Filter{Request: r}
	ips = wire.Where(ips, func(ip *IP) bool { return ip.Region == r.Region() && matchesHolder(f, ip.Resource) && a.matches(f, ip) })
	slices.SortStableFunc(ips, func(a, b *IP) int { return a.CreatedAt.Compare(b.CreatedAt) })
	if !strings.HasSuffix(r.Query.Get("order_by"), "_asc") {
		slices.Reverse(ips)
	}
	return ips
}

func (a *API) matches(f wire.Filter, ip *IP) bool {
	var vpcID string
	if n, err := a.vpc.Find(ip.Region, ip.networkID); err == nil {
		vpcID = n.VPCID
	}
	return f.Owner(ip.ProjectID) && f.Bool("is_ipv6", ip.IsIPv6) && f.Any("tags", ip.Tags...) && f.Any("ip_ids", ip.ID) &&
		f.Is("zonal", ip.Source.Zonal) && f.Is("subnet_id", ip.Source.SubnetID) && f.Is("private_network_id", ip.networkID) && f.Is("vpc_id", vpcID)
}

func matchesHolder(f wire.Filter, holder *Resource) bool {
	h := cmp.Or(holder, &Resource{})
	return f.Bool("attached", holder != nil) && f.Contains("resource_name", h.Name) && f.Contains("mac_address", h.MAC) &&
		f.Is("resource_id", h.ID) && f.Any("resource_ids", h.ID) && f.Is("resource_type", h.Type) && f.Any("resource_types", h.Type)
}

func (a *API) book(r *core.Request) (any, error) {
	var body struct {
		ProjectID string `json:"project_id"`
		Source    struct {
			NetworkID string `json:"private_network_id"`
			SubnetID  string `json:"subnet_id"`
		} `json:"source"`
		IsIPv6  bool       `json:"is_ipv6"`
		Address netip.Addr `json:"address"`
		Tags    []string   `json:"tags"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	project, err := wire.Project("project_id", body.ProjectID)
	if err != nil {
		return nil, err
	}
	find, id := a.vpc.Find, body.Source.NetworkID
	if id == "" {
		find, id = a.vpc.FindBySubnet, body.Source.SubnetID
	}
	if id == "" {
		return nil, core.Required("source")
	}
	n, err := find(r.Region(), id)
	if err != nil {
		return nil, err
	}
	subnet := n.Subnets[0]
	if body.IsIPv6 || id == n.Subnets[1].ID {
		subnet = n.Subnets[1]
	}
	ip, err := a.newIP(subnet, project, body.Address)
	if err != nil {
		return nil, err
	}
	ip.Tags, ip.reserved = wire.Strings(body.Tags), true
	a.ips.Add(ip.ID, ip)
	return ip, nil
}

func (a *API) release(r *core.Request) (any, error) {
	ip, err := a.find(r)
	if err != nil {
		return nil, err
	}
	if ip.Resource != nil || !ip.reserved {
		return nil, a.refuseAttached(ip)
	}
	a.ips.Delete(ip.ID)
	return nil, nil
}
