package kopsgroup_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const oneUnavailable = `rollout = { max_unavailable = 1, canary_time = "100ms" }`

// startPlaneWithAStuckPod makes a control plane whose first server runs a pod that fits on no other Node.
func startPlaneWithAStuckPod(t *testing.T, servers int) workspace {
	w := start(t)
	cluster, kubelets := w.kubernetes()
	w.Config(controlPlane(servers, oneUnavailable)).Apply()
	kubelets.Sync()
	node, special := kubelets.NodeOf(w.Instance.Servers(groupTag("plane-0"))[0].ID), map[string]string{"special": cluster.Namespace}
	cluster.EditNode(node, func(node *corev1.Node) { node.Labels = special })
	cluster.AddPod(node, "stuck", func(pod *corev1.Pod) { pod.Spec.NodeSelector = special })
	w.Config(controlPlane(servers, oneUnavailable, bigger))
	return w
}

func TestPodsAreCheckedOnAControlPlaneThatStaysUp(t *testing.T) {
	w := startPlaneWithAStuckPod(t, 3)
	w.TryApply("-target="+resourceType+".plane[0]").ExpectWarning("Pods are checked").ExpectError("stuck")
	equal(t, "types", w.planeTypes(), "DEV1-M DEV1-M DEV1-M")
}

func TestPodsAreNotCheckedInTheOutageOfASoleControlPlaneServer(t *testing.T) {
	w := startPlaneWithAStuckPod(t, 1)
	w.Apply().ExpectWarning("Pods are drained, but not checked", "only control-plane server")
	equal(t, "types", w.planeTypes(), "DEV1-L")
}
