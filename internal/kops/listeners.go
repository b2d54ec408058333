package kops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

const (
	apiPort        = 443
	controllerPort = 3988

	// kops means these values too, but sends the two times as nanoseconds.
	checkDelay   = time.Second
	checkTimeout = 3 * time.Second
	checkRetries = 5
)

// DefaultPorts are those of the Kubernetes API and of kops-controller.
func DefaultPorts() []int32 { return []int32{apiPort, controllerPort} }

func portName(port int32) string {
	return cmp.Or(map[int32]string{apiPort: "https", controllerPort: "kops-controller"}[port], strconv.Itoa(int(port)))
}

func backendName(port int32) string  { return "lb-backend-" + portName(port) }
func frontendName(port int32) string { return "lb-frontend-" + portName(port) }

// These carry no tags, so the name tells ours from those that someone has added.
func ourBackend(b *lb.Backend) bool   { return b.Name == backendName(b.ForwardPort) }
func ourFrontend(f *lb.Frontend) bool { return f.Name == frontendName(f.InboundPort) }

// Listeners are a balancer's frontends and backends.
type Listeners struct {
	frontends []*lb.Frontend
	backends  []*lb.Backend
}

// Ports gives the ports of our frontends, and the wanted ones that another frontend serves, sorted.
func (l Listeners) Ports(wanted []int32) []int32 {
	var ports []int32
	for _, frontend := range l.frontends {
		if ourFrontend(frontend) || slices.Contains(wanted, frontend.InboundPort) {
			ports = append(ports, frontend.InboundPort)
		}
	}
	slices.Sort(ports)
	return ports
}

// BackendID gives the backend that serves a port, or "".
func (l Listeners) BackendID(port int32) string {
	return pick.Value(pick.Value(l.frontendOn(port)).Backend).ID
}

func (l Listeners) frontendOn(port int32) *lb.Frontend {
	return pick.First(l.frontends, func(f *lb.Frontend) bool { return f.InboundPort == port })
}

func (l Listeners) backendFor(port int32) *lb.Backend {
	return pick.First(l.backends, func(b *lb.Backend) bool { return b.ForwardPort == port && ourBackend(b) })
}

func (l Listeners) unusedBackends() []*lb.Backend {
	return pick.Where(l.backends, func(b *lb.Backend) bool {
		return ourBackend(b) && !slices.ContainsFunc(l.frontends, func(f *lb.Frontend) bool { return pick.Value(f.Backend).ID == b.ID })
	})
}

// readListeners reads each item directly only where the lists and the balancer's own counts disagree.
func (s *Service) readListeners(ctx context.Context, balancer *lb.LB, freshness cloudapi.Freshness) (l Listeners, err error) {
	ref := BalancerRef(balancer)
	if l.backends, err = s.Backends.Read(ctx, ref, freshness); err != nil {
		return l, err
	}
	if len(l.backends) != int(balancer.BackendCount) {
		if l.backends, err = s.confirmBackends(ctx, ref, l.backends); err != nil {
			return l, err
		}
	}
	if l.frontends, err = s.frontends.Read(ctx, ref, freshness); err == nil && len(l.frontends) != int(balancer.FrontendCount) {
		l.frontends, err = s.confirmFrontends(ctx, ref, l.frontends)
	}
	return l, err
}

func (s *Service) confirmFrontends(ctx context.Context, ref Ref, listed []*lb.Frontend) ([]*lb.Frontend, error) {
	return confirm(listed, func(item *lb.Frontend) (*lb.Frontend, error) { return s.frontendObject(ref, item).Find(ctx, s.Waiter) })
}

// liveListeners waits until the lists show all that the balancer counts.
func (r *balancerRun) liveListeners(ctx context.Context) (l Listeners, err error) {
	err = r.s.Waiter.Until(ctx, func(ctx context.Context) (pending string, err error) {
		balancer, backends, err := r.s.liveBackends(ctx, r.ref())
		if balancer == nil || err != nil {
			return "", cmp.Or(err, fmt.Errorf("%s: %w", r, ErrNoBalancer))
		}
		l.backends = backends
		if l.frontends, err = r.s.listFrontends(ctx, r.ref()); err == nil {
			l.frontends, err = r.s.confirmFrontends(ctx, r.ref(), l.frontends)
		}
		if len(l.frontends) < int(balancer.FrontendCount) {
			pending = "all frontends of " + r.String() + " to be listed"
		}
		return pending, err
	})
	return l, err
}

// setListeners opens ports before it closes any, so that a new backend can start with the servers of the old ones.
func (r *balancerRun) setListeners(ctx context.Context) error {
	unlock, err := r.s.lockBalancer(ctx, r.ref())
	if err != nil {
		return err
	}
	defer unlock()
	l, err := r.liveListeners(ctx)
	for _, port := range r.Ports {
		if err == nil && l.frontendOn(port) == nil && l.backendFor(port) == nil {
			l, err = r.addListener(ctx, r.backendCreation(port, PoolOf(pick.Where(l.backends, ourBackend))), func(l Listeners) bool { return l.backendFor(port) != nil })
		}
		if err == nil && l.frontendOn(port) == nil {
			l, err = r.addListener(ctx, r.frontendCreation(port, l.backendFor(port).ID), func(l Listeners) bool { return l.frontendOn(port) != nil })
		}
	}
	if err != nil {
		return err
	}
	return r.closePorts(ctx, l)
}

// addListener creates a backend or a frontend once, and gives the listeners when they show it.
func (r *balancerRun) addListener(ctx context.Context, create func(context.Context) error, shows func(Listeners) bool) (l Listeners, err error) {
	landed := func(ctx context.Context) (bool, error) {
		var err error
		l, err = r.liveListeners(ctx)
		return shows(l), err
	}
	err = r.s.writeBalancer(ctx, r.ref(), func(ctx context.Context, _ *lb.LB) error { return r.s.Waiter.WriteOnce(ctx, create, landed) })
	if err != nil {
		return l, err
	}
	err = r.s.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
		if shown, err := landed(ctx); shown || err != nil {
			return "", err
		}
		return "a new port of " + r.String() + " to be listed", nil
	})
	return l, err
}

func (r *balancerRun) backendCreation(port int32, pool []string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := scaleway.Call(ctx, fmt.Sprintf("create backend %q", backendName(port)), r.s.lb.CreateBackend, &lb.ZonedAPICreateBackendRequest{
			Zone: r.Zone, LBID: r.ID, Name: backendName(port), ServerIP: pool, ForwardPort: port, ForwardProtocol: lb.ProtocolTCP,
			ForwardPortAlgorithm: lb.ForwardPortAlgorithmRoundrobin, StickySessions: lb.StickySessionsTypeNone, ProxyProtocol: lb.ProxyProtocolProxyProtocolNone,
			HealthCheck: &lb.HealthCheck{
				Port: port, CheckDelay: new(checkDelay), CheckTimeout: new(checkTimeout), CheckMaxRetries: checkRetries, TCPConfig: &lb.HealthCheckTCPConfig{},
			},
		})
		return err
	}
}

func (r *balancerRun) frontendCreation(port int32, backendID string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := scaleway.Call(ctx, fmt.Sprintf("create frontend %q", frontendName(port)), r.s.lb.CreateFrontend,
			&lb.ZonedAPICreateFrontendRequest{Zone: r.Zone, LBID: r.ID, Name: frontendName(port), InboundPort: port, BackendID: backendID})
		return err
	}
}

func (r *balancerRun) closePorts(ctx context.Context, l Listeners) error {
	closes := func(f *lb.Frontend) bool { return ourFrontend(f) && !slices.Contains(r.Ports, f.InboundPort) }
	for _, frontend := range pick.Where(l.frontends, closes) {
		err := r.s.writeBalancer(ctx, r.ref(), func(ctx context.Context, _ *lb.LB) error {
			err := scaleway.Do(ctx, fmt.Sprintf("delete frontend %q", frontend.Name), r.s.lb.DeleteFrontend,
				&lb.ZonedAPIDeleteFrontendRequest{Zone: r.Zone, FrontendID: frontend.ID})
			r.s.NoteDeleted(frontend.ID, err)
			return r.s.frontendObject(r.ref(), frontend).IgnoreIfGone(ctx, r.s.Waiter, err)
		})
		if err != nil {
			return err
		}
	}
	l.frontends = slices.DeleteFunc(l.frontends, closes)
	for _, backend := range l.unusedBackends() {
		err := r.s.writeBalancer(ctx, r.ref(), func(ctx context.Context, _ *lb.LB) error {
			err := scaleway.Do(ctx, fmt.Sprintf("delete backend %q", backend.Name), r.s.lb.DeleteBackend,
				&lb.ZonedAPIDeleteBackendRequest{Zone: r.Zone, BackendID: backend.ID})
			r.s.NoteDeleted(backend.ID, err)
			return r.s.backendObject(r.ref(), backend).IgnoreIfGone(ctx, r.s.Waiter, err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Servers returns the addresses that the backends forward to.
func (l Listeners) Servers() (addresses []string) {
	for _, backend := range l.backends {
		addresses = append(addresses, backend.Pool...)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
