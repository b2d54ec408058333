package kapsule

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// Node is one node as users see it. Empty means that the API did not say.
type Node struct {
	ID, Name, ProviderID   string
	Pool                   *Pool
	Status                 k8s.NodeStatus
	ErrorMessage           string
	PublicIPv4, PublicIPv6 string
	CreatedAt, UpdatedAt   time.Time
}

// AutoscalerStatus is how cluster-autoscaler classes the node; empty for a state that it treats as an error.
func (n Node) AutoscalerStatus() string {
	switch n.Status {
	case k8s.NodeStatusReady:
		return "running"
	case k8s.NodeStatusDeleting:
		return "deleting"
	case k8s.NodeStatusCreating, k8s.NodeStatusStarting, k8s.NodeStatusRegistering, k8s.NodeStatusNotReady,
		k8s.NodeStatusUpgrading, k8s.NodeStatusRebooting, k8s.NodeStatusCreationError:
		return "creating"
	}
	return ""
}

// Nodes lists a cluster's nodes, oldest first; those of one pool when poolID is set.
func (s *Service) Nodes(ctx context.Context, cluster Cluster, poolID string) ([]Node, error) {
	listed, err := s.pools.Get(ctx, cluster)
	if err != nil {
		return nil, err
	}
	pools := map[string]*Pool{}
	for _, p := range listed {
		pools[p.ID] = poolFrom(cluster, p)
	}
	if poolID != "" && pools[poolID] == nil {
		pool, err := s.getPool(ctx, cluster, poolID)
		if err != nil {
			return nil, err
		}
		if pool == nil || pool.ClusterID != cluster.ID {
			return nil, fmt.Errorf("cluster %s has no pool %s", cluster, poolID)
		}
		pools[poolID] = poolFrom(cluster, pool)
	}
	all, err := s.nodes.Get(ctx, cluster)
	if err != nil {
		return nil, err
	}
	var nodes []Node
	for _, n := range all {
		if poolID != "" && n.PoolID != poolID {
			continue
		}
		nodes = append(nodes, Node{
			ID: n.ID, Name: n.Name, ProviderID: n.ProviderID, Pool: cmp.Or(pools[n.PoolID], &Pool{ID: n.PoolID}),
			Status: n.Status, ErrorMessage: pick.Value(n.ErrorMessage), CreatedAt: pick.Value(n.CreatedAt), UpdatedAt: pick.Value(n.UpdatedAt),
			PublicIPv4: address(n.PublicIPV4), PublicIPv6: address(n.PublicIPV6), //nolint:staticcheck // deprecated, and the API has no successor
		})
	}
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return nodes, nil
}

// address exists because the SDK decodes "" to an address that prints as "<nil>".
func address(ip *net.IP) string {
	if len(pick.Value(ip)) == 0 {
		return ""
	}
	return ip.String()
}

// PrivateAddress gives a node's private IPv4 address, if any, from one shared list per network.
func (s *Service) PrivateAddress(ctx context.Context, at Cluster, node Node) (string, error) {
	cluster, err := s.clusters.Get(ctx, at)
	if err != nil {
		return "", err
	}
	id := cmp.Or(node.Pool.PrivateNetworkID, pick.Value(cluster.PrivateNetworkID))
	if id == "" {
		return "", nil
	}
	byName, err := s.addresses.Get(ctx, scaleway.Network{Region: at.Region, ID: id})
	return byName[node.Name], err
}

// listPrivateAddresses is by node name, which each NIC's address bears.
func (s *Service) listPrivateAddresses(ctx context.Context, network scaleway.Network) (map[string]string, error) {
	ips, err := s.client.PrivateAddresses(ctx, network)
	byName := map[string]string{}
	for _, ip := range ips {
		byName[pick.Value(ip.Resource.Name)] = ip.Address.IP.String()
	}
	return byName, err
}
