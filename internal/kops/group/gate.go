package group

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// plane is what this run knows of one cluster's control plane, whose groups Terraform updates in parallel.
type plane struct {
	// turn is held from before a server goes until its successor is healthy.
	turn chan struct{}
	// expected holds the names of the groups that this run wants a server in.
	expected sync.Map
	// going holds the names of the groups that are being destroyed.
	going sync.Map
	// halfGone holds the names of the groups that are finishing a removal that an earlier run began.
	halfGone sync.Map
	// booting is set once a group creates or repairs its server, which is worth waiting for.
	booting atomic.Bool
	// failed names the group whose replacement or repair failed.
	failed atomic.Pointer[string]
}

func (s *Service) plane(cluster kops.Cluster) *plane {
	p, _ := s.planes.LoadOrStore(ClusterKey(cluster), &plane{turn: make(chan struct{}, 1)})
	return p.(*plane)
}

func (p *plane) checkNotFailed() error {
	if name := p.failed.Load(); name != nil {
		return fmt.Errorf("nothing was replaced, because control-plane group %q failed earlier in this apply; mend that, then apply again", *name)
	}
	return nil
}

func (p *plane) takeTurn(ctx context.Context) error {
	select {
	case p.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return &cloudapi.WaitError{Pending: "another control-plane group to finish", Cause: ctx.Err()}
	}
}

// beginDestroy waits for a replacement that is under way, and holds back others until end is called.
// It asks nothing of the control plane's health, and destroys do not wait for each other.
func (p *plane) beginDestroy(ctx context.Context, name string) (end func(), err error) {
	if err := p.takeTurn(ctx); err != nil {
		return nil, err
	}
	p.going.Store(name, true)
	<-p.turn
	return func() { p.going.Delete(name) }, nil
}

func (p *plane) destroying() (trouble []string) {
	for name := range p.going.Range {
		trouble = append(trouble, fmt.Sprintf("group %q is being destroyed", name))
	}
	return trouble
}

// announce tells the gates of other groups that this one should have a server.
func (r *run) announce(booting bool) {
	if r.spec.Role != kops.RoleControlPlane || r.spec.Size.Target(0) == 0 {
		return
	}
	p := r.plane(r.ref.Cluster)
	p.expected.Store(r.ref.Name, true)
	if booting {
		r.booting = true
		p.booting.Store(true)
	}
}

// shouldGiveWay reports that another group must finish its removal before this one's peers can be healthy.
func (r *run) shouldGiveWay() bool {
	others := false
	for name := range r.plane(r.ref.Cluster).halfGone.Range {
		if name == r.ref.Name {
			return false
		}
		others = true
	}
	return others && !r.passed
}

// leaveGate ends the run's turn, if it took one, and tells those who wait for it of a failure.
// A refusal at the gate is none: the group that caused it may be next, with its cure.
func (r *run) leaveGate(outcome error) {
	p := r.plane(r.ref.Cluster)
	p.halfGone.Delete(r.ref.Name)
	if outcome != nil && (r.passed || r.booting) {
		p.failed.CompareAndSwap(nil, &r.ref.Name)
	}
	if r.hasTurn {
		r.hasTurn = false
		<-p.turn
	}
}

// controlPlane gives the servers of each control-plane group in the region. A
// group that has etcd volumes should have a server, so it is there even with none.
func (s *Service) controlPlane(ctx context.Context, cluster kops.Cluster, freshness cloudapi.Freshness) (map[string][]*instance.Server, error) {
	zones := scaleway.RegionOf(cluster.Zone).GetZones()
	if !slices.Contains(zones, cluster.Zone) {
		zones = append(zones, cluster.Zone)
	}
	groups := map[string][]*instance.Server{}
	home := cluster.Zone
	for _, cluster.Zone = range zones {
		servers, err := s.kops.ClusterServers(ctx, cluster, freshness)
		if cluster.Zone != home && s.kops.LacksServers(cluster.Zone, err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		volumes, err := s.kops.Volumes(ctx, cluster.Scope, freshness)
		if err != nil {
			return nil, err
		}
		for _, volume := range volumes {
			if id := kops.ParseTags(volume.Tags); id.In(cluster.Name) && id.Etcd != "" && id.Group != "" && groups[id.Group] == nil {
				groups[id.Group] = []*instance.Server{}
			}
		}
		for _, server := range servers {
			if name := kops.ParseTags(server.Tags).Group; kops.RoleOf(server) == kops.RoleControlPlane || groups[name] != nil {
				groups[name] = append(groups[name], server)
			}
		}
	}
	return groups, nil
}

// SoleControlPlane reports whether the cluster's control plane is this group's one server.
func (s *Service) SoleControlPlane(ctx context.Context, ref Ref) (bool, error) {
	groups, err := s.controlPlane(ctx, ref.Cluster, cloudapi.Cached)
	return len(groups) == 1 && len(groups[ref.Name]) == 1, err
}

// ErrOutage refuses to take away a cluster's only control-plane server.
var ErrOutage = problem.Errorf("rollout.max_unavailable", "This takes the whole control plane down",
	"The group holds the cluster's only control-plane server, so the Kubernetes API is down until a successor is up. To accept that, set rollout.max_unavailable = 1.")

// passGate lets running control-plane servers go only one at a time, and while all
// the others are healthy. sole says that there are no others.
func (r *run) passGate(ctx context.Context, victims []*Member) (sole bool, err error) {
	if r.spec.Role != kops.RoleControlPlane || r.creating || !slices.ContainsFunc(victims, (*Member).running) {
		return false, nil
	}
	if len(victims) > 1 {
		return false, fmt.Errorf("%d control-plane servers of %s would go at once; remove them one by one with the action kubepool_kops_delete_server", len(victims), r.ref.what())
	}
	p := r.plane(r.ref.Cluster)
	if !r.hasTurn {
		if err := p.takeTurn(ctx); err != nil {
			return false, err
		}
		r.hasTurn = true
	}
	r.progress(ctx, "Checking the rest of the control plane")
	var trouble []string
	for deadline := time.Now().Add(r.spec.Policy.ReadyTimeout); ; {
		worthWaiting := len(p.destroying()) > 0
		// A few polls let a lagging list or a health check catch up.
		healthy, err := r.kops.Waiter.Appears(ctx, func(ctx context.Context) (ok bool, err error) {
			if err := p.checkNotFailed(); err != nil {
				return false, err
			}
			if trouble = p.destroying(); len(trouble) > 0 {
				return false, nil
			}
			sole, trouble, err = r.examinePeers(ctx, victims[0])
			return len(trouble) == 0, err
		})
		switch {
		case err != nil:
			return false, err
		case healthy && sole && !r.spec.AllowOutage:
			return false, ErrOutage
		case healthy:
			r.passed = true
			return sole, nil
		case r.shouldGiveWay() && time.Now().Before(deadline):
			r.hasTurn = false
			<-p.turn
			if err := p.takeTurn(ctx); err != nil {
				return false, err
			}
			r.hasTurn = true
		case !worthWaiting && !p.booting.Load() || time.Now().After(deadline):
			return false, fmt.Errorf("%s was left alone, because the rest of the control plane is not healthy: %s. Mend that first",
				describe(victims[0].Server), strings.Join(trouble, "; "))
		}
	}
}

func (r *run) examinePeers(ctx context.Context, victim *Member) (sole bool, trouble []string, err error) {
	groups, err := r.controlPlane(ctx, r.ref.Cluster, cloudapi.Fresh)
	if err != nil {
		return false, nil, err
	}
	for name := range r.plane(r.ref.Cluster).expected.Range {
		if groups[name.(string)] == nil {
			groups[name.(string)] = []*instance.Server{}
		}
	}
	var servers []*instance.Server
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		before := len(servers)
		for _, listed := range pick.Where(groups[name], func(s *instance.Server) bool { return s.ID != victim.ID }) {
			server, err := r.kops.Server(ctx, kops.Scope{Zone: listed.Zone, ProjectID: listed.Project}.Lookup(listed.ID))
			if err != nil {
				return false, nil, err
			}
			if server != nil {
				servers = append(servers, server)
			}
		}
		if len(servers) == before && name != r.ref.Name {
			trouble = append(trouble, fmt.Sprintf("group %q has etcd volumes or is configured, but has no server", name))
		}
	}
	trouble = append(trouble, vacancies(append(slices.Clone(servers), victim.Server))...)
	if len(servers) == 0 {
		return len(trouble) == 0, trouble, nil
	}
	peers, err := r.locateAll(ctx, servers, cloudapi.Fresh)
	if err != nil {
		return false, nil, err
	}
	diagnose, err := r.healthCheck(ctx, append(peers, victim))
	if err != nil {
		return false, nil, err
	}
	for _, peer := range peers {
		if !peer.running() {
			trouble = append(trouble, fmt.Sprintf("%s is %s", describe(peer.Server), peer.State))
		} else if fault := diagnose(peer); fault != "" {
			trouble = append(trouble, describe(peer.Server)+" "+fault)
		}
	}
	return false, trouble, nil
}

// healthCheck gives the best check of a running server that there is: its Node, else the balancer, else none.
func (r *run) healthCheck(ctx context.Context, servers []*Member) (func(*Member) string, error) {
	unless := func(healthy func(*Member) bool, fault string) func(*Member) string {
		return func(m *Member) string {
			if healthy(m) {
				return ""
			}
			return fault
		}
	}
	ready, err := r.nodes.Ready(ctx)
	if ready != nil || err != nil {
		return unless(func(m *Member) bool { return ready[m.ID] }, "has no Ready Node"), err
	}
	balancer := r.spec.Balancer
	if balancer.ID == "" {
		balancer, err = r.balancerHolding(ctx, servers, cloudapi.Fresh)
	}
	if balancer.ID == "" || err != nil {
		return func(*Member) string { return "" }, err
	}
	health, err := r.kops.BackendHealth(ctx, balancer)
	return unless(func(m *Member) bool { return m.passes(health) }, "does not pass the load balancer's check"), err
}

// balancerHolding finds a balancer of the cluster that holds any of the servers. Its ID is empty if none does.
func (t *tracker) balancerHolding(ctx context.Context, servers []*Member, freshness cloudapi.Freshness) (kops.Ref, error) {
	balancers, err := t.kops.ClusterBalancers(ctx, t.ref.Cluster, freshness)
	for _, balancer := range balancers {
		held, _, err := t.pools(ctx, kops.BalancerRef(balancer), freshness)
		if err != nil {
			return kops.Ref{}, err
		}
		for _, m := range servers {
			if slices.ContainsFunc(m.addresses(), func(address string) bool { return held[address] > 0 }) {
				return kops.BalancerRef(balancer), nil
			}
		}
	}
	return kops.Ref{}, err
}
