package group

import (
	"context"
	"fmt"
	"maps"
	"slices"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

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

func (r *Driver) examinePeers(ctx context.Context, victim *Member) (sole bool, trouble []string, err error) {
	groups, err := r.controlPlane(ctx, r.ref.Cluster, cloudapi.Fresh)
	if err != nil {
		return false, nil, err
	}
	for _, name := range r.gate.plane.groupsThat(expectAServer) {
		if groups[name] == nil {
			groups[name] = []*instance.Server{}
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
func (r *Driver) healthCheck(ctx context.Context, servers []*Member) (func(*Member) string, error) {
	unless := func(healthy func(*Member) bool, fault string) func(*Member) string {
		return func(m *Member) string {
			if healthy(m) {
				return ""
			}
			return fault
		}
	}
	ready, err := r.kubernetes.Ready(ctx)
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
