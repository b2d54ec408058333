package lb

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

type backend struct {
	backendSettings
	dates
	id    string
	lb    *balancer
	check healthCheck
	pool  []string
	// added is when each address joined the pool.
	added map[string]time.Time
}

func backendsOf(all []*backend, b *balancer) []*backend {
	return wire.Where(all, func(backend *backend) bool { return backend.lb == b })
}

func (a *API) routeBackends() {
	writing := func(h func(*core.Request, *backend) (any, error)) core.Handler {
		return write(a, a.findBackend, func(b *backend) *balancer { return b.lb }, h)
	}
	a.handle("GET /lbs/{id}/backends", wire.With(a.findLB, a.listBackends))
	a.handle("POST /lbs/{id}/backends", a.writeLB(a.createBackend))
	a.handle("GET /backends/{id}", wire.With(a.findBackend, func(_ *core.Request, b *backend) (any, error) { return a.renderBackend(b), nil }))
	a.handle("PUT /backends/{id}", writing(a.updateBackend))
	a.handle("DELETE /backends/{id}", writing(a.deleteBackend))
	a.handle("PUT /backends/{id}/healthcheck", writing(updateHealthCheck))
	a.handle("PUT /backends/{id}/servers", writing(a.changePool(func(_, given []string) ([]string, bool) { return given, false })))
	a.handle("POST /backends/{id}/servers", writing(a.changePool(func(pool, given []string) ([]string, bool) {
		return slices.Concat(pool, given), false
	})))
	a.handle("DELETE /backends/{id}/servers", writing(a.changePool(func(pool, given []string) ([]string, bool) {
		kept := wire.Where(pool, func(ip string) bool { return !slices.Contains(given, ip) })
		return kept, len(pool)-len(kept) < len(given)
	})))
}

func (a *API) findBackend(zone, id string) (*backend, error) {
	if b := a.backends.Get(id); b != nil && b.lb.zone == zone {
		return b, nil
	}
	return nil, a.gone("backend")
}

func (a *API) listBackends(r *core.Request, b *balancer) (any, error) {
	found := wire.Where(backendsOf(a.backends.Listed(), b), func(b *backend) bool { return wire.Filter{Request: r}.Contains("name", b.Name) })
	return wire.List(r, "backends", wire.Order(found, r.Query.Get("order_by"), func(b *backend) string { return b.Name }), a.renderBackend)
}

type backendRequest struct {
	backendSettings
	Check *healthCheck `json:"health_check"`
	Pool  []string     `json:"server_ip"`
}

func (a *API) createBackend(r *core.Request, lb *balancer) (any, error) {
	var body backendRequest
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	b, err := a.addBackend(lb, body)
	if err != nil {
		return nil, err
	}
	return a.renderBackend(b), nil
}

func (a *API) addBackend(lb *balancer, c backendRequest) (*backend, error) {
	if c.Check == nil {
		return nil, core.Required("health_check")
	}
	if err := cmp.Or(c.normalize(), c.Check.normalize()); err != nil {
		return nil, err
	}
	b := &backend{backendSettings: c.backendSettings, dates: a.newDates(), id: a.world.NewID(), lb: lb, check: *c.Check}
	if err := a.setPool(b, c.Pool); err != nil {
		return nil, err
	}
	a.backends.Add(b.id, b)
	return b, nil
}

func (a *API) updateBackend(r *core.Request, b *backend) (any, error) {
	var body backendSettings
	if err := cmp.Or(r.Decode(&body), body.normalize()); err != nil {
		return nil, err
	}
	b.backendSettings, b.UpdatedAt = body, a.world.Stamp()
	return a.renderBackend(b), nil
}

func updateHealthCheck(r *core.Request, b *backend) (any, error) {
	var body healthCheck
	if err := cmp.Or(r.Decode(&body), body.normalize()); err != nil {
		return nil, err
	}
	b.check = body
	return body, nil
}

func (a *API) deleteBackend(_ *core.Request, b *backend) (any, error) {
	users := wire.Where(a.frontends.All(), func(f *frontend) bool { return f.backend == b })
	if len(users) > 0 && a.world.Modes.LBDeleteUsedBackend == core.Refuse {
		return nil, a.world.Refuse(core.Refusal{Resource: "backend", ID: b.id, State: "in_use", Help: "a frontend uses this backend"})
	}
	for _, f := range users {
		a.frontends.Delete(f.id)
	}
	a.backends.Delete(b.id)
	a.reconfigure(b.lb)
	return nil, nil
}

// changePool makes a handler from a rule that gives the next pool, and says whether an address to remove was absent.
func (a *API) changePool(change func(pool, given []string) (next []string, absent bool)) func(*core.Request, *backend) (any, error) {
	return func(r *core.Request, b *backend) (any, error) {
		var body struct {
			Pool []string `json:"server_ip"`
		}
		if err := r.Decode(&body); err != nil {
			return nil, err
		}
		next, absent := change(b.pool, body.Pool)
		if absent && a.world.Modes.BackendRedundantChange == core.Refuse {
			return nil, core.Invalid("server_ip", "an address is not in the backend")
		}
		if err := a.setPool(b, next); err != nil {
			return nil, err
		}
		return a.renderBackend(b), nil
	}
}

// setPool takes any address, whether or not a server has it.
func (a *API) setPool(b *backend, addresses []string) error {
	pool, added := []string{}, map[string]time.Time{}
	for _, ip := range addresses {
		if _, err := netip.ParseAddr(ip); err != nil {
			return core.Invalid("server_ip", "%q is not an IP address", ip)
		}
		if _, twice := added[ip]; !twice {
			pool, added[ip] = append(pool, ip), cmp.Or(b.added[ip], a.world.Now())
		} else if a.world.Modes.BackendRedundantChange == core.Refuse {
			return core.Invalid("server_ip", "%s is already in the backend", ip)
		}
	}
	b.pool, b.added, b.UpdatedAt = pool, added, a.world.Stamp()
	a.reconfigure(b.lb)
	return nil
}

type wireBackend struct {
	backendSettings
	dates
	ID    string      `json:"id"`
	Check healthCheck `json:"health_check"`
	Pool  []string    `json:"pool"`
	LB    wireLB      `json:"lb"`
}

func (a *API) renderBackend(b *backend) wireBackend {
	pool := wire.Strings(b.pool)
	if a.world.Modes.BackendShuffle == core.On {
		a.world.Rand.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
	}
	return wireBackend{b.backendSettings, b.dates, b.id, b.check, pool, a.render(b.lb)}
}
