package kapsule_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
)

const movedBlock = "moved {\nfrom = scaleway_k8s_pool.web\nto = kubepool_kapsule_pool.web\n}\n"

func (w workspace) expectMoveTouchesNothing() {
	before := w.Kapsule.Nodes("web")
	w.ResetLog()
	w.Config(movedBlock + pool("web", foreignArguments, `node_type = "dev1-m"`, "size = 2")).Apply().ExpectNoWarnings()
	w.ExpectEmptyPlan()
	w.ExpectNoWrites()
	equal(w.t, "resources in state", len(w.Instances()), 1)
	w.expectSettled(4)
	equal(w.t, "oldest node", w.Kapsule.Nodes("web")[0].ID, before[0].ID)
}

func TestMovedLifecycleFromOfficialState(t *testing.T) {
	acctest.Needs(t, "1.8", "1.10")
	w := start(t)
	theirs := w.addForeign("web")
	w.OfficialState("scaleway_k8s_pool.web", fmt.Sprintf(`{
  "id": "fr-par/%s", "cluster_id": %q, "region": "fr-par", "zone": "fr-par-1", "name": "web", "node_type": "dev1_m",
  "autoscaling": true, "autohealing": true, "size": 2, "min_size": 1, "max_size": 6, "current_size": 4,
  "container_runtime": "containerd", "placement_group_id": null, "public_ip_disabled": false, "root_volume_type": "l_ssd", "root_volume_size_in_gb": 40,
  "tags": ["team=a"], "labels": {"tier": "web"}, "taints": [{"key": "k", "value": "v", "effect": "NoSchedule"}], "startup_taints": [], "kubelet_args": {},
  "upgrade_policy": [{"max_surge": 0, "max_unavailable": 1}], "nodes": [{"id": "x", "name": "y", "private_ips": []}],
  "version": "1.35.3", "status": "ready", "wait_for_pool_ready": true, "timeouts": null
}`, theirs.ID, clusterID))
	w.Config(movedBlock + pool("web", foreignArguments)).TryPlan("-refresh=false").ExpectError("has not been read yet")
	w.expectMoveTouchesNothing()
	w.destroyAll()
}

func startBesideTheOfficialProvider(t *testing.T) workspace {
	peer := os.Getenv("PEER")
	if peer == "" {
		t.Skip("set PEER to the official Scaleway provider's binary")
	}
	w := start(t)
	w.Separate()
	mirror := t.TempDir()
	w.Must(os.Symlink(peer, filepath.Join(mirror, "terraform-provider-scaleway")))
	w.Setenv("TF_CLI_CONFIG_FILE", w.Write("cli.tfrc", fmt.Sprintf("provider_installation {\ndev_overrides {\n\"kubepool/kubepool\" = %q\n\"scaleway/scaleway\" = %q\n}\n}\n",
		filepath.Dir(w.Getenv("TF_CLI_CONFIG_FILE")), mirror)))
	w.Setenv("SCW_ACCESS_KEY", sim.AccessKey)
	w.Write("versions.tf", "terraform {\nrequired_providers {\nkubepool = { source = \"kubepool/kubepool\" }\nscaleway = { source = \"scaleway/scaleway\" }\n}\n}\n")
	w.SetStep(100 * acctest.Step) // its polls cannot be hurried
	return w
}

func TestMovedFromTheOfficialBinary(t *testing.T) {
	w := startBesideTheOfficialProvider(t)
	w.Config(`resource "scaleway_k8s_pool" "web" {
  cluster_id  = %q
  name        = "web"
  node_type   = "DEV1-M"
  autoscaling = true
  autohealing = true
  size        = 2
  min_size    = 1
  max_size    = 6
  tags        = ["team=a"]
  labels      = { tier = "web" }
  taints {
    key    = "k"
    value  = "v"
    effect = "NoSchedule"
  }
}`, clusterID).Apply()
	w.Must(w.Kapsule.Autoscale("web", 4))
	w.expectMoveTouchesNothing()
}
