package kops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// BalancerRef locates a balancer.
func BalancerRef(balancer *lb.LB) Ref { return Ref{Zone: balancer.Zone, ID: balancer.ID} }

func describeBalancer(balancer *lb.LB) string {
	return fmt.Sprintf("load balancer %q (%s)", balancer.Name, BalancerRef(balancer))
}

// Leaving reports a balancer that is being deleted.
func Leaving(balancer *lb.LB) bool {
	return balancer.Status == lb.LBStatusToDelete || balancer.Status == lb.LBStatusDeleting
}

// sellsBalancers is false only for a zone that the SDK knows and that has none, so a new zone needs no release.
func (s *Service) sellsBalancers(zone scw.Zone) bool {
	return !zone.Exists() || slices.Contains(s.lb.Zones(), zone)
}

func (s *Service) listBalancers(ctx context.Context, scope Scope) ([]*lb.LB, error) {
	balancers, err := scaleway.List(ctx, scope.listing("load balancers"), s.lb.ListLBs,
		func(page *int32, size *uint32) *lb.ZonedAPIListLBsRequest {
			return &lb.ZonedAPIListLBsRequest{Zone: scope.Zone, ProjectID: scope.projectFilter(), Page: page, PageSize: size}
		},
		func(r *lb.ListLBsResponse) ([]*lb.LB, int) { return r.LBs, int(r.TotalCount) },
		func(balancer *lb.LB) string { return balancer.ID })
	balancers = pick.Where(balancers, func(balancer *lb.LB) bool { return scope.covers(balancer.ProjectID) })
	return balancers, s.unlessUnsold(scope.Zone, err)
}

func (s *Service) listBalancerIPs(ctx context.Context, scope Scope) ([]*lb.IP, error) {
	ips, err := scaleway.List(ctx, scope.listing("load balancer addresses"), s.lb.ListIPs,
		func(page *int32, size *uint32) *lb.ZonedAPIListIPsRequest {
			return &lb.ZonedAPIListIPsRequest{Zone: scope.Zone, ProjectID: scope.projectFilter(), Page: page, PageSize: size}
		},
		func(r *lb.ListIPsResponse) ([]*lb.IP, int) { return r.IPs, int(r.TotalCount) },
		func(ip *lb.IP) string { return ip.ID })
	return pick.Where(ips, func(ip *lb.IP) bool { return scope.covers(ip.ProjectID) }), s.unlessUnsold(scope.Zone, err)
}

// unlessUnsold drops the refusal of a list in a zone that has no load balancers.
func (s *Service) unlessUnsold(zone scw.Zone, err error) error {
	if !s.sellsBalancers(zone) && (IsRefusal(err) || cloudapi.IsNotFound(err)) {
		return nil
	}
	return err
}

// ClusterBalancers gives the cluster's API load balancers: those with exactly its tag and
// kops's name or role. The tag alone is not enough, since a Service's balancer may bear it.
func (s *Service) ClusterBalancers(ctx context.Context, cluster Cluster, freshness cloudapi.Freshness) ([]*lb.LB, error) {
	balancers, err := s.Balancers.Read(ctx, cluster.Scope, freshness)
	return pick.Where(balancers, func(balancer *lb.LB) bool { return isAPIBalancer(balancer, cluster.Name) }), err
}

func isAPIBalancer(balancer *lb.LB, cluster string) bool {
	id := ParseTags(balancer.Tags)
	return id.In(cluster) && (balancer.Name == BalancerName(cluster) || id.Role == RoleControlPlane)
}

// Balancer reads one balancer past any cache. It gives nil for one that is gone.
func (s *Service) Balancer(ctx context.Context, at Lookup) (*lb.LB, error) {
	return s.balancerObject(at).Find(ctx, s.Waiter)
}

// ignoreIfBalancerGone drops the error of a list under a balancer that is gone, which leaves that list empty.
func (s *Service) ignoreIfBalancerGone(ctx context.Context, ref Ref, listErr error) error {
	return s.balancerObject(ref.InAnyProject()).IgnoreIfGone(ctx, s.Waiter, listErr)
}

// balancerPending names a passing state, in which the balancer may refuse writes.
// In a state that we do not know, the write is tried and the API decides.
func balancerPending(balancer *lb.LB) (string, error) {
	switch balancer.Status {
	case lb.LBStatusToCreate, lb.LBStatusCreating, lb.LBStatusPending, lb.LBStatusMigrating:
		return fmt.Sprintf("%s, which is %s", describeBalancer(balancer), balancer.Status), nil
	case lb.LBStatusLocked:
		return "", fmt.Errorf("%s is locked by Scaleway; ask its support to unlock it", describeBalancer(balancer))
	default:
		return "", nil
	}
}

// awaitBalancer waits until a balancer takes writes. It gives nil for one that is gone or being deleted.
func (s *Service) awaitBalancer(ctx context.Context, ref Ref) (balancer *lb.LB, err error) {
	err = s.Waiter.Until(ctx, func(ctx context.Context) (pending string, err error) {
		balancer, err = s.Balancer(ctx, ref.InAnyProject())
		if balancer == nil || Leaving(balancer) {
			balancer = nil
			return "", err
		}
		return balancerPending(balancer)
	})
	return balancer, err
}

func (s *Service) listBackends(ctx context.Context, ref Ref) ([]*lb.Backend, error) {
	backends, err := scaleway.List(ctx, "list the backends of load balancer "+ref.String(), s.lb.ListBackends,
		func(page *int32, size *uint32) *lb.ZonedAPIListBackendsRequest {
			return &lb.ZonedAPIListBackendsRequest{Zone: ref.Zone, LBID: ref.ID, Page: page, PageSize: size}
		},
		func(r *lb.ListBackendsResponse) ([]*lb.Backend, int) { return r.Backends, int(r.TotalCount) },
		func(backend *lb.Backend) string { return backend.ID })
	return backends, s.ignoreIfBalancerGone(ctx, ref, err)
}

func (s *Service) listFrontends(ctx context.Context, ref Ref) ([]*lb.Frontend, error) {
	frontends, err := scaleway.List(ctx, "list the frontends of load balancer "+ref.String(), s.lb.ListFrontends,
		func(page *int32, size *uint32) *lb.ZonedAPIListFrontendsRequest {
			return &lb.ZonedAPIListFrontendsRequest{Zone: ref.Zone, LBID: ref.ID, Page: page, PageSize: size}
		},
		func(r *lb.ListFrontendsResponse) ([]*lb.Frontend, int) { return r.Frontends, int(r.TotalCount) },
		func(frontend *lb.Frontend) string { return frontend.ID })
	return frontends, s.ignoreIfBalancerGone(ctx, ref, err)
}

func (s *Service) listAttachments(ctx context.Context, ref Ref) ([]*lb.PrivateNetwork, error) {
	attachments, err := scaleway.List(ctx, "list the private networks of load balancer "+ref.String(), s.lb.ListLBPrivateNetworks,
		func(page *int32, size *uint32) *lb.ZonedAPIListLBPrivateNetworksRequest {
			return &lb.ZonedAPIListLBPrivateNetworksRequest{Zone: ref.Zone, LBID: ref.ID, Page: page, PageSize: size}
		},
		func(r *lb.ListLBPrivateNetworksResponse) ([]*lb.PrivateNetwork, int) {
			return r.PrivateNetwork, int(r.TotalCount)
		},
		func(attachment *lb.PrivateNetwork) string { return attachment.PrivateNetworkID })
	return attachments, s.ignoreIfBalancerGone(ctx, ref, err)
}

// BalancerNetworks gives the IDs of a balancer's private networks. A cached read of one that has none makes no request.
func (s *Service) BalancerNetworks(ctx context.Context, balancer *lb.LB, freshness cloudapi.Freshness) ([]string, error) {
	if balancer.PrivateNetworkCount == 0 && freshness == cloudapi.Cached {
		return nil, nil
	}
	attachments, err := s.attachments.Read(ctx, BalancerRef(balancer), freshness)
	var ids []string
	for _, attachment := range attachments {
		ids = append(ids, attachment.PrivateNetworkID)
	}
	return ids, err
}

func (s *Service) listHealth(ctx context.Context, ref Ref) ([]*lb.BackendServerStats, error) {
	stats, err := scaleway.List(ctx, "read the health checks of load balancer "+ref.String(), s.lb.ListBackendStats,
		func(page *int32, size *uint32) *lb.ZonedAPIListBackendStatsRequest {
			return &lb.ZonedAPIListBackendStatsRequest{Zone: ref.Zone, LBID: ref.ID, Page: page, PageSize: size}
		},
		func(r *lb.ListBackendStatsResponse) ([]*lb.BackendServerStats, int) {
			return r.BackendServersStats, int(r.TotalCount)
		},
		func(row *lb.BackendServerStats) string {
			return strings.Join([]string{row.InstanceID, row.BackendID, row.IP}, "/")
		})
	return stats, s.ignoreIfBalancerGone(ctx, ref, err)
}

// BackendHealth says of each address in a balancer whether it passes the check
// of every backend that holds it. The read is fresh, and shared between waiters.
func (s *Service) BackendHealth(ctx context.Context, balancer Ref) (map[string]bool, error) {
	stats, err := s.health.Fresh(ctx, balancer)
	healthy := map[string]bool{}
	for _, row := range stats {
		passes := row.LastHealthCheckStatus == lb.BackendServerStatsHealthCheckStatusPassed ||
			row.LastHealthCheckStatus == lb.BackendServerStatsHealthCheckStatusCondpass
		soFar, seen := healthy[row.IP]
		healthy[row.IP] = passes && row.ServerState == lb.BackendServerStatsServerStateRunning && (soFar || !seen)
	}
	return healthy, err
}

// BalancerIP gives a balancer's public IPv4 address. Its fields are empty if there is none.
func BalancerIP(balancer *lb.LB) lb.IP {
	for _, ip := range balancer.IP {
		if !strings.Contains(ip.IPAddress, ":") {
			return *ip
		}
	}
	return lb.IP{}
}

// PoolOf gives the addresses that are in any of the backends, sorted. It is never nil.
func PoolOf(backends []*lb.Backend) []string {
	var pool []string
	for _, backend := range backends {
		pool = append(pool, backend.Pool...)
	}
	return append([]string{}, sortedSet(pool)...)
}
