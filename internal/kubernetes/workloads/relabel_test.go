package workloads_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

func TestWhatNewLabelsAndTaintsDoToRunningPods(t *testing.T) {
	web := func(edits ...podEdit) *workloads.Pod { return pod("web-1", "a", 1000, edits...) }
	noExecute, noSchedule := workloads.Change{After: taints("gpu", "NoExecute")}, workloads.Change{After: taints("gpu", "NoSchedule")}
	retiered := workloads.Change{Before: tier("web"), After: tier("db")}
	keeping := func(key string) workloads.Change {
		change := retiered
		change.Before.Taints, change.After.Taints = taints(key, "NoExecute").Taints, taints(key, "NoExecute").Taints
		return change
	}
	forAnHour := func(p *workloads.Pod) {
		p.Tolerations = []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists, TolerationSeconds: new(int64(3600))}}
	}
	webOrFast := func(p *workloads.Pod) {
		p.Affinity = nodeaffinity.NewRequiredNodeAffinity(nil, &corev1.Affinity{
			NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: anyOf("tier=web", "disk=fast")},
		})
	}
	for name, c := range map[string]struct {
		edit     nodeEdit
		others   nodes
		pod      *workloads.Pod
		change   workloads.Change
		evicted  string
		stranded string
	}{
		"NoExecute":                   {pod: web(), change: noExecute, evicted: "web-1", stranded: "gpu:NoExecute"},
		"NoExecute with another pool": {others: nodes{node("other")}, pod: web(), change: noExecute, evicted: "web-1"},
		"NoSchedule":                  {pod: web(), change: noSchedule, stranded: "gpu:NoSchedule"},
		"PreferNoSchedule":            {pod: web(), change: workloads.Change{After: taints("gpu", "PreferNoSchedule")}},
		"a toleration":                {pod: web(tolerating("gpu")), change: noExecute},
		"a toleration that runs out":  {pod: web(forAnHour), change: noExecute, evicted: "web-1"},
		"a DaemonSet's pod":           {pod: web(daemon), change: noExecute, evicted: "web-1"},
		"a bare pod":                  {pod: web(bare), change: noExecute, evicted: "web-1"},
		"a static pod":                {pod: web(mirror), change: noExecute},
		"a terminating pod":           {pod: web(terminating), change: noExecute},
		"a pod of another pool":       {others: nodes{node("other")}, pod: pod("web-1", "other", 1), change: noExecute},

		"a taint that was there already":   {edit: tainted("gpu", corev1.TaintEffectNoExecute), pod: web(forAnHour), change: keeping("gpu")},
		"a taint that an agent has lifted": {pod: web(), change: keeping(ciliumTaint)},
		"a Node that is unreachable":       {edit: tainted(corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute), pod: web(), change: retiered},

		"a label that goes":            {pod: web(selecting("tier", "web")), change: retiered, stranded: "tier=web"},
		"a label that had gone before": {pod: web(selecting("tier", "cache")), change: retiered},
		"a Node of the pool that still matches": {
			others: nodes{node("b", labelled("tier", "web"), labelled("disk", "fast"))}, pod: web(webOrFast), change: retiered,
		},
		"a Node of the pool that also stops matching": {
			others: nodes{node("b", labelled("tier", "web"))}, pod: web(webOrFast), change: retiered, stranded: "tier=web",
		},
	} {
		t.Run(name, func(t *testing.T) {
			own := node("a", labelled("tier", "web"))
			if c.edit != nil {
				c.edit(&own)
			}
			cluster := workloads.Cluster{Nodes: append(nodes{own}, c.others...), Pods: pods{c.pod}}
			got := cluster.Relabel(names("a", "b"), c.change)
			expectPods(t, "evicted", got.Evicted, c.evicted)
			expectObstacle(t, got.Stranded, c.stranded)
		})
	}
}

func TestWhichChangesAlterTraits(t *testing.T) {
	a, b := kubemeta.Taint{Key: "a", Effect: "NoSchedule"}, kubemeta.Taint{Key: "b", Effect: "NoSchedule"}
	for name, c := range map[string]struct {
		before, after workloads.Traits
		want          bool
	}{
		"no labels, written in two ways": {after: workloads.Traits{Labels: map[string]string{}}},
		"taints in another order":        {before: workloads.Traits{Taints: []kubemeta.Taint{a, b}}, after: workloads.Traits{Taints: []kubemeta.Taint{b, a}}},
		"a label's value":                {tier("web"), tier("db"), true},
		"a taint's effect":               {taints("a", "NoSchedule"), taints("a", "NoExecute"), true},
	} {
		equal(t, name, workloads.Change{Before: c.before, After: c.after}.AltersTraits(), c.want)
	}
}
