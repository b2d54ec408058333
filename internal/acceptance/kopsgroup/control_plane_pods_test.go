package kopsgroup_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const oneUnavailable = `rollout = { max_unavailable = 1, canary_time = "100ms" }`

// startPlaneWithAStuckPod makes a control plane whose first server runs a pod with data on that server's disk.
func startPlaneWithAStuckPod(t *testing.T, servers int) workspace {
	w := start(t)
	cluster, kubelets := w.kubernetes()
	w.Config(controlPlane(servers, oneUnavailable)).Apply()
	kubelets.Sync()
	node := kubelets.NodeOf(w.Instance.Servers(groupTag("plane-0"))[0].ID)
	cluster.AddPod(node, "stuck-0", func(pod *corev1.Pod) {
		pod.OwnerReferences[0].Kind, pod.OwnerReferences[0].Name = "StatefulSet", "stuck"
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}}}}
		pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	})
	w.Config(controlPlane(servers, oneUnavailable, bigger))
	return w
}

func TestPodsAreCheckedOnAControlPlaneThatStaysUp(t *testing.T) {
	w := startPlaneWithAStuckPod(t, 3)
	w.TryApply("-target="+resourceType+".plane[0]").ExpectWarning("Pods are checked").ExpectError("hold data that would be lost", "stuck-0")
	equal(t, "types", w.planeTypes(), "DEV1-M DEV1-M DEV1-M")
}

func TestPodsAreNotCheckedInTheOutageOfASoleControlPlaneServer(t *testing.T) {
	w := startPlaneWithAStuckPod(t, 1)
	w.Apply().ExpectWarning("Pods are drained, but not checked", "only control-plane server")
	equal(t, "types", w.planeTypes(), "DEV1-L")
}
