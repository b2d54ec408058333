package kubetest

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	volumeSize    = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	oneNodeAtOnce = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
)

// AddStatefulSet creates a StatefulSet, each of whose pods has a CSI volume that only Nodes of the zone can attach.
// The pod db-0 has the claim and the volume data-db-0.
func (c *FullCluster) AddStatefulSet(name string, replicas int, cpu, zone string, options ...func(*appsv1.StatefulSetSpec)) *Workload {
	c.t.Helper()
	for i := range replicas {
		c.addVolume(fmt.Sprintf("data-%s-%d", name, i), corev1.LabelTopologyZone, zone)
	}
	return c.addStatefulSet(name, replicas, cpu, options...)
}

// AddStatefulSetOnNode creates a StatefulSet of one pod, whose volume only that Node can attach, like a local disk.
func (c *FullCluster) AddStatefulSetOnNode(name, cpu, node string) *Workload {
	c.t.Helper()
	c.addVolume("data-"+name+"-0", corev1.LabelHostname, node)
	return c.addStatefulSet(name, 1, cpu)
}

func (c *FullCluster) addStatefulSet(name string, replicas int, cpu string, options ...func(*appsv1.StatefulSetSpec)) *Workload {
	c.t.Helper()
	set := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(replicas)), Selector: selectorOf(name), Template: PodTemplate(name, cpu),
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
				ObjectMeta: metav1.ObjectMeta{Name: "data"},
				Spec: corev1.PersistentVolumeClaimSpec{
					AccessModes: oneNodeAtOnce, Resources: corev1.VolumeResourceRequirements{Requests: volumeSize},
				},
			}},
		},
	}
	for _, option := range options {
		option(&set.Spec)
	}
	_, err := c.Client.AppsV1().StatefulSets(c.Namespace).Create(c.ctx, set, metav1.CreateOptions{})
	c.must(err)
	return &Workload{Name: name, cluster: c, resource: "statefulsets"}
}

// addVolume creates a volume for the Nodes that have a label. It is reserved for the claim of the same name.
func (c *FullCluster) addVolume(name, label, value string) {
	c.t.Helper()
	labelled := corev1.NodeSelectorRequirement{Key: label, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}
	_, err := c.Client.CoreV1().PersistentVolumes().Create(c.ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: volumeSize, AccessModes: oneNodeAtOnce, ClaimRef: &corev1.ObjectReference{Namespace: c.Namespace, Name: name},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: "csi.kubepool.invalid", VolumeHandle: name},
			},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{labelled}}},
			}},
		},
	}, metav1.CreateOptions{})
	c.must(err)
}
