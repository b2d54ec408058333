package poolkind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

// ThreeZones is a Kapsule pool in three zones. It is not in All, since only some suites run on it.
var ThreeZones = func() *Kind {
	k := *Kapsule
	k.Name = "three_zones"
	k.required += "\nzones = [\"fr-par-1\", \"fr-par-2\", \"fr-par-3\"]"
	k.newCloud = func(w *acctest.Workspace, k *Kind) Cloud { return zonesCloud{kapsuleCloud{w, k}} }
	return &k
}()

// IsKapsule reports a Kapsule pool, in any number of zones.
func (k *Kind) IsKapsule() bool { return k.Resource == Kapsule.Resource }

var threeZones = []string{"fr-par-1", "fr-par-2", "fr-par-3"}

// zonesCloud shows the pools that one configuration has made as a single group, whose ID is that of the first.
type zonesCloud struct{ kapsuleCloud }

func generationOf(pool kapsule.Pool) string {
	i := slices.IndexFunc(pool.Tags, func(tag string) bool { return strings.HasPrefix(tag, "kubepool-generation=") })
	if i < 0 {
		return ""
	}
	return pool.Tags[i]
}

// groupIDs returns the ID of each pool's group.
func (c zonesCloud) groupIDs() map[string]string {
	ids, first := map[string]string{}, map[string]string{}
	for _, pool := range c.w.Kapsule.Pools() {
		generation := generationOf(pool)
		first[generation] = cmp.Or(first[generation], pool.ID)
		ids[pool.ID] = first[generation]
	}
	return ids
}

func (c zonesCloud) Groups() []Group {
	var groups []Group
	ids := c.groupIDs()
	for _, pool := range c.kapsuleCloud.Groups() {
		i := slices.IndexFunc(groups, func(g Group) bool { return g.ID == ids[pool.ID] })
		if i < 0 {
			groups = append(groups, pool)
			continue
		}
		sum := &groups[i]
		sum.Size += pool.Size
		sum.Bounds = Bounds{Autoscaling: sum.Bounds.Autoscaling || pool.Bounds.Autoscaling, Min: sum.Bounds.Min + pool.Bounds.Min, Max: sum.Bounds.Max + pool.Bounds.Max}
	}
	return groups
}

// PublishedBounds adds up the bounds of each zone's oldest pool.
func (c zonesCloud) PublishedBounds(acctest.Values) (sum Bounds) {
	for _, pool := range c.oldestInEachZone() {
		sum = Bounds{Autoscaling: sum.Autoscaling || pool.Autoscaling, Min: sum.Min + pool.MinSize, Max: sum.Max + pool.MaxSize}
	}
	return sum
}

func (c zonesCloud) oldestInEachZone() (oldest []kapsule.Pool) {
	pools := c.w.Kapsule.Pools()
	for _, zone := range threeZones {
		if i := slices.IndexFunc(pools, func(p kapsule.Pool) bool { return p.Zone == zone }); i >= 0 {
			oldest = append(oldest, pools[i])
		}
	}
	return oldest
}

func (c zonesCloud) HasLabel(key, value string) bool {
	return !slices.ContainsFunc(c.oldestInEachZone(), func(p kapsule.Pool) bool { return p.Labels[key] != value })
}

// Grow adds one node at a time to the smallest zone that has room.
func (c zonesCloud) Grow(count int) {
	for range count {
		pools := slices.DeleteFunc(c.w.Kapsule.Pools(), func(p kapsule.Pool) bool { return !p.Autoscaling || p.Size >= p.MaxSize })
		if len(pools) > 0 {
			pool := slices.MinFunc(pools, func(a, b kapsule.Pool) int { return a.Size - b.Size })
			_ = c.w.Kapsule.Autoscale(pool.ID, pool.Size+1) // the provider may have just changed the bounds
		}
	}
}

// Resize splits the size evenly.
func (c zonesCloud) Resize(size int) {
	for i, pool := range c.oldestInEachZone() {
		c.w.Must(c.w.Kapsule.Resize(pool.ID, (size+2-i)/3))
	}
}

// AddUnmanaged makes a pool in each zone as another state has left it, since only our token ties several together.
func (c zonesCloud) AddUnmanaged(name string, size int) (importID string) {
	for i, zone := range threeZones {
		pool, err := c.w.Kapsule.AddPool(kapsule.PoolSpec{
			Name: fmt.Sprintf("%s-0000%d", name, i), Zone: zone, NodeType: c.kind.Type(Small), Size: uint32((size + 2 - i) / 3),
			Tags: []string{"kubepool-owner=" + name}, Labels: map[string]string{"kubepool-name": name},
		})
		c.w.Must(err)
		importID = cmp.Or(importID, pool.Region+"/"+pool.ID)
	}
	return importID
}
