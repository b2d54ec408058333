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
		c.addZonalVolume(fmt.Sprintf("data-%s-%d", name, i), zone)
	}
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

// addZonalVolume creates a volume that is reserved for the claim of the same name.
func (c *FullCluster) addZonalVolume(name, zone string) {
	c.t.Helper()
	inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}
	_, err := c.Client.CoreV1().PersistentVolumes().Create(c.ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: volumeSize, AccessModes: oneNodeAtOnce, ClaimRef: &corev1.ObjectReference{Namespace: c.Namespace, Name: name},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: "csi.kubepool.invalid", VolumeHandle: name},
			},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
			}},
		},
	}, metav1.CreateOptions{})
	c.must(err)
}
