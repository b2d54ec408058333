package kubetest

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
)

// wipedResources has webhooks first, since they could refuse the rest, and owners before what they own, so that nothing is made again.
var wipedResources = []schema.GroupVersionResource{
	{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingwebhookconfigurations"},
	{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "mutatingwebhookconfigurations"},
	{Group: "apps", Version: "v1", Resource: "deployments"},
	{Group: "apps", Version: "v1", Resource: "statefulsets"},
	{Group: "apps", Version: "v1", Resource: "daemonsets"},
	{Group: "apps", Version: "v1", Resource: "replicasets"},
	{Group: "batch", Version: "v1", Resource: "jobs"},
	{Group: "policy", Version: "v1", Resource: "poddisruptionbudgets"},
	{Version: "v1", Resource: "services"},
	{Version: "v1", Resource: "pods"},
	{Version: "v1", Resource: "persistentvolumeclaims"},
	{Version: "v1", Resource: "persistentvolumes"},
	{Group: "storage.k8s.io", Version: "v1", Resource: "volumeattachments"},
	{Version: "v1", Resource: "nodes"},
}

// wipe removes all webhooks, workloads, Services, volumes and Nodes. Namespaces and roles stay, since each test names its own apart.
func (s *Server) wipe() error {
	client, err := metadata.NewForConfig(s.config)
	if err != nil {
		return err
	}
	return s.await(func(ctx context.Context) error {
		var left []error
		for _, resource := range wipedResources {
			left = append(left, deleteAll(ctx, client.Resource(resource), resource.Resource))
		}
		return errors.Join(left...)
	})
}

// deleteAll returns an error if there was anything to delete, so that a wipe ends with a pass that finds nothing.
func deleteAll(ctx context.Context, objects metadata.Getter, kind string) error {
	// The API server would make its own Service again.
	list, err := objects.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name!=kubernetes"})
	if err != nil || len(list.Items) == 0 {
		return err
	}
	namespaces := map[string]bool{}
	for _, object := range list.Items {
		namespaces[object.Namespace] = true
		if len(object.Finalizers) > 0 {
			// If this fails, the next pass finds the object again.
			release := []byte(`{"metadata":{"finalizers":null}}`)
			_, _ = objects.Namespace(object.Namespace).Patch(ctx, object.Name, types.MergePatchType, release, metav1.PatchOptions{})
		}
	}
	atOnce := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for namespace := range namespaces {
		if err := objects.Namespace(namespace).DeleteCollection(ctx, atOnce, metav1.ListOptions{}); err != nil {
			return err
		}
	}
	return fmt.Errorf("%d %s are left", len(list.Items), kind)
}
