package exoscale_test

import (
	"fmt"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

func TestDataSources(t *testing.T) {
	w := start(t, nodepool)
	managed := w.addAttached("web")
	w.kind = instancePool
	plain := w.addForeign(named("plain", 1))
	w.SetQuota(exoscale.QuotaInstances, 10)
	w.SetQuota("gpu2", 0)
	w.Must(w.Exoscale.EditType("standard.huge", func(t *exoscale.InstanceType) { t.Authorized = false }))
	node, loner := w.Exoscale.Instances("web")[0], w.Exoscale.Instances("plain")[0]
	w.Config(`
data "kubepool_exoscale_pools" "all" {}
data "kubepool_exoscale_pools" "cluster" { cluster_id = %q }
data "kubepool_exoscale_quota" "instances" {}
data "kubepool_exoscale_quota" "unlimited" { resource = "cpu" }
data "kubepool_exoscale_quota" "none" { resource = "gpu2" }
data "kubepool_exoscale_instance_types" "big" {
  family         = "Standard"
  min_cpu        = 4
  min_memory_gib = 16
}
data "kubepool_exoscale_instance_types" "elsewhere" { family = "gpu2" }
data "kubepool_node_identity" "node" { provider_id = %q }
data "kubepool_node_identity" "loner" { provider_id = %q }
output "big" { value = join(" ", slice(data.kubepool_exoscale_instance_types.big.types[*].name, 0, 2)) }
`, exoscale.ClusterID, node.ProviderID, loner.ProviderID).Apply()

	equal(t, "types", w.Output("big"), "standard.extra-large standard.mega")
	for address, wants := range map[string]map[string]any{
		"exoscale_pools.all": {
			"zone": exoscale.Zone, "pools.#": 2, "pools.0.id": managed.ID, "pools.0.manager": "sks-nodepool", "pools.0.cluster_id": exoscale.ClusterID,
			"pools.0.instance_pool_id": managed.InstancePoolID, "pools.0.import_id": nodepool.importID(managed), "pools.0.instances.#": 3,
			"pools.1.id": plain.ID, "pools.1.manager": "null", "pools.1.instances.0.provider_id": loner.ProviderID, "pools.1.instances.0.public_ip_address": loner.PublicIP,
		},
		"exoscale_pools.cluster":            {"pools.#": 1},
		"exoscale_quota.instances":          {"limit": 10, "usage": 4, "headroom": 6},
		"exoscale_quota.unlimited":          {"limit": "null", "usage": 8, "headroom": "null"},
		"exoscale_quota.none":               {"limit": 0, "headroom": 0},
		"exoscale_instance_types.big":       {"types.0.memory": 16 << 30, "types.0.cpu": 4},
		"exoscale_instance_types.elsewhere": {"types.#": 0},
		"node_identity.node":                {"cloud": "exoscale", "server_id": node.ID, "node_type": "standard.medium", "pool_id": managed.ID, "pool_name": "web", "cluster_id": exoscale.ClusterID},
		"node_identity.loner":               {"pool_id": plain.ID, "cluster_id": "null", "zone": exoscale.Zone},
	} {
		for path, want := range wants {
			w.State("data.kubepool_"+address).Expect(address+"."+path, path, want)
		}
	}

	w.Must(w.Exoscale.SetInstanceState(node.ID, "stopped"))
	w.Config(`
data "kubepool_node_identity" "stopped" { provider_id = %q }
data "kubepool_node_identity" "gone" { provider_id = "exoscale://%[2]s" }
data "kubepool_exoscale_pools" "typo" { cluster_id = %[2]q }
data "kubepool_exoscale_quota" "typo" { resource = "instances" }
`, node.ProviderID, otherID).TryPlan().ExpectError("allow_stopped").ExpectError("no instance").ExpectError("no SKS cluster").ExpectError(`no quota "instances"`, `"instance"`)
}

func TestTheEvictAction(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	both(t, func(t *testing.T, w workspace) {
		pool := w.addForeign(named("web", 3))
		w.addForeign(named("neighbour", 1))
		members := w.Exoscale.Instances("web")
		invoke := func(instances ...string) *acctest.Result {
			variables := fmt.Sprintf("pool_id = %q\ncluster_id = %q\nmin_size = 2\ninstances = [", pool.ID, w.clusterID)
			for _, instance := range instances {
				variables += fmt.Sprintf("%q,", instance)
			}
			w.Write("terraform.tfvars", variables+"]")
			return w.Config(acctest.Example(t, "actions/kubepool_exoscale_evict/action.tf")).TryApply("-invoke=action.kubepool_exoscale_evict.this")
		}
		w.AllowNoOutage()
		invoke(members[0].ID).ExpectError("without Kubernetes")
		c := w.withKubernetes()
		c.Sync()
		c.requireDrains()
		invoke(w.Exoscale.Instances("neighbour")[0].ID).ExpectError("not a member")
		invoke(members[0].ID, members[1].ID).ExpectError("below its floor")
		w.expectEvicted(0)

		invoke(members[1].Name, members[1].ID).ExpectSuccess()
		equal(t, "members", w.members(), []string{members[0].ID, members[2].ID})
		equal(t, "pods evicted", c.evictions(), 1)
		c.expectTidy()
	})
}

func TestTheEvictActionRefusesAFloorThatIsNotWhole(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	w := start(t, instancePool)
	pool := w.addForeign(named("web", 3))
	w.Write("terraform.tfvars", fmt.Sprintf("pool_id = %q\ncluster_id = \"\"\nmin_size = 1.5\ninstances = [%q]", pool.ID, w.members()[0]))
	w.Config(acctest.Example(t, "actions/kubepool_exoscale_evict/action.tf"))
	w.TryApply("-invoke=action.kubepool_exoscale_evict.this").ExpectErrorAt("min_size", "whole number")
	w.expectEvicted(0)
}

// The Helm provider is not at hand, so the guide's values go to an output instead.
func TestTheGuideGivesEveryPoolItsFlag(t *testing.T) {
	w := start(t, nodepool)
	blocks := acctest.CodeBlocks(t, "../../../templates/guides/exoscale-autoscaler.md")["terraform"]
	w.Config(blocks[0] + blocks[1] + `output "arguments" { value = local.autoscaler_values.autoscalingGroups }`).Apply()
	equal(t, "arguments", w.Output("arguments"), `[{"maxSize":"10","minSize":"2","name":"workers"},{"maxSize":"3","minSize":"3","name":"system"}]`)
}
