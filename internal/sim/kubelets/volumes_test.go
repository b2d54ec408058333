package kubelets_test

import (
	"context"
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAPodWaitsForItsVolumeToDetach(t *testing.T) {
	f := start(t, 2)
	f.configure(`{"hold_detaches": true, "pod_start_time": "0s"}`)
	db := f.AddStatefulSet("db", 1, "100m", "fr-par-1")
	db.WaitForReady(1)
	old := db.Pods()[0].Spec.NodeName
	equal(t, "volumes in use", len(f.Node(old).Status.VolumesInUse), 1)

	f.EditNode(old, func(node *corev1.Node) { node.Spec.Unschedulable = true })
	f.must(f.Client.CoreV1().Pods(f.Namespace).Delete(t.Context(), "db-0", metav1.DeleteOptions{}))
	f.Eventually(func(context.Context) error {
		pods := db.Pods()
		if len(pods) == 0 || pods[0].Spec.NodeName == "" || pods[0].Spec.NodeName == old || len(f.Node(old).Status.VolumesInUse) > 0 {
			return errors.New("the pod has not moved")
		}
		return nil
	})
	f.kubelets.Sync()
	equal(t, "ready pods while the volume is held", db.Ready(), 0)
	equal(t, "volumes on the old Node", len(f.Node(old).Status.VolumesAttached), 1)

	f.configure(`{"hold_detaches": false}`)
	db.WaitForReady(1)
	attachments, err := f.Client.StorageV1().VolumeAttachments().List(t.Context(), metav1.ListOptions{})
	f.must(err)
	equal(t, "attachments", len(attachments.Items), 1)
	equal(t, "attached", attachments.Items[0].Status.Attached, true)
	equal(t, "Node of the attachment", attachments.Items[0].Spec.NodeName, db.Pods()[0].Spec.NodeName)
}

func TestAnEphemeralVolumeComesAndGoesWithItsPod(t *testing.T) {
	f := start(t, 1)
	shop := f.AddDeployment("shop", 1, "100m", func(spec *appsv1.DeploymentSpec) {
		spec.Template.Spec.Volumes = []corev1.Volume{f.EphemeralVolume()}
	})
	shop.WaitForReady(1)
	attachments, err := f.Client.StorageV1().VolumeAttachments().List(t.Context(), metav1.ListOptions{})
	f.must(err)
	equal(t, "attachments", len(attachments.Items), 1)

	shop.Scale(0)
	f.Eventually(func(ctx context.Context) error {
		volumes, err := f.Client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
		if err == nil && len(volumes.Items)+len(f.Nodes()[0].Status.VolumesAttached) > 0 {
			return errors.New("the volume is still there")
		}
		return err
	})
}
