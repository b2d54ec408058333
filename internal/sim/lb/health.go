package lb

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// Health is the result of an address's last health check.
type Health string

// The results. Automatic undoes SetHealth.
const (
	Automatic Health = ""
	Passed    Health = "passed"
	Failed    Health = "failed"
	Unknown   Health = "unknown"
)

// DefaultHealthDelay is how long an address takes to pass, once it is in a backend and its server runs.
const DefaultHealthDelay = 10 * time.Second

// An address that does not answer is unknown for this long after it was added, and failed from then on.
const verdictTime = 30 * time.Second

func (a *API) routeHealth() {
	a.handle("GET /lbs/{id}/stats", wire.With(a.findLB, func(_ *core.Request, b *balancer) (any, error) {
		return map[string][]stat{"backend_servers_stats": a.stats(b)}, nil
	}))
	a.handle("GET /lbs/{id}/backend-stats", wire.With(a.findLB, func(r *core.Request, b *balancer) (any, error) {
		found := wire.Where(a.stats(b), func(s stat) bool { return wire.Filter{Request: r}.Is("backend_id", s.BackendID) })
		return wire.List(r, "backend_servers_stats", found, wire.Same)
	}))
	core.Control(a.cloud, "PUT /_sim/backend-health/{address}", func(r *core.Request, body struct {
		Health Health `json:"health"`
	}) (any, error) {
		if !slices.Contains([]Health{Automatic, Passed, Failed, Unknown}, body.Health) {
			return nil, fmt.Errorf("there is no health %q: use passed, failed, unknown or an empty one", body.Health)
		}
		a.SetHealth(r.PathValue("address"), body.Health)
		return nil, nil
	})
}

// SetHealth fixes the result for an address in every backend. An empty address
// covers all those with no result of their own, future ones included.
func (a *API) SetHealth(address string, health Health) {
	defer a.cloud.Lock()()
	a.health[address] = health
}

// SetHealthDelay replaces DefaultHealthDelay.
func (a *API) SetHealthDelay(d time.Duration) {
	defer a.cloud.Lock()()
	a.healthDelay = d
}

// healthOf reaches a private address only over a network that the balancer is in.
func (a *API) healthOf(b *backend, address string) Health {
	for _, key := range []string{address, ""} {
		if fixed := a.health[key]; fixed != Automatic {
			return fixed
		}
	}
	attached := wire.Where(b.lb.networks, func(n *attachment) bool { return n.ready })
	since, running := a.uses.Instance.RunningSince(address, wire.Map(attached, func(n *attachment) string { return n.networkID }))
	now := a.world.Now()
	age := now.Sub(b.added[address])
	switch {
	case running && min(age, now.Sub(since)) >= a.healthDelay:
		return Passed
	case age < verdictTime:
		return Unknown
	default:
		return Failed
	}
}

type stat struct {
	InstanceID string    `json:"instance_id"`
	BackendID  string    `json:"backend_id"`
	IP         string    `json:"ip"`
	State      string    `json:"server_state"`
	ChangedAt  time.Time `json:"server_state_changed_at"`
	Health     Health    `json:"last_health_check_status"`
}

// stats names an instance that the balancer does not list, as the real API does.
func (a *API) stats(lb *balancer) []stat {
	stats := []stat{}
	for _, b := range backendsOf(a.backends.All(), lb) {
		for _, ip := range b.pool {
			s := stat{wire.DerivedID("stats", lb.id), b.id, ip, "stopped", b.added[ip], a.healthOf(b, ip)}
			if s.Health == Passed {
				s.State = "running"
			}
			stats = append(stats, s)
		}
	}
	return stats
}
