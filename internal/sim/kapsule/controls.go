package kapsule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// ClusterSpec describes a cluster to add. What is left empty is as in the starting cluster, with a new ID.
type ClusterSpec struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Region    string `json:"region"`
	Version   string `json:"version"`
	Type      string `json:"type"`
	ProjectID string `json:"project_id"`
}

// AddCluster adds a cluster with no pools, as part of the starting state. It
// is ready, or pool_required if its control plane is shared (type "kapsule").
func (k *Kapsule) AddCluster(spec ClusterSpec) (Cluster, error) {
	defer k.cloud.Lock()()
	id, region := cmp.Or(spec.ID, k.world.NewID()), cmp.Or(spec.Region, ClusterRegion)
	if len(core.ZonesOf(region)) == 0 {
		return Cluster{}, fmt.Errorf("there is no region %q", region)
	}
	if !core.IsUUID(id) || k.clusters.Get(id) != nil {
		return Cluster{}, fmt.Errorf("cluster ID %q is taken or is not a UUID", id)
	}
	c, err := k.newCluster(id, region, createClusterRequest{
		ProjectID: spec.ProjectID, Type: cmp.Or(spec.Type, "kapsule-dedicated-8"), Version: cmp.Or(spec.Version, ClusterVersion),
		CNI: "cilium", PrivateNetworkID: new(k.world.NewID()),
	})
	if err != nil {
		return Cluster{}, err
	}
	c.Name, c.fixture = cmp.Or(spec.Name, "cluster-"+id[:8]), true
	k.clusters.Seed(id, c)
	k.restCluster(c)
	return c.view(), nil
}

func (c *cluster) view() Cluster {
	v := c.Cluster
	v.ClusterSettings = c.clone()
	return v
}

func (k *Kapsule) controlCluster(id string, f func(*cluster) error) error {
	defer k.cloud.Lock()()
	c := k.clusters.Get(id)
	if c == nil {
		return fmt.Errorf("there is no cluster %q", id)
	}
	return f(c)
}

// DeleteCluster makes a cluster and its pools vanish at once.
func (k *Kapsule) DeleteCluster(id string) error {
	return k.controlCluster(id, func(c *cluster) error { k.removeCluster(c); return nil })
}

// SetClusterVersion moves the control plane to any version at once, and leaves the pools behind.
func (k *Kapsule) SetClusterVersion(id, version string) error {
	return k.controlCluster(id, func(c *cluster) error { k.setVersion(c, version); return nil })
}

// SetClusterStatus gives a cluster any status, until its next change.
func (k *Kapsule) SetClusterStatus(id, status string) error {
	return k.controlCluster(id, func(c *cluster) error {
		c.Status = status
		c.changes++
		return nil
	})
}

// PoolSpec describes a pool that someone else made. It defaults to DEV1-M in the
// starting cluster, and MaxSize to Size.
type PoolSpec struct {
	ClusterID   string            `json:"cluster_id"`
	Name        string            `json:"name"`
	NodeType    string            `json:"node_type"`
	Zone        string            `json:"zone"`
	Autoscaling bool              `json:"autoscaling"`
	Autohealing bool              `json:"autohealing"`
	Size        uint32            `json:"size"`
	MinSize     uint32            `json:"min_size"`
	MaxSize     uint32            `json:"max_size"`
	Tags        []string          `json:"tags"`
	Labels      map[string]string `json:"labels"`
	Taints      []Taint           `json:"taints"`
	KubeletArgs map[string]string `json:"kubelet_args"`
}

// AddPool adds a pool under the API's rules, with its nodes ready at once.
func (k *Kapsule) AddPool(spec PoolSpec) (added Pool, err error) {
	req := createPoolRequest{
		Name: spec.Name, NodeType: cmp.Or(spec.NodeType, "DEV1-M"), Zone: spec.Zone, Labels: maps.Clone(spec.Labels), Taints: spec.Taints,
		poolChanges: poolChanges{
			Autoscaling: &spec.Autoscaling, Autohealing: &spec.Autohealing,
			Size: &spec.Size, MaxSize: new(cmp.Or(spec.MaxSize, spec.Size)),
			Tags: new(list(spec.Tags)), KubeletArgs: new(maps.Clone(spec.KubeletArgs)),
		},
	}
	// A zero is left out, because a pool without autoscaling may refuse a min_size other than its size.
	if spec.MinSize > 0 {
		req.MinSize = &spec.MinSize
	}
	err = k.controlCluster(cmp.Or(spec.ClusterID, ClusterID), func(c *cluster) (err error) {
		var p *pool
		k.world.Hurry(func() { p, err = k.addPool(c, req) })
		if err == nil {
			added = p.view()
		}
		return err
	})
	return added, err
}

// findPool takes an ID, or a name that only one pool has. So do all controls on a pool.
func (k *Kapsule) findPool(ref string) (*pool, error) {
	matching := slices.DeleteFunc(k.pools.All(), func(p *pool) bool { return p.ID != ref && p.Name != ref })
	if len(matching) != 1 {
		return nil, fmt.Errorf("%d pools have the ID or name %q", len(matching), ref)
	}
	return matching[0], nil
}

func (k *Kapsule) controlPool(ref string, f func(*pool) error) error {
	defer k.cloud.Lock()()
	p, err := k.findPool(ref)
	if err != nil {
		return err
	}
	return f(p)
}

// Resize sets a pool's size at once, as someone would in the console: bounds that are in the way move with it.
func (k *Kapsule) Resize(poolRef string, size int) error {
	return k.controlPool(poolRef, func(p *pool) error {
		if size < 0 {
			return errors.New("a size cannot be negative")
		}
		if err := cmp.Or(k.poolTakesWrites(p), k.checkGrowth(p, size)); err != nil {
			return err
		}
		p.MinSize, p.MaxSize = min(p.MinSize, size), max(p.MaxSize, size)
		k.world.Hurry(func() { k.resize(p, size) })
		return nil
	})
}

// EditPool changes a pool behind the client's back, unchecked: tags, labels, bounds and so on.
// A new size takes effect at once, and pinned bounds stay pinned.
// edit runs under the lock, so it must not call other controls.
func (k *Kapsule) EditPool(poolRef string, edit func(*Pool)) error {
	return k.controlPool(poolRef, func(p *pool) error {
		before := p.Pool
		edit(&p.Pool)
		size := p.Size
		k.setSize(&p.Pool, before.Size)
		if p.Version != before.Version {
			for _, n := range p.members {
				n.Version = p.Version
			}
		}
		if size != p.Size {
			k.world.Hurry(func() { k.resize(p, size) })
		}
		return nil
	})
}

// DeletePool makes a pool and its nodes vanish at once.
func (k *Kapsule) DeletePool(poolRef string) error {
	return k.controlPool(poolRef, func(p *pool) error {
		k.startPoolDeletion(p, PoolDeleted)
		k.removePool(p)
		return nil
	})
}

// SetPoolStatus shows any status and error message until the pool is deleted,
// or until it is called with empty ones. A locked pool refuses writes.
func (k *Kapsule) SetPoolStatus(poolRef, status, message string) error {
	return k.controlPool(poolRef, func(p *pool) error {
		p.forcedStatus, p.forcedMessage = status, message
		return nil
	})
}

// SetNodeStatus gives a node any status and error message. A node that was booting stops there.
func (k *Kapsule) SetNodeStatus(id, status, message string) error {
	defer k.cloud.Lock()()
	n := k.nodes.Get(id)
	if n == nil {
		return fmt.Errorf("there is no node %q", id)
	}
	k.setStatus(n, status, message)
	k.reconcile(n.pool)
	return nil
}

// BootRule spoils the new nodes of a type. With neither Error nor Stall, they boot again.
type BootRule struct {
	NodeType string `json:"node_type"`
	// Skip lets this many nodes boot first.
	Skip int `json:"skip"`
	// Error ends the nodes in creation_error with this message.
	Error string `json:"error"`
	// Stall keeps them in creating until the rule is replaced.
	Stall bool `json:"stall"`
}

// SetBootRule replaces the rule for a type.
func (k *Kapsule) SetBootRule(rule BootRule) {
	defer k.cloud.Lock()()
	nodeType := normalType(rule.NodeType)
	k.bootRules[nodeType] = &rule
	for _, n := range k.nodes.All() {
		if n.stalled && n.NodeType == nodeType && !rule.Stall {
			n.stalled = false
			k.boot(n)
		}
	}
}

func (k *Kapsule) bootRuleFor(n *node) BootRule {
	rule := k.bootRules[n.NodeType]
	if rule == nil {
		return BootRule{}
	}
	if rule.Skip > 0 {
		rule.Skip--
		return BootRule{}
	}
	return *rule
}

// SetDrainTime sets how long drains take from now on, as a disruption budget would. The pool's grace period caps it.
func (k *Kapsule) SetDrainTime(d time.Duration) {
	defer k.cloud.Lock()()
	k.drainTime = d
}
