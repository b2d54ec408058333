package group

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/turn"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// controlPlane gives the servers of each control-plane group in the region. A
// group that has etcd volumes should have a server, so it is there even with none. Copies are left out.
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
		inZone := map[string][]*instance.Server{}
		for _, server := range servers {
			if name := kops.ParseTags(server.Tags).Group; kops.RoleOf(server) == kops.RoleControlPlane || groups[name] != nil {
				inZone[name] = append(inZone[name], server)
			}
		}
		for name, listed := range inZone {
			copies, err := s.track(Ref{Cluster: cluster, Name: name}).findCopies(ctx, listed, cloudapi.Cached)
			if err != nil {
				return nil, err
			}
			if len(copies) < len(listed) {
				groups[name] = append(groups[name], without(listed, copies)...)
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

// peerReport is how the rest of the control plane stands.
type peerReport struct {
	trouble []string
	claims  []turn.Claim
	// sole is set if there is no other server and none is missing, and vacant if a group has no server.
	sole, vacant bool
}

func (p peerReport) pending() string {
	if len(p.trouble) == 0 {
		return "this group's turn in the control plane"
	}
	return "the rest of the control plane (" + strings.Join(p.trouble, "; ") + ")"
}

func claimsOn(servers []*instance.Server) (claims []turn.Claim) {
	for _, server := range servers {
		if text := readMarks(server.Tags).turn; text != "" {
			claims = append(claims, turn.Parse(text))
		}
	}
	return claims
}

// readPeers reads every control-plane server but one directly. It also names the other groups that have etcd volumes or a listed server.
func (r *Driver) readPeers(ctx context.Context, except string) (servers []*instance.Server, names []string, err error) {
	groups, err := r.controlPlane(ctx, r.ref.Cluster, cloudapi.Fresh)
	if err != nil {
		return nil, nil, err
	}
	names = slices.Sorted(maps.Keys(groups))
	for _, name := range names {
		for _, listed := range pick.Where(groups[name], func(s *instance.Server) bool { return s.ID != except }) {
			server, err := r.kops.Server(ctx, lookupOf(listed))
			if err != nil {
				return nil, nil, err
			}
			if server != nil {
				servers = append(servers, server)
			}
		}
	}
	return servers, names, nil
}

func lookupOf(server *instance.Server) kops.Lookup {
	return kops.Scope{Zone: server.Zone, ProjectID: server.Project}.Lookup(server.ID)
}

func (r *Driver) examinePeers(ctx context.Context, victim *Member) (report peerReport, err error) {
	for _, name := range r.gate.plane.groupsThat(areDestroyed) {
		report.trouble = append(report.trouble, fmt.Sprintf("group %q is being destroyed", name))
	}
	if len(report.trouble) > 0 {
		return report, nil
	}
	servers, names, err := r.readPeers(ctx, victim.ID)
	if err != nil {
		return report, err
	}
	report.claims = claimsOn(servers)
	report.trouble = vacancies(append(slices.Clone(servers), victim.Server), append(names, r.gate.plane.groupsThat(expectAServer)...))
	report.vacant = len(report.trouble) > 0
	if len(servers) == 0 {
		report.sole = !report.vacant
		return report, nil
	}
	peers, err := r.locateAll(ctx, servers, cloudapi.Fresh)
	if err != nil {
		return report, err
	}
	diagnose, err := r.healthCheck(ctx, append(peers, victim))
	if err != nil {
		return report, err
	}
	for _, peer := range peers {
		if !peer.running() {
			report.trouble = append(report.trouble, fmt.Sprintf("%s is %s", describe(peer.Server), peer.State))
		} else if fault := diagnose(peer); fault != "" {
			report.trouble = append(report.trouble, describe(peer.Server)+" "+fault)
		}
	}
	return report, nil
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
