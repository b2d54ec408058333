package lb

import (
	"cmp"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

type frontend struct {
	frontendSettings
	dates
	id      string
	lb      *balancer
	backend *backend
}

func frontendsOf(all []*frontend, b *balancer) []*frontend {
	return wire.Where(all, func(f *frontend) bool { return f.lb == b })
}

func (a *API) routeFrontends() {
	writing := func(h func(*core.Request, *frontend) (any, error)) core.Handler {
		return write(a, a.findFrontend, func(f *frontend) *balancer { return f.lb }, h)
	}
	a.handle("GET /lbs/{id}/frontends", wire.With(a.findLB, a.listFrontends))
	a.handle("POST /lbs/{id}/frontends", a.writeLB(func(r *core.Request, b *balancer) (any, error) { return a.putFrontend(r, a.newFrontend(b)) }))
	a.handle("GET /frontends/{id}", wire.With(a.findFrontend, func(_ *core.Request, f *frontend) (any, error) { return a.renderFrontend(f), nil }))
	a.handle("PUT /frontends/{id}", writing(a.putFrontend))
	a.handle("DELETE /frontends/{id}", writing(func(_ *core.Request, f *frontend) (any, error) {
		a.frontends.Delete(f.id)
		a.reconfigure(f.lb)
		return nil, nil
	}))
	// No route creates an ACL, but clients list them with each frontend.
	a.handle("GET /frontends/{id}/acls", wire.With(a.findFrontend, func(r *core.Request, _ *frontend) (any, error) {
		return wire.List(r, "acls", []struct{}{}, wire.Same)
	}))
}

func (a *API) findFrontend(zone, id string) (*frontend, error) {
	if f := a.frontends.Get(id); f != nil && f.lb.zone == zone {
		return f, nil
	}
	return nil, a.gone("frontend")
}

func (a *API) listFrontends(r *core.Request, b *balancer) (any, error) {
	found := wire.Where(frontendsOf(a.frontends.Listed(), b), func(f *frontend) bool { return wire.Filter{Request: r}.Contains("name", f.Name) })
	return wire.List(r, "frontends", wire.Order(found, r.Query.Get("order_by"), func(f *frontend) string { return f.Name }), a.renderFrontend)
}

func (a *API) newFrontend(b *balancer) *frontend {
	return &frontend{dates: a.newDates(), id: a.world.NewID(), lb: b}
}

type frontendRequest struct {
	frontendSettings
	BackendID string `json:"backend_id"`
}

func (a *API) putFrontend(r *core.Request, f *frontend) (any, error) {
	var body frontendRequest
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if err := a.saveFrontend(f, body); err != nil {
		return nil, err
	}
	w := a.renderFrontend(f)
	w.LB = a.render(f.lb)
	return w, nil
}

// saveFrontend updates f, and stores it if it is new.
func (a *API) saveFrontend(f *frontend, c frontendRequest) error {
	target, err := a.findBackend(f.lb.zone, c.BackendID)
	switch err := cmp.Or(c.normalize(), err); {
	case err != nil:
		return err
	case target.lb != f.lb:
		return notFound("backend")
	case slices.ContainsFunc(frontendsOf(a.frontends.All(), f.lb), func(other *frontend) bool { return other != f && other.Port == c.Port }):
		return core.Invalid("inbound_port", "another frontend listens on port %d", c.Port)
	}
	f.frontendSettings, f.backend, f.UpdatedAt = c.frontendSettings, target, a.world.Stamp()
	if a.frontends.Get(f.id) == nil {
		a.frontends.Add(f.id, f)
	}
	a.reconfigure(f.lb)
	return nil
}

type wireFrontend struct {
	frontendSettings
	dates
	ID           string      `json:"id"`
	Backend      wireBackend `json:"backend"`
	LB           wireLB      `json:"lb"`
	Certificate  *struct{}   `json:"certificate"`
	Certificates [0]string   `json:"certificate_ids"`
}

func (a *API) renderFrontend(f *frontend) wireFrontend {
	w := wireFrontend{frontendSettings: f.frontendSettings, dates: f.dates, ID: f.id, Backend: a.renderBackend(f.backend), LB: a.renderBare(f.lb)}
	w.Backend.LB = w.LB
	return w
}
