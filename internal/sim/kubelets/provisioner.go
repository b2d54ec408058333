package kubelets

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Driver names the simulated CSI driver, which provisions the claims of a StorageClass that waits for its first consumer.
const Driver = "csi.kubepool.invalid"

// Kubernetes asks a provisioner for a volume, and knows its volumes, by these annotations.
const (
	wantedProvisioner = "volume.kubernetes.io/storage-provisioner"
	selectedNode      = "volume.kubernetes.io/selected-node"
	provisionedBy     = "pv.kubernetes.io/provisioned-by"
)

// syncClaims makes a volume for each claim that asks the driver for one, and deletes it after its claim.
func (k *Kubelets) syncClaims(ctx context.Context) {
	claims, _ := k.claims.List(labels.Everything()) // Reading the cache cannot fail.
	for _, claim := range claims {
		if claim.Spec.VolumeName == "" && claim.Annotations[wantedProvisioner] == Driver {
			k.check(k.provision(ctx, claim))
		}
	}
	volumes, _ := k.volumes.List(labels.Everything())
	for _, volume := range volumes {
		released := volume.Annotations[provisionedBy] == Driver && volume.Status.Phase == corev1.VolumeReleased
		if released && !k.isAttached(volume) {
			k.check(k.client.CoreV1().PersistentVolumes().Delete(ctx, volume.Name, metav1.DeleteOptions{}))
		}
	}
}

// provision makes the volume in the zone of the Node that the scheduler has chosen.
func (k *Kubelets) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	node, err := k.nodes.Get(claim.Annotations[selectedNode])
	if err != nil {
		return err
	}
	name := "pvc-" + string(claim.UID)
	inZone := corev1.NodeSelectorRequirement{
		Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[corev1.LabelTopologyZone]},
	}
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{provisionedBy: Driver}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes,
			ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: Driver, VolumeHandle: name}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
			}},
		},
	}
	if claim.Spec.StorageClassName != nil {
		volume.Spec.StorageClassName = *claim.Spec.StorageClassName
	}
	_, err = k.client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
