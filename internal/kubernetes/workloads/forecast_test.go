package workloads_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

const ciliumTaint = "node.cilium.io/agent-not-ready"

func taints(key, effect string) workloads.Traits {
	return workloads.Traits{Taints: []kubemeta.Taint{{Key: key, Effect: effect}}}
}

func tier(name string) workloads.Traits {
	return workloads.Traits{Labels: map[string]string{"tier": name}}
}

func cores(n int64) workloads.Change {
	return workloads.Change{Hardware: &workloads.Hardware{MilliCPU: n * 1000, Memory: n * 4 * gib}}
}

func TestHowManyNodesThePodsNeed(t *testing.T) {
	eight := replicas(4, 900, "a", "b")
	with := func(more ...*workloads.Pod) pods { return slices.Concat(eight, more) }
	outdated := tainted(workloads.OutdatedTaint, corev1.TaintEffectPreferNoSchedule)
	oneCore := func(n *workloads.Node) { n.Allocatable.MilliCPU = 1000 }
	agent := func(name string, edit podEdit) *workloads.Pod { return pod(name, "a", 300, daemon, edit) }
	halvedAndRelabelled := cores(2)
	halvedAndRelabelled.Before = tier("web")
	for name, c := range map[string]struct {
		others         nodes
		pods           pods
		change         workloads.Change
		needed, wanted int
	}{
		"no pods":            {},
		"the same machine":   {pods: eight, needed: 2, wanted: 2},
		"half the machine":   {pods: eight, change: cores(2), needed: 4, wanted: 4},
		"twice the machine":  {pods: eight, change: cores(8), needed: 1, wanted: 1},
		"fewer pod slots":    {pods: eight, change: workloads.Change{MaxPods: 3}, needed: 3, wanted: 3},
		"another pool":       {others: nodes{node("other")}, pods: eight, needed: 1, wanted: 1},
		"a cordoned pool":    {others: nodes{node("other", cordoned)}, pods: eight, needed: 2, wanted: 2},
		"a pool that rolls":  {others: nodes{node("other", outdated)}, pods: eight, needed: 2, wanted: 2},
		"a real Node counts": {others: nodes{node("new", oneCore)}, pods: eight, change: cores(8), needed: 8, wanted: 8},

		"a waiting pod":                {pods: with(pod("web-x", "", 900)), needed: 2, wanted: 3},
		"a waiting pod that never can": {pods: with(pod("web-x", "", 9000)), needed: 2, wanted: 2},
		"a Job":                        {pods: with(pod("report-1", "a", 400, job)), change: cores(2), needed: 4, wanted: 5},
		"an unready pod":               {pods: with(pod("db-1", "a", 400, unready)), change: cores(2), needed: 4, wanted: 5},
		"a bare pod":                   {pods: with(pod("debug", "a", 400, bare)), change: cores(2), needed: 4, wanted: 4},

		"a DaemonSet":                 {pods: with(agent("agent-1", pinned)), change: cores(2), needed: 8, wanted: 8},
		"a static pod":                {pods: with(pod("proxy-1", "a", 300, mirror)), change: cores(2), needed: 8, wanted: 8},
		"a DaemonSet being updated":   {pods: with(agent("agent-1", pinned), agent("agent-2", pinned)), needed: 2, wanted: 2},
		"a DaemonSet that stays away": {pods: with(agent("agent-1", selecting("tier", "web"))), change: halvedAndRelabelled, needed: 4, wanted: 4},

		"pods that largest first packs badly": {pods: pods{
			pod("x-1", "a", 1800), pod("y-1", "a", 1100), pod("y-2", "a", 1100), pod("x-2", "b", 1800), pod("y-3", "b", 1100), pod("y-4", "b", 1100),
		}, needed: 2, wanted: 2},
	} {
		cluster := workloads.Cluster{Nodes: append(nodes{node("a", labelled("tier", "web")), node("b")}, c.others...), Pods: c.pods}
		rollout := workloads.Rollout{Old: names("a", "b"), Change: c.change}
		if cluster.Node("new") != nil {
			rollout.New = names("new")
		}
		equal(t, name, cluster.Forecast(rollout), workloads.Forecast{Needed: c.needed, Wanted: c.wanted})
	}
}

func TestAPoolWithNoNodesHasNoForecast(t *testing.T) {
	cluster := workloads.Cluster{Nodes: nodes{node("other")}, Pods: pods{pod("web-1", "", 4000), pod("web-2", "", 4000)}}
	equal(t, "forecast", cluster.Forecast(workloads.Rollout{Old: names("gone")}), workloads.Forecast{})
}

func TestWhyAPodIsStranded(t *testing.T) {
	web := func(edits ...podEdit) *workloads.Pod { return pod("web-1", "old", 3000, edits...) }
	gpuTaint, cilium := workloads.Change{After: taints("gpu", "NoSchedule")}, taints(ciliumTaint, "NoExecute")
	machine := func(hardware workloads.Hardware) workloads.Change {
		hardware.MilliCPU, hardware.Memory = 4000, 16*gib
		return workloads.Change{Hardware: &hardware}
	}
	zoneB := workloads.Change{After: workloads.Traits{Labels: map[string]string{corev1.LabelTopologyZone: "b"}}}
	fourSlices := func(n *workloads.Node) { n.Allocatable.GPU = 4 }
	twoGPUs := func(p *workloads.Pod) { p.Requests.GPU = 2 }
	reserving := func(n *workloads.Node) { n.Allocatable.MilliCPU = 3000 }
	for name, c := range map[string]struct {
		old    nodeEdit
		others nodes
		pod    *workloads.Pod
		change workloads.Change
		want   string
	}{
		"a new taint":                 {pod: web(), change: gpuTaint, want: "does not tolerate the taint gpu:NoSchedule"},
		"a tolerated taint":           {pod: web(tolerating("gpu")), change: gpuTaint},
		"room on another pool":        {others: nodes{node("other")}, pod: web(), change: gpuTaint},
		"a pod that is unready":       {pod: web(unready), change: gpuTaint},
		"a taint added by hand":       {old: tainted("repair", corev1.TaintEffectNoSchedule), pod: web()},
		"a Node under pressure":       {old: tainted(corev1.TaintNodeDiskPressure, corev1.TaintEffectNoSchedule), pod: web()},
		"a taint that an agent lifts": {pod: web(), change: workloads.Change{Before: cilium, After: cilium}},
		"a new one of those":          {pod: web(), change: workloads.Change{After: cilium}},

		"a label that goes": {
			old: labelled("tier", "web"), pod: web(selecting("tier", "web")), change: workloads.Change{Before: tier("web")},
			want: "needs the label tier=web, which will be gone",
		},
		"a label from user data": {old: labelled("tier", "web"), pod: web(selecting("tier", "web"))},
		"a label that has gone":  {pod: web(selecting("tier", "web")), want: "the labels will not match"},
		"the name of its Node":   {pod: web(selecting(corev1.LabelHostname, "old")), want: "kubernetes.io/hostname=old"},
		"another architecture": {
			old: labelled(corev1.LabelArchStable, "amd64"), pod: web(selecting(corev1.LabelArchStable, "amd64")),
			change: machine(workloads.Hardware{Arch: "arm64"}), want: "kubernetes.io/arch=amd64",
		},
		"another type": {
			old: labelled(corev1.LabelInstanceTypeStable, "M"), pod: web(selecting(corev1.LabelInstanceTypeStable, "M")),
			change: machine(workloads.Hardware{Type: "L"}), want: "instance-type=M",
		},

		"a local volume": {pod: web(claiming("local")), want: "the volume pv-local (claim local)"},
		"the same zone":  {old: labelled(corev1.LabelTopologyZone, "a"), pod: web(claiming("zonal"))},
		"another zone":   {old: labelled(corev1.LabelTopologyZone, "a"), pod: web(claiming("zonal")), change: zoneB, want: "pv-zonal"},

		"too small a machine":           {pod: web(), change: cores(2), want: "requests more cpu than an empty Node has"},
		"the reserve shrinks with it":   {old: reserving, pod: pod("web-1", "old", 1500), change: cores(2)},
		"the reserve is still deducted": {old: reserving, pod: pod("web-1", "old", 1501), change: cores(2), want: "more cpu"},
		"no GPU":                        {old: fourSlices, pod: web(twoGPUs), change: cores(4), want: "more nvidia.com/gpu"},
		"a sliced GPU":                  {old: fourSlices, pod: web(twoGPUs), change: machine(workloads.Hardware{GPU: 1})},
	} {
		t.Run(name, func(t *testing.T) {
			old := node("old")
			if c.old != nil {
				c.old(&old)
			}
			cluster := workloads.Cluster{Nodes: append(nodes{old}, c.others...), Pods: pods{c.pod}, Volumes: volumes()}
			expectObstacle(t, cluster.Forecast(workloads.Rollout{Old: names("old"), Change: c.change}).Stranded, c.want)
		})
	}
}

func TestTheFirstNewNodeShowsATaintFromUserData(t *testing.T) {
	cluster := workloads.Cluster{Nodes: nodes{node("old"), node("new", tainted("gpu", corev1.TaintEffectNoSchedule))}, Pods: replicas(1, 1, "old")}
	expectObstacle(t, cluster.Forecast(workloads.Rollout{Old: names("old"), New: names("new")}).Stranded, "gpu:NoSchedule")
}

func TestATaintOnOneNewNodeDoesNotStandForThePool(t *testing.T) {
	cluster := workloads.Cluster{Pods: replicas(1, 4000, "a", "b"), Nodes: nodes{
		node("a"), node("b"), node("in-repair", tainted("repair", corev1.TaintEffectNoSchedule)),
		node("idle", tainted("DeletionCandidateOfClusterAutoscaler", corev1.TaintEffectPreferNoSchedule)),
	}}
	got := cluster.Forecast(workloads.Rollout{Old: names("a", "b"), New: names("in-repair", "idle")})
	equal(t, "forecast", got, workloads.Forecast{Needed: 3, Wanted: 3})
}

func TestATypeThatCannotMountAVolumeStrandsItsPod(t *testing.T) {
	user := pod("web-1", "old", 100, claiming("files"))
	cluster := workloads.Cluster{Nodes: nodes{node("old")}, Pods: pods{user}}
	cluster.Volumes = map[workloads.Claim]workloads.Volume{user.Claims[0]: {Name: "pv", Driver: "files"}}
	change := cores(4)
	equal(t, "stranded on a type that can", len(cluster.Forecast(workloads.Rollout{Old: names("old"), Change: change}).Stranded), 0)
	change.Hardware.UnusableDrivers = []string{"files"}
	equal(t, "stranded on one that cannot", len(cluster.Forecast(workloads.Rollout{Old: names("old"), Change: change}).Stranded), 1)
}
