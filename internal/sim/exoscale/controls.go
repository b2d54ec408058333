package exoscale

import (
	"cmp"
	"fmt"
	"slices"
)

// SetZone changes which zone /v2 stands for. Real zones differ by host name, and the simulator has only one.
func (e *Exoscale) SetZone(zone string) error {
	defer e.cloud.Lock()()
	if !slices.Contains(zones(), zone) {
		return fmt.Errorf("there is no zone %q", zone)
	}
	e.zone = zone
	return nil
}

// EditType changes a type, named family.size: its zones, say, or whether it is authorized.
func (e *Exoscale) EditType(name string, edit func(*InstanceType)) error {
	defer e.cloud.Lock()()
	t, err := e.typeByName(name)
	if err == nil {
		edit(t)
	}
	return err
}

// DeleteTemplate takes a template away. Pools that have it keep it.
func (e *Exoscale) DeleteTemplate(id string) error {
	defer e.cloud.Lock()()
	if e.templateByID(id) == nil {
		return fmt.Errorf("there is no template %q", id)
	}
	e.templates = slices.DeleteFunc(e.templates, func(t Template) bool { return t.ID == id })
	return nil
}

// ClusterSpec describes an SKS cluster that someone else made.
type ClusterSpec struct {
	Name                       string `json:"name"`
	CreateDefaultSecurityGroup bool   `json:"create-default-security-group"`
}

// Cluster identifies an SKS cluster and its default security group, if it has one.
type Cluster struct {
	ID                     string `json:"id"`
	DefaultSecurityGroupID string `json:"default-security-group-id,omitempty"`
}

// AddCluster adds an SKS cluster with no default security group, and returns its ID.
func (e *Exoscale) AddCluster(name string) string {
	return e.AddClusterWith(ClusterSpec{Name: name}).ID
}

// AddClusterWith adds an SKS cluster as part of the starting state.
func (e *Exoscale) AddClusterWith(spec ClusterSpec) Cluster {
	defer e.cloud.Lock()()
	c := &cluster{id: e.world.NewID(), name: spec.Name, version: ClusterVersion, createdAt: e.world.Now()}
	if spec.CreateDefaultSecurityGroup {
		c.defaultGroup = e.world.NewID()
	}
	e.clusters.Seed(c.id, c)
	return Cluster{ID: c.id, DefaultSecurityGroupID: c.defaultGroup}
}

func (e *Exoscale) controlCluster(id string, f func(*cluster)) error {
	defer e.cloud.Lock()()
	c := e.clusters.Get(id)
	if c == nil {
		return fmt.Errorf("there is no SKS cluster %q", id)
	}
	f(c)
	return nil
}

// DeleteCluster makes a cluster and its node pools vanish at once.
func (e *Exoscale) DeleteCluster(id string) error {
	return e.controlCluster(id, func(c *cluster) {
		e.world.Hurry(func() {
			for _, p := range e.pools.All() {
				if p.cluster == c {
					e.vanish(p)
				}
			}
			e.clusters.Delete(id)
		})
	})
}

// SetClusterVersion upgrades a cluster's control plane at once. Its running nodes keep their version.
func (e *Exoscale) SetClusterVersion(id, version string) error {
	return e.controlCluster(id, func(c *cluster) { c.version = version })
}

// SetKubeconfig gives a cluster the kubeconfig that its API hands out. With nil, that call is refused.
func (e *Exoscale) SetKubeconfig(id string, kubeconfig []byte) error {
	return e.controlCluster(id, func(c *cluster) { c.kubeconfig = slices.Clone(kubeconfig) })
}

// PoolSpec describes a pool that someone else made: a node pool if ClusterID is
// set. It defaults to standard.medium with 50 GiB, and an instance pool to Ubuntu.
type PoolSpec struct {
	Spec
	ClusterID string `json:"cluster-id"`
	// Type is family.size.
	Type string `json:"type"`
	Size int    `json:"size"`
}

// AddPool adds a pool under the API's rules, with its members running at once.
func (e *Exoscale) AddPool(spec PoolSpec) (Pool, error) {
	defer e.cloud.Lock()()
	c := e.clusters.Get(spec.ClusterID)
	if c == nil && spec.ClusterID != "" {
		return Pool{}, fmt.Errorf("there is no SKS cluster %q", spec.ClusterID)
	}
	t, err := e.typeByName(cmp.Or(spec.Type, "standard.medium"))
	if err != nil {
		return Pool{}, err
	}
	s := spec.clone()
	s.InstanceType.ID, s.DiskSize = cmp.Or(s.InstanceType.ID, t.ID), cmp.Or(s.DiskSize, 50)
	if c == nil {
		s.Template.ID = cmp.Or(s.Template.ID, UbuntuTemplateID)
	}
	p, err := e.newPool(c, s)
	if err != nil {
		return Pool{}, err
	}
	e.pools.Seed(p.id, p)
	e.world.Hurry(func() { e.resize(p, max(spec.Size, 0), stateCreating) })
	return e.viewPool(p), nil
}

func (p *pool) goesBy(ref string) bool {
	return p.id == ref || p.instancePoolID == ref || p.spec.Name == ref
}

// controlPool takes either ID of a pool, or a name that only one pool has. So do all controls on a pool.
func (e *Exoscale) controlPool(ref string, f func(*pool) error) error {
	defer e.cloud.Lock()()
	matching := slices.DeleteFunc(e.pools.All(), func(p *pool) bool { return !p.goesBy(ref) })
	if len(matching) != 1 {
		return fmt.Errorf("%d pools have the ID or name %q", len(matching), ref)
	}
	return f(matching[0])
}

// EditPool changes a pool behind the client's back. edit runs under the lock, so it must not call other controls.
func (e *Exoscale) EditPool(poolRef string, edit func(*Spec)) error {
	return e.controlPool(poolRef, func(p *pool) error {
		next := p.spec.clone()
		edit(&next)
		if err := e.complete(&next, p.cluster != nil); err != nil {
			return err
		}
		p.spec = next
		return nil
	})
}

// DeletePool makes a pool and its members vanish at once.
func (e *Exoscale) DeletePool(poolRef string) error {
	return e.controlPool(poolRef, func(p *pool) error {
		e.world.Hurry(func() { e.vanish(p) })
		return nil
	})
}

// vanish also takes the members that were already leaving at their own pace.
func (e *Exoscale) vanish(p *pool) {
	e.destroy(p)
	for _, i := range p.members {
		e.instances.Delete(i.id)
	}
}

// SetPoolState shows any state until the pool is deleted, or until it is called with "".
func (e *Exoscale) SetPoolState(poolRef, state string) error {
	return e.controlPool(poolRef, func(p *pool) error { p.forcedState = state; return nil })
}

func (e *Exoscale) controlInstance(id string, f func(*instance)) error {
	defer e.cloud.Lock()()
	i := e.instances.Get(id)
	if i == nil || i.leaving {
		return fmt.Errorf("instance %q is gone or going", id)
	}
	f(i)
	return nil
}

// SetInstanceState gives an instance any state.
func (e *Exoscale) SetInstanceState(id, state string) error {
	return e.controlInstance(id, func(i *instance) {
		i.state = state
		e.reconcile(i.pool)
	})
}

// DeleteInstance makes a member vanish at once. Its pool replaces it at once too.
func (e *Exoscale) DeleteInstance(id string) error {
	return e.controlInstance(id, func(i *instance) { e.world.Hurry(func() { e.remove(i, DeletedOutside) }) })
}

// BootRule spoils the new instances of a type. With neither Fail nor Stall, they boot again.
type BootRule struct {
	// Type is family.size.
	Type string `json:"type"`
	// Skip lets this many boot first.
	Skip int `json:"skip"`
	// Fail ends them, and so their pool, in error.
	Fail bool `json:"fail"`
	// Stall keeps them in starting until the rule is replaced.
	Stall bool `json:"stall"`
}

// SetBootRule replaces the rule for a type.
func (e *Exoscale) SetBootRule(rule BootRule) error {
	defer e.cloud.Lock()()
	if _, err := e.typeByName(rule.Type); err != nil {
		return err
	}
	e.bootRules[rule.Type] = &rule
	for _, i := range e.instances.All() {
		if i.stalled && i.kind.Name() == rule.Type && !rule.Stall {
			i.stalled = false
			e.boot(i, rule.Fail)
		}
	}
	return nil
}

func (e *Exoscale) bootRuleFor(i *instance) BootRule {
	rule := e.bootRules[i.kind.Name()]
	if rule == nil {
		return BootRule{}
	}
	if rule.Skip > 0 {
		rule.Skip--
		return BootRule{}
	}
	return *rule
}

// AddOperationRule makes coming operations fail or stay pending.
func (e *Exoscale) AddOperationRule(rule OperationRule) error {
	defer e.cloud.Lock()()
	if !slices.Contains([]string{"", "create", "update", "scale", "evict", "delete"}, rule.Action) {
		return fmt.Errorf("there is no action %q: use create, update, scale, evict or delete", rule.Action)
	}
	if !slices.Contains([]string{"", OperationFailure, OperationTimeout, OperationPending}, rule.State) {
		return fmt.Errorf("a rule cannot give state %q: use failure, timeout or pending", rule.State)
	}
	e.operationRules = append(e.operationRules, &rule)
	return nil
}

// ClearOperationRules drops the rules, and lets the operations that they held succeed.
func (e *Exoscale) ClearOperationRules() {
	defer e.cloud.Lock()()
	e.operationRules = nil
	for _, op := range e.operations {
		if op.held {
			op.succeed()
		}
	}
}
