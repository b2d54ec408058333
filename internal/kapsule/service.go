// Package kapsule is what we do to Scaleway's Kapsule pools and nodes.
package kapsule

import (
	"context"
	"errors"
	"fmt"
	"slices"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// Cluster locates a Kapsule cluster.
type Cluster struct {
	Region scw.Region
	ID     string
}

func (c Cluster) String() string { return string(c.Region) + "/" + c.ID }

// ParseCluster reads a cluster ID. A bare one is in the given region.
func ParseCluster(text string, region scw.Region) (Cluster, error) {
	id, err := scaleway.ParseID(text)
	if id.Locality != "" {
		region = id.Region()
	}
	return Cluster{Region: region, ID: id.UUID}, err
}

// Service holds the reads that all Kapsule resources of a run share.
type Service struct {
	client      *scaleway.Client
	api         *k8s.API
	waiter      cloudapi.Waiter
	clusters    *cloudapi.Shared[Cluster, *k8s.Cluster]
	regions     *cloudapi.Shared[scw.Region, []*k8s.Cluster]
	pools       *cloudapi.Shared[Cluster, []*k8s.Pool]
	nodes       *cloudapi.Shared[Cluster, []*k8s.Node]
	versions    *cloudapi.Shared[scw.Region, []*k8s.Version]
	offers      *cloudapi.Shared[scw.Region, []*k8s.ClusterType]
	addresses   *cloudapi.Shared[scaleway.Network, map[string]string]
	kubeconfigs *cloudapi.Shared[Cluster, string]
	made        cloudapi.Made
}

// New makes no request.
func New(client *scaleway.Client) *Service {
	s := &Service{client: client, api: k8s.NewAPI(client.SDK), waiter: client.Waiter}
	s.clusters = cloudapi.NewShared(s.getCluster)
	s.regions = cloudapi.NewShared(s.listClusters)
	s.pools = cloudapi.NewShared(s.listPools)
	s.nodes = cloudapi.NewShared(s.listNodes)
	s.versions = cloudapi.NewShared(s.listVersions)
	s.offers = cloudapi.NewShared(s.listOffers)
	s.addresses = cloudapi.NewShared(s.listPrivateAddresses)
	s.kubeconfigs = cloudapi.NewShared(s.getKubeconfig)
	return s
}

// Pools gives the run's shared list of a cluster's pools, as the API has them.
func (s *Service) Pools(ctx context.Context, cluster Cluster) ([]*k8s.Pool, error) {
	return s.pools.Get(ctx, cluster)
}

// Cluster gives the run's shared read of a cluster.
func (s *Service) Cluster(ctx context.Context, cluster Cluster) (*k8s.Cluster, error) {
	return s.clusters.Get(ctx, cluster)
}

// wrote must follow every write in a cluster.
func (s *Service) wrote(cluster Cluster) {
	s.clusters.Invalidate(cluster)
	s.pools.Invalidate(cluster)
	s.nodes.Invalidate(cluster)
}

func (s *Service) getCluster(ctx context.Context, cluster Cluster) (*k8s.Cluster, error) {
	operation := "read cluster " + cluster.String()
	got, err := scaleway.Call(ctx, operation, s.api.GetCluster, &k8s.GetClusterRequest{Region: cluster.Region, ClusterID: cluster.ID})
	if err == nil && got.ID != cluster.ID {
		return nil, cloudapi.WrongObject(operation)
	}
	return got, err
}

// errClusterGone is wrapped by the error of a list whose cluster has been deleted.
var errClusterGone = errors.New("the cluster does not exist; check its ID and region")

// explainMissingList turns the 404 of a list under a cluster into errClusterGone, if the cluster really is gone.
// A 403 is not considered: a key of another project gets one for a cluster that its own lists omit.
func (s *Service) explainMissingList(ctx context.Context, cluster Cluster, listErr error) error {
	if !cloudapi.IsNotFound(listErr) {
		return listErr
	}
	err := cloudapi.Object[k8s.Cluster]{
		Name: "cluster " + cluster.String(),
		Read: func(ctx context.Context) (*k8s.Cluster, error) { return s.getCluster(ctx, cluster) },
		Listed: func(ctx context.Context) (bool, error) {
			clusters, err := s.regions.Fresh(ctx, cluster.Region)
			return slices.ContainsFunc(clusters, func(c *k8s.Cluster) bool { return c.ID == cluster.ID }), err
		},
	}.IgnoreIfGone(ctx, s.waiter, listErr)
	switch {
	case err == nil:
		return fmt.Errorf("%w: %w", listErr, errClusterGone)
	case errors.Is(err, listErr):
		return listErr
	}
	return fmt.Errorf("%w; %w", listErr, err)
}

// emptyIfClusterGone is for callers to which a deleted cluster is one with no pools and no nodes.
func emptyIfClusterGone[T any](items []T, err error) ([]T, error) {
	if errors.Is(err, errClusterGone) {
		return nil, nil
	}
	return items, err
}

func (s *Service) listClusters(ctx context.Context, region scw.Region) ([]*k8s.Cluster, error) {
	return scaleway.List(ctx, "list the clusters of "+region.String(), s.api.ListClusters,
		func(page *int32, size *uint32) *k8s.ListClustersRequest {
			return &k8s.ListClustersRequest{Region: region, Page: page, PageSize: size}
		},
		func(r *k8s.ListClustersResponse) ([]*k8s.Cluster, int) { return r.Clusters, int(r.TotalCount) },
		func(cluster *k8s.Cluster) string { return cluster.ID })
}

func (s *Service) listPools(ctx context.Context, cluster Cluster) ([]*k8s.Pool, error) {
	pools, err := scaleway.List(ctx, "list the pools of cluster "+cluster.String(), s.api.ListPools,
		func(page *int32, size *uint32) *k8s.ListPoolsRequest {
			return &k8s.ListPoolsRequest{Region: cluster.Region, ClusterID: cluster.ID, Page: page, PageSize: size}
		},
		func(r *k8s.ListPoolsResponse) ([]*k8s.Pool, int) { return r.Pools, int(r.TotalCount) },
		func(pool *k8s.Pool) string { return pool.ID })
	return pools, s.explainMissingList(ctx, cluster, err)
}

func (s *Service) listNodes(ctx context.Context, cluster Cluster) ([]*k8s.Node, error) {
	nodes, err := scaleway.List(ctx, "list the nodes of cluster "+cluster.String(), s.api.ListNodes,
		func(page *int32, size *uint32) *k8s.ListNodesRequest {
			return &k8s.ListNodesRequest{Region: cluster.Region, ClusterID: cluster.ID, Page: page, PageSize: size}
		},
		func(r *k8s.ListNodesResponse) ([]*k8s.Node, int) { return r.Nodes, int(r.TotalCount) },
		func(node *k8s.Node) string { return node.ID })
	return nodes, s.explainMissingList(ctx, cluster, err)
}

// readPool asks for one pool by its ID. It returns nil for one in the state "deleted".
func (s *Service) readPool(ctx context.Context, region scw.Region, id string) (*k8s.Pool, error) {
	operation := fmt.Sprintf("read pool %s/%s", region, id)
	pool, err := scaleway.Call(ctx, operation, s.api.GetPool, &k8s.GetPoolRequest{Region: region, PoolID: id})
	switch {
	case err != nil || pool.Status == k8s.PoolStatusDeleted:
		return nil, err
	case pool.ID != id:
		return nil, cloudapi.WrongObject(operation)
	}
	return pool, nil
}

// getPool reads one pool past any cache. It returns nil for a pool that is gone.
func (s *Service) getPool(ctx context.Context, cluster Cluster, id string) (*k8s.Pool, error) {
	return cloudapi.Object[k8s.Pool]{
		Name: fmt.Sprintf("pool %s/%s", cluster.Region, id), JustMade: s.made.Recently(id),
		Read: func(ctx context.Context) (*k8s.Pool, error) { return s.readPool(ctx, cluster.Region, id) },
		Listed: func(ctx context.Context) (bool, error) {
			pools, err := emptyIfClusterGone(s.pools.Fresh(ctx, cluster))
			return slices.ContainsFunc(pools, func(p *k8s.Pool) bool { return p.ID == id && p.Status != k8s.PoolStatusDeleted }), err
		},
	}.Find(ctx, s.waiter)
}

func (s *Service) node(cluster Cluster, id string) cloudapi.Object[k8s.Node] {
	name := fmt.Sprintf("node %s/%s", cluster.Region, id)
	return cloudapi.Object[k8s.Node]{
		Name: name,
		Read: func(ctx context.Context) (*k8s.Node, error) {
			node, err := scaleway.Call(ctx, "read "+name, s.api.GetNode, &k8s.GetNodeRequest{Region: cluster.Region, NodeID: id})
			switch {
			case err != nil || node.Status == k8s.NodeStatusDeleted:
				return nil, err
			case node.ID != id:
				return nil, cloudapi.WrongObject("read " + name)
			}
			return node, nil
		},
		Listed: func(ctx context.Context) (bool, error) {
			nodes, err := emptyIfClusterGone(s.nodes.Fresh(ctx, cluster))
			return slices.ContainsFunc(nodes, func(n *k8s.Node) bool { return n.ID == id && n.Status != k8s.NodeStatusDeleted }), err
		},
	}
}

// getNode reads one node past any cache. It returns nil for a node that is gone.
func (s *Service) getNode(ctx context.Context, cluster Cluster, id string) (*k8s.Node, error) {
	return s.node(cluster, id).Find(ctx, s.waiter)
}

// awaitCluster waits while the cluster is in one of the passing states.
func (s *Service) awaitCluster(ctx context.Context, cluster Cluster, passing ...k8s.ClusterStatus) (*k8s.Cluster, error) {
	var got *k8s.Cluster
	err := s.waiter.Until(ctx, func(ctx context.Context) (pending string, err error) {
		if got, err = s.clusters.Fresh(ctx, cluster); err != nil {
			return "", err
		}
		if got.Status == k8s.ClusterStatusLocked || got.Status == k8s.ClusterStatusDeleting || got.Status == k8s.ClusterStatusDeleted {
			return "", fmt.Errorf("cluster %s is %s", cluster, got.Status)
		}
		for _, status := range passing {
			if got.Status == status {
				pending = fmt.Sprintf("cluster %s, which is %s", cluster, status)
			}
		}
		return pending, nil
	})
	return got, err
}
