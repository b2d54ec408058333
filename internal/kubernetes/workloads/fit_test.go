package workloads_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

func TestWhetherAPodFitsOnANode(t *testing.T) {
	web := func(edits ...podEdit) *workloads.Pod { return pod("web-1", "old", 1000, edits...) }
	inZone := func(zone string) workloads.Node { return node("n", labelled(corev1.LabelTopologyZone, zone)) }
	hasDongle := func(n *workloads.Node) { n.Allocatable.Other = map[corev1.ResourceName]int64{dongle: 1} }
	needsDongle := func(p *workloads.Pod) { p.Requests.Other = map[corev1.ResourceName]int64{dongle: 1} }
	otherRules := func(p *workloads.Pod) { p.HasOtherRules = true }
	for name, c := range map[string]struct {
		node   workloads.Node
		others pods
		pod    *workloads.Pod
		want   bool
	}{
		"exactly":                       {node("n"), pods{pod("db-1", "n", 3000)}, web(), true},
		"one millicore short":           {node("n"), pods{pod("db-1", "n", 3001)}, web(), false},
		"no request on a full Node":     {node("n"), pods{pod("db-1", "n", 5000)}, pod("web-1", "old", 0), true},
		"too much memory":               {node("n"), nil, web(func(p *workloads.Pod) { p.Requests.Memory = 16*gib + 1 }), false},
		"too much storage":              {node("n"), nil, web(func(p *workloads.Pod) { p.Requests.Storage = 1 }), false},
		"no GPU":                        {node("n"), nil, web(func(p *workloads.Pod) { p.Requests.GPU = 1 }), false},
		"no slot":                       {node("n"), replicas(110, 0, "n"), web(), false},
		"an extended resource":          {node("n", hasDongle), nil, web(needsDongle), true},
		"an extended resource is taken": {node("n", hasDongle), pods{pod("db-1", "n", 0, needsDongle)}, web(needsDongle), false},
		"no such extended resource":     {node("n"), nil, web(needsDongle), false},

		"an unready pod takes room":           {node("n"), pods{pod("db-1", "n", 4000, unready)}, web(), false},
		"a terminating pod takes none":        {node("n"), pods{pod("db-1", "n", 4000, terminating)}, web(), true},
		"a waiting pod comes first":           {node("n"), pods{pod("db-1", "", 4000)}, web(), false},
		"a waiting pod that cannot run there": {node("n"), pods{pod("db-1", "", 4000, selecting("tier", "db"))}, web(), true},
		"a pod that may wait for a volume":    {node("n"), pods{pod("db-1", "", 4000, claiming("unbound"))}, web(), true},
		"a pod that may wait for other rules": {node("n"), pods{pod("db-1", "", 4000, otherRules)}, web(), true},

		"cordoned":          {node("n", cordoned), nil, web(), false},
		"not ready":         {node("n", down), nil, web(), false},
		"NoSchedule":        {node("n", tainted("gpu", corev1.TaintEffectNoSchedule)), nil, web(), false},
		"NoExecute":         {node("n", tainted("gpu", corev1.TaintEffectNoExecute)), nil, web(tolerating("other")), false},
		"PreferNoSchedule":  {node("n", tainted("gpu", corev1.TaintEffectPreferNoSchedule)), nil, web(), true},
		"a tolerated taint": {node("n", tainted("gpu", corev1.TaintEffectNoSchedule)), nil, web(tolerating("gpu")), true},
		"the label":         {node("n", labelled("tier", "web")), nil, web(selecting("tier", "web")), true},
		"another label":     {node("n", labelled("tier", "db")), nil, web(selecting("tier", "web")), false},

		"the zone of the volume":         {inZone("a"), nil, web(claiming("zonal")), true},
		"another zone":                   {inZone("b"), nil, web(claiming("shared"), claiming("zonal")), false},
		"a zone in the volume's label":   {inZone("b"), nil, web(claiming("labelled")), true},
		"a zone that is not in it":       {inZone("c"), nil, web(claiming("labelled")), false},
		"a Node that is nowhere":         {node("n"), nil, web(claiming("labelled")), true},
		"a Node with only a region":      {node("n", labelled(corev1.LabelTopologyRegion, "r")), nil, web(claiming("labelled")), false},
		"a volume on another Node":       {node("n"), nil, web(claiming("local")), false},
		"a volume that we have not seen": {node("n"), nil, web(claiming("unknown")), true},
	} {
		cluster := workloads.Cluster{Nodes: nodes{c.node}, Pods: c.others, Volumes: volumes()}
		equal(t, name, len(cluster.Room(anyNode).Take(pods{c.pod})) == 0, c.want)
	}
}

func TestTheLargestPodsGetRoomFirst(t *testing.T) {
	cluster := workloads.Cluster{Nodes: nodes{node("a"), node("b")}}
	room := cluster.Room(anyNode)
	expectPods(t, "left", room.Take(pods{pod("s-1", "", 1000), pod("s-2", "", 1000), pod("l-1", "", 3000), pod("l-2", "", 3000)}), "")
	expectPods(t, "left once it is full", room.Take(pods{pod("s-3", "", 1)}), "s-3")
}
