package kubeapi

import (
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

// MaxReplicas returns the ceiling of each workload that has a HorizontalPodAutoscaler.
func (c *Client) MaxReplicas(ctx context.Context) (map[workloads.Workload]int, error) {
	from := collection{api: autoscalingAPI, resource: "horizontalpodautoscalers"}
	autoscalers, err := list(ctx, c, from, func(page *autoscalingv1.HorizontalPodAutoscalerList) []autoscalingv1.HorizontalPodAutoscaler {
		return page.Items
	})
	if err != nil {
		return nil, err
	}
	ceilings := map[workloads.Workload]int{}
	for _, autoscaler := range autoscalers {
		target := autoscaler.Spec.ScaleTargetRef
		workload := workloads.WorkloadNamed(target.APIVersion, target.Kind, autoscaler.Namespace, target.Name)
		ceilings[workload] = max(ceilings[workload], int(autoscaler.Spec.MaxReplicas))
	}
	return ceilings, nil
}
