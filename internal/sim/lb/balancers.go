package lb

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// Status is the status of a balancer.
type Status string

// The statuses of a balancer. Only SetStatus leads to Error and Locked.
const (
	ToCreate  Status = "to_create"
	Creating  Status = "creating"
	Ready     Status = "ready"
	Migrating Status = "migrating"
	ToDelete  Status = "to_delete"
	Error     Status = "error"
	Locked    Status = "locked"
)

const (
	pickUpTime      = 500 * time.Millisecond
	createTime      = 3 * time.Second
	deleteTime      = 2 * time.Second
	reconfigureTime = time.Second
	// No recording shows when a migration ends.
	migrateTime = 30 * time.Second

	defaultSSLLevel = "ssl_compatibility_level_intermediate"
)

var types = []string{"lb-s", "lb-gp-m", "lb-gp-l", "lb-gp-xl"}

type balancer struct {
	settings
	dates
	id, zone, project, kind string
	status                  Status
	ips                     []*address
	networks                []*attachment
	// The balancer's instance is pending until then, while the balancer stays ready.
	configuredAt time.Time
}

// settings are the fields that an update replaces, all at once.
type settings struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
	SSLLevel    string   `json:"ssl_compatibility_level"`
}

func (s *settings) normalize() error {
	s.Tags = wire.Strings(s.Tags)
	if s.SSLLevel == "" || s.SSLLevel == "ssl_compatibility_level_unknown" {
		s.SSLLevel = defaultSSLLevel
	}
	if s.Name == "" {
		return core.Required("name")
	}
	return nil
}

func (a *API) routeBalancers() {
	a.handle("GET /lb-types", listTypes)
	a.handle("GET /lbs", a.listLBs)
	a.handle("POST /lbs", a.createLB)
	a.handle("GET /lbs/{id}", wire.With(a.findLB, func(_ *core.Request, b *balancer) (any, error) { return a.render(b), nil }))
	a.handle("PUT /lbs/{id}", a.writeLB(a.updateLB))
	a.handle("POST /lbs/{id}/migrate", a.writeLB(a.migrate))
	a.handle("DELETE /lbs/{id}", a.writeLB(a.deleteLB))
}

func (a *API) findLB(zone, id string) (*balancer, error) {
	if b := a.lbs.Get(id); b != nil && b.zone == zone {
		return b, nil
	}
	return nil, a.gone("lbs")
}

func (a *API) writeLB(h func(*core.Request, *balancer) (any, error)) core.Handler {
	return write(a, a.findLB, wire.Same, h)
}

func (a *API) reconfigure(b *balancer) { b.configuredAt = a.world.Now().Add(reconfigureTime) }

// pass puts b in a transient status, and runs next after d unless the status has changed.
func (a *API) pass(b *balancer, status Status, d time.Duration, next func()) {
	b.status = status
	a.world.After(d, func() {
		if b.status == status && a.lbs.Get(b.id) != nil {
			b.UpdatedAt = a.world.Stamp()
			next()
		}
	})
}

func findType(name string) (string, error) {
	if kind := strings.ToLower(name); slices.Contains(types, kind) {
		return kind, nil
	}
	return "", core.Invalid("type", "unknown load balancer type %q", name)
}

func listTypes(r *core.Request) (any, error) {
	type wireType struct {
		locality
		Name        string `json:"name"`
		Stock       string `json:"stock_status"`
		Description string `json:"description"`
	}
	return wire.List(r, "lb_types", types, func(name string) wireType { return wireType{localityOf(r.Zone()), name, "available", name} })
}

func (a *API) listLBs(r *core.Request) (any, error) {
	f := wire.Filter{Request: r}
	found := wire.Where(a.lbs.Listed(), func(b *balancer) bool {
		return b.zone == r.Zone() && f.Owner(b.project) && f.Contains("name", b.Name) && f.Any("tags", b.Tags...) && f.Any("lb_ids", b.id)
	})
	return wire.List(r, "lbs", wire.Order(found, r.Query.Get("order_by"), func(b *balancer) string { return b.Name }), a.render)
}

type createRequest struct {
	settings
	ProjectID string   `json:"project_id"`
	Type      string   `json:"type"`
	IPID      string   `json:"ip_id"`
	IPIDs     []string `json:"ip_ids"`
	AssignIP  *bool    `json:"assign_flexible_ip"`
}

func (a *API) createLB(r *core.Request) (any, error) {
	var body createRequest
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	b, err := a.create(r.Zone(), body)
	if err != nil {
		return nil, err
	}
	return a.render(b), nil
}

func (a *API) create(zone string, c createRequest) (*balancer, error) {
	project, projectErr := wire.Project("project_id", c.ProjectID)
	kind, typeErr := findType(c.Type)
	if c.IPID != "" {
		c.IPIDs = append(c.IPIDs, c.IPID)
	}
	ips, ipErr := a.findFreeIPs(zone, c.IPIDs)
	if err := cmp.Or(c.normalize(), projectErr, typeErr, ipErr, a.world.NeedQuota(1, QuotaLBs)); err != nil {
		return nil, err
	}
	if len(ips) == 0 && (c.AssignIP == nil || *c.AssignIP) {
		ips = append(ips, a.newIP(zone, project, nil))
	}
	b := &balancer{settings: c.settings, dates: a.newDates(), id: a.world.NewID(), zone: zone, project: project, kind: kind, ips: ips}
	for _, ip := range ips {
		ip.LBID = &b.id
	}
	a.lbs.Add(b.id, b)
	a.pass(b, ToCreate, pickUpTime, func() { a.pass(b, Creating, createTime-pickUpTime, func() { b.status = Ready }) })
	return b, nil
}

func (a *API) updateLB(r *core.Request, b *balancer) (any, error) {
	var body settings
	if err := cmp.Or(r.Decode(&body), body.normalize()); err != nil {
		return nil, err
	}
	b.settings, b.UpdatedAt = body, a.world.Stamp()
	return a.render(b), nil
}

// migrate answers with the old type.
func (a *API) migrate(r *core.Request, b *balancer) (any, error) {
	var body struct {
		Type string `json:"type"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	kind, err := findType(body.Type)
	if err != nil {
		return nil, err
	}
	a.pass(b, Migrating, migrateTime, func() { b.kind, b.status = kind, Ready })
	return a.render(b), nil
}

func (a *API) deleteLB(r *core.Request, b *balancer) (any, error) {
	release := r.Query.Get("release_ip") == "true"
	a.pass(b, ToDelete, deleteTime, func() { a.remove(b, release) })
	return nil, nil
}

// remove takes the balancer's frontends, backends and private addresses with it.
func (a *API) remove(b *balancer, releaseIPs bool) {
	a.lbs.Delete(b.id)
	for _, f := range frontendsOf(a.frontends.All(), b) {
		a.frontends.Delete(f.id)
	}
	for _, backend := range backendsOf(a.backends.All(), b) {
		a.backends.Delete(backend.id)
	}
	for _, n := range b.networks {
		a.uses.IPAM.Release(n.ips)
	}
	b.networks = nil
	for _, ip := range b.ips {
		ip.LBID = nil
		if releaseIPs {
			a.ips.Delete(ip.ID)
		}
	}
}

type wireInstance struct {
	locality
	dates
	ID      string `json:"id"`
	Status  string `json:"status"`
	Address string `json:"ip_address"`
}

type wireLB struct {
	settings
	locality
	dates
	ID             string         `json:"id"`
	Status         Status         `json:"status"`
	Instances      []wireInstance `json:"instances"`
	OrganizationID string         `json:"organization_id"`
	ProjectID      string         `json:"project_id"`
	IPs            []*address     `json:"ip"`
	Frontends      int            `json:"frontend_count"`
	Backends       int            `json:"backend_count"`
	Networks       int            `json:"private_network_count"`
	Routes         int            `json:"route_count"`
	Type           string         `json:"type"`
	Subscriber     *struct{}      `json:"subscriber"`
}

// renderBare is how some answers nest a balancer: without its instances.
func (a *API) renderBare(b *balancer) wireLB {
	return wireLB{
		settings: b.settings, locality: localityOf(b.zone), dates: b.dates, ID: b.id, Status: b.status, Instances: []wireInstance{},
		OrganizationID: core.OrganizationID, ProjectID: b.project, IPs: wire.Map(b.ips, wire.Same), Type: b.kind,
		Frontends: len(frontendsOf(a.frontends.All(), b)), Backends: len(backendsOf(a.backends.All(), b)), Networks: len(b.networks),
	}
}

func (a *API) render(b *balancer) wireLB {
	w, status := a.renderBare(b), "ready"
	switch {
	case b.status == ToCreate:
		return w
	case b.status == Creating:
		status = "unknown"
	case a.world.Now().Before(b.configuredAt):
		status = "pending"
	}
	w.Instances = []wireInstance{{locality: w.locality, dates: b.dates, ID: wire.DerivedID("instance", b.id), Status: status}}
	return w
}
