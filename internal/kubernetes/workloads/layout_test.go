package workloads_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

func TestAnEmptiedNodeIsASpreadDomainUntilItIsRemoved(t *testing.T) {
	web := replicasOn("web", 1, ruled(spreadOver(byHost, "web")), "old", "new")
	layout := (&workloads.Cluster{Nodes: nodes{node("old"), node("new")}, Pods: web}).Layout()
	layout.SetCordon("old", true)
	layout.Lift(web[0])
	equal(t, "with the old Node", layout.Refusal(web[0], "new"), workloads.Refusal{Rule: workloads.SpreadRule, Subject: byHost})
	layout.RemoveNode("old")
	equal(t, "without it", layout.Refusal(web[0], "new"), workloads.Refusal{})
}

func TestACordonKeepsOutOnlyThePodsThatDoNotTolerateIt(t *testing.T) {
	withTaint := tainted(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule)
	layout := (&workloads.Cluster{Nodes: nodes{node("n", cordoned, withTaint)}}).Layout()
	web, tolerant := pod("web-1", "", 1), pod("db-1", "", 1, tolerating(corev1.TaintNodeUnschedulable))
	layout.SetCordon("n", false)
	equal(t, "uncordoned", layout.Refusal(web, "n").Rule, workloads.NoRule)
	layout.SetCordon("n", true)
	equal(t, "cordoned", layout.Refusal(web, "n").Rule, workloads.CordonRule)
	equal(t, "tolerated", layout.Refusal(tolerant, "n").Rule, workloads.NoRule)
}

func TestACloneChangesApartFromItsOriginal(t *testing.T) {
	web, db := pod("web-1", "a", 3000), pod("db-1", "b", 3000)
	original := (&workloads.Cluster{Nodes: nodes{node("a"), node("b")}, Pods: pods{web, db}}).Layout()
	clone := original.Clone()
	clone.AddNode(node("c"), nil)
	clone.Put(web, "c")
	clone.Put(pod("cache-1", "", 1, ruled(apartFrom(byHost, "api"))), "a")
	clone.RemoveNode("b")

	equal(t, "in the clone", []string{clone.NodeOf(web), clone.NodeOf(db)}, []string{"c", ""})
	expectPods(t, "on a in the clone", clone.PodsOn("a"), "cache-1")
	equal(t, "a new pod in the clone", clone.Refusal(pod("api-1", "", 1), "a").Rule, workloads.AntiAffinityRule)
	equal(t, "in the original", []string{original.NodeOf(web), original.NodeOf(db)}, []string{"a", "b"})
	expectPods(t, "on a in the original", original.PodsOn("a"), "web-1")
	equal(t, "a new pod in the original", original.Refusal(pod("api-1", "", 1), "a").Rule, workloads.NoRule)
	equal(t, "the pod's own field", web.Node, "a")
}

func TestOneDaemonPodCanStandOnSeveralNodes(t *testing.T) {
	agent := pod("agent-1", "old", 1, daemon, ruled(onPort(80)))
	layout := (&workloads.Cluster{Nodes: nodes{node("old")}, Pods: pods{agent}}).Layout()
	for _, name := range []string{"a", "b", "c"} {
		layout.AddNode(node(name), pods{agent})
	}
	layout.RemoveNode("a")
	layout.Lift(layout.PodsOn("b")[0])
	web := pod("web-1", "", 1, ruled(onPort(80)))
	for name, want := range map[string]workloads.Rule{"old": workloads.PortRule, "b": workloads.NoRule, "c": workloads.PortRule} {
		equal(t, name, layout.Refusal(web, name).Rule, want)
	}
}

func TestWhichPodsArePreempted(t *testing.T) {
	web := func(edits ...podEdit) *workloads.Pod {
		return pod("web-x", "", 2000, append(edits, withPriority(10))...)
	}
	low := func(name string, milliCPU int64, edits ...podEdit) *workloads.Pod {
		return pod(name, "a", milliCPU, edits...)
	}
	never := ruled(func(spec *corev1.PodSpec) { spec.PreemptionPolicy = new(corev1.PreemptNever) })
	full := pod("db-1", "b", 4000, withPriority(10))
	for name, c := range map[string]struct {
		others          pods
		pod             *workloads.Pod
		node, preempted string
	}{
		"none if a later Node has room": {pods{low("x-1", 4000)}, web(), "b", ""},
		"a lower priority":              {pods{full, low("x-1", 4000)}, web(), "a", "x-1"},
		"a negative priority":           {pods{full, low("x-1", 4000, withPriority(-1))}, pod("web-x", "", 1), "a", "x-1"},
		"never the same priority":       {pods{full, low("x-1", 4000, withPriority(10))}, web(), "", ""},
		"none by its policy":            {pods{full, low("x-1", 4000)}, web(never), "", ""},
		"none if that is not enough":    {pods{full, low("x-1", 1000), low("y-1", 3000, withPriority(20))}, web(), "", ""},
		"the lowest first":              {pods{full, low("x-1", 2000), low("y-1", 2000, withPriority(5))}, web(), "a", "x-1"},
		"as many as it takes":           {pods{full, low("x-1", 2000), low("y-1", 1000), low("z-1", 1000)}, web(), "a", "y-1 z-1"},
		"a DaemonSet's pod last":        {pods{full, low("x-1", 2000), low("agent-1", 2000, daemon)}, web(), "a", "x-1"},
		"never a static pod":            {pods{full, low("x-1", 4000, mirror)}, web(), "", ""},
		"the holder of a port":          {pods{full, low("x-1", 1), low("y-1", 1, ruled(onPort(80)))}, web(ruled(onPort(80))), "a", "y-1"},
		"a pod that keeps it away":      {pods{full, low("x-1", 1, ruled(apartFrom(byHost, "web"))), low("y-1", 1)}, web(), "a", "x-1"},
		"a pod that skews the spread":   {pods{full, low("web-1", 1), low("y-1", 1)}, web(ruled(spreadOver(byHost, "web"))), "a", "web-1"},
		"none on another Node":          {pods{full, pod("x-1", "c", 1)}, web(ruled(apartFrom(byZone, "x"))), "", ""},
		"none if its partner is lower":  {pods{full, low("x-1", 1), low("y-1", 3000)}, web(ruled(beside(byHost, "x"))), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			layout := (&workloads.Cluster{Nodes: nodes{zoned("a", "z"), zoned("b", "z"), zoned("c", "z")}, Pods: c.others}).Layout()
			before := layout.PodsOn("a")
			spot, found := layout.Find(c.pod, []string{"a", "b"})
			equal(t, "found", found, c.node != "")
			equal(t, "Node", spot.Node, c.node)
			expectPods(t, "preempted", spot.Preempted, c.preempted)
			equal(t, "the pods afterwards", layout.PodsOn("a"), before)
		})
	}
}

func TestHostnameAffinityTiesPodsTogether(t *testing.T) {
	web, cache := pod("web-1", "a", 1, ruled(beside(byHost, "cache"))), pod("cache-1", "a", 1)
	proxy, zonal := pod("proxy-1", "a", 1, ruled(beside(byHost, "web"))), pod("api-1", "a", 1, ruled(beside(byZone, "cache")))
	logs, agent := pod("logs-1", "a", 1, ruled(beside(byHost, "agent"))), pod("agent-1", "a", 1, daemon)
	layout := (&workloads.Cluster{Nodes: nodes{zoned("a", "z"), zoned("b", "z")}, Pods: pods{
		web, cache, proxy, zonal, logs, agent, pod("cache-2", "b", 1),
	}}).Layout()
	for p, want := range map[*workloads.Pod]string{web: "cache-1 proxy-1", cache: "web-1 proxy-1", proxy: "web-1 cache-1", zonal: "", logs: "", agent: ""} {
		expectPods(t, p.Name, layout.Companions(p), want)
	}
}

func TestThePodsOfAWorkloadShareTheirRules(t *testing.T) {
	web := replicasOn("web", 1, ruled(spreadOver(byZone, "web"), apartFrom(byHost, "web")), "a", "b")
	equal(t, "the same rules", web[0].Placement == web[1].Placement, true)
	equal(t, "no rules", pod("db-1", "a", 1, ruled()).Placement == workloads.Placement{}, true)
}

// largeCluster has 150 Nodes in 3 zones, and 5,000 pods in one namespace. Every other workload has a spread or anti-affinity.
func largeCluster(replicas int) (cluster *workloads.Cluster, nodeNames []string) {
	cluster = &workloads.Cluster{}
	for i := range 150 {
		nodeNames = append(nodeNames, fmt.Sprint("node-", i))
		cluster.Nodes = append(cluster.Nodes, zoned(nodeNames[i], fmt.Sprint("zone-", i%3)))
	}
	for i := range 5000 {
		workload := i / replicas
		app := fmt.Sprint("app", workload)
		rules := [][]specEdit{{spreadOver(byZone, app), spreadOver(byHost, app)}, nil, {apartFrom(byHost, app)}, nil, {spreadOver(byZone, app)}, nil}
		cluster.Pods = append(cluster.Pods, pod(fmt.Sprint(app, "-", i), nodeNames[i%150], 100, ruled(rules[workload%len(rules)]...)))
	}
	return cluster, nodeNames
}

func BenchmarkMovingEveryPod(b *testing.B) {
	for _, replicas := range []int{2, 10, 100, 2500} {
		b.Run(fmt.Sprint(replicas, " replicas"), func(b *testing.B) {
			cluster, nodeNames := largeCluster(replicas)
			for b.Loop() {
				layout := cluster.Layout()
				for _, p := range cluster.Pods {
					layout.Lift(p)
					spot, found := layout.Find(p, nodeNames)
					if !found {
						b.Fatalf("%s has no Node", p)
					}
					layout.Put(p, spot.Node)
				}
			}
		})
	}
}

func BenchmarkLayout(b *testing.B) {
	cluster, _ := largeCluster(10)
	for b.Loop() {
		cluster.Layout()
	}
}

func BenchmarkClone(b *testing.B) {
	cluster, _ := largeCluster(10)
	layout := cluster.Layout()
	for b.Loop() {
		layout.Clone()
	}
}

func BenchmarkForecast(b *testing.B) {
	cluster, nodeNames := largeCluster(10)
	cluster.Pods = slices.Concat(cluster.Pods, pods{pod("waiting-1", "", 100)})
	rollout := workloads.Rollout{Old: names(nodeNames...), Change: workloads.Change{Zones: []string{"zone-0", "zone-1", "zone-2"}}}
	for b.Loop() {
		if got := cluster.Forecast(rollout); len(got.Stranded) > 0 || got.Wanted > len(nodeNames) {
			b.Fatalf("the forecast is %+v", got)
		}
	}
}
