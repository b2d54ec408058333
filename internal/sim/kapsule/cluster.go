package kapsule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// Cluster is a cluster as the API shows it.
type Cluster struct {
	Region           string    `json:"region"`
	ID               string    `json:"id"`
	OrganizationID   string    `json:"organization_id"`
	ProjectID        string    `json:"project_id"`
	CreatedAt        time.Time `json:"created_at"`
	UpdatedAt        time.Time `json:"updated_at"`
	Type             string    `json:"type"`
	Status           string    `json:"status"`
	Version          string    `json:"version"`
	CNI              string    `json:"cni"`
	URL              string    `json:"cluster_url"`
	DNSWildcard      string    `json:"dns_wildcard"`
	UpgradeAvailable bool      `json:"upgrade_available"`
	PrivateNetworkID *string   `json:"private_network_id"`
	CommitmentEndsAt time.Time `json:"commitment_ends_at"`
	ACLAvailable     bool      `json:"acl_available"`
	IAMNodesGroupID  string    `json:"iam_nodes_group_id"`
	PodCIDR          string    `json:"pod_cidr"`
	ServiceCIDR      string    `json:"service_cidr"`
	ServiceDNSIP     string    `json:"service_dns_ip"`
	ClusterSettings
}

type cluster struct {
	Cluster
	kind    clusterType
	fixture bool
	// starting is true while the first pool brings a shared control plane up.
	starting bool
	// changes tells a transition whether a later one has overtaken it.
	changes int
	// upgradesUnderWay tells an upgrade from a change of settings, since both show as updating.
	upgradesUnderWay int
	// acl is nil until SetAllowedRanges replaces the default rule.
	acl []aclRule
}

type createClusterRequest struct {
	ProjectID        string              `json:"project_id"`
	Type             string              `json:"type"`
	Version          string              `json:"version"`
	CNI              string              `json:"cni"`
	PrivateNetworkID *string             `json:"private_network_id"`
	PodCIDR          string              `json:"pod_cidr"`
	ServiceCIDR      string              `json:"service_cidr"`
	ServiceDNSIP     string              `json:"service_dns_ip"`
	Pools            []createPoolRequest `json:"pools"`
}

func (k *Kapsule) onCluster(h func(*core.Request, *cluster) (any, error)) core.Handler {
	return func(r *core.Request) (any, error) {
		c := k.clusters.Get(r.ID())
		if c == nil || c.Region != r.Region() {
			return nil, core.NotFound("cluster", r.ID())
		}
		return h(r, c)
	}
}

func (k *Kapsule) listClusters(r *core.Request) (any, error) {
	differs := func(filter, value string) bool { return r.Query.Get(filter) != "" && r.Query.Get(filter) != value }
	matching := slices.DeleteFunc(k.clusters.Listed(), func(c *cluster) bool {
		return c.Region != r.Region() || differs("project_id", c.ProjectID) || differs("organization_id", c.OrganizationID) ||
			differs("type", c.Type) || differs("version", c.Version) || differs("private_network_id", text(c.PrivateNetworkID))
	})
	clusters, total, err := page(r, matching, func(c *cluster) sortable {
		return sortable{c.Name, c.Status, c.Version, c.CreatedAt, c.UpdatedAt}
	})
	return struct {
		Total    int        `json:"total_count"`
		Clusters []*cluster `json:"clusters"`
	}{total, clusters}, err
}

func (k *Kapsule) newCluster(id, region string, req createClusterRequest) (*cluster, error) {
	types := clusterTypes()
	i := slices.IndexFunc(types, func(t clusterType) bool { return t.Name == cmp.Or(req.Type, "kapsule") })
	if i < 0 {
		return nil, core.Invalid("type", "unknown cluster type %s", req.Type)
	}
	now := k.world.Stamp()
	c := &cluster{kind: types[i], Cluster: Cluster{
		Region: region, ID: id, OrganizationID: core.OrganizationID, ProjectID: cmp.Or(req.ProjectID, core.ProjectID),
		CreatedAt: now, UpdatedAt: now, CommitmentEndsAt: now,
		Type: types[i].Name, CNI: req.CNI, PrivateNetworkID: req.PrivateNetworkID, ACLAvailable: true,
		URL:         fmt.Sprintf("https://%s.api.k8s.%s.scw.cloud:6443", id, region),
		DNSWildcard: fmt.Sprintf("*.%s.nodes.k8s.%s.scw.cloud", id, region),
		PodCIDR:     cmp.Or(req.PodCIDR, "100.64.0.0/15"), ServiceCIDR: cmp.Or(req.ServiceCIDR, "10.32.0.0/20"),
		ServiceDNSIP:    cmp.Or(req.ServiceDNSIP, "10.32.0.10"),
		ClusterSettings: defaultSettings(),
	}}
	k.setVersion(c, req.Version)
	return c, nil
}

func (k *Kapsule) setVersion(c *cluster, name string) {
	c.Version = name
	c.UpgradeAvailable = len(k.upgrades(c)) > 0
}

func (k *Kapsule) createCluster(r *core.Request) (any, error) {
	var req createClusterRequest
	if err := r.Decode(&req); err != nil {
		return nil, err
	}
	v, offered := findVersion(k.versions, req.Version)
	if !offered {
		return nil, core.Invalid("version", "version %q is not available", req.Version)
	}
	if !k.world.Now().Before(v.DeprecatedAt) {
		return nil, core.Invalid("version", "version %s is deprecated", req.Version)
	}
	if !slices.Contains(v.CNIs, req.CNI) {
		return nil, core.Invalid("cni", "must be one of %s", strings.Join(v.CNIs, ", "))
	}
	c, err := k.newCluster(k.world.NewID(), r.Region(), req)
	if err != nil {
		return nil, err
	}
	if c.ClusterSettings, err = c.patched(r); err != nil {
		return nil, err
	}
	if c.Name == "" {
		return nil, core.Required("name")
	}
	k.clusters.Add(c.ID, c)
	k.busyCluster(c, StatusCreating, clusterCreateTime)
	for _, config := range req.Pools {
		if _, err := k.addPool(c, config); err != nil {
			k.removeCluster(c)
			return nil, err
		}
	}
	return c, nil
}

// busyCluster shows a status for a while, and then lets the cluster rest.
func (k *Kapsule) busyCluster(c *cluster, status string, d time.Duration) {
	c.Status, c.UpdatedAt = status, k.world.Stamp()
	c.changes++
	change := c.changes
	k.world.After(d, func() {
		if c.changes == change {
			k.restCluster(c)
		}
	})
}

func (k *Kapsule) restCluster(c *cluster) {
	c.Status = StatusReady
	if !c.kind.Dedicated && len(k.poolsOf(c)) == 0 {
		c.Status = StatusPoolRequired
	}
}

// startControlPlane holds the nodes of a shared control plane back until it is up.
func (k *Kapsule) startControlPlane(c *cluster) {
	c.starting = true
	k.busyCluster(c, StatusCreating, controlPlaneTime)
	k.world.After(controlPlaneTime, func() {
		c.starting = false
		for _, p := range k.poolsOf(c) {
			k.reconcile(p)
		}
	})
}

func (k *Kapsule) clusterTakesWrites(c *cluster) error {
	switch c.Status {
	case StatusLocked:
		return core.Locked("cluster", c.ID)
	case StatusDeleting:
		return k.world.Refuse(core.Refusal{Resource: "cluster", ID: c.ID, State: c.Status, Help: "the cluster is being deleted"})
	}
	return nil
}

func (k *Kapsule) updateCluster(r *core.Request, c *cluster) (any, error) {
	settings, err := c.patched(r)
	if err := cmp.Or(err, k.clusterTakesWrites(c)); err != nil {
		return nil, err
	}
	c.ClusterSettings = settings
	k.busyCluster(c, StatusUpdating, clusterUpdateTime)
	return c, nil
}

func (k *Kapsule) upgradeCluster(r *core.Request, c *cluster) (any, error) {
	var req struct {
		Version      string `json:"version"`
		UpgradePools bool   `json:"upgrade_pools"`
	}
	if err := cmp.Or(r.Decode(&req), k.clusterTakesWrites(c)); err != nil {
		return nil, err
	}
	if _, ok := findVersion(k.upgrades(c), req.Version); !ok {
		return nil, core.Invalid("version", "the cluster cannot be upgraded to %q", req.Version)
	}
	k.startClusterUpgrade(c, req.Version, req.UpgradePools)
	return c, nil
}

func (k *Kapsule) startClusterUpgrade(c *cluster, version string, withPools bool) {
	k.setVersion(c, version)
	k.busyCluster(c, StatusUpdating, clusterUpdateTime)
	c.upgradesUnderWay++
	k.world.After(clusterUpdateTime, func() { c.upgradesUnderWay-- })
	for _, p := range k.poolsOf(c) {
		if withPools && p.Status != StatusDeleting {
			k.startUpgrade(p)
		}
	}
}

func (k *Kapsule) deleteCluster(_ *core.Request, c *cluster) (any, error) {
	c.Status = StatusDeleting
	c.changes++
	wait := clusterDeleteTime
	for _, p := range k.poolsOf(c) {
		k.startPoolDeletion(p, ClusterDeleted)
		wait = poolDeleteTime + clusterDeleteTime
	}
	k.world.After(wait, func() { k.removeCluster(c) })
	return c, nil
}

func (k *Kapsule) removeCluster(c *cluster) {
	c.Status = StatusDeleting
	for _, p := range k.poolsOf(c) {
		k.startPoolDeletion(p, ClusterDeleted)
		k.removePool(p)
	}
	k.clusters.Delete(c.ID)
}

// file is how the API sends a download.
type file struct {
	Name        string `json:"name"`
	ContentType string `json:"content_type"`
	Content     []byte `json:"content"`
}

func text(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
