// Package lb simulates Scaleway's load balancers: addresses, backends and
// their health, frontends and private networks.
package lb

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/ipam"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/vpc"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// The kinds in the inventory.
const (
	KindLB       core.Kind = "lb"
	KindIP       core.Kind = "lb_ip"
	KindBackend  core.Kind = "lb_backend"
	KindFrontend core.Kind = "lb_frontend"
)

// QuotaLBs limits the load balancers.
const QuotaLBs = "load_balancers"

// Products are those that balancers lean on.
type Products struct {
	Instance *instance.API
	VPC      *vpc.API
	IPAM     *ipam.API
}

// API is the load balancer product.
type API struct {
	cloud       *core.Cloud
	world       *core.World
	uses        Products
	lbs         *core.Table[balancer]
	ips         *core.Table[address]
	backends    *core.Table[backend]
	frontends   *core.Table[frontend]
	health      map[string]Health
	healthDelay time.Duration
}

// New adds the product to the cloud.
func New(cloud *core.Cloud, uses Products) *API {
	w := cloud.World()
	a := &API{
		cloud: cloud, world: w, uses: uses, health: map[string]Health{}, healthDelay: DefaultHealthDelay,
		lbs: core.NewTable[balancer](w), ips: core.NewTable[address](w), backends: core.NewTable[backend](w), frontends: core.NewTable[frontend](w),
	}
	a.routeBalancers()
	a.routeIPs()
	a.routeBackends()
	a.routeFrontends()
	a.routeNetworks()
	a.routeHealth()
	cloud.AddInventory(a.inventory)
	w.CountUsage(func(quota string) int {
		if quota == QuotaLBs {
			return len(a.lbs.All())
		}
		return 0
	})
	return a
}

// served includes Milan, which the SDK's list of zones lacks: Scaleway's changelog announces load balancers there.
func served(zone string) bool { return zone != "fr-par-3" }

// handle adds a route such as "GET /lbs".
func (a *API) handle(route string, h core.Handler) {
	a.cloud.Handle(strings.Replace(route, " ", " /lb/v1/zones/{zone}", 1), func(r *core.Request) (any, error) {
		if !served(r.Zone()) {
			return nil, core.Invalid("zone", "there are no load balancers in %s", r.Zone())
		}
		return h(r)
	})
}

// notFound has no type and no ID, unlike the 404 of every other product.
func notFound(what string) error { return core.Message(http.StatusNotFound, "%s not Found", what) }

// gone is the answer about a missing balancer, address, backend or frontend.
func (a *API) gone(what string) error { return a.world.Gone("loadbalancer", notFound(what)) }

// write is wire.With for a change that needs the object's balancer to be ready.
func write[T any](a *API, find func(zone, id string) (*T, error), of func(*T) *balancer, h func(*core.Request, *T) (any, error)) core.Handler {
	return wire.With(find, func(r *core.Request, object *T) (any, error) {
		switch b := of(object); {
		case b.status == Locked:
			return nil, core.Locked("lb", b.id)
		case b.status == ToDelete, slices.Contains([]Status{ToCreate, Creating, Migrating}, b.status) && a.world.Modes.LBWriteBeforeReady == core.Refuse:
			return nil, a.world.Refuse(core.Refusal{Resource: "lb", ID: b.id, State: string(b.status), Help: "the load balancer is not ready"})
		}
		return h(r, object)
	})
}

type locality struct {
	Region string `json:"region"`
	Zone   string `json:"zone"`
}

func localityOf(zone string) locality { return locality{core.RegionOf(zone), zone} }

type dates struct {
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

func (a *API) newDates() dates {
	now := a.world.Stamp()
	return dates{now, now}
}

func (a *API) inventory() []core.Item {
	return slices.Concat(
		wire.Map(a.lbs.All(), func(b *balancer) core.Item {
			return core.Item{Kind: KindLB, ID: b.id, Name: b.Name, Locality: b.zone, State: string(b.status), Tags: b.Tags, Billed: true}
		}),
		wire.Map(a.ips.All(), func(ip *address) core.Item {
			item := core.Item{Kind: KindIP, ID: ip.ID, Name: ip.Address, Locality: ip.Zone, State: "detached", Tags: ip.Tags, Billed: true}
			if ip.LBID != nil {
				item.Parent, item.State = *ip.LBID, "attached"
			}
			return item
		}),
		wire.Map(a.backends.All(), func(b *backend) core.Item {
			return core.Item{Kind: KindBackend, ID: b.id, Name: b.Name, Locality: b.lb.zone, Parent: b.lb.id}
		}),
		wire.Map(a.frontends.All(), func(f *frontend) core.Item {
			return core.Item{Kind: KindFrontend, ID: f.id, Name: f.Name, Locality: f.lb.zone, Parent: f.lb.id}
		}),
	)
}
