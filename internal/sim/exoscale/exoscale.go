// Package exoscale simulates Exoscale's instance pools and SKS node pools, under /v2.
//
// Only the catalogue and the envelopes of operations and errors were recorded.
// Pools follow the SDK's models and the documentation, and all times are made up.
package exoscale

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// The starting state: a running SKS cluster with no node pools.
const (
	Zone           = "ch-gva-2"
	ClusterID      = "22222222-2222-4222-8222-222222222222"
	ClusterVersion = "1.35.3"
	// NodeVersion is the newest patch of the cluster's minor version, which is what new nodes get.
	NodeVersion = "1.35.4"
	// DefaultSecurityGroupID is the group that the API attaches to each node pool of the cluster.
	DefaultSecurityGroupID = "5ec00000-0000-4000-8000-00000000d0d0"
)

// Any key that starts with EXO is accepted. With this one, the signature is checked too.
const (
	Key    = "EXO5131a70e0000000000000000"
	Secret = "simulated-exoscale-secret" // It opens nothing.
)

// Kinds in the inventory. A node pool and the instance pool behind it are one item.
const (
	KindCluster      core.Kind = "sks_cluster"
	KindNodepool     core.Kind = "sks_nodepool"
	KindInstancePool core.Kind = "exoscale_instance_pool"
	KindInstance     core.Kind = "exoscale_instance"
)

// QuotaInstances is the quota on instances, for Cloud.SetQuota. Each GPU family has one under its own name.
const QuotaInstances = "instance"

const (
	operationTime = 3 * time.Second
	startTime     = 30 * time.Second
	destroyTime   = 15 * time.Second
)

// Exoscale is the product. Its exported methods are test controls, and take the lock.
type Exoscale struct {
	cloud *core.Cloud
	world *core.World

	zone       string
	types      []InstanceType
	templates  []Template
	clusters   *core.Table[cluster]
	pools      *core.Table[pool]
	instances  *core.Table[instance]
	operations map[string]*operation
	// newestPatches holds the newest patch number of each minor version, such as 4 for "1.35".
	newestPatches map[string]int
	prices        map[string]string

	operationRules []*OperationRule
	bootRules      map[string]*BootRule
	removals       []Removal
	autoscaler     Autoscaler
	requests       int
}

// New adds Exoscale and its starting cluster to the cloud.
func New(cloud *core.Cloud) *Exoscale {
	w := cloud.World()
	e := &Exoscale{
		cloud: cloud, world: w, zone: Zone, types: instanceTypes(), templates: templates(),
		clusters: core.NewTable[cluster](w), pools: core.NewTable[pool](w), instances: core.NewTable[instance](w),
		operations: map[string]*operation{}, bootRules: map[string]*BootRule{}, newestPatches: map[string]int{}, prices: startingPrices(),
	}
	minor, patch, _ := splitVersion(NodeVersion)
	e.newestPatches[minor] = patch
	e.clusters.Seed(ClusterID, &cluster{
		id: ClusterID, name: "simulated", version: ClusterVersion, defaultGroup: DefaultSecurityGroupID, createdAt: w.Now(),
	})
	e.route()
	e.routeControls()
	cloud.AddInventory(e.inventory)
	w.CountUsage(e.usage)
	w.OnRequest(e.retryStarvedPools)
	w.OnRequest(e.runAutoscaler)
	return e
}

func (e *Exoscale) route() {
	e.cloud.HandleOpen("GET /v2/zone", listZones)
	e.cloud.HandleOpen("GET "+PricesPath, e.listPrices)
	for pattern, h := range map[string]core.Handler{
		"GET /instance-type":      e.listTypes,
		"GET /instance-type/{id}": e.getType,
		"GET /template":           e.listTemplates,
		"GET /template/{id}":      e.getTemplate,
		"GET /quota":              e.listQuotas,
		"GET /quota/{id}":         e.getQuota,
		"GET /operation/{id}":     e.getOperation,
		"GET /instance":           e.listInstances,
		"GET /instance/{id}":      e.getInstance,

		"GET /instance-pool":                 e.listInstancePools,
		"POST /instance-pool":                func(r *core.Request) (any, error) { return e.createPool(r, nil) },
		"GET /instance-pool/{id}":            e.onInstancePool(func(_ *core.Request, p *pool) (any, error) { return p.asInstancePool(), nil }),
		"PUT /instance-pool/{id}":            e.onInstancePool(e.putPool),
		"DELETE /instance-pool/{id}":         e.onInstancePool(e.deletePool),
		"DELETE /instance-pool/{id}/{field}": e.onInstancePool(e.resetField),

		"GET /sks-cluster":                            e.listClusters,
		"GET /sks-cluster/{cluster}":                  e.onCluster(func(_ *core.Request, c *cluster) (any, error) { return e.showCluster(c), nil }),
		"POST /sks-cluster-kubeconfig/{cluster}":      e.onCluster(kubeconfig),
		"POST /sks-cluster/{cluster}/nodepool":        e.onCluster(e.createPool),
		"GET /sks-cluster/{cluster}/nodepool/{id}":    e.onNodepool(e.getNodepool),
		"PUT /sks-cluster/{cluster}/nodepool/{id}":    e.onNodepool(e.putPool),
		"DELETE /sks-cluster/{cluster}/nodepool/{id}": e.onNodepool(e.deletePool),
	} {
		e.cloud.HandleOpen(strings.Replace(pattern, " ", " /v2", 1), func(r *core.Request) (any, error) {
			if err := authenticate(r); err != nil {
				return nil, err
			}
			return h(r)
		})
	}
}

func authenticate(r *core.Request) error {
	list, signed := strings.CutPrefix(r.Header.Get("Authorization"), "EXO2-HMAC-SHA256 ")
	parts := map[string]string{}
	for part := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(part, "=")
		parts[name] = value
	}
	if !signed || !strings.HasPrefix(parts["credential"], "EXO") || parts["expires"] == "" || parts["signature"] == "" ||
		parts["credential"] == Key && parts["signature"] != signature(r, parts["expires"]) {
		return core.Message(http.StatusForbidden, "Invalid key or request signature")
	}
	return nil
}

func signature(r *core.Request, expires string) string {
	var values strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.Query)) {
		if len(r.Query[name]) == 1 {
			values.WriteString(r.Query.Get(name))
		}
	}
	mac := hmac.New(sha256.New, []byte(Secret))
	mac.Write(fmt.Appendf(nil, "%s %s\n%s\n%s\n\n%s", r.Method, r.URL.EscapedPath(), r.Data, values.String(), expires))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func invalid(format string, args ...any) error {
	type entry struct {
		Message string `json:"message"`
	}
	problem := entry{fmt.Sprintf(format, args...)}
	return &core.Error{Status: http.StatusBadRequest, Body: struct {
		entry
		Errors []entry `json:"errors"`
	}{problem, []entry{problem}}}
}

func notFound(kind, id string) error {
	return core.Message(http.StatusNotFound, "%s %s not found", kind, id)
}

func (e *Exoscale) inventory() []core.Item {
	var items []core.Item
	for _, c := range e.clusters.All() {
		items = append(items, core.Item{Kind: KindCluster, ID: c.id, Name: c.name, Locality: e.zone, State: StateRunning, Billed: true, Starting: true})
	}
	for _, p := range e.pools.All() {
		v := e.viewPool(p)
		item := core.Item{Kind: KindInstancePool, ID: v.ID, Name: v.Name, Locality: e.zone, Parent: v.ClusterID, State: v.State}
		if p.cluster != nil {
			item.Kind = KindNodepool
		}
		for _, key := range slices.Sorted(maps.Keys(v.Labels)) {
			item.Tags = append(item.Tags, key+"="+v.Labels[key])
		}
		items = append(items, item)
	}
	for _, i := range e.instances.All() {
		items = append(items, core.Item{Kind: KindInstance, ID: i.id, Name: i.name, Locality: e.zone, Parent: i.pool.id, State: i.state, Billed: true})
	}
	return items
}
