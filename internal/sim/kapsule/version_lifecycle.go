package kapsule

import (
	"fmt"
	"slices"
	"time"

	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// forcedUpgradeDelay is the longest that Scaleway's policy leaves a cluster on a version after its end of life.
const forcedUpgradeDelay = 30 * day

// VersionDates edits a Kubernetes version. A zero time leaves that date alone.
type VersionDates struct {
	DeprecatedAt time.Time `json:"deprecated_at"`
	EndOfLifeAt  time.Time `json:"end_of_life_at"`
}

// SetVersionDates changes a version's dates in every region, and adds the version if it is not listed.
func (k *Kapsule) SetVersionDates(name string, dates VersionDates) error {
	if parsed, err := utilversion.ParseSemantic(name); err != nil || parsed.String() != name {
		return fmt.Errorf("%q is not a version such as %s", name, ClusterVersion)
	}
	defer k.cloud.Lock()()
	if _, listed := findVersion(k.versions, name); !listed {
		k.addVersion(name)
	}
	v := &k.versions[slices.IndexFunc(k.versions, func(v version) bool { return v.Name == name })]
	if !dates.DeprecatedAt.IsZero() {
		v.DeprecatedAt = dates.DeprecatedAt.UTC()
	}
	if !dates.EndOfLifeAt.IsZero() {
		v.EndOfLifeAt = dates.EndOfLifeAt.UTC()
	}
	// An end in the past counts from now, so that a test can see a cluster that is past it.
	v.forcedAt = slices.MaxFunc([]time.Time{v.EndOfLifeAt, k.world.Now()}, time.Time.Compare).Add(forcedUpgradeDelay)
	return nil
}

// addVersion lists a version that is released today. A patch of a listed minor version shares that one's dates.
func (k *Kapsule) addVersion(name string) {
	added := newVersion(name, k.world.Now().Truncate(day))
	if sibling, listed := k.newestPatch(minorOf(name)); listed {
		added.DeprecatedAt, added.EndOfLifeAt = sibling.DeprecatedAt, sibling.EndOfLifeAt
	}
	position := slices.IndexFunc(k.versions, func(v version) bool { return newer(name, v.Name) })
	if position < 0 {
		position = len(k.versions)
	}
	k.versions = slices.Insert(k.versions, position, added)
	for _, c := range k.clusters.All() {
		c.UpgradeAvailable = len(k.upgrades(c)) > 0
	}
}

func (k *Kapsule) newestPatch(minor uint) (version, bool) {
	for _, v := range k.versions {
		if minorOf(v.Name) == minor {
			return v, true
		}
	}
	return version{}, false
}

// forceUpgrades moves each cluster whose version has run out, with its pools, to the next minor version.
func (k *Kapsule) forceUpgrades() {
	if k.world.Modes.ForcedUpgrade == core.Off {
		return
	}
	for _, c := range k.clusters.All() {
		current, listed := findVersion(k.versions, c.Version)
		atRest := c.Status == StatusReady || c.Status == StatusPoolRequired
		if !listed || !atRest || k.world.Now().Before(current.forcedAt) {
			continue
		}
		if next, exists := k.newestPatch(minorOf(c.Version) + 1); exists {
			k.startClusterUpgrade(c, next.Name, true)
		}
	}
}
