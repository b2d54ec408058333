package kubelets

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// attachment is a CSI volume on a machine.
type attachment struct {
	// name is its VolumeAttachment's, and uniqueName is what the Node's status calls it.
	name       string
	uniqueName corev1.UniqueVolumeName
	// unusedSince is zero while a pod uses it.
	unusedSince time.Time
}

// syncVolumes plays the attach-detach controller and the CSI driver. A real attach-detach
// controller leaves our Nodes alone, because they lack the annotation that asks for it.
func (k *Kubelets) syncVolumes(ctx context.Context, kubelet *kubelet, pods []*corev1.Pod) error {
	used := map[string]bool{}
	for _, pod := range pods {
		volumes, _ := k.volumesOf(pod)
		for _, volume := range volumes {
			used[volume.Name] = true
			k.check(k.attach(ctx, kubelet, volume))
		}
	}
	for volume, attached := range kubelet.attachments {
		if used[volume] {
			attached.unusedSince = time.Time{}
		} else if hasPassed(&attached.unusedSince, k.settings.DetachTime) && !k.settings.HoldDetaches {
			k.check(k.detach(ctx, kubelet, volume))
		}
	}
	return k.reportVolumes(ctx, kubelet)
}

// volumesOf returns the CSI volumes that a pod needs, and whether all of its claims are bound.
func (k *Kubelets) volumesOf(pod *corev1.Pod) (volumes []*corev1.PersistentVolume, bound bool) {
	for _, source := range pod.Spec.Volumes {
		claimName := claimNameOf(pod, source)
		if claimName == "" || hasFinished(pod) {
			continue
		}
		claim, err := k.claims.PersistentVolumeClaims(pod.Namespace).Get(claimName)
		if err != nil {
			return volumes, false
		}
		volume, err := k.volumes.Get(claim.Spec.VolumeName)
		if err != nil {
			return volumes, false
		}
		if volume.Spec.CSI != nil {
			volumes = append(volumes, volume)
		}
	}
	return volumes, true
}

// claimNameOf returns nothing for a volume that has no claim.
func claimNameOf(pod *corev1.Pod, volume corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return pod.Name + "-" + volume.Name
	default:
		return ""
	}
}

func (k *Kubelets) hasItsVolumes(kubelet *kubelet, pod *corev1.Pod) bool {
	volumes, bound := k.volumesOf(pod)
	return bound && !slices.ContainsFunc(volumes, func(v *corev1.PersistentVolume) bool { return kubelet.attachments[v.Name] == nil })
}

// mayAttach keeps a volume on one machine at a time, unless its access modes allow more.
func (k *Kubelets) mayAttach(volume *corev1.PersistentVolume) bool {
	modes := volume.Spec.AccessModes
	return slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany) || !k.isAttached(volume)
}

func (k *Kubelets) isAttached(volume *corev1.PersistentVolume) bool {
	for _, kubelet := range k.kubelets {
		if kubelet.attachments[volume.Name] != nil {
			return true
		}
	}
	return false
}

func (k *Kubelets) attach(ctx context.Context, kubelet *kubelet, volume *corev1.PersistentVolume) error {
	if !kubelet.up || kubelet.attachments[volume.Name] != nil || !k.mayAttach(volume) {
		return nil
	}
	csi := volume.Spec.CSI
	name := fmt.Sprintf("csi-%x", sha256.Sum256([]byte(csi.VolumeHandle+csi.Driver+kubelet.name)))
	attachments := k.client.StorageV1().VolumeAttachments()
	_, err := attachments.Create(ctx, &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: storagev1.VolumeAttachmentSpec{
			Attacher: csi.Driver, NodeName: kubelet.name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new(volume.Name)},
		},
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	_, err = attachments.Patch(ctx, name, types.MergePatchType, []byte(`{"status":{"attached":true}}`), metav1.PatchOptions{}, "status")
	if err != nil {
		return err
	}
	uniqueName := corev1.UniqueVolumeName("kubernetes.io/csi/" + csi.Driver + "^" + csi.VolumeHandle)
	kubelet.attachments[volume.Name] = &attachment{name: name, uniqueName: uniqueName}
	return nil
}

func (k *Kubelets) detach(ctx context.Context, kubelet *kubelet, volume string) error {
	err := k.client.StorageV1().VolumeAttachments().Delete(ctx, kubelet.attachments[volume].name, metav1.DeleteOptions{})
	if ignoreNotFound(err) != nil {
		return err
	}
	delete(kubelet.attachments, volume)
	return nil
}

// reportVolumes lists the attached volumes, and those in use, in the Node's status.
func (k *Kubelets) reportVolumes(ctx context.Context, kubelet *kubelet) error {
	var attached []corev1.AttachedVolume
	var inUse []corev1.UniqueVolumeName
	for _, volume := range slices.Sorted(maps.Keys(kubelet.attachments)) {
		a := kubelet.attachments[volume]
		attached = append(attached, corev1.AttachedVolume{Name: a.uniqueName})
		if a.unusedSince.IsZero() {
			inUse = append(inUse, a.uniqueName)
		}
	}
	node, err := k.nodes.Get(kubelet.name)
	if err != nil || slices.Equal(node.Status.VolumesAttached, attached) && slices.Equal(node.Status.VolumesInUse, inUse) {
		return err
	}
	node = node.DeepCopy()
	node.Status.VolumesAttached, node.Status.VolumesInUse = attached, inUse
	_, err = k.client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err
}
