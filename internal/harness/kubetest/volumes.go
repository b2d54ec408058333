package kubetest

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

var (
	volumeSize    = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	oneNodeAtOnce = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
)

func claimSpec() corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{AccessModes: oneNodeAtOnce, Resources: corev1.VolumeResourceRequirements{Requests: volumeSize}}
}

// AddClaim creates a claim and its ReadWriteOnce volume in a zone, both with this name. It returns the entry for a pod's volumes.
func (c *FullCluster) AddClaim(name, zone string) corev1.Volume {
	c.t.Helper()
	c.addVolume(name, corev1.LabelTopologyZone, zone)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: claimSpec()}
	_, err := c.Client.CoreV1().PersistentVolumeClaims(c.Namespace).Create(c.ctx, claim, metav1.CreateOptions{})
	c.must(err)
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
	return corev1.Volume{Name: "data", VolumeSource: source}
}

// EphemeralVolume returns an entry for a pod's volumes, which gives each pod a CSI volume that is deleted with it.
func (c *FullCluster) EphemeralVolume() corev1.Volume {
	c.t.Helper()
	class := &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: "block"},
		Provisioner: kubelets.Driver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
	_, err := c.Client.StorageV1().StorageClasses().Create(c.ctx, class, metav1.CreateOptions{})
	c.must(ignoreExists(err))
	template := &corev1.PersistentVolumeClaimTemplate{Spec: claimSpec()}
	template.Spec.StorageClassName = &class.Name
	return corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: template}}}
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
				CSI: &corev1.CSIPersistentVolumeSource{Driver: kubelets.Driver, VolumeHandle: name},
			},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{labelled}}},
			}},
		},
	}, metav1.CreateOptions{})
	c.must(err)
}
