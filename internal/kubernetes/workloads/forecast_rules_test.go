package workloads_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

func TestHowManyNodesPlacementRulesNeed(t *testing.T) {
	three := func(rules ...specEdit) pods { return replicasOn("web", 100, ruled(rules...), "a", "b", "c") }
	six := func(milliCPU int64, rules ...specEdit) pods {
		return replicasOn("web", milliCPU, ruled(rules...), "a", "a", "b", "b", "c", "c")
	}
	threeZones := workloads.Change{Zones: []string{"z1", "z2", "z3"}}
	controlPlane := nodes{node("control", tainted("control", corev1.TaintEffectNoSchedule))}
	follower := func(on string) *workloads.Pod { return pod("web-"+on, on, 1500, ruled(beside(byHost, "cache"+on))) }
	for name, c := range map[string]struct {
		others   nodes
		pods     pods
		change   workloads.Change
		needed   int
		stranded string
	}{
		"anti-affinity":         {pods: three(apartFrom(byHost, "web")), change: cores(16), needed: 3},
		"a host port":           {pods: three(onPort(80)), change: cores(16), needed: 3},
		"the volume limit":      {pods: pods{pod("db-1", "a", 1, claiming("x")), pod("db-2", "b", 1, claiming("y"))}, needed: 2},
		"zone anti-affinity":    {pods: three(apartFrom(byZone, "web")), change: threeZones, needed: 3},
		"a zone spread":         {pods: six(100, spreadOver(byZone, "web")), change: threeZones, needed: 3},
		"the old Nodes go":      {pods: six(100, spreadOver(byHost, "web")), needed: 1},
		"the old zones go":      {pods: six(100, spreadOver(byZone, "web")), change: workloads.Change{Zones: []string{"z4"}}, needed: 1},
		"minDomains":            {pods: six(100, spreadOver(byHost, "web", minDomains(3))), needed: 3},
		"an unusable domain":    {others: controlPlane, pods: six(100, spreadOver(byHost, "web")), needed: 6},
		"which is left out":     {others: controlPlane, pods: six(100, spreadOver(byHost, "web", honoringTaints)), needed: 1},
		"Nodes that are filled": {pods: append(six(100, spreadOver(byHost, "web")), pod("db-1", "a", 3800), pod("db-2", "b", 3800)), needed: 3},

		"a pool for each zone": {
			others: nodes{zoned("other", "z2")}, change: workloads.Change{Zones: []string{"z1"}, MaxPods: 1}, needed: 3,
			pods: append(three(spreadOver(byZone, "web")), replicas(3, 1, "other")...),
		},
		"pods that share a Node":    {pods: pods{follower("a"), pod("cachea-1", "a", 2000), follower("b"), pod("cacheb-1", "b", 2000)}, needed: 2},
		"a partner that is unready": {pods: pods{pod("web-1", "a", 1, ruled(beside(byZone, "db"))), pod("db-1", "a", 1, unready), pod("x-1", "a", 1)}, needed: 1},
		"a DaemonSet as partner":    {pods: append(three(beside(byHost, "agent")), replicasOn("agent", 1, daemon, "a", "b", "c")...), needed: 1},

		"too few zones": {
			pods: three(apartFrom(byZone, "web")), change: workloads.Change{Zones: []string{"z1", "z2"}}, needed: 2, stranded: "anti-affinity on " + byZone,
		},
		"too small for both": {pods: pods{follower("a"), pod("cachea-1", "a", 2000)}, change: cores(2), needed: 1, stranded: "pod affinity"},
		"a DaemonSet's port": {
			pods:     pods{pod("web-1", "b", 1, ruled(onPort(80))), pod("agent-1", "a", 1, daemon, ruled(onPort(80))), pod("agent-2", "c", 1, daemon, ruled(onPort(80)))},
			stranded: "host port 80",
		},
	} {
		t.Run(name, func(t *testing.T) {
			pool := nodes{zoned("a", "z1", attaching(1)), zoned("b", "z2", attaching(1)), zoned("c", "z3", attaching(1))}
			cluster := workloads.Cluster{Nodes: append(pool, c.others...), Pods: c.pods, Volumes: csiVolumes("x", "y")}
			got := cluster.Forecast(workloads.Rollout{Old: names("a", "b", "c"), Change: c.change})
			equal(t, "needed", got.Needed, c.needed)
			expectObstacle(t, got.Stranded, c.stranded)
		})
	}
}

func TestPodsThatWaitOrGiveWayAreNoReasonToRefuse(t *testing.T) {
	lowJob := func(on string) *workloads.Pod { return pod("report-1", on, 4000, job, withPriority(-1)) }
	for name, c := range map[string]struct {
		other          *workloads.Pod
		needed, wanted int
		taken          bool
	}{
		"a Job of low priority that waits":  {lowJob(""), 1, 2, true},
		"one that has taken the new Node":   {lowJob("new"), 1, 2, true},
		"a Job of the same priority":        {pod("report-1", "new", 4000, job), 2, 2, false},
		"a pod of low priority that serves": {pod("api-1", "new", 4000, withPriority(-1)), 2, 2, false},
		"a pod that waits, and comes first": {pod("api-1", "", 4000), 1, 2, false},
	} {
		cluster := workloads.Cluster{Nodes: nodes{node("old"), node("new")}, Pods: pods{pod("web-1", "old", 4000), c.other}}
		equal(t, name, cluster.Forecast(workloads.Rollout{Old: names("old"), New: names("new")}), workloads.Forecast{Needed: c.needed, Wanted: c.wanted})
		onlyNew := func(n workloads.Node) bool { return n.Name == "new" }
		equal(t, name+": the old Node's pod is taken", len(cluster.Room(onlyNew).Take(cluster.Pods[:1])) == 0, c.taken)
	}
}

// scheduledCluster offers random workloads to random Nodes of one pool, and keeps the pods that are accepted.
func scheduledCluster(seed uint64) (*workloads.Cluster, workloads.Rollout) {
	random := rand.New(rand.NewPCG(seed, 0))
	cluster, rollout := &workloads.Cluster{}, workloads.Rollout{Old: names(), Change: workloads.Change{Zones: []string{"z0", "z1", "z2"}}}
	for i := range 3 * (1 + random.IntN(3)) {
		cluster.Nodes = append(cluster.Nodes, zoned(fmt.Sprint("n", i), fmt.Sprint("z", i%3)))
		rollout.Old[cluster.Nodes[i].Name] = true
	}
	layout := cluster.Layout()
	for workload := range 1 + random.IntN(8) {
		app := fmt.Sprint("app", workload)
		choices := []specEdit{
			spreadOver(byHost, app), spreadOver(byZone, app), apartFrom(byHost, app), apartFrom(byZone, app), onPort(80), onPort(0), beside(byHost, "app0"),
		}
		rules, milliCPU := ruled(choices[random.IntN(len(choices))]), 100*random.Int64N(12)
		for i := range random.IntN(12) {
			p := pod(fmt.Sprint(app, "-", i), cluster.Nodes[random.IntN(len(cluster.Nodes))].Name, milliCPU, rules)
			if layout.Refusal(p, p.Node).Rule == workloads.NoRule {
				layout.Put(p, p.Node)
				cluster.Pods = append(cluster.Pods, p)
			}
		}
	}
	return cluster, rollout
}

func TestTheSameMachineHoldsPodsWithPlacementRules(t *testing.T) {
	for seed := range uint64(300) {
		cluster, rollout := scheduledCluster(seed)
		got := cluster.Forecast(rollout)
		if len(got.Stranded) > 0 || got.Needed > len(cluster.Nodes) {
			t.Errorf("seed %d: the forecast for %d Nodes is %+v", seed, len(cluster.Nodes), got)
		}
		// The first new Node must not turn a good change into a bad one.
		surged := workloads.Cluster{Nodes: append(nodes{zoned("new", "z0")}, cluster.Nodes...), Pods: cluster.Pods}
		later := surged.Forecast(workloads.Rollout{Old: rollout.Old, New: names("new"), Change: rollout.Change})
		if len(later.Stranded) > 0 || later.Needed > len(cluster.Nodes) {
			t.Errorf("seed %d: with a new Node, the forecast for %d Nodes is %+v", seed, len(cluster.Nodes), later)
		}
		if again := cluster.Forecast(rollout); again.Needed != got.Needed || !slices.Equal(again.Stranded, got.Stranded) {
			t.Errorf("seed %d: the forecast is %+v, and then %+v", seed, got, again)
		}
	}
}
