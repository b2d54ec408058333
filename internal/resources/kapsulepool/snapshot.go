package kapsulepool

import (
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/kapsule"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// snapshot is what the resource keeps in private state.
type snapshot struct {
	kapsule.Snapshot
	TagEffects kapsule.TagEffects `json:"tag_effects,omitzero"`
	// ClusterVersion is empty if the refresh did not read it.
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
	effects := m.earlierEffects.Updated(pool, m.spec().Settings)
	s := snapshot{Snapshot: owned.Snapshot(), TagEffects: effects, ClusterVersion: m.clusterVersion}
	s.Unfinished = append(s.Unfinished, m.workInZones(*owned)...)
	return s
}

func (m *model) AssumedSnapshot() snapshot {
	zones, count := m.zonesOr(""), int(m.CurrentSize.ValueInt64())
	s := kapsule.Snapshot{Zone: zones[0], Version: m.Version.ValueString()}
	for i, share := range scaling.Split(count, len(zones)) {
		group := scaling.Uniform(m.spec().Machine, share).Groups[0]
		group.Machine.Zone, group.Zone = zones[i], string(zones[i])
		s.Groups = append(s.Groups, group)
	}
	s.Sum(count, nil, nil)
	return snapshot{Snapshot: s}
}

// wanted reads the configuration of a pool that exists.
func (s snapshot) wanted(config, state *model) kapsule.Spec {
	spec := config.spec()
	spec.Zones = config.zonesOr(s.Zone)
	spec.ZonesChanged = !slices.Equal(spec.Zones, state.zonesOr(s.Zone))
	switch {
	case s.undoesUpgrade(config):
		spec.Minor, spec.UndoesUpgrade = kubemeta.Minor(spec.Version), true
	case config.rollsToVersion() && s.hasMinorBefore(spec.Version):
		spec.Minor = kubemeta.Minor(spec.Version)
	case !spec.Policy.Upgrade:
	case spec.Version != "" && !kapsule.OlderVersion(spec.Version, s.Version):
		spec.Minor = kubemeta.Minor(spec.Version)
	default:
		spec.Minor = kubemeta.Minor(s.ClusterVersion)
	}
	spec.Policy = s.PolicyFor(spec)
	return spec
}

// undoesUpgrade reports a version that an unfinished upgrade's old pools still have. Kapsule cannot make a new pool of that version.
func (s snapshot) undoesUpgrade(config *model) bool {
	minor := kubemeta.Minor(config.Version.ValueString())
	hasIt := func(m kapsule.Machine) bool { return m.Minor == minor }
	isNewer := func(m kapsule.Machine) bool { return kubemeta.OlderMinor(minor, m.Minor) }
	return config.rollsToVersion() && s.Progress != nil && slices.ContainsFunc(s.Machines(), hasIt) && slices.ContainsFunc(s.Machines(), isNewer)
}

func (s snapshot) hasMinorBefore(version string) bool {
	return slices.ContainsFunc(s.Machines(), func(m kapsule.Machine) bool { return kubemeta.OlderMinor(m.Minor, kubemeta.Minor(version)) })
}
