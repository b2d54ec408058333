package workloads

import (
	"fmt"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// maxLines bounds a list in a message.
const maxLines = 10

// DescribeObstacles writes one line for each workload, which names one of its pods.
func DescribeObstacles(obstacles []Obstacle) string {
	type group struct {
		workload Workload
		reason   string
	}
	var first []Obstacle
	counts := map[group]int{}
	for _, obstacle := range obstacles {
		key := group{obstacle.Pod.Workload, obstacle.Reason}
		counts[key]++
		if counts[key] == 1 || obstacle.Pod.Bare() {
			first = append(first, obstacle)
		}
	}
	var text strings.Builder
	for _, obstacle := range first[:min(len(first), maxLines)] {
		pod := obstacle.Pod
		text.WriteString("\n  - pod " + pod.String())
		if more := counts[group{pod.Workload, obstacle.Reason}] - 1; !pod.Bare() && more > 0 {
			fmt.Fprintf(&text, " (and %d more of %s)", more, pod.Workload)
		} else if !pod.Bare() {
			fmt.Fprintf(&text, " (%s)", pod.Workload)
		}
		if obstacle.Reason != "" {
			text.WriteString(" " + obstacle.Reason + ".")
		}
	}
	if more := len(first) - maxLines; more > 0 {
		text.WriteString("\n  - and " + problem.Count(more, "other"))
	}
	return text.String()
}

// DescribePods is DescribeObstacles with no reasons.
func DescribePods(pods []*Pod) string {
	obstacles := make([]Obstacle, len(pods))
	for i, pod := range pods {
		obstacles[i].Pod = pod
	}
	return DescribeObstacles(obstacles)
}
