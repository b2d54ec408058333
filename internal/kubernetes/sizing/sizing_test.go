package sizing_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/sizing"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
)

const gib = 1 << 30

// scene is a pool of type M, with four CPUs and no reservations, that pods are dealt to in turn.
type scene struct {
	sizing.Request
	dealt int
}

func machine(name string, cpus int64, hourly float64) sizing.Type {
	return sizing.Type{
		Name: name, Hardware: workloads.Hardware{Type: name, MilliCPU: cpus * 1000, Memory: cpus * 4 * gib},
		Price: &scaling.Price{Hourly: decimal.NewFromFloat(hourly)}, IsCandidate: true,
	}
}

func newScene(nodes, zones int) *scene {
	s := &scene{Request: sizing.Request{
		Cluster: &workloads.Cluster{Volumes: map[workloads.Claim]workloads.Volume{}, Controllers: map[workloads.Workload]workloads.Controller{}},
		Nodes:   workloads.Names{}, TypeOf: map[string]string{}, MaxReplicas: map[workloads.Workload]int{}, Survive: sizing.NodeLoss,
		Types: []sizing.Type{machine("S", 2, 0.5), machine("M", 4, 1), machine("L", 8, 2)}, MinSaving: decimal.NewFromFloat(0.1),
	}}
	for i := range nodes {
		room := workloads.Resources{Resources: packing.Resources{MilliCPU: 4000, Memory: 16 * gib, Pods: 110}}
		labels := map[string]string{corev1.LabelTopologyZone: fmt.Sprint("zone-", i%zones), corev1.LabelInstanceTypeStable: "M"}
		node := workloads.Node{Labels: labels, Capacity: room, Allocatable: room, Ready: true, VolumeLimits: map[string]int{"csi": 3}}.Named(fmt.Sprint("node-", i))
		s.Cluster.Nodes = append(s.Cluster.Nodes, node)
		s.Nodes[node.Name], s.TypeOf[node.Name] = true, "M"
	}
	return s
}

type podEdit func(*scene, *corev1.Pod)

func (s *scene) run(name string, replicas int, milliCPU int64, edits ...podEdit) workloads.Workload {
	var workload workloads.Workload
	for i := range replicas {
		requests := corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(milliCPU, resource.DecimalSI)}
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "shop", Name: fmt.Sprint(name, "-", i), UID: types.UID(fmt.Sprint(name, i)), Labels: map[string]string{"app": name},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: name, Controller: new(true)}},
			},
			Spec: corev1.PodSpec{
				NodeName: s.Cluster.Nodes[s.dealt%len(s.Cluster.Nodes)].Name, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}},
			},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		}
		s.dealt++
		for _, edit := range edits {
			edit(s, pod)
		}
		lean := workloads.PodOf(pod)
		s.Cluster.Pods, workload = append(s.Cluster.Pods, lean), lean.Workload
	}
	s.Cluster.Controllers[workload] = workloads.Controller{Replicas: replicas}
	return workload
}

func onePerNode(_ *scene, pod *corev1.Pod) {
	term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels}}
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}}
}

func spreadOver(key string, minDomains int32) podEdit {
	return func(_ *scene, pod *corev1.Pod) {
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			TopologyKey: key, MaxSkew: 1, MinDomains: &minDomains, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels},
		}}
	}
}

func withVolume(s *scene, pod *corev1.Pod) {
	claim := workloads.Claim{Namespace: pod.Namespace, Name: pod.Name}
	pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name}}}}
	s.Cluster.Volumes[claim] = workloads.Volume{Name: pod.Name, Claim: claim, Driver: "csi", Zones: []string{s.Cluster.Node(pod.Spec.NodeName).Zone()}}
}

func withLocalVolume(s *scene, pod *corev1.Pod) {
	withVolume(s, pod)
	claim := workloads.Claim{Namespace: pod.Namespace, Name: pod.Name}
	onNode := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{pod.Spec.NodeName}}
	affinity := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{onNode}}}}
	s.Cluster.Volumes[claim] = workloads.Volume{Name: pod.Name, Claim: claim, Local: true, Affinity: affinity}
}

func daemon(_ *scene, pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "DaemonSet" }

func pending(_ *scene, pod *corev1.Pod) {
	pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{Phase: corev1.PodPending}
}

func onType(name string) podEdit {
	return func(_ *scene, pod *corev1.Pod) {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelInstanceTypeStable: name}
	}
}

// summary reads like "M 3 cpu" for each type, in the order of their names.
func summary(advice sizing.Advice) string {
	byType := map[string]string{}
	for _, option := range advice.Options {
		byType[option.Type] = fmt.Sprint(option.Type, " ", option.Nodes, " ", option.LimitedBy)
	}
	return strings.Join([]string{byType["S"], byType["M"], byType["L"]}, ", ")
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s: %s", what, diff)
	}
}

func TestWhatSetsTheCount(t *testing.T) {
	for name, c := range map[string]struct {
		nodes, zones int
		survive      sizing.Loss
		pods         func(*scene)
		want         string
	}{
		"requests":      {4, 1, sizing.NoLoss, func(s *scene) { s.run("web", 12, 1000) }, "S 6 cpu, M 3 cpu, L 2 cpu"},
		"a node":        {4, 1, sizing.NodeLoss, func(s *scene) { s.run("web", 12, 1000) }, "S 7 cpu, M 4 cpu, L 3 cpu"},
		"a zone":        {6, 3, sizing.ZoneLoss, func(s *scene) { s.run("web", 16, 1000) }, "S 12 cpu, M 6 cpu, L 3 cpu"},
		"the only zone": {2, 1, sizing.ZoneLoss, func(s *scene) { s.run("web", 2, 100) }, "S 0 zones, M 0 zones, L 0 zones"},
		"one in each":   {3, 3, sizing.NoLoss, func(s *scene) { s.run("web", 2, 100) }, "S 3 zones, M 3 zones, L 3 zones"},
		"too large":     {2, 1, sizing.NoLoss, func(s *scene) { s.run("db", 2, 3000) }, "S 0 cpu, M 2 cpu, L 1 cpu"},
		"pod slots":     {3, 1, sizing.NoLoss, func(s *scene) { s.run("web", 300, 1) }, "S 3 pods, M 3 pods, L 3 pods"},
		"anti-affinity": {5, 1, sizing.NodeLoss, func(s *scene) { s.run("web", 5, 100, onePerNode) }, "S 6 anti_affinity, M 6 anti_affinity, L 6 anti_affinity"},
		"a type":        {2, 1, sizing.NoLoss, func(s *scene) { s.run("web", 2, 100, onType("M")) }, "S 0 node_selector, M 1 cpu, L 0 node_selector"},
		"volumes":       {3, 1, sizing.NoLoss, func(s *scene) { s.run("db", 7, 100, withVolume) }, "S 3 volume_limit, M 3 volume_limit, L 3 volume_limit"},
		"local volumes": {3, 1, sizing.NoLoss, func(s *scene) { s.run("db", 2, 100, withLocalVolume) }, "S 0 zonal_volumes, M 2 local_volumes, L 0 zonal_volumes"},
		"spread": {
			4, 1, sizing.NoLoss, func(s *scene) { s.run("web", 4, 100, spreadOver(corev1.LabelHostname, 4)) }, "S 4 spread, M 4 spread, L 4 spread",
		},
		"a volume needs a second Node in its zone": {
			3, 3, sizing.NodeLoss, func(s *scene) { s.run("db", 3, 100, withVolume) }, "S 6 zonal_volumes, M 6 zonal_volumes, L 6 zonal_volumes",
		},
		"DaemonSets": {4, 1, sizing.NoLoss, func(s *scene) {
			s.run("agent", 4, 1000, daemon)
			s.run("web", 12, 1000)
		}, "S 12 daemonsets, M 4 cpu, L 2 cpu"},
		"Pending pods": {1, 1, sizing.NoLoss, func(s *scene) {
			s.run("web", 4, 1000)
			s.run("more", 4, 1000, pending)
			s.run("giant", 1, 99_000, pending)
		}, "S 4 pending_pods, M 2 pending_pods, L 1 cpu"},
	} {
		s := newScene(c.nodes, c.zones)
		s.Survive = c.survive
		c.pods(s)
		equal(t, name, summary(sizing.Advise(s.Request)), c.want)
	}
}

func TestMaxNodesHoldsEveryAutoscalerAtItsCeiling(t *testing.T) {
	s := newScene(2, 1)
	s.MaxReplicas[s.run("web", 4, 1000)] = 20
	s.Types = s.Types[1:2]
	best := sizing.Advise(s.Request).Best
	equal(t, "nodes and max_nodes", []int{best.Nodes, best.MaxNodes}, []int{2, 6})
}

func TestTheBestStaysOnTheCurrentTypeUnlessAnotherSavesEnough(t *testing.T) {
	for hourly, want := range map[float64]string{0.91: "M", 0.9: "other"} {
		s := newScene(4, 1)
		s.run("web", 12, 1000)
		s.Types = []sizing.Type{machine("M", 4, 1), machine("other", 4, hourly)}
		equal(t, fmt.Sprint("at ", hourly), sizing.Advise(s.Request).Best.Type, want)
	}
}

func TestATypeWhoseRolloutWouldBeRefusedIsNotTheBest(t *testing.T) {
	s := newScene(3, 1)
	s.run("db", 3, 1000, func(_ *scene, pod *corev1.Pod) {
		pod.OwnerReferences[0].Kind = "StatefulSet"
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}}}}
		pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data"}}
	})
	s.Types = []sizing.Type{machine("S", 2, 0.1), machine("M", 4, 1)}
	advice := sizing.Advise(s.Request)
	equal(t, "options", summary(advice), "S 0 rollout, M 3 rollout, ")
	equal(t, "best", advice.Best.Type, "M")
}

func TestRisksAreThoseOfThePodsWhereTheyAre(t *testing.T) {
	s := newScene(3, 3)
	s.run("web", 3, 500)
	s.run("db", 1, 100, withVolume)
	s.run("ingress", 3, 100, onePerNode)
	var risks []string
	for _, risk := range sizing.Advise(s.Request).Current.AtRisk {
		risks = append(risks, fmt.Sprint(risk.Workload, ": ", risk.Loss))
	}
	equal(t, "risks", risks, []string{"ReplicaSet shop/db: node", "ReplicaSet shop/db: zone", "ReplicaSet shop/ingress: node", "ReplicaSet shop/ingress: zone"})
}

func TestThereIsNoBestWithoutRequestsOrPrices(t *testing.T) {
	for want, spoil := range map[string]func(*scene){
		"Most pods have no requests":    func(s *scene) { s.run("idle", 3, 0) },
		"No type that fits has a price": func(s *scene) { s.Types = []sizing.Type{{Name: "M", IsCandidate: true}} },
		"No type fits":                  func(s *scene) { s.Survive = sizing.ZoneLoss },
	} {
		s := newScene(2, 1)
		s.run("web", 2, 100)
		spoil(s)
		advice := sizing.Advise(s.Request)
		equal(t, want+": best is null", advice.Best == nil, true)
		equal(t, "warning", advice.Warnings[0].Summary, want)
	}
}

// crowded has a third of its pods with each of no rule, a spread and anti-affinity, on as many types as Scaleway has.
func crowded(nodes int, seed uint64) *scene {
	random, s := rand.New(rand.NewPCG(seed, 0)), newScene(nodes, 3)
	rules := [][]podEdit{nil, {spreadOver(corev1.LabelTopologyZone, 1)}, {onePerNode}}
	s.run("agent", nodes, 100, daemon)
	for i := 0; len(s.Cluster.Pods) < 33*nodes; i++ {
		s.MaxReplicas[s.run(fmt.Sprint("web-", i), 3*(1+random.IntN(min(4, nodes/3))), 10*(1+random.Int64N(12)), rules[i%3]...)] = 12
	}
	for i := range int64(133) {
		s.Types = append(s.Types, machine(fmt.Sprint("type-", i), 2+i%64, float64(2+i%64)*(0.15+random.Float64()/5)))
	}
	return s
}

func TestTheSameClusterGivesTheSameAnswer(t *testing.T) {
	answer := func() (lines []string) {
		advice := sizing.Advise(crowded(6, 1).Request)
		for _, o := range append(advice.Options, advice.Best) {
			lines = append(lines, fmt.Sprint(o.Type, o.Nodes, o.MaxNodes, o.LimitedBy, o.Reason))
		}
		return append(lines, fmt.Sprint(advice.Current.AtRisk))
	}
	equal(t, "answers", answer(), answer())
}

func BenchmarkAdvise(b *testing.B) {
	for _, nodes := range []int{15, 150} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			request := crowded(nodes, 1).Request
			for b.Loop() {
				if sizing.Advise(request).Best == nil {
					b.Fatal("there is no best")
				}
			}
		})
	}
}

func TestWhatTheAdviceWarnsOf(t *testing.T) {
	onLastNode := func(s *scene, pod *corev1.Pod) {
		last := &s.Cluster.Nodes[len(s.Cluster.Nodes)-1]
		last.Labels["pool"], s.TypeOf[last.Name] = "other", "L"
		pod.Spec.NodeName, pod.Spec.NodeSelector = last.Name, map[string]string{"pool": "other"}
	}
	withoutClaim := func(s *scene, pod *corev1.Pod) {
		pending(s, pod)
		pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
		pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: `persistentvolumeclaim "data" not found`,
		}}
	}
	bare := func(_ *scene, pod *corev1.Pod) {
		pod.OwnerReferences = nil
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	}
	for summary, c := range map[string]struct {
		pods   func(*scene)
		needed int
	}{
		"The Nodes are not one pool":                  {func(s *scene) { s.run("db", 1, 100, onLastNode) }, 0},
		"Some Pending pods are left out":              {func(s *scene) { s.run("db", 10, 3000, withoutClaim) }, 2},
		"A Pending pod rules out the current type":    {func(s *scene) { s.run("slip", 1, 7000, pending) }, 0},
		"max_nodes is not known":                      {func(s *scene) { s.MaxReplicas[s.run("api", 2, 100, onePerNode)] = 2000 }, 3},
		"The change to best would wait for some pods": {func(s *scene) { s.run("debug", 1, 100, bare) }, 2},
	} {
		s := newScene(3, 1)
		s.run("web", 3, 100)
		c.pods(s)
		advice := sizing.Advise(s.Request)
		if !slices.ContainsFunc(advice.Warnings, func(warning problem.Problem) bool { return warning.Summary == summary }) {
			t.Errorf("want %q, got %v", summary, advice.Warnings)
		}
		equal(t, summary+": nodes_needed", advice.Current.NodesNeeded, c.needed)
	}
}

func TestNewNodesRunTheDaemonSetsThatMostNodesDo(t *testing.T) {
	s := newScene(4, 1)
	s.Survive, s.dealt = sizing.NoLoss, 1
	s.run("agent", 3, 2500, daemon)
	s.run("web", 3, 1000)
	equal(t, "options", summary(sizing.Advise(s.Request)), "S 0 daemonsets, M 3 daemonsets, L 1 cpu")
}

func TestAPoolThatSurvivesAsItIsNeedsNoMoreNodes(t *testing.T) {
	s := newScene(4, 1)
	s.run("db", 1, 3500)
	s.run("web", 24, 250, func(s *scene, pod *corev1.Pod) { pod.Spec.NodeName = s.Cluster.Nodes[1+s.dealt%2].Name })
	equal(t, "nodes_needed", sizing.Advise(s.Request).Current.NodesNeeded, 4)
}

func TestANodeWithNoZoneLabelIsNoSecondZone(t *testing.T) {
	s := newScene(2, 1)
	delete(s.Cluster.Nodes[1].Labels, corev1.LabelTopologyZone)
	s.run("web", 2, 100)
	equal(t, "it survives a zone", sizing.Advise(s.Request).Current.Survives(sizing.ZoneLoss), false)
}

func TestNewReplicasOfAStatefulSetBringVolumes(t *testing.T) {
	s := newScene(2, 1)
	s.MaxReplicas[s.run("db", 2, 100, withVolume, func(_ *scene, pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "StatefulSet" })] = 30
	equal(t, "max_nodes", sizing.Advise(s.Request).Best.MaxNodes, 11)
}
