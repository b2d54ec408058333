package catalog_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const scaleUpPlan = "kubepool_scale_up_plan"

func TestScaleUpOverTypes(t *testing.T) {
	t.Parallel()
	// By the estimate, DEV1-M takes 2 of these pods, PRO2-XXS 1, PRO2-S 7 and POP2-HC-8C-16G 7.
	const (
		types = `node_types = ["DEV1-M", "dev1_m", "PRO2-XXS", "PRO2-S", "POP2-HC-8C-16G"]`
		web   = `workloads = [{ name = "web", replicas = 14, requests = { cpu = 1, memory = "1Gi" } }]`
		one   = `node_types = ["PRO2-S"]`
	)
	w := acctest.New(t)
	w.Config(sources(scaleUpPlan, map[string][]string{
		"cheapest": {types, web, `duration = "90m"`},
		"waste":    {types, web, `expander = "least_waste"`},
		"nodes":    {types, web, `expander = "least_nodes"`},
		"pods":     {types, web, `expander = "most_pods"`, `limits = { nodes = 1 }`},
		"priority": {types, web, `expander = "priority"`, `priorities = { 1 = [".*"], 20 = ["XXS$"], 5 = null }`},
		"share":    {one, web, `reserved = { cpu = "50%" }`},
		"slots":    {one, web, `reserved = { pods = 108 }`},
		"zone":     {`node_types = ["PRO2-XXS"]`, web, `zone = "fr-par-3"`},
		"kops":     {`node_types = ["DEV1-S"]`, `kapsule_only = false`, `workloads = [{ requests = { cpu = null }, tolerations = [null], name = "" }]`},
		"disk":     {one, `root_volume_size_in_gb = 100`, `workloads = [{ replicas = 4, requests = { ephemeral-storage = "40G" } }]`},
		"big":      {`node_types = ["PRO2-XXS", "DEV1-L", "DEV1-XL"]`, `reserved = { memory = 0 }`, `workloads = [{ requests = { memory = "8Gi" } }]`},
		"selector": {
			`node_types = ["BASIC2-A2C-4G", "DEV1-M"]`, `node_labels = { tier = "web" }`,
			`workloads = [{ requests = {}, node_selector = { "kubernetes.io/arch" = "arm64", tier = "web" } }]`,
		},
		"large": {one, `workloads = [for i in range(200) : { replicas = 500, requests = { cpu = "${100 + i}m" } }]`},
	}))
	w.Apply().ExpectWarning("The choice, POP2-HC-8C-16G, leaves 7 pods")
	expect(t, w, scaleUpPlan, map[string]any{
		"cheapest.options.#": 4,
		"cheapest.choice": `{"allocatable_estimated":true,"cost":0.282744,"currency":"EUR","fits":true,"left_over":[],"name":"DEV1-M","node_hourly":0.020196,` +
			`"node_type":"DEV1-M","nodes":7,"pods_left_over":0,"pods_placed":14,"pool_id":null,"waste":0.8333}`,
		"waste.choice.name": "POP2-HC-8C-16G", "waste.choice.waste": "0.6875", "nodes.choice.name": "POP2-HC-8C-16G", "nodes.choice.nodes": 2,
		"pods.choice.left_over": `[{"pods":7,"reason":"cluster_limit","workload":"web"}]`,
		"priority.choice.name":  "PRO2-XXS", "priority.choice.nodes": 14,
		"share.choice.nodes": 5, "slots.choice.nodes": 7, "zone.choice.node_hourly": "0.08415", "kops.choice.pods_placed": 1, "disk.choice.nodes": 2,
		"big.choice.name": "DEV1-XL", "big.options.0.fits": false, "big.options.2.nodes": 0, "big.options.2.waste": "null",
		"big.options.2.left_over": `[{"pods":1,"reason":"too_large","workload":"workloads[0]"}]`,
		"selector.choice.name":    "BASIC2-A2C-4G", "selector.options.1.left_over.0.reason": "node_selector",
		"large.choice.pods_placed": 100_000,
	})
	acctest.Equal(t, "requests: two pages of one zone and one of the other, and the prices of each", len(w.Log()), 5)
}

func TestScaleUpOverAClustersPools(t *testing.T) {
	t.Parallel()
	const (
		web   = `workloads = [{ replicas = 4, requests = { cpu = 1 }, node_selector = { tier = "web", "k8s.scaleway.com/team" = "shop" } }]`
		train = `workloads = [{ replicas = 2, requests = { "nvidia.com/gpu" = 1 }, tolerations = [{ key = "nvidia.com/gpu", operator = "Exists" }] }]`
	)
	w := withPools(t, core.Modes{})
	w.Config(sources(scaleUpPlan, map[string][]string{
		"ceiling":   {cluster, web},
		"nodes":     {cluster, web, `limits = { nodes = 5 }`},
		"cpu":       {cluster, web, `limits = { cpu = 10 }`},
		"memory":    {cluster, web, `limits = { memory = "20Gi" }`},
		"train":     {cluster, train},
		"gpus":      {cluster, train, `limits = { gpu = 1 }`},
		"untainted": {cluster, `workloads = [{ requests = { gpu = 1 } }]`},
		"full":      {cluster, `node_types = ["DEV1-M"]`, `limits = { nodes = 900 }`, `workloads = [{ replicas = 600, requests = { cpu = 2 } }]`},
	}))
	w.Apply().ExpectWarning("No option takes any pod")
	pool, _ := w.Kapsule.Pool("web")
	// The cluster has 3 nodes, 7 cores and 20 GiB, and may hold 500 nodes.
	expect(t, w, scaleUpPlan, map[string]any{
		"ceiling.options.#": 2, "ceiling.choice.pool_id": "fr-par/" + pool.ID, "ceiling.choice.nodes": 3, "ceiling.choice.cost": "0.1683",
		"ceiling.choice.left_over.0.reason": "pool_ceiling", "ceiling.options.0.left_over.0.reason": "node_selector",
		"nodes.choice.nodes": 2, "cpu.choice.nodes": 1, "memory.choice": "null", "memory.options.1.left_over.0.reason": "cluster_limit",
		"train.choice.name": "gpu", "train.choice.nodes": 2, "gpus.choice.nodes": 1, "untainted.options.0.left_over.0.reason": "taint",
		"full.choice.name": "DEV1-M", "full.choice.nodes": 497,
	})
}

func TestScaleUpRefusesBadInputAtItsAttribute(t *testing.T) {
	t.Parallel()
	const one, pod = `node_types = ["DEV1-M"]`, `workloads = [{ requests = {} }]`
	w := acctest.New(t)
	// OpenTofu shows an error inside a list at the block, so those are matched by the path in their text.
	w.Config(sources(scaleUpPlan, map[string][]string{
		"quantity": {one, `workloads = [{ requests = { memory = "8GB" } }]`},
		"resource": {one, `workloads = [{ requests = { mem = "8Gi" } }]`},
		"replicas": {one, `workloads = [{ replicas = -1, requests = {} }]`},
		"effect":   {one, `workloads = [{ requests = {}, tolerations = [{ key = "a", effect = "Never" }] }]`},
		"reserved": {one, pod, `reserved = { cpu = "100%" }`},
		"limits":   {one, pod, `limits = { max_nodes = 3 }`},
		"expander": {one, pod, `expander = "price"`},
		"duration": {one, pod, `duration = "1 month"`},
	})).TryPlan().
		ExpectError("workloads[0].requests", `"8GB" is not a Kubernetes quantity`).
		ExpectError("workloads[0].requests", `"mem" is not counted here; use cpu`).
		ExpectError("workloads[0].replicas", "at least 0").
		ExpectError(`"Never" is not a taint effect`).
		ExpectErrorAt("100%", "percentage below 100").
		ExpectErrorAt("max_nodes", "use cpu, memory, nodes").
		ExpectErrorAt("price", "cheapest, least_waste").
		ExpectErrorAt("1 month", "not a duration")

	w.Config(sources(scaleUpPlan, map[string][]string{
		"mistyped":   {`node_types = ["dev1_s", "PRO2-XXXS"]`, pod},
		"nothing":    {pod},
		"zone":       {cluster, pod, `zone = "nl-ams-1"`},
		"replicas":   {one, `workloads = [{ replicas = 1000001, requests = {} }]`},
		"workloads":  {one, `workloads = [for i in range(1001) : { requests = {} }]`},
		"names":      {one, `workloads = [{ name = "twin", requests = {} }, { name = "twin", requests = {} }]`},
		"toleration": {one, `workloads = [{ requests = {}, tolerations = [{ value = "keyless" }] }]`},
		"priorities": {one, pod, `expander = "priority"`},
		"rank":       {one, pod, `priorities = { high = ["a"] }`},
		"pattern":    {one, pod, `priorities = { 1 = ["("] }`},
	})).TryPlan().ExpectError("Nothing to scale up").ExpectError("the priority expander needs some").
		ExpectErrorAt("dev1_s", "too little memory to be a Kapsule node").
		ExpectErrorAt("PRO2-XXXS", "nearest names are PRO2-XXS").
		ExpectErrorAt("nl-ams-1", "not in the cluster's region").
		ExpectErrorAt("1000001", "limit of 1000000").
		ExpectErrorAt("range(1001)", "the limit is 1000").
		ExpectErrorAt("twin", "two workloads are named").
		ExpectError("workloads[0].tolerations[0]", "there is no key").
		ExpectErrorAt("high", "not a whole number").
		ExpectErrorAt(`["("]`, "regular expression")
}

func TestMaxLeftOverShortensOnlyTheListsOfOptions(t *testing.T) {
	t.Parallel()
	// PRO2-S takes only d, and PRO2-XXS takes nothing.
	const (
		types     = `node_types = ["PRO2-S", "PRO2-XXS"]`
		workloads = `workloads = [for name, cpu in { a = 100, b = 100, c = 100, d = 4 } : { name = name, replicas = 2, requests = { cpu = cpu } }]`
	)
	w := acctest.New(t)
	w.Config(sources(scaleUpPlan, map[string][]string{
		"unset": {types, workloads},
		"two":   {types, workloads, `max_left_over = 2`},
		"zero":  {types, workloads, `max_left_over = 0`},
		"huge":  {types, workloads, `max_left_over = 10000000000`},
	}))
	w.Apply().ExpectWarning("The choice, PRO2-S, leaves 6 pods")
	expect(t, w, scaleUpPlan, map[string]any{
		"unset.options.1.left_over.#": 4, "huge.options.1.left_over.#": 4,
		"two.options.1.left_over":    `[{"pods":2,"reason":"too_large","workload":"a"},{"pods":2,"reason":"too_large","workload":"b"}]`,
		"zero.options.1.left_over.#": 0, "zero.options.1.pods_left_over": 8, "zero.choice.left_over.#": 3,
		"two.options.1.pods_left_over": 8, "two.options.1.fits": false,
		"two.options.0.left_over.#": 2, "two.choice.name": "PRO2-S", "two.choice.left_over.#": 3, "two.spread.pods_left_over": 6,
	})

	for value, fix := range map[string]string{"-1": "at least 0", "1.5": "whole number"} {
		w.Config(sources(scaleUpPlan, map[string][]string{"bad": {types, workloads, "max_left_over = " + value}})).
			TryPlan().ExpectErrorAt("max_left_over", fix)
	}
	w.Provider("max_requests_per_second = 0.5")
	w.Config(sources(scaleUpPlan, map[string][]string{"unset": {types, workloads}})).TryPlan().ExpectErrorAt("max_requests_per_second", "whole number")
}

func TestManyLeftOverEntriesWarnUntilMaxLeftOverIsSet(t *testing.T) {
	t.Parallel()
	const allTypes = `data "kubepool_node_types" "all" { include_end_of_service = true }` + "\n"
	arguments := []string{
		`node_types = data.kubepool_node_types.all.types[*].name`, `kapsule_only = false`,
		`workloads = [for i in range(80) : { requests = { cpu = 1000 } }]`,
	}
	w := acctest.New(t)
	w.Config(allTypes+sources(scaleUpPlan, map[string][]string{"nowhere": arguments})).
		Plan().ExpectWarning("10880 entries in left_over", "Set max_left_over = 10")

	w.Config(allTypes + sources(scaleUpPlan, map[string][]string{"nowhere": append(arguments, `max_left_over = 10`)}))
	acctest.Equal(t, "a warning of slowness", w.Apply().ExpectWarning("No option takes any pod").Has("warning", "is slow"), false)
	expect(t, w, scaleUpPlan, map[string]any{
		"nowhere.options.#": 136, "nowhere.options.135.left_over.#": 10, "nowhere.options.135.pods_left_over": 80, "nowhere.choice": "null",
	})
}
