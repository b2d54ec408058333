package exoscale

import (
	"slices"
	"time"
)

// Pool is a copy of an instance pool or a node pool.
type Pool struct {
	Spec
	ID string `json:"id"`
	// InstancePoolID equals ID, and ClusterID is empty, unless this is a node pool.
	InstancePoolID string `json:"instance-pool-id"`
	ClusterID      string `json:"cluster-id,omitempty"`
	// Type is family.size.
	Type  string `json:"type"`
	Size  int    `json:"size"`
	State string `json:"state"`
}

// Instance is a copy of a member.
type Instance struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	ProviderID string    `json:"provider-id"`
	PoolID     string    `json:"pool-id"`
	Type       string    `json:"type"`
	State      string    `json:"state"`
	PublicIP   string    `json:"public-ip,omitempty"`
	CreatedAt  time.Time `json:"created-at"`
	// Spec and Version are what its pool gave new members when it was made.
	Spec    Spec   `json:"spec"`
	Version string `json:"version,omitempty"`
	// Zone and Hardware are what its kubelet would report.
	Zone     string       `json:"-"`
	Hardware InstanceType `json:"-"`
}

// Snapshot is a consistent copy of the product's state, each list oldest first. It never lags.
type Snapshot struct {
	Pools     []Pool     `json:"pools"`
	Instances []Instance `json:"instances"`
	Removals  []Removal  `json:"removals"`
}

func (e *Exoscale) viewPool(p *pool) Pool {
	v := Pool{
		Spec: p.spec.clone(), ID: p.id, InstancePoolID: p.instancePoolID,
		Type: e.typeByID(p.spec.InstanceType.ID).Name(), Size: p.size, State: p.asInstancePool().State,
	}
	if p.cluster != nil {
		v.ClusterID, v.State = p.cluster.id, e.asNodepool(p).State
	}
	return v
}

// Snapshot copies the state.
func (e *Exoscale) Snapshot() Snapshot {
	defer e.cloud.Lock()()
	s := Snapshot{[]Pool{}, []Instance{}, append([]Removal{}, e.removals...)}
	for _, p := range e.pools.All() {
		s.Pools = append(s.Pools, e.viewPool(p))
	}
	for _, i := range e.instances.All() {
		s.Instances = append(s.Instances, Instance{
			ID: i.id, Name: i.name, ProviderID: "exoscale://" + i.id, PoolID: i.pool.id, Type: i.kind.Name(),
			State: i.state, PublicIP: i.publicIP, CreatedAt: i.createdAt, Spec: i.spec.clone(), Version: i.version,
			Zone: e.zone, Hardware: *e.typeByID(i.kind.ID),
		})
	}
	return s
}

// Pools lists the pools of both kinds.
func (e *Exoscale) Pools() []Pool { return e.Snapshot().Pools }

// Pool finds a pool by either of its IDs, or by a name that only one pool has.
func (e *Exoscale) Pool(ref string) (found Pool, ok bool) {
	err := e.controlPool(ref, func(p *pool) error { found = e.viewPool(p); return nil })
	return found, err == nil
}

// Instances lists the members of the pool with this ID or name, or with "" those of all pools.
func (e *Exoscale) Instances(poolRef string) []Instance {
	s := e.Snapshot()
	return slices.DeleteFunc(s.Instances, func(i Instance) bool {
		return poolRef != "" && !slices.ContainsFunc(s.Pools, func(p Pool) bool {
			return p.ID == i.PoolID && slices.Contains([]string{p.ID, p.InstancePoolID, p.Name}, poolRef)
		})
	})
}

// Removals lists every instance that has begun to leave, in order.
func (e *Exoscale) Removals() []Removal { return e.Snapshot().Removals }
