package kapsule_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestSpellingsAreOneValue(t *testing.T) {
	w := start(t)
	w.web(`tags = ["b", "a"]`).Apply()
	w.ResetLog()
	for _, spelling := range []string{"DEV1_M", "dev1-m", "dev1_m"} {
		w.web(`node_type = "`+spelling+`"`, `tags = ["a", "b", "a"]`, `cluster_id = "`+kapsule.ClusterID+`"`).ExpectEmptyPlan()
	}
	// Stating what the cloud chose is no change of machine.
	w.web(`tags = ["a", "b"]`, `zone = "fr-par-1"`, `region = "fr-par"`, `version = "1.35"`, `root_volume_type = "l_ssd"`, "root_volume_size_in_gb = 40",
		`security_group_id = "fr-par-1/`+w.only().SecurityGroupID+`"`, `max_termination_grace_period = "900s"`, "upgrade_policy = { max_unavailable = 1 }").
		Apply().ExpectNoWarnings()
	w.ExpectNoWrites()
	w.ExpectEmptyPlan()
}

func TestAPoolFollowsItsClusterToAnotherRegion(t *testing.T) {
	w := start(t)
	cluster, err := w.Kapsule.AddCluster(kapsule.ClusterSpec{Region: "nl-ams", Type: "kapsule"})
	w.Must(err)
	at := `cluster_id = "nl-ams/` + cluster.ID + `"`
	w.Provider(`scaleway = { region = "fr-par", zone = "fr-par-2" }`)
	w.Config(pool("web", at, `zone = "nl-ams-2"`, `placement_group_id = "nl-ams-2/44444444-4444-4444-8444-444444444444"`) + pool("unzoned", at) + pool("home")).Apply()
	for name, zone := range map[string]string{"web": "nl-ams-2", "unzoned": "nl-ams-1", "home": "fr-par-2"} {
		got, _ := w.Kapsule.Pool(name)
		equal(t, "zone of "+name, got.Zone, zone)
	}
	for _, item := range w.Inventory().OfKind(kapsule.KindCluster) {
		equal(t, "the cluster, once the apply has ended", item.State, "ready")
	}
	// Defaults are for new pools only.
	w.Provider(`scaleway = { region = "pl-waw" }`)
	w.ExpectEmptyPlan()
}

func TestAbsentNullAndEmptyArgumentsAreAlike(t *testing.T) {
	w := start(t)
	empty := map[string]string{
		"zone": `""`, "region": `""`, "version": `""`, "container_runtime": `""`, "root_volume_type": `""`, "placement_group_id": `""`,
		"security_group_id": `""`, "private_network_id": `""`, "max_termination_grace_period": `""`, "tags": "[]", "taints": "[]", "startup_taints": "[]",
		"labels": "{}", "kubelet_args": "{}", "user_data": "{}", "upgrade_policy": "{}", "timeouts": "{}",
		"rollout": `{ strategy = "", max_surge = "", triggers = {} }`,
	}
	var empties, nulls []string
	for name, value := range empty {
		empties, nulls = append(empties, name+" = "+value), append(nulls, name+" = null")
	}
	for _, name := range strings.Fields("autoscaling autohealing size min_size max_size root_volume_size_in_gb public_ip_disabled wait_for_pool_ready monthly_budget drain_on_destroy") {
		nulls = append(nulls, name+" = null")
	}
	others := pool("strings", `size = "2"`, `min_size = "5"`, `max_size = "9"`, `autoscaling = "false"`, `monthly_budget = "100.5"`, `rollout = { max_surge = 2 }`) +
		pool("holes", `tags = ["", null, "a"]`, `labels = { a = null, b = "" }`, `taints = [{ key = "k", value = "", effect = "NoExecute" }]`)
	w.Config(pool("a") + pool("b", nulls...) + pool("c", empties...) + others).Apply().ExpectNoWarnings()
	w.ExpectEmptyPlan()
	equal(t, "nodes, with bounds that have no effect", len(w.Kapsule.Nodes("strings")), 2)

	w.ResetLog()
	w.Config(pool("a", empties...) + pool("b") + pool("c", nulls...) + others).Apply().ExpectNoWarnings()
	w.ExpectNoWrites()
	w.ExpectEmptyPlan()
	equal(t, "zone, once it is left to the cloud", w.State("kubepool_kapsule_pool.c").Get("zone"), "fr-par-1")
}

func TestLabelsAndTaintsComeAndGo(t *testing.T) {
	w := start(t)
	const tags = `tags = ["taint=noprefix=a=b:NoSchedule", "noprefix=example.com/c=d", "50% & more?#"]`
	w.web(tags, `labels = { "example.com/tier" = "web" }`, `kubelet_args = { maxPods = "50" }`, "autohealing = true",
		`taints = [{ key = "z", effect = "NoExecute" }, { key = "example.com/tier", value = "web", effect = "NoSchedule" }]`,
		`startup_taints = [{ key = "node.cilium.io/agent-not-ready", value = "true", effect = "NoExecute" }]`,
		"upgrade_policy = { max_unavailable = 2, max_surge = 1 }", `max_termination_grace_period = "5m"`).Apply()
	got := w.only()
	equal(t, "labels", got.Labels, map[string]string{"example.com/c": "d", "example.com/tier": "web", "kubepool-name": "web"})
	equal(t, "taints", len(got.Taints), 3)
	cilium := kapsule.Taint{Key: "node.cilium.io/agent-not-ready", Value: "true", Effect: "NoExecute"}
	equal(t, "startup taints", got.StartupTaints, []kapsule.Taint{cilium})
	equal(t, "kubelet arguments", got.KubeletArgs, map[string]string{"maxPods": "50"})
	equal(t, "autohealing", got.Autohealing, true)
	equal(t, "upgrade policy", got.UpgradePolicy, kapsule.UpgradePolicy{MaxUnavailable: 2, MaxSurge: 1})
	equal(t, "has the tag with punctuation", slices.Contains(got.Tags, "50% & more?#"), true)
	equal(t, "labels in state, without our marks", w.State(web).Get("labels"), `{"example.com/tier":"web"}`)
	equal(t, "tags in state, without our marks", w.State(web).Int("tags.#"), 3)
	w.ExpectEmptyPlan()

	w.web(tags).Apply()
	bare := w.only()
	equal(t, "the pool", bare.ID, got.ID)
	equal(t, "labels", bare.Labels, map[string]string{"example.com/c": "d", "kubepool-name": "web"})
	equal(t, "taints", bare.Taints, []kapsule.Taint{{Key: "a", Value: "b", Effect: "NoSchedule"}})
	equal(t, "startup taints", bare.StartupTaints, nil)
	equal(t, "kubelet arguments", bare.KubeletArgs, nil)
	equal(t, "autohealing", bare.Autohealing, false)
	equal(t, "upgrade policy", bare.UpgradePolicy, kapsule.UpgradePolicy{MaxUnavailable: 1})

	w.Must(w.Kapsule.EditPool("web", func(p *kapsule.Pool) {
		p.Labels["stray"], p.Tags, p.Taints, p.Autoscaling = "x", append(p.Tags, "stray"), got.Taints, true
	}))
	w.Apply().ExpectChange(web, "update")
	mended := w.only()
	equal(t, "after drift: labels", mended.Labels, bare.Labels)
	equal(t, "after drift: tags", mended.Tags, bare.Tags)
	equal(t, "after drift: taints", mended.Taints, bare.Taints)
	equal(t, "after drift: autoscaling", mended.Autoscaling, false)
}

func TestListsThatChangeBetweenPagesAreReadWhole(t *testing.T) {
	w := start(t)
	w.SetPageCap(50)
	_, err := w.Kapsule.AddPool(kapsule.PoolSpec{Name: "doomed", NodeType: "DEV1-M", Size: 5, MaxSize: 5})
	w.Must(err)
	w.Config(pool("web", "size = 120")).Apply()
	w.once("GET", "*/nodes", func() { _ = w.Kapsule.DeletePool("doomed") })
	w.Config(pool("web", "size = 120") + `data "kubepool_kapsule_nodes" "all" { cluster_id = "` + clusterID + `" }
output "ids" { value = sort(data.kubepool_kapsule_nodes.all.nodes[*].id) }`).Apply()
	var want []string
	for _, node := range w.Kapsule.Nodes("web") {
		want = append(want, "fr-par/"+node.ID)
	}
	slices.Sort(want)
	equal(t, "nodes", w.Output("ids"), `["`+strings.Join(want, `","`)+`"]`)
}

func TestBadInputIsRefusedAtItsAttribute(t *testing.T) {
	type badInput struct{ arguments, at, fix string }
	for stage, cases := range map[string][]badInput{
		"validate": {
			{bounds(5, 3), "min_size = 5", "Lower min_size or raise max_size"},
			{"autoscaling = true\nmax_size = 0", "max_size = 0", "Set min_size = 0"},
			{"autoscaling = true", "resource", "Set max_size"},
			{"size = -1", "size = -1", "between 0 and 1000"},
			{"max_size = 1001", "1001", "between 0 and 1000"},
			{`taints = [{ key = "k", effect = "noschedule" }]`, "noschedule", "use NoSchedule, PreferNoSchedule or NoExecute"},
			{`startup_taints = [{ key = "a b", effect = "NoSchedule" }]`, "a b", "not a Kubernetes key"},
			{`taints = [{ key = "twice", value = "a", effect = "NoSchedule" }, { key = "twice", effect = "NoSchedule" }]`, "twice", "Remove one"},
			{`labels = { "a/b/c" = "d" }`, "a/b/c", "optional prefix"},
			{`labels = { a = "two words" }`, "two words", "not a Kubernetes label value"},
			{`labels = { kubepool-name = "x" }`, "kubepool-name", "choose another name"},
			{`tags = ["kubepool-owner=x"]`, "kubepool-owner", "choose another name"},
			{`tags = [for i in range(101) : i]`, "range(101)", "at most 100"},
			{`name = "my pool"`, "my pool", "63 letters"},
			{`node_type = ""`, `node_type = ""`, "cannot be empty"},
			{`cluster_id = "fr-par/../pools"`, "../pools", "write a UUID"},
			{`placement_group_id = "group"`, `"group"`, "write a UUID"},
			{`zone = "paris"`, "paris", "like fr-par-1"},
			{`zone = "nl-ams-1"`, "nl-ams-1", "cluster is in fr-par"},
			{`version = "latest"`, "latest", `like "1.35"`},
			{"root_volume_size_in_gb = 10", "= 10", "between 20 and 10000"},
			{`timeouts = { create = "soon" }`, "soon", "a number and a unit"},
			{`max_termination_grace_period = "2h"`, "2h", `up to "1h"`},
			{`rollout = { drain_timeout = "15" }`, `"15"`, "a number and a unit"},
			{`rollout = { max_surge = "a third" }`, "a third", `like "25%"`},
			{`rollout = { max_surge = "0%" }`, "0%", "at least 1"},
			{"monthly_budget = -1", "= -1", "cannot be negative"},
			{`user_data = { a = format("%600000s", "") }`, "resource", "Too much user_data"},
		},
		"plan": {
			{`node_type = "DEV1-MM"`, "DEV1-MM", "DEV1-M"},
			{`node_type = "DEV1-S"`, "DEV1-S", "memory"},
			{"node_type = \"PRO2-XS\"\nroot_volume_type = \"l_ssd\"", "l_ssd", "sbs_5k"},
			{"root_volume_size_in_gb = 500", "= 500", "40"},
			{`kubelet_args = { maxPod = "5" }`, "maxPod", "maxPods"},
			{bounds(1, 501), "501", "at most 500 nodes"},
			{`version = "1.30"`, "1.30", "1.35.3"},
			{`security_group_id = "fr-par-2/44444444-4444-4444-8444-444444444444"`, "fr-par-2", "resource is in fr-par-1"},
		},
	} {
		t.Run(stage, func(t *testing.T) {
			w := start(t)
			config := ""
			for i, c := range cases {
				config += pool(fmt.Sprintf("p%d", i), c.arguments)
			}
			result := w.Config(config).TryApply()
			for _, c := range cases {
				result.ExpectErrorAt(c.at, c.fix)
			}
			w.ExpectNoWrites()
		})
	}
}

func TestExternalPool(t *testing.T) {
	w := start(t)
	cluster, err := w.Kapsule.AddCluster(kapsule.ClusterSpec{Type: "multicloud"})
	w.Must(err)
	kosmos := "node_type = \"external\"\nsize = 0\ncluster_id = \"" + cluster.ID + `"`
	w.web(kosmos).Apply().ExpectNoWarnings()
	equal(t, "cost", w.State(web).Get("cost"), "null")
	w.ExpectEmptyPlan()
	w.web(kosmos, "monthly_budget = 10").TryPlan().ExpectErrorAt("monthly_budget", "no price")
	w.web(kosmos, `name = "edge"`).Plan().ExpectChange(web, "replace").ExpectWarning("cannot roll")
	w.destroyAll()
}

func TestNotWaitingForThePool(t *testing.T) {
	w := start(t)
	w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "DEV1-M", Stall: true})
	w.web("size = 2", "wait_for_pool_ready = false").Apply()
	w.web("size = 3", "wait_for_pool_ready = false").Apply()
	equal(t, "status", w.State(web).Get("status"), "scaling")
	equal(t, "current_size", w.State(web).Int("current_size"), 3)
	w.ExpectEmptyPlan()
}

func TestNodesDataSource(t *testing.T) {
	w := start(t)
	w.Setenv("CLUSTER_ID", kapsule.ClusterID)
	w.Config(pool("web", "size = 2") + pool("private", "public_ip_disabled = true") + `
data "kubepool_kapsule_nodes" "web" { pool_id = kubepool_kapsule_pool.web.id }
data "kubepool_kapsule_nodes" "private" { pool_id = kubepool_kapsule_pool.private.id }
data "kubepool_kapsule_nodes" "all" { depends_on = [kubepool_kapsule_pool.web, kubepool_kapsule_pool.private] }`).Apply()
	nodes := func(name string) acctest.Instance { return w.State("data.kubepool_kapsule_nodes." + name) }
	equal(t, "counts", nodes("web").Get("nodes.#")+nodes("all").Get("nodes.#"), "23")
	want := w.Kapsule.Nodes("private")[0]
	for attribute, value := range map[string]string{
		"id": "fr-par/" + want.ID, "name": want.Name, "provider_id": want.ProviderID, "pool_id": "fr-par/" + want.PoolID, "pool_name": "private",
		"status": "ready", "autoscaler_status": "running", "error_message": "null", "public_ip": "null",
	} {
		equal(t, attribute, nodes("private").Get("nodes.0."+attribute), value)
	}
	equal(t, "a private address", strings.Count(nodes("private").Get("nodes.0.private_ip"), "."), 3)
	equal(t, "a public address", strings.Count(nodes("web").Get("nodes.0.public_ip"), "."), 3)

	w.AddFault(core.Fault{Path: "/ipam/*", Status: 403})
	w.Apply().ExpectWarning("IPAM")
	equal(t, "without IPAM", nodes("web").Get("nodes.0.private_ip"), "null")
}
