package kubeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

// PodsOn lists the pods of a Node that have not finished.
func (c *Client) PodsOn(ctx context.Context, node string) ([]*workloads.Pod, error) {
	from := collection{api: coreAPI, resource: "pods", fields: fields.OneTermEqualSelector("spec.nodeName", node).String()}
	return list(ctx, c, from, func(page *corev1.PodList) []*workloads.Pod {
		return slices.DeleteFunc(each(page.Items, workloads.PodOf), func(pod *workloads.Pod) bool { return pod.Finished })
	})
}

func (c *Client) onWorkload(request *rest.Request, workload workloads.Workload) *rest.Request {
	return request.AbsPath(appsAPI).Namespace(workload.Namespace).Resource(strings.ToLower(workload.Kind) + "s").Name(workload.Name)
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
