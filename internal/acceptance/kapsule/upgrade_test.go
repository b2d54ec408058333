package kapsule_test

import (
	"fmt"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestOneApplyUpgradesTheOfficialClusterAndThenRollsThePool(t *testing.T) {
	w := startBesideTheOfficialProvider(t)
	const config = `
resource "scaleway_vpc_private_network" "main" {}

resource "scaleway_k8s_cluster" "main" {
  name                        = "upgraded"
  version                     = %q
  cni                         = "cilium"
  private_network_id          = scaleway_vpc_private_network.main.id
  delete_additional_resources = false
  upgrade_pools               = false
}

resource "kubepool_kapsule_pool" "web" {
  cluster_id = scaleway_k8s_cluster.main.id
  version    = scaleway_k8s_cluster.main.version
  name       = "web"
  node_type  = "DEV1-M"
  size       = 1
  rollout    = { upgrade = true }
}`
	w.Config(config, kapsule.ClusterVersion).Apply()
	stop := w.Watch(func() error {
		for _, node := range w.Kapsule.Nodes("") {
			if node.Status == kapsule.StatusReady {
				return nil
			}
		}
		return fmt.Errorf("no node is ready: %+v", w.Kapsule.Nodes(""))
	})
	w.Config(config, kapsule.NextVersion).Apply().ExpectWarning("1 node will be replaced")
	w.Must(stop())
	equal(t, "pools", len(w.Kapsule.Pools()), 1)
	equal(t, "the pool's version", w.Kapsule.Pools()[0].Version, kapsule.NextVersion)
	equal(t, "upgrades by Kapsule", len(w.Log().Matching("POST", "*/pools/*/upgrade")), 0)
	// The official provider keeps planning to fetch the kubeconfig, which this simulator denies.
	equal(t, "the pool's next change", w.Plan().Changes[web], "")
}

func TestAPausedUpgradeGoesBackToTheOldVersion(t *testing.T) {
	w := start(t)
	at := func(version string) workspace {
		return w.web("size = 2", fmt.Sprintf("version = %q", version), "rollout = { upgrade = true, pause_at = 1 }")
	}
	at(kapsule.ClusterVersion).Apply()
	w.Must(w.Kapsule.SetClusterVersion(kapsule.ClusterID, kapsule.NextVersion))
	w.holdLimits(2, 3)
	at(kapsule.NextVersion).Apply().ExpectWarning("is paused")

	at(kapsule.ClusterVersion).Apply().ExpectWarning("1 node will be replaced", "goes back")
	equal(t, "the pool's version", w.expectSettled(2).Version, kapsule.ClusterVersion)
	w.ExpectEmptyPlan()
}

func TestUnderTheManualStrategyOutdatedNodesGetNewLabelsAndTaints(t *testing.T) {
	w := start(t)
	const manual = `rollout = { strategy = "manual" }`
	w.web("size = 2", manual, `taints = [{ key = "k", effect = "NoSchedule" }]`).Apply()
	w.web("size = 2", manual, `node_type = "DEV1-L"`, `labels = { a = "b" }`).Apply()
	for _, pool := range w.Kapsule.Pools() {
		equal(t, "label and number of taints of "+pool.Name, fmt.Sprint(pool.Labels["a"], len(pool.Taints)), "b0")
	}
}
