package kapsule

import (
	"maps"
	"slices"
)

// Snapshot is a consistent copy of the product's state, each list oldest first. It never lags.
type Snapshot struct {
	Clusters []Cluster `json:"clusters"`
	Pools    []Pool    `json:"pools"`
	Nodes    []Node    `json:"nodes"`
	Removals []Removal `json:"removals"`
}

// Snapshot copies the state.
func (k *Kapsule) Snapshot() Snapshot {
	defer k.cloud.Lock()()
	s := Snapshot{[]Cluster{}, []Pool{}, []Node{}, list(k.removals)}
	for _, c := range k.clusters.All() {
		s.Clusters = append(s.Clusters, c.view())
	}
	for _, p := range k.pools.All() {
		s.Pools = append(s.Pools, p.view())
	}
	for _, n := range k.nodes.All() {
		v := n.Node
		v.Conditions = maps.Clone(v.Conditions)
		s.Nodes = append(s.Nodes, v)
	}
	return s
}

// Pools lists the pools of all clusters.
func (k *Kapsule) Pools() []Pool { return k.Snapshot().Pools }

// Pool finds a pool by its ID, or by a name that only one pool has.
func (k *Kapsule) Pool(ref string) (found Pool, ok bool) {
	err := k.controlPool(ref, func(p *pool) error { found = p.view(); return nil })
	return found, err == nil
}

// Nodes lists the nodes of the pool with this ID or name, or with "" those of all pools.
func (k *Kapsule) Nodes(poolRef string) []Node {
	s := k.Snapshot()
	return slices.DeleteFunc(s.Nodes, func(n Node) bool {
		return poolRef != "" && !slices.ContainsFunc(s.Pools, func(p Pool) bool {
			return p.ID == n.PoolID && (p.ID == poolRef || p.Name == poolRef)
		})
	})
}

// Removals lists every node that has begun to leave, in order.
func (k *Kapsule) Removals() []Removal { return k.Snapshot().Removals }
