package scheduler_test

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	gpus    = "nvidia.com/gpu"
	dongles = "example.com/dongle"
)

var zones = []string{"a", "b"}

// draws makes random Nodes and pods. Amounts are round, so that many pods fit exactly or just fail to.
type draws struct{ *rand.Rand }

func (d draws) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d draws) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d draws) amount(choices ...string) resource.Quantity {
	return resource.MustParse(d.oneOf(choices...))
}

func (d draws) effect() corev1.TaintEffect {
	return corev1.TaintEffect(d.oneOf("NoSchedule", "NoExecute", "PreferNoSchedule"))
}

func (d draws) node() *corev1.Node {
	resources := corev1.ResourceList{
		corev1.ResourceCPU: d.amount("2", "3", "4"), corev1.ResourceMemory: d.amount("2Gi", "4Gi", "8Gi"),
		corev1.ResourceEphemeralStorage: d.amount("10G", "20G"), corev1.ResourcePods: d.amount("2", "3", "110", "110"),
	}
	for _, name := range []corev1.ResourceName{gpus, dongles} {
		if d.oneIn(2) {
			resources[name] = d.amount("1", "2")
		}
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelArchStable: d.oneOf("amd64", "arm64")}},
		Spec:       corev1.NodeSpec{Unschedulable: d.oneIn(12)},
		Status:     readyWith(resources),
	}
	if !d.oneIn(3) {
		node.Labels[corev1.LabelTopologyZone] = d.oneOf(zones...)
	}
	if d.oneIn(2) {
		node.Labels[corev1.LabelTopologyRegion] = "region"
	}
	if !d.oneIn(3) {
		node.Labels["tier"] = d.oneOf("1", "2", "3")
	}
	if d.oneIn(3) {
		node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: d.oneOf("web", "batch"), Effect: d.effect()}}
	}
	return node
}

func (d draws) podSpec(runtimeClass string) corev1.PodSpec {
	spec := corev1.PodSpec{Tolerations: d.tolerations()}
	for i := range 1 + d.IntN(2) {
		spec.Containers = append(spec.Containers, d.container(fmt.Sprint("app-", i), "0", "250m", "500m"))
	}
	for i := range d.IntN(3) {
		container := d.container(fmt.Sprint("init-", i), "250m", "500m", "1500m")
		if d.oneIn(2) {
			container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways) // This makes it a sidecar.
		}
		spec.InitContainers = append(spec.InitContainers, container)
	}
	if d.oneIn(5) {
		spec.RuntimeClassName = &runtimeClass
	}
	if d.oneIn(6) {
		spec.NodeSelector = map[string]string{corev1.LabelArchStable: d.oneOf("amd64", "arm64")}
	}
	if d.oneIn(4) {
		spec.Affinity = d.affinity()
	}
	if d.oneIn(3) {
		spec.Volumes = []corev1.Volume{volumeOf(d.oneOf("affinity-", "label-") + d.oneOf(zones...))}
	}
	return spec
}

func (d draws) container(name string, cpus ...string) corev1.Container {
	requests := corev1.ResourceList{corev1.ResourceCPU: d.amount(cpus...), corev1.ResourceMemory: d.amount("0", "256Mi", "512Mi", "1Gi")}
	if d.oneIn(6) {
		requests[corev1.ResourceEphemeralStorage] = d.amount("5G", "10G")
	}
	// The API server turns a limit with no request into a request.
	limits := corev1.ResourceList{}
	if d.oneIn(10) {
		limits[corev1.ResourceName(d.oneOf(gpus, dongles))] = resource.MustParse("1")
	}
	return corev1.Container{Name: name, Image: "app", Resources: corev1.ResourceRequirements{Requests: requests, Limits: limits}}
}

func (d draws) tolerations() []corev1.Toleration {
	choices := [][]corev1.Toleration{
		nil,
		{{Operator: corev1.TolerationOpExists}},
		{{Key: "dedicated", Operator: corev1.TolerationOpExists}},
		{{Key: "dedicated", Operator: corev1.TolerationOpExists, Effect: d.effect()}},
		{{Key: "dedicated", Value: d.oneOf("web", "batch")}},
	}
	return choices[d.IntN(len(choices))]
}

func (d draws) affinity() *corev1.Affinity {
	terms := make([]corev1.NodeSelectorTerm, 1+d.IntN(2))
	for i := range terms {
		for range 1 + d.IntN(2) {
			operator := corev1.NodeSelectorOperator(d.oneOf("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"))
			requirement := corev1.NodeSelectorRequirement{Key: "tier", Operator: operator}
			if operator != corev1.NodeSelectorOpExists && operator != corev1.NodeSelectorOpDoesNotExist {
				requirement.Values = []string{d.oneOf("1", "2", "3")}
			}
			terms[i].MatchExpressions = append(terms[i].MatchExpressions, requirement)
		}
	}
	return requiring(terms...)
}
