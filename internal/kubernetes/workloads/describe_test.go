package workloads_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

func TestObstaclesAreGroupedByWorkloadAndReason(t *testing.T) {
	got := workloads.DescribeObstacles([]workloads.Obstacle{
		{Pod: pod("web-1", "a", 1), Reason: "is too large"},
		{Pod: pod("debug", "a", 1, bare), Reason: "is too large"},
		{Pod: pod("web-2", "a", 1), Reason: "has a volume"},
		{Pod: pod("web-3", "a", 1), Reason: "is too large"},
		{Pod: pod("shell", "a", 1, bare), Reason: "is too large"},
	})
	equal(t, "description", got, `
  - pod default/web-1 (and 1 more of Deployment default/web) is too large.
  - pod default/debug is too large.
  - pod default/web-2 (Deployment default/web) has a volume.
  - pod default/shell is too large.`)
}

func TestALongListIsCutShort(t *testing.T) {
	for count, wantLast := range map[int]string{
		0: "", 10: "  - pod default/app9-1 (Deployment default/app9)", 11: "  - and 1 other", 25: "  - and 15 others",
	} {
		var all pods
		for i := range count {
			all = append(all, pod(fmt.Sprintf("app%d-1", i), "a", 1))
		}
		lines := strings.Split(workloads.DescribePods(all), "\n")
		equal(t, "lines", len(lines)-1, min(count, 11))
		equal(t, "last line", lines[len(lines)-1], wantLast)
	}
}
