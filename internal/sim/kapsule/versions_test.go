package kapsule_test

import (
	"fmt"
	"testing"
	"time"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const day = 24 * time.Hour

func (p sdkPool) upgradeCluster(version string, withPools bool) {
	p.T.Helper()
	_, err := p.api.UpgradeCluster(&k8s.UpgradeClusterRequest{ClusterID: kapsule.ClusterID, Version: version, UpgradePools: withPools})
	p.NoError(err)
}

func (p sdkPool) version(name string) *k8s.Version {
	p.T.Helper()
	v, err := p.api.GetVersion(&k8s.GetVersionRequest{VersionName: name})
	p.NoError(err)
	return v
}

func TestAPatchUpgradeKeepsTheNodes(t *testing.T) {
	// As text, this patch sorts before the cluster's 1.35.3.
	const patch = "1.35.10"
	p := startPool(t, kapsule.PoolSpec{Size: 3})
	p.NoError(p.update(k8s.UpdatePoolRequest{UpgradePolicy: &k8s.UpdatePoolRequestUpgradePolicy{MaxSurge: count(1)}}))
	p.NoError(p.Kapsule.SetVersionDates(patch, kapsule.VersionDates{}))
	before := p.Kapsule.Nodes(p.id)
	p.upgradeCluster(patch, true)
	p.Advance(10 * time.Second)
	p.Get("/k8s/v1/regions/fr-par"+cluster+"/nodes").Is("nodes.*.status", "[upgrading ready ready]")
	p.Settle()
	p.Equal(p.read().Status, "ready")
	p.Equal(len(p.Kapsule.Removals()), "0")
	for i, n := range p.Kapsule.Nodes(p.id) {
		p.Equal([]string{n.ID, n.ProviderID, n.Version, n.Status}, fmt.Sprint([]string{before[i].ID, before[i].ProviderID, patch, "ready"}))
	}
}

func TestAClusterUpgradeHonoursUpgradePools(t *testing.T) {
	for withPools, want := range map[bool]string{true: kapsule.NextVersion + " 2", false: kapsule.ClusterVersion + " 0"} {
		p := startPool(t, kapsule.PoolSpec{Size: 2})
		p.upgradeCluster(kapsule.NextVersion, withPools)
		p.Settle()
		p.Equal(fmt.Sprint(p.read().Version, " ", len(p.Kapsule.Removals())), want)
	}
}

func TestTheStartingVersionIsAlwaysTheSameAge(t *testing.T) {
	p := startPool(t, kapsule.PoolSpec{})
	v, today := p.version(kapsule.ClusterVersion), p.Now().Truncate(day)
	p.Equal(int(v.DeprecatedAt.Sub(today)/day), "154")
	p.Equal(int(v.EndOfLifeAt.Sub(today)/day), "213")
}

func TestVersionControl(t *testing.T) {
	const control, versions = "/_sim/kapsule/versions/", "/k8s/v1/regions/nl-ams/versions"
	p := startPool(t, kapsule.PoolSpec{})
	p.Call(400, "PATCH", control+"latest", `{}`)
	p.Call(204, "PATCH", control+"1.35.9", `{"deprecated_at":"2020-01-02T00:00:00Z"}`)
	p.Get(versions).Is("versions.*.name", "[1.36.1 1.35.9 1.35.3 1.34.6 1.33.10]").Is("versions.1.deprecated_at", "2020-01-02T00:00:00Z")
	p.Equal(p.version("1.35.9").EndOfLifeAt, p.version(kapsule.ClusterVersion).EndOfLifeAt.String())
	for version, status := range map[string]string{"1.35.9": "400", kapsule.ClusterVersion: "200"} {
		_, _ = p.api.CreateCluster(&k8s.CreateClusterRequest{Version: version, Cni: k8s.CNICilium})
		p.Equal(p.lastStatus(), status)
	}
}

func TestForcedUpgradeModes(t *testing.T) {
	for mode, want := range map[string]string{"on": kapsule.NextVersion, "off": kapsule.ClusterVersion} {
		p := startPool(t, kapsule.PoolSpec{Size: 1}, "forced_upgrade="+mode)
		p.NoError(p.Kapsule.SetVersionDates(kapsule.ClusterVersion, kapsule.VersionDates{EndOfLifeAt: p.Now().Add(-100 * day)}))
		p.Advance(29 * day)
		p.Equal(p.read().Version, kapsule.ClusterVersion)
		p.Advance(day)
		p.Equal(p.read().Version, want)
	}
}
