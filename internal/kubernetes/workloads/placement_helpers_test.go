package workloads_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

const (
	byHost    = corev1.LabelHostname
	byZone    = corev1.LabelTopologyZone
	csiDriver = "csi.example.com"
)

type (
	specEdit   = func(*corev1.PodSpec)
	spreadEdit = func(*corev1.TopologySpreadConstraint)
	termEdit   = func(*corev1.PodAffinityTerm)
)

// ruled gives a pod its placement rules. It goes after any edit of the pod's labels or namespace.
func ruled(edits ...specEdit) podEdit {
	return func(p *workloads.Pod) {
		full := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Labels: p.Labels}}
		full.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{}, PodAntiAffinity: &corev1.PodAntiAffinity{}}
		for _, edit := range edits {
			edit(&full.Spec)
		}
		p.Placement = workloads.PodOf(full).Placement
	}
}

func ofApp(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func spreadOver(key, app string, edits ...spreadEdit) specEdit {
	constraint := corev1.TopologySpreadConstraint{TopologyKey: key, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: ofApp(app)}
	for _, edit := range edits {
		edit(&constraint)
	}
	return func(spec *corev1.PodSpec) {
		spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, constraint)
	}
}

func honoringTaints(c *corev1.TopologySpreadConstraint) {
	c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
}

func minDomains(n int32) spreadEdit {
	return func(c *corev1.TopologySpreadConstraint) { c.MinDomains = &n }
}

func affinityTerm(key, app string, edits []termEdit) corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{TopologyKey: key, LabelSelector: ofApp(app)}
	for _, edit := range edits {
		edit(&term)
	}
	return term
}

func beside(key, app string, edits ...termEdit) specEdit {
	return func(spec *corev1.PodSpec) {
		terms := &spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		*terms = append(*terms, affinityTerm(key, app, edits))
	}
}

func apartFrom(key, app string, edits ...termEdit) specEdit {
	return func(spec *corev1.PodSpec) {
		terms := &spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		*terms = append(*terms, affinityTerm(key, app, edits))
	}
}

func listening(port corev1.ContainerPort) specEdit {
	return func(spec *corev1.PodSpec) {
		spec.Containers = append(spec.Containers, corev1.Container{Ports: []corev1.ContainerPort{port}})
	}
}

func onPort(number int32) specEdit { return listening(corev1.ContainerPort{HostPort: number}) }

func withPriority(priority int32) podEdit { return func(p *workloads.Pod) { p.Priority = priority } }

func inNamespace(name string) podEdit { return func(p *workloads.Pod) { p.Namespace = name } }

func zoned(name, zone string, edits ...nodeEdit) workloads.Node {
	return node(name, append(edits, labelled(byZone, zone))...)
}

func attaching(limit int) nodeEdit {
	return func(n *workloads.Node) { n.VolumeLimits = map[string]int{csiDriver: limit} }
}

// csiVolumes binds each of the claims to a volume of its own.
func csiVolumes(claims ...string) map[workloads.Claim]workloads.Volume {
	bound := map[workloads.Claim]workloads.Volume{}
	for _, name := range claims {
		bound[claim(name)] = workloads.Volume{Name: "pv-" + name, Driver: csiDriver}
	}
	return bound
}

// replicasOn makes a pod of the app for each Node named.
func replicasOn(app string, milliCPU int64, edit podEdit, on ...string) (made pods) {
	for i, name := range on {
		made = append(made, pod(fmt.Sprint(app, "-", i), name, milliCPU, edit))
	}
	return made
}
