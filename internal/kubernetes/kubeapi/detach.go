package kubeapi

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

// awaitDetach waits until the volumes of the evicted pods have left the Node. If the machine went
// first, Kubernetes would take six minutes to give them to another Node, and a cloud might delete them with it.
func (d *drainer) awaitDetach(ctx context.Context) error {
	// Only a working kubelet unmounts a volume.
	for d.seen != nil && readyCondition(d.seen).Status == corev1.ConditionTrue {
		attached, err := d.attachedVolumes(ctx)
		if err != nil {
			return err
		}
		d.attached = attached
		if len(attached) == 0 {
			return nil
		}
		if err := cloudapi.Sleep(ctx, d.pollInterval); err != nil {
			return err
		}
		if err := d.observe(ctx); err != nil {
			return err
		}
	}
	return nil
}

// attachedVolumes leaves out the volumes of the pods that stay.
func (d *drainer) attachedVolumes(ctx context.Context) ([]string, error) {
	attached, err := d.attachments(ctx)
	if IsForbidden(err) {
		return d.volumesInStatus(), nil
	}
	if err != nil || len(attached) == 0 || !slices.ContainsFunc(d.staying, hasClaims) {
		return attached, err
	}
	volumes, err := d.Volumes(ctx)
	if IsForbidden(err) {
		d.skip(ListVolumes)
		return nil, nil
	}
	for _, pod := range d.staying {
		for _, claim := range pod.Claims {
			attached = slices.DeleteFunc(attached, func(name string) bool { return name == volumes[claim].Name })
		}
	}
	return attached, err
}

func hasClaims(pod *workloads.Pod) bool { return len(pod.Claims) > 0 }

// attachments names the PersistentVolumes that have a VolumeAttachment to the Node.
func (d *drainer) attachments(ctx context.Context) ([]string, error) {
	return list(ctx, d.Client, collection{api: storageAPI, resource: "volumeattachments"}, func(page *storagev1.VolumeAttachmentList) []string {
		var names []string
		for _, attachment := range page.Items {
			if name := attachment.Spec.Source.PersistentVolumeName; name != nil && attachment.Spec.NodeName == d.node {
				names = append(names, *name)
			}
		}
		return names
	})
}

// volumesInStatus is the second best: a Node stops listing a volume when its detach begins, and does not say whose it is.
func (d *drainer) volumesInStatus() []string {
	var names []string
	for _, volume := range d.seen.Status.VolumesAttached {
		names = append(names, string(volume.Name))
	}
	hadClaims := len(names) > 0
	for _, pod := range d.first {
		hadClaims = hadClaims || hasClaims(pod)
	}
	if hadClaims {
		d.skip(ListAttachments)
	}
	if slices.ContainsFunc(d.staying, hasClaims) {
		return nil
	}
	return names
}
