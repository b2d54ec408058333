package exoscale_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

// addAttached adds, as the official provider would, the pool that attachments describes.
func (w workspace) addAttached(name string) exoscale.Pool {
	spec := named(name, 3)
	spec.Description, spec.PublicIPAssignment, spec.DeployTarget = "text", "dual", exoscale.Ref{ID: otherID}
	spec.SecurityGroups, spec.AntiAffinityGroups, spec.PrivateNetworks = []exoscale.Ref{{ID: groupID}}, []exoscale.Ref{{ID: otherID}}, []exoscale.Ref{{ID: networkID}}
	spec.Taints = map[string]exoscale.Taint{"example.com/only": {Value: "batch", Effect: "NoSchedule"}}
	spec.ElasticIPs, spec.SSHKey, spec.MinAvailable = []exoscale.Ref{{ID: otherID}}, exoscale.SSHKey{Name: "admin"}, 2
	spec.UserData, spec.KubeletImageGC = base64.StdEncoding.EncodeToString([]byte("#cloud-config")), []byte(`{"high-threshold":85,"low-threshold":80,"min-age":"2m"}`)
	spec.KubeletMaxPods = new(200)
	return w.addForeign(spec)
}

func TestImportWritesNothingAndStampsAtTheFirstChange(t *testing.T) {
	both(t, func(t *testing.T, w workspace) {
		pool := w.addAttached("web")
		w.web(bounds(1, 5), w.attachments()).Run("import", w.address("web"), w.importID(pool)).ExpectSuccess()
		w.Apply().ExpectNoWarnings()
		w.ExpectNoWrites()
		if w.kind == nodepool {
			equal(t, "kubelet_max_pods", w.state().Int("kubelet_max_pods"), 200)
		}

		w.web(bounds(1, 5), w.attachments(), `rollout = { triggers = { a = "b" } }`).Apply().ExpectWarning("taken to be up to date")
		equal(t, "owner", w.expectSettled(3).Labels["kubepool-owner"], w.get("owner_id"))
		equal(t, "the pool", asJSON(w.only().Spec), asJSON(pool.Spec))
		w.expectEvicted(0)
	})
}

func TestTheInstancePoolBehindANodePoolIsRefused(t *testing.T) {
	w := start(t, nodepool)
	pool := w.addForeign(named("web", 1))
	w.Config(instancePool.pool("web") + fmt.Sprintf("import {\nto = %s\nid = \"%s@ch-gva-2\"\n}\n", instancePool.address("web"), pool.InstancePoolID) +
		nodepool.pool("bad") + fmt.Sprintf("import {\nto = %s\nid = \"%s@ch-gva-2\"\n}\n", nodepool.address("bad"), pool.ID))
	w.TryPlan().ExpectError(`node pool "web"`, "kubepool_exoscale_sks_nodepool", w.importID(pool)).ExpectError("write <cluster uuid>/<node pool uuid>@<zone>")
}

func TestImportByIdentity(t *testing.T) {
	acctest.Needs(t, "1.12", "1.12")
	both(t, func(t *testing.T, w workspace) {
		pool := w.addForeign(named("web", 2))
		block := acctest.Example(t, "resources/kubepool_exoscale_"+w.name+"/import-by-identity.tf")
		w.Config(strings.Replace(block, "33333333-3333-4333-8333-333333333333", pool.ID, 1) + w.pool("workers", `name = "web"`, "size = 2"))
		w.Apply().ExpectChange(w.address("workers"), "import")
		w.ExpectNoWrites()
	})
}

func TestQueryGeneratesConfigurationThatPlansClean(t *testing.T) {
	acctest.Needs(t, "1.14", "")
	w := start(t, nodepool)
	want := map[string]string{}
	for _, k := range kinds {
		w.kind = k
		w.addAttached("web")
		w.addForeign(named("plain", 1))
		w.Write(k.name+".tfquery.hcl", acctest.Example(t, "list-resources/kubepool_exoscale_"+k.name+"/list-resource.tfquery.hcl"))
		want[k.address("all_0")], want[k.address("all_1")] = "import", "import"
	}
	w.Run("query", "-generate-config-out=generated.tf").ExpectSuccess()
	equal(t, "changes", w.Apply().Changes, want)
	w.ExpectEmptyPlan()
	w.ExpectNoWrites()
}

// officialState is the attributes of the pool of addAttached, as the official provider stores them.
func (k kind) officialState(pool exoscale.Pool) string {
	shared := fmt.Sprintf(`"id": %q, "zone": "ch-gva-2", "name": "web", "size": 2, "state": "running", "description": "text", "instance_type": "standard.medium",
		"disk_size": 50, "instance_prefix": "pool", "ipv6": true, "labels": {}, "timeouts": null, "deploy_target_id": %[2]q,
		"security_group_ids": [%[3]q], "anti_affinity_group_ids": [%[2]q], %[4]q: [%[5]q]`, pool.ID, otherID, groupID, k.networks, networkID)
	if k == nodepool {
		return shared + fmt.Sprintf(`, "cluster_id": %q, "instance_pool_id": %q, "template_id": %q, "version": "1.35.3", "storage_lvm": false, "nvidia_mig_profile": "",
			"created_at": "2026-08-01 10:00:00 +0000 UTC", "taints": {"example.com/only": "batch:NoSchedule"},
			"kubelet_image_gc": [{"high_threshold": 85, "low_threshold": 80, "min_age": "2m"}]`, k.clusterID, pool.InstancePoolID, exoscale.SKSTemplateID)
	}
	return shared + fmt.Sprintf(`, "template_id": %q, "service_offering": "medium", "affinity_group_ids": null, "elastic_ip_ids": [%[2]q], "key_pair": "admin",
		"min_available": 2, "user_data": "#cloud-config", "virtual_machines": [%[2]q],
		"instances": [{"id": %[2]q, "name": "pool-1", "ipv6_address": "", "public_ip_address": "192.0.2.1"}]`, exoscale.UbuntuTemplateID, otherID)
}

func TestMovedFromTheOfficialProviderWritesNothing(t *testing.T) {
	acctest.Needs(t, "1.8", "1.10")
	both(t, func(t *testing.T, w workspace) {
		pool := w.addAttached("web")
		members := w.members()
		w.OfficialState("exoscale_"+w.name+".web", "{"+w.officialState(pool)+"}")
		w.Config(fmt.Sprintf("moved {\nfrom = exoscale_%s.web\nto = %s\n}\n", w.name, w.address("web")) + w.pool("web", bounds(2, 6), w.attachments()))
		w.Apply().ExpectChange(w.address("web"), "update").ExpectNoWarnings()
		w.ExpectEmptyPlan()
		w.ExpectNoWrites()
		w.expectSettled(3)
		equal(t, "members", w.members(), members)
		if w.kind == nodepool {
			equal(t, "kubelet_max_pods", w.state().Int("kubelet_max_pods"), 200)
		}
	})
}

func TestImportedMembersWithAnOlderTemplateAreOutdated(t *testing.T) {
	w := start(t, instancePool)
	pool := w.addForeign(named("web", 2))
	w.Must(w.Exoscale.EditPool("web", func(spec *exoscale.Spec) { spec.Template.ID = exoscale.DebianTemplateID }))
	w.Must(w.Exoscale.Resize("web", 3))
	w.Config(fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", w.address("web"), w.importID(pool)) +
		w.pool("web", "size = 3", fmt.Sprintf("template_id = %q", exoscale.DebianTemplateID), `rollout = { strategy = "manual" }`))
	w.Apply().ExpectWarning("2 instances will stay outdated")
	w.ExpectNoWrites()
}

// moveFromOfficial stores a pool in the official provider's state, with more attributes in JSON, and returns the `moved` block.
func (w workspace) moveFromOfficial(pool exoscale.Pool, attributes string) string {
	w.OfficialState("exoscale_"+w.name+".web",
		fmt.Sprintf(`{"id": %q, "zone": %q, "cluster_id": %q, %s}`, pool.ID, exoscale.Zone, w.clusterID, attributes))
	return fmt.Sprintf("moved {\nfrom = exoscale_%s.web\nto = %s\n}\n", w.name, w.address("web"))
}

func TestAdoptingAnEmptyPoolBuysNoMachineUnasked(t *testing.T) {
	acctest.Needs(t, "1.8", "1.10")
	both(t, func(t *testing.T, w workspace) {
		pool := w.addForeign(named("web", 0))
		// One kind is imported, and the other is moved.
		adoption := fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", w.address("web"), w.importID(pool))
		if w.kind == nodepool {
			adoption = w.moveFromOfficial(pool, `"size": 0`)
		}
		w.Config(adoption+w.pool("web", "autoscaling = true", "max_size = 3")).TryApply().ExpectError("empty pool", "size = 0", "min_size = 1")
		w.ExpectNoWrites()

		w.Config(adoption + w.pool("web", "size = 0")).Apply()
		w.ExpectNoWrites()
		w.expectSettled(0)
		w.web(bounds(1, 3)).Apply()
		w.expectSettled(1)
	})
}
