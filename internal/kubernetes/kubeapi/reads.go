package kubeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// Pods lists the pods of a namespace, or of all if it is empty. Finished ones are left out.
func (c *Client) Pods(ctx context.Context, namespace string) ([]*workloads.Pod, error) {
	return c.pods(ctx, collection{namespace: namespace})
}

// PodsOn lists the pods of a Node that have not finished.
func (c *Client) PodsOn(ctx context.Context, node string) ([]*workloads.Pod, error) {
	return c.pods(ctx, collection{fields: fields.OneTermEqualSelector("spec.nodeName", node).String()})
}

func (c *Client) pods(ctx context.Context, from collection) ([]*workloads.Pod, error) {
	from.api, from.resource = coreAPI, "pods"
	return list(ctx, c, from, func(page *corev1.PodList) []*workloads.Pod {
		return slices.DeleteFunc(each(page.Items, workloads.PodOf), func(pod *workloads.Pod) bool { return pod.Finished })
	})
}

// Budgets lists the disruption budgets of a namespace, or of all if it is empty.
func (c *Client) Budgets(ctx context.Context, namespace string) ([]workloads.Budget, error) {
	from := collection{api: policyAPI, resource: "poddisruptionbudgets", namespace: namespace}
	return list(ctx, c, from, func(page *policyv1.PodDisruptionBudgetList) []workloads.Budget {
		return each(page.Items, workloads.BudgetOf)
	})
}

// Volumes lists the PersistentVolumes by their claim.
func (c *Client) Volumes(ctx context.Context) (map[workloads.Claim]workloads.Volume, error) {
	volumes := map[workloads.Claim]workloads.Volume{}
	_, err := list(ctx, c, collection{api: coreAPI, resource: "persistentvolumes"}, func(page *corev1.PersistentVolumeList) []struct{} {
		for i := range page.Items {
			claim, volume := workloads.VolumeOf(&page.Items[i])
			volumes[claim] = volume
		}
		return nil
	})
	return volumes, err
}

// Daemons lists the DaemonSets.
func (c *Client) Daemons(ctx context.Context) ([]workloads.Daemon, error) {
	return list(ctx, c, collection{api: appsAPI, resource: "daemonsets"}, func(page *appsv1.DaemonSetList) []workloads.Daemon {
		live := slices.DeleteFunc(page.Items, func(set appsv1.DaemonSet) bool { return set.DeletionTimestamp != nil })
		return each(live, workloads.DaemonOf)
	})
}

// Deployments lists the Deployments.
func (c *Client) Deployments(ctx context.Context) (map[workloads.Workload]workloads.Controller, error) {
	controllers := map[workloads.Workload]workloads.Controller{}
	_, err := list(ctx, c, collection{api: appsAPI, resource: "deployments"}, func(page *appsv1.DeploymentList) []struct{} {
		for i := range page.Items {
			workload, controller := workloads.DeploymentOf(&page.Items[i])
			controllers[workload] = controller
		}
		return nil
	})
	return controllers, err
}

func (c *Client) onWorkload(request *rest.Request, workload workloads.Workload) *rest.Request {
	return request.AbsPath(appsAPI).Namespace(workload.Namespace).Resource(strings.ToLower(workload.Kind) + "s").Name(workload.Name)
}

// Replicas returns how many pods a workload wants, which is 0 once it is deleted. Its kind must have replicas.
func (c *Client) Replicas(ctx context.Context, workload workloads.Workload) (int, error) {
	request := c.onWorkload(c.rest.Get(), workload)
	var replicas *int32
	var err error
	switch workload.Kind {
	case workloads.Deployment:
		var object appsv1.Deployment
		err = c.do(ctx, request, &object)
		replicas = object.Spec.Replicas
	case workloads.StatefulSet:
		var object appsv1.StatefulSet
		err = c.do(ctx, request, &object)
		replicas = object.Spec.Replicas
	default:
		var object appsv1.ReplicaSet
		err = c.do(ctx, request, &object)
		replicas = object.Spec.Replicas
	}
	if err != nil && !isGone(err) {
		return 0, fmt.Errorf("reading %s: %w", workload, err)
	}
	return int(pick.Value(replicas)), nil
}

// Restart has a Deployment replace its pods, as `kubectl rollout restart` does.
func (c *Client) Restart(ctx context.Context, deployment workloads.Workload) error {
	var patch struct {
		Spec struct {
			Template struct {
				Metadata struct {
					Annotations map[string]string `json:"annotations"`
				} `json:"metadata"`
			} `json:"template"`
		} `json:"spec"`
	}
	patch.Spec.Template.Metadata.Annotations = map[string]string{"kubectl.kubernetes.io/restartedAt": time.Now().UTC().Format(time.RFC3339Nano)}
	body, err := json.Marshal(patch)
	if err == nil {
		err = c.do(ctx, c.onWorkload(c.rest.Patch(types.MergePatchType), deployment).Param("fieldManager", fieldManager).Body(body), nil)
	}
	if err != nil && !isGone(err) {
		return fmt.Errorf("restarting %s: %w", deployment, err)
	}
	return nil
}
