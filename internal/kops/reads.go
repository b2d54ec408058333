package kops

import (
	"context"
	"strings"

	iam "github.com/scaleway/scaleway-sdk-go/api/iam/v1alpha1"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// confirm reads each listed object directly, and leaves out those that are gone.
func confirm[Listed, T any](listed []Listed, read func(Listed) (*T, error)) ([]*T, error) {
	var live []*T
	for _, item := range listed {
		object, err := read(item)
		if err != nil {
			return nil, err
		}
		if object != nil {
			live = append(live, object)
		}
	}
	return live, nil
}

func (s *Service) listServers(ctx context.Context, scope Scope) ([]*instance.Server, error) {
	servers, err := scaleway.List(ctx, scope.listing("servers"), s.Instance.ListServers,
		func(page *int32, size *uint32) *instance.ListServersRequest {
			return &instance.ListServersRequest{Zone: scope.Zone, Project: scope.projectFilter(), Page: page, PerPage: size}
		},
		func(r *instance.ListServersResponse) ([]*instance.Server, int) { return r.Servers, int(r.TotalCount) },
		func(server *instance.Server) string { return server.ID })
	return pick.Where(servers, func(server *instance.Server) bool { return scope.covers(server.Project) }), err
}

// ClusterServers gives the servers with the cluster's tag, except Kapsule nodes.
func (s *Service) ClusterServers(ctx context.Context, cluster Cluster, freshness cloudapi.Freshness) ([]*instance.Server, error) {
	servers, err := s.Servers.Read(ctx, cluster.Scope, freshness)
	return pick.Where(servers, func(server *instance.Server) bool {
		return ParseTags(server.Tags).In(cluster.Name) && !IsKapsuleNode(server.Tags)
	}), err
}

// Server reads one server past any cache. It gives nil for one that is gone.
func (s *Service) Server(ctx context.Context, at Lookup) (*instance.Server, error) {
	return s.ServerObject(at).Find(ctx, s.Waiter)
}

// RoleOf gives a server's role. kops 1.26 told the control plane only by name.
func RoleOf(server *instance.Server) Role {
	id := ParseTags(server.Tags)
	if id.Role == "" && strings.HasSuffix(server.Name, ".masters."+id.Cluster) {
		return RoleControlPlane
	}
	return id.Role.OrNode()
}

// PublicAddress gives a server's first public IPv4 address, or "". A dynamic one exists only while it runs.
func PublicAddress(server *instance.Server) string {
	for _, ip := range server.PublicIPs {
		if ip.Address.To4() != nil {
			return ip.Address.String()
		}
	}
	return ""
}

func (s *Service) listAddresses(ctx context.Context, scope Scope) ([]*instance.IP, error) {
	ips, err := scaleway.List(ctx, scope.listing("flexible addresses"), s.Instance.ListIPs,
		func(page *int32, size *uint32) *instance.ListIPsRequest {
			return &instance.ListIPsRequest{Zone: scope.Zone, Project: scope.projectFilter(), Page: page, PerPage: size}
		},
		func(r *instance.ListIPsResponse) ([]*instance.IP, int) { return r.IPs, int(r.TotalCount) },
		func(ip *instance.IP) string { return ip.ID })
	return pick.Where(ips, func(ip *instance.IP) bool { return scope.covers(ip.Project) }), err
}

// Address reads one flexible address past any cache. It gives nil for one that is gone.
func (s *Service) Address(ctx context.Context, at Lookup) (*instance.IP, error) {
	return s.AddressObject(at).Find(ctx, s.Waiter)
}

func (s *Service) listPrivateAddresses(ctx context.Context, network scaleway.Network) (map[string]string, error) {
	ips, err := s.client.PrivateAddresses(ctx, network)
	byNIC := map[string]string{}
	for _, ip := range ips {
		byNIC[ip.Resource.ID] = ip.Address.IP.String()
	}
	return byNIC, err
}

func (s *Service) listKeys(ctx context.Context, project string) ([]*iam.SSHKey, error) {
	scope, operation := Scope{ProjectID: project}, "list the SSH keys"
	if project != "" {
		operation += " of project " + project
	}
	keys, err := scaleway.List(ctx, operation, s.iam.ListSSHKeys,
		func(page *int32, size *uint32) *iam.ListSSHKeysRequest {
			return &iam.ListSSHKeysRequest{ProjectID: scope.projectFilter(), Page: page, PageSize: size}
		},
		func(r *iam.ListSSHKeysResponse) ([]*iam.SSHKey, int) { return r.SSHKeys, int(r.TotalCount) },
		func(key *iam.SSHKey) string { return key.ID })
	return pick.Where(keys, func(key *iam.SSHKey) bool { return scope.covers(key.ProjectID) }), err
}
