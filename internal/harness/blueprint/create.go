package blueprint

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

const (
	// jobRetries is more than any rollout uses up by evictions.
	jobRetries    = 20
	firstHostPort = 8000
)

// create makes the workload's objects, and does not wait for its pods.
func (r *Running) create(w Workload) *kubetest.Workload {
	cpu := fmt.Sprintf("%dm", w.Millicores)
	shape := func(template *corev1.PodTemplateSpec) { r.shapePod(w, &template.Spec) }
	switch w.Kind {
	case Deployment:
		return r.cluster.AddDeployment(w.Name, w.Replicas, cpu, func(spec *appsv1.DeploymentSpec) {
			shape(&spec.Template)
			spec.Strategy = w.strategy()
		})
	case StatefulSet:
		return r.cluster.AddStatefulSetInZones(w.Name, w.Replicas, cpu, r.zones, func(spec *appsv1.StatefulSetSpec) { shape(&spec.Template) })
	case Operated:
		return r.cluster.AddOperated(w.Name, w.Replicas, cpu, shape)
	case Job:
		return r.cluster.AddJob(w.Name, w.Replicas, cpu, func(spec *batchv1.JobSpec) {
			shape(&spec.Template)
			spec.BackoffLimit = new(int32(jobRetries))
		})
	case DaemonSet:
		return r.cluster.AddDaemonSet(w.Name, cpu, func(spec *appsv1.DaemonSetSpec) { shape(&spec.Template) })
	default:
		r.t.Fatalf("blueprint: %s has the unknown kind %q", w.Name, w.Kind)
		return nil
	}
}

func (w Workload) strategy() appsv1.DeploymentStrategy {
	switch {
	case w.Broken > 0:
		// An update to a version that crashes stalls once it has taken down maxUnavailable pods.
		limits := &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt(0)), MaxUnavailable: new(intstr.FromInt(w.Broken))}
		return appsv1.DeploymentStrategy{RollingUpdate: limits}
	case w.Recreate:
		return appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	default:
		return appsv1.DeploymentStrategy{}
	}
}

func (r *Running) shapePod(w Workload, pod *corev1.PodSpec) {
	for _, rule := range w.Rules {
		switch rule {
		case SpreadOverZones:
			spread(pod, w.Name, corev1.LabelTopologyZone)
		case SpreadOverNodes:
			spread(pod, w.Name, corev1.LabelHostname)
		case HonorsTaints:
			pod.TopologySpreadConstraints[len(pod.TopologySpreadConstraints)-1].NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		case OnePerZone:
			keepApart(pod, w.Name, corev1.LabelTopologyZone)
		case OnePerNode:
			keepApart(pod, w.Name, corev1.LabelHostname)
		case HostPort:
			// Each workload has a port of its own.
			pod.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: int32(firstHostPort + len(r.workloads))}}
		}
	}
	if w.Beside != "" {
		term := corev1.PodAffinityTerm{LabelSelector: podsOf(w.Beside), TopologyKey: corev1.LabelHostname}
		affinityOf(pod).PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}
	}
	if w.Priority != 0 {
		pod.PriorityClassName = r.cluster.PriorityClass(w.Priority)
	}
	if w.Volume == EphemeralVolume {
		pod.Volumes = append(pod.Volumes, r.cluster.EphemeralVolume())
	}
	if w.Volume == ZonalVolume && w.Kind != StatefulSet {
		pod.Volumes = append(pod.Volumes, r.cluster.AddClaim("data-"+w.Name, r.zones[len(r.workloads)%len(r.zones)]))
	}
}

func spread(pod *corev1.PodSpec, name, key string) {
	pod.TopologySpreadConstraints = append(pod.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: podsOf(name),
	})
}

func keepApart(pod *corev1.PodSpec, name, key string) {
	affinity := affinityOf(pod)
	if affinity.PodAntiAffinity == nil {
		affinity.PodAntiAffinity = &corev1.PodAntiAffinity{}
	}
	terms := &affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, corev1.PodAffinityTerm{LabelSelector: podsOf(name), TopologyKey: key})
}

func affinityOf(pod *corev1.PodSpec) *corev1.Affinity {
	if pod.Affinity == nil {
		pod.Affinity = &corev1.Affinity{}
	}
	return pod.Affinity
}

func podsOf(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{kubetest.WorkloadLabel: name}}
}

func (b Budget) addTo(workload *kubetest.Workload) {
	switch {
	case b.MaxUnavailable > 0:
		workload.AddBudget(b.MaxUnavailable)
	case b.MinAvailable > 0:
		workload.AddBudget(0, func(spec *policyv1.PodDisruptionBudgetSpec) {
			spec.MaxUnavailable = nil
			spec.MinAvailable = new(intstr.FromInt(b.MinAvailable))
		})
	}
}
