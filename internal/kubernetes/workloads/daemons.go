package workloads

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// Daemon is a DaemonSet.
type Daemon struct {
	Workload
	// Template is the pod that it runs.
	Template *Pod
}

// DaemonOf keeps what the rules need of a DaemonSet.
func DaemonOf(set *appsv1.DaemonSet) Daemon {
	spec := set.Spec.Template.Spec
	spec.Tolerations = slices.Concat(spec.Tolerations, addedTolerations(spec.HostNetwork))
	return Daemon{Workload: Workload{Kind: DaemonSet, Namespace: set.Namespace, Name: set.Name}, Template: PodOf(&corev1.Pod{Spec: spec})}
}

// addedTolerations are those that the DaemonSet controller gives to every pod.
func addedTolerations(hostNetwork bool) []corev1.Toleration {
	tolerations := []corev1.Toleration{
		{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute},
		{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute},
		{Key: corev1.TaintNodeDiskPressure, Effect: corev1.TaintEffectNoSchedule},
		{Key: corev1.TaintNodeMemoryPressure, Effect: corev1.TaintEffectNoSchedule},
		{Key: corev1.TaintNodePIDPressure, Effect: corev1.TaintEffectNoSchedule},
		{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule},
	}
	if hostNetwork {
		tolerations = append(tolerations, corev1.Toleration{Key: corev1.TaintNodeNetworkUnavailable, Effect: corev1.TaintEffectNoSchedule})
	}
	for i := range tolerations {
		tolerations[i].Operator = corev1.TolerationOpExists
	}
	return tolerations
}

// runsOn reports whether the DaemonSet wants a pod on the Node.
func (d Daemon) runsOn(node Node) bool {
	if d.Template.Node != "" && d.Template.Node != node.Name {
		return false
	}
	return new(Cluster).allows(d.Template, node)
}

// AwaitedDaemon says which DaemonSet pod a new Node still waits for. It is empty if there is none.
// pods are those of the Node. daemons may be missing, and then only the pods that exist are waited for.
func AwaitedDaemon(node Node, pods []*Pod, daemons []Daemon, excused map[Workload]bool) string {
	for _, pod := range pods {
		if pod.Workload.Kind == DaemonSet && !pod.Ready && !pod.Terminating() && !excused[pod.Workload] {
			return fmt.Sprintf("the pod of %s on Node %s is not ready (%s)", pod.Workload, node.Name, pod.Trouble)
		}
	}
	for _, daemon := range daemons {
		runs := slices.ContainsFunc(pods, func(pod *Pod) bool { return pod.Workload == daemon.Workload && pod.Ready })
		if !runs && !excused[daemon.Workload] && daemon.runsOn(node) {
			return fmt.Sprintf("%s has no pod on Node %s", daemon.Workload, node.Name)
		}
	}
	return ""
}

// BrokenDaemons returns the DaemonSets that say nothing about a new machine, because they do not work on the old Nodes either.
func (c *Cluster) BrokenDaemons(old Names, daemons []Daemon) map[Workload]bool {
	broken, works := map[Workload]bool{}, map[Workload]bool{}
	for _, pod := range c.Pods {
		if pod.Workload.Kind == DaemonSet && old[pod.Node] {
			works[pod.Workload] = works[pod.Workload] || pod.Ready
			broken[pod.Workload] = !works[pod.Workload]
		}
	}
	for _, node := range c.Nodes {
		for _, daemon := range daemons {
			if old[node.Name] && !works[daemon.Workload] && daemon.runsOn(node) {
				broken[daemon.Workload] = true
			}
		}
	}
	return broken
}
