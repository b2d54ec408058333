package scheduler_test

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

const csiDriver = "csi.kubepool.invalid"

// build makes random Nodes, a claim of each kind for each zone, and a RuntimeClass that has the namespace's name.
func build(t *testing.T, cluster *kubetest.FullCluster, draw draws) (nodes []string) {
	_, err := cluster.Client.NodeV1().RuntimeClasses().Create(t.Context(), &nodev1.RuntimeClass{
		ObjectMeta: metav1.ObjectMeta{Name: cluster.Namespace}, Handler: "sandbox",
		Overhead: &nodev1.Overhead{PodFixed: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("750m")}},
	}, metav1.CreateOptions{})
	must(t, err)
	for i := range nodeCount {
		nodes = append(nodes, addNode(t, cluster, fmt.Sprint("node-", i), draw.node()))
	}
	for _, zone := range zones {
		addClaim(t, cluster, "affinity-"+zone, func(volume *corev1.PersistentVolume) {
			inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}
			terms := []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}}
			volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
		})
		addClaim(t, cluster, "label-"+zone, func(volume *corev1.PersistentVolume) {
			volume.Labels = map[string]string{corev1.LabelTopologyZone: zone}
		})
	}
	cluster.WaitForNodes(nodeCount)
	awaitScheduler(t, cluster)
	return nodes
}

// awaitScheduler makes sure that the scheduler has seen all Nodes, volumes and claims. It hears
// of each kind in order, so it has once it schedules a pod that needs one more of each.
func awaitScheduler(t *testing.T, cluster *kubetest.FullCluster) {
	const name = "last"
	node := addNode(t, cluster, name, &corev1.Node{Status: readyWith(corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")})})
	addClaim(t, cluster, name, func(*corev1.PersistentVolume) {})
	spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}, Volumes: []corev1.Volume{volumeOf(name)}}
	offer(t, cluster, name, spec, node)
	cluster.Eventually(func(ctx context.Context) error {
		pod, err := cluster.Client.CoreV1().Pods(cluster.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil && pod.Spec.NodeName == "" {
			return fmt.Errorf("the pod %s has no Node: %v", name, pod.Status.Conditions)
		}
		return err
	})
}

func addNode(t *testing.T, cluster *kubetest.FullCluster, name string, node *corev1.Node) string {
	node.Name = cluster.Namespace + "-" + name
	_, err := cluster.Client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	must(t, err)
	return node.Name
}

func readyWith(resources corev1.ResourceList) corev1.NodeStatus {
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()}
	return corev1.NodeStatus{Capacity: resources, Allocatable: resources, Conditions: []corev1.NodeCondition{ready}}
}

// addClaim makes a claim and its volume, and waits until they are bound.
func addClaim(t *testing.T, cluster *kubetest.FullCluster, name string, edit func(*corev1.PersistentVolume)) {
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	volumeName := cluster.Namespace + "-" + name
	claim, err := cluster.Client.CoreV1().PersistentVolumeClaims(cluster.Namespace).Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}, metav1.CreateOptions{})
	must(t, err)
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: volumeName},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes, ClaimRef: &corev1.ObjectReference{Namespace: claim.Namespace, Name: name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: csiDriver, VolumeHandle: volumeName},
			},
		},
	}
	edit(volume)
	_, err = cluster.Client.CoreV1().PersistentVolumes().Create(t.Context(), volume, metav1.CreateOptions{})
	must(t, err)
	cluster.Eventually(func(ctx context.Context) error {
		claim, err := cluster.Client.CoreV1().PersistentVolumeClaims(cluster.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil && claim.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("the claim %s is %s", name, claim.Status.Phase)
		}
		return err
	})
}

func volumeOf(claim string) corev1.Volume {
	source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}
	return corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}}
}

// offer creates a pod that can run on no other Node, so that the scheduler's verdict is about this one.
func offer(t *testing.T, cluster *kubetest.FullCluster, name string, spec corev1.PodSpec, node string) *corev1.Pod {
	if spec.Affinity == nil {
		spec.Affinity = requiring(corev1.NodeSelectorTerm{})
	}
	terms := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	for i := range terms {
		terms[i].MatchFields = []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
		}
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	_, err := cluster.Client.CoreV1().Pods(cluster.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
	must(t, err)
	return pod
}

func requiring(terms ...corev1.NodeSelectorTerm) *corev1.Affinity {
	required := &corev1.NodeSelector{NodeSelectorTerms: terms}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
}
