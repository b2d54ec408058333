package kapsulepool

import (
	"slices"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// snapshot is what the resource keeps in private state.
type snapshot struct {
	kapsule.Snapshot
	TagEffects kapsule.TagEffects `json:"tag_effects,omitzero"`
	// ClusterVersion is read only while rollout.upgrade is on.
	ClusterVersion string `json:"cluster_version,omitempty"`
}

// Totals counts a label or taint that a tag has lost as unfinished work.
func (s snapshot) Totals() scaling.Counts {
	counts := s.Counts
	counts.Unfinished = slices.Concat(counts.Unfinished, s.TagEffects.Unfinished())
	return counts
}

func (m *model) Snapshot(owned *kapsule.Owned) snapshot {
	pool := (*owned)[0]
	effects := m.earlierEffects.Updated(pool, m.spec(pool.Zone).Settings)
	return snapshot{Snapshot: owned.Snapshot(), TagEffects: effects, ClusterVersion: m.clusterVersion}
}

func (m *model) AssumedSnapshot() snapshot {
	zone := scw.Zone(m.Zone.ValueString())
	members := scaling.Uniform(m.spec(zone).Machine, int(m.CurrentSize.ValueInt64()))
	return snapshot{Snapshot: kapsule.Snapshot{Snapshot: members, Zone: zone, Version: m.Version.ValueString()}}
}

// wanted reads the configuration of a pool that exists.
func (s snapshot) wanted(config *model) kapsule.Spec {
	spec := config.spec(s.Zone)
	switch {
	case !spec.Policy.Upgrade:
	case spec.Version != "" && !kapsule.OlderVersion(spec.Version, s.Version):
		spec.Minor = kubemeta.Minor(spec.Version)
	default:
		spec.Minor = kubemeta.Minor(s.ClusterVersion)
	}
	return spec
}
