package catalog_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const (
	kapsulePools = "kubepool_kapsule_pools"
	newRoute     = "*/autoscaler/clusters/*/pools"
	oldRoute     = "*/pools-autoscaler"
)

func TestPoolSpecsUnderEachKindOfRoute(t *testing.T) {
	t.Parallel()
	const (
		unknown  = `{"cpu":null,"local_storage":null,"memory":null}`
		reported = `{"cpu":%s,"local_storage":18000000000,"memory":7784628224}`
	)
	for name, test := range map[string]struct {
		modes                         core.Modes
		fault                         *core.Fault
		source, allocatable, gpuLabel string
		oldRequests                   int
		estimated                     bool
	}{
		"refused": {core.Modes{}, nil, "catalog", unknown, "null", 1, true},
		"absent":  {core.Modes{AutoscalerRoutes: core.RoutesAbsent}, nil, "catalog", unknown, "null", 1, true},
		"failing": {
			core.Modes{AutoscalerRoutes: core.RoutesNew}, &core.Fault{Path: newRoute, Status: http.StatusBadGateway}, "catalog", unknown, "null", 1, true,
		},
		"new in millicores": {
			core.Modes{AutoscalerRoutes: core.RoutesBoth, AutoscalerCPU: core.Millicores}, nil,
			"autoscaler", fmt.Sprintf(reported, "1.9"), "k8s.scw.cloud/gpu", 0, false,
		},
		"new in cores": {core.Modes{AutoscalerRoutes: core.RoutesNew}, nil, "autoscaler", fmt.Sprintf(reported, "2"), "k8s.scw.cloud/gpu", 0, true},
		"new without allocatable": {
			core.Modes{AutoscalerRoutes: core.RoutesNew, AutoscalerAllocatable: core.Off}, nil, "autoscaler", unknown, "k8s.scw.cloud/gpu", 0, true,
		},
		"old in cores": {core.Modes{AutoscalerRoutes: core.RoutesOld}, nil, "autoscaler", fmt.Sprintf(reported, "2"), "k8s.scaleway.com/gpu", 1, true},
		"new garbled and old in millicores": {
			core.Modes{AutoscalerRoutes: core.RoutesBoth, AutoscalerCPU: core.Millicores}, &core.Fault{Path: newRoute, Body: new(`{"pools":[{"id":7}]}`)},
			"autoscaler", fmt.Sprintf(reported, "1.9"), "k8s.scaleway.com/gpu", 1, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := withPools(t, test.modes)
			if test.fault != nil {
				w.AddFault(*test.fault)
			}
			w.Config(sources(kapsulePools, map[string][]string{"all": {cluster}, "scaled": {cluster, "autoscaling_only = true"}}) +
				sources(scaleUpPlan, map[string][]string{
					"big": {cluster, `workloads = [{ requests = { memory = "8Gi" } }]`},
					"cpu": {cluster, `workloads = [{ requests = { cpu = 2 } }]`},
					"fit": {cluster, `workloads = [{ requests = { cpu = "1850m", memory = "7Gi" } }]`},
				})).Apply()

			web, _ := w.Kapsule.Pool("web")
			maxPods := map[string]string{"catalog": "null", "autoscaler": "110"}[test.source]
			lastLabels := `"tier":"web"}`
			if test.source == "autoscaler" {
				hostname := ("scw-simulated-web-" + strings.ReplaceAll(web.ID, "-", ""))[:46]
				lastLabels = `"kubernetes.io/arch":"amd64","kubernetes.io/hostname":"` + hostname + `","kubernetes.io/os":"linux",` +
					`"node.kubernetes.io/instance-type":"PRO2-XXS","tier":"web",` +
					`"topology.kubernetes.io/region":"fr-par","topology.kubernetes.io/zone":"fr-par-1"}`
			}
			expect(t, w, kapsulePools, map[string]any{
				"all.pools.#": 3, "scaled.pools.#": 2, "scaled.pools.0.name": "gpu",
				"all.pools.0.name": "fixed", "all.pools.0.autoscaling": false, "all.pools.0.specs.max_pods": 50,
				"all.pools.1.specs.gpu": 1, "all.pools.1.specs.gpu_label": test.gpuLabel,
				"all.pools.1.specs.taints": `[{"effect":"PreferNoSchedule","key":"k8s.scaleway.com/spot","value":"yes"},{"effect":"NoSchedule","key":"nvidia.com/gpu","value":""}]`,
				"all.pools.2.id":           "fr-par/" + web.ID, "all.pools.2.node_type": "PRO2-XXS", "all.pools.2.zone": "fr-par-1",
				"all.pools.2.status": web.Status, "all.pools.2.version": kapsule.ClusterVersion, "all.pools.2.created_at": web.CreatedAt.Format("2006-01-02T15:04:05.999999999Z"),
				"all.pools.2.size": 2, "all.pools.2.min_size": 1, "all.pools.2.max_size": 5, "all.pools.2.tags.#": 3,
				"all.pools.2.specs.source": test.source, "all.pools.2.specs.hourly_price": "0.0561", "all.pools.2.specs.max_pods": maxPods,
				"all.pools.2.specs.capacity":    `{"cpu":2,"local_storage":20000000000,"memory":8589934592}`,
				"all.pools.2.specs.allocatable": test.allocatable, "all.pools.2.specs.gpu": 0, "all.pools.2.specs.gpu_label": "null",
				"all.pools.2.specs.labels": `{"example.com/disk":"fast","k8s.scaleway.com/pool":"` + web.ID + `","k8s.scaleway.com/pool-name":"web","k8s.scaleway.com/team":"shop",` + lastLabels,
			})
			expect(t, w, scaleUpPlan, map[string]any{
				"big.choice": "null", "big.options.1.left_over.0.reason": "too_large", "cpu.options.1.fits": false,
				"fit.options.1.allocatable_estimated": test.estimated, "fit.options.1.fits": !test.estimated,
			})
			acctest.Equal(t, "pool lists", requests(w, "/k8s/v1/regions/fr-par/clusters/*/pools"), 1)
			if retried := test.fault != nil && test.fault.Status >= 500; !retried {
				acctest.Equal(t, "requests to the new route", requests(w, newRoute), 1)
			}
			acctest.Equal(t, "requests to the old route", requests(w, oldRoute), test.oldRequests)
			acctest.Equal(t, "pages of types", requests(w, "*/products/*"), 2)
			w.ExpectNoWrites()
		})
	}
}

func TestPoolsOfWithdrawnAndExternalTypesHaveNoPrice(t *testing.T) {
	t.Parallel()
	w := withPools(t, core.Modes{AutoscalerRoutes: core.RoutesNew})
	w.SetPageCap(2)
	w.Must(w.Catalog.Withdraw("fr-par-1", "PRO2-XXS"))
	w.Must(w.Catalog.SetUnpriced("fr-par-1", "PRO2-XXS", true))
	kosmos, err := w.Kapsule.AddCluster(kapsule.ClusterSpec{Type: "multicloud"})
	w.Must(err)
	_, err = w.Kapsule.AddPool(kapsule.PoolSpec{ClusterID: kosmos.ID, Name: "edge", NodeType: "external"})
	w.Must(err)
	w.Setenv("CLUSTER_ID", kapsule.ClusterID)
	w.Config(sources(kapsulePools, map[string][]string{"default": nil, "kosmos": {fmt.Sprintf("cluster_id = %q", kosmos.ID)}}) +
		sources(scaleUpPlan, map[string][]string{"default": {`workloads = []`}}))
	w.Apply().ExpectWarning(`pool "web" is not an option`)
	expect(t, w, kapsulePools, map[string]any{
		"default.pools.1.specs.source": "autoscaler", "default.pools.2.specs.source": "catalog",
		"default.pools.2.specs.hourly_price": "null", "default.pools.2.specs.capacity.cpu": "null", "default.pools.2.specs.gpu": "null",
		"kosmos.pools.0.node_type": "external", "kosmos.pools.0.specs.hourly_price": "null", "kosmos.pools.0.specs.currency": "null",
	})
	expect(t, w, scaleUpPlan, map[string]any{"default.options.#": 1, "default.options.0.nodes": 0, "default.choice": "null"})
}

func TestPoolsReadAfterAWriteAreFresh(t *testing.T) {
	t.Parallel()
	w := withPools(t, core.Modes{AutoscalerRoutes: core.RoutesNew})
	w.Config(`
resource "terraform_data" "start" {}

resource "kubepool_kapsule_pool" "new" {
  ` + cluster + `
  name       = "added"
  node_type  = "DEV1-L"
  depends_on = [data.kubepool_kapsule_pools.before]
}
` + sources(kapsulePools, map[string][]string{
		"before": {cluster, "depends_on = [terraform_data.start]"},
		"after":  {cluster, "depends_on = [kubepool_kapsule_pool.new]"},
	})).Apply()
	expect(t, w, kapsulePools, map[string]any{
		"before.pools.#": 3, "after.pools.#": 4, "after.pools.0.specs.source": "autoscaler", "after.pools.0.specs.labels.kubepool-name": "added", "after.pools.0.tags": "[]",
	})
}

func TestPoolsFailWithoutTheClusterOrTheCatalog(t *testing.T) {
	t.Parallel()
	w := withPools(t, core.Modes{})
	w.AddFault(core.Fault{Path: "*/products/*", Status: http.StatusInternalServerError})
	w.Config(sources(kapsulePools, map[string][]string{
		"none": nil, "missing": {`cluster_id = "99999999-9999-4999-8999-999999999999"`}, "unpriced": {cluster},
	})).TryPlan().ExpectError("Missing cluster").ExpectError("list the pools of cluster fr-par/99999999", "404").ExpectError("list the node types of fr-par-1")
}
