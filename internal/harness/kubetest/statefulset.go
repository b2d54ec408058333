package kubetest

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AddStatefulSet creates a StatefulSet, each of whose pods has a CSI volume that only Nodes of the zone can attach.
// The pod db-0 has the claim and the volume data-db-0.
func (c *FullCluster) AddStatefulSet(name string, replicas int, cpu, zone string, options ...func(*appsv1.StatefulSetSpec)) *Workload {
	c.t.Helper()
	return c.AddStatefulSetInZones(name, replicas, cpu, []string{zone}, options...)
}

// AddStatefulSetInZones is AddStatefulSet with the volumes in each of the zones in turn.
func (c *FullCluster) AddStatefulSetInZones(name string, replicas int, cpu string, zones []string, options ...func(*appsv1.StatefulSetSpec)) *Workload {
	c.t.Helper()
	for i := range replicas {
		c.addVolume(fmt.Sprintf("data-%s-%d", name, i), corev1.LabelTopologyZone, zones[i%len(zones)])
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
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: claimSpec()}},
		},
	}
	for _, option := range options {
		option(&set.Spec)
	}
	_, err := c.Client.AppsV1().StatefulSets(c.Namespace).Create(c.ctx, set, metav1.CreateOptions{})
	c.must(err)
	return &Workload{Name: name, cluster: c, resource: "statefulsets"}
}
