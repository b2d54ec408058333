package kapsule

import (
	"slices"
	"time"

	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

const day = 24 * time.Hour

type version struct {
	Region           string            `json:"region"`
	Name             string            `json:"name"`
	Label            string            `json:"label"`
	CNIs             []string          `json:"available_cnis"`
	Runtimes         []string          `json:"available_container_runtimes"`
	FeatureGates     []string          `json:"available_feature_gates"`
	AdmissionPlugins []string          `json:"available_admission_plugins"`
	KubeletArgs      map[string]string `json:"available_kubelet_args"`
	DeprecatedAt     time.Time         `json:"deprecated_at"`
	EndOfLifeAt      time.Time         `json:"end_of_life_at"`
	ReleasedAt       time.Time         `json:"released_at"`

	// forcedAt is when the clusters that still run this version are upgraded by force.
	forcedAt time.Time
}

// kubeletArgs is the same for every version on offer.
var kubeletArgs = map[string]string{
	"containerLogMaxFiles": "uint16", "containerLogMaxSize": "quantity",
	"cpuCFSQuota": "bool", "cpuCFSQuotaPeriod": "duration",
	"cpuManagerPolicy": "enum:none|static", "cpuManagerPolicyOptions": "map[string]string",
	"enableDebuggingHandlers": "bool",
	"evictionHard":            "map[string]string", "evictionMinimumReclaim": "map[string]string",
	"imageGCHighThresholdPercent": "uint32", "imageGCLowThresholdPercent": "uint32",
	"maxParallelImagePulls": "int32", "maxPods": "uint16",
	"registryBurst": "int32", "registryPullQPS": "int32", "serializeImagePulls": "bool",
}

func newVersion(name string, released time.Time) version {
	return version{
		Name: name, Label: "Kubernetes " + name, ReleasedAt: released,
		CNIs:             []string{"cilium", "cilium_native", "calico", "kilo", "none"},
		Runtimes:         []string{containerd},
		FeatureGates:     []string{"HPAScaleToZero", "CPUManagerPolicyAlphaOptions", "ImageVolume", "MutatingAdmissionPolicy"},
		AdmissionPlugins: []string{"AlwaysPullImages", "PodNodeSelector", "PodTolerationRestriction"},
		KubeletArgs:      kubeletArgs,
		// Scaleway's policy is to offer a version for 12 months, and to support it for 14.
		DeprecatedAt: released.AddDate(0, 12, 0), EndOfLifeAt: released.AddDate(0, 14, 0),
	}
}

// startingVersions lists what was on offer on 18 August 2026, newest first. The real dates are
// moved by the days between then and now, so that a version is the same age in every run.
func startingVersions(now time.Time) []version {
	date := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	}
	versions := []version{
		newVersion(NextVersion, date(2026, time.July, 7)),
		newVersion(ClusterVersion, date(2026, time.January, 19)),
		newVersion("1.34.6", date(2025, time.September, 29)),
		newVersion("1.33.10", date(2025, time.September, 4)),
	}
	oldest := &versions[len(versions)-1]
	oldest.CNIs = []string{"cilium", "calico", "kilo", "none"}
	oldest.FeatureGates = []string{
		"HPAScaleToZero", "DRAAdminAccess", "DynamicResourceAllocation", "PodLevelResources", "CPUManagerPolicyAlphaOptions", "ImageVolume",
	}
	shift := now.Truncate(day).Sub(date(2026, time.August, 18))
	for i := range versions {
		v := &versions[i]
		v.ReleasedAt = v.ReleasedAt.Add(shift)
		v.DeprecatedAt = v.DeprecatedAt.Add(shift)
		v.EndOfLifeAt = v.EndOfLifeAt.Add(shift)
		v.forcedAt = v.EndOfLifeAt.Add(forcedUpgradeDelay)
	}
	return versions
}

// parseVersion reads a name such as 1.35.3. A test can give a cluster any other text, which counts as the oldest version.
func parseVersion(name string) *utilversion.Version {
	if v, err := utilversion.ParseGeneric(name); err == nil {
		return v
	}
	return utilversion.MajorMinor(0, 0)
}

// minorOf is 35 for 1.35.3. Kubernetes has only one major version.
func minorOf(name string) uint { return parseVersion(name).Minor() }

func newer(a, b string) bool { return parseVersion(a).GreaterThan(parseVersion(b)) }

// offered lists a region's versions, newest first.
func (k *Kapsule) offered(region string) []version {
	return wire.Map(k.versions, func(v version) version {
		v.Region = region
		return v
	})
}

func findVersion(offers []version, name string) (version, bool) {
	if i := slices.IndexFunc(offers, func(v version) bool { return v.Name == name }); i >= 0 {
		return offers[i], true
	}
	return version{}, false
}

// upgrades lists the versions that are newer than the cluster's.
func (k *Kapsule) upgrades(c *cluster) []version {
	return wire.Where(k.offered(c.Region), func(v version) bool { return newer(v.Name, c.Version) })
}

type versionList struct {
	Versions []version `json:"versions"`
}

func (k *Kapsule) listVersions(r *core.Request) (any, error) {
	return versionList{k.offered(r.Region())}, nil
}

func (k *Kapsule) getVersion(r *core.Request) (any, error) {
	if v, ok := findVersion(k.offered(r.Region()), r.PathValue("name")); ok {
		return v, nil
	}
	return nil, core.NotFound("version", r.PathValue("name"))
}

func (k *Kapsule) availableVersions(_ *core.Request, c *cluster) (any, error) {
	return versionList{k.upgrades(c)}, nil
}
