package kapsule_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const cluster = "/clusters/" + kapsule.ClusterID

type fixture struct {
	*sim.Sim
	t *testing.T
	// path is that of the pool "a": autoscaled, 3 ready nodes, bounds 3 to 6.
	path string
}

func start(t *testing.T, modes core.Modes) fixture {
	f := fixture{Sim: sim.New(sim.Options{Frozen: true, Modes: modes}), t: t}
	p, err := f.Kapsule.AddPool(kapsule.PoolSpec{Name: "a", Autoscaling: true, Size: 3, MinSize: 3, MaxSize: 6})
	if err != nil {
		t.Fatal(err)
	}
	f.path = "/pools/" + p.ID
	return f
}

func (f fixture) do(method, path, body string) *httptest.ResponseRecorder {
	if !strings.HasPrefix(path, "/_sim/") {
		path = "/k8s/v1/regions/fr-par" + path
	}
	r := httptest.NewRequestWithContext(f.t.Context(), method, path, strings.NewReader(body))
	r.Header.Set("X-Auth-Token", sim.SecretKey)
	w := httptest.NewRecorder()
	f.ServeHTTP(w, r)
	return w
}

func (f fixture) is(what string, got, want any) {
	f.t.Helper()
	if got != want {
		f.t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (f fixture) pool(name string) kapsule.Pool {
	p, _ := f.Kapsule.Pool(name)
	return p
}

// summary reads like "scaling 2: ready creating".
func (f fixture) summary(name string) string {
	s := fmt.Sprintf("%s %d:", f.pool(name).Status, f.pool(name).Size)
	for _, n := range f.Kapsule.Nodes(name) {
		s += " " + n.Status
	}
	return s
}

func (f fixture) removals() (s string) {
	for _, r := range f.Kapsule.Removals() {
		s += fmt.Sprintf("%s drained=%t;", r.Reason, r.Drained)
	}
	return s
}

func (f fixture) node(i int) string { return "/nodes/" + f.Kapsule.Nodes("a")[i].ID }

func TestRecordedTimes(t *testing.T) {
	f := start(t, core.Modes{})
	shared, err := f.Kapsule.AddCluster(kapsule.ClusterSpec{Type: "kapsule", Name: "test-pool-validate-size-mutu"})
	f.is("error", err, nil)
	const name = "test-pool-validate-size-mutu-other"
	until := func(status string) (seconds int) {
		for ; f.pool(name).Status != status && seconds < 999; seconds++ {
			f.Advance(time.Second)
		}
		return seconds
	}
	for id, want := range map[string]int{kapsule.ClusterID: 49, shared.ID: 158} {
		f.do("POST", "/clusters/"+id+"/pools", `{"name":"`+name+`","node_type":"DEV1-M","size":1}`)
		f.is("seconds to ready", until("ready"), want)
		if n := f.Kapsule.Nodes(name)[0]; id == shared.ID {
			f.is("node name", n.Name, "scw-test-pool-vali-test-pool-validate-s-"+n.ID[:6])
		}
		f.do("DELETE", "/pools/"+f.pool(name).ID, "")
		f.is("seconds to gone", until(""), 75)
	}
	f.is("cluster without pools", f.Kapsule.Snapshot().Clusters[1].Status, "pool_required")
}

func TestCreateRefusals(t *testing.T) {
	f := start(t, core.Modes{RefusalStatus: core.Refusal400, FixedBounds: core.FixedBoundsKeep})
	for fields, argument := range map[string]string{
		`"name":"a"`:                     "name",
		`"node_type":"DEV1-S"`:           "node_type",
		`"node_type":"external"`:         "node_type",
		`"zone":"fr-par-3"`:              "node_type",
		`"zone":"nl-ams-1"`:              "zone",
		`"size":498`:                     "size",
		`"size":-1`:                      "size",
		`"size":3,"max_size":2`:          "size",
		`"min_size":2`:                   "min_size",
		`"root_volume_size":41000000000`: "root_volume_size",
		`"root_volume_type":"b_ssd"`:     "root_volume_type",
		`"node_type":"PRO2-S","root_volume_type":"l_ssd"`:           "root_volume_type",
		`"kubelet_args":{"kubeReserved":"1"}`:                       "kubelet_args",
		`"labels":{"a b":"c"}`:                                      "labels",
		`"taints":[{"key":"a","effect":"Never"}]`:                   "taints",
		`"placement_group_id":"fr-par-1/` + kapsule.ClusterID + `"`: "placement_group_id",
		`"max_termination_grace_period":"3601s"`:                    "max_termination_grace_period",
	} {
		w := f.do("POST", cluster+"/pools", `{"name":"b","node_type":"DEV1-M","size":1,`+fields+`}`)
		if w.Code != 400 || !strings.Contains(w.Body.String(), `"argument_name":"`+argument+`"`) {
			t.Errorf("%s: %d %s", fields, w.Code, w.Body)
		}
	}
	f.is("pools", len(f.Kapsule.Pools()), 1)
}

func TestNewerPoolFields(t *testing.T) {
	f := start(t, core.Modes{})
	f.do("POST", cluster+"/pools", `{"name":"b","node_type":"DEV1-M","user_data":{"k":"YWJj"},"max_termination_grace_period":"60.000000000s"}`)
	p := f.pool("b")
	f.is("defaults", fmt.Sprint(p.NodeType, " ", p.RootVolumeType, " ", p.RootVolumeSize, " ", p.MaxTerminationGracePeriod), "dev1_m l_ssd 40000000000 60s")
	f.is("keys", f.do("GET", "/pools/"+p.ID+"/user-data", "").Body.String(), `{"user_data":[{"key":"k"}]}`)
	f.is("content", strings.Contains(f.do("GET", "/pools/"+p.ID+"/user-data/k", "").Body.String(), `"content":"YWJj"`), true)
}

func TestBoundsModes(t *testing.T) {
	for _, tc := range []struct {
		modes             core.Modes
		body              string
		status, size, low int
	}{
		{core.Modes{Bounds: core.BoundsRefuse}, `{"min_size":5}`, 400, 3, 3},
		{core.Modes{Bounds: core.BoundsClamp}, `{"min_size":5}`, 200, 5, 5},
		{core.Modes{Bounds: core.BoundsIgnore}, `{"min_size":5}`, 200, 3, 5},
		{core.Modes{Bounds: core.BoundsRefuse}, `{"min_size":5,"size":5}`, 200, 5, 5},
		{core.Modes{Bounds: core.BoundsClamp}, `{"autoscaling":false,"size":7}`, 400, 3, 3},
		{core.Modes{FixedSizeOutsideBounds: core.Accept}, `{"autoscaling":false,"size":7}`, 200, 7, 3},
	} {
		tc.modes.FixedBounds = core.FixedBoundsKeep
		f := start(t, tc.modes)
		status := f.do("PATCH", f.path, tc.body).Code
		f.Settle()
		f.is(tc.body, [4]int{status, f.pool("a").Size, len(f.Kapsule.Nodes("a")), f.pool("a").MinSize}, [4]int{tc.status, tc.size, tc.size, tc.low})
	}
}

func TestDeleteNodeModes(t *testing.T) {
	for _, tc := range []struct {
		modes               core.Modes
		now, later, removed string
	}{
		{core.Modes{}, "scaling 2: deleting ready ready", "ready 2: ready ready", "delete_node drained=true;"},
		{core.Modes{DeleteNodeSizeDrop: core.Delayed}, "scaling 3: deleting ready ready", "ready 2: ready ready", "delete_node drained=true;"},
		{core.Modes{DeleteNodeAtMin: core.Refuse}, "ready 3: ready ready ready", "ready 3: ready ready ready", ""},
	} {
		tc.modes.FixedBounds = core.FixedBoundsKeep
		f := start(t, tc.modes)
		f.do("DELETE", f.node(0), "")
		f.is("second delete refused", f.do("DELETE", f.node(0), "").Code >= 400, true)
		f.is("at once", f.summary("a"), tc.now)
		f.Settle()
		f.is("later", f.summary("a"), tc.later)
		f.is("removals", f.removals(), tc.removed)
	}
}

func TestADelayedDropOutlastsAResize(t *testing.T) {
	for name, tc := range map[string]struct {
		resize         func(fixture)
		later, removed string
	}{
		"subtracted twice": {func(f fixture) { f.do("PATCH", f.path, `{"size":2,"min_size":0}`) }, "ready 1: ready", "shrink drained=false;"},
		"sent unchanged":   {func(f fixture) { f.do("PATCH", f.path, `{"size":3}`) }, "ready 2: ready ready", ""},
		"grown":            {func(f fixture) { f.do("PATCH", f.path, `{"size":4}`) }, "ready 3: ready ready ready", ""},
		"autoscaled":       {func(f fixture) { f.is("error", f.Kapsule.StartAutoscale("a", 3), nil) }, "ready 3: ready ready ready", ""},
	} {
		f := start(t, core.Modes{DeleteNodeSizeDrop: core.Delayed, FixedBounds: core.FixedBoundsKeep})
		f.do("DELETE", f.node(0), "")
		tc.resize(f)
		f.Settle()
		f.is(name, f.summary("a")+" "+f.removals(), tc.later+" delete_node drained=true;"+tc.removed)
	}
}

func TestShrinkModes(t *testing.T) {
	for modes, want := range map[core.Modes]string{
		{ShrinkVictim: core.VictimNewest}:                        "ready 2: ready ready deleting shrink drained=false;",
		{ShrinkVictim: core.VictimOldest, ShrinkDrains: core.On}: "ready 2: deleting ready ready shrink drained=true;",
	} {
		f := start(t, modes)
		f.do("PATCH", f.path, `{"size":2,"min_size":0}`)
		f.Advance(5 * time.Second)
		f.is("shrunk", f.summary("a")+" "+f.removals(), want)
	}
}

func TestPoolDeletionCutsADrainShort(t *testing.T) {
	f := start(t, core.Modes{})
	f.do("PATCH", f.path, `{"min_size":0}`)
	f.do("DELETE", f.node(0), "")
	f.Kapsule.SetDrainTime(10 * time.Minute)
	f.do("DELETE", f.node(1), "")
	f.do("DELETE", f.path, "")
	f.Settle()
	f.is("removals", f.removals(), "delete_node drained=true;delete_node drained=false;delete_pool drained=false;")
	f.is("left over", len(f.Inventory().Created()), 0)
}

func TestReplaceAndReboot(t *testing.T) {
	f := start(t, core.Modes{})
	old := f.node(0)
	f.do("POST", old+"/replace", "{}")
	f.do("POST", f.node(1)+"/reboot", "{}")
	f.Advance(10 * time.Second)
	f.is("under way", f.summary("a"), "scaling 3: deleting rebooting ready creating")
	f.Settle()
	f.is("done", f.summary("a"), "ready 3: ready ready ready")
	f.is("old node", f.do("GET", old, "").Code, 404)
}

func TestARebootBeginsWithADrain(t *testing.T) {
	f := start(t, core.Modes{})
	f.do("POST", f.node(0)+"/reboot", "{}")
	f.Advance(50 * time.Second)
	f.is("after the time of the reboot alone", f.summary("a"), "ready 3: rebooting ready ready")
	f.Advance(15 * time.Second)
	f.is("after that of the drain too", f.summary("a"), "ready 3: ready ready ready")
}

func TestUpgradeKeepsItsPolicy(t *testing.T) {
	for policy, want := range map[string]int{`{}`: 2, `{"max_unavailable":0,"max_surge":1}`: 3} {
		f := start(t, core.Modes{})
		f.do("PATCH", f.path, `{"upgrade_policy":`+policy+`}`)
		upgrade := func() int { return f.do("POST", f.path+"/upgrade", `{"version":"`+kapsule.NextVersion+`"}`).Code }
		f.is("ahead of the cluster", upgrade(), 400)
		f.is("error", f.Kapsule.SetClusterVersion(kapsule.ClusterID, kapsule.NextVersion), nil)
		f.is("upgrade", upgrade(), 200)
		fewest := 3
		for i := 0; i < 999 && f.pool("a").Status == "upgrading"; i++ {
			f.Advance(time.Second)
			_, nodes, _ := strings.Cut(f.summary("a"), ":")
			fewest = min(fewest, strings.Count(nodes, "ready"))
		}
		f.Settle()
		f.is("fewest ready nodes", fewest, want)
		f.is("end", f.summary("a")+f.removals(), "ready 3: ready ready ready"+strings.Repeat("upgrade drained=true;", 3))
	}
}

func TestShortageModes(t *testing.T) {
	for mode, want := range map[core.Shortage]string{
		core.ShortageRefuse:        "ready 3: ready ready ready",
		core.ShortageWarning:       "warning 5: ready ready ready ready",
		core.ShortageCreationError: "warning 5: ready ready ready ready creation_error",
		core.ShortageEndless:       "scaling 5: ready ready ready ready",
	} {
		for errorType, limit := range map[string]func(fixture, int){
			"quotas_exceeded": func(f fixture, n int) { f.SetQuota(core.QuotaServerType("DEV1-M"), 3+n) },
			"out_of_stock":    func(f fixture, n int) { f.is("error", f.Catalog.SetStock("fr-par-1", "DEV1-M", n), nil) },
		} {
			f := start(t, core.Modes{PoolShortage: mode})
			limit(f, 1)
			answer := f.do("PATCH", f.path, `{"size":5}`).Body.String()
			f.Settle()
			f.is(string(mode), f.summary("a"), want)
			f.is("refused", strings.Contains(answer, errorType), mode == core.ShortageRefuse)
			f.is("pool has a message", f.pool("a").ErrorMessage != nil, strings.HasPrefix(want, "warning"))
			if mode == core.ShortageWarning {
				limit(f, 9)
				f.do("GET", f.path, "")
				f.Settle()
				f.is("recovered", f.summary("a"), "ready 5: ready ready ready ready ready")
			}
		}
	}
}

func TestAutoscalerRouteModes(t *testing.T) {
	newRoute, oldRoute := "/autoscaler"+cluster+"/pools", cluster+"/pools-autoscaler"
	for mode, want := range map[core.Routes][2]int{
		"": {403, 403}, core.RoutesAbsent: {404, 404}, core.RoutesNew: {200, 404}, core.RoutesOld: {404, 200}, core.RoutesBoth: {200, 200},
	} {
		f := start(t, core.Modes{AutoscalerRoutes: mode})
		f.is(string(mode), [2]int{f.do("GET", newRoute, "").Code, f.do("GET", oldRoute, "").Code}, want)
	}
	for modes, want := range map[core.Modes][2]int{
		{}: {3, 3}, {AutoscalerCPU: core.Millicores}: {3000, 2900}, {AutoscalerAllocatable: core.Off}: {3, 0},
	} {
		modes.AutoscalerRoutes = core.RoutesBoth
		f := start(t, modes)
		f.do("PUT", f.path+"/set-taints", `{"taints":[{"key":"k","effect":"NoExecute"}]}`)
		var flat, paired struct {
			Pools []struct {
				Capacity, Allocatable, Taints map[string]any
				Specs                         map[string]any
			}
		}
		f.is("error", json.Unmarshal(f.do("GET", newRoute, "").Body.Bytes(), &flat), nil)
		f.is("error", json.Unmarshal(f.do("GET", oldRoute, "").Body.Bytes(), &paired), nil)
		whole := func(v any) int { n, _ := v.(float64); return int(n) }
		p, specs := flat.Pools[0], paired.Pools[0].Specs
		f.is("new CPU", [2]int{whole(p.Capacity["cpu"]), whole(p.Allocatable["cpu"])}, want)
		f.is("old CPU", [2]int{whole(specs["cpu_capacity"]), whole(specs["cpu_allocatable"])}, want)
		f.is("taint", p.Taints["k"], "NoExecute")
	}
}

func TestAutoscaler(t *testing.T) {
	f := start(t, core.Modes{})
	f.is("status", f.do("POST", "/_sim/kapsule/pools/a/autoscale", `{"size":9}`).Code, 204)
	f.is("at the ceiling", f.summary("a"), "ready 6:"+strings.Repeat(" ready", 6))
	f.Kapsule.SetAutoscaler(kapsule.Autoscaler{Every: 2, Demand: map[string]int{"a": 5}})
	for _, want := range []int{6, 5} {
		f.do("GET", f.path, "")
		f.is("between calls", f.pool("a").Size, want)
	}
	f.is("removals", f.removals(), "autoscaler drained=true;")

	f.Kapsule.SetAutoscaler(kapsule.Autoscaler{Every: 1})
	var sizes []int
	for range 100 {
		f.do("GET", f.path, "")
		sizes = append(sizes, f.pool("a").Size)
	}
	f.is("range of the random walk", [2]int{slices.Min(sizes), slices.Max(sizes)}, [2]int{3, 6})

	f.do("PATCH", f.path, `{"autoscaling":false}`)
	f.is("refused with autoscaling off", f.Kapsule.Autoscale("a", 4) != nil, true)
	f.is("error", f.Kapsule.Resize("a", 8), nil)
	f.Settle()
	f.is("console resize", f.summary("a"), "ready 8:"+strings.Repeat(" ready", 8))
}

func TestSpoiledNodesAndPools(t *testing.T) {
	f := start(t, core.Modes{})
	f.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "DEV1-M", Skip: 1, Stall: true})
	f.do("PATCH", f.path, `{"size":5}`)
	f.Settle()
	f.is("stalled", f.summary("a"), "scaling 5: ready ready ready ready creating")
	f.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "dev1_m", Error: "no luck"})
	f.do("PATCH", f.path, `{"size":6}`)
	f.Settle()
	f.is("failed", f.summary("a"), "warning 6: ready ready ready ready ready creation_error")
	f.is("message", f.Kapsule.Nodes("a")[5].ErrorMessage, "no luck")
	f.do("DELETE", f.node(5), "")
	f.Settle()
	f.is("error", f.Kapsule.SetNodeStatus(f.Kapsule.Nodes("a")[0].ID, "odd", ""), nil)
	f.is("mended", f.summary("a"), "ready 5: odd ready ready ready ready")

	f.is("error", f.Kapsule.SetPoolStatus("a", "locked", "unpaid"), nil)
	f.is("message", *f.pool("a").ErrorMessage, "unpaid")
	f.is("write to a locked pool", f.do("PATCH", f.path, `{}`).Code, 403)
	f.is("error", f.Kapsule.DeleteCluster(kapsule.ClusterID), nil)
	f.is("pool of a deleted cluster", f.do("GET", f.path, "").Code, 404)
	f.is("left over", len(f.Inventory().Created()), 0)
}

func TestListsAreLooseAndRegional(t *testing.T) {
	f := start(t, core.Modes{})
	other, err := f.Kapsule.AddCluster(kapsule.ClusterSpec{Region: "nl-ams"})
	f.is("error", err, nil)
	f.is("cluster of another region", f.do("GET", "/clusters/"+other.ID, "").Code, 404)
	f.do("POST", cluster+"/pools", `{"name":"ba","node_type":"DEV1-M"}`)
	for query, want := range map[string]string{
		"name=a": "[{a} {ba}]", "name=b": "[{ba}]", "status=ready": "[{a}]", "order_by=name_desc&page_size=1&status=unknown": "[{ba}]",
	} {
		var list struct{ Pools []struct{ Name string } }
		f.is("error", json.Unmarshal(f.do("GET", cluster+"/pools?"+query, "").Body.Bytes(), &list), nil)
		f.is(query, fmt.Sprint(list.Pools), want)
	}
}
