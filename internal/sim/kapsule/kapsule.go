// Package kapsule simulates Scaleway's Kubernetes API: clusters, pools, nodes and their autoscaler.
package kapsule

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// The cluster that the simulator starts with: ready, with no pool and room for 500 nodes.
const (
	ClusterID      = "11111111-1111-4111-8111-111111111111"
	ClusterRegion  = "fr-par"
	ClusterVersion = "1.35.3"
	// NextVersion is the one that a cluster at ClusterVersion can upgrade to.
	NextVersion = "1.36.1"
)

// Kinds in the inventory.
const (
	KindCluster core.Kind = "kapsule_cluster"
	KindPool    core.Kind = "kapsule_pool"
	KindNode    core.Kind = "kapsule_node"
)

// Statuses that the simulator gives by itself.
const (
	StatusCreating      = "creating"
	StatusCreationError = "creation_error"
	StatusDeleting      = "deleting"
	StatusLocked        = "locked"
	StatusPoolRequired  = "pool_required"
	StatusReady         = "ready"
	StatusRebooting     = "rebooting"
	StatusScaling       = "scaling"
	StatusUpdating      = "updating"
	StatusUpgrading     = "upgrading"
	StatusWarning       = "warning"
)

// Transition times. They add up to the recorded medians: 49 s for a node, and 158 s for a cluster's first.
const (
	clusterCreateTime   = 5 * time.Second
	clusterUpdateTime   = 60 * time.Second
	clusterDeleteTime   = 5 * time.Second
	controlPlaneTime    = 81 * time.Second
	nodeListedTime      = 3 * time.Second
	nodeServerTime      = 5 * time.Second
	nodeBootTime        = 41 * time.Second
	firstNodeBootTime   = 69 * time.Second
	poolBusyTime        = 5 * time.Second
	poolDeleteTime      = 75 * time.Second
	emptyPoolDeleteTime = 15 * time.Second
	upgradeStartTime    = time.Second

	// No recording times these.
	defaultDrainTime = 15 * time.Second
	nodeDeleteTime   = 30 * time.Second
	nodeRebootTime   = 45 * time.Second
	nodePatchTime    = 45 * time.Second
	// A third party's client retries the deletion of a failing pool for 2 minutes, so this is shorter.
	giveUpTime = 90 * time.Second
)

// Kapsule is the product. Its exported methods are test controls, and take the lock.
type Kapsule struct {
	cloud   *core.Cloud
	world   *core.World
	catalog *catalog.Catalog

	clusters *core.Table[cluster]
	pools    *core.Table[pool]
	nodes    *core.Table[node]

	versions       []version
	securityGroups map[string]string
	addresses      int
	removals       []Removal
	bootRules      map[string]*BootRule
	drainTime      time.Duration
	autoscaler     Autoscaler
	requests       int
	tagsConverted  bool
	kubeconfig     []byte
	realDrains     RealDrains
}

// New adds Kapsule and its starting cluster to the cloud.
func New(cloud *core.Cloud, types *catalog.Catalog) *Kapsule {
	w := cloud.World()
	k := &Kapsule{
		cloud: cloud, world: w, catalog: types, versions: startingVersions(w.Now()),
		clusters: core.NewTable[cluster](w), pools: core.NewTable[pool](w), nodes: core.NewTable[node](w),
		securityGroups: map[string]string{}, bootRules: map[string]*BootRule{}, drainTime: defaultDrainTime,
	}
	k.route()
	k.routeControls()
	cloud.AddInventory(k.inventory)
	w.AddManagedServers(k.servers)
	w.CountUsage(k.usage)
	w.OnRequest(k.forceUpgrades)
	w.OnRequest(k.retryStarvedPools)
	w.OnRequest(k.runAutoscaler)
	if _, err := k.AddCluster(ClusterSpec{ID: ClusterID, Name: "simulated"}); err != nil {
		panic(err)
	}
	return k
}

func (k *Kapsule) route() {
	for pattern, h := range map[string]core.Handler{
		"GET /versions":        k.listVersions,
		"GET /versions/{name}": k.getVersion,
		"GET /cluster-types":   listClusterTypes,

		"GET /clusters":                         k.listClusters,
		"POST /clusters":                        k.createCluster,
		"GET /clusters/{id}":                    k.onCluster(func(_ *core.Request, c *cluster) (any, error) { return c, nil }),
		"PATCH /clusters/{id}":                  k.onCluster(k.updateCluster),
		"DELETE /clusters/{id}":                 k.onCluster(k.deleteCluster),
		"POST /clusters/{id}/upgrade":           k.onCluster(k.upgradeCluster),
		"GET /clusters/{id}/kubeconfig":         k.onCluster(k.getKubeconfig),
		"GET /clusters/{id}/acls":               k.onCluster(listACLRules),
		"GET /clusters/{id}/available-types":    k.onCluster(availableTypes),
		"GET /clusters/{id}/available-versions": k.onCluster(k.availableVersions),

		"GET /clusters/{id}/pools":           k.onCluster(k.listPools),
		"POST /clusters/{id}/pools":          k.onCluster(k.createPool),
		"GET /pools/{id}":                    k.onPool(func(_ *core.Request, p *pool) (any, error) { return k.show(p), nil }),
		"PATCH /pools/{id}":                  k.changePool(k.updatePool),
		"DELETE /pools/{id}":                 k.onPool(k.deletePool),
		"POST /pools/{id}/upgrade":           k.changePool(k.upgradePool),
		"PUT /pools/{id}/set-labels":         k.changePool(setLabels),
		"PUT /pools/{id}/set-taints":         k.changePool(setTaints),
		"PUT /pools/{id}/set-startup-taints": k.changePool(setStartupTaints),
		"GET /pools/{id}/user-data":          k.onPool(listUserData),
		"GET /pools/{id}/user-data/{key}":    k.onPool(getUserData),

		"GET /clusters/{id}/nodes": k.onCluster(k.listNodes),
		"GET /nodes/{id}":          k.getNode,
		"DELETE /nodes/{id}":       k.changeNode(k.deleteNode),
		"POST /nodes/{id}/replace": k.changeNode(k.replaceNode),
		"POST /nodes/{id}/reboot":  k.changeNode(k.rebootNode),

		"GET /clusters/{id}/pools-autoscaler": k.autoscalerRoute(core.RoutesOld, k.onCluster(k.listOldAutoscalerPools)),
		"GET /autoscaler/clusters/{id}/pools": k.autoscalerRoute(core.RoutesNew, k.onCluster(k.listAutoscalerPools)),
		"GET /autoscaler/clusters/{id}/nodes": k.autoscalerRoute(core.RoutesNew, k.onCluster(k.listNodes)),
		"PATCH /autoscaler/pools/{id}":        k.autoscalerRoute(core.RoutesNew, k.onPool(k.resizeForAutoscaler)),
		"DELETE /autoscaler/nodes/{id}":       k.autoscalerRoute(core.RoutesNew, k.changeNode(k.deleteNode)),
	} {
		k.cloud.Handle(strings.Replace(pattern, " ", " /k8s/v1/regions/{region}", 1), h)
	}
}

func (k *Kapsule) inventory() []core.Item {
	var items []core.Item
	for _, c := range k.clusters.All() {
		items = append(items, core.Item{
			Kind: KindCluster, ID: c.ID, Name: c.Name, Locality: c.Region, State: c.Status,
			Tags: c.Tags, Billed: c.kind.Dedicated, Starting: c.fixture,
		})
	}
	for _, p := range k.pools.All() {
		items = append(items, core.Item{
			Kind: KindPool, ID: p.ID, Name: p.Name, Locality: p.Zone, Parent: p.ClusterID, State: p.shownStatus(), Tags: p.Tags,
		})
	}
	for _, n := range k.nodes.All() {
		items = append(items, core.Item{
			Kind: KindNode, ID: n.ID, Name: n.Name, Locality: n.pool.Zone, Parent: n.PoolID, State: n.Status,
			Tags: n.serverTags(), Billed: n.server != nil,
		})
	}
	return items
}

// sortable is what the lists filter and order by.
type sortable struct {
	name, status, version string
	created, updated      time.Time
}

// page applies the name and status filters, order_by and paging that all three lists share.
func page[T any](r *core.Request, items []*T, keys func(*T) sortable) (part []*T, total int, err error) {
	name, status := r.Query.Get("name"), cmp.Or(r.Query.Get("status"), "unknown")
	items = slices.DeleteFunc(items, func(item *T) bool {
		s := keys(item)
		return !strings.Contains(s.name, name) || status != "unknown" && s.status != status
	})
	field, descending := strings.CutSuffix(cmp.Or(r.Query.Get("order_by"), "created_at_asc"), "_desc")
	compare, known := map[string]func(a, b sortable) int{
		"created_at": func(a, b sortable) int { return a.created.Compare(b.created) },
		"updated_at": func(a, b sortable) int { return a.updated.Compare(b.updated) },
		"name":       func(a, b sortable) int { return strings.Compare(a.name, b.name) },
		"status":     func(a, b sortable) int { return strings.Compare(a.status, b.status) },
		"version":    func(a, b sortable) int { return strings.Compare(a.version, b.version) },
	}[strings.TrimSuffix(field, "_asc")]
	if !known {
		return nil, 0, core.Invalid("order_by", "not a valid value")
	}
	slices.SortStableFunc(items, func(a, b *T) int { return compare(keys(a), keys(b)) })
	if descending {
		slices.Reverse(items)
	}
	part, err = core.Page(r, items)
	return part, len(items), err
}

// list copies a slice, turning nil into empty as the API does.
func list[T any](items []T) []T { return append([]T{}, items...) }
