// Package instance simulates Scaleway's Instance API: servers and their
// actions, user data, public addresses, local volumes and private NICs.
package instance

import (
	"net/http"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/ipam"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/marketplace"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/vpc"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// The kinds in the inventory.
const (
	KindServer         core.Kind = "instance_server"
	KindIP             core.Kind = "instance_ip"
	KindVolume         core.Kind = "instance_volume"
	KindNIC            core.Kind = "instance_private_nic"
	KindSecurityGroup  core.Kind = "instance_security_group"
	KindPlacementGroup core.Kind = "instance_placement_group"
)

// QuotaIPs limits the flexible addresses.
const QuotaIPs = "instances_ips"

// Products are those that servers are made from.
type Products struct {
	Catalog     *catalog.Catalog
	Marketplace *marketplace.API
	Block       *block.API
	VPC         *vpc.API
	IPAM        *ipam.API
}

// API is the Instance product.
type API struct {
	cloud   *core.Cloud
	world   *core.World
	uses    Products
	servers *core.Table[server]
	ips     *core.Table[publicIP]
	volumes *core.Table[localVolume]
	nics    *core.Table[nic]
	groups  *core.Table[group]

	bootRules map[string]*BootRule
}

// New adds the product to the cloud.
func New(cloud *core.Cloud, uses Products) *API {
	w := cloud.World()
	a := &API{
		cloud: cloud, world: w, uses: uses,
		servers: core.NewTable[server](w), ips: core.NewTable[publicIP](w), volumes: core.NewTable[localVolume](w),
		nics: core.NewTable[nic](w), groups: core.NewTable[group](w), bootRules: map[string]*BootRule{},
	}
	a.routeServers()
	a.routeUserData()
	a.routeIPs()
	a.routeVolumes()
	a.routeNICs()
	a.routeControls()
	cloud.AddInventory(a.inventory)
	w.CountUsage(a.usage)
	uses.IPAM.AddPublic(a.zonalIPs)
	return a
}

// handle adds a v1 route such as "GET /servers".
func (a *API) handle(route string, h core.Handler) {
	a.cloud.Handle(strings.Replace(route, " ", " /instance/v1/zones/{zone}", 1), h)
}

// wrap puts an object under its name, as v1 does.
func wrap[T any](name string, object T) map[string]T { return map[string]T{name: object} }

func created[T any](name string, object T) core.Response {
	return core.Response{Status: http.StatusCreated, Body: wrap(name, object)}
}

func list[T, U any](r *core.Request, name string, items []T, render func(T) U) (any, error) {
	page, err := core.InstancePage(r, items)
	return wrap(name, wire.Map(page, render)), err
}

// date is v1's way to print a time.
func date(t time.Time) string { return t.Format("2006-01-02T15:04:05.000000-07:00") }

// matches applies the filters that all v1 lists have. Tags come joined by commas.
func (a *API) matches(r *core.Request, project string, tags []string) bool {
	f := wire.Filter{Request: r}
	if !f.Is("project", project) || !f.Is("organization", core.OrganizationID) {
		return false
	}
	wanted := joined(r, "tags")
	found := wire.Where(wanted, func(tag string) bool { return wire.Overlap(tags, []string{tag}) })
	return len(found) == len(wanted) || len(found) > 0 && a.world.Modes.InstanceTags == core.TagsOr
}

func joined(r *core.Request, name string) []string {
	return strings.FieldsFunc(r.Query.Get(name), func(c rune) bool { return c == ',' })
}

func (a *API) usage(quota string) (used int) {
	if quota == QuotaIPs {
		return len(a.ips.All())
	}
	for _, s := range a.servers.All() {
		if quota == core.QuotaServers || quota == core.QuotaServerType(s.machine.Name) {
			used++
		}
	}
	return used
}

func (a *API) inventory() []core.Item {
	var items []core.Item
	for _, s := range a.servers.All() {
		items = append(items, core.Item{Kind: KindServer, ID: s.id, Name: s.name, Locality: s.zone, State: string(s.state), Tags: s.tags, Billed: s.state != Stopped})
		if ip := s.dynamicIP; ip != nil {
			items = append(items, core.Item{Kind: KindIP, ID: ip.id, Name: ip.address, Locality: s.zone, Parent: s.id, State: "dynamic", Billed: true})
		}
	}
	for _, ip := range a.ips.All() {
		items = append(items, core.Item{Kind: KindIP, ID: ip.id, Name: ip.address, Locality: ip.zone, Parent: idOf(ip.server), State: ip.state(), Tags: ip.tags, Billed: true})
	}
	for _, v := range a.volumes.All() {
		items = append(items, core.Item{Kind: KindVolume, ID: v.id, Name: v.name, Locality: v.zone, Parent: idOf(v.server), State: "available", Tags: v.tags, Billed: true})
	}
	for _, n := range a.nics.All() {
		items = append(items, core.Item{Kind: KindNIC, ID: n.id, Name: n.mac, Locality: n.server.zone, Parent: n.server.id, State: n.status, Tags: n.tags})
	}
	for _, g := range a.groups.All() {
		items = append(items, core.Item{Kind: g.kind, ID: g.id, Name: g.name, Locality: g.zone, Starting: true})
	}
	return items
}
