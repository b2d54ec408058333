package main

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling/packing"
)

func sizePools(ctx context.Context, b *bench, s *section) error {
	var bySize []samples
	for _, size := range []busyCluster{smallCluster, largeCluster} {
		err := b.withBusyCluster(ctx, size, func(w *workspace, cluster *cluster) error {
			var runs samples
			for range b.runs {
				got, err := w.terraform(ctx, "plan", "-var=sizing=true", "-target=data.kubepool_pool_sizing.all")
				if err != nil {
					return err
				}
				runs = append(runs, got)
			}
			bySize = append(bySize, runs)
			work := fmt.Sprintf("sizing of %d nodes and %d pods", size.nodes, size.pods)
			s.measured(work, b.ours, runs)
			excess, err := overLowerBound(ctx, w, cluster, runs[0].output)
			s.note(work+": types that fit", float64(len(excess)))
			s.note(work+": nodes over the lower bound, median", median(excess))
			s.note(work+": nodes over the lower bound, highest", slices.Max(append(excess, 0)))
			return err
		})
		if err != nil {
			return err
		}
	}
	s.atMost("sizing of 5,000 pods: seconds", bySize[1].median(seconds), 10)
	s.atMost("sizing of 5,000 pods: highest peak, MiB", bySize[1].worst(mebibytes), 200)
	s.growsLinearly("sizing of 5,000 pods", bySize[0], bySize[1])
	return nil
}

var optionPattern = regexp.MustCompile(`([A-Z][A-Z0-9-]+)=(\d+)`)

// overLowerBound divides each option's count by the Nodes that the sum of the requests would fill, plus the one that may be lost.
func overLowerBound(ctx context.Context, w *workspace, cluster *cluster, output string) (excess []float64, _ error) {
	pods, err := cluster.client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, option := range optionPattern.FindAllStringSubmatch(output, -1) {
		unlock := w.cloud.Lock()
		hardware := w.cloud.Catalog.Hardware("fr-par-1", option[1])
		unlock()
		free := packing.Kapsule.Estimate(packing.Resources{MilliCPU: int64(hardware.CPUs) * 1000, Memory: int64(hardware.RAM), Pods: packing.DefaultMaxPods})
		nodes, _ := strconv.Atoi(option[2])
		excess = append(excess, float64(nodes)/(nodesFilled(pods.Items, free)+1))
	}
	return excess, nil
}

func nodesFilled(pods []corev1.Pod, free packing.Resources) float64 {
	var cpu, memory, count float64
	for i := range pods {
		switch pod := workloads.PodOf(&pods[i]); {
		case !pod.BelongsToNode():
			cpu, memory, count = cpu+float64(pod.Requests.MilliCPU), memory+float64(pod.Requests.Memory), count+1
		case pod.Node == pods[0].Spec.NodeName:
			free = free.Less(1, pod.Requests.Resources)
		}
	}
	return math.Ceil(max(cpu/float64(free.MilliCPU), memory/float64(free.Memory), count/float64(free.Pods)))
}
